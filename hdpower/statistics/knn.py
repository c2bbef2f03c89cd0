"""The nearest-neighbour test."""

from dataclasses import dataclass

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.test import TESTS
from hdpower.options import Whole, option
from hdpower.statistics.graph import OnGraph


@TESTS.register("knn", "two_sample")
@dataclass(frozen=True)
class Knn(OnGraph):
    """The share of every row's k nearest neighbours that are in its own group.

    Ties among distances are broken at random. Clusters enter by the mean distance between their
    rows. References: Schilling (1986), "Multivariate two-sample tests based on nearest neighbors";
    Henze (1988), "A multivariate two-sample test based on the number of nearest neighbor type
    coincidences".
    """

    k: int = option(5, Whole(1, 1000), "the number of neighbours; N rows in all allow N − 2")

    title = "k-NN"

    def edges(self, lengths: Floats, size: int) -> Integers:
        return compiled.graphs.nearest(lengths, size, min(self.k, size - 2))
