"""Arrays, lists and DataFrames."""

from typing import Any

import numpy as np

from hdpower.data.table import Table, bad_cell, is_id_name
from hdpower.errors import InputError


def as_table(data: Any, source: str) -> Table:
    """One row for each observation. A flat sequence is one column."""
    if isinstance(data, Table):
        return data
    names = tuple(map(str, data.columns)) if hasattr(data, "columns") else None
    for name in filter(is_id_name, names or ()):
        raise InputError(
            f"{source}: column {name!r} looks like an index or ID, not a feature. "
            "Drop it, or rename it to keep it."
        )
    try:
        cells = np.asarray(data)
    except ValueError:
        raise InputError(f"{source}: the rows differ in length.") from None
    if cells.ndim not in (1, 2):
        raise InputError(f"{source} must be a table or a list of values, got shape {cells.shape}.")
    if np.ma.is_masked(data):
        cells = np.where(data.mask, np.nan, cells)
    if cells.ndim == 1:
        cells = cells[:, None]
    if cells.dtype.kind not in "biufOUS":
        raise InputError(f"{source} must hold real numbers, not {cells.dtype}.")
    if cells.dtype.kind in "OUS":
        for (row, column), cell in np.ndenumerate(cells.astype(object)):
            try:
                float(cell)
            except (TypeError, ValueError, OverflowError):
                raise bad_cell(source, f"row {row + 1}", column, names, cell) from None
    return Table(source, cells.astype(np.float64, copy=False), names)
