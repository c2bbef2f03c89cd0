"""Composed alternatives and designs, against dense matrices and scipy's densities."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy import linalg, stats

import hdpower
from hdpower import theory
from hdpower.config.load import load_study
from hdpower.engine.unknowns import effect_size
from hdpower.errors import InputError
from hdpower.families import FAMILIES, covariances
from hdpower.families.composition import MARGINALS, law_named
from hdpower.families.family import Size
from hdpower.families.laws import quantiles
from hdpower.statistics import TESTS

RARE = 1e-4
QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=25)


def build(name="composed", **options):
    return FAMILIES[name].build(**options)


def rows_of(alternative, **changes):
    test = "dcor" if "dependence" in alternative["family"] else "energy"
    return load_study({"alternative": alternative, "n": 9, "d": 4, "tests": test} | changes).rows


def drawn(family, size):
    blocks, ratios = [], 0
    for block in family.draw(np.random.default_rng(0), size, False):
        blocks.append(block.variables)
        ratios = ratios + (block.log_ratios() if block.log_ratios else 0)
    return *(np.hstack(part) for part in zip(*blocks, strict=True)), ratios


def dense(covariance, d, rho, band=2):
    lags = np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    return {
        "identity": np.eye(d),
        "ar1": rho**lags,
        "equicorrelated": np.where(lags == 0, 1, rho),
        "banded": np.where(lags == 0, 1, rho * (lags <= band)),
        "power_law": np.diag(1 / np.arange(1, d + 1)),
    }[covariance]


COVARIANCES = ["identity", "ar1", "equicorrelated", "banded", "power_law"]


@pytest.mark.parametrize("covariance", COVARIANCES[1:])
@QUICK
@given(d=st.integers(1, 12), cut=st.integers(1, 12), rho=st.floats(0, 0.3), band=st.integers(1, 3))
def test_a_factor_is_choleskys_in_any_blocks(covariance, d, cut, rho, band):
    factor = build(covariance=covariance, band=band).factor(d, rho)
    expected = np.linalg.cholesky(dense(covariance, d, rho, band))
    colour = covariances.Filter(factor)
    blocks = np.vstack([colour(block) for block in np.split(np.eye(d), [cut])])
    np.testing.assert_allclose(blocks, expected, atol=1e-13)
    np.testing.assert_allclose(factor.inverse.times(expected), np.eye(d), atol=1e-13)
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(expected)[1], abs=1e-12)


@pytest.mark.parametrize("band", [1, 2, 7])
def test_the_range_of_a_banded_correlation_is_tight(band):
    for rho in covariances.banded_range(band):
        assert np.linalg.eigvalsh(dense("banded", 300, rho, band))[0] > 0
        assert np.linalg.eigvalsh(dense("banded", 300, 1.02 * rho, band))[0] < 0


@pytest.mark.parametrize("name", MARGINALS)
def test_a_law_has_its_draws_density_variance_and_quantiles(name):
    law, variance = law_named(name, 5)
    reference, values = quantiles(law), law.sample(np.random.default_rng(0), 5000)
    assert stats.kstest(values, reference.cdf).pvalue > RARE
    assert reference.stats() == pytest.approx((0, variance), abs=1e-12)
    np.testing.assert_allclose(
        law.log_kernel(values) + law.log_constant(), reference.logpdf(values)
    )
    scores = np.linspace(-5, 5, 21)
    np.testing.assert_allclose(reference.cdf(law.from_normal(scores)), stats.norm.cdf(scores), 1e-6)
    np.testing.assert_allclose(law.to_normal(law.from_normal(scores)), scores, atol=1e-6)


def two_laws(covariance, d, count, scale, moved):
    """Y's mean, and the covariances of X and Y."""
    affected = np.arange(d) < count
    scales = np.where(affected, scale, 1)
    of_y = dense(covariance, d, 0.2 + moved) * np.outer(scales, scales)
    return 0.4 * affected, dense(covariance, d, 0.2), of_y


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize(("count", "scale", "moved"), [(3, 1, 0), (3, 2, 0), (140, 0.8, 0.1)])
def test_ratios_and_divergences_are_those_of_dense_matrices(covariance, count, scale, moved):
    options = {"covariance": covariance, "correlation": 0.2, "band": 2, "shift": 0.4}
    options |= {"coordinates": count, "scale": float(scale), "correlation_shift": moved}
    size = Size(130, 130, 140)  # two blocks
    mean, of_x, of_y = two_laws(covariance, size.d, count, scale, moved)
    for law, reference in [
        ({}, stats.multivariate_normal),
        ({"law": "multivariate_t"}, lambda mean, shape: stats.multivariate_t(mean, shape, df=3)),
    ]:
        rows, ratios = drawn(build(**options, **law), size)
        expected = reference(0 * mean, of_x).logpdf(rows) - reference(mean, of_y).logpdf(rows)
        assert np.ptp(ratios[0] - ratios[1] - expected) < 1e-8
    (rows, _), ratio = drawn(build(**options), size), linalg.solve(of_y, of_x)
    white = linalg.solve(np.linalg.cholesky(of_y), (rows[130:] - mean).T)
    assert stats.kstest(white.ravel(), "norm").pvalue > RARE
    twice = np.trace(ratio) - size.d + mean @ linalg.solve(of_y, mean) - np.linalg.slogdet(ratio)[1]
    assert build(**options).divergence(size.d) == pytest.approx(twice / 2, 1e-10)


