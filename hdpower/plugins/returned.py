"""What a user's function returned, as floats, or else a PluginError that says what is wrong."""

import math
import numbers
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError, quote
from hdpower.files.frames import as_array, check_range
from hdpower.plugins.code import PluginError


def _wrong(name: str, value: Any, expected: str) -> PluginError:
    got = f"an array of shape {value.shape}" if getattr(value, "ndim", 0) else quote(value)
    return PluginError(f"{name} returned {got}, not {expected}")


def _scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value


def number(name: str, value: Any) -> float:
    """One finite number."""
    value = _scalar(value)
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        advice = (
            " (a whole test is declared with hdpower.pvalue)" if hasattr(value, "pvalue") else ""
        )
        raise _wrong(name, value, "one finite number" + advice)
    return float(value)


def statistic_and_pvalue(name: str, value: Any) -> tuple[float, float]:
    """Both numbers, from a p-value, a pair or a result like scipy's. No statistic gives NaN."""
    if hasattr(value, "pvalue"):
        value = getattr(value, "statistic", math.nan), value.pvalue
    is_pair = isinstance(value, tuple) and len(value) == 2
    statistic, pvalue = map(_scalar, value if is_pair else (math.nan, value))
    if (
        not isinstance(pvalue, numbers.Real)
        or isinstance(pvalue, bool)
        or not 0 <= float(pvalue) <= 1
    ):
        raise _wrong(name, pvalue, "one p-value from 0 to 1")
    return float(statistic) if isinstance(statistic, numbers.Real) else math.nan, float(pvalue)


def array(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    """Real numbers of that shape, which may be sparse or true and false."""
    found = value.toarray() if hasattr(value, "toarray") else value
    try:
        found = np.asarray(found)
    except ValueError:
        found = np.asarray(None)
    if found.shape != shape or found.dtype.kind not in "biuf":
        raise _wrong(name, found if found.ndim else value, f"real numbers of shape {shape}")
    return np.asarray(found, np.float64)


def finite(name: str, values: Floats) -> Floats:
    """The values, after checking that all are finite."""
    if not np.isfinite(values).all():
        raise PluginError(f"{name} returned {values[~np.isfinite(values)][0]} among its values")
    return values


def similarities(name: str, value: Any, rows: int) -> Floats:
    """A square matrix. Its diagonal is ignored, so 1 / distance will do."""
    matrix = array(name, value, (rows, rows))
    if not np.isfinite(matrix).all():
        return finite(name, np.where(np.eye(rows, dtype=bool), 0.0, matrix))
    return matrix


def points(name: str, which: str, data: Any, rows: int, columns: int | None) -> Floats:
    """A family's x or y, of that shape. With no `columns` it may have any width."""
    try:
        values = check_range(as_array(data))
    except InputError as error:
        fault = str(error).partition(". ")[0].rstrip(".").replace("is missing", "is NaN")
        raise PluginError(f"{name} returned bad data. {which}: {fault}") from None
    expected = rows, columns or values.shape[1]
    if values.shape != expected:
        raise PluginError(f"{name} returned {which} of shape {values.shape}, not {expected}")
    return values
