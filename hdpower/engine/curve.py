"""A monotone power curve, fitted to counts of rejections.

    power(x) = Φ(z₀ + (z₁ − z₀) exp(slope · (x − root))),

where x is the log of n or of the effect, Φ(z₀) is the level and Φ(z₁) the target. That is exact
for a z test, and close for any test near the root.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hdpower.arrays import Floats

Count = tuple[float, int, int]
"""x, the rejections and the trials."""

_SLOPES = np.geomspace(0.05, 200, 60)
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
    low, high = min(counts)[0] - 1, max(counts)[0] + 1
    for _ in range(3):
        roots = np.linspace(low, high, 81)
        likelihood = _log_likelihood(counts, roots, null, gap)
        profile = likelihood.max(axis=1)
        inside = np.flatnonzero(profile >= profile.max() - _DROP)
        low, high = roots[max(inside[0] - 1, 0)], roots[min(inside[-1] + 1, 80)]
    # Where the counts jump from none to all, many curves fit alike; take the middle one.
    best = np.flatnonzero(profile >= profile.max() - 1e-3)
    root = best[len(best) // 2]
    slope = _SLOPES[np.argmax(likelihood[root] >= profile[root] - 1e-3)]
    return Fit(float(roots[root]), float(low), float(high), float(slope * gap))


def _log_likelihood(counts: Sequence[Count], roots: Floats, null: float, gap: float) -> Floats:
    total = np.zeros((len(roots), len(_SLOPES)))
    for x, rejections, trials in counts:
        probits = null + gap * np.exp(np.minimum(np.outer(x - roots, _SLOPES), 50))
        # Capped, so that one miss far above the root does not bend the curve near it.
        probits = np.minimum(probits, null + gap + 2)
        total += rejections * np.interp(probits, _PROBITS, _LOG_PHI)
        total += (trials - rejections) * np.interp(-probits, _PROBITS, _LOG_PHI)
    return total
