"""Song and Chen's generalized kernel test."""

from dataclasses import dataclass

import numpy as np

from hdpower.core.arrangements import Randomness
from hdpower.core.data import Sample
from hdpower.core.test import TESTS, PermutationTest
from hdpower.statistics.geometry import OnKernel
from hdpower.statistics.splitting import Splitting, SquaredNorm


@TESTS.register("gpk", "two_sample")
@dataclass(frozen=True)
class Gpk(OnKernel, PermutationTest):
    """GPK: (v − μ)ᵀ Σ⁻¹ (v − μ), where v holds the mean of the kernel within each group.

    μ and Σ are v's mean and covariance over all splits of the units, whatever their strata. Kernels
    are those of `mmd`, and its authors' own has `bandwidth: 1.414*median`. Reference: Song and Chen
    (2024), "Generalized kernel two-sample tests".
    """

    title = "GPK"
    most_groups = 2

    def null_distribution(self, sample: Sample, randomness: Randomness) -> SquaredNorm:
        matrix = self.matrices(sample, randomness)[0].between_units(sample.design)
        splitting = Splitting.of(matrix, *sample.design.sizes)
        # v is a linear function of two uncorrelated parts, so each is standardised alone.
        deviations = np.where(splitting.deviations > 0, splitting.deviations, np.inf)
        maps = np.eye(2) / deviations[:, None]
        return SquaredNorm(splitting, maps, self.reference_set(sample, randomness))
