"""Σ_{i>j} u_i u_j w_ij for many splits of the rows, where u_i depends on row i's group alone."""

from typing import Any

import numpy as np

from hdpower.arrays import AnyArray, Floats, Integers, Words
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.lanes import choose, dot
from hdpower.compiled.simd import load, splat, store

ROUNDING_32 = 32 * 2.0**-24
"""No term of either form is rounded more than 32 times before it is added in float64."""

_LANES = 32  # columns in a strip; the table of 256 strips then fits the fastest cache
_HALF = _LANES // 2
_FITS_16_BITS = 32700  # with room for the rounding of 16 entries


def quadratic_forms(
    packed: Floats,
    centre: float,
    scale: float,
    rows: int,
    words: Words,
    picks: Integers,
    u: tuple[float, float],
    dtype: Any,
) -> tuple[Floats, float]:
    """The form of (packed − centre) · scale, summed in `dtype`, for the picked columns of `words`.

    Bit i of a split is set where row i is in the first group. Four rows can be split in only
    16 ways, so their weighted sums are tabulated once and looked up for every split: the method
    of the four Russians. It takes a quarter of the additions of a matrix product.

    With int16, which needs |u| ≤ 2048, the table is rounded to whole steps and then added exactly.
    The second result bounds the error of that rounding.
    """
    floats = np.float64 if dtype is np.float64 else np.float32
    return split_forms(
        packed, centre, scale, rows, words, picks, np.array(u, floats), np.array(u, dtype)
    )


@jit
def split_forms(
    packed: Floats,
    centre: float,
    scale: float,
    rows: int,
    words: Words,
    picks: Integers,
    u: AnyArray,
    column_u: AnyArray,
) -> tuple[Floats, float]:
    space = np.empty(256 * _LANES + 32, column_u.dtype)
    table = space[-np.int64(space.ctypes.data) % 64 // space.itemsize :]  # on a cache line
    block, row_u = np.empty(65 * _LANES, u.dtype), u.copy()
    first, second = splat(column_u[0], _LANES), splat(column_u[1], _LANES)
    largest_u = max(abs(u[0]), abs(u[1]))
    forms, error = np.zeros(len(picks)), 0.0
    for top in range(0, rows, 64):
        bottom = min(top + 64, rows)
        for left in range(0, bottom - 1, _LANES):
            start = max(top, left)
            octets = (bottom - start + 7) // 8
            size = _read_block(packed, centre, scale, rows, start, 8 * octets, left, block)
            step = 1.0
            if table.itemsize == 2:
                step = max(size * largest_u / _FITS_16_BITS, 1e-30)
                error += step * octets * _LANES * largest_u
            row_u[0], row_u[1] = u[0] / step, u[1] / step
            _tabulate(block, 2 * octets, row_u, table)
            row_words, column_words = words[top // 64], words[left // 64]
            for p in range(len(picks)):
                pick = np.uint64(picks[p])
                bits = row_words[pick] >> np.uint64(start - top)
                # With a constant count the loop is unrolled.
                sums = _look_up(table, bits, 8) if octets == 8 else _look_up(table, bits, octets)
                signs = choose(column_words[pick] >> np.uint64(left % 64), first, second)
                forms[p] += step * dot(sums, signs)
    return forms, error


@inlined
def _look_up(table: AnyArray, bits: Any, octets: int) -> Any:
    low = load(table, np.int64(bits & np.uint64(15)) * _LANES, _LANES)
    high = load(table, (16 + np.int64(bits >> np.uint64(4) & np.uint64(15))) * _LANES, _LANES)
    for octet in range(1, octets):
        code = np.int64(bits >> np.uint64(8 * octet))
        low = low + load(table, (32 * octet + (code & 15)) * _LANES, _LANES)
        high = high + load(table, (32 * octet + 16 + (code >> 4 & 15)) * _LANES, _LANES)
    return low + high


@jit
def _read_block(
    packed: Floats,
    centre: float,
    scale: float,
    rows: int,
    top: int,
    height: int,
    left: int,
    block: AnyArray,
) -> float:
    """Round rows of a strip, with 0 outside the triangle. Give its largest column sum of sizes."""
    block[64 * _LANES :] = 0
    sizes = load(block, 64 * _LANES, _LANES)
    for k in range(height):
        row = top + k
        inside, at = min(row - left, _LANES) if row < rows else 0, row * (row - 1) // 2 + left
        if at + _LANES <= len(packed):
            values = (load(packed, at, _LANES) - centre) * scale
            if inside < _LANES:
                values = choose(np.uint64((1 << inside) - 1), values, splat(0.0, _LANES))
            store(block, k * _LANES, values)
        else:
            for lane in range(_LANES):
                block[k * _LANES + lane] = (
                    (packed[at + lane] - centre) * scale if lane < inside else 0
                )
        sizes = sizes + abs(load(block, k * _LANES, _LANES))
    store(block, 64 * _LANES, sizes)
    largest = 0.0
    for lane in range(_LANES):
        largest = max(largest, block[64 * _LANES + lane])
    return largest


@jit
def _tabulate(block: AnyArray, quartets: int, u: AnyArray, table: AnyArray) -> None:
    """For each four rows, 16 entries of Σ u · row: one for each split of them."""
    for quartet in range(quartets):
        for side in range(0, _LANES, _HALF):
            at = 4 * quartet * _LANES + side
            r0, r1 = load(block, at, _HALF), load(block, at + _LANES, _HALF)
            r2, r3 = load(block, at + 2 * _LANES, _HALF), load(block, at + 3 * _LANES, _HALF)
            for high in range(4):
                upper = r2 * u[1 - (high & 1)] + r3 * u[1 - (high >> 1)]
                for low in range(4):
                    lower = r0 * u[1 - (low & 1)] + r1 * u[1 - (low >> 1)]
                    store(table, (16 * quartet + 4 * high + low) * _LANES + side, lower + upper)
