"""The sums of a matrix within and between two groups, as functions of the split of N units.

Write the matrix as v_ij = mean + a_i + a_j + w_ij, where a and every row of w sum to 0. Then all
three sums depend on the split only through two numbers, each with a mean of 0 over all splits:

    the interaction  q = Σ_{i>j in X} w_ij,  which is also that sum within Y, and
    the main effect  D = Σ_{i in X} a_i.

They are uncorrelated. The unbiased MMD² is a multiple of q, and D tells which group is tighter.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import ReferenceSet
from hdpower.core.matrix import Matrix
from hdpower.core.quadratic import QuadraticForm
from hdpower.core.rule import TIE, NullDistribution


@dataclass(frozen=True)
class Splitting:
    """The decomposition above of each trial's matrix, in the units of `matrix.weights.values`."""

    matrix: Matrix
    effects: Floats
    """[t, i] is a_i in trial t."""
    deviations: Floats
    """[t] holds the standard deviations of q and D over all splits."""

    @staticmethod
    def of(matrix: Matrix, n: int, m: int) -> Splitting:
        weights = matrix.weights
        size = n + m
        effects = np.zeros((len(weights.means), size))
        compiled.sums.add_row_sums(weights.values, weights.means, effects)
        effects /= size - 2
        squares = [
            compiled.sums.centred_products(values, rows, values, rows)[0]
            for values, rows in zip(
                weights.values, effects + weights.means[:, None] / 2, strict=True
            )
        ]
        norms = np.sqrt(np.column_stack([squares, np.vecdot(effects, effects)]))
        is_rounding = norms <= TIE * (weights.levels * weights.units)[:, None]
        norms[is_rounding] = 0
        split = n * m / (size * (size - 1))
        shares = [split * (n - 1) * (m - 1) / ((size - 2) * (size - 3)), split]
        return Splitting(matrix, effects, norms * np.sqrt(shares))


class SquaredNorm(NullDistribution):
    """The statistic ‖M (q, D)‖², given a 2 × 2 matrix M for each trial."""

    def __init__(self, splitting: Splitting, maps: Floats, reference_set: ReferenceSet) -> None:
        super().__init__(reference_set)
        self.splitting, self.maps = splitting, maps
        self.form = QuadraticForm(splitting.matrix, reference_set, biased=False)

    def statistic(self, trial: int) -> float:
        observed = self.reference_set.picks[trial : trial + 1, :1]
        return float(self.estimates(np.array([trial]), observed, np.float64)[0].item() ** 2)

    def statistics(self, trial: int) -> Floats:
        return super().statistics(trial) ** 2

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        weights = self.splitting.matrix.weights
        maps = self.maps[trials]
        picks = np.ascontiguousarray(picks)
        words = self.reference_set.arrangements.words[..., 0]
        forms, form_errors = self.form.in_units(trials, picks, dtype)
        units = weights.units[trials] / self.form.shares.sum()
        q = forms * (-weights.sign * units[:, None])
        effects = self.splitting.effects[trials]
        d = [
            compiled.sums.subset_sums(a, words, own) for a, own in zip(effects, picks, strict=True)
        ]
        terms = maps @ np.stack([q, d], axis=1)
        ties = self.form.tolerances * weights.levels * weights.units
        errors = np.column_stack([form_errors * units, 4 * ties[trials]])
        norms = np.sqrt(np.square(terms).sum(axis=1))
        return norms, np.vecdot(np.abs(maps).sum(axis=1), errors)
