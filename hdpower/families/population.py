"""A population that stands for the one from which a pilot's rows came."""

import math
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats


@dataclass(frozen=True, eq=False)
class Population:
    """Centred rows, and how to make more of them.

    While the rows last they are drawn without replacement, which is exact. Beyond that a plain
    bootstrap would mislead twice: a shift is easy to see among repeated rows, and chance
    correlations of a small pilot in many dimensions pass for real ones. So new rows are made.
    """

    rows: Floats
    reality: float
    """The share of the pilot's correlations that chance does not explain."""
    dimension: float
    """(tr Σ)² / tr Σ², the effective number of dimensions."""

    @staticmethod
    def of(rows: Floats) -> "Population":
        count, squares = len(rows), rows**2
        gram = rows @ rows.T if count < rows.shape[1] else rows.T @ rows
        variances = squares.mean(axis=0)
        own = float(variances @ variances)
        seen = float(np.sum(gram**2)) / count**2 - own
        # Products of different rows estimate the squared covariances without bias.
        same_row = float(np.sum(squares.sum(axis=1) ** 2) - np.sum(squares**2))
        real = max((seen * count**2 - same_row) / (count * (count - 1)), 0.0)
        reality = min(math.sqrt(real / seen), 1.0) if seen > 1e-12 * own else 1.0
        return Population(rows, reality, float(variances.sum()) ** 2 / (own + real) if own else 1.0)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Exchangeable rows."""
        size, d = self.rows.shape
        if count <= size:
            return self.rows[rng.choice(size, count, replace=False)]
        # A smoothed bootstrap that keeps the covariance, at about Silverman's bandwidth.
        width = size ** (-1 / (self.dimension + 4)) * 0.8
        base, plus, minus = rng.integers(size, size=(3, count))
        new: Floats = math.sqrt(1 - width**2) * self.rows[base]
        new += width / math.sqrt(2) * (self.rows[plus] - self.rows[minus])
        # Taking some cells from other rows shrinks correlations, and keeps each column's law.
        moved = np.flatnonzero(rng.random(new.size) >= math.sqrt(self.reality))
        new.reshape(-1)[moved] = self.rows[rng.integers(size, size=len(moved)), moved % d]
        return new
