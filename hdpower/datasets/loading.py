"""The one way to a data set, from a path or an object and the choices that a user states."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hdpower.core.metric import PRECOMPUTED
from hdpower.datasets import identifiers, labels
from hdpower.datasets.assembly import dataset_of
from hdpower.datasets.dataset import Dataset
from hdpower.datasets.roles import Source
from hdpower.errors import InputError, some
from hdpower.files import tidying
from hdpower.files.cells import Cells, find_column, key, places_of
from hdpower.files.choices import Reading, blaming
from hdpower.files.formats import is_pandas, object_cells, read_cells
from hdpower.files.frames import array_cells, as_array, check_range
from hdpower.options import Names, plain

_NO_CHOICES = Reading()
_HERE = Path()


def load(
    data: Any,
    reading: Reading = _NO_CHOICES,
    *,
    name: str = "x",
    folder: Path = _HERE,
    metric: Any = None,
    metadata: Any = None,
    **given: Any,
) -> Dataset:
    """The data set in a file or an object.

    Parameters
    ----------
    data : a path, DataFrame, Series, array, list, sparse matrix, scikit-bio `DistanceMatrix`,
        `biom.Table` or AnnData object.
    reading : the roles of its columns, the rows to use, and how a file is written.
    name : what messages call it, unless it is a file.
    folder : where relative paths start.
    metric : that of the test, which tells points from distances and lets Gower's have labels.
    metadata : a DataFrame or a path, in place of `reading.metadata`.
    **given : for `group`, `strata`, `cluster`, `adjust` or `outcome`, columns' names or values.

    >>> load([[1, 2], [3, 5], [4, 4]], group="aab").groups.levels
    ('a', 'b')
    """
    metadata = (reading.metadata or None) if metadata is None else metadata
    names, values = _names_and_values(given, data, metadata)
    if not names and metadata is None:
        dataset = _plain_array(data, reading, name, metric, values)
        if dataset is not None:
            return dataset
    reading = replace(reading, **names)
    meta = _metadata_cells(metadata, reading, folder)
    source = _source(data, reading, name, folder, metric, meta, values)
    _refuse_unknown_columns([source])
    return _dataset(source)


def load_two(
    x: Any,
    y: Any,
    reading: Reading = _NO_CHOICES,
    y_reading: Reading | None = None,
    *,
    paired: bool,
    pooled: bool,
    metric: Any = None,
    y_metric: Any = None,
    metadata: Any = None,
    **given: Any,
) -> tuple[Dataset, Dataset]:
    """Two data sets, as `load` gives them. A column with a role need only be in one.

    If they are to be `pooled`, given labels are those of x and then of y. Otherwise they are x's.
    """
    metadata = (reading.metadata or None) if metadata is None else metadata
    y_reading = y_reading or reading
    names, x_values = _names_and_values(given, x, metadata)
    y_values = {}
    for role in x_values if pooled else ():
        x_values[role], y_values[role] = _halves(x_values[role], x, y)
    # Beside a matrix for x, y may hold points.
    y_metric = y_metric or (None if _metric(metric) == PRECOMPUTED else metric)
    if not names and metadata is None:
        first = _plain_array(x, reading, "x", metric, x_values)
        second = _plain_array(y, y_reading, "y", y_metric, y_values)
        if first is not None and second is not None:
            return first, second
    meta = _metadata_cells(metadata, replace(reading, **names), _HERE)
    ours = _source(x, replace(reading, **names), "x", _HERE, metric, meta, x_values)
    theirs = _source(y, replace(y_reading, **names), "y", _HERE, y_metric, meta, y_values)
    _refuse_unknown_columns([ours, theirs])
    first, second = _dataset(ours), _dataset(theirs)
    has_ids = [_has_own_ids(source) for source in (ours, theirs)]
    with blaming(f"{ours.name} and {theirs.name}"):
        if paired and not all(has_ids) and not np.array_equal(first.values, second.values):
            identifiers.refuse_unnamed_ids(ours.cells, theirs.cells, ours.reading, theirs.reading)
        if ours.from_file and theirs.from_file:
            _refuse_shared_first_row(first, second)
            if not pooled:
                _refuse_samples_in_columns(ours, first, second)
        if is_pandas(x) and is_pandas(y) and has_ids[0] != has_ids[1]:
            first = _by_index(first, ours.cells, second)
            second = _by_index(second, theirs.cells, first)
        if is_pandas(x) and is_pandas(y) and paired and first.numbered != second.numbered:
            count, other = (first, second) if first.numbered else (second, first)
            identifiers.refuse_shuffled(count.ids, other.ids)
            if not any(has_ids):
                identifiers.refuse_shifted(count.ids, other.ids)
    return first, second


def _by_index(dataset: Dataset, cells: Cells, other: Dataset) -> Dataset:
    """A frame's rows under its index, if that is what the other has of them, and not their IDs."""
    assert cells.id_column is not None and dataset.positions is not None
    index = np.array(cells.text(cells.id_column), object)
    if not set(other.ids) <= set(index):
        return dataset
    numbered = identifiers.counts_rows(cells, cells.id_column)
    return replace(dataset, ids=tuple(index[dataset.positions > 0]), numbered=numbered)


