"""What the tests that look at one coordinate at a time share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.data import Needs
from hdpower.core.design import Design
from hdpower.core.forms import Batched, Trial
from hdpower.errors import InputError
from hdpower.options import Choice, option

WIDTH = 256  # coordinates at a time, so that memory does not grow with arrangements times d


def column_blocks(count: int) -> Iterator[slice]:
    return (slice(first, min(first + WIDTH, count)) for first in range(0, count, WIDTH))


def centred(points: Floats) -> Floats:
    """Columns less their means. A constant column becomes exactly 0."""
    shifted: Floats = points - points[0]
    shifted -= shifted.mean(axis=0)
    return shifted


def standardised(points: Floats) -> Floats:
    """Columns with mean 0 and sum of squares 1. A constant column becomes 0."""
    columns = centred(points)
    norms = np.sqrt(np.einsum("ik,ik->k", columns, columns))
    columns /= np.where(norms > 0, norms, 1)
    return columns


def reduced(how: str, blocks: Iterable[Floats]) -> Floats:
    """The maximum or the sum over all columns of blocks of [arrangement, coordinate] values."""
    operation = np.maximum if how == "max" else np.add
    parts = (operation.reduce(block, axis=1) for block in blocks)
    values: Floats = next(parts)
    for part in parts:
        operation(values, part, out=values)
    return values


@dataclass(frozen=True)
class OnPoints(Batched):
    """A statistic that reads the points themselves, and not their distances."""

    def needs(self) -> Needs:
        return Needs(points=True)


def combine_option() -> str:
    return option("max", Choice("max", "sum"), "how the coordinates' values are combined")


@dataclass(frozen=True)
class OnColumnPairs(OnPoints):
    """A test of independence that combines a statistic of one column of X and one of Y."""

    cover: str = option(
        "all",
        Choice("matched", "all"),
        "every pair of columns, or only column k of X with column k of Y, where both are as wide",
    )

    steps_an_hour = 0.0
    """Roughly, on one core. A step is one row of one pair of columns in one arrangement."""

    def _is_matched(self, p: int, q: int) -> bool:
        return p == q and (self.cover == "matched" or p == 1)

    def is_matched(self, data: Trial) -> bool:
        """Whether it covers only column k of X with column k of Y."""
        widths = [variable.d for variable in data.sample.variables]
        self.check_widths(data.design, widths, data.randomness.permutations)
        return self._is_matched(*widths)

    def check_widths(self, design: Design, widths: Sequence[int], permutations: int) -> None:
        p, q = widths
        advice = "fewer columns or permutations, or dcor"
        if p == q:
            advice = f"`cover: matched` if column k of X belongs with column k of Y, {advice}"
        if not self._is_matched(p, q):
            hours = design.rows * p * q * permutations / self.steps_an_hour
            refuse_hours(f"{self.name} over all {p * q:,} pairs of columns", hours, advice, "cover")


def refuse_hours(work: str, hours: float, advice: str, key: str) -> None:
    """Raise an InputError about that setting if one data set would take over an hour."""
    if hours > 1:
        raise InputError(
            f"{work} would take about {hours:,.1f} hours for one data set. Use {advice}.", key
        )
