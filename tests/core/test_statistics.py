"""The adaptive, linear-time, coordinate-wise and oracle tests equal their definitions."""

import itertools
import tracemalloc

import definitions as define
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from hdpower import compiled, independence_test, two_sample_test
from hdpower.config.load import load_study
from hdpower.core.data import Sample
from hdpower.core.design import Design
from hdpower.errors import InputError
from hdpower.statistics.oracle import Oracle

both_kinds = pytest.mark.parametrize("kind", ["normal", "tied"])
group_sizes = pytest.mark.parametrize(("n", "m"), [(2, 2), (4, 4), (3, 6), (41, 26)])
pair_counts = pytest.mark.parametrize("n", [4, 5, 19])
REDUCE = {"max": max, "sum": sum}


def assert_matches(null_distribution, values):
    assert null_distribution.statistic(0) == pytest.approx(values[0], rel=1e-9, abs=1e-12)
    assert define.p_value(null_distribution) == define.share_reaching(values)


def gaps(column):
    return np.abs(column[:, None] - column)


both_tunings = pytest.mark.parametrize("tuning", ["published", "quantiles"])


@both_kinds
@group_sizes
@both_tunings
@pytest.mark.parametrize("kernels", ["both", "laplace"])
def test_mmd_agg(kind, n, m, kernels, tuning):
    z = define.draw(kind, n + m, 6 if kernels == "both" else 2, seed=n)
    null_distribution, splits = define.prepare(
        "mmd_agg", z[:n], z[n:], kernels=kernels, tuning=tuning
    )
    kinds = ["gaussian", "laplace"] if kernels == "both" else [kernels]
    grams = define.gram_grid(z, 10, kinds, tuning == "published")
    table = [[define.mmd(k, in_x, False) for in_x in splits.labels == 0] for k in grams]
    found = null_distribution.statistic(0), define.p_value(null_distribution)
    assert found == pytest.approx(define.aggregate(table))


@both_kinds
@pair_counts
@both_tunings
def test_hsic_agg(kind, n, tuning):
    x, y = np.hsplit(define.draw(kind, n, 5, seed=n), [2])
    null_distribution, pairings = define.prepare("hsic_agg", x, y, 199, tuning=tuning)
    grams = zip(*(define.gram_grid(z, 5, ["gaussian"]) for z in (x, y)), strict=True)
    if tuning == "published":
        steps = [np.median(r[r > 0]) * 2.0 ** np.arange(2, -3, -1) for r in (pdist(x), pdist(y))]
        grams = [
            (define.gram(x, "gaussian", a), define.gram(y, "gaussian", b))
            for a, b in itertools.product(*steps)
        ]
    table = [define.dcovs(*pair, pairings.orders, False) for pair in grams]
    found = null_distribution.statistic(0), define.p_value(null_distribution)
    assert found == pytest.approx(define.aggregate(table))


@both_kinds
@group_sizes
@both_tunings
def test_mmd_fuse(kind, n, m, tuning):
    z, published = define.draw(kind, n + m, 2, seed=n), tuning == "published"
    null_distribution, splits = define.prepare(
        "mmd_fuse", z[:n], z[n:], bandwidths=4, tuning=tuning
    )
    grams, power = (
        list((define.fuse_grid if published else define.gram_grid)(z, 4)),
        (1 + published) / 2,
    )
    assert_matches(
        null_distribution, [define.fuse(grams, in_x, power) for in_x in splits.labels == 0]
    )


@both_kinds
@pytest.mark.parametrize(("n", "m"), [(2, 2), (9, 12), (140, 131)])
@pytest.mark.parametrize("kernel", [*define.KERNELS, "linear"])
def test_mmd_linear(kind, n, m, kernel):
    z = define.draw(kind, n + m, 2, seed=n) / 10
    options = {} if kernel == "linear" else {"bandwidth": 0.2}
    null_distribution, swaps = define.prepare("mmd_linear", z[:n], z[n:], kernel=kernel, **options)
    k = z @ z.T if kernel == "linear" else define.gram(z, kernel, 0.2)
    assert_matches(null_distribution, define.linear_mmds(k, n, swaps))


def test_mmd_linear_takes_the_median_within_blocks():
    # The distances are 0, 4, 7 and 3. The odd row is not used.
    assert two_sample_test([0, 0, 0], [3, 7], "mmd_linear").gamma == 3.5


def test_mmd_linear_holds_its_level_on_sorted_rows():
    samples = np.sort(np.random.default_rng(0).normal(size=(400, 2, 60)))
    tests = [
        two_sample_test(x, y, "mmd_linear", permutations=99, rng=k)
        for k, (x, y) in enumerate(samples)
    ]
    rate = np.mean([test.pvalue <= 0.05 for test in tests])
    assert rate == pytest.approx(0.05, abs=define.margin(0.05, 400))


