"""How a text table is written, worked out from its first lines."""

import csv
import re
from dataclasses import dataclass
from statistics import mode

import numpy as np

from hdpower.errors import InputError, some
from hdpower.files.cells import ID, MAYBE_ID, is_missing, is_number, key, number, spelt
from hdpower.files.choices import Reading

type Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    """What a parser must be told of a text table."""

    separator: str
    escape: str | None  # what stands before a quote within a cell, unless that is doubled
    names: list[str]  # of the columns; blank if there is no header
    start: int  # the number of lines above the data
    comma: bool  # whether the decimal mark is a comma
    mark_is_known: bool  # whether it was stated, or some cell can be read in only one way


def layout_of(lines: list[str], reading: Reading, separator: str = "") -> Layout:
    """The layout of a table that starts with these lines."""
    # R's write.table escapes quotes. A path that ends in a backslash leaves an odd one.
    escaped = [line.replace('\\"', "") for line in lines if '\\"' in line]
    escape = "\\" if escaped and not any(line.count('"') % 2 for line in escaped) else None
    separator = separator or _separator(lines, reading.decimal)
    lines = [line.strip() for line in lines] if separator == " " else lines
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True, escapechar=escape))
    filled = {k: row for k, row in enumerate(rows) if "".join(row).strip()}
    if not filled:
        raise InputError("it is empty.")
    # The first 40 cells of each row show enough, from the first column that holds anything.
    left = min(next(k for k, cell in enumerate(row) if cell.strip()) for row in filled.values())
    seen = {k: [cell.strip() for cell in row[left : left + 40]] for k, row in filled.items()}
    lower = list(seen)[len(seen) // 2 :]
    width = mode(len(rows[k]) for k in lower)
    top = _top_row(seen, [seen[k] for k in lower if len(rows[k]) == width], separator == " ")
    body = [seen[k] for k in seen if k > top]

    comma = has_decimal_comma(body or [seen[top]], separator, reading.decimal)
    with_point, with_comma = _readable(body)
    is_known = reading.decimal != "auto" or with_point != with_comma
    # R's write.table leaves out the name of its column of row names.
    is_short = {len(rows[k]) - 1 for k in seen if k > top} == {len(rows[top])}
    is_short = is_short and rows[lower[-1]][-1] != ""
    has_header = reading.header
    if has_header is None:
        has_header = is_short or _is_header(seen[top], body, comma)
    if not has_header:
        return Layout(separator, escape, [""] * width, top, comma, is_known)
    names = [spelt(name).removeprefix("# ") for name in rows[top]]
    return Layout(separator, escape, ["", *names] if is_short else names, top + 1, comma, is_known)


def _separator(lines: list[str], decimal: str) -> str:
    """Of the marks that most lines hold, the one that sets most numbers free."""
    bare = [re.sub(r'"[^"]*"', "x", line[:2000].replace('\\"', "")) for line in lines]
    bare = [line.strip(" \n") for line in bare if line.strip()]
    lower = bare[len(bare) // 2 :]
    marks = [mark for mark in "\t;|, " if 2 * sum(mark in line for line in lower) > len(lower) - 1]
    if marks == [","] and all(map(is_number, bare[1:])) and decimal != "point":
        if decimal == "comma" or any(re.search(r",0\d|^-0,|^[^,]*$", line) for line in bare[1:]):
            return ";"
        if "," not in bare[0]:
            raise InputError(f"is {bare[-1]!r} one number or two? Set `decimal` to comma or point.")

    def merit(mark: str) -> tuple[bool, int, int]:
        numbers = sum(is_number(cell.strip()) for line in lower[:9] for cell in line.split(mark))
        return mark != " ", numbers, sum(mark in line for line in bare)

    return max(marks, key=merit, default=";")


def _top_row(rows: dict[int, list[str]], typical: Rows, spaced: bool) -> int:
    """The first row with a word above every column or else, the first that is not a title."""
    columns = list(zip(*typical, strict=True))
    filled = [k for k, column in enumerate(columns) if any(column)]
    numeric = [k for k in filled if any(map(is_number, columns[k]))]
    worded = []
    for place, row in rows.items():
        if 2 * sum(is_number(row[k]) for k in numeric if k < len(row)) > len(numeric):
            break
        if len(row) == len(columns) - 1 and (spaced or 0 not in numeric):
            row = ["", *row]
        if all(k < len(row) and row[k] for k in filled[1:]) and not any(map(is_number, row)):
            worded.append(place)
    if worded:
        return worded[0 if filled[1:] else -1]
    return min(
        (
            place
            for place, row in rows.items()
            if 2 * sum(map(bool, row)) > len(filled)
            or (len(row) > 1 and (is_number(row[0]) or is_missing(row[0])))
        ),
        default=min(rows),
    )


def _is_header(row: list[str], body: Rows, comma: bool) -> bool:
    """Whether a row holds names. Numbers are data, unless they are unlike those below them."""
    if not (places := [k for k, cell in enumerate(row) if is_number(cell)]):
        return not all(map(is_missing, row))
    body = [cells for cells in body if len(cells) >= len(row)] or [row]
    heads_an_index = not row[0] and (row[1] == body[0][0] or not number(body[0][0], comma) % 1 > 0)
    if heads_an_index or ID.fullmatch(key(row[0])) or MAYBE_ID.fullmatch(key(row[0])):
        return True
    words = sum(
        is_number(below) and not (is_number(cell) or is_missing(cell))
        for cell, below in zip(row, body[0], strict=False)
    )
    whole_above_decimals = sum(
        row[k].isdigit() and not any(cells[k].isdigit() for cells in body) for k in places
    )
    counts_up = [row[k] for k in places] == [str(k) for k in range(len(places))]  # pandas's names
    first, *rest = ([number(cells[k], comma) for k in places] for cells in (row, *body))
    low = np.min(rest, axis=0)
    high = np.max(rest, axis=0)
    is_far = np.mean((first > 3 * high - 2 * low) | (first < 3 * low - 2 * high)) > 0.5
    if words > 1 or (words and is_far) or (counts_up and whole_above_decimals):
        return True
    # Wavelengths, years and doses are in order, as the rows below them are not.
    steps = np.diff(first)
    in_order = (np.all(steps > 0) or np.all(steps < 0)) and np.any(np.diff(rest) * steps <= 0)
    is_scale = len(first) >= 10 or (len(first) > 2 and (counts_up or whole_above_decimals > 1))
    is_outlier = is_far and len(rest) >= 8 and len(first) > 1
    if words or not row[0] or (in_order and (is_scale or is_far)) or is_outlier:
        raise InputError(f"the row {some(row, 4)} may be names or data. Set `header` to yes or no.")
    return False


def _readable(body: Rows) -> tuple[set[str], set[str]]:
    """The cells with a mark that are numbers with a decimal point, and with a decimal comma."""
    marked = [cell for row in body for cell in row if "," in cell or "." in cell][:1000]
    with_point = {cell for cell in marked if not np.isnan(number(cell))}
    return with_point, {cell for cell in marked if not np.isnan(number(cell, comma=True))}


def has_decimal_comma(body: Rows, separator: str, decimal: str) -> bool:
    """Whether decimals have a comma. Cells that can be read in one way decide for the rest."""
    if decimal != "auto":
        return decimal == "comma"
    with_point, with_comma = _readable(body)
    if with_point != with_comma:
        return len(with_comma) > len(with_point)
    wholes = {k for row in body for k, cell in enumerate(row) if re.fullmatch(r"-?\d{2,3}", cell)}
    for k, cell in ((k, cell) for row in body for k, cell in enumerate(row) if cell in with_point):
        if (separator != ";") if "," in cell else (separator in ";\t" and k in wholes):
            raise InputError(f"the mark in {cell!r} may part decimals or thousands. Set `decimal`.")
    return separator == ";" and not any("." in cell for cell in with_point)
