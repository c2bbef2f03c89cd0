"""A pilot's rows, standing for the population from which a study will come."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np

from hdpower.pilots.changes import Features
from hdpower.pilots.columns import ColumnTraits
from hdpower.pilots.source import PilotData

_PART_UNITS = 50  # Parts of a large pilot are kept small, so that few trials tell them apart.


@dataclass(frozen=True)
class Population:
    """A pilot, or a part of one, with the columns at which an effect is aimed."""

    source: PilotData
    places: tuple[int, ...] = ()
    standardise: bool = False
    whole: PilotData | None = None
    """The pilot, if the source is only a part of it."""

    # A chunk's family arrives as a new copy, so the caches go by equality.

    @property
    @functools.lru_cache(maxsize=40)  # noqa: B019
    def features(self) -> tuple[Features, ...]:
        """The features, unless only their distances are known, and then any outcomes."""
        source = self.source
        places = np.array(self.places, np.intp)
        tables = [(y.values, ColumnTraits(y.values, ())) for y in source.hypothesis.data[1:]]
        if not source.distances:
            tables.insert(0, (source.values, (self.whole or source).columns))
        return tuple(Features(*table, places, self.standardise) for table in tables)

    @property
    def part_share(self) -> float:
        """The share of the units in each part that measures the pilot's error."""
        return min(0.5, _PART_UNITS / int(self.source.pools.available.min()))

    @functools.lru_cache(maxsize=40)  # noqa: B019
    def part(self, shares: tuple[float, ...], number: int) -> Population:
        """A random share of the units of each group."""
        source = self.source
        part = source.take(source.pools.part(source.rng(number), shares), f"{shares} {number}")
        return dataclasses.replace(self, source=part, whole=self.whole or source)

    @functools.lru_cache(maxsize=8)  # noqa: B019
    def at_most(self, rows: int) -> Population:
        """About so many of its rows. Large clusters of groups are thinned, not left out."""
        source = self.source
        design = self.source.design
        if design.rows <= rows:
            return self
        if design.units is None or design.groups is None or rows < 4 * design.size:
            return self.part(source.pools.shares_for(rows), 0)
        order = source.pools.shuffled_rows(source.rng(0))
        units = design.units[order]
        kept = order[np.arange(design.rows) - np.searchsorted(units, units) < rows // design.size]
        thinned = source.take(np.sort(kept), f"thinned to {rows}")
        return dataclasses.replace(self, source=thinned, whole=self.whole or source)
