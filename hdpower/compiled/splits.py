"""Σ_{i>j} u_i u_j w_ij for many splits of the units, where u_i depends on unit i's side alone."""

from typing import Any

import numpy as np

from hdpower.arrays import AnyArray, Floats, Integers, Words
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.simd import aligned_zeros, choose, load, splat, store, total
from hdpower.compiled.sums import place_of

_LANES = 32  # columns in a strip; the table of 256 strips then fits the fastest cache
_HALF = _LANES // 2
_FULL: Any = np.int64(8)  # octets in a word
_BLOCK = 256 * _LANES  # The table is followed by the 64 rows that it is made of.


def split_forms(
    packed: Floats,
    centres: Floats,
    scales: Floats,
    trials: Integers,
    size: int,
    words: Words,
    picks: Integers,
    u: AnyArray,
) -> Floats:
    """The form of (packed − centre) · scale in each trial, for its picked columns of `words`.

    Bit i of a column is set where unit i has u[0], and clear where it has u[1]. Four units can be
    split in only 16 ways, so their weighted sums are tabulated once and looked up for every split:
    the method of the four Russians. It takes a quarter of the additions of a matrix product.

    Sums are in u's type. A term is rounded twice on entry, 3 times into the table, 8 times along
    its strip, once by u and 5 times across the lanes: under 32 times before it reaches float64.
    """
    forms, table = np.zeros(picks.shape), aligned_zeros((_BLOCK + 64 * _LANES,), u.dtype)
    _add_forms(packed, centres, scales, trials, size, words, picks, u, table, forms)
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
    u: AnyArray,
    table: AnyArray,
    forms: Floats,
) -> None:
    for t in range(len(trials)):
        trial = trials[t]
        for top in range(0, size, 64):
            bottom = min(top + 64, size)
            for left in range(0, bottom - 1, _LANES):
                start = max(top, left)
                octets = (bottom - start + 7) // 8
                _read(packed[trial], centres[trial], scales[trial], size, start, left, table)
                _tabulate(2 * octets, u, table)
                block = table, words[top // 64], start - top, words[left // 64], left % 64, u
                # With a constant count the loop is unrolled.
                if octets == 8:
                    _add_block(block, _FULL, picks[t], forms[t])
                else:
                    _add_block(block, octets, picks[t], forms[t])


@inlined
def _add_block(block: Any, octets: int, picks: Integers, forms: Floats) -> None:
    table, row_words, row_shift, column_words, column_shift, u = block
    first, second = splat(u[0], _LANES), splat(u[1], _LANES)
    for p in range(len(picks)):
        pick = np.uint64(picks[p])
        bits = row_words[pick] >> np.uint64(row_shift)
        low = load(table, np.int64(bits & np.uint64(15)) * _LANES, _LANES)
        high = load(table, (16 + np.int64(bits >> np.uint64(4) & np.uint64(15))) * _LANES, _LANES)
        for octet in range(1, octets):
            code = np.int64(bits >> np.uint64(8 * octet))
            low = low + load(table, (32 * octet + (code & 15)) * _LANES, _LANES)
            high = high + load(table, (32 * octet + 16 + (code >> 4 & 15)) * _LANES, _LANES)
        sides = choose(column_words[pick] >> np.uint64(column_shift), first, second)
        forms[p] += total((low + high) * sides)


@inlined
def _read(
    packed: Floats, centre: float, scale: float, size: int, top: int, left: int, table: AnyArray
) -> None:
    """Round the rows of a strip, up to the next multiple of 64, with 0 outside the triangle."""
    for row in range(top, min(top | 63, size - 1 | 7) + 1):
        inside, at = min(row - left, _LANES) if row < size else 0, row * (row - 1) // 2 + left
        to = _BLOCK + (row - top) * _LANES
        if at + _LANES <= len(packed):
            values = (load(packed, at, _LANES) - centre) * scale
            if inside < _LANES:
                values = choose(np.uint64((1 << inside) - 1), values, splat(0.0, _LANES))
            store(table, to, values)
        else:
            for lane in range(_LANES):
                table[to + lane] = (packed[at + lane] - centre) * scale if lane < inside else 0


@inlined
def _tabulate(quartets: int, u: AnyArray, table: AnyArray) -> None:
    """For each four rows, 16 entries of Σ u · row: one for each split of them."""
    on, off = u[0], u[1]
    for quartet in range(quartets):
        for side in range(0, _LANES, _HALF):
            at = _BLOCK + 4 * quartet * _LANES + side
            r0, r1 = load(table, at, _HALF), load(table, at + _LANES, _HALF)
            r2, r3 = load(table, at + 2 * _LANES, _HALF), load(table, at + 3 * _LANES, _HALF)
            for high in range(4):
                upper = r2 * (on if high & 1 else off) + r3 * (on if high & 2 else off)
                for low in range(4):
                    lower = r0 * (on if low & 1 else off) + r1 * (on if low & 2 else off)
                    store(table, (16 * quartet + 4 * high + low) * _LANES + side, lower + upper)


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
