"""The distance correlation t-test."""

import math
from dataclasses import dataclass

import numpy as np

from hdpower.core.arrangements import ReferenceSet
from hdpower.core.data import Needs
from hdpower.core.forms import Trial
from hdpower.core.semimetrics import Semimetric
from hdpower.core.test import TESTS
from hdpower.core.trace import TraceForm
from hdpower.statistics.asymptotic import Asymptotic, alone
from hdpower.statistics.geometry import metric_option, needs_of, y_metric_option

_NO_ARRANGEMENTS = ReferenceSet(None, np.zeros((1, 1), np.intp))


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

    def needs(self) -> Needs:
        return needs_of(self.metric, self.y_metric or self.metric)

    def implied(self) -> set[str]:
        return set() if self.y_metric else {"y_metric"}

    def result(self, data: Trial) -> tuple[float, float]:
        from scipy.special import stdtr

        x = Semimetric(self.metric, 1).matrix(alone(data, 0))
        y = Semimetric(self.y_metric or self.metric, 1).matrix(alone(data, 1))
        r = TraceForm.of(x, y, _NO_ARRANGEMENTS, False, None).statistic(0)
        if r == 0:  # A variable is constant.
            return 0.0, 1.0
        freedom = x.size * (x.size - 3) / 2 - 1
        t = r * math.sqrt(freedom / (1 - r * r)) if abs(r) < 1 else r * math.inf
        return t, float(stdtr(freedom, -t))
