"""Find the tables of studies, and read them."""

import csv
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdpower.errors import InputError, quote
from hdpower.report.markup import plain

Location = str | os.PathLike[str]

_SETTINGS = ("family", "n", "m", "d", "divergence", "statistic")
_MEASURED = {
    "power": ("level", "permutations", "trials", "rejections", "power", "power_low", "power_high"),
    "statistic": ("gamma", "trials", "mean", "std_error", "log10_population", "log10_paper"),
    "solve": ("solved_for", "target_power", "estimate", "estimate_low", "estimate_high"),
}
_SOLVER_NUMBERS = ("level", "permutations", "trials", "best_power")
_POSITIVE = ("n", "m", "d")
_SHARES = ("level", "power", "power_low", "power_high", "target_power")
_GUARDED = ("'=", "'+", "'-", "'@", "'\t", "'\r")


@dataclass(frozen=True)
class Row:
    """One line of a table: every cell's text, and the numeric columns' values."""

    cells: Mapping[str, str]
    values: Mapping[str, float]

    def text(self, key: str) -> str:
        return self.cells.get(key, "")

    def __getitem__(self, key: str) -> float:
        """The cell as a number, or NaN if it is not one."""
        try:
            return self.values[key] if key in self.values else float(self.text(key))
        except ValueError:
            return math.nan


@dataclass(frozen=True)
class Results:
    """A table, whose `kind` is power, statistic or solve."""

    path: Path
    kind: str
    parameters: tuple[str, ...]
    """The columns of the families' parameters."""
    options: tuple[str, ...]
    """The columns of the tests' options."""
    rows: tuple[Row, ...]
    title: str
    heatmap: bool


def read_all(location: Location) -> list[Results]:
    """Every table at or under a path, outside hidden folders.

    >>> read_all("no_such_folder")
    Traceback (most recent call last):
    hdpower.errors.InputError: no_such_folder does not exist. Give a folder that ...
    """
    path = Path(location)
    try:
        return [_read(table) for table in _find(path)]
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}.") from None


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
        tables += [Path(folder, f"{kind}.csv") for kind in _MEASURED if f"{kind}.csv" in files]
        begun += [folder] * bool({".store", "run.json"} & {*inner, *files})
        inner[:] = sorted(name for name in inner if not name.startswith("."))
    if tables:
        return tables
    if begun:
        raise InputError(
            f"{begun[0]} holds an unfinished study, with no table yet. "
            "Repeat its `hdpower run` or `hdpower solve` to finish it."
        )
    fault = "is empty" if is_empty else "holds no power.csv, statistic.csv or solve.csv"
    raise InputError(f"{path} {fault}. Give a folder that `hdpower run` wrote.")


def _read(path: Path) -> Results:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            header = [plain(key) for key in next(reader, [])]
            kind = _kind(path, header)
            numeric = {*_POSITIVE, "divergence", *_MEASURED[kind]} - {"solved_for"}
            numeric |= {*_SOLVER_NUMBERS} if kind == "solve" else set()
            rows = tuple(
                _row(f"{path}, line {reader.line_num}", header, cells, numeric)
                for cells in reader
                if any(cells)
            )
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not a table from hdpower: it is not CSV in UTF-8.") from None
    if not rows:
        raise InputError(f"{path} has no rows. Run the study again.")
    options = header[header.index("statistic") + 1 : header.index(_MEASURED[kind][0])]
    config = _config(path, kind)
    title = config.get("title")
    return Results(
        path,
        kind,
        parameters=tuple(header[header.index("family") + 1 : header.index("n")]),
        options=tuple(key for key in options if key not in ("label", "alternative")),
        rows=rows,
        title=plain(title) if isinstance(title, str) else "",
        heatmap=kind == "power" and config.get("figure") == "heatmap",
    )


def _kind(path: Path, header: list[str]) -> str:
    if not header:
        raise InputError(f"{path} is empty. Run the study again.")
    missing = {
        kind: [key for key in (*_SETTINGS, *columns) if key not in header]
        for kind, columns in _MEASURED.items()
    }
    kind = min(missing, key=lambda kind: (bool(missing[kind]), kind != path.stem))
    if missing[kind]:
        raise InputError(
            f"{path} is not a table from hdpower: it has no column {', '.join(missing[kind][:5])}."
        )
    return kind


def _row(where: str, header: list[str], cells: list[str], numeric: set[str]) -> Row:
    if len(cells) != len(header):
        raise InputError(
            f"{where}: expected {len(header)} cells, got {len(cells)}. "
            "The table is cut short or damaged; run the study again."
        )
    texts = {
        key: cell if key in numeric else plain(cell[cell.startswith(_GUARDED) :])
        for key, cell in zip(header, cells, strict=True)
    }
    return Row(texts, {key: _value(where, key, texts[key]) for key in header if key in numeric})


def _value(where: str, key: str, text: str) -> float:
    expected = "at least 1" if key in _POSITIVE else "from 0 to 1" if key in _SHARES else "a number"
    fault = f"{where}: {key} should be {expected}, got "
    try:
        value = float(text or "nan")
    except ValueError:
        raise InputError(f"{fault}{quote(text)}.") from None
    if (key in _POSITIVE and not 1 <= value < math.inf) or (key in _SHARES and not 0 <= value <= 1):
        raise InputError(f"{fault}{quote(text or None)}.")
    return value


def _config(table: Path, kind: str) -> Mapping[str, Any]:
    """The config recorded beside a table, if there is one."""
    names = (f"{kind}.json", "run.json")
    for path in filter(Path.is_file, map(table.with_name, names)):
        try:
            record = json.loads(path.read_bytes())
        except (ValueError, RecursionError):
            raise InputError(f"{path} is damaged. Delete it, or run the study again.") from None
        config = record.get("config") if isinstance(record, dict) else None
        return config if isinstance(config, dict) else {}
    return {}
