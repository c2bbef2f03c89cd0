"""What a row's trials gave, packed into as few bits as each kind of outcome needs."""

import bisect
from collections.abc import Iterator

import numpy as np

from hdpower.arrays import AnyArray, Floats
from hdpower.config.study import Row
from hdpower.engine.intervals import controlled

DECISION_BITS, SHARE_BITS, PVALUE_BITS, VALUE_BITS = 1, 48, 64, 128
"""Whether it rejected; the share of its labellings that did, and two controls; its p-value; a
statistic with its γ or p-value. Labellings come in powers of two, so float16 holds a share exactly.
"""


def bits_of(row: Row) -> int:
    if row.level is None:
        return VALUE_BITS
    if not row.test.is_exact:
        return PVALUE_BITS
    return SHARE_BITS if row.labellings > 1 else DECISION_BITS


def packed(outcomes: Floats, bits: int) -> int:
    """One whole number, with the first trial in its lowest bits.

    >>> bin(packed(np.array([1.0, 0.0, 1.0, 1.0]), DECISION_BITS))
    '0b1101'
    """
    if bits == DECISION_BITS:
        return int.from_bytes(np.packbits(outcomes > 0, bitorder="little").tobytes(), "little")
    numbers = outcomes.astype("<f2" if bits == SHARE_BITS else "<f8")
    return int.from_bytes(numbers.tobytes(), "little")


class Ledger:
    """The outcomes known for one row, which may arrive in any order and more than once.

    >>> ledger = Ledger(DECISION_BITS)
    >>> ledger.add(3, 6, 0b101)
    >>> list(ledger.gaps(10)), ledger.outcomes(5).tolist()
    ([(0, 3), (6, 10)], [False, False, False, True, False])
    """

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self._data = bytearray()
        self._edges: list[int] = []  # Known trials run from each even entry to the next one.

    def add(self, start: int, stop: int, outcomes: int) -> None:
        first = start * self.bits // 8
        last = -(-stop * self.bits // 8)
        shift = start * self.bits % 8
        self._data += bytes(max(last - len(self._data), 0))
        mask = (1 << (stop - start) * self.bits) - 1
        kept = int.from_bytes(self._data[first:last], "little") & ~(mask << shift)
        self._data[first:last] = (kept | outcomes << shift).to_bytes(last - first, "little")
        low = bisect.bisect_left(self._edges, start)
        high = bisect.bisect_right(self._edges, stop)
        # An end that falls within known trials, and so at an odd place, is no longer an edge.
        self._edges[low:high] = [end for end, at in ((start, low), (stop, high)) if at % 2 == 0]

    def gaps(self, trials: int) -> Iterator[tuple[int, int]]:
        """The ranges of unknown trials among the first `trials`."""
        edges = [0, *self._edges, trials]
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            if start < min(stop, trials):
                yield start, min(stop, trials)

    def outcomes(self, trials: int) -> AnyArray:
        """The outcomes of the first trials, in columns where a trial has several numbers."""
        octets = np.frombuffer(self._data[: -(-trials * self.bits // 8)], np.uint8)
        if self.bits == DECISION_BITS:
            return np.unpackbits(octets, count=trials, bitorder="little").view(bool)
        if self.bits == SHARE_BITS:
            return octets.view("<f2").reshape(trials, 3).astype(float)
        return octets.view("<f8").reshape((trials, 2) if self.bits == VALUE_BITS else trials)

    def shares(self, trials: int, level: float | None) -> AnyArray:
        """The share of each trial that rejects at its row's level: true, false or a fraction.

        Fractions are corrected by their controls, and so may leave the range from 0 to 1.
        """
        outcomes = self.outcomes(trials)
        if self.bits == SHARE_BITS:
            return controlled(*outcomes.T)
        shares: AnyArray = outcomes <= (level or 0) if self.bits == PVALUE_BITS else outcomes
        return shares
