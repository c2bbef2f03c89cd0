"""Tests on a graph of the pooled units, of which the nearest-neighbour test is the simplest."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.data import Needs
from hdpower.core.forms import Batched, Scorer, Trial
from hdpower.core.matrix import Matrix
from hdpower.core.test import TESTS
from hdpower.options import Whole, option
from hdpower.statistics.geometry import metric_option, needs_of

SAME_LENGTH = 2.0**-36  # far more than a distance's rounding error, and far less than its precision


def lengths_between_units(data: Trial, metric: str) -> Floats:
    """An increasing function of the packed distances. Clusters have the mean over their rows."""
    design = data.design
    distances = data.sample.variables[0].distances(metric)
    lengths: Floats = distances.raw[data.trial]
    if design.units is not None:
        rows = Matrix(design.rows, lengths[None] ** (1 / distances.power))
        lengths = rows.between_units(design).raised[0]
    return lengths


@dataclass(frozen=True)
class OnGraph(Batched):
    """The share of a graph's edges that lie within groups. No arrangement changes the graph."""

    metric: str = metric_option()

    @abstractmethod
    def edges(self, lengths: Floats, size: int) -> Integers:
        """Both ends of each edge, from the packed distances between units, none of them tied."""

    def needs(self) -> Needs:
        return needs_of(self.metric)

    def graph(self, data: Trial) -> Integers:
        """The edges. Ties are broken at random, since the rows' order would favour their groups."""
        lengths = lengths_between_units(data, self.metric)
        if lengths.min() == lengths.max():  # Any graph would be chance alone.
            return np.empty((2, 0), np.intp)
        jittered = data.rng.random(len(lengths))
        jittered *= lengths * SAME_LENGTH + 1e-200
        jittered += lengths
        return self.edges(jittered, data.design.size)

    def scorer(self, data: Trial) -> Scorer:
        edges = self.graph(data)
        groups = len(data.design.sizes)

        def shares(labels: Integers) -> Floats:
            counts = compiled.graphs.within_counts(edges, labels, groups).sum(axis=1)
            return np.asarray(counts / max(len(edges[0]), 1))

        return Scorer(shares, 1.0)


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