def _metric(metric: Any) -> str:
    return plain(str(metric)) if metric else ""


def _is_path(data: Any) -> bool:
    return isinstance(data, str | PathLike)


def _names_and_values(
    given: Mapping[str, Any], data: Any, metadata: Any
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The roles that were given as the names of columns, and those given as values."""
    names: dict[str, Any] = {}
    values = {}
    has_columns = metadata is not None or _is_path(data)
    has_columns = has_columns or any(hasattr(type(data), a) for a in ("columns", "obs", "metadata"))
    for role, value in given.items():
        is_one = role in labels.ARGUMENTS
        if isinstance(value, str) and (has_columns or (role, value) == ("cluster", "none")):
            names[role] = value if is_one else Names()(value)
        elif not is_one and isinstance(value, list | tuple) and _are_names(value) and has_columns:
            names[role] = tuple(value)
        elif value is not None:
            values[role] = value
    return names, values


def _are_names(items: Sequence[Any]) -> bool:
    return all(isinstance(item, str) for item in items) and len(set(items)) == len(items)


def _halves(values: Any, x: Any, y: Any) -> tuple[Any, Any]:
    """The labels of x and of y, from a pair of them or from one sequence for both."""
    if not isinstance(values, Sequence) and np.ndim(values) == 0:
        raise InputError("give a label for each row of x, and then for each row of y.")
    if isinstance(values, list | tuple) and len(values) == 2:
        return values[0], values[1]
    if all(map(is_pandas, (values, x, y))) and values.index.is_unique:
        both = x.index.append(y.index)
        if both.is_unique and both.isin(values.index).all():
            if values.index.tolist() == list(range(len(both))) and not both.equals(values.index):
                advice = "to match labels by index, give (labels[x.index], labels[y.index])"
                raise InputError(f"{advice}. {identifiers.BY_POSITION}")
            return values.loc[x.index], values.loc[y.index]
    rows = np.shape(x)[0]
    if not is_pandas(values):
        return values[:rows], values[rows:]
    return tuple(a.reset_index(drop=True) for a in (values.iloc[:rows], values.iloc[rows:]))


def _plain_array(
    data: Any, reading: Reading, name: str, metric: Any, given: Mapping[str, Any]
) -> Dataset | None:
    """The data set in microseconds, if it is an array of points and nothing is amiss."""
    if not isinstance(data, np.ndarray | list) or reading != _NO_CHOICES:
        return None
    try:
        values = check_range(as_array(data))
        if _metric(metric) == PRECOMPUTED or len(values) == values.shape[1]:
            return None
        if not given:
            return Dataset(name, values)
        columns, reading = labels.given_columns(given, reading, array_cells(values), None)
    except InputError:  # The general way words the fault.
        return None
    for role, column in columns.items():
        has_words = column.numbers is not None and np.isnan(column.numbers).any()
        if has_words or labels.gaps(role, column, reading).any():
            return None
    return Dataset(name, values, obs=columns, reading=reading)


def _cells(data: Any, reading: Reading, folder: Path, ids: str) -> Cells:
    """The cells of a file or an object, with one row for each observation.

    The column `ids` may identify rows, so its spelling is kept: as numbers, 1.10 and 1.1 are one.
    """
    if _is_path(data):
        cells = read_cells(folder / data, replace(reading, exclude=(*reading.exclude, ids)))
        cells = tidying.observations(cells, reading.footer)
    else:
        cells = object_cells(data, reading)
    if not len(cells.lines) or not (cells.names or cells.matrix):
        raise InputError("there are no numbers.")
    if reading.layer and not cells.matrix:
        raise InputError("`layer` is for AnnData and .h5ad files.")
    return tidying.transposed(cells, reading) if reading.transpose and not cells.matrix else cells


def _metadata_cells(metadata: Any, reading: Reading, folder: Path) -> Cells | None:
    if metadata is None:
        return None
    if not (_is_path(metadata) or is_pandas(metadata)):
        raise InputError(f"metadata must be a DataFrame or a path, not {type(metadata).__name__}.")
    reading = replace(
        reading, header=True, footer=0, transpose=False, layer="", sheet=reading.metadata_sheet
    )
    with blaming(str(metadata) if _is_path(metadata) else "metadata"):
        return _cells(metadata, reading, folder, ids="1")


def _source(
    data: Any,
    reading: Reading,
    name: str,
    folder: Path,
    metric: Any,
    metadata: Cells | None,
    given: Mapping[str, Any],
) -> Source:
    name = str(data) if _is_path(data) else name
    with blaming(name):
        cells = _cells(data, reading, folder, ids=metadata.names[0] if metadata else "")
    return Source(name, cells, reading, _is_path(data), metadata, _metric(metric), given)


def _dataset(source: Source) -> Dataset:
    metadata = source.reading.metadata
    with blaming(f"{source.name}, with {metadata}" if metadata else source.name):
        return dataset_of(source)


def _refuse_unknown_columns(sources: Sequence[Source]) -> None:
    """Stop unless each column with a role is in one of the tables, or in their metadata."""
    tables = {source.name: source.cells.names for source in sources}
    if metadata := sources[0].metadata:
        tables[sources[0].reading.metadata or "the metadata"] = metadata.names
    for source in sources:
        matrix = source.cells.matrix
        for name in source.reading.stated:
            if matrix and name in source.reading.exclude and places_of(name, matrix.names):
                continue
            holder = next((a for a in tables if places_of(name, tables[a])), list(tables)[-1])
            find_column(name, tables[holder], len(tables[holder]), holder)


def _has_own_ids(source: Source) -> bool:
    """Whether the rows have IDs that are more than an index."""
    own = source.id_column
    return own is not None and not identifiers.is_index(source.cells, own)


def _refuse_shared_first_row(x: Dataset, y: Dataset) -> None:
    """Stop if two text files without names start with one row of numbers, which may be names."""
    is_text = not any(each.source.lower().endswith(".npy") for each in (x, y))
    if not is_text or x.reading.header is not None or x.features or y.features or x.distances:
        return
    first = x.values[0].tolist()
    is_unusual = len(set(first)) > 2 and (x.values == first).all(axis=1).sum() == 1
    rest_differs = x.values[1:2].tolist() != y.values[1:2].tolist()
    if is_unusual and first == y.values[0].tolist() and rest_differs:
        raise InputError("both start with one row, which may be names. Set `header` to yes or no.")


def _refuse_samples_in_columns(source: Source, x: Dataset, y: Dataset) -> None:
    """Stop if two variables share many columns, unless their rows are named as observations."""
    own, reading = source.id_column, source.reading
    if own is None or x.numbered or source.cells.matrix:
        return
    name = key(source.cells.names[own])
    names_rows = source.cells.is_named_as_id(own) and not re.match("#?(gene|otu|feature)", name)
    is_stated = reading.id or reading.columns or reading.transpose
    shared = len(set(x.features) & set(y.features))
    if shared >= max(6, 0.8 * len(x.features)) and not (names_rows or is_stated):
        raise InputError(
            f"both have the columns {some(x.features, 3)}, which may be the observations. If so, "
            f"set `transpose`. If the rows are, name their column as `id: {own + 1}`."
        )
