"""Designs, IDs, distances and notes in the three tests of Python."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse, stats
from scipy.spatial.distance import cdist
from statsmodels.stats.multitest import multipletests

from hdpower import InputError, independence_test, k_sample_test, two_sample_test
from hdpower.errors import DataWarning

RNG = np.random.default_rng(0)
X, Y = RNG.gamma(2, size=(2, 12, 3))
POOLED, ARMS = np.vstack([X, Y]), ["treated"] * 12 + ["control"] * 12
IDS = [f"s{k}" for k in range(24)]
SITES, SUBJECTS = list("pq") * 12, np.arange(24) // 3


@pytest.mark.parametrize(
    "design", [{}, {"strata": SITES}, {"clusters": SUBJECTS}, {"block": 2}], ids=str
)
def test_two_groups_give_what_two_samples_give(design):
    assert k_sample_test(POOLED, ARMS, rng=0, **design) == two_sample_test(X, Y, rng=0, **design)


def test_pairs_give_the_sign_flip_test():
    def gap(x, y):
        return abs(x.mean() - y.mean())

    x, y = X[:8, 0], Y[:8, 0]
    expected = stats.permutation_test(
        (x, y), gap, permutation_type="samples", alternative="greater"
    )
    assert two_sample_test(x, y, "permanova", paired=True).pvalue == expected.pvalue


@pytest.mark.parametrize(
    ("test", "design", "arrangements"),
    [
        (two_sample_test, {"block": 3}, 70),
        (two_sample_test, {"block": 5}, 20),
        (two_sample_test, {"block": 3, "paired": True}, 16),
        (two_sample_test, {"block": 3, "strata": SITES}, 36),
        (two_sample_test, {"clusters": (SUBJECTS[:12],) * 2, "paired": True}, 16),
        (two_sample_test, {"clusters": SUBJECTS % 4, "strata": SUBJECTS % 4}, 16),
        (independence_test, {"block": 2}, 720),
        (independence_test, {"clusters": SUBJECTS[:12]}, 24),
        (independence_test, {"strata": np.arange(12) // 2}, 64),
    ],
)
def test_arrangements_of_a_design(test, design, arrangements):
    result = test(X, Y, rng=0, **design)
    assert result.exact and result.permutations + 1 == arrangements


def test_pairwise_comparisons_are_tests_of_two_groups_with_holms_correction():
    groups = np.array(list("abc") * 8)
    x = POOLED + 1.5 * (groups == "c")[:, None]
    result = k_sample_test(x, groups, "permanova", pairwise=True, rng=3)
    assert tuple(result) == tuple(k_sample_test(x, groups, "permanova", rng=3))
    for pair in result.pairwise:
        alone = two_sample_test(
            x[groups == pair.first], x[groups == pair.second], "permanova", rng=3
        )
        assert (pair.statistic, pair.pvalue, pair.r2) == (*alone, alone.r2)
    expected = multipletests([pair.pvalue for pair in result.pairwise], method="holm")[1]
    assert [pair.adjusted for pair in result.pairwise] == pytest.approx(expected)
    result = k_sample_test(x, groups, "mmd_linear", pairwise=True, rng=3)
    assert (
        result.pvalue == min(pair.adjusted for pair in result.pairwise)
        and "best" in result.notes[0]
    )


def test_pandas_objects_are_matched_by_id():
    frame, arms = pd.DataFrame(POOLED, IDS, list("abc")), pd.Series(ARMS, IDS)
    expected = k_sample_test(POOLED, ARMS, rng=0)
    assert k_sample_test(frame, arms.sort_index(), rng=0) == expected
    assert k_sample_test(frame.assign(arm=arms), "arm", rng=0) == expected
    expected = independence_test(POOLED[:, 0], POOLED[:, 1], rng=0)
    assert independence_test(frame.a, frame.b.sort_values(), rng=0) == expected
    assert independence_test(frame.a, pd.Series(POOLED[:, 1]), rng=0) == expected
    x, y = (pd.DataFrame(values, IDS[:12]) for values in (X, Y))
    assert two_sample_test(x, y[::-1], paired=True, rng=0) == two_sample_test(
        X, Y, paired=True, rng=0
    )


def test_distances_and_sparse_matrices_give_what_the_points_give():
    options = {"statistic": "permanova", "rng": 0}
    expected = tuple(k_sample_test(POOLED, ARMS, metric="braycurtis", **options))
    square = cdist(POOLED, POOLED, "braycurtis")
    for x, metric in [(square, "precomputed"), (sparse.csr_array(POOLED), "braycurtis")]:
        assert tuple(k_sample_test(x, ARMS, metric=metric, **options)) == pytest.approx(expected)
    expected = tuple(independence_test(X, Y, metric="cosine", y_metric="euclidean", rng=0))
    for y in (Y, cdist(Y, Y), cdist(Y, Y).tolist()):
        result = independence_test(cdist(X, X, "cosine"), y, metric="precomputed", rng=0)
        assert tuple(result) == pytest.approx(expected) and result.test["metric"] == "precomputed"


SERIES, SQUARE = pd.Series(X[:, 0]), cdist(POOLED, POOLED)


@pytest.mark.parametrize(
    ("test", "arguments", "options", "message"),
    [
        (k_sample_test, (POOLED, ARMS[1:]), {}, "24 rows, but groups has 23"),
        (k_sample_test, (POOLED, [None, *ARMS[1:]]), {}, "row 1, column .groups. is missing"),
        (k_sample_test, (POOLED, [*[1.0, 2.0] * 11, 1, np.nan]), {}, "row 24, .* is missing"),
        (k_sample_test, (POOLED, "a" * 24), {}, "every row"),
        (k_sample_test, (POOLED, ["odd", *ARMS[1:]]), {}, "'odd', of 3 groups, has 1"),
        (k_sample_test, (POOLED, 3), {}, "must be a sequence"),
        (k_sample_test, (POOLED, ARMS), {"clusters": SITES}, "'p' has rows in more than one"),
        (k_sample_test, (POOLED, ARMS), {"metric": "precomputed"}, "not square"),
        (k_sample_test, (SQUARE + 1, ARMS), {"metric": "precomputed"}, "diagonal"),
        (k_sample_test, (np.triu(SQUARE), ARMS), {"metric": "precomputed"}, "not symmetric"),
        (k_sample_test, (-SQUARE, ARMS), {"metric": "precomputed"}, "negative"),
        (k_sample_test, (SQUARE, ARMS), {"standardise": True}, "only distances"),
        (k_sample_test, (pd.DataFrame(POOLED, IDS), pd.Series(ARMS, IDS)[1:]), {}, "IDs s0"),
        (two_sample_test, (SQUARE, SQUARE), {}, "between the groups unknown"),
        (two_sample_test, (X, Y[1:]), {"paired": True}, "x has 12 and y has 11"),
        (two_sample_test, (X, Y), {"block": 0}, "block"),
        (two_sample_test, (X, Y), {"block": 2, "clusters": SUBJECTS}, "not both"),
        (two_sample_test, (X, 0 * Y), {"metric": "braycurtis"}, "row 1 of y"),
        (independence_test, (SERIES, SERIES.sort_values()), {}, "one index in two orders"),
        (
            independence_test,
            (SERIES.set_axis(IDS[:12]), SERIES.set_axis(IDS[1:13])),
            {},
            "only x has s0; only y has s12",
        ),
    ],
)
def test_a_mistake_is_named(test, arguments, options, message):
    with pytest.raises(InputError, match=message):
        test(*arguments, **options)


def test_too_few_arrangements():
    with pytest.warns(DataWarning, match=r"only 20 arrangements.*below 0\.1:"):
        two_sample_test(X[:3], Y[:3])
    assert "below 0.0625" in two_sample_test(X[:5], Y[:5], paired=True).notes[0]
    assert "only 9 permutations" in two_sample_test(X, Y, permutations=9).notes[0]
    assert (
        not two_sample_test(X[:3], Y[:4]).notes + two_sample_test(X[:6], Y[:6], paired=True).notes
    )


def test_a_column_that_carries_the_distance():
    x, y = (pd.DataFrame(a * [1, 1000, 1], columns=["bill", "mass", "wing"]) for a in (X, Y))
    assert "'mass'" in two_sample_test(x, y).notes[0]
    assert not two_sample_test(x, y, standardise=True).notes


@pytest.mark.parametrize("test", [two_sample_test, independence_test])
def test_rows_in_time_order_get_a_note_and_others_hardly_ever(test):
    rng = np.random.default_rng(1)

    def notes(correlation, draw, **options):
        x, y = signal.lfilter([1], [1, -correlation], 1.0 * draw(size=(2, 60, 3)), axis=1)
        return any("neighbouring" in note for note in test(x, y, permutations=1, **options).notes)

    assert all(notes(0.8, rng.normal) for _ in range(20)) and not notes(0.8, rng.normal, block=10)
    # The threshold stands for a chance of 0.0002, so that two in 300 would be beyond belief.
    assert sum(notes(0, draw) for draw in [rng.normal, rng.lognormal, rng.poisson] * 100) < 2


def test_blocks_keep_the_level_of_a_time_series():
    rng, trials = np.random.default_rng(2), 300
    series = signal.lfilter([1], [1, -0.5], rng.normal(size=(trials, 2, 130)))[..., 10:]
    options = {"statistic": "energy", "permutations": 99, "rng": rng}
    plain, blocks = (
        np.mean([two_sample_test(x, y, block=block, **options).pvalue <= 0.05 for x, y in series])
        for block in (None, 15)
    )
    assert plain > 0.15 and blocks < 0.05 + 3 * (0.05 * 0.95 / trials) ** 0.5
