"""The cells of a text file, through pandas's reader."""

import csv
import io
import re
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from hdpower.errors import InputError
from hdpower.files.cells import ID, Cells, FeatureMatrix, key, number, places_of
from hdpower.files.choices import Reading
from hdpower.files.frames import matrix_cells, typed_cells
from hdpower.files.layout import layout_of

_WHOLE_LINES = {"sep": "\x1f", "quoting": csv.QUOTE_NONE, "names": [0], "dtype": object}
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d?\d?[.,]\d\d\d")


def text_cells(file: Path | bytes, reading: Reading, separator: str = "") -> Cells:
    """The cells of a file that may be compressed, or of its bytes."""
    import pandas as pd

    def read(**options: Any) -> Any:
        options |= {"header": None, "skip_blank_lines": False, "keep_default_na": False}
        opened = io.BytesIO(file) if isinstance(file, bytes) else file
        return pd.read_csv(opened, encoding=reading.encoding, **options)

    lines = [f"{line}\n" for line in read(nrows=200, **_WHOLE_LINES)[0]]
    if _is_phylip(lines):
        return _phylip_cells([line.split() for line in read(**_WHOLE_LINES)[0][1:] if line.strip()])
    layout = layout_of(lines[: 10 + 2**21 // max(map(len, lines), default=1)], reading, separator)
    reader = read(
        sep=r"\s+" if layout.separator == " " else layout.separator,
        decimal="," if layout.comma else ".",
        escapechar=layout.escape,
        skiprows=layout.start,
        names=range(len(layout.names) + 2),  # Spare columns take what overflows a row.
        converters=dict.fromkeys(_label_columns(layout.names, reading), str),
        na_values=[""],
        skipinitialspace=True,
        low_memory=len(layout.names) < 5000,
        iterator=True,  # Otherwise pandas may read in parallel, with several times the memory.
    )
    with reader:
        frame = reader.read()
    _refuse_stray_quotes(frame, len(layout.names))
    cells = typed_cells(frame, layout.names, layout.comma)
    cells = _without_spare_columns(replace(cells, lines=cells.lines + layout.start))
    if not layout.mark_is_known:
        _refuse_late_marks(cells, layout.comma)
    return cells


def _label_columns(names: list[str], reading: Reading) -> set[int]:
    """The columns to keep as text. As numbers, the IDs 1.10 and 1.1 would be one."""
    places = {k for name in (*reading.stated, "Group") if name for k in places_of(name, names)}
    places |= {k for k, name in enumerate(names) if ID.fullmatch(key(name))}
    return places | {0} if any(names) and not names[0] else places


def _without_spare_columns(cells: Cells) -> Cells:
    width = len(cells.names)
    for k in range(width, cells.numbers.shape[1]):
        texts = cells.texts.pop(k, None)
        filled = np.array(texts) != "" if texts else np.isfinite(cells.numbers[:, k])
        if filled.any():
            raise InputError(f"line {cells.lines[filled.argmax()]} has more than {width} cells.")
    return replace(cells, numbers=cells.numbers[:, :width])


def _refuse_stray_quotes(frame: Any, width: int) -> None:
    """Stop at a cell with a later line that holds a digit and a whole row's separators."""
    swallowed = re.compile(rf"\n(?=[^\n\0]*\d)([^\n\0,;\t|]*[,;\t|]){{{max(width - 1, 1)}}}")
    for k, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O" and swallowed.search("\0".join(map(str, frame[k].dropna().tolist()))):
            raise InputError(f"a stray quote in column {k + 1} makes one cell of several rows.")


def _refuse_late_marks(cells: Cells, comma: bool) -> None:
    """Stop at a cell like 1,125 that was read as thousands, though no other showed the mark."""
    for k in filterfalse(cells.is_text, cells.texts):
        for cell in filter(_TWO_READINGS.fullmatch, cells.texts[k]):
            if abs(number(cell, comma)) >= 1000:
                fault = f"the mark in {cell!r} may part decimals or thousands"
                raise InputError(f"{fault}. Set `decimal`.")


def _is_phylip(lines: list[str]) -> bool:
    """Whether a count of rows is followed by a square of distances, or by its lower half."""
    if len(lines) < 4 or not lines[0].strip().isdecimal() or (rows := int(lines[0])) < 3:
        return False
    return [len(line.split()) for line in lines[1:4]] in ([1, 2, 3], [rows + 1] * 3)


def _phylip_cells(rows: list[list[str]]) -> Cells:
    """A distance matrix as mothur and PHYLIP save it."""
    ids = [row[0] for row in rows]
    lower = [row[1 : k + 1] + ["0"] * (len(rows) - k) for k, row in enumerate(rows)]
    distances = np.array(lower, float)
    return matrix_cells(FeatureMatrix(ids, distances + distances.T, distances=True), ids)
