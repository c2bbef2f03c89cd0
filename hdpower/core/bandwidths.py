"""Rules for a kernel's bandwidth γ."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hdpower.core.expressions import Expression, shortest
from hdpower.errors import InputError, quote
from hdpower.options import POSITIVE

NARROWEST = 1e-100  # Squared distances over its square stay within float64.
_MEDIANS = ("median", "median_l2")


@dataclass(frozen=True)
class Bandwidth:
    """An expression in d, which may multiply the median distance that `median` names."""

    rule: Expression
    median: str = ""

    def median_metric(self, own: str) -> str | None:
        """The metric whose median this rule needs, for a kernel whose metric is `own`."""
        return {"median": own, "median_l2": "euclidean"}.get(self.median)

    def factor(self, d: int) -> float:
        """γ at a median of 1."""
        factor = _factor(self.rule, d, 1)
        if not 0 < factor < 1 / NARROWEST:
            raise InputError(f"bandwidth: {self} is {factor:g} at d = {d:,}.", "bandwidth")
        return factor

    def gamma(self, d: int, own: str, median: Callable[[str], float]) -> float:
        """γ for a kernel whose metric is `own`, given the median distance in each metric."""
        metric = self.median_metric(own)
        return max(self.factor(d) * (median(metric) if metric else 1), NARROWEST)

    def __str__(self) -> str:
        text = self.rule.text
        return f"{text}^1" if self.rule.product and text.endswith("d") else text


MEDIAN = Bandwidth(Expression("median"), "median")


@functools.lru_cache(maxsize=1024)
def _factor(rule: Expression, d: int, median: float) -> float:
    return rule.unrounded(d=d, median=median, median_l2=median)


@dataclass(frozen=True)
class BandwidthRule:
    """The kind of a bandwidth option.

    >>> [str(BandwidthRule()(text)) for text in (5, "d ^ .5", "2 * Median", "sqrt(2d)")]
    ['5', 'd^0.5', '2*median', 'sqrt(2*d)']
    """

    own_names = ("d", *_MEDIANS)
    """The names whose values are known only once there are data."""

    def __call__(self, value: Any) -> Bandwidth:
        if not isinstance(value, str):
            return Bandwidth(Expression(shortest(POSITIVE(value))))
        if rule := Expression.read(value, self.own_names):
            medians = rule.names.intersection(_MEDIANS)
            once, thrice = _factor(rule, 1000, 1), _factor(rule, 1000, 3)
            is_multiple = len(medians) == 1 and math.isclose(thrice, 3 * once)
            if 0 < once < math.inf and (is_multiple or not medians):
                return Bandwidth(rule, "".join(medians))
        raise InputError(f"expected {self}, got {quote(value)}.")

    def __str__(self) -> str:
        return "a number, a rule in d such as 2*d^0.5, or that times median or median_l2"
