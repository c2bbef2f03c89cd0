"""The built-in statistics. Importing a module registers those that it defines."""

from hdpower.methods.statistic import STATISTICS
from hdpower.methods.statistics import (
    aggregated,
    fuse,
    linear,
    marginal_dcov,
    marginal_energy,
    max_correlation,
    max_mean,
    oracle,
    pairwise,
)

__all__ = [
    "STATISTICS",
    "aggregated",
    "fuse",
    "linear",
    "marginal_dcov",
    "marginal_energy",
    "max_correlation",
    "max_mean",
    "oracle",
    "pairwise",
]
