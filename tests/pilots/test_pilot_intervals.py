"""Simulated answers, and intervals that include the pilot's own error."""

import math

import numpy as np
import pytest
from scipy import stats

import hdpower
from hdpower.pilots.spread import Spread


def normal(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 1))


@pytest.mark.parametrize(("sigma", "share"), [(0.3, 0.5), (1.0, 0.5), (1.0, 0.1)])
def test_the_spread_of_parts_is_told_from_the_noise_of_their_trials(sigma, share):
    rng = np.random.default_rng(0)
    rejections = rng.binomial(24, stats.norm.cdf(rng.normal(0.5, sigma, (12, 32))))
    errors = [Spread.of(each.tolist(), 24, share).error for each in rejections]
    expected = sigma * math.sqrt(share / (1 - share))
    assert np.mean(errors) == pytest.approx(expected, rel=0.15)


def test_the_interval_for_n_is_about_that_of_the_pilots_variance(study):
    """A t test needs 15.7 s²/shift² + 1, and s² from 30 normal rows spans a factor of 2.9."""
    rows = stats.zscore(stats.norm.ppf((np.arange(30) + 0.5) / 30), ddof=1)
    rows = np.random.default_rng(0).permutation(rows)[:, None]
    answer = hdpower.solve(study(rows, tests=["permanova"], shift=0.5, outlier_scale=1)).iloc[0]
    assert answer.estimate == pytest.approx(66, rel=0.15)
    assert 2 < answer.estimate_high / answer.estimate_low < 5


def test_simulation_stops_sooner_where_the_pilot_knows_less(study):
    top = {"n": 30, "trials": 2000}
    small, large = (
        hdpower.run(study(normal(size), top=top, shift=0.6)).iloc[0] for size in (20, 2000)
    )
    assert small.trials < 500 < large.trials
    assert small.power_high - small.power_low > 3 * (large.power_high - large.power_low)


def test_power_has_no_jump_at_the_pilots_size(study):
    rows = np.random.default_rng(0).normal(size=(40, 200))
    top = {"n": [20, 21], "trials": 200}
    table = hdpower.run(study(rows, tests=["mmd"], top=top, shift=0.16, coordinates="all"))
    assert table.power.min() > 0.4
    assert np.ptp(table.power) < 0.04 + 3.5 * math.sqrt(0.5 / 200)


@pytest.mark.parametrize(
    ("key", "keys"),
    [("shift", {}), ("scale", {}), ("fold", {}), ("fold", {"fold": 0.9}), ("contamination", {})],
)
def test_each_effect_is_solved_for(study, key, keys):
    rows, labels = np.exp(normal(200) / 3), None
    if key == "contamination":
        rows[100:] += 1
        labels = {"group": np.repeat(["a", "b"], 100)}
        keys = {"groups": ["a", "b"]}
    config = study(rows, labels, top={"n": 25}, **keys)
    answer = hdpower.solve(config, key).iloc[0]
    assert answer.estimate_low < answer.estimate < answer.estimate_high
    config["alternative"] |= {key: answer.estimate} | ({"groups": ["a", "b"]} if labels else {})
    assert hdpower.run(config | {"seed": 1}).power.item() == pytest.approx(0.8, abs=0.08)


def test_a_test_without_a_formula_is_subsampled_and_says_where_that_ends(study):
    labels, noise = {"group": np.repeat(["a", "b"], 60)}, normal(120)
    strong, weak = (
        hdpower.solve(
            study(noise + (labels["group"] == "b")[:, None] * gap, labels, ["max_mean"])
        ).iloc[0]
        for gap in (1.2, 0)
    )
    assert strong.estimate_low < 12 < strong.estimate_high < math.inf  # A t test needs 12.
    assert (weak.status, weak.estimate_high) == ("unreachable", math.inf)


def test_the_methods_name_the_test_the_effect_the_pilot_and_the_version(study, cli, folder):
    config = study(normal(30), tests=["permanova"], shift=1.5, standardise=True)
    (folder / "study.yaml").write_text(str(config))
    printed = " ".join(cli("solve", "study.yaml", "--for=n", "--jobs=1").stdout.split())
    wanted = ["permanova", "a shift of 1.5 (in standard deviations) in x0", "30 rows", "own error"]
    assert [each for each in [*wanted, hdpower.__version__] if each not in printed] == []


@pytest.mark.slow
def test_intervals_cover_the_true_power(study):
    true = stats.nct.sf(stats.t.isf(0.025, 118), 118, 0.45 * math.sqrt(30))
    top, pilots = {"n": 60, "permutations": 999}, 200
    ends = np.array(
        [
            hdpower.run(study(normal(25, seed), tests=["permanova"], top=top, shift=0.45)).iloc[0][
                ["power", "power_low", "power_high"]
            ]
            for seed in range(pilots)
        ],
        float,
    )
    assert np.median(ends[:, 0]) == pytest.approx(true, abs=0.05)
    assert np.mean((ends[:, 1] <= true) & (true <= ends[:, 2])) >= 0.9
