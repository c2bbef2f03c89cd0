"""Work out how a text table is written, from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from hdpower.data.table import is_missing
from hdpower.errors import InputError, quote
from hdpower.options import DECIMAL

Row = tuple[int, list[str]]
"""A line number, and the cells that end on that line."""

_PEEK = 200
_COMMA_DECIMAL = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal_comma: bool
    width: int
    names: tuple[str, ...] | None
    body: list[Row]
    """The first rows of data."""


def rows(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty. A lone "" is how one missing value is written."""
    if separator == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(map(str.strip, cells)) or lines[reader.line_num - 1].strip() == '""':
            yield reader.line_num, cells


def is_number(cell: str) -> bool:
    return bool(DECIMAL.fullmatch(cell.strip().replace(",", ".").replace("−", "-")))


def layout_of(lines: Sequence[str], source: str) -> Layout:
    separator = _separator(lines, source)
    first = list(islice(rows(lines, separator), _PEEK))
    numeric = [row for row in first if any(map(is_number, row[1]))]
    if not numeric:
        raise InputError(f"{source} holds no rows of numbers.")
    width = Counter(len(cells) for _, cells in numeric).most_common(1)[0][0]
    start = next((k for k, row in enumerate(first) if not _is_title(row[1], width)), 0)
    names = None
    if width == 1 and start:  # With one column, the last title is the header.
        names = tuple(first[start - 1][1][:1])
    elif _is_header(first[start], first[start + 1 :], source):
        # R's write.table leaves out the name of its column of row names.
        header = [cell.strip() for cell in first[start][1]]
        names = tuple([""] * (len(header) == width - 1) + header + [""] * width)[:width]
        start += 1
    body = first[start:]
    return Layout(separator, _has_decimal_comma(body, separator, source), width, names, body)


def _separator(lines: Sequence[str], source: str) -> str:
    some = list(islice((line.strip("\r\n") for line in lines if line.strip()), _PEEK))
    bare = [re.sub(r'"[^"]*"', "x", line) for line in some[len(some) // 2 :]]
    for separator in "\t;|,":
        if 2 * sum(separator in line for line in bare) > len(bare):
            return ";" if separator == "," and _is_one_column(some, source) else separator
    return " " if 2 * sum(len(line.split()) > 1 for line in bare) > len(bare) else ";"


def _is_one_column(lines: list[str], source: str) -> bool:
    """Whether lines like 1,5 are numbers with a decimal comma, and not pairs of whole numbers."""
    numbers = [line.strip() for line in lines if is_number(line)]
    words = lines[: len(lines) - len(numbers)]
    if len(words) > 5 or any(map(is_number, words)) or (words and "," in words[-1]):
        return False
    if any(re.search(r",0\d|^-0,|^[^,]*$", number) for number in numbers):
        return True
    if words:
        raise InputError(
            f"{source}: is {quote(numbers[0])} one number or two? "
            "Use decimal points, or give each column a name."
        )
    return False


def _is_title(cells: list[str], width: int) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    if not filled or any(map(is_number, filled[:1])) or is_missing(filled[0]):
        return False
    if len(cells) in (width, width - 1) and len(filled) > 1:
        return False
    if width == 2 and len(cells) == 2:  # In ",x" the first name is that of an index.
        return bool(cells[0].strip())
    return len(filled) <= 2 or not any(map(is_number, filled))


def _is_header(row: Row, body: list[Row], source: str) -> bool:
    line, cells = row
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    if not numbers:
        return not all(map(is_missing, cells))
    # pandas names columns 0, 1, 2, ... and writes every float with a decimal mark.
    if not numbers[0].isdecimal() or numbers != _counting(int(numbers[0]), len(numbers)):
        return False
    columns = zip(*(cells for _, cells in body), strict=False)
    floats = any(all(re.search(r"\d[.,eE]", cell) for cell in column) for column in columns)
    from_zero = numbers[0] == "0"
    if from_zero and (not cells[0].strip() or (floats and not _mixed(cells, body))):
        return True
    if len(numbers) > 2 and (from_zero or floats):
        raise InputError(
            f"{source}: line {line} counts {', '.join(numbers[:3])}, so it may be a header or "
            "data. Give the columns names that are not numbers."
        )
    return False


def _mixed(cells: list[str], body: list[Row]) -> bool:
    """Whether the row has a number only above whole numbers, as a row of data with an index has."""
    under = [cell for cell, above in zip(body[0][1], cells, strict=False) if is_number(above)]
    return all(cell.strip().isdecimal() for cell in under)


def _counting(first: int, count: int) -> list[str]:
    return [str(first + k) for k in range(count)]


def _has_decimal_comma(body: list[Row], separator: str, source: str) -> bool:
    commas = [
        (line, cell)
        for line, cells in body
        for cell in cells
        if "," in cell and _COMMA_DECIMAL.fullmatch(cell.strip())
    ]
    if not commas:
        return separator == ";" and not any("." in cell for _, cells in body for cell in cells)
    if separator != ";" and all(_THOUSANDS.fullmatch(cell.strip()) for _, cell in commas):
        raise InputError(
            f"{source}: line {commas[0][0]}: the comma in {quote(commas[0][1])} may mark decimals "
            "or thousands. Save the numbers with decimal points and no other marks."
        )
    return True
