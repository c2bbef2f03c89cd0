"""Trials of rows drawn from a pilot, with a stated effect and with their copies mended."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.counts import Normalisation
from hdpower.core.data import Data, Distances, Sample, square
from hdpower.core.design import Design
from hdpower.core.metric import METRICS
from hdpower.pilots.changes import Change, Features
from hdpower.pilots.pools import Picks, as_tested
from hdpower.pilots.population import Population

LARGEST_TABLE = 3000
"""The most rows whose distances are all worked out at once. Beyond it each trial has its own."""
_ROUNDED_ROWS = 128  # A small pilot is rounded in several ways, so that the effect keeps its size.
_MOST_ROUNDINGS = 8
_MOST_RAREFACTIONS = 24  # of each row, so that their chance is no difference between the groups


@dataclass(frozen=True)
class Resampling:
    """How trials are drawn from a pilot."""

    population: Population
    change: Change | None
    """The stated effect. With none, each group is drawn from its own rows."""
    direction: str = "coordinates"
    distinct: bool = False
    """Whether no unit is drawn twice."""
    cluster_size: int | None = None

    @functools.lru_cache(maxsize=64)  # noqa: B019
    def study(self, sizes: tuple[int, ...]) -> Design:
        """The units of a study with groups of these sizes."""
        return self.population.source.pools.study(sizes, balanced=self.change is not None)

    @functools.lru_cache(maxsize=64)  # noqa: B019
    def design(self, sizes: tuple[int, ...]) -> Design:
        """The design of that study, but for any rows of its clusters."""
        return as_tested(self.study(sizes))

    def used_share(self, sizes: tuple[int, ...]) -> float:
        """The largest share of any pool that a study would use up."""
        pools = self.population.source.pools
        study = self.study(sizes)
        if pools.paired:
            return sizes[0] / len(pools.cells)
        used = np.zeros((len(pools.cells), len(sizes)))
        np.add.at(used, (study.strata, study.roles % len(sizes)), 1)
        if self.change:  # Any row may come from the first group, and any of Y's from the second.
            used = np.column_stack([used.sum(axis=1), used[:, 1]])[:, : pools.cells.shape[1]]
        return float(np.max(used / pools.cells))

    def sample(
        self,
        rngs: Sequence[np.random.Generator],
        sizes: tuple[int, ...],
        points: bool,
        normalisation: Normalisation,
        standardise: bool,
    ) -> Sample:
        """A trial from each generator. With clusters there is only one."""
        source = self.population.source
        study = self.study(sizes)
        change = self.change
        pools = source.pools
        design = self.design(sizes)
        picks = []
        if change and not (self.distinct or pools.paired):
            # Rows drawn with replacement vary less than the population, by Bessel's factor.
            change = change.times(math.sqrt(1 - len(pools.cells) / pools.cells[:, 0].sum()))
        for rng in rngs:
            sources = pools.sources(study)
            if change:
                sources = sources * (rng.random(study.size) < change.contamination)
            drawn = pools.units(rng, study, sources, self.distinct)
            if source.design.units is not None:
                drawn, units = pools.rows(rng, drawn, self.cluster_size)
                design = as_tested(study, units)
            picks.append(drawn)
        variables = [_from_distances(source.values, picks)] if source.distances else []
        for features in self.population.features:
            own = Normalisation() if variables else normalisation  # It is never an outcome's.
            table = RowTable(features, change or Change(), self.direction, own)
            variables.append(table.data(rngs, picks, points, standardise))
        return Sample(len(rngs), design, tuple(variables))


class _Trial(NamedTuple):
    picks: Picks
    entries: Integers
    """Where the rows are in the table, over where their stand-ins are."""
    axis: Floats | None
    dither: float


@dataclass(frozen=True)
class RowTable:
    """A table of the pilot's rows, then of the same rows after the change, as a test sees them.

    Each comes in several versions where rounding or rarefying is left to chance. Where the
    direction is random, each trial makes the changed rows that it needs.
    """

    features: Features
    change: Change
    direction: str = "coordinates"
    normalisation: Normalisation = Normalisation()  # noqa: RUF009

    @cached_property
    def _originals(self) -> int:
        """The versions of each row before the change."""
        fitting = max(LARGEST_TABLE // (2 * len(self.features.values)), 1)
        return min(fitting, _MOST_RAREFACTIONS) if self.normalisation.rarefies else 1

    @cached_property
    def _roundings(self) -> int:
        """The versions of each row after the change."""
        if not self.change.alters_rows:
            return 0
        if self.normalisation.rarefies:
            return self._originals
        if self._is_random or not self.features.is_rounded:
            return 1
        return min(math.ceil(_ROUNDED_ROWS / len(self.features.values)), _MOST_ROUNDINGS)

    @property
    def _is_random(self) -> bool:
        return self.direction == "random" and self.change.alters_rows

    def data(
        self,
        rngs: Sequence[np.random.Generator],
        picks: Sequence[Picks],
        points: bool,
        standardise: bool,
    ) -> Data:
        """The trials' distances and, with `points`, their rows, in which copies stay copies."""
        trials = list(map(self._trial, rngs, picks, strict=False))
        count = len(picks[0].rows)
        own = functools.cache(lambda number: self._own_table(trials[number], standardise))

        def distances(metric: str) -> Distances:
            raw = np.empty((len(trials), count * (count - 1) // 2))
            for number, (trial, packed) in enumerate(zip(trials, raw, strict=True)):
                if standardise or not self._from_shared(trial, metric, packed):
                    table, entries = own(number)
                    _gather(_matrix(table, metric), entries, trial.picks, packed)
            return Distances(raw, METRICS[metric].power)

        columns = None
        if points:
            tables = map(own, range(len(trials)))
            columns = np.array([table[entries[0]].T for table, entries in tables], order="C")
        return Data(count, self.features.values.shape[1], distances, columns)

    def _trial(self, rng: np.random.Generator, picks: Picks) -> _Trial:
        versions = rng.integers(max(self._originals, self._roundings), size=len(picks.rows))
        if self._roundings:
            versions = np.where(
                picks.groups > 0, self._originals + versions, versions % self._originals
            )
        entries = np.array([picks.rows, picks.stand_ins]) + len(self.features.values) * versions
        axis = self.features.axis(self.direction)
        if self._is_random:
            axis = rng.standard_normal(len(self.features.places))
            axis /= np.linalg.norm(axis)
        return _Trial(picks, entries, axis, rng.random())

    def _from_shared(self, trial: _Trial, metric: str, packed: Floats) -> bool:
        """Fill `packed` from distances that all trials share, if there are any."""
        features = self.features
        size = len(self.features.values)
        is_plain_move = metric == "euclidean" and not features.is_rounded
        if trial.axis is not None and is_plain_move and size <= LARGEST_TABLE:
            rows = trial.entries % size
            picks = trial.picks
            _gather(_shared_matrix(RowTable(features, Change()), metric), rows, picks, packed)
            before = (features.deviations @ trial.axis)[rows]
            after = np.where(
                picks.groups > 0, self.change.scale * before + self.change.shift, before
            )
            compiled.gathering.move_along(before, after, picks.origins, picks.ranks, packed)
        elif not self._is_random and size * (self._originals + self._roundings) <= LARGEST_TABLE:
            _gather(_shared_matrix(self, metric), trial.entries, trial.picks, packed)
        else:
            return False
        return True

    def table(self) -> Floats:
        features, count = self.features, self._roundings
        rows = np.arange(len(features.values))
        axis = features.axis(self.direction)
        versions = [features.values] * self._originals
        versions += [
            features.changed(rows, self.change, axis, (k + 0.5) / count) for k in range(count)
        ]
        table = features.as_tested(np.vstack(versions))
        return self.normalisation.apply(table, np.random.default_rng(0))

    def _own_table(self, trial: _Trial, standardise: bool) -> tuple[Floats, Integers]:
        """The rows that one trial reads, and its entries among them."""
        features = self.features
        origins = trial.picks.origins
        entries = trial.entries
        entries = np.where(np.bincount(origins)[origins] > 1, entries, entries[0])
        wanted, places = np.unique(entries, return_inverse=True)
        places = places.reshape(entries.shape)
        size = len(features.values)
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


def _from_distances(matrix: Floats, picks: Sequence[Picks]) -> Data:
    """Rows that are known only by their distances, which serve as any metric."""
    count = len(picks[0].rows)
    raw = np.empty((len(picks), count * (count - 1) // 2))
    for each, packed in zip(picks, raw, strict=True):
        _gather(matrix, np.array([each.rows, each.stand_ins]), each, packed)
    distances = Distances(raw)
    return Data(count, 1, lambda _: distances)


def _gather(matrix: Floats, entries: Integers, picks: Picks, packed: Floats) -> None:
    stacks: Any = (each[None] for each in (*entries, picks.origins, picks.ranks, packed))
    compiled.gathering.gather(matrix, *stacks)


def _matrix(table: Floats, metric: str) -> Floats:
    return square(METRICS[metric].measure(table.T[None])[0], len(table))


# A chunk's family arrives as a new copy, so what is worth keeping is kept here.
_shared_table = functools.lru_cache(maxsize=2)(RowTable.table)


@functools.lru_cache(maxsize=3)
def _shared_matrix(variable: RowTable, metric: str) -> Floats:
    return _matrix(_shared_table(variable), metric)
