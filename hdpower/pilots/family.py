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
from typing import Any, Literal, Self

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
from hdpower.pilots import estimation, methods
from hdpower.pilots.changes import Change
from hdpower.pilots.effects import KernelEffect, optimisms
from hdpower.pilots.moments import NoNoiseError
from hdpower.pilots.population import Population
from hdpower.pilots.refusals import population_of, refuse_unfit
from hdpower.pilots.resampling import LARGEST_TABLE, Resampling
from hdpower.pilots.settings import PilotSettings
from hdpower.pilots.similarities import is_narrow, planned_shares
from hdpower.pilots.source import Source
from hdpower.registry import Problem
from hdpower.statistics.energy import Energy

type Method = Literal["formula", "resample", "subsample"]

_log = logging.getLogger("hdpower.pilots")
_MOST_OBSERVED_SHARE = 0.8  # Larger subsamples are all nearly the same data set.
_REACH_OF_FOLDS = 1.5  # The noise of a column's mean lies in a tail that most pilots miss.
_ENOUGH_FOR_FAINTNESS = 2000  # rows
_FAINT = 0.96
_MOST_UNSEEN = 0.04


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
    method: Method = field(default="resample", repr=False)
    rivals: tuple[Test, ...] = field(default=(), repr=False)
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
                name=self.data,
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
        return dataclasses.replace(pilot, method=pilot._best_method()), test

    def among(self, tests: Sequence[Test]) -> Self:
        if not (self.is_observed and self.has_formula()):
            return self
        rivals = [t for t in tests if t.has_power_formula and self._suited(t).has_formula()]
        same = tuple(
            t for t in rivals if self._suited(t).source.design.size == self.source.design.size
        )
        return dataclasses.replace(self, rivals=same) if len(same) > 1 else self

    def _suited(self, test: Test) -> Self:
        return self.suited_to(test)[0]

    def _best_method(self) -> Method:
        """Only a subsample is safe for a test of which nothing is known, such as a plug-in."""
        test, design = self.test, self.source.design
        is_narrowed = test.has_power_formula and is_narrow(test, self.population)
        has_formula = test.has_power_formula and test.permutes and not is_narrowed
        is_clustered = design.units is not None and self.change != Change()
        is_mixture = self.contamination is not None
        if (
            has_formula
            and self.direction != "random"
            and (
                self.is_observed
                or self._needs_formula()
                or (is_clustered and (self.cluster_size or not is_mixture))
                or (is_mixture and self._is_faint(test))
            )
        ):
            return "formula"
        if keys := self._needs_formula():
            what = "a random direction" if has_formula else f"{test.name} as it is set"
            raise InputError(
                f"`{keys[0]}` cannot be planned here for {what}. Use permanova, energy or mmd (at "
                "the median bandwidth), with any effect on named columns or a principal component.",
                keys[0],
            )
        if self.is_observed or is_narrowed or not test.most_resampled:
            return "subsample"
        if is_mixture and not has_formula:
            # A test of columns sees copies, so nothing takes out a chance difference of groups.
            metric = min(test.needs().metrics, default=None)
            like = metric and Energy(
                metric=metric,
                standardise=test.standardise,
                totals=test.totals,
                transform=test.transform,
            )
            if not like or self._is_faint(like):
                return "subsample"
        return "resample"

    def _needs_formula(self) -> list[str]:
        """The keys whose studies cannot be made by drawing the pilot's rows."""
        keys, design = self.given("r2", "adjust", "formula"), self.source.design
        if design.units is not None and (self.cluster_size or 0) > np.bincount(design.units).min():
            keys.append("cluster_size")
        if self.compares_groups and self.changes_rows:
            keys.append("group")
        return keys

    def _is_faint(self, test: Test) -> bool:
        """Whether the groups differ so little that resampling would mostly understate it.

        That is where the effect's unbiased estimate, which is skewed, falls short of its median.
        """
        try:
            effect = estimation.observed(test, self.population.at_most(_ENOUGH_FOR_FAINTNESS))
        except NoNoiseError:
            return False
        assert effect.estimate is not None
        return bool(effect.estimate.law.effect <= _FAINT * effect.sizes["estimate"])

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

    def sizes(self, size: Size) -> tuple[int, ...]:
        """The units that are left to test, in each group of a study or, with no groups, in all."""
        own = self.source.design
        groups = 1 if own.groups is None else max(len(own.sizes), 2)
        recruited = [size.n, *[size.m] * (groups - 1)]
        return tuple(max(math.floor(n * (1 - self.dropout) + 1e-9), 1) for n in recruited)

    def least_n(self, units: int) -> int:
        return math.ceil(units / (1 - self.dropout) - 1e-9)

    def design(self, size: Size) -> Design:
        """Each trial has clusters of its own sizes. Here they all have the mean one."""
        study, own = self.resampling.study(self.sizes(size)), self.source.design
        if own.units is None or self.has_formula():
            return study
        rows = self.cluster_size or math.ceil(own.rows / own.size)
        return Design(
            study.strata, study.groups, np.arange(study.size, dtype=np.int32).repeat(rows)
        )

    @property
    def reach(self) -> float:
        """The most times that a trial may use up the pilot's units."""
        if self.method == "subsample":
            return _MOST_OBSERVED_SHARE if self.is_observed else 1
        if self.fold is not None and self.test.needs().points:
            return min(_REACH_OF_FOLDS, float(self.test.most_resampled))
        return float(self.test.most_resampled)

    def used_share(self, size: Size) -> float:
        return self.resampling.used_share(self.sizes(size))

    def supports(self, size: Size) -> bool:
        return math.isinf(self.reach) or self.used_share(size) <= self.reach

    def check(self, size: Size) -> None:
        if self.reported_n and self.r2 is None and not self.changes_rows:
            raise InputError("`reported_n` needs `r2`, as the paper printed it.", "reported_n")
        if size.n != size.m and (self.source.pools.paired or len(self.sizes(size)) != 2):
            if self.formula:
                raise InputError("with `formula`, n counts all units. Remove m.", "m")
            kind = self.source.kind_of_unit if self.source.pools.paired else "more than two groups"
            raise InputError(f"with {kind}, every group has n units. Remove m.", "m")
        if not self.supports(size):
            sizes = range(1, self.least_n(int(self.reach * self.source.design.size) + 2))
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

    @property
    def true_r2(self) -> float:
        """`r2`, less any share that chance alone puts between the groups of `reported_n` units."""
        assert self.r2 is not None
        if not self.reported_n:
            return self.r2
        effect = estimation.of_equal_variation(self.test, self.population)
        contrast = effect.layout(self.sizes(Size(100, 100, 1))).contrast
        by_chance = min(float(np.sum(contrast**2)) / (self.reported_n - 1), 0.99)
        return max((self.r2 - by_chance) / (1 - by_chance), 0)

    @property
    def unseen_share(self) -> float:
        """The share of outliers that the pilot may have missed, by the rule of three."""
        return min(3 / int(self.source.design.size), _MOST_UNSEEN)

    @property
    def unseen_noise(self) -> float:
        """The factor by which outliers that the pilot has missed could raise the test's noise.

        The noise of a mean grows with the square of their distance. That of the energy distance
        or of a bounded kernel hardly grows, and they only take the place of other rows.
        """
        growth, semimetric = 1.0, getattr(self.test, "semimetric", None)
        if self.test.compares_means:
            growth = 2
        elif semimetric and not semimetric.bandwidth and self.r2 is None:
            is_unbounded = semimetric.metric in ("euclidean", "manhattan")
            if self.source.distances:
                is_unbounded = self.source.values.max() > 2
            growth = max(semimetric.power, 1) if is_unbounded else 1
        return float(1 + self.unseen_share * (self.outlier_scale ** (2 * growth - 2) - 1))

    # Power by formula

    def has_formula(self) -> bool:
        return self.method == "formula"

    def kernel_effect(self, sizes: Sequence[int]) -> KernelEffect:
        """Its effect as the test sees it, in a study with groups of these sizes."""
        test, population, share = self.test, self.population, self.contamination
        if self.r2 is not None:
            effect, odds = (
                estimation.of_equal_variation(test, population),
                1 / (1 - self.true_r2) - 1,
            )
            effect = dataclasses.replace(
                effect, sizes={k: odds * v for k, v in effect.sizes.items()}
            )
        elif self.changes_rows:
            effect = estimation.of_change(test, population, self.change, self.direction)
        else:
            moved = 0 if share is None else (1 - share) * sizes[1]
            counts = (sizes[0] + moved, sizes[1] - moved) if moved else sizes
            effect = estimation.observed(test, population, planned_shares(test, counts))
        if self.rivals and (optimism := _optimisms(self, len(sizes))[self.rivals.index(test)]):
            effect = effect.lowered(optimism)
        if effect.within:  # It may have been estimated from fewer rows of each cluster.
            own = 1 / np.mean(1 / np.bincount(self.source.design.units))
            effect = effect.with_cluster_size(self.cluster_size or own)
        return (effect if share is None else effect.contaminating(share)).weakened(
            self.unseen_noise
        )

    @functools.lru_cache(maxsize=512)  # noqa: B019
    def calculated_power(
        self, size: Size, level: float, permutations: int, seed: int, bound: Bound
    ) -> float:
        sizes = self.sizes(size)
        return self.kernel_effect(sizes).power(bound, sizes, level, permutations, seed)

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
        if keys := self._needs_formula():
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
def _checked(dataset: Dataset, test: Test, formula: str, term: str) -> tuple[Source, Sequence[str]]:
    """The pilot after the checks that any test of its data has, and their cautions."""
    outcome = [dataset.outcome()] if dataset.reading.outcome else []
    (dataset, *_), cautions = check(test, dataset, *outcome)
    blocks = " In a pilot, number the blocks in a column and name it under `cluster`."
    cautions = tuple(each + blocks if "`block`" in each else each for each in cautions)
    return Source.of(dataset, formula, term), cautions


@functools.lru_cache(maxsize=64)
def _optimisms(pilot: Pilot, groups: int) -> list[float]:
    """Those of its rivals, in a study with equal groups."""
    each = ((test, pilot._suited(test).population) for test in pilot.rivals)
    return optimisms([estimation.observed(t, p, planned_shares(t, [1] * groups)) for t, p in each])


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
