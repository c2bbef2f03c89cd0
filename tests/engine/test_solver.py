"""At the amount that solve returns, an independent run has the target power."""

import functools
import math
from statistics import NormalDist

import numpy as np
import pytest
from scipy import special, stats

import hdpower
from hdpower.config.load import load_study
from hdpower.engine import solver, unknowns

STUDY = {"alternative": "gaussian_mean", "d": 10, "tests": ["energy"], "permutations": 99}


@pytest.mark.parametrize(
    ("family", "test", "key", "target"),
    [
        ("gaussian_mean", "mmd", "n", 0.8),
        ("gaussian_dependence", "dcor", "n", 0.5),
        ("laplace_mean", "energy", "shift", 0.9),
        ("gaussian_variance", "mmd", "variance", 0.8),
        ("gaussian_dependence", "hsic", "correlation", 0.8),
        ("student_mean", "max_mean", "kl", 0.8),
    ],
)
def test_an_independent_run_has_the_target_power(family, test, key, target):
    study = STUDY | {"alternative": {"family": family}, "tests": [test], "n": 40}
    answer = hdpower.solve(study, key, target).iloc[0]
    assert answer.estimate_low <= answer.estimate <= answer.estimate_high
    assert answer.trials < 2000
    at = {"n": answer.estimate} if key == "n" else {}
    at = at or {"alternative": {"family": family, key: answer.estimate}}
    power = hdpower.run(study | at | {"seed": 1, "precision": 0.008})["power"].item()
    assert power == pytest.approx(target, abs=0.03)


class Simulated:
    """Outcomes with a known power: decisions, or else shares whose probits have this spread."""

    def __init__(self, row, power, spread, rng):
        self.labellings, self.power, self.spread, self.rng = row.labellings, power, spread, rng
        self.drawn = np.empty(0, float if spread else bool)

    def shares(self, trials, level):
        noise = self.rng.normal(size=trials - len(self.drawn))
        more = noise < special.ndtri(self.power)
        if self.spread:
            probits = special.ndtri(self.power) * math.hypot(1, self.spread) + self.spread * noise
            more = self.rng.binomial(self.labellings, special.ndtr(probits)) / self.labellings
        self.drawn = np.concatenate([self.drawn, more])
        return self.drawn


@functools.cache
def unknown_of(key, relabel, most=None):
    (row,) = load_study(STUDY | {"n": 50, "permutations": 999, "relabel": relabel}).rows
    return unknowns.sample_size(row, most, 2e10) if key == "n" else unknowns.effect_size(row, key)


def simulated(curve, rng, spread, key="shift", target=0.8, most=None):
    """Solve with outcomes drawn from a known power curve. It adds the largest amount tried."""
    plan, tried = solver.solve(unknown_of(key, spread > 0, most), target), {}
    requests = next(plan)
    while True:
        amounts = [row.cell.settings()[key] for row, _ in requests]
        for amount, (row, _) in zip(amounts, requests, strict=True):
            tried.setdefault(amount, Simulated(row, curve(amount), spread, rng))
        try:
            requests = plan.send([tried[amount] for amount in amounts])
        except StopIteration as end:
            return end.value.cells() | end.value.notes() | {"largest": max(tried)}


SPREADS = pytest.mark.parametrize("spread", [0, 0.7, 0.2], ids=["decisions", "few", "many"])
CURVES = {
    "z test": lambda s: NormalDist().cdf(-1.645 + s / 7),
    "steep": lambda s: NormalDist().cdf(-1.645 + min(300 * s, 9) ** 4),
    "logistic": lambda s: 0.05 + 0.95 * s**2 / (1 + s**2),
    "levels off": lambda s: 0.05 + 0.85 * -math.expm1(-s / 1000),
}


