"""With no effect, every permutation test rejects at the level. The check is written once."""

import numpy as np
import pytest
from scipy import stats

import hdpower
from hdpower.core.arrangements import Randomness
from hdpower.core.data import Sample, measure
from hdpower.core.design import Design
from hdpower.families import FAMILIES
from hdpower.families.family import DIVERGENCE_KEYS
from hdpower.statistics import TESTS
from hdpower.statistics.graph import OnGraph

LEVEL = 0.05
BANDWIDTHS = ["d^0", "d^0.5", "d^1", "d^2", "median"]
CASES = [
    (name, problem)
    for name, entry in TESTS.items()
    for problem in entry.problems
    if entry.build().is_exact
]
GAUSSIAN = {"two_sample": "gaussian_mean", "independence": "gaussian_dependence"}


def counts_edges(name):
    """A count is a whole number, whose ties keep its test under the level."""
    return isinstance(TESTS[name].build(), OnGraph)


def variants(name):
    """The test at every bandwidth, with a Euclidean kernel and with the Laplace kernel."""
    options = TESTS[name].options
    if "bandwidth" not in options:
        return [name]
    key = "kernel" if "kernel" in options else "metric"
    return [name, {"statistic": name, key: ["gaussian", "laplace"], "bandwidth": BANDWIDTHS}]


def no_effect(family):
    count = {"pairs": 1} if "pairs" in FAMILIES[family].options else {}
    return {"family": family, DIVERGENCE_KEYS[FAMILIES[family].problems[0]]: 0} | count


def sizes(alternative, problem, tests, d, trials):
    groups = {"n": 26, "m": 20} if problem == "two_sample" else {"n": 16}
    study = {"alternative": alternative, "d": d, "tests": tests, "permutations": 99}
    return hdpower.run(study | groups | {"level": LEVEL, "trials": trials})


def assert_holds_level(table, exact=True):
    """Each row, and the total over the independent cells, with a false alarm rate under 1e-3."""
    trials = table["trials"].iloc[0]
    totals = table.groupby("d")["rejections"].mean()
    for counts, draws in ((table["rejections"], trials), ([totals.sum()], trials * len(totals))):
        low, high = stats.binom.interval(1 - 5e-4 / len(counts), draws, LEVEL)
        assert max(counts) <= high, table.to_string()
        assert min(counts) >= low or not exact, table.to_string()


@pytest.mark.parametrize(("name", "problem"), CASES)
def test_every_test_holds_its_level(name, problem):
    table = sizes(no_effect(GAUSSIAN[problem]), problem, variants(name), [1, 10, 200], 700)
    assert_holds_level(table, exact=not counts_edges(name))


@pytest.mark.parametrize("name", ["mmd", "hsic"])
def test_euclidean_kernels_hold_their_level_at_a_million_dimensions(name):
    (problem,), test = TESTS[name].problems, {"statistic": name, "bandwidth": BANDWIDTHS}
    assert_holds_level(sizes(no_effect(GAUSSIAN[problem]), problem, [test], [10**4, 10**6], 2000))


@pytest.mark.slow
@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "pilot"])
def test_every_test_holds_its_level_in_every_family(family):
    (problem,) = FAMILIES[family].problems
    tests = [
        test
        for name, fits in CASES
        if fits == problem and not counts_edges(name)
        for test in variants(name)
    ]
    d = [2 if family == "gaussian_blobs" else 1, 10, 100, 1000]
    assert_holds_level(sizes(no_effect(family), problem, tests, d, 2000))
    assert_holds_level(sizes(no_effect(family), problem, tests, [10**4], 600))