@pytest.mark.parametrize("law", ["normal", "multivariate_t"])
def test_pairs_and_clusters_have_their_joint_densities(law):
    mean, of_x, of_y = two_laws("ar1", 3, 2, 1.5, 0)
    roots, means = [np.linalg.cholesky(of_x), np.linalg.cholesky(of_y)], [0 * mean, mean]
    options = {"law": law, "covariance": "ar1", "correlation": 0.2}
    options |= {"shift": 0.4, "scale": 1.5, "coordinates": 2}

    def log_density(rows, sides):
        root = linalg.block_diag(*(roots[side] for side in sides))
        shape = root @ np.kron(dense("equicorrelated", 3, 0.6), np.eye(3)) @ root.T
        centre = np.concatenate([means[side] for side in sides])
        if law == "normal":
            return stats.multivariate_normal(centre, shape).logpdf(rows.ravel())
        return stats.multivariate_t(centre, shape, df=3).logpdf(rows.ravel())

    rows, ratios = drawn(build(**options, cluster_size=3, icc=0.6), Size(2, 3, 3))
    expected = [log_density(r, [0] * 3) - log_density(r, [1] * 3) for r in np.split(rows, 5)]
    np.testing.assert_allclose(ratios[0], expected)
    rows, ratios = drawn(build(**options, groups=3, pair_correlation=0.6), Size(2, 2, 3))
    expected = [log_density(rows[::2], 1 - first) for first in np.eye(3, dtype=int)]
    assert np.ptp(ratios[0, ::2] - expected) < 1e-10


@pytest.mark.parametrize("name", ["gaussian_mean", "laplace_mean", "bimodal_shape"])
@pytest.mark.parametrize("design", [{"pair_correlation": -0.6}, {"cluster_size": 2, "icc": 0.6}])
def test_a_design_correlates_rows_and_keeps_their_law(name, design):
    (plain, _), (rows, _) = (drawn(build(name, **d), Size(3000, 3000, 2)) for d in ({}, design))
    first, second = np.split(rows, 2) if len(design) == 1 else (rows[::2], rows[1::2])
    for own, other in zip(np.split(rows, 2), np.split(plain, 2), strict=True):
        assert stats.ks_2samp(own[::2], other, method="asymp").pvalue.min() > RARE
    # Spearman's correlation under a Gaussian copula, within 4.5 standard errors.
    expected = 6 / math.pi * math.asin(list(design.values())[-1] / 2)
    found = stats.spearmanr(first[:, 1], second[:, 1]).statistic
    assert found == pytest.approx(expected, abs=4.5 * 0.7 / math.sqrt(len(first)))


