"""The points and the mended distances of the rows that trials have picked from a pilot."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.data import Data, Distances, square
from hdpower.core.metric import METRICS
from hdpower.pilots.changes import Change, Features
from hdpower.pilots.pools import Picks

LARGEST_TABLE = 3000
"""The most rows whose distances are all worked out at once. Beyond it each trial has its own."""
_ROUNDED_ROWS = 128  # A small pilot is rounded in several ways, so that the effect keeps its size.
_MOST_ROUNDINGS = 8


class _Trial(NamedTuple):
    picks: Picks
    entries: Integers
    """Where the rows are in the table, over where their stand-ins are."""
    axis: Floats | None
    dither: float


@dataclass(frozen=True)
class RowTable:
    """A table of the pilot's rows, then of the same rows after the change, once for each rounding.

    Where the direction is random, each trial makes the changed rows that it needs.
    """

    features: Features
    change: Change
    direction: str = "coordinates"

    @cached_property
    def _roundings(self) -> int:
        if not self.change.alters_rows:
            return 0
        if self._is_random or not self.features.is_rounded:
            return 1
        return min(math.ceil(_ROUNDED_ROWS / len(self.features.values)), _MOST_ROUNDINGS)

    @property
    def _is_random(self) -> bool:
        return self.direction == "random" and self.change.alters_rows

    @cached_property
    def _axis(self) -> Floats | None:
        number = self.direction.removeprefix("pc")
        return _principal_axis(self.features, int(number)) if number.isdigit() else None

    def data(
        self,
        rngs: Sequence[np.random.Generator],
        picks: Sequence[Picks],
        points: bool,
        standardise: bool,
    ) -> Data:
        """With `points`, the rows themselves too, in which copies stay copies."""
        trials, count = list(map(self._trial, rngs, picks, strict=False)), len(picks[0].rows)
        own = functools.cache(lambda number: self._own_table(trials[number], standardise))

        def distances(metric: str) -> Distances:
            raw = np.empty((len(trials), count * (count - 1) // 2))
            for number, (trial, packed) in enumerate(zip(trials, raw, strict=True)):
                if standardise or not self._gather(trial, metric, packed):
                    table, entries = own(number)
                    gather(_matrix(table, metric), entries, trial.picks, packed)
            return Distances(raw, METRICS[metric].power)

        columns = None
        if points:
            tables = map(own, range(len(trials)))
            columns = np.array([table[entries[0]].T for table, entries in tables], order="C")
        return Data(count, self.features.values.shape[1], distances, columns)

    def _trial(self, rng: np.random.Generator, picks: Picks) -> _Trial:
        entries, axis = np.array([picks.rows, picks.stand_ins]), self._axis
        if self._roundings:
            rounding = rng.integers(self._roundings, size=len(picks.rows))
            entries += len(self.features.values) * (1 + rounding) * (picks.groups > 0)
        if self._is_random:
            axis = rng.standard_normal(len(self.features.places))
            axis /= np.linalg.norm(axis)
        return _Trial(picks, entries, axis, rng.random())

    def _gather(self, trial: _Trial, metric: str, packed: Floats) -> bool:
        """Fill `packed` from distances that all trials share, if there are any."""
        features, size = self.features, len(self.features.values)
        is_plain_move = metric == "euclidean" and not features.is_rounded
        if trial.axis is not None and is_plain_move and size <= LARGEST_TABLE:
            rows, picks = trial.entries % size, trial.picks
            gather(_shared_matrix(RowTable(features, Change()), metric), rows, picks, packed)
            before = (features.deviations @ trial.axis)[rows]
            after = np.where(
                picks.groups > 0, self.change.scale * before + self.change.shift, before
            )
            compiled.gathering.move_along(before, after, picks.origins, picks.ranks, packed)
        elif not self._is_random and size * (1 + self._roundings) <= LARGEST_TABLE:
            gather(_shared_matrix(self, metric), trial.entries, trial.picks, packed)
        else:
            return False
        return True

    def table(self) -> Floats:
        features, count = self.features, self._roundings
        rows, dithers = np.arange(len(features.values)), (np.arange(count) + 0.5) / max(count, 1)
        changed = [features.changed(rows, self.change, self._axis, dither) for dither in dithers]
        return features.as_tested(np.vstack([features.values, *changed]))

    def _own_table(self, trial: _Trial, standardise: bool) -> tuple[Floats, Integers]:
        """The rows that one trial reads, and its entries among them."""
        features, origins, entries = self.features, trial.picks.origins, trial.entries
        entries = np.where(np.bincount(origins)[origins] > 1, entries, entries[0])
        wanted, places = np.unique(entries, return_inverse=True)
        places, size = places.reshape(entries.shape), len(features.values)
        if self._is_random:
            rows = wanted[wanted >= size] - size
            changed = features.changed(rows, self.change, trial.axis, trial.dither)
            table = features.as_tested(np.vstack([features.values[wanted[wanted < size]], changed]))
        else:
            table = _shared_table(self)[wanted]
        if standardise:
            spreads = (table[places[0]] - table[places[0, 0]]).std(axis=0, ddof=1)
            table = table / np.where(spreads > 0, spreads, 1)
        return table, places


def from_distances(matrix: Floats, picks: Sequence[Picks]) -> Data:
    """Rows that are known only by their distances, which serve as any metric."""
    count = len(picks[0].rows)
    raw = np.empty((len(picks), count * (count - 1) // 2))
    for each, packed in zip(picks, raw, strict=True):
        gather(matrix, np.array([each.rows, each.stand_ins]), each, packed)
    distances = Distances(raw)
    return Data(count, 1, lambda _: distances)


def gather(matrix: Floats, entries: Integers, picks: Picks, packed: Floats) -> None:
    compiled.gathering.gather(matrix, entries[0], entries[1], picks.origins, picks.ranks, packed)


def _matrix(table: Floats, metric: str) -> Floats:
    return square(METRICS[metric].measure(table.T[None])[0], len(table))


# A chunk's family arrives as a new copy, so what is worth keeping is kept here.
_principal_axis = functools.lru_cache(maxsize=64)(Features.principal_axis)
_shared_table = functools.lru_cache(maxsize=2)(RowTable.table)


@functools.lru_cache(maxsize=3)
def _shared_matrix(variable: RowTable, metric: str) -> Floats:
    return _matrix(_shared_table(variable), metric)
