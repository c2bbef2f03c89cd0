"""The largest correlation between a column of X and a column of Y."""

import functools
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.arrays import AnyArray, Floats, Integers
from hdpower.core.forms import Scorer, Trial
from hdpower.core.test import TESTS
from hdpower.statistics.coordinatewise import (
    WIDTH,
    OnColumnPairs,
    column_blocks,
    reduced,
    standardised,
)

_AT_ONCE = 2**17  # entries in one matrix product


@TESTS.register("max_correlation", "independence")
@dataclass(frozen=True)
class MaxCorrelation(OnColumnPairs):
    """The largest absolute Pearson correlation over the covered pairs of columns.

    Each pair costs n steps a permutation. Reference: Westfall and Young (1993),
    "Resampling-based multiple testing".
    """

    compares_means = True
    steps_an_hour = 5e13

    def scorer(self, data: Trial) -> Scorer:
        matched = self.is_matched(data)
        x, y = (standardised(data.points(variable)) for variable in (0, 1))
        if not matched:
            rough = functools.partial(_over_all_pairs, x.astype(np.float32), y.astype(np.float32))
            error = (len(x) + 2) * 2.0**-24
            return Scorer(functools.partial(_over_all_pairs, x, y), 1.0, (rough, error))
        loops = compiled.coordinates
        panels = [
            (loops.as_panels(x[:, k]), loops.as_panels(y[:, k])) for k in column_blocks(len(x.T))
        ]

        def values(orders: Integers) -> Floats:
            return reduced("max", (np.abs(loops.matched_products(*xy, orders)) for xy in panels))

        return Scorer(values, 1.0)


def _over_all_pairs(x: AnyArray, y: AnyArray, orders: Integers) -> Floats:
    """The narrower variable is reordered, and several orders of it share one matrix product."""
    if x.shape[1] < y.shape[1]:
        return _over_all_pairs(y, x, np.argsort(orders))
    largest = np.zeros(len(orders))
    for of_y in column_blocks(y.shape[1]):
        columns = y[:, of_y].copy()
        step = 1 + _AT_ONCE // (columns.shape[1] * max(len(x), min(x.shape[1], WIDTH)))
        for first in range(0, len(orders), step):
            reordered = columns.take(orders[first : first + step].T, axis=0).reshape(len(x), -1)
            so_far = largest[first : first + step]
            for of_x in column_blocks(x.shape[1]):
                products = (reordered.T @ x[:, of_x]).reshape(len(so_far), -1)
                np.max([so_far, products.max(axis=1), -products.min(axis=1)], axis=0, out=so_far)
    return largest
