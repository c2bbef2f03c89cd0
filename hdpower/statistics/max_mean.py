"""The largest standardised difference in means."""

import math
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.forms import Scorer, Trial
from hdpower.core.test import TESTS
from hdpower.statistics.coordinatewise import OnPoints, column_blocks, reduced, standardised


@TESTS.register("max_mean", "two_sample")
@dataclass(frozen=True)
class MaxMean(OnPoints):
    """The largest over coordinates of |mean X − mean Y| / (s √(1/n + 1/m)).

    s is the standard deviation of the pooled sample, so the test is that of the largest |t|. With
    more groups it is √(Σ n_g (mean_g − mean)²)/s, and the test is that of the largest F. Clusters
    enter by their means. Reference: Westfall and Young (1993), "Resampling-based multiple testing".
    """

    compares_means = True
    most_resampled = math.inf

    def scorer(self, data: Trial) -> Scorer:
        z = standardised(data.unit_points())
        sizes = data.design.sizes
        # With two groups the first says it all, as the sums of both add up to 0.
        shares = [1 / sizes[0] + 1 / sizes[1]] if len(sizes) == 2 else [1 / n for n in sizes]

        def values(labels: Integers) -> Floats:
            members = [(labels == g) * math.sqrt(share) for g, share in enumerate(shares)]

            def between(columns: slice) -> Floats:
                first, *others = (
                    np.square(sums, out=sums) for sums in (each @ z[:, columns] for each in members)
                )
                squares: Floats = sum(others, first)
                return squares

            return np.sqrt((len(z) - 1) * reduced("max", map(between, column_blocks(z.shape[1]))))

        return Scorer(values, len(z) * math.sqrt(sum(shares)))
