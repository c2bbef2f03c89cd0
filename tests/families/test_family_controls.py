"""Control variates have a mean of 0, add no bias, and narrow the interval."""

import itertools

import numpy as np
import pytest

import hdpower
from hdpower.config.load import load_study
from hdpower.engine.intervals import controlled
from hdpower.engine.trials import Trials


@hdpower.family("two_sample", log_ratio=lambda z, shift: shift * (shift / 2 - z[:, 0]))
def moved(rng, n, m, d, shift=1.0):
    return rng.normal(size=(n, d)), rng.normal(size=(m, d)) + shift * np.eye(1, d)


def outcomes(alternative, trials, test=None, **sizes):
    test = test or ("dcor" if "dependence" in str(alternative) else "energy")
    study = {"alternative": alternative, "tests": [test], "n": 12, "d": 6, "permutations": 39}
    ((_, found),) = Trials(load_study(study | sizes).rows).run(range(trials))
    return found.T


def test_every_sample_of_a_small_population_averages_to_its_mean():
    population = np.array([[0.1, -1, -1], [0.9, 1, -1], [0.25, -1, 1], [1, 1, 1]])
    samples = itertools.product(population, repeat=5)
    means = [controlled(*np.transpose(sample)).mean() for sample in samples]
    assert np.mean(means) == pytest.approx(population[:, 0].mean(), abs=1e-6)
    assert np.var(means) < population[:, 0].var() / 5


@pytest.mark.parametrize(
    ("alternative", "changes"),
    [
        ({"family": "gaussian_mean", "shift": 0.4, "coordinates": "all"}, {"m": 30}),
        ({"family": "gaussian_mean", "shift": 1, "coordinates": 3}, {"d": 400}),
        ({"family": "gaussian_mean", "groups": 3}, {"test": "oracle"}),
        ({"family": "gaussian_mean", "pair_correlation": 0.5, "groups": 3}, {}),
        ({"family": "gaussian_mean", "cluster_size": 3, "icc": 0.5}, {"d": 400}),
        ({"family": "gaussian_variance", "coordinates": 3}, {}),
        ({"family": "student_mean", "df": 1}, {}),
        ({"family": "composed", "law": "uniform", "shift": 0.5, "coordinates": 1}, {}),
        ({"family": "composed", "law": "multivariate_t", "shift": 0.3}, {}),
        ({"family": "composed", "shift": 1, "contamination": 0.5}, {}),
        ({"family": "gaussian_blobs"}, {"n": 50, "permutations": 299}),
        ({"family": "gaussian_dependence"}, {"d": 400}),
        ({"family": "gaussian_dependence"}, {"test": "oracle"}),
        ({"family": "cross_dependence"}, {}),
        ({"family": "composed_dependence"}, {"d": 2, "n": 40, "permutations": 299}),
    ],
    ids=str,
)
def test_the_controls_have_mean_0(alternative, changes):
    _, signal, noise = outcomes(alternative, 1024, **changes)
    for control in (signal, signal**2 - 1, noise, signal * noise):
        assert abs(control.mean()) <= 4 * control.std() / 32


@pytest.mark.parametrize(
    ("alternative", "sizes"),
    [
        ("gaussian_mean", {"n": 30, "d": 3}),
        ({"family": "gaussian_mean", "shift": 3}, {"n": 20, "d": 1000}),
        ({"family": "gaussian_dependence", "correlation": 0.6}, {"n": 30, "d": 2}),
        (moved, {"n": 60, "d": 30}),
    ],
    ids=["signal", "noise", "independence", "plug-in"],
)
def test_the_controls_take_out_much_of_the_variance(alternative, sizes):
    shares, signal, noise = outcomes(alternative, 200, permutations=299, **sizes)
    assert controlled(shares, signal, noise).var() < 0.7 * shares.var()


def test_equal_signals_leave_the_shares_alone():
    shares = np.linspace(0, 1, 9)
    assert np.array_equal(controlled(shares, np.full(9, np.nan), np.zeros(9)), shares)
