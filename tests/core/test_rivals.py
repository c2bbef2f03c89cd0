"""The rival tests equal their definitions, and the values of other packages."""

import itertools
import math
from collections import namedtuple

import definitions as define
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

import hdpower
from hdpower.api.checking import check
from hdpower.core.data import Sample, measure
from hdpower.core.design import Design
from hdpower.errors import InputError

Result = namedtuple("Result", "statistic pvalue")
GRAPH_TESTS = ["knn", "edge_count", "generalized_edge_count"]
quick = settings(max_examples=25, deadline=None, derandomize=True)


def run(name, design, *variables, permutations=999, seed=0, **options):
    test = define.build(name, **options)
    test.check(design)
    data = measure([[[np.asarray(each, float) for each in variables]]], test.needs())
    found = test.evaluate(Sample(1, design, data), define.randomness(permutations, seed))
    return Result(found.statistic, found.pvalue)


def graph(name, distances, k):
    """[i, j] is 1 for each edge from i to j."""
    if name == "knn":
        ranks = distances.argsort(axis=1).argsort(axis=1)
        return 1 * ((ranks >= 1) & (ranks <= k))
    edges = np.zeros(distances.shape, int)
    for _ in range(k):
        edges += minimum_spanning_tree(distances * (edges + edges.T == 0)).toarray() > 0
    return edges


def every_value(name, edges, design):
    """The statistic under every labelling that the design allows, the observed one first."""
    groups, strata = design.groups, design.strata
    allowed = [
        np.array(labels)
        for labels in itertools.product(range(len(design.sizes)), repeat=design.size)
        if sorted(zip(strata, labels, strict=True)) == sorted(zip(strata, groups, strict=True))
    ]
    allowed.sort(key=lambda labels: (labels != groups).any())
    within = np.array(
        [[(each == g) @ edges @ (each == g) for g in np.unique(groups)] for each in allowed]
    )
    if name != "generalized_edge_count":
        return within.sum(axis=1) / edges.sum()
    gaps = within - within.mean(axis=0)
    inverse = np.linalg.pinv(np.cov(within.T, ddof=0), 1e-10)
    return np.einsum("bg,gh,bh->b", gaps, inverse, gaps)


DESIGNS = [
    Design.of_groups([4, 4]),
    Design.of_groups([2, 7]),
    Design.of_groups([2, 2, 3]),
    Design.of_groups([4, 4], paired=True),
    Design.of_groups([3, 4], cluster_size=2),
    Design.of_rows(9, [1, 0, 0, 1, 1, 1, 1, 0, 1], strata=[0, 1, 0, 1, 0, 1, 1, 1, 1]),
]


@pytest.mark.parametrize("name", GRAPH_TESTS)
@quick
@given(
    design=st.sampled_from(DESIGNS),
    k=st.integers(1, 3),
    d=st.sampled_from([1, 3, 40]),
    metric=st.sampled_from([("euclidean", "euclidean"), ("manhattan", "cityblock")]),
    seed=st.integers(0, 999),
)
def test_graph_tests(name, design, k, d, metric, seed):
    z = define.draw("normal", design.rows, d + (design.units is not None), seed)
    distances = design.unit_means(design.unit_means(cdist(z, z, metric[1])), 1)
    np.fill_diagonal(distances, 0)
    values = every_value(name, graph(name, distances, k), design)
    result = run(name, design, z, k=k, metric=metric[0])
    assert result.statistic == pytest.approx(values[0], abs=1e-9)
    assert result.pvalue == pytest.approx(define.share_reaching(values, 1e-9))


@pytest.mark.parametrize(
    ("name", "k", "theirs"),
    [
        ("knn", 5, 70 / 150),  # from the neighbours of R's FNN
        ("edge_count", 1, 1 - 15 / 29),  # from the tree of R's vegan, and Python's gtests
        ("edge_count", 5, 1 - 77 / 145),  # gtests 0.0.8, as are the next two
        ("generalized_edge_count", 1, 1.9545481326271712),
        ("generalized_edge_count", 5, 5.131153117510362),
    ],
)
def test_graph_tests_agree_with_other_packages(name, k, theirs):
    assert run(name, Design.of_groups([12, 18]), define.waves(), k=k).statistic == pytest.approx(
        theirs
    )


def test_dcor_t_agrees_with_the_energy_package_of_r():
    result = run("dcor_t", Design.of_pairing(30), *np.hsplit(define.waves(), 2))
    assert tuple(result) == pytest.approx((-0.05223768133118, 0.52081743625499))


