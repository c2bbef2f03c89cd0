"""Users' functions as tests, on the forms that the built-in tests have.

A function gets arrays of its own, which it is free to change.
"""

import itertools
import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness
from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.core.forms import Batched, OwnPValue, Scorer, Similarity, Trial, trials_of
from hdpower.core.test import Test
from hdpower.errors import InputError
from hdpower.plugins import returned
from hdpower.plugins.code import Code, PluginError, seeded
from hdpower.plugins.signature import Takes
from hdpower.statistics.geometry import needs_of


@dataclass(frozen=True)
class PluginTest(Test):
    """A user's function as a test."""

    code: Code
    takes: Takes
    values: tuple[tuple[str, Any], ...]
    """The function's own options."""
    name: str = ""
    metric: str = "euclidean"

    users_code = True

    def needs(self) -> Needs:
        return needs_of(self.metric) if self.takes.distances else Needs(points=True)

    def settings(self) -> dict[str, Any]:
        metric = {"metric": self.metric} if self.takes.distances else {}
        return metric | dict(self.values) | self.common_settings()

    def fingerprint(self) -> str:
        return self.code.digest

    def _options(self, data: Trial) -> dict[str, Any]:
        return dict(self.values) | ({"rng": data.rng} if self.takes.rng else {})

    def _variable(self, data: Trial, variable: int) -> Floats:
        if self.takes.distances:
            return data.distances(self.metric, variable)
        return np.array(data.points(variable), order="C")

    def _variables(self, data: Trial) -> list[Floats]:
        return [self._variable(data, k) for k in range(len(data.sample.variables))]


def _seeded(data: Trial, call: int = 0) -> AbstractContextManager[None]:
    return seeded(int(data.randomness.keys[data.trial]) + (call << 64))


@dataclass(frozen=True)
class _OfSamples(PluginTest):
    """A function of one array for each group, or of x and y."""

    def check(self, design: Design) -> None:
        if len(design.sizes) > 2 and not self.takes.groups:
            raise InputError(
                f"{self.name} takes two samples, not {len(design.sizes)}. "
                "For any number of them, let it take *samples.",
                "tests",
            )
        super().check(design)


def _groups(design: Design) -> list[Integers]:
    """The units of each group in order of stratum, so that pairs lie side by side."""
    if len(design.edges) == 2:
        return design.members
    return [units[np.argsort(design.strata[units], kind="stable")] for units in design.members]


def _taken(points: Floats, rows: Integers) -> Floats:
    """These rows, without a copy where they follow each other, as in a simulation."""
    is_run = (np.diff(rows) == 1).all()
    return points[rows[0] : rows[-1] + 1] if is_run else points[rows]


@dataclass(frozen=True)
class PluginStatistic(_OfSamples, Batched):
    """A statistic that is called once for each arrangement."""

    is_ordered = True

    def scorer(self, data: Trial) -> Scorer:
        variables = self._variables(data)
        options = self._options(data)
        calls = itertools.count()
        design = data.design
        groups = _groups(data.design)

        def value(order: Integers) -> float:
            if design.groups is None:
                samples = [variables[0].copy(), variables[1].take(order, axis=0)]
            else:
                samples = [variables[0].take(design.rows_of(order[g]), axis=0) for g in groups]
            return returned.number(self.name, self.code(*samples, **options))

        def values(orders: Integers) -> Floats:
            with _seeded(data, next(calls)):
                return np.array(list(map(value, orders)))

        return Scorer(values)


@dataclass(frozen=True)
class PluginPValue(_OfSamples, OwnPValue):
    """A whole test, with its own p-value."""

    most_groups = math.inf

    def results(self, sample: Sample, randomness: Randomness) -> list[tuple[float, float]]:
        return [self._result(data) for data in trials_of(sample, randomness)]

    def _result(self, data: Trial) -> tuple[float, float]:
        design = data.design
        samples = self._variables(data)
        if design.groups is not None:
            rows = [design.rows_of(units) for units in _groups(design)]
            samples = [_taken(samples[0], each) for each in rows]
        with _seeded(data):
            value = self.code(*samples, **self._options(data))
        return returned.statistic_and_pvalue(self.name, value)

    def statistics(self, sample: Sample, randomness: Randomness) -> list[float]:
        values = super().statistics(sample, randomness)
        if not all(map(math.isfinite, values)):
            raise PluginError(f"{self.name} returned no finite statistic beside its p-value")
        return values


@dataclass(frozen=True)
class PluginSimilarity(PluginTest, Similarity):
    """A kernel or a graph, which is made once for each data set."""

    def similarities(self, data: Trial, variable: int) -> Floats:
        given = self._variable(data, variable)
        with _seeded(data, variable):
            value = self.code(given, **self._options(data))
        return returned.similarities(self.name, value, data.design.rows)


@dataclass(frozen=True)
class PluginBatch(PluginTest, Batched):
    """A statistic of all arrangements in one call, so that what it fits or draws serves all."""

    in_one_call = True

    def bytes_each(self, design: Design) -> float:
        return super().bytes_each(design) + 12 * design.rows

    def scorer(self, data: Trial) -> Scorer:
        design = data.design

        def values(rows: Integers) -> Floats:
            by_unit = design.groups is not None and design.units is not None
            # Bytes would wrap around in arithmetic such as 2 * labels − 1.
            wide = (rows[:, design.units] if by_unit else rows).astype(np.int32, copy=False)
            with _seeded(data):
                value = self.code(*self._variables(data), wide, **self._options(data))
            return returned.finite(self.name, returned.array(self.name, value, (len(rows),)))

        return Scorer(values)
