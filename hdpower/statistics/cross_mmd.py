"""The cross-MMD, which needs no permutations."""

import math
from dataclasses import dataclass

import numpy as np

from hdpower.core.data import square
from hdpower.core.forms import Trial
from hdpower.core.test import TESTS
from hdpower.statistics.asymptotic import Asymptotic, alone, z_test
from hdpower.statistics.geometry import Geometry, kernel_metric_option, kernel_option


@TESTS.register("cross_mmd", "two_sample")
@dataclass(frozen=True)
class CrossMmd(Geometry, Asymptotic):
    """Studentised cross-MMD², against the normal law: (f̄_X − f̄_Y) / √(σ²_X/n₁ + σ²_Y/m₁).

    Each sample is halved at random. One half of each gives f = mean k(X, ·) − mean k(Y, ·), and the
    other n₁ and m₁ rows give its means and variances. Kernels are those of `mmd`; its authors'
    Gaussian kernel has `bandwidth: 1.414*median`. Reference: Shekhar, Kim and Ramdas (2022),
    "A permutation-free kernel two-sample test".
    """

    metric: str = kernel_metric_option()
    kernel: str = kernel_option()

    title = "cross-MMD"
    most_resampled = math.inf
    fewest_for_pvalue = 20

    def result(self, data: Trial) -> tuple[float, float]:
        weights = self.semimetric.matrix(alone(data)).weights
        # These differ from the kernel only by a factor and by terms that cancel.
        kernel = square(-weights.sign * weights.values[0], data.design.rows)
        (x, other_x), (y, other_y) = (
            np.split(data.rng.permutation(rows), [len(rows) // 2]) for rows in data.design.members
        )
        with_x, with_y = kernel[other_x].mean(axis=0), kernel[other_y].mean(axis=0)
        on_x, on_y = with_x[x] - with_y[x], with_x[y] - with_y[y]
        magnitude = np.abs(with_x[np.append(x, y)]).max()
        return z_test(
            on_x.mean() - on_y.mean(), on_x.var() / len(x) + on_y.var() / len(y), magnitude
        )
