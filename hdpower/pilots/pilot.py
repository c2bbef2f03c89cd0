"""The user's own rows, with an effect that is stated or observed."""

import dataclasses
import functools
import logging
import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from hdpower.core.counts import Normalisation
from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.core.metric import METRICS
from hdpower.core.test import Test
from hdpower.datasets.checks import check
from hdpower.datasets.dataset import Dataset
from hdpower.datasets.loading import load
from hdpower.errors import InputError
from hdpower.families.family import FAMILIES, Block, Bound, Effect, Family, Size
from hdpower.files.choices import Reading
from hdpower.hypotheses.formula import variables_of
from hdpower.options import options_of
from hdpower.pilots import methods, planning
from hdpower.pilots.changes import Change
from hdpower.pilots.keys import PilotSettings
from hdpower.pilots.population import Population
from hdpower.pilots.refusals import population_of, refuse_unfit
from hdpower.pilots.resampling import LARGEST_TABLE, Resampling
from hdpower.pilots.source import PilotData
from hdpower.registry import Problem

_log = logging.getLogger("hdpower.pilots")


@FAMILIES.register("pilot", "two_sample", "independence")
@dataclass(frozen=True)
class Pilot(PilotSettings, Family):
    """Rows of your own file, with an effect that you state, or the one that they show."""

    is_estimated = True

    problem: Problem = field(default="two_sample", repr=False)
    dataset: Any = field(default=None, repr=False, compare=False)
    said: set[str] = field(default_factory=set, repr=False, compare=False)
    """What the user has been told about this table."""

    # The rest is set once it is suited to a test.
    test: Any = field(default=None, repr=False)
    source: Any = field(default=None, repr=False)
    method: planning.Method = field(default="resample", repr=False)
    rivals: tuple[tuple[Test, Population], ...] = field(default=(), repr=False)
    """The tests, with its own, of which the user will choose the best by this observed effect."""
    part: int = field(default=0, repr=False)
    """From 1, the number of the part of the pilot that stands in for it, to measure its error."""

    def prepared(self, folder: Path, d: int | None, files: dict[Any, Any]) -> Self:
        self.refuse_conflicts()
        stated = {key: getattr(self, key) for key in options_of(Reading)}
        variables = tuple(variables_of(self.formula)) if self.formula else ()
        reading = Reading(**stated, variables=variables)
        if (self.data, reading) not in files:
            data, metadata = (getattr(each, "table", each) for each in (self.data, self.metadata))
            files[self.data, reading] = load(
                data,
                reading,
                name=str(self.data),
                folder=folder,
                metadata=metadata if self.metadata else None,
            )
        if (self.data, reading, d) not in files:
            files[self.data, reading, d] = _first_features(files[self.data, reading], d)
        return dataclasses.replace(
            self,
            data=str(self.data),
            metadata=str(self.metadata),
            problem="independence" if self.outcome else "two_sample",
            dataset=files[self.data, reading, d],
            said=files.setdefault(self.data, set()),
        )

    def suited_to(self, test: Test) -> tuple[Self, Test]:
        self.refuse_conflicts()
        if self.outcome and "y_metric" in options_of(test) and not getattr(test, "y_metric", ""):
            plain = {name for name, metric in METRICS.items() if metric.additive}
            if not test.needs().metrics <= plain:  # Such a metric is meant for the features.
                changes: dict[str, Any] = {"y_metric": "euclidean"}
                test = dataclasses.replace(test, **changes)
        source, cautions = _checked(self.dataset, test, self.formula, self.term)
        pilot = dataclasses.replace(self, test=test, source=source)
        refuse_unfit(test, pilot, pilot.population)
        for level, notes in ((logging.INFO, methods.notes(pilot)), (logging.WARNING, cautions)):
            for note in notes:
                if note not in self.said:
                    self.said.add(note)
                    _log.log(level, "%s: %s", _shown(self.data), note)
        return dataclasses.replace(pilot, method=planning.method_for(pilot)), test

    def among(self, tests: Sequence[Test]) -> Self:
        if not (self.is_observed and self.has_formula()):
            return self
        pilots = (self.suited_to(test)[0] for test in tests)
        rivals = tuple(
            (pilot.test, pilot.population)
            for pilot in pilots
            if pilot.has_formula() and pilot.source.design.size == self.source.design.size
        )
        return dataclasses.replace(self, rivals=rivals) if len(rivals) > 1 else self

    @cached_property
    def population(self) -> Population:
        whole = population_of(self, self.source)
        return whole.part((whole.part_share,), self.part) if self.part else whole

    @property
    def change(self) -> Change | None:
        """The stated change of Y's rows. None where the effect is observed, or an R²."""
        if not self.changes_rows and self.contamination is None:
            return None
        return Change(self.shift, self.scale, self.fold or 1.0, self.contamination or 0.0)

    @property
    def resampling(self) -> Resampling:
        is_distinct = self.method == "subsample"
        return Resampling(
            self.population, self.change, self.direction, is_distinct, self.cluster_size
        )

    # Sizes

    @property
    def group_count(self) -> int:
        """The groups of a study. One without any counts all its units as one."""
        own = self.source.design
        return 1 if own.groups is None else max(len(own.sizes), 2)

    def sizes(self, size: Size) -> tuple[int, ...]:
        """The units that are left to test in each group of a study."""
        recruited = [size.n, *[size.m] * (self.group_count - 1)]
        return tuple(max(math.floor(n * (1 - self.dropout) + 1e-9), 1) for n in recruited)

    def least_n(self, units: int) -> int:
        return math.ceil(units / (1 - self.dropout) - 1e-9)

    def design(self, size: Size) -> Design:
        """Each trial has clusters of its own sizes. Here they all have the mean one."""
        sizes = self.sizes(size)
        own = self.source.design
        if self.has_formula():  # A study too small for its model has no power, and is no error.
            return Design.of_groups(sizes, self.source.pools.paired)
        study = self.resampling.design(sizes)
        if own.units is None:
            return study
        rows = self.cluster_size or math.ceil(own.rows / own.size)
        return dataclasses.replace(study, units=np.arange(study.size, dtype=np.int32).repeat(rows))

    def used_share(self, size: Size) -> float:
        return self.resampling.used_share(self.sizes(size))

    def supports(self, size: Size) -> bool:
        reach = planning.reach(self)
        return math.isinf(reach) or self.used_share(size) <= reach

    def check(self, size: Size) -> None:
        if size.n != size.m and (self.source.pools.paired or self.group_count != 2):
            if self.formula:
                raise InputError("with `formula`, n counts all units. Remove m.", "m")
            kind = self.source.kind_of_unit if self.source.pools.paired else "more than two groups"
            raise InputError(f"with {kind}, every group has n units. Remove m.", "m")
        if not self.supports(size):
            sizes = range(1, self.least_n(int(planning.reach(self) * self.source.design.size) + 2))
            most = bisect_left(sizes, True, key=lambda n: not self.supports(Size(n, n, size.d)))
            raise InputError(
                f"for {self.test.name} the pilot supports n up to {most}, with equal groups. "
                f"{methods.beyond_reach(self)}",
                "n",
            )

    def natural_d(self) -> int:
        return 1 if self.dataset.distances else int(self.dataset.values.shape[1])

    # Effects

    def has_effect(self, d: int) -> bool:
        return self.change != Change() and self.r2 != 0

    def divergence(self, d: int) -> float | None:
        return None if self.has_effect(d) else 0.0

    def effect(self, key: str) -> Effect | None:
        if key == "r2":
            return Effect(0.0, 1.0, typical=0.05)
        if key == "contamination" and len(self.groups) == 2:
            return Effect(0.0, math.inf, typical=0.25, strongest=1.0)
        is_modelled = self.has_clusters or self.adjust
        if self.outcome or self.formula or (self.compares_groups and not is_modelled):
            return None
        if key in ("scale", "fold"):
            return Effect(1.0, math.inf if (getattr(self, key) or 1) >= 1 else 0.0, strongest=1e4)
        return Effect(0.0, math.copysign(math.inf, self.shift)) if key == "shift" else None

    # Power by formula

    def has_formula(self) -> bool:
        return self.method == "formula"

    @functools.lru_cache(maxsize=512)  # noqa: B019
    def calculated_power(
        self, size: Size, level: float, permutations: int, seed: int, bound: Bound
    ) -> float:
        sizes = self.sizes(size)
        return planning.kernel_effect(self, sizes).power(bound, sizes, level, permutations, seed)

    # Power by trials

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        raise NotImplementedError("it gives whole samples")

    def stacks(self) -> bool:
        return self.source.design.units is None

    def sample(
        self,
        rngs: Sequence[np.random.Generator],
        size: Size,
        needs: Needs,
        normalisation: Normalisation,
        standardise: bool,
    ) -> Sample:
        if keys := planning.formula_keys(self):
            raise InputError(f"with `{keys[0]}` a pilot gives a power, but no trials to measure.")
        sizes = self.sizes(size)
        return self.resampling.sample(rngs, sizes, needs.points, normalisation, standardise)

    def held_bytes(self, size: Size) -> float:
        design = self.source.design
        rows = sum(self.sizes(size)) * (self.cluster_size or design.rows / design.size)
        shared = 36 * min(2 * design.rows, LARGEST_TABLE) ** 2
        own = 12 * min(2 * rows, 2 * design.rows) ** 2
        if design.units is not None:
            own += 50 * rows**2
        return float(8 * self.shipped_bytes() + 48 * rows * size.d + shared + own)

    def shipped_bytes(self) -> int:
        return int(self.dataset.values.nbytes)

    # Names

    def described(self, size: Size, answer: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "methods": methods.paragraph(self, size, answer),
            "units": methods.counted(self, size),
        }

    def settings(self) -> dict[str, Any]:
        effect = self.given("contamination", "r2", "reported_n")
        if self.changes_rows:
            effect = self.given("fold") or ["shift", "scale"]
            effect += self.given("direction") or ["coordinates"]
            if not self.fold and "direction" not in effect:
                effect.append("direction")
        plan = self.given("formula", "term", "cluster_size", "dropout", "outlier_scale")
        keys = ["data", *self.given(*options_of(Reading)), "standardise", *effect, *plan]
        values = {key: _as_text(getattr(self, key)) for key in keys}
        return values | {key: _shown(values[key]) for key in ("data", "metadata") if key in values}

    def identity(self) -> dict[str, Any]:
        # Names of files and columns do not matter: the fingerprint covers what they select.
        change = self.change and dataclasses.astuple(self.change)
        plan = {key: getattr(self, key) for key in self.given("r2", "cluster_size", "dropout")}
        return {"change": change, "direction": self.direction, "part": self.part} | plan

    def fingerprint(self) -> str:
        places = population_of(self, self.source).places
        is_distinct = self.method == "subsample"
        rest = self.standardise, is_distinct, self.reported_n, self.outlier_scale
        return f"{self.source.digest} {places} {rest}"


