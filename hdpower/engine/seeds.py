"""Names for random streams and for stored results, from settings alone.

No name depends on a row's place in its study, on the chunks or on the workers.
"""

import functools
import hashlib
import json
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from hdpower.arrays import AnyArray, Words
from hdpower.config.study import Cell, Row

ALGORITHM = 3
"""Raise it with any change to what a trial draws or decides, so that stored results lapse."""


def digest(*parts: Any) -> bytes:
    """A hash of plain values, in which 1 and 1.0 are alike."""
    text = json.dumps(_canonical(parts), sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _Hashed(ISeedSequence):
    """A generator's state straight from a hash, which is far quicker than a SeedSequence."""

    def __init__(self, name: bytes) -> None:
        self.name = name

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> AnyArray:
        state = hashlib.shake_128(self.name).digest(n_words * np.dtype(dtype).itemsize)
        return np.frombuffer(state, dtype)


def stream(name: bytes, number: int) -> np.random.Generator:
    """The generator with this name and number."""
    seed: Any = _Hashed(name + number.to_bytes(8))
    return np.random.Generator(np.random.PCG64(seed))


def keys(name: bytes, numbers: range) -> Words:
    """A key with this name for each number. Keys in a row give unrelated streams."""
    first = np.uint64(int.from_bytes(hashlib.blake2b(name, digest_size=8).digest()))
    return np.arange(numbers.start, numbers.stop, dtype=np.uint64) + first


def spawnable_stream(name: bytes, number: int) -> np.random.Generator:
    """A generator with all of numpy's features, for users' code."""
    return np.random.Generator(np.random.PCG64(int.from_bytes(name + number.to_bytes(8))))


@functools.cache
def engine_fingerprint() -> str:
    """The algorithm, and a taste of numpy's streams, which may change between its releases."""
    rng = stream(b"", 0)
    reals = [rng.random(8), rng.standard_normal(64), rng.chisquare(50, 8), rng.standard_t(3, 8)]
    wholes = [rng.integers(99, size=8).tolist(), rng.choice(99, 8, replace=False).tolist()]
    return digest(ALGORITHM, [f"{value:.6g}" for value in np.concatenate(reals)], wholes).hex()


def cell_key(cell: Cell) -> str:
    """Everything that determines a cell's data."""
    return digest(engine_fingerprint(), cell.identity(), cell.family.fingerprint()).hex()


def row_key(row: Row, of_cell: str | None = None) -> str:
    """Everything that determines a row's outcome in each trial."""
    test = row.test.name, row.test.settings(), row.test.fingerprint()
    # A test with its own p-value stores that, and so serves every level.
    rule = (row.level, row.permutations, row.labellings) if row.test.permutes else row.level is None
    return digest(of_cell or cell_key(row.cell), test, rule).hex()
