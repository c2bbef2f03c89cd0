"""Kernels and metrics, both as semimetrics.

A kernel k enters MMD and HSIC only through ρ(x, y) = k(x, x) + k(y, y) − 2 k(x, y), and then
energy = 2 MMD² and dCov² = 4 HSIC. So the rest of the package knows only semimetrics.

Reference: Sejdinovic, Gretton, Sriperumbudur and Fukumizu (2012), "Hypothesis testing using
pairwise distances and associated kernels".
"""

from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.bandwidths import NARROWEST, Bandwidth
from hdpower.core.data import Data
from hdpower.core.matrix import Matrix


@dataclass(frozen=True)
class Kernel:
    """A function of a distance to the `power`."""

    formula: str
    metric: str
    """The metric that it uses unless it is given another."""
    power: float
    has_bandwidth: bool


KERNELS = {
    "gaussian": Kernel("exp(−‖x−y‖₂²/γ²)", "euclidean", 2, True),
    "laplace": Kernel("exp(−‖x−y‖₁/γ)", "manhattan", 1, True),
    "exponential": Kernel("exp(−‖x−y‖₂/γ)", "euclidean", 1, True),
    "linear": Kernel("x·y", "euclidean", 2, False),
    "distance": Kernel("½[ρ(x,0) + ρ(y,0) − ρ(x,y)], ρ = metric^exponent", "euclidean", 1, False),
}


@dataclass(frozen=True)
class Semimetric:
    """With r the distance in `metric`: r^power, or with a bandwidth 2 − 2 exp(−(r/γ)^power)."""

    metric: str
    power: float
    bandwidth: Bandwidth | None = None

    @staticmethod
    def named(name: str, exponent: float, bandwidth: Bandwidth, metric: str = "") -> Semimetric:
        """The semimetric of a metric or a kernel. A kernel may be given another `metric`."""
        if name == "distance" or name not in KERNELS:
            return Semimetric(KERNELS[name].metric if name in KERNELS else name, exponent)
        kernel = KERNELS[name]
        own = bandwidth if kernel.has_bandwidth else None
        return Semimetric(metric or kernel.metric, kernel.power, own)

    @property
    def metrics(self) -> frozenset[str]:
        """The distances that it and its bandwidth rule read."""
        median = self.bandwidth and self.bandwidth.median_metric(self.metric)
        return frozenset({self.metric, median or self.metric})

    def gammas(self, data: Data) -> Floats | None:
        """The bandwidth in each trial, if it has one."""
        if self.bandwidth is None:
            return None
        factor = self.bandwidth.gamma(data.d, self.metric, lambda _: 1.0)
        if median := self.bandwidth.median_metric(self.metric):
            return np.maximum(factor * data.distances(median).medians, NARROWEST)
        return np.full(len(data.distances(self.metric).raw), factor)

    def matrix(self, data: Data) -> Matrix:
        raised = data.distances(self.metric).raised(self.power)
        gammas = self.gammas(data)
        return Matrix(data.rows, raised, None if gammas is None else gammas**-self.power)
