"""Loops over many matrices at once: each of X's with each of Y's, and the ranks under each."""

import itertools
from typing import Any

import numpy as np
from numba import types

from hdpower.arrays import AnyArray, Floats, Integers
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.simd import (
    REGISTER_BYTES,
    Vector,
    aligned_zeros,
    intrinsic,
    load,
    splat,
    store,
)
from hdpower.compiled.sums import add_row_sums, place_of

HEIGHT = 5  # matrices of X in a block, each with a register for its sums
WIDTH = REGISTER_BYTES // 4  # matrices of Y in a block, one in each lane
_RUN = 64  # terms that are summed in float32
ROUNDING = (_RUN + 3) * 2.0**-24
"""The error of a trace over the product of its two matrices' norms."""


def u_centred(packed: Floats, means: Floats, units: Floats, rows: int) -> AnyArray:
    """Each packed triangle, U-centred and over its unit, in float32."""
    effects, centred = np.zeros((len(packed), rows)), np.empty(packed.shape, np.float32)
    add_row_sums(packed, means, effects)
    _take_effects(packed, effects / (rows - 2) + means[:, None] / 2, 1 / units, centred)
    return centred


@jit
def _take_effects(packed: Floats, effects: Floats, scales: Floats, centred: AnyArray) -> None:
    for k in range(len(packed)):
        for i in range(effects.shape[1]):
            for j in range(i):
                at = np.uint64(i * (i - 1) // 2 + j)
                centred[k, at] = (packed[k, at] - effects[k, i] - effects[k, j]) * scales[k]


def all_traces(a: AnyArray, b: AnyArray, orders: Integers) -> Floats:
    """[k, l, p] = Σ_{i>j} A_k[i, j] B_l[π_p(i), π_p(j)], from packed triangles in float32.

    An entry of all of Y's matrices is one register, so a pairing is looked up once for them all.
    """
    inverses = np.empty_like(orders)
    np.put_along_axis(inverses, orders, np.arange(orders.shape[1]), axis=1)
    row = aligned_zeros((orders.shape[1], WIDTH), np.float32)
    traces = np.empty((len(a), len(b), len(orders)))
    for top, left in itertools.product(range(0, len(a), HEIGHT), range(0, len(b), WIDTH)):
        block = traces[top : top + HEIGHT, left : left + WIDTH]
        of_x = np.zeros((a.shape[1], HEIGHT), np.float32)
        of_x[:, : len(block)] = a[top : top + HEIGHT].T
        sums = aligned_zeros((len(orders), HEIGHT, WIDTH), np.float64)
        _add_traces(of_x, b[left : left + WIDTH].T.copy(), orders, inverses, row, sums)
        block[:] = sums.transpose(1, 2, 0)[: block.shape[0], : block.shape[1]]
    return traces


@jit
def _add_traces(
    a: AnyArray, b: AnyArray, orders: Integers, inverses: Integers, row: AnyArray, sums: Floats
) -> None:
    """One row of Y's matrices stays in the fastest cache while every pairing uses it."""
    for r in range(len(row)):
        for j in range(len(row)):
            for lane in range(b.shape[1] if j != r else 0):
                row[j, lane] = b[place_of(r, j), lane]
        for p in range(len(orders)):
            i: Any = np.int64(inverses[p, r])
            for start in range(0, i, _RUN):
                s0 = s1 = s2 = s3 = s4 = splat(np.float32(0), WIDTH)
                for j in range(start, min(start + _RUN, i)):
                    at = np.uint64(i * (i - 1) // 2 + j)
                    partner = load(row, orders[p, np.uint64(j)] * WIDTH, WIDTH)
                    s0 = s0 + partner * a[at, 0]
                    s1 = s1 + partner * a[at, 1]
                    s2 = s2 + partner * a[at, 2]
                    s3 = s3 + partner * a[at, 3]
                    s4 = s4 + partner * a[at, 4]
                _add(sums, p * HEIGHT, s0)
                _add(sums, p * HEIGHT + 1, s1)
                _add(sums, p * HEIGHT + 2, s2)
                _add(sums, p * HEIGHT + 3, s3)
                _add(sums, p * HEIGHT + 4, s4)


@inlined
def _add(sums: Floats, place: int, terms: Any) -> None:
    store(sums, place * WIDTH, load(sums, place * WIDTH, WIDTH) + _in_float64(terms))


@intrinsic
def _in_float64(_: Any, vector: Any) -> Any:
    wide = Vector(types.float64, vector.count)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.fpext(args[0], context.get_value_type(wide))

    return wide(vector), emit


def rank_bounds(values: Floats, error_bounds: Floats, labellings: int) -> Integers:
    """1 + the other permutations that surely reach each value, and 1 + those that may.

    Each row of `values` starts with the labellings. A run of near ties moves as one.
    """
    bounds = np.empty((2, *values.shape), np.int32)
    _fill_bounds(values, np.argsort(-values), error_bounds, labellings, bounds)
    return bounds


@jit
def _fill_bounds(
    values: Floats, falling: Integers, error_bounds: Floats, labellings: int, bounds: Integers
) -> None:
    for k in range(len(values)):
        order, start, above, through = falling[k], 0, 0, 0
        for end in range(1, len(order) + 1):
            through += order[end - 1] >= labellings
            is_last = end == len(order)
            if is_last or values[k, order[end - 1]] - values[k, order[end]] > error_bounds[k]:
                for at in range(start, end):
                    bounds[0, k, order[at]] = 1 + above
                    bounds[1, k, order[at]] = through + (order[at] < labellings)
                start, above = end, through
