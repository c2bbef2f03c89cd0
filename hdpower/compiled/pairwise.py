"""Distances between all rows, packed as a lower triangle: pair (i, j < i) is at i(i−1)/2 + j.

Σ a² + Σ b² − 2 Σ ab is less work than Σ (a − b)², above all for a triangular factor, but it can
cancel. So wherever it loses more than three bits, the differences are taken after all. Equal rows
are then at distance exactly 0, and a distance depends on its two rows alone, which keeps ties.
"""

from typing import Any, cast

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.simd import (
    REGISTER_BYTES,
    absolute,
    below,
    choose,
    load,
    prefetch,
    splat,
    store,
)

_LANES = 32 if REGISTER_BYTES == 64 else 8  # Four sums of this size fill half of the registers.
_DEPTH = 128 if REGISTER_BYTES == 64 else 256  # coordinates: a panel then fits the fastest cache
_BAND = 128  # rows that visit a panel while it is there
_PRODUCT, _SQUARE, _GAP = cast(list[int], np.arange(3))  # Plain ints would each be compiled apart.


def add_distances(columns: Floats, squared: bool, packed: Floats) -> None:
    """Add Σ (a − b)², or else Σ |a − b|, for every pair of rows of columns[trial, :, row]."""
    _, width, rows = columns.shape
    count, passes = -(-rows // _LANES), -(-width // _DEPTH)
    most = -(-width // passes)
    space, extents = np.empty((count * (most + 1) + 8) * _LANES + 8), np.empty(count, np.intp)
    _add_distances(columns, _SQUARE if squared else _GAP, most, space, extents, packed)


@jit
def _add_distances(
    stacked: Floats, kind: int, most: int, space: Floats, extents: Integers, packed: Floats
) -> None:
    trials, width, rows = stacked.shape
    panels = space[-np.int64(space.ctypes.data) // 8 % 8 :]  # on a cache line
    for trial in range(trials):
        columns = stacked[trial]
        for first in range(0, width, most):
            depth = min(most, width - first)
            _fill_panels(columns, first, depth, panels, extents)
            by_products = kind == _SQUARE and depth >= 16 and _seldom_cancels(columns, first, depth)
            _add_tiles(panels, extents, rows, depth, kind, by_products, packed[trial])


@inlined
def _fill_panels(
    columns: Floats, first: int, depth: int, panels: Floats, extents: Integers
) -> None:
    """Each panel holds neighbouring points: their coordinates, then their sums of squares.

    Only zeros follow its extent.
    """
    rows = columns.shape[1]
    for panel in range(len(extents)):
        start, inside = panel * (depth + 1) * _LANES, min(rows - panel * _LANES, _LANES)
        squares = zeros = splat(0.0, _LANES)
        extent = 0
        for k in range(depth):
            at, source = start + k * _LANES, (first + k) * rows + panel * _LANES
            if source + _LANES <= columns.size:  # Lanes past the last row are never used.
                store(panels, at, load(columns, source, _LANES))
            else:
                for lane in range(_LANES):
                    panels[at + lane] = columns[first + k, panel * _LANES + min(lane, inside - 1)]
            values = load(panels, at, _LANES)
            squares = squares + values * values
            extent = k + 1 if below(zeros, absolute(values)) else extent
        store(panels, start + depth * _LANES, squares)
        extents[panel] = extent


@inlined
def _seldom_cancels(columns: Floats, first: int, depth: int) -> bool:
    """Judging by the first and last rows. It fails for data far from the origin."""
    distance = size = 0.0
    for k in range(first, first + depth):
        a, b = columns[k, 0], columns[k, columns.shape[1] - 1]
        distance += (a - b) * (a - b)
        size += a * a + b * b
    return 5 * distance > size


@inlined
def _add_tiles(
    panels: Floats,
    extents: Integers,
    rows: int,
    depth: int,
    kind: int,
    by_products: bool,
    packed: Floats,
) -> None:
    stride = (depth + 1) * _LANES
    quick = len(extents) * stride  # Room for two tiles of results follows the panels.
    direct = quick + 4 * _LANES
    for top in range(0, rows, _BAND):
        bottom = min(top + _BAND, rows)
        for j in range(0, bottom - 1, _LANES):
            theirs = j // _LANES * stride
            for i in range(top if top > j else j, bottom, 4):
                mine, height = i // _LANES * stride + i % _LANES, min(4, rows - i)
                for row in range(i, i + height):  # Large triangles lie outside the caches.
                    for lane in range(0, _LANES + 1, 8):
                        prefetch(packed, row * (row - 1) // 2 + j + lane)
                cancels = not by_products
                if by_products:
                    shared = min(extents[i // _LANES], extents[j // _LANES])
                    _measure(panels, mine, theirs, shared, _PRODUCT, quick)
                    for k in range(height):
                        at = quick + k * _LANES
                        _, lost = _from_products(panels, mine + k, theirs, depth, at)
                        cancels |= (np.int64(lost) & ((1 << min(i + k - j, _LANES)) - 1)) != 0
                if cancels:
                    _measure(panels, mine, theirs, depth, kind, direct)
                for k in range(height):
                    at, new = quick + k * _LANES, load(panels, direct + k * _LANES, _LANES)
                    if by_products:
                        distances, lost = _from_products(panels, mine + k, theirs, depth, at)
                        new = choose(lost, new, distances) if cancels else distances
                    place = (i + k) * (i + k - 1) // 2 + j
                    if j + _LANES <= i + k:
                        store(packed, place, load(packed, place, _LANES) + new)
                    else:
                        store(panels, at, new)
                        for lane in range(i + k - j):
                            packed[np.uint64(place + lane)] += panels[np.uint64(at + lane)]


@inlined
def _from_products(panels: Floats, mine: int, theirs: int, depth: int, products: int) -> Any:
    """One point's squared distances to a panel, and a bit for each that has cancelled."""
    squares = load(panels, theirs + depth * _LANES, _LANES) + panels[mine + depth * _LANES]
    distances = squares - load(panels, products, _LANES) * 2.0
    return distances, below(distances, squares * 0.125)


@inlined
def _measure(panels: Floats, mine: int, theirs: int, depth: int, kind: int, tile: int) -> None:
    """Sum one kind of term for four points and a panel. Each kind gets a loop of its own."""
    if kind == _PRODUCT:
        _sum_terms(panels, mine, theirs, depth, _PRODUCT, tile)
    elif kind == _SQUARE:
        _sum_terms(panels, mine, theirs, depth, _SQUARE, tile)
    else:
        _sum_terms(panels, mine, theirs, depth, _GAP, tile)


@inlined
def _sum_terms(panels: Floats, mine: int, theirs: int, depth: int, kind: int, tile: int) -> None:
    s0 = s1 = s2 = s3 = splat(0.0, _LANES)
    # A factor that the compiler cannot see is 1 moves additions to the idle multipliers.
    one = np.float64(tile >= 0)
    for k in range(depth):
        others, at = load(panels, theirs + k * _LANES, _LANES), mine + k * _LANES
        s0 = _plus_term(s0, others, panels[np.uint64(at)], kind, one)
        s1 = _plus_term(s1, others, panels[np.uint64(at + 1)], kind, one)
        s2 = _plus_term(s2, others, panels[np.uint64(at + 2)], kind, one)
        s3 = _plus_term(s3, others, panels[np.uint64(at + 3)], kind, one)
    store(panels, tile, s0)
    store(panels, tile + _LANES, s1)
    store(panels, tile + 2 * _LANES, s2)
    store(panels, tile + 3 * _LANES, s3)


@inlined
def _plus_term(sums: Any, others: Any, value: float, kind: int, one: float) -> Any:
    if kind == _PRODUCT:
        return sums + others * value
    gaps = others - value
    return sums + gaps * gaps if kind == _SQUARE else sums + absolute(gaps) * one