@pytest.mark.parametrize(
    ("design", "noncentrality", "dfs"),
    [
        ({"groups": 4}, 0.16 * 30 * 3 / 4, (3, 116)),
        ({"pair_correlation": 0.6}, 0.16 * 30 / (2 * 0.4), (1, 29)),
        ({"cluster_size": 5, "icc": 0.3}, 0.16 * 15 / (0.3 + 0.7 / 5), (1, 58)),
    ],
)
def test_permanova_in_one_dimension_has_the_power_of_the_f_test(design, noncentrality, dfs):
    alternative = {"family": "gaussian_mean", "shift": 0.4} | design
    study = {"alternative": alternative, "n": 30, "d": 1, "tests": "permanova", "trials": 500}
    (row,) = hdpower.run(study).itertuples()
    expected = stats.ncf.sf(stats.f.isf(0.05, *dfs), *dfs, noncentrality)
    # Four standard errors, and the little that a permutation test loses.
    assert row.power == pytest.approx(expected, abs=row.power_high - row.power_low + 0.005)


def test_every_group_but_the_first_is_shifted():
    family, size = build("gaussian_mean", shift=100.0, groups=4), Size(2, 3, 1)
    assert family.design(size).sizes == (2, 3, 3, 3)
    assert np.array_equal(drawn(family, size)[0][:, 0] > 50, family.design(size).groups > 0)


def test_contamination_changes_its_share_of_whole_clusters():
    family = build(shift=100.0, contamination=0.3, cluster_size=2, icc=0.0)
    hit = drawn(family, Size(10, 2000, 1))[0].reshape(-1, 2) > 50
    assert not hit[:10].any() and np.array_equal(*hit.T)
    assert stats.binomtest(int(hit[10:, 0].sum()), 2000, 0.3).pvalue > RARE


def test_y_is_a_function_of_x_with_noise():
    size = Size(2000, 2000, 5)
    options = {"function": "sine", "frequency": 3.0, "inputs": 2, "y_width": 3, "sigma": 0.5}
    for noise in ("added", "multiplied"):
        x, y, _ = drawn(build("composed_dependence", **options, strength=2.0, noise=noise), size)
        waves = np.sin(3 * math.pi * (x[:, [0, 2]] + x[:, [1, 3]]) / math.sqrt(2))
        y[:, :2] = y[:, :2] - 2 * waves if noise == "added" else y[:, :2] / waves**2
        assert y.shape == (2000, 3)
        assert stats.kstest(y, stats.norm(0, 0.5).cdf).pvalue.min() > RARE


def test_a_design_shows_only_where_it_is_given_and_a_plain_one_changes_no_draw():
    plain, two = build("gaussian_mean"), build("gaussian_mean", groups=2, cluster_size=1, icc=0.5)
    assert plain.settings() == {"shift": 1, "coordinates": 1, "sigma": 1} == two.identity()
    assert list(two.settings())[3:] == ["groups", "cluster_size", "icc"]


@pytest.mark.parametrize(
    "design", [{"groups": 3}, {"pair_correlation": 0.5}, {"cluster_size": 2, "icc": 0.0}]
)
def test_formulas_for_two_independent_samples_are_not_applied_to_a_design(design):
    subject = build("gaussian_mean", **design), TESTS["mmd"].build(), 5
    assert theory.nominal_gamma(*subject) is None
    assert theory.log_population(*subject, 1.0) is theory.log_paper(*subject, 1.0) is None


@pytest.mark.parametrize(
    ("effect", "options"),
    [
        ("shift", {"law": "multivariate_t", "covariance": "equicorrelated"}),
        ("scale", {"law": "laplace"}),
        ("correlation_shift", {"covariance": "ar1"}),
        ("contamination", {"shift": 2}),
    ],
)
def test_each_effect_can_be_solved_for_and_held_at_a_divergence(effect, options):
    (row,) = rows_of({"family": "composed", "kl": 0.3, "kl_sets": effect} | options)
    assert row.cell.family.divergence(4) == pytest.approx(0.3, 1e-9)
    unknown = effect_size(row, effect)
    found = [unknown.row_at(amount).cell.family.divergence(4) for amount in (0, 0.5, 1)]
    assert 0 == found[0] < found[1] < found[2]


