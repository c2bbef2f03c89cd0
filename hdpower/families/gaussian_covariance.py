"""Shifted Gaussians whose coordinates are correlated, or unequal in variance."""

import functools
import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError
from hdpower.families import noise
from hdpower.families.family import FAMILIES, Block, Effect, KnownFamily, Size
from hdpower.options import Choice, Number, option

_LARGEST_D = 10**6


@dataclass(frozen=True)
class ShapedGaussian(KnownFamily):
    """N(0, Σ) against N(Δ, Σ), with KL = Δ'Σ⁻¹Δ/2."""

    shift: float = option(1.0, Number(), "the length of Δ")
    direction: str = option(
        "first",
        Choice("first", "dense", "strongest", "weakest"),
        "Δ lies along the first coordinate, along (1, ..., 1), or along the eigenvector of Σ "
        "with the largest or the smallest variance",
    )

    effect_key = "shift"

    @abstractmethod
    def colour(self, white: Iterator[Floats]) -> Iterator[Floats]:
        """Turn blocks of N(0, I) into blocks of N(0, Σ)."""

    @abstractmethod
    def precision_times(self, vector: Floats) -> Floats:
        """Σ⁻¹ times the vector."""

    @abstractmethod
    def eigenvector(self, d: int, strongest: bool) -> Floats: ...

    def own_effect(self) -> Effect:
        return Effect(0.0, math.copysign(math.inf, self.shift))

    def check(self, size: Size) -> None:
        if size.d > _LARGEST_D:
            raise InputError(f"{self.name} takes d up to {_LARGEST_D:,}, got {size.d:,}.", "d")

    def held_bytes(self, size: Size) -> float:
        return 64 * size.d

    def divergence(self, d: int) -> float:
        return self.shift**2 * _axis(self.with_effect(1.0), d)[2] / 2

    def signal(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        unit, first = _axis(self.with_effect(1.0), size.d)[0], 0
        for block in self.colour(noise.blocks(rng, noise.normal, size.n + size.m, size.d)):
            block[size.n :] += self.shift * unit[first : first + block.shape[1]]
            first += block.shape[1]
            yield (block,)

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        return self.signal(rng, size, reduced)

    def log_ratio(self, blocks: Iterator[Block], d: int) -> Floats:
        weights, first, projections = _axis(self.with_effect(1.0), d)[1], 0, np.zeros(1)
        for (block,) in blocks:
            projections = projections + block @ weights[first : first + block.shape[1]]
            first += block.shape[1]
        return self.divergence(d) - self.shift * projections


@functools.lru_cache(maxsize=2)
def _axis(family: ShapedGaussian, d: int) -> tuple[Floats, Floats, float]:
    """The unit vector v of the shift, Σ⁻¹v and v'Σ⁻¹v."""
    if family.direction in ("strongest", "weakest") and d > 1:
        unit = family.eigenvector(d, family.direction == "strongest")
    else:
        unit = np.full(d, d**-0.5) if family.direction == "dense" else np.eye(1, d)[0]
    weights = family.precision_times(unit)
    return unit, weights, math.fsum(unit * weights)


@FAMILIES.register("gaussian_ar1", "two_sample")
@dataclass(frozen=True)
class GaussianAr1(ShapedGaussian):
    """Shifted Gaussians with Σ_ij = φ^|i−j|. KL = Δ'Σ⁻¹Δ/2."""

    autocorrelation: float = option(0.5, Number(-1, 1, "()"), "φ")

    def colour(self, white: Iterator[Floats]) -> Iterator[Floats]:
        phi, previous = self.autocorrelation, None
        for block in white:
            block[:, (1 if previous is None else 0) :] *= math.sqrt(1 - phi**2)
            for column in block.T:
                if previous is not None:
                    column += phi * previous
                previous = column
            previous = block[:, -1].copy()  # The shift is added to the block in place.
            yield block

    def _precision_diagonal(self, d: int) -> Floats:
        """The diagonal of (1 − φ²) Σ⁻¹, which is tridiagonal with −φ beside it."""
        diagonal = np.full(d, 1 + self.autocorrelation**2)
        diagonal[0] -= self.autocorrelation**2
        diagonal[-1] -= self.autocorrelation**2
        return diagonal

    def precision_times(self, vector: Floats) -> Floats:
        product = self._precision_diagonal(len(vector)) * vector
        product[1:] -= self.autocorrelation * vector[:-1]
        product[:-1] -= self.autocorrelation * vector[1:]
        return product / (1 - self.autocorrelation**2)

    def eigenvector(self, d: int, strongest: bool) -> Floats:
        from scipy.linalg import eigh_tridiagonal

        rank = 0 if strongest else d - 1
        beside = np.full(d - 1, -self.autocorrelation)
        _, vectors = eigh_tridiagonal(
            self._precision_diagonal(d), beside, select="i", select_range=(rank, rank)
        )
        return np.asarray(vectors[:, 0] * math.copysign(1, vectors[0, 0]), np.float64)


@FAMILIES.register("gaussian_power_law", "two_sample")
@dataclass(frozen=True)
class GaussianPowerLaw(ShapedGaussian):
    """Shifted Gaussians whose coordinate k has variance k^−decay. KL = Δ'Σ⁻¹Δ/2."""

    decay: float = option(1.0, Number(0, 4), "how fast the variances fall")

    def colour(self, white: Iterator[Floats]) -> Iterator[Floats]:
        first = 1
        for block in white:
            block *= np.arange(first, first + block.shape[1]) ** (-self.decay / 2)
            first += block.shape[1]
            yield block

    def precision_times(self, vector: Floats) -> Floats:
        return vector * np.arange(1.0, len(vector) + 1) ** self.decay

    def eigenvector(self, d: int, strongest: bool) -> Floats:
        return np.eye(1, d, 0 if strongest else d - 1).reshape(d)
