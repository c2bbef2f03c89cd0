"""The cells of a table before its columns have roles, and what the text of a cell means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.errors import InputError, quote, suggest
from hdpower.options import LARGEST, plain

MOST_VALUES = 2**29  # 4 GiB in memory

# The usual spellings, and the terms of the sequence archives (INSDC).
_NO_VALUE = re.compile(
    r"(?i)#?n/?a|<na>|nan|null|not[ _](applicable|collected|provided)|restricted[ _]access"
    r"|missing(:.*)?"
)
_NO_NUMBER = {"", "nat", "none", "?", "-", "."}  # Each of these but the first can be a label.
_TRUTH = {"true": 1.0, "false": 0.0}
_THOUSANDS = "[,'’ \xa0\u202f]"
_NUMBER = re.compile(rf"[-+]?((\d+|[1-9]\d?\d?({_THOUSANDS}\d\d\d)+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_WITH_UNITS = re.compile(r"[-+<>≤≥~$€£(\s]*(\d[\d, ']*(\.\d*)?|\d[\d. ']*,\d*) ?[%$€£)*]?")

_ROW = (
    r"(subj(ect)?|patient|participant|respondent|donor|individual|person|animal|mouse"
    r"|sample|case|obs|record|row|user|item)"
)
INDEX = re.compile(r"|x|index|unnamed:_[\d.]+|level_0|\.\.\.1")  # as R and pandas name theirs
ID = re.compile(
    r"#?((.*[_.]|u|uu|gu|otu|gene|feature)?id|id[_.]\D*|identifier"
    rf"|(.*[_.])?{_ROW}[_.]?(id|no\.?|nr\.?|num|number|code|names?|#))"
)
MAYBE_ID = re.compile(rf"{_ROW}|index|idx|unnamed:.*|level_0|\.\.\.1|no\.?|nr\.?|key|mrn|#|gene")


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """Features that a format keeps apart from its other columns."""

    names: list[str]
    data: Any  # dense or sparse, in memory or on disk
    distances: bool = False
    read_counts: bool = False  # whether the format is one for sequencing reads

    def dense(self, rows: Integers, columns: list[int] | None = None) -> Floats:
        """The values in these rows, which are in order, and these columns. No others are read."""
        check_size(len(rows), len(self.names if columns is None else columns))
        part = self.data if len(rows) == self.data.shape[0] else self.data[rows]
        part = part.to_memory() if hasattr(part, "to_memory") else part
        if self.distances and len(rows) < len(self.names):
            part = part[:, rows]
        elif not self.distances and columns not in (None, list(range(len(self.names)))):
            part = part[:][:, columns]
        return np.asarray(part.toarray() if hasattr(part, "toarray") else part, np.float64)


@dataclass(frozen=True, eq=False)
class Cells:
    """A table as it was written, with each cell as a number or as text."""

    names: list[str]  # blank where a column has none
    numbers: Floats  # NaN where a cell holds none
    texts: dict[int, list[str]]  # of the columns that hold labels, or anything but numbers
    lines: Integers  # where each row is in the file
    categorical: frozenset[int] = frozenset()  # columns that the format declares to hold labels
    id_column: int | None = None  # where the format has one
    matrix: FeatureMatrix | None = None  # if there is one, none of the other columns is a feature
    comments: int = 0  # how many rows of numbers were comments

    def text(self, column: int) -> list[str]:
        """The cells of a column as text."""
        if column in self.texts:
            return self.texts[column]
        numbers = self.numbers[:, column]
        if np.all((np.abs(numbers) < 2**53) & (numbers == numbers.round())):  # the quick way
            return list(map(str, numbers.astype(int).tolist()))
        return list(map(spelt, numbers.tolist()))

    def cell(self, row: int, column: int) -> str:
        """One cell as text."""
        return self.texts[column][row] if column in self.texts else spelt(self.numbers[row, column])

    def place(self, name: str) -> int | None:
        """The column with this name or number, if there is one."""
        return next(iter(places_of(name, self.names)), None) if name else None

    def is_text(self, column: int) -> bool:
        """Whether numbers are rare in a column, so that its words are not faults."""
        if column in self.categorical:
            return True
        counts = Counter(self.texts.get(column, ())[:500])
        filled = {cell: count for cell, count in counts.items() if not is_missing(cell)}
        return 4 * sum(filled[cell] for cell in filter(looks_numeric, filled)) < sum(
            filled.values()
        )

    def is_empty(self, column: int) -> bool:
        """Whether a column holds no value at all."""
        no_numbers = np.isnan(self.numbers[:, column]).all()
        return bool(no_numbers) and all(map(is_missing, self.texts.get(column, ())))

    def is_named_as_id(self, column: int) -> bool:
        """Whether a name marks IDs. Under `index` or `case`, decimals and yes or no do not."""
        if not MAYBE_ID.fullmatch(name := key(self.names[column])):
            return bool(ID.fullmatch(name))
        values = self.numbers[:, column]
        return not (np.any(values > np.floor(values)) or np.isin(values, (0, 1)).all())

    def take(self, rows: Integers) -> Cells:
        """The cells of the given rows, in their order."""
        texts = {k: [cells[row] for row in rows] for k, cells in self.texts.items()}
        return replace(self, numbers=self.numbers[rows], texts=texts, lines=self.lines[rows])


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that would not fit in memory."""
    if rows * columns > MOST_VALUES:
        raise InputError(
            f"{rows:,} rows of {columns:,} values are more than the limit of {MOST_VALUES:,} in "
            "all. Use fewer rows or columns."
        )