@pytest.mark.parametrize("repeats", [30, pytest.param(500, marks=pytest.mark.slow)])
@SPREADS
@pytest.mark.parametrize("name", CURVES)
def test_the_interval_covers_the_root_of_a_known_curve(name, spread, repeats):
    curve, rng = CURVES[name], np.random.default_rng(1)
    answers = [simulated(curve, rng, spread) for _ in range(repeats)]
    errors = np.array([curve(answer["estimate"]) - 0.8 for answer in answers])
    covered = sum(curve(a["estimate_low"]) <= 0.8 <= curve(a["estimate_high"]) for a in answers)
    print(f"coverage {covered / repeats:.3f}, error {errors.std():.4f}, {abs(errors).max():.3f}")
    assert np.sum(errors**2) < 0.009**2 * stats.chi2.isf(0.001, repeats)
    assert covered >= stats.binom.ppf(0.001, repeats, 0.945)
    assert covered <= stats.binom.isf(0.001, repeats, 0.96)


@SPREADS
@pytest.mark.parametrize(("target", "within"), [(0.1, 0.02), (0.5, 0.04), (0.99, 0.005)])
def test_other_targets_are_met(target, within, spread):
    curve, rng = CURVES["z test"], np.random.default_rng(0)
    for _ in range(5):
        answer = simulated(curve, rng, spread, target=target)
        assert curve(answer["estimate"]) == pytest.approx(target, abs=within)


@SPREADS
def test_a_curve_that_levels_off_below_the_target_is_unreachable(spread):
    rng = np.random.default_rng(0)
    for _ in range(10):
        answer = simulated(lambda s: 0.05 + 0.67 * s / (1 + s), rng, spread)
        assert (answer["status"], answer["estimate"]) == ("unreachable", None)
        assert answer["best_power"] == pytest.approx(0.72, abs=3.5 * math.sqrt(0.2 / 192))


def growing(needed, growth=1):
    return lambda n: NormalDist().cdf(-1.645 + 2.487 * (n / needed) ** growth)


@SPREADS
@pytest.mark.parametrize("growth", [0.5, 1])
def test_n_goes_as_far_as_memory_unless_it_has_a_maximum(growth, spread):
    curve, rng = growing(12_000, growth), np.random.default_rng(0)
    for _ in range(5):
        assert curve(simulated(curve, rng, spread, "n")["estimate"]) == pytest.approx(0.8, abs=0.03)
    answer = simulated(curve, rng, spread, "n", most=6000)
    assert (answer["status"], answer["largest"]) == ("unreachable", 6000)
    assert "largest n that --max allows" in answer["stopped"]


@pytest.mark.parametrize(
    "curve", [lambda n: 0.05, growing(10**6), lambda n: 0.05 + 0.4 * n / (n + 30)]
)
def test_a_hopeless_search_for_n_ends_long_before_memory_does(curve):
    rng = np.random.default_rng(0)
    assert unknown_of("n", True).widened().most > 15_000
    for _ in range(5):
        answer = simulated(curve, rng, 0.05, "n")
        assert answer["status"] == "unreachable"
        assert "too slowly" in answer["stopped"]
        assert answer["largest"] < 5000


def test_a_real_answer_may_be_beyond_5000():
    """With one coordinate the oracle is a one-sided z test."""
    weak = {"family": "gaussian_mean", "shift": 0.04}
    answer = hdpower.solve(STUDY | {"alternative": weak, "d": 1, "tests": ["oracle"]}).iloc[0]
    power = NormalDist().cdf(-1.645 + 0.04 * math.sqrt(answer.estimate / 2))
    assert answer.estimate > 5000
    assert power == pytest.approx(0.8, abs=0.03)


def test_an_unreachable_n_is_reported_with_the_best_power(caplog):
    shifts = {"family": "gaussian_mean", "shift": [0, 0.5]}
    table = hdpower.solve(STUDY | {"alternative": shifts}, "n", max_=40)
    assert list(table["status"]) == ["unreachable"] * 2
    assert table["estimate"].isna().all()
    assert table["best_power"][0] < 0.15 < table["best_power"][1] < 0.5
    assert "1 of 2 searches found no answer: the power is too low even at" in caplog.text
    assert "there is no effect" in caplog.text


