"""Each calibration equals its definition, and the values of other packages."""

import itertools

import definitions as define
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import hdpower
from hdpower import independence_test, two_sample_test
from hdpower.core.design import Design
from hdpower.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::hdpower.errors.DataWarning")


@pytest.mark.parametrize("kernel", list(define.KERNELS))
def test_gamma_for_hsic_has_the_published_moments(kernel):
    n, (x, noise) = 15, np.hsplit(define.draw("normal", 15, 4, seed=0), 2)
    y, centring, others = x + 2 * noise, np.eye(n) - 1 / n, ~np.eye(n, dtype=bool)
    grams = [define.gram(each, kernel) for each in (x, y)]
    products = np.prod([centring @ gram @ centring for gram in grams], axis=0)
    mean = np.prod([1 - gram[others].mean() for gram in grams]) / n
    variance = np.mean(products[others] ** 2) * 2 * (n - 4) * (n - 5) / np.prod(range(n - 3, n + 1))
    expected = stats.gamma.sf(products.mean(), mean**2 / variance, scale=variance / mean)
    result = independence_test(x, y, "hsic", kernel=kernel, calibration="gamma")
    assert tuple(result) == pytest.approx((products.mean(), expected))


@pytest.mark.parametrize(("n", "m"), [(5, 5), (3, 8)])
@pytest.mark.parametrize("name", ["energy", "mmd"])
def test_gamma_for_two_groups_has_the_moments_over_all_splits(name, n, m):
    z = define.draw("normal", n + m, 3, seed=n)
    rho = cdist(z, z) if name == "energy" else 1 - define.gram(z, "gaussian")
    splits = [np.isin(range(n + m), x) for x in itertools.combinations(range(n + m), n)]
    values = np.array([define.energy(rho, in_x, True) for in_x in splits])
    law = stats.gamma(values.mean() ** 2 / values.var(), scale=values.var() / values.mean())
    result = two_sample_test(z[:n], z[n:], name, calibration="gamma")
    assert tuple(result) == pytest.approx((values[0], law.sf(values[0])))


@pytest.mark.parametrize(
    ("estimator", "gamma"), [("biased", 5), ("unbiased", 5), ("unbiased", 0.6)]
)
def test_signs_are_the_wild_bootstrap(estimator, gamma):
    """The narrowest kernel is below 1e-16 for all pairs."""
    n, (x, y) = 14, np.hsplit(define.draw("normal", 14, 40, seed=1), 2)
    centred = []
    for rho in define.gram(x, "gaussian", gamma), define.gram(y, "gaussian", gamma):
        if estimator == "unbiased":
            np.fill_diagonal(rho, 0)
        sums = rho.sum(axis=0)
        if estimator == "biased":
            centred.append(rho - (sums + sums[:, None]) / n + rho.mean())
        else:
            rho = rho - (sums + sums[:, None]) / (n - 2) + rho.sum() / ((n - 1) * (n - 2))
            centred.append(rho * (1 - np.eye(n)))
    flips = define.randomness().rng(0).integers(2, size=(100, n), dtype=bool)
    values = [e @ (centred[0] * centred[1]) @ e for e in [np.ones(n), *(1.0 - 2 * flips[1:])]]
    null, _ = define.prepare(
        "hsic", x, y, estimator=estimator, bandwidth=gamma, calibration="signs"
    )
    assert null.statistic(0) == pytest.approx(
        values[0] / (n * n if estimator == "biased" else n * 11)
    )
    assert define.p_value(null) == define.share_reaching(np.divide(values, np.abs(values).max()))


def test_the_wild_bootstrap_does_not_test_rounding_errors():
    one_outlier = np.eye(24)[0]  # U-centring leaves nothing of its distances.
    assert independence_test(one_outlier, one_outlier, "hsic", calibration="signs").pvalue == 1


def test_calibrations_that_do_not_hold_their_level_are_noted():
    x, y = np.hsplit(define.draw("normal", 30, 4, seed=0), 2)
    (note,) = independence_test(x, y, calibration="signs", estimator="biased").notes
    assert "Use the unbiased estimator" in note
    (note,) = independence_test(x[:9], y[:9], "hsic", calibration="gamma").notes
    assert "fewer than 10 rows" in note


def test_chi2_is_a_bound_for_the_unbiased_correlation():
    x, y = np.hsplit(define.draw("normal", 21, 4, seed=3), 2)
    groups = np.arange(21) % 3

    def expected(distances):
        return pytest.approx(stats.chi2.sf(21 * define.dcor(cdist(x, x), distances, False) + 1, 1))

    for name in "dcov", "dcor":
        assert independence_test(x, y, name, calibration="chi2").pvalue == expected(cdist(y, y))
    result = hdpower.k_sample_test(x, groups, "energy", calibration="chi2")
    assert result.pvalue == expected(1.0 * (groups[:, None] != groups))


