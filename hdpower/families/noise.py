"""Independent noise, in blocks of columns so that memory does not grow with d."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from hdpower import compiled
from hdpower.arrays import Bools, Floats

Sampler = Callable[[np.random.Generator, int], Floats]


def _uniforms(rng: np.random.Generator, count: int) -> Floats:
    values = np.empty(compiled.elementary.padded(count))
    compiled.shuffling.fill_uniform(np.uint64(rng.bit_generator.random_raw()), values)
    return values


def normal(rng: np.random.Generator, count: int) -> Floats:
    """Standard normals from uniforms, which vectorises where the ziggurat cannot."""
    if count < 256:
        return rng.standard_normal(count)
    values = _uniforms(rng, count)
    compiled.elementary.to_normal(values)
    return values[:count]


def laplace(rng: np.random.Generator, count: int) -> Floats:
    """Laplace variables of scale 1."""
    values = _uniforms(rng, count)
    compiled.elementary.to_laplace(values)
    return values[:count]


def columns(
    rng: np.random.Generator, sampler: Sampler, rows: int, count: int, reduced: bool
) -> Iterator[Floats]:
    """Independent values by column and row, some columns at a time.

    If `reduced`, they must be standard normal, and their Bartlett factor stands in if that is
    smaller. It is a square matrix whose rows have the same inner products in law, however many
    columns it stands for. Reference: Bartlett (1933), "On the theory of statistical regression".
    """
    if not reduced or count <= rows:
        width = max(128, 2**15 // rows)
        for first in range(0, count, width):
            yield sampler(rng, min(width, count - first) * rows).reshape(-1, rows)
        return
    lengths = np.sqrt(rng.chisquare(count - np.arange(rows)))
    width = max(128, 2**16 // rows)
    for first in range(0, rows, width):
        below = _below_diagonal(rows, first, min(first + width, rows))
        factor = np.zeros(below.shape)
        entries = len(below) * (rows - first) - len(below) * (len(below) + 1) // 2
        factor[below] = normal(rng, entries)
        factor.reshape(-1)[first :: rows + 1] = lengths[first : first + width]
        yield factor


@functools.lru_cache(maxsize=8)
def _below_diagonal(rows: int, first: int, last: int) -> Bools:
    return np.arange(first, last)[:, None] < np.arange(rows)
