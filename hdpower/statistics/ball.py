"""The ball divergence and the ball covariance, which use only the ranks of distances."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.data import Needs, square
from hdpower.core.design import Design
from hdpower.core.forms import Batched, Scorer, Trial
from hdpower.core.test import TESTS
from hdpower.errors import InputError
from hdpower.statistics.coordinatewise import refuse_hours
from hdpower.statistics.geometry import metric_option, needs_of, y_metric_option
from hdpower.statistics.graph import SAME_LENGTH, lengths_between_units

_STEPS_AN_HOUR = 2e14  # roughly, on one core


@TESTS.register("ball", "two_sample", "independence")
@dataclass(frozen=True)
class Ball(Batched):
    """The ball divergence of two groups, or the ball covariance of X and Y.

    Each two rows i and j give the closed ball about i that reaches j. The divergence is the mean
    over X's balls, plus that over Y's, of (X's share inside − Y's share inside)². The covariance is
    the mean over all i and j of (the share inside both X's ball and Y's − the product of the two
    shares)². References: Pan, Tian, Wang and Zhang (2018), "Ball divergence: nonparametric two
    sample test"; Pan, Wang, Zhang, Zhu and Zhu (2020), "Ball covariance: a generic measure of
    dependence in Banach space".
    """

    metric: str = metric_option()
    y_metric: str = y_metric_option()

    most_groups = 2

    def needs(self) -> Needs:
        return needs_of(self.metric, self.y_metric or self.metric)

    def check(self, design: Design) -> None:
        super().check(design)
        if self.y_metric and design.groups is not None:
            raise InputError("y_metric is for tests of independence. Remove it.", "y_metric")

    def check_widths(self, design: Design, widths: Sequence[int], permutations: int) -> None:
        if design.groups is None:
            hours = design.rows**2 * (200 + design.rows) * permutations / _STEPS_AN_HOUR
            advice = "fewer permutations, or dcor or hsic"
            refuse_hours(f"ball on {design.rows:,} rows", hours, advice, "n")

    def scorer(self, data: Trial) -> Scorer:
        design = data.design
        loops = compiled.balls
        if design.groups is not None:
            balls = _balls(square(lengths_between_units(data, self.metric), design.size))

            def divergences(labels: Integers) -> Floats:
                in_x = compiled.coordinates.as_bits(labels.T == 0)
                return loops.divergences(*balls, in_x, design.sizes[0])[: len(labels)]

            return Scorer(divergences, 2.0)
        nearest, counts = _balls(data.distances(self.y_metric or self.metric, 1))
        ranks = np.argsort(nearest, axis=1).astype(np.int32)
        of_y = ranks, np.take_along_axis(counts, ranks, axis=1)
        of_x = _balls(data.distances(self.metric))
        return Scorer(functools.partial(loops.covariances, *of_x, *of_y), 1 / 16)


def _balls(distances: Floats) -> tuple[Integers, Integers]:
    """Each row's others from the nearest on, and how many are in the ball that reaches each."""
    nearest = np.argsort(distances, axis=1)
    radii = np.sort(distances, axis=1)
    size = len(distances)
    grows = np.diff(radii, append=np.inf) > SAME_LENGTH * radii
    counts = np.where(grows, np.arange(1, size + 1, dtype=np.int32), size)
    counts = np.minimum.accumulate(counts[:, ::-1], axis=1)[:, ::-1]
    return nearest.astype(np.int32), np.ascontiguousarray(counts)
