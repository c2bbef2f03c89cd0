"""The trials that a search has run at each amount, and what they say of the power there."""

import math
from collections.abc import Iterable
from statistics import NormalDist

from hdpower.arrays import AnyArray
from hdpower.engine.curve import Fit, fit
from hdpower.engine.intervals import Tally, gain
from hdpower.engine.runner import Plan
from hdpower.engine.unknowns import Unknown

_probit = NormalDist().inv_cdf


class Probes:
    """A power's *signal* is Φ⁻¹(power) − Φ⁻¹(level), which grows about as amountᵇ does."""

    def __init__(self, unknown: Unknown, target: float) -> None:
        self.row_at = unknown.row_at
        self.level = unknown.row.level or 0.0
        self.target = target
        self.shares: dict[float, AnyArray] = {}
        self.tallies: dict[float, Tally] = {}

    def trials(self, amount: float) -> int:
        return len(self.shares.get(amount, ()))

    def add(self, amounts: Iterable[float], trials: int) -> Plan[None]:
        """Run that many more trials at each amount, as often as it is named."""
        totals: dict[float, int] = {}
        for amount in amounts:
            totals[amount] = totals.get(amount, self.trials(amount)) + trials
        ledgers = yield [(self.row_at(amount), total) for amount, total in totals.items()]
        for (amount, total), ledger in zip(totals.items(), ledgers, strict=True):
            self.shares[amount] = ledger.shares(total, self.level)
            self.tallies[amount] = Tally.of(self.shares[amount])

    def bounds(self, amount: float) -> tuple[float, float]:
        """On the power there. Half as wide again as its interval, as a search looks many times."""
        tally = self.tallies[amount]
        low, high = (tally.power + 1.5 * (end - tally.power) for end in tally.interval)
        return low, high

    def signal(self, power: float) -> float:
        """From just above 0 at the level or below, to about 8 at a power of 1."""
        return max(_probit(min(max(power, self.level), 1 - 1e-10)) - _probit(self.level), 1e-9)

    def shortfall(self, power: float) -> float:
        """The log of the factor by which the signal must grow to reach the target."""
        return math.log(self.signal(self.target) / self.signal(power))

    def gain(self, amounts: Iterable[float]) -> float:
        """One gain for all, since weights from each one's own few trials would favour luck."""
        return gain([self.shares[amount] for amount in sorted(amounts)])

    def fit(self, amounts: set[float]) -> Fit:
        each = self.gain(amounts)
        tallies = self.tallies
        counts = [
            (math.log(a), each * tallies[a].rejections, each * tallies[a].trials)
            for a in sorted(amounts)
        ]
        return fit(counts, self.level, self.target)
