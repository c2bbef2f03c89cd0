"""What can be solved for: the sample size, or the size of an effect."""

import dataclasses
import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import ClassVar, Self

from hdpower.config.settings import SIZE
from hdpower.config.study import Row
from hdpower.engine import memory
from hdpower.errors import InputError, quote, suggest
from hdpower.families.family import DIVERGENCE_KEYS, Effect, KnownFamily
from hdpower.options import POSITIVE, Number, Option, plain

_USUAL_MOST_N = 5000  # Nearly every answer lies below it, so memory is not sized up beyond it.
_AT_MAX = "that --max allows"
_EVERY_N = range(int(SIZE.high) + 1)
_FARTHEST = 1e24  # An effect is in the data's units, which may be picoamps or bytes.


@dataclass(frozen=True)
class Unknown(ABC):
    """A positive amount with which power grows, between `least` and `most`."""

    key: str
    row: Row
    start: float
    least: float
    most: float
    at_most: str = dataclasses.field(default=_AT_MAX, kw_only=True)
    """What sets `most`, in words that follow "the largest n"."""
    growth: ClassVar[float]
    """Φ⁻¹(power) − Φ⁻¹(level) usually grows as about this power of the amount."""

    @abstractmethod
    def rounded(self, amount: float, up: bool = True) -> float:
        """The nearest amount that can be tried, in that direction if they are far apart."""

    @abstractmethod
    def row_at(self, amount: float) -> Row: ...

    @abstractmethod
    def value(self, amount: float) -> float:
        """The amount as users give it."""

    @abstractmethod
    def columns(self) -> set[str]:
        """The settings that change with the amount."""

    @abstractmethod
    def unlimited(self) -> Self:
        """This unknown, with no limit but the largest amount that can be stated."""

    @property
    def too_low(self) -> str:
        return f"the power is too low even at the largest {self.key} {self.at_most}."

    def allowed(self, amount: float, up: bool = True) -> float:
        return self.rounded(min(max(amount, self.least), self.most), up)


