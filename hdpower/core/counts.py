"""What is done to a table of counts before it is tested: its row totals, then a transform."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower.arrays import Bools, Floats
from hdpower.errors import InputError, UnfitValues, quote
from hdpower.options import Choice, Whole, as_number

TRANSFORMS: dict[str, Callable[[Floats], Floats]] = {
    "none": np.asarray,
    "sqrt": np.sqrt,
    "log1p": np.log1p,
}
_MOST_READS = 10**9 - 1  # numpy's limit for a hypergeometric draw


@dataclass(frozen=True)
class Totals:
    """Parses the option `totals`."""

    counts = True

    def __call__(self, value: Any) -> str | int:
        is_name = isinstance(as_number(value), str)
        kind = Choice("keep", "proportions", "rarefy") if is_name else Whole(1, _MOST_READS)
        try:
            return kind(value)
        except InputError:
            raise InputError(f"expected {self}, got {quote(value)}.") from None

    def __str__(self) -> str:
        return "keep, proportions, rarefy (to the least total), or a whole number to rarefy to"


@dataclass(frozen=True)
class Normalisation:
    """A test's `totals` and `transform`. Neither looks at the groups, so tests stay exact.

    >>> counts = np.array([[1.0, 3.0], [20.0, 0.0]])
    >>> Normalisation("proportions").apply(counts, np.random.default_rng(0)).tolist()
    [[0.25, 0.75], [1.0, 0.0]]
    >>> Normalisation("rarefy").apply(counts, np.random.default_rng(0)).tolist()
    [[1.0, 3.0], [4.0, 0.0]]
    """

    totals: str | int = "keep"
    transform: str = "none"

    def __bool__(self) -> bool:
        """Whether it changes anything."""
        return self.totals != "keep" or self.transform != "none"

    def __str__(self) -> str:
        if self.totals == "keep":
            return f"`transform: {self.transform}`"
        return f"`totals: {self.totals}`"

    @property
    def rarefies(self) -> bool:
        return self.totals not in ("keep", "proportions")

    def too_shallow(self, points: Floats) -> Bools:
        """The rows with fewer counts than it rarefies to, which the caller leaves out and names."""
        shallow: Bools = points.sum(axis=1) < (self.totals if isinstance(self.totals, int) else 0)
        return shallow

    def check(self, points: Floats, source: str) -> None:
        """Raise an InputError that names the first row, counting from 1, that it cannot take."""
        if self:
            refuse_rows((points < 0).any(axis=1), f"{self} takes no negative values", source)
        if self.totals != "keep":
            refuse_rows(~points.any(axis=1), f"{self} cannot take a row of zeros", source)
        if self.rarefies:
            refuse_rows((points % 1).any(axis=1), f"{self} takes only whole counts", source)
            refuse_rows(self.too_shallow(points), f"{self} cannot take a smaller total", source)
            too_deep = points.sum(axis=1) > _MOST_READS
            refuse_rows(too_deep, f"{self} cannot take a total of a billion or more", source)

    def apply(self, points: Floats, rng: np.random.Generator) -> Floats:
        """The rows as the test sees them.

        A pilot's effect may leave fractions, which rarefying rounds at random, and rows that are
        too shallow, which it leaves as they are.
        """
        if self.totals == "proportions":
            totals = points.sum(axis=1, keepdims=True)
            points = points / np.where(totals > 0, totals, 1)
        elif self.rarefies:
            points = self._rarefied(points, rng)
        return TRANSFORMS[self.transform](points)

    def _rarefied(self, points: Floats, rng: np.random.Generator) -> Floats:
        """A draw without replacement from each row's counts."""
        counts = points.astype(np.int64)
        if (fractions := points - counts).any():
            counts += rng.random(points.shape) < fractions
        totals = counts.sum(axis=1)
        depth = self.totals if isinstance(self.totals, int) else totals.min()
        rarefied = np.zeros(points.shape)
        for row, total, into in zip(counts, totals, rarefied, strict=True):
            present = np.flatnonzero(row)
            into[present] = rng.multivariate_hypergeometric(row[present], int(min(depth, total)))
        return rarefied


def refuse_rows(is_wrong: Bools, rule: str, source: str) -> None:
    """Raise an InputError that states the rule, if any row breaks it."""
    if is_wrong.any():
        raise UnfitValues(f"{rule}, but see row {int(is_wrong.argmax()) + 1} of {source}.", rule)
