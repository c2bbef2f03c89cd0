"""What a family of alternatives must provide."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.counts import Normalisation
from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.core.test import Test
from hdpower.errors import InputError
from hdpower.options import Number, Option, options_of
from hdpower.registry import Entry, Problem, Registry

Variables = tuple[Floats, ...]
"""Some columns of one data set: the groups' rows, one over the other, or else X and Y."""


type Bound = Literal["estimate", "low", "high"]
"""An estimate, or an end of its 95% interval."""


class Block(NamedTuple):
    """Some columns of one data set, and what they tell of its true arrangement."""

    variables: Variables
    log_ratios: Callable[[], Floats] | None = None
    """Call all of them or none, each before asking for the next block, and add the results up.

    Given the pooled units, an arrangement has a probability proportional to exp of the sum of
    its entries. Entry [g, i] is for unit i in group g, or for X's unit g with Y's unit i.
    """
    is_noise: bool = False
    """Whether its rows are independent of each other and of all earlier blocks, with one law."""

    def first(self) -> Block:
        """The first data set of a stack."""
        log_ratios = self.log_ratios
        variables = tuple(points[0] for points in self.variables)
        return Block(variables, (lambda: log_ratios()[0]) if log_ratios else None, self.is_noise)


_TWO_SAMPLE: Problem = "two_sample"
DIVERGENCE_KEYS: dict[Problem, str] = {"two_sample": "kl", "independence": "mi"}
DIVERGENCE = Option(None, Number(0, 1e15), "sets the effect to give this divergence at every d")


@dataclass(frozen=True)
class Size:
    """The units of the first group and of each other, and the number of coordinates."""

    n: int
    m: int
    d: int


@dataclass(frozen=True)
class Effect:
    """How a parameter grows from no effect (`null`) towards a `limit` that it cannot reach."""

    null: float
    limit: float
    typical: float = 1.0
    """The strength at which a search starts."""
    strongest: float = math.inf

    def at(self, strength: float) -> float:
        """The parameter at a strength from 0 to infinity."""
        if np.isinf(self.limit):
            return self.null + float(np.copysign(strength, self.limit))
        return self.null + (self.limit - self.null) * strength / (1 + strength)

    def strength(self, value: float) -> float:
        """The inverse of `at`. A value at the limit itself counts as very strong."""
        distance = abs(value - self.null)
        if np.isinf(self.limit):
            return distance
        return distance / (abs(self.limit - value) or distance / 1000) if distance else 0.0


@dataclass(frozen=True)
class Family(ABC):
    """A law of X and Y at every d."""

    name = ""
    problem = _TWO_SAMPLE
    users_code = False
    has_likelihood = False
    """Whether its blocks carry log ratios."""
    reducible = False
    """Whether `draw` can stand in for many coordinates with a few."""
    draws_stacks = False
    """Whether it can draw many data sets in one call."""
    pair_work = 0.125
    """The time that each log ratio of a test of independence takes, counted in random numbers."""
    is_estimated = False
    """Whether its law is estimated from data, whose error no number of trials narrows."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        """One data set. If `reduced`, only the law of its Euclidean distances need be right."""

    def draw_stack(
        self, rng: np.random.Generator, size: Size, reduced: bool, count: int
    ) -> Iterator[Block]:
        """`count` data sets along a leading axis of every array, if it `draws_stacks`."""
        raise NotImplementedError

    def draw_ratios(self, rng: np.random.Generator, size: Size, count: int) -> Floats:
        """The log ratios alone of `count` data sets, if it `draws_stacks`."""
        raise NotImplementedError

    def sample(
        self,
        rngs: Sequence[np.random.Generator],
        size: Size,
        needs: Needs,
        normalisation: Normalisation,
        standardise: bool,
    ) -> Sample:
        """A whole trial from each generator, which stands in for `draw` if it `is_estimated`."""
        raise NotImplementedError

    def stacks(self) -> bool:
        """Whether its trials share a design, so that several can be tested at once."""
        return True

    def suited_to(self, test: Test) -> tuple[Self, Test]:
        """The family and the test as they run together. A pilot may change either."""
        return self, test

    def among(self, tests: Sequence[Test]) -> Self:
        """The family to use where the best of these tests will be chosen by its power."""
        return self

    def has_formula(self) -> bool:
        """Whether `calculated_power` answers for the test that it was suited to."""
        return False

    def calculated_power(
        self, size: Size, level: float, permutations: int, seed: int, bound: Bound
    ) -> float:
        """The power, or an end of its interval, with no trials to store."""
        raise NotImplementedError

    def described(self, size: Size, answer: Mapping[str, Any]) -> dict[str, Any]:
        """Any words for the row of `solve`'s table with these cells: its `methods` and `units`."""
        return {}

    def least_n(self, units: int) -> int:
        """The least n that gives each group this many units to test."""
        return units

    def supports(self, size: Size) -> bool:
        """Whether its data can stand for a study this large."""
        return True

    def design(self, size: Size) -> Design:
        """How the rows of a draw make up units, groups and strata."""
        is_paired = self.problem == "independence"
        return Design.of_pairing(size.n) if is_paired else Design.of_groups([size.n, size.m])

    def divergence(self, d: int) -> float | None:
        """KL(law of X ‖ law of Y), or the mutual information of X and Y, in nats.

        It is that of single rows, whatever the design, and None if it is infinite or not known.
        """
        return None

    def of_y_alone(self) -> Collection[str]:
        """The settings that leave the law of X as it is, and so do not matter with no effect."""
        return ()

    def has_effect(self, d: int) -> bool:
        """Whether it may have an effect at this d. False means that it is known to have none."""
        return True

    def effect(self, key: str) -> Effect | None:
        """How the parameter `key` sets the size of the effect, if it does."""
        return None

    def check(self, size: Size) -> None:
        """Raise an InputError if it cannot be drawn at this size."""
        return

    def prepared(self, folder: Path, d: int | None, files: dict[Any, Any]) -> Self:
        """The family with any files under `folder` read. `files` keeps them between calls."""
        return self

    def with_value(self, key: str, value: float) -> Self:
        changes: dict[str, Any] = {key: value}
        return dataclasses.replace(self, **changes)

    def natural_d(self) -> int | None:
        """The d of a study that gives none."""
        return None

    def most_rows(self) -> tuple[float, float]:
        """The largest n and m that it can draw."""
        return np.inf, np.inf

    def drawn_columns(self, size: Size, reduced: bool, signal_only: bool) -> int:
        """How many coordinates one draw has to make one by one."""
        return 0 if reduced else size.d

    def held_bytes(self, size: Size) -> float:
        """The memory that it holds beside one block."""
        return 0

    def shipped_bytes(self) -> int:
        """The size of the data that goes to a worker with each chunk."""
        return 0

    def unused(self) -> dict[str, str]:
        """The settings that make no difference beside the others, each with a few words on why."""
        return {}

    def settings(self) -> dict[str, Any]:
        """Its parameters, as tables show them."""
        unused = self.unused()
        return {key: getattr(self, key) for key in options_of(self) if key not in unused}

    def identity(self) -> dict[str, Any]:
        """What its random numbers are seeded by."""
        return self.settings()

    def fingerprint(self) -> str:
        """Whatever determines its results beyond its identity."""
        return ""


