"""Distances between all rows, packed as a lower triangle: pair (i, j < i) is at i(i−1)/2 + j."""

import numpy as np

from hdpower.arrays import Floats
from hdpower.methods.compiled.jit import jit
from hdpower.methods.compiled.simd import REGISTER_BYTES, aligned_zeros, load, splat, store

# Four sums of this size fill half of the registers.
_SIZE = 4 * REGISTER_BYTES if REGISTER_BYTES == 64 else 2 * REGISTER_BYTES
_LANES = _SIZE // 8
_DEPTH = 128  # coordinates at a time, so that one panel of points stays in the fastest cache


def add_distances(points: Floats, squared: bool, packed: Floats) -> None:
    """Add Σ (a − b)², or else Σ |a − b|, for every pair of rows.

    Differences are taken directly, not through inner products. So nothing cancels, and equal
    rows are at distance exactly 0.
    """
    panels = aligned_zeros((-(-len(points) // _LANES), min(points.shape[1], _DEPTH), _LANES), "f8")
    _add_distances(np.ascontiguousarray(points.T), squared, packed, panels, np.empty((4, _LANES)))


@jit
def _add_distances(
    columns: Floats, squared: bool, packed: Floats, panels: Floats, sums: Floats
) -> None:
    width, rows = columns.shape
    for first in range(0, width, _DEPTH):
        depth = min(_DEPTH, width - first)
        _fill_panels(columns, first, depth, panels)
        for i in range(0, rows, 4):
            for j in range(0, min(i + 3, rows), _LANES):
                _measure_tile(panels, depth, i, j, squared, sums)
                for row in range(i, min(i + 4, rows)):
                    at = row * (row - 1) // 2 + j
                    if j + _LANES <= row:
                        new = load(sums, (row - i) * _LANES, _SIZE)
                        store(packed, at, load(packed, at, _SIZE) + new)
                    else:
                        for lane in range(row - j):
                            packed[np.uint64(at + lane)] += sums[np.uint64(row - i), lane]


@jit
def _fill_panels(columns: Floats, first: int, depth: int, panels: Floats) -> None:
    """Copy coordinates so that each panel of neighbouring points is contiguous."""
    rows = columns.shape[1]
    whole = rows // _LANES
    for k in range(depth):
        for panel in range(whole):
            values = load(columns, (first + k) * rows + panel * _LANES, _SIZE)
            store(panels, (panel * panels.shape[1] + k) * _LANES, values)
        for lane in range(rows % _LANES):
            panels[whole, k, lane] = columns[first + k, whole * _LANES + lane]


@jit
def _measure_tile(panels: Floats, depth: int, i: int, j: int, squared: bool, sums: Floats) -> None:
    """Distances from points i to i + 3 to the panel of points that starts at j."""
    mine, lane = np.uint64(i // _LANES), i % _LANES
    s0 = s1 = s2 = s3 = splat(0.0, _SIZE)
    for k in range(depth):
        others = load(panels, j * panels.shape[1] + k * _LANES, _SIZE)
        d0 = others - splat(panels[mine, k, lane], _SIZE)
        d1 = others - splat(panels[mine, k, lane + 1], _SIZE)
        d2 = others - splat(panels[mine, k, lane + 2], _SIZE)
        d3 = others - splat(panels[mine, k, lane + 3], _SIZE)
        if squared:
            s0, s1, s2, s3 = s0 + d0 * d0, s1 + d1 * d1, s2 + d2 * d2, s3 + d3 * d3
        else:
            s0, s1, s2, s3 = s0 + abs(d0), s1 + abs(d1), s2 + abs(d2), s3 + abs(d3)
    store(sums, 0, s0)
    store(sums, _LANES, s1)
    store(sums, 2 * _LANES, s2)
    store(sums, 3 * _LANES, s3)