@pytest.mark.parametrize(
    "options",
    [
        {"law": "uniform", "shift": 0.1},
        {"law": "exponential", "shift": 0.1},
        {"law": "student", "df": 2.0, "y_law": "normal"},
        {"law": "student", "df": 1.0, "y_law": "laplace"},
        {"y_law": "lognormal"},
    ],
)
def test_an_infinite_divergence_is_not_given(options):
    assert build(**options).divergence(2) is None


def test_divergences_match_closed_forms():
    cauchy = build(law="multivariate_t", df=1.0, shift=3.0, scale=2.0)
    assert cauchy.divergence(1) == pytest.approx(math.log((9 + 9) / 8), 1e-9)
    assert build(law="exponential", shift=-0.25).divergence(8) == pytest.approx(2, 1e-9)
    assert build(law="uniform", scale=math.e).divergence(3) == pytest.approx(3, 1e-9)
    narrow = [build("gaussian_blobs", spread=s).divergence(2) for s in (0.25 - 1e-12, 0.25)]
    assert narrow[0] == pytest.approx(narrow[1], 1e-8)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"df": 5}, "df has no effect with law: normal"),
        ({"correlation": 0.2}, "correlation has no effect with covariance: identity"),
        ({"covariance": "banded", "correlation": 0.6}, "between -0.5 and 0.5"),
        ({"covariance": "ar1", "correlation_shift": 0.5}, "between -1 and 1, got 1"),
        ({"law": "student", "df": 2, "unit_variance": True}, "has no variance"),
        ({"y_law": "multivariate_t", "coordinates": 1}, "y_law needs them all"),
        ({"y_law": "multivariate_t", "pair_correlation": 0}, "shares one multivariate t"),
        ({"law": "uniform", "kl": 1}, "infinite or not known"),
        ({"law": "uniform", "scale": 3, "kl": 9}, "infinite or not known"),
        ({"scale": 9, "kl": 1}, "other differences alone"),
        ({"kl_sets": "correlation_shift", "kl": 1}, "has no effect with covariance"),
        ({"icc": 0.5}, "both cluster_size and icc"),
        ({"pair_correlation": 0.5, "m": 5}, "n counts the pairs"),
        ({"pair_correlation": -0.5, "groups": 3}, "above -1/2"),
        ({"groups": 1000, "n": 10**6}, "the limit is"),
        ({"family": "composed_dependence", "inputs": 3, "pairs": 2}, "room for 1"),
        ({"family": "composed_dependence", "function": "sine", "mi": 1}, "not known"),
    ],
)
def test_settings_that_do_not_fit_together_are_refused(options, words):
    sizes = {"n": options["n"]} if "n" in options else {}
    with pytest.raises(InputError, match=words):
        rows_of({"family": "composed"} | {k: v for k, v in options.items() if k != "n"}, **sizes)


def test_a_setting_is_swept_only_where_it_applies():
    rows = rows_of({"family": "composed", "law": ["normal", "student"], "df": [3, 5]})
    assert [row.cell.family.settings().get("df") for row in rows] == [None, 3, 5]


def test_the_documented_alternatives_are_valid():
    page = Path(__file__).parents[2] / "docs" / "alternatives.md"
    configs = re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert [len(load_study(yaml.safe_load(text)).rows) for text in configs] == [6, 12, 2, 8]


EXTREMES = {
    "law": [*MARGINALS, "multivariate_t"],
    "y_law": [*MARGINALS, "multivariate_t"],
    "covariance": COVARIANCES,
    "shift": [1e-30, -1, 1e30],
    "scale": [1e-30, 0.5, 1e30],
    "contamination": [0, 0.5],
    "coordinates": [1, "all"],
    "pair_correlation": [-0.2, 0.999999],
}


@settings(QUICK, max_examples=80)
@given(st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in EXTREMES.items()}))
def test_any_composition_is_refused_or_gives_finite_numbers(options):
    try:
        (row,) = rows_of({"family": "composed"} | options)
    except InputError:
        reject()
    assert all(np.isfinite(values).all() for values in drawn(row.cell.family, row.cell.size))
    assert 0 <= (row.cell.family.divergence(4) or 0) < math.inf


