"""A pilot's rows as a test of one kernel sees them."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.arrangements import Randomness
from hdpower.core.bandwidths import BandwidthRule
from hdpower.core.data import Data, Sample, measure, square
from hdpower.core.design import Design
from hdpower.core.matrix import Matrix
from hdpower.core.test import Test
from hdpower.pilots.population import Population

_FEWEST_NEIGHBOURS = 0.05  # of the rows; a narrower kernel sees the detail that a pilot lacks
_ENOUGH_FOR_WIDTH = 200  # rows
_ENOUGH_FOR_A_MEDIAN = 50_000  # pairs
_SHARE_STEP, _MOST_UNEQUAL = 0.35, 3.5  # in log odds


def sample_of(
    test: Test, population: Population, design: Design | None = None, rows: Floats | None = None
) -> Sample:
    """All the pilot's rows as one trial, or else other `rows` with their `design`."""
    source = population.source
    variables = []
    if source.distances:
        variables.append(Data.of_distances(source.values))
    for features in population.features:
        values = features.as_tested(features.values if rows is None else rows)
        if not variables:
            values = test.normalisation.apply(values, np.random.default_rng(0))
        variables += measure([[[values]]], test.needs(), test.standardise)
    return Sample(1, design or source.design, tuple(variables))


def similarities(test: Any, sample: Sample) -> list[Floats]:
    """For each variable, the square matrix −ρ/2 between its rows, where ρ has a mean of 1."""
    found = []
    for matrix in _matrices(test, sample):
        weights = matrix.weights
        rho = weights.offsets[0] + weights.scales[0] * weights.values[0]
        found.append(square(rho / (-2 * (weights.mean_rhos[0] or 1)), matrix.size))
    return found


def _matrices(test: Any, sample: Sample) -> list[Matrix]:
    randomness = Randomness.of(np.random.default_rng(0), 0)
    matrices: list[Matrix] = test.matrices(test.prepared(sample), randomness)
    return matrices


def planned_shares(test: Any, counts: Sequence[float]) -> tuple[float, ...]:
    """The shares of the groups in a study, if the test's scales depend on them, or else ().

    They lie on a coarse grid, since each one takes a matrix of its own.
    """
    bandwidth = test.semimetric.bandwidth
    if len(counts) < 2 or not (test.standardise or (bandwidth and bandwidth.median_metric("own"))):
        return ()
    if len(counts) > 2:
        return (1 / len(counts),) * len(counts)
    odds = min(max(math.log(counts[0] / (counts[1] or 1e-9)), -_MOST_UNEQUAL), _MOST_UNEQUAL)
    second = 1 / (1 + math.exp(_SHARE_STEP * round(odds / _SHARE_STEP)))
    return 1 - second, second


def similarities_at(test: Any, population: Population, shares: Sequence[float]) -> list[Floats]:
    """The pilot's similarities, at the scales and the median that groups in these shares give."""
    if not shares:
        return similarities(test, sample_of(test, population))
    groups = population.source.row_groups
    weights = (shares / np.bincount(groups))[groups]
    sample = sample_of(dataclasses.replace(test, standardise=False), population)
    if test.standardise:
        (features,) = population.features
        values = features.as_tested(features.values)
        values = test.normalisation.apply(values, np.random.default_rng(0))
        deviations = values - values[0] - weights @ (values - values[0])
        spreads = np.sqrt(weights @ np.square(deviations))
        variables = measure([[[values / np.where(spreads > 0, spreads, 1)]]], test.needs())
        sample = dataclasses.replace(sample, variables=variables)
    bandwidth = test.semimetric.bandwidth
    if bandwidth and (metric := bandwidth.median_metric(test.semimetric.metric)):
        distances = sample.variables[0].distances(metric)
        step = distances.raw.size // _ENOUGH_FOR_A_MEDIAN + 1
        places = np.arange(0, distances.raw.size, step)
        i = (0.5 + np.sqrt(2 * places + 0.25)).astype(np.intp)
        pairs = weights[i] * weights[places - i * (i - 1) // 2]
        raw = distances.raw[0, places]
        median = np.quantile(raw, 0.5, weights=pairs, method="inverted_cdf")
        if median > 0:
            gamma = bandwidth.factor(sample.variables[0].d) * median ** (1 / distances.power)
            test = dataclasses.replace(test, bandwidth=BandwidthRule()(float(gamma)))
    return similarities(test, sample)


@functools.lru_cache(maxsize=64)
def is_narrow(test: Any, population: Population) -> bool:
    """Whether a kernel's weight lies on few pairs: (Σ k)² / Σ k² is their effective number."""
    if test.semimetric.bandwidth is None:
        return False
    for matrix in _matrices(test, sample_of(test, population.at_most(_ENOUGH_FOR_WIDTH))):
        if matrix.rates is not None:
            kernel = np.exp(-matrix.rates[0] * (matrix.raised[0] - matrix.raised.min()))
            if kernel.sum() ** 2 < _FEWEST_NEIGHBOURS * len(kernel) * (kernel @ kernel):
                return True
    return False
