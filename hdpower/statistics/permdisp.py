"""PERMDISP: do the groups have equal spreads?"""

from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.core.forms import Batched, Scorer, Trial
from hdpower.core.matrix import Matrix
from hdpower.core.regression import Projection, correction, fit_of, indicators, packed_product
from hdpower.core.test import TESTS
from hdpower.statistics.geometry import metric_option, needs_of


@TESTS.register("permdisp", "two_sample")
@dataclass(frozen=True)
class Permdisp(Batched):
    """PERMDISP's F: an analysis of variance of each unit's distance to its group's centroid.

    Each distance is scaled by √(n_g/(n_g − 1)), as by vegan's `bias.adjust`. Those distances are
    permuted, so the test allows different centres, but is not exact. Clusters enter by their
    centroids. Reference: Anderson (2006), "Distance-based tests for homogeneity of multivariate
    dispersions".
    """

    metric: str = metric_option()

    title = "PERMDISP"
    is_ordered = True
    removes_strata = True
    fewest_for_pvalue = 10

    @property
    def is_exact(self) -> bool:
        return False

    def needs(self) -> Needs:
        return needs_of(self.metric)

    def fewest_units(self, design: Design) -> int:
        return 3  # Two rows are equally far from their centroid.

    def arrangements(self, design: Design) -> float:
        return (design.free if design.model else design).count

    def reference_set(self, sample: Sample, randomness: Randomness) -> ReferenceSet:
        design = sample.design
        return randomness.reference_set(
            design.free if design.model else design, sample.log_ratios, False
        )

    def scorer(self, data: Trial) -> Scorer:
        fit = fit_of(data.design)
        distances = self._distances(data)
        left = fit.nuisance.residuals(distances[None, :, None])[0, :, 0]
        total = left @ left
        df = int(fit.df[0])
        residual_df = int(fit.residual_df[0])
        bases = np.hstack([fit.term[0], fit.nuisance.basis[0]])
        rounding = 1e-14 * (distances @ distances)

        def f(orders: Integers) -> Floats:
            squares = np.square(left[orders] @ bases)
            between = squares[:, :df].sum(axis=1)
            within = total - squares.sum(axis=1)
            ratios: Floats = between * (between > rounding) / np.maximum(within, rounding or 1e-300)
            return ratios * residual_df / max(df, 1)

        return Scorer(f)

    def _distances(self, data: Trial) -> Floats:
        """Each unit's distance from its fitted value, over the root of 1 less its leverage."""
        design = data.design
        found = data.sample.variables[0].distances(self.metric)
        rows = Matrix(design.rows, found.raised(2)[data.trial, None])
        squares = rows.between_units(design, centroids=True).raised
        # Strata with equal shares stay in: the residuals of a pair would be mirror images.
        fitted = Projection.of(design.strata if design.confounded else design.roles)
        fitted = fitted.without(indicators(design.roles)[None])
        if design.model:
            fitted = fitted.without(design.unit_means(design.model.covariates)[None])
        basis = fitted.full_basis()
        leverages = np.square(basis[0]).sum(axis=1)
        own = np.maximum(np.vecdot(basis, correction(basis, packed_product(squares, basis)))[0], 0)
        distances: Floats = np.sqrt(own / np.where(leverages < 1 - 1e-9, 1 - leverages, np.inf))
        return distances
