"""A term's sum of squares after covariates and strata, and its null distribution by permutation.

Let G be the Gram matrix −ρ/2, R the projection away from the constant, the strata and the
covariates, and U the term's columns. An arrangement S gives W = R S R U and the statistic

    tr((W'W)⁻¹ W'GW),

which with no rearrangement is the term's sum of squares. So it is the predictor that is permuted.
Permuting the residuals of the data, as vegan does, has no power once d is far above n. With strata
and no covariates the test is exact. Reference: Dekker, Krackhardt and Snijders (2007),
"Sensitivity of MRQAP tests to collinearity and autocorrelation conditions".
"""

import dataclasses
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.arrangements import ReferenceSet
from hdpower.core.data import Data, Distances, Sample, square, triangle
from hdpower.core.matrix import Matrix
from hdpower.core.regression import Fit, Projection, rank_of
from hdpower.core.rule import NullDistribution

_AT_ONCE = 2**18  # numbers in one batch of rearranged columns
_LOST = 1e-12  # A rearranged column with a smaller sum of squares lies among the covariates.


class Anova:
    """The sums of squares of a fit, for each trial of a matrix.

    RGR = factor · `gram` + level · R. No arrangement changes the second part, so it is kept apart,
    and what varies between pairs keeps its digits.
    """

    def __init__(self, matrix: Matrix, fit: Fit) -> None:
        self.matrix, self.fit, weights = matrix, fit, matrix.weights
        self.factor = np.abs(weights.scales) * weights.units / 2
        self.level = weights.mean_rhos / 2
        self.total = self.level * (matrix.size - 1)
        self.ties = 16 * matrix.tolerances * weights.levels
        """The rounding error of a form of `gram` in a vector of norm 1."""

    @cached_property
    def gram(self) -> Floats:
        weights = self.matrix.weights
        centred = (weights.values - weights.means[:, None]) * (
            -weights.sign / weights.units[:, None]
        )
        return self.fit.nuisance.apply(squares_of(centred, self.matrix.size))

    def _along(self, basis: Floats) -> Floats:
        forms = np.einsum("tij,tij->t", self.gram @ basis, basis)
        return np.asarray(self.factor * forms + self.level * rank_of(basis))

    @cached_property
    def term(self) -> Floats:
        return self._along(self.fit.term)

    @cached_property
    def residual(self) -> Floats:
        """The residual sum of squares: between clusters, for a term that lies between them."""
        if self.fit.between is not None:
            return self._along(self.fit.between)
        left = self.factor * np.einsum("tii->t", self.gram)
        left += self.level * (self.matrix.size - self.fit.nuisance.rank)
        return np.asarray(left - self.term - self._along(self.fit.rest))

    def f(self, term: Floats) -> Floats:
        """The pseudo-F of sums of squares of the term, as [trial, arrangement].

        What an arrangement's term does not explain is left in the residual.
        """
        residual = (self.residual + self.term)[:, None] - term
        rounding = (self.ties * self.factor + _LOST * self.total)[:, None]
        ratio = term / np.where(np.abs(residual) > rounding, residual, 1)
        ratio *= (self.fit.residual_df / np.maximum(self.fit.df, 1))[:, None]
        return np.where(np.abs(residual) > rounding, ratio, np.where(term > rounding, math.inf, 0))

    def r2(self, trial: int) -> float:
        """The term's share of the total sum of squares."""
        return float(self.term[trial] / self.total[trial]) if self.total[trial] else 0.0


