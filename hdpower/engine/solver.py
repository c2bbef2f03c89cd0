"""A plan that finds the amount at which a test reaches a target power.

Probes of a few trials each step towards the answer, by how power usually grows. Then most trials
are spent ever closer to it, and a monotone curve through them gives the estimate and its interval.
If that curve shows that the probes misled, the search starts again with more careful ones. For a
pilot, the search ends once its error is negligible beside the pilot's, and the interval has both.
"""

import dataclasses
import math

from hdpower.engine import calculation
from hdpower.engine.curve import Fit
from hdpower.engine.findings import Solution, Status
from hdpower.engine.intervals import Tally
from hdpower.engine.pilot_error import PilotError, least_n_allowed, pilot_error
from hdpower.engine.probes import Probes
from hdpower.engine.runner import Plan
from hdpower.engine.unknowns import SampleSize, Split, Unknown

_WORTH = 2800
"""The trials near an answer are worth this many decisions, which fixes a power of 0.8 to ±0.015."""
_FIRST_WORTH = 700  # That is usually enough beside a pilot's own error.
_FINE_ENOUGH = 0.01  # a relative error of the answer, however small the pilot's own is
_STAGES = ((0.4, 0.15), (0.2, 0.55), (0.1, 1.0), (0.15, 1.1), (0.3, 1.5))
"""How far to either side of the estimate to try, in signal, and the share of `_WORTH` to reach."""
_NEAR = 1.0  # in signal: further trials are left out of the fit
_CLEAR = 190  # the worth of trials that may settle a side, unless they are slow
_FEWEST = 6  # trials at an amount
_LARGE_N = 1000  # From here on trials are slow, and the way that power grows has settled.

_LEVELS_OFF = "the power levels off just below the target."
_HOPELESS = (
    "the power grows too slowly to reach the target at any n that fits in memory. "
    "With --max the search goes on regardless."
)


def solve(unknown: Unknown, target: float) -> Plan[Solution]:
    """The amount with the target power or, for a fixed total, its best split."""
    if isinstance(unknown, Split):
        found = yield from calculation.best_split(unknown, target)
    elif unknown.row.is_calculated:
        found = calculation.root(unknown, target)
    else:
        found = yield from _search(unknown, target)
    cell = found.row.cell
    return dataclasses.replace(found, **cell.family.described(cell.size, found.cells()))


def _search(unknown: Unknown, target: float) -> Plan[Solution]:
    search = _Search(unknown, target)
    amount = unknown.allowed(unknown.start)
    worth = _FIRST_WORTH if unknown.row.cell.family.is_estimated else _WORTH
    for is_careful in (False, True):
        amount, ending = yield from search.approach(amount, is_careful)
        if ending:
            return ending
        found, is_settled = yield from search.refine(amount, worth, is_careful)
        amount = search.unknown.allowed(math.exp(found.root))
        if is_settled:
            break
    if not is_settled and found.root >= math.log(max(search.near)):
        return search.unreachable(_LEVELS_OFF)
    at_root = Tally(target * worth, worth, worth)
    search.error = yield from pilot_error(search.unknown.row_at(amount), at_root)
    tolerated = _FINE_ENOUGH * found.steepness
    if search.error and (needed := search.error.enough_trials(target, tolerated)) > 1.5 * worth:
        found, _ = yield from search.refine(amount, min(needed, _WORTH), is_careful)
    return search.reached(found)


