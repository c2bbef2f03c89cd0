"""The observed effect: its estimates against their definitions, and its answers against theory."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import hdpower
from hdpower.config.load import load_study
from hdpower.core.design import Design
from hdpower.families.family import Size
from hdpower.pilots.planning import kernel_effect
from hdpower.pilots.pools import Pools
from hdpower.pilots.small_studies import simulated_near


def pilot_of(rows, test="permanova", **labels):
    """The pilot of these rows, with a column for each role."""
    frame = pd.DataFrame(rows).add_prefix("x").assign(**labels)
    pilot = {"family": "pilot", "data": frame, "outlier_scale": 1} | {key: key for key in labels}
    (row,) = load_study({"alternative": pilot, "tests": [test]}, any_n=True).rows
    return row.cell.family


def power(pilot, n, m=None, bound="estimate", level=0.05):
    return pilot.calculated_power(Size(n, m or n, 1), level, 9999, 0, bound)


def estimate(pilot):
    return kernel_effect(pilot, (9,) if pilot.outcome else (9, 9)).estimate.law.effect


def off_diagonal(block):
    return (block.sum() - np.trace(block)) / (len(block) * (len(block) - 1))


def similarity(rows):
    distances = pdist(rows)
    return -squareform(distances) / (2 * distances.mean())


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(5, 30), st.integers(5, 30), st.integers(0, 99))
def test_the_effect_is_the_unbiased_statistic_in_any_order_of_rows(n, m, seed):
    rng = np.random.default_rng(seed)
    rows, groups = rng.normal(size=(n + m, 2)), np.repeat(["a", "b"], [n, m])
    k, order = similarity(rows), rng.permutation(n + m)
    mmd = off_diagonal(k[:n, :n]) + off_diagonal(k[n:, n:]) - 2 * k[:n, n:].mean()
    found = estimate(pilot_of(rows[order], "energy", group=groups[order]))
    assert 2 * found == pytest.approx(mmd, abs=1e-9)


def test_pairs_enter_by_their_differences():
    rows = np.random.default_rng(0).normal(size=(24, 2))
    k, labels = similarity(rows), {"group": list("a" * 12 + "b" * 12), "strata": [*range(12)] * 2}
    differences = k[:12, :12] + k[12:, 12:] - k[:12, 12:] - k[12:, :12]
    found = estimate(pilot_of(rows, "energy", **labels))
    assert 2 * found == pytest.approx(off_diagonal(differences), abs=1e-9)


def test_a_dependence_is_the_unbiased_distance_covariance():
    x, y = np.random.default_rng(0).normal(size=(2, 20, 1))
    found = estimate(pilot_of(x, "dcov", outcome=x + y)) * 4 * pdist(x).mean() * pdist(x + y).mean()
    assert found == pytest.approx(hdpower.independence_test(x, x + y, "dcov").statistic)


def exactly(n, means):
    """Normal scores with exactly these means and unit variance."""
    scores = stats.zscore(stats.norm.ppf((np.arange(n) + 0.5) / n), ddof=1)
    rng = np.random.default_rng(0)
    return np.concatenate([rng.permutation(scores) + mean for mean in means])


def of_means(n, means):
    return pilot_of(exactly(n, means), group=np.repeat(list("abc")[: len(means)], n))


@pytest.mark.parametrize(
    ("means", "sizes"),
    [
        ([0, 0.5], [64, 64]),
        ([0, 1], [17, 17]),
        ([0, 1.5], [8, 8]),
        ([0, 0.5], [40, 120]),
        ([0, 0.3, 0.6], [50] * 3),
        ([0, 0.7, 1.4], [10] * 3),
    ],
)
def test_one_column_gives_the_power_of_the_f_test(means, sizes):
    k, total = len(means), sum(sizes)
    spread = np.dot(sizes, (means - np.average(means, weights=sizes)) ** 2)
    expected = stats.ncf.sf(stats.f.isf(0.05, k - 1, total - k), k - 1, total - k, spread)
    simulation = 3 * math.sqrt(0.16 / 470) if simulated_near(sizes) else 0
    found = power(of_means(300, means), *sizes[:2])
    assert found == pytest.approx(expected, abs=math.hypot(0.025, simulation))


def test_power_has_no_jump_where_the_formula_takes_over():
    pilot = pilot_of(np.exp(exactly(60, [0, 0.6])), group=np.repeat(["a", "b"], 60))
    steps = np.diff([power(pilot, n) for n in range(29, 62)])
    assert steps.min() > 0 and steps.max() < 0.02


def test_a_strong_effect_on_skewed_data_needs_what_the_real_test_needs():
    """Subsamples of all 569 tumours have a power of 0.8 at n = 12. Three cumulants say 22."""
    cancer = pytest.importorskip("sklearn.datasets").load_breast_cancer(as_frame=True)
    rows = cancer.data.filter(like="error").assign(group=cancer.target)
    pilot = {"family": "pilot", "data": rows.groupby("group").sample(50, random_state=0)}
    config = {"alternative": pilot | {"group": "group"}, "tests": "permanova", "level": 0.001}
    table = hdpower.run(config | {"n": [8, 17], "permutations": 1999})
    assert table.power[0] < 0.8 < table.power[1]


def test_pairs_give_the_n_of_the_paired_t_test():
    subjects = np.random.default_rng(1).normal(0, 9, 200)
    labels = {"group": np.repeat(["a", "b"], 200), "strata": np.tile(np.arange(200), 2)}
    pilot = pilot_of(np.r_[subjects, subjects + exactly(200, [0.5])], **labels)
    assert power(pilot, 34) == pytest.approx(0.8, abs=3 * math.sqrt(0.16 / 250))


def test_intervals_cover_and_chance_seldom_bounds_n():
    """The F test needs n = 64 for half a standard deviation."""
    rng, pilots, covered, bounded = np.random.default_rng(0), 100, 0, 0
    for _ in range(pilots):
        tiny = pilot_of(rng.normal(size=(10, 1)) ** 3, group=list("ab" * 5))
        bounded += power(tiny, 10**6, bound="low") > 0.05
        pilot = pilot_of(rng.normal(size=60) + [0, 0.5] * 30, group=list("ab" * 30))
        covered += power(pilot, 64, bound="low") <= 0.8 <= power(pilot, 64, bound="high")
    assert covered >= stats.binom.ppf(0.005, pilots, 0.95)
    assert bounded <= stats.binom.isf(0.005, pilots, 0.025)


def test_the_noise_of_a_clear_effect_has_an_error_too():
    """With 30 + 30 rows, the mean is known to 2% and the variance to a factor of 2."""
    sizes = kernel_effect(of_means(30, [0, 25]), (9, 9)).sizes
    assert sizes["high"] / sizes["low"] == pytest.approx(2.1, rel=0.15)


def test_a_huge_effect_needs_only_enough_arrangements():
    rows, groups = exactly(20, [0, 50]), np.repeat(["a", "b"], 20)
    single = pilot_of(rows, group=groups)
    paired = pilot_of(rows, group=groups, strata=np.tile(np.arange(20), 2))
    assert [power(single, 3), power(paired, 5)] == [0, 0]
    assert min(power(single, 4), power(paired, 6)) > 0.95


def test_the_median_bandwidth_is_that_of_the_planned_shares():
    """With m = 9n most pairs lie in the narrow group, and the kernel must be as narrow."""
    rng = np.random.default_rng(0)
    rows, groups = (
        rng.normal(size=(400, 2)) * np.repeat([4, 1], 200)[:, None],
        np.repeat([*"ab"], 200),
    )
    planned = np.r_[rows[:22], rows[200:]]
    fixed = {"statistic": "mmd", "bandwidth": np.median(pdist(planned))}
    found, expected, even = (
        kernel_effect(pilot_of(rows, test, group=groups), sizes).sizes["estimate"]
        for test, sizes in (("mmd", (10, 90)), (fixed, (10, 90)), ("mmd", (50, 50)))
    )
    assert found == pytest.approx(expected, rel=0.05)
    assert even != pytest.approx(expected, rel=0.1)


def test_the_best_of_several_tests_is_corrected_for_being_chosen(study):
    rows = np.random.default_rng(3).standard_t(4, size=(50, 6)) + [[0], [0.35]] * 25
    tests = ["permanova", "energy", {"statistic": "mmd", "bandwidth": ["0.5*median", "median"]}]
    config = study(rows, {"group": list("ab" * 25)}, tests, {"n": 60})
    together = hdpower.run(config)
    alone = pd.concat(hdpower.run(config | {"tests": [test]}) for test in tests)
    assert together.power.max() < alone.power.max() - 0.005
    assert np.all(together.power <= alone.power.to_numpy() + 1e-6)
    assert together.power_high.tolist() == pytest.approx(alone.power_high.tolist())


def test_a_pilot_without_a_difference_says_so(study, cli, folder):
    rows = np.random.default_rng(0).normal(size=(25, 4))
    config = study(np.r_[rows, rows + 0.01], {"group": list("a" * 25 + "b" * 25)}, ["mmd"])
    answer = hdpower.solve(config).iloc[0]
    assert (answer.status, answer.estimate_high) == ("unreachable", math.inf)
    assert 12 < answer.estimate_low < 100
    (folder / "study.yaml").write_text(str(config))
    printed = " ".join(cli("solve", "study.yaml", "--for=n").stdout.split())
    assert (
        f"shows no difference beyond chance. It allows no n below {answer.estimate_low}" in printed
    )
    assert "State the smallest effect" in printed


def test_the_answer_is_where_run_reaches_the_power_whatever_the_units(study):
    rows = np.random.default_rng(0).normal(size=(90, 3)) + np.repeat([0, 0.2, 0.5], 30)[:, None]
    labels = {"group": np.repeat(list("abc"), 30)}
    answer = hdpower.solve(study(rows * 1e-20, labels)).iloc[0]
    sizes = [answer.estimate - 1, answer.estimate, answer.estimate_low - 1, answer.estimate_low]
    table = hdpower.run(study(rows * 1e20, labels, top={"n": sizes})).set_index("n")
    assert table.power[sizes[0]] < 0.8 <= table.power[sizes[1]]
    assert table.power_high[sizes[2]] < 0.8 <= table.power_high[sizes[3]]


def test_a_contamination_between_groups_that_overlap_has_an_unbiased_median(study):
    """Resampling would see ‖δ‖² less its noise, which here is a third less in the median pilot."""
    config = study(
        exactly(30, [0, 0.45])[:, None], {"group": np.repeat(["a", "b"], 30)}, ["permanova"]
    )
    config["alternative"] |= {"groups": ["a", "b"], "contamination": 0.7}
    true = stats.norm.cdf(0.7 * 0.45 * math.sqrt(100 / (2 + 0.21 * 0.45**2)) - 1.96)
    found = hdpower.run(config | {"n": 100, "permutations": 999}).iloc[0]
    assert found.power == pytest.approx(true, abs=0.05)
    assert found.power_low < 0.1 and found.power_high > 0.99
    answer = hdpower.solve(config | {"n": 100, "permutations": 999}, "contamination", found.power)
    assert answer.estimate.item() == pytest.approx(0.7, abs=0.005)
    assert answer.estimate_high.item() == math.inf


def test_a_huge_pilot_keeps_all_of_its_small_group():
    pools = Pools(Design.of_groups([9000, 500, 3000]))
    kept = pools.part(np.random.default_rng(0), pools.shares_for(4500))
    assert np.bincount(pools.design.groups[kept]).tolist() == [2000, 500, 2000]