def test_a_hub_leaves_a_forest():
    # The first tree is a star about the origin, so the second cannot reach it.
    z = np.vstack([np.zeros(6), np.diag(1 + np.arange(6) / 50)])
    design, edges = Design.of_groups([3, 4]), graph("edge_count", cdist(z, z), 2)
    assert edges.sum() == 6 + 5
    expected = every_value("edge_count", edges, design)[0]
    assert run("edge_count", design, z, k=2).statistic == pytest.approx(expected)


@pytest.mark.parametrize("name", GRAPH_TESTS)
def test_a_graph_never_joins_every_pair(name):
    design, z = Design.of_groups([5, 5]), define.draw("normal", 10, 2, 0)
    most = 8 if name == "knn" else 4
    assert tuple(run(name, design, z, k=99)) == tuple(run(name, design, z, k=most))


def rejection_rate(name, design, draw, trials):
    rng = np.random.default_rng(0)
    results = (run(name, design, draw(rng), permutations=99, seed=rng) for _ in range(trials))
    return np.mean([result.pvalue <= 0.05 for result in results])


def sorted_ties(rng):
    return np.sort(rng.integers(3, size=(2, 60))).reshape(-1, 1) / 10


@pytest.mark.parametrize("name", [*GRAPH_TESTS, "cross_mmd"])
def test_ties_in_sorted_rows_keep_the_level(name):
    rate = rejection_rate(name, Design.of_groups([60, 60]), sorted_ties, 600)
    assert rate == pytest.approx(0.05, abs=define.margin(0.05, 600))


@pytest.mark.parametrize("name", GRAPH_TESTS)
def test_ties_leave_power(name):
    assert run(name, Design.of_groups([20, 20]), np.repeat([[0], [1]], 20, axis=0)).pvalue == 0.001


def test_the_generalized_test_is_centred_within_pairs():
    def close_pairs(rng):
        x = rng.normal(size=(40, 2))
        return np.vstack([x, x + 0.3 * rng.normal(size=x.shape) + 0.8])

    # Centred as if there were no pairs, it would take the closeness of each pair for evidence.
    design = Design.of_groups([40, 40], paired=True)
    assert rejection_rate("generalized_edge_count", design, close_pairs, 40) > 0.8


