"""MMD and HSIC, aggregated over grids of kernels."""

from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Distances, Sample
from hdpower.core.design import Design
from hdpower.core.quadratic import QuadraticForm
from hdpower.core.rule import NullDistribution
from hdpower.core.test import CALIBRATIONS, TESTS, Calibration, calibration_option
from hdpower.core.trace import TraceForm
from hdpower.options import Whole, option
from hdpower.statistics.geometry import y_metric_option
from hdpower.statistics.grids import KINDS, OnGrid, positive_quantiles
from hdpower.statistics.smallest_p import SmallestP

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
    is_rank = True

    def published_gammas(self, kind: str, distances: Distances, rows: int) -> Floats:
        smallest, largest = (
            end(distances.raw, axis=1) ** (1 / distances.power) for end in (np.min, np.max)
        )
        low = positive_quantiles(distances, 0.05)
        return self.falling(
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
    is_rank = True

    def fewest_units(self, design: Design) -> int:
        return 4

    def published_gammas(self, kind: str, distances: Distances, rows: int) -> Floats:
        medians = positive_quantiles(distances, 0.5)
        return self.falling(4 * medians, medians / 4)

    @property
    def count(self) -> int:
        return super().count * (self.bandwidths if self.tuning == "published" else 1)

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        x, y = sample.variables
        of_x, of_y, width = self.grid(x), self.grid(y, self.y_metric), self.bandwidths

        def forms(kernels: Integers, trials: Integers, reference_set: ReferenceSet) -> TraceForm:
            on_x = on_y = kernels
            if self.tuning == "published":  # Each of X's goes with all of Y's that are of its kind.
                on_x, on_y = kernels // width, kernels // width**2 * width + kernels % width
            return TraceForm.of(
                of_x.matrix(on_x, trials), of_y.matrix(on_y, trials), reference_set, False, 1
            )

        return SmallestP(forms, self.count, self.reference_set(sample, randomness))
