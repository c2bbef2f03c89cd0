"""A semimetric on all pairs, held so that what varies between pairs keeps its digits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from hdpower import compiled
from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.data import triangle
from hdpower.core.design import Design
from hdpower.core.escalation import heaviest, tolerance_at

_FLOOR = -700.0  # Lower exponents underflow,
_NARROW_FLOOR = -300.0  # and so do products of two, which matters where most are that low.


@dataclass(frozen=True)
class Weights:
    """ρ = offset + scale · values, in each trial. A scale may underflow, the values do not."""

    values: Floats
    offsets: Floats
    scales: Floats
    means: Floats
    norms: Floats
    """The Euclidean norms of the values less their mean."""

    @staticmethod
    def of(values: Floats, offsets: Floats, scales: Floats) -> Weights:
        return Weights(values, offsets, scales, *compiled.sums.means_and_norms(values))

    @property
    def sign(self) -> float:
        """The sign that all the scales share."""
        return math.copysign(1.0, self.scales[0])

    @property
    def mean_rhos(self) -> Floats:
        return self.offsets + self.scales * self.means

    @cached_property
    def units(self) -> Floats:
        """What the centred values are divided by before they are rounded."""
        return np.where(self.norms > 0, self.norms, 1.0)

    @cached_property
    def levels(self) -> Floats:
        """Bounds on the norms of the values themselves, in those units."""
        return 1 + np.abs(self.means) * math.sqrt(self.values.shape[1]) / self.units


@dataclass(frozen=True, eq=False)
class Matrix:
    """In each trial ρ = raised or, given rates, 2 − 2 exp(−rate · raised), on pairs of `size`.

    `raised` holds the packed distances to the semimetric's power.
    """

    size: int
    raised: Floats
    rates: Floats | None = None

    @staticmethod
    def of_similarities(matrices: Iterable[Floats]) -> Matrix:
        """The semimetric whose energy distance is twice the unbiased MMD² of square matrices."""
        raised = np.array([triangle(each) for each in matrices])
        raised *= -2
        return Matrix(math.isqrt(2 * raised.shape[1]) + 1, raised)

    @cached_property
    def _smallest(self) -> Floats:
        smallest: Floats = self.raised.min(axis=1)
        return smallest

    @cached_property
    def _exponents(self) -> tuple[Floats, Floats]:
        """The kernel is exp(−least) for the closest pair, and about exp(−usual) for others."""
        if self.rates is None:
            return (np.zeros(len(self.raised)),) * 2
        some = self.raised[:, :: self.raised.shape[1] // 100 + 1]
        return self.rates * self._smallest, self.rates * some.sum(axis=1) / some.shape[1]

    @cached_property
    def _narrow(self) -> Bools:
        least, usual = self._exponents
        return usual - least > 20

    @property
    def is_narrow(self) -> bool:
        """Whether the closest pairs may outweigh the usual ones by more than float32 holds."""
        return self.rates is not None and bool(self._narrow.any())

    @cached_property
    def tolerances(self) -> Floats:
        """The share of its terms by which a comparison may differ and still tie."""
        return tolerance_at(self._exponents[0])

    @cached_property
    def weights(self) -> Weights:
        least, usual = self._exponents
        if self.rates is None:
            return Weights.of(self.raised, least, least + 1)
        # A wide kernel is 1 less a little, of which only that little varies.
        peaked = usual >= 1
        floors = np.where(self._narrow, _NARROW_FLOOR, _FLOOR)
        origins = self._smallest * peaked
        less = np.where(peaked, 0.0, 1.0)
        values = compiled.elementary.decays(self.raised, origins, self.rates, floors, less)
        return Weights.of(values, 2 - 2 * less, -2 * np.exp(-least * peaked))

    def heaviest(self, count: int) -> tuple[Integers, Integers, Floats]:
        """The closest pairs (i, j), and their log kernel values over the largest, then a bound."""
        assert self.rates is not None
        places, logs = heaviest(
            (self._smallest[:, None] - self.raised) * self.rates[:, None], count
        )
        i = (0.5 + np.sqrt(2 * places + 0.25)).astype(np.intp)
        return i, places - i * (i - 1) // 2, logs

    def kernel_norms(self) -> Floats:
        """√Σ_{i>j} k_ij² in units of |scale| / 2, for a kernel with a bandwidth."""
        weights = self.weights
        means = weights.means + (1 - weights.offsets / 2)
        norms: Floats = np.hypot(weights.norms, math.sqrt(self.raised.shape[1]) * means)
        return norms

    def between_units(self, design: Design, centroids: bool = False) -> Matrix:
        """The mean of ρ between the rows of each two clusters, which makes each cluster one unit.

        With `centroids`, half the mean within each of the two is taken off. That leaves the
        semimetric between their centroids, and no unbiased statistic sees the difference.
        """
        if design.units is None:
            return self
        units = design.units.astype(np.uint32)
        means = []
        for trial, raised in enumerate(self.raised):
            if self.rates is None:
                mean = _block_means(raised, units)
            elif centroids:
                mean = _block_means(-2 * _less_one(raised, self.rates[trial]), units)
            else:  # The raised distance whose kernel is the mean kernel, without underflow
                rate = self.rates[trial]
                excess = raised.copy()
                least = np.full((design.size, design.size), np.inf)
                compiled.sums.take_least_by_units(excess, units, least)
                mean = np.minimum(least, least.T)
                mean -= np.log1p(_block_means(_less_one(excess, rate), units)) / rate
            means.append(triangle(mean - mean.diagonal() if centroids else mean))
        return Matrix(design.size, np.array(means), None if centroids else self.rates)


def _less_one(raised: Floats, rate: float) -> Floats:
    """exp(−rate · raised) − 1."""
    (values,) = compiled.elementary.decays(raised[None], *np.array([[0], [rate], [_FLOOR], [1]]))
    return cast(Floats, values)


def _block_means(packed: Floats, units: Integers) -> Floats:
    """The mean between each two units' rows, with 0 for a row and itself."""
    sizes = np.bincount(units)
    sums = np.zeros((len(sizes), len(sizes)))
    compiled.sums.add_by_units(packed, units, sums)
    means: Floats = (sums + sums.T) / np.outer(sizes, sizes)
    return means
