"""The cells of arrays, lists, sparse matrices and pandas objects."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError
from hdpower.files.cells import Cells, FeatureMatrix, bad_cell, column_name, number, spelt
from hdpower.options import LARGEST

# Among cells joined by NUL: one that may be a number, or has a space at either end.
_NOT_PLAIN = re.compile(r"\0(?:[^a-zA-Z]|(?i:true|false)\0|(?<=\s\0))")


def as_array(data: Any) -> Floats:
    """Numbers with one row for each observation. A flat sequence is one column."""
    try:
        cells = np.asarray(data.toarray() if hasattr(data, "toarray") else data)
    except ValueError:
        raise InputError("the rows differ in length.") from None
    if cells.ndim not in (1, 2) or cells.dtype.kind not in "biufOUS":
        found = f"{cells.dtype} of shape {cells.shape}" if cells.ndim else type(data).__name__
        raise InputError(f"give real numbers, one row for each observation, not {found}.")
    if cells.dtype.kind in "OUS":
        for place, cell in np.ndenumerate(cells.astype(object)):
            try:
                float(cell)
            except TypeError, ValueError, OverflowError:
                column = column_name(place[1] if place[1:] else 0, None)
                raise InputError(bad_cell(place[0] + 1, column, cell)) from None
    values = cells.astype(np.float64, copy=False)
    if hasattr(data, "filled"):  # a masked array
        values = np.where(data.mask, np.nan, values)
    return values[:, None] if values.ndim == 1 else values


def check_range(values: Floats, names: tuple[str, ...] = ()) -> Floats:
    """The values, if all are numbers whose squares and fourth powers can be computed."""
    if not values.size:
        raise InputError("there are no numbers.")
    if not -LARGEST <= values.min() <= values.max() <= LARGEST:
        row, k = np.argwhere(~(np.abs(values) <= LARGEST))[0]
        raise InputError(bad_cell(row + 1, column_name(k, names), float(values[row, k])))
    close = abs(values[0, 0] - values[-1, 0]) < 1 / LARGEST  # a quick look first
    if close and 0 < np.ptp(values, axis=0).max() < 1 / LARGEST:
        raise InputError(f"the values vary by less than {1 / LARGEST:g}. Rescale them.")
    return values


def array_cells(values: Floats) -> Cells:
    """The cells of an array, whose columns have no names."""
    return Cells([""] * values.shape[1], values, {}, np.arange(len(values)) + 1)


def matrix_cells(matrix: FeatureMatrix, ids: Any = None) -> Cells:
    """The cells of a matrix of features, beside which there are at most its IDs."""
    rows = matrix.data.shape[0]
    cells = replace(array_cells(np.empty((rows, 0))), matrix=matrix)
    if ids is None:
        return cells
    texts = {0: list(map(spelt, ids))}
    return Cells(["ID"], np.full((rows, 1), np.nan), texts, cells.lines, id_column=0, matrix=matrix)


def frame_cells(data: Any) -> Cells:
    """The cells of a DataFrame or Series. Its index is one more column, after the others."""
    import pandas as pd

    frame = data.to_frame(data.name or "") if data.ndim == 1 else data.copy(deep=False)
    cells = typed_cells(frame, list(map(spelt, frame.columns.tolist())))
    index = frame.index
    levels = [index.get_level_values(k) for k in range(index.nlevels)]
    levels = [level for level in levels if level.name is None or level.name not in frame.columns]
    if index.nlevels > 1:
        levels.append(pd.Index([", ".join(map(spelt, parts)) for parts in index]))
    for level in levels:
        cells = _with_labels(cells, level)
    own = len(cells.names) - 1 if levels else cells.place(spelt(index.name))
    return replace(cells, id_column=own)


def _with_labels(cells: Cells, index: Any) -> Cells:
    """The cells, and after them a pandas index as a column that is no feature."""
    k = len(cells.names)
    texts = dict(cells.texts)
    if index.dtype.kind in "iu" and not index.hasnans and index.max() < 2**53:
        numbers = index.to_numpy(float)
    else:
        texts[k], numbers = _read_column(index)
    return Cells(
        [*cells.names, spelt(index.name)],
        np.column_stack([cells.numbers, numbers]),
        texts,
        cells.lines,
        cells.categorical | {k},
    )


def typed_cells(frame: Any, names: list[str], comma: bool = False) -> Cells:
    """The cells of a frame whose columns have types. The frame is used up."""
    dtypes = frame.dtypes.tolist()
    # TRUE and FALSE keep their spelling, unless they are as many as only features can be.
    numeric = "iuf" if len(dtypes) < 200 else "iufb"
    texts = {}
    for k in [k for k, dtype in enumerate(dtypes) if dtype.kind not in numeric]:
        texts[k], numbers = _read_column(frame.iloc[:, k], comma)
        frame.isetitem(k, numbers)
    values = frame.to_numpy(float, na_value=np.nan)
    for k in np.flatnonzero(np.fmax.reduce(values, axis=0, initial=0) >= 2**53).tolist():
        if dtypes[k].kind in "iu":  # As floats, such IDs would merge.
            texts[k] = _read_column(frame.iloc[:, k], comma)[0]
    categorical = [k for k in texts if dtypes[k].name == "category" or dtypes[k].kind in "mM"]
    return Cells(names, values, texts, np.arange(len(frame)) + 1, frozenset(categorical))


def _read_column(column: Any, comma: bool = False) -> tuple[list[str], Floats]:
    """Each cell as text and as a number. Equal cells are read once."""
    try:
        codes, distinct = column.factorize()
    except TypeError, NotImplementedError:  # of lists
        codes, distinct = column.map(str).factorize()
    # pandas may have taken a stretch of the column as numbers already.
    mark = "," if comma else "."
    words = [spelt(a).replace(".", mark) if type(a) is float else str(a) for a in distinct.tolist()]
    joined = "\0".join(["", *words, ""])
    if joined.isascii() and not _NOT_PLAIN.search(joined):  # such as a million IDs
        numbers = [np.nan] * len(words)
    else:
        words = list(map(spelt, words))
        numbers = [number(word, comma) for word in words]
    # A missing cell has the code −1.
    return np.array([*words, ""], object)[codes].tolist(), np.array([*numbers, np.nan])[codes]
