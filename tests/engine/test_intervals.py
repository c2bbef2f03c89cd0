"""The 95% intervals cover the true power, though trials share permutations and may stop early."""

import numpy as np
import pytest
from scipy import stats

import hdpower
from hdpower.engine.estimates import checkpoints, wilson


def test_wilson_agrees_with_scipy():
    for rejections in (0, 1, 17, 50):
        theirs = stats.binomtest(rejections, 50).proportion_ci(method="wilson")
        assert wilson(rejections, 50) == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize("seeds", [100, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "changes",
    [
        {"n": 5, "permutations": 19},
        {"n": 5, "precision": 0.06, "trials": 1000},
        {"n": 5, "alternative": "gaussian_dependence", "tests": ["dcor"]},
        {"n": 40, "d": 100},
    ],
    ids=str,
)
def test_intervals_cover_over_many_seeds(changes, seeds):
    study = {"alternative": "gaussian_mean", "d": 2, "tests": ["energy"], "permutations": 99}
    study |= {"trials": 120} | changes
    rows = [hdpower.run(study | {"seed": seed}).iloc[0] for seed in range(seeds)]
    truth = sum(row.rejections for row in rows) / sum(row.trials for row in rows)
    covered = sum(row.power_low <= truth <= row.power_high for row in rows)
    print(f"coverage {covered / seeds:.3f} at power {truth:.3f}")
    assert covered >= stats.binom.ppf(0.001, seeds, 0.945)
    spread = sum((row.power - truth) ** 2 * row.trials for row in rows) / (truth * (1 - truth))
    assert stats.chi2.ppf(0.0005, seeds - 1) < spread < stats.chi2.isf(0.0005, seeds - 1)


def exact_coverage(power, precision):
    """Follow the distribution of the count from each checkpoint to the next."""
    alive, done, covered = np.ones(1), 0, 0.0
    for trials in checkpoints(10**8, precision):
        more = trials - done
        alive, done = np.convolve(alive, stats.binom.pmf(range(more + 1), more, power)), trials
        low, high = np.array([wilson(k, trials) for k in range(trials + 1)]).T
        stops = high - low <= 2 * precision
        covered += alive[stops & (low <= power) & (power <= high)].sum()
        alive[stops] = 0
    assert not alive.any()
    return covered


def test_stopping_at_a_precision_keeps_the_coverage():
    coverage = [exact_coverage(power, 0.03) for power in np.linspace(0.01, 0.99, 50)]
    assert np.mean(coverage) == pytest.approx(0.95, abs=0.005)
    assert min(coverage) > 0.92


def test_precision_stops_each_row_on_its_own():
    study = {"alternative": {"family": "gaussian_mean", "shift": [0.8, 5]}, "n": 12, "d": 1}
    study |= {"tests": ["energy"], "permutations": 99, "precision": 0.03, "trials": 10**6}
    table = hdpower.run(study)
    assert ((table["power_high"] - table["power_low"]) / 2 <= 0.03).all()
    assert table["trials"][0] > 1000 > 200 > table["trials"][1]
    assert hdpower.run(study | {"trials": 300})["trials"].max() == 300
