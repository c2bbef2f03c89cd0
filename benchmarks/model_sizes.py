"""How often tests with covariates, unequal spreads or repeated measures reject a true null."""

import functools
import io
import subprocess

import numpy as np

from hdpower.core.arrangements import Randomness
from hdpower.core.data import Sample, measure
from hdpower.datasets.dataset import Column, Dataset
from hdpower.files.choices import Reading
from hdpower.hypotheses.hypothesis import hypotheses_of
from hdpower.statistics import TESTS

TRIALS = 2000
STACK = 20  # Trials that share their covariates or their missed visits
PERMUTATIONS = 99  # The level 0.05 is then attained exactly.


def dataset(values, columns, **roles):
    """A stack of data sets, and the first with its roles. Only columns of floats are numbers."""
    obs = {
        name: Column(each.astype(str).astype(object), each if each.dtype == float else None)
        for name, each in columns.items()
    }
    return values, Dataset("x", values[0], obs=obs, reading=Reading(**roles))


def rates(draw, tests, trials=TRIALS, formula=""):
    """The share of rejections of each test or, given a formula, of each of its terms."""
    rng, count = np.random.default_rng(0), 0
    for _ in range(trials // STACK):
        stack, first = draw(rng)
        variables = measure([[(x,)] for x in stack], tests[0].needs())
        keys = rng.integers(2**64, size=(2, STACK), dtype=np.uint64)
        randomness = Randomness(PERMUTATIONS, keys[0], tuple(keys[1].tolist()), np.arange(STACK))
        samples = [
            Sample(STACK, h.design, variables) for h in hypotheses_of(first, formula=formula)
        ]
        pvalues = [test.pvalues(sample, randomness) for test in tests for sample in samples]
        count += np.less_equal(pvalues, 0.05).sum(axis=1)
    return count / trials


def build(name, **options):
    return TESTS[name].build(**options)


def _shown(shares):
    return [f"{share:.3f}" for share in shares]


@functools.cache
def _trees():
    """vegan's counts of 225 tree species in 50 plots on Barro Colorado Island: 60% are zeros."""
    script = "data(BCI, package='vegan'); write.table(BCI, row.names=F, col.names=F)"
    return np.loadtxt(io.BytesIO(subprocess.check_output(["Rscript", "-e", script])))


def confounded(n, d, covariates, noise="Gaussian", curved=False, strength=1.5):
    """Two groups that the covariates predict well, in data that only the covariates affect."""

    def draw(rng):
        z = rng.normal(size=(n, covariates))
        liability = strength * z.sum(axis=1) / covariates**0.5 + rng.normal(size=n)
        causes = np.hstack([z, z**2 / 2, np.sin(2 * z)]) if curved else z
        effects = causes @ rng.normal(size=(STACK, causes.shape[1], d))
        if noise == "trees":
            plots = np.array([rng.permutation(_trees())[:n] for _ in range(STACK)])
            x = plots * np.exp(0.7 * effects / covariates**0.5)
            x /= x.sum(axis=2, keepdims=True)
        else:
            scales = (rng.chisquare(3, (STACK, n, 1)) / 3) ** -0.5 if noise == "t(3)" else 1
            x = effects + scales * rng.normal(size=(STACK, n, d))
        columns = {f"z{k}": each for k, each in enumerate(z.T)}
        groups = {"arm": liability > np.median(liability)}
        return dataset(x, columns | groups, group="arm", adjust=tuple(columns))

    return draw


def covariate_sizes():
    """`adjust`, where the covariates predict the group well and affect every coordinate."""
    yield "Data", "n", "d", "Covariates", "permanova", "energy", "mmd"
    for n, d, covariates, noise in [
        (40, 2, 2, "Gaussian"),
        (40, 50, 2, "Gaussian"),
        (20, 2000, 3, "Gaussian"),
        (40, 5000, 6, "Gaussian"),
        (40, 2, 2, "t(3)"),
        (40, 2000, 2, "t(3)"),
        (40, 225, 1, "trees"),
        (40, 225, 3, "trees"),
    ]:
        metric = "braycurtis" if noise == "trees" else "euclidean"
        tests = [build(name, metric=metric) for name in ("permanova", "energy", "mmd")]
        shares = rates(confounded(n, d, covariates, noise), tests)
        yield noise, str(n), f"{d:,}", str(covariates), *_shown(shares)


def curved_sizes():
    """The same, where the covariates' effects have squares and waves too."""
    yield "Effect", "n", "d", "Covariates", "permanova", "energy", "mmd"
    tests = [build(name) for name in ("permanova", "energy", "mmd")]
    for n, d, covariates, curved in [
        (200, 5, 1, False),
        (200, 5, 2, False),
        (40, 5, 1, True),
        (200, 5, 1, True),
        (200, 20, 2, True),
    ]:
        shares = rates(confounded(n, d, covariates, curved=curved), tests)
        yield "curved" if curved else "straight", str(n), str(d), str(covariates), *_shown(shares)


def unequal(sizes, spreads, d, skewed=False):
    """Groups with one centre."""
    groups = np.repeat(np.arange(len(sizes)), sizes)

    def draw(rng):
        shape = STACK, len(groups), d
        noise = rng.exponential(size=shape) - 1 if skewed else rng.normal(size=shape)
        return dataset(noise * np.take(spreads, groups)[:, None], {"arm": groups}, group="arm")

    return draw


def spread_sizes():
    """Equal centres. With equal spreads too, the last column is PERMDISP's size, not its power."""
    yield "Groups", "SDs", "d", "Data", "permanova", "location", "spread"
    tests = [build("permanova"), build("permanova", calibration="signs"), build("permdisp")]
    for sizes, spreads, d, skewed in [
        ((8, 40), (2, 1), 2, False),
        ((8, 40), (2, 1), 10, False),
        ((8, 40), (2, 1), 500, False),
        ((40, 8), (2, 1), 500, False),
        ((8, 12, 20, 30), (2, 1.5, 1, 1), 300, False),
        ((8, 40), (2, 1), 50, True),
        ((8, 40), (2, 1), 5, True),
        ((8, 40), (2, 1), 1, True),
        ((3, 30), (2, 1), 50, False),
        ((20, 20), (1, 1), 500, False),
        ((8, 40), (1, 1), 500, False),
        ((5, 5, 5, 5), (1, 1, 1, 1), 10, False),
    ]:
        shares = rates(unequal(sizes, spreads, d, skewed), tests)
        settings = (", ".join(map(str, each)) for each in (sizes, spreads))
        yield *settings, str(d), "skewed" if skewed else "Gaussian", *_shown(shares)


def repeated(subjects, d, visits=4, missed=0.2, treated=0.5, spread=1, effect=0):
    """Subjects with intercepts and slopes of their own, in two arms, who miss some later visits."""
    arms = np.arange(subjects) < treated * subjects

    def draw(rng):
        attends = rng.random((subjects, visits)) > missed
        attends[:, :2] = True
        subject, day = np.nonzero(attends)
        intercepts, slopes = rng.normal(size=(2, STACK, subjects, d))
        x = intercepts[:, subject] + (slopes + effect * arms[:, None])[:, subject] * day[:, None]
        x += rng.normal(size=x.shape)
        x *= np.where(arms[subject], spread, 1)[:, None]
        columns = {"arm": arms[subject], "day": day * 1.0, "subject": subject}
        return dataset(x, columns, cluster="subject", variables=("arm", "day"))

    return draw


def subject_sizes():
    """`arm * day` with `cluster`, for four visits. The last two are each missed by a fifth."""
    yield "Subjects", "SDs", "d", "Day as", "arm", "day", "arm:day"
    for arms, spread, d, day in [
        ((6, 6), 1, 2, "day"),
        ((6, 6), 1, 500, "day"),
        ((6, 6), 1, 20, "C(day)"),
        ((20, 20), 1, 20, "day"),
        ((8, 16), 2, 500, "day"),
        ((4, 4), 1, 20, "day"),
        ((3, 9), 2, 500, "day"),
        ((2, 10), 1, 20, "day"),
    ]:
        draw = repeated(sum(arms), d, treated=arms[0] / sum(arms), spread=spread)
        shares = rates(draw, [build("permanova")], formula=f"arm * {day}")
        kind = "a slope" if day == "day" else "labels"
        yield "{}, {}".format(*arms), f"{spread}, 1", str(d), kind, *_shown(shares)
