"""PERMANOVA: squared distances in the quadratic form."""

import math
from dataclasses import dataclass

from hdpower.core.arrangements import Randomness
from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.core.matrix import Matrix
from hdpower.core.quadratic import QuadraticForm
from hdpower.core.semimetrics import Semimetric
from hdpower.core.test import TESTS, PermutationTest
from hdpower.errors import InputError
from hdpower.statistics.geometry import metric_option, needs_of


class _PseudoF(QuadraticForm):
    """The total sum of squares is the same in every arrangement, so F rises as Q falls."""

    def _squares(self, trial: int) -> tuple[float, float]:
        """The sums of squares between groups and within them."""
        mean = float(self.matrix.weights.means[trial])
        return mean * (len(self.sizes) - 1) / 2 - self.within(trial, mean), self.within(trial)

    def statistic(self, trial: int) -> float:
        (between, within), groups = self._squares(trial), len(self.sizes)
        if not within:
            return math.inf if between > 0 else 0.0
        return between / (groups - 1) / (within / (self.matrix.size - groups))

    def extras(self, trial: int) -> dict[str, float]:
        between, within = self._squares(trial)
        return {"r2": between / (between + within) if between + within else 0.0}


@TESTS.register("permanova", "two_sample")
@dataclass(frozen=True)
class Permanova(PermutationTest):
    """PERMANOVA's pseudo-F: (SS_A/(k − 1)) / (SS_W/(N − k)), with R² = SS_A/(SS_A + SS_W).

    SS_W = Σ_g Σ_{i>j in g} ρ²_ij/n_g, and SS_A + SS_W = Σ_{i>j} ρ²_ij/N. Clusters enter by their
    centroids. Reference: Anderson (2001), "A new method for non-parametric multivariate analysis
    of variance".
    """

    metric: str = metric_option()

    title = "PERMANOVA"
    takes_covariates = True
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

    def null_distribution(self, sample: Sample, randomness: Randomness) -> QuadraticForm:
        matrix = self.semimetric.matrix(sample.variables[0])
        of_units = matrix.between_units(sample.design, centroids=True)
        return _PseudoF(of_units, self.reference_set(sample, randomness), biased=True)
