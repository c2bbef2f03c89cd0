"""The one permutation rule: p = (1 + permutations that reach the observed value) / (1 + all).

Reference: Phipson and Smyth (2010), "Permutation p-values should never be zero".
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.arrangements import ReferenceSet

TIE = 2.0**-44
"""Two values tie when they differ by at most this share of the terms that set them apart."""

ROUNDING = {np.float32: 32 * 2.0**-24, np.float64: 32 * 2.0**-53}
"""A first pass's error over the size of its terms, none of which it rounds more than 32 times."""

Margins = tuple[Floats, Floats | float]
"""How far each arrangement's statistic lies above that of the first, and a bound on its error."""


class NullDistribution(ABC):
    """One statistic on a stack of data sets, under the arrangements of a reference set."""

    is_approximate = True
    """Whether estimates closer than their error bound may differ. Otherwise they are ties."""

    def __init__(self, reference_set: ReferenceSet) -> None:
        self.reference_set = reference_set

    @property
    def first_dtype(self) -> Any:
        """The type of a trial's first pass. If it is coarser than float32, a second may follow."""
        return np.float32

    @abstractmethod
    def statistic(self, trial: int) -> float:
        """The observed value."""

    @abstractmethod
    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        """An increasing function of the statistic, and the largest gap that is not conclusive.

        picks[k] numbers the reference set's arrangements that are wanted in trials[k]. The values
        need no more precision than `dtype` has.
        """

    def resolve(self, pivots: Integers, unsure: Bools, signs: Integers) -> None:
        """Compare each trial's unsure arrangements with its pivot, and set their signs.

        A sign is 1 where the statistic exceeds the pivot's and −1 where it is less. It stays 0 in
        a tie. All three arrays refer to the columns of the picks. By default it repeats the
        estimates in float64.
        """
        if self.is_approximate:
            self._by_margins(self._in_float64, pivots, unsure, signs)

    def extras(self, trial: int) -> dict[str, float]:
        """Further observed values by name."""
        return {}

    def statistics(self, trial: int) -> Floats:
        """The statistic under each of a trial's arrangements, or an increasing function of it."""
        picks = self.reference_set.picks[trial, None]
        values: Floats = self.estimates(np.array([trial]), picks, np.float64)[0][0]
        return values

    def reaching(self) -> Integers:
        """For each trial, how many permutations reach the observed value."""
        picks = self.reference_set.picks
        values, error_bounds = self.estimates(np.arange(len(picks)), picks)
        signs = _signs(values - values[:, :1], error_bounds[:, None])
        unsure = signs == 0
        unsure[:, 0] = False
        self.resolve(np.zeros(len(picks), np.intp), unsure, signs)
        counts: Integers = (signs[:, self.reference_set.labellings :] >= 0).sum(axis=1)
        return counts

    def rejections(self, limit: int) -> Integers:
        """For each trial, the labellings that at most `limit` permutations reach.

        They are those above the critical value, which is the permutations' (limit + 1)-th largest.
        """
        reference_set = self.reference_set
        trials, width = reference_set.picks.shape
        labellings = reference_set.labellings
        rejected = np.zeros(trials, np.intp)
        limits_left = np.full(trials, limit)
        if limit < 0:
            return rejected
        may_reject, values, error_bounds = _estimates(self, limit)
        critical = _critical_values(values[:, labellings:], limit)
        if self.first_dtype is not np.float32:
            rows = self._refine(may_reject, values, error_bounds, critical)
            critical[rows] = _critical_values(values[rows, labellings:], limit)
        signs = _signs(values[:, :labellings] - critical, error_bounds[:, None])
        rejected[may_reject] = (signs > 0).sum(axis=1)
        if self.is_approximate and len(rows := np.flatnonzero(~signs.all(axis=1))):
            # A labelling within one bound of the critical value is decided by those within two.
            near = _signs(values[rows, labellings:] - critical[rows], 2 * error_bounds[rows, None])
            undecided = np.zeros((trials, width), bool)
            undecided[may_reject[rows]] = np.hstack([signs[rows], near]) == 0
            limits_left[may_reject[rows]] -= (near > 0).sum(axis=1)
            rejected += _bisect(self, undecided, limits_left)
        return rejected

    def _refine(
        self, trials: Integers, values: Floats, error_bounds: Floats, critical: Floats
    ) -> Integers:
        """Redo in float32 the values near the critical one, where a labelling is among them.

        It changes `values` and `error_bounds`, and returns which of their rows it changed.
        """
        near = np.abs(values - critical) <= error_bounds[:, None]
        rows = np.flatnonzero(near[:, : self.reference_set.labellings].any(axis=1))
        if len(rows):
            count = np.count_nonzero(near[rows], axis=1).max()
            columns = np.argsort(~near[rows], axis=1, kind="stable")[:, :count]
            picks = self.reference_set.picks[trials[rows, None], columns]
            values[rows[:, None], columns], error_bounds[rows] = self.estimates(trials[rows], picks)
        return rows

    def _in_float64(self, trial: int, picks: Integers) -> Margins:
        """The margins of these arrangements over the first, from a pass in float64."""
        (values,), (error_bound,) = self.estimates(np.array([trial]), picks[None], np.float64)
        return values - values[0], error_bound

    def _by_margins(
        self,
        margins: Callable[[int, Integers], Margins],
        pivots: Integers,
        unsure: Bools,
        signs: Integers,
        least: int = 1,
    ) -> None:
        """Resolve what `margins` can, in the trials with at least that many unsure."""
        for trial in np.flatnonzero(unsure.any(axis=1)).tolist():
            columns = np.append(pivots[trial], np.flatnonzero(unsure[trial]))
            if len(columns) <= least:
                continue
            found = _signs(*margins(trial, self.reference_set.picks[trial, columns]))
            signs[trial, columns] = found
            unsure[trial, columns[1:]] = found[1:] == 0


