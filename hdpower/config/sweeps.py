"""The values that one setting takes: a value, a rule or a range, or a list of those."""

import itertools
import math
import re
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction
from typing import Any

from hdpower.config.document import Document
from hdpower.config.syntax import Where
from hdpower.core.expressions import Expression
from hdpower.errors import InputError, quote
from hdpower.options import DECIMAL, POSITIVE, Number, Option, Whole, plain

MOST_ROWS = 100_000
MOST_POINTS = 10_000
SIZES = ("n", "m", "d")
_EVEN = {"from", "to", "step"}
_GEOMETRIC = {"from", "to", "points"}
_MISTYPED_RANGE = re.compile(rf"{DECIMAL.pattern} *[-−] *{DECIMAL.pattern}")
"""0.1-0.5 is more likely meant as a range than as −0.4."""

type Sweeps = Mapping[str, list[Any]]
"""The values to try, for each of some settings."""


def read_sweep(
    document: Document,
    where: Where,
    key: str,
    option: Option,
    value: Any,
    names: Collection[str] = (),
) -> list[Any]:
    """The values of a setting. A number among them may be a rule in `names`."""
    with document.at(*where, plain(key)):
        if not option.sweeps(value):
            return _values_of(key, option, value, names)
        if not value:
            raise InputError(f"{key}: the list is empty. Give it a value.")
    values = []
    for position, item in enumerate(value):
        try:
            values += _values_of(key, option, item, names)
            if len(values) > MOST_ROWS:
                raise InputError(f"{key} has more than the limit of {MOST_ROWS:,} values.")
        except InputError as error:
            with document.at(*where, plain(key), position):
                raise InputError(str(error)) from None
    return values


def _values_of(key: str, option: Option, item: Any, names: Collection[str]) -> list[Any]:
    """The points of a range, or else the one value or rule."""
    if isinstance(item, dict) and _is_range(option, item):
        return [option.parse(key, point) for point in _range(key, item, option)]
    if isinstance(item, str) and _takes_numbers(option) and not _MISTYPED_RANGE.fullmatch(item):
        return [_value_or_rule(key, option, item, names)]
    return [option.parse(key, item)]


def _value_or_rule(key: str, option: Option, text: str, names: Collection[str]) -> Any:
    """A rule in the sizes, or the value of a text that needs none of them."""
    own_names = getattr(option.kind, "own_names", ())  # A bandwidth applies d and medians itself.
    known = list(dict.fromkeys([*names, *own_names]))
    rule = Option(None, lambda own: Expression.read(own, known)).parse(key, text)
    if rule and own_names and rule.names <= set(own_names):
        return option.parse(key, text)
    is_arithmetic = re.search(r"[*/^(.]", text) or hasattr(option.kind, "takes_anything")
    if not (rule and is_arithmetic):
        try:
            return option.parse(key, text)  # A pilot's column may be named d, or n-3.
        except InputError:
            seems_a_rule = names and re.search(r"\(|(?<![a-z])[dnm](?![a-z])", text.lower())
            if not (rule or seems_a_rule):
                raise
    if not rule:
        raise InputError(
            f"{key}: a rule is made of numbers, {', '.join(known)}, + - * / ^, brackets, sqrt, "
            f"log, exp, floor and ceil, as in 2*sqrt({min(names)}) + 1. Got {quote(text)}.",
            key,
        )
    return rule if rule.names else option.parse(key, rule.at())


def _takes_numbers(option: Option) -> bool:
    """Whether an option takes a number in some form. A plug-in's is of its default's kind."""
    numeric = isinstance(option.default, int | float) and not isinstance(option.default, bool)
    is_bandwidth = hasattr(option.kind, "own_names")
    return numeric or is_bandwidth or isinstance(option.kind, Number) or _counts(option)


def _counts(option: Option) -> bool:
    return hasattr(option.kind, "counts")


def _is_range(option: Option, given: Mapping[str, Any]) -> bool:
    """Whether a mapping is meant as a range, and not as one value such as a pilot's `where`."""
    return _takes_numbers(option) or set(map(plain, given)) in (_EVEN, _GEOMETRIC)


def _range(key: str, given: Mapping[str, Any], option: Option) -> list[float]:
    parts = {plain(name): value for name, value in given.items()}

    def part(name: str, kind: Number | Whole) -> Any:
        return Option(None, kind).parse(name, parts[name])

    try:
        if set(parts) == _EVEN:
            return _evenly(part("from", Number()), part("to", Number()), part("step", Number()))
        if set(parts) != _GEOMETRIC:
            raise InputError(f"this one has {quote(', '.join(given))}.")
        first, last = part("from", POSITIVE), part("to", POSITIVE)
        points = part("points", Whole(1 if first == last else 2, MOST_POINTS))
    except InputError as error:
        raise InputError(
            f"{key}: a range is {{from: 0, to: 1, step: 0.1}}, or else geometric as "
            f"{{from: 1, to: 1000, points: 7}}; {error}",
            error.key,
        ) from None
    values = [first * (last / first) ** (k / max(points - 1, 1)) for k in range(points)]
    return [round(value) if _counts(option) else float(f"{value:.12g}") for value in values]


def _evenly(first: float, last: float, step: float) -> list[float]:
    """Evenly spaced values, found in decimals so that three steps of 0.1 make 0.3."""
    start, stop, stride = (Fraction(str(number)) for number in (first, last, abs(step)))
    if abs(stop - start) >= MOST_POINTS * stride:
        raise InputError(f"a step of {step:g} gives more than {MOST_POINTS:,} points.", "step")
    if stop < start:
        stride = -stride
    return [float(start + k * stride) for k in range((stop - start) // stride + 1)]


def with_rules_applied(
    settings: Mapping[str, Any], options: Mapping[str, Option], sizes: Mapping[str, int]
) -> dict[str, Any]:
    """The settings, with each rule replaced by its value at these sizes."""
    values = dict(settings)
    for key, rule in settings.items():
        if not isinstance(rule, Expression):
            continue
        if "d" in rule.names and "d" not in sizes:
            raise InputError(f"{key}: {rule} needs d. Add it, as in `d: [1, 10, 100]`.", key)
        value: Any
        if not rule.names <= sizes.keys():  # A median is left in it.
            value = rule.substituted(**sizes)
        else:
            value = rule.count(**sizes) if _counts(options[key]) else rule.at(**sizes)
        try:
            values[key] = options[key].parse(key, value)
        except InputError as error:
            where = " and ".join(f"{k} = {sizes[k]:,}" for k in sorted(rule.names & sizes.keys()))
            raise InputError(f"{error} That is {rule} at {where}.", key) from None
    return values


def combinations(sweeps: Sweeps) -> Iterator[dict[str, Any]]:
    """Every choice of one value for each setting."""
    for values in itertools.product(*sweeps.values()):
        yield dict(zip(sweeps, values, strict=True))


def count_of(sweeps: Sweeps) -> int:
    """The number of `combinations`."""
    return math.prod(map(len, sweeps.values()))
