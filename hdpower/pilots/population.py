"""A pilot's rows, standing for the population from which a study will come."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdpower.core.data import Sample
from hdpower.core.design import Design
from hdpower.pilots.changes import Change, Features
from hdpower.pilots.columns import ColumnTraits
from hdpower.pilots.source import Source
from hdpower.pilots.variables import RowTable, from_distances

_PART_UNITS = 50  # Parts of a large pilot are kept small, so that few trials tell them apart.


@dataclass(frozen=True)
class Population:
    source: Source
    places: tuple[int, ...] = ()
    """The columns at which an effect is aimed."""
    standardise: bool = False
    whole: Source | None = None
    """The pilot, if the source is only a part of it."""

    @property
    def features(self) -> tuple[Features, ...]:
        """The features, unless only their distances are known, and then any outcomes."""
        return _features(self)

    @cached_property
    def part_share(self) -> float:
        return min(0.5, _PART_UNITS / int(self.source.pools.available.min()))

    def part(self, shares: tuple[float, ...], number: int) -> Population:
        return _part(self, shares, number)

    def design(self, sizes: tuple[int, ...]) -> Design:
        """That of a study with groups of these sizes, but for the rows of its clusters."""
        return _design(self.source, sizes)

    def used_share(self, sizes: tuple[int, ...], change: Change | None) -> float:
        """The largest share of any pool that a study would use up. No change means the observed."""
        pools = self.source.pools
        if pools.paired:
            return sizes[0] / len(pools.cells)
        design, used = self.design(sizes), np.zeros((len(pools.cells), len(sizes)))
        np.add.at(used, (design.strata, design.roles % len(sizes)), 1)
        if (
            change is not None
        ):  # Any row may come from the first group, and any of Y's from another.
            used = np.column_stack([used.sum(axis=1), used[:, 1]])[:, : pools.cells.shape[1]]
        return float(np.max(used / pools.cells))

    def sample(
        self,
        rngs: Sequence[np.random.Generator],
        sizes: tuple[int, ...],
        change: Change | None,
        direction: str,
        distinct: bool,
        points: bool,
        standardise: bool,
    ) -> Sample:
        """Trials with this change or, with none, of the pilot's own groups."""
        source, design = self.source, self.design(sizes)
        groups = np.zeros(design.size, np.intp) if design.groups is None else design.groups
        if change is not None and not (distinct or source.pools.paired):
            # Rows drawn with replacement vary less than the population, by Bessel's factor.
            cells = source.pools.cells
            change = change.times(math.sqrt(1 - len(cells) / cells[:, 0].sum()))
        picks, drawn = [], design
        for rng in rngs:
            sources = groups
            if change is not None:
                sources = groups * (rng.random(len(groups)) < change.contamination)
            each, drawn = source.pools.draw(rng, design, sources, distinct)
            picks.append(each)
        variables = [
            RowTable(each, change or Change(), direction).data(rngs, picks, points, standardise)
            for each in self.features
        ]
        if source.distances:
            variables.insert(0, from_distances(source.values, picks))
        return Sample(len(rngs), drawn, tuple(variables))


# A chunk's family arrives as a new copy, so what is worth keeping is kept here.
@functools.lru_cache(maxsize=40)
def _features(population: Population) -> tuple[Features, ...]:
    source, places = population.source, np.array(population.places, np.intp)
    columns = (population.whole or source).columns
    tables = [] if source.distances else [(source.values, columns)]
    if source.outcomes is not None:
        tables.append((source.outcomes, ColumnTraits(source.outcomes, ())))
    return tuple(Features(*table, places, population.standardise) for table in tables)


@functools.lru_cache(maxsize=40)
def _part(population: Population, shares: tuple[float, ...], number: int) -> Population:
    source = population.source
    return Population(
        source.part(shares, number), population.places, population.standardise, source
    )


@functools.lru_cache(maxsize=64)
def _design(source: Source, sizes: tuple[int, ...]) -> Design:
    if source.outcomes is not None:
        return Design.of_pairing(sizes[0])
    return Design(source.pools.strata(sizes), Design.of_groups(sizes).groups)
