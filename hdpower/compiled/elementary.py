"""Loops over whole arrays of numbers: exponentials, random variables and a linear recursion.

NumPy vectorises elementary functions only with AVX-512. Here each is a reduction to a short
interval and then a Taylor series, whose first omitted term is under 2⁻⁵⁴.
"""

import math
from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.simd import (
    absolute,
    exponent_of,
    greater,
    load,
    nearest_whole,
    polynomial,
    power_of_two,
    square_root,
    store,
    with_sign_of,
)

LANES = 16  # the same on every processor, since it decides which uniforms are paired
_LN2, _ROOT2 = math.log(2), math.sqrt(2)
_EXPM1 = tuple(1 / math.factorial(k + 1) for k in range(13))
_ATANH = tuple(2 / (2 * k + 1) for k in range(10))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(11))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(11))


def padded(count: int) -> int:
    """The length that the loops for random numbers need: whole pairs of vectors."""
    return -(-count // (2 * LANES)) * 2 * LANES


@inlined
def _exp_less(x: Any, less: float) -> Any:
    """eˣ − less for x from −700 to 0. With less = 1 it keeps its digits near 0."""
    k = nearest_whole(x * (1 / _LN2))
    rest, scale = x - k * _LN2, power_of_two(k)
    return scale * (rest * polynomial(rest, _EXPM1)) + (scale - less)


@inlined
def log(x: Any) -> Any:
    k = exponent_of(x * _ROOT2)
    scale = power_of_two(k)
    s = (x - scale) / (x + scale)
    return k * _LN2 + s * polynomial(s * s, _ATANH)


def decays(values: Floats, origins: Floats, rates: Floats, floors: Floats, less: Floats) -> Floats:
    """exp(max((origin − value) · rate, floor)) − less, with one of each number for each row."""
    results = np.empty_like(values)
    _decays(values, origins, rates, floors, less, np.zeros(LANES), results)
    return results


@jit
def _decays(
    values: Floats,
    origins: Floats,
    rates: Floats,
    floors: Floats,
    less: Floats,
    last: Floats,
    results: Floats,
) -> None:
    count = values.shape[1]
    whole = count // LANES * LANES
    for t in range(len(values)):
        origin, rate, floor, one = origins[t], rates[t], floors[t], less[t]
        for k in range(LANES):  # The last few go through the same code, so that equal values tie.
            last[k] = values[t, whole + k] if whole + k < count else origin
        for at in range(0, whole + 1, LANES):
            x = load(values, t * count + at, LANES) if at < whole else load(last, 0, LANES)
            y = _exp_less(greater((origin - x) * rate, floor), one)
            if at < whole:
                store(results, t * count + at, y)
            else:
                store(last, 0, y)
        for k in range(count - whole):
            results[t, whole + k] = last[k]


@jit
def to_normal(uniforms: Floats) -> None:
    """Turn uniforms on [0, 1) into standard normals, by the transform of Box and Muller."""
    for at in range(0, len(uniforms), 2 * LANES):
        radius = square_root(log(1.0 - load(uniforms, at, LANES)) * -2.0)
        half_angle = (load(uniforms, at + LANES, LANES) - 0.5) * math.pi
        square = half_angle * half_angle
        sine, cosine = half_angle * polynomial(square, _SINE), polynomial(square, _COSINE)
        store(uniforms, at, radius * (cosine * cosine - sine * sine))
        store(uniforms, at + LANES, radius * (sine + sine) * cosine)


@jit
def to_laplace(uniforms: Floats) -> None:
    """Turn uniforms into Laplace variables: ±log |v|, with v uniform on (−1, 1) and never 0."""
    for at in range(0, len(uniforms), LANES):
        signed = load(uniforms, at, LANES) * 2.0 - (1 - 2.0**-53)
        store(uniforms, at, with_sign_of(log(absolute(signed)), signed))


@jit
def recur(left: Floats, right: Floats, first: int, inputs: Floats, past: Floats) -> Floats:
    """The x with Σⱼ left[k, j] x[k − j] = Σⱼ right[k, j] e[k − j], for the e in `inputs`.

    `inputs` holds the columns from `first` on. `past` carries the latest of e and x between calls.
    """
    order, rows = left.shape[1], inputs.shape[1]
    outputs = np.empty(inputs.shape)
    for column in range(len(inputs)):
        k, e, x = first + column, inputs[column], outputs[column]
        weight = right[k, 0] / left[k, 0]
        for i in range(rows):
            x[i] = weight * e[i]
        for lag in range(1, order):
            of_e, of_x = right[k, lag] / left[k, 0], left[k, lag] / left[k, 0]
            old_e, old_x = past[0, (k + order - lag) % order], past[1, (k + order - lag) % order]
            for i in range(rows):
                x[i] += of_e * old_e[i] - of_x * old_x[i]
        new_e, new_x = past[0, k % order], past[1, k % order]
        for i in range(rows if order > 1 else 0):
            new_e[i], new_x[i] = e[i], x[i]
    return outputs


@jit
def fill_factor(
    normals: Floats, diagonal: Floats, rows: Integers, first: int, factor: Floats
) -> None:
    """Fill the columns from `first` on of lower triangular matrices, by column and row."""
    used = np.uint64(0)
    for k in range(len(factor)):
        for i in range(len(rows)):
            if rows[i] > first + k:
                factor[k, i] = normals[used]
                used += np.uint64(1)
            else:
                factor[k, i] = diagonal[i] if rows[i] == first + k else 0.0
