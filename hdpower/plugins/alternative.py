"""A user's function as a family, with its likelihood ratio if that is given."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hdpower.arrays import Floats
from hdpower.families.family import Block, Effect, Family, Size, Variables
from hdpower.plugins import returned
from hdpower.plugins.code import Code, PluginError, seeded
from hdpower.registry import Problem

_CERTAIN = 1e30  # stands for an infinite log ratio, where one law cannot give the row
_ENOUGH_PAIRS = 4000
_SURPRISE = 23  # A right ratio is refused with a chance below 2 exp(−23).


@dataclass(frozen=True)
class PluginFamily(Family):
    """A user's function that draws data sets."""

    code: Code
    values: tuple[tuple[str, Any], ...]
    name: str = ""
    problem: Problem = "two_sample"
    has_likelihood: bool = False
    no_effect: tuple[tuple[str, Any], ...] = ()

    users_code = True

    def settings(self) -> dict[str, Any]:
        return dict(self.values)

    def fingerprint(self) -> str:
        return self.code.digest

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        paired = self.problem == "independence"
        sizes = (size.n, size.d) if paired else (size.n, size.m, size.d)
        with seeded(seed := str(rng.bit_generator.state)):
            result = self.code(rng, *sizes, **self.settings())
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise PluginError(f"{self.name} must return two arrays, x and y")
        x = returned.points(self.name, "x", result[0], size.n, size.d)
        y = returned.points(self.name, "y", result[1], size.m, None if paired else size.d)
        variables = (x, y) if paired else (np.vstack([x, y]),)
        log_ratios = functools.partial(self._log_ratios, variables, seed)
        yield Block(variables, log_ratios if self.has_likelihood else None)

    def _log_ratios(self, variables: Variables, seed: str) -> Floats:
        name = f"the log_ratio of {self.name}"
        rows = len(variables[0])
        with seeded(seed + "ratio"):
            value = self.code.call(lambda own: own.ratio(map(np.copy, variables), self.settings()))
        ratios = returned.array(name, value, (rows,) * len(variables)).clip(-_CERTAIN, _CERTAIN)
        ratios = returned.finite(name, ratios)
        return ratios if ratios.ndim == 2 else np.array([ratios, np.zeros(rows)])

    def log_ratio_fault(self, rngs: Iterable[np.random.Generator], size: Size) -> str:
        """A sentence if the draws contradict the ratio, which would bias every power.

        Take two units that could swap places, and let δ be the log ratio of their true places to
        the swapped ones. Given the two units, δ > 0 has the chance 1/(1 + exp(−|δ|)). Bernstein's
        inequality bounds how far the count over separate pairs can be from the sum of the chances.
        """
        found: list[Floats] = []
        for rng in rngs:
            (block,) = self.draw(rng, size, False)
            assert block.log_ratios
            found.append(self._swaps(block.log_ratios(), size))
            if len(found) * len(found[0]) >= _ENOUGH_PAIRS:
                break
        gaps = np.concatenate(found)
        gaps = gaps[gaps != 0]
        chances = 1 / (1 + np.exp(-np.abs(gaps)))
        favoured = (gaps > 0).sum()
        expected = chances.sum()
        variance = chances @ (1 - chances)
        if abs(favoured - expected) <= math.sqrt(2 * _SURPRISE * variance) + 2 * _SURPRISE / 3:
            return ""
        meant = "log p − log q, where p is the density of x"
        if self.problem == "independence":
            meant = "log p(x, y) − log p(x) − log p(y)"
        return (
            f"the log_ratio of {self.name} does not fit its draws: it favours the truth in "
            f"{favoured} of {len(gaps)} swaps, not about {expected:.0f}. It must be {meant}"
        )

    def _swaps(self, ratios: Floats, size: Size) -> Floats:
        if self.problem == "independence":
            i, j = np.arange(size.n // 2 * 2).reshape(2, -1)
            gaps: Floats = ratios[i, i] - ratios[i, j] + ratios[j, j] - ratios[j, i]
            return gaps
        pairs = min(size.n, size.m)
        return np.subtract(ratios[0, :pairs], ratios[0, -pairs:])

    def held_bytes(self, size: Size) -> float:
        return 24 * (size.n + size.m) * size.d

    def divergence(self, d: int) -> float | None:
        is_null = self.no_effect and all(each in self.values for each in self.no_effect)
        return 0.0 if is_null else None

    def effect(self, key: str) -> Effect | None:
        value = self.settings().get(key)
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        null = float(dict(self.no_effect).get(key, 0))
        return Effect(null, math.copysign(math.inf, value - null))

    def with_value(self, key: str, value: float) -> Self:
        return dataclasses.replace(self, values=tuple((self.settings() | {key: value}).items()))
