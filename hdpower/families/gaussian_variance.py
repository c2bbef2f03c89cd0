"""Gaussians with different variances."""

import math
from dataclasses import dataclass

from hdpower.families.contrast import Contrast
from hdpower.families.family import FAMILIES, Effect
from hdpower.families.product import Product
from hdpower.families.special import variance_divergence
from hdpower.options import POSITIVE, CountOrAll, option


@FAMILIES.register("gaussian_variance", "two_sample")
@dataclass(frozen=True)
class GaussianVariance(Product):
    """N(0, σ²I), but X's first coordinates differ in variance. KL = (r − 1 − log r)/2 each.

    Here r = variance/σ². `kl` solves for the variance above σ².
    """

    variance: float = option(4.0, POSITIVE, "the variance of each affected coordinate of X")
    coordinates: int | str = option(1, CountOrAll(), "how many coordinates are affected")
    sigma: float = option(1.0, POSITIVE, "the standard deviation of all other coordinates")

    effect_key = "variance"
    reducible = True

    @property
    def base_variance(self) -> float:
        """σ², rounded as a solved effect is, so that `sigma: 0.1, variance: 0.01` is no effect."""
        return float(f"{self.sigma**2:.14g}")

    def own_effect(self) -> Effect:
        return Effect(self.base_variance, math.inf if self.variance >= self.base_variance else 0.0)

    def with_divergence(self, target: float, d: int) -> GaussianVariance:
        return Product.with_divergence(self.with_effect(self.base_variance), target, d)

    def coordinate_divergence(self) -> float:
        return variance_divergence(self.variance / self.base_variance)

    def contrast(self, d: int) -> Contrast:
        scale = math.sqrt(self.variance / self.base_variance)
        return Contrast(d, self.affected(d), scale=scale, sigma=self.sigma, changes_x=True)
