"""Kinds of setting. Each one parses a user's value, and `str` of it says what it accepts."""

import dataclasses
import functools
import math
import numbers
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from hdpower.errors import InputError, quote, suggest

T = TypeVar("T")
DECIMAL = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
LARGEST = 1e30  # Fourth powers of values, and of their reciprocals, stay within float64.


def _refusal(value: object, kind: object) -> InputError:
    advice = ""
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d[\d.]*([, ]\d+)+", value):
        advice = " Write 1000 or 0.5, without a comma or space, and a list as [1, 2]."
    elif isinstance(value, str) and value.endswith("%"):
        advice = " Write a share as 0.05, not 5%."
    elif isinstance(value, str) and re.search(r"10 ?(\^|\*\*)|^\d+ ?[kKM]$", value):
        advice = " Write a large or small number as 1e6 or 5e-2."
    elif isinstance(value, str) and re.fullmatch(r"[\d.e]+(\s*,\s*[\d.e]+)+,?", value):
        advice = " Write a list as [1, 2]."
    elif isinstance(value, str) and re.fullmatch(r"\d+ ?(:|-|\.\.+|to) ?\d+(:\d+)?", value):
        advice = " Write a range as {from: 1, to: 1000, points: 7}."
    elif isinstance(value, list):
        advice = " Give one value here, not a list."
    return InputError(f"expected {kind}, got {quote(value)}.{advice}")


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def as_number(value: Any) -> Any:
    """The number that a text spells in decimal, or else the value itself.

    >>> [as_number(text) for text in ("1e3", "010", "1_000", "-.5", "1,000", "nan")]
    [1000.0, 10, 1000, -0.5, '1,000', 'nan']
    """
    if not isinstance(value, str) or len(value) > 100:
        return value
    text = value.strip().replace("−", "-")
    if re.fullmatch(r"[-+]?\d+(_\d{3})*", text):
        return int(text)
    return float(text) if DECIMAL.fullmatch(text) else value


@dataclass(frozen=True)
class Number:
    """A real number in an interval; `ends` says which of its ends belong to it."""

    low: float = -LARGEST
    high: float = LARGEST
    ends: str = "[]"

    def __call__(self, value: Any) -> float:
        value = as_number(value)
        if not _is_number(value) or not self.low <= value <= self.high:
            raise _refusal(value, self)
        if (value == self.low and self.ends[0] == "(") or (
            value == self.high and self.ends[1] == ")"
        ):
            raise _refusal(value, self)
        return float(value) + 0.0  # -0.0 becomes 0.0, so that both name the same cell

    def __str__(self) -> str:
        return f"a number in {self.ends[0]}{self.low:g}, {self.high:g}{self.ends[1]}"


POSITIVE = Number(1 / LARGEST)


@dataclass(frozen=True)
class Whole:
    """A whole number, such as 1000 or 1e3."""

    low: int
    high: float = math.inf
    counts = True
    """Whether the points of a range are rounded to whole numbers."""

    def __call__(self, value: Any) -> int:
        value = as_number(value)
        if isinstance(value, float) and math.isfinite(value):
            # numpy's geomspace gives 99.99999999999997 for 100.
            value = round(value) if math.isclose(value, round(value), rel_tol=1e-14) else value
        if not _is_number(value) or not self.low <= value <= self.high or value % 1 != 0:
            raise _refusal(value, self)
        return int(value)

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"a whole number from {self.low}"
        return f"a whole number from {self.low} to {int(self.high):,}"


@dataclass(frozen=True)
class CountOrAll:
    """A number of coordinates, or `all`."""

    counts = True

    def __call__(self, value: Any) -> int | str:
        if isinstance(value, str) and value.strip().lower() == "all":
            return "all"
        try:
            return Whole(1)(value)
        except InputError:
            raise _refusal(value, self) from None

    def __str__(self) -> str:
        return "a whole number from 1, or all"


class Choice:
    """One of a few names, in any letter case."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def __call__(self, value: Any) -> str:
        if isinstance(value, str) and value in self.names:
            return str(value)
        spellings = {plain(name): name for name in self.names}
        if isinstance(value, str) and plain(value) in spellings:
            return spellings[plain(value)]
        raise InputError(f"{quote(value)} is not known. {suggest(value, self.names)}")

    def __str__(self) -> str:
        return ", ".join(self.names)


@dataclass(frozen=True)
class Flag:
    """True or false."""

    def __call__(self, value: Any) -> bool:
        return Choice("true", "false", "yes", "no")(str(value)) in ("true", "yes")

    def __str__(self) -> str:
        return "true, false"


@dataclass(frozen=True)
class Text:
    """One line of text."""

    what: str = "text"

    def __call__(self, value: Any) -> str:
        if value is None or isinstance(value, list | dict):
            raise _refusal(value, self)
        text = " ".join(str(value).replace("\t", " ").splitlines()).strip()
        if re.search(r"[\x00-\x1f\ud800-\udfff]", text):
            raise InputError(
                f"{quote(text)} holds a control character. Put text with a \\ in single quotes."
            )
        if len(text) > 1000:
            raise InputError("the text is longer than 1,000 characters.")
        return text

    def __str__(self) -> str:
        return self.what


@dataclass(frozen=True)
class Names:
    """Columns by name or number: a list, or text with commas between them."""

    def __call__(self, value: Any) -> tuple[str, ...]:
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        if value is None or not items:
            raise _refusal(value, self)
        return tuple(map(Text(str(self)), items))

    def is_one(self, value: list[Any]) -> bool:
        return not any(isinstance(item, list) for item in value)

    def __str__(self) -> str:
        return "a list of columns"


def plain(name: str) -> str:
    """A name without the differences in case and spacing that people do not mean.

    >>> plain(" MMD-Fuse")
    'mmd_fuse'
    """
    return re.sub(r"[\s-]+", "_", name.strip().lower())


@dataclass(frozen=True)
class Option:
    """One setting of a family, a statistic or a study."""

    default: Any
    kind: Callable[[Any], Any]
    meaning: str = ""

    def sweeps(self, value: Any) -> bool:
        """Whether the value is a list of values to try, and not one value that is a list."""
        return isinstance(value, list) and not getattr(self.kind, "is_one", lambda _: False)(value)

    def parse(self, key: str, value: Any) -> Any:
        try:
            return self.kind(value)
        except InputError as error:
            raise InputError(f"{key}: {error}", key) from None


def option[T](default: T, kind: Callable[[Any], Any], meaning: str) -> T:
    """Declare a dataclass field as a setting that users may give."""
    return dataclasses.field(default=default, metadata={"option": Option(default, kind, meaning)})


def options_of(record: Any) -> dict[str, Option]:
    """The settings that a dataclass, or an instance of one, declares, in order."""
    return _options_of(record if isinstance(record, type) else type(record)).copy()


@functools.lru_cache(maxsize=256)
def _options_of(cls: Any) -> dict[str, Option]:
    return {f.name: f.metadata["option"] for f in dataclasses.fields(cls) if f.metadata}
