"""Turn the rows of a text table into numbers."""

from collections.abc import Callable, Sequence

import numpy as np

from hdpower.arrays import Floats
from hdpower.data.layout import Layout, is_number, rows
from hdpower.data.table import bad_cell, is_missing
from hdpower.errors import InputError, quote
from hdpower.options import LARGEST, plain

_SUMMARIES = ("total", "totals", "grand_total", "sum", "mean", "average")
# Swapping the marks makes a point among decimal commas an error, not a guess.
_SWAP_MARKS = str.maketrans(",.", ".,")


def read_cells(
    lines: Sequence[str], layout: Layout, places: list[int], label: int | None, source: str
) -> tuple[Floats, tuple[str, ...]]:
    """The numbers in the columns at `places`, and the labels in the column `label`."""
    values, labels = _at_once(lines, layout, places, label) or _row_by_row(
        lines, layout, places, label, source
    )
    return values, tuple(text.strip().casefold() for text in labels)


def _at_once(
    lines: Sequence[str], layout: Layout, places: list[int], label: int | None
) -> tuple[Floats, list[str]] | None:
    """The quick way, which gives up on a table with any irregular row."""
    swap = _SWAP_MARKS if layout.decimal_comma else {}
    if swap and layout.separator == ",":
        return None
    texts: dict[int, list[str]] = {k: [] for k in set(range(layout.width)) - set(places)}

    def keeper(kept: list[str]) -> Callable[[str], float]:
        def keep(cell: str) -> float:
            kept.append(cell.translate(swap))
            return 0.0

        return keep

    body = (line for line in lines[layout.preamble :] if line.strip(layout.separator + " \n"))
    try:
        values = np.loadtxt(
            (line.translate(swap) for line in body) if swap else body,
            delimiter=layout.separator.strip(" ") or None,
            comments=None,
            quotechar='"',
            converters={k: keeper(kept) for k, kept in texts.items()},
            ndmin=2,
        )
    except ValueError:
        return None
    labels = [] if label is None else texts[label]
    if values.shape[1] != layout.width or not -LARGEST <= values.min() <= values.max() <= LARGEST:
        return None
    # Quotes that span lines or follow a space are left to the csv module.
    if any("\n" in text or '"' in text for kept in texts.values() for text in kept):
        return None
    if any(map(_is_unlabelled, labels)) or any(map(_is_summary, texts.get(0, ()))):
        return None
    return values.take(places, 1), labels


def _row_by_row(
    lines: Sequence[str], layout: Layout, places: list[int], label: int | None, source: str
) -> tuple[Floats, list[str]]:
    values: list[Floats] = []
    labels = []
    for line, cells in rows(lines, layout.separator):
        if line <= layout.preamble:
            continue
        if any(map(str.strip, cells[layout.width :])):
            raise InputError(
                f"{source}: line {line} has {len(cells)} cells, but most have {layout.width}."
            )
        cells += [""] * (layout.width - len(cells))
        if _is_summary(cells[0]):
            raise InputError(f"{source}: line {line} is a {quote(cells[0])} row. Remove it.")
        where = f"row {len(values) + 1} (line {line})"
        values.append(_numbers(cells, places, layout, source, where))
        if label is not None:
            if _is_unlabelled(cells[label]):
                raise bad_cell(source, where, label, layout.names, cells[label])
            labels.append(cells[label])
    return np.array(values), labels


def _is_summary(cell: str) -> bool:
    return plain(cell).rstrip(":") in _SUMMARIES


def _is_unlabelled(cell: str) -> bool:
    """`none` is a likely name for a control group."""
    return is_missing(cell) and plain(cell) != "none"


def _numbers(cells: list[str], places: list[int], layout: Layout, source: str, row: str) -> Floats:
    marks = (_SWAP_MARKS if layout.decimal_comma else {}) | str.maketrans("−", "-")
    joined = "\0".join(cells[k] for k in places).translate(marks)
    try:
        numbers = np.array(joined.split("\0"), np.float64)
        if "_" not in joined and len(numbers) == len(places) and np.abs(numbers).max() <= LARGEST:
            return numbers
    except ValueError:
        pass
    values = []
    for k in places:
        text = cells[k].translate(marks).strip()
        if not is_number(text) or "," in text:
            raise bad_cell(source, row, k, layout.names, cells[k].strip())
        if abs(value := float(text)) > LARGEST:
            raise bad_cell(source, row, k, layout.names, value)
        values.append(value)
    return np.array(values)
