"""Stop once the decision of a permutation test is known."""

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.compiled.jit import jit

LARGEST_BATCH = 2048
WORTH_INTEGERS = 200
"""For fewer splits than this, rounding a table to integers costs more than it saves."""


@jit
def batch_size(done: int, count: int, reaching: int, limit: int) -> int:
    """Enough arrangements to pass the limit at the rate seen so far, or else to stay under it."""
    missing = limit + 1 - reaching
    expected = int(1.25 * missing * (done + 2) / (reaching + 1)) + 8
    return min(expected, count - done - missing // 2, LARGEST_BATCH)


@jit
def sift(picks: Integers, margins: Floats, doubts: Floats | float) -> tuple[int, Integers]:
    """How many margins are surely positive, and the picks of those whose sign is in doubt."""
    beyond = np.abs(margins) - doubts
    above, doubtful, count = 0, np.empty_like(picks), 0
    for k in range(len(picks)):
        above += (beyond[k] > 0) & (margins[k] > 0)
        doubtful[count] = picks[k]
        count += beyond[k] <= 0
    return above, doubtful[:count]
