"""Names for tests and panels. What differs goes in the name; what is shared, in the caption."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from hdpower.families import FAMILIES
from hdpower.families.family import DIVERGENCE_KEYS
from hdpower.report.layout import Layout, Panel, Test, grouped
from hdpower.report.markup import number, raised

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
    "permutations": "{} permutations",
}
_SYMBOLS = {"sigma": "σ", "kl": "KL", "mi": "MI"}
_GOES_WITHOUT_SAYING = {("exponent", "1.0"), ("metric", "euclidean")}
_IN_NOTES = ("alternative", "family", "solved_for", "target_power")
_RULE = re.compile(r"(?:(?P<factor>[^*]+)\*)?(?:d\^(?P<power>.+)|(?P<median>median(?:_l[12])?))")


@dataclass(frozen=True)
class Rule:
    """A bandwidth of factor × d^power or factor × a median. A number has neither."""

    factor: float
    power: float | None = None
    median: str = ""

    @classmethod
    def parse(cls, text: str) -> "Rule | None":
        """The rule in a table's cell, if it is one. A plug-in's `bandwidth` may be anything.

        >>> Rule.parse("2*d^0.5"), Rule.parse("auto")
        (Rule(factor=2.0, power=0.5, median=''), None)
        """
        match = _RULE.fullmatch(text)
        try:
            if not match:
                return cls(float(text))
            power = float(Fraction(match["power"])) if match["power"] else None
            return cls(float(match["factor"] or 1), power, match["median"] or "")
        except (ValueError, ArithmeticError):
            return None

    def __str__(self) -> str:
        if self.power is None and not self.median:
            return number(self.factor, 6)
        base = re.sub(r"median_l(\d)", r"L\1 median", self.median)
        if self.power is not None:
            ratio = Fraction(self.power).limit_denominator(8)
            exponent = str(ratio) if math.isclose(ratio, self.power) else f"{self.power:g}"
            base = "d" if self.power == 1 else raised("d", exponent)
        times = " × " if self.median else " "
        return base if self.factor == 1 else f"{number(self.factor, 6)}{times}{base}"


@dataclass(frozen=True)
class Divergence:
    """A panel's divergence in words. It is `unfair` if it changes with d."""

    text: str
    unfair: bool = False


def symbol(key: str) -> str:
    """A setting's name, as a reader knows it.

    >>> symbol("sigma"), symbol("shift")
    ('σ', 'shift')
    """
    return _SYMBOLS.get(key, key)


def setting(key: str, text: str) -> str:
    """One setting in words.

    >>> setting("kernel", "laplace"), setting("bandwidth", "2*median"), setting("shift", "1.0")
    ('Laplace kernel', 'γ = 2 × median', 'shift = 1')
    """
    if key == "bandwidth" and (rule := Rule.parse(text)):
        return f"γ = {rule}"
    if key in _PHRASES:
        return _PHRASES[key].format(_NAMES.get(text, text))
    try:
        return f"{symbol(key)} = {number(float(text), 6)}"
    except ValueError:
        return f"{symbol(key)} = {text}"


def spelt_out(options: Mapping[str, str]) -> dict[str, str]:
    """A test's options, with the metric of its median named where that is not Euclidean.

    >>> spelt_out({"kernel": "laplace", "bandwidth": "median"})["bandwidth"]
    'median_l1'
    """
    rule = options.get("bandwidth", "")
    is_l1 = "laplace" in (options.get("kernel"), options.get("metric")) and rule.endswith("median")
    return {**options, "bandwidth": f"{rule}_l1"} if is_l1 else dict(options)


