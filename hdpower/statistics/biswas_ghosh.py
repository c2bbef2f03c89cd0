"""Biswas and Ghosh's test of the mean distances within and between two groups."""

from dataclasses import dataclass

import numpy as np

from hdpower.core.arrangements import Randomness
from hdpower.core.data import Sample
from hdpower.core.test import TESTS, PermutationTest
from hdpower.statistics.geometry import Geometry
from hdpower.statistics.splitting import Splitting, SquaredNorm


@TESTS.register("biswas_ghosh", "two_sample")
@dataclass(frozen=True)
class BiswasGhosh(Geometry, PermutationTest):
    """(μ_XX − μ_XY)² + (μ_XY − μ_YY)², where μ is the mean distance between two different rows.

    The energy distance is the difference of those two terms, in which a change of scale nearly
    cancels. Reference: Biswas and Ghosh (2014), "A nonparametric two-sample test applicable to high
    dimensional data".
    """

    title = "Biswas–Ghosh"
    most_groups = 2

    def null_distribution(self, sample: Sample, randomness: Randomness) -> SquaredNorm:
        matrix = self.matrices(sample, randomness)[0].between_units(sample.design)
        n, m = sample.design.sizes
        # Each mean distance, less that of all pairs, as a multiple of q and of D
        xx = np.array([2 / (n * (n - 1)), 2 / n])
        yy = np.array([2 / (m * (m - 1)), -2 / m])
        xy = np.array([-2, m - n]) / (n * m)
        maps = matrix.weights.scales[:, None, None] * np.array([xx - xy, xy - yy])
        return SquaredNorm(Splitting.of(matrix, n, m), maps, self.reference_set(sample, randomness))
