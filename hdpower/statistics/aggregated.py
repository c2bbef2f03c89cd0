"""MMD and HSIC, aggregated over grids of kernels."""

import functools
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.arrays import AnyArray, Floats, Integers
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Distances, Sample
from hdpower.core.design import Design
from hdpower.core.quadratic import QuadraticForm
from hdpower.core.rule import NullDistribution
from hdpower.core.test import CALIBRATIONS, TESTS, Calibration, calibration_option
from hdpower.core.trace import TraceForm
from hdpower.options import Whole, option
from hdpower.statistics.geometry import y_metric_option
from hdpower.statistics.grids import KINDS, Grid, OnGrid, in_stacks, positive_quantiles
from hdpower.statistics.smallest_p import SmallestP

_TWO_STAGES = "quantiles that are estimated from half of the permutations"
CALIBRATIONS["two_stage"] = Calibration(
    lambda test, sample, rng: test.null_distribution(sample, rng).two_stage_pvalues(rng),
    check=lambda test, design: None,
    permutes=True,
)


@TESTS.register("mmd_agg", "two_sample")
@dataclass(frozen=True)
class MmdAgg(OnGrid):
    """MMDAgg: −log of the smallest p-value of unbiased MMD² over a grid of kernels.

    The grid is geometric, from half the smallest distance to twice the largest. In its authors'
    code a smallest below 0.1 gives way to the 5% quantile. Here it does so below an eighth of that
    quantile, which is about the same for data of unit variance, and holds in any unit.
    They take the distances between X and Y only; an exact test has to pool the rows. Reference:
    Schrab, Kim, Albert, Laurent, Guedj and Gretton (2023), "MMD aggregated two-sample test".
    """

    calibration: str = calibration_option("two_stage")

    title = "MMDAgg"
    most_resampled = 1.5  # Beyond that it finds the gaps between a pilot's rows.
    assumes = _TWO_STAGES
    is_rank = True

    def published_gammas(self, kind: str, distances: Distances, rows: int) -> Floats:
        smallest, largest = (
            end(distances.raw, axis=1) ** (1 / distances.power) for end in (np.min, np.max)
        )
        low = positive_quantiles(distances, 0.05)
        return self.geometric(
            2 * np.maximum(largest, low), np.where(smallest < low / 8, low, smallest) / 2
        )

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        grid = self.grid(sample.variables[0])

        def forms(
            kernels: Integers, trials: Integers, reference_set: ReferenceSet
        ) -> QuadraticForm:
            matrix = grid.matrix(kernels, trials).between_units(sample.design)
            return QuadraticForm(matrix, reference_set, False)

        return SmallestP(forms, self.count, self.reference_set(sample, randomness))


@TESTS.register("hsic_agg", "independence")
@dataclass(frozen=True)
class HsicAgg(OnGrid):
    """HSICAgg: −log of the smallest p-value of unbiased HSIC over a grid of kernels.

    Each bandwidth for X is tried with each for Y, from a quarter of the median to four times it.
    `tuning: quantiles` steps through X's grid and Y's together. References: Albert, Laurent,
    Marrel and Meynaoui (2022), "Adaptive test of independence based on HSIC measures"; Schrab,
    Kim, Guedj and Gretton (2022), "Efficient aggregated kernel tests using incomplete
    U-statistics".
    """

    kernels: str = option("gaussian", KINDS, "the kinds of kernel")
    bandwidths: int = option(5, Whole(2, 100), "the number of bandwidths for each kind")
    y_metric: str = y_metric_option()
    calibration: str = calibration_option("two_stage")

    title = "HSICAgg"
    assumes = _TWO_STAGES
    is_rank = True

    def fewest_units(self, design: Design) -> int:
        return 4

    def published_gammas(self, kind: str, distances: Distances, rows: int) -> Floats:
        medians = positive_quantiles(distances, 0.5)
        return self.geometric(4 * medians, medians / 4)

    @property
    def count(self) -> int:
        return super().count * (self.bandwidths if self.tuning == "published" else 1)

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        x, y = sample.variables
        grids = self.grid(x), self.grid(y, self.y_metric)
        reference_set = self.reference_set(sample, randomness)
        if self.tuning == "published":
            return _EveryPair(*grids, self.bandwidths, reference_set)
        return SmallestP(functools.partial(_trace_forms, *grids, 1), self.count, reference_set)


def _trace_forms(
    x: Grid, y: Grid, width: int, kernels: Integers, trials: Integers, reference_set: ReferenceSet
) -> TraceForm:
    """The grids are cut into runs of `width`, and each of X's kernels goes with all of Y's run."""
    on_x, on_y = kernels // width, kernels // width**2 * width + kernels % width
    return TraceForm.of(x.matrix(on_x, trials), y.matrix(on_y, trials), reference_set, False, 1)


class _EveryPair(SmallestP):
    """Each of X's kernels with each of Y's of its kind, all of which share one first pass."""

    def __init__(self, x: Grid, y: Grid, bandwidths: int, reference_set: ReferenceSet) -> None:
        forms = functools.partial(_trace_forms, x, y, bandwidths)
        super().__init__(forms, len(x.rates) * bandwidths, reference_set)
        self.grids = (x, y)
        self.bandwidths = bandwidths

    def rank_bounds(self, trials: Integers) -> Integers:
        loops = compiled.stacked
        orders = self.reference_set.arrangements.row_orders
        ranks = np.empty((2, self.kernels, len(trials), self.arrangements), np.int32)
        for kernels in np.arange(len(self.grids[0].rates)).reshape(-1, self.bandwidths):
            places = slice(kernels[0] * self.bandwidths, (kernels[-1] + 1) * self.bandwidths)
            for place, trial in enumerate(trials.tolist()):
                (a, a_ties), (b, b_ties) = (_u_centred(grid, kernels, trial) for grid in self.grids)
                traces = loops.all_traces(a, b, orders[self.reference_set.picks[trial]])
                tolerances, levels = a_ties[:, :, None] + b_ties[:, None]
                error_bounds = 2 * loops.ROUNDING + 32 * tolerances * levels
                ranks[:, places, place] = loops.rank_bounds(
                    traces.reshape(-1, self.arrangements),
                    error_bounds.ravel(),
                    self.reference_set.labellings,
                )
        return ranks


def _u_centred(grid: Grid, kernels: Integers, trial: int) -> tuple[AnyArray, Floats]:
    """The kernels' U-centred matrices, with norms of at most 1, and their tolerances and levels."""
    matrices, ties = [], []
    for k, _ in in_stacks(np.isin(np.arange(len(grid.rates)), kernels)[:, None], grid.rows, 0):
        matrix = grid.matrix(k, np.full(len(k), trial))
        weights = matrix.weights
        matrices.append(
            compiled.stacked.u_centred(weights.values, weights.means, weights.units, grid.rows)
        )
        ties.append((matrix.tolerances, weights.levels))
    return np.vstack(matrices), np.hstack(ties)
