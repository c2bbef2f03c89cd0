"""Tests that count the edges of minimum spanning trees."""

import functools
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness, permuted
from hdpower.core.data import Sample, square
from hdpower.core.forms import Scorer, Trial, trials_of
from hdpower.core.test import CALIBRATIONS, TESTS, Calibration, calibration_option
from hdpower.options import Whole, option
from hdpower.statistics.asymptotic import require_independent_rows, z_test
from hdpower.statistics.graph import OnGraph

_DRAWN = 1000  # arrangements for the moments within strata
_NO_VARIANCE = 1e-12  # of the squared number of edges


def _trees_option(default: int) -> int:
    return option(
        default,
        Whole(1, 1000),
        "the number of trees, which share no edge; N rows in all allow (N − 1)/2",
    )


@TESTS.register("edge_count", "two_sample")
@dataclass(frozen=True)
class EdgeCount(OnGraph):
    """The share of the edges of k minimum spanning trees that lie within a group.

    That is 1 − R/|G|, where R of the |G| edges join two groups. Ties and clusters are as for `knn`.
    Reference: Friedman and Rafsky (1979), "Multivariate generalizations of the Wald-Wolfowitz and
    Smirnov two-sample tests".
    """

    k: int = _trees_option(1)
    calibration: str = calibration_option("normal")

    title = "edge count"

    def edges(self, lengths: Floats, size: int) -> Integers:
        return compiled.graphs.spanning_trees(square(lengths, size), min(self.k, (size - 1) // 2))

    def normal_pvalue(self, gaps: Floats, covariance: Floats, edges: int) -> float:
        """The p-value if the counts within groups, `gaps` above their means, are normal."""
        if covariance.sum() <= _NO_VARIANCE * edges**2:
            return 1.0
        return z_test(gaps.sum(), covariance.sum(), 0)[1]


@TESTS.register("generalized_edge_count", "two_sample")
@dataclass(frozen=True)
class GeneralizedEdgeCount(EdgeCount):
    """(R − μ)ᵀ Σ⁻¹ (R − μ), where R counts the edges of k minimum spanning trees in each group.

    μ and Σ are R's mean and covariance over all arrangements; with strata, over 1,000 drawn for
    the purpose. Ties and clusters are as for `knn`. References: Chen and Friedman (2017), "A new
    graph-based two-sample test for multivariate and object data"; for more groups, Song and Chen
    (2022), "New graph-based multi-sample tests for high-dimensional and non-Euclidean data".
    """

    k: int = _trees_option(5)

    title = "generalized edge count"

    def scorer(self, data: Trial) -> Scorer:
        design = data.design
        edges = self.graph(data)
        counts = functools.partial(compiled.graphs.within_counts, edges, groups=len(design.sizes))
        if design.strata.any():
            labels = permuted(design, _DRAWN, [int(data.rng.integers(2**63))]).labels
            # The observed arrangement comes first, and may count only as one of all that there are.
            drawn = counts(labels[int(len(labels) < design.count) :])
            means = drawn.mean(axis=0)
            covariance = np.cov(drawn.T, ddof=0)
        else:
            means, covariance = _moments(edges, design.sizes)
        whitening = _whitening(covariance, len(edges[0]))
        return Scorer(
            lambda labels: np.square((counts(labels) - means) @ whitening).sum(axis=1),
            float(design.size) ** 2,
        )

    def normal_pvalue(self, gaps: Floats, covariance: Floats, edges: int) -> float:
        from scipy.special import chdtrc

        scores = gaps @ _whitening(covariance, edges)
        return float(chdtrc(len(scores), scores @ scores)) if len(scores) else 1.0


def _whitening(covariance: Floats, edges: int) -> Floats:
    """A column for each direction in which the counts vary. With equal degrees, one does not."""
    variances, axes = np.linalg.eigh(covariance)
    varies = variances > _NO_VARIANCE * edges**2
    whitening: Floats = axes[:, varies] / np.sqrt(variances[varies])
    return whitening


def _normal(test: EdgeCount, sample: Sample, randomness: Randomness) -> Floats:
    """The asymptotic p-values of both tests, as their authors give them."""
    design = sample.design
    pvalues = []
    for data in trials_of(sample, randomness):
        edges = test.graph(data)
        means, covariance = _moments(edges, design.sizes)
        (counts,) = compiled.graphs.within_counts(edges, design.roles[None], len(design.sizes))
        pvalues.append(test.normal_pvalue(counts - means, covariance, len(edges[0])))
    return np.array(pvalues)


CALIBRATIONS["normal"] = Calibration(
    _normal, lambda _, design: require_independent_rows("`calibration: normal`", design), fewest=10
)


def _moments(edges: Integers, sizes: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The mean and covariance of the counts when any unit may be in any group.

    Two edges have 2, 3 or 4 units between them, which must all fall in the right groups.
    """
    n = np.array(sizes, float)
    total = float(sum(sizes))
    count = len(edges[0])
    degrees = np.bincount(edges.ravel())
    touching = float(degrees @ (degrees - 1))
    disjoint = count * (count - 1) - touching
    two = n * (n - 1) / (total * (total - 1))
    three = two * (n - 2) / (total - 2)
    products = disjoint * np.outer(two, n * (n - 1)) / ((total - 2) * (total - 3))
    np.fill_diagonal(products, count * two + three * (touching + disjoint * (n - 3) / (total - 3)))
    return count * two, products - np.outer(count * two, count * two)
