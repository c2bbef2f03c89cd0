"""A pilot's table, with its groups chosen and its design checked."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.design import Design
from hdpower.errors import InputError, quote, suggest
from hdpower.files.table import Table
from hdpower.pilots.columns import ColumnTraits
from hdpower.pilots.pools import Pools

_FEWEST, _FEWEST_IN_A_GROUP = 10, 5


@dataclass(frozen=True)
class Source:
    """Two are equal where their numbers and designs are, whatever their files and names."""

    digest: str
    values: Floats = field(compare=False)
    """The features or, with `distances`, the square matrix of those between the rows."""
    outcomes: Floats | None = field(compare=False)
    design: Design = field(compare=False)
    distances: bool = field(compare=False)
    names: tuple[str, ...] = field(compare=False)
    labels: tuple[str, ...] = field(compare=False)
    """Those of the groups, in the order of their numbers."""

    @staticmethod
    def of(table: Table, chosen: Sequence[str], d: int | None) -> Source:
        """The first d features of the `chosen` groups, or of all groups in their order as text."""
        width = 1 if table.distances else table.values.shape[1]
        if d is not None and d > width:
            held = "only distances" if table.distances else f"{width} features"
            raise InputError(f"d is {d}, but {table.source} has {held}.", "d")
        labels = tuple(chosen) or tuple(sorted(set(table.groups)))
        for label in labels:
            if label not in table.groups:
                advice = suggest(label, sorted(set(table.groups)))
                raise InputError(f"groups: no row has the label {quote(label)}. {advice}", "groups")
        if len(labels) == 1 and not chosen:
            raise InputError(
                f"every row is in the group {quote(labels[0])}. Remove `group`.", "group"
            )
        numbers = {label: number for number, label in enumerate(labels)}
        # Rows without labels are one group.
        groups = np.array(
            [numbers.get(each, -1) for each in table.groups] or [0] * len(table.values)
        )

        def design(rows: Integers) -> Design:
            roles = groups if table.outcomes is None else (), table.strata, table.clusters
            return Design.of_rows(
                len(rows), *(np.array(r)[rows] if len(r) else None for r in roles)
            )

        rows = np.flatnonzero(groups >= 0)
        rows = rows[_in_whole_strata(design(rows))]
        values = table.values[np.ix_(rows, rows)] if table.distances else table.values[rows, :d]
        outcomes = None if table.outcomes is None else table.outcomes[rows]
        found = design(rows)
        _refuse_few(Pools(found), labels)
        content = hashlib.sha256(repr((values.shape, table.distances)).encode())
        for part in (values, outcomes, found.groups, found.strata, found.units):
            content.update(b"-" if part is None else np.ascontiguousarray(part).data)
        names = table.names or tuple(str(k + 1) for k in range(width))
        return Source(content.hexdigest(), values, outcomes, found, table.distances, names, labels)

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.design)

    @cached_property
    def columns(self) -> ColumnTraits:
        return ColumnTraits(self.values, self.names)

    def part(self, shares: tuple[float, ...], number: int) -> Source:
        """A random share of the units, which is the same for one number at every effect and n."""
        rows = self.pools.part(np.random.default_rng([number, int(self.digest[:16], 16)]), shares)
        design = self.design
        units = rows if design.units is None else design.units[rows]
        groups = None if design.groups is None else design.groups[units]
        return Source(
            f"{self.digest} {shares} {number}",
            self.values[np.ix_(rows, rows)] if self.distances else self.values[rows],
            None if self.outcomes is None else self.outcomes[rows],
            Design.of_rows(len(rows), groups, design.strata[units], units),
            self.distances,
            self.names,
            self.labels,
        )


def _in_whole_strata(design: Design) -> Integers:
    """The rows of the strata that hold every group, and two units. Others compare nothing."""
    cells = Pools(design).cells
    whole = cells.all(axis=1) & (cells.sum(axis=1) > 1)
    if not whole.any() and cells.shape[1] == 1 < len(cells):
        raise InputError(
            "every stratum holds one unit. To inject an effect into pairs, keep both of their "
            "rows: remove `group` and `groups`. For independent rows, remove `strata`.",
            "strata",
        )
    if not whole.any() and len(cells) > 1:
        raise InputError(
            "no stratum holds units of every group. If its rows are one subject's, and the "
            "subjects are in different groups, name the column under `cluster`.",
            "strata",
        )
    kept = whole[design.strata] | (len(cells) == 1)
    return np.flatnonzero(kept if design.units is None else kept[design.units])


def _refuse_few(pools: Pools, labels: Sequence[str]) -> None:
    counts, kind = pools.available, unit_name(pools)
    if len(counts) == 1 and counts[0] < _FEWEST:
        raise InputError(f"a pilot needs at least {_FEWEST} {kind}, but has {counts[0]}.", "data")
    if counts.min() < _FEWEST_IN_A_GROUP:
        raise InputError(
            f"the group {quote(labels[int(counts.argmin())])} has {counts.min()} of the "
            f"{_FEWEST_IN_A_GROUP} {kind} that a pilot needs in each. "
            "Name those to compare under `groups`.",
            "group",
        )


def unit_name(pools: Pools) -> str:
    """What n counts."""
    if pools.paired:
        return "pairs" if pools.cells.shape[1] < 3 else "matched sets"
    return "rows" if pools.design.units is None else "clusters"
