"""Settings, divergences and quantities in words."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from hdpower.core.monomials import Monomial
from hdpower.errors import InputError
from hdpower.families import FAMILIES
from hdpower.families.family import DIVERGENCE_KEYS
from hdpower.report.fits import status
from hdpower.report.markup import number, raised
from hdpower.report.panels import Panel
from hdpower.results.frame import Line, Results

# How the literature writes them. Any other name is shown as it is.
_NAMES = {
    "mmd": "MMD",
    "hsic": "HSIC",
    "dcov": "dCov",
    "dcor": "dCor",
    "mmd_agg": "MMDAgg",
    "hsic_agg": "HSICAgg",
    "mmd_fuse": "MMD-FUSE",
    "mmd_linear": "linear-time MMD",
    "permanova": "PERMANOVA",
    "knn": "k-NN",
    "edge_count": "edge count",
    "generalized_edge_count": "generalized edge count",
    "cross_mmd": "cross-MMD",
    "chen_qin": "Chen–Qin",
    "dcor_t": "dCor t test",
    "braycurtis": "Bray–Curtis",
    "jaccard": "Jaccard",
    "hellinger": "Hellinger",
    "gaussian": "Gaussian",
    "laplace": "Laplace",
    "euclidean": "Euclidean",
    "manhattan": "Manhattan",
}
_PHRASES = {
    "kernel": "{} kernel",
    "metric": "{} metric",
    "estimator": "{}",
    "statistic": "{}",
    "level": "level {}",
    "adjusted": "{}",
    "permutations": "{} permutations",
}
_SYMBOLS = {"sigma": "σ", "kl": "KL", "mi": "MI"}
_RULE = re.compile(r"(?:(?P<factor>[^*]+)\*)?(?:d\^(?P<power>.+)|(?P<median>median(?:_l[12])?))")


@dataclass(frozen=True)
class WrittenRule:
    """A bandwidth of factor × d^power or factor × a median. A number has neither."""

    factor: float
    power: float | None = None
    median: str = ""

    @classmethod
    def parse(cls, text: str) -> WrittenRule | None:
        """The rule in a table's cell, if it is one. A plug-in's `bandwidth` may be anything.

        >>> WrittenRule.parse("2*d^0.5"), WrittenRule.parse("auto")
        (WrittenRule(factor=2.0, power=0.5, median=''), None)
        """
        match = _RULE.fullmatch(text)
        try:
            if not match:
                return cls(float(text))
            power = float(Fraction(match["power"])) if match["power"] else None
            return cls(float(match["factor"] or 1), power, match["median"] or "")
        except ValueError, ArithmeticError:
            return None

    def __str__(self) -> str:
        if self.power is not None:
            return _typeset(Monomial(self.factor, (("d", self.power),)))
        if not self.median:
            return number(self.factor, 6)
        base = re.sub(r"median_l(\d)", r"L\1 median", self.median)
        return base if self.factor == 1 else f"{number(self.factor, 6)} × {base}"


@dataclass(frozen=True)
class Divergence:
    """A panel's divergence in words. It is `unfair` if it changes with d."""

    text: str
    varies: bool = False
    unfair: bool = False


def symbol(key: str) -> str:
    """A setting's name, as a reader knows it.

    >>> symbol("sigma"), symbol("shift")
    ('σ', 'shift')
    """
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
    if key == "bandwidth" and WrittenRule.parse(text):
        return f"γ = {value(text)}"
    if key == "standardise" and text in ("True", "False"):
        return "standardised" if text == "True" else "not standardised"
    if key in _PHRASES:
        return _PHRASES[key].format(_NAMES.get(text, text))
    return f"{divergence_name(family) if key == 'divergence' else symbol(key)} = {value(text)}"


def value(text: str) -> str:
    """A setting's value, which may be a number, a rule or a word.

    >>> value("1000.0"), value("2*n"), value("all")
    ('1,000', '2 n', 'all')
    """
    if (rule := WrittenRule.parse(text)) and math.isfinite(rule.factor):
        return str(rule)
    with contextlib.suppress(InputError):
        if (product := Monomial.read(text, ["d", "n"])) and str(product) == text:
            return _typeset(product)
    return text


