"""The largest correlation between a column of X and a column of Y."""

import functools
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.forms import Scorer, Trial
from hdpower.core.test import TESTS
from hdpower.statistics.coordinatewise import (
    OnColumnPairs,
    column_blocks,
    largest_products,
    reduced,
    standardised,
)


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
            return _over_all_pairs(x, y)
        loops = compiled.coordinates
        panels = [
            (loops.as_panels(x[:, k]), loops.as_panels(y[:, k])) for k in column_blocks(len(x.T))
        ]

        def values(orders: Integers) -> Floats:
            return reduced("max", (np.abs(loops.matched_products(*xy, orders)) for xy in panels))

        return Scorer(values, 1.0)


def _over_all_pairs(x: Floats, y: Floats) -> Scorer:
    def values(dtype: type, orders: Integers) -> Floats:
        if x.shape[1] < y.shape[1]:  # It is quicker to reorder the narrower one.
            return largest_products(y.astype(dtype), x.astype(dtype), np.argsort(orders), False)
        return largest_products(x.astype(dtype), y.astype(dtype), orders, False)

    rough = functools.partial(values, np.float32), (len(x) + 2) * 2.0**-24
    return Scorer(functools.partial(values, np.float64), 1.0, rough)
