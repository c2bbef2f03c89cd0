"""Grids of kernels for the adaptive tests."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.bandwidths import NARROWEST
from hdpower.core.data import Data, Distances, Needs
from hdpower.core.design import Design
from hdpower.core.matrix import Matrix
from hdpower.core.semimetrics import KERNELS
from hdpower.core.test import PermutationTest
from hdpower.options import Choice, Whole, option
from hdpower.statistics.geometry import PLAIN_METRIC, needs_of

KINDS = Choice("both", "gaussian", "laplace")
_AT_ONCE = 2**16


@dataclass(frozen=True)
class OnGrid(PermutationTest):
    """A test over a grid that no rearrangement changes, which keeps it exact."""

    kernels: str = option("both", KINDS, "the kinds of kernel")
    bandwidths: int = option(10, Whole(2, 100), "the number of bandwidths for each kind")
    metric: str = option(
        "", PLAIN_METRIC, "the distance in every kernel; by default each one's own"
    )
    tuning: str = option(
        "published",
        Choice("published", "quantiles"),
        "as its authors have it, or hdpower's variant, whose grid is geometric from half the 5% "
        "quantile of the distances to twice the 95% quantile",
    )

    y_metric = ""

    @abstractmethod
    def published_gammas(self, kind: str, distances: Distances, rows: int) -> Floats:
        """[t, k] is the k-th γ of trial t, for the kernel exp(−(r/γ)^power)."""

    def kinds(self) -> tuple[str, ...]:
        return ("gaussian", "laplace") if self.kernels == "both" else (self.kernels,)

    def needs(self) -> Needs:
        own = [self.metric or KERNELS[kind].metric for kind in self.kinds()]
        return needs_of(*own, *filter(None, [self.y_metric]))

    def implied(self) -> set[str]:
        return {"tuning"} if self.tuning == "published" else set()

    def bytes_each(self, design: Design) -> float:
        return super().bytes_each(design) + 16 * self.count

    @property
    def count(self) -> int:
        """The number of kernels."""
        return len(self.kinds()) * self.bandwidths

    def grid(self, data: Data, metric: str = "") -> Grid:
        """The kernels of each trial of one variable."""
        raised = list[Floats]()
        rates = []
        for kind in self.kinds():
            distances = data.distances(metric or self.metric or KERNELS[kind].metric)
            if self.tuning == "published":
                gammas = self.published_gammas(kind, distances, data.rows)
            else:
                low, high = (positive_quantiles(distances, share) for share in (0.05, 0.95))
                gammas = self.geometric(2 * high, low / 2)
            raised += [distances.raised(KERNELS[kind].power)] * self.bandwidths
            rates.append(np.maximum(gammas.T, NARROWEST) ** -KERNELS[kind].power)
        return Grid(data.rows, raised, np.vstack(rates))

    def geometric(self, widest: Floats, narrowest: Floats) -> Floats:
        """For each trial, bandwidths in equal ratios."""
        steps = np.arange(self.bandwidths) / (self.bandwidths - 1)
        gammas: Floats = widest[:, None] * (narrowest / widest)[:, None] ** steps
        return gammas


@dataclass(frozen=True)
class Grid:
    """Kernel k of trial t is exp(−rates[k, t] · raised[k][t])."""

    rows: int
    raised: list[Floats]
    rates: Floats

    def matrix(self, kernels: Integers, trials: Integers) -> Matrix:
        """A stack, with kernels[i] of trials[i] in place i."""
        some = [self.raised[k][t] for k, t in zip(kernels.tolist(), trials.tolist(), strict=True)]
        raised = some[0][None] if len(some) == 1 else np.array(some)
        return Matrix(self.rows, raised, self.rates[kernels, trials])


def in_stacks(chosen: Bools, rows: int, arrangements: int) -> Iterator[tuple[Integers, ...]]:
    """The places [k, t] that are chosen, as many at a time as fit the processor's cache."""
    kernels, trials = np.nonzero(chosen)
    step = _AT_ONCE // (rows * rows // 2 + arrangements) + 1
    return ((kernels[at : at + step], trials[at : at + step]) for at in range(0, len(trials), step))


def positive_quantiles(distances: Distances, share: float) -> Floats:
    """For each trial, a quantile of the distances above 0."""
    return np.array([distances.positive_quantile(t, share) for t in range(len(distances.raw))])
