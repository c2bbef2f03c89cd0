"""Find the tables of studies, and read them."""

import csv
import dataclasses
import json
import math
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdpower.errors import InputError, quote
from hdpower.families import FAMILIES
from hdpower.results.frame import (
    FORMULA_STARTS,
    KINDS,
    LABELS,
    PER_TRIAL,
    RULE,
    Line,
    Results,
    roles_of,
)
from hdpower.results.migration import migrated
from hdpower.results.privacy import without_folders
from hdpower.statistics import TESTS

if TYPE_CHECKING:
    from pandas import DataFrame

type Location = str | os.PathLike[str]
EARLIER = "earlier"
"""Within a study's folder, the folder of answers that later ones have displaced."""
STORE = ".store"
"""Within a study's folder, the folder of finished trials."""
NEWEST = "run.json"
"""The record of a folder's newest table. That of any other is named after its table."""

_SETTINGS = ("family", "n", "m", "d", "divergence", "statistic")
_MEASURED = {
    "power": ("level", "permutations", "trials", "rejections", "power", "power_low", "power_high"),
    "statistic": ("gamma", "trials", "mean", "std_error", "log10_population", "log10_paper"),
    "solve": ("solved_for", "target_power", "estimate", "estimate_low", "estimate_high"),
    "trials": ("permutations", *PER_TRIAL),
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


def record_at(path: Path) -> dict[str, Any] | None:
    """The record in a file, unless there is no such file or hdpower did not write it."""
    try:
        record = json.loads(path.read_bytes())
        is_ours = record["table"] in KINDS and "hdpower" in record["versions"]
        return dict(record) if is_ours and isinstance(record["config"], dict) else None
    except FileNotFoundError, IsADirectoryError, ValueError, LookupError, TypeError:
        return None


def record_of(folder: Path, kind: str) -> tuple[Path, dict[str, Any]] | None:
    """The file and the content of the record of one of a folder's tables."""
    for path in (folder / NEWEST, folder / f"{kind}.json"):
        if (record := record_at(path)) and record["table"] == kind:
            return path, record
    return None


def _find(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder that `hdpower run` wrote.")
    if not path.is_dir():
        if path.suffix.lower() in (".yaml", ".yml"):
            raise InputError(f"{path} is a config. Run it, then give the folder of its results.")
        return [path]
    tables: list[Path] = []
    begun: list[str] = []
    is_empty = not any(path.iterdir())
    for folder, inner, files in os.walk(path):
        own = [Path(folder, f"{kind}.csv") for kind in KINDS if f"{kind}.csv" in files]
        tables += own
        if STORE in inner or NEWEST in files:
            begun.append(folder)
        if EARLIER in inner and (NEWEST in files or any(map(is_table, own))):
            inner.remove(EARLIER)
        inner[:] = sorted(name for name in inner if not name.startswith("."))
    if tables:
        return list(filter(is_table, tables)) or tables
    if begun:
        raise InputError(
            f"{begun[0]} holds an unfinished study, with no table yet. "
            "Repeat its `hdpower run` or `hdpower solve` to finish it."
        )
    fault = "is empty" if is_empty else "holds no power.csv or other table of results"
    raise InputError(f"{path} {fault}. Give a folder that `hdpower run` wrote.")


def _from_file(path: Path) -> Results:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            header = [key.strip() for key in next(reader, [])]
            kind = _kind(path, header)
            beside, record = record_of(path.parent, kind) or (path, {})
            rows = ((reader.line_num, cells) for cells in reader if any(cells))
            lines = _lines(f"{path}, line", kind, header, rows, record)
    except UnicodeDecodeError, csv.Error:
        raise InputError(f"{path} is not a table from hdpower: it is not CSV in UTF-8.") from None
    is_old = bool(record) and "columns" not in record
    try:
        if is_old:
            lines = migrated(lines, record["config"])
        results = _assembled(path, kind, header, lines, record)
    except LookupError, TypeError, AttributeError:
        raise InputError(f"{beside} is damaged. Delete it, and run the study again.") from None
    return dataclasses.replace(results, path=path, covers_pilot=not is_old)


def _from_frame(frame: DataFrame) -> Results:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a DataFrame or a path, got {quote(frame)}.")
    header = list(map(str, frame.columns))
    where = "the DataFrame"
    kind = _kind(where, header)
    values = frame.astype(object).where(frame.notna(), None).itertuples(name=None)
    record = frame.attrs.get("hdpower", {})
    rows = ((index, cells) for index, *cells in values)
    lines = _lines(f"{where}, row", kind, header, rows, record)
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
    lines = without_folders(
        [Line({key: line.cells.get(key) for key in columns}, {}, line.per_trial) for line in lines]
    )
    if notes:
        lines = [dataclasses.replace(line, notes=notes.get(line.name(), {})) for line in lines]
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


def _lines(
    where: str,
    kind: str,
    header: list[str],
    rows: Iterable[tuple[object, Sequence[Any]]],
    record: Mapping[str, Any],
) -> list[Line]:
    """A line for each row or, in a table of trials, for all rows of one cell and test."""
    if kind != "trials":
        return [_line(f"{where} {number}", kind, header, cells) for number, cells in rows]
    known = record.get("columns") or header  # A column of the user's may differ between trials.
    settings = operator.itemgetter(
        *(place for place, key in enumerate(header) if key in known and key not in PER_TRIAL)
    )
    results = operator.itemgetter(*map(header.index, PER_TRIAL))
    lines: dict[tuple[Any, ...], tuple[Line, list[tuple[int, float, float]]]] = {}
    for number, cells in rows:
        if len(cells) != len(header) or settings(cells) not in lines:
            line = _line(f"{where} {number}", kind, header, cells)
            lines[settings(cells)] = Line({**line.cells, **dict.fromkeys(PER_TRIAL)}), []
        trial, value, pvalue = results(cells)
        try:
            numbers = int(trial), math.nan if value in ("", None) else float(value), float(pvalue)
        except TypeError, ValueError:
            raise InputError(f"{where} {number}: trial, value or pvalue is no number.") from None
        lines[settings(cells)][1].append(numbers)
    return [
        Line(line.cells, {}, dict(zip(PER_TRIAL, zip(*trials, strict=True), strict=True)))
        for line, trials in lines.values()
    ]


def _line(where: str, kind: str, header: list[str], cells: Sequence[Any]) -> Line:
    if len(cells) != len(header):
        raise InputError(
            f"{where}: expected {len(header)} cells, got {len(cells)}. "
            "The table is cut short or damaged; run the study again."
        )
    line = Line(dict(zip(header, map(_as_written, cells), strict=True)))
    for key in (*_POSITIVE, "divergence", *_MEASURED[kind]):
        value = line[key]
        text = line.text(key)
        if key in _POSITIVE:
            expected = "at least 1"
            fits = 1 <= value < math.inf or (key == "m" and not text)
        elif key in _SHARES:
            expected = "from 0 to 1"
            fits = 0 <= value <= 1 or not text
        else:
            expected = "a number"
            fits = text in ("", "nan") or not math.isnan(value)
        if not fits and key != "solved_for":
            raise InputError(f"{where}: {key} should be {expected}, got {quote(text or None)}.")
    return line


def _as_written(cell: Any) -> Any:
    """A cell without the apostrophe that guards it in a spreadsheet. An empty one is None."""
    if isinstance(cell, str) and cell.startswith("'") and cell.startswith(FORMULA_STARTS, 1):
        return cell[1:]
    return None if cell == "" else cell
