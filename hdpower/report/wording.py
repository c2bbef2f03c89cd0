"""Settings, divergences and quantities in words."""

import contextlib
import dataclasses
import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from hdpower.core.expressions import Expression, Product
from hdpower.core.test import Test
from hdpower.errors import InputError
from hdpower.families import FAMILIES
from hdpower.families.family import DIVERGENCE_KEYS
from hdpower.report.markup import joined, number, one_line, raised, with_maths
from hdpower.report.panels import Panel
from hdpower.results.frame import LABELS, Line, Results
from hdpower.statistics import TESTS

_PHRASES = {
    "kernel": "{} kernel",
    "metric": "{} metric",
    "calibration": "{} calibration",
    "estimator": "{}",
    "level": "level {}",
    "adjusted": "{}",
    "permutations": "{} permutations",
}
_SURNAMES = "Aitchison Euclidean Gaussian Gower Hellinger Jaccard Laplace Manhattan"
_SPELLINGS = {name.lower(): name for name in _SURNAMES.split()}
_SPELLINGS |= {"braycurtis": "Bray–Curtis", "chi2": "χ²", "two_stage": "two-stage"}
_SYMBOLS = {"sigma": "σ", "kl": "KL", "mi": "MI"}
_MEDIANS = {"median": "median", "median_l1": "L1 median", "median_l2": "L2 median"}


