"""One-dimensional statistics for many coordinates and arrangements."""

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.compiled.jit import jit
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
