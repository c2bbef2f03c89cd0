"""MMD-FUSE: a soft maximum of normalised MMDs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Distances, Sample
from hdpower.core.design import Design
from hdpower.core.quadratic import QuadraticForm
from hdpower.core.rule import TIE, NullDistribution
from hdpower.core.test import TESTS
from hdpower.statistics.grids import Grid, OnGrid, in_stacks


class _SoftMaximum(NullDistribution):
    """(1/λ) log mean exp(λ · each kernel's normalised MMD²), where λ is the `sharpness`."""

    def __init__(
        self, grid: Grid, design: Design, reference_set: ReferenceSet, power: float
    ) -> None:
        super().__init__(reference_set)
        self.grid, self.design = grid, design
        self.pairs = min(design.sizes) * (min(design.sizes) - 1)
        self.sharpness = self.pairs**power

    def statistic(self, trial: int) -> float:
        observed = self.reference_set.picks[trial : trial + 1, :1]
        return float(self.estimates(np.array([trial]), observed, np.float64)[0].item())

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        shape = len(self.grid.rates), len(trials)
        scores, error_bounds = np.empty((*shape, picks.shape[1])), np.empty(shape)
        for k, t in in_stacks(np.ones(shape, bool), self.grid.rows, picks.shape[1]):
            matrix = self.grid.matrix(k, trials[t]).between_units(self.design)
            form = QuadraticForm(matrix, self.reference_set, False)
            values, error_bound = form.estimates(np.arange(len(t)), picks[t], dtype)
            factors = matrix.weights.units / matrix.kernel_norms()
            factors *= form.slope * math.sqrt(self.pairs / 2)
            scores[k, t], error_bounds[k, t] = values * factors[:, None], error_bound * factors
        top = scores.max(axis=0)
        scores -= top
        scores *= self.sharpness
        spread = np.exp(np.maximum(scores, -50, out=scores), out=scores).mean(axis=0)
        # A soft maximum moves no further than its terms do.
        error_bound = error_bounds.max(axis=0) + TIE / self.sharpness
        return top + np.log(spread) / self.sharpness, error_bound


@TESTS.register("mmd_fuse", "two_sample")
@dataclass(frozen=True)
class MmdFuse(OnGrid):
    """MMD-FUSE: (1/λ) log mean exp(λ MMD²_k / √N_k) over a grid of kernels k.

    With s the smallest group, MMD² is unbiased and N_k = Σ_{i≠j} k(z_i, z_j)² / (s(s − 1)) over
    the pooled rows. As in its authors' code, λ = s(s − 1), and the kernels are exp(−r²/2γ²) and
    exp(−√2 r/γ), with γ in even steps from half the 5% quantile of the distances to twice the 95%
    quantile. `tuning: quantiles` has λ = √(s(s − 1)). Reference: Biggs, Schrab and Gretton (2023),
    "MMD-FUSE: learning and combining kernels for two-sample testing without data splitting".
    """

    title = "MMD-FUSE"
    most_resampled = 3  # Beyond that it finds the gaps between a pilot's rows.

    def published_gammas(self, kind: str, distances: Distances, rows: int) -> Floats:
        # The quantiles count each row's distance to itself, and take the median for any 0.
        raw = np.hstack([distances.raw, np.zeros((len(distances.raw), rows))])
        raw = np.where(raw > 0, raw, distances.medians[:, None] ** distances.power)
        ranks = [int(share * raw.shape[1]) for share in (0.05, 0.95)]
        low, high = (np.partition(raw, rank)[:, rank] ** (1 / distances.power) for rank in ranks)
        steps: Floats = np.linspace(low / 2, 2 * high, self.bandwidths, axis=1)
        return steps * math.sqrt(2 if kind == "gaussian" else 1 / 2)

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        grid = self.grid(sample.variables[0])
        power = 1 if self.tuning == "published" else 1 / 2
        return _SoftMaximum(grid, sample.design, self.reference_set(sample, randomness), power)
