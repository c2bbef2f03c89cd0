"""Single passes over stacks of arrays. Most are packed triangles, one in each row."""

from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers, Words
from hdpower.compiled.jit import inlined, jit

_BAND = 32  # columns at a time, whose rows in the transpose stay in the cache


@inlined
def place_of(i: Any, j: Any) -> Any:
    """Where the pair of two different rows lies in a packed triangle."""
    high, low = np.int64(max(i, j)), np.int64(min(i, j))
    return np.uint64(high * (high - 1) // 2 + low)


def means_and_norms(packed: Floats) -> Floats:
    """The mean of each triangle, and the Euclidean norm of its values less that mean."""
    found = np.empty((2, len(packed)))
    _moments(packed, found)
    return found


@jit
def _moments(packed: Floats, found: Floats) -> None:
    count = packed.shape[1]
    for t in range(len(packed)):
        origin = packed[t, 0]  # Sums about any one of the values do not cancel.
        first = second = 0.0
        for k in range(count):
            first += packed[t, k] - origin
            second += (packed[t, k] - origin) * (packed[t, k] - origin)
        squares = second - first * first / count
        found[0, t], found[1, t] = origin + first / count, squares**0.5 if squares > 0 else 0.0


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
def add_row_sums(packed: Floats, centres: Floats, sums: Floats) -> None:
    """Add the row sums of each symmetric matrix packed − centre, without its diagonal."""
    for t in range(len(packed)):
        centre = centres[t]
        for i in range(sums.shape[1]):
            mine = 0.0
            for j in range(i):
                value = packed[t, np.uint64(i * (i - 1) // 2 + j)] - centre
                mine += value
                sums[t, j] += value
            sums[t, i] += mine


@jit
def unpack(packed: Floats, square: Floats) -> None:
    """Fill a symmetric matrix, but for its diagonal, from one triangle."""
    for left in range(0, len(square), _BAND):
        for i in range(left, len(square)):
            for j in range(left, min(left + _BAND, i)):
                square[i, j] = square[j, i] = packed[np.uint64(i * (i - 1) // 2 + j)]


@jit
def pack(square: Floats, packed: Floats) -> None:
    """Fill one triangle with the mean of a matrix and its transpose."""
    for left in range(0, len(square), _BAND):
        for i in range(left, len(square)):
            for j in range(left, min(left + _BAND, i)):
                packed[np.uint64(i * (i - 1) // 2 + j)] = (square[i, j] + square[j, i]) / 2


@jit
def add_by_units(packed: Floats, units: Integers, sums: Floats) -> None:
    """Add the value of each pair of rows i > j to sums[units[i], units[j]]."""
    for i in range(len(units)):
        for j in range(i):
            sums[units[i], units[j]] += packed[np.uint64(i * (i - 1) // 2 + j)]


@jit
def take_least_by_units(packed: Floats, units: Integers, least: Floats) -> None:
    """Lower `least` to the smallest value between each two units, and take that from them all."""
    for i in range(len(units)):
        for j in range(i):
            at = max(units[i], units[j]), min(units[i], units[j])
            least[at] = min(least[at], packed[np.uint64(i * (i - 1) // 2 + j)])
    for i in range(len(units)):
        for j in range(i):
            at = max(units[i], units[j]), min(units[i], units[j])
            packed[np.uint64(i * (i - 1) // 2 + j)] -= least[at]


@jit
def divide_by_totals(packed: Floats, totals: Floats) -> None:
    """Divide the value of each pair by the sum of its two rows' totals."""
    for t in range(len(packed)):
        for i in range(totals.shape[1]):
            for j in range(i):
                packed[t, np.uint64(i * (i - 1) // 2 + j)] /= totals[t, i] + totals[t, j]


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


@jit
def interaction_norms(matrices: Floats) -> Floats:
    """The Frobenius norm of each square matrix less its row and column effects."""
    count, size, _ = matrices.shape
    norms, columns = np.empty(count), np.empty(size)
    for t in range(count):
        for j in range(size):
            columns[j] = 0.0
        squares = 0.0
        for i in range(size):
            mean = 0.0
            for j in range(size):
                mean += matrices[t, i, j] / size
            for j in range(size):
                value = matrices[t, i, j] - mean
                columns[j] += value
                squares += value * value
        for j in range(size):
            squares -= columns[j] * columns[j] / size
        norms[t] = squares**0.5 if squares > 0 else 0.0
    return norms


@jit
def squash(values: Floats, mean: float) -> None:
    """Move each row to this mean, take x/√(4 + x²), which is near tanh(x/2), and centre that."""
    count = values.shape[1]
    for t in range(len(values)):
        before = after = 0.0
        for i in range(count):
            before += values[t, i]
        for i in range(count):
            x = values[t, i] - (before / count - mean)
            values[t, i] = x / np.sqrt(4 + x * x)
            after += values[t, i]
        for i in range(count):
            values[t, i] -= after / count
