"""The power of a permutation test of one kernel, from three cumulants of its statistic.

The term's sum of squares, less its mean under no effect, has the cumulants

    κ₁ = Θ,    κ₂ = 2 f tr Σ² + 4 Θ v,    κ₃ = 8 f tr Σ³ + 24 Θ v²,

where Θ is that sum of squares without noise, f is the term's degrees of freedom, and v is the
variance along the effect. Its permutation law has Θ = 0 and the covariance of the pooled sample.
Each law is taken as a shifted gamma, which is exact for a scaled χ². Reference: Zhang (2005),
"Approximate and asymptotic distributions of chi-squared-type mixtures with applications".
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.pilots.moments import Noise

_OCTILES = (np.arange(8) + 0.5) / 8
_NODES = np.linspace(-3, 3, 25)
_WEIGHTS = np.exp(-np.square(_NODES) / 2)


@dataclass(frozen=True)
class Law:
    """The law of a sum of squares with mean Θ, from f tr Σ², f tr Σ³ and v. All may be arrays.

    >>> chi_squared = Law(effect=0, square=1, cube=1)
    >>> round(1 + float(chi_squared.exceeded_with(0.05)), 2)
    3.84
    """

    effect: Any
    square: Any
    cube: Any
    along: Any = 0

    def _shape_and_scale(self) -> tuple[Any, Any]:
        variance = 2 * self.square + 4 * self.effect * self.along
        scale = (4 * self.cube + 12 * self.effect * self.along**2) / variance
        return variance / scale**2, scale

    def above(self, value: Any) -> Any:
        """The chance of exceeding a value."""
        from scipy.special import gammaincc

        shape, scale = self._shape_and_scale()
        return gammaincc(shape, np.maximum(shape + (value - self.effect) / scale, 0))

    def exceeded_with(self, chance: Any) -> Any:
        """The value that is exceeded with this chance."""
        from scipy.special import gammainccinv

        shape, scale = self._shape_and_scale()
        return self.effect + scale * (gammainccinv(shape, chance) - shape)


def effects_allowed(estimate: Law, noise_error: float) -> tuple[float, float, float]:
    """The median of an effect and the ends of its 95% interval, from the law of its estimate.

    They are relative to the noise as it was estimated, whose log has that standard error.
    """
    null = Law(0, estimate.square, estimate.cube)
    # A pilot whose groups are unusually alike is no better evidence than a typical one.
    seen = np.array(
        [estimate.effect, estimate.effect, max(estimate.effect, null.exceeded_with(0.5))]
    )
    seen = seen * np.exp(np.outer(_NODES, [0, noise_error, noise_error]))

    def is_enough(effects: Floats) -> Any:
        law = Law(effects, estimate.square, estimate.cube, estimate.along)
        return _WEIGHTS @ law.above(seen) / _WEIGHTS.sum() >= [0.5, 0.025, 0.975]

    low = np.zeros(3)
    most = 4 * np.abs(seen).max() + 50 * (math.sqrt(estimate.square) + estimate.along)
    high = np.where(is_enough(low), 0, most)
    for _ in range(24):
        middle = (low + high) / 2
        reached = is_enough(middle)
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return float(high[0]), float(high[1]), float(high[2])


@dataclass(frozen=True, eq=False)
class StudyLayout:
    """What the formula needs to know of a planned study."""

    shares: Floats
    """Each group's share of the units."""
    contrast: Floats
    """The term's projection, summed to the groups."""
    gain: float
    """Θ over the effect θ."""
    spare: float
    """The residual degrees of freedom."""
    arrangements: int
    """How many distinct values the statistic can take."""
    holds_effect: bool = True
    """Whether rearranged data still hold the effect, as noise."""

    @staticmethod
    def of_groups(sizes: Sequence[int], strata: int | None, covariates: int = 0) -> StudyLayout:
        """Groups of these sizes, where θ = Σ_g ‖μ_g − μ̄‖². With no `strata` they are paired."""
        total = sum(sizes)
        freedom = len(sizes) - 1
        shares = np.array(sizes) / total
        contrast = np.eye(len(sizes)) - np.sqrt(np.outer(shares, shares))
        gain = total * (1 - shares @ shares) / freedom * (1 - covariates / (total - 1))
        counts = [min(size, 30) for size in sizes]
        if strata is None:
            arrangements = math.factorial(len(sizes)) ** (counts[0] - 1)
        else:  # Groups of one size can trade places.
            alike = np.unique(sizes, return_counts=True)[1].tolist()
            arrangements = math.factorial(sum(counts))
            arrangements //= math.prod(map(math.factorial, counts + alike))
        spare = total - (strata or sizes[0]) - freedom - covariates
        return StudyLayout(shares, contrast, gain, spare, arrangements)

    @staticmethod
    def of_term(
        size: int, freedom: int, lost: int, fitted: int, arrangements: str = "orders"
    ) -> StudyLayout:
        """So many units in all. Chance costs the term `lost` of them, and the model `fitted`.

        Its `arrangements` are "orders" of the units, "signs", or "pairings" of two variables.
        """
        few = min(size, 30)
        count = 2 ** (few - 1) if arrangements == "signs" else math.factorial(few)
        contrast = np.full((1, 1), math.sqrt(freedom))
        holds_effect = arrangements != "pairings"
        return StudyLayout(np.ones(1), contrast, size - lost, size - fitted, count, holds_effect)


