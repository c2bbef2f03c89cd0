"""Logarithms that reach −∞ without raising."""

import math


def log(x: float) -> float:
    return math.log(x) if x else -math.inf


def log_complement(x: float) -> float:
    """log(1 − e⁻ˣ)."""
    return log(-math.expm1(-x))
