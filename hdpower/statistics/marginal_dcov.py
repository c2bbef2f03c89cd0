"""Distance covariances of single pairs of columns."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.arrays import AnyArray, Floats, Integers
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
    column_blocks,
    combine_option,
    largest_products,
)

_MANHATTAN = METRICS["manhattan"]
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
        rows, widths = sample.design.rows, [variable.d for variable in sample.variables]
        if not self._is_one_trace(rows, *widths):
            return super().null_distribution(sample, randomness)
        columns = [each.columns for each in sample.variables if each.columns is not None]
        x, y = (Matrix(rows, _MANHATTAN.measure(each)) for each in columns)
        return TraceForm.of(x, y, self.reference_set(sample, randomness), False, 1)

    def scorer(self, data: Trial) -> Scorer:
        matched, largest, loops = self.is_matched(data), self.combine == "max", compiled.marginal
        points = [centred(data.points(variable)) for variable in (0, 1)]
        x, y = map(loops.Columns.of, points)
        x_sd, y_sd = (each.std(axis=0) for each in points)
        combine = np.maximum.reduce if largest else np.add.reduce
        magnitude = 8 * (combine(x_sd * y_sd) if matched else combine(x_sd) * combine(y_sd))
        # For few rows, n² steps in one matrix product beat n steps for each pair of columns.
        is_small = data.design.rows <= 8 * min(len(x_sd), len(y_sd), 16)
        rough = _by_products(*points) if largest and not matched and is_small else None
        return Scorer(functools.partial(loops.combined, x, y, matched, largest), magnitude, rough)


def _by_products(x: Floats, y: Floats) -> tuple[Callable[[Integers], Floats], float]:
    """The largest dCov² in float32, from each column's U-centred distances, and its error."""
    n = len(x)
    i, j = np.tril_indices(n, -1)
    places = np.zeros((n, n), np.int32)
    places[i, j] = places[j, i] = np.arange(len(i))
    (a, a_unit), (b, b_unit) = _u_centred(x), _u_centred(y)
    factor = 2 * a_unit * b_unit / (n * (n - 3))

    def values(orders: Integers) -> Floats:
        batches = np.split(orders, range(128, len(orders), 128))
        of_pairs = (places.take(some[:, i] * n + some[:, j]) for some in batches)
        return factor * np.concatenate([largest_products(a, b, each, True) for each in of_pairs])

    norms = [float(np.linalg.norm(each, axis=0).max()) for each in (a, b)]
    return values, factor * norms[0] * norms[1] * (len(i) + 4) * 2.0**-24


def _u_centred(points: Floats) -> tuple[AnyArray, float]:
    """Each column's packed U-centred distances, as a column, and the unit that they are in."""
    unit, blocks = float(np.abs(points).max()) or 1.0, []
    for columns in column_blocks(points.shape[1]):
        distances = _MANHATTAN.measure(points.T[columns, None])
        units = np.full(len(distances), unit)
        blocks.append(
            compiled.stacked.u_centred(distances, distances.mean(axis=1), units, len(points))
        )
    return np.vstack(blocks).T, unit
