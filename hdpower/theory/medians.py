"""The bandwidth that a rule gives in the population.

A distance to its metric's power is a sum of independent terms, one for each coordinate. The law
of such a sum is held as the means of equally likely slices, and built up by doubling.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.metric import METRICS
from hdpower.core.test import Test
from hdpower.families.cross_dependence import CrossDependence
from hdpower.families.family import Family
from hdpower.families.gaussian_dependence import GaussianDependence
from hdpower.families.gaussian_variance import GaussianVariance
from hdpower.families.product import Product
from hdpower.families.shifted import GaussianMean, LaplaceMean, Shifted
from hdpower.statistics.geometry import Geometry
from hdpower.theory.closed_forms import is_plain

_SLICES = 256


def _two_gaussians(z: Floats) -> Floats:
    return np.exp(-(z**2) / 4)


def _two_laplaces(z: Floats) -> Floats:
    density: Floats = (1 + np.abs(z)) * np.exp(-np.abs(z))
    return density


@dataclass(frozen=True)
class _Difference:
    """The law of shift + scale·Z, by which two rows differ in one coordinate."""

    density: Callable[[Floats], Floats]
    """The density of Z, the difference of two coordinates of scale 1, up to a constant."""
    scale: float = 1.0
    shift: float = 0.0


type _Differences = tuple[_Difference, _Difference, _Difference]
"""In an affected coordinate, the laws within X, between X and Y, and within Y, as in any other."""


def _shifted(density: Callable[[Floats], Floats], family: Shifted) -> _Differences:
    within = _Difference(density, family.sigma)
    return within, _Difference(density, family.sigma, family.shift), within


def _scaled(family: GaussianVariance) -> _Differences:
    variances = family.variance, (family.variance + family.sigma**2) / 2, family.sigma**2
    x, between, y = (_Difference(_two_gaussians, math.sqrt(variance)) for variance in variances)
    return x, between, y


def _standard(family: Family) -> _Differences:
    return (_Difference(_two_gaussians),) * 3


_DIFFERENCES: dict[type[Family], Callable[[Any], _Differences]] = {
    GaussianMean: functools.partial(_shifted, _two_gaussians),
    LaplaceMean: functools.partial(_shifted, _two_laplaces),
    GaussianVariance: _scaled,
    GaussianDependence: _standard,
    CrossDependence: _standard,
}


def nominal_gamma(family: Family, statistic: Test, d: int) -> float | None:
    """The statistic's bandwidth without data, or None if it has none or the median is unknown.

    A median rule takes the population median: of the distances within X, within Y and between them
    in the proportions 1:1:2 of equal groups, or within X in an independence problem. It is found by
    numerical convolution, to within 0.1% at any d. As d grows it tends to σ√(2d) for Gaussians, and
    for Laplaces to 2σ√d in L2 and 1.5σd in L1. Reference: Garreau, Jitkrittum and Kanagawa (2017),
    "Large sample analysis of the median heuristic".

    >>> from hdpower.statistics.energy import Mmd
    >>> round(nominal_gamma(GaussianMean(), Mmd(), d=5000))
    100
    """
    if not isinstance(statistic, Geometry):
        return None
    rule = statistic.semimetric.bandwidth
    own = statistic.semimetric.metric
    known = type(family) in _DIFFERENCES and is_plain(family)
    known &= statistic.needs().additive and not statistic.alters_values
    if rule is None or (rule.median_metric(own) and not known):
        return None
    return rule.gamma(d, own, lambda metric: _median(family, d, metric))


def _median(family: Family, d: int, metric: str) -> float:
    assert isinstance(family, Product | GaussianDependence)
    power = METRICS[metric].power
    count = family.affected(d)
    differences = _DIFFERENCES[type(family)](family)
    others = _total(differences[-1], power, d - count)
    laws = [
        _add(_total(difference, power, count), others) ** (1 / power) for difference in differences
    ]
    distances = np.sort(np.concatenate(laws))
    shares = (np.arange(_SLICES) + 0.5) / _SLICES
    x, between, y = (np.interp(distances, law, shares, 0, 1) for law in laws)
    return float(np.interp(0.5, (x + 2 * between + y) / 4, distances))


@functools.lru_cache(maxsize=1024)
def _total(difference: _Difference, power: int, count: int) -> Floats:
    """The law of the sum of |difference|^power over `count` coordinates."""
    if count == 0:
        return np.zeros(_SLICES)
    if count == 1:
        return _single(difference, power)
    half = _total(difference, power, count // 2)
    return _add(_add(half, half), _total(difference, power, count % 2))


def _single(difference: _Difference, power: int) -> Floats:
    z = np.linspace(-30, 30, 2**18)
    values = np.abs(difference.shift + difference.scale * z) ** power
    order = np.argsort(values, kind="stable")
    weights = difference.density(z[order])
    weights /= weights.sum()
    shares, sums = (np.append(0, np.cumsum(x)) for x in (weights, weights * values[order]))
    means: Floats = np.diff(np.interp(np.linspace(0, 1, _SLICES + 1), shares, sums)) * _SLICES
    return means


def _add(first: Floats, second: Floats) -> Floats:
    sums = np.sort(np.add.outer(first, second), axis=None)
    means: Floats = sums.reshape(_SLICES, _SLICES).mean(axis=1)
    return means
