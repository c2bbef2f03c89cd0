"""Each shortcut gives what the direct computation gives."""

import itertools
from decimal import Decimal, localcontext

import definitions as define
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hdpower import independence_test, two_sample_test
from hdpower.config.load import load_study
from hdpower.core.data import Needs, measure
from hdpower.core.quadratic import QuadraticForm
from hdpower.core.rule import rejection_limit
from hdpower.engine.trials import Trials

both_estimators = pytest.mark.parametrize("estimator", ["biased", "unbiased"])
both_kinds = pytest.mark.parametrize("kind", ["normal", "tied"])


@pytest.mark.parametrize("d", [1, 3, 127, 128, 129, 300])
def test_distances_at_every_size(d):
    for rows in range(1, 131) if d < 4 else (2, 7, 8, 9, 33, 65):
        z = define.draw("normal", rows, d, seed=rows)
        blocks = [(part,) for part in np.array_split(z, min(d, rows % 2 + 1), axis=1)]
        (data,) = measure([blocks], Needs(frozenset({"euclidean", "manhattan"}), points=True))
        for ours, theirs in ("euclidean", "sqeuclidean"), ("manhattan", "cityblock"):
            expected = cdist(z, z, theirs)[np.tril_indices(rows, -1)]
            np.testing.assert_allclose(data.distances(ours).raw[0], expected, rtol=1e-13)
        assert data.d == d
        assert np.array_equal(data.points(0), z)


@both_estimators
def test_the_quadratic_form_at_every_size(estimator):
    for rows in range(4, 131):
        z, n = define.draw("normal", rows, 2, seed=rows), 2 + rows * 7 // 11 % (rows - 3)
        null_distribution, splits = define.prepare("energy", z[:n], z[n:], 19, estimator=estimator)
        rho = cdist(z, z)
        values = [define.energy(rho, in_x, estimator == "biased") for in_x in splits.labels == 0]
        assert null_distribution.statistic(0) == pytest.approx(values[0], abs=1e-12)
        assert define.p_value(null_distribution) == define.share_reaching(values)


@both_estimators
def test_the_trace_form_at_every_size(estimator):
    for rows in range(2 if estimator == "biased" else 4, 131):
        x, y = np.hsplit(define.draw("normal", rows, 5, seed=rows), [2])
        null_distribution, pairings = define.prepare("dcov", x, y, 19, estimator=estimator)
        values = define.dcovs(cdist(x, x), cdist(y, y), pairings.orders, estimator == "biased")
        assert null_distribution.statistic(0) == pytest.approx(values[0], abs=1e-12)
        assert define.p_value(null_distribution) == define.share_reaching(values)


@both_estimators
@pytest.mark.parametrize("bandwidth", [0.05, "median", 1e6])
@pytest.mark.parametrize(("name", "m"), [("mmd", 131), ("mmd", 3), ("hsic", 131)])
def test_float32_stays_within_its_error_bound(name, m, bandwidth, estimator):
    x, y = define.draw("normal", 131, 2, seed=0) ** 3, define.draw("normal", m, 2, seed=1)
    null_distribution, _ = define.prepare(name, x, y, bandwidth=bandwidth, estimator=estimator)
    estimates = getattr(null_distribution, "in_units", null_distribution.estimates)
    rough, error_bound = estimates(np.arange(1), null_distribution.reference_set.picks, np.float32)
    fine, _ = null_distribution.estimates(
        np.arange(1), null_distribution.reference_set.picks, np.float64
    )
    assert 0 < np.abs(rough - fine).max() < error_bound / 2


@both_kinds
@pytest.mark.parametrize(("n", "m"), [(17, 16), (64, 65), (131, 40)])
def test_int16_stays_within_its_error_bound(n, m, kind):
    z = define.draw(kind, n + m, 2, seed=0) ** 3
    form, _ = define.prepare("energy", z[:n], z[n:])
    rough, error_bound = form.estimates(np.arange(1), form.reference_set.picks, np.int16)
    fine, _ = form.estimates(np.arange(1), form.reference_set.picks, np.float64)
    assert 0 < np.abs(rough - fine).max() < error_bound / 2