class _Search:
    def __init__(self, unknown: Unknown, target: float) -> None:
        self.unknown = unknown
        self.target = target
        self.probes = Probes(unknown, target)
        # Whether it may judge for itself how far to take n.
        self.is_open = isinstance(unknown, SampleSize) and unknown.room is not None
        self.signal = self.probes.signal(target)
        self.error: PilotError | None = None
        self.near: set[float] = set()  # the amounts in the latest fit
        # A target near 1 or near the level takes more trials to tell from its neighbours.
        self.effort = max(1, math.sqrt(0.1 / (1 - target)), 1 / self.signal)

    def approach(self, amount: float, is_careful: bool) -> Plan[tuple[float, Solution | None]]:
        """An amount near the answer, or else the solution that says there is none.

        If careful, it trusts only amounts that are clearly on either side of the target.
        """
        sides: dict[bool, float] = {}
        steps = 0
        while True:
            if isinstance(self.unknown, SampleSize) and self.unknown.room and amount >= _LARGE_N:
                self.unknown = self.unknown.widened()
            power = yield from self._probe(amount, is_careful)
            is_enough = power >= self.target
            shortfall = self.probes.shortfall(power)
            sides[is_enough] = amount
            if len(sides) == 2:
                following = self._between(sides[False], sides[True])
                if following in sides.values() or sides[True] < 1.3 * sides[False]:
                    return following, None
            else:
                following = self._beyond(amount, shortfall, steps)
                if following == amount:
                    if is_enough:
                        return amount, self._solution(amount, "exceeded")
                    return amount, self.unreachable(self.unknown.too_low)
                if self.is_open and not is_enough and (yield from self._is_hopeless(amount)):
                    return amount, self.unreachable(_HOPELESS)
            if abs(shortfall) < 0.2 and not is_careful:
                return self.unknown.allowed(
                    amount * math.exp(shortfall / self.unknown.growth)
                ), None
            amount = following
            steps = steps + 1

    def _probe(self, amount: float, is_careful: bool) -> Plan[float]:
        """The power there. With care, and at an end, try until it is clear on which side it is."""
        fewest = min(max(512 // self.unknown.row_at(amount).labellings, _FEWEST), 24)
        yield from self.probes.add([amount], math.ceil(fewest * self.effort))
        is_end = not self.unknown.allowed(0) < amount < self.unknown.allowed(math.inf)
        is_slow = isinstance(self.unknown, SampleSize) and amount >= _LARGE_N
        while True:
            tally = self.probes.tallies[amount]
            (low, high) = self.probes.bounds(amount)
            is_clear = not low < self.target < high and tally.worth >= (0 if is_slow else _CLEAR)
            if not (is_careful or is_end) or is_clear or tally.worth >= _WORTH * self.effort:
                return tally.power
            yield from self.probes.add([amount], tally.trials)

    def _beyond(self, amount: float, shortfall: float, steps: int) -> float:
        """Where the target should be. A power near the level or 1 only tells the direction.

        An effect may be in any units, so its steps lengthen. Those of n would cost too much.
        """
        size = max(min(abs(shortfall), 2) / self.unknown.growth, 0.3 * steps - 0.5, 0.1)
        size = min(size, math.log(4)) if isinstance(self.unknown, SampleSize) else size
        is_up = self.probes.tallies[amount].power < self.target
        return self.unknown.allowed(amount * math.exp(size if is_up else -size), is_up)

    def _between(self, low: float, high: float) -> float:
        """Where a line through the two signals meets the target, but well inside the two."""
        below, above = (
            abs(self.probes.shortfall(self.probes.tallies[a].power)) for a in (low, high)
        )
        share = min(max(min(below, 2) / (min(below, 2) + above + 1e-9), 0.2), 0.8)
        return self.unknown.allowed(low * (high / low) ** share)

    def _is_hopeless(self, n: float) -> Plan[bool]:
        """Whether the target lies beyond memory even at the most hopeful reading of the trials.

        A signal grows at most as fast as n, and no faster than it has of late. While the answer
        is in doubt, trials here are cheaper than at a larger n.
        """
        tallies, signal = self.probes.tallies, self.probes.signal
        if n < _LARGE_N:
            return False
        earlier = max((a for a in tallies if a <= n / 3), default=None)

        def is_short(now: float, before: float) -> bool:
            growth = (
                math.log(signal(now) / signal(before)) / math.log(n / earlier) if earlier else 1
            )
            return min(growth, 1) * math.log(self.unknown.most / n) < self.probes.shortfall(now)

        for _ in range(4):
            if is_short(self.probes.bounds(n)[1], self.probes.bounds(earlier or n)[0]):
                return True
            if not is_short(tallies[n].power, tallies[earlier or n].power):
                break
            yield from self.probes.add({n, earlier or n}, tallies[n].trials)
        return False

    def refine(self, amount: float, wanted: float, is_careful: bool) -> Plan[tuple[Fit, bool]]:
        """The curve near this amount, and whether its root is among the amounts that were tried."""
        probes = self.probes
        allowed = self.unknown.allowed
        root = math.log(amount)
        steepness = self.signal * self.unknown.growth
        tried: set[float] = set()
        near = {min(probes.shares, key=lambda a: abs(math.log(a / amount)))}
        worth = 0.0
        wanted *= 2 * self.effort if is_careful else self.effort
        for offset, share in _STAGES:
            step = min(offset / steepness, 0.7)
            pair = [allowed(math.exp(root - step), False), allowed(math.exp(root + step))]
            trials = (share * wanted - worth) / 2 / probes.gain(near)
            yield from probes.add(pair, max(math.ceil(trials), 2 * _FEWEST))
            tried |= set(pair)
            near = {a for a in probes.shares if abs(math.log(a) - root) * steepness <= _NEAR}
            self.near = near = near | set(pair)
            found = probes.fit(near)
            worth = probes.gain(near) * sum(map(probes.trials, near))
            is_inside = min(near & tried) <= math.exp(found.root) <= max(near & tried)
            is_bounded = math.isfinite(found.high - found.low)
            if is_inside and is_bounded and share > 0.5:
                is_one_n = allowed(math.exp(found.low)) == allowed(math.exp(found.high))
                if worth >= 0.9 * wanted or is_one_n:
                    return found, True
            if not is_bounded and not is_careful and share > 0.5:
                break
            # The first stages say little of the slope, so it moves by steps.
            steepness = min(max(found.steepness, steepness / 2), steepness * 3)
            root = min(max(found.root, root - 3 * step), root + 3 * step)
        return found, False

    def reached(self, found: Fit) -> Solution:
        unknown = self.unknown
        curve = list[tuple[float, ...]]()
        if self.error:
            found, curve = self.error.widened(found, unknown, self.target)
            unknown = unknown.unlimited()  # What the pilot allows need not be within reach.
        amount, low, high = (
            unknown.allowed(math.exp(x)) for x in (found.root, found.low, found.high)
        )
        if (self.error and high >= unknown.most) or (self.is_open and found.high == math.inf):
            high = math.inf
        low, high = sorted(map(unknown.value, (low, high)))
        return dataclasses.replace(
            self._solution(amount, "reached"),
            estimate_low=low,
            estimate_high=high,
            curve=sorted(set(curve)),
        )

    def unreachable(self, why: str) -> Solution:
        tallies = self.probes.tallies
        furthest = max(self.probes.tallies)
        best = max(tallies, key=lambda amount: (tallies[amount].interval[0], amount))
        # The best of many short looks is mostly luck, so it must clearly beat the furthest.
        if self.probes.bounds(best)[0] <= self.probes.bounds(furthest)[1]:
            best = furthest
        found = dataclasses.replace(self._solution(best, "unreachable"), stopped=why)
        least = least_n_allowed(self.unknown.row_at(furthest), tallies[furthest], self.target)
        if least is None:
            return found
        return dataclasses.replace(found, estimate_low=least, estimate_high=math.inf)

    def _solution(self, amount: float, status: Status) -> Solution:
        trials = sum(map(self.probes.trials, self.probes.tallies))
        return Solution(
            self.unknown.row_at(amount),
            self.unknown.key,
            self.target,
            status,
            estimate=None if status == "unreachable" else self.unknown.value(amount),
            trials=trials + (self.error.trials if self.error else 0),
            best_power=None if status == "reached" else self.probes.tallies[amount].power,
        )