def _typeset(product: Monomial) -> str:
    terms = [number(product.factor, 6)] * (product.factor != 1)
    for name, power in product.powers:
        ratio = Fraction(power).limit_denominator(8)
        exponent = str(ratio) if math.isclose(ratio, power) else f"{power:g}"
        terms.append(name if power == 1 else raised(name, exponent))
    return " ".join(terms)


def spelt_out(options: Mapping[str, str]) -> dict[str, str]:
    """A test's options, with the metric of its median named where that is not Euclidean.

    >>> spelt_out({"kernel": "laplace", "bandwidth": "median"})["bandwidth"]
    'median_l1'
    """
    rule = options.get("bandwidth", "")
    is_l1 = "laplace" in (options.get("kernel"), options.get("metric")) and rule.endswith("median")
    return {**options, "bandwidth": f"{rule}_l1"} if is_l1 else dict(options)


def divergence_name(family: str) -> str:
    """KL or MI, as the family's problem has it."""
    known = family in FAMILIES
    return symbol(DIVERGENCE_KEYS[FAMILIES[family].problems[0]]) if known else "divergence"


def divergence(lines: Sequence[Line], x: str) -> Divergence:
    """What the divergence of some lines is, and whether it stays so along the setting `x`."""
    values = [line["divergence"] for line in lines if math.isfinite(line["divergence"])]
    names = {divergence_name(line.text("family")) for line in lines}
    if lines[0].text("solved_for") not in ("", "n") or x == "divergence" or len(names) > 1:
        return Divergence("")
    if len(values) < len(lines):
        return Divergence("divergence unknown" * (x == "d"))
    name, low, high = names.pop(), min(values), max(values)
    if high == 0:
        return Divergence(f"no effect: {name} = 0")
    if math.isclose(low, high, rel_tol=1e-6):
        return Divergence(f"{name} = {number(low)}" + " at every d" * (x == "d"))
    return Divergence(f"{name} from {number(low)} to {number(high)}", varies=True)


def divergence_of(panel: Panel) -> Divergence:
    """A panel is unfair if the divergence changes along a curve against d."""
    found = divergence(panel.lines, panel.x)
    varies = any(divergence(curve, "d").varies for curve in panel.curves.values())
    if panel.x == "d" and found.varies and varies:
        text = "unfair: " + found.text.replace(" from", " changes with d, from")
        return Divergence(text, varies=True, unfair=True)
    return found


def quantity(kind: str, lines: Sequence[Line]) -> str:
    """What the numbers of some lines are."""
    if kind == "solve":
        return f"{symbol(lines[0].text('solved_for'))} for power {lines[0]['target_power']:g}"
    if kind == "power":
        return "size" if all(line.has_no_effect for line in lines) else "power"
    name, *others = {line.text("statistic") for line in lines}
    if others:
        return "statistic"
    return setting("statistic", name) + "²" * (name in ("mmd", "mmd_linear", "dcov", "dcor"))


def answer(line: Line, digits: int = 3) -> tuple[str, str]:
    """What `solve` found, and in brackets how sure that is.

    >>> answer(Line({"estimate": 40, "estimate_low": 18, "estimate_high": math.inf}))
    ('40', '(18 to ∞)')
    """
    estimate, low, high = (number(line[f"estimate{end}"], digits) for end in ("", "_low", "_high"))
    if status(line) == "exceeded":
        return f"≤ {estimate}", ""
    if status(line) == "reached":
        return estimate, f"({low} to {high})" * ("?" not in (low, high))
    if math.isfinite(line["estimate_low"]):
        return "not reached", f"(at least {low})"
    best = line["best_power"]
    return "not reached", f"(power {number(best, 2)})" * math.isfinite(best)


def methods(results: Results) -> list[str]:
    """The paragraphs for a methods section that came with its findings."""
    return list(dict.fromkeys(n.notes["methods"] for n in results.lines if "methods" in n.notes))


def intervals(results: Results, lines: Sequence[Line]) -> str:
    """What the intervals of these lines cover."""
    if not any(line.text("family") == "pilot" for line in lines):
        return "95% intervals"
    which = "include" if results.covers_pilot else "leave out"
    return f"95% intervals, which {which} the pilot's own error"
