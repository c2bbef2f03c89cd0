"""From a path or an object to its cells, through the library that knows its format."""

import csv
import importlib
import io
import sys
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hdpower.errors import InputError, suggest
from hdpower.files import biology
from hdpower.files.cells import Cells, FeatureMatrix, check_size, is_number, spelt
from hdpower.files.choices import Reading
from hdpower.files.delimited import text_cells
from hdpower.files.frames import array_cells, as_array, frame_cells, matrix_cells
from hdpower.files.layout import has_decimal_comma

LARGEST_FILE = 2**30
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
_ARCHIVES = (".zip", ".xlsx", ".xlsm", ".qza")


def is_instance(data: Any, module: str, name: str) -> bool:
    """Whether an object has a type, without importing a library that the caller never used."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def is_pandas(data: Any) -> bool:
    """Whether an object is a DataFrame or a Series."""
    return is_instance(data, "pandas", "DataFrame") or is_instance(data, "pandas", "Series")


def object_cells(data: Any, reading: Reading) -> Cells:
    """The cells of an object in memory."""
    if is_pandas(data):
        return frame_cells(data)
    if is_instance(data, "anndata", "AnnData"):
        return biology.anndata_cells(data, reading.layer)
    if is_instance(data, "biom", "Table"):
        return biology.biom_cells(data, reading.rank)
    if is_instance(data, "skbio.stats.distance", "DistanceMatrix"):
        matrix = FeatureMatrix(list(map(spelt, data.ids)), data.redundant_form(), distances=True)
        return matrix_cells(matrix, data.ids)
    # A sparse matrix stays so until its rows are picked, unless it may hold distances.
    if hasattr(data, "tocsr") and data.ndim == 2 and data.shape[0] != data.shape[1]:
        return matrix_cells(FeatureMatrix([""] * data.shape[1], data.tocsr()))
    return array_cells(as_array(data))


def read_cells(path: Path, reading: Reading) -> Cells:
    """The cells of a file, in the format that its suffix names."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of mixed types, and of a workbook's styles
            return _read(path, path.suffix.lower(), reading)
    except InputError:
        raise
    except ImportError:
        raise InputError(_installing(path.suffix.lower())) from None
    except UnicodeError:
        advice = "Set `encoding`, say to cp1252 or utf-16, or save it as CSV UTF-8 or .xlsx."
        raise InputError(f"it is not text in {reading.encoding}. {advice}") from None
    except Exception as error:  # Each format's library has errors of its own for a broken file.
        cause = getattr(error, "strerror", None) or str(error).rpartition("C error: ")[2].strip()
        cause = cause.replace("EOF inside", "unclosed quote in").rstrip(".")
        raise InputError(f"cannot read it: {cause}.") from None


def _read(path: Path, suffix: str, reading: Reading) -> Cells:
    if suffix == ".h5ad":  # It may have any size, since only a part is read.
        return biology.h5ad_cells(path, reading.layer)
    if path.stat().st_size > LARGEST_FILE or _unpacked_size(path, suffix) > LARGEST_FILE:
        raise InputError("it is larger than the limit of 1 GiB, unpacked. Use some of its rows.")
    match suffix:
        case ".npy":
            return array_cells(as_array(np.array(np.lib.format.open_memmap(path, mode="r"))))
        case ".parquet":
            return _parquet_cells(path)
        case ".xlsx" | ".xlsm":
            return _workbook_cells(path, reading)
        case ".qza":
            return biology.qza_cells(path, reading.rank)
        case ".biom":
            return biology.biom_file_cells(path, reading.rank)
    return text_cells(path, reading)


def _unpacked_size(path: Path, suffix: str) -> int:
    """The bytes that an archive holds, counted no further than just past the limit."""
    if suffix in _ARCHIVES:
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    if suffix in _COMPRESSIONS:
        with importlib.import_module(_COMPRESSIONS[suffix]).open(path) as stream:
            return int(stream.seek(LARGEST_FILE + 1))
    return 0


def _installing(suffix: str) -> str:
    """How to get the library for a format."""
    if suffix not in (".qza", ".biom", ".h5ad"):
        return "to read it, run: pip install 'hdpower[parquet]'"
    command = "pip install 'hdpower[bio]'"
    if sys.version_info >= (3, 15):
        return f"it needs h5py, which has no build for Python 3.15 yet. Under 3.14, run: {command}"
    return f"to read it, run: {command}"


def _parquet_cells(path: Path) -> Cells:
    import pandas as pd
    from pyarrow import parquet

    description = parquet.read_metadata(path)
    check_size(description.num_rows, description.num_columns)
    # Without nullable types, a missing value would round a column's long integers.
    return frame_cells(pd.read_parquet(path, dtype_backend="numpy_nullable"))


def _workbook_cells(path: Path, reading: Reading) -> Cells:
    """The cells of a sheet as its user sees them, by way of the text that it would be saved as."""
    import openpyxl

    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, data_only=True)
    sheets = {sheet.title: _sheet_rows(sheet) for sheet in book.worksheets}
    filled = [name for name, rows in sheets.items() if any(map(any, rows))]
    numeric = [a for a in filled if sum(is_number(str(b)) for r in sheets[a][:200] for b in r) > 3]
    found = [reading.sheet] if reading.sheet else numeric or filled
    if len(found) != 1 or found[0] not in sheets:
        raise InputError(f"name one `sheet`, or `metadata_sheet`. {suggest(reading.sheet, sheets)}")
    rows = sheets[found[0]]
    # Only cells of text have a decimal mark. Cells of numbers are written to agree with them.
    texts = [[cell.strip() for cell in row if isinstance(cell, str)] for row in rows]
    comma = has_decimal_comma(texts, "\t", reading.decimal)
    if comma:
        rows = [[str(a).replace(".", ",") if type(a) is float else a for a in row] for row in rows]
    saved = io.StringIO()
    csv.writer(saved, delimiter="\t").writerows(rows)
    stated = replace(reading, encoding="utf-8", decimal="comma" if comma else "point")
    return text_cells(saved.getvalue().encode(), stated, "\t")


def _sheet_rows(sheet: Any) -> list[list[Any]]:
    """The values of a sheet. A cell that is merged over several rows belongs to each."""
    check_size(sheet.max_row, 32 * sheet.max_column)  # openpyxl takes that much more for a cell.
    rows = [list(row) for row in sheet.values]
    for merged in sheet.merged_cells.ranges:
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows
