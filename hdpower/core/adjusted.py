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

from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import ReferenceSet
from hdpower.core.data import Data, Distances, Sample, square, triangle
from hdpower.core.matrix import Matrix
from hdpower.core.regression import Fit, Projection, rank_of
from hdpower.core.rule import TIE, NullDistribution

_AT_ONCE = 2**16  # numbers in one batch of rearranged columns
_LOST = 1e-12  # A rearranged column with a smaller sum of squares lies among the covariates.


class Anova:
    """The sums of squares of a fit, for each trial of a matrix.

    RGR = factor · `gram` + level · R, where `gram` has a trace of 0. No arrangement changes the
    second part, so it is kept apart, and what varies between pairs keeps its digits.
    """

    def __init__(self, matrix: Matrix, fit: Fit) -> None:
        self.matrix = matrix
        self.fit = fit
        weights = matrix.weights
        self.factor = np.abs(weights.scales) * weights.units / 2
        self.total = weights.mean_rhos * (matrix.size - 1) / 2
        self.ties = 4 * matrix.tolerances * weights.levels
        """The rounding error of a form of `gram` in a vector of norm 1."""
        self.rounding = self.ties * self.factor + TIE * self.total
        """The rounding error of a sum of squares."""

    def centred(self) -> Floats:
        """New packed triangles, whose projections differ from `gram` by a multiple of R."""
        weights = self.matrix.weights
        packed = weights.values - weights.means[:, None]
        packed *= -weights.sign / weights.units[:, None]
        return packed

    @cached_property
    def _gram_and_level(self) -> tuple[Floats, Floats]:
        nuisance = self.fit.nuisance
        gram = nuisance.apply(squares_of(self.centred(), self.matrix.size))
        mean = np.einsum("tii->t", gram) / np.maximum(self.matrix.size - nuisance.rank, 1)
        np.einsum("tii->ti", gram)[:] -= mean[:, None]
        return nuisance.apply(gram), self.matrix.weights.mean_rhos / 2 + self.factor * mean

    @property
    def gram(self) -> Floats:
        return self._gram_and_level[0]

    def _along(self, basis: Floats) -> Floats:
        gram, level = self._gram_and_level
        forms = np.einsum("tij,tij->t", gram @ basis, basis)
        return np.asarray(self.factor * forms + level * rank_of(basis))

    @cached_property
    def term(self) -> Floats:
        return self._along(self.fit.term)

    @cached_property
    def residual(self) -> Floats:
        """The residual sum of squares: between clusters, for a term that lies between them."""
        if self.fit.between is not None:
            return self._along(self.fit.between)
        left = self._gram_and_level[1] * (self.matrix.size - self.fit.nuisance.rank)
        return np.asarray(left - self.term - self._along(self.fit.rest))

    def f(self, term: Floats) -> Floats:
        """The pseudo-F of sums of squares of the term, as [trial, arrangement].

        What an arrangement's term does not explain is left in the residual.
        """
        residual = (self.residual + self.term)[:, None] - term
        rounding = self.rounding[:, None]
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
        values = super().statistics(trial)
        anova = self.anova
        squares = anova.term[trial] + anova.factor[trial] * (values - values[0])
        return np.asarray(self.of_squares(squares[None])[trial])

    def extras(self, trial: int) -> dict[str, float]:
        return {"r2": self.anova.r2(trial)}

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        values = np.empty(picks.shape)
        (_, rows, width) = self.anova.fit.term.shape
        arrangements = max(_AT_ONCE // rows, 512) // max(width, 1) + 1
        stack = max(arrangements // picks.shape[1], 1)
        for first in range(0, len(trials), stack):
            some = slice(first, first + stack)
            gram = self.anova.gram
            grams = (gram if len(gram) == 1 else gram[trials[some]]).astype(dtype, copy=False)
            for start in range(0, picks.shape[1], arrangements):
                batch = some, slice(start, start + arrangements)
                columns = self._rearranged(trials[some], picks[batch]).astype(dtype, copy=False)
                forms = np.vecdot(columns @ grams, columns)
                values[batch] = forms.reshape(*picks[batch].shape, width).sum(axis=2, dtype=float)
        # A form is two sums of `rows` terms, which Cauchy and Schwarz bound by the matrix's norm.
        rounding = (rows + 2) * float(np.finfo(dtype).eps) + 100 * _LOST
        return values, 2 * width * (rounding * self._norms + self.anova.ties)[trials]

    @cached_property
    def _norms(self) -> Floats:
        return np.asarray(np.sqrt(np.einsum("tij,tij->t", self.anova.gram, self.anova.gram)))

    @cached_property
    def _places(self) -> Integers:
        """[b, i] is the place that unit i takes in arrangement b."""
        orders = self.reference_set.arrangements.orders
        places: Integers = np.empty_like(orders)
        np.put_along_axis(places, orders, np.arange(orders.shape[1], dtype=orders.dtype), axis=1)
        return places

    def _rearranged(self, trials: Integers, picks: Integers) -> Floats:
        """For each trial, an orthonormal basis of W under each arrangement in turn, as rows."""
        term = self.anova.fit.term
        basis = self.anova.fit.nuisance.basis
        (_, rows, width) = term.shape
        basis = basis[trials % len(basis)]
        places = self._places[picks] + rows * (trials % len(term))[:, None, None]
        by_column = term.transpose(2, 0, 1).reshape(width, -1).take(places, axis=1)
        columns: Floats = np.moveaxis(by_column, 0, 2).reshape(len(trials), -1, rows)
        if not basis.size:  # Permuting within strata keeps the columns orthonormal.
            return columns
        slopes = columns @ basis
        columns -= slopes @ basis.mT
        if width == 1:
            return np.asarray(columns / np.sqrt(1 + _LOST - np.vecdot(slopes, slopes))[..., None])
        slopes = slopes.reshape(*picks.shape, width, -1)
        roots = np.linalg.cholesky((1 + _LOST) * np.eye(width) - slopes @ slopes.mT)
        whitened = np.linalg.inv(roots) @ columns.reshape(*picks.shape, width, rows)
        return whitened.reshape(columns.shape)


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