def places_of(wanted: str, names: Sequence[str]) -> list[int]:
    """The columns with this name, or else with nearly this name, or else with this number."""
    found = [k for k, name in enumerate(names) if name == wanted]
    if not found:
        target = key(wanted)
        found = [k for k, name in enumerate(names) if key(name) == target]
    if not found and wanted.isdecimal() and 0 < int(wanted) <= len(names):
        return [int(wanted) - 1]
    return found


def find_column(wanted: str, names: Sequence[str] | None, width: int, source: str = "it") -> int:
    """The place of a column given by its name or by its number, counting from 1."""
    if len(places := places_of(wanted, names or [""] * width)) > 1:
        raise InputError(f"{source} has {len(places)} columns named {quote(wanted)}.")
    if places:
        return places[0]
    named = [name for name in names or () if name]
    advice = suggest(wanted, named) if named else f"Give a number from 1 to {width}."
    raise InputError(f"{source} has no column {quote(wanted)}. {advice}")


def column_name(column: int, names: Sequence[str] | None) -> str:
    """A column as messages call it."""
    return f"column {column + 1}" + (f" ({names[column]!r})" if names and names[column] else "")


def bad_cell(row: object, column: str, value: object) -> str:
    """A sentence on what is wrong with a cell that is not a usable number."""
    where = f"row {row}, {column}"
    if is_missing(str(value)):
        return f"{where} is missing."
    if isinstance(value, float):
        return f"{where} is {value:g}, but values must lie within ±{LARGEST:g}."
    fault = f"{where} is {quote(value)}, which is not a number."
    if looks_numeric(str(value)):
        return f"{fault} Save plain numbers, with one kind of decimal mark."
    return fault


def spelt(value: object) -> str:
    """A value as text without unseen differences, in which 12.0 is 12 and NaN is blank."""
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if text in ("nan", "None", "<NA>", "NaT") and not isinstance(value, str):
        return ""
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


def lineage(taxonomy: str | Sequence[str] | None) -> str:
    """A feature's taxonomy as a name in which each part says its rank.

    >>> lineage(["Bacteria", "Firmicutes"]), lineage("D_0__Archaea; p__A"), lineage(None)
    ('k__Bacteria;p__Firmicutes', 'k__Archaea;p__A', 'k__')
    """
    text = taxonomy if isinstance(taxonomy, str) else ";".join(taxonomy or ())
    parts = re.sub(r"^Root;|D_\d+__", "", text).split(";")  # as RDP and SILVA write them
    named = zip("kpcofgst", map(str.strip, parts), strict=False)
    return ";".join(part if part[1:3] == "__" else f"{rank}__{part}" for rank, part in named)


@lru_cache(2**18)
def key(name: str) -> str:
    """A column's name as it is compared: patientId, Patient ID and patient_id are one."""
    return plain(re.sub(r"(?<=[a-z])(?=I[dD]$)", "_", spelt(name)))


def says_missing(label: str) -> bool:
    """Whether a label is a word for a missing value, such as NA or `not collected`."""
    return bool(_NO_VALUE.fullmatch(label))


def is_missing(cell: str) -> bool:
    """Whether a cell, where a number should be, says that there is none."""
    return cell.lower() in _NO_NUMBER or says_missing(cell)


def number(cell: str, comma: bool = False) -> float:
    """The value of a cell, or NaN. The mark that is not decimal may part thousands.

    >>> number("2,259.36"), number("2.259,36", comma=True), number("TRUE"), number("2,5")
    (2259.36, 2259.36, 1.0, nan)
    """
    if cell[:1].isalpha():
        return _TRUTH.get(cell.lower(), np.nan)
    text = (cell.translate(str.maketrans(",.", ".,")) if comma else cell).replace("−", "-")
    return float(re.sub(_THOUSANDS, "", text)) if _NUMBER.fullmatch(text) else np.nan


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return number(cell) >= -np.inf or number(cell, True) >= -np.inf


def looks_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, even if written as 12%, $5 or <0.1."""
    return is_number(cell) or (len(cell) < 40 and bool(_WITH_UNITS.fullmatch(cell)))
