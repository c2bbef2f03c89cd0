"""The distance correlation t-test."""

from dataclasses import dataclass

import numpy as np

from hdpower.core.arrangements import Randomness
from hdpower.core.data import Needs, Sample
from hdpower.core.semimetrics import Semimetric
from hdpower.core.test import TESTS
from hdpower.statistics.asymptotic import Asymptotic
from hdpower.statistics.calibrations import correlations
from hdpower.statistics.geometry import metric_option, needs_of, y_metric_option


@TESTS.register("dcor_t", "independence")
@dataclass(frozen=True)
class DcorT(Asymptotic):
    """R √(v − 1) / √(1 − R²), against Student's t with v − 1 degrees of freedom.

    R is the unbiased `dcor`, and v = n(n − 3)/2. The law is a limit in the dimensions of both X
    and Y. Reference: Székely and Rizzo (2013), "The distance correlation t-test of independence in
    high dimension".
    """

    metric: str = metric_option()
    y_metric: str = y_metric_option()

    title = "dCor t test"
    assumes = "a null distribution that holds for many columns in both X and Y"
    fewest_for_pvalue = 10

    def needs(self) -> Needs:
        return needs_of(self.metric, self.y_metric or self.metric)

    def results(self, sample: Sample, randomness: Randomness) -> list[tuple[float, float]]:
        from scipy.special import stdtr

        x, y = sample.variables
        y_metric = self.y_metric or self.metric
        r = correlations(Semimetric(self.metric, 1).matrix(x), Semimetric(y_metric, 1).matrix(y))
        freedom = x.rows * (x.rows - 3) / 2 - 1
        with np.errstate(divide="ignore"):
            t = r * np.sqrt(freedom / np.maximum(1 - r * r, 0))
        is_constant = r == 0
        return list(zip(t, np.where(is_constant, 1.0, stdtr(freedom, -t)), strict=True))
