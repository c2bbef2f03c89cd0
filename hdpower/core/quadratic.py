"""MMD, energy distance and PERMANOVA: one quadratic form in the groups of the units.

With N units, of which group g has n_g, and δ = 1 for an unbiased statistic and 0 otherwise, let

    Q = Σ_g (Σ_{i>j in g} ρ_ij) / (n_g − δ).

The energy distances between each two groups, weighted by n_g n_h, add up to 2 Σ_{i>j} ρ_ij −
2(N − δ) Q. With ρ the squared distance and δ = 0, Q is PERMANOVA's sum of squares within groups.
So all that depends on the arrangement is Q, and a smaller one is more evidence.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.arrangements import Arrangements, ReferenceSet
from hdpower.core.escalation import LeadingTerms, PairwiseForm
from hdpower.core.matrix import Matrix
from hdpower.core.rule import ROUNDING

_MOST_TABULATED = 8  # More groups have so few pairs within them that visiting each is quicker.
_MOST_IN_16_BITS = 2048  # units, in equal groups. Beyond that, too much needs a second pass.


def contrast(n: int, m: int, biased: bool) -> tuple[float, float, float]:
    """u for each of two groups, and λ, such that Q = λ Σ_{i>j} u_i u_j ρ_ij where ρ sums to 0.

    That needs one pass, where a sum within each group would need two.
    """
    first, second = m - (not biased), n - (not biased)
    return first, -second, 1 / (first * second * (first + second))


class QuadraticForm(PairwiseForm):
    """`factor` times the mean energy distance between groups, under the matrix's semimetric."""

    def __init__(
        self, matrix: Matrix, reference_set: ReferenceSet, biased: bool, factor: float = 1.0
    ) -> None:
        super().__init__(reference_set, matrix.is_narrow, matrix.tolerances)
        self.design = reference_set.arrangements.design
        self.matrix, self.biased, self.factor = matrix, biased, factor
        self.sizes: tuple[int, ...] = self.design.sizes
        self.shares = 1 / (np.array(self.sizes) - (not biased))

    @property
    def slope(self) -> float:
        """How far the statistic falls as Q rises."""
        size = self.matrix.size
        pairs = (size**2 - sum(n**2 for n in self.sizes)) / 2
        return self.factor * 2 * (size - (not self.biased)) / pairs

    def within(self, trial: int, centre: float = 0.0) -> float:
        """The observed Q of the weights' values less `centre`."""
        values = self.matrix.weights.values[trial : trial + 1]
        return float(self._observed_sums(values, np.array([centre]))[0])

    def _observed_sums(self, values: Floats, centres: Floats) -> Floats:
        return compiled.splits.observed_sums(values, centres, self.design.roles, self.shares)

    def statistic(self, trial: int) -> float:
        return float(self._observed[trial])

    @cached_property
    def _observed(self) -> Floats:
        weights = self.matrix.weights
        centred = weights.scales * self._observed_sums(weights.values, weights.means)
        diagonal = weights.mean_rhos * (len(self.sizes) - 1) / 2 if self.biased else 0
        return self.slope * (diagonal - centred)

    def statistics(self, trial: int) -> Floats:
        values = super().statistics(trial)
        weights = self.matrix.weights
        unit = abs(weights.scales[trial]) * weights.units[trial]
        return np.asarray(self.statistic(trial) + self.slope * unit * (values - values[0]))

    @property
    def first_dtype(self) -> Any:
        # With many labellings every trial needs a second pass, which few permutations don't repay.
        pays = self.reference_set.labellings == 1 or self.reference_set.permutations > 2000
        if not pays or len(self.sizes) > 2 or self.is_narrow or self.matrix.size <= 32:
            return np.float32
        imbalance = max(self.sizes) / min(self.sizes)
        return np.int16 if imbalance * self.matrix.size <= _MOST_IN_16_BITS else np.float32

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        if dtype is np.float32 and self.is_narrow and (leading := self.leading(0)).is_steep:
            return leading.estimates(compiled.exact.sum_groups, trials, picks)
        return self.in_units(trials, picks, dtype)

    def in_units(self, trials: Integers, picks: Integers, dtype: Any) -> tuple[Floats, Floats]:
        """−Q of the centred weights, in their unit.

        By Cauchy and Schwarz, Σ_{i>j} |u_i u_j w_ij| ≤ ‖u‖² ‖w‖ / √2, which bounds the terms.
        """
        sizes = self.sizes
        weights = self.matrix.weights
        picks = np.ascontiguousarray(picks)
        scales = -weights.sign / weights.units
        ties = self.tolerances * weights.levels
        if len(sizes) > _MOST_TABULATED:
            values = self._visited(trials, picks) * scales[trials, None]
            return values, 2 * self._terms * ties[trials]
        words = self.reference_set.arrangements.words
        words = words.reshape(len(words), -1)
        stack = weights.values, weights.means, scales, trials, self.matrix.size, words
        if len(sizes) == 2:
            *u, slope = contrast(*sizes, self.biased)
            errors = np.zeros(len(trials))
            values = slope * compiled.splits.split_forms(*stack, picks, np.array(u, dtype), errors)
            terms = slope * (sizes[0] * u[0] ** 2 + sizes[1] * u[1] ** 2) / math.sqrt(2)
            if dtype is np.int16:  # with room for the bounds of a second pass
                return values, 2 * slope * errors + 8 * terms * (
                    ROUNDING[np.float32] + ties[trials]
                )
        else:
            columns = picks[..., None] * len(sizes) + np.arange(len(sizes))
            columns = columns.reshape(len(picks), -1)
            sums = compiled.splits.split_forms(*stack, columns, np.array([1, 0], dtype))
            values = sums.reshape(*picks.shape, -1) @ self.shares
            terms = self._terms
        return values, 2 * terms * (ROUNDING[dtype] + ties[trials])

    @property
    def _terms(self) -> float:
        return math.hypot(*(self.shares * self.sizes)) / math.sqrt(2)

    def _visited(self, trials: Integers, picks: Integers) -> Floats:
        weights = self.matrix.weights
        sums = np.zeros(picks.shape)
        by_group = np.concatenate(self.design.members)
        orders = self.reference_set.arrangements.orders.take(by_group, axis=1)
        edges = np.append(0, np.cumsum(self.sizes))
        for trial, own, into in zip(trials, picks, sums, strict=True):
            centred = weights.values[trial] - weights.means[trial]
            compiled.splits.add_within_sums(centred, orders, own, edges, self.shares, into)
        return sums

    def _is_constant(self) -> Bools:
        return ~(self.matrix.weights.norms > 0)

    def _change(self, trial: int, some: Arrangements, k: int) -> tuple[float, float]:
        weights = self.matrix.weights
        shares = self.shares
        change, size = compiled.exact.within_change(
            weights.values[trial], 0.0, some.labels[0], shares, some.labels[k], shares
        )
        return -weights.sign * change, size

    def _heaviest(self, count: int) -> LeadingTerms:
        i, j, logs = self.matrix.heaviest(count)
        terms = self.reference_set.arrangements.labels, i, j, self.shares / self.shares.max()
        pairs = float(self.matrix.raised.shape[1])
        return LeadingTerms(compiled.exact.compare_groups, terms, logs, pairs, self.tolerances)
