"""The data of a stack of trials, as points or only as their distances.

Small trials cost less than Python's own overhead, so everything works on stacks of them. A user's
own data are a stack of one.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats
from hdpower.core.design import Design
from hdpower.core.metric import METRICS, PRECOMPUTED
from hdpower.errors import InputError

Blocks = Iterable[Sequence[Floats]]
"""A data set or a stack of them, some columns at a time, with the rows of each variable."""

_FEWEST_COLUMNS = 16  # Fewer columns wait for the next block, to save a pass over all pairs.


@dataclass(frozen=True)
class Needs:
    """What a test reads of the data: distances, points or likelihood ratios."""

    metrics: frozenset[str] = frozenset()
    points: bool = False
    log_ratios: bool = False
    rotation_invariant: bool = False
    """Whether any points with the same Euclidean distances would give the same result."""

    @property
    def additive(self) -> bool:
        """Whether all of its metrics add over columns, and so ignore the origin."""
        return all(METRICS[name].additive for name in self.metrics & METRICS.keys())

    def __or__(self, other: Needs) -> Needs:
        return Needs(
            self.metrics | other.metrics,
            self.points or other.points,
            self.log_ratios or other.log_ratios,
            self.rotation_invariant and other.rotation_invariant,
        )


def square(packed: Floats, rows: int) -> Floats:
    """The symmetric matrix, with a zero diagonal, of one packed triangle."""
    matrix = np.zeros((rows, rows))
    compiled.sums.unpack(packed, matrix)
    return matrix


def triangle(matrix: Floats) -> Floats:
    """The packed triangle of a matrix, made symmetric. Its diagonal is left out."""
    packed = np.empty(len(matrix) * (len(matrix) - 1) // 2)
    compiled.sums.pack(np.ascontiguousarray(matrix, np.float64), packed)
    return packed


@dataclass(frozen=True, eq=False)
class Distances:
    """The distances between all rows, for each trial of a stack.

    raw[t] holds trial t's distances to the `power`. They are *packed*: pair (i, j < i) is at
    i(i − 1)/2 + j.
    """

    raw: Floats
    power: int = 1

    def raised(self, power: float) -> Floats:
        """The distances to that power. It may be the same array."""
        return self.raw if power == self.power else self.raw ** (power / self.power)

    @cached_property
    def medians(self) -> Floats:
        """The median distance or, where that is 0, the median of the distances above 0."""
        medians = self._quantiles(self.raw, 0.5)
        for trial in np.flatnonzero(medians == 0):
            medians[trial] = self.positive_quantile(trial, 0.5)
        return medians

    def positive_quantile(self, trial: int | np.intp, share: float) -> float:
        """A quantile of the distances above 0. For constant data any bandwidth serves, so 1."""
        raw = self.raw[trial]
        positive = raw if raw.min() > 0 else raw[raw > 0]
        return float(self._quantiles(positive, share)) if len(positive) else 1.0

    def _quantiles(self, raw: Floats, share: float) -> Floats:
        position, root = share * (raw.shape[-1] - 1), 1 / self.power
        rank = math.ceil(position)
        parted = np.partition(raw, rank)  # Much faster for one rank than for two.
        high = parted[..., rank] ** root
        low = parted[..., :rank].max(axis=-1) ** root if rank > position else high
        between: Floats = high + (position - rank) * (high - low)
        return between


class Data:
    """One variable of a stack of trials, with `rows` rows in d dimensions.

    `measure` gives its distances under a metric's name. `columns`, if the points are known, is
    indexed by trial, column and row.
    """

    def __init__(
        self, rows: int, d: int, measure: Callable[[str], Distances], columns: Floats | None = None
    ) -> None:
        self.rows, self.d, self.columns = rows, d, columns
        self._measure = measure
        self._distances: dict[str, Distances] = {}

    @staticmethod
    def of_distances(matrix: Floats) -> Data:
        """One data set known only by its square matrix of distances, which serves as any metric."""
        distances = Distances(triangle(matrix)[None])
        return Data(len(matrix), 1, lambda _: distances)

    def distances(self, metric: str) -> Distances:
        if metric not in self._distances:
            self._distances[metric] = self._measure(metric)
        return self._distances[metric]

    def points(self, trial: int) -> Floats:
        assert self.columns is not None
        points: Floats = self.columns[trial].T
        return points


@dataclass(frozen=True)
class Sample:
    """The data sets of some trials, which share a design.

    Groups have one variable, with all their rows. A test of independence has X and Y.
    """

    trials: int
    design: Design
    variables: tuple[Data, ...]
    log_ratios: Floats | None = None
    """In a simulation, [t, r, i] is the log likelihood of unit i in group r, or with partner r."""


def measure(
    draws: Sequence[Blocks], needs: Needs, standardise: bool = False, d: int | None = None
) -> tuple[Data, ...]:
    """The `Data` of each variable, from data sets of one shape that arrive in blocks of columns.

    It keeps the columns only if `needs` asks for more than sums over them. Give `d` where the
    blocks stand in for a larger number of columns, as a Bartlett factor does.
    """
    variables: list[_RunningSums] = []
    for blocks in zip(*draws, strict=True):
        for k, some in enumerate(zip(*blocks, strict=True)):
            stacks = [points.mT if points.ndim == 3 else points.T[None] for points in some]
            columns = stacks[0] if len(stacks) == 1 else np.concatenate(stacks)
            if k == len(variables):
                variables.append(_RunningSums(len(columns), columns.shape[2], needs))
            variables[k].add(_standardised(columns) if standardise else columns)
    return tuple(sums.data(d) for sums in variables)


def _standardised(columns: Floats) -> Floats:
    """Each column over its standard deviation. The origin stays, as some metrics depend on it."""
    spreads = (columns - columns[..., :1]).std(axis=2, ddof=1, keepdims=True)
    scaled: Floats = columns / np.where(spreads > 0, spreads, 1)
    return scaled


class _RunningSums:
    """One variable's additive distances over the columns so far, and those columns if needed."""

    def __init__(self, trials: int, rows: int, needs: Needs) -> None:
        additive = [name for name in needs.metrics & METRICS.keys() if METRICS[name].additive]
        self.raw = {name: np.zeros((trials, rows * (rows - 1) // 2)) for name in additive}
        self.rows = rows
        self.width = 0
        self.keeps_columns = needs.points or not needs.additive
        self.kept: list[Floats] = []
        self.waiting: list[Floats] = []

    def add(self, columns: Floats) -> None:
        self.width += columns.shape[1]
        self.waiting.append(columns)
        if columns.shape[1] >= _FEWEST_COLUMNS:
            self._measure()

    def _measure(self) -> None:
        columns = _joined(self.waiting)
        self.waiting = []
        for name, raw in self.raw.items():
            compiled.pairwise.add_distances(columns, METRICS[name].squares, raw)
        if self.keeps_columns:
            self.kept.append(columns)

    def data(self, d: int | None) -> Data:
        if self.waiting:
            self._measure()
        raw = self.raw
        columns = _joined(self.kept) if self.kept else None

        def distances(name: str) -> Distances:
            if name == PRECOMPUTED:
                raise InputError("metric: precomputed needs a matrix of distances, not points.")
            if name in raw:
                return Distances(raw[name], METRICS[name].power)
            assert columns is not None
            return Distances(METRICS[name].measure(columns), METRICS[name].power)

        return Data(self.rows, d or self.width, distances, columns)


def _joined(blocks: list[Floats]) -> Floats:
    return np.ascontiguousarray(blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1))