@functools.lru_cache(maxsize=32)
def _checked(
    dataset: Dataset, test: Test, formula: str, term: str
) -> tuple[PilotData, Sequence[str]]:
    """The pilot after the checks that any test of its data has, and their cautions."""
    outcome = [dataset.outcome()] if dataset.reading.outcome else []
    (dataset, *_), cautions = check(test, dataset, *outcome)
    blocks = " In a pilot, number the blocks in a column and name it under `cluster`."
    cautions = tuple(each + blocks if "`block`" in each else each for each in cautions)
    return PilotData.of(dataset, formula, term), cautions


def _first_features(dataset: Dataset, d: int | None) -> Dataset:
    width = 1 if dataset.distances else dataset.values.shape[1]
    if d is None or d == width:
        return dataset
    if d > width:
        held = "only distances" if dataset.distances else f"{width} features"
        raise InputError(f"d is {d}, but {dataset.source} has {held}.", "d")
    source = f"{dataset.source}, among the first d = {d} features,"
    values, features = dataset.values[:, :d], dataset.features[:d]
    return dataclasses.replace(dataset, source=source, values=values, features=features)


def _as_text(value: Any) -> Any:
    """A list of names with commas between them, and `where` as its flag has it."""
    if not isinstance(value, tuple):
        return value
    return ", ".join(v if isinstance(v, str) else f"{v[0]}={','.join(v[1])}" for v in value)


def _shown(path: str) -> str:
    """A path as results show it. The folders of one machine are no business of theirs."""
    return Path(path).name if Path(path).is_absolute() else path
