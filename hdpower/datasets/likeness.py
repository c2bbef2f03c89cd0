"""Rows that are too like one another to be independent: neighbours in time, and exact copies."""

import math
from collections.abc import Sequence

import numpy as np

from hdpower.arrays import Floats
from hdpower.datasets.dataset import Dataset

_CLEARLY = 3.5  # standard errors
_WEIGHTS = np.cos(np.arange(8))  # Under these, unequal rows hardly ever have equal sums.


def is_serial(dataset: Dataset, design: Dataset) -> bool:
    """Whether rows that follow each other, in one cell of the `design`, are clearly alike.

    The products of neighbours' deviations from their cell's mean have the expectation
    −(mean squared deviation)/(size − 1) in a random order. This is their t statistic.
    """
    values = dataset.values
    half = len(dataset) // 2
    if dataset.paired:  # Only the differences need be independent.
        if dataset.distances:
            return False
        values = values[:half] - values[half:]
    if not dataset.distances and values.size > 500 and _look_unordered(values):
        return False
    cells = np.zeros(half, int) if dataset.paired else design.cells
    slopes = [column.numbers for column in design.covariates if column.numbers is not None]
    if slopes and not (dataset.paired or dataset.distances):  # The rows may be sorted by one.
        model = np.column_stack([np.ones(len(values)), *slopes])
        values = values - model @ np.linalg.lstsq(model, values)[0]
    products = []
    for cell in np.flatnonzero(np.bincount(cells) >= 4):
        rows = np.flatnonzero(cells == cell)
        if dataset.distances:
            squares = values[np.ix_(rows, rows)] ** 2
            own = squares.mean(axis=0) - squares.mean() / 2
            found = (own[1:] + own[:-1] - squares.diagonal(1)) / 2
            spread = float(own.sum())
        else:
            points = values[rows]
            points -= points.sum(axis=0) / len(rows)
            found = np.vecdot(points[1:], points[:-1])
            spread = float(np.vdot(points, points))
        products.append(found + spread / (len(rows) * (len(rows) - 1)))
    if (count := sum(map(len, products))) < 20:
        return False
    joined = np.concatenate(products)
    total, squared = float(joined.sum()), float(joined @ joined)
    # Among yes-or-no values or equal ones the products may hardly vary, which proves nothing.
    return total > _CLEARLY * math.sqrt(max(squared - total**2 / count, squared / 2))


def _look_unordered(values: Floats) -> bool:
    """A quick look: in some columns, neighbours differ as much as rows that are far apart."""
    few = values[:, :: 1 + values.shape[1] // 16].copy()
    lag = len(values) // 5 + 1
    near, far = few[1:] - few[:-1], few[lag:] - few[:-lag]
    return bool(np.vdot(near, near) * len(far) > 0.9 * np.vdot(far, far) * len(near))


def copied_rows(datasets: Sequence[Dataset]) -> list[tuple[int, int]]:
    """Each row that is a copy of an earlier one in its cell, after that one; if they are many.

    Rows of a few counts or scores may well be equal. A copy counts only if it is beyond chance for
    even the nearest distinct row to match in its other columns, each at the rate of its ties.
    """
    x = datasets[0]
    fewest = max(4, len(x) // 10)
    if any(each.distances for each in datasets) or not x.values.size:
        return []
    if len(x) - len(set(x.values[:, 0].tolist())) < fewest:  # two quick looks first
        return []
    sums = np.sort((x.values[:, :8] * _WEIGHTS[: x.values.shape[1]]).sum(axis=1))
    if np.count_nonzero(sums[1:] == sums[:-1]) < fewest:
        return []
    values = np.hstack([each.values for each in datasets]) if datasets[1:] else x.values
    originals: dict[tuple[int, int], int] = {}
    pairs = []
    for row, cell in enumerate(x.cells.tolist()):
        if (original := originals.setdefault((cell, hash(values[row].tobytes())), row)) != row:
            pairs.append((original, row))
    if len(pairs) < fewest:
        return []
    distinct = values[list(originals.values())[:200]]
    least = np.array([_tie_rate(column) for column in distinct.T])

    def is_beyond_chance(row: int) -> bool:
        differs = distinct != values[row]
        chances = np.maximum((np.sum(~differs, axis=0) - 1) / len(distinct), least)
        nearest = (differs[differs.any(axis=1)] @ np.log(chances)).max(initial=-np.inf)
        return bool(nearest < math.log(1e-3 / len(x) ** 2))

    copied = {original for original, _ in pairs[:200]}
    return pairs if sum(map(is_beyond_chance, copied)) >= max(4, len(copied) / 2) else []


def _tie_rate(column: Floats) -> float:
    """The chance that two rows share a value, estimated as if one more pair did."""
    counts = np.unique(column, return_counts=True)[1]
    return float((counts @ (counts - 1) + 2) / (len(column) * (len(column) - 1) + 2))
