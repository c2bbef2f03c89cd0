"""Distance covariances of single pairs of columns."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.core.arrangements import Randomness
from hdpower.core.data import Sample
from hdpower.core.design import Design
from hdpower.core.forms import Scorer, Trial
from hdpower.core.matrix import Matrix
from hdpower.core.metric import METRICS
from hdpower.core.rule import NullDistribution
from hdpower.core.test import TESTS
from hdpower.core.trace import TraceForm
from hdpower.statistics.coordinatewise import (
    OnColumnPairs,
    centred,
    combine_option,
)

_MOST_FOR_MATRICES = 4000  # rows, up to which two matrices of distances take little memory


@TESTS.register("marginal_dcov", "independence")
@dataclass(frozen=True)
class MarginalDcov(OnColumnPairs):
    """The maximum or the sum of the unbiased dCov² of the covered pairs of columns.

    Each pair costs at most n log n steps a permutation. The sum over all pairs equals `dcov` with
    the Manhattan metric, and costs no more. Reference: Zhu, Zhang, Yao and Shao (2020),
    "Distance-based and RKHS-based dependence metrics in high dimension".
    """

    combine: str = combine_option()

    steps_an_hour = 2e12

    def fewest_units(self, design: Design) -> int:
        return 4

    def _is_one_trace(self, rows: int, p: int, q: int) -> bool:
        """Whether it is the dCov² of Manhattan distances, and quicker to find as that."""
        is_whole_sum = self.combine == "sum" and not self._is_matched(p, q)
        return is_whole_sum and rows <= min(64 * p * q, _MOST_FOR_MATRICES)

    def check_widths(self, design: Design, widths: Sequence[int], permutations: int) -> None:
        if not self._is_one_trace(design.rows, *widths):
            super().check_widths(design, widths, permutations)

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        rows = sample.design.rows
        widths = [variable.d for variable in sample.variables]
        if not self._is_one_trace(rows, *widths):
            return super().null_distribution(sample, randomness)
        columns = [each.columns for each in sample.variables if each.columns is not None]
        x, y = (Matrix(rows, METRICS["manhattan"].measure(each)) for each in columns)
        return TraceForm.of(x, y, self.reference_set(sample, randomness), False, 1)

    def scorer(self, data: Trial) -> Scorer:
        matched = self.is_matched(data)
        largest = self.combine == "max"
        loops = compiled.marginal
        points = [centred(data.points(variable)) for variable in (0, 1)]
        x, y = map(loops.Columns.of, points)
        x_sd, y_sd = (each.std(axis=0) for each in points)
        combine = np.maximum.reduce if largest else np.add.reduce
        magnitude = 8 * (combine(x_sd * y_sd) if matched else combine(x_sd) * combine(y_sd))
        return Scorer(functools.partial(loops.combined, x, y, matched, largest), magnitude)