def test_mmd_linear_on_a_million_rows():
    n, shift = 10**6, 0.25
    x, y = define.draw("normal", 2, n, seed=0)
    tracemalloc.start()
    try:
        result = two_sample_test(x, y + shift, "mmd_linear", bandwidth=2, permutations=99, rng=0)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    population = 2**0.5 * (1 - np.exp(-(shift**2) / 8))
    # Each of the n/2 terms has a variance below 1.
    assert result.statistic == pytest.approx(population, abs=4 * (2 / n) ** 0.5)
    assert result.pvalue == 0.01
    assert peak < 300 * n


@both_kinds
@group_sizes
@pytest.mark.parametrize("d", [1, 3, 257])
def test_max_mean(kind, n, m, d):
    z = define.draw(kind, n + m, d, seed=n) / 10
    null_distribution, splits = define.prepare("max_mean", z[:n], z[n:])
    z = z[:, np.ptp(z, axis=0) > 0]
    error = z.std(axis=0, ddof=1) * np.sqrt(1 / n + 1 / m)
    differences = [z[in_x].mean(0) - z[~in_x].mean(0) for in_x in splits.labels == 0]
    assert_matches(null_distribution, np.abs(differences / error).max(axis=1))


@both_kinds
@pytest.mark.parametrize("combine", REDUCE)
@pytest.mark.parametrize(("n", "m", "d"), [(2, 2, 1), (4, 4, 3), (3, 2, 257), (41, 26, 3)])
def test_marginal_energy(kind, n, m, d, combine):
    z = define.draw(kind, n + m, d, seed=n) / 10
    null_distribution, splits = define.prepare("marginal_energy", z[:n], z[n:], combine=combine)
    rhos = [gaps(column) for column in z.T]
    table = [[define.energy(rho, in_x, False) for rho in rhos] for in_x in splits.labels == 0]
    assert_matches(null_distribution, [REDUCE[combine](row) for row in table])


COVERS = [(1, 1, "matched"), (33, 33, "matched"), (2, 3, "matched"), (3, 3, "all")]


def column_pairs(x, y, cover):
    matched = cover == "matched" and x.shape == y.shape
    return zip(x.T, y.T, strict=True) if matched else itertools.product(x.T, y.T)


@both_kinds
@pair_counts
@pytest.mark.parametrize(
    ("p", "q", "cover"), [*COVERS, (17, 17, "all"), (2, 258, "all"), (9, 4, "all")]
)
def test_max_correlation(kind, n, p, q, cover):
    x, y = np.hsplit(define.draw(kind, n, p + q, seed=n) / 10, [p])
    null_distribution, pairings = define.prepare("max_correlation", x, y, cover=cover)
    varying = [(a, b) for a, b in column_pairs(x, y, cover) if np.ptp(a) and np.ptp(b)]
    table = [np.corrcoef(a, b[pairings.orders])[0, 1:] for a, b in varying]
    table.append(np.zeros(len(pairings.orders)))  # A constant column has correlation 0.
    assert_matches(null_distribution, np.abs(table).max(axis=0))


@both_kinds
@pair_counts
@pytest.mark.parametrize("combine", REDUCE)
@pytest.mark.parametrize(("p", "q", "cover"), COVERS)
def test_marginal_dcov(kind, n, p, q, cover, combine):
    x, y = np.hsplit(define.draw(kind, n, p + q, seed=n) / 10, [p])
    null_distribution, pairings = define.prepare(
        "marginal_dcov", x, y, 29, cover=cover, combine=combine
    )
    pairs = column_pairs(x, y, cover)
    table = [define.dcovs(gaps(a), gaps(b), pairings.orders, False) for a, b in pairs]
    assert_matches(null_distribution, [REDUCE[combine](row) for row in np.transpose(table)])


SHAPES = [np.positive, np.round, np.sign, np.exp, lambda z: np.exp(5 * z), np.zeros_like]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    n=st.sampled_from([4, 8, 9, 64, 65, 513, 800]),
    shapes=st.tuples(*[st.sampled_from(SHAPES)] * 2),
    unit=st.sampled_from([1e-30, 1, 1e30]),
    seed=st.integers(0, 999),
)
def test_the_bound_never_rules_out_the_largest_dcov(n, shapes, unit, seed):
    # Columns that nearly agree have close values, and orders near the true one strain the bound.
    rng, loops = np.random.default_rng(seed), compiled.marginal
    z = rng.normal(size=(n, 1))
    x, y = (unit * shape(z + 0.02 * rng.normal(size=(n, 4))) for shape in shapes)
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    orders = np.array([np.arange(n), *(rng.permutation(n) for _ in range(20))], np.int32)
    singles = [[loops.Columns.of(column[:, None]) for column in each.T] for each in (x, y)]
    each = [loops.combined(*pair, True, False, orders) for pair in itertools.product(*singles)]
    size = x.std() * y.std()
    assert each[0][:2] == pytest.approx(
        define.dcovs(gaps(x[:, 0]), gaps(y[:, 0]), orders[:2], False), abs=1e-12 * size
    )
    largest = loops.combined(loops.Columns.of(x), loops.Columns.of(y), False, True, orders)
    assert largest == pytest.approx(np.max(each, axis=0), abs=1e-13 * size)


