"""What users may say about a table, as flags of `hdpower test` or as keys of a pilot."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hdpower.errors import InputError, quote
from hdpower.options import Choice, Flag, Names, Text, Whole, option

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
_COLUMN = Text("a column")
_MISSING = Choice("refuse", "drop", "keep")

type Condition = tuple[str, tuple[str, ...]]


class Labels(Names):
    """Labels as a list, or as text with commas between them."""

    def __str__(self) -> str:
        return "a list of labels"


@dataclass(frozen=True)
class Where:
    """Columns, each with the values that a row may have in it.

    >>> Where()({"day": [7, 49]}) == Where()("day=7,49") == (("day", ("7", "49")),)
    True
    """

    def __call__(self, value: Any) -> tuple[Condition, ...]:
        if isinstance(value, dict):
            value = list(value.items())
        items = value if isinstance(value, list | tuple) else [value]
        pairs = [item.split("=", 1) if isinstance(item, str) else item for item in items]
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
            raise InputError(f"expected {self}, as in day=7,49, got {quote(value)}.")
        return tuple((_COLUMN(column), Labels()(labels)) for column, labels in pairs)

    def __str__(self) -> str:
        return "columns with their values"


@dataclass(frozen=True)
class Reading:
    """How to read a table. A column is given by its name, or by its number from 1."""

    columns: tuple[str, ...] = option((), Names(), "the features; by default all numeric columns")
    exclude: tuple[str, ...] = option((), Names(), "columns that are not features")
    id: str = option("", _COLUMN, "the column of IDs, where it is not plain")
    group: str = option("", _COLUMN, "the column that labels the groups")
    groups: tuple[str, ...] = option((), Labels(), "the groups to use, X first; by default all")
    where: tuple[Condition, ...] = option(
        (), Where(), "the rows to use, by their values in a column"
    )
    strata: str = option("", _COLUMN, "the column within whose values rows are permuted")
    cluster: str = option(
        "", _COLUMN, "the column whose rows with one value are one unit; or arm:plot, or none"
    )
    adjust: tuple[str, ...] = option((), Names(), "covariates, whose effect is taken out first")
    outcome: tuple[str, ...] = option((), Names(), "columns on which the features may depend")
    metadata: str = option("", Text("a path"), "a second file of labels or outcomes, joined by ID")
    transpose: bool = option(False, Flag(), "whether the observations are the file's columns")
    missing: str = option("refuse", _MISSING, "drop rows that lack a value, or keep NA as a label")
    header: bool | None = option(None, Flag(), "whether the first row holds names, if in doubt")
    footer: int | None = option(None, Whole(0), "how many last rows to skip, such as totals")
    decimal: str = option("auto", Choice("auto", "point", "comma"), "the decimal mark")
    encoding: str = option("utf-8", Text("an encoding"), "that of a text file, such as cp1252")
    sheet: str = option("", Text("a sheet"), "the sheet of a workbook that has several")
    metadata_sheet: str = option("", Text("a sheet"), "the same for the metadata")
    layer: str = option("", Text("a layer"), "in .h5ad: a layer, raw, or a key of obsm; else X")
    rank: str = option("", Choice("domain", *RANKS), "the rank of lineages; by default the deepest")
    variables: tuple[str, ...] = ()
    """The columns that a formula names."""

    @property
    def independent(self) -> bool:
        """Whether the user has said that the rows are independent."""
        return self.cluster.lower() == "none"

    @property
    def stated(self) -> tuple[str, ...]:
        """The columns that were given a role other than feature."""
        cluster = () if self.independent else self.cluster.split(":")
        labels = filter(None, (self.id, self.group, self.strata, *cluster))
        picking = (column for column, _ in self.where)
        return (*labels, *self.adjust, *self.variables, *self.outcome, *picking, *self.exclude)


@contextmanager
def blaming(source: str) -> Iterator[None]:
    """Make errors name their file, and each `key: value` as a flag too."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"`([a-z]+)(?::( \w+))?`(?! \(--)", r"\g<0> (--\1\2)", str(error))
        raise InputError(f"{source}: {message}", error.key) from None