def formula_power(
    effect: Any,
    noise: Noise,
    layout: StudyLayout,
    level: float,
    permutations: int,
    null: str = "pooled",
) -> Any:
    """The power against an effect θ, or against each of an array of them.

    The `null` distribution has the "pooled" noise, or each group's "own", as under random signs. A
    "biased" statistic has the pooled one, and keeps the diagonal.
    """
    tails = _critical_tails(level, permutations, layout.arrangements)
    if layout.spare < 1 or not tails.all():
        return 0.0 * effect
    shares = layout.shares
    contrast = layout.contrast
    noise = noise.in_groups(len(layout.shares))
    freedom = float(np.sum(contrast**2))
    extra = 1 + freedom / layout.spare
    square = float(np.sum(contrast**2 * noise.squares))
    along = float(np.average(noise.along, weights=np.diag(contrast)))
    law = Law(layout.gain * effect, extra * square, extra * square * noise.skew, along)

    pooled = square / freedom if null == "own" else float(shares @ noise.squares @ shares)
    toward = float(shares @ noise.along)
    critical = np.zeros_like(tails)
    for _ in range(12):  # The pooled sample holds the very difference that is to be rejected.
        between = critical / (layout.spare + freedom) if layout.holds_effect else 0.0
        second = pooled + 2 * between * toward + between**2 / freedom
        third = pooled * noise.skew + 3 * between * toward * (toward + between / freedom)
        third += between**3 / freedom**2
        permuted = Law(0, extra * freedom * second, extra * freedom * third)
        last = critical
        critical = np.maximum(permuted.exceeded_with(tails), 0)
        if np.all(critical - last <= 1e-3 * critical):
            break
    if null == "biased" and len(shares) > 1:  # The diagonal adds the groups' unequal spreads.
        critical -= (np.diag(contrast) - freedom * shares) @ noise.traces
    powers = np.mean([law.above(value) for value in critical], axis=0)
    return np.where(effect > 0, np.maximum(powers, level), level)


@functools.lru_cache(maxsize=64)
def _critical_tails(level: float, permutations: int, arrangements: int) -> Floats:
    """The octiles of the null tail beyond the critical permutation, which is a beta variable."""
    from scipy.special import betaincinv

    if arrangements <= permutations + 1:
        return np.array([math.floor(level * arrangements + 1e-9) / arrangements])
    rank = max(math.floor(level * (permutations + 1) + 1e-9), 1)
    tails: Floats = betaincinv(rank, permutations + 1 - rank, _OCTILES)
    return tails
