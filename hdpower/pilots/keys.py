"""What a config may say about a pilot."""

import re
from dataclasses import dataclass
from typing import Any

from hdpower.errors import InputError, quote
from hdpower.files.choices import Reading
from hdpower.options import (
    POSITIVE,
    CountOrAll,
    Flag,
    Names,
    Number,
    Text,
    Whole,
    as_number,
    option,
    plain,
)

ON_ROWS = ("shift", "scale", "fold", "coordinates", "direction")
"""The keys of an effect that changes rows."""
_NEEDS = {
    "groups": ("group", "the column of their labels"),
    "term": ("formula", "the model that it is a term of"),
    "cluster_size": ("cluster", "the column that tells which rows are one donor's or subject's"),
}
_EXCLUDES = {
    "outcome": (*ON_ROWS, "r2", "formula", "cluster_size"),
    "formula": (*ON_ROWS, "cluster_size"),
    "r2": (*ON_ROWS, "contamination"),
    "reported_n": (*ON_ROWS, "contamination", "outcome"),
    "contamination": (*ON_ROWS, "adjust"),
    "fold": ("shift", "scale", "direction"),
    "coordinates": ("direction",),
}


class InMemory(str):
    """A table that was given as an object. Results show only this text, never its values."""

    table: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InMemory) and other.table is self.table

    def __hash__(self) -> int:
        return id(self.table)


@dataclass(frozen=True)
class PathOrTable:
    """Parses a path or, in Python, a table itself."""

    def __call__(self, value: Any) -> str:
        if isinstance(value, str) or not hasattr(value, "shape"):
            return value if isinstance(value, InMemory) else Text(str(self))(value)
        name = InMemory(f"{type(value).__name__} ({' × '.join(map(str, value.shape))})")
        name.table = value
        return name

    def __str__(self) -> str:
        return "a path"


def _is_name(value: Any) -> bool:
    return isinstance(as_number(value), str) and plain(value) != "all"


@dataclass(frozen=True)
class ColumnsOrCount:
    """A count of leading columns, or their names."""

    def __call__(self, value: Any) -> int | str | tuple[str, ...]:
        return (Names() if isinstance(value, list) or _is_name(value) else CountOrAll())(value)

    def is_one(self, value: list[Any]) -> bool:
        return all(map(_is_name, value))

    def __str__(self) -> str:
        return "a whole number, all, or a list of column names"


@dataclass(frozen=True)
class Direction:
    """Where an injected effect lies."""

    def __call__(self, value: Any) -> str:
        text = plain(str(value)).replace("_", "")
        if not re.fullmatch(r"coordinates|random|pc[1-9]\d{0,5}", text):
            raise InputError(f"expected {self}, got {quote(value)}.")
        return text

    def __str__(self) -> str:
        return "coordinates, random, pc1, pc2, ..."


@dataclass(frozen=True)
class PilotSettings(Reading):
    """The keys of a pilot, beside those that say how to read its table."""

    data: str = option("", PathOrTable(), "a table with a row for each observation, or distances")
    metadata: str = option("", PathOrTable(), "a second table of labels or outcomes, joined by ID")
    formula: str = option("", Text("a formula"), "the planned model; n then counts all units")
    term: str = option("", Text("a term"), "the term of the formula whose test is planned")
    standardise: bool = option(False, Flag(), "whether to give every column unit variance first")
    shift: float = option(
        0.0, Number(), "added to Y: in the file's units, or in standard deviations if standardised"
    )
    scale: float = option(1.0, POSITIVE, "multiplies Y's deviations from the mean")
    fold: float | None = option(None, POSITIVE, "multiplies Y's counts or proportions")
    contamination: float | None = option(
        None, Number(0, 1), "the chance that a row of Y is from the second of two `groups`"
    )
    r2: float | None = option(
        None, Number(0, 1, "[)"), "the share of the variation that lies between equal groups"
    )
    reported_n: int | None = option(
        None, Whole(4), "the units in all behind a published `r2`, whose bias is then taken out"
    )
    coordinates: int | str | tuple[str, ...] = option(
        1, ColumnsOrCount(), "the affected columns: the leading ones, or a list of names"
    )
    direction: str = option(
        "coordinates",
        Direction(),
        "each of `coordinates`, a unit vector drawn in each trial, or a principal component",
    )
    cluster_size: int | None = option(None, Whole(1, 10**7), "the rows planned in each cluster")
    dropout: float = option(0.0, Number(0, 0.9), "the share of units lost; n is those to recruit")
    outlier_scale: float = option(
        10.0, Number(1, 1000), "how many times as far out as others an unseen row may lie"
    )
    units: str = option("", Text("a plural noun"), "what to call the units, such as mice")

    def given(self, *keys: str) -> list[str]:
        """The keys, among these, that are not at their defaults."""
        return [key for key in keys if getattr(self, key) != getattr(PilotSettings, key)]

    @property
    def compares_groups(self) -> bool:
        """Whether the pilot has several groups."""
        return bool(self.group) and len(self.groups) != 1

    @property
    def changes_rows(self) -> bool:
        """Whether its effect, if any, is a change to the rows of Y."""
        has_own = self.compares_groups or self.outcome or self.formula
        return bool(self.given(*ON_ROWS)) or not (has_own or self.r2 is not None)

    @property
    def is_observed(self) -> bool:
        """Whether its effect is the one that it shows."""
        return not self.changes_rows and self.contamination is None and self.r2 is None

    @property
    def has_clusters(self) -> bool:
        return bool(self.cluster) and not self.independent

    def refuse_conflicts(self) -> None:
        if not self.data:
            raise InputError("pilot needs `data`, the path of your file.", "family")
        if len(set(self.groups)) < len(self.groups):
            raise InputError("groups: a label is named twice.", "groups")
        for key, (needed, meaning) in _NEEDS.items():
            if self.given(key) and not self.given(needed):
                raise InputError(f"`{key}` needs `{needed}`, {meaning}.", key)
        if self.contamination is not None and len(self.groups) != 2:
            raise InputError(
                "`contamination` needs `group` and `groups: [a, b]`, where rows of b enter a.",
                "contamination",
            )
        for key, others in _EXCLUDES.items():
            if self.given(key) and (both := self.given(*others)):
                raise InputError(f"give `{key}` or `{both[0]}`, not both.", both[0])
        if self.compares_groups and (self.outcome or self.formula):
            raise InputError("`outcome` and `formula` compare no `group`. Remove it.", "group")
        if self.formula and self.has_clusters and self.r2 is not None:
            raise InputError("with `formula` and `cluster`, the effect is the pilot's own.", "r2")
        is_modelled = self.has_clusters or self.adjust
        if self.compares_groups and not is_modelled and (keys := self.given(*ON_ROWS)):
            raise InputError(
                f"with `group` the effect comes from the groups, so remove `{keys[0]}`. To inject "
                "an effect, name the one group to start from, as in `groups: [control]`. With "
                "pairs, remove `group` instead.",
                keys[0],
            )
