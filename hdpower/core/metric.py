"""How far apart two rows are.

Every metric is a sum over columns, of squared or absolute differences, with an optional step
before and after. So one compiled loop serves them all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats
from hdpower.errors import UnfitValues

PRECOMPUTED = "precomputed"


@dataclass(frozen=True)
class Metric:
    """A distance. Its steps take the columns of several trials, indexed by trial, column and row.

    >>> METRICS["braycurtis"].between(np.array([[1.0, 3.0], [2.0, 4.0]]))
    array([0.2])
    """

    name: str
    formula: str
    squares: bool = False
    """Whether it sums squared differences, and not absolute ones."""
    power: int = 1
    """The power of the distance that it gives, which spares a root that may not be needed."""
    before: Callable[[Floats], Floats] | None = None
    """The step from the data's columns to those whose differences are summed."""
    after: Callable[[Floats, Floats], Floats] | None = None
    """The step from the sums, and the columns that were summed, to the distances."""
    amounts: bool = False
    """Whether it takes only values from 0 up, such as counts."""
    needs_a_total: bool = False
    """Whether it is undefined for a row of zeros."""

    @property
    def additive(self) -> bool:
        """Whether it adds over blocks of columns. Such a metric also ignores the origin."""
        return not (self.before or self.after)

    def check(self, points: Floats, source: str) -> None:
        """Raise an InputError that names the first row, counting from 1, that it cannot take."""
        if self.amounts and points.min() < 0:
            row, column = np.argwhere(points < 0)[0, -2:]
            raise UnfitValues(
                f"{self.name} takes counts or proportions, but row {row + 1}, column {column + 1} "
                f"of {source} is negative. Use the raw values, or another metric.",
                f"{self.name} takes no negative values",
            )
        if self.needs_a_total and not (filled := points.any(axis=-1)).all():
            raise UnfitValues(
                f"{self.name} is not defined for a row of zeros, such as row "
                f"{np.argwhere(~filled)[0, -1] + 1} of {source}. Remove it, or use another metric.",
                f"{self.name} cannot take a row of zeros",
            )

    def measure(self, columns: Floats) -> Floats:
        """Each trial's packed distances to the `power`, laid out as in `data.Distances`."""
        return self.of_prepared(self.prepared(columns))

    def prepared(self, columns: Floats) -> Floats:
        """The columns, checked and after the first step, which may need all of their rows."""
        self.check(columns.transpose(0, 2, 1), "the data")
        return np.ascontiguousarray(self.before(columns) if self.before else columns)

    def of_prepared(self, columns: Floats) -> Floats:
        """distance^power between any rows of the prepared columns."""
        trials, _, rows = columns.shape
        sums = np.zeros((trials, rows * (rows - 1) // 2))
        compiled.pairwise.add_distances(columns, self.squares, sums)
        return self.after(sums, columns) if self.after else sums

    def between(self, points: Floats) -> Floats:
        """The packed distances between the rows of one table."""
        distances: Floats = self.measure(points.T[None])[0] ** (1 / self.power)
        return distances


def _over_totals(sums: Floats, columns: Floats) -> Floats:
    compiled.sums.divide_by_totals(sums, columns.sum(axis=1))
    return sums


def _jaccard(sums: Floats, columns: Floats) -> Floats:
    shares = _over_totals(sums, columns)
    return 2 * shares / (1 + shares)


def _presence(columns: Floats) -> Floats:
    return (columns > 0).astype(np.float64)


def _directions(columns: Floats) -> Floats:
    """Rows of squared length ½, between which the squared distance is 1 − cosine."""
    directions: Floats = columns / np.sqrt(2 * np.square(columns).sum(axis=1, keepdims=True))
    return directions


def _root_shares(columns: Floats) -> Floats:
    roots: Floats = np.sqrt(columns / columns.sum(axis=1, keepdims=True))
    return roots


def _centred_logs(columns: Floats) -> Floats:
    logs: Floats = np.log1p(columns)
    logs -= logs.mean(axis=1, keepdims=True)
    return logs


def _over_ranges(columns: Floats) -> Floats:
    """Each column over its range, and over the number of columns."""
    ranges = np.ptp(columns, axis=2, keepdims=True)
    scaled: Floats = (columns - columns[..., :1]) / np.where(ranges > 0, ranges, 1)
    scaled /= columns.shape[1]
    return scaled


_OF_AMOUNTS: dict[str, Any] = {"amounts": True, "needs_a_total": True}
METRICS = {
    metric.name: metric
    for metric in (
        Metric("euclidean", "√Σ (x − y)²", squares=True, power=2),
        Metric("manhattan", "Σ |x − y|"),
        Metric("braycurtis", "Σ |x − y| / Σ (x + y)", after=_over_totals, **_OF_AMOUNTS),
        Metric(
            "jaccard",
            "1 − shared/all, of the columns present",
            before=_presence,
            after=_jaccard,
            **_OF_AMOUNTS,
        ),
        Metric(
            "cosine", "1 − x·y / (‖x‖ ‖y‖)", squares=True, before=_directions, needs_a_total=True
        ),
        Metric(
            "hellinger",
            "√Σ (√(x/Σx) − √(y/Σy))²",
            squares=True,
            power=2,
            before=_root_shares,
            **_OF_AMOUNTS,
        ),
        Metric(
            "aitchison",
            "√Σ (clr(x + 1) − clr(y + 1))², where clr is the log less its mean over the row",
            squares=True,
            power=2,
            before=_centred_logs,
            amounts=True,
        ),
        Metric(
            "gower",
            "the mean over columns of |x − y| / the column's range; for labels, of x ≠ y",
            before=_over_ranges,
        ),
    )
}
