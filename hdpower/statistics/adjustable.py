"""What PERMANOVA, energy and MMD share: a sum of squares, which a linear model can adjust."""

from dataclasses import dataclass, replace
from functools import partial

from hdpower.arrays import Floats
from hdpower.core.adjusted import AdjustedForm, Anova
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Sample
from hdpower.core.design import Design
from hdpower.core.forms import Pairwise
from hdpower.core.matrix import Matrix
from hdpower.core.quadratic import QuadraticForm
from hdpower.core.regression import fit_of
from hdpower.core.rule import NullDistribution
from hdpower.core.signs import SignFlips, patterns
from hdpower.core.test import calibration_option
from hdpower.errors import InputError


@dataclass(frozen=True)
class Adjustable(Pairwise):
    """A test of groups, or of a model's term, that takes out strata and covariates."""

    calibration: str = calibration_option("signs")

    takes_covariates = True
    removes_strata = True
    is_curved = True
    """Whether it sees a straight-line effect as curved, and two additive ones as interacting."""

    def of_squares(self, anova: Anova, design: Design, squares: Floats) -> Floats:
        """The statistic of the term's sums of squares, as [trial, arrangement]."""
        return anova.f(squares)

    def unadjusted(
        self, rows: Matrix, design: Design, reference_set: ReferenceSet
    ) -> QuadraticForm:
        """The null distribution where there is nothing to take out."""
        of_units = rows.between_units(design, centroids=self.biased)
        return QuadraticForm(of_units, reference_set, self.biased, self.multiple(design) or 1)

    def flips_signs(self, design: Design) -> bool:
        """Whether it uses signs. A term's clusters cannot be permuted, as their rows differ."""
        return self.calibration == "signs" or (design.groups is None and design.units is not None)

    def arrangements(self, design: Design) -> float:
        if self.flips_signs(design):
            return patterns(design.size)
        return super().arrangements(design.free if design.model else design)

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        design = sample.design
        rows = self.matrices(sample, randomness)[0]
        is_adjusted = bool(design.model) or design.confounded
        flips = self.flips_signs(design)
        # Signs need no permutations, and covariates need every order of the units.
        orders = replace(randomness, permutations=0) if flips else randomness
        if design.model:
            reference_set = orders.reference_set(design.free, None, False)
        else:
            reference_set = self.reference_set(sample, orders)
        if not (is_adjusted or flips):
            return self.unadjusted(rows, design, reference_set)
        units = rows if design.groups is None else rows.between_units(design, centroids=True)
        anova = Anova(units, fit_of(design, self.is_curved))
        permuted: NullDistribution
        if is_adjusted:
            permuted = AdjustedForm(anova, partial(self.of_squares, anova, design), reference_set)
        else:
            permuted = self.unadjusted(rows, design, reference_set)
        return SignFlips(anova, permuted, randomness) if flips else permuted

    def check(self, design: Design) -> None:
        super().check(design)
        if not (design.model or design.confounded):
            return
        if design.model and design.model.is_interaction and self.is_curved:
            raise InputError(
                f"to {self.name}, two effects that only add up look like an interaction. "
                "Test interactions with permanova."
            )
        fit = fit_of(design, self.is_curved)
        if not fit.df.any():
            raise InputError("the strata and covariates leave nothing of the effect to test.")
        if fit.residual_df.max() < 1:
            units = "rows" if design.units is None else "clusters"
            raise InputError(
                f"the model has a parameter for each of the {design.size:,} {units}, so no "
                "variation is left to test against. Use fewer covariates or terms.",
                "n",
            )
