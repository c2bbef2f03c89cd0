"""How the quadratic form and the trace form settle the comparisons that float32 leaves open.

Under a narrow kernel the terms span more than any float can hold, and the heaviest term in which
two arrangements differ nearly always decides between them. So the leading terms are visited from
the heaviest down, in logs, until the rest cannot change the sign.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.arrangements import Arrangements, ReferenceSet
from hdpower.core.rule import TIE, Margins, NullDistribution

MOST_MAGNIFIED = 2.0**34
"""A tolerance stops growing at this exponent, since one near 1 would make everything tie."""

TERM_COUNTS = (160, 3072)
"""How many leading terms are tried first, and how many for what is still unsure."""

_SUMMED = 24  # terms in a first pass, of which about half tell a thousand arrangements apart
_WORTH_A_PASS = 24  # For fewer arrangements, exact comparisons are quicker than a pass in float64.


def tolerance_at(exponents: Floats) -> Floats:
    """The tolerance for ties between terms of about exp(−exponent), which magnifies rounding."""
    tolerances: Floats = TIE * (1 + np.minimum(exponents, MOST_MAGNIFIED))
    return tolerances


def heaviest(logs: Floats, count: int) -> tuple[Integers, Floats]:
    """The places of each row's largest logs in order; those logs, and then a bound on the rest."""
    if count < logs.shape[1]:
        places = np.argpartition(logs, -count - 1)[:, -count - 1 :]
    else:
        places = np.broadcast_to(np.arange(logs.shape[1]), logs.shape)
    rows = np.arange(len(logs))[:, None]
    places = places[rows, np.argsort(-logs[rows, places])]
    falling = logs[rows, places]
    if count >= logs.shape[1]:  # Nothing is left, which a weight that underflows stands for.
        falling = np.hstack([falling, falling[:, -1:] - np.abs(falling[:, -1:]) - 2000])
    return np.ascontiguousarray(places[:, :count]), falling


@dataclass(frozen=True)
class LeadingTerms:
    """The statistic as Σ coefficient · exp(log), where no coefficient changes by more than 1.

    `loop` finds the coefficients from `terms`. The last of each trial's `logs` bounds each of the
    terms that are left out, of which there are at most `rest`.
    """

    loop: Callable[..., None]
    terms: tuple[Any, ...]
    logs: Floats
    rest: float
    tolerances: Floats

    @cached_property
    def _first_pass(self) -> tuple[Floats, Floats]:
        """The heaviest weights, of which the largest is 1, and a bound on their sums' error."""
        weights = np.exp(self.logs - self.logs[:, :1])
        summed = np.ascontiguousarray(weights[:, : min(_SUMMED, weights.shape[1] - 1)])
        left_out = weights[:, summed.shape[1] : -1].sum(axis=1) + self.rest * weights[:, -1]
        return summed, left_out + 2 * self.tolerances * summed.sum(axis=1)

    @cached_property
    def is_steep(self) -> bool:
        """Whether a sum of the heaviest terms is mostly as good as float32 would be with all."""
        return bool(2 * np.count_nonzero(self._first_pass[1] < 1e-4) > len(self.logs))

    def estimates(
        self, loop: Callable[..., None], trials: Integers, picks: Integers
    ) -> tuple[Floats, Floats]:
        (weights, error_bounds) = self._first_pass
        sums = np.empty(picks.shape)
        loop(self.terms, weights, trials, np.ascontiguousarray(picks), sums)
        return sums, error_bounds[trials]

    @cached_property
    def _ratios(self) -> Floats:
        return np.exp(self.logs[:, 1:] - self.logs[:, :-1])

    def resolve(self, picks: Integers, pivots: Integers, unsure: Bools, signs: Integers) -> None:
        trials = np.flatnonzero(unsure.any(axis=1))
        scratch = np.empty((2, self.logs.shape[1]))
        bounds = self._ratios, self.rest, self.tolerances
        self.loop(self.terms, (trials, picks, pivots, unsure, signs, *bounds, scratch))


class PairwiseForm(NullDistribution):
    """A first pass in float32 with a bounded error, then leading terms, float64 and exact sums."""

    def __init__(self, reference_set: ReferenceSet, is_narrow: bool, tolerances: Floats) -> None:
        super().__init__(reference_set)
        self.is_narrow, self.tolerances = is_narrow, tolerances
        self._leading: dict[int, LeadingTerms] = {}

    @abstractmethod
    def _is_constant(self) -> Bools:
        """Whether all of a trial's distances are equal, so that every arrangement ties."""

    @abstractmethod
    def _change(self, trial: int, some: Arrangements, k: int) -> tuple[float, float]:
        """The exact margin of arrangement k over the first, and the size of its terms."""

    @abstractmethod
    def _heaviest(self, count: int) -> LeadingTerms: ...

    def leading(self, number: int) -> LeadingTerms:
        if number not in self._leading:
            self._leading[number] = self._heaviest(TERM_COUNTS[number])
        return self._leading[number]

    def resolve(self, pivots: Integers, unsure: Bools, signs: Integers) -> None:
        for number in range(len(TERM_COUNTS) if self.is_narrow else 0):
            if unsure.any():
                self.leading(number).resolve(self.reference_set.picks, pivots, unsure, signs)
        if unsure.any():
            unsure[self._is_constant()] = False
            self._by_margins(self._in_float64, pivots, unsure, signs, _WORTH_A_PASS)
            self._by_margins(self._exact, pivots, unsure, signs)

    def _exact(self, trial: int, picks: Integers) -> Margins:
        some = self.reference_set.arrangements.take(picks)
        changes = np.array([(0, 0), *(self._change(trial, some, k) for k in range(1, len(picks)))])
        return changes[:, 0], self.tolerances[trial] * changes[:, 1]
