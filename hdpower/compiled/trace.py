"""Σ A[i,j] B[π(i),π(j)] for many orders π of the rows."""

from typing import Any

import numpy as np

from hdpower.arrays import AnyArray, Floats, Integers
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.lanes import total
from hdpower.compiled.simd import REGISTER_BYTES, aligned_zeros
from hdpower.compiled.tiles import gather_tile, transposed_products

_RUN = 8  # strips of one matrix that share a sum across the lanes
_BAND_BYTES = 4_000_000  # strips of the other that stay in the last cache meanwhile


def as_strips(
    packed: Floats, centre: float, scale: float, diagonal: Floats, dtype: Any
) -> AnyArray:
    """The symmetric matrix (packed − centre) · scale with that diagonal, cut into strips."""
    strips: AnyArray = empty_strips(len(diagonal), dtype, 1)[0]
    fill_strips(packed, centre, scale, diagonal, strips)
    return strips


def empty_strips(rows: int, dtype: Any, matrices: int) -> AnyArray:
    """Entry (i, j) of each matrix is at [j // lanes, i, j % lanes]. The padding stays 0."""
    lanes = REGISTER_BYTES // np.dtype(dtype).itemsize
    count = -(-rows // lanes)
    return aligned_zeros((matrices, count, count * lanes, lanes), dtype)


@jit
def fill_strips(
    packed: Floats, centre: float, scale: float, diagonal: Floats, strips: AnyArray
) -> None:
    lanes = REGISTER_BYTES // strips.itemsize
    for i in range(len(diagonal)):
        mine, lane = np.uint64(i // lanes), np.uint64(i % lanes)
        for j in range(i):
            value = (packed[np.uint64(i * (i - 1) // 2 + j)] - centre) * scale
            strips[np.uint64(j // lanes), i, np.uint64(j % lanes)] = value
            strips[mine, j, lane] = value
        strips[mine, i, lane] = diagonal[i]


def strip_offsets(orders: Integers, dtype: Any) -> Integers:
    """For each order and its inverse, where its rows start in a strip: [2, strip, order, lane]."""
    lanes = REGISTER_BYTES // np.dtype(dtype).itemsize
    offsets = np.empty((2, -(-orders.shape[1] // lanes), len(orders), lanes), np.uint32)
    _fill_offsets(orders, offsets)
    return offsets


@jit
def _fill_offsets(orders: Integers, offsets: Integers) -> None:
    _, strips, count, lanes = offsets.shape
    shift = 4 if lanes == 16 else 3 if lanes == 8 else 2
    for b in range(count):
        for i in range(strips * lanes):
            k = orders[b, i] if i < orders.shape[1] else i
            offsets[0, i >> shift, b, i & (lanes - 1)] = k * lanes
            offsets[1, k >> shift, b, k & (lanes - 1)] = i * lanes


@jit
def add_traces(
    a: AnyArray, b: AnyArray, offsets: Integers, picks: Integers, traces: Floats
) -> None:
    """Add the trace form of two matrices in strips, for each picked order.

    With k = π(j) the form is Σ A[π⁻¹(k), i] B[π(i), k]. Both factors then come from whole rows,
    so one transpose in registers replaces a gather of single entries.
    """
    strips, count, lanes = offsets.shape[1:]
    size = a.shape[1] * lanes
    band = max(1, _BAND_BYTES // (size * a.itemsize))
    for start in range(0, strips, band):
        for first in range(0, strips, _RUN):
            for k in range(start, min(start + band, strips)):
                for p in range(len(picks)):
                    forward = (first * count + picks[p]) * lanes
                    inverse = ((strips + k) * count + picks[p]) * lanes
                    sums = _products(a, first * size, b, k * size, offsets, forward, inverse)
                    for i in range(first + 1, min(first + _RUN, strips)):
                        forward += count * lanes
                        sums = sums + _products(a, i * size, b, k * size, offsets, forward, inverse)
                    traces[p] += total(sums)


@inlined
def _products(
    a: AnyArray, of_a: int, b: AnyArray, of_b: int, offsets: Integers, forward: int, inverse: int
) -> Any:
    left = gather_tile(a, of_a, offsets, inverse)
    return transposed_products(left, gather_tile(b, of_b, offsets, forward))
