"""Control variates: two numbers of mean 0 that tell how lucky a relabelled data set was.

Relabelling averages over the labels. What still varies is how much signal the pooled units drew,
and how far the noise happens to line up with it. docs/method.md says why both have a mean of 0.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats
from hdpower.config.study import Cell, Row
from hdpower.core.design import Design
from hdpower.engine import draws
from hdpower.families.family import Block, Variables

_MOST_DIRECTIONS = 32
_LARGEST_STORED = 60_000  # in float16; only tails as heavy as Cauchy's come near it


class Controls:
    """Gathers the log ratios and the controls of a stack of trials, as their blocks go by."""

    def __init__(self, cell: Cell, name: bytes, trials: range) -> None:
        self.cell, self.name, self.trials = cell, name, trials
        self.log_ratios: Floats | None = None
        self._noise_columns = cell.size.d
        # For each variable, the noise's sum of squares along the signal, and about its mean.
        self._squares = np.zeros((2, 2, len(trials)))
        self._by_count: dict[int, Floats] = {}

    def read(self, blocks: Iterable[Block]) -> Iterator[Variables]:
        """The blocks' columns."""
        for block in blocks:
            if block.log_ratios:
                more = block.log_ratios()
                self.log_ratios = more if self.log_ratios is None else self.log_ratios + more
            if block.is_noise:
                for k, points in enumerate(block.variables):
                    self._squares[k] += _sums_of_squares(self._directions[k], points)
            elif block.variables:
                self._noise_columns -= block.variables[0].shape[2]
            yield block.variables

    def of(self, row: Row) -> Floats:
        """The signal's control and the noise's, in a row for each trial."""
        count = auxiliary_count(row)
        if count not in self._by_count:
            self._by_count[count] = np.column_stack([self._signal(count), self._noise()])
        return self._by_count[count]

    @cached_property
    def _directions(self) -> list[Floats]:
        """For each variable, contrasts of its units along which the signal lies."""
        assert self.log_ratios is not None
        if not self.cell.design.pairs_rows:
            return [_expected_labels(self.cell.design, self.log_ratios)[:, None]]
        return [_interactions(each) for each in (self.log_ratios.mT, self.log_ratios)]

    def _signal(self, count: int) -> Floats:
        """The standard score of a trial's signal, among itself and `count` auxiliary data sets.

        They are exchangeable, so it has mean 0 and variance 1. It is NaN where all are equal.
        """
        if not count:
            return np.full(len(self.trials), np.nan)
        assert self.log_ratios is not None
        design = self.cell.design
        numbers = range(count * self.trials.start, count * self.trials.stop)
        auxiliary = draws.log_ratios(self.cell, self.name + b"auxiliary", numbers)
        others = np.concatenate([_strengths(design, some) for some in auxiliary])
        values = np.column_stack([_strengths(design, self.log_ratios), others.reshape(-1, count)])
        means = values.mean(axis=1)
        deviations = values.std(axis=1)
        deviations[deviations <= 1e-9 * means] = np.nan
        scores: Floats = (values[:, 0] - means) / deviations
        return scores

    def _noise(self) -> Floats:
        """How far the noise's variance along the signal exceeds its overall one, in about SDs.

        Its units are exchangeable and independent of the signal, so the mean is 0.
        """
        scores = np.zeros(len(self.trials))
        if not self._squares.any():
            return scores
        for directions, (along, whole) in zip(self._directions, self._squares, strict=False):
            products = directions @ directions.mT
            variance = whole / (self.cell.design.size - 1)
            expected = products.trace(axis1=1, axis2=2) * variance
            scale = np.linalg.norm(products, axis=(1, 2)) * variance
            scores += np.divide(along - expected, scale, out=np.zeros(len(scale)), where=scale > 0)
        scores *= math.sqrt(max(self._noise_columns, 1) / 2 / len(self._directions))
        return scores.clip(max=_LARGEST_STORED)


def auxiliary_count(row: Row) -> int:
    """The auxiliary data sets of each trial, by rough costs in nanoseconds. It may be 0.

    With k of them the signal's control misses about 1.5/k of what it could explain, which is about
    four times the rest. So the best k is √(6 × the cost of a trial over that of one of them).
    """
    cell = row.cell
    family = row.cell.family
    if row.view == "log_ratios" and not family.draws_stacks:
        return 0
    values = draws.ratio_values(cell)
    each = 3 * values if family.draws_stacks else 40_000 + 15 * values
    per_pair = 3 + (row.drawn + row.labellings) / (15 if cell.design.pairs_rows else 300)
    trial = each + 10_000 + per_pair * cell.design.size**2
    best = math.sqrt(6 * trial / each)
    return draws.power_of_two(min(max(best, 4), 64)) if best >= 3 else 0


def _strengths(design: Design, log_ratios: Floats) -> Floats:
    """For each data set, how much its pooled units tell of their arrangement."""
    if design.pairs_rows:
        return compiled.sums.interaction_norms(np.ascontiguousarray(log_ratios))
    labels = _expected_labels(design, log_ratios)
    squares: Floats = np.vecdot(labels, labels)
    return squares


def _expected_labels(design: Design, log_ratios: Floats) -> Floats:
    """About twice each unit's chance to be in the first group, less the mean of that."""
    odds = log_ratios[:, 0] - log_ratios[:, 1]
    if len(design.edges) > 2:  # Only the differences within a pair count.
        by_group = odds.reshape(len(odds), len(design.sizes), -1)
        odds = (by_group - by_group.mean(axis=1, keepdims=True)).reshape(odds.shape)
    odds = np.ascontiguousarray(odds)
    compiled.sums.squash(odds, math.log(design.sizes[0] / sum(design.sizes[1:])))
    return odds


def _interactions(log_ratios: Floats) -> Floats:
    """The first rows of each matrix, less its row and column effects."""
    rows: Floats = log_ratios[:, :_MOST_DIRECTIONS] - log_ratios.mean(axis=1, keepdims=True)
    rows -= rows.mean(axis=2, keepdims=True)
    return rows


def _sums_of_squares(directions: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The sums of squares of each data set's columns along these directions, and in all."""
    trials, rows, _ = points.shape
    means = np.full((trials, 1, rows), rows**-0.5)
    projected = np.concatenate([means, directions], axis=1) @ points
    squares = np.vecdot(projected, projected)
    flat = points.mT.reshape(trials, -1)
    return squares[:, 1:].sum(axis=1), np.vecdot(flat, flat) - squares[:, 0]
