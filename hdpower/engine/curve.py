"""A monotone power curve, fitted to counts of rejections.

    power(x) = Φ(z₀ + (z₁ − z₀) exp((1 − exp(−bend · u)) / bend)),    u = slope · (x − root),

where x is the log of n or of the effect, Φ(z₀) is the level and Φ(z₁) the target. Without a bend
that is the power of a z test. A bend lets it level off below 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hdpower.arrays import Bools, Floats

Count = tuple[float, int, int]
"""x, the rejections and the trials."""

_BENDS = np.array([1e-6, 0.7, 1.5, 3, 6])[:, None, None]
_PROBITS = np.linspace(-8, 8, 1601)
_LOG_PHI = np.log([math.erfc(-z / math.sqrt(2)) / 2 for z in _PROBITS])
_DROP = 1.920729  # half the 95% quantile of χ² with one degree of freedom


@dataclass(frozen=True)
class Fit:
    """Where the curve reaches the target, with a 95% profile likelihood interval."""

    root: float
    low: float
    high: float
    steepness: float
    """The rise of Φ⁻¹(power) for each unit of x, at the root."""


def fit(counts: Sequence[Count], level: float, target: float) -> Fit:
    """Maximise the binomial likelihood on a grid, which is refined around the interval.

    >>> found = fit([(0.0, 600, 1000), (0.2, 800, 1000), (0.4, 945, 1000)], 0.05, 0.8)
    >>> round(found.root, 1), found.low < found.root < found.high
    (0.2, True)
    """
    null, gap = NormalDist().inv_cdf(level), NormalDist().inv_cdf(target)
    gap -= null
    roots = np.linspace(min(counts)[0] - 1, max(counts)[0] + 1, 61)
    log_slopes = np.linspace(-3.5, 5.5, 31)
    for _ in range(3):
        likelihood = _log_likelihood(counts, roots, np.exp(log_slopes), null, gap)
        likelihood -= likelihood.max()
        # Where the counts jump from none to all, many curves fit alike; take the middle one.
        best = np.argwhere(likelihood > -1e-3)
        root, log_slope = roots[best[len(best) // 2, 0]], log_slopes[best[len(best) // 2, 1]]
        interval = _around(roots, likelihood.max(axis=1) >= -_DROP, 0.5)
        roots = np.linspace(*_around(roots, likelihood.max(axis=1) >= -3 * _DROP, 1), 41)
        log_slopes = np.linspace(*_around(log_slopes, likelihood.max(axis=0) >= -3 * _DROP, 1), 15)
    return Fit(float(root), *interval, math.exp(log_slope) * gap)


def _around(grid: Floats, inside: Bools, steps: float) -> tuple[float, float]:
    margin = steps * (grid[1] - grid[0])
    low, high = np.clip(grid[inside][[0, -1]] + [-margin, margin], grid[0], grid[-1])
    return float(low), float(high)


def _log_likelihood(
    counts: Sequence[Count], roots: Floats, slopes: Floats, null: float, gap: float
) -> Floats:
    """At the best bend, for each root and slope."""
    total = np.zeros((len(_BENDS), len(roots), len(slopes)))
    for x, rejections, trials in counts:
        u = np.clip(np.outer(x - roots, slopes), -50, 50)
        # Capped, so that one miss far above the root does not bend the curve near it.
        probits = null + np.minimum(gap * np.exp(-np.expm1(-_BENDS * u) / _BENDS), gap + 2)
        total += rejections * np.interp(probits, _PROBITS, _LOG_PHI)
        total += (trials - rejections) * np.interp(-probits, _PROBITS, _LOG_PHI)
    best: Floats = total.max(axis=0)
    return best