@pytest.mark.parametrize(
    ("name", "options", "theirs"),
    [
        ("hsic", {"calibration": "gamma", "bandwidth": 2**0.5}, 0.3933951879502466),  # lingam
        ("dcor", {"calibration": "chi2"}, 0.3369418406924627),  # hyppo 0.5.2
        ("edge_count", {"calibration": "normal", "k": 5}, 0.8445215998649507),  # gtests 0.0.8
        ("generalized_edge_count", {"calibration": "normal"}, 0.07687484579661318),  # gtests
    ],
)
def test_p_values_agree_with_other_packages(name, options, theirs):
    z = define.waves()
    if "edge" in name:
        assert two_sample_test(z[:12], z[12:], name, **options).pvalue == pytest.approx(theirs)
    else:
        assert independence_test(*np.hsplit(z, 2), name, **options).pvalue == pytest.approx(theirs)


def two_stages_reject(first, second, level):
    """Bisect for the level of the single tests. `first` has the observed value in its column 0."""

    def quantiles(u):
        return np.sort(first)[:, int(np.ceil(first.shape[1] * (1 - u))) - 1, None]

    low, high = 0.0, 1.0
    for _ in range(40):
        u = (low + high) / 2
        low, high = (u, high) if (second > quantiles(u)).any(axis=0).mean() <= level else (low, u)
    return (first[:, :1] > quantiles(low)).any()


@pytest.mark.parametrize("seed", range(4))
def test_two_stage_gives_the_least_level_at_which_its_authors_reject(seed):
    x, y = define.draw("normal", 12, 20, seed), define.draw("normal", 12, 20, seed + 9) + 0.1
    null, arrangements = define.prepare(
        "mmd_agg", x, y, 200, seed, kernels="gaussian", bandwidths=3
    )
    z = np.vstack([x, y])
    distances = cdist(z, z)
    low = np.quantile(distances[np.tril_indices(24, -1)], 0.05)
    least = distances[distances > 0].min()
    gammas = np.geomspace((low if least < low / 8 else least) / 2, 2 * distances.max(), 3)
    values = np.array(
        [
            [
                define.energy(-define.gram(z, "gaussian", gamma), each == 0, False)
                for gamma in gammas
            ]
            for each in arrangements.labels
        ]
    )
    order = 1 + define.randomness(200, seed).rng(0).permutation(200)
    stages = values[[0, *order[:100]]].T, values[order[100:]].T
    (pvalue,) = null.two_stage_pvalues(define.randomness(200, seed))
    assert two_stages_reject(*stages, pvalue + 1e-9)
    assert not two_stages_reject(*stages, pvalue - 1e-9)


@pytest.mark.parametrize(
    ("name", "calibration"),
    [
        ("hsic", "gamma"),
        ("dcor", "chi2"),
        ("dcor", "signs"),
        ("hsic_agg", "two_stage"),
        ("edge_count", "normal"),
    ],
)
def test_constant_data_are_no_evidence(name, calibration):
    test = two_sample_test if name == "edge_count" else independence_test
    assert test(np.ones(12), np.ones(12), name, calibration=calibration).pvalue == 1


def test_an_inexact_calibration_has_a_size_adjusted_power():
    tests = [{"statistic": "hsic", "calibration": ["permutation", "gamma"]}]
    tests += [{"statistic": "hsic_agg", "calibration": "two_stage", "bandwidths": 2}]
    alternative = {"family": "gaussian_dependence", "mi": [0, 0.1]}
    study = {"alternative": alternative, "n": 30, "d": 2, "permutations": 99, "trials": 60}
    table = hdpower.run(study | {"tests": tests})
    assert table["adjusted_power"].notna().tolist() == [False] * 4 + [True] * 2


@pytest.mark.parametrize(
    ("name", "options", "design", "cause"),
    [
        ("mmd", {"calibration": "gamma"}, Design.of_groups([6, 6], paired=True), "independent"),
        ("mmd", {"calibration": "gamma"}, Design.of_groups([6, 6, 6]), "two groups"),
        ("hsic", {"calibration": "gamma"}, Design.of_pairing(5), "six or more"),
        ("dcor", {"calibration": "chi2", "estimator": "biased"}, Design.of_pairing(9), "unbiased"),
        ("dcor", {"calibration": "two_stage"}, Design.of_pairing(9), "gamma"),
    ],
)
def test_what_a_calibration_does_not_cover_is_refused(name, options, design, cause):
    with pytest.raises(InputError, match=cause):
        define.build(name, **options).check(design)


@pytest.mark.parametrize(
    ("name", "options", "fewest"),
    [("cross_mmd", {}, 20), ("chen_qin", {}, 20), ("energy", {"calibration": "chi2"}, 10)],
)
def test_a_sample_too_small_for_an_approximate_p_value_is_noted(name, options, fewest):
    x, y = define.draw("normal", 30, 3, seed=0), define.draw("normal", fewest, 3, seed=1)
    assert not two_sample_test(x, y, name, **options).notes
    (note,) = two_sample_test(x, y[1:], name, **options).notes
    assert f"fewer than {fewest} rows in each group" in note