@pytest.mark.parametrize("name", ["max_correlation", "marginal_dcov"])
def test_all_pairs_are_refused_where_they_would_take_hours(name):
    x = define.draw("normal", 10, 10**5, seed=0)
    with pytest.raises(InputError, match=r"hours for one data set. Use `cover: matched`"):
        independence_test(x, x, name)


@pytest.mark.parametrize("name", ["max_correlation", "marginal_dcov"])
def test_columns_in_another_order_are_found(name):
    x = define.draw("normal", 30, 6, seed=0)
    assert independence_test(x, np.roll(x, 1, axis=1), name, rng=0).pvalue == 0.001


@pytest.mark.parametrize(
    "family", ["gaussian_dependence", "cross_dependence", "composed_dependence"]
)
def test_no_family_tells_a_test_where_its_dependence_lies(family):
    tests = ["max_correlation", "marginal_dcov"]
    study = load_study({"alternative": family, "n": 9, "d": 4, "tests": tests})
    assert [row.test.cover for row in study.rows] == ["all", "all"]


def test_marginal_sums_are_the_manhattan_statistics():
    x, y = np.hsplit(define.draw("normal", 15, 34, seed=0), 2)
    ours = two_sample_test(x, y, "marginal_energy", combine="sum", rng=0)
    theirs = two_sample_test(x, y, "energy", metric="manhattan", rng=0)
    assert tuple(ours) == pytest.approx(tuple(theirs))
    ours = independence_test(x, y, "marginal_dcov", combine="sum", cover="all", rng=0)
    theirs = independence_test(x, y, "dcov", metric="manhattan", rng=0)
    assert tuple(ours) == pytest.approx(tuple(theirs))


@both_kinds
@group_sizes
def test_two_sample_oracle(kind, n, m):
    ratios = define.draw(kind, 1, n + m, seed=n)[0] / 10
    sample = Sample(1, Design.of_groups([n, m]), (), np.array([[ratios, 0 * ratios]]))
    null_distribution = Oracle().null_distribution(sample, define.randomness())
    assert_matches(
        null_distribution,
        [ratios[each == 0].mean() for each in null_distribution.reference_set.arrangements.labels],
    )


@both_kinds
@pair_counts
def test_independence_oracle(kind, n):
    ratios = define.draw(kind, n, n, seed=n) / 10
    null_distribution = Oracle().null_distribution(
        Sample(1, Design.of_pairing(n), (), ratios[None]), define.randomness(199)
    )
    pairings = null_distribution.reference_set.arrangements
    values = [ratios[np.arange(n), order].mean() for order in pairings.orders]
    assert_matches(null_distribution, values)


@pytest.mark.parametrize("kernel", define.KERNELS)
@pytest.mark.parametrize("rule", ["median", "0.5*median_l2", "2*d^0.5", 3])
def test_kernels_and_their_bandwidths(kernel, rule):
    z = define.draw("normal", 13, 4, seed=0)
    own, l2 = (define.median(z, metric) for metric in (define.KERNELS[kernel][0], "euclidean"))
    gamma = {"median": own, "0.5*median_l2": l2 / 2, "2*d^0.5": 4, 3: 3}[rule]
    result = two_sample_test(z[:5], z[5:], kernel=kernel, bandwidth=rule)
    expected = define.mmd(define.gram(z, kernel, gamma), np.arange(13) < 5, False)
    assert (result.gamma, result.statistic) == pytest.approx((gamma, expected))


@pytest.mark.parametrize("estimator", ["biased", "unbiased"])
@pytest.mark.parametrize("gamma", [0.5, 2, 50])
def test_dcor_of_a_kernel(gamma, estimator):
    x, y = np.hsplit(define.draw("normal", 13, 4, seed=0), 2)
    rhos = (-np.expm1(-cdist(z, z, "sqeuclidean") / gamma**2) for z in (x, y))
    result = independence_test(x, y, metric="gaussian", bandwidth=gamma, estimator=estimator)
    assert result.statistic == pytest.approx(define.dcor(*rhos, estimator == "biased"))
