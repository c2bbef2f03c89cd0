"""HSIC, dCov and dCor: one trace form in the pairing of the rows.

Let A and B be the two matrices without their diagonals, and r and s their row sums. Both
estimators are, up to terms that no pairing π changes,

    Σ_{i≠j} A_ij B_{π(i)π(j)} − c Σ_i r_i s_{π(i)},    c = 2/n (biased) or 2/(n − 2) (unbiased).

With √c·r on one diagonal and −√c·s on the other, that is a single sum over all i and j.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import AnyArray, Bools, Floats, Integers
from hdpower.core.arrangements import Arrangements, ReferenceSet
from hdpower.core.escalation import LeadingTerms, PairwiseForm, heaviest
from hdpower.core.matrix import Matrix
from hdpower.core.rule import ROUNDING, TIE


class Side:
    """One variable's matrix, less its mean and in its unit. X has the sign 1 and Y −1."""

    def __init__(self, matrix: Matrix, biased: bool, sign: int) -> None:
        self.matrix = matrix
        self.rows = matrix.size
        self.biased = biased
        self.sign = sign
        self.c = 2 / (self.rows if biased else self.rows - 2)
        self._strips: dict[Any, AnyArray] = {}

    def _row_sums(self, centres: Floats) -> Floats:
        sums = np.zeros((len(centres), self.rows))
        compiled.sums.add_row_sums(self.matrix.weights.values, centres, sums)
        return sums

    @cached_property
    def sums(self) -> Floats:
        return self._row_sums(self.matrix.weights.means)

    @cached_property
    def norms(self) -> Floats:
        """The Frobenius norm of each trial's strips."""
        weights = self.matrix.weights
        on_diagonal = self.c * np.square(self.sums).sum(axis=1) / weights.units**2
        norms: Floats = np.sqrt(2 * (weights.norms > 0) + on_diagonal)
        return norms

    @cached_property
    def origins(self) -> tuple[Floats, Floats]:
        """Where exact sums start, and the row sums from there.

        The mean would drown the small entries of a peaked matrix.
        """
        origins = self.matrix.weights.means * (self.matrix.weights.levels > 2)
        return origins, self._row_sums(origins)

    def row_effects(self, trial: int) -> Floats:
        """U-centring takes effect i and effect j from entry (i, j)."""
        effects: Floats = self.sums[trial] / max(self.rows - 2, 1)
        return effects + float(self.matrix.weights.means[trial]) / 2

    def is_rounding(self, trial: int, squares: float) -> bool:
        """Whether a sum of squared entries is too small to tell from 0."""
        weights = self.matrix.weights
        return bool(math.sqrt(squares) <= TIE * weights.levels[trial] * weights.units[trial])

    def strips(self, dtype: Any) -> AnyArray:
        if dtype not in self._strips:
            weights = self.matrix.weights
            scales = weights.sign / weights.units
            diagonals = self.sums * (self.sign * math.sqrt(self.c) * scales[:, None])
            self._strips[dtype] = compiled.pairings.as_strips(
                weights.values, weights.means, scales, diagonals, dtype
            )
        return self._strips[dtype]


