"""Dependence without correlation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.families.family import FAMILIES, Size
from hdpower.families.gaussian_dependence import GaussianDependence
from hdpower.families.special import integral, log_cosh
from hdpower.options import Number, option


@FAMILIES.register("cross_dependence", "independence")
@dataclass(frozen=True)
class CrossDependence(GaussianDependence):
    """X and Y each N(0, I) and uncorrelated; the first pairs lie along a cross. MI by quadrature.

    Each such pair has correlation ρ or −ρ at random, row by row.
    """

    correlation: float = option(0.9, Number(0, 1, "[)"), "ρ, the correlation along each arm")

    pair_work = 3.0

    def pair_divergence(self) -> float:
        from scipy.special import k0e

        rho, slack = self.correlation, 1 - self.correlation**2
        if rho < 1e-4:  # The leading term is closer here than rounding lets a sum be.
            return rho**4 / 2

        def weighted(w: Floats) -> Floats:
            # |XY| has the density 2 K₀(w/s) cosh(ρw/s) / (π√s), where s = 1 − ρ².
            arms = np.exp(-w / (1 + rho)) + np.exp(-w / (1 - rho))
            density: Floats = k0e(w / slack) * arms / (math.pi * math.sqrt(slack))
            return density * log_cosh(self.coupling() * w)

        return -math.log1p(-(rho**2)) / 2 - rho * self.coupling() + integral(weighted, [0, 1])

    def drawn_columns(self, size: Size, reduced: bool, signal_only: bool) -> int:
        return self.affected(size.d) if reduced or signal_only else size.d

    def dependent(
        self, rng: np.random.Generator, size: Size, reduced: bool, count: int, rho: float
    ) -> Iterator[tuple[Floats, Floats]]:
        for x, y in super().dependent(rng, size, False, count, rho):  # Signs allow no reduction.
            yield x, np.where(rng.random(y.shape) < 0.5, y, -y)

    def joint_terms(self, x: Floats, y: Floats) -> Floats:
        """The sum of log cosh(cxy), where log cosh t = |t| + log((1 + exp(−2|t|))/2)."""
        x, y = np.abs(self.coupling() * x), np.abs(y)
        terms: Floats = x @ y.mT
        for a, b in zip(x.T, y.T, strict=True):
            terms += np.log(0.5 + 0.5 * np.exp(-2 * a.T[:, :, None] * b.T[:, None]))
        return terms
