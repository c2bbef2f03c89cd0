"""Powers of d, fitted to the upper end of a curve, where its limiting rate shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import linear_regression

from hdpower.results.frame import Line

GROWTH_AXES = ("d", "n", "m")


@dataclass(frozen=True)
class PowerLaw:
    """y = factor × x^exponent, for x from `start` to `stop`."""

    factor: float
    exponent: float
    start: float
    stop: float

    def at(self, x: float) -> float:
        return float(self.factor * x**self.exponent)


def power_law(points: Sequence[tuple[float, float]]) -> PowerLaw | None:
    """Least squares on the logs of the upper half of the positive points, and of three at least.

    >>> round(power_law([(1, 9), (100, 10), (400, 20), (900, 30)]).exponent, 6)
    0.5
    """
    usable = sorted((x, y) for x, y in points if x > 0 and 0 < y < math.inf)
    upper = usable[-max(3, (len(usable) + 1) // 2) :]
    if len(upper) < 2 or upper[-1][0] < 1.5 * upper[0][0]:  # Too short a span gives only noise.
        return None
    line = linear_regression([math.log(x) for x, _ in upper], [math.log(y) for _, y in upper])
    return PowerLaw(math.exp(line.intercept), line.slope, upper[0][0], upper[-1][0])


def growth(lines: Sequence[Line], x: str) -> PowerLaw | None:
    """How the answers of a solved curve grow with the column `x`. Mere bounds are left out."""
    return power_law([(line[x], line["estimate"]) for line in lines if line.status == "reached"])
