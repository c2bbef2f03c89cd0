"""Jointly Gaussian X and Y."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import starmap

import numpy as np

from hdpower.arrays import Floats
from hdpower.families import noise
from hdpower.families.family import FAMILIES, Block, Effect, KnownFamily, Size
from hdpower.families.product import check_count, count_of
from hdpower.options import CountOrAll, Number, option


@FAMILIES.register("gaussian_dependence", "independence")
@dataclass(frozen=True)
class GaussianDependence(KnownFamily):
    """X and Y each N(0, I), with corr(X_i, Y_i) = ρ for the first i. MI = −½ log(1 − ρ²) a pair."""

    correlation: float = option(0.5, Number(-1, 1, "()"), "ρ")
    pairs: int | str = option(2, CountOrAll(), "how many pairs of coordinates are dependent")

    effect_key = "correlation"
    reducible = True
    draws_stacks = True

    def own_effect(self) -> Effect:
        return Effect(0.0, math.copysign(1.0, self.correlation))

    def affected(self, d: int) -> int:
        return count_of(self.pairs, d)

    def check(self, size: Size) -> None:
        check_count("pairs", self.pairs, size.d)

    def drawn_columns(self, size: Size, reduced: bool, signal_only: bool) -> int:
        return self.affected(size.d) if signal_only else super().drawn_columns(size, reduced, False)

    def divergence(self, d: int) -> float:
        return self.affected(d) * self.pair_divergence()

    def pair_divergence(self) -> float:
        return -math.log1p(-(self.correlation**2)) / 2

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        return map(Block.first, self.draw_stack(rng, size, reduced, 1))

    def draw_stack(
        self, rng: np.random.Generator, size: Size, reduced: bool, count: int
    ) -> Iterator[Block]:
        for x, y in self.dependent(rng, size, reduced, count, self.correlation):
            yield Block((x, y), partial(self.joint_terms, x, y))
        others = size.d - self.affected(size.d)
        xs, ys = (_normal_stacks(rng, count, size.n, others, reduced) for _ in "xy")
        for x, y in zip(xs, ys, strict=True):
            yield Block((x, y), is_noise=True)

    def draw_ratios(self, rng: np.random.Generator, size: Size, count: int) -> Floats:
        blocks = self.dependent(rng, size, True, count, self.correlation)
        return reduce(np.add, starmap(self.joint_terms, blocks))

    def oracle_ratios(self, rng: np.random.Generator, size: Size, null: bool) -> Floats:
        rho = self.correlation
        ratios = np.full((size.n, size.n), -self.affected(size.d) * math.log1p(-(rho**2)) / 2)
        for x, y in self.dependent(rng, size, False, 1, 0.0 if null else rho):
            squares = (x[0] ** 2).sum(axis=1)[:, None] + (y[0] ** 2).sum(axis=1)
            ratios += self.joint_terms(x, y)[0] - squares * (rho * self.coupling() / 2)
        return ratios

    def dependent(
        self, rng: np.random.Generator, size: Size, reduced: bool, count: int, rho: float
    ) -> Iterator[tuple[Floats, Floats]]:
        """The leading columns of X and Y, in `count` data sets."""
        for both in _normal_stacks(rng, count, 2 * size.n, self.affected(size.d), reduced):
            x = both[:, : size.n]
            yield x, rho * x + math.sqrt(1 - rho**2) * both[:, size.n :]

    def joint_terms(self, x: Floats, y: Floats) -> Floats:
        """The part of the log ratios that depends on both rows."""
        scaled = self.coupling() * x
        return scaled * y.mT if x.shape[2] == 1 else scaled @ y.mT

    def coupling(self) -> float:
        return self.correlation / (1 - self.correlation**2)


def _normal_stacks(
    rng: np.random.Generator, count: int, rows: int, width: int, reduced: bool
) -> Iterator[Floats]:
    """Standard normals by data set, row and column, some columns at a time."""
    for columns in noise.columns(rng, noise.normal, np.arange(count * rows) % rows, width, reduced):
        yield np.ascontiguousarray(columns.reshape(-1, count, rows).swapaxes(0, 1)).mT
