"""Answers that need no search by trials: the roots of a calculated power, and the best split."""

import dataclasses
import math

import numpy as np

from hdpower.engine import estimates
from hdpower.engine.findings import Solution
from hdpower.engine.probes import Probes
from hdpower.engine.runner import Plan
from hdpower.engine.unknowns import SampleSize, Split, Unknown
from hdpower.families.family import Bound

_CURVE_POINTS, _SPLITS = 14, 13
_TRIALS_OF_A_SPLIT = 2000
_CLOSE = 1.1  # Between effects this close, power is a straight line.
_AS_GOOD = 0.01  # A split is as good as the best if its power is within this.


def least_enough(unknown: Unknown, target: float, bound: Bound) -> float:
    """The least amount at which that bound of the power reaches the target, or infinity."""
    signal = Probes(unknown, target).signal
    sides: dict[bool, tuple[float, float]] = {}  # the nearest amounts, each with its shortfall
    amount = unknown.allowed(unknown.start)
    step = 0.02
    while True:
        power = unknown.row_at(amount).calculated_power(bound)
        is_enough = power >= target
        shortfall = min(max(math.log(signal(target) / signal(power)), -1.0), 1.5)
        sides[is_enough] = amount, shortfall
        if len(sides) == 1:  # Steps lengthen, in case the power hardly moves.
            size = max(abs(shortfall) / unknown.growth, step := 2 * step)
            following = amount * math.exp(-size if is_enough else size)
            if (following := unknown.allowed(following, not is_enough)) == amount:
                return amount if is_enough else math.inf
            amount = following
            continue
        (low, below), (high, above) = sides[False], sides[True]
        share = below / (below - above or 1)
        if isinstance(unknown, SampleSize):
            if high - low == 1:
                return high
        elif high < _CLOSE * low:
            return unknown.rounded(low * (high / low) ** share)
        amount = unknown.rounded(low * (high / low) ** min(max(share, 0.15), 0.85))
        if amount >= high:
            amount = high - 1  # Only a whole n can round up to it.


def root(unknown: Unknown, target: float) -> Solution:
    """The answer, and the ends of its interval, from a calculated power and its bounds."""
    # The interval does not end where the search for the answer was told to.
    unlimited = unknown.unlimited()
    answer = least_enough(unlimited, target, "estimate")
    low = min(least_enough(unlimited, target, "high"), answer)
    high = max(least_enough(unlimited, target, "low"), answer)
    known = [amount for amount in (low, answer) if math.isfinite(amount)] or [unknown.most]
    last = max(min(1.2 * high, 4 * known[-1]), 2 * known[-1])
    grid = {unlimited.allowed(each) for each in np.geomspace(known[0] / 3, last, _CURVE_POINTS)}
    curve = [_point(unlimited, amount) for amount in sorted(grid | set(known))]
    low, high = sorted(map(unknown.value, (low, high)))
    if answer <= unknown.most:
        row = unknown.row_at(answer)
        estimate = unknown.value(answer)
        return Solution(row, unknown.key, target, "reached", estimate, low, high, curve=curve)
    row = unknown.row_at(unknown.allowed(math.inf))
    found = Solution(row, unknown.key, target, "unreachable", None, low, high, curve=curve)
    is_capped = isinstance(unknown, SampleSize) and unknown.most < unlimited.most
    stopped = unknown.too_low if is_capped else ""
    return dataclasses.replace(found, best_power=row.calculated_power("estimate"), stopped=stopped)


def best_split(split: Split, target: float) -> Plan[Solution]:
    """The n of most power, from a smooth curve through the powers of some splits of a total.

    Its interval holds the splits whose power is within 0.01 of the best.
    """
    from scipy.special import logit, ndtr, ndtri

    every = np.arange(int(split.least), int(split.most) + 1)
    tried = np.unique(np.quantile(every, np.linspace(0.08, 0.92, _SPLITS), method="nearest"))
    found = []
    for n in tried.tolist():
        found.append((yield from estimates.power(split.row_at(n), _TRIALS_OF_A_SPLIT, 0.01)))
    probits = ndtri(np.clip([each.power for each in found], 1e-4, 1 - 1e-4))
    total = split.least + split.most
    smooth = np.polynomial.Polynomial.fit(logit(tried / total), probits, min(4, len(tried) - 1))
    every = every[(tried[0] <= every) & (every <= tried[-1])]
    powers = ndtr(smooth(logit(every / total)))
    good = every[powers >= powers.max() - _AS_GOOD]
    # Where the power is flat at 1 or at the level, the middle is as good as any.
    best = int(every[powers.argmax()] if len(good) < 0.75 * len(every) else np.median(good))
    return Solution(
        split.row_at(best),
        "n",
        target,
        "best",
        best,
        int(good[0]),
        int(good[-1]),
        trials=sum(each.trials for each in found),
        best_power=float(powers[best - every[0]]),
        curve=[
            (each.row.cell.size.n, each.power, each.power_low, each.power_high) for each in found
        ],
    )


def _point(unknown: Unknown, amount: float) -> tuple[float, ...]:
    row = unknown.row_at(amount)
    bounds: tuple[Bound, ...] = "estimate", "low", "high"
    estimate, low, high = map(row.calculated_power, bounds)
    return unknown.value(amount), estimate, min(low, estimate), max(high, estimate)
