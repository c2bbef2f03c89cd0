"""The design of a simulated comparison: more groups, pairs, or clusters."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.design import Design
from hdpower.errors import InputError
from hdpower.families.family import KnownFamily, Size
from hdpower.options import Number, Whole, option

DESIGN_KEYS = ("groups", "pair_correlation", "cluster_size", "icc")
_MOST_ROWS = 2 * 10**7


class Terms(NamedTuple):
    """What a block adds to the log density of each row under one law."""

    log_sums: Floats
    scores: Floats | None
    """Its values as standard normal ones, by column and row, if rows are correlated."""


@dataclass(frozen=True)
class Layout:
    """A data set's rows, in independent sets: pairs (a row of each group), clusters or rows.

    In each coordinate, the normal scores of a set's rows have this `correlation`.
    """

    sizes: tuple[int, ...]
    """The units in each group."""
    paired: bool = False
    cluster_size: int = 1
    correlation: float = 0.0

    @property
    def rows(self) -> int:
        return sum(self.sizes) * self.cluster_size

    @property
    def first_rows(self) -> int:
        return self.sizes[0] * self.cluster_size

    @property
    def set_size(self) -> int:
        """The rows in a set."""
        return len(self.sizes) if self.paired else self.cluster_size

    def spread(self, values: Any) -> Any:
        """From one value for each set, along the last axis, to one for each row."""
        return np.tile(values, self.set_size) if self.paired else values.repeat(self.set_size, -1)

    def totals(self, values: Floats) -> Floats:
        """From one value for each row, along the last axis, to the sum in each set."""
        if self.set_size == 1:
            return values
        ones = np.ones(self.set_size)
        outer = values.shape[:-1]
        if self.paired:
            return ones @ values.reshape(*outer, self.set_size, -1)
        return (values.reshape(-1, self.set_size) @ ones).reshape(*outer, -1)

    def correlated(self, scores: Floats) -> Floats:
        """Independent normal scores times the symmetric root of a set's correlation matrix."""
        own = math.sqrt(1 - self.correlation)
        shared = (math.sqrt(1 + (self.set_size - 1) * self.correlation) - own) / self.set_size
        mixed: Floats = self.spread(shared * self.totals(scores))
        mixed += own * scores
        return mixed

    def log_kernels(self, own: Terms, partners: Terms) -> Floats:
        """For each unit, the log density of its whole set, up to a constant.

        The unit has the terms `own`, and the rest of its pair those of `partners`. The copula adds
        −w'(R⁻¹ − I)w/2 for the scores w and their correlation matrix R.
        """

        def joined(mine: Floats, theirs: Floats) -> Floats:
            if not self.paired:
                return self.totals(mine)
            whole: Floats = mine + (self.spread(self.totals(theirs)) - theirs)
            return whole

        sums = joined(own.log_sums, partners.log_sums)
        if own.scores is None or partners.scores is None:
            return sums
        squares = joined(_squares(own.scores), _squares(partners.scores))
        shared = _squares(joined(own.scores, partners.scores))
        rho = self.correlation
        return sums + rho / (2 - 2 * rho) * (shared / (1 + (self.set_size - 1) * rho) - squares)


def _squares(columns: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->j", columns, columns)
    return squares


@dataclass(frozen=True, kw_only=True)
class Grouped(KnownFamily):
    """A family in which the first group has the law of X, and every other that of Y."""

    groups: int | None = option(
        None, Whole(2, 1000), "the number of groups, if not two; all but the first have Y's law"
    )

    def layout(self, size: Size) -> Layout:
        return Layout((size.n, *[size.m] * ((self.groups or 2) - 1)))

    def design(self, size: Size) -> Design:
        layout = self.layout(size)
        return Design.of_groups(layout.sizes, layout.paired, layout.cluster_size)

    @property
    def is_plain(self) -> bool:
        """Whether it has just two groups of independent rows."""
        return self.layout(Size(1, 1, 1)) == Layout((1, 1))

    def most_rows(self) -> tuple[float, float]:
        most = _MOST_ROWS // self.layout(Size(1, 1, 1)).rows
        return most, most

    def check(self, size: Size) -> None:
        if (rows := self.layout(size).rows) > _MOST_ROWS:
            raise InputError(f"a data set has {rows:,} rows, and the limit is {_MOST_ROWS:,}.", "n")

    def settings(self) -> dict[str, Any]:
        """The settings that are given, with those of the design last."""
        given = {key: value for key, value in super().settings().items() if value is not None}
        return dict(sorted(given.items(), key=lambda item: item[0] in DESIGN_KEYS))

    def identity(self) -> dict[str, Any]:
        left_out = DESIGN_KEYS if self.is_plain else ()
        return {key: value for key, value in self.settings().items() if key not in left_out}


@dataclass(frozen=True, kw_only=True)
class PairedOrClustered(Grouped):
    """A family whose rows may also come in pairs or clusters. Each row keeps its own law."""

    pair_correlation: float | None = option(
        None, Number(-1, 1, "()"), "pairs the groups row by row, with this correlation"
    )
    cluster_size: int | None = option(None, Whole(1, 10**4), "the rows in each unit")
    icc: float | None = option(None, Number(0, 1, "[)"), "the correlation within a cluster")

    def layout(self, size: Size) -> Layout:
        sizes = super().layout(size).sizes
        each = self.cluster_size or 1
        if self.pair_correlation is not None:
            return Layout(sizes, True, 1, self.pair_correlation)
        return Layout(sizes, False, each, (self.icc or 0.0) if each > 1 else 0.0)

    def check(self, size: Size) -> None:
        if (self.cluster_size is None) != (self.icc is None):
            key = "icc" if self.cluster_size is None else "cluster_size"
            raise InputError("clusters need both cluster_size and icc. Add the other.", key)
        if self.pair_correlation is not None:
            if self.cluster_size:
                raise InputError("give pair_correlation or cluster_size, not both.", "cluster_size")
            if size.n != size.m:
                raise InputError("with pair_correlation, n counts the pairs. Remove m.", "m")
            if self.pair_correlation <= -1 / (others := (self.groups or 2) - 1):
                raise InputError(
                    f"with {self.groups} groups, pair_correlation must be above -1/{others}.",
                    "pair_correlation",
                )
        super().check(size)
