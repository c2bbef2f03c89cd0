"""The user's own rows, with an effect that is injected or observed."""

import dataclasses
import logging
import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.core.metric import METRICS
from hdpower.core.test import Test
from hdpower.errors import InputError
from hdpower.families.family import FAMILIES, Block, Bound, Effect, Family, Size
from hdpower.files.choices import Reading
from hdpower.files.read import read_table
from hdpower.options import options_of
from hdpower.pilots import fitness
from hdpower.pilots.changes import Change
from hdpower.pilots.coverage import Method, effect_seen_by, method_for, reach_of
from hdpower.pilots.population import Population
from hdpower.pilots.settings import PilotSettings
from hdpower.pilots.source import Source, unit_name
from hdpower.pilots.variables import LARGEST_TABLE
from hdpower.registry import Problem

_log = logging.getLogger("hdpower")


@FAMILIES.register("pilot", "two_sample", "independence")
@dataclass(frozen=True)
class Pilot(PilotSettings, Family):
    """Rows of your own file, with an effect that you state, or the one that they show."""

    problem: Problem = field(default="two_sample", repr=False)
    method: Method = field(default="resample", repr=False)
    reach: float = field(default=math.inf, repr=False)
    """The most times that a trial may use up the pilot's units."""
    test: Any = field(default=None, repr=False, compare=False)
    is_estimated = True
    unseen_noise = 1.0
    part: int = field(default=0, repr=False)
    """From 1, the number of the part of the pilot that stands in for it, to measure its error."""
    _source: Source | None = field(default=None, repr=False)

    def prepared(self, folder: Path, d: int | None, files: dict[Any, Any]) -> Self:
        self.refuse_conflicts()
        reading = Reading(**{key: getattr(self, key) for key in options_of(Reading)})
        if (self.data, reading) not in files:
            files[self.data, reading] = read_table(self.data, reading, folder)
        table, key = files[self.data, reading], (self.data, reading, self.groups, d)
        if key not in files:
            files[key] = Source.of(table, self.groups, d)
        problem: Problem = "independence" if self.outcome else "two_sample"
        ready = dataclasses.replace(self, problem=problem, _source=files[key])
        for note in (*table.roles, *fitness.notes(ready, ready.population, table)):
            if note not in files:
                _log.warning("%s: %s", _shown(self.data), files.setdefault(note, note))
        return ready

    @cached_property
    def population(self) -> Population:
        assert self._source is not None
        whole = fitness.population(self, self._source)
        return whole.part((whole.part_share,), self.part) if self.part else whole

    @property
    def change(self) -> Change | None:
        """None where the effect is the observed one."""
        if self.is_observed:
            return None
        return Change(self.shift, self.scale, self.fold or 1.0, self.contamination or 0.0)

    def suited_to(self, test: Test) -> tuple[Self, Test]:
        self.refuse_conflicts()
        if self.outcome and "y_metric" in options_of(test) and not getattr(test, "y_metric", ""):
            plain = {name for name, metric in METRICS.items() if metric.additive}
            if not test.needs().metrics <= plain:  # Such a metric is meant for the features.
                changes: dict[str, Any] = {"y_metric": "euclidean"}
                test = dataclasses.replace(test, **changes)
        fitness.refuse_unfit(test, self, self.population)
        method = method_for(test, self.population, self.is_observed)
        reach = reach_of(test, method, self.is_observed, self.fold is not None)
        return dataclasses.replace(self, method=method, reach=reach, test=test), test

    def sizes(self, size: Size) -> tuple[int, ...]:
        """The units in each group of a study."""
        groups = len(self.population.source.design.sizes) if self.is_observed else 2
        return (size.n, *[size.m] * (groups - 1))

    def design(self, size: Size) -> Design:
        """Each trial has clusters of its own sizes. Here they all have the mean one."""
        study, own = self.population.design(self.sizes(size)), self.population.source.design
        if own.units is None:
            return study
        units = np.arange(study.size, dtype=np.int32).repeat(math.ceil(own.rows / own.size))
        return Design(study.strata, study.groups, units)

    def used_share(self, size: Size) -> float:
        return self.population.used_share(self.sizes(size), self.change)

    def supports(self, size: Size) -> bool:
        return math.isinf(self.reach) or self.used_share(size) <= self.reach

    def check(self, size: Size) -> None:
        pools = self.population.source.pools
        if size.n != size.m and (pools.paired or len(self.sizes(size)) > 2):
            kind = unit_name(pools) if pools.paired else "more than two groups"
            raise InputError(f"with {kind}, every group has n units. Remove m.", "m")
        if not self.supports(size):
            sizes = range(1, int(self.reach * pools.design.size) + 2)
            most = bisect_left(sizes, True, key=lambda n: not self.supports(Size(n, n, size.d)))
            raise InputError(
                f"for {self.test.name} the pilot supports n up to {most}, with equal groups. "
                f"{self.advice()}",
                "n",
            )

    def advice(self) -> str:
        """What would answer beyond its reach."""
        tests = "dcor or hsic" if self.outcome else "energy, permanova or mmd"
        return f"For a larger n, use {tests} (at the median bandwidth), or a larger pilot."

    def natural_d(self) -> int:
        source = self.population.source
        return 1 if source.distances else int(source.values.shape[1])

    def divergence(self, d: int) -> float | None:
        return 0.0 if self.change == Change() else None

    def effect(self, key: str) -> Effect | None:
        if self.outcome or self.compares_groups:
            mixes = key == "contamination" and len(self.population.source.labels) == 2
            return Effect(0.0, math.inf, 0.25, 1.0) if mixes else None
        if key in ("scale", "fold"):
            return Effect(1.0, math.inf if (getattr(self, key) or 1) >= 1 else 0.0, strongest=1e4)
        return Effect(0.0, math.copysign(math.inf, self.shift)) if key == "shift" else None

    def has_effect(self, d: int) -> bool:
        return self.change != Change()

    def has_formula(self) -> bool:
        return self.method == "formula"

    @property
    def fewest_units(self) -> int:
        return int(self.population.source.pools.available.min())

    @property
    def part_share(self) -> float:
        return self.population.part_share

    def calculated_power(
        self, size: Size, level: float, permutations: int, seed: int, bound: Bound
    ) -> float:
        effect = effect_seen_by(self.test, self.population)
        powers = effect.power(self.sizes(size), level, permutations, self.contamination)
        return float(powers[("estimate", "low", "high").index(bound)])

    def described(self, size: Size, answer: Mapping[str, Any]) -> dict[str, Any]:
        from hdpower.pilots.methods import methods

        most = math.inf if size.n >= 10**7 else size.n
        return {"methods": methods(self, self.test, size, answer, most)}

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        raise NotImplementedError("it gives whole samples")

    def stacks(self) -> bool:
        return self.population.source.design.units is None

    def sample(
        self,
        rngs: Sequence[np.random.Generator],
        size: Size,
        needs: Needs,
        normalisation: Any,
        standardise: bool,
    ) -> Sample:
        how = self.direction, self.method == "subsample", needs.points, standardise
        return self.population.sample(rngs, self.sizes(size), self.change, *how)

    def held_bytes(self, size: Size) -> float:
        design = self.population.source.design
        rows = sum(self.sizes(size)) * design.rows / design.size
        shared = 36 * min(2 * design.rows, LARGEST_TABLE) ** 2
        own = 50 * rows**2 * (design.units is not None) + 12 * min(2 * rows, 2 * design.rows) ** 2
        return 8 * self.shipped_bytes() + 48 * rows * size.d + shared + own

    def shipped_bytes(self) -> int:
        return self.population.source.values.nbytes

    def settings(self) -> dict[str, Any]:
        if self.outcome or self.compares_groups:
            effect = self.given("contamination")
        else:
            effect = self.given("fold") or ["shift", "scale"]
            effect += self.given("direction") or ["coordinates", *["direction"] * (not self.fold)]
        keys = ["data", *self.given(*options_of(Reading), "groups"), "standardise", *effect]
        return {
            key: _shown(value)
            if key in ("data", "metadata")
            else ", ".join(value)
            if isinstance(value, tuple)
            else value
            for key, value in ((key, getattr(self, key)) for key in keys)
        }

    def identity(self) -> dict[str, Any]:
        # Names of files and columns do not matter: the fingerprint covers what they select.
        change = self.change and dataclasses.astuple(self.change)
        return {"change": change, "direction": self.direction, "part": self.part}

    def fingerprint(self) -> str:
        assert self._source is not None
        places = fitness.population(self, self._source).places
        return f"{self._source.digest} {places} {self.standardise} {self.method == 'subsample'}"


def _shown(path: str) -> str:
    """Tables are shared, and the folders of one machine are no business of theirs."""
    return Path(path).name if Path(path).is_absolute() else path
