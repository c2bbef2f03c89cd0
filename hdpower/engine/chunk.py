"""Some trials of one cell. The outcome of each depends on its description alone."""

import time
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.config.study import Row
from hdpower.engine.outcomes import bits_of, packed
from hdpower.engine.trials import Trials

_STACK_SECONDS = 0.04


@dataclass(frozen=True)
class Chunk:
    """Trials from `start` up to `stop`, for rows of one cell."""

    rows: tuple[Row, ...]
    start: int
    stop: int


@dataclass(frozen=True)
class Progress:
    """The trials of a chunk that were done, up to `stop`, with each row's packed outcomes."""

    stop: int
    outcomes: tuple[int, ...]


def has_plugins(row: Row) -> bool:
    return row.cell.family.users_code or row.test.users_code


def compute(chunk: Chunk, seconds: float) -> Progress:
    """Run trials until the chunk is done or the time is up; always at least one."""
    deadline = time.monotonic() + seconds
    trials = Trials(chunk.rows)
    done = chunk.start
    outcomes: list[list[Floats]] = [[] for _ in chunk.rows]
    # Users' code may be slow at any size, so its stacks grow only as they prove quick.
    stack = 1 if any(map(has_plugins, chunk.rows)) else trials.at_once
    while done == chunk.start or (done < chunk.stop and time.monotonic() < deadline):
        start = done
        done = min((done // stack + 1) * stack, chunk.stop)
        since = time.monotonic()
        for place, some in trials.run(range(start, done)):
            outcomes[place].append(some)
        quick = (done - start) * _STACK_SECONDS / max(time.monotonic() - since, 1e-6)
        while 2 * stack <= min(quick, trials.at_once):
            stack *= 2
    joined = map(np.concatenate, outcomes)
    return Progress(done, tuple(map(packed, joined, map(bits_of, chunk.rows), strict=False)))
