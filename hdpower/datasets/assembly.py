"""From a table whose columns have roles to the data set of its rows in use."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.datasets import identifiers, labels, lineages, roles
from hdpower.datasets.codes import refuse_record_numbers
from hdpower.datasets.dataset import Column, Dataset
from hdpower.datasets.roles import Source
from hdpower.errors import InputError, some
from hdpower.files.cells import (
    MAYBE_ID,
    Cells,
    bad_cell,
    column_name,
    is_missing,
    key,
    places_of,
)
from hdpower.files.choices import Reading
from hdpower.files.frames import check_range
from hdpower.files.tidying import refuse_summaries


def dataset_of(source: Source) -> Dataset:
    """The rows in use, with their features and their other columns."""
    cells, own = source.cells, source.id_column
    if source.from_file and not cells.matrix:
        refuse_summaries(cells, source.features, source.reading)
    matrix = cells.matrix or roles.points_or_distances(source)
    is_mixed = not (cells.matrix or matrix.distances)  # Its features stand among other columns.
    categories = roles.category_columns(source) if is_mixed else {}
    given, reading = labels.given_columns(source.given, source.reading, cells, own)
    stated = roles.stated_columns(source) | given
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

    obs = roles.possible_subjects(source, rows)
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
        left_out=roles.left_out_columns(source, compared) if is_unlisted else (),
        may_hold_codes=is_unlisted and len(names) > 1 and (any(names) or source.from_file),
        read_counts=matrix.read_counts,
        numbered=identifiers.counts_rows(cells, own),
        positions=positions,
    )
    _refuse_repeated_ids(source, dataset, rows)
    return replace(dataset, summary=_summary(source, dataset, rank, len(picked)))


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
        if reading.missing != "drop" or not is_missing(fault.cell):
            has_no_numbers = source.from_file and len(places) == values.shape[1] > 1
            raise InputError(_explained(fault, _row_name(source, row), has_no_numbers))
    if lacking.all():
        raise InputError("every row lacks a value. Use fewer `columns`.")
    return np.asarray(~lacking)


def _explained(fault: _Fault, row: str, has_no_numbers: bool) -> str:
    """What is wrong with a row, and how to settle it."""
    if has_no_numbers:
        return (
            f"row {row} holds no numbers, so it may be units, a second header or a note. "
            "Remove it, or skip it with `footer: 1` if it is the last, or with `missing: drop`."
        )
    advice = "Leave out such rows with `missing: drop`."
    if not is_missing(fault.cell):
        advice = "Mend it, or use `exclude`. If the column holds labels, name it as `group`."
    elif fault.cell and fault.among_labels:
        advice += f" If {fault.cell!r} is a label, set `missing: keep`."
    return f"{bad_cell(row, fault.column, fault.cell)} {advice}"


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
        stated = [dataset.obs[name] for name in reading.stated if name in dataset.obs]
        has_role = any(ids.is_nested_in(role) and role.is_nested_in(ids) for role in stated)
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
    if dataset.distances:
        lines = {"distances": "the table is a distance matrix"}
    else:
        names = [*dataset.features] or [f"column {k + 1}" for k in source.features]
        names += dataset.categories if source.metric == "gower" else ()
        lines = {"features": f"{len(names):,} ({some(names)})", "rank": rank}
    own = source.id_column
    if own is not None and not (dataset.numbered and own == cells.id_column):
        lines["id"] = _shown(cells, own)
    for role in ("group", "strata", "cluster"):
        if column := dataset.obs.get(name := getattr(dataset.reading, role)):
            counts = [f"{label}: {n}" for label, n in sorted(Counter(column.labels).items())]
            shown = some(counts) if len(counts) <= 6 else f"{len(counts):,} values"
            lines[role] = f"{name} ({shown})"
    for role in ("adjust", "variables", "outcome"):
        lines[role] = some([name for name in getattr(dataset.reading, role) if name in dataset.obs])
    lines["unused"] = _unused_line(source, dataset)
    if picked < len(cells.lines):
        lines["picked"] = f"{picked:,} of {len(cells.lines):,} rows"
    if cells.comments:
        lines["skipped"] = f"{cells.comments:,} rows that start with #, as comments"
    if len(dataset) < picked:
        lines["dropped"] = f"{picked - len(dataset):,} of {picked:,} rows, for missing values"
    return {role: line for role, line in lines.items() if line}


def _unused_line(source: Source, dataset: Dataset) -> str:
    """The columns that play no part: the table's, and then the metadata's."""
    cells = source.cells
    used = {source.id_column, cells.id_column}
    if source.metric == "gower":
        used.update(map(cells.place, dataset.categories))
    places = {*roles.unused_columns(source, cells), *map(cells.place, source.reading.exclude)}
    line = some([_shown(cells, k) for k in sorted(k for k in places - used if k is not None)])
    if not (meta := source.metadata):
        return line
    keys = [k for k in identifiers.id_columns(meta)[:1] if len({*meta.text(k)}) >= len(dataset)]
    if source.id_column is not None:
        keys += places_of(cells.names[source.id_column], meta.names)[:1]
    names = [_shown(meta, k) for k in roles.unused_columns(source, meta) if k not in keys]
    return f"{line}; in the metadata: {some(names, 12)}".removeprefix("; ") if names else line


def _shown(cells: Cells, k: int) -> str:
    """A column as the output calls it."""
    return cells.names[k] or ("the index" if k == cells.id_column else f"column {k + 1}")