@pytest.mark.parametrize("relabel", [True, False])
def test_a_first_pass_in_int16_changes_no_decision(relabel, monkeypatch):
    study = {"alternative": {"family": "gaussian_mean", "shift": 0.3}, "n": 150, "m": 40, "d": 2}
    study |= {"tests": "energy"}
    trials = Trials(load_study(study | {"permutations": 2499, "relabel": relabel}).rows)
    ((_, quick),) = trials.run(range(128))
    monkeypatch.setattr(QuadraticForm, "first_dtype", np.float32)
    ((_, precise),) = trials.run(range(128))
    assert np.array_equal(quick, precise)


@both_estimators
def test_what_float32_cannot_tell_apart_is_settled_exactly(estimator):
    biased, found = estimator == "biased", []
    for nudge in 1e-9, -1e-9:
        z = [0, 1, 1, 2, 3, 0, 2, 1, 3, 3] + nudge * define.draw("normal", 1, 10, seed=0)[0]
        rho = define.exact_manhattan(z)
        energies = [define.energy(rho, in_x, biased) for in_x in define.all_splits(6, 4)]
        dcovs = define.dcovs(rho[:5, :5], rho[5:, 5:], itertools.permutations(range(5)), biased)
        p = [
            two_sample_test(z[:6], z[6:], "energy", estimator=estimator).pvalue,
            independence_test(z[:5], z[5:], "dcov", estimator=estimator).pvalue,
        ]
        # A product of two nudges is beyond float64, and ties.
        assert p == [define.share_reaching(energies, 0), define.share_reaching(dcovs, 1e-15)]
        found.append(p)
    assert np.not_equal(*found).all()


