"""Distance covariance, distance correlation and HSIC: two semimetrics in the trace form."""

import math
from dataclasses import dataclass

from hdpower.core.arrangements import Randomness
from hdpower.core.data import Sample
from hdpower.core.design import Design
from hdpower.core.forms import Pairwise, kernel_multiple
from hdpower.core.rule import NullDistribution
from hdpower.core.test import TESTS, calibration_option
from hdpower.statistics.asymptotic import require_independent_rows
from hdpower.statistics.calibrations import WildBootstrap
from hdpower.statistics.geometry import (
    Geometry,
    estimator_option,
    kernel_metric_option,
    kernel_option,
    y_metric_option,
)


@TESTS.register("dcov", "independence")
@dataclass(frozen=True)
class Dcov(Geometry, Pairwise):
    """Squared distance covariance: tr(AHBH)/n² when biased, U-centred when unbiased.

    Reference: Székely, Rizzo and Bakirov (2007), "Measuring and testing dependence by correlation
    of distances"; for the unbiased form, Székely and Rizzo (2014), "Partial distance correlation".
    """

    estimator: str = estimator_option()
    y_metric: str = y_metric_option()
    calibration: str = calibration_option("signs", "gamma", "chi2")

    title = "dCov"
    is_square = True
    fewest_for_pvalue = 10
    has_power_formula = True
    most_resampled = math.inf

    @property
    def biased(self) -> bool:
        return self.estimator == "biased"

    def multiple(self, design: Design) -> float | None:
        return 1.0

    def check(self, design: Design) -> None:
        if self.calibration == "signs":
            require_independent_rows("`calibration: signs`", design)
        super().check(design)

    def cautions(self, design: Design) -> list[str]:
        if self.calibration == "signs" and self.biased:
            return [
                f"{self.name} with `calibration: signs` and the biased estimator rejects too many "
                "true nulls, and nearly all in high dimension. Use the unbiased estimator."
            ]
        return super().cautions(design)

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        if self.calibration == "signs":
            return WildBootstrap(self, sample, randomness)
        return super().null_distribution(sample, randomness)


@TESTS.register("dcor", "independence")
@dataclass(frozen=True)
class Dcor(Dcov):
    """Squared distance correlation: dCov²(X,Y) / √(dCov²(X,X) dCov²(Y,Y)), never clipped at 0.

    It is 0 where a variable is constant. Reference: as for `dcov`.
    """

    title = "dCor"

    def multiple(self, design: Design) -> None:
        return None


@TESTS.register("hsic", "independence")
@dataclass(frozen=True)
class Hsic(Dcov):
    """Hilbert-Schmidt independence criterion: tr(KHLH)/n² when biased.

    Reference: Gretton, Bousquet, Smola and Schölkopf (2005), "Measuring statistical dependence
    with Hilbert-Schmidt norms".
    """

    metric: str = kernel_metric_option()
    kernel: str = kernel_option()

    title = "HSIC"
    is_square = False

    def multiple(self, design: Design) -> float:
        return kernel_multiple(design)
