"""Y as a function of X with noise, put together in a config."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError
from hdpower.families import laws
from hdpower.families.composition import MARGINALS, Composition
from hdpower.families.covariances import Factor
from hdpower.families.family import FAMILIES, Block, Effect, KnownFamily, Size
from hdpower.families.product import count_of
from hdpower.options import POSITIVE, Choice, CountOrAll, Number, Whole, option

_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda t: t,
    "quadratic": np.square,
    "cubic": lambda t: t * t * t,
    "absolute": np.abs,
    "log_square": lambda t: np.log(np.maximum(t * t, 1e-300)),
    "step": lambda t: np.where(t > 0, 2.0, 1.0),
    "sine": np.sin,
    "cosine": np.cos,
}
_MOST_POWER = 2.0  # Fourth powers of Y then stay within float64, whatever the law.
# No pairing with such a log ratio counts, and lower ones would swamp the oracle's sums.
_LOWEST = -1e6


@FAMILIES.register("composed_dependence", "independence")
@dataclass(frozen=True)
class ComposedDependence(KnownFamily, Composition):
    """X = Lu, and Y_j = a·f(t_j) + σε_j or |f(t_j)|^a·σε_j, where t_j is a coordinate or a sum.

    With k `inputs`, t_j is the sum of the j-th k coordinates of X, over √k. The further coordinates
    of Y are σε alone. MI is known where all is linear and normal, and X has covariance I.
    """

    y_width: int | None = option(None, Whole(1, 10**7), "the coordinates of Y; by default d")
    pairs: int | str = option("all", CountOrAll(), "how many of them depend on X")
    inputs: int | str = option(1, CountOrAll(), "k, the coordinates of X that each depends on")
    function: str = option("linear", Choice(*_FUNCTIONS), "f; step is 1 up to 0, and then 2")
    frequency: float = option(1.0, Number(0, 1e6, "(]"), "sine is sin(frequency·πt), as is cosine")
    noise: str = option("added", Choice("added", "multiplied"), "how the noise ε enters")
    noise_law: str = option("normal", Choice(*MARGINALS), "the law of ε")
    sigma: float = option(1.0, POSITIVE, "σ, the scale of the noise")
    strength: float = option(1.0, Number(0), "a; with multiplied noise it is at most 2")

    effect_key = "strength"

    def unused(self) -> dict[str, str]:
        waves = self.function in ("sine", "cosine")
        unused = {} if waves else {"frequency": f"with function: {self.function}"}
        return unused | self.unused_parts(self.law, self.noise_law)

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in super().settings().items() if value is not None}

    def own_effect(self) -> Effect:
        return Effect(0.0, math.inf if self.noise == "added" else _MOST_POWER)

    def _room(self, d: int) -> int:
        return min(self.y_width or d, d // count_of(self.inputs, d))

    def _dependent(self, d: int) -> int:
        return count_of(self.pairs, self._room(d))

    def check(self, size: Size) -> None:
        self.check_covariance(size.d, self.correlation, "correlation")
        for name in (self.law, self.noise_law):
            self.scaled_law(name, self.df)
        if not (room := self._room(size.d)):
            raise InputError(f"inputs is {self.inputs}, more than d = {size.d}.", "inputs")
        if self._dependent(size.d) > room:
            raise InputError(
                f"pairs is {self.pairs}, but y_width and inputs leave room for {room} at "
                f"d = {size.d}. Lower it, or write `all`.",
                "pairs",
            )
        if self.strength > self.own_effect().limit:
            raise InputError("with multiplied noise, strength is at most 2.", "strength")

    def held_bytes(self, size: Size) -> float:
        return 48 * size.n * (size.d + (self.y_width or size.d)) + self.factor_bytes(size.d)

    def divergence(self, d: int) -> float | None:
        if self.strength == 0:
            return 0.0
        if not self._is_gaussian():
            return None
        return self._dependent(d) * math.log1p((self.strength / self.sigma) ** 2) / 2

    def _is_gaussian(self) -> bool:
        parts = self.law, self.covariance, self.function, self.noise, self.noise_law
        return parts == ("normal", "identity", "linear", "added", "normal")

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        x, y, signal = self._columns(rng, size, False)
        yield Block((x.T, y.T), lambda: self._log_densities(signal, y[: len(signal)]))

    def oracle_ratios(self, rng: np.random.Generator, size: Size, null: bool) -> Floats:
        """Where p(y) is not known, the mean of p(y | x) over the sample stands for it."""
        _, y, signal = self._columns(rng, size, null)
        y = y[: len(signal)]
        logs = self._log_densities(signal, y)
        if self._is_gaussian():
            variance = self.sigma**2 + self.strength**2
            logs += (y**2).sum(axis=0) / (2 * variance) + (self.divergence(size.d) or 0)
        else:
            logs -= logs.max(axis=0)
            logs -= np.log(np.exp(logs).mean(axis=0))
        return np.maximum(logs, _LOWEST)

    def _columns(
        self, rng: np.random.Generator, size: Size, null: bool
    ) -> tuple[Floats, Floats, Floats]:
        """X, Y, and what X adds to Y's leading columns or multiplies them by."""
        n, d = size.n, size.d
        law, unit = self.scaled_law(self.law, self.df)
        noise, sigma = self._noise()
        x = law.sample(rng, d * n).reshape(d, n)
        if unit != 1 or laws.is_radial(law):
            x *= unit * laws.radii(law, rng, n)
        if factor := _factor(self, d):
            x = factor.times(x)
        y = noise.sample(rng, (self.y_width or d) * n).reshape(-1, n) * sigma
        count = self._dependent(d)
        inputs = count_of(self.inputs, d)
        t = x[: count * inputs]
        if inputs > 1:
            t = t.reshape(count, inputs, n).sum(axis=1) / math.sqrt(inputs)
        if self.function in ("sine", "cosine"):
            t = t * (math.pi * self.frequency)
        values = _FUNCTIONS[self.function](t)
        if self.noise == "added":
            signal = self.strength * values
            y[:count] += 0 if null else signal
        else:
            signal = np.maximum(np.abs(values), 1e-30) ** self.strength
            y[:count] *= 1 if null else signal
        return x, y, signal

    def _noise(self) -> tuple[laws.Law, float]:
        """The law of ε, and what multiplies it."""
        law, unit = self.scaled_law(self.noise_law, self.df)
        return law, unit * self.sigma

    def _log_densities(self, signal: Floats, y: Floats) -> Floats:
        """log p(y_j | x_i) at [i, j], up to a constant."""
        noise, sigma = self._noise()
        y = y / sigma
        logs = np.zeros((y.shape[1], y.shape[1]))
        if self.noise == "multiplied":
            logs -= np.log(signal).sum(axis=0)[:, None]
            if noise == laws.NORMAL:
                return logs - (signal**-2).T @ (y**2 / 2)
            terms = (noise.log_kernel(b / a[:, None]) for a, b in zip(signal, y, strict=True))
            return sum(terms, logs)
        means = signal / sigma
        if noise == laws.NORMAL:
            return means.T @ y + noise.log_sums(means)[:, None] + noise.log_sums(y)
        return sum((noise.log_kernel(b - a[:, None]) for a, b in zip(means, y, strict=True)), logs)


@functools.lru_cache(maxsize=4)
def _factor(family: ComposedDependence, d: int) -> Factor | None:
    return family.factor(d, family.correlation)
