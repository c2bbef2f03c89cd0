"""Which of a pilot's rows make up a trial.

Units are drawn with replacement. Two copies of one unit would be at distance 0, which is what
ruins a plain bootstrap. So every drawn row has a stand-in from another unit of its pool, and the
distance between two copies is that from one of them to the other's stand-in.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hdpower.arrays import Integers
from hdpower.core.design import Design, Model


class Picks(NamedTuple):
    """An entry for each row of a trial, or of each of a stack of trials."""

    rows: Integers
    stand_ins: Integers
    origins: Integers
    """The pilot's unit, or pair, that it comes from."""
    ranks: Integers
    """A random order of the draws. Of two copies, the later one gives way to its stand-in."""
    groups: Integers
    """Its group in the trial."""


@dataclass(frozen=True, eq=False)
class Pools:
    """A pool holds the units of one group in one stratum or, with pairs, all the pairs."""

    design: Design
    """The pilot's own."""

    @cached_property
    def groups(self) -> Integers:
        """The group of each unit. Units without groups are all in one."""
        return _groups_of(self.design)

    @cached_property
    def cells(self) -> Integers:
        """The number of units, by stratum and group."""
        return Design(self.design.strata, self.groups).counts

    @cached_property
    def paired(self) -> bool:
        """Whether each stratum holds one unit of each group or, with a single group, two."""
        most = 2 if self.cells.shape[1] == 1 else 1
        has_groups = self.design.groups is not None
        return has_groups and len(self.cells) > 1 and int(self.cells.max()) <= most

    @cached_property
    def _units(self) -> Integers:
        """The units in order of pool."""
        return np.lexsort((self.groups, self.design.strata))

    @cached_property
    def _starts(self) -> Integers:
        starts: Integers = self.cells.cumsum().reshape(self.cells.shape) - self.cells
        return starts

    @property
    def available(self) -> Integers:
        """The number of units in each group, or of pairs."""
        counts: Integers = np.array([len(self.cells)]) if self.paired else self.cells.sum(axis=0)
        return counts

    def study(self, sizes: Sequence[int], balanced: bool = False) -> Design:
        """The units of a study. Each group keeps its shares of the strata, unless `balanced`."""
        if self.paired:
            return Design.of_groups(sizes, paired=True)
        cells = self.cells.sum(axis=1, keepdims=True) if balanced else self.cells
        edges = (cells.cumsum(axis=0) / cells.sum(axis=0)).T
        strata = [
            np.searchsorted(edges[group % len(edges)], (np.arange(size) + 0.5) / size)
            for group, size in enumerate(sizes)
        ]
        return Design(np.concatenate(strata).astype(np.int32), Design.of_groups(sizes).groups)

    def sources(self, study: Design) -> Integers:
        """The pilot's group for each unit of a study: its own, or else the only one."""
        return np.asarray(_groups_of(study) % self.cells.shape[1])

    def units(
        self,
        rng: np.random.Generator,
        study: Design,
        sources: Integers,
        distinct: bool = False,
        trials: int | None = None,
    ) -> Picks:
        """A unit of the pilot's group in `sources` for each unit of one trial, or of `trials`.

        If `distinct`, no unit is drawn twice.
        """
        groups = _groups_of(study)
        strata = study.strata
        count = study.sizes[0] if self.paired else study.size
        shape = (count,) if trials is None else (trials, count)
        if self.paired:
            pairs = len(self.cells)
            first = rng.permutation(pairs)[:count] if distinct else rng.integers(pairs, size=shape)
            other = (first + rng.integers(1, pairs, shape)) % pairs
            members = groups
            if self.cells.shape[1] == 1:  # Without groups, either member of a pair may be X.
                members = groups ^ rng.integers(2, size=shape)[..., strata]
            origins: Integers = first.take(strata, axis=-1)
            units = self._units[self._starts[origins, 0] + members]
            others = self._units[self._starts[other.take(strata, axis=-1), 0] + members]
        else:
            starts, counts = self._starts[strata, sources], self.cells[strata, sources]
            places = (
                self._dealt(rng, starts, counts) if distinct else rng.integers(0, counts, shape)
            )
            origins = units = self._units[starts + places]
            steps = rng.integers(1, counts.clip(2), shape)
            others = self._units[starts + (places + steps) % counts]
        ranks = rng.permuted(np.broadcast_to(np.arange(count), shape).copy(), axis=-1)
        ranks = ranks.take(strata, axis=-1) if self.paired else ranks
        return Picks(units, others, origins, ranks, groups)

    @staticmethod
    def _dealt(rng: np.random.Generator, starts: Integers, counts: Integers) -> Integers:
        """Distinct places in the pools that begin at `starts` and have these `counts`."""
        places = np.empty_like(starts)
        for start in np.unique(starts):
            wanted = starts == start
            places[wanted] = rng.choice(counts[wanted][0], wanted.sum(), replace=False)
        return places

    def rows(
        self, rng: np.random.Generator, units: Picks, cluster_size: int | None
    ) -> tuple[Picks, Integers]:
        """The rows of the clusters that were picked, or so many of each, and the unit of each."""
        assert self.design.units is not None
        counts = np.bincount(self.design.units)
        rows = self.shuffled_rows(rng)
        starts = counts.cumsum() - counts
        slots = np.arange(len(units.rows), dtype=np.int32).repeat(
            cluster_size or counts[units.rows]
        )
        within = np.arange(len(slots)) - np.searchsorted(slots, slots)
        own, spare, *rest = (each[slots] for each in units)
        own, spare = (rows[starts[unit] + within % counts[unit]] for unit in (own, spare))
        return Picks(own, spare, *rest), slots

    def shuffled_rows(self, rng: np.random.Generator) -> Integers:
        """The rows in order of cluster, and within each in a random order."""
        assert self.design.units is not None
        return np.lexsort((rng.random(self.design.rows), self.design.units))

    def part(self, rng: np.random.Generator, shares: Sequence[float]) -> Integers:
        """The rows of about these shares of what is `available`, in their own order."""
        if self.paired:
            pairs = rng.permutation(len(self.cells))[: round(shares[0] * len(self.cells))]
            kept = np.isin(self.design.strata, pairs)
        else:
            kept = np.zeros(self.design.size, bool)
            wanted = self.cells * np.array(shares)
            pools = zip(self._starts.flat, self.cells.flat, wanted.flat, strict=True)
            for start, count, size in pools:
                chosen = rng.permutation(count)[: max(int(size + rng.random()), 2)]
                kept[self._units[start + chosen]] = True
        return np.flatnonzero(kept if self.design.units is None else kept[self.design.units])

    def shares_for(self, rows: int) -> tuple[float, ...]:
        """The shares that leave about so many rows. Only the largest groups give any up."""
        counts = self.available
        ordered = np.sort(counts)
        units = counts.sum() * rows / self.design.rows
        most = np.max((units - ordered.cumsum() + ordered) / np.arange(len(counts), 0, -1))
        return tuple(np.minimum(most / counts, 1).tolist())


def as_tested(study: Design, units: Integers | None = None, model: Model | None = None) -> Design:
    """The design of a study, whose strata are numbered anew since a small one lacks some."""
    strata = np.unique(study.strata, return_inverse=True)[1].astype(np.int32)
    return Design(strata, study.groups, units, model)


def _groups_of(design: Design) -> Integers:
    return np.zeros_like(design.strata) if design.groups is None else design.groups