@both_estimators
@pytest.mark.parametrize("seed", range(8))
def test_tied_decimals_by_enumeration(seed, estimator):
    rng, biased = np.random.default_rng(seed), estimator == "biased"
    z = (rng.integers(4, size=(10, 1 + seed % 2)) + 10 ** (seed // 2 * 2)) / 10
    rho, n = define.exact_manhattan(z), 2 + seed % 4
    options = {"metric": "manhattan", "estimator": estimator}
    energies = [define.energy(rho, in_x, biased) for in_x in define.all_splits(n, 10 - n)]
    result = two_sample_test(z[:n], z[n:], "energy", **options)
    assert result.pvalue == define.share_reaching(energies, 0)
    dcovs = define.dcovs(rho[:5, :5], rho[5:, 5:], itertools.permutations(range(5)), biased)
    result = independence_test(z[:5], z[5:], "dcov", **options)
    assert result.pvalue == define.share_reaching(dcovs, 0)


@pytest.fixture
def slack():
    """Enough digits to add kernel values down to 1e-2400, and what rounding then leaves."""
    with localcontext(prec=2500):
        yield Decimal("1e-2480")


NARROW = [
    ("gaussian", 50, 1),
    ("gaussian", 50, 0.3),
    ("gaussian", 2, 0.1),
    ("gaussian", 1, 0.2),
    ("laplace", 20, 0.02),
    ("exponential", 5, 0.01),
]


@both_estimators
@pytest.mark.parametrize(("n", "m"), [(4, 4), (3, 6), (20, 20), (50, 21)])
@pytest.mark.parametrize(("kernel", "d", "gamma"), NARROW)
def test_narrow_mmd_against_long_decimals(kernel, d, gamma, n, m, estimator, slack):
    z = define.draw("normal", n + m, d, seed=n)
    options = {"kernel": kernel, "bandwidth": gamma, "estimator": estimator}
    null_distribution, splits = define.prepare("mmd", z[:n], z[n:], 99 if n < 50 else 19, **options)
    k = define.precise_gram(z, kernel, gamma)
    values = [define.mmd(k, in_x, estimator == "biased") for in_x in splits.labels == 0]
    assert define.p_value(null_distribution) == define.share_reaching(values, slack)
    assert null_distribution.statistic(0) == pytest.approx(float(values[0]), rel=1e-9, abs=1e-300)


@both_estimators
@pytest.mark.parametrize("n", [4, 5, 12])
@pytest.mark.parametrize(("kernel", "d", "gamma"), NARROW)
def test_narrow_hsic_against_long_decimals(kernel, d, gamma, n, estimator, slack):
    x, y = np.hsplit(define.draw("normal", n, 2 * d, seed=n), 2)
    options = {"kernel": kernel, "bandwidth": 2 * gamma, "estimator": estimator}
    null_distribution, pairings = define.prepare("hsic", x, y, 29, **options)
    grams = (define.precise_gram(points, kernel, 2 * gamma) for points in (x, y))
    values = define.dcovs(*grams, pairings.orders, estimator == "biased")
    assert define.p_value(null_distribution) == define.share_reaching(values, slack)
    assert null_distribution.statistic(0) == pytest.approx(float(values[0]), rel=1e-9, abs=1e-300)


@both_estimators
@pytest.mark.parametrize("scales", [(0.3, 10), (10, 0.3), (4, 10)])
def test_what_a_peaked_matrix_leaves_in_doubt_never_lowers_p(scales, estimator, slack):
    for seed, n in enumerate((4, 4, 4, 5)):
        x, y = np.hsplit(define.draw("normal", n, 4, seed) * np.repeat(scales, 2), 2)
        null_distribution, pairings = define.prepare(
            "hsic", x, y, 29, bandwidth=1.5, estimator=estimator
        )
        grams = (define.precise_gram(points, "gaussian", 1.5) for points in (x, y))
        values = define.dcovs(*grams, pairings.orders, estimator == "biased")
        assert define.p_value(null_distribution) >= define.share_reaching(values, slack)


@pytest.mark.parametrize("n", [10, 150])
@pytest.mark.parametrize(("kernel", "d", "gamma"), NARROW)
def test_narrow_linear_mmd_against_long_decimals(kernel, d, gamma, n, slack):
    z = define.draw("normal", n + 70, d, seed=n)
    null_distribution, swaps = define.prepare(
        "mmd_linear", z[:n], z[n:], kernel=kernel, bandwidth=gamma
    )
    values = define.linear_mmds(define.precise_gram(z, kernel, gamma), n, swaps)
    assert define.p_value(null_distribution) == define.share_reaching(values, slack)


@pytest.mark.parametrize("name", ["mmd", "hsic", "mmd_linear"])
def test_p_settles_as_the_bandwidth_shrinks_or_grows(name):
    x, y = np.vsplit(define.draw("normal", 40, 30, seed=0), 2)

    def p(**options):
        return define.p_value(define.prepare(name, x, y, 199, **options)[0])

    assert p(bandwidth=1e-2) == p(bandwidth=1e-7) == p(bandwidth=1e-30) < 1
    assert p(bandwidth=1e7) == p(bandwidth=1e30) == p(kernel="linear") < 1


@both_kinds
@pytest.mark.parametrize(("problem", "name"), define.PERMUTING)
def test_stopping_early_gives_the_full_decision(problem, name, kind):
    for seed, effect in enumerate((0, 0.3, 0.6, 1)):
        x, y = np.vsplit(define.draw(kind, 36, 2, seed), 2)
        y = y + effect * (x if problem == "independence" else 1)
        null_distribution, _ = define.prepare(name, x, y, 199, seed)
        p = define.p_value(null_distribution)
        for level in {0.01, 0.05, p, np.nextafter(p, 0)} - {1}:
            assert null_distribution.rejections(
                rejection_limit(level, null_distribution.reference_set.permutations)
            ) == (p <= level)


def test_the_rejection_limit_survives_rounding():
    for count, percent in itertools.product((1, 19, 99, 199, 999, 9999), range(1, 100)):
        assert rejection_limit(percent / 100, count) == percent * (count + 1) // 100 - 1