@pytest.mark.parametrize(("name", "problem"), [case for case in CASES if case[0] != "oracle"])
def test_tied_data_never_exceed_the_level(name, problem, tmp_path):
    sizes_taken = "n, m" if problem == "two_sample" else "n"
    rows_of_y = "m" if problem == "two_sample" else "n"
    (tmp_path / "coins.py").write_text(
        f"import hdpower\n@hdpower.family({problem!r})\ndef coins(rng, {sizes_taken}, d):\n"
        f"    return rng.random((n, d)) < 0.2, rng.random(({rows_of_y}, d)) < 0.2\n"
    )
    groups = {"n": 26, "m": 20} if problem == "two_sample" else {"n": 16}
    study = {"plugins": [tmp_path / "coins.py"], "alternative": "coins", "tests": [name]}
    table = hdpower.run(study | groups | {"d": [1, 3], "permutations": 99, "trials": 400})
    assert_holds_level(table, exact=False)
    assert np.any(table["rejections"])


STACK = 25


def noise(rng, rows):
    return rng.normal(size=(STACK, rows, 3))


def three_groups(rng):
    """Each design gives a stack of data sets, and its rows' groups, strata and clusters."""
    return noise(rng, 36), np.repeat([0, 1, 2], [7, 18, 11]), None, None


def strata(rng):
    """Sites lie far apart, and each has its own mix of the groups."""
    sites, groups = np.repeat([0, 1, 2], 20), np.repeat([0, 1, 0, 1, 0, 1], [16, 4, 9, 11, 5, 15])
    return 3 * sites[:, None] + noise(rng, 60), groups, sites, None


def pairs(rng):
    subjects = np.tile(np.arange(22), 2)
    return 3 * noise(rng, 22)[:, subjects] + noise(rng, 44), np.arange(44) < 22, subjects, None


def clusters(rng):
    """Subjects differ, and have from one to three visits."""
    subjects = np.repeat(np.arange(40), rng.integers(1, 4, 40))
    rows = 3 * noise(rng, 40)[:, subjects] + noise(rng, len(subjects))
    return rows, subjects < 21, None, subjects


def blocks(rng):
    """Each stretch of three rows is a random walk of its own."""
    walks = noise(rng, 120).reshape(STACK, 40, 3, 3).cumsum(axis=2).reshape(STACK, 120, 3)
    return walks, np.arange(120) < 60, None, np.arange(120) // 3


def rejections_under(draw, name, problem, trials, heeds_design=True):
    short_grid = {"bandwidths": 2} if "bandwidths" in TESTS[name].options else {}
    test, rng, count = TESTS[name].build(**short_grid), np.random.default_rng(0), 0
    for _ in range(trials // STACK):
        stack, groups, *nesting = draw(rng)
        has_groups = problem == "two_sample"
        draws = [[(z,) if has_groups else (z[:, :1], z[:, 1:])] for z in stack]
        design = Design.of_rows(
            len(groups), groups if has_groups else None, *nesting * heeds_design
        )
        own, of_sets = rng.integers(2**64, size=(2, STACK), dtype=np.uint64)
        randomness = Randomness(39, own, tuple(of_sets.tolist()), np.arange(STACK))
        count += test.outcomes(
            Sample(STACK, design, measure(draws, test.needs())), randomness, LEVEL
        ).sum()
    return count


UNDER_DESIGNS = [
    (draw, name, problem)
    for draw in (three_groups, strata, pairs, clusters, blocks)
    for name, problem in CASES
    if name != "oracle"
    and (
        draw is not three_groups
        or (problem == "two_sample" and TESTS[name].build().most_groups > 2)
    )
]


@pytest.mark.parametrize("trials", [300, pytest.param(4000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("draw", "name", "problem"), UNDER_DESIGNS)
def test_every_test_holds_its_level_under_every_design(draw, name, problem, trials):
    low, high = stats.binom.interval(1 - 1e-3 / len(UNDER_DESIGNS), trials, LEVEL)
    count = rejections_under(draw, name, problem, trials)
    print(f"size {draw.__name__} {name} {count / trials:.4f}")
    assert (0 if counts_edges(name) else low) <= count <= high


@pytest.mark.parametrize("draw", [strata, clusters, blocks])
@pytest.mark.parametrize(("name", "problem"), [("energy", "two_sample"), ("dcor", "independence")])
def test_ignoring_those_designs_would_not(draw, name, problem):
    assert rejections_under(draw, name, problem, 100, heeds_design=False) > stats.binom.isf(
        1e-3, 100, LEVEL
    )
