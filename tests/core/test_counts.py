"""Row totals and transforms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hdpower
from hdpower.core.counts import Normalisation
from hdpower.errors import InputError
from hdpower.statistics import TESTS


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.sampled_from(["rarefy", 1, 7]))
def test_rarefied_rows_are_equal_subsamples_that_a_seed_repeats(seed, totals):
    counts = np.random.default_rng(seed).poisson(3, (6, 9)) + np.eye(6, 9) * 7
    first, second = (
        Normalisation(totals).apply(counts, np.random.default_rng(seed)) for _ in range(2)
    )
    assert (first == second).all() and (first <= counts).all()
    assert set(first.sum(axis=1)) == {counts.sum(axis=1).min() if totals == "rarefy" else totals}


def test_rarefying_is_hypergeometric():
    rows = np.tile([6.0, 0.0, 14.0], (4000, 1))
    drawn = Normalisation(5).apply(rows, np.random.default_rng(0))[:, 0].astype(int)
    assert (
        stats.chisquare(
            np.bincount(drawn, minlength=6), 4000 * stats.hypergeom.pmf(range(6), 20, 6, 5)
        )[1]
        > 1e-3
    )


def test_the_transform_comes_after_the_totals():
    found = Normalisation("proportions", "sqrt").apply(np.array([[9.0, 16.0]]), None)
    assert found == pytest.approx(np.array([[0.6, 0.8]]))


@pytest.mark.parametrize(
    ("totals", "row", "words"),
    [
        ("proportions", [0, 0], "row of zeros"),
        ("proportions", [3, -1], "negative"),
        ("rarefy", [3, 0.5], "whole counts"),
        (5, [3, 1], "smaller total"),
    ],
)
def test_a_row_that_cannot_be_normalised_is_named(totals, row, words):
    with pytest.raises(InputError, match=f"{words}.* row 2 of x"):
        Normalisation(totals).check(np.array([[4.0, 4.0], row]), "x")


def test_options_at_their_defaults_are_not_settings():
    assert TESTS["permanova"].build().settings() == {"metric": "euclidean"}
    assert TESTS["permanova"].build(totals=9).settings() == {"metric": "euclidean", "totals": 9}


def test_a_study_compares_ways_to_treat_unequal_depths():
    def deeper(rng, n, m, d):
        shares = np.arange(1, d + 1) ** -1.5
        return rng.poisson(400 * shares, (n, d)), rng.poisson(100 * shares, (m, d))

    test = {"statistic": "permanova", "metric": ["braycurtis", "jaccard", "aitchison"]}
    test["totals"] = ["keep", "rarefy"]
    study = {"alternative": deeper, "n": 10, "d": 40, "tests": [test], "permutations": 99}
    table = hdpower.run(study | {"trials": 200})
    rejections = table.groupby("totals")["rejections"]
    assert rejections.min()["keep"] > 190
    assert rejections.max()["rarefy"] <= stats.binom.isf(1e-3, 200, 0.05)


def test_gower_takes_its_ranges_from_all_rows_in_the_linear_time_test():
    x, y = np.random.default_rng(0).normal(size=(2, 20, 3)) * [1, 10, 100]
    ranges = np.ptp(np.vstack([x, y]), axis=0)
    ours = hdpower.two_sample_test(x, y, "mmd_linear", metric="gower", rng=0)
    scaled = hdpower.two_sample_test(
        x / ranges, y / ranges, "mmd_linear", metric="manhattan", rng=0
    )
    assert tuple(ours) == pytest.approx(tuple(scaled))
