"""Products of a number and powers of names, such as 10*d^0.5. They are parsed, never evaluated."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from hdpower.errors import InputError, quote
from hdpower.options import LARGEST

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_TERM = re.compile(
    rf"(?P<operator>[*/]|(?<=[\d.])(?=[a-z]))(?:(?P<number>{_NUMBER})|sqrt\((?P<root>\w+)\)"
    rf"|(?P<name>[a-z]\w*)(?:\^(?P<power>-?{_NUMBER})"
    rf"|\^\((?P<top>-?{_NUMBER})(?:/(?P<bottom>{_NUMBER}))?\))?)"
)
_MOST_POWER = 4


@dataclass(frozen=True)
class Monomial:
    """`factor` times each name to its power.

    >>> rule = Monomial.read("10 * sqrt(d) / n", ["d", "n"])
    >>> str(rule), rule.at(d=100, n=4)
    ('10*d^0.5*n^-1', 25.0)
    """

    factor: float
    powers: tuple[tuple[str, float], ...] = ()

    @classmethod
    def read(cls, written: str, names: Sequence[str]) -> Monomial | None:
        """None unless the text is such a product, in which each of `names` is at most once."""
        text = re.sub(r" ?([*^/()]) ?", r"\1", " ".join(written.lower().split()))
        text = text.replace("**", "^").replace("−", "-")
        factor, powers = -1.0 if text.startswith("-") else 1.0, dict[str, float]()
        text, at = "*" + text.removeprefix("-"), 0
        while at < len(text):
            if not (term := _TERM.match(text, at)):
                return None
            at, sign = term.end(), -1 if term["operator"] == "/" else 1
            if term["number"]:
                if not 0 < (number := float(term["number"])) < math.inf:
                    return None
                factor = factor * number if sign > 0 else factor / number
                continue
            name, bottom = term["name"] or term["root"], float(term["bottom"] or 1)
            if name not in names or name in powers or bottom == 0:
                return None
            power = 0.5 if term["root"] else float(term["power"] or term["top"] or 1) / bottom
            if not abs(power) <= _MOST_POWER:
                raise InputError(f"the power of {name} must be from -4 to 4, got {quote(written)}.")
            if term["power"] and re.match(r"/[\d.]", text[at:]):
                raise InputError(f"expected brackets in {quote(written)}, as in {name}^(1/2).")
            powers[name] = sign * power
        within = 1 / LARGEST <= abs(factor) <= LARGEST
        return cls(factor, tuple(sorted(powers.items()))) if within else None

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.powers}

    def given(self, **values: float) -> Monomial:
        """What is left once some names have values."""
        known = (values[name] ** power for name, power in self.powers if name in values)
        left = tuple((name, power) for name, power in self.powers if name not in values)
        return Monomial(math.prod(known, start=self.factor), left)

    def at(self, **values: float) -> float:
        """Its value, to twelve digits, so that 1000^(1/3) is 10."""
        return float(f"{self.given(**values).factor:.12g}")

    def count(self, **values: float) -> int:
        """Its value, rounded up."""
        return math.ceil(self.at(**values))

    def __str__(self) -> str:
        terms = [name + f"^{shortest(power)}" * (power != 1) for name, power in self.powers]
        return "*".join([shortest(self.factor)] * (self.factor != 1 or not terms) + terms)


def shortest(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")
