"""Each form of plug-in against a built-in, a definition or a known power."""

import functools
import random
import re
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import fdtrc, stdtr

import hdpower
from hdpower.config.load import load_study
from hdpower.engine.trials import Trials
from hdpower.errors import InputError, RunError
from hdpower.plugins import declare

STUDY = {"alternative": "gaussian_mean", "n": 12, "d": 3, "trials": 40, "permutations": 99}
SAME = {"permutations": 199, "rng": 0}
X, Y = np.random.default_rng(0).random((2, 14, 3)) + np.array([[[0]], [[0.1]]])


def closeness(distances):
    return -distances


def between(points, labels):
    """The sum of squares between groups."""
    members = labels[:, None, :] == np.unique(labels)[:, None]
    return (np.square(members @ points).sum(axis=2) / members.sum(axis=2)).sum(axis=1)


def within(distances, labels):
    members = labels[:, None, :] == np.unique(labels)[:, None]
    return -(((members @ distances**2) * members).sum(axis=2) / members.sum(axis=2)).sum(axis=1)


def spread(*samples):
    return sum(len(each) * np.square(each.mean(axis=0)).sum() for each in samples)


@pytest.mark.parametrize("metric", ["euclidean", "braycurtis"])
def test_minus_the_distances_are_the_energy_distance_and_the_distance_covariance(metric):
    hdpower.similarity("independence")(hdpower.similarity("two_sample")(closeness))
    same = SAME | {"metric": metric}
    for test, name in ((hdpower.two_sample_test, "energy"), (hdpower.independence_test, "dcov")):
        assert tuple(test(X, Y, closeness, **same)) == pytest.approx(
            tuple(test(X, Y, name, **same))
        )


def test_a_similarity_is_made_symmetric_and_its_diagonal_is_ignored():
    @hdpower.similarity("two_sample")
    def lopsided(points):
        return np.where(np.eye(len(points)), np.inf, points[:, :1] * points[:, 1])

    pooled = np.vstack([X, Y])
    w = pooled[:, :1] * pooled[:, 1]
    np.fill_diagonal(w, np.nan)
    mmd = (
        np.nanmean(w[:14, :14]) + np.nanmean(w[14:, 14:]) - w[:14, 14:].mean() - w[14:, :14].mean()
    )
    assert hdpower.two_sample_test(X, Y, lopsided).statistic == pytest.approx(mmd)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(2, 7), min_size=2, max_size=4), st.booleans())
def test_three_forms_of_one_statistic_have_permanovas_p_value(sizes, stratified):
    rng = np.random.default_rng(sizes)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    design = {"strata": np.arange(2 * len(groups)) % 2} if stratified else {}
    groups = np.repeat(groups, 2) if stratified else groups
    points = rng.normal(size=(len(groups), 2))
    forms = ["permanova", spread, *map(hdpower.batched("two_sample"), (between, within))]
    found = {hdpower.k_sample_test(points, groups, f, **design, **SAME).pvalue for f in forms}
    assert len(found) == 1