def _critical_values(permuted: Floats, limit: int) -> Floats:
    """The (limit + 1)-th largest value of each row, as a column."""
    rank = permuted.shape[1] - 1 - limit
    return np.partition(permuted, rank)[:, rank, None]


def _signs(margins: Floats, error_bounds: Floats | float) -> Integers:
    """1 or −1 where a margin is surely above or below 0, and otherwise 0."""
    above, below = margins > error_bounds, margins < -error_bounds
    signs: Integers = above.view(np.int8) - below.view(np.int8)
    return signs


def rejection_limit(level: float, count: int) -> int:
    """The most permutations that may reach the observed value while p ≤ level; −1 if none.

    >>> rejection_limit(0.05, 999), rejection_limit(0.01, 99), rejection_limit(0.01, 98)
    (49, 0, -1)
    """
    limit = int(level * (1 + count))
    while (1 + limit) / (1 + count) > level:
        limit -= 1
    return limit


def _estimates(null_distribution: NullDistribution, limit: int) -> tuple[Integers, Floats, Floats]:
    """The trials that may still reject, with their estimates and bounds. Others stop early."""
    reference_set, dtype = null_distribution.reference_set, null_distribution.first_dtype
    may_reject = np.arange(len(reference_set.picks))
    count = reference_set.permutations
    # Among many labellings one nearly always comes close, so there is nothing to save.
    done = count if reference_set.labellings > 1 else _next_batch_end(limit, 0, 0, count)
    first = reference_set.picks[:, : reference_set.labellings + done]
    values, error_bounds = null_distribution.estimates(may_reject, first, dtype)
    while done < count:
        signs = _signs(values[:, 1:] - values[:, :1], error_bounds[:, None])
        reached = (signs > 0 if null_distribution.is_approximate else signs >= 0).sum(axis=1)
        stays = reached <= limit
        may_reject, values, error_bounds = may_reject[stays], values[stays], error_bounds[stays]
        if not len(may_reject):
            return may_reject, np.empty((0, 1 + count)), error_bounds
        start = done
        done = _next_batch_end(limit, done, int(reached[stays].max()), count)
        more, wider = null_distribution.estimates(
            may_reject, reference_set.picks[may_reject, 1 + start : 1 + done], dtype
        )
        values = np.hstack([values, more])
        error_bounds = np.maximum(error_bounds, wider)
    return may_reject, values, error_bounds


def _next_batch_end(limit: int, done: int, reached: int, count: int) -> int:
    """The permutations that should pass the limit, at the rate seen so far."""
    enough = max(int(1.25 * (limit + 1) * (done + 2) / (reached + 1)) + 8, 2 * done)
    return count if enough > 0.8 * count else enough


def _bisect(
    null_distribution: NullDistribution, undecided: Bools, limits_left: Integers
) -> Integers:
    """Count the undecided labellings that at most `limits_left` undecided permutations reach.

    One labelling is compared exactly with all others. If it rejects, so do those that reach it.
    If not, nor do those that it reaches. Either way only one side of it is left to decide.
    """
    labellings = null_distribution.reference_set.labellings
    trials = np.arange(len(limits_left))
    rejected = np.zeros(len(limits_left), np.intp)
    while (busy := undecided[:, :labellings].any(axis=1)).any():
        undecided &= np.reshape(busy, (-1, 1))
        pivots = undecided.argmax(axis=1)
        unsure = undecided.copy()
        unsure[trials, pivots] = False
        signs = np.zeros(undecided.shape, np.int8)
        null_distribution.resolve(pivots, unsure, signs)
        reaches = undecided & (signs >= 0)
        reached = reaches[:, labellings:].sum(axis=1)
        rejects = reached <= limits_left
        rejected += rejects * reaches[:, :labellings].sum(axis=1)
        limits_left = limits_left - rejects * reached
        undecided &= signs == np.where(rejects, -1, 1).astype(np.int8)[:, None]
    return rejected
