"""Tests with strata, covariates and signs, against direct evaluations of their definitions."""

import definitions as define
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from hdpower.core.arrangements import Randomness
from hdpower.core.data import Sample, measure
from hdpower.core.design import Design, Model
from hdpower.core.regression import indicators
from hdpower.errors import InputError

RNG = np.random.default_rng(0)
N = 24
X, Y, Z = RNG.gamma(2, size=(N, 5)), RNG.normal(size=(N, 2)), RNG.normal(size=(N, 2))
GROUPS, STRATA = RNG.permutation(N) % 3, np.arange(N) // 9
CLUSTERS = np.repeat(np.arange(9), [1, 2, 3, 4, 2, 3, 4, 2, 3])


def sample_of(test, design, *variables):
    return Sample(1, design, measure([[variables]], test.needs()))


def null_of(name, design, *variables, permutations=99, **options):
    test = define.build(name, **options)
    sample = test.prepared(sample_of(test, design, *variables))
    return test.null_distribution(sample, define.randomness(permutations))


def hat(*blocks):
    columns = np.column_stack(blocks)
    return columns @ np.linalg.pinv(columns, 1e-10)


@pytest.mark.parametrize("covariates", [Z[:, :0], Z], ids=["strata", "covariates"])
@pytest.mark.parametrize("groups", [GROUPS, GROUPS % 2], ids=["three", "two"])
def test_the_predictor_is_permuted(groups, covariates):
    design = Design.of_rows(N, groups, STRATA, None, Model(covariates) if covariates.size else None)
    null = null_of("permanova", design, X, metric="braycurtis")
    gram, u = cdist(X, X, "braycurtis") ** 2 / -2, indicators(groups)
    r = np.eye(N) - hat(indicators(STRATA), covariates)
    orders = null.reference_set.arrangements.orders
    squares = np.array([np.trace(hat(r @ (r @ u)[np.argsort(each)]) @ gram) for each in orders])
    df, left = groups.max(), np.trace(r @ gram)
    f = squares / df / ((left - squares) / (np.trace(r) - df))
    assert (STRATA[orders] == STRATA).all()
    assert null.statistics(0) == pytest.approx(f, rel=1e-9)
    assert define.p_value(null) == define.share_reaching(f, 1e-9)
    assert null.extras(0)["r2"] == pytest.approx(squares[0] / (-gram.sum() / N))


def test_ties_count_under_unequal_strata():
    x, groups, strata = (
        np.array([[0, 1, 1, 0, 1, 7, 8, 7, 7.0]]).T,
        [0, 1, 1, 0, 0, 0, 1, 1, 1],
        [0] * 5 + [1] * 4,
    )
    null = null_of("permanova", Design.of_rows(9, groups, strata), x / 10)
    centred = 20 * x[:, 0] - np.repeat([12, 145], [5, 4])
    sums = np.abs(null.reference_set.arrangements.labels @ centred)
    assert len(sums) == 40 and define.p_value(null) == np.mean(sums >= sums[0])


@pytest.mark.parametrize("kind", ["rows", "between", "within"])
def test_signs_follow_their_definition(kind):
    units = np.arange(N) if kind == "rows" else CLUSTERS
    term = indicators(CLUSTERS % 3) if kind == "between" else indicators(GROUPS)
    design = Design.of_rows(N, None, None, units, Model(Z, term=term))
    null = null_of("permanova", design, X, calibration="signs")
    r = np.eye(N) - hat(indicators(units) if kind == "within" else np.ones(N), Z)
    gram, h, blocks = r @ X @ X.T @ r, hat(r @ term), units[:, None] == units
    d = np.zeros((N, N))
    d[blocks] = np.linalg.lstsq(np.kron(r, r)[blocks.ravel()][:, blocks.ravel()], gram[blocks])[0]
    centred = gram - r @ d @ r
    bits = null.reference_set.arrangements[0, :, None] >> units.astype(np.uint64) & 1
    v = gram * blocks / np.sum(gram * blocks * h) + np.eye(N) / np.trace(h)
    ratios = [(s @ (centred * h) @ s) / (s @ (r @ v @ r * h) @ s) for s in 1 - 2.0 * bits]
    assert np.abs(centred[blocks]).max() < 1e-9
    assert define.p_value(null) == define.share_reaching(ratios, 1e-8)


