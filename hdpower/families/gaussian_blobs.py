"""A difference on a scale far below the median distance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError
from hdpower.families import noise
from hdpower.families.family import FAMILIES, Block, Effect, Size
from hdpower.families.grouped import Grouped
from hdpower.families.special import integral, variance_divergence
from hdpower.options import Number, option

_CENTRES = 20.0 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
_WIDEST = 4.0  # From 1/4 to here, the blobs' overlap adds less than 1e-12 to the divergence.
_NARROWEST = 1e-6


@FAMILIES.register("gaussian_blobs", "two_sample")
@dataclass(frozen=True)
class GaussianBlobs(Grouped):
    """Four unit Gaussians at (±20, ±20); one of Y's has spread s. KL = (s⁻² − 1 + 2 log s)/4.

    Further coordinates are N(0, 1). Below s = 1/4, where the other blobs' tails outweigh the narrow
    one's, KL is found by quadrature. Reference: Biggs, Schrab and Gretton (2023), "MMD-FUSE".
    """

    spread: float = option(
        2.0, Number(_NARROWEST, _WIDEST, "[)"), "s, the standard deviation of Y's first blob"
    )

    effect_key = "spread"
    reducible = True

    def own_effect(self) -> Effect:
        return Effect(1.0, _WIDEST if self.spread >= 1 else _NARROWEST)

    def check(self, size: Size) -> None:
        if size.d < 2:
            raise InputError("gaussian_blobs needs d of at least 2.", "d")
        super().check(size)

    def drawn_columns(self, size: Size, reduced: bool, signal_only: bool) -> int:
        return 2 if signal_only or reduced else size.d

    def divergence(self, d: int) -> float:
        if self.spread >= 1 / _WIDEST:
            return variance_divergence(self.spread**-2) / 2
        angles = np.linspace(0, 2 * math.pi, 32, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])

        def on_circles(radii: Floats) -> Floats:
            ratios = self._log_ratios(_CENTRES[0] + np.multiply.outer(radii, circle))
            weighted: Floats = ratios.mean(axis=1) * radii * np.exp(-(radii**2) / 2)
            return weighted

        return integral(on_circles, [0, 40 * self.spread]) / 4

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        points = self._points(rng, size, self.spread)
        yield Block((points,), lambda: self._by_group(points))
        rows = np.arange(len(points))
        for columns in noise.columns(rng, noise.normal, rows, size.d - 2, reduced):
            yield Block((columns.T,), is_noise=True)

    def oracle_ratios(self, rng: np.random.Generator, size: Size, null: bool) -> Floats:
        return self._by_group(self._points(rng, size, 1 if null else self.spread))

    def _points(self, rng: np.random.Generator, size: Size, spread: float) -> Floats:
        rows = size.n + size.m * ((self.groups or 2) - 1)
        blob = (4 * rng.random(rows)).astype(np.intp)
        offsets = rng.standard_normal((rows, 2))
        offsets[size.n :] *= np.where(blob[size.n :, None], 1.0, spread)
        points: Floats = _CENTRES.take(blob, axis=0) + offsets
        return points

    def _by_group(self, points: Floats) -> Floats:
        ratios = np.zeros((self.groups or 2, len(points)))
        ratios[0] = self._log_ratios(points)
        return ratios

    def _log_ratios(self, points: Floats) -> Floats:
        """Each density is taken relative to that of X's first blob, at (20, 20)."""
        x, y, s = points[..., 0], points[..., 1], self.spread
        both = np.logaddexp(0, -40 * y)
        others = np.logaddexp(-40 * y, both - 40 * x)
        own = ((x - 20) ** 2 + (y - 20) ** 2) * ((1 - s**-2) / 2) - 2 * math.log(s)
        ratios: Floats = np.logaddexp(0, others) - np.logaddexp(own, others)
        return ratios