@pytest.mark.parametrize("sigma", [1e-15, 1e15])
def test_an_effect_is_found_in_any_units(sigma):
    study = STUDY | {"alternative": {"family": "gaussian_mean", "sigma": sigma}, "n": 20, "d": 1}
    assert 0.85 < hdpower.solve(study, "shift")["estimate"].item() / sigma < 1.1


@pytest.mark.parametrize(("key", "most"), [("shift", 0.4), ("kl", 0.08)])
def test_an_effect_is_not_tried_beyond_its_maximum(key, most):
    answer = hdpower.solve(STUDY | {"n": 20}, key, max_=most).iloc[0]
    assert (answer.status, answer["shift"]) == ("unreachable", 0.4)


def test_a_placeholder_n_may_be_beyond_a_pilot(tmp_path):
    rows = np.random.default_rng(0).normal(size=100) + np.repeat([0, 1.5], 50)
    np.save(tmp_path / "pilot.npy", np.column_stack([rows, np.repeat([0, 1], 50)]))
    pilot = {"family": "pilot", "data": tmp_path / "pilot.npy", "group": 2}
    assert hdpower.solve(STUDY | {"alternative": pilot, "n": 500, "d": 1})["estimate"].item() < 20


def test_a_ratio_that_no_allowed_n_meets_is_refused():
    with pytest.raises(hdpower.InputError, match="needs n of at least 10001"):
        hdpower.solve(STUDY | {"n": 20000, "m": 2}, max_=100)


def test_a_huge_effect_needs_only_enough_arrangements():
    huge = {"family": "gaussian_mean", "shift": 100}
    assert hdpower.solve(STUDY | {"alternative": huge}, "n")["estimate"].item() == 4


def test_m_keeps_its_ratio_to_n_or_stays_where_it_alone_is_given():
    in_ratio = hdpower.solve(STUDY | {"n": 10, "m": 20}, "n")
    assert in_ratio["m"].item() == 2 * in_ratio["n"].item() == 2 * in_ratio["estimate"].item()
    assert hdpower.solve(STUDY | {"m": 60}, "n")["m"].item() == 60


def test_a_sweep_of_the_unknown_is_one_question():
    assert len(hdpower.solve(STUDY | {"n": [10, 20], "d": 1}, "n")) == 1


@pytest.mark.parametrize(
    ("key", "target", "message"),
    [("shfit", 0.8, "Did you mean 'shift'"), ("n", 80, "power: expected"), ("n", 0.05, "power")],
)
def test_a_bad_question_is_refused(key, target, message):
    with pytest.raises(hdpower.InputError, match=message):
        hdpower.solve(STUDY | {"n": 10}, key, target)


@pytest.mark.parametrize(
    "changes",
    [
        {"relabel": False},
        {"tests": ["chen_qin"]},
        {"alternative": {"family": "gaussian_mean", "groups": 3}},
        {"alternative": {"family": "gaussian_mean", "pair_correlation": 0.3}},
        {"alternative": {"family": "gaussian_mean", "cluster_size": 3, "icc": 0.4}},
    ],
    ids=str,
)
def test_n_is_the_first_that_has_the_power_in_any_design(changes):
    study = STUDY | {"d": 4} | changes
    n = int(hdpower.solve(study)["estimate"].item())
    below, at = hdpower.run(study | {"n": [n - 1, n], "seed": 1, "precision": 0.015})["power"]
    assert below - 0.03 < 0.8 < at + 0.03


def test_the_answer_is_the_same_on_two_workers_and_from_a_store(tmp_path):
    study = STUDY | {"d": [2, 10], "tests": ["energy", "mmd"]}
    hdpower.solve(study, power=0.6, out=tmp_path / "resumed")  # It leaves some of the trials.
    for folder, jobs in (("fresh", 1), ("resumed", 2)):
        hdpower.solve(study, out=tmp_path / folder, jobs=jobs)
    fresh, resumed = (path.read_bytes() for path in tmp_path.glob("*/study/solve.csv"))
    assert fresh == resumed
