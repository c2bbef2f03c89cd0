"""Settle the clear verdicts of many trials in one compiled call.

In a small test Python's own overhead outweighs the arithmetic. A screen runs the same fast pass
on a stack of trials, with twice its error bound. Whatever that leaves open, and anything unusual
such as ties or a zero median, goes through the full rule, so no verdict changes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.methods.distances import RAW_POWER
from hdpower.methods.matrix import is_narrow, is_wide
from hdpower.methods.permutation import TIE
from hdpower.methods.quadratic import Contrast
from hdpower.methods.sample import Stack
from hdpower.methods.semimetrics import Semimetric
from hdpower.methods.shuffles import Pairings, Splits
from hdpower.methods.trace import centring

_MOST_ROWS = 600  # Beyond it the overhead is nothing, and an open verdict costs a second pass.
_FEW_ROWS = 40  # Up to it a pass is so cheap that it is worth trying for a narrow kernel too.


@dataclass(frozen=True)
class ShuffleStack:
    """The sets of arrangements that a stack of trials uses: trial t uses sets[which[t]]."""

    sets: Sequence[Any]
    which: Integers

    @cached_property
    def firsts(self) -> Integers:
        return self.which * (int(self.sets[0].count) + 1)


def screen_splits(
    stack: Stack, semimetric: Semimetric, biased: bool, shuffles: ShuffleStack, limit: int
) -> Integers | None:
    """The verdicts of a quadratic form, or None where a screen does not pay."""
    matrices, splits = _matrices(stack, semimetric), shuffles.sets[0]
    assert isinstance(splits, Splits)
    if matrices is None:
        return None
    first, second = Contrast.of(splits.n, splits.m, biased).lowest_terms
    return compiled.screening.screen_splits(
        matrices,
        stack.rows,
        _joined([each.words for each in shuffles.sets], axis=1),
        shuffles.firsts,
        splits.count,
        limit,
        np.array((first, second), np.float32),
        np.array((first, second), np.int16),
        math.sqrt(2) * (splits.n * first**2 + splits.m * second**2),
    )


def screen_pairings(
    stacks: Sequence[Stack],
    semimetric: Semimetric,
    biased: bool,
    shuffles: ShuffleStack,
    limit: int,
) -> Integers | None:
    """The verdicts of a trace form, or None where a screen does not pay."""
    (x, y), pairings = (_matrices(stack, semimetric) for stack in stacks), shuffles.sets[0]
    assert isinstance(pairings, Pairings)
    if x is None or y is None:
        return None
    return compiled.screening.screen_pairings(
        x,
        y,
        pairings.n,
        _joined([each.offsets(np.float32) for each in shuffles.sets], axis=2),
        shuffles.firsts,
        pairings.count,
        limit,
        centring(pairings.n, biased),
        compiled.trace.empty_strips(pairings.n, np.float32, 2),
    )


def _joined(arrays: list[Any], axis: int) -> Any:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)


def _matrices(stack: Stack, semimetric: Semimetric) -> "compiled.screening.Matrices | None":
    if stack.rows > _MOST_ROWS:
        return None
    raw, exponent = stack.raw[semimetric.metric], semimetric.power / RAW_POWER[semimetric.metric]
    zeros = np.zeros(len(raw))
    if semimetric.bandwidth is None:
        return _raised(raw, exponent), zeros, zeros, 0.0, zeros + TIE
    median = semimetric.bandwidth.median_metric(semimetric.metric)
    factor = semimetric.bandwidth.gamma(stack.d, semimetric.metric, lambda _: 1.0)
    gammas = factor * stack.medians(median) if median else factor + zeros
    if gammas.min() < 1e-50:
        return None
    rates, origins = gammas**-semimetric.power, _raised(stack.smallest(semimetric.metric), exponent)
    # Any of the equivalent formulas is right for all trials, so the first trial may choose.
    usual = rates[0] * stack.cloud(0).distances[semimetric.metric].typical ** exponent
    if stack.rows > _FEW_ROWS and is_narrow(rates[0] * origins[0], usual):
        return None
    tolerances = TIE * (1 + rates * origins)
    if is_wide(usual):
        return _raised(raw, exponent), zeros, rates, 1.0, tolerances
    return _raised(raw, exponent), origins, rates, 0.0, tolerances


def _raised(raw: Floats, exponent: float) -> Floats:
    return raw if exponent == 1 else raw**exponent
