"""One trial of each rival test, beside a vectorised NumPy script for the same test."""

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import hdpower
from benchmarks.timing import typical

PERMUTATIONS = 999


def _distances(z, power=1):
    z = z - z.mean(axis=0)
    products = z @ z.T
    squares = np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 0)
    return squares if power == 2 else np.sqrt(squares)


def _kernel(z):
    squares = _distances(z, 2)
    return np.exp(-squares / np.median(squareform(squares, checks=False)))


def _splits(n, rng):
    in_x = np.tile(np.arange(2 * n) < n, (1 + PERMUTATIONS, 1))
    in_x[1:] = rng.permuted(in_x[1:], axis=1)
    return in_x


def _means(matrix, n, rng):
    """The mean within X, within Y and between them, for every split."""
    np.fill_diagonal(matrix, 0)
    in_x = _splits(n, rng).astype(float)
    xx, from_x = np.vecdot(in_x @ matrix, in_x), in_x @ matrix.sum(axis=1)
    yy = matrix.sum() - 2 * from_x + xx
    return xx / (n * (n - 1)), yy / (n * (n - 1)), (from_x - xx) / n**2


def _pvalue(values):
    return np.mean(values >= values[0])


def biswas_ghosh(x, y, rng):
    xx, yy, xy = _means(_distances(np.vstack([x, y])), len(x), rng)
    return _pvalue((xx - xy) ** 2 + (xy - yy) ** 2)


def gpk(x, y, rng):
    means = np.array(_means(_kernel(np.vstack([x, y])), len(x), rng)[:2])
    means -= means.mean(axis=1, keepdims=True)  # The drawn splits stand in for all of them.
    return _pvalue(np.vecdot(means, np.linalg.solve(np.cov(means), means), axis=0))


def ball_divergence(x, y, rng):
    n, in_x = len(x), np.ascontiguousarray(_splits(len(x), rng).T)
    signs, values = np.where(in_x, 1, -1).astype(np.float32), 0.0
    for centre, nearest in enumerate(np.argsort(_distances(np.vstack([x, y])))):
        gaps = signs[nearest].cumsum(axis=0) * (in_x[nearest] == in_x[centre])
        values += np.einsum("jb,jb->b", gaps, gaps)
    return _pvalue(values / n**4)


def ball_covariance(x, y, rng):
    n, values = len(x), []
    of_x, of_y = (squareform(pdist(z)).argsort().argsort().astype(np.int16) for z in (x, y))
    in_x = of_x[:, None, :] <= of_x[:, :, None]
    for order in [np.arange(n), *(rng.permutation(n) for _ in range(PERMUTATIONS))]:
        ranks = of_y[order][:, order]
        both = (in_x & (ranks[:, None, :] <= ranks[:, :, None])).sum(axis=2, dtype=np.int16)
        values.append(np.mean((both / n - (of_x + 1.0) * (ranks + 1.0) / n**2) ** 2))
    return _pvalue(np.array(values))


def hotelling(x, y, rng):
    (n, d), gap = x.shape, x.mean(axis=0) - y.mean(axis=0)
    residuals = np.vstack([x - x.mean(axis=0), y - y.mean(axis=0)])
    odds = n / 2 * gap @ np.linalg.solve(residuals.T @ residuals, gap)
    return stats.f.sf(odds * (2 * n - d - 1) / d, d, 2 * n - d - 1)


def cross_hsic(x, y, rng):
    half = len(x) // 2
    blocks = np.array([_kernel(z)[:half, half:] for z in (x, y)])
    blocks -= blocks.mean(axis=1, keepdims=True)
    blocks -= blocks.mean(axis=2, keepdims=True)
    terms = np.vecdot(*blocks)
    return stats.norm.sf(terms.mean() * (half - 2) / np.sqrt(terms.var() * (half - 1)))


_SMALL, _LARGE = (50, 20, 256), (500, 768, 4)
CASES = [
    *(
        (name, family, script, size)
        for name, family, script in [
            ("biswas_ghosh", "gaussian_mean", biswas_ghosh),
            ("gpk", "gaussian_mean", gpk),
            ("hotelling", "gaussian_mean", hotelling),
            ("cross_hsic", "gaussian_dependence", cross_hsic),
        ]
        for size in (_SMALL, _LARGE)
    ),
    ("ball", "gaussian_mean", ball_divergence, (50, 20, 64)),
    ("ball", "gaussian_mean", ball_divergence, (200, 768, 4)),
    ("ball", "gaussian_dependence", ball_covariance, (50, 20, 16)),
]


def rivals():
    """Milliseconds to draw and test one data set, with one labelling and 999 permutations."""
    yield "Test", "Family", "n, d", "NumPy", "hdpower", "Ratio"
    rng = np.random.default_rng(0)
    for name, family, script, (n, d, trials) in CASES:
        study = {"alternative": family, "tests": name, "n": n, "d": d, "relabel": False}

        def by_script(script=script, shape=(2, n, d)):
            return script(*rng.normal(size=shape), rng)

        def by_hdpower(study=study | {"trials": trials}):
            return hdpower.run(study, jobs=1)

        by_hdpower()  # to compile
        theirs, ours = typical(by_script, 0.3), typical(by_hdpower, 0.3) / trials
        times = (f"{1000 * seconds:.3g}" for seconds in (theirs, ours))
        yield name, family, f"{n}, {d}", *times, f"{theirs / ours:.1f}"
