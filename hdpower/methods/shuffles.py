"""Rearrangements of the data that the null hypothesis makes equally likely.

Arrangement 0 is the observed one. The others are drawn independently, or are all the rest
where there are no more of those than were asked for.
"""

import itertools
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers, Words
from hdpower.methods import compiled


class Shuffles(ABC):
    """The observed arrangement and `count` others."""

    def __init__(self, n: int, m: int, permutations: int, rng: np.random.Generator) -> None:
        self.n, self.m = n, m
        others = self.distinct(n, m) - 1
        self.exhaustive = others <= permutations
        self.count = int(min(others, permutations))
        self._fill(rng)

    @staticmethod
    @abstractmethod
    def distinct(n: int, m: int) -> float:
        """The number of arrangements, or infinity where it is far too large to enumerate."""

    @staticmethod
    @abstractmethod
    def bytes_each(n: int, m: int) -> float:
        """The memory that one arrangement takes."""

    @abstractmethod
    def _fill(self, rng: np.random.Generator) -> None: ...


class _Subsets(Shuffles):
    words: Words
    """Item i is in subset b where bit i % 64 of words[i // 64, b] is set."""

    def sums(self, values: Floats, picks: Integers) -> Floats:
        """The sum of the items' values over each picked subset."""
        return compiled.sums.subset_sums(values, self.words, picks)


class Splits(_Subsets):
    """Ways to split the pooled rows into groups of n and m. Label 1 marks the first group."""

    @staticmethod
    def distinct(n: int, m: int) -> float:
        return math.comb(n + m, n) if min(n, m) < 32 else math.inf

    @staticmethod
    def bytes_each(n: int, m: int) -> float:
        return 1.25 * (n + m)

    def _fill(self, rng: np.random.Generator) -> None:
        self.labels = np.zeros((self.count + 1, self.n + self.m), np.uint8)
        if self.exhaustive:
            chosen = list(itertools.combinations(range(self.n + self.m), self.n))
            np.put_along_axis(self.labels, np.array(chosen), 1, axis=1)
        else:
            self.labels[0, : self.n] = 1
            compiled.shuffling.draw_labels(rng, self.n, self.labels)
        rows = self.n + self.m
        octets = np.zeros((self.count + 1, 8 * -(-rows // 64)), np.uint8)
        octets[:, : -(-rows // 8)] = np.packbits(self.labels, axis=1, bitorder="little")
        self.words = np.ascontiguousarray(octets.view("<u8").T)


class Pairings(Shuffles):
    """Ways to pair the rows: row i of X goes with row orders[b, i] of Y."""

    @staticmethod
    def distinct(n: int, m: int) -> float:
        return math.factorial(n) if n < 16 else math.inf

    @staticmethod
    def bytes_each(n: int, m: int) -> float:
        return 20 * (n + 16)

    def _fill(self, rng: np.random.Generator) -> None:
        self._offsets: dict[Any, Integers] = {}
        if self.exhaustive:
            self.orders = np.array(list(itertools.permutations(range(self.n))), np.int32)
        else:
            self.orders = np.tile(np.arange(self.n, dtype=np.int32), (self.count + 1, 1))
            compiled.shuffling.draw_orders(rng, self.orders)

    def offsets(self, dtype: Any) -> Integers:
        """The orders as the trace loop reads them."""
        if dtype not in self._offsets:
            self._offsets[dtype] = compiled.trace.strip_offsets(self.orders, dtype)
        return self._offsets[dtype]


class Swaps(_Subsets):
    """Ways to swap X's and Y's first row within each block of two rows of each."""

    @staticmethod
    def distinct(n: int, m: int) -> float:
        return 1 << (min(n, m) // 2) if min(n, m) < 128 else math.inf

    @staticmethod
    def bytes_each(n: int, m: int) -> float:
        return min(n, m) / 16 + 8

    def _fill(self, rng: np.random.Generator) -> None:
        if self.exhaustive:
            self.words = np.arange(self.count + 1, dtype=np.uint64)[None]
        else:
            shape = (-(-(min(self.n, self.m) // 2) // 64), self.count + 1)
            self.words = rng.integers(2**64, size=shape, dtype=np.uint64)
            self.words[:, 0] = 0
