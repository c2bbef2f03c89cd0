"""Cross-MMD and cross-HSIC, which compare two halves of the data and need no permutations."""

import math
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.arrangements import Randomness
from hdpower.core.data import Sample, square
from hdpower.core.design import Design
from hdpower.core.matrix import Matrix
from hdpower.core.test import TESTS
from hdpower.statistics.asymptotic import Asymptotic, z_test
from hdpower.statistics.geometry import OnKernel, y_metric_option


def _kernel(matrix: Matrix, trial: int) -> Floats:
    """The kernel matrix, up to a positive factor and to terms that both tests cancel."""
    return square(-matrix.weights.sign * matrix.weights.values[trial], matrix.size)


@TESTS.register("cross_mmd", "two_sample")
@dataclass(frozen=True)
class CrossMmd(OnKernel, Asymptotic):
    """Studentised cross-MMD², against the normal law: (f̄_X − f̄_Y) / √(σ²_X/n₁ + σ²_Y/m₁).

    Each sample is halved at random. One half of each gives f = mean k(X, ·) − mean k(Y, ·), and the
    other n₁ and m₁ rows give its means and variances. Kernels are those of `mmd`; its authors'
    Gaussian kernel has `bandwidth: 1.414*median`. Reference: Shekhar, Kim and Ramdas (2022),
    "A permutation-free kernel two-sample test".
    """

    title = "cross-MMD"
    most_resampled = math.inf
    fewest_for_pvalue = 20

    def results(self, sample: Sample, randomness: Randomness) -> list[tuple[float, float]]:
        (matrix,) = self.matrices(sample, randomness)
        found = []
        for trial in range(sample.trials):
            kernel = _kernel(matrix, trial)
            rng = randomness.rng(trial)
            (x, other_x), (y, other_y) = (
                np.split(rng.permutation(rows), [len(rows) // 2]) for rows in sample.design.members
            )
            with_x, with_y = kernel[other_x].mean(axis=0), kernel[other_y].mean(axis=0)
            on_x, on_y = with_x[x] - with_y[x], with_x[y] - with_y[y]
            variance = on_x.var() / len(x) + on_y.var() / len(y)
            magnitude = np.abs(with_x[np.append(x, y)]).max()
            found.append(z_test(on_x.mean() - on_y.mean(), variance, magnitude))
        return found


@TESTS.register("cross_hsic", "independence")
@dataclass(frozen=True)
class CrossHsic(OnKernel, Asymptotic):
    """Studentised cross-HSIC, against the normal law: (n₁ − 2) √n₁ p̄ / ((n₁ − 1) s).

    The rows are halved at random, and K and L are the kernels between the n₁ rows of one half and
    the rows of the other, doubly centred. p_i = Σ_j K_ij L_ij has the mean p̄ and the standard
    deviation s. That equals the inner product of the halves' cross-covariances over its jackknife
    standard error. Kernels are as for `cross_mmd`. Reference: Shekhar, Kim and Ramdas (2023), "A
    permutation-free kernel independence test".
    """

    y_metric: str = y_metric_option()

    title = "cross-HSIC"

    def fewest_units(self, design: Design) -> int:
        return 6

    def results(self, sample: Sample, randomness: Randomness) -> list[tuple[float, float]]:
        matrices = self.matrices(sample, randomness)
        half = sample.design.size // 2
        found = []
        for trial in range(sample.trials):
            rows = randomness.rng(trial).permutation(sample.design.size)
            blocks = np.array([_kernel(each, trial)[rows[:half]] for each in matrices])
            blocks = blocks.take(rows[half:], axis=2)
            magnitude = np.abs(blocks).max(axis=(1, 2)).prod()
            blocks -= blocks.mean(axis=1, keepdims=True)
            blocks -= blocks.mean(axis=2, keepdims=True)
            terms = np.vecdot(*blocks)
            variance = terms.var() * (half - 1) / (half - 2) ** 2
            found.append(z_test(terms.mean(), variance, magnitude))
        return found
