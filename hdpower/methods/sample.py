"""One data set, reduced to what its tests need."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.methods import compiled
from hdpower.methods.distances import RAW_POWER, Distances, Metric


@dataclass(frozen=True)
class Needs:
    """What a statistic reads."""

    metrics: frozenset[Metric] = frozenset()
    points: bool = False
    log_ratios: bool = False
    rotation_invariant: bool = False
    """Whether any points with the same Euclidean distances would give the same result."""

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(
            self.metrics | other.metrics,
            self.points or other.points,
            self.log_ratios or other.log_ratios,
            self.rotation_invariant and other.rotation_invariant,
        )


@dataclass(frozen=True)
class Cloud:
    """Rows in d dimensions. `points` has no columns unless a statistic needs them."""

    rows: int
    d: int
    distances: Mapping[Metric, Distances]
    points: Floats


@dataclass(frozen=True)
class Sample:
    """One cloud of X's rows over Y's in a two-sample problem; X and Y in an independence one."""

    n: int
    m: int
    clouds: tuple[Cloud, ...] = ()
    log_ratios: Floats | None = None
    """The true log likelihood ratios, which only a simulation knows."""


def measure(
    blocks: Iterable[Sequence[Floats]], needs: Needs, d: int | None = None
) -> tuple[Cloud, ...]:
    """Reduce blocks of columns, one array for each cloud, without holding more than is needed.

    Give `d` where the blocks stand in for a larger number of columns.
    """
    totals: list[_Totals] = []
    for block in blocks:
        totals = totals or [_Totals(len(columns), needs) for columns in block]
        for total, columns in zip(totals, block, strict=True):
            total.add(columns)
    return tuple(total.cloud(d) for total in totals)


class _Totals:
    def __init__(self, rows: int, needs: Needs) -> None:
        self.rows, self.width, self.keep = rows, 0, needs.points
        self.raw = {metric: np.zeros(rows * (rows - 1) // 2) for metric in needs.metrics}
        self.kept: list[Floats] = []

    def add(self, columns: Floats) -> None:
        self.width += columns.shape[1]
        for metric, raw in self.raw.items():
            compiled.pairwise.add_distances(columns, RAW_POWER[metric] == 2, raw)
        if self.keep:
            self.kept.append(columns)

    def cloud(self, d: int | None) -> Cloud:
        distances = {metric: Distances(metric, raw) for metric, raw in self.raw.items()}
        kept = self.kept or [np.empty((self.rows, 0))]
        points = kept[0] if len(kept) == 1 else np.hstack(kept)
        return Cloud(self.rows, d or self.width, distances, points)
