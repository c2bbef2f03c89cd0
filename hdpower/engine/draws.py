"""The numbered data sets of a cell, as stacks with a leading axis of trials.

Where a family can, it draws a batch of small data sets in one call, from one stream. A batch's size
depends on the cell alone, so a data set is the same whichever others are asked for with it.
"""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from hdpower.arrays import Floats
from hdpower.config.study import Cell, View
from hdpower.engine.seeds import spawnable_stream, stream
from hdpower.families.family import Block, KnownFamily

_BATCH_VALUES = 2**15  # Drawing this many takes about as long as Python does to ask for them.


def blocks(cell: Cell, name: bytes, view: View, trials: range) -> Iterator[Block]:
    """The data of these trials, some columns at a time."""
    family = cell.family
    size = cell.size
    reduced = view == "reduced"
    batch = 1
    if view != "log_ratios":
        batch = _batch_size(cell, cell.design.rows * drawn_width(cell, view))
    rngs, wanted = streams(cell, name, trials, batch)
    if view == "log_ratios":
        assert isinstance(family, KnownFamily)
        yield Block((), lambda: np.array([family.draw_log_ratios(rng, size) for rng in rngs]))
        return
    draws = [
        family.draw_stack(rng, size, reduced, batch)
        if batch > 1
        else family.draw(rng, size, reduced)
        for rng in rngs
    ]
    for parts in zip(*draws, strict=True):
        variables = tuple(
            _stacked([points.mT for points in each], wanted).mT
            for each in zip(*(part.variables for part in parts), strict=True)
        )
        log_ratios = functools.partial(_log_ratios, parts, wanted) if parts[0].log_ratios else None
        yield Block(variables, log_ratios, parts[0].is_noise)


def log_ratios(cell: Cell, name: bytes, numbers: range) -> Iterator[Floats]:
    """The log ratios of these data sets, a few at a time, drawing as little else as it can."""
    family = cell.family
    batch = _batch_size(cell, ratio_values(cell))
    rngs, wanted = streams(cell, name, numbers, batch)
    for number, rng in enumerate(rngs):
        if family.draws_stacks:
            first = number * batch
            drawn = family.draw_ratios(rng, cell.size, batch)
            yield drawn[max(wanted.start - first, 0) : wanted.stop - first]
        else:
            whole = family.draw(rng, cell.size, family.reducible)
            yield np.array([sum(block.log_ratios() for block in whole if block.log_ratios)])


def drawn_width(cell: Cell, view: View) -> int:
    """About how many columns a draw has."""
    family, size = cell.family, cell.size
    if view == "reduced":
        return cell.design.rows + family.drawn_columns(size, True, False)
    return size.d


def ratio_values(cell: Cell) -> int:
    """The work of one data set's log ratios, counted in random numbers."""
    family, design = cell.family, cell.design
    columns = family.drawn_columns(cell.size, family.reducible, True)
    if not family.draws_stacks:
        columns = drawn_width(cell, "reduced" if family.reducible else "full")
        columns = min(columns, cell.size.d)
    if design.pairs_rows:
        return int(design.rows * (2 * columns + design.rows * family.pair_work))
    return design.rows * (columns + 1)


def streams(
    cell: Cell, name: bytes, numbers: range, batch: int = 1
) -> tuple[list[np.random.Generator], slice]:
    """A generator for each batch with any of these data sets, and where in the batches they lie."""
    generator = spawnable_stream if cell.family.users_code else stream
    name += str(batch).encode() if batch > 1 else b""
    first, skipped = divmod(numbers.start, batch)
    rngs = [generator(name, k) for k in range(first, -(-numbers.stop // batch))]
    return rngs, slice(skipped, skipped + len(numbers))


def power_of_two(most: float) -> int:
    """The largest up to `most`, or 1. Batches, stacks and sets of permutations begin together."""
    return 1 << max(int(most), 1).bit_length() - 1


def _batch_size(cell: Cell, values: int) -> int:
    return power_of_two(min(_BATCH_VALUES // values, 512)) if cell.family.draws_stacks else 1


def _log_ratios(parts: Sequence[Block], wanted: slice) -> Floats:
    return _stacked([part.log_ratios() for part in parts if part.log_ratios], wanted)


def _stacked(matrices: list[Floats], wanted: slice) -> Floats:
    """One stack from matrices, or from stacks of them."""
    stacks = [each[None] if each.ndim == 2 else each for each in matrices]
    return (stacks[0] if len(stacks) == 1 else np.concatenate(stacks))[wanted]
