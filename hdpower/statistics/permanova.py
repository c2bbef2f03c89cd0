"""PERMANOVA: squared distances in the quadratic form."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.adjusted import Anova
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.core.matrix import Matrix
from hdpower.core.quadratic import QuadraticForm
from hdpower.core.regression import fit_of
from hdpower.core.semimetrics import Semimetric
from hdpower.core.test import TESTS, Evaluation
from hdpower.errors import InputError
from hdpower.statistics.adjustable import Adjustable
from hdpower.statistics.geometry import metric_option, needs_of


class _PseudoF(QuadraticForm):
    """The total sum of squares is the same in every arrangement, so F rises as Q falls."""

    def _squares(self, trial: int) -> tuple[float, float]:
        """The sums of squares between groups and within them."""
        mean = float(self.matrix.weights.means[trial])
        return mean * (len(self.sizes) - 1) / 2 - self.within(trial, mean), self.within(trial)

    @cached_property
    def _anova(self) -> Anova:
        return Anova(self.matrix, fit_of(self.design))

    def statistic(self, trial: int) -> float:
        if self.design.strata.any():  # With equal shares they change only the residual.
            return float(self._anova.f(self._anova.term[:, None])[trial, 0])
        between, within = self._squares(trial)
        if not within:
            return math.inf if between > 0 else 0.0
        groups = len(self.sizes)
        return between / (groups - 1) / (within / (self.matrix.size - groups))

    def statistics(self, trial: int) -> Floats:
        values = super().statistics(trial)
        squares = self._squares(trial)[0] + (values - values[0]) / self.slope
        return np.asarray(self._anova.f(squares[None])[trial])

    def extras(self, trial: int) -> dict[str, float]:
        between, within = self._squares(trial)
        return {"r2": between / (between + within) if between + within else 0.0}


@TESTS.register("permanova", "two_sample")
@dataclass(frozen=True)
class Permanova(Adjustable):
    """PERMANOVA's pseudo-F: (SS_A/(k − 1)) / (SS_W/(N − k)), with R² = SS_A/(SS_A + SS_W).

    SS_W = Σ_g Σ_{i>j in g} ρ²_ij/n_g, and SS_A + SS_W = Σ_{i>j} ρ²_ij/N. Strata and covariates are
    taken out of both. F takes clusters by their centroids, and R² by their rows.
    Reference: Anderson (2001), "A new method for non-parametric multivariate analysis of variance".
    """

    metric: str = metric_option()

    title = "PERMANOVA"
    is_curved = False
    has_power_formula = True
    most_resampled = math.inf
    biased = True

    @property
    def semimetric(self) -> Semimetric:
        return Semimetric(self.metric, 2)

    def needs(self) -> Needs:
        return needs_of(self.metric)

    def matrices(self, sample: Sample, randomness: Randomness) -> list[Matrix]:
        return [self.semimetric.matrix(sample.variables[0])]

    def fewest_units(self, design: Design) -> int:
        return 1

    def check(self, design: Design) -> None:
        if max(design.sizes) < 2:
            raise InputError("permanova needs at least one group of two or more.", "n")
        super().check(design)

    def multiple(self, design: Design) -> float:
        return 1.0

    def unadjusted(
        self, rows: Matrix, design: Design, reference_set: ReferenceSet
    ) -> QuadraticForm:
        return _PseudoF(rows.between_units(design, centroids=True), reference_set, biased=True)

    def evaluate(self, sample: Sample, randomness: Randomness) -> Evaluation:
        evaluation = super().evaluate(sample, randomness)
        design = sample.design
        if design.groups is None or design.units is None:
            return evaluation
        of_rows = Design(design.row_strata, design.groups[design.units], None, design.model)
        anova = Anova(self.matrices(sample, randomness)[0], fit_of(of_rows))
        return replace(evaluation, extras={"r2": anova.r2(0)})
