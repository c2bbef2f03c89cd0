"""Energy distance and MMD: a semimetric in the quadratic form."""

import math
from dataclasses import dataclass

from hdpower.core.design import Design
from hdpower.core.forms import Pairwise, kernel_multiple
from hdpower.core.test import TESTS
from hdpower.statistics.geometry import (
    Geometry,
    estimator_option,
    kernel_metric_option,
    kernel_option,
)


@TESTS.register("energy", "two_sample")
@dataclass(frozen=True)
class Energy(Geometry, Pairwise):
    """Energy distance: 2 E ρ(X,Y) − E ρ(X,X') − E ρ(Y,Y').

    With more groups it is the mean over each two, weighted by the product of their sizes.
    References: Székely and Rizzo (2004), "Testing for equal distributions in high dimension";
    Rizzo and Székely (2010), "DISCO analysis".
    """

    estimator: str = estimator_option()

    takes_covariates = True
    has_power_formula = True
    most_resampled = math.inf

    @property
    def biased(self) -> bool:
        return self.estimator == "biased"

    def multiple(self, design: Design) -> float:
        return 1.0


@TESTS.register("mmd", "two_sample")
@dataclass(frozen=True)
class Mmd(Energy):
    """Squared maximum mean discrepancy: E k(X,X') + E k(Y,Y') − 2 E k(X,Y).

    More groups are combined as for `energy`. Reference: Gretton, Borgwardt, Rasch, Schölkopf and
    Smola (2012), "A kernel two-sample test".
    """

    metric: str = kernel_metric_option()
    kernel: str = kernel_option()

    title = "MMD"
    is_square = True

    def multiple(self, design: Design) -> float:
        return kernel_multiple(design)
