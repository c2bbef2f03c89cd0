"""The memory that a trial needs."""

import math

import numpy as np

from hdpower.config.study import Row
from hdpower.core.design import Design
from hdpower.core.forms import Batched, OwnPValue, Similarity
from hdpower.core.test import Test
from hdpower.errors import InputError

PROCESS_BYTES = 2e8
"""Python with numpy and numba, before any data."""


def bytes_of_test(
    test: Test, design: Design, d: int, permutations: int, labellings: int = 1
) -> float:
    """The peak of one test on data with d columns."""
    needs = test.needs()
    paired = design.pairs_rows
    rows, triangle = design.rows * (1 + paired), 4.0 * design.rows**2
    batch = min(permutations + labellings, 2048)
    total = 2 * test.bytes_each(design) * (permutations + labellings) + 48 * permutations
    total += 48 * rows * min(d, 128)  # a block of columns, and its copies
    if needs.metrics:  # the distances, the weights, a copy to sort and, if paired, rounded copies
        total += triangle * (2 * len(needs.metrics) + 6 if paired else len(needs.metrics) + 2.2)
        if design.units is not None or isinstance(test, (Similarity, Batched, OwnPValue)):
            total += 8 * triangle  # square matrices
        if design.model or design.strata.any():  # the projected Gram matrix
            total += (3 if test.removes_strata else 8) * triangle
        if design.model and design.groups is None and design.units is not None:
            total += 64.0 * design.size * np.bincount(design.units).max() ** 2  # clusters' blocks
    if needs.points or not needs.additive:
        total += 40 * rows * d
    if isinstance(test, Batched):  # a batch of labels as floats
        total += 24 * rows * batch
    if paired and (needs.log_ratios or labellings > 1):
        total += 8 * triangle
    return total


def bytes_of_row(row: Row) -> float:
    """The peak of a worker that runs this row."""
    cell = row.cell
    d = row.cell.size.d
    if row.is_calculated:
        return PROCESS_BYTES
    if row.view == "reduced":
        d = min(d, cell.family.drawn_columns(cell.size, True, False) + 4 * cell.design.rows)
    of_test = bytes_of_test(row.test, cell.design, d, row.drawn, row.labellings)
    return PROCESS_BYTES + cell.family.held_bytes(cell.size) + of_test


def refuse_excess(what: str, needed: float, available: float) -> None:
    if needed > available:
        raise InputError(
            f"{what} needs about {in_words(needed)} of memory, and {in_words(available)} is free. "
            "Lower n, d or permutations; mmd_linear takes memory linear in n."
        )


def in_words(count: float) -> str:
    """A number of bytes.

    >>> in_words(2.5e9), in_words(2e8)
    ('2.5 GB', '200 MB')
    """
    step = min(max(int(math.log10(max(count, 1)) // 3), 2), 5)
    return f"{count / 1000**step:,.1f}".removesuffix(".0") + f" {'MGTP'[step - 2]}B"