@dataclass(frozen=True)
class KnownFamily(Family):
    """A family with a known density, whose divergence grows with the parameter `effect_key`."""

    effect_key = ""
    has_likelihood = True

    @abstractmethod
    def own_effect(self) -> Effect: ...

    @abstractmethod
    def oracle_ratios(self, rng: np.random.Generator, size: Size, null: bool) -> Floats:
        """The whole log ratios of a data set, which is drawn with no effect if `null`."""

    def effect(self, key: str) -> Effect | None:
        return self.own_effect() if key == self.effect_key else None

    def has_effect(self, d: int) -> bool:
        return bool(getattr(self, self.effect_key) != self.own_effect().null)

    def with_effect(self, value: float) -> Self:
        return self.with_value(self.effect_key, value)

    def draw_log_ratios(self, rng: np.random.Generator, size: Size) -> Floats:
        """One data set's log ratios, with every term: log p/q, or log p(x, y)/(p(x) p(y))."""
        alternative = self.oracle_alternative(size.d)
        return alternative.oracle_ratios(rng, size, alternative is not self)

    def oracle_alternative(self, d: int) -> Self:
        """What the oracle looks for: this alternative or, with no effect, a moderate one."""
        return self if self.has_effect(d) else self.with_effect(self.own_effect().at(1.0))

    def check_divergence(self, d: int) -> None:
        """Raise an InputError unless the divergence is known where there is an effect."""
        effect = self.own_effect()
        if any(self.with_effect(effect.at(s)).divergence(d) is None for s in (1.0, 1e3)):
            raise InputError(
                f"the divergence of {self.name} is infinite or not known with these settings "
                f"at d = {d:,}. Use {self.effect_key} instead."
            )

    def with_divergence(self, target: float, d: int) -> Self:
        """The family with the effect that gives this divergence at d."""
        effect = self.own_effect()

        def at(strength: float) -> float:
            found = self.with_effect(effect.at(strength)).divergence(d)
            return math.inf if found is None else found

        if (least := at(0)) == target:
            return self.with_effect(effect.null)
        self.check_divergence(d)
        if least > target:
            raise InputError(f"the other differences alone give a divergence of {least:.3g}.")
        strength = _solve(at, target, effect)
        # Fourteen digits let `kl: 0.5` and `shift: 1` name the same cell.
        return self.with_effect(float(f"{effect.at(strength):.14g}"))


def _solve(divergence: Callable[[float], float], target: float, effect: Effect) -> float:
    """Bisect an increasing function to the last digit."""
    low, high = 0.0, 1.0
    while divergence(high) < target:
        if high > (1e29 if np.isinf(effect.limit) else 1e8):
            raise InputError(
                f"no effect within the family's range gives a divergence of {target:g}; "
                f"the most is about {divergence(high):.3g}."
            )
        low = high
        high = 4 * high
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if divergence(middle) < target else (low, middle)
    return high


class _Families(Registry[Family]):
    def __setitem__(self, name: str, entry: Entry[Family]) -> None:
        if isinstance(entry.build, type) and issubclass(entry.build, Family):
            entry.build.problem = entry.problems[0]
        if isinstance(entry.build, type) and issubclass(entry.build, KnownFamily):
            options: Mapping[str, Option] = {DIVERGENCE_KEYS[entry.problems[0]]: DIVERGENCE}
            entry = dataclasses.replace(entry, options={**entry.options, **options})
        super().__setitem__(name, entry)


FAMILIES: Registry[Family] = _Families()
