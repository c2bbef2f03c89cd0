"""Σ_{i>j} u_i u_j w_ij for many splits of the units, where u_i depends on unit i's side alone."""

from typing import Any

import numpy as np
from numba import types

from hdpower.arrays import AnyArray, Floats, Integers, Words
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.simd import (
    Vector,
    absolute,
    address,
    aligned_zeros,
    choose,
    dot,
    intrinsic,
    load,
    splat,
    store,
)
from hdpower.compiled.sums import place_of

_STRIP_BYTES = 128  # A table of 256 strips then fits the fastest cache.
_PIECE = 16  # columns that are tabulated at once
_FULL: Any = np.int64(8)  # octets in a word
_FITS_16_BITS = 32700  # with room for the rounding of 16 entries


def split_forms(
    packed: Floats,
    centres: Floats,
    scales: Floats,
    trials: Integers,
    size: int,
    words: Words,
    picks: Integers,
    u: AnyArray,
    errors: Floats | None = None,
) -> Floats:
    """The form of (packed − centre) · scale in each trial, for its picked columns of `words`.

    Bit i of a column is set where unit i has u[0], and clear where it has u[1]. Four units can be
    split in only 16 ways, so their weighted sums are tabulated once and looked up for every split:
    the method of the four Russians. It takes a quarter of the additions of a matrix product.

    Sums are in u's type. A term is rounded twice on entry, 3 times into the table, 8 times along
    its strip, once by u and 5 times across the lanes: under 32 times before it reaches float64.
    With int16, which needs |u| ≤ 1024, the table is made in float32, rounded to whole steps and
    added exactly. A bound on what that rounding does to each trial's forms is added to `errors`.
    """
    lanes = _STRIP_BYTES // u.itemsize
    table = aligned_zeros((258, lanes), u.dtype)
    table[256:] = u[:, None]
    rows = aligned_zeros((65, lanes), np.result_type(u, np.float32))
    forms, errors = np.zeros(picks.shape), np.zeros(len(trials)) if errors is None else errors
    _add_forms(packed, centres, scales, trials, size, words, picks, table, rows, forms, errors)
    return forms


