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

from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.escalation import PairwiseForm
from hdpower.core.rule import NullDistribution
from hdpower.statistics.grids import in_stacks

Forms = Callable[[Integers, Integers, ReferenceSet], PairwiseForm]
"""From kernels, trials and their reference set, a form with kernels[i] of trials[i] in place i."""


class SmallestP(NullDistribution):
    """−log of the smallest p-value.

    A score is a rank times the number of kernels, plus the kernel's place in the grid. A labelling
    is ranked among the permutations alone, and is reached by those of a lower score. Ties are the
    exception, and are settled with the labelling in its place among them.
    """

    def __init__(self, forms: Forms, kernels: int, reference_set: ReferenceSet) -> None:
        super().__init__(reference_set)
        self.forms, self.kernels, self.rows = forms, kernels, reference_set.arrangements.design.rows

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        raise NotImplementedError("a rank has no value apart from the other arrangements")

    def _of(self, trials: Integers) -> ReferenceSet:
        return replace(self.reference_set, picks=self.reference_set.picks[trials])

    def _values(
        self, kernels: Integers, trials: Integers, dtype: Any, columns: Any = slice(None)
    ) -> tuple[Floats, Floats]:
        form = self.forms(kernels, trials, self._of(trials))
        return form.estimates(np.arange(len(trials)), form.reference_set.picks[:, columns], dtype)

    @cached_property
    def _first_pass(self) -> tuple[Floats, Integers]:
        """The values at [kernel, trial, arrangement], and lower and upper bounds on their ranks."""
        shape = self.kernels, *self.reference_set.picks.shape
        values, ranks = np.empty(shape), np.empty((2, *shape), np.int32)
        for k, t in in_stacks(np.ones(shape[:2], bool), self.rows, shape[2]):
            values[k, t], error_bounds = self._values(k, t, np.float32)
            ranks[:, k, t] = _rank_bounds(values[k, t], error_bounds, self.reference_set.labellings)
        return values, ranks

    def _scores(self, trial: int) -> Integers:
        """Lower and upper bounds on every arrangement's score."""
        ranks = self._first_pass[1][:, :, trial].astype(np.intp)
        scores: Integers = (ranks * self.kernels + np.arange(self.kernels)[:, None]).min(axis=1)
        return scores

    def _reaching(self, trial: int, limit: int | None = None) -> Integers:
        """The permutations that reach each labelling: exactly, or on the right side of `limit`."""
        judged, (low, high) = self.reference_set.labellings, self._scores(trial)
        sure = np.searchsorted(np.sort(high[judged:]), low[:judged])
        possible: Integers = np.searchsorted(np.sort(low[judged:]), high[:judged])
        unsure = sure < possible if limit is None else (sure <= limit) & (possible > limit)
        if unsure.any():
            possible[unsure] = self._with_ties(trial, np.flatnonzero(unsure))[1]
        return possible

    def _with_ties(self, trial: int, labellings: Integers) -> tuple[Integers, Integers]:
        """The scores of these labellings, and the permutations that reach each.

        Only the values near the labellings' ranks are redone in float64, where they are in doubt.
        """
        judged, (table, ranks) = self.reference_set.labellings, self._first_pass
        table, ties, (low, high) = (
            table[:, trial].copy(),
            np.zeros(self.kernels),
            ranks[:, :, trial],
        )
        least, most = low[:, labellings].min(), high[:, labellings].min(axis=0).max()
        near = (low <= most + 1) & (high >= least - 1)
        in_doubt = (near & (low < high)).any(axis=1)
        for k, t in in_stacks(in_doubt[:, None], self.rows, table.shape[1]):
            columns = np.flatnonzero(near[k].any(axis=0))
            table[k[:, None], columns], ties[k] = self._values(k, t + trial, np.float64, columns)
        scores = np.full(
            (len(labellings), 1 + self.reference_set.permutations), np.iinfo(np.intp).max
        )
        for place, (values, tie) in enumerate(zip(table, ties, strict=True)):
            mine, others, above = values[labellings, None], values[judged:], high[place] - 1
            if in_doubt[place]:
                above = len(others) - np.searchsorted(np.sort(others), values - tie)
            else:
                above[judged:] += 1  # A permutation reaches itself.
            own = np.hstack([1 + above[labellings, None], above[judged:] + (mine >= others - tie)])
            np.minimum(scores, own.astype(np.intp) * self.kernels + place, out=scores)
        return scores[:, 0], (scores[:, 1:] <= scores[:, :1]).sum(axis=1)

    def statistic(self, trial: int) -> float:
        low, high = self._scores(trial)[:, 0] // self.kernels
        rank = low if low == high else self._with_ties(trial, np.array([0]))[0][0] // self.kernels
        return math.log((1 + self.reference_set.permutations) / rank)

    def reaching(self) -> Integers:
        return np.array(
            [self._reaching(trial)[0] for trial in range(len(self.reference_set.picks))]
        )

    def rejections(self, limit: int) -> Integers:
        rejected, hopeful = np.zeros(len(self.reference_set.picks), np.intp), self._hopeful(limit)
        rest = SmallestP(
            lambda k, t, reference_set: self.forms(k, hopeful[t], reference_set),
            self.kernels,
            self._of(hopeful),
        )
        rejected[hopeful] = [np.sum(rest._reaching(t, limit) <= limit) for t in range(len(hopeful))]
        return rejected

    def two_stage_pvalues(self, randomness: Randomness) -> Floats:
        """The least level at which the aggregated test rejects, as its authors calibrate it.

        Half of the permutations and the observed value give each kernel's quantiles. The p-value is
        the share of the other half that rank as high among them as it does, under some kernel.
        """
        picks, first = self.reference_set.picks, 1 + self.reference_set.permutations // 2
        # Where all arrangements are listed, they come in order.
        halves = [1 + randomness.rng(t).permutation(len(own) - 1) for t, own in enumerate(picks)]
        columns = np.insert(halves, 0, 0, axis=1)
        ranks = np.full(picks.shape, first)
        for k, t in in_stacks(np.ones((self.kernels, len(picks)), bool), self.rows, picks.shape[1]):
            for trial, values, tie in zip(t, *self._values(k, t, np.float64), strict=True):
                mixed = values[columns[trial]]
                reaching = first - np.searchsorted(np.sort(mixed[:first]), mixed - tie)
                np.minimum(ranks[trial], reaching, out=ranks[trial])
        as_high = (ranks[:, first:] <= ranks[:, :1]).sum(axis=1)
        pvalues: Floats = np.maximum(as_high, 1) / max(picks.shape[1] - first, 1)
        return pvalues

    def _hopeful(self, limit: int) -> Integers:
        """The trials that may reject. One kernel must do so alone, and those tests stop early."""
        # Among many labellings one nearly always does, so there is nothing to save.
        hopeless = np.full((1, len(self.reference_set.picks)), self.reference_set.labellings == 1)
        for kernel in range(self.kernels):
            for k, t in in_stacks(hopeless, self.rows, self.reference_set.picks.shape[1]):
                hopeless[0, t] = self.forms(k + kernel, t, self._of(t)).rejections(limit) == 0
        return np.flatnonzero(~hopeless)


def _rank_bounds(values: Floats, error_bounds: Floats, judged: int) -> Integers:
    """1 + the other permutations that surely reach each value, and 1 + those that may.

    A run of near ties moves as one.
    """
    order, trials = np.argsort(-values), np.arange(len(values))[:, None]
    is_permuted, falling = order >= judged, values[trials, order]
    breaks, through = (
        falling[:, :-1] - falling[:, 1:] > error_bounds[:, None],
        is_permuted.cumsum(axis=1),
    )
    before, after = np.zeros_like(through), through.copy()
    before[:, 1:], after[:, :-1] = (
        through[:, :-1] * breaks,
        np.where(breaks, through[:, :-1], through[:, -1:]),
    )
    ranks = np.empty((2, *values.shape), np.intp)
    ranks[0, trials, order] = 1 + np.maximum.accumulate(before, axis=1)
    ranks[1, trials, order] = np.minimum.accumulate(after[:, ::-1], axis=1)[:, ::-1] + ~is_permuted
    return ranks