def test_labels_are_by_row_and_keep_clusters_whole():
    @hdpower.batched("two_sample")
    def whole(points, labels):
        assert (labels[:, ::2] == labels[:, 1::2]).all()
        return (2 * labels - 1) @ points[:, 0]

    rows = np.arange(12)
    assert tuple(hdpower.k_sample_test(rows, rows // 6, whole, clusters=rows // 2)) == (36, 1 / 20)


def test_a_batch_of_pairings():
    @hdpower.batched("independence")
    def covariance(x, y, orders):
        return y[orders, 0] @ x[:, 0]

    @hdpower.batched("independence")
    def mantel(x_distances, y_distances, orders):
        return [(x_distances * y_distances[order][:, order]).sum() for order in orders]

    def products(x, y):
        return (abs(x - x.T) * abs(y - y.T)).sum()

    for batch, plain in ((covariance, lambda x, y: x.T @ y), (mantel, products)):
        ours, theirs = (
            hdpower.independence_test(X[:, 0], Y[:, 0], f, **SAME) for f in (batch, plain)
        )
        assert tuple(ours) == pytest.approx(tuple(theirs))


def test_a_batch_comes_in_one_call_so_that_a_random_statistic_keeps_its_level():
    sizes = []

    @hdpower.batched("two_sample")
    def projected(points, labels, rng):
        sizes.append(len(labels))
        return rng.exponential() * (labels @ (points @ rng.normal(size=points.shape[1])))

    hdpower.two_sample_test(X, Y, projected, permutations=5000)
    assert sizes == [5001]
    null = {"alternative": {"family": "gaussian_mean", "shift": 0}, "trials": 1500}
    power = hdpower.run(STUDY | null | {"tests": projected}, jobs=1)["power"][0]
    assert abs(power - 0.05) < 3.5 * np.sqrt(0.05 * 0.95 / 1500)


def test_in_a_study_the_forms_reject_as_the_built_ins_do():
    hdpower.similarity("two_sample")(closeness)
    hdpower.batched("two_sample")(between)
    tests = [closeness, "energy", between, "permanova"]
    counts = hdpower.run(STUDY | {"tests": tests}, jobs=1)["rejections"].tolist()
    assert 0 < counts[0] == counts[1] != counts[2] == counts[3] < 40


def test_a_t_test_has_the_power_of_the_noncentral_t():
    @hdpower.pvalue("two_sample")
    def student(x, y):
        t = (x.mean() - y.mean()) / np.sqrt((x.var(ddof=1) + y.var(ddof=1)) / len(x))
        return t, 2 * stdtr(2 * len(x) - 2, -abs(t))

    assert tuple(hdpower.two_sample_test(X[:, 0], Y[:, 0], student)) == pytest.approx(
        tuple(stats.ttest_ind(X[:, 0], Y[:, 0]))
    )
    alternative, trials = {"family": "gaussian_mean", "shift": [0, 1]}, 4000
    study = {"alternative": alternative, "n": 10, "d": 1, "level": [0.01, 0.05], "trials": trials}
    table = hdpower.run(study | {"tests": student}, jobs=1)
    critical, law = stats.t.isf(table["level"] / 2, 18), stats.nct(18, table["shift"] * np.sqrt(5))
    exact = law.sf(critical) + law.cdf(-critical)
    assert np.all(np.abs(table["power"] - exact) < 3.5 * np.sqrt(exact * (1 - exact) / trials))


def test_a_whole_test_gets_k_groups_or_pairs_side_by_side():
    x, groups = np.append(X[:, 0], Y[:, 0]), np.arange(28) % 3
    anova = hdpower.k_sample_test(x, groups, hdpower.pvalue("two_sample")(stats.f_oneway))
    assert anova.pvalue == pytest.approx(stats.f_oneway(*(x[groups == k] for k in range(3))).pvalue)

    paired = hdpower.pvalue("two_sample")(lambda x, y: stats.ttest_rel(x, y).pvalue)
    pairs = [*range(14), *range(13, -1, -1)]
    found = hdpower.k_sample_test(x, np.arange(28) // 14, paired, strata=pairs)
    assert found.pvalue == pytest.approx(stats.ttest_rel(X[:, 0], Y[::-1, 0]).pvalue)
    with pytest.raises(InputError, match=r"takes two samples, not 3.*\*samples"):
        hdpower.k_sample_test(x, groups, paired)


def test_plain_functions_need_no_decorator():
    def energy(x, y, sign=1):
        return sign * (y.mean() - x.mean())

    def apart(rng, n, m, d):
        return rng.random((n, d)), rng.random((m, d)) + 9

    lock = threading.Lock()  # A single test does not pickle its function.
    assert (
        hdpower.two_sample_test([1, 2, 3], [7, 8, 9], lambda x, y: lock and y.sum()).pvalue == 0.05
    )
    tests = [
        lambda x, y: y.sum(),
        lambda x, y: x.sum(),
        "energy",
        functools.partial(energy, sign=-1),
    ]
    table = hdpower.run(STUDY | {"alternative": apart, "tests": tests, "trials": 3}, jobs=1)
    assert table["statistic"].tolist() == ["lambda", "lambda_2", "energy", "energy_2"]
    assert table["power"].tolist() == [1, 0, 1, 0]


def test_a_plug_in_keeps_its_name_when_a_built_in_gains_it(caplog):
    declare._warn_of_namesake.cache_clear()

    @hdpower.statistic("two_sample")
    def permanova(x, y, metric="mine", standardise=False):
        return y.sum() * (metric == "own") * standardise

    found = hdpower.two_sample_test([1, 2], [7, 8], "permanova", metric="own", standardise=True)
    assert found.statistic == 15
    assert "permanova means your plug-in" in caplog.text


@pytest.mark.parametrize(
    ("form", "function", "words"),
    [
        ("similarity", lambda distances: distances[0], r"shape \(24,\), not .* shape \(24, 24\)"),
        ("similarity", lambda distances: distances * np.nan, "nan among its values"),
        ("batched", lambda points, labels: 1.0, r"returned 1.0, not real numbers of shape"),
        ("pvalue", lambda x, y: 1.5, "returned 1.5, not one p-value"),
        ("pvalue", lambda x, y: True, "returned True, not one p-value"),
        ("pvalue", lambda x, y: stats.ttest_ind(x, y), r"shape \(3,\), not one p-value"),
        ("statistic", lambda x, y: stats.ttest_ind(x, y), "declared with hdpower.pvalue"),
    ],
)
def test_what_is_returned_is_checked(form, function, words):
    getattr(hdpower, form)("two_sample")(function)
    with pytest.raises(RunError, match=words):
        hdpower.run(STUDY | {"tests": function}, jobs=1)


def test_a_failure_among_quick_trials_names_its_own():
    @hdpower.pvalue("two_sample")
    def touchy(x, y):
        return 1 / int(x[0, 0] < 2.3)

    study = STUDY | {"tests": touchy, "trials": 2000}
    with pytest.raises(RunError, match="ZeroDivisionError") as caught:
        hdpower.run(study, jobs=1)
    trial = int(re.search(r"in trial (\d+)", str(caught.value))[1])
    assert not any(hdpower.replay(study, 1, earlier) for earlier in range(trial)[-20:])
    with pytest.raises(ZeroDivisionError):
        hdpower.replay(study, 1, trial)


def test_a_batch_must_say_whether_it_takes_points_or_distances():
    with pytest.raises(InputError, match="`points` or `distances`"):
        hdpower.batched("two_sample")(lambda dist, labels: 0)


def test_random_plug_ins_do_not_depend_on_the_trials_beside_them():
    @hdpower.similarity("two_sample")
    def jittered(distances, rng):
        return rng.random(distances.shape) - random.random() * distances

    @hdpower.batched("two_sample")
    def projected(points, labels):
        return labels @ points[:, random.randrange(3)]

    rows = load_study(STUDY | {"tests": [jittered, projected]}).rows
    together = dict(Trials(rows).run(range(16)))
    alone = [dict(Trials(rows).run(range(trial, trial + 1))) for trial in range(16)]
    for place in (0, 1):
        assert together[place][:, 0].tolist() == [each[place][0, 0] for each in alone]
        assert together[place][:, 0].std() > 0


def test_a_family_that_names_its_null_gets_size_adjusted_power():
    @hdpower.family("two_sample", no_effect={"factor": 1})
    def scaled(rng, n, m, d, factor=2.0):
        return rng.normal(size=(n, d)), factor * rng.normal(size=(m, d))

    def honest(x, y):
        return fdtrc(y.size, x.size, np.square(y).sum() / np.square(x).sum())

    tests = [*map(hdpower.pvalue("two_sample"), (honest, lambda x, y: honest(x, y) / 5))]
    alternative = {"family": scaled, "factor": [1, 1.3]}
    table = hdpower.run(STUDY | {"alternative": alternative, "tests": tests, "trials": 300}, jobs=1)
    first, second = (row for _, row in table[table["factor"] > 1].iterrows())
    assert first["power"] < second["power"]
    assert 0.2 < first["adjusted_power"] == second["adjusted_power"] < second["power"]


def shifted(rng, n, m, d, shift=1.0):
    return rng.normal(size=(n, d)), rng.normal(size=(m, d)) + shift * np.eye(d)[0]


def bounded(rng, n, m, d, shift=0.25):
    return rng.random((n, d)), rng.random((m, d)) + shift * np.eye(d)[0]


def bounded_ratio(rows, shift):
    return np.select([rows[:, 0] < shift, rows[:, 0] > 1], [np.inf, -np.inf])


def noisy(rng, n, d, slope=0.7):
    x = rng.normal(size=(n, d))
    return x, slope * x[:, :1] + rng.normal(size=(n, 1))


def noisy_ratio(x, y, **options):
    return options["slope"] * x[:, :1] * y[:, 0]


@pytest.mark.parametrize(
    ("family", "ratio", "problem", "test"),
    [
        (shifted, lambda rows, shift: -shift * rows[:, 0], "two_sample", "energy"),
        (bounded, bounded_ratio, "two_sample", "energy"),
        (noisy, noisy_ratio, "independence", "dcor"),
    ],
)
def test_a_log_ratio_narrows_the_interval_and_keeps_the_power(family, ratio, problem, test):
    hdpower.family(problem, log_ratio=ratio)(family)
    study = STUDY | {"alternative": family, "tests": test, "n": 20, "trials": 1200}
    plain, relabelled = (
        hdpower.run(study | {"relabel": on}, jobs=1).iloc[0] for on in (False, True)
    )
    widths = [row["power_high"] - row["power_low"] for row in (plain, relabelled)]
    assert widths[1] < 0.75 * widths[0]
    assert abs(plain["power"] - relabelled["power"]) < 3.5 * widths[0] / 4


@pytest.mark.parametrize("factor", [1, -2, -0.5])
def test_a_log_ratio_that_the_draws_contradict_is_refused(factor):
    hdpower.family("two_sample", log_ratio=lambda rows: factor * rows[:, 0])(shifted)
    with pytest.raises(RunError, match="log_ratio of shifted does not fit its draws"):
        hdpower.run(STUDY | {"alternative": shifted, "tests": "energy", "n": 80}, jobs=1)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_study_warns_of_a_statistic_that_runs_backwards(caplog, sign):
    far = {"alternative": {"family": "gaussian_mean", "shift": 5}, "d": 1, "relabel": False}
    few = {"trials": 40, "permutations": 9, "level": 0.2}
    hdpower.run(STUDY | far | few | {"tests": lambda x, y: sign * abs(x.mean() - y.mean())})
    assert ("hdpower.pvalue" in caplog.text) == (sign < 0)


def test_a_batch_cannot_take_points_of_one_variable_and_distances_of_the_other():
    mixed = hdpower.batched("independence")
    with pytest.raises(InputError, match="not `x, y_distances`"):
        hdpower.independence_test(X, Y, mixed(lambda x, y_distances, orders: 0))


def test_a_number_of_a_plugin_family_may_follow_d_alone():
    def flat(rng, n, m, d, width=1, along="n"):
        return np.zeros((n, d)), np.zeros((m, d))

    alternative = {"family": flat, "width": "d", "along": "d"}
    (row,) = load_study(STUDY | {"alternative": alternative, "tests": "energy"}).rows
    assert row.cell.family.settings() == {"width": 3, "along": "d"}


def test_a_plug_in_sees_pairs_less_their_strata_and_refuses_unequal_shares():
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    sites = np.repeat([0, 1], 20)

    def covariance(x, y):
        return np.mean(x * y)

    found = hdpower.independence_test(x + 9 * sites, y - 9 * sites, covariance, strata=sites)
    within = [np.cov(x[sites == site], y[sites == site], ddof=0)[0, 1] for site in (0, 1)]
    assert found.statistic == pytest.approx(np.mean(within))
    arms = np.repeat([0, 1, 0, 1], [15, 5, 5, 15])
    with pytest.raises(InputError, match="strata with unequal shares"):
        hdpower.k_sample_test(x, arms, lambda x, y: abs(x.mean() - y.mean()), strata=sites)
