"""Distance covariances of single pairs of columns."""

import functools
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.core.design import Design
from hdpower.core.forms import Scorer, Trial
from hdpower.core.test import TESTS
from hdpower.statistics.coordinatewise import OnColumnPairs, centred, combine_option


@TESTS.register("marginal_dcov", "independence")
@dataclass(frozen=True)
class MarginalDcov(OnColumnPairs):
    """The maximum or the sum of the unbiased dCov² of the covered pairs of columns.

    Each pair costs at most n log n steps a permutation. The sum over all pairs equals `dcov` with
    the Manhattan metric, which is far cheaper. Reference: Zhu, Zhang, Yao and Shao (2020),
    "Distance-based and RKHS-based dependence metrics in high dimension".
    """

    combine: str = combine_option()

    steps_an_hour = 2e12

    def fewest_units(self, design: Design) -> int:
        return 4

    def scorer(self, data: Trial) -> Scorer:
        matched, largest, loops = self.is_matched(data), self.combine == "max", compiled.marginal
        x, y = (loops.Columns.of(centred(data.points(variable))) for variable in (0, 1))
        x_sd, y_sd, reduce = (
            x.ranked.std(axis=1),
            y.ranked.std(axis=1),
            np.max if largest else np.sum,
        )
        magnitude = 8 * (reduce(x_sd * y_sd) if matched else reduce(x_sd) * reduce(y_sd))
        return Scorer(functools.partial(loops.combined, x, y, matched, largest), magnitude)
