"""Independent noise, in blocks of columns so that memory does not grow with d."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from hdpower.arrays import Bools, Floats

Sampler = Callable[[np.random.Generator, int], Floats]


def normal(rng: np.random.Generator, count: int) -> Floats:
    """Standard normals by the Box-Muller transform, which vectorises where the ziggurat cannot.

    With t the tangent of half the angle, its cosine is 2/(1 + t²) − 1 and its sine 2t/(1 + t²).
    """
    if count < 1024:
        return rng.standard_normal(count)
    values = rng.random((2, (count + 1) // 2))
    radius, tangent = values
    np.log(np.subtract(1, radius, out=radius), out=radius)
    np.sqrt(np.multiply(radius, -2, out=radius), out=radius)
    np.tan(np.multiply(tangent, np.pi, out=tangent), out=tangent)
    chord = np.square(tangent)
    np.divide(radius, np.add(chord, 1, out=chord), out=chord)
    chord += chord
    tangent *= chord
    np.subtract(chord, radius, out=radius)
    return values.reshape(-1)[:count]


def laplace(rng: np.random.Generator, count: int) -> Floats:
    """Laplace variables of scale 1: ±log |v|, with v uniform on (−1, 1) and never 0."""
    signed = rng.random(count)
    signed *= 2
    signed -= 1 - 2.0**-53
    values = np.abs(signed)
    return np.copysign(np.log(values, out=values), signed, out=values)


def blocks(rng: np.random.Generator, sampler: Sampler, rows: int, columns: int) -> Iterator[Floats]:
    """A matrix of independent values, some columns at a time."""
    width = max(128, 2**15 // rows)
    for first in range(0, columns, width):
        yield sampler(rng, min(width, columns - first) * rows).reshape(-1, rows).T


def gaussian_blocks(
    rng: np.random.Generator, rows: int, columns: int, reduced: bool
) -> Iterator[Floats]:
    """Standard normal columns or, if `reduced` and that is fewer, their Bartlett factor.

    The factor is a square matrix whose rows have the same inner products in law, however many
    columns it stands for. Reference: Bartlett (1933), "On the theory of statistical regression".
    """
    if not reduced or columns <= rows:
        yield from blocks(rng, normal, rows, columns)
        return
    lengths = np.sqrt(rng.chisquare(columns - np.arange(rows)))
    width = max(128, 2**16 // rows)
    for first in range(0, rows, width):
        below = _below_diagonal(rows, first, min(first + width, rows))
        factor = np.zeros(below.shape)
        count = len(below) * (rows - first) - len(below) * (len(below) + 1) // 2
        factor[below] = normal(rng, count)
        factor.reshape(-1)[first :: rows + 1] = lengths[first : first + width]
        yield factor.T


@functools.lru_cache(maxsize=8)
def _below_diagonal(rows: int, first: int, last: int) -> Bools:
    return np.arange(first, last)[:, None] < np.arange(rows)


def scaled(block: Floats, sigma: float) -> Floats:
    """The block times sigma, in place."""
    return block if sigma == 1 else np.multiply(block, sigma, out=block)
