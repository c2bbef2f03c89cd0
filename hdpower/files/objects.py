"""Arrays, lists, sparse matrices and DataFrames."""

from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError
from hdpower.files.cells import spelt
from hdpower.files.doubts import identifies, odd_columns
from hdpower.files.table import Table, bad_cell, column_name


def as_table(data: Any, source: str) -> Table:
    """One row for each observation. A flat sequence is one column. Nothing is left out."""
    names = tuple(map(spelt, data.columns)) if hasattr(data, "columns") else None
    try:
        table = data if isinstance(data, Table) else Table(source, as_array(data, names), names)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    if names and len(names) > 1:
        named = [k for k, name in enumerate(names) if identifies(name, table.values[:, k])]
        for k in named or odd_columns(table.values, True):
            fault = f"{column_name(k, names)} looks like an index, an ID or a date, not a feature"
            raise InputError(f"{source}: {fault}. Drop it or, to keep it, pass to_numpy().")
    return table


def as_array(data: Any, names: tuple[str, ...] | None = None) -> Floats:
    try:
        cells = np.asarray(data.toarray() if hasattr(data, "toarray") else data)
    except ValueError:
        raise InputError("the rows differ in length.") from None
    if cells.ndim not in (1, 2) or cells.dtype.kind not in "biufOUS":
        found = f"{cells.dtype} of shape {cells.shape}" if cells.ndim else type(data).__name__
        raise InputError(f"give real numbers, one row for each observation, not {found}.")
    cells = np.where(data.mask, np.nan, cells) if np.ma.is_masked(data) else cells
    cells = cells[:, None] if cells.ndim == 1 else cells
    for (row, k), cell in np.ndenumerate(cells.astype(object)) if cells.dtype.kind in "OUS" else ():
        try:
            float(cell)
        except TypeError, ValueError, OverflowError:
            raise InputError(bad_cell(row + 1, k, names, cell)) from None
    return cells.astype(np.float64, copy=False)
