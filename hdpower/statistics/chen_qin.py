"""Chen and Qin's test of equal means."""

import math
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.arrangements import Randomness
from hdpower.core.data import Needs, Sample, square
from hdpower.core.design import Design
from hdpower.core.test import TESTS
from hdpower.statistics.asymptotic import Asymptotic, z_test
from hdpower.statistics.geometry import metric_option, needs_of


@TESTS.register("chen_qin", "two_sample")
@dataclass(frozen=True)
class ChenQin(Asymptotic):
    """The unbiased estimate of ‖μ_X − μ_Y‖² over its standard error, against the normal law.

    Its variance is 2 tr Σ_X²/(n(n − 1)) + 2 tr Σ_Y²/(m(m − 1)) + 4 tr Σ_XΣ_Y/(nm), so the
    covariances may differ. The authors' estimates of the traces grow with the data's distance from
    the origin, which is put at the pooled mean. Reference: Chen and Qin (2010), "A two-sample test
    for high-dimensional data with applications to gene-set testing".
    """

    metric: str = metric_option()

    title = "Chen–Qin"
    assumes = "a null distribution that holds for many rows and many weakly correlated columns"
    fewest_for_pvalue = 20
    compares_means = True
    most_resampled = math.inf

    def needs(self) -> Needs:
        return needs_of(self.metric)

    def results(self, sample: Sample, randomness: Randomness) -> list[tuple[float, float]]:
        squares = sample.variables[0].distances(self.metric).raised(2)
        return [_result(each, sample.design) for each in squares]


def _result(squares: Floats, design: Design) -> tuple[float, float]:
    """The statistic and its p-value, from one trial's packed squared distances."""
    products = square(squares / -2, design.rows)
    magnitude = -float(products.min())
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    np.fill_diagonal(products, 0)
    (x, y), (n, m) = design.members, design.sizes
    xx, yy, xy = products[x][:, x], products[y][:, y], products[x][:, y]
    value = xx.sum() / (n * (n - 1)) + yy.sum() / (m * (m - 1)) - 2 * xy.mean()
    # A row less the mean of the others is n/(n − 1) times that row less the mean of all.
    crossed = np.vdot(xy - xy.mean(axis=0), xy - xy.mean(axis=1, keepdims=True))
    variance = _own_variance(xx) + _own_variance(yy) + 4 * crossed / (n * m * (n - 1) * (m - 1))
    return z_test(value, variance, magnitude)


def _own_variance(products: Floats) -> float:
    """2 tr Σ²/(n(n − 1)), from a sample's inner products with a diagonal of 0."""
    n = len(products)
    # Row j times (row k less the mean of the rows other than j and k)
    terms = products - (products.sum(axis=1, keepdims=True) - products) / (n - 2)
    np.fill_diagonal(terms, 0)
    return 2 * float(np.einsum("jk,kj", terms, terms)) / (n * (n - 1)) ** 2
