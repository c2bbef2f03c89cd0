"""The design of a test: its units, groups and strata, and what it is adjusted for."""

import dataclasses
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
class Model:
    """The columns of a linear model, as [row, column] or, if trials differ, [trial, row, column].

    Labels enter as one indicator for each level. Columns may be collinear.
    """

    covariates: Floats
    """Their effects are taken out first."""
    numeric: tuple[int, ...] = ()
    """The covariates that are measurements, whose effect a kernel sees as curved."""
    term: Floats | None = None
    """What is under test, unless that is the design's groups."""
    others: Floats | None = None
    """The model's later terms. What they add is taken out of the residual, not of the term."""
    is_interaction: bool = False
    """Whether the term is tested against the sum of its factors' effects."""

    def take(self, rows: Integers) -> Model:
        """The model of these rows. A second axis gives each trial rows of its own."""
        return dataclasses.replace(
            self,
            covariates=self.covariates[rows],
            term=None if self.term is None else self.term[rows],
            others=None if self.others is None else self.others[rows],
        )


@dataclass(frozen=True, eq=False)
class Design:
    """Units, which are rearranged within strata. All labels are numbers from 0.

    A *unit* is a row, or a cluster of rows that move together. In a comparison of groups an
    arrangement deals the units to the groups anew. In a test of independence, which has no
    `groups`, it pairs the units of X with other units of Y, or with other rows of a model's term.

    >>> Design.of_groups([3, 3]).count, Design.of_groups([3, 3], paired=True).count
    (20, 8)
    """

    strata: Integers
    """The stratum of each unit."""
    groups: Integers | None = None
    """The group of each unit."""
    units: Integers | None = None
    """The unit of each row, unless each row is its own."""
    model: Model | None = None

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
        cls,
        rows: int,
        groups: Any = None,
        strata: Any = None,
        clusters: Any = None,
        model: Model | None = None,
    ) -> Self:
        """The design of rows with labels of any kind. Groups are numbered in their sorted order."""
        units = None if clusters is None else _numbered(clusters)
        if units is not None and units.max() + 1 == rows:
            units = None
        strata = np.zeros(rows, np.int32) if strata is None else _numbered(strata)
        groups = None if groups is None else _numbered(groups)
        if units is None:
            return cls(strata, groups, None, model)
        firsts = np.unique(units, return_index=True)[1]

        def of_units(numbers: Integers, kind: str, advice: str = "") -> Integers:
            strays = np.flatnonzero(numbers != numbers[firsts][units])
            if len(strays):
                name = quote(str(np.asarray(clusters)[strays[0]]))
                raise InputError(
                    f"the cluster {name} has rows in more than one {kind}. "
                    f"Give each cluster a name of its own.{advice}"
                )
            return numbers[firsts]

        strata = of_units(strata, "stratum", " If it is one subject, use a formula (`model`).")
        if groups is not None:
            groups = of_units(groups, "group")
        return cls(strata, groups, units, model)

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

    @property
    def row_strata(self) -> Integers:
        """The stratum of each row."""
        return self.strata if self.units is None else self.strata[self.units]

    @property
    def pairs_rows(self) -> bool:
        """Whether it pairs the rows of two variables, as a test of independence does."""
        return self.groups is None and self.model is None

    @cached_property
    def counts(self) -> Integers:
        """[s, g] is the number of units of group g in stratum s."""
        width = len(self.sizes)
        cells = self.strata.astype(np.int64) * width + self.roles
        return np.bincount(cells, minlength=(int(self.strata.max()) + 1) * width).reshape(-1, width)

    @cached_property
    def confounded(self) -> bool:
        """Whether the strata's effects could pass for the one under test, or mask it.

        They cannot where every stratum has the same shares of the groups.
        """
        if not self.strata.any() or self.groups is None:
            return bool(self.strata.any())
        expected = np.outer(self.counts.sum(axis=1), self.sizes)
        return bool((self.counts * self.size != expected).any())

    @cached_property
    def free(self) -> Design:
        """The design whose arrangements are all the orders of the units within each stratum."""
        return Design(self.strata)

    @cached_property
    def _sets(self) -> Integers:
        """The sets of units that may change places. To be paired anew, clusters need one size."""
        if self.groups is not None or self.units is None:
            return self.strata
        return _numbered(self.strata.astype(np.int64) * (self.rows + 1) + np.bincount(self.units))

    @cached_property
    def cells(self) -> Integers:
        """A number for each unit, shared by those whose exchange changes nothing."""
        return _numbered(self._sets.astype(np.int64) * self.size + self.roles)

    @cached_property
    def places(self) -> Integers:
        """The units in order of stratum, and within that of role."""
        return np.lexsort((self.roles, self._sets)).astype(np.uint32)

    @cached_property
    def edges(self) -> Integers:
        """Where each stratum starts among the places, and where the last one ends."""
        return np.append(0, np.bincount(self._sets).cumsum())

    @cached_property
    def last_roles(self) -> Integers:
        """Where the last role of each stratum starts among the places. It gets what is left."""
        ranks = (self._sets.astype(np.int64) * self.size + self.roles)[self.places]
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
        return values if self.units is None else means_by(self.units, values, axis)

    def is_enumerated(self, permutations: int) -> bool:
        """Whether a test takes all arrangements, as there are no more than it would draw.

        Three or more groups of one size can trade names in at least six ways, which count as one.
        """
        names = len(self.sizes) > 2 and len(set(self.sizes)) == 1 and len(self.edges) == 2
        return self.count <= (permutations + 1) * (6 if names else 1)

    @cached_property
    def count(self) -> float:
        """The distinct arrangements, or infinity where they are far too many to enumerate."""
        cells = np.bincount(self.cells) if len(self.edges) > 2 else np.bincount(self.roles)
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


def means_by(labels: Integers, values: Floats, axis: int = 0) -> Floats:
    """The mean of the values that have each label, along that axis.

    >>> means_by(np.array([1, 0, 1]), np.array([1.0, 5.0, 3.0])).tolist()
    [5.0, 2.0]
    """
    sizes = np.bincount(labels)
    if len(sizes) == 1:
        return np.asarray(values.mean(axis, keepdims=True))
    in_order = values.take(np.argsort(labels, kind="stable"), axis)
    sums = np.add.reduceat(in_order, sizes.cumsum() - sizes, axis)
    means: Floats = sums * np.expand_dims(1 / sizes, tuple(range(1, values.ndim - axis)))
    return means


@lru_cache(maxsize=16)  # So that what is worked out for a design is worked out once.
def _regular(sizes: tuple[int, ...], paired: bool, cluster_size: int) -> Design:
    groups = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    places = np.arange(len(groups), dtype=np.int32)
    strata = places % sizes[0] if paired else np.zeros_like(groups)
    units = np.repeat(places, cluster_size) if cluster_size > 1 else None
    return Design(strata, groups if len(sizes) > 1 else None, units)


def _numbered(labels: Any) -> Integers:
    return np.unique(np.asarray(labels), return_inverse=True)[1].astype(np.int32)
