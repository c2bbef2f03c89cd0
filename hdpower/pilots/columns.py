"""What values a pilot's columns can take, and so which effects they can bear."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.errors import InputError, quote

_PILE = 0.2  # A value that this share of rows has is a state, such as absent, not a measurement.
_ZEROS = 0.05
_WELL_SEEN = 10  # rows
_MOST_UNFIT = 0.2  # of the columns, where one of them matters little


@dataclass(frozen=True, eq=False)
class ColumnTraits:
    """What each column of `values` can hold. Each property has an entry for each column."""

    values: Floats
    names: Sequence[str]

    @cached_property
    def steps(self) -> Floats:
        """1 for whole numbers, 0.1 or 0.01 for values that are as coarse as that, or else 0."""
        steps = np.zeros(self.values.shape[1])
        for step in (0.01, 0.1, 1.0):
            ticks = self.values / step
            on_grid = (np.abs(ticks - np.rint(ticks)) < 1e-9).all(axis=0)
            steps[on_grid & ((step == 1) | (self.values.std(axis=0) < 10 * step))] = step
        return np.where(np.abs(self.values).max(axis=0) < 1e12, steps, 0)

    @cached_property
    def amounts(self) -> Bools:
        """Whether no value is negative."""
        amounts: Bools = self.values.min(axis=0) >= 0
        return amounts

    @cached_property
    def one_total(self) -> bool:
        """Whether all rows have the same sum, to within rounding, as proportions do."""
        totals = self.values.sum(axis=1)
        spread = np.sqrt(self.values.var(axis=0).sum())
        return bool(self.amounts.all() and totals.std() < 0.05 * min(spread, totals.mean() / 5))

    @cached_property
    def _commonest(self) -> Floats:
        """The share of rows that have the commonest value."""
        ordered = np.sort(self.values, axis=0)
        places = np.arange(len(self.values))[:, None]
        starts = np.where(np.diff(ordered, axis=0, prepend=-np.inf) > 0, places, 0)
        runs: Floats = (places + 1 - np.maximum.accumulate(starts)).max(axis=0) / len(places)
        return runs

    @cached_property
    def faults(self) -> list[str]:
        """Why a column cannot be shifted or scaled, or "" where it can."""
        rows = len(self.values)
        low = self.values.min(axis=0)
        high = self.values.max(axis=0)
        zeros = (self.values == 0).sum(axis=0) * self.amounts
        ends = np.maximum(*((self.values == end).mean(axis=0) for end in (low, high)))
        piled = np.where(self.steps > 0, ends, self._commonest)
        faults = [""] * len(low)
        for k in np.flatnonzero(piled > max(_PILE, 3 / rows)):
            faults[k] = f"has one value in {round(piled[k] * rows)} of {rows} rows"
        for k in np.flatnonzero(zeros > max(_ZEROS * rows, 1)):
            faults[k] = f"is 0 in {zeros[k]} of {rows} rows"
        for k in np.flatnonzero(low == high):
            faults[k] = "is constant"
        return faults

    def movable(self, places: Integers, all_needed: bool) -> Integers:
        """The places that can be shifted or scaled. A direction may leave a few out."""
        if self.one_total:
            raise InputError(
                "the rows all have one total, which a shift or a scale would break. Use `fold`.",
                "data",
            )
        unfit = [k for k in places.tolist() if self.faults[k]]
        if len(unfit) > (0 if all_needed else _MOST_UNFIT * len(places)):
            first = unfit[0]
            can_fold = self.amounts[first] and self.values[:, first].any()
            instead = "`fold`, which keeps zeros, or " if can_fold else ""
            raise InputError(
                f"{self._named(unfit)} {self.faults[first]}, so a shift or a scale would make "
                "values that cannot occur, and a test would find those. Name other columns under "
                f"`coordinates`, or use {instead}`contamination`.",
                "coordinates",
            )
        return np.setdiff1d(places, unfit)

    def check_fold(self, places: Integers) -> None:
        chosen = self.values[:, places]
        if negative := places[~self.amounts[places]].tolist():
            fault = f"{self._named(negative)} has negative values. Use `shift` or `scale`."
        elif not chosen.any():
            fault = f"{self._named(places.tolist())} is always 0. Name others under `coordinates`."
        elif np.isin(chosen, (0, 1)).all() and np.isin(self.values, (0, 1)).mean() > 0.99:
            fault = "the data are only 0 and 1. Use `contamination`."
        elif self.one_total and not np.delete(self.values, places, axis=1).any():
            fault = "the rows have one total, so multiplying every column changes nothing."
        else:
            return
        raise InputError(f"`fold` is for counts and other amounts, but {fault}", "fold")

    @cached_property
    def _barely_seen(self) -> Bools:
        """Whether a column is often one value, so that its spread rests on a few other rows."""
        squares = (self.values - self.values.mean(axis=0)) ** 2
        squares /= np.maximum(squares.max(axis=0), 1e-300)
        carrying = squares.sum(axis=0) ** 2 / np.maximum((squares**2).sum(axis=0), 1)
        few = carrying < min(_WELL_SEEN, len(squares) / 4)
        barely: Bools = (self._commonest > _PILE) & (self._commonest < 1) & few
        return barely

    def check_standardise(self, affected: Integers) -> None:
        barely = self._barely_seen
        varies = self._commonest < 1
        if barely[affected].any() or barely.sum() > _MOST_UNFIT * varies.sum():
            first = [k for k in affected.tolist() if barely[k]] or np.flatnonzero(barely).tolist()
            raise InputError(
                f"{self._named(first)} gets its spread from fewer than {_WELL_SEEN} rows, so "
                "standardising would give a wrong power. Remove `standardise` (for counts, use "
                "`metric: braycurtis` or `hellinger`), or leave rare columns out with `exclude`.",
                "standardise",
            )

    def _named(self, places: list[int]) -> str:
        others = f" (like {len(places) - 1:,} more)" if len(places) > 1 else ""
        return f"the column {quote(self.names[places[0]])}{others}"
