"""What the tests that take their p-values from a formula share."""

import math
from dataclasses import dataclass

from hdpower.core.design import Design
from hdpower.core.forms import OwnPValue
from hdpower.errors import InputError


@dataclass(frozen=True)
class Asymptotic(OwnPValue):
    """A test whose p-value holds for independent rows only."""

    def fewest_units(self, design: Design) -> int:
        return 4

    def check(self, design: Design) -> None:
        require_independent_rows(self.name, design)
        super().check(design)


def require_independent_rows(subject: str, design: Design) -> None:
    """Raise an InputError under any design but the plainest."""
    if design.units is not None or design.strata.any() or design.model:
        others = "dcor or hsic" if design.pairs_rows else "permanova, energy or mmd"
        raise InputError(
            f"{subject} holds only for independent rows, without pairs, strata, clusters, blocks "
            f"or covariates. Use a permutation test, such as {others}.",
            "tests",
        )


def z_test(value: float, variance: float, magnitude: float) -> tuple[float, float]:
    """value/√variance and its upper normal tail. `magnitude` is the size of the value's terms.

    >>> z_test(0.0, 4.0, 1.0), z_test(1.0, 0.0, 1.0), z_test(0.0, 0.0, 1.0)
    ((0.0, 0.5), (inf, 0.0), (0.0, 1.0))
    """
    rounding = 1e-12 * magnitude
    if abs(variance) <= rounding**2:  # Each group is one point.
        return (math.inf, 0.0) if value > rounding else (0.0, 1.0)
    if variance < 0:  # An unbiased estimate can be, in tiny samples.
        return 0.0, 1.0
    z = float(value) / math.sqrt(variance)
    return z, math.erfc(z / math.sqrt(2)) / 2
