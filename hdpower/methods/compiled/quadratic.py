"""Σ_{i>j} u_i u_j w_ij for many splits of the rows, where u_i depends on row i's group alone."""

from typing import Any

import numpy as np

from hdpower.arrays import AnyArray, Floats, Words
from hdpower.methods.compiled.jit import jit
from hdpower.methods.compiled.simd import aligned_zeros, choose, load, splat, store, total

_SIZE = 128  # bytes of columns in a strip; the table of 256 strips then fits the fastest cache


def quadratic_forms(
    packed: Floats,
    centre: float,
    scale: float,
    rows: int,
    words: Words,
    u: tuple[float, float],
    dtype: Any,
) -> Floats:
    """The form of (packed − centre) · scale, summed in `dtype`, for each column of `words`.

    Bit i of a split is set where row i is in the first group. Four rows can be split in only
    16 ways, so their weighted sums are tabulated once and looked up for every split: the method
    of the four Russians. It takes a quarter of the additions of a matrix product.
    """
    table = aligned_zeros((16 * 16 + 4, _SIZE // np.dtype(dtype).itemsize), dtype)
    forms = np.zeros(words.shape[1])
    _add_forms(packed, centre, scale, rows, words, np.array(u, dtype), table, forms)
    return forms


@jit
def _add_forms(
    packed: Floats,
    centre: float,
    scale: float,
    rows: int,
    words: Words,
    u: AnyArray,
    table: AnyArray,
    forms: Floats,
) -> None:
    lanes = _SIZE // table.itemsize
    first, second = splat(u[0], _SIZE), splat(u[1], _SIZE)
    for top in range(0, rows, 64):
        bottom = min(top + 64, rows)
        for left in range(0, bottom - 1, lanes):
            start = max(top, left)
            quartets = (bottom - start + 3) // 4
            for quartet in range(quartets):
                _read_quartet(packed, centre, scale, rows, start + 4 * quartet, left, table)
                _tabulate(table, 16 * quartet, u)
            row_words, column_words = words[top // 64], words[left // 64]
            for split in range(len(forms)):
                bits = row_words[split] >> np.uint64(start - top)
                sums = load(table, np.int64(bits & np.uint64(15)) * lanes, _SIZE)
                for quartet in range(1, quartets):
                    bits >>= np.uint64(4)
                    entry = 16 * quartet + np.int64(bits & np.uint64(15))
                    sums = sums + load(table, entry * lanes, _SIZE)
                column_u = choose(column_words[split] >> np.uint64(left % 64), first, second)
                forms[split] += total(sums * column_u)


@jit
def _read_quartet(
    packed: Floats, centre: float, scale: float, rows: int, top: int, left: int, table: AnyArray
) -> None:
    """Round four rows of a strip into the table's last rows; outside the triangle they are 0."""
    lanes = _SIZE // table.itemsize
    for k in range(4):
        row = top + k
        inside = min(row - left, lanes) if row < rows else 0
        at = row * (row - 1) // 2 + left
        for lane in range(lanes):
            value = (packed[np.uint64(at + lane)] - centre) * scale if lane < inside else 0.0
            table[256 + k, lane] = value


@jit
def _tabulate(table: AnyArray, entry: int, u: AnyArray) -> None:
    """Fill 16 entries with Σ u · row over the four rows just read, one for each split of them."""
    lanes = _SIZE // table.itemsize
    first, second = splat(u[0], _SIZE), splat(u[1], _SIZE)
    for code in range(16):
        sums = load(table, 256 * lanes, _SIZE) * (first if code & 1 else second)
        for k in range(1, 4):
            sums = sums + load(table, (256 + k) * lanes, _SIZE) * (
                first if code >> k & 1 else second
            )
        store(table, (entry + code) * lanes, sums)
