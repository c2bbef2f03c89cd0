"""Arrangements keep to their design: uniform when drawn, complete when enumerated."""

import math

import numpy as np
import pytest
from scipy.stats import chisquare

from hdpower.core.arrangements import permuted, relabelled
from hdpower.core.design import Design
from hdpower.errors import InputError

RARE = 1e-4
SMALL = {
    "two groups": (Design.of_groups([3, 5]), 56),
    "three groups": (Design.of_rows(6, list("abacba")), 60),
    "pairs": (Design.of_groups([5, 5], paired=True), 32),
    "strata": (Design.of_rows(8, list("ababbaab"), list("ssttsttu")), 12),
    "clusters": (Design.of_rows(8, list("aaabbbab"), None, list("11233425")), 10),
    "pairing": (Design.of_pairing(4), 24),
    "pairing in strata": (Design.of_rows(6, None, list("ststst")), 36),
    "pairing of clusters": (Design.of_rows(8, None, None, list("12132345")), 12),
}
each_design = pytest.mark.parametrize(("design", "distinct"), SMALL.values(), ids=SMALL)


def distinguishing(arrangements):
    return arrangements.orders if arrangements.design.groups is None else arrangements.labels


@each_design
def test_all_are_enumerated_where_no_more_exist(design, distinct):
    assert design.count == distinct
    for permutations in distinct - 1, 999:
        found = permuted(design, permutations, [1])
        assert len(found.orders) == len(np.unique(distinguishing(found), axis=0)) == distinct
        assert np.array_equal(found.orders[0], np.arange(design.size))
        assert (design.strata[found.orders] == design.strata).all()


@each_design
def test_every_arrangement_is_equally_likely(design, distinct):
    drawn = permuted(design, 5, range(4000))
    assert (design.strata[drawn.orders] == design.strata).all()
    _, counts = np.unique(distinguishing(drawn)[1:], axis=0, return_counts=True)
    assert len(counts) == distinct
    assert chisquare(counts).pvalue > RARE


@each_design
def test_ordered_arrangements_are_the_same_ones(design, distinct):
    plain, ordered = (permuted(design, 7, [3], each) for each in (False, True))
    assert np.array_equal(distinguishing(plain), distinguishing(ordered))


@pytest.mark.parametrize("permutations", [1, 99])
def test_the_order_within_groups_is_uniform_on_request(permutations):
    orders = permuted(Design.of_groups([2, 3]), permutations, range(3000), True).orders[1:]
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == (
        120 if permutations == 1 else 108
    )  # Enumerating leaves out the observed.
    assert chisquare(counts).pvalue > RARE


def test_a_set_depends_on_its_key_alone():
    design = Design.of_groups([9, 12])
    assert np.array_equal(
        permuted(design, 7, [4, 5]).orders[8:], permuted(design, 7, [5]).orders[1:]
    )


@pytest.mark.parametrize(("n", "m"), [(30, 34), (2, 129), (100, 29)])
def test_all_rows_are_treated_alike(n, m):
    drawn, share = permuted(Design.of_groups([n, m]), 4000, [0]), m / (n + m)
    bits = np.unpackbits(drawn.words[..., 0].T.copy().view(np.uint8), axis=1, bitorder="little")
    assert np.array_equal(bits[:, : n + m], drawn.labels == 0)
    # The largest of 130 errors passes five standard errors with a chance below RARE.
    assert np.abs(drawn.labels[1:].mean(axis=0) - share).max() < 5 * math.sqrt(
        share * (1 - share) / 4000
    )


def test_pairings_send_each_row_anywhere():
    orders = permuted(Design.of_pairing(33), 4000, [0]).orders
    assert (np.sort(orders, axis=1) == orders[0]).all()
    counts = np.bincount((orders[1:] + 33 * np.arange(33)).ravel())
    assert chisquare(counts * 32 / 33).statistic < 32**2 + 4 * 32 * 2**0.5


def test_a_cluster_of_y_keeps_its_rows_in_order():
    rows = permuted(Design.of_rows(5, None, None, list("abcab")), 9, [0]).row_orders
    assert rows.tolist() == [[0, 1, 2, 3, 4], [1, 0, 2, 4, 3]]


def test_a_cluster_in_two_groups_is_refused():
    with pytest.raises(InputError, match=r"'bob' has rows in more than one group"):
        Design.of_rows(4, list("aabb"), None, ["ann", "bob", "bob", "cy"])


@each_design
def test_relabelling_reaches_the_true_law(design, distinct):
    logs = np.random.default_rng(0).normal(size=(design.roles.max() + 1, design.size)) / 2
    every = permuted(design, 999, [0])
    order = np.unique(distinguishing(every), axis=0, return_index=True)[1]
    chances = np.exp(logs[design.roles, every.orders[order]].sum(axis=1))
    chain = relabelled(design, logs[None] + 1e3, 600_000, np.ones(1, np.uint64))
    _, counts = np.unique(distinguishing(chain)[30::30], axis=0, return_counts=True)
    assert chisquare(counts, chances / chances.sum() * counts.sum()).pvalue > RARE


@pytest.mark.parametrize("gain", [-6.5, -0.3, 0, 2, 7])
def test_a_pair_is_swapped_at_its_odds(gain):
    logs, count = np.array([[[0, gain], [0, 0.0]]]), 10**6
    labels = relabelled(Design.of_groups([1, 1]), logs, count, np.ones(1, np.uint64)).labels
    chance = 1 / (1 + math.exp(-gain))
    assert labels[:, 0].mean() == pytest.approx(
        chance, abs=4 * math.sqrt(chance * (1 - chance) / count)
    )