class AdjustedForm(NullDistribution):
    """The term's sum of squares, under permutations of what the covariates leave of the term.

    `of_squares` turns sums of squares into the statistic, as `Anova.f` does.
    """

    def __init__(
        self, anova: Anova, of_squares: Callable[[Floats], Floats], reference_set: ReferenceSet
    ) -> None:
        super().__init__(reference_set)
        self.anova, self.of_squares = anova, of_squares

    @cached_property
    def _observed(self) -> Floats:
        return self.of_squares(self.anova.term[:, None])

    def statistic(self, trial: int) -> float:
        return float(self._observed[trial, 0])

    def statistics(self, trial: int) -> Floats:
        values, anova = super().statistics(trial), self.anova
        squares = anova.term[trial] + anova.factor[trial] * (values - values[0])
        return np.asarray(self.of_squares(squares[None])[trial])

    def extras(self, trial: int) -> dict[str, float]:
        return {"r2": self.anova.r2(trial)}

    def resolve(self, pivots: Integers, unsure: Bools, signs: Integers) -> None:
        self._by_margins(self._in_float64, pivots, unsure, signs)

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        fit, orders = self.anova.fit, self.reference_set.arrangements.orders
        values, error_bounds = np.empty(picks.shape), np.empty(len(trials))
        _, rows, width = fit.term.shape
        step = max(_AT_ONCE // (rows * max(width, 1)), 512 // max(width, 1), 1)
        for k, trial in enumerate(trials.tolist()):
            gram = self.anova.gram[trial].astype(dtype, copy=False)
            term, basis = (a[trial % len(a)] for a in (fit.term, fit.nuisance.basis))
            for first in range(0, picks.shape[1], step):
                columns = _rearranged(term, basis, orders[picks[k, first : first + step]])
                flat = columns.reshape(-1, rows).astype(dtype, copy=False)
                forms = np.vecdot(flat @ gram, flat).reshape(columns.shape[:2])
                values[k, first : first + step] = forms.sum(axis=1, dtype=float)
            # Two sums of `rows` terms each, which Cauchy and Schwarz bound by the matrix's norm
            rounding = (rows + 2) * np.finfo(dtype).eps + 100 * _LOST
            error_bounds[k] = 2 * width * (rounding * np.linalg.norm(gram) + self.anova.ties[trial])
        return values, error_bounds


def _rearranged(term: Floats, basis: Floats, orders: Integers) -> Floats:
    """[b, j] is the j-th vector of an orthonormal basis of W under arrangement b."""
    count, (rows, width) = len(orders), term.shape
    places = np.empty_like(orders)
    np.put_along_axis(places, orders, np.arange(rows, dtype=orders.dtype), axis=1)
    columns: Floats = np.ascontiguousarray(term.T.take(places, axis=1).transpose(1, 0, 2))
    if not basis.size:  # Permuting within strata keeps the columns orthonormal.
        return columns
    flat = columns.reshape(-1, rows)
    slopes = flat @ basis
    flat -= slopes @ basis.T
    slopes = slopes.reshape(count, width, -1)
    products = (1 + _LOST) * np.eye(width) - slopes @ slopes.mT
    if width == 1:
        return columns / np.sqrt(products)
    return np.linalg.inv(np.linalg.cholesky(products)) @ columns


def squares_of(packed: Floats, rows: int) -> Floats:
    """The square matrix of each trial's triangle."""
    matrices = [square(each, rows) for each in packed]
    return matrices[0][None] if len(matrices) == 1 else np.array(matrices)


def without_strata(sample: Sample) -> Sample:
    """The sample of each row's residual from the mean of its stratum.

    Distances become those between the residuals in the space of principal coordinates. No group or
    pairing enters, so a permutation test of the residuals is still exact.
    """
    projection = Projection.of(sample.design.row_strata)

    def centred(data: Data) -> Data:
        def distances(metric: str) -> Distances:
            found = data.distances(metric)
            gram = projection.apply(squares_of(found.raised(2), data.rows))
            own = np.einsum("tii->ti", gram)
            squared = np.array([triangle(each) for each in gram - own[:, None]])
            squared[squared < _LOST * found.raised(2).mean(axis=1, keepdims=True)] = 0
            return Distances(squared ** (found.power / 2), found.power)

        if data.columns is None:
            return Data(data.rows, data.d, distances)
        columns = np.ascontiguousarray(projection.residuals(data.columns.mT).mT)
        return Data(data.rows, data.d, distances, columns)

    return dataclasses.replace(sample, variables=tuple(map(centred, sample.variables)))
