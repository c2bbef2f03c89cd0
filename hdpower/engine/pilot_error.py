"""The error of a simulated power that comes from having only a pilot of the population.

Errors are in units of Φ⁻¹(power). A power's *signal* is Φ⁻¹(power) − Φ⁻¹(level).
"""

import dataclasses
import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hdpower.config.study import Row
from hdpower.engine.curve import Fit
from hdpower.engine.intervals import Tally, Z
from hdpower.engine.runner import Plan
from hdpower.engine.unknowns import SampleSize, Unknown
from hdpower.errors import InputError
from hdpower.pilots import Pilot
from hdpower.pilots.planning import unseen_noise
from hdpower.pilots.spread import Spread

_NORMAL = NormalDist()
_PARTS = 32
_TRIALS_OF_A_PART = (6, 12, 24, 48)
_WELL_KNOWN = 0.25  # The parts get more trials while their error is less well known than this.
_NEGLIGIBLE = 1 / 3  # A simulation error of this share of the pilot's widens the interval by 5%.
_BIAS = 2.0  # That of resampling, times the pilot's units.


@dataclass(frozen=True)
class PilotError:
    """How far the power of one row would differ between pilots."""

    spread: Spread
    pilot: Pilot
    null: float
    """Φ⁻¹(level)."""
    shrinkage: float
    """The share of Φ⁻¹(power) that is real. Subsamples vary less than new studies would."""
    trials: int = 0
    """The trials that measured it."""

    def enough_trials(self, power: float, tolerated: float = 1e-9) -> float:
        """How many decisions make the simulation's error negligible beside this, or `tolerated`."""
        negligible = _NEGLIGIBLE * (self.spread.error - self.spread.uncertainty)
        return (self.shrinkage * _error_of_one_trial(power) / max(negligible, tolerated)) ** 2

    def interval(self, tally: Tally) -> tuple[float, float]:
        """The 95% interval of a simulated power, with both errors."""
        probit, simulation = (self.shrinkage * each for each in _probit(tally))
        low, high = self.spread.interval(probit, self._with_bias(simulation), _origin(self))
        low = self.null + max(low - self.null, 0) / unseen_noise(self.pilot) ** SampleSize.growth
        return min(_NORMAL.cdf(low), tally.interval[0]), max(_NORMAL.cdf(high), tally.interval[1])

    def widened(
        self, fit: Fit, unknown: Unknown, target: float
    ) -> tuple[Fit, list[tuple[float, ...]]]:
        """The fit with both errors in its interval, and its power curve with that band.

        Near the root the signal grows as a power of the amount, at least as fast as √n does.
        """
        goal = _NORMAL.inv_cdf(target)
        signal = goal - self.null
        # Few trials say little of the slope, so it goes halfway to the usual one.
        exponent = math.sqrt(fit.steepness / signal * unknown.growth * 0.85)
        exponent = min(max(exponent, 0.5 if isinstance(unknown, SampleSize) else 0.15), 3)
        real = min(goal, self.shrinkage * goal) - self.null
        root = fit.root + math.log(signal / real) / exponent
        simulation = min((fit.high - fit.low) / (2 * Z) * fit.steepness, 1)
        ends = self.spread.about(goal, self._with_bias(simulation), _origin(self))
        weak, strong = (max(end - self.null, 1e-9) / signal for end in ends)
        weak /= unseen_noise(self.pilot) ** (exponent * SampleSize.growth / unknown.growth)
        low, high = (root - math.log(ratio) / exponent for ratio in (strong, weak))
        curve: list[tuple[float, ...]] = []
        for ratio in np.linspace(0.4, 1.6, 41).tolist():
            amount = unknown.allowed(math.exp(root) * ratio ** (1 / exponent))
            there = signal * (amount / math.exp(root)) ** exponent
            powers = (_NORMAL.cdf(self.null + there * k) for k in (1, weak, strong))
            curve.append((unknown.value(amount), *powers))
        return Fit(root, low, high, fit.steepness), curve

    def _with_bias(self, simulation: float) -> float:
        if self.pilot.method != "resample":
            return simulation
        return math.hypot(simulation, _BIAS / self.pilot.source.pools.available.min())


