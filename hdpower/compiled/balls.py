"""The ball statistics, for many arrangements.

`nearest[i]` lists all units by their distance from unit i, and `counts[i, r]` is the number in the
closed ball about i that reaches the r-th of them. It exceeds r + 1 only where distances tie.
"""

import numpy as np

from hdpower.arrays import Floats, Integers, Words
from hdpower.compiled.coordinates import LANES
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.simd import choose, splat, store


@jit
def divergences(nearest: Integers, counts: Integers, in_x: Integers, n: int) -> Floats:
    """The ball divergence of each split. `in_x` holds them as bits, set for X's n units."""
    size = len(nearest)
    found, m = np.empty(len(in_x) * LANES), size - n
    one, zero = splat(1.0, LANES), splat(0.0, LANES)
    for panel in range(len(in_x)):
        total = splat(0.0, LANES)
        for i in range(size):
            inside = smaller = to_x = to_all = splat(0.0, LANES)
            passed = 0
            for rank in range(size):
                inside = inside + choose(in_x[panel, np.uint64(nearest[i, rank])], one, zero)
                if counts[i, rank] == rank + 1:
                    gap = inside * size - (rank + 1) * n  # nm times the gap between the shares
                    to_x = to_x + (inside - smaller) * (gap * gap)
                    to_all = to_all + (rank + 1 - passed) * (gap * gap)
                    smaller, passed = inside, rank + 1
            total = total + choose(in_x[panel, i], to_x / n**2, (to_all - to_x) / m**2)
        store(found, panel * LANES, total / (n * m) ** 2)
    return found


@jit
def covariances(
    nearest: Integers, counts: Integers, y_ranks: Integers, y_counts: Integers, orders: Integers
) -> Floats:
    """The ball covariance of each pairing. Y's ranks and counts are indexed by unit, not by rank.

    As X's ball grows, each row that enters sets the bit of its rank in Y. The rows in both balls
    are then the set bits below a count.
    """
    n, found = len(nearest), np.zeros(len(orders))
    entered = np.zeros((n + 63) // 64, np.uint64)
    lowest = np.zeros((n + 1, len(entered)), np.uint64)
    for count in range(n):
        for word in range(len(entered)):
            lowest[count + 1, word] = lowest[count, word]
        lowest[count + 1, count >> 6] |= np.uint64(1) << np.uint64(count & 63)
    for i in range(n):
        for b in range(len(orders)):
            order, filled, total = orders[b], 0, 0.0
            ranks, sizes = y_ranks[order[i]], y_counts[order[i]]
            entered[:] = 0
            for r in range(n):
                while filled < counts[i, r]:
                    rank = np.uint64(ranks[np.uint64(order[np.uint64(nearest[i, filled])])])
                    entered[rank >> np.uint64(6)] |= np.uint64(1) << (rank & np.uint64(63))
                    filled += 1
                size = sizes[np.uint64(order[np.uint64(nearest[i, r])])]
                total += float(n * _shared_bits(entered, lowest, size) - filled * size) ** 2
            found[b] += total / float(n) ** 6
    return found


@inlined
def _shared_bits(words: Words, masks: Words, row: int) -> int:
    """The bits set in both `words` and masks[row]. LLVM turns the count into one instruction."""
    count = 0
    for k in range(len(words)):
        bits = words[k] & masks[np.uint64(row), k]
        bits -= bits >> np.uint64(1) & np.uint64(0x5555555555555555)
        pairs = np.uint64(0x3333333333333333)
        bits = (bits & pairs) + (bits >> np.uint64(2) & pairs)
        bits = bits + (bits >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
        count += int(bits * np.uint64(0x0101010101010101) >> np.uint64(56))
    return count
