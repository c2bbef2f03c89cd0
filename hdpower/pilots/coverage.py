"""How each test gets its power from a pilot. docs/pilot.md has the measurements behind this."""

import functools
import math
from typing import Literal

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.arrangements import Randomness
from hdpower.core.data import Data, Sample, measure, square
from hdpower.core.matrix import Matrix
from hdpower.core.test import Test
from hdpower.errors import InputError
from hdpower.pilots.moments import NoNoiseError
from hdpower.pilots.observed import ObservedEffect, observed_effect
from hdpower.pilots.population import Population
from hdpower.statistics.energy import Energy
from hdpower.statistics.geometry import Geometry

Method = Literal["formula", "resample", "subsample"]

MOST_OBSERVED = 8000
"""The most rows from which an observed effect is estimated."""
_SINGLE_KERNEL = {"mmd", "energy", "permanova", "dcov", "dcor", "hsic"}
_ON_MENDED_DISTANCES = {"mmd_agg", "mmd_fuse", "chen_qin", "cross_mmd"}
_ON_COPIES = {"max_mean"}
"""It sees no distance between rows, so nothing takes out a chance difference of two groups."""
_REACH = {"mmd_agg": 1.5, "mmd_fuse": 3}
"""Beyond so many times the pilot's size, these would find its gaps, and overstate their power."""
_MOST_OBSERVED_SHARE = 0.8  # Larger subsamples are all nearly the same data set.
_FEWEST_NEIGHBOURS = 0.05  # of the rows; a narrower kernel sees the detail that a pilot lacks
_ENOUGH_FOR_WIDTH, _ENOUGH_FOR_FAINTNESS = 200, 2000  # rows


def method_for(test: Test, population: Population, observed: bool) -> Method:
    """Only a subsample is safe for a test of which nothing is known, such as a plug-in.

    Resampling mostly understates a difference of two groups that the pilot barely shows, so a
    contamination between such groups is treated as an observed effect.
    """
    name, one_group = "" if test.users_code else test.name, len(population.source.labels) < 2
    if name in _SINGLE_KERNEL and not _is_narrow(test, population):
        return (
            "formula" if observed or (not one_group and _is_faint(test, population)) else "resample"
        )
    if observed or name not in _ON_MENDED_DISTANCES | _ON_COPIES:
        return "subsample"
    if one_group:
        return "resample"
    if name in _ON_COPIES or _is_faint(
        Energy(metric=min(test.needs().metrics), standardise=test.standardise), population
    ):
        return "subsample"
    return "resample"


def reach_of(test: Test, method: Method, observed: bool, folds: bool) -> float:
    if method == "subsample":
        return _MOST_OBSERVED_SHARE if observed else 1
    if folds and test.name in _ON_COPIES:  # A mean's noise lies in a tail that most pilots miss.
        return min(_REACH.values())
    return _REACH.get(test.name, math.inf)


def _is_faint(test: Test, population: Population) -> bool:
    try:
        return effect_seen_by(test, _at_most(population, _ENOUGH_FOR_FAINTNESS)).is_faint
    except InputError:  # The groups have no noise.
        return False


@functools.lru_cache(maxsize=64)
def effect_seen_by(test: Test, population: Population) -> ObservedEffect:
    population = _at_most(population, MOST_OBSERVED)
    similarities = list(map(_similarity, _matrices(test, population)))
    biased = test.name == "permanova" or test.settings().get("estimator") == "biased"
    try:
        return observed_effect(similarities, population.source.design, biased)
    except NoNoiseError:
        raise InputError(
            f"{test.name} sees next to no variation within the pilot's groups, or in its outcome, "
            "so it cannot tell what n is enough. Use a larger pilot, or other columns."
        ) from None


@functools.lru_cache(maxsize=64)
def _is_narrow(test: Test, population: Population) -> bool:
    """Whether a kernel's weight lies on few pairs: (Σ k)² / Σ k² is their effective number."""
    if not isinstance(test, Geometry) or test.semimetric.bandwidth is None:
        return False
    for matrix in _matrices(test, _at_most(population, _ENOUGH_FOR_WIDTH)):
        if matrix.rates is not None:
            kernel = np.exp(-matrix.rates[0] * (matrix.raised[0] - matrix.raised.min()))
            if kernel.sum() ** 2 < _FEWEST_NEIGHBOURS * len(kernel) * (kernel @ kernel):
                return True
    return False


def _at_most(population: Population, rows: int) -> Population:
    pools = population.source.pools
    return population if pools.design.rows <= rows else population.part(pools.shares_for(rows), 0)


def _matrices(test: Test, population: Population) -> list[Matrix]:
    """The test's own view of all the pilot's rows."""
    source = population.source
    tables = [each.as_tested(each.values) for each in population.features]
    variables = measure([[tables]], test.needs(), test.standardise) if tables else ()
    if source.distances:
        variables = (Data.of_distances(source.values), *variables)
    sample = Sample(1, source.design, variables)
    if isinstance(test, Geometry):
        return test.matrices(sample, Randomness.of(np.random.default_rng(0), 0))
    return [test.semimetric.matrix(variables[0])]  # type: ignore[attr-defined]


def _similarity(matrix: Matrix) -> Floats:
    """Up to a constant and a factor, which change no power."""
    weights = matrix.weights
    return square(weights.values[0] * (-weights.sign / weights.units[0]), matrix.size)
