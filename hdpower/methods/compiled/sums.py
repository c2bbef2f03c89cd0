"""Single passes over long arrays."""

import numpy as np

from hdpower.arrays import Floats, Integers, Words
from hdpower.methods.compiled.jit import jit


@jit
def mean_and_norm(values: Floats) -> tuple[float, float]:
    """The mean, and the Euclidean norm of the values less their mean."""
    origin = values[0]  # Sums about any one of the values do not cancel.
    first = second = 0.0
    for k in range(len(values)):
        first += values[k] - origin
        second += (values[k] - origin) * (values[k] - origin)
    return origin + first / len(values), np.sqrt(max(second - first * first / len(values), 0.0))


@jit
def centred_product(a: Floats, a_centre: float, b: Floats, b_centre: float) -> float:
    """Σ (a − a_centre)(b − b_centre)."""
    product = 0.0
    for k in range(len(a)):
        product += (a[k] - a_centre) * (b[k] - b_centre)
    return product


@jit
def add_row_sums(packed: Floats, centre: float, sums: Floats) -> None:
    """Add the row sums of the symmetric matrix packed − centre, without its diagonal."""
    for i in range(len(sums)):
        mine = 0.0
        for j in range(i):
            value = packed[np.uint64(i * (i - 1) // 2 + j)] - centre
            mine += value
            sums[j] += value
        sums[i] += mine


@jit
def subset_sums(values: Floats, words: Words, picks: Integers) -> Floats:
    """For each picked column of `words`, the sum of the values whose bits are set."""
    sums = np.zeros(len(picks))
    for word in range(len(words)):
        for p in range(len(picks)):
            bits = words[word, picks[p]]
            subtotal = 0.0
            for k in range(min(64, len(values) - 64 * word)):
                value = values[np.uint64(64 * word + k)]
                subtotal += value if bits >> np.uint64(k) & np.uint64(1) else 0.0
            sums[p] += subtotal
    return sums
