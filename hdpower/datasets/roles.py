"""The role of each column of a table: ID, feature, stated, or unused."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hdpower.arrays import Integers
from hdpower.core.metric import METRICS, PRECOMPUTED
from hdpower.datasets import features, identifiers, labels
from hdpower.datasets.dataset import Column
from hdpower.files.cells import (
    Cells,
    FeatureMatrix,
)
from hdpower.files.choices import Reading

_MOST_UNUSED = 100  # columns of one table that are kept for the checks


@dataclass(frozen=True)
class Source:
    """A table's cells, with all that the user has said of them."""

    name: str
    cells: Cells
    reading: Reading
    from_file: bool
    metadata: Cells | None = None
    metric: str = ""
    given: Mapping[str, Any] = field(default_factory=dict)
    """For a role, the values that a caller in Python gave in place of a column's name."""

    @cached_property
    def id_columns(self) -> list[int]:
        """The columns that are no features because they identify rows. The likeliest leads."""
        return identifiers.id_columns(self.cells, self.from_file)

    @cached_property
    def id_column(self) -> int | None:
        """The column by which rows are matched."""
        cells, reading = self.cells, self.reading
        taken = set(map(self.place, (reading.group, *reading.exclude)))
        shared = cells.place(self.metadata.names[0]) if self.metadata else None
        choices = [cells.place(reading.id), *(k for k in self.id_columns if k not in taken), shared]
        return next((k for k in choices if k is not None), None)

    @cached_property
    def ids(self) -> list[str]:
        return [] if self.id_column is None else self.cells.text(self.id_column)

    def place(self, name: str) -> int | None:
        """The table's own column of this name. Its IDs give way to labels in the metadata."""
        place = self.cells.place(name)
        is_label = self.metadata and name == self.reading.group and name in self.metadata.names[1:]
        return None if is_label and [place] == self.id_columns[:1] else place

    @cached_property
    def features(self) -> list[int]:
        """The places of the features that are numbers."""
        places = features.feature_columns(self.cells, self.id_columns, self.id_column, self.reading)
        if self.metric == "gower" and not self.cells.matrix:
            return [k for k in places if not self.cells.is_text(k)]
        return places

    @cached_property
    def metadata_rows(self) -> Integers:
        """The row of the metadata for each row of the table, or −1."""
        assert self.metadata
        return identifiers.metadata_rows(self.cells, self.id_column, self.metadata, self.reading)


def points_or_distances(source: Source) -> FeatureMatrix:
    """The features, as distances if they look so and the user has not said that they are points."""
    matrix = features.feature_matrix(source.cells, source.features)
    metric = "" if source.from_file else source.metric  # A file's contents speak for themselves.
    if source.reading.columns or metric in METRICS:
        return matrix
    is_table = source.from_file or any(matrix.names)
    return features.as_distances(matrix, source.ids, metric == PRECOMPUTED, is_table)


def stated_columns(source: Source) -> dict[str, Column]:
    """The columns with a role, from the table or else from its metadata."""
    reading, meta = source.reading, source.metadata
    rows = source.metadata_rows if meta else None
    found = {}
    for name in replace(reading, id="", exclude=()).stated:
        if (k := source.place(name)) is not None:
            found[name] = labels.column_of(source.cells, k)
        elif meta and (k := meta.place(name)) is not None:
            found[name] = labels.column_of(meta, k, rows)
    return found


def category_columns(source: Source) -> dict[str, Column]:
    """The table's columns of labels with no role: those listed, or else those that repeat."""
    cells = source.cells
    listed = source.reading.columns
    places = [
        k for k in unused_columns(source, cells) if cells.is_text(k) and k not in source.id_columns
    ]
    if listed:
        places = [k for k in places if k in map(cells.place, listed)]
    found = {_title(cells, k): labels.column_of(cells, k) for k in places[:_MOST_UNUSED]}
    most = len(cells.lines) if listed else len(cells.lines) / 2
    return {name: column for name, column in found.items() if len(column.levels) <= most}


def unused_columns(source: Source, cells: Cells) -> list[int]:
    """The places of the columns with no role, in the table or in its metadata."""
    used = set(map(cells.place, source.reading.stated))
    if cells is source.cells and not cells.matrix:
        used.update(source.features)
    return [k for k in range(len(cells.names)) if k not in used]


def left_out_columns(source: Source, compared: Mapping[str, Column]) -> tuple[str, ...]:
    """The names of the table's columns that have no role, other than its index."""
    cells = source.cells
    names = [cells.names[k] for k in unused_columns(source, cells) if k != cells.id_column]
    return tuple(name for name in names if name and name not in compared)


def possible_subjects(source: Source, rows: Integers) -> dict[str, Column]:
    """The unused columns of labels or whole numbers, any of which may name subjects."""
    tables = [(source.metadata, source.metadata_rows[rows])] if source.metadata else []
    found = {}
    for cells, own_rows in [*tables, (source.cells, rows)]:
        for k in unused_columns(source, cells)[:_MOST_UNUSED]:
            numbers = cells.numbers[:, k]
            if not np.any(numbers > np.floor(numbers)) and not identifiers.counts_rows(cells, k):
                found[_title(cells, k)] = labels.column_of(cells, k, own_rows)
    return {name: column for name, column in found.items() if len(column.levels) < len(rows)}


def _title(cells: Cells, k: int) -> str:
    """What a user would call a column."""
    return cells.names[k] or ("the index" if k == cells.id_column else str(k + 1))
