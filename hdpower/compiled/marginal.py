"""The distance covariances of pairs of single columns, for many orders π of Y's rows.

With a_ij = |x_i − x_j| and b_ij = |y_π(i) − y_π(j)|, and r and s their row sums, the unbiased dCov²
times n(n − 3) is Σ ab − 2 Σ rs/(n − 2) + Σr Σs/((n − 1)(n − 2)).
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from hdpower.arrays import AnyArray, Floats, Integers
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.simd import aligned_zeros, load, splat, store, total

_RAMPS = 32  # in one panel
_ABOVE = np.triu(np.ones((8, 8)), 1).ravel()


class Columns(NamedTuple):
    """Centred columns, each in a row of these arrays."""

    ranked: Floats
    rows: Integers
    """The row that each of the ranked values came from."""
    sums: Floats
    """The sum of each ranked value's distances to all the others."""
    totals: Floats
    spreads: Floats
    """The Euclidean norm of the sums less their mean."""

    @staticmethod
    def of(centred: Floats) -> Columns:
        columns, n = np.ascontiguousarray(centred.T), len(centred)
        rows = np.argsort(columns, axis=1)
        ranked = np.take_along_axis(columns, rows, axis=1)
        below = ranked.cumsum(axis=1)
        sums = (2 * np.arange(1, n + 1) - n) * ranked + below[:, -1:] - 2 * below
        return Columns(ranked, rows, sums, sums.sum(axis=1), sums.std(axis=1) * math.sqrt(n))


