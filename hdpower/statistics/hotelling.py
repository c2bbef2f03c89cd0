"""Hotelling's test of equal means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdpower.core.arrangements import Randomness
from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.core.test import TESTS
from hdpower.errors import InputError
from hdpower.statistics.asymptotic import Asymptotic
from hdpower.statistics.coordinatewise import standardised

_COLLINEAR = 1e-11  # the share of a column's variance that the others must leave for it to count


@TESTS.register("hotelling", "two_sample")
@dataclass(frozen=True)
class Hotelling(Asymptotic):
    """Hotelling's T²: (x̄ − ȳ)ᵀ S⁻¹ (x̄ − ȳ) nm/(n + m), where S is the pooled covariance.

    T² (n + m − d − 1)/(d (n + m − 2)) has the F law with d and n + m − d − 1 degrees of freedom, if
    the groups are Gaussian with one covariance. A column that is constant, or a linear function of
    the others, does not count towards d. T² is infinite if the groups differ in a direction in
    which neither varies. Reference: Hotelling (1931), "The generalization of Student's ratio".
    """

    title = "Hotelling's T²"
    assumes = "Gaussian groups with one covariance"
    compares_means = True

    def needs(self) -> Needs:
        return Needs(points=True)

    def fewest_units(self, design: Design) -> int:
        return 2

    def fewest_rows(self, d: int) -> int:
        return d + 2

    def check_widths(self, design: Design, widths: Sequence[int], permutations: int) -> None:
        if design.size < self.fewest_rows(widths[0]):
            raise InputError(
                f"hotelling takes at most n + m − 2 = {design.size - 2:,} columns, and d is "
                f"{widths[0]:,}. Use chen_qin, max_mean or permanova, or a larger sample.",
                "d",
            )

    def results(self, sample: Sample, randomness: Randomness) -> list[tuple[float, float]]:
        from scipy.linalg import lapack
        from scipy.special import fdtrc

        design, (data,) = sample.design, sample.variables
        self.check_widths(design, [data.d], 0)
        in_x = (design.roles == 0) * math.sqrt(design.size / math.prod(design.sizes))
        # The regression of the group on the columns has an R² of T²/(T² + n + m − 2).
        r2 = np.zeros(sample.trials)
        ranks = np.ones(sample.trials)
        for trial in range(sample.trials):
            z = standardised(data.points(trial))
            factor, pivots, rank, _ = lapack.dpstrf(z.T @ z, tol=_COLLINEAR)
            if rank:
                correlations = (in_x @ z)[pivots[:rank] - 1]
                whitened = lapack.dtrtrs(factor[:rank, :rank], correlations, trans=1)[0]
                r2[trial] = whitened @ whitened
                ranks[trial] = rank
        odds = np.divide(r2, 1 - r2, out=np.full_like(r2, np.inf), where=r2 < 1)
        freedom = design.size - 1 - ranks
        pvalues = fdtrc(ranks, freedom, odds * freedom / ranks)
        return list(zip(odds * (design.size - 2), pvalues, strict=True))