@pytest.mark.parametrize("law", ["lognormal", "student"])
def test_a_copula_keeps_each_coordinates_law_and_has_its_own_likelihood(law):
    options = {"law": law, "covariance": "ar1", "correlation": 0.2, "copula": "gaussian"}
    options |= {"shift": -0.4, "scale": 1.5, "coordinates": 2, "correlation_shift": 0.3}
    rows, ratios = drawn(build(**options), Size(3000, 3000, 3))
    marginal = quantiles(law_named(law, 3)[0])
    shift, scale = np.array([-0.4, -0.4, 0]), np.array([1.5, 1.5, 1])

    def log_density(values, rho):
        scores = stats.norm.ppf(marginal.cdf(values))
        joint = stats.multivariate_normal(cov=dense("ar1", 3, rho)).logpdf(scores)
        return joint + (marginal.logpdf(values) - stats.norm.logpdf(scores)).sum(axis=1)

    for values, rho in ((rows[:3000], 0.2), ((rows[3000:] - shift) / scale, 0.5)):
        scores = stats.norm.ppf(marginal.cdf(values))
        white = scores @ np.linalg.inv(np.linalg.cholesky(dense("ar1", 3, rho))).T
        assert stats.kstest(white.ravel(), "norm").pvalue > RARE
        assert np.abs(np.corrcoef(white.T) - np.eye(3)).max() < 4 / math.sqrt(3000)
    x = rows[:3000]
    expected = log_density(x, 0.2) - log_density((x - shift) / scale, 0.5) + np.log(scale).sum()
    np.testing.assert_allclose(ratios[0, :3000], expected, atol=1e-6)


def test_a_copulas_divergence_is_known_where_only_the_correlation_differs():
    options = {"law": "lognormal", "covariance": "ar1", "copula": "gaussian"}
    family = build(**options, correlation_shift=0.2)
    logs = drawn(family, Size(20_000, 2, 4))[1][0, :-2]
    assert family.divergence(4) == pytest.approx(logs.mean(), abs=4 * stats.sem(logs))
    assert (build(**options).divergence(4), build(**options, scale=2.0).divergence(4)) == (0, None)


def test_both_groups_of_a_mixture_have_its_density():
    options = {"mixture": 0.3, "mixture_law": "multivariate_t", "df": 4.0, "groups": 3}
    options |= {"covariance": "ar1", "scale": 2.0, "shift": 1.0, "contamination": 0.6}
    rows, ratios = drawn(build(**options), Size(4000, 2000, 3))

    def density(mean, shape):
        normal = stats.multivariate_normal([mean] * 3, shape).pdf(rows)
        return 0.7 * normal + 0.3 * stats.multivariate_t([mean] * 3, shape, 4).pdf(rows)

    def of_x(value):
        return 0.7 * stats.norm.cdf(value) + 0.3 * stats.t.cdf(value, 4)

    p = density(0, dense("ar1", 3, 0.5))
    q = 0.4 * p + 0.6 * density(1, 4 * dense("ar1", 3, 0.5))
    np.testing.assert_allclose(ratios, np.outer([1, 0, 0], np.log(p / q)), atol=1e-9)
    assert stats.kstest(rows[:4000, 2], of_x).pvalue > RARE
    of_y = stats.kstest(rows[4000:, 2], lambda v: 0.4 * of_x(v) + 0.6 * of_x((v - 1) / 2))
    assert of_y.pvalue > RARE


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"mixture": 0.5}, "needs both"),
        ({"mixture": 0.5, "mixture_law": "laplace", "y_law": "uniform"}, "remove y_law"),
        ({"mixture": 0.5, "mixture_law": "laplace", "kl": 1}, "not known"),
        ({"mixture": 0.5, "mixture_law": "laplace", "pair_correlation": 0.1}, "independent rows"),
        ({"copula": "gaussian", "covariance": "ar1", "law": "multivariate_t"}, "Use student"),
    ],
)
def test_what_a_mixture_or_copula_cannot_do_is_refused(options, fault):
    with pytest.raises(InputError, match=fault):
        rows_of({"family": "composed"} | options)
