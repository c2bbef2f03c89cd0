"""Kernel tests and distance tests are one family, and none depends on how data is written down."""

import definitions as define
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from hdpower import independence_test, two_sample_test

TESTS = {"two_sample": two_sample_test, "independence": independence_test}
quick = settings(derandomize=True, deadline=None, database=None, max_examples=40)
estimators = st.sampled_from(["biased", "unbiased"])
metrics = st.sampled_from([("euclidean", "euclidean"), ("manhattan", "cityblock")])
exponents = st.floats(0.1, 2)
kernels = st.sampled_from(list(define.KERNELS))
gammas = st.floats(0.1, 100)


@st.composite
def samples(draw, paired):
    sizes, widths = st.integers(4, 12), st.integers(1, 3)
    n, d = draw(sizes), draw(widths)
    shapes = (n, d), (n, draw(widths)) if paired else (draw(sizes), d)
    return [draw(arrays(np.int64, shape, elements=st.integers(-40, 40))) / 7 for shape in shapes]


def close(value):
    return pytest.approx(value, rel=1e-9, abs=1e-9)


def distance_kernel(points, metric, exponent):
    to_origin = cdist(points, 0 * points[:1], metric) ** exponent
    return (to_origin + to_origin.T - cdist(points, points, metric) ** exponent) / 2


@quick
@given(samples(False), metrics, exponents, estimators)
def test_energy_is_twice_the_mmd_of_its_distance_kernel(data, metric, exponent, estimator):
    options = {"metric": metric[0], "exponent": exponent, "estimator": estimator, "rng": 0}
    energy = two_sample_test(*data, "energy", **options)
    mmd = two_sample_test(*data, "mmd", kernel="distance", **options)
    k = distance_kernel(np.vstack(data), metric[1], exponent)
    expected = define.mmd(k, np.arange(len(k)) < len(data[0]), estimator == "biased")
    assert (energy.statistic / 2, mmd.statistic) == close((expected, expected))
    assert energy.pvalue == mmd.pvalue


@quick
@given(samples(False), kernels, gammas, estimators)
def test_mmd_is_half_the_energy_of_its_semimetric(data, kernel, gamma, estimator):
    options = {"bandwidth": gamma, "estimator": estimator, "rng": 0}
    mmd = two_sample_test(*data, "mmd", kernel=kernel, **options)
    energy = two_sample_test(*data, "energy", metric=kernel, **options)
    rho = 2 - 2 * define.gram(np.vstack(data), kernel, gamma)
    expected = define.energy(rho, np.arange(len(rho)) < len(data[0]), estimator == "biased")
    assert (energy.statistic, 2 * mmd.statistic) == close((expected, expected))
    assert energy.pvalue == mmd.pvalue


@quick
@given(samples(True), metrics, exponents, estimators)
def test_dcov_is_four_times_the_hsic_of_its_distance_kernels(data, metric, exponent, estimator):
    options = {"metric": metric[0], "exponent": exponent, "estimator": estimator, "rng": 0}
    dcov = independence_test(*data, "dcov", permutations=99, **options)
    hsic = independence_test(*data, "hsic", kernel="distance", permutations=99, **options)
    grams = (distance_kernel(points, metric[1], exponent) for points in data)
    expected = define.dcov(*grams, estimator == "biased")
    assert (dcov.statistic / 4, hsic.statistic) == close((expected, expected))
    assert dcov.pvalue == hsic.pvalue


@quick
@given(samples(True), kernels, gammas, estimators)
def test_hsic_is_a_quarter_of_the_dcov_of_its_semimetrics(data, kernel, gamma, estimator):
    options = {"bandwidth": gamma, "estimator": estimator, "rng": 0, "permutations": 99}
    hsic = independence_test(*data, "hsic", kernel=kernel, **options)
    dcov = independence_test(*data, "dcov", metric=kernel, **options)
    rhos = (2 - 2 * define.gram(points, kernel, gamma) for points in data)
    expected = define.dcov(*rhos, estimator == "biased")
    assert (dcov.statistic, 4 * hsic.statistic) == close((expected, expected))
    assert dcov.pvalue == hsic.pvalue


def test_the_linear_kernel_compares_means_and_covariances():
    x, y = define.draw("normal", 9, 3, seed=0), define.draw("normal", 9, 3, seed=1)
    options = {"kernel": "linear", "estimator": "biased"}
    gap, covariance = x.mean(0) - y.mean(0), np.cov(x.T, y.T, bias=True)[:3, 3:]
    assert two_sample_test(x, y, **options).statistic == close(gap @ gap)
    assert independence_test(x, y, "hsic", **options).statistic == close((covariance**2).sum())


@pytest.mark.slow
@pytest.mark.parametrize("exponent", [0.5, 1, 1.5])
def test_values_agree_with_the_dcor_package(exponent):
    import dcor  # Here, since it compiles for many seconds when imported.

    x, noise, z = (define.draw("normal", rows, 3, seed) for seed, rows in enumerate((37, 37, 22)))
    y = (x**2 + noise)[:, :2]
    for estimator, kind in ("biased", "v_statistic"), ("unbiased", "u_statistic"):
        ours = two_sample_test(x, z, "energy", estimator=estimator, exponent=exponent)
        theirs = dcor.energy_distance(x, z, exponent=exponent, estimation_stat=kind)
        assert ours.statistic == close(theirs)
    for name, estimator, function in [
        ("dcov", "biased", dcor.distance_covariance_sqr),
        ("dcov", "unbiased", dcor.u_distance_covariance_sqr),
        ("dcor", "biased", dcor.distance_correlation_sqr),
        ("dcor", "unbiased", dcor.u_distance_correlation_sqr),
    ]:
        ours = independence_test(x, y, name, estimator=estimator, exponent=exponent)
        assert ours.statistic == close(function(x, y, exponent=exponent))


@pytest.mark.parametrize("kind", ["normal", "tied"])
@pytest.mark.parametrize(("problem", "name"), define.ON_DATA)
def test_p_does_not_depend_on_units_origin_or_row_order(problem, name, kind):
    paired = problem == "independence"
    x, y = (
        define.draw(kind, 6 if paired else 7, 2, seed=1),
        define.draw(kind, 6 if paired else 4, 2, seed=2),
    )
    result = TESTS[problem](x, y, name, rng=0)
    assert result.exact == define.build(name).is_exact
    same = pytest.approx(result.pvalue)
    for unit, origin in (1e-20, 0), (0.1, 0), (1e20, 0), (1, 1e6), (-1 / 3, 1):
        assert TESTS[problem](unit * x + origin, unit * y + origin, name, rng=0).pvalue == same
    if name in ("mmd_linear", "cross_mmd", "cross_hsic") or (kind == "tied" and "k" in result.test):
        return  # They split the rows, or break the ties of a graph, at random.
    if name != "hsic_agg":  # Its ties go by X's grid first.
        assert TESTS[problem](y, x, name).pvalue == same
    assert TESTS[problem](x[::-1], y[::-1], name).pvalue == same
