"""Independent noise, in blocks of columns so that memory does not grow with d."""

from collections.abc import Callable, Iterator

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers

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
    rng: np.random.Generator, sampler: Sampler, rows: Integers, count: int, reduced: bool
) -> Iterator[Floats]:
    """Independent values by column and row, some columns at a time.

    `rows` numbers each row within its own data set, of which several may lie side by side.
    If `reduced`, the values must be standard normal, and their Bartlett factor stands in if that is
    smaller. It is a square matrix whose rows have the same inner products in law, however many
    columns it stands for. Reference: Bartlett (1933), "On the theory of statistical regression".
    """
    size = int(rows[-1]) + 1
    width = max(128, 2**16 // len(rows))
    if not reduced or count <= size:
        for first in range(0, count, width):
            yield sampler(rng, min(width, count - first) * len(rows)).reshape(-1, len(rows))
        return
    lengths = np.sqrt(rng.chisquare(count - rows))
    for first in range(0, size, width):
        factor = np.empty((min(width, size - first), len(rows)))
        below = len(rows) // size * len(factor) * (2 * (size - first) - len(factor) - 1) // 2
        compiled.elementary.fill_factor(normal(rng, below), lengths, rows, first, factor)
        yield factor
