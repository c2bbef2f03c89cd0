"""The pilot's own error in a simulated power, from how parts of the pilot differ.

Parts that hold a share f of its units vary about the whole pilot (1 − f)/f times as much, in
variance, as pilots vary about the truth. Each part gets a few trials. Their counts are fitted by
Φ⁻¹(power) ~ N(μ, σ²), with flat priors, so that the uncertainty of σ widens the interval too.

Reference: Shao and Wu (1989), "A general theory for jackknife variance estimation".
"""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hdpower.arrays import Floats

_SIGMAS = np.linspace(0.02, 1, 32)[:, None] ** 2 * 3
_SATURATED = 2.3
_NODES = np.linspace(-3.5, 3.5, 29)


@dataclass(frozen=True, eq=False)
class Spread:
    """A posterior on a grid, in units of Φ⁻¹(power).

    >>> alike, unlike = (Spread.of(counts * 16, 16, 0.5) for counts in ([7, 9], [2, 14]))
    >>> alike.error < 0.1 < 1 < unlike.error
    True
    """

    means: Floats
    sigmas: Floats
    weights: Floats
    factor: float = 1.0
    """The standard deviation between whole pilots, over that between parts."""

    @classmethod
    def of(cls, rejections: Sequence[float], trials: int, share: float, stretch: float = 1) -> Self:
        """The spread of parts with that share of the units. `stretch` multiplies its errors."""
        from scipy.special import log_ndtr, ndtri

        counts, repeats = np.unique(rejections, return_counts=True)
        total = len(rejections) * trials
        centre = ndtri((sum(rejections) + 0.5) / (total + 1))
        step = np.sqrt(_SIGMAS**2 / len(rejections) + 1.6 * np.exp(0.45 * centre**2) / total)
        means = centre * np.sqrt(1 + _SIGMAS**2) + step * np.linspace(-3.5, 3.5, 15)
        probits = (means[..., None] + _SIGMAS[..., None] * _NODES)[..., None]
        logs = counts * log_ndtr(probits) + (trials - counts) * log_ndtr(-probits)
        chances = np.exp(logs - logs.max(axis=(0, 1, 2)) - _NODES[:, None] ** 2 / 2).sum(axis=2)
        likelihood = np.log(chances + 1e-300) @ repeats
        weights = np.exp(likelihood - likelihood.max()) * np.sqrt(_SIGMAS) * step
        sigmas = np.repeat(_SIGMAS, means.shape[1])
        factor = stretch * math.sqrt(share / (1 - share))
        return cls(means.ravel(), sigmas, weights.ravel() / weights.sum(), factor)

    def given(self, probit: float, simulation: float, origin: float) -> Self:
        """The posterior once the whole pilot's value is known, with its simulation's error.

        Parts centre near that value, and vary less the nearer it is to `origin`. Where few trials
        reject, the counts alone could not rule out a wide spread.
        """
        if probit > _SATURATED:
            return self
        scales = np.hypot(0.15 + 0.3 * self.sigmas, simulation)
        weights = (
            (self.weights + 1e-300)
            * np.exp(-np.square((probit - self.means) / scales) / 2)
            / scales
        )
        reach = 0.05 + min(max(probit - origin, 0) + simulation, 1e3)
        weights *= np.exp(-np.square(self.sigmas / reach) / 2)
        return dataclasses.replace(self, weights=weights / weights.sum())

    @classmethod
    def known(cls, error: float) -> Self:
        return cls(np.zeros(1), np.array([error]), np.ones(1))

    @property
    def errors(self) -> Floats:
        return self.factor * self.sigmas

    @property
    def error(self) -> float:
        """The pilot's standard error."""
        return float(self.weights @ self.errors)

    @property
    def uncertainty(self) -> float:
        """The posterior standard deviation of that error."""
        return math.sqrt(self.weights @ (self.errors - self.error) ** 2)

    def interval(self, probit: float, simulation: float, origin: float) -> tuple[float, float]:
        """The 95% interval about the whole pilot's value, given its simulation's standard error.

        Where nearly every trial rejects, the parts say how far beyond that the value lies.
        """
        centres = np.maximum(probit, self.means) if probit > _SATURATED else probit
        return self.about(centres, simulation, origin)

    def about(
        self, centres: Floats | float, simulation: float, origin: float
    ) -> tuple[float, float]:
        """The 95% interval about a value, whose errors grow with its distance from `origin`."""
        from scipy.optimize import brentq
        from scipy.special import ndtr

        errors = np.hypot(self.errors, simulation)
        scales = np.clip(centres - origin, 1.5, 1e6)

        def below(value: float, chance: float) -> float:
            gaps = scales * np.log1p(np.maximum((value - centres) / scales, 1e-12 - 1))
            return float(self.weights @ ndtr(gaps / errors)) - chance

        low, high = (float(brentq(below, -1e3, 1e9, (chance,))) for chance in (0.025, 0.975))
        return low, high
