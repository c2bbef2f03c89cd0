"""One-dimensional statistics for many coordinates and arrangements."""

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.compiled.jit import jit
from hdpower.compiled.lanes import total
from hdpower.compiled.simd import REGISTER_BYTES, load, splat, store

LANES = REGISTER_BYTES // 2  # four registers


def as_panels(columns: Floats) -> Floats:
    """Column k at [k // LANES, :, k % LANES], padded with zeros."""
    rows, width = columns.shape
    padded = np.zeros((rows, -(-width // LANES) * LANES))
    padded[:, :width] = columns
    return np.ascontiguousarray(padded.reshape(rows, -1, LANES).transpose(1, 0, 2))


@jit
def matched_products(x: Floats, y: Floats, orders: Integers) -> Floats:
    """[b, k] = Σ_i x[i, k] y[π_b(i), k], for columns in panels."""
    sums = np.empty((len(orders), len(x) * LANES))
    for panel in range(len(x)):
        xs, ys = x[panel], y[panel]
        for b in range(len(orders)):
            running = splat(0.0, LANES)
            for i in range(len(xs)):
                partner = load(ys, orders[b, i] * LANES, LANES)
                running = running + load(xs, i * LANES, LANES) * partner
            store(sums, (b * len(x) + panel) * LANES, running)
    return sums


@jit
def concordant_sums(
    x: Floats, x_rows: Integers, y: Floats, y_ranks: Integers, orders: Integers
) -> Floats:
    """[b, k] = Σ (x_i − x_j)(y_π(i) − y_π(j)) over the pairs of column k where that is positive.

    x[k] is sorted and came from x_rows[k]. Its points enter a binary tree over y's ranks in turn.
    Each node sums (1, x, y, xy) over its left branch, so a point meets all that lie below it in
    log n steps. Reference: Huo and Székely (2016), "Fast computing for distance covariance".
    """
    rows, levels = x.shape[1], 1
    while 1 << levels < rows:
        levels += 1
    sums, tree = np.empty((len(orders), len(x))), np.empty(4 << levels)
    of_x, of_y, sides = np.ones((rows, 8)), np.ones((rows, 8)), np.zeros(16)
    for lane in range(4):  # A point on the left adds to a node, and one on the right reads it.
        sides[lane] = sides[12 + lane] = 1
    for k in range(len(x)):
        for i in range(rows):  # Their products are (1, x, y, xy), and then (xy, −y, −x, 1).
            of_x[i, 1] = of_x[i, 3] = of_x[i, 4] = of_x[i, 6] = x[k, i]
            of_x[i, 5] = of_x[i, 7] = of_y[i, 6] = of_y[i, 7] = -1
            of_y[i, 2] = of_y[i, 3] = of_y[i, 4] = of_y[i, 5] = y[k, i]
        for b in range(len(orders)):
            tree[:] = 0
            running = splat(0.0, 4)
            for i in range(rows):
                row = np.int64(orders[b, np.uint64(x_rows[k, i])])
                point, below = load(of_x, 8 * i, 4) * load(of_y, 8 * row, 4), splat(0.0, 4)
                node = y_ranks[k, np.uint64(row)] + (1 << levels)
                for _ in range(levels):
                    side, node = 8 * (node & 1), node >> 1
                    left = load(tree, 4 * node, 4)
                    store(tree, 4 * node, left + point * load(sides, side, 4))
                    below = below + left * load(sides, side + 4, 4)
                running = running + below * (load(of_x, 8 * i + 4, 4) * load(of_y, 8 * row + 4, 4))
            sums[b, k] = total(running)
    return sums


@jit
def cut_sums(ranking: Integers, gaps: Floats, u: Floats, u_total: float) -> Floats:
    """[k, b] = Σ_{i>j} u_ib u_jb |z_ik − z_jk|, for vectors u in panels.

    Each gap between neighbouring sorted values counts once for every pair that it separates,
    so it has the weight (Σ u below it)(Σ u above it).
    """
    sums = np.empty((len(gaps), len(u) * LANES))
    everything = splat(u_total, LANES)
    for panel in range(len(u)):
        us = u[panel]
        for k in range(len(gaps)):
            below = running = splat(0.0, LANES)
            for rank in range(gaps.shape[1]):
                below = below + load(us, ranking[k, rank] * LANES, LANES)
                running = running + below * (everything - below) * splat(gaps[k, rank], LANES)
            store(sums, (k * len(u) + panel) * LANES, running)
    return sums