class TraceForm(PairwiseForm):
    """`factor` times dCov² under the sides' semimetrics, or dCor² where `factor` is None."""

    def __init__(
        self, x: Side, y: Side, reference_set: ReferenceSet, factor: float | None = 1.0
    ) -> None:
        is_narrow = x.matrix.is_narrow and y.matrix.is_narrow
        super().__init__(reference_set, is_narrow, x.matrix.tolerances + y.matrix.tolerances)
        self.x, self.y, self.factor = x, y, factor

    @staticmethod
    def of(
        x: Matrix, y: Matrix, reference_set: ReferenceSet, biased: bool, factor: float | None
    ) -> TraceForm:
        return TraceForm(Side(x, biased, 1), Side(y, biased, -1), reference_set, factor)

    def statistic(self, trial: int) -> float:
        x, y = self.x, self.y
        a = x.matrix.weights
        b = y.matrix.weights
        # Centring each entry keeps the digits that an outlier would cancel in the sums.
        xy, xx, yy = compiled.sums.centred_products(
            a.values[trial], x.row_effects(trial), b.values[trial], y.row_effects(trial)
        )
        if not x.biased and (x.is_rounding(trial, xx) or y.is_rounding(trial, yy)):
            return 0.0
        if self.factor is not None:
            return self.factor * _covariance(x, y, trial, xy)
        if not x.biased:  # The scales cancel, which matters where they underflow.
            return a.sign * b.sign * xy / math.sqrt(xx) / math.sqrt(yy)
        own = _covariance(x, x, trial, xx), _covariance(y, y, trial, yy)
        if min(own) <= 0:
            return 0.0
        return _covariance(x, y, trial, xy) / math.sqrt(own[0]) / math.sqrt(own[1])

    def statistics(self, trial: int) -> Floats:
        values = super().statistics(trial)
        rows = self.x.rows
        slope = (self.factor or 1) / (rows * (rows if self.x.biased else rows - 3))
        for side in self.x, self.y:
            weights = side.matrix.weights
            slope *= abs(weights.scales[trial]) * weights.units[trial]
            if self.factor is None:
                variance = TraceForm(side, side, self.reference_set).statistic(trial)
                slope /= math.sqrt(variance) if variance > 0 else math.inf
        return np.asarray(self.statistic(trial) + slope * (values - values[0]))

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        x = self.x
        y = self.y
        values = np.zeros(picks.shape)
        offsets = self.reference_set.arrangements.offsets(dtype)
        picks = np.ascontiguousarray(picks)
        compiled.pairings.add_traces(
            x.strips(dtype), y.strips(dtype), trials, offsets, picks, values
        )
        # Cauchy and Schwarz bound the terms of each pairing, and the size that `_change` gives.
        ties = 32 * self.tolerances * (x.matrix.weights.levels + y.matrix.weights.levels)
        return values, (2 * ROUNDING[dtype] * x.norms * y.norms + ties)[trials]

    def _is_constant(self) -> Bools:
        constant: Bools = (self.x.matrix.weights.norms == 0) | (self.y.matrix.weights.norms == 0)
        return constant

    def _change(self, trial: int, some: Arrangements, k: int) -> tuple[float, float]:
        a = self.x.matrix.weights
        b = self.y.matrix.weights
        origins, sums = self.x.origins
        change, size = compiled.exact.trace_change(
            a.values[trial],
            origins[trial],
            sums[trial],
            b.values[trial],
            self.x.c,
            some.row_orders[0],
            some.row_orders[k],
        )
        return a.sign * b.sign * change, size

    def _heaviest(self, count: int) -> LeadingTerms:
        # In terms of a pair e of X's rows and a pair f of Y's, the form is the sum of
        # A_e B_f times 0, −c or 2 − 2c, as π(e) and f share 0, 1 or 2 rows.
        (*x_ends, x_logs), (*y_ends, y_logs) = (
            side.matrix.heaviest(count) for side in (self.x, self.y)
        )
        e, f, logs, counts = _heaviest_products(x_logs, y_logs, count)
        trials = np.arange(len(e))[:, None]
        c = self.x.c
        ends = [end[trials, e] for end in x_ends] + [
            np.where(counts, end[trials, f], -1) for end in y_ends
        ]
        terms = (
            self.reference_set.arrangements.row_orders,
            np.array(ends),
            np.array([0, -c / 2, 1 - c]),
        )
        products = float(self.x.matrix.raised.shape[1]) ** 2
        return LeadingTerms(compiled.exact.compare_pairings, terms, logs, products, self.tolerances)


def _covariance(x: Side, y: Side, trial: int, product: float) -> float:
    """dCov², given the product of the U-centred values over all pairs."""
    n = x.rows
    a = x.matrix.weights
    b = y.matrix.weights
    scale = a.scales[trial] * b.scales[trial]
    if not x.biased:
        return float(2 * product * scale / (n * (n - 3)))
    form = 2 * product + (2 / max(n - 2, 1) - x.c) * (x.sums[trial] @ y.sums[trial])
    return float(form * scale + (n - 1) * a.mean_rhos[trial] * b.mean_rhos[trial]) / n**2


def _heaviest_products(
    x: Floats, y: Floats, count: int
) -> tuple[Integers, Integers, Floats, Bools]:
    """The largest sums x[e] + y[f] in order and then a bound, with which of them are above it.

    Both x and y end with a bound of their own.
    """
    # The sum of ranks e and f is no larger than (e + 1)(f + 1) others, so few can be at the top.
    widths = np.minimum((count + 1) // np.arange(1, x.shape[1]), y.shape[1] - 1)
    e = np.repeat(np.arange(len(widths)), widths)
    f = np.arange(len(e)) - np.repeat(np.cumsum(widths) - widths, widths)
    top, sums = heaviest(x[:, e] + y[:, f], count)
    bounds = np.maximum(sums[:, -1], np.maximum(x[:, -1] + y[:, 0], x[:, 0] + y[:, -1]))[:, None]
    return e[top], f[top], np.maximum(sums, bounds), sums[:, :-1] > bounds
