"""An effect with the pilot's noise about it, which gives a test's power at any size."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.families.family import Bound
from hdpower.pilots.moments import Noise, WithinClusters
from hdpower.pilots.power_formula import Law, StudyLayout, effects_allowed, formula_power
from hdpower.pilots.small_studies import Shapes, simulated_near

BOUNDS: tuple[Bound, ...] = "estimate", "low", "high"
_DRAWS = 400
_LARGE_STUDY = 1000  # units in each group, where tests are compared


@dataclass(frozen=True, eq=False)
class Estimate:
    """The unbiased estimate of an observed effect, and what its error is made of."""

    law: Law
    """The law of the estimate, were the effect what it says."""
    products: Floats
    """The inner products of some units' residuals."""
    contrasts: Floats
    """Their weights in the coefficients of the term, by unit and column."""
    witness: Floats
    """Their inner products with those coefficients."""

    def errors(self, effect: float) -> Floats:
        """Errors that it might have had, from a wild bootstrap whose signs all tests share."""
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (_DRAWS, len(self.products)))
        weighted = signs * self.contrasts.T[:, None]
        quadratic = np.vecdot(weighted @ self.products, weighted).sum(axis=0)
        linear = signs @ np.vecdot(self.contrasts, self.witness)
        errors = quadratic * math.sqrt(2 * self.law.square / (quadratic.var() or 1))
        errors += linear * math.sqrt(4 * effect * self.law.along / (linear.var() or 1))
        return np.asarray(errors - np.median(errors))


@dataclass(frozen=True, eq=False)
class KernelEffect:
    """An effect θ in the embedding of one test's kernel, with its 95% interval."""

    test: Any
    sizes: Mapping[Bound, float]
    noise: Noise
    noise_error: float
    """The standard error of the log of the noise, which `sizes` include."""
    layout: Callable[[Sequence[int]], StudyLayout]
    """The layout of a study with groups of these sizes."""
    shapes: Shapes | None = None
    within: WithinClusters | None = None
    estimate: Estimate | None = None
    directions: Mapping[Bound, float] = field(default_factory=dict)
    """Where the direction is not known, factors for the variance along it at each bound."""
    simulated: dict[Any, float] = field(default_factory=dict)
    """The powers that have been simulated from its shapes, for it or for its variants."""

    def power(
        self, bound: Bound, sizes: Sequence[int], level: float, permutations: int, seed: int = 0
    ) -> float:
        """The power of groups with these numbers of units, or an end of its interval."""
        from scipy.special import ndtr

        effect = self.sizes[bound]
        along = self.noise.along * self.directions.get(bound, 1)
        noise = dataclasses.replace(self.noise, along=along)

        def by_formula(sizes: Sequence[int], count: int) -> float:
            return float(formula_power(effect, noise, self.layout(sizes), level, count, self._null))

        power = by_formula(sizes, permutations)
        gap = 0.0
        if not (self.shapes and effect and power):
            return power
        # The formula moves by its gap from simulations nearby, for which few permutations do.
        for study, weight in simulated_near(sizes).items():
            few = min(permutations, max(round(3 / level), 1000 if sum(study) < 13 else 200) - 1)
            if expected := by_formula(study, few):
                key = effect, along.tobytes(), noise.squares.tobytes(), study, level, few, seed
                if key not in self.simulated:
                    how = self.test, level, few, seed
                    self.simulated[key] = self.shapes.power(effect, noise, study, *how)
                gap += weight * (_probit(self.simulated[key]) - _probit(expected))
        return float(ndtr(_probit(power) + gap)) if gap else power

    @property
    def _null(self) -> str:
        if not self.test.is_exact:
            return "own"
        design = self.shapes.design if self.shapes else None
        is_adjusted = design is not None and (design.model or design.confounded)
        return "biased" if self.test.biased or is_adjusted else "pooled"

    def weakened(self, factor: float) -> KernelEffect:
        """The effect whose lower bound allows for noise `factor` times the pilot's."""
        return dataclasses.replace(self, sizes={**self.sizes, "low": self.sizes["low"] / factor})

    def contaminating(self, share: float) -> KernelEffect:
        """The effect where only that share of the second group differs from the first."""
        sizes = {bound: share**2 * size for bound, size in self.sizes.items()}
        noise = self.noise.mixed(share, 2 * self.sizes["estimate"])
        return dataclasses.replace(self, sizes=sizes, noise=noise, shapes=None)

    def with_cluster_size(self, size: float) -> KernelEffect:
        """The effect with so many rows in each cluster."""
        assert self.within is not None
        noise = self.within.resized(self.noise, size)
        # What more rows leave of the noise is a difference, with the error of the whole.
        excess = math.sqrt(self.noise.squares.mean() / noise.squares.mean())
        reach = math.log1p(excess * math.expm1(2 * self.noise_error))
        factor = math.exp(math.sqrt(max(reach**2 - 4 * self.noise_error**2, 0)))
        return dataclasses.replace(self, noise=noise).weakened(factor)

    def lowered(self, optimism: float) -> KernelEffect:
        """The effect if its estimate were lower by so much. Its upper bound stays."""
        assert self.estimate is not None
        law = dataclasses.replace(self.estimate.law, effect=self.estimate.law.effect - optimism)
        median, low, _ = effects_allowed(law, self.noise_error)
        sizes = {**self.sizes, "estimate": median, "low": min(low, self.sizes["low"])}
        return dataclasses.replace(self, sizes=sizes)

    def needed(self) -> float:
        """The θ at which a large study has a power of 0.8, to compare tests by."""
        layout = self.layout([_LARGE_STUDY] * len(self.noise.along))
        effects = math.sqrt(self.noise.squares.mean()) / layout.gain * np.geomspace(1, 300, 100)
        return float(np.interp(0.8, formula_power(effects, self.noise, layout, 0.05, 999), effects))


def _probit(power: float) -> float:
    return NormalDist().inv_cdf(min(max(power, 0.002), 0.998))


def optimisms(effects: Sequence[KernelEffect]) -> list[float]:
    """How much of each test's estimate is owed to its rank among those of one pilot.

    The estimates are drawn again with errors as correlated as the tests' own, about truths that
    differ by no more than chance leaves of the differences seen (James and Stein, 1961). A rank's
    optimism is the median error of the test that holds it. No test overtakes another.
    """
    units = np.array([each.needed() for each in effects])
    seen = np.array([each.sizes["estimate"] for each in effects]) / units
    errors = np.transpose([e.estimate.errors(e.sizes["estimate"]) for e in effects if e.estimate])
    errors /= units
    spread = seen.var()
    by_chance = errors.var(axis=1).mean()
    truths = (seen - seen.mean()) * math.sqrt(max(1 - by_chance / (spread or 1), 0))
    by_rank = np.take_along_axis(errors, np.argsort(-(truths + errors), axis=1), axis=1)
    order = np.argsort(-seen)
    fair = np.minimum.accumulate(seen[order] - np.median(by_rank, axis=0).clip(0))
    return list(((seen - fair[np.argsort(order)]) * units).tolist())