@pytest.mark.parametrize("calibration", ["permutation", "signs"])
@pytest.mark.parametrize("name", ["permanova", "mmd"])
def test_each_trial_of_a_stack_has_its_own_covariates(name, calibration):
    test, picks = define.build(name, calibration=calibration), RNG.integers(N, size=(3, N))
    model = Model(np.column_stack([Z, np.arange(N) == picks[0, 0]]), (0, 1))
    keys, draws = np.arange(3, dtype=np.uint64), [[(X[rows],)] for rows in picks]

    def results(rows, draws, keys):
        design = Design.of_rows(N, GROUPS, None, None, model.take(rows))
        sample = Sample(len(keys), design, measure(draws, test.needs()))
        return test.results(sample, Randomness(99, keys, (7,), np.zeros(len(keys), int)))

    alone = [results(picks[t], draws[t : t + 1], keys[t : t + 1])[0] for t in range(3)]
    assert np.array(results(picks, draws, keys)) == pytest.approx(np.array(alone))


@pytest.mark.parametrize("estimator", ["biased", "unbiased"])
def test_an_adjusted_energy_is_on_the_scale_of_the_plain_one(estimator):
    plain = Design.of_groups([12, 12])
    adjusted = Design(plain.strata, plain.groups, None, Model(np.ones((N, 1))))
    first, second = (null_of("mmd", each, X, estimator=estimator) for each in (plain, adjusted))
    assert second.statistic(0) == pytest.approx(first.statistic(0))


@pytest.mark.parametrize(("problem", "name"), define.ON_DATA)
def test_every_statistic_takes_out_the_strata_or_refuses_them(problem, name):
    """The strata run against the effect, so a test that ignores them has a p-value near 1."""
    rng, strata = np.random.default_rng(1), np.arange(40) // 20
    groups = np.repeat([0, 1, 0, 1], [14, 6, 6, 14])
    x = rng.normal(size=(40, 2)) / 2 + (3 * groups - 7 * strata)[:, None]
    variables, design = (x,), Design.of_rows(40, groups, strata)
    if problem == "independence":
        y = groups[:, None] + rng.normal(size=(40, 2)) / 5
        variables, design = (x, y), Design.of_rows(40, None, strata)
    test = define.build(name)
    try:
        test.check(design)
    except InputError as error:
        assert "strata" in str(error) and not test.permutes
        return
    pvalue = test.evaluate(sample_of(test, design, *variables), define.randomness()).pvalue
    assert pvalue > 0.05 if name == "permdisp" else pvalue <= 0.05


@pytest.mark.parametrize("name", ["knn", "max_mean", "dcor"])
def test_other_statistics_see_residuals_from_the_strata(name):
    variables = (X, Y) if name == "dcor" else (X,)
    groups, r = None if name == "dcor" else GROUPS, np.eye(N) - hat(indicators(STRATA))
    found = null_of(name, Design.of_rows(N, groups, STRATA), *variables)
    expected = null_of(name, Design.of_rows(N, groups), *(r @ each for each in variables))
    assert found.statistic(0) == pytest.approx(expected.statistic(0))


@pytest.mark.parametrize("sizes", [(8, 16), (5, 9, 10)])
def test_permdisp_is_an_anova_of_distances_to_centroids(sizes):
    parts = np.split(X, np.cumsum(sizes)[:-1])
    distances = [
        np.linalg.norm(a - a.mean(axis=0), axis=1) * (1 - 1 / len(a)) ** -0.5 for a in parts
    ]
    null = null_of("permdisp", Design.of_groups(sizes), X)
    assert null.statistic(0) == pytest.approx(stats.f_oneway(*distances).statistic)


@pytest.mark.parametrize(
    ("name", "options"),
    [("permanova", {}), ("mmd", {}), ("dcor", {}), ("hsic", {"estimator": "biased"})],
)
def test_permuted_statistics_are_on_the_statistics_own_scale(name, options):
    design = Design.of_pairing(N) if name in ("dcor", "hsic") else Design.of_groups([9, 15])
    variables = (X, Y) if design.pairs_rows else (X,)
    null = null_of(name, design, *variables, permutations=3, **options)
    for value, order in zip(
        null.statistics(0), null.reference_set.arrangements.orders, strict=True
    ):
        moved = *variables[:-1], variables[-1][order]
        assert value == pytest.approx(null_of(name, design, *moved, **options).statistic(0))
