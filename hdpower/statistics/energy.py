"""Energy distance and MMD: a semimetric in the quadratic form."""

import math
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.adjusted import Anova
from hdpower.core.design import Design
from hdpower.core.forms import kernel_multiple
from hdpower.core.test import TESTS, calibration_option
from hdpower.statistics.adjustable import Adjustable
from hdpower.statistics.geometry import (
    Geometry,
    estimator_option,
    kernel_metric_option,
    kernel_option,
)


@TESTS.register("energy", "two_sample")
@dataclass(frozen=True)
class Energy(Geometry, Adjustable):
    """Energy distance: 2 E ρ(X,Y) − E ρ(X,X') − E ρ(Y,Y').

    With more groups it is the mean over each two, weighted by the product of their sizes.
    References: Székely and Rizzo (2004), "Testing for equal distributions in high dimension";
    Rizzo and Székely (2010), "DISCO analysis".
    """

    estimator: str = estimator_option()
    calibration: str = calibration_option("signs", "gamma", "chi2")

    has_power_formula = True
    most_resampled = math.inf

    @property
    def biased(self) -> bool:
        return self.estimator == "biased"

    def multiple(self, design: Design) -> float:
        return 1.0

    def of_squares(self, anova: Anova, design: Design, squares: Floats) -> Floats:
        """For groups, 4 SS/tr(U'RU). The unbiased one first takes off what noise adds to SS."""
        if design.groups is None:
            return anova.f(squares)
        fit = anova.fit
        if not self.biased:
            residual = (anova.residual + anova.term)[:, None] - squares
            squares = squares - residual * (fit.df / np.maximum(fit.residual_df, 1))[:, None]
        spread = np.square(fit.term.mT @ fit.columns).sum(axis=(1, 2))
        return np.asarray(
            4 * self.multiple(design) * squares / np.where(spread, spread, 1)[:, None]
        )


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
