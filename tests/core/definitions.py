"""Every statistic, straight from its definition, and a way to run the real ones beside them.

`energy` and `dcov` take matrices of floats, Fractions or Decimals alike.
"""

import itertools
import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import logsumexp

from hdpower.core.arrangements import Randomness
from hdpower.core.data import Sample, measure
from hdpower.core.design import Design
from hdpower.core.forms import Trial
from hdpower.core.rule import rejection_limit
from hdpower.statistics import TESTS, linear

KERNELS = {
    "gaussian": ("euclidean", 2),
    "laplace": ("cityblock", 1),
    "exponential": ("euclidean", 1),
}
ON_DATA = [
    (problem, name)
    for name, entry in TESTS.items()
    for problem in entry.problems
    if not entry.build().needs().log_ratios
]
"""Every built-in test that runs on data alone."""
PERMUTING = [(problem, name) for problem, name in ON_DATA if TESTS[name].build().is_exact]


def build(name, **options):
    return TESTS[name].build(**TESTS[name].parse(options))


def prepare(name, x, y, permutations=99, seed=0, **options):
    """The package's evidence for a test of x and y, and the arrangements that it uses."""
    test, paired = build(name, **options), TESTS[name].problems == ("independence",)
    x, y = (np.asarray(rows, float).reshape(len(rows), -1) for rows in (x, y))
    design = Design.of_pairing(len(x)) if paired else Design.of_groups([len(x), len(y)])
    sample = Sample(
        1, design, measure([[(x, y) if paired else (np.vstack([x, y]),)]], test.needs())
    )
    null_distribution = test.null_distribution(sample, randomness(permutations, seed))
    return null_distribution, null_distribution.reference_set.arrangements


def randomness(permutations=99, seed=0):
    return Randomness.of(np.random.default_rng(seed), permutations)


def rejects(null_distribution, arrangements, level):
    return null_distribution.rejections(
        rejection_limit(level, null_distribution.reference_set.permutations)
    ).item()


def p_value(null_distribution):
    return (1 + null_distribution.reaching()[0]) / (
        1 + null_distribution.reference_set.permutations
    )


def draw(kind, rows, d, seed):
    """Standard normal rows, or rows of the values 0, 1 and 2."""
    rng = np.random.default_rng(seed)
    return rng.integers(3, size=(rows, d)) * 1.0 if kind == "tied" else rng.normal(size=(rows, d))


def waves():
    """Fixed data on which other packages were run: two groups, of 12 and 18 rows."""
    z = np.sin(np.arange(1, 31)[:, None] ** 2 * np.arange(1, 5) ** 0.5)
    return np.vstack([z[:12], 1.3 * z[12:] + 0.3])


def margin(rate, trials):
    """Four standard errors of an estimated rate."""
    return 4 * math.sqrt(rate * (1 - rate) / trials)


def share_reaching(values, slack=1e-11):
    """The permutation p-value, given the observed value and then the others."""
    return sum(value >= values[0] - slack for value in values) / len(values)


def median(points, metric):
    distances = pdist(points, metric)
    return np.median(distances) or np.median(distances[distances > 0])


def gram(points, kernel, gamma=None):
    metric, power = KERNELS[kernel]
    return np.exp(-((cdist(points, points, metric) / (gamma or median(points, metric))) ** power))


def precise_gram(points, kernel, gamma):
    """Kernel values to 30 digits each, with no underflow."""
    metric, power = KERNELS[kernel]
    exponents = (cdist(points, points, metric) / gamma) ** power
    with localcontext(prec=30):
        return np.frompyfunc(lambda exponent: Decimal(-exponent).exp(), 1, 1)(exponents)


def exact_manhattan(points):
    """The distances between rows, taking each number as the decimal that it prints as."""
    z = np.frompyfunc(lambda value: Fraction(str(value)), 1, 1)(np.asarray(points))
    z = z.reshape(len(z), -1)
    return np.abs(z[:, None] - z).sum(axis=2)


def energy(rho, in_x, biased):
    in_x = np.asarray(in_x, bool)

    def within(rows):
        block, size = rho[np.ix_(rows, rows)], int(rows.sum())
        return block.sum() / size**2 if biased else _hollow(block).sum() / (size * (size - 1))

    between = rho[np.ix_(in_x, ~in_x)]
    return 2 * between.sum() / between.size - within(in_x) - within(~in_x)


