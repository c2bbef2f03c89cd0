"""Gaussians with different means."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.families import noise
from hdpower.families.family import FAMILIES, Block, Size
from hdpower.families.product import Shifted


@FAMILIES.register("gaussian_mean", "two_sample")
@dataclass(frozen=True)
class GaussianMean(Shifted):
    """N(0, σ²I) against the same with a shifted mean. KL = shift²/2σ² a coordinate."""

    reducible = True

    def coordinate_divergence(self) -> float:
        return (self.shift / self.sigma) ** 2 / 2

    def standard(
        self, rng: np.random.Generator, rows: int, columns: int, reduced: bool
    ) -> Iterator[Floats]:
        return noise.gaussian_blocks(rng, rows, columns, reduced)

    def log_density(self, standard: Floats) -> Floats:
        return -(standard**2) / 2

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        count = self.affected(size.d)
        if reduced and count > size.n + size.m:  # Rotate the whole shift onto one coordinate.
            rotated = dataclasses.replace(self, shift=self.shift * math.sqrt(count), coordinates=1)
            return rotated.draw(rng, size, reduced)
        return super().draw(rng, size, reduced)