@jit
def _add_forms(
    packed: Floats,
    centres: Floats,
    scales: Floats,
    trials: Integers,
    size: int,
    words: Words,
    picks: Integers,
    table: AnyArray,
    rows: AnyArray,
    forms: Floats,
    errors: Floats,
) -> None:
    lanes, on, off = table.shape[1], float(table[256, 0]), float(table[257, 0])
    for t in range(len(trials)):
        trial = trials[t]
        for top in range(0, size, 64):
            bottom = min(top + 64, size)
            for left in range(0, bottom - 1, lanes):
                start = max(top, left)
                octets, step = (bottom - start + 7) // 8, 1.0
                _read(packed[trial], centres[trial], scales[trial], size, start, left, rows)
                if table.itemsize == 2:
                    largest = max(abs(on), abs(off))
                    step = max(largest * _largest_sum(rows, 8 * octets) / _FITS_16_BITS, 1e-30)
                    errors[t] += step * octets * min(lanes, size - left) * largest
                _tabulate(rows, 2 * octets, on / step, off / step, table)
                block = table, words[top // 64], start - top, words[left // 64], left % 64, step
                # With a constant count the loop is unrolled.
                if octets == 8:
                    _add_block(block, _FULL, picks[t], forms[t])
                else:
                    _add_block(block, octets, picks[t], forms[t])


@intrinsic
def _strip(_: Any, table: Any, row: Any) -> Any:
    """A row of the table, as one vector."""
    strip = Vector(table.dtype, 8 * _STRIP_BYTES // table.dtype.bitwidth)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        offset = builder.mul(args[1], args[1].type(strip.count))
        return builder.load(address(context, builder, table, args[0], offset, strip), align=1)

    return strip(table, types.intp), emit


@inlined
def _add_block(block: Any, octets: int, picks: Integers, forms: Floats) -> None:
    table, row_words, row_shift, column_words, column_shift, step = block
    on, off = _strip(table, 256), _strip(table, 257)
    for p in range(len(picks)):
        pick = np.uint64(picks[p])
        bits = row_words[pick] >> np.uint64(row_shift)
        low = _strip(table, np.int64(bits & np.uint64(15)))
        high = _strip(table, 16 + np.int64(bits >> np.uint64(4) & np.uint64(15)))
        for octet in range(1, octets):
            code = np.int64(bits >> np.uint64(8 * octet))
            low = low + _strip(table, 32 * octet + (code & 15))
            high = high + _strip(table, 32 * octet + 16 + (code >> 4 & 15))
        sides = choose(column_words[pick] >> np.uint64(column_shift), on, off)
        forms[p] += step * dot(low + high, sides)


@inlined
def _read(
    packed: Floats, centre: float, scale: float, size: int, top: int, left: int, rows: AnyArray
) -> None:
    """Round the rows of a strip, up to the next multiple of 64, with 0 outside the triangle."""
    lanes = rows.shape[1]
    for row in range(top, min(top | 63, size - 1 | 7) + 1):
        for side in range(0, lanes, _PIECE):
            inside = max(min(row - left - side, _PIECE), 0) if row < size else 0
            at = row * (row - 1) // 2 + left + side
            if at + _PIECE <= len(packed):
                values = (load(packed, at, _PIECE) - centre) * scale
                if inside < _PIECE:
                    values = choose(np.uint64((1 << inside) - 1), values, splat(0.0, _PIECE))
                store(rows, (row - top) * lanes + side, values)
            else:
                for k in range(_PIECE):
                    rows[row - top, side + k] = (
                        (packed[at + k] - centre) * scale if k < inside else 0
                    )


@inlined
def _largest_sum(rows: AnyArray, height: int) -> float:
    """The largest sum of absolute values in a column. The last row is used as scratch."""
    lanes, largest = rows.shape[1], 0.0
    for side in range(0, lanes, _PIECE):
        sums = absolute(load(rows, side, _PIECE))
        for row in range(1, height):
            sums = sums + absolute(load(rows, row * lanes + side, _PIECE))
        store(rows, 64 * lanes + side, sums)
    for lane in range(lanes):
        largest = max(largest, rows[64, lane])
    return largest


@inlined
def _tabulate(rows: AnyArray, quartets: int, on: float, off: float, table: AnyArray) -> None:
    """For each four rows, 16 entries of Σ u · row: one for each split of them."""
    lanes = rows.shape[1]
    for quartet in range(quartets):
        for side in range(0, lanes, _PIECE):
            at = 4 * quartet * lanes + side
            r0, r1 = load(rows, at, _PIECE), load(rows, at + lanes, _PIECE)
            r2, r3 = load(rows, at + 2 * lanes, _PIECE), load(rows, at + 3 * lanes, _PIECE)
            for high in range(4):
                upper = r2 * (on if high & 1 else off) + r3 * (on if high & 2 else off)
                for low in range(4):
                    lower = r0 * (on if low & 1 else off) + r1 * (on if low & 2 else off)
                    store(table, (16 * quartet + 4 * high + low) * lanes + side, lower + upper)


@jit
def add_within_sums(
    packed: Floats, orders: Integers, picks: Integers, edges: Integers, shares: Floats, sums: Floats
) -> None:
    """Add Σ shares[g] w_ij over the pairs in each group g, orders[pick, edges[g]:edges[g + 1]].

    Many small groups have so few pairs that it is quicker to visit each.
    """
    for p in range(len(picks)):
        order = orders[picks[p]]
        for group in range(len(shares)):
            within = 0.0
            for i in range(edges[group], edges[group + 1]):
                for j in range(edges[group], i):
                    within += packed[place_of(order[np.uint64(i)], order[np.uint64(j)])]
            sums[p] += shares[group] * within


@jit
def observed_sums(packed: Floats, centres: Floats, groups: Integers, shares: Floats) -> Floats:
    """Σ shares[g] (w_ij − centre) over the pairs within each group g, for each triangle."""
    sums = np.zeros(len(packed))
    for t in range(len(packed)):
        centre = centres[t]
        for i in range(len(groups)):
            within = 0.0
            for j in range(i):
                value = packed[t, np.uint64(i * (i - 1) // 2 + j)] - centre
                within += value if groups[j] == groups[i] else 0.0
            sums[t] += shares[groups[i]] * within
    return sums
