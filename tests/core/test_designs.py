"""Statistics under more groups, strata and clusters, and under every metric."""

import itertools

import definitions as define
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist, pdist, squareform

import hdpower
from hdpower.core.data import Sample, measure
from hdpower.core.design import Design
from hdpower.core.metric import METRICS

GROUPS = [(2, 2, 2), (5, 9, 4), (30, 2, 41, 7), (2, 3) * 6]
DIRECT = {
    "aitchison": lambda z: squareform(pdist(np.log1p(z) - np.log1p(z).mean(axis=1, keepdims=True))),
    "gower": lambda z: squareform(pdist(z / np.ptp(z, axis=0).clip(1e-9), "cityblock")) / len(z.T),
    "euclidean": lambda z: cdist(z, z),
    "manhattan": lambda z: cdist(z, z, "cityblock"),
    "braycurtis": lambda z: cdist(z, z, "braycurtis"),
    "jaccard": lambda z: cdist(z > 0, z > 0, "jaccard"),
    "cosine": lambda z: cdist(z, z, "cosine"),
    "hellinger": lambda z: cdist(*[np.sqrt(z / z.sum(axis=1, keepdims=True))] * 2),
}


def counts(rows, d, seed=0):
    z = np.random.default_rng(seed).poisson(0.8, (rows, d)) * 1.0
    z[z.sum(axis=1) == 0, 0] = 1
    return z


def evidence_of(name, z, design, **options):
    test = define.build(name, **options)
    found = test.null_distribution(
        Sample(1, design, measure([[(z,)]], test.needs())), define.randomness()
    )
    return found, found.reference_set.arrangements.labels


def assert_matches(null_distribution, values):
    assert null_distribution.statistic(0) == pytest.approx(values[0], rel=1e-9, abs=1e-12)
    assert define.p_value(null_distribution) == define.share_reaching(values)


def mean_energy(rho, labels, biased):
    energies, weights = [], []
    for g, h in itertools.combinations(np.unique(labels), 2):
        both = np.isin(labels, [g, h])
        energies.append(define.energy(rho[np.ix_(both, both)], labels[both] == g, biased))
        weights.append((labels == g).sum() * (labels == h).sum())
    return np.average(energies, weights=weights)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(list(METRICS)), st.integers(2, 70), st.integers(1, 300))
def test_every_metric_equals_its_definition(name, rows, d):
    z = counts(rows, d, rows)
    expected = DIRECT[name](z)[np.tril_indices(rows, -1)]
    assert METRICS[name].between(z) == pytest.approx(expected, rel=1e-12, abs=1e-15)


def test_braycurtis_is_measured_from_the_true_origin():
    z = counts(12, 5) + 100
    result = hdpower.two_sample_test(z[:5], z[5:], "mmd", metric="braycurtis", bandwidth=0.01)
    k = np.exp(-((DIRECT["braycurtis"](z) / 0.01) ** 2))
    assert result.statistic == pytest.approx(define.mmd(k, np.arange(12) < 5, False))


@pytest.mark.parametrize(("cell", "cause"), [(-1, "negative"), (0, "row of zeros")])
def test_what_a_metric_cannot_take_is_refused(cell, cause):
    with pytest.raises(hdpower.InputError, match=cause):
        hdpower.two_sample_test([1, 2, cell], [3, 4], "energy", metric="braycurtis")


@pytest.mark.parametrize("kind", ["normal", "tied"])
@pytest.mark.parametrize("sizes", GROUPS, ids=str)
@pytest.mark.parametrize("estimator", ["biased", "unbiased"])
def test_energy_of_more_groups(kind, sizes, estimator):
    z = define.draw(kind, sum(sizes), 2, seed=0)
    null_distribution, labels = evidence_of(
        "energy", z, Design.of_groups(sizes), estimator=estimator
    )
    assert_matches(
        null_distribution,
        [mean_energy(cdist(z, z), each, estimator == "biased") for each in labels],
    )


@pytest.mark.parametrize("sizes", [(1, 6), (1, 1, 4), *GROUPS], ids=str)
def test_permanova_of_one_column_is_anova(sizes):
    z, design = define.draw("normal", sum(sizes), 1, seed=0), Design.of_groups(sizes)
    null_distribution, labels = evidence_of("permanova", z, design)
    values = [
        stats.f_oneway(*(z[each == g, 0] for g in range(len(sizes)))).statistic for each in labels
    ]
    assert_matches(null_distribution, values)
    odds = values[0] * (len(sizes) - 1) / (len(z) - len(sizes))
    assert null_distribution.extras(0)["r2"] == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize("sizes", GROUPS[:3], ids=str)
def test_coordinatewise_tests_of_more_groups(sizes):
    z, design = define.draw("normal", sum(sizes), 3, seed=0), Design.of_groups(sizes)
    null_distribution, labels = evidence_of("marginal_energy", z, design)
    rhos = [np.abs(column[:, None] - column) for column in z.T]
    assert_matches(
        null_distribution, [max(mean_energy(rho, each, False) for rho in rhos) for each in labels]
    )
    z = stats.zscore(z, ddof=1)
    between = [
        sum(n * z[each == g].mean(axis=0) ** 2 for g, n in enumerate(sizes)) for each in labels
    ]
    assert_matches(evidence_of("max_mean", z, design)[0], np.sqrt(between).max(axis=1))


@pytest.fixture
def clustered():
    rng = np.random.default_rng(0)
    units = rng.permutation(np.repeat(np.arange(11), rng.integers(1, 5, 11)))
    members = units == np.arange(11)[:, None]
    z = rng.normal(size=(11, 3))[units] + rng.normal(size=(len(units), 3)) / 3
    return z, Design.of_rows(len(z), units < 4, None, units), members / members.sum(axis=1)[:, None]


@pytest.mark.parametrize("gamma", [0.3, 2, 100])
@pytest.mark.parametrize("estimator", ["biased", "unbiased"])
def test_clusters_weigh_equally(clustered, gamma, estimator):
    z, design, means = clustered
    null_distribution, labels = evidence_of("mmd", z, design, bandwidth=gamma, estimator=estimator)
    k = means @ define.gram(z, "gaussian", gamma) @ means.T
    values = [define.mmd(k, each == 0, estimator == "biased") for each in labels]
    assert null_distribution.statistic(0) == pytest.approx(values[0], rel=1e-9)
    assert define.p_value(null_distribution) == define.share_reaching(
        values, 1e-13 * np.ptp(values)
    )


@pytest.mark.parametrize("name", ["permanova", "max_mean"])
def test_clusters_enter_by_their_centroids(clustered, name):
    z, design, means = clustered
    found, expected = (
        evidence_of(name, z, design)[0],
        evidence_of(name, means @ z, Design(design.strata, design.groups))[0],
    )
    assert found.statistic(0) == pytest.approx(expected.statistic(0))
    assert found.reaching() == expected.reaching()


@pytest.mark.parametrize(("problem", "name"), define.ON_DATA)
def test_standardising_is_dividing_by_the_pooled_spread(problem, name):
    z = define.draw("normal", 24, 3, seed=0) * [1, 50, 0.01]
    run = hdpower.two_sample_test if problem == "two_sample" else hdpower.independence_test
    x, y = np.vsplit(z, 2)
    spreads = [each.std(axis=0, ddof=1) for each in ((z, z) if problem == "two_sample" else (x, y))]
    expected = run(x / spreads[0], y / spreads[1], name, permutations=99, rng=0)
    assert tuple(run(x, y, name, standardise=True, permutations=99, rng=0)) == pytest.approx(
        tuple(expected)
    )
