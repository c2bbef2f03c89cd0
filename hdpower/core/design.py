"""Which rearrangements of the data the null hypothesis makes equally likely."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.errors import InputError, quote

_COUNTLESS = 50.0  # the log of a count that nothing will ever enumerate


@dataclass(frozen=True, eq=False)
class Design:
    """Units, which are rearranged within strata. All labels are numbers from 0.

    A *unit* is a row, or a cluster of rows that move together. In a comparison of groups an
    arrangement deals the units to the groups anew. In a test of independence, which has no
    `groups`, it pairs the units of X with other units of Y.

    >>> Design.of_groups([3, 3]).count, Design.of_groups([3, 3], paired=True).count
    (20, 8)
    """

    strata: Integers
    """The stratum of each unit."""
    groups: Integers | None = None
    """The group of each unit."""
    units: Integers | None = None
    """The unit of each row, unless each row is its own."""

    @staticmethod
    def of_groups(sizes: Sequence[int], paired: bool = False, cluster_size: int = 1) -> Design:
        """Groups of these numbers of units, one after the other, with each unit's rows together.

        If `paired`, the i-th units of all groups are one stratum.
        """
        return _regular(tuple(sizes), paired, cluster_size)

    @staticmethod
    def of_pairing(rows: int) -> Design:
        """Any row of X may go with any row of Y."""
        return _regular((rows,), False, 1)

    @classmethod
    def of_rows(
        cls, rows: int, groups: Any = None, strata: Any = None, clusters: Any = None
    ) -> Self:
        """From a label of any kind for each row. Groups are numbered in their sorted order.

        Without groups, a cluster can only take the place of one with as many rows.
        """
        units = np.arange(rows) if clusters is None else _numbered(clusters)
        firsts = np.unique(units, return_index=True)[1]

        def of_units(labels: Any, kind: str, advice: str) -> Integers:
            numbers = _numbered(labels)
            for row in np.flatnonzero(numbers != numbers[firsts][units])[:1]:
                name = quote(str(np.asarray(clusters)[row]))
                raise InputError(f"the cluster {name} has rows in more than one {kind}. {advice}")
            return numbers[firsts]

        layers: Integers = np.zeros(len(firsts), np.int32)
        if strata is not None:
            layers = of_units(strata, "stratum", "Give each cluster a name of its own.")
        clustered = units if len(firsts) < rows else None
        if clustered is None and clusters is not None:
            return cls.of_rows(rows, groups, strata)
        if groups is not None:
            advice = "To compare groups within each subject, name the subjects as strata instead."
            return cls(layers, of_units(groups, "group", advice), clustered)
        if clustered is not None:
            layers = _numbered(layers.astype(np.int64) * (rows + 1) + np.bincount(clustered))
        return cls(layers, None, clustered)

    @property
    def size(self) -> int:
        """The number of units."""
        return len(self.strata)

    @property
    def rows(self) -> int:
        return self.size if self.units is None else len(self.units)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The units in each group or, in a test of independence, in X."""
        return (self.size,) if self.groups is None else tuple(np.bincount(self.groups).tolist())

    @cached_property
    def roles(self) -> Integers:
        """What tells the places of the units apart: their group, or else each one's own partner."""
        return np.arange(self.size, dtype=np.int32) if self.groups is None else self.groups

    @cached_property
    def cells(self) -> Integers:
        """A number for each unit, shared by those whose exchange changes nothing."""
        return _numbered(self.strata.astype(np.int64) * self.size + self.roles)

    @cached_property
    def places(self) -> Integers:
        """The units in order of stratum, and within that of role."""
        return np.lexsort((self.roles, self.strata)).astype(np.uint32)

    @cached_property
    def edges(self) -> Integers:
        """Where each stratum starts among the places, and where the last one ends."""
        return np.append(0, np.bincount(self.strata).cumsum())

    @cached_property
    def last_roles(self) -> Integers:
        """Where the last role of each stratum starts among the places. It gets what is left."""
        ranks = (self.strata.astype(np.int64) * self.size + self.roles)[self.places]
        return np.searchsorted(ranks, ranks[self.edges[1:] - 1])

    @cached_property
    def members(self) -> list[Integers]:
        """The units of each group."""
        return np.split(np.argsort(self.roles, kind="stable"), np.cumsum(self.sizes)[:-1])

    def rows_of(self, units: Integers) -> Integers:
        """The rows of these units, in their order."""
        return units if self.units is None else np.concatenate([self._rows[k] for k in units])

    @cached_property
    def _rows(self) -> list[Integers]:
        assert self.units is not None
        return np.split(
            np.argsort(self.units, kind="stable"), np.bincount(self.units).cumsum()[:-1]
        )

    def unit_means(self, values: Floats, axis: int = 0) -> Floats:
        """The mean over each unit's rows, which lie along that axis."""
        if self.units is None:
            return values
        shares = np.expand_dims(1 / np.bincount(self.units), tuple(range(1, values.ndim - axis)))
        rows = np.argsort(self.units, kind="stable")
        starts = np.searchsorted(self.units[rows], np.arange(self.size))
        means: Floats = np.add.reduceat(values.take(rows, axis), starts, axis) * shares
        return means

    def is_enumerated(self, permutations: int) -> bool:
        """Whether a test takes all arrangements, as there are no more than it would draw.

        Three or more groups of one size can trade names in at least six ways, which count as one.
        """
        names = len(self.sizes) > 2 and len(set(self.sizes)) == 1 and len(self.edges) == 2
        return self.count <= (permutations + 1) * (6 if names else 1)

    @cached_property
    def count(self) -> float:
        """The distinct arrangements, or infinity where they are far too many to enumerate."""
        cells = np.bincount(self.cells) if self.strata.any() else np.bincount(self.roles)
        wholes, parts = (sizes[sizes > 1].tolist() for sizes in (np.diff(self.edges), cells))
        logs = [math.fsum(math.lgamma(size + 1) for size in sizes) for sizes in (wholes, parts)]
        if logs[0] - logs[1] > _COUNTLESS:
            return math.inf
        if len(wholes) == 1 and parts:  # The factorial of a large group would take long.
            largest = parts.pop(parts.index(max(parts)))
            return math.perm(wholes[0], wholes[0] - largest) // math.prod(
                map(math.factorial, parts)
            )
        return math.prod(map(math.factorial, wholes)) // math.prod(map(math.factorial, parts))


@lru_cache(maxsize=16)  # So that what is worked out for a design is worked out once.
def _regular(sizes: tuple[int, ...], paired: bool, cluster_size: int) -> Design:
    groups = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    places = np.arange(len(groups), dtype=np.int32)
    strata = places % sizes[0] if paired else np.zeros_like(groups)
    units = np.repeat(places, cluster_size) if cluster_size > 1 else None
    return Design(strata, groups if len(sizes) > 1 else None, units)


def _numbered(labels: Any) -> Integers:
    return np.unique(np.asarray(labels), return_inverse=True)[1].astype(np.int32)