@dataclass(frozen=True)
class SampleSize(Unknown):
    """n, and with it m."""

    room: float | None = None
    """The memory up to which `most` may be raised, unless the user or the data have set it."""
    growth = 0.8  # 1 where noise in many coordinates hides the effect, and 1/2 in a few

    def widened(self) -> SampleSize:
        """With as large an n as memory allows, in steps so coarse that free memory rarely tells."""
        most = self.most
        highest = _most_drawn(self.row)
        while self.room and most < highest:
            larger = min(most * 5 // 4, highest)
            row = self.row_at(larger)
            if memory.bytes_of_row(row) > self.room or not row.cell.family.supports(row.cell.size):
                break
            most = larger
        return dataclasses.replace(self, most=most, room=None)

    def unlimited(self) -> Self:
        return dataclasses.replace(self, most=_most_drawn(self.row))

    def columns(self) -> set[str]:
        return {"n", "m"}

    def rounded(self, amount: float, up: bool = True) -> float:
        return (math.ceil if up else math.floor)(round(amount, 6))

    def row_at(self, amount: float) -> Row:
        return self.row.resized(n=int(amount), m=self.row.m_at(int(amount)))

    def value(self, amount: float) -> float:
        return int(amount) if math.isfinite(amount) else amount


@dataclass(frozen=True)
class Split(SampleSize):
    """n, where m falls as n rises, as in `m: 60 - n`."""


@dataclass(frozen=True)
class EffectSize(Unknown):
    """The strength of a family's parameter, which `key` names or else stands for its divergence."""

    parameter: str
    effect: Effect
    growth = 1.6  # twice that of n

    def unlimited(self) -> Self:
        return dataclasses.replace(self, most=_strongest(self.effect))

    def columns(self) -> set[str]:
        return {self.parameter, "divergence"}

    def rounded(self, amount: float, up: bool = True) -> float:
        return float(f"{amount:.4g}")

    def row_at(self, amount: float) -> Row:
        value = float(f"{self.effect.at(amount):.12g}")
        return self.row.with_value(self.parameter, value)

    def value(self, amount: float) -> float:
        if math.isinf(amount):
            return self.effect.limit
        cell = self.row_at(amount).cell
        if self.key == self.parameter:
            return float(cell.family.settings()[self.key])
        return float(f"{cell.family.divergence(cell.size.d):.6g}")


def sample_size(row: Row, up_to: float | None, room: float) -> SampleSize:
    """n from the least at which the test is defined to the most that data and memory allow.

    Without `up_to` that is 5,000 at first, which `widened` lifts.
    """
    if following := row.following_n():
        key, rule = following.popitem()
        raise InputError(f"with `{key}: {rule}`, power need not grow with n. Give a number.")
    unknown = SampleSize("n", _without_rule(row, "n"), 0, 0, 0)
    family, size = row.cell.family, row.cell.size
    fewest = family.least_n(max(row.test.fewest_units(row.cell.design), 2))
    if row.m_at(fewest + 1000) < row.m_at(fewest):
        return _split(unknown.row, fewest, room)
    least = max(fewest, bisect_left(_EVERY_N, min(fewest, row.m_at(_EVERY_N[-1])), key=row.m_at))
    rows = family.least_n(row.test.fewest_rows(size.d))
    least = bisect_left(_EVERY_N, rows, least, key=lambda n: n + row.m_at(n))
    # Some calibrations and designs take a few units more than the statistic does.
    least = next((n for n in range(least, least + 8) if _can_run(unknown.row_at(n))), least)
    most = max(_USUAL_MOST_N, least) if up_to is None else Option(None, SIZE).parse("max", up_to)
    if least > most:
        raise InputError(f"{row.test.name} needs n of at least {least} here. Raise --max.")
    smallest = unknown.row_at(least)
    smallest.check()
    memory.refuse_excess(f"{row.test.name} on {smallest.cell}", memory.bytes_of_row(smallest), room)
    if row.is_calculated:
        return SampleSize("n", unknown.row, 64, least, most if up_to else _most_drawn(row))
    sizes = range(least, min(most, _most_drawn(row)) + 1)
    fitting = bisect_left(
        sizes, True, key=lambda n: not family.supports(unknown.row_at(n).cell.size)
    )
    most = least + fitting - 1
    while most > least and memory.bytes_of_row(unknown.row_at(most)) > room:
        most = most * 4 // 5
    most = max(most, least)
    at_most = _AT_MAX if most == up_to else "that memory and data allow"
    start = min(max(least, 16), most)
    if family.divergence(size.d) == 0:
        at_most = "worth trying, since there is no effect"
        return SampleSize("n", unknown.row, start, least, start, at_most=at_most)
    spare = room if up_to is None and fitting == len(sizes) else None
    return SampleSize("n", unknown.row, start, least, most, spare, at_most=at_most)


def _can_run(row: Row) -> bool:
    try:
        row.check()
    except InputError:
        return False
    return True


def _split(row: Row, fewest: int, room: float) -> Split:
    most = bisect_left(_EVERY_N, True, fewest, key=lambda n: row.m_at(n) < fewest) - 1
    if most < fewest or most == _EVERY_N[-1]:
        raise InputError(
            f"m falls as n rises, so give a total that leaves at least {fewest} units for each "
            "group, as in `m: 60 - n`."
        )
    split = Split("n", row, fewest, fewest, most)
    for end in (split.row_at(fewest), split.row_at(most)):
        end.check()
        memory.refuse_excess(f"{row.test.name} on {end.cell}", memory.bytes_of_row(end), room)
    return split


def _most_drawn(row: Row) -> int:
    """The largest n that the row's family can draw, along with its m."""
    most_n, most_m = row.cell.family.most_rows()
    return int(min(most_n, bisect_right(_EVERY_N, most_m, key=row.m_at) - 1))


def effect_size(row: Row, written: str, up_to: float | None = None) -> EffectSize:
    """The search starts from the config's own value, unless that is no effect."""
    family = row.cell.family
    parameters = {key: key for key in (*family.settings(), plain(written)) if family.effect(key)}
    if isinstance(family, KnownFamily):
        parameters[DIVERGENCE_KEYS[row.cell.problem]] = family.effect_key
    key = next((key for key in parameters if plain(key) == plain(written)), None)
    if key is None:
        advice = suggest(written, ["n", *parameters])
        raise InputError(f"{family.name} cannot be solved for {quote(written)}. {advice}")
    if key != parameters[key] and isinstance(family, KnownFamily):
        family.check_divergence(row.cell.size.d)
    effect = family.effect(parameters[key])
    assert effect
    start = effect.strength(family.settings().get(parameters[key], effect.null)) or effect.typical
    most = _strongest(effect)
    if up_to is not None:
        if key == parameters[key]:
            values = Number(min(effect.null, effect.limit), max(effect.null, effect.limit), "()")
            most = min(effect.strength(Option(None, values).parse("max", up_to)), most)
        elif isinstance(family, KnownFamily):
            furthest = family.with_divergence(
                Option(None, POSITIVE).parse("max", up_to), row.cell.size.d
            )
            most = effect.strength(furthest.settings()[parameters[key]])
    row = _without_rule(_without_rule(row, key), parameters[key])
    if family.is_estimated:  # What a pilot can bear, and how it is drawn, depend on its effect.
        cell, test = row.with_value(parameters[key], effect.at(start)).cell.suited_to(row.test)
        row = dataclasses.replace(row, cell=cell, test=test)
        row.check()
    amounts = min(start, most), 1 / _FARTHEST, most
    at_most = "there is" if up_to is None else _AT_MAX
    return EffectSize(key, row, *amounts, parameters[key], effect, at_most=at_most)


def _strongest(effect: Effect) -> float:
    return min(effect.strongest, _FARTHEST if math.isinf(effect.limit) else 1e3)


def _without_rule(row: Row, key: str) -> Row:
    """What is solved for no longer follows anything."""
    return dataclasses.replace(row, rules=tuple(rule for rule in row.rules if rule[0] != key))
