"""The 95% intervals cover the true power, though trials share permutations and may stop early."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hdpower
from hdpower.config.load import load_study
from hdpower.config.settings import enough_trials
from hdpower.engine import estimates
from hdpower.engine.intervals import Tally, controlled, wilson
from hdpower.engine.trials import Trials


def test_wilson_agrees_with_scipy():
    for rejections in (0, 1, 17, 50):
        theirs = stats.binomtest(rejections, 50).proportion_ci(method="wilson")
        assert wilson(rejections, 50) == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize("seeds", [40, pytest.param(1000, marks=pytest.mark.slow)])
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
    study |= {"trials": 120, "relabel": False} | changes
    rows = [hdpower.run(study | {"seed": seed}).iloc[0] for seed in range(seeds)]
    truth = sum(row.rejections for row in rows) / sum(row.trials for row in rows)
    covered = sum(row.power_low <= truth <= row.power_high for row in rows)
    print(f"coverage {covered / seeds:.3f} at power {truth:.3f}")
    assert covered >= stats.binom.ppf(0.001, seeds, 0.945)
    spread = sum((row.power - truth) ** 2 * row.trials for row in rows) / (truth * (1 - truth))
    assert stats.chi2.ppf(0.0005, seeds - 1) < spread < stats.chi2.isf(0.0005, seeds - 1)


STUDY = {"alternative": "gaussian_mean", "d": 2, "tests": ["energy"], "permutations": 99}
(PLAIN,) = load_study(STUDY | {"n": 9, "relabel": False}).rows


def exactly(power, precision):
    """The coverage and bias for single decisions, from the law of the count at each look."""
    most = enough_trials(precision)
    first = min(most, estimates.first_look(PLAIN, precision))
    alive, covered, mean = {first: stats.binom.pmf(range(first + 1), first, power)}, 0.0, 0.0
    while alive:
        trials = min(alive)
        chances, going = alive.pop(trials), {}
        for count in np.flatnonzero(chances > 1e-7):
            low, high = Tally(count, trials, trials).interval
            if trials == most or high - low <= 2 * precision:
                covered += chances[count] * (low <= power <= high)
                mean += chances[count] * count / trials
            else:
                look = min(most, estimates.next_look(trials, (high - low) / (2 * precision)))
                going.setdefault(look, np.zeros(trials + 1))[count] = chances[count]
        for look, some in going.items():
            more = stats.binom.pmf(range(look - trials + 1), look - trials, power)
            alive[look] = alive.get(look, 0) + np.convolve(some, more)
    return covered, mean - power


@pytest.mark.parametrize("precision", [0.05, 0.03, pytest.param(0.01, marks=pytest.mark.slow)])
def test_stopping_single_decisions_keeps_the_coverage_and_the_mean(precision):
    coverage, bias = np.transpose([exactly(p, precision) for p in np.linspace(0.01, 0.99, 34)])
    print(f"coverage {coverage.min():.3f} to {coverage.max():.3f}, bias {abs(bias).max():.4f}")
    assert coverage.mean() == pytest.approx(0.95, abs=0.005)
    assert 0.925 < coverage.min() <= coverage.max() < 0.975
    assert abs(bias).max() < 0.002


RELABELLED = {
    "near the level": {"n": 30, "alternative": {"family": "gaussian_mean", "shift": 0.1}},
    "n = 5": {"n": 5, "permutations": 19},
    "n = 5, paired": {"n": 5, "alternative": "gaussian_dependence", "tests": ["dcor"]},
    "near 0.99": {"n": 12, "alternative": {"family": "gaussian_mean", "shift": 2}},
    "narrow": {"n": 16, "d": 10, "tests": [{"statistic": "mmd", "bandwidth": 0.5}]},
    "strong, d above n": {
        "n": 15,
        "d": 100,
        "alternative": {"family": "gaussian_mean", "shift": 3},
    },
}


class Pool:
    """Real outcomes of a row. Drawn with replacement, their mean share is the true power."""

    def __init__(self, name):
        (self.row,) = load_study(STUDY | RELABELLED[name]).rows
        assert self.row.labellings > 1
        run = Trials((self.row,)).run
        self.all = np.concatenate([next(run(range(t, t + 64)))[1] for t in range(0, 2048, 64)])
        shares, signal, noise = self.all.T
        self.power = shares.mean()
        signal[:] = stats.zscore(signal)  # Within the pool, too, the controls must have mean 0.
        noise -= noise.mean() + signal * np.mean(signal * noise)

    def shares(self, trials, level):
        more = self.rng.integers(len(self.all), size=trials - len(self.drawn))
        self.drawn = np.concatenate([self.drawn, self.all[more]])
        return controlled(*self.drawn.T)

    def estimate(self, rng, most, precision):
        self.rng, self.drawn = rng, np.empty((0, 3))
        plan = estimates.power(self.row, most, precision)
        next(plan)
        try:
            while True:
                plan.send([self])
        except StopIteration as end:
            return [getattr(end.value, key) for key in ("power", "power_low", "power_high")]


pool_of = functools.cache(Pool)


@pytest.mark.parametrize(("most", "precision"), [(30, None), (10**6, 0.05), (10**6, 0.01)])
@pytest.mark.parametrize("name", RELABELLED)
def test_relabelled_intervals_cover(name, most, precision):
    pool, rng, repeats = pool_of(name), np.random.default_rng(0), 500
    power, low, high = np.transpose([pool.estimate(rng, most, precision) for _ in range(repeats)])
    truth = pool.power
    covered = np.sum((low <= truth) & (truth <= high))
    print(f"coverage {covered / repeats:.3f} at power {truth:.3f}")
    most_covered = 0.97 if 0.1 < truth < 0.9 else 0.99  # It is cautious where shares are skewed.
    assert stats.binom.ppf(0.01, repeats, 0.94) <= covered
    assert covered <= stats.binom.isf(0.01, repeats, most_covered)
    assert power.mean() == pytest.approx(truth, abs=0.002 + 3 * power.std() / repeats**0.5)
    assert not precision or (high - low).max() <= 2 * precision


@pytest.mark.parametrize("trials", [1, 2, 3, 5, 8])
@pytest.mark.parametrize("name", RELABELLED)
def test_very_few_relabelled_trials_do_not_overstate_what_they_know(name, trials):
    pool, rng = pool_of(name), np.random.default_rng(0)
    _, low, high = np.transpose([pool.estimate(rng, trials, None) for _ in range(500)])
    covered = np.sum((low <= pool.power) & (pool.power <= high))
    assert covered >= stats.binom.ppf(0.001, 500, 0.94)


@pytest.mark.parametrize("seeds", [40, pytest.param(600, marks=pytest.mark.slow)])
@pytest.mark.parametrize("changes", [{"trials": 30}, {"precision": 0.02}], ids=str)
def test_relabelled_trials_are_independent_enough_for_their_intervals(changes, seeds):
    """They share sets of permutations, which drawing from a pool would hide."""
    study = STUDY | {"n": 64, "d": 10, "alternative": {"family": "gaussian_mean", "shift": 0.5}}
    rows = [hdpower.run(study | changes | {"seed": seed}).iloc[0] for seed in range(seeds)]
    truth = sum(row.rejections for row in rows) / sum(row.trials for row in rows)
    covered = sum(row.power_low <= truth <= row.power_high for row in rows)
    assert stats.binom.ppf(0.001, seeds, 0.945) <= covered <= stats.binom.isf(0.001, seeds, 0.965)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 32), min_size=1, max_size=60))
def test_an_interval_holds_its_power_within_the_binomial_one_and_mirrors(counts):
    shares = np.array(counts) / 32
    tally, (low, high) = Tally.of(shares), Tally.of(1 - shares).interval
    widest = wilson(tally.rejections, tally.trials)
    ends = [widest[0], tally.interval[0], tally.power, tally.interval[1], widest[1]]
    assert np.diff(ends).min() > -1e-12
    assert tally.interval == pytest.approx((1 - high, 1 - low), abs=1e-9)


@pytest.mark.parametrize("rejections", [0, 1, 20, 40])
def test_shares_of_0_or_1_gain_nothing(rejections):
    decisions = np.arange(40) < rejections
    for outcomes in (decisions, decisions.astype(float)):
        assert Tally.of(outcomes).interval == pytest.approx(wilson(rejections, 40), abs=1e-12)
    assert type(Tally.of(decisions).rejections) is int


def test_precision_stops_each_row_on_its_own_and_relabelled_ones_sooner():
    study = STUDY | {"alternative": {"family": "gaussian_mean", "shift": [0.8, 5]}, "n": 12, "d": 1}
    study |= {"precision": 0.015, "trials": 10**6}
    shares, decisions = (hdpower.run(study | {"relabel": each}) for each in (True, False))
    for table in (shares, decisions):
        assert ((table["power_high"] - table["power_low"]) / 2 <= 0.015).all()
        assert table["trials"][0] > table["trials"][1]
    assert decisions["trials"][0] > 4000 > 4 * shares["trials"][0]
    assert hdpower.run(study | {"trials": 100})["trials"].max() == 100
