"""From the cells of a table to a data set, in which every column has one role."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.metric import METRICS, PRECOMPUTED
from hdpower.datasets import features, identifiers, labels, lineages
from hdpower.datasets.codes import refuse_record_numbers
from hdpower.datasets.dataset import Column, Dataset
from hdpower.errors import InputError, some
from hdpower.files.cells import (
    MAYBE_ID,
    Cells,
    FeatureMatrix,
    bad_cell,
    column_name,
    is_missing,
    key,
    places_of,
)
from hdpower.files.choices import Reading
from hdpower.files.frames import check_range
from hdpower.files.tidying import refuse_summaries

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


def dataset_of(source: Source) -> Dataset:
    """The rows in use, with their features and their other columns."""
    cells, own = source.cells, source.id_column
    if source.from_file and not cells.matrix:
        refuse_summaries(cells, source.features, source.reading)
    matrix = cells.matrix or _points_or_distances(source)
    is_mixed = not (cells.matrix or matrix.distances)  # Its features stand among other columns.
    categories = _categories(source) if is_mixed else {}
    given, reading = labels.given_columns(source.given, source.reading, cells, own)
    stated = _stated_columns(source) | given
    compared = categories if source.metric == "gower" else {}
    if not (source.features or compared):
        raise InputError("it has no column of numbers to use as a feature.")

    picked = labels.picked_rows(stated, reading, len(cells.lines))
    values = matrix.dense(picked, source.features if cells.matrix else None)
    complete = _complete_rows(source, values, picked, stated | compared, reading)
    rows = picked[complete]
    if not complete.all():
        values = values[np.ix_(complete, complete)] if matrix.distances else values[complete]
    names = [] if matrix.distances else [(cells.matrix or cells).names[k] for k in source.features]
    is_unlisted = is_mixed and not reading.columns
    if is_unlisted and source.from_file:
        refuse_record_numbers(values, source.features, cells.names)
    values, names, rank = lineages.at_one_rank(values, names, reading)

    obs = _possible_subjects(source, rows)
    obs |= {name: column.take(rows) for name, column in (categories | stated).items()}
    labels.refuse_misspelt([obs[name] for name in stated if name not in given])
    if ":" in reading.cluster and obs.keys() >= {*reading.cluster.split(":")}:
        obs[reading.cluster] = Column.combining(obs[part] for part in reading.cluster.split(":"))
    positions = np.full(cells.lines[-1] - cells.lines[0] + 1, -1)
    positions[cells.lines - cells.lines[0]] = 0
    positions[cells.lines[rows] - cells.lines[0]] = 1
    dataset = Dataset(
        source.name,
        check_range(values, tuple(names)) if source.features else values,
        tuple(names) if any(names) else (),
        tuple(np.array(source.ids, object)[rows]) if source.ids else (),
        obs,
        reading,
        matrix.distances,
        tuple(categories),
        left_out=_left_out(source, compared) if is_unlisted else (),
        may_hold_codes=is_unlisted and len(names) > 1 and (any(names) or source.from_file),
        read_counts=matrix.read_counts,
        numbered=identifiers.counts_rows(cells, own),
        positions=positions,
    )
    _refuse_repeated_ids(source, dataset, rows)
    return replace(dataset, summary=_summary(source, dataset, rank, len(picked)))


def _points_or_distances(source: Source) -> FeatureMatrix:
    """The features, as distances if they look so and the user has not said that they are points."""
    matrix = features.feature_matrix(source.cells, source.features)
    metric = "" if source.from_file else source.metric  # A file's contents speak for themselves.
    if source.reading.columns or metric in METRICS:
        return matrix
    is_table = source.from_file or any(matrix.names)
    return features.as_distances(matrix, source.ids, metric == PRECOMPUTED, is_table)


def _stated_columns(source: Source) -> dict[str, Column]:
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


def _categories(source: Source) -> dict[str, Column]:
    """The table's columns of labels with no role: those listed, or else those that repeat."""
    cells = source.cells
    listed = source.reading.columns
    places = [k for k in _unused(source, cells) if cells.is_text(k) and k not in source.id_columns]
    if listed:
        places = [k for k in places if k in map(cells.place, listed)]
    found = {_title(cells, k): labels.column_of(cells, k) for k in places[:_MOST_UNUSED]}
    most = len(cells.lines) if listed else len(cells.lines) / 2
    return {name: column for name, column in found.items() if len(column.levels) <= most}


