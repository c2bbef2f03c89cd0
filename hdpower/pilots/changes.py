"""What an injected effect does to a row. The result is a row that the pilot could have held."""

import functools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.pilots.columns import ColumnTraits

_GOLDEN = (math.sqrt(5) - 1) / 2  # Its multiples spread evenly over (0, 1).


@dataclass(frozen=True)
class Change:
    """A fold; or a scale about the mean and then a shift; or a chance of coming from group 1."""

    shift: float = 0.0
    scale: float = 1.0
    fold: float = 1.0
    contamination: float = 0.0

    @property
    def alters_rows(self) -> bool:
        return (self.shift, self.scale, self.fold) != (0, 1, 1)

    def times(self, factor: float) -> Change:
        """The change that goes so many times as far."""
        scale, fold = (1 + factor * (ratio - 1) for ratio in (self.scale, self.fold))
        return Change(factor * self.shift, scale, fold, factor * self.contamination)


@dataclass(frozen=True, eq=False)
class Features:
    """Rows of a pilot, all or some, and the columns at which an effect is aimed."""

    values: Floats
    columns: ColumnTraits
    """The traits of the whole pilot's columns."""
    places: Integers
    standardise: bool = False

    @cached_property
    def centre(self) -> Floats:
        """The mean, which in a constant column is exactly that constant."""
        values = self.values
        centre: Floats = values.mean(axis=0).clip(values.min(axis=0), values.max(axis=0))
        return centre

    @cached_property
    def units(self) -> Floats:
        """What a shift of 1 means in each column."""
        varies = self.standardise & (np.ptp(self.values, axis=0) > 0)
        return np.where(varies, self.values.std(axis=0, ddof=1), 1.0)

    @cached_property
    def deviations(self) -> Floats:
        """The affected columns, centred and in their units."""
        return ((self.values - self.centre) / self.units)[:, self.places]

    @property
    def is_rounded(self) -> bool:
        return bool(self.columns.steps[self.places].any())

    def as_tested(self, rows: Floats) -> Floats:
        return (rows - self.centre) / self.units if self.standardise else rows

    @functools.lru_cache(maxsize=64)  # noqa: B019
    def axis(self, direction: str) -> Floats | None:
        """The principal component that a direction names, with its largest entry positive."""
        if not direction.startswith("pc"):
            return None
        rows = self.deviations
        number = int(direction.removeprefix("pc"))
        if len(rows) < rows.shape[1]:
            axis = rows.T @ np.linalg.eigh(rows @ rows.T).eigenvectors[:, -min(number, len(rows))]
        else:
            axis = np.linalg.eigh(rows.T @ rows).eigenvectors[:, -number]
        length = math.copysign(float(np.linalg.norm(axis)) or 1, axis[np.argmax(np.abs(axis))])
        unit: Floats = axis / length
        return unit

    def changed(self, rows: Integers, change: Change, axis: Floats | None, dither: float) -> Floats:
        """These rows after the change. Rounding has no bias if `dither` is uniform on (0, 1)."""
        places, columns = self.places, self.columns
        before = self.values[rows]
        after = before.copy()
        if change.fold != 1:
            after[:, places] *= change.fold
            if columns.one_total:
                after *= before.sum(axis=1, keepdims=True) / after.sum(axis=1, keepdims=True)
                return _rounded(after.T, dither).T if (columns.steps == 1).all() else after
        else:
            own = self.deviations[rows]
            moves = (change.scale - 1) * (own if axis is None else own @ axis) + change.shift
            after[:, places] += self.units[places] * (
                moves if axis is None else np.outer(moves, axis)
            )
        coarse = places[columns.steps[places] > 0]
        steps = columns.steps[coarse]
        moved = _rounded((after[:, coarse] - before[:, coarse]) / steps, dither)
        after[:, coarse] = before[:, coarse] + steps * moved
        counts = coarse[(steps == 1) & columns.amounts[coarse]]
        after[:, counts] = np.maximum(after[:, counts], 0)
        # Rounding down may not empty a row of counts, which no study would keep.
        return np.where(after.any(axis=1, keepdims=True) | (change.fold == 1), after, before)


def _rounded(values: Floats, dither: float) -> Floats:
    """Whole numbers with each column's sum. A value goes up with the chance of its fraction."""
    floors = np.floor(values + 1e-9)
    offsets = np.clip((dither + _GOLDEN * np.arange(values.shape[1])) % 1, 1e-4, 1 - 1e-4)
    carried = np.floor(np.cumsum(np.maximum(values - floors, 0), axis=0) + offsets)
    whole: Floats = floors + np.diff(carried, axis=0, prepend=0)
    return whole
