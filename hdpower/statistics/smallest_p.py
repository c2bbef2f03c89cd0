"""Many kernel tests at once, with their level controlled jointly.

Each arrangement gets the smallest of its p-values over the kernels, and the one permutation rule
is applied to that. It is the aggregated test with uniform weights, whose correction is found
exactly on the test's own permutations. Equal p-values rank by the order of the grid.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.escalation import PairwiseForm
from hdpower.core.rule import NullDistribution
from hdpower.statistics.grids import in_stacks

type Forms = Callable[[Integers, Integers, ReferenceSet], PairwiseForm]
"""From kernels, trials and their reference set, a form with kernels[i] of trials[i] in place i."""


class SmallestP(NullDistribution):
    """−log of the smallest p-value over a grid of kernels.

    A rank is 1 + the other permutations that reach a value. An arrangement's score is its least
    rank times the number of kernels, plus that kernel's place in the grid. A first pass in float32
    bounds every rank, which nearly always decides.
    """

    def __init__(self, forms: Forms, kernels: int, reference_set: ReferenceSet) -> None:
        super().__init__(reference_set)
        self.forms, self.kernels = forms, kernels
        self.rows = reference_set.arrangements.design.rows
        self.trials = len(reference_set.picks)

    @property
    def arrangements(self) -> int:
        """The number of arrangements in each trial."""
        return int(self.reference_set.picks.shape[1])

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        raise NotImplementedError("a rank has no value apart from the other arrangements")

    def statistic(self, trial: int) -> float:
        ranks = self._all_ranks[:, :, trial]
        low, high = ranks[:, :, 0].min(axis=1)
        if low < high:
            low = self._exact_scores(trial, ranks, np.array([0]))[0][0] // self.kernels
        return math.log((1 + self.reference_set.permutations) / low)

    def reaching(self) -> Integers:
        ranks = self._all_ranks
        return np.array([self._reaching(t, ranks[:, :, t])[0] for t in range(self.trials)])

    def rejections(self, limit: int) -> Integers:
        rejected = np.zeros(self.trials, np.intp)
        candidates = self._may_reject(limit)
        ranks = self.rank_bounds(candidates)
        for place, trial in enumerate(candidates.tolist()):
            rejected[trial] = np.sum(self._reaching(trial, ranks[:, :, place], limit) <= limit)
        return rejected

    def two_stage_pvalues(self, randomness: Randomness) -> Floats:
        """The least level at which the aggregated test rejects, as its authors calibrate it.

        Half of the permutations and the observed value give each kernel's quantiles. The p-value is
        the share of the other half that rank as high among them as it does, under some kernel.
        """
        first = (self.arrangements + 1) // 2
        # Where all arrangements are listed, they come in order, so the halves are drawn.
        halves = [
            1 + randomness.rng(t).permutation(self.arrangements - 1) for t in range(self.trials)
        ]
        columns = np.insert(halves, 0, 0, axis=1)
        ranks = np.full(columns.shape, first)
        for k, t in in_stacks(
            np.ones((self.kernels, self.trials), bool), self.rows, self.arrangements
        ):
            for trial, values, tie in zip(t, *self._values(k, t, np.float64), strict=True):
                mixed = values[columns[trial]]
                reaching = first - np.searchsorted(np.sort(mixed[:first]), mixed - tie)
                np.minimum(ranks[trial], reaching, out=ranks[trial])
        as_high = (ranks[:, first:] <= ranks[:, :1]).sum(axis=1)
        pvalues: Floats = np.maximum(as_high, 1) / max(self.arrangements - first, 1)
        return pvalues

    def rank_bounds(self, trials: Integers) -> Integers:
        """The least and greatest ranks, at [bound, kernel, place in `trials`, arrangement]."""
        ranks = np.empty((2, self.kernels, len(trials), self.arrangements), np.int32)
        for k, t in in_stacks(np.ones(ranks.shape[1:3], bool), self.rows, self.arrangements):
            values = self._values(k, trials[t], np.float32)
            ranks[:, k, t] = compiled.stacked.rank_bounds(*values, self.reference_set.labellings)
        return ranks

    @cached_property
    def _all_ranks(self) -> Integers:
        return self.rank_bounds(np.arange(self.trials))

    def _form(self, kernels: Integers, trials: Integers) -> PairwiseForm:
        picks = self.reference_set.picks[trials]
        return self.forms(kernels, trials, replace(self.reference_set, picks=picks))

    def _values(
        self, kernels: Integers, trials: Integers, dtype: Any, columns: Any = slice(None)
    ) -> tuple[Floats, Floats]:
        form = self._form(kernels, trials)
        return form.estimates(np.arange(len(trials)), form.reference_set.picks[:, columns], dtype)

    def _may_reject(self, limit: int) -> Integers:
        """The trials that may reject. One kernel must do so alone, and those tests stop early."""
        # Among many labellings one nearly always does, so there is nothing to save.
        is_accepted = np.full((1, self.trials), self.reference_set.labellings == 1)
        for kernel in range(self.kernels):
            for k, t in in_stacks(is_accepted, self.rows, self.arrangements):
                is_accepted[0, t] = self._form(k + kernel, t).rejections(limit) == 0
        return np.flatnonzero(~is_accepted)

    def _reaching(self, trial: int, ranks: Integers, limit: int | None = None) -> Integers:
        """The permutations that reach each labelling: exactly, or on the right side of `limit`."""
        labellings = self.reference_set.labellings
        low, high = (ranks * np.intp(self.kernels) + np.arange(self.kernels)[:, None]).min(axis=1)
        sure = np.searchsorted(np.sort(high[labellings:]), low[:labellings])
        possible: Integers = np.searchsorted(np.sort(low[labellings:]), high[:labellings])
        unsure = sure < possible if limit is None else (sure <= limit) & (possible > limit)
        if unsure.any():
            possible[unsure] = self._exact_scores(trial, ranks, np.flatnonzero(unsure))[1]
        return possible

    def _exact_scores(
        self, trial: int, ranks: Integers, chosen: Integers
    ) -> tuple[Integers, Integers]:
        """The scores of the chosen labellings, and the permutations that reach each.

        Only the ranks near theirs are redone in float64, and only under kernels that need it.
        """
        labellings = self.reference_set.labellings
        (lows, highs) = ranks.astype(np.intp)
        least = lows[:, chosen].min()
        most = highs[:, chosen].min(axis=0).max()
        near = (lows <= most + 1) & (highs >= least - 1)
        is_unsure = (near & (lows < highs)).any(axis=1)
        # Where a value is not redone, anything that keeps the order stands in for it.
        table = np.where(is_unsure[:, None], np.where(highs < least - 1, np.inf, -np.inf), -lows)
        ties = np.zeros(self.kernels)
        for k, t in in_stacks(is_unsure[:, None], self.rows, self.arrangements):
            columns = np.flatnonzero(near[k].any(axis=0))
            found, ties[k] = self._values(k, t + trial, np.float64, columns)
            cells = np.ix_(k, columns)
            table[cells] = np.where(near[cells], found, table[cells])
        scores = np.full((len(chosen), 1 + self.arrangements - labellings), np.iinfo(np.intp).max)
        for kernel, (values, tie, high) in enumerate(zip(table, ties, highs, strict=True)):
            if is_unsure[kernel]:
                own = np.flatnonzero(near[kernel])
                below = np.searchsorted(np.sort(values[labellings:]), values[own] - tie)
                high[own] = self.reference_set.permutations - below + (own < labellings)
            # Each labelling is ranked with the permutations, as if it were the observed one.
            of_others = high[labellings:] + (values[chosen, None] >= values[labellings:] - tie)
            ranked = np.hstack([high[chosen, None], of_others])
            np.minimum(scores, ranked * self.kernels + kernel, out=scores)
        return scores[:, 0], (scores[:, 1:] <= scores[:, :1]).sum(axis=1)