def _unused(source: Source, cells: Cells) -> list[int]:
    """The places of the columns with no role, in the table or in its metadata."""
    used = set(map(cells.place, source.reading.stated))
    if cells is source.cells and not cells.matrix:
        used.update(source.features)
    return [k for k in range(len(cells.names)) if k not in used]


def _left_out(source: Source, compared: Mapping[str, Column]) -> tuple[str, ...]:
    """The names of the table's columns that have no role, other than its index."""
    cells = source.cells
    names = [cells.names[k] for k in _unused(source, cells) if k != cells.id_column]
    return tuple(name for name in names if name and name not in compared)


def _possible_subjects(source: Source, rows: Integers) -> dict[str, Column]:
    """The unused columns of labels or whole numbers, any of which may name subjects."""
    tables = [(source.metadata, source.metadata_rows[rows])] if source.metadata else []
    found = {}
    for cells, own_rows in [*tables, (source.cells, rows)]:
        for k in _unused(source, cells)[:_MOST_UNUSED]:
            numbers = cells.numbers[:, k]
            if not np.any(numbers > np.floor(numbers)) and not identifiers.counts_rows(cells, k):
                found[_title(cells, k)] = labels.column_of(cells, k, own_rows)
    return {name: column for name, column in found.items() if len(column.levels) < len(rows)}


def _title(cells: Cells, k: int) -> str:
    """What a user would call a column."""
    return cells.names[k] or ("the index" if k == cells.id_column else str(k + 1))


class _Fault(NamedTuple):
    """A cell that holds no usable value."""

    column: str
    cell: str
    among_labels: bool


def _complete_rows(
    source: Source, values: Floats, rows: Integers, needed: Mapping[str, Column], reading: Reading
) -> Bools:
    """Which of these rows stay. A missing value may be dropped on request, but no other fault."""
    cells = source.cells
    names = (source.cells.matrix or source.cells).names
    gaps = {name: labels.gaps(name, column, reading)[rows] for name, column in needed.items()}
    lacking = np.any([np.isnan(values).any(axis=1), *gaps.values()], axis=0)
    for at in np.flatnonzero(lacking).tolist():
        row = rows[at]
        places = [source.features[k] for k in np.flatnonzero(np.isnan(values[at]))]
        faults = [
            _Fault(column_name(k, names), "" if cells.matrix else cells.cell(row, k), False)
            for k in places
        ]
        faults += [
            _Fault(f"column {name!r}", column.labels[row], column.numbers is None)
            for name, column in needed.items()
            if gaps[name][at]
        ]
        fault = min(faults, key=lambda each: is_missing(each.cell))  # Words come first.
        if is_missing(fault.cell) and reading.missing == "drop":
            continue
        where = _row_name(source, row)
        if source.from_file and len(places) == values.shape[1] > 1:
            raise InputError(
                f"row {where} holds no numbers, so it may be units, a second header or a note. "
                "Remove it, or skip it with `footer: 1` if it is the last, or with `missing: drop`."
            )
        advice = "Leave out such rows with `missing: drop`."
        if not is_missing(fault.cell):
            advice = "Mend it, or use `exclude`. If the column holds labels, name it as `group`."
        elif fault.cell and fault.among_labels:
            advice += f" If {fault.cell!r} is a label, set `missing: keep`."
        raise InputError(f"{bad_cell(where, fault.column, fault.cell)} {advice}")
    if lacking.all():
        raise InputError("every row lacks a value. Use fewer `columns`.")
    return np.asarray(~lacking)


def _row_name(source: Source, row: int) -> str:
    """A row's number, with its place in the file, or with the ID by which metadata know it."""
    cells, own = source.cells, source.id_column
    if own is not None and (source.metadata or cells.matrix):
        return f"{row + 1} (ID {cells.cell(row, own)!r})"
    if source.from_file:
        return f"{row + 1} ({'column' if source.reading.transpose else 'line'} {cells.lines[row]})"
    return str(row + 1)


