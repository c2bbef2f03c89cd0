"""Products of Laplace laws with different means."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.families import noise
from hdpower.families.family import FAMILIES
from hdpower.families.product import Shifted
from hdpower.families.special import exp_remainder


@FAMILIES.register("laplace_mean", "two_sample")
@dataclass(frozen=True)
class LaplaceMean(Shifted):
    """Independent Laplace coordinates, shifted. KL = e^−t − 1 + t a coordinate, t = |shift|/σ."""

    def coordinate_divergence(self) -> float:
        t = abs(self.shift) / self.sigma
        return t**2 * exp_remainder(-t)

    def standard(
        self, rng: np.random.Generator, rows: int, columns: int, reduced: bool
    ) -> Iterator[Floats]:
        return noise.blocks(rng, noise.laplace, rows, columns)

    def log_density(self, standard: Floats) -> Floats:
        return -np.abs(standard)
