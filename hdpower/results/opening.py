"""Find the tables of studies, and read them."""

import csv
import dataclasses
import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdpower.errors import InputError, quote
from hdpower.families import FAMILIES
from hdpower.results import record as records
from hdpower.results.frame import FORMULA_STARTS, KINDS, LABELS, RULE, Line, Results, roles_of
from hdpower.results.migration import migrated
from hdpower.results.privacy import without_folders
from hdpower.statistics import TESTS

if TYPE_CHECKING:
    from pandas import DataFrame

Location = str | os.PathLike[str]
EARLIER = "earlier"
"""Within a study's folder, the folder of answers that later ones have displaced."""

_SETTINGS = ("family", "n", "m", "d", "divergence", "statistic")
_MEASURED = {
    "power": ("level", "permutations", "trials", "rejections", "power", "power_low", "power_high"),
    "statistic": ("gamma", "trials", "mean", "std_error", "log10_population", "log10_paper"),
    "solve": ("solved_for", "target_power", "estimate", "estimate_low", "estimate_high"),
}
_POSITIVE = ("n", "m", "d")
_SHARES = ("level", "power", "power_low", "power_high", "target_power")


def read_all(source: Location | DataFrame) -> list[Results]:
    """A DataFrame's table, or every table at or under a path, outside hidden folders.

    >>> read_all("no_such_folder")
    Traceback (most recent call last):
    hdpower.errors.InputError: no_such_folder does not exist. Give a folder that ...
    """
    if not isinstance(source, str | os.PathLike):
        return [_from_frame(source)]
    path = Path(source).expanduser()
    try:
        return [_from_file(table) for table in _find(path)]
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}.") from None