def _must_be_distinct(source: Source, k: int) -> bool:
    """Whether a repeat in a column of IDs shows a subject, or that the column holds no IDs."""
    cells, name = source.cells, source.cells.names[k]
    if k != source.id_column:  # Whole numbers under a name such as `case` may be a feature.
        is_number = not (cells.is_text(k) or source.reading.columns)
        return is_number and bool(MAYBE_ID.fullmatch(key(name)))
    if not name:  # Joined tables repeat their rows' numbers, which means nothing.
        return not identifiers.is_index(cells, k)
    return bool(source.reading.id) or cells.is_named_as_id(k)


def _refuse_repeated_ids(source: Source, dataset: Dataset, rows: Integers) -> None:
    """Stop at an ID that repeats, unless a role says how its rows belong together."""
    cells = source.cells
    reading = dataset.reading
    if reading.cluster:
        return
    excluded = set(map(cells.place, reading.exclude))
    for k in dict.fromkeys([source.id_column, *source.id_columns]):
        if k is None or k in excluded or not _must_be_distinct(source, k):
            continue
        ids = labels.column_of(cells, k, rows)
        if len(ids.levels) == len(rows):
            continue
        counts = Counter(each for each in ids.labels if not is_missing(each)).most_common(2)
        roles = [dataset.obs[name] for name in reading.stated if name in dataset.obs]
        has_role = any(ids.is_nested_in(role) and role.is_nested_in(ids) for role in roles)
        if len(counts) > 1 and counts[0][1] > 1 and not has_role:
            name = "the index" if k == cells.id_column else column_name(k, cells.names)
            raise InputError(
                f"{name} has {counts[0][0]!r} in {counts[0][1]} rows. Give it a role: `cluster` "
                "if such rows are one unit, `strata` to compare within them, or one of the "
                "`columns` if it is a feature. If the rows are independent, set `cluster: none`."
            )


def _summary(source: Source, dataset: Dataset, rank: str, picked: int) -> dict[str, str]:
    """A line for each role that has columns, and for the rows that are not in use."""
    cells = source.cells
    reading = dataset.reading
    meta = source.metadata

    def titles(table: Cells, places: list[int], most: int = 6) -> str:
        return some([table.names[k] or f"column {k + 1}" for k in places], most)

    lines = {"distances": "the table is a distance matrix"} if dataset.distances else {}
    if not dataset.distances:
        names = [*dataset.features] or [f"column {k + 1}" for k in source.features]
        names += dataset.categories if source.metric == "gower" else ()
        lines = {"features": f"{len(names):,} ({some(names)})", "rank": rank}
    own = source.id_column
    if own is not None and not (dataset.numbered and own == cells.id_column):
        is_bare = own == cells.id_column and not cells.names[own]
        lines["id"] = "the index" if is_bare else titles(cells, [own])
    for role in ("group", "strata", "cluster"):
        if column := dataset.obs.get(name := getattr(reading, role)):
            counts = [f"{label}: {n}" for label, n in sorted(Counter(column.labels).items())]
            shown = some(counts) if len(counts) <= 6 else f"{len(counts):,} values"
            lines[role] = f"{name} ({shown})"
    for role in ("adjust", "variables", "outcome"):
        lines[role] = some([name for name in getattr(reading, role) if name in dataset.obs])

    hidden = {own, cells.id_column}
    hidden |= set(map(cells.place, dataset.categories)) if source.metric == "gower" else set()
    excluded = {k for k in map(cells.place, reading.exclude) if k is not None}
    lines["unused"] = titles(cells, sorted({*_unused(source, cells), *excluded} - hidden))
    if meta:
        keys = [k for k in identifiers.id_columns(meta)[:1] if len({*meta.text(k)}) >= len(dataset)]
        keys += [] if own is None else places_of(cells.names[own], meta.names)[:1]
        if unused := titles(meta, [k for k in _unused(source, meta) if k not in keys], 12):
            lines["unused"] = f"{lines['unused']}; in the metadata: {unused}".removeprefix("; ")
    if picked < len(cells.lines):
        lines["picked"] = f"{picked:,} of {len(cells.lines):,} rows"
    if cells.comments:
        lines["skipped"] = f"{cells.comments:,} rows that start with #, as comments"
    if len(dataset) < picked:
        lines["dropped"] = f"{picked - len(dataset):,} of {picked:,} rows, for missing values"
    return {role: line for role, line in lines.items() if line}
