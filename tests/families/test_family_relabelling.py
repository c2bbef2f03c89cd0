"""Relabelling leaves the power as it is, in every family and under every design."""

import math

import pytest

import hdpower
from hdpower.config.load import load_study
from hdpower.engine.intervals import Z

ALTERNATIVES = [
    {"family": "gaussian_mean", "shift": 0.25, "coordinates": "all"},
    {"family": "gaussian_mean", "shift": 0.17, "coordinates": "all", "d": 400},
    {"family": "gaussian_mean", "groups": 3, "m": 6, "shift": 1.3},
    {"family": "gaussian_mean", "pair_correlation": 0.8, "shift": 0.5},
    {"family": "gaussian_mean", "pair_correlation": 0.5, "groups": 3, "shift": 2, "d": 400},
    {"family": "gaussian_mean", "cluster_size": 3, "icc": 0.5, "shift": 2.4, "d": 400},
    {"family": "laplace_mean", "shift": 1.7},
    {"family": "student_mean", "shift": 2},
    {"family": "gaussian_variance", "variance": 16},
    {"family": "gaussian_variance", "variance": 1.2, "coordinates": "all", "d": 400},
    {"family": "bimodal_shape", "separation": 0.99, "d": 1, "n": 25},
    {"family": "gaussian_blobs", "spread": 0.3, "d": 2, "n": 40},
    {"family": "gaussian_ar1", "shift": 1.4, "direction": "dense"},
    {"family": "gaussian_power_law", "shift": 0.7, "direction": "weakest"},
    {"family": "composed", "law": "multivariate_t", "shift": 0.2, "d": 400},
    {"family": "composed", "shift": 1, "contamination": 0.5, "pair_correlation": 0.5},
    {"family": "composed", "covariance": "ar1", "correlation": -0.8, "correlation_shift": 1.6},
    {"family": "composed", "y_law": "exponential", "scale": 2},
    {"family": "gaussian_dependence", "correlation": 0.8},
    {"family": "gaussian_dependence", "correlation": 0.45, "pairs": "all", "d": 400},
    {"family": "cross_dependence", "correlation": 0.99, "d": 2, "n": 25},
    {"family": "composed_dependence", "function": "quadratic", "d": 2},
    {"family": "composed_dependence", "noise": "multiplied", "y_width": 2, "d": 2, "n": 25},
]


def config(alternative, **changes):
    test = "dcor" if "dependence" in alternative["family"] else "mmd"
    if alternative["family"] == "gaussian_blobs":  # The median is blind to this difference.
        test = {"statistic": "mmd", "bandwidth": 1}
    alternative = {"n": 12, "d": 8} | alternative
    return {"alternative": alternative, "tests": [test, "oracle"], "permutations": 199} | changes


def gaps(alternative, trials):
    """For each test, the powers with and without relabelling, and the error of their gap."""
    first, second = (
        hdpower.run(config(alternative, trials=trials, relabel=relabel, seed=int(relabel)))
        for relabel in (True, False)
    )
    errors = [(table["power_high"] - table["power_low"]) / (2 * Z) for table in (first, second)]
    return zip(first["power"], second["power"], map(math.hypot, *errors, strict=False), strict=True)


@pytest.mark.parametrize("alternative", ALTERNATIVES, ids=str)
def test_each_of_these_is_relabelled(alternative):
    assert all(row.labellings > 1 for row in load_study(config(alternative)).rows)


@pytest.mark.parametrize("options", [{}, {"shift": 1, "contamination": 0}, {"y_law": "normal"}])
def test_a_composition_with_no_effect_counts_only_its_true_labelling(options):
    rows = load_study(config({"family": "composed"} | options)).rows
    assert {row.labellings for row in rows} == {1}


@pytest.mark.slow
@pytest.mark.parametrize("alternative", ALTERNATIVES, ids=str)
def test_long_runs_agree_with_and_without_relabelling(alternative):
    for relabelled, plain, error in gaps(alternative, 10_000):
        assert relabelled == pytest.approx(plain, abs=4 * error)