@pytest.mark.parametrize(("n", "m"), [(4, 4), (9, 14)])
@pytest.mark.parametrize("kernel", [*define.KERNELS, "linear"])
def test_cross_mmd(n, m, kernel):
    z, rng = define.draw("normal", n + m, 3, seed=n), define.randomness().rng(0)
    k = z @ z.T if kernel == "linear" else define.gram(z, kernel)
    x, y = rng.permutation(n), n + rng.permutation(m)
    x1, x2, y1, y2 = x[: n // 2], x[n // 2 :], y[: m // 2], y[m // 2 :]
    h = [
        [k[a, b] - k[a, d] - k[c, b] + k[c, d] for c, b, d in itertools.product(y1, x2, y2)]
        for a in x1
    ]
    h = np.reshape(h, (len(x1), len(y1), -1)).mean(axis=2)
    expected = h.mean() / math.sqrt(h.mean(1).var() / len(x1) + h.mean(0).var() / len(y1))
    result = run("cross_mmd", Design.of_groups([n, m]), z, kernel=kernel)
    assert tuple(result) == pytest.approx((expected, stats.norm.sf(expected)))


def chen_qin(x, y):
    def less_others(z, i, *left_out):
        return z[i] - np.delete(z, [i, *left_out], axis=0).mean(axis=0)

    value, variance = -2 * np.mean(x @ y.T), 0
    for z in x, y:
        pairs = list(itertools.permutations(range(len(z)), 2))
        value += np.mean([z[j] @ z[k] for j, k in pairs])
        terms = [(z[j] @ less_others(z, k, j)) * (z[k] @ less_others(z, j, k)) for j, k in pairs]
        variance += 2 * np.mean(terms) / len(pairs)
    pairs = list(itertools.product(range(len(x)), range(len(y))))
    terms = [(x[j] @ less_others(y, k)) * (y[k] @ less_others(x, j)) for j, k in pairs]
    return value / math.sqrt(variance + 4 * np.mean(terms) / len(pairs))


@quick
@given(
    n=st.integers(5, 9),
    m=st.integers(5, 9),
    d=st.sampled_from([1, 3, 40]),
    origin=st.sampled_from([0, 1000]),
    seed=st.integers(0, 999),
)
def test_chen_qin(n, m, d, origin, seed):
    z = define.draw("normal", n + m, d, seed)
    expected = chen_qin(*np.split(z - z.mean(axis=0), [n]))
    result = run("chen_qin", Design.of_groups([n, m]), z + origin)
    assert tuple(result) == pytest.approx((expected, stats.norm.sf(expected)))


@pytest.mark.parametrize("kind", ["normal", "tied"])
@pytest.mark.parametrize("n", [5, 19])
def test_dcor_t(kind, n):
    x, y = np.hsplit(define.draw(kind, n, 7, seed=n), [3])
    r, freedom = define.dcor(cdist(x, x), cdist(y, y, "cityblock"), False), n * (n - 3) / 2 - 1
    expected = r * math.sqrt(freedom / (1 - r**2))
    result = run("dcor_t", Design.of_pairing(n), x, y, y_metric="manhattan")
    assert tuple(result) == pytest.approx((expected, stats.t.sf(expected, freedom)))


@pytest.mark.parametrize("name", ["cross_mmd", "chen_qin"])
def test_groups_without_spread(name):
    design = Design.of_groups([7, 6])
    assert run(name, design, np.full((13, 2), 0.1)).pvalue == 1
    assert run(name, design, np.repeat([[0.1], [0.7]], [7, 6], axis=0)).pvalue < 1e-9


@pytest.mark.parametrize(
    ("name", "design", "cause"),
    [
        ("cross_mmd", Design.of_groups([6, 6], paired=True), "independent rows"),
        ("chen_qin", Design.of_groups([6, 6], cluster_size=2), "independent rows"),
        ("chen_qin", Design.of_groups([6, 6, 6]), "two groups"),
        ("cross_mmd", Design.of_groups([3, 6]), "at least 4 rows"),
        ("dcor_t", Design.of_rows(8, strata=[0, 1] * 4), "independent rows"),
    ],
)
def test_designs_that_a_limit_does_not_cover_are_refused(name, design, cause):
    with pytest.raises(InputError, match=cause):
        define.build(name).check(design)


def splits(n, m):
    return [np.isin(range(n + m), x) for x in itertools.combinations(range(n + m), n)]


def means_within(matrix, in_x):
    others = matrix - np.diag(matrix.diagonal())
    return [each @ others @ each / (each.sum() * (each.sum() - 1)) for each in (in_x, ~in_x)]


def gpk(z, every):
    means = np.array([means_within(define.gram(z, "gaussian"), in_x) for in_x in every])
    gaps = means - means.mean(axis=0)
    return np.einsum("bg,gh,bh->b", gaps, np.linalg.pinv(np.cov(means.T, ddof=0), 1e-12), gaps)


def biswas_ghosh(z, every):
    rho = cdist(z, z)
    return [
        sum((within - rho[in_x][:, ~in_x].mean()) ** 2 for within in means_within(rho, in_x))
        for in_x in every
    ]


def balls(z):
    """[i, j, k] is whether row k lies in the closed ball about row i that reaches row j."""
    rho = cdist(z, z).round(9)
    return rho[:, None, :] <= rho[:, :, None]


def ball(z, every):
    inside, values = balls(z), []
    for in_x in every:
        squares = (inside[..., in_x].mean(axis=2) - inside[..., ~in_x].mean(axis=2)) ** 2
        values.append(sum(squares[each][:, each].mean() for each in (in_x, ~in_x)))
    return values


@pytest.mark.parametrize("definition", [gpk, biswas_ghosh, ball])
@quick
@given(
    sizes=st.sampled_from([(5, 5), (2, 7), (6, 3)]),
    kind=st.sampled_from(["normal", "tied"]),
    d=st.sampled_from([2, 40]),
    seed=st.integers(0, 999),
)
def test_tests_of_two_groups_over_all_splits(definition, sizes, kind, d, seed):
    z = define.draw(kind, sum(sizes), d, seed) / 10
    values = definition(z, splits(*sizes))
    result = run(definition.__name__, Design.of_groups(sizes), z)
    assert tuple(result) == pytest.approx((values[0], define.share_reaching(values)))


@pytest.mark.parametrize("kind", ["normal", "tied"])
@pytest.mark.parametrize("n", [5, 70])
def test_ball_covariance(kind, n):
    x, y = np.hsplit(define.draw(kind, n, 5, seed=n), [2])
    design, of_x = Design.of_pairing(n), balls(x)
    orders = define.randomness(19).reference_set(design, None, False).arrangements.orders
    values = [
        np.mean(((of_x & of_y).mean(axis=2) - of_x.mean(axis=2) * of_y.mean(axis=2)) ** 2)
        for of_y in (balls(y[order]) for order in orders)
    ]
    result = run("ball", design, x, y, permutations=19)
    assert tuple(result) == pytest.approx((values[0], define.share_reaching(values, 1e-14)))


def test_ball_agrees_with_its_authors_package():
    z, tied = define.waves(), np.round(2 * define.waves())
    ours = [run("ball", Design.of_groups([12, 18]), each).statistic for each in (z, tied)]
    ours += [
        run("ball", Design.of_pairing(30), *np.hsplit(each, 2)).statistic for each in (z, tied)
    ]
    theirs = [0.08829160951074527, 0.08191455666057, 0.0013990850480109754, 0.0012512126200274346]
    assert ours == pytest.approx(theirs)  # Ball 0.3.0


@pytest.mark.parametrize("n", [6, 13])
def test_cross_hsic(n):
    x, y = np.hsplit(define.draw("normal", n, 4, seed=n), 2)
    first, second = np.split(define.randomness().rng(0).permutation(n), [n // 2])
    on_x, on_y = define.gram(x, "gaussian"), define.gram(y, "gaussian")

    def inner(i, j, s, t):
        return np.prod([k[i, s] - k[i, t] - k[j, s] + k[j, t] for k in (on_x, on_y)]) / 4

    pairs, half = list(itertools.permutations(second, 2)), len(first)
    h = [[np.mean([inner(i, j, *pair) for pair in pairs]) for j in first if j != i] for i in first]
    variance = 4 * (half - 1) / (half - 2) ** 2 * np.sum((np.mean(h, axis=1) - np.mean(h)) ** 2)
    expected = np.mean(h) * math.sqrt(half / variance)
    result = run("cross_hsic", Design.of_pairing(n), x, y)
    assert tuple(result) == pytest.approx((expected, stats.norm.sf(expected)))


def test_hotelling_agrees_with_statsmodels_and_ignores_idle_columns():
    z, design = define.waves(), Design.of_groups([12, 18])
    for columns in z, np.column_stack([z, 1 - z.sum(axis=1), np.ones(30)]), z * [1e-9, 1, 1e9, 1]:
        assert run("hotelling", design, columns) == pytest.approx((4.290593038, 0.4477736859))


def test_hotelling_of_one_column_is_the_t_test():
    z = define.draw("normal", 9, 1, seed=0)
    t, pvalue = stats.ttest_ind(z[:4, 0], z[4:, 0])
    assert run("hotelling", Design.of_groups([4, 5]), z) == pytest.approx((t**2, pvalue))


@pytest.mark.parametrize("d", [1, 5, 20])
def test_hotelling_has_the_power_of_the_noncentral_f(d):
    n, m, trials = 10, 15, 3000
    study = {"alternative": {"family": "gaussian_mean", "shift": 1.5}, "tests": "hotelling"}
    (power,) = hdpower.run(study | {"n": n, "m": m, "d": d, "trials": trials})["power"]
    freedom = d, n + m - d - 1
    expected = stats.ncf.sf(stats.f.isf(0.05, *freedom), *freedom, 1.5**2 * n * m / (n + m))
    assert power == pytest.approx(expected, abs=define.margin(expected, trials))


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        ({"alternative": "gaussian_mean", "tests": "hotelling", "d": [38, 39]}, "at most .* 38"),
        ({"alternative": "gaussian_dependence", "tests": "marginal_dcov", "d": 10**5}, "hours"),
        ({"alternative": "gaussian_dependence", "tests": "ball", "d": 2, "n": 8000}, "hours"),
    ],
)
def test_check_refuses_what_a_test_cannot_take(study, cause):
    with pytest.raises(InputError, match=cause):
        check([{"n": 20} | study])


def test_a_search_for_n_starts_where_hotelling_is_defined():
    study = {"alternative": {"family": "gaussian_mean", "shift": 2}, "d": 30, "tests": "hotelling"}
    (n,) = hdpower.solve(study, "n")["estimate"]
    freedom = 30, 2 * n - 31
    power = stats.ncf.sf(stats.f.isf(0.05, *freedom), *freedom, 2 * n)
    assert power == pytest.approx(0.8, abs=0.06)  # One more row a group adds about 0.04.
