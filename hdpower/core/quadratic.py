"""MMD, energy distance and PERMANOVA: one quadratic form in the groups of the units.

With N units, of which group g has n_g, and δ = 1 for an unbiased statistic and 0 otherwise, let

    Q = Σ_g (Σ_{i>j in g} ρ_ij) / (n_g − δ).

The energy distances between each two groups, weighted by n_g n_h, add up to 2 Σ_{i>j} ρ_ij −
2(N − δ) Q. With ρ the squared distance and δ = 0, Q is PERMANOVA's sum of squares within groups.
So all that depends on the arrangement is Q, and a smaller one is more evidence.
"""

import math
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.arrangements import Arrangements, ReferenceSet
from hdpower.core.escalation import LeadingTerms, PairwiseForm
from hdpower.core.matrix import Matrix
from hdpower.core.rule import ROUNDING

_MOST_TABULATED = 8  # More groups have so few pairs within them that visiting each is quicker.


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
        groups, values = self.design.roles.astype(self._labels_type), self.matrix.weights.values
        shares = self.shares
        return compiled.exact.within_change(
            values[trial], centre, groups, 0 * shares, groups, shares
        )[0]

    @property
    def _labels_type(self) -> Any:
        return np.min_scalar_type(len(self.sizes) - 1)

    def statistic(self, trial: int) -> float:
        weights = self.matrix.weights
        centred = weights.scales[trial] * self.within(trial, weights.means[trial])
        return float(
            self.slope
            * (self.biased * weights.mean_rhos[trial] * (len(self.sizes) - 1) / 2 - centred)
        )

    def statistics(self, trial: int) -> Floats:
        values, weights = super().statistics(trial), self.matrix.weights
        unit = abs(weights.scales[trial]) * weights.units[trial]
        return np.asarray(self.statistic(trial) + self.slope * unit * (values - values[0]))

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
        sizes, picks = self.sizes, np.ascontiguousarray(picks)
        weights = self.matrix.weights
        scales, ties = -weights.sign / weights.units, self.tolerances * weights.levels
        if len(sizes) > _MOST_TABULATED:
            return self._visited(trials, picks) * scales[trials, None], self._terms * 2 * ties[
                trials
            ]
        words = self.reference_set.arrangements.words
        stack = (
            weights.values,
            weights.means,
            scales,
            trials,
            self.matrix.size,
            words.reshape(len(words), -1),
        )
        if len(sizes) == 2:
            *u, slope = contrast(*sizes, self.biased)
            values = slope * compiled.splits.split_forms(*stack, picks, np.array(u, dtype))
            terms = slope * (sizes[0] * u[0] ** 2 + sizes[1] * u[1] ** 2) / math.sqrt(2)
        else:
            columns = (picks[..., None] * len(sizes) + np.arange(len(sizes))).reshape(
                len(picks), -1
            )
            sums = compiled.splits.split_forms(*stack, columns, np.array([1, 0], dtype))
            values, terms = sums.reshape(*picks.shape, -1) @ self.shares, self._terms
        return values, 2 * terms * (ROUNDING[dtype] + ties[trials])

    @property
    def _terms(self) -> float:
        return math.hypot(*(self.shares * self.sizes)) / math.sqrt(2)

    def _visited(self, trials: Integers, picks: Integers) -> Floats:
        weights, sums = self.matrix.weights, np.zeros(picks.shape)
        orders = self.reference_set.arrangements.orders.take(
            np.concatenate(self.design.members), axis=1
        )
        edges = np.append(0, np.cumsum(self.sizes))
        for trial, own, into in zip(trials, picks, sums, strict=True):
            centred = weights.values[trial] - weights.means[trial]
            compiled.splits.add_within_sums(centred, orders, own, edges, self.shares, into)
        return sums

    def _is_constant(self) -> Bools:
        return ~(self.matrix.weights.norms > 0)

    def _change(self, trial: int, some: Arrangements, k: int) -> tuple[float, float]:
        weights, shares = self.matrix.weights, self.shares
        change, size = compiled.exact.within_change(
            weights.values[trial], 0.0, some.labels[0], shares, some.labels[k], shares
        )
        return -weights.sign * change, size

    def _heaviest(self, count: int) -> LeadingTerms:
        i, j, logs = self.matrix.heaviest(count)
        terms = self.reference_set.arrangements.labels, i, j, self.shares / self.shares.max()
        pairs = float(self.matrix.raised.shape[1])
        return LeadingTerms(compiled.exact.compare_groups, terms, logs, pairs, self.tolerances)
