"""What a row's trials gave, packed: one bit a trial for power, two floats for a statistic."""

import bisect
from collections.abc import Iterator, Sequence

import numpy as np

from hdpower.arrays import Floats

Outcome = bool | tuple[float, float]
"""Whether the test rejected, or else the statistic and the bandwidth."""

DECISION_BITS, VALUE_BITS = 1, 128


def packed(outcomes: Sequence[Outcome]) -> int:
    """One whole number, with the first trial in its lowest bits.

    >>> bin(packed([True, False, True, True]))
    '0b1101'
    """
    if isinstance(outcomes[0], tuple):
        return int.from_bytes(np.array(outcomes, "<f8").tobytes(), "little")
    return int.from_bytes(np.packbits(np.array(outcomes), bitorder="little").tobytes(), "little")


class Ledger:
    """The outcomes known for one row, which may arrive in any order and more than once.

    >>> ledger = Ledger(DECISION_BITS)
    >>> ledger.add(3, 6, 0b101)
    >>> list(ledger.gaps(10)), ledger.rejections(5)
    ([(0, 3), (6, 10)], 1)
    """

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self._data = bytearray()
        self._edges: list[int] = []  # Known trials run from each even entry to the next one.

    def add(self, start: int, stop: int, outcomes: int) -> None:
        first, last, shift = (
            start * self.bits // 8,
            -(-stop * self.bits // 8),
            start * self.bits % 8,
        )
        self._data += bytes(max(last - len(self._data), 0))
        mask = (1 << (stop - start) * self.bits) - 1
        kept = int.from_bytes(self._data[first:last], "little") & ~(mask << shift)
        self._data[first:last] = (kept | outcomes << shift).to_bytes(last - first, "little")
        low, high = bisect.bisect_left(self._edges, start), bisect.bisect_right(self._edges, stop)
        self._edges[low:high] = [start] * (low % 2 == 0) + [stop] * (high % 2 == 0)

    def gaps(self, trials: int) -> Iterator[tuple[int, int]]:
        """The ranges of unknown trials among the first `trials`."""
        edges = [0, *self._edges, trials]
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            if start < min(stop, trials):
                yield start, min(stop, trials)

    def rejections(self, trials: int) -> int:
        bits = int.from_bytes(self._data[: -(-trials // 8)], "little")
        return bits.bit_count() - (bits >> trials).bit_count()

    def values(self, trials: int) -> Floats:
        """The statistic and the bandwidth, in two rows."""
        return np.frombuffer(self._data[: 16 * trials], "<f8").reshape(-1, 2).T