def pilot_error(row: Row, tally: Tally) -> Plan[PilotError | None]:
    """Measure it on parts of the row's pilot, given the trials so far on the whole of it.

    There is none for a known family, nor with no effect, where every pilot gives the level.
    """
    pilot, size = row.cell.family, row.cell.size
    if not isinstance(pilot, Pilot) or not pilot.has_effect(size.d):
        return None
    # No statistic of subsamples of a share ρ has an error above √ρ (Hoeffding, 1948).
    share = pilot.used_share(size) if pilot.method == "subsample" else 0
    shrinkage = math.sqrt(1 - share) if pilot.is_observed else 1
    error = PilotError(
        Spread.known(math.sqrt(share)), pilot, _NORMAL.inv_cdf(row.level or 0), shrinkage
    )
    parts, stretch = ([], 1.0) if pilot.is_observed else _on_parts(row, pilot)
    if not parts:
        return error
    part_share = pilot.population.part_share
    # The error of small parts is scaled down so far that a first look may be enough.
    for trials in _TRIALS_OF_A_PART[1:] if part_share > 0.1 else _TRIALS_OF_A_PART:
        ledgers = yield [(part, trials) for part in parts]
        rejections = [int(ledger.shares(trials, row.level).sum()) for ledger in ledgers]
        spread = Spread.of(rejections, trials, part_share, stretch)
        if stretch == 1:
            spread = spread.given(*_probit(tally), _origin(error))
        # Near a power of 0 or 1, an error in Φ⁻¹ matters less.
        weight = min(_NORMAL.pdf(_probit(tally)[0]) / _NORMAL.pdf(1), 1)
        if weight * spread.uncertainty <= _WELL_KNOWN * math.hypot(spread.error, 0.05):
            break
    return dataclasses.replace(error, spread=spread, trials=trials * _PARTS)


def least_n_allowed(row: Row, tally: Tally, target: float) -> int | None:
    """The n that the strongest effect would need which subsamples of an observed one allow."""
    pilot, size = row.cell.family, row.cell.size
    if not isinstance(pilot, Pilot) or not pilot.is_observed:
        return None
    share = pilot.used_share(size)
    null = _NORMAL.inv_cdf(row.level or 0)
    probit, simulation = (math.sqrt(1 - share) * each for each in _probit(tally))
    most = max(probit, null) + Z * math.hypot(math.sqrt(share), simulation)
    ratio = (_NORMAL.inv_cdf(target) - null) / (most - null)
    return max(math.ceil(size.n * min(ratio, ratio**2)), 2)  # A signal grows as √n to n.


def _on_parts(row: Row, pilot: Pilot) -> tuple[list[Row], float]:
    """The row on parts of its pilot. Where they hold only a smaller study, errors are stretched."""
    pilots = [dataclasses.replace(pilot, part=1 + number) for number in range(_PARTS)]
    size = row.cell.size
    excess = 1.0
    if pilot.method == "subsample":
        excess = max(1.0, *(part.used_share(size) for part in pilots))
    smaller = row.resized(n=max(int(size.n / excess), 1), m=max(int(size.m / excess), 1))
    rows = [
        dataclasses.replace(smaller, cell=dataclasses.replace(smaller.cell, family=part))
        for part in pilots
    ]
    if excess > 1:
        try:
            for part in rows:
                part.check()
        except InputError:
            return [], 1.0
    return rows, math.sqrt(excess)


def _origin(error: PilotError) -> float:
    """Where the errors vanish. A stated effect is there in every pilot, unlike an observed one."""
    return -math.inf if error.pilot.is_observed or error.pilot.compares_groups else error.null


def _probit(tally: Tally) -> tuple[float, float]:
    """Φ⁻¹ of a simulated power, and its standard error."""
    power = (tally.rejections + 0.5) / (tally.trials + 1)
    return _NORMAL.inv_cdf(power), _error_of_one_trial(power) / math.sqrt(tally.trials)


def _error_of_one_trial(power: float) -> float:
    power = min(max(power, 0.002), 0.998)
    return math.sqrt(power * (1 - power)) / _NORMAL.pdf(_NORMAL.inv_cdf(power))
