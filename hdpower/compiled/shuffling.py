"""Uniformly random arrangements, from rows of uniform numbers."""

import numpy as np

from hdpower.arrays import Floats, Integers, Words
from hdpower.compiled.jit import jit


@jit
def draw_splits(uniforms: Floats, n: int, m: int, first: int, words: Words) -> None:
    """Set the bits of n rows in splits from `first` on. The smaller group is drawn (Floyd)."""
    count, fewer = uniforms.shape
    one = np.uint64(1)
    for k in range(fewer):  # Splits take turns, so that no step waits for the one before.
        last = n + m - fewer + k
        for b in range(count):
            split, row = np.uint64(first + b), np.int64(uniforms[b, k] * (last + 1))
            word, bit = np.uint64(row >> 6), np.uint64(row & 63)
            is_taken = words[word, split] >> bit & one
            words[word, split] |= one << bit
            words[np.uint64(last >> 6), split] |= is_taken << np.uint64(last & 63)
    for place in range(len(words) if m < n else 0):
        for b in range(first, first + count):
            words[place, b] ^= _low_bits(n + m - 64 * place)


@jit
def _low_bits(count: int) -> np.uint64:
    return ~np.uint64(0) >> np.uint64(max(64 - count, 0)) if count > 0 else np.uint64(0)


@jit
def draw_orders(uniforms: Floats, first: int, orders: Integers) -> None:
    """Fill the orders from `first` on (Fisher and Yates, inside out)."""
    count, rows = uniforms.shape
    for b in range(first, first + count):
        for i in range(rows):
            j = np.uint64(uniforms[b - first, i] * (i + 1))
            orders[b, i] = orders[b, j]
            orders[b, j] = i
