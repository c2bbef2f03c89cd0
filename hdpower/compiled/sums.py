"""Single passes over long arrays."""

import numpy as np

from hdpower.arrays import Floats, Integers, Words
from hdpower.compiled.jit import jit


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
def centred_products(
    a: Floats, a_rows: Floats, b: Floats, b_rows: Floats
) -> tuple[float, float, float]:
    """Σ AB, Σ A² and Σ B² over pairs, where A_ij = a_ij − a_rows[i] − a_rows[j], and B alike."""
    ab = aa = bb = 0.0
    for i in range(len(a_rows)):
        for j in range(i):
            at = np.uint64(i * (i - 1) // 2 + j)
            first, second = a[at] - a_rows[i] - a_rows[j], b[at] - b_rows[i] - b_rows[j]
            ab += first * second
            aa += first * first
            bb += second * second
    return ab, aa, bb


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
