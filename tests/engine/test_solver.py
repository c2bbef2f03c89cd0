"""At the amount that solve returns, an independent run has the target power."""

import math
from statistics import NormalDist

import numpy as np
import pytest
from scipy import stats

import hdpower
from hdpower.config.load import load_study
from hdpower.engine import solver, unknowns
from hdpower.engine.outcomes import DECISION_BITS, Ledger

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
    assert answer.trials < 5 * 2000
    at = {"n": answer.estimate} if key == "n" else {}
    at = at or {"alternative": {"family": family, key: answer.estimate}}
    power = hdpower.run(study | at | {"seed": 1, "trials": 4000})["power"].item()
    assert power == pytest.approx(target, abs=0.03)


def simulated(curve, rng, target=0.8):
    """Solve for a shift, with counts drawn from a known power curve."""
    (row,) = load_study(STUDY | {"n": 10}).rows
    plan, counts = solver.solve(unknowns.effect_size(row, "shift"), target), {}
    requests = next(plan)
    while True:
        ledgers = []
        for row, trials in requests:
            shift = row.cell.family.shift
            rejections, done = counts.get(shift, (0, 0))
            counts[shift] = rejections + rng.binomial(trials - done, curve(shift)), trials
            ledgers.append(Ledger(DECISION_BITS))
            ledgers[-1].add(0, trials, (1 << int(counts[shift][0])) - 1)
        try:
            requests = plan.send(ledgers)
        except StopIteration as end:
            return end.value[1]


CURVES = {
    "z test": lambda s: NormalDist().cdf(-1.645 + s / 7),
    "steep": lambda s: NormalDist().cdf(-1.645 + min(300 * s, 9) ** 4),
    "logistic": lambda s: 0.05 + 0.95 * s**2 / (1 + s**2),
    "levels off": lambda s: 0.05 + 0.85 * -math.expm1(-s / 1000),
}


@pytest.mark.parametrize("repeats", [60, pytest.param(250, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CURVES)
def test_the_interval_covers_the_root_of_a_known_curve(name, repeats):
    curve, rng = CURVES[name], np.random.default_rng(1)
    answers = [simulated(curve, rng) for _ in range(repeats)]
    assert max(abs(curve(answer["estimate"]) - 0.8) for answer in answers) < 0.03
    covered = sum(curve(a["estimate_low"]) <= 0.8 <= curve(a["estimate_high"]) for a in answers)
    assert covered >= stats.binom.ppf(0.001, repeats, 0.95)


def test_a_curve_that_levels_off_below_the_target_is_unreachable():
    rng = np.random.default_rng(0)
    for _ in range(20):
        answer = simulated(lambda s: 0.05 + 0.67 * s / (1 + s), rng)
        assert (answer["status"], answer["estimate"]) == ("unreachable", None)
        assert answer["best_power"] == pytest.approx(0.72, abs=3.5 * math.sqrt(0.2 / 192))


def test_an_unreachable_n_is_reported_with_the_best_power():
    shifts = {"family": "gaussian_mean", "shift": [0, 0.5]}
    table = hdpower.solve(STUDY | {"alternative": shifts}, "n", max_=40)
    assert list(table["status"]) == ["unreachable"] * 2
    assert table["estimate"].isna().all()
    assert table["best_power"][0] < 0.15 < table["best_power"][1] < 0.5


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