class _Tree(NamedTuple):
    """Over ranks, with eight branches to a node. It is stored level by level, from the leaves."""

    starts: Integers
    counts: AnyArray
    """For each branch of a node, how many points have entered its lower branches."""
    sums: Floats
    above: Floats
    """Row k is 1 for the branches above k."""
    above_as_counts: AnyArray

    @staticmethod
    def of(n: int) -> _Tree:
        levels = range(1, ((n - 1).bit_length() + 2) // 3 + 1)
        *starts, size = itertools.accumulate((-(-n // 8**k) * 8 for k in levels), initial=0)
        counts, sums = (aligned_zeros((size + 64,), kind) for kind in (np.float32, np.float64))
        counts[size:] = sums[size:] = _ABOVE
        return _Tree(np.array(starts), counts[:size], sums[:size], sums[size:], counts[size:])


def combined(x: Columns, y: Columns, matched: bool, largest: bool, orders: Integers) -> Floats:
    """For each order, the largest dCov² or else the sum, of matched columns or of every pair."""
    n = orders.shape[1]
    # The bound's slack grows as n over the square of the number of ramps.
    ramps = aligned_zeros((math.ceil(math.sqrt(n) / 28) * largest, n, _RAMPS), np.float32)
    found = np.full(len(orders), -np.inf if largest else 0.0)
    room = np.empty(n, np.intp), np.empty(n, np.intp), np.empty(n, np.float32)
    _combine(x, y, matched, orders, _Tree.of(n), ramps, room, found)
    found /= n * (n - 3)
    return found


@jit
def _combine(
    x: Columns,
    y: Columns,
    matched: bool,
    orders: Integers,
    tree: _Tree,
    ramps: AnyArray,
    room: tuple[Integers, Integers, AnyArray],
    found: Floats,
) -> None:
    """Given ramps to fill it finds the largest, and skips the pairs that a bound rules out."""
    (ranks, paired, gaps), n = room, orders.shape[1]
    for q in range(len(y.ranked)):
        for rank in range(n):
            ranks[y.rows[q, rank]] = rank
        y_range = y.ranked[q, n - 1] - y.ranked[q, 0]
        rest = _fill_ramps(y.ranked[q], y.rows[q], ramps) if len(ramps) and y_range > 0 else 0.0
        for p in range(q if matched else 0, q + 1 if matched else len(x.ranked)):
            rows, x_range = x.rows[p], x.ranked[p, n - 1] - x.ranked[p, 0]
            for i in range(n - 1):
                gaps[i] = (x.ranked[p, i + 1] - x.ranked[p, i]) / x_range if x_range > 0 else 0.0
            means = x.totals[p] * y.totals[q] / ((n - 1) * (n - 2))
            # U-centring differs from double centring by −4 Σ rs/(n(n − 2)) and a constant.
            slack = 2 * rest * x.totals[p] / n + means * (3 * n - 2) / n**2
            slack += 130 * (n / 2**24) ** 2 * x_range * y.totals[q]  # float32's rounding,
            factor = 4 * x_range * y_range * (1.02 + n / 2**23)  # and its relative part
            least_rs = x.totals[p] * y.totals[q] / n - x.spreads[p] * y.spreads[q]
            for b in range(len(orders)):
                order, rs, bound = orders[b], 0.0, np.inf
                if len(ramps):
                    bound = factor * _ramp_sum(gaps, rows, order, ramps) + slack
                if bound - 4 * least_rs / (n * (n - 2)) <= found[b]:
                    continue
                for i in range(n):
                    paired[i] = rank = ranks[np.uint64(order[np.uint64(rows[i])])]
                    rs += x.sums[p, i] * y.sums[q, np.uint64(rank)]
                if bound - 4 * rs / (n * (n - 2)) <= found[b]:
                    continue
                value = _products(x.ranked[p], y.ranked[q], y.sums[q], paired, tree)
                value += means - 2 * rs / (n - 2)
                if not len(ramps):
                    found[b] += value
                elif value > found[b]:
                    found[b] = value


@inlined
def _products(x: Floats, y: Floats, s: Floats, paired: Integers, tree: _Tree) -> float:
    """Σ ab in n log n steps, where the i-th smallest x goes with the y of rank paired[i].

    In order of x, Σ ab = 2 Σ_i x_i (2 D_i − s_i), where D_i sums b_ij over the earlier points.
    The tree gives the count and the sum of those with a lower y. The idea is that of Huo and
    Székely (2016), "Fast computing for distance covariance".
    """
    starts, counts, sums, above, above_as_counts = tree
    for at in range(len(sums)):
        counts[at] = sums[at] = 0
    n, running, earlier = len(x), 0.0, 0.0
    for i in range(n):
        rank = paired[i]
        value, own, count, lower = y[np.uint64(rank)], s[np.uint64(rank)], np.float32(0), 0.0
        for level in range(len(starts)):
            at = starts[level] + rank
            count, lower = count + counts[np.uint64(at)], lower + sums[np.uint64(at)]
            node, branch, rank = at & -8, 8 * (rank & 7), rank >> 3
            store(counts, node, load(counts, node, 8) + load(above_as_counts, branch, 8))
            store(sums, node, load(sums, node, 8) + load(above, branch, 8) * value)
        to_earlier = value * (2 * count - i) - 2 * lower + earlier
        running += x[i] * (2 * to_earlier - own)
        earlier += value
    return 2 * running


@inlined
def _fill_ramps(y: Floats, rows: Integers, ramps: AnyArray) -> float:
    """Cut y's range into pieces, and give each a ramp: y clipped to it, centred, over √width.

    Double centred, −b/2 is the sum of each ramp times itself, and of a small positive semidefinite
    block for the points inside each piece. It returns the largest Frobenius norm of those, which
    pieces of equal Σ √gap make about equal. Ramps are in units of √range.
    """
    n, count, whole = len(y), len(ramps) * _RAMPS, 0.0
    for i in range(n - 1):
        whole += (y[i + 1] - y[i]) ** 0.5
    low, passed, largest = 0, 0.0, 0.0
    for piece in range(count):
        high = low
        while high < n - 1 and (passed * count < whole * (piece + 1) or piece == count - 1):
            passed += (y[high + 1] - y[high]) ** 0.5
            high += 1
        width = y[high] - y[low]
        mean, earlier, squares = width * (n - high) / n, 0.0, 0.0
        for i in range(low, high if width > 0 else low):
            risen = y[i] - y[low]
            mean += risen / n
            squares += (1 - risen / width) ** 2 * (2 * earlier + risen**2)
            earlier += risen**2
        scale = (width * (y[n - 1] - y[0])) ** -0.5 if width > 0 else 0.0
        for i in range(n):
            risen = 0.0 if i < low else width if i > high else y[i] - y[low]
            ramps[piece // _RAMPS, np.uint64(rows[i]), piece % _RAMPS] = (risen - mean) * scale
        low, largest = high, squares if squares > largest else largest
    return float(largest**0.5)


@inlined
def _ramp_sum(gaps: AnyArray, x_rows: Integers, order: Integers, ramps: AnyArray) -> float:
    """Σ over the ramps and the gaps between x's values of gap · (the ramp's sum below it)²."""
    running = splat(np.float32(0), _RAMPS)
    for panel in range(len(ramps)):
        below = splat(np.float32(0), _RAMPS)
        for i in range(len(gaps) - 1):
            row = panel * len(gaps) + order[np.uint64(x_rows[i])]
            below = below + load(ramps, row * _RAMPS, _RAMPS)
            running = running + below * gaps[i] * below
    return total(running)  # type: ignore[no-any-return]
