"""Data files: CSV and TSV as spreadsheets, R and pandas save them, and .npy."""

import csv
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hdpower.arrays import Floats
from hdpower.data.layout import Layout, is_number, layout_of, rows
from hdpower.data.objects import as_table
from hdpower.data.table import Table, bad_cell, column_name, find_column, is_id_name, is_missing
from hdpower.errors import InputError, quote
from hdpower.options import LARGEST, plain

LARGEST_FILE = 2**30
_COUNTED = re.compile(r"(subject|patient|participant|sample|case|obs|record|no|nr|key)(_.*|\.)?")
_log = logging.getLogger("hdpower")


def read_table(path: Path, columns: Sequence[str] = (), group: str | None = None) -> Table:
    """The features of a file: the given columns, or all numeric ones that do not identify rows."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than the limit of 1 GiB. Use some of its rows.")
        if path.suffix.lower() == ".npy":
            return _read_npy(path, columns, group)
        with path.open(encoding="utf-8-sig", errors="backslashreplace") as file:
            lines = file.readlines()
        if any("\0" in line for line in lines[:10]):
            raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as .npy.")
        return _read_text(lines, str(path), columns, group)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV or TSV table: {error}.") from None


def _read_npy(path: Path, columns: Sequence[str], group: str | None) -> Table:
    try:
        array = np.array(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise InputError(f"{path} is not a .npy file of numbers: {error}") from None
    values = as_table(array, str(path)).values
    places = [find_column(name, None, values.shape[1], str(path)) for name in columns]
    label = find_column(group, None, values.shape[1], str(path)) if group else None
    places = [k for k in places or range(values.shape[1]) if k != label]
    if not columns and len(places) > 1 and _counts(values[:, places[0]]):
        raise _may_be_index(str(path), column_name(places[0], None))
    groups = () if label is None else tuple(f"{value:g}" for value in values[:, label])
    return Table(str(path), values[:, places], None, groups)


def _read_text(lines: list[str], source: str, columns: Sequence[str], group: str | None) -> Table:
    layout = layout_of(lines, source)
    if not layout.body:
        raise InputError(f"{source} has a header but no rows of numbers.")
    label = find_column(group, layout.names, layout.width, source) if group else None
    places = [find_column(name, layout.names, layout.width, source) for name in columns]
    places = [k for k in places or _features(layout, label, source) if k != label]
    values, groups = [], []
    for line, cells in rows(lines, layout.separator):
        if line < layout.body[0][0]:
            continue
        if any(map(str.strip, cells[layout.width :])):
            raise InputError(
                f"{source}: line {line} has {len(cells)} cells, but most have {layout.width}."
            )
        cells += [""] * (layout.width - len(cells))
        if plain(cells[0]) in ("total", "sum", "mean", "average"):
            raise InputError(f"{source}: line {line} is a {quote(cells[0])} row. Remove it.")
        where = f"row {len(values) + 1} (line {line})"
        values.append(_numbers(cells, places, layout, source, where))
        if label is not None:
            if is_missing(cells[label]) and plain(cells[label]) != "none":
                raise bad_cell(source, where, label, layout.names, cells[label])
            groups.append(cells[label].strip().casefold())
    array = np.array(values)
    kept = range(len(places)) if columns else _not_counters(array, places, layout, source)
    names = layout.names and tuple(layout.names[places[k]] for k in kept)
    return Table(source, array[:, list(kept)], names or None, tuple(groups))


def _features(layout: Layout, label: int | None, source: str) -> list[int]:
    """The columns that hold numbers, less those whose names say that they identify rows."""
    kept = []
    for k in range(layout.width):
        cells = [row[k] for _, row in layout.body if k < len(row)]
        name = layout.names[k] if layout.names else None
        if k == label or not (name or any(map(str.strip, cells))):
            continue
        if layout.width > 1 and name is not None and (is_id_name(name) or (k, name) == (0, "")):
            _leave_out(source, k, layout, "it identifies rows")
        elif not any(map(_starts_as_number, cells)) and not all(map(is_missing, cells)):
            _leave_out(source, k, layout, "it holds text")
        else:
            kept.append(k)
    return kept


def _starts_as_number(cell: str) -> bool:
    """Whether a cell is meant as a number, though it may be written as 12%, $5 or 1,234.5."""
    return is_number(cell) or bool(re.fullmatch(r"[-+$€£(]*\d[\d.,'’\s]*[%€)]?", cell.strip()))


def _not_counters(array: Floats, places: list[int], layout: Layout, source: str) -> list[int]:
    """Leave out columns that number the rows, and refuse to guess about those that may."""
    kept = []
    for k, column in enumerate(array.T):
        name = plain(layout.names[places[k]]) if layout.names else ""
        counts = len(places) > 1 and _counts(column)
        named = len(places) > 1 and _COUNTED.fullmatch(name) and _distinct_wholes(column)
        if named or (counts and k == 0 and name in ("", "x") and column[0] in (0, 1)):
            _leave_out(source, places[k], layout, "it numbers the rows")
        elif counts:
            raise _may_be_index(source, column_name(places[k], layout.names))
        else:
            kept.append(k)
    return kept


def _distinct_wholes(column: Floats) -> bool:
    return not np.any(column % 1) and len(np.unique(column)) == len(column)


def _counts(column: Floats) -> bool:
    """Whether the values are consecutive whole numbers: in order, or too many to be so by chance."""
    if len(column) < 5 or np.ptp(column) != len(column) - 1 or not _distinct_wholes(column):
        return False
    return len(column) >= 20 or bool(np.all(np.diff(column) == 1))


def _may_be_index(source: str, column: str) -> InputError:
    return InputError(
        f"{source}: {column} holds consecutive whole numbers, so it may be an index. "
        "List the features with `columns` (--columns), or remove it."
    )


def _leave_out(source: str, column: int, layout: Layout, why: str) -> None:
    _log.warning("%s: left out %s, since %s.", source, column_name(column, layout.names), why)


def _numbers(cells: list[str], places: list[int], layout: Layout, source: str, row: str) -> Floats:
    # Swapping the marks makes a point among decimal commas an error, not a guess.
    marks = str.maketrans(",.−", ".,-") if layout.decimal_comma else str.maketrans("−", "-")
    texts = "\n".join(cells[k] for k in places).translate(marks).split("\n")
    try:
        numbers = np.array(texts, np.float64)
        if len(numbers) == len(places) and np.abs(numbers).max() <= LARGEST:
            return numbers
    except ValueError:
        pass
    for k in places:
        text = cells[k].translate(marks)
        value = float(text) if is_number(text) and "," not in text else cells[k].strip()
        if isinstance(value, str) or abs(value) > LARGEST:
            raise bad_cell(source, row, k, layout.names, value)
    raise InputError(f"{source} has no column of numbers.")