def mmd(k, in_x, biased):
    return -energy(k, in_x, biased)


def _hollow(matrix):
    return matrix - np.diag(np.diag(matrix))


def centre(a, biased):
    """Double centring, or the U-centring of Székely and Rizzo (2014)."""
    n = len(a)
    if biased:
        return a - a.sum(0) / n - a.sum(1)[:, None] / n + a.sum() / n**2
    a = _hollow(a)
    return _hollow(a - (a.sum(0) + a.sum(1)[:, None]) / (n - 2) + a.sum() / ((n - 1) * (n - 2)))


def dcovs(a, b, orders, biased):
    """dCov² of two distance matrices, or HSIC of two kernel matrices, for each order of b."""
    n, a, b = len(a), centre(a, biased), centre(b, biased)
    return [(a * b[np.ix_(o, o)]).sum() / (n**2 if biased else n * (n - 3)) for o in orders]


def dcov(a, b, biased):
    return dcovs(a, b, [range(len(a))], biased)[0]


def dcor(a, b, biased):
    return float(dcov(a, b, biased)) / math.sqrt(dcov(a, a, biased) * dcov(b, b, biased))


def all_splits(n, m):
    places = itertools.combinations(range(n + m), n)
    return [np.isin(np.arange(n + m), chosen) for chosen in places]


def gram_grid(points, count, kinds=("gaussian", "laplace"), extremes=False):
    """Kernel matrices from twice a high quantile of the distances to half a low one."""
    for kernel in kinds:
        distances = pdist(points, KERNELS[kernel][0])
        low, high = np.quantile(distances[distances > 0], (0.05, 0.95))
        if extremes:
            low, high = (low if distances.min() < low / 8 else distances.min()), distances.max()
        yield from (gram(points, kernel, gamma) for gamma in np.geomspace(2 * high, low / 2, count))


def fuse_grid(points, count):
    """The kernel matrices of the code of Biggs, Schrab and Gretton."""
    for metric in "euclidean", "cityblock":
        r = cdist(points, points, metric)
        ranked = np.sort([each or median(points, metric) for each in r[np.triu_indices(len(r))]])
        low, high = ranked[int(0.05 * len(ranked))], ranked[int(0.95 * len(ranked))]
        for gamma in np.linspace(low / 2, 2 * high, count):
            yield np.exp(
                -((r / gamma) ** 2) / 2 if metric == "euclidean" else -(2**0.5) * r / gamma
            )


def aggregate(table, slack=1e-13):
    """The statistic and p-value of an aggregated test, from values at [kernel, arrangement]."""
    table = np.asarray(table)
    p = (table[:, None, :] >= table[:, :, None] - slack).mean(axis=2)
    best = list(zip(p.min(axis=0), p.argmin(axis=0), strict=True))
    return -math.log(best[0][0]), np.mean([other <= best[0] for other in best])


def fuse(grams, in_x, power):
    smaller = min(int(in_x.sum()), len(in_x) - int(in_x.sum()))
    pairs = smaller * (smaller - 1)
    scores = [mmd(k, in_x, False) / np.sqrt((_hollow(k) ** 2).sum() / pairs) for k in grams]
    return (logsumexp(pairs**power * np.array(scores)) - math.log(len(grams))) / pairs**power


def linear_mmds(k, n, swaps, seed=0):
    """Linear-time MMD² under each column of `swaps`, from the pooled kernel matrix."""
    sample = Sample(1, Design.of_groups([n, len(k) - n]), ())
    blocks = linear._units_in_blocks(Trial(sample, randomness(seed=seed), 0))
    assert blocks.size == len(np.unique(blocks)) == min(n, len(k) - n) // 2 * 4
    assert blocks[:, :2].max() < n <= blocks[:, 2:].min()
    values = []
    for words in swaps.T:
        terms = []
        for block, (x, x2, y, y2) in enumerate(blocks):
            if int(words[block // 64]) >> block % 64 & 1:
                x, y = y, x
            terms.append(k[x, x2] + k[y, y2] - k[x, y2] - k[x2, y])
        values.append(sum(terms) / len(terms))
    return values
