"""Covariance matrices, as factors that are applied to a few columns at a time."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats
from hdpower.errors import InputError

_LARGEST_D = 10**6
_MOST_ENTRIES = 10**7


@dataclass(frozen=True, eq=False)
class Factor:
    """The lower triangular L with LL' = Σ, as the recursion that turns e into x = Le.

    That is Σⱼ left[k, j] x[k − j] = Σⱼ right[k, j] e[k − j], which takes time linear in d.

    >>> columns = ar1(3, 0.5).times(np.eye(3))
    >>> (columns @ columns.T).round(2)[0].tolist()
    [1.0, 0.5, 0.25]
    """

    left: Floats
    right: Floats

    @property
    def inverse(self) -> Factor:
        return Factor(self.right, self.left)

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.right[:, 0] / self.left[:, 0]).sum())

    @property
    def is_diagonal(self) -> bool:
        return bool(self.left.shape[1] == 1)

    def times(self, columns: Floats) -> Floats:
        """L times all d columns of a data set, which are indexed by column and row."""
        return Filter(self)(columns)


class Filter:
    """Applies a factor to the successive blocks of one data set."""

    def __init__(self, factor: Factor) -> None:
        self.factor = factor
        self.first = 0
        self.past = np.empty(0)

    def __call__(self, columns: Floats) -> Floats:
        left, right, first = self.factor.left, self.factor.right, self.first
        if not first:
            self.past = np.zeros((2, left.shape[1], columns.shape[1]))
        self.first += len(columns)
        columns = np.ascontiguousarray(columns)
        return compiled.elementary.recur(left, right, first, columns, self.past)


def check_d(d: int, band: int = 1) -> None:
    if d > (most := min(_LARGEST_D, _MOST_ENTRIES // band)):
        raise InputError(f"this covariance takes d up to {most:,}, got {d:,}.", "d")


def ar1(d: int, correlation: float) -> Factor:
    """Σ_ij = ρ^|i−j|."""
    right = np.tile([math.sqrt(1 - correlation**2), 0.0], (d, 1))
    right[0, 0] = 1
    return Factor(np.tile([1.0, -correlation], (d, 1)), right)


def equicorrelated(d: int, correlation: float) -> Factor:
    """Σ_ij = ρ off the diagonal. Each coordinate less the one before has only two terms."""
    earlier = np.arange(d) * correlation
    deviations = np.sqrt((1 - correlation) * (1 + earlier) / (1 - correlation + earlier))
    right = np.column_stack([deviations, (correlation - 1) / np.roll(deviations, 1)])
    return Factor(np.tile([1.0, -1.0], (d, 1)), right)


def banded(d: int, correlation: float, band: int) -> Factor:
    """Σ_ij = ρ where 0 < |i − j| ≤ band."""
    from scipy.linalg import cholesky_banded

    # In LAPACK's upper form, column k holds the entries of L's row k, ending with the diagonal.
    bands = np.repeat([[correlation]] * min(band, d - 1) + [[1.0]], d, axis=1)
    right = np.ascontiguousarray(cholesky_banded(bands)[::-1].T)
    return Factor(np.tile(np.eye(1, len(bands)), (d, 1)), right)


@functools.cache
def banded_range(band: int) -> tuple[float, float]:
    """The range of ρ in which a banded Σ is a covariance at every d: 1 + 2ρ Σⱼ cos jθ > 0."""
    angles = np.linspace(0, math.pi, 2**16)
    lowest = sum(np.cos(lag * angles) for lag in range(1, band + 1))
    return -0.5 / band, math.floor(-500 / np.min(lowest)) / 1000


def power_law(d: int, decay: float) -> Factor:
    """Σ is diagonal, with Σ_kk = k^−decay."""
    return Factor(np.ones((d, 1)), np.arange(1.0, d + 1)[:, None] ** (-decay / 2))