def is_table(path: Path) -> bool:
    """Whether a file starts as hdpower's tables do."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _kind(path, next(csv.reader(file), [])) in KINDS
    except InputError, UnicodeDecodeError, csv.Error, IsADirectoryError:
        return False


def _find(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder that `hdpower run` wrote.")
    if not path.is_dir():
        if path.suffix.lower() in (".yaml", ".yml"):
            raise InputError(f"{path} is a config. Run it, then give the folder of its results.")
        return [path]
    tables, begun = [], []
    is_empty = not any(path.iterdir())
    for folder, inner, files in os.walk(path):
        tables += (own := [Path(folder, f"{k}.csv") for k in KINDS if f"{k}.csv" in files])
        begun += [folder] * bool({".store", records.NEWEST} & {*inner, *files})
        passed = EARLIER if records.NEWEST in files or any(map(is_table, own)) else ""
        inner[:] = sorted(name for name in inner if not name.startswith(".") and name != passed)
    if tables:
        return list(filter(is_table, tables)) or tables
    if begun:
        raise InputError(
            f"{begun[0]} holds an unfinished study, with no table yet. "
            "Repeat its `hdpower run` or `hdpower solve` to finish it."
        )
    fault = "is empty" if is_empty else "holds no power.csv, statistic.csv or solve.csv"
    raise InputError(f"{path} {fault}. Give a folder that `hdpower run` wrote.")


def _from_file(path: Path) -> Results:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            header = [key.strip() for key in next(reader, [])]
            kind = _kind(path, header)
            lines = [
                _line(f"{path}, line {reader.line_num}", kind, header, map(_unguarded, cells))
                for cells in reader
                if any(cells)
            ]
    except UnicodeDecodeError, csv.Error:
        raise InputError(f"{path} is not a table from hdpower: it is not CSV in UTF-8.") from None
    beside, record = records.record_of(path.parent, kind) or (path, {})
    is_old = bool(record) and "columns" not in record
    try:
        if is_old:
            lines = migrated(lines, record["config"])
        results = _assembled(path, kind, header, lines, record)
    except LookupError, TypeError, AttributeError:
        raise InputError(f"{beside} is damaged. Delete it, and run the study again.") from None
    return dataclasses.replace(results, path=path, covers_pilot=not is_old)


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.startswith(FORMULA_STARTS, 1) else cell


def _from_frame(frame: DataFrame) -> Results:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a DataFrame or a path, got {quote(frame)}.")
    header, where = list(map(str, frame.columns)), "the DataFrame"
    kind = _kind(where, header)
    values = frame.astype(object).where(frame.notna(), None).itertuples(name=None)
    lines = [_line(f"{where}, row {index}", kind, header, cells) for index, *cells in values]
    record = frame.attrs.get("hdpower", {})
    notes = json.loads(record.get("notes", "{}"))
    return _assembled(where, kind, header, lines, record | {"notes": notes})


def _assembled(
    where: Path | str, kind: str, header: list[str], lines: list[Line], record: Mapping[str, Any]
) -> Results:
    if not lines:
        raise InputError(f"{where} has no rows.")
    recorded, notes = record.get("columns", {}), record.get("notes", {})
    columns = list(dict.fromkeys(key for line in lines for key in line.cells))
    if {*_SETTINGS} <= set(recorded):  # Any other column is the user's own.
        columns = [key for key in recorded if key in header]
        measured = [key for key in columns if recorded[key] == "measured"]
    else:
        columns, measured = _in_order(columns, kind, lines)
    lines = without_folders([Line({key: n.cells.get(key) for key in columns}) for n in lines])
    lines = [Line(line.cells, notes.get(line.name(), {})) for line in lines] if notes else lines
    config = record.get("config", {})
    shape = str(config.get("title", "")), str(config.get("figure", "curves"))
    return Results(kind, roles_of(columns, measured, lines), tuple(lines), *shape)


def _in_order(columns: list[str], kind: str, lines: Sequence[Line]) -> tuple[list[str], list[str]]:
    """The columns and the measured ones. Joining two tables leaves some settings at the end."""
    first, n, results = map(columns.index, ("family", "n", _MEASURED[kind][0]))
    if not first < n < columns.index("statistic") < results:
        raise InputError("the table's columns are not in the order in which hdpower wrote them.")
    families = [FAMILIES.get(name) for name in {line.text("family") for line in lines}]
    tests = [TESTS.get(name) for name in {line.text("statistic") for line in lines}]
    late = columns[results:]
    parameters = [key for key in late if any(key in f.options for f in families if f)]
    others = [
        key
        for key in late
        if key in LABELS or key.endswith(RULE) or any(key in t.options for t in tests if t)
    ]
    measured = [key for key in late if key not in (*parameters, *others)]
    ordered = [*columns[first:n], *parameters, *columns[n:results], *others, *measured]
    return list(dict.fromkeys(ordered)), measured


def _kind(where: Path | str, header: list[str]) -> str:
    if not header:
        raise InputError(f"{where} is empty. Run the study again.")
    missing = {
        kind: [key for key in (*_SETTINGS, *columns) if key not in header]
        for kind, columns in _MEASURED.items()
    }
    kind = min(missing, key=lambda kind: (bool(missing[kind]), kind != Path(where).stem))
    if missing[kind]:
        raise InputError(
            f"{where} is not a table from hdpower: it has no column {', '.join(missing[kind][:5])}."
        )
    return kind


def _line(where: str, kind: str, header: list[str], values: Iterable[Any]) -> Line:
    cells = [None if value == "" else value for value in values]
    if len(cells) != len(header):
        raise InputError(
            f"{where}: expected {len(header)} cells, got {len(cells)}. "
            "The table is cut short or damaged; run the study again."
        )
    line = Line(dict(zip(header, cells, strict=True)))
    for key in (*_POSITIVE, "divergence", *_MEASURED[kind]):
        value, text = line[key], line.text(key)
        if key in _POSITIVE:
            expected, fits = "at least 1", 1 <= value < math.inf or (key == "m" and not text)
        elif key in _SHARES:
            expected, fits = "from 0 to 1", 0 <= value <= 1 or not text
        else:
            expected, fits = "a number", text in ("", "nan") or not math.isnan(value)
        if not fits and key != "solved_for":
            raise InputError(f"{where}: {key} should be {expected}, got {quote(text or None)}.")
    return line
