"""Compare an arrangement with the observed one through only the terms in which they differ."""

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.compiled.jit import jit


@jit
def quadratic_change(packed: Floats, observed: Floats, other: Floats) -> tuple[float, float]:
    """The change in Σ_{i>j} u_i u_j w_ij between two vectors u, and the size of its terms."""
    change = size = 0.0
    for i in range(len(observed)):
        row_change = row_size = 0.0
        for j in range(i):
            weight = packed[np.uint64(i * (i - 1) // 2 + j)]
            term = (other[i] * other[j] - observed[i] * observed[j]) * weight
            row_change += term
            row_size += abs(term)
        change += row_change
        size += row_size
    return change, size


@jit
def trace_change(
    a: Floats, origin: float, a_sums: Floats, b: Floats, c: float, order: Integers
) -> tuple[float, float]:
    """The change in the trace form when b's rows are reordered, and the size of its terms.

    `a_sums` are the row sums of a less its origin. The size adds up how far each term would move
    if both of its factors were off by their own magnitude. The changes in b's row sums are added
    up entry by entry, since the sums themselves may have absorbed the entries that decide.
    """
    change = size = 0.0
    rows = len(order)
    shifts, spans = np.zeros(rows), np.zeros(rows)
    for i in range(rows):
        row_change = row_size = row_shift = row_span = 0.0
        for j in range(i):
            high, low = np.int64(max(order[i], order[j])), np.int64(min(order[i], order[j]))
            at = np.uint64(i * (i - 1) // 2 + j)
            old, new = b[at], b[np.uint64(high * (high - 1) // 2 + low)]
            shift, span = new - old, (abs(old) + abs(new)) * (new != old)
            row_change += (a[at] - origin) * shift
            row_size += abs(a[at] - origin) * span + abs(a[at] * shift)
            row_shift += shift
            row_span += span
            shifts[j] += shift
            spans[j] += span
        shifts[i], spans[i] = row_shift, row_span
        change += 2 * row_change
        size += 2 * row_size
    for i in range(rows):
        if order[i] != i:
            change -= c * a_sums[i] * shifts[i]
            size += c * (abs(a_sums[i]) * spans[i])
            size += c * abs((a_sums[i] + (rows - 1) * origin) * shifts[i])
    return change, size


@jit
def walk_down(
    changes: Floats, ratios: Floats, rest: float, tolerance: float, sums: Floats, doubts: Floats
) -> None:
    """Sum each row of `changes` against falling weights, in units of the first one that counts.

    `ratios[t]` is weight t + 1 over weight t, and all terms after a weight add up to at most
    `rest` times the next one. No weight is ever formed, so none can underflow.
    """
    for row in range(len(changes)):
        weight, change, size, doubt = 1.0, 0.0, 0.0, np.inf
        for t in range(len(ratios)):
            change += changes[row, t] * weight
            size += abs(changes[row, t]) * weight
            if size > 0:
                weight *= ratios[t]
                doubt = tolerance * size + rest * weight
                if abs(change) > doubt:
                    break
        sums[row], doubts[row] = change, doubt