def reworded(results: Results, math: bool, change: Callable[[str], str] = str) -> Results:
    """The table with each text on one line, and changed. With `math`, $...$ can be a formula."""

    def worded(key: str, cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        text = change(one_line(cell))
        return with_maths(text) if math and key in ("title", *LABELS) else text

    lines = tuple(
        dataclasses.replace(line, cells={k: worded(k, cell) for k, cell in line.cells.items()})
        for line in results.lines
    )
    return dataclasses.replace(results, lines=lines, title=str(worded("title", results.title)))


@functools.cache
def _built_in(statistic: str) -> Test | None:
    """The built-in test of this name, for what it declares about itself."""
    return TESTS[statistic].build() if statistic in TESTS else None


def knows_the_alternative(line: Line) -> bool:
    """Whether a line's test reads the true likelihood ratio, so that ranking it would be unfair."""
    test = _built_in(line.text("statistic"))
    return bool(test and test.needs().log_ratios)


def is_pilot(line: Line) -> bool:
    return line.text("family") == "pilot"


def symbol(key: str) -> str:
    """A setting's name, as a reader knows it."""
    return _SYMBOLS.get(key, key)


def option_of(key: str) -> str:
    """A test's option without the prefix that it gets where a family has one of that name."""
    return key.removeprefix("test_")


def setting(key: str, text: str, family: str = "") -> str:
    """One setting in words.

    >>> setting("kernel", "laplace"), setting("bandwidth", "2*median"), setting("shift", "1.0")
    ('Laplace kernel', 'γ = 2 × median', 'shift = 1')
    """
    key = option_of(key)
    if key == "statistic":
        test = _built_in(text)
        return test.title if test and test.title else text
    if key == "bandwidth" and (product_of(text) or _rule(text)):  # A plug-in's may be anything.
        return f"γ = {value(text)}"
    if key == "standardise" and text in ("True", "False"):
        return "standardised" if text == "True" else "not standardised"
    if key in _PHRASES:
        return _PHRASES[key].format(_SPELLINGS.get(text, text))
    return f"{divergence_name(family) if key == 'divergence' else symbol(key)} = {value(text)}"


def value(text: str) -> str:
    """A setting's value, which may be a number, a rule or a word.

    >>> value("1000.0"), value("2*n"), value("60 - n"), value("all")
    ('1,000', '2 n', '60 − n', 'all')
    """
    product = product_of(text)
    if product:
        return typeset(*product)
    return text.replace("-", "−") if _rule(text) else text


def _rule(text: str) -> Expression | None:
    """The rule in a table's cell, if it holds one in the spelling that tables use."""
    with contextlib.suppress(InputError):
        rule = Expression.read(text, ["d", "n", "m", *_MEDIANS])
        if rule and rule.names and text in (rule.text, f"{rule.text}^1"):
            return rule
    return None


@functools.lru_cache(maxsize=1024)
def product_of(text: str) -> Product | None:
    """The factor and powers in a cell that holds a number or a product, such as 2*d^0.5."""
    try:
        return (float(text), {}) if math.isfinite(float(text)) else None
    except ValueError:
        rule = _rule(text)
        return rule.product if rule else None


def typeset(factor: float, powers: Mapping[str, float]) -> str:
    """A product as a reader would write it."""
    terms = [] if factor == 1 and powers else [number(factor, 6)]
    median = ""
    for name, power in powers.items():
        ratio = Fraction(power).limit_denominator(8)
        exponent = str(ratio) if math.isclose(ratio, power) else f"{power:g}"
        if name in _MEDIANS and power == 1:
            median = _MEDIANS[name]
        else:
            terms.append(name if power == 1 else raised(name, exponent))
    return joined(" × ", " ".join(terms), median)


def with_median_named(options: Mapping[str, str]) -> dict[str, str]:
    """A test's options, with `median_l1` for the median that the Laplace kernel takes."""
    if "bandwidth" in options and (options.get("metric") or options.get("kernel")) == "laplace":
        return {**options, "bandwidth": re.sub(r"\bmedian\b", "median_l1", options["bandwidth"])}
    return dict(options)


def divergence_name(family: str) -> str:
    """KL or MI, as the family's problem has it."""
    known = family in FAMILIES
    return symbol(DIVERGENCE_KEYS[FAMILIES[family].problems[0]]) if known else "divergence"


@dataclass(frozen=True)
class Divergence:
    """A panel's divergence in words. It is `unfair` if it changes with d."""

    text: str = ""
    unfair: bool = False


def divergence_of(panel: Panel) -> Divergence:
    """What a panel's divergence is, and whether it stays so along its curves."""
    lines = panel.lines
    name, *others = {divergence_name(line.text("family")) for line in lines}
    if lines[0].text("solved_for") not in ("", "n") or panel.x == "divergence" or others:
        return Divergence()
    values = [line["divergence"] for line in lines]
    if not all(map(math.isfinite, values)):
        return Divergence("divergence unknown" if panel.x == "d" else "")
    if max(values) == 0:
        return Divergence(f"no effect: {name} = 0")
    if _is_constant(lines):
        where = " at every d" if panel.x == "d" else ""
        return Divergence(f"{name} = {number(min(values))}{where}")
    span = f"from {number(min(values))} to {number(max(values))}"
    if panel.x == "d" and not all(map(_is_constant, panel.curves.values())):
        return Divergence(f"unfair: {name} changes with d, {span}", unfair=True)
    return Divergence(f"{name} {span}")


def _is_constant(lines: Sequence[Line]) -> bool:
    values = [line["divergence"] for line in lines]
    return math.isclose(min(values), max(values), rel_tol=1e-6)


def quantity(kind: str, lines: Sequence[Line]) -> str:
    """The name of what some lines measure."""
    if kind == "solve":
        key = symbol(lines[0].text("solved_for"))
        units, *others = {line.notes.get("units") for line in lines}
        if key == "n" and units and not others:
            key = f"n, {units},"
        if all(line.text("status") == "best" for line in lines):
            return f"{key} of the most power"
        return f"{key} for power {lines[0]['target_power']:g}"
    if kind == "power":
        return "size" if all(line.has_no_effect for line in lines) else "power"
    name, *other_names = {line.text("statistic") for line in lines}
    if other_names:
        return "statistic"
    test = _built_in(name)
    return setting("statistic", name) + ("²" if test and test.is_square else "")


def answer(line: Line, digits: int = 3) -> tuple[str, str]:
    """What `solve` found, and in brackets how sure that is.

    >>> answer(Line({"estimate": 40, "estimate_low": 18, "estimate_high": math.inf}))
    ('40', '(18 to ∞)')
    """
    estimate, low, high = (number(line[f"estimate{end}"], digits) for end in ("", "_low", "_high"))
    if line.status == "exceeded":
        return f"≤ {estimate}", ""
    if line.status == "reached":
        return estimate, "" if "?" in (low, high) else f"({low} to {high})"
    if math.isfinite(line["estimate_low"]):
        return "not reached", f"(at least {low})"
    best = line["best_power"]
    return "not reached", f"(power {number(best, 2)})" if math.isfinite(best) else ""


def methods(results: Results) -> list[str]:
    """The paragraphs for a methods section that came with a table."""
    return list(dict.fromkeys(n.notes["methods"] for n in results.lines if "methods" in n.notes))


def intervals(results: Results, lines: Sequence[Line]) -> str:
    """What the intervals of these lines cover."""
    if not any(map(is_pilot, lines)):
        return "95% intervals"
    which = "include" if results.covers_pilot else "leave out"
    return f"95% intervals, which {which} the pilot's own error"