def _shared(settings: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """The settings on which all that have them agree."""
    pairs = dict.fromkeys(pair for own in settings for pair in own.items())
    by_key = grouped(pairs, lambda pair: pair[0]).values()
    return dict(values[0] for values in by_key if len(values) == 1)


def _listed(settings: Iterable[tuple[str, str]]) -> str:
    return ", ".join(setting(key, text) for key, text in settings)


def names_of_tests(tests: Sequence[Test]) -> dict[Test, str]:
    """The shortest names that tell the tests apart. An unlabelled test's bandwidth always shows.

    >>> tests = [(("statistic", "dcor"), ("estimator", e)) for e in ("biased", "unbiased")]
    >>> list(names_of_tests(tests).values())
    ['dCor, biased', 'dCor, unbiased']
    """
    names, kinds = {}, grouped(tests, lambda test: test[0])
    for (first_key, first), kind in kinds.items():
        shared = _shared([dict(test) for test in kind])
        if first_key != "label":
            shared.pop("bandwidth", None)
        for test in kind:
            own = {key: text for key, text in spelt_out(dict(test)).items() if key not in shared}
            if first_key == "label":
                start = first
            else:
                start = "" if len(kinds) == 1 and "bandwidth" in own else setting(first_key, first)
            names[test] = ", ".join(filter(None, [start, _listed(own.items())]))
    return names


def names_of_panels(layout: Layout) -> list[str]:
    """Each panel's label or family, if these differ, and the settings that are its own."""
    everywhere = _shared([panel.settings for panel in layout.panels])
    alternatives = grouped(layout.panels, _alternative)
    shared = {
        name: _shared([panel.settings for panel in panels]) for name, panels in alternatives.items()
    }
    names = []
    for panel in layout.panels:
        label, family = name = _alternative(panel)
        # A label stands for its alternative's parameters, so only those that it sweeps show.
        hidden = {*everywhere, *_IN_NOTES}
        hidden |= {*shared[name]} & {*layout.results.parameters} if label else set()
        own = _listed(pair for pair in panel.settings.items() if pair[0] not in hidden)
        start = label or ("" if "family" in everywhere else family)
        names.append(", ".join(filter(None, [start, own])))
    return names


def _alternative(panel: Panel) -> tuple[str, str]:
    return panel.settings.get("alternative", ""), panel.settings.get("family", "")


def divergence_name(family: str) -> str:
    """KL or MI, as the family's problem has it."""
    known = family in FAMILIES
    return symbol(DIVERGENCE_KEYS[FAMILIES[family].problems[0]]) if known else "divergence"


def divergence(layout: Layout, panel: Panel) -> Divergence:
    """What a panel's divergence is, and whether it stays so along the x axis."""
    family, rows = panel.rows[0].text("family"), panel.rows
    values = [row["divergence"] for row in rows if math.isfinite(row["divergence"])]
    if panel.settings.get("solved_for", "n") != "n":
        return Divergence("")
    if not values:
        return Divergence("divergence unknown" * (layout.x == "d"))
    name, low, high = divergence_name(family), min(values), max(values)
    if high == 0:
        return Divergence(f"no effect: {name} = 0")
    if math.isclose(low, high, rel_tol=1e-6):
        return Divergence(f"{name} = {number(low)}" + " at every d" * (layout.x == "d"))
    span = f"from {number(low)} to {number(high)}"
    if layout.x == "d":
        return Divergence(f"unfair: {name} changes with d, {span}", unfair=True)
    return Divergence(f"{name} {span}")


def quantity(layout: Layout, panel: Panel) -> str:
    """What a panel's numbers are."""
    first = panel.rows[0]
    if layout.results.kind == "solve":
        return f"{symbol(first.text('solved_for'))} for power {first['target_power']:g}"
    if layout.results.kind == "power":
        return "power"
    name, *others = {row.text("statistic") for row in panel.rows}
    if others:
        return "statistic"
    return setting("statistic", name) + "²" * (name in ("mmd", "mmd_linear", "dcov", "dcor"))


def caption(layout: Layout) -> str:
    """The settings that no panel's or test's name shows."""
    shared = _shared([panel.settings for panel in layout.panels])
    parameters = {key: shared.pop(key) for key in layout.results.parameters if key in shared}
    family = shared.get("family", "")
    parts = [": ".join(filter(None, [family, _listed(parameters.items())]))] if family else []
    if not family and not any("alternative" in panel.settings for panel in layout.panels):
        parts.append(_listed(parameters.items()))
    for (key, name), kind in grouped(layout.tests, lambda test: test[0]).items():
        options = _shared([dict(test) for test in kind]).items()
        told = [pair for pair in options if pair[0] not in (key, "bandwidth")]
        told = [pair for pair in told if pair not in _GOES_WITHOUT_SAYING]
        if told and key != "label":
            parts.append(f"{setting(key, name)}: {_listed(told)}")
    sizes = _listed(pair for pair in shared.items() if pair[0] not in _IN_NOTES)
    names = {divergence_name(panel.settings.get("family", "")) for panel in layout.panels}
    if names == {"KL"} and "n" in shared and all(r["m"] == r["n"] for r in layout.results.rows):
        sizes = sizes.replace("n = ", "n = m = ", 1)
    parts.append(", ".join(filter(None, [sizes, _trials(layout)])))
    return "; ".join(filter(None, parts)) + "."


def _trials(layout: Layout) -> str:
    counts = {row["trials"] for row in layout.results.rows if row["trials"] > 0}
    ends = sorted({min(counts), max(counts)}) if counts else []
    return " to ".join(map(number, ends)) + " trials a point" * bool(ends)
