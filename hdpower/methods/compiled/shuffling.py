"""Uniformly random arrangements. The first one in each array is left as observed."""

import numpy as np

from hdpower.arrays import Integers
from hdpower.methods.compiled.jit import jit


@jit
def draw_labels(rng: np.random.Generator, n: int, labels: Integers) -> None:
    """Mark n random places in each row, by selection sampling (Knuth, Algorithm S)."""
    count, rows = labels.shape
    for b in range(1, count):
        wanted = n
        for i in range(rows):
            chosen = rng.random() * (rows - i) < wanted
            labels[b, i] = chosen
            wanted -= chosen


@jit
def draw_orders(rng: np.random.Generator, orders: Integers) -> None:
    """Shuffle each row (Fisher and Yates)."""
    count, rows = orders.shape
    for b in range(1, count):
        for i in range(1, rows):
            j = np.uint64(rng.random() * (i + 1))
            orders[b, i], orders[b, j] = orders[b, j], orders[b, i]
