"""Bandwidths without data."""

import math

import numpy as np
import pytest
from scipy import stats

from hdpower.core.bandwidths import BandwidthRule
from hdpower.families.family import Size
from hdpower.families.gaussian_dependence import GaussianDependence
from hdpower.families.gaussian_variance import GaussianVariance
from hdpower.families.shifted import GaussianMean, LaplaceMean, StudentMean
from hdpower.statistics.dcov import Hsic
from hdpower.statistics.energy import Energy, Mmd
from hdpower.statistics.max_mean import MaxMean
from hdpower.theory import nominal_gamma


def mmd(bandwidth, kernel="gaussian"):
    return Mmd(kernel=kernel, bandwidth=BandwidthRule()(bandwidth))


def test_fixed_rules_need_no_law():
    gammas = [nominal_gamma(StudentMean(), mmd(rule), 16) for rule in (3, "2*d^0.5", "median")]
    assert gammas == [3, 8, None]


@pytest.mark.parametrize("statistic", [Energy(), MaxMean(), Mmd(kernel="linear")])
def test_statistics_without_a_bandwidth(statistic):
    assert nominal_gamma(GaussianMean(), statistic, 5) is None


@pytest.mark.parametrize("d", [1, 2, 3, 10, 1000, 10**12])
def test_gaussian_median_is_that_of_a_chi_square(d):
    exact = math.sqrt(2 * stats.chi2.median(d))
    assert nominal_gamma(GaussianDependence(pairs=1), Hsic(), d) == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(("d", "shift"), [(1, 1), (1, 4), (5, 3), (100, 6)])
def test_pooled_median_splits_the_mixture_in_half(d, shift):
    gamma = nominal_gamma(GaussianMean(shift), mmd("median"), d)
    below, above = (
        stats.chi2.cdf(r**2 / 2, d) + stats.ncx2.cdf(r**2 / 2, d, shift**2 / 2)
        for r in (gamma * 0.999, gamma * 1.001)
    )
    assert below < 1 < above


def test_laplace_medians_as_d_grows():
    family, d = LaplaceMean(sigma=3.0), 10**10
    assert nominal_gamma(family, mmd("median", "laplace"), d) == pytest.approx(4.5 * d)
    assert nominal_gamma(family, mmd("0.5*median_l2", "laplace"), d) == pytest.approx(3 * d**0.5)


@pytest.mark.parametrize(
    "family", [LaplaceMean(1.5, "all", 0.5), LaplaceMean(), GaussianVariance(25.0, 1, 2.0)]
)
@pytest.mark.parametrize(("kernel", "order"), [("gaussian", 2), ("laplace", 1)])
@pytest.mark.parametrize("d", [1, 3])
def test_half_of_simulated_distances_are_below_the_median(family, kernel, order, d):
    rng, pairs = np.random.default_rng(0), 100_000
    rows = np.hstack([b.variables[0] for b in family.draw(rng, Size(pairs, pairs, d), False)])
    distances = np.linalg.norm(np.subtract(*np.split(rng.permutation(rows), 2)), order, axis=1)
    share = np.mean(distances < nominal_gamma(family, mmd("median", kernel), d))
    assert share == pytest.approx(0.5, abs=4 * 0.5 / math.sqrt(pairs))
