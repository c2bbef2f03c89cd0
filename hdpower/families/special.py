"""Functions that the divergences need, free of cancellation."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from hdpower.arrays import Floats


def exp_remainder(x: float) -> float:
    """(eˣ − 1 − x) / x², which is ½ at 0."""
    if abs(x) > 0.5:
        return (math.expm1(x) - x) / x**2
    return math.fsum(x**k / math.factorial(k + 2) for k in range(16))


def variance_divergence(ratio: float) -> float:
    """KL(N(0, ratio) ‖ N(0, 1)) = (ratio − 1 − log ratio) / 2."""
    log = math.log(ratio)
    return log**2 * exp_remainder(log) / 2


def log_cosh(x: Floats) -> Floats:
    small = np.minimum(np.abs(x), 20)  # Beyond 20 it rises with slope 1, to the last digit.
    values: Floats = np.log1p(2 * np.sinh(small / 2) ** 2) + (np.abs(x) - small)
    return values


_STEPS = np.linspace(-4, 4, 513)
_OFFSETS = np.exp(np.pi / 2 * np.sinh(_STEPS))
_WEIGHTS = _OFFSETS * np.pi / 2 * np.cosh(_STEPS) * (_STEPS[1] - _STEPS[0])


def integral(function: Callable[[Floats], Floats], cuts: Sequence[float]) -> float:
    """The integral from the first cut to infinity of a function that is smooth between cuts.

    Double-exponential quadrature (Takahasi and Mori 1974), whose fixed nodes keep the result a
    smooth function of the parameters, as solving for them needs.
    """
    total = function(cuts[-1] + _OFFSETS) @ _WEIGHTS
    for low, high in pairwise(cuts):
        share = _OFFSETS / (1 + _OFFSETS)
        total += (
            (high - low) * function(low + (high - low) * share) @ (_WEIGHTS / (1 + _OFFSETS) ** 2)
        )
    return float(total)
