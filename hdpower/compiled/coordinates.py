"""One-dimensional statistics for many coordinates and arrangements."""

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.compiled.jit import jit
from hdpower.compiled.simd import REGISTER_BYTES, choose, load, splat, store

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


def as_bits(members: Bools) -> Integers:
    """Column k in bit k % LANES of [k // LANES, :]."""
    rows, width = members.shape
    padded = np.zeros((rows, -(-width // LANES) * LANES), bool)
    padded[:, :width] = members
    return np.packbits(padded, axis=1, bitorder="little").view(f"<u{LANES // 8}").T.copy()


@jit
def cut_sums(ranking: Integers, gaps: Floats, bits: Integers, u: Floats, u_total: float) -> Floats:
    """[k, b] = Σ_{i>j} u_ib u_jb |z_ik − z_jk|, where u_ib is u[0] for a set bit, and else u[1].

    Each gap between neighbouring sorted values counts once for every pair that it separates, so it
    has the weight (Σ u below it)(Σ u above it). That is (Σ u/2)² less the square of `excess`.
    """
    sums = np.empty((len(gaps), len(bits) * LANES))
    on, off = splat(u[0], LANES), splat(u[1], LANES)
    for k in range(len(gaps)):
        whole = 0.0
        for rank in range(gaps.shape[1]):
            whole += gaps[k, rank] * u_total**2 / 4
        for panel in range(len(bits)):
            excess, running = splat(-u_total / 2, LANES), splat(whole, LANES)
            for rank in range(gaps.shape[1]):
                excess = excess + choose(bits[panel, np.uint64(ranking[k, rank])], on, off)
                running = running - excess * gaps[k, rank] * excess
            store(sums, (k * len(bits) + panel) * LANES, running)
    return sums
