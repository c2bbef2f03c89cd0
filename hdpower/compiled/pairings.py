"""The trace form's loop: Σ A[i,j] B[π(i),π(j)] for many pairings π of the rows."""

from typing import Any

import numpy as np
from numba import types

from hdpower.arrays import AnyArray, Floats, Integers
from hdpower.compiled.jit import jit
from hdpower.compiled.simd import (
    FUSED,
    REGISTER_BYTES,
    Vector,
    address,
    aligned_zeros,
    intrinsic,
    load,
    members,
    shuffle,
    store,
    total,
)

_RUN = 8  # strips of one matrix that share a sum across the lanes
_BAND_BYTES = 4_000_000  # strips of the other that stay in the last cache meanwhile


def _register(array: Any) -> Vector:
    return Vector(array.dtype, 8 * REGISTER_BYTES // array.dtype.bitwidth)


@intrinsic
def empty_register(_: Any, array: Any) -> Any:
    """One register of zeros, of the array's type."""
    vector = _register(array)
    return vector(array), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def gather_tile(_: Any, array: Any, offset: Any, rows: Any, first: Any) -> Any:
    """A square tile as a tuple of registers: those at `offset + rows[first + k]`."""
    vector = _register(array)
    tile = types.UniTuple(vector, vector.count)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        loaded = []
        for k in range(vector.count):
            index = builder.add(args[3], args[3].type(k))
            row = builder.load(address(context, builder, rows, args[2], index, rows.dtype))
            start = builder.add(args[1], builder.zext(row, args[1].type))
            place = address(context, builder, array, args[0], start, vector)
            loaded.append(builder.load(place, align=1))
        return context.make_tuple(builder, tile, loaded)

    return tile(array, types.intp, rows, types.intp), emit


@intrinsic
def transposed_products(_: Any, left: Any, right: Any) -> Any:
    """The vector whose lane k is Σ_r left[r][k] · right[k][r], for two square tiles."""
    count = left.count

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        lefts, rights = (members(builder, tile) for tile in args)
        # A transpose swaps each bit of the row number with that bit of the lane number.
        for bit in (1 << power for power in range(count.bit_length() - 1)):
            clear = [count + (k ^ bit) if k & bit else k for k in range(count)]
            set_ = [count + k if k & bit else k ^ bit for k in range(count)]
            for row in (row for row in range(count) if not row & bit):
                pair = rights[row], rights[row | bit]
                rights[row] = shuffle(builder, *pair, clear)
                rights[row | bit] = shuffle(builder, *pair, set_)
        sums = [builder.fmul(a, b, flags=FUSED) for a, b in zip(lefts, rights, strict=True)]
        for k in range(2, count):  # Two chains keep both multiply-add units busy.
            sums[k % 2] = builder.fadd(sums[k % 2], sums[k], flags=FUSED)
        return builder.fadd(sums[0], sums[1])

    return left.dtype(left, right), emit


def as_strips(
    packed: Floats, centres: Floats, scales: Floats, diagonals: Floats, dtype: Any
) -> AnyArray:
    """Each symmetric matrix (packed − centre) · scale with its diagonal, cut into strips.

    Entry (i, j) of trial t is at [t, j // lanes, i, j % lanes]. The padding is 0.
    """
    lanes = REGISTER_BYTES // np.dtype(dtype).itemsize
    count = -(-diagonals.shape[1] // lanes)
    strips = aligned_zeros((len(packed), count, count * lanes, lanes), dtype)
    _fill_strips(packed, centres, scales, diagonals, strips)
    return strips


@jit
def _fill_strips(
    packed: Floats, centres: Floats, scales: Floats, diagonals: Floats, strips: AnyArray
) -> None:
    lanes = REGISTER_BYTES // strips.itemsize
    for t in range(len(packed)):
        centre, scale = centres[t], scales[t]
        for i in range(diagonals.shape[1]):
            mine, lane = np.uint64(i // lanes), np.uint64(i % lanes)
            for j in range(i):
                value = (packed[t, np.uint64(i * (i - 1) // 2 + j)] - centre) * scale
                strips[t, np.uint64(j // lanes), i, np.uint64(j % lanes)] = value
                strips[t, mine, j, lane] = value
            strips[t, mine, i, lane] = diagonals[t, i]


def strip_offsets(orders: Integers, dtype: Any) -> Integers:
    """For each order and its inverse, where its rows start in a strip: [2, strip, order, lane]."""
    lanes = REGISTER_BYTES // np.dtype(dtype).itemsize
    offsets = np.empty((2, -(-orders.shape[1] // lanes), len(orders), lanes), np.uint32)
    _fill_offsets(orders, offsets)
    return offsets


@jit
def _fill_offsets(orders: Integers, offsets: Integers) -> None:
    _, strips, count, lanes = offsets.shape
    both = np.empty((2, strips * lanes), np.uint32)  # Scattering is quicker here than in `offsets`.
    for b in range(count):
        for i in range(strips * lanes):
            k = np.uint32(orders[b, i] if i < orders.shape[1] else i)
            both[0, i], both[1, k] = k * lanes, i * lanes
        for strip in range(2 * strips):
            for at in range(0, lanes, 4):
                store(offsets, (strip * count + b) * lanes + at, load(both, strip * lanes + at, 4))


@jit
def add_traces(
    a: AnyArray, b: AnyArray, trials: Integers, offsets: Integers, picks: Integers, traces: Floats
) -> None:
    """Add the trace form of each trial's two matrices in strips, for each of its picked orders.

    With k = π(j) the form is Σ A[π⁻¹(k), i] B[π(i), k]. Both factors then come from whole rows,
    so one transpose in registers replaces a gather of single entries.
    """
    _, strips, count, lanes = offsets.shape
    size = a.shape[2] * lanes
    band = _BAND_BYTES // (size * a.itemsize) + 1
    for t in range(len(trials)):
        base = trials[t] * strips
        for start in range(0, strips, band):
            for first in range(0, strips, _RUN):
                for k in range(start, min(start + band, strips)):
                    of_b, last = (base + k) * size, min(first + _RUN, strips)
                    for p in range(picks.shape[1]):
                        inverse = ((strips + k) * count + picks[t, p]) * lanes
                        sums = empty_register(a)
                        for i in range(first, last):
                            forward = (i * count + picks[t, p]) * lanes
                            left = gather_tile(a, (base + i) * size, offsets, inverse)
                            right = gather_tile(b, of_b, offsets, forward)
                            sums = sums + transposed_products(left, right)
                        traces[t, p] += total(sums)
