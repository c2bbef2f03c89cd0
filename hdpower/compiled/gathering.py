"""The packed distances of rows that are drawn from a table, with copies mended."""

from hdpower.arrays import Floats, Integers
from hdpower.compiled.jit import jit


@jit
def gather(
    table: Floats,
    rows: Integers,
    stand_ins: Integers,
    origins: Integers,
    ranks: Integers,
    packed: Floats,
) -> None:
    """Fill each trial's packed distances from a table. All else is indexed by trial and row.

    Of two rows with one origin and different ranks, the later gives way to its stand-in.
    """
    for trial in range(len(packed)):
        row, stand_in, origin, rank = rows[trial], stand_ins[trial], origins[trial], ranks[trial]
        start = 0
        for i in range(len(row)):
            own, out = table[row[i]], packed[trial, start : start + i]
            for j in range(i):
                out[j] = own[row[j]]
            for j in range(i):
                if origin[j] == origin[i] and rank[j] != rank[i]:
                    out[j] = own[stand_in[j]] if rank[j] > rank[i] else table[stand_in[i], row[j]]
            start += i


@jit
def move_along(
    before: Floats, after: Floats, origins: Integers, ranks: Integers, packed: Floats
) -> None:
    """Change squared Euclidean distances as the rows' places on one axis change.

    Row 0 of `before` and `after` is for the rows, and row 1 for their stand-ins.
    """
    start = 0
    for i in range(len(origins)):
        out = packed[start : start + i]
        for j in range(i):
            old, new = before[0, i] - before[0, j], after[0, i] - after[0, j]
            if origins[j] == origins[i] and ranks[j] != ranks[i]:
                stays, gives_way = (i, j) if ranks[j] > ranks[i] else (j, i)
                old = before[0, stays] - before[1, gives_way]
                new = after[0, stays] - after[1, gives_way]
            out[j] = max(out[j] + (new - old) * (new + old), 0.0)
        start += i
