"""A design's linear model, as orthonormal bases. Arrays are indexed by trial, row and column."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.design import Design, Model, means_by

_NEGLIGIBLE = 1e-8  # A column of norm 1 with less than this left of it adds nothing to a model.


@dataclass(frozen=True, eq=False)
class Projection:
    """R, the projection away from the mean of each set of rows and from the columns of `basis`."""

    sets: Integers
    """The set of each row: its stratum or its cluster. Sets may be far too many for columns."""
    basis: Floats
    """Orthonormal, and orthogonal to the sets. A trial of lower rank has columns of zeros."""

    @staticmethod
    def of(sets: Integers) -> Projection:
        return Projection(sets, np.empty((1, len(sets), 0)))

    @property
    def rank(self) -> Integers:
        """For each trial, the degrees of freedom that it takes away."""
        return int(self.sets.max()) + 1 + rank_of(self.basis)

    def full_basis(self) -> Floats:
        """Q, such that R = I − QQ'."""
        of_sets = indicators(self.sets) / np.sqrt(np.bincount(self.sets))
        return side_by_side(of_sets[None], self.basis)

    def residuals(self, values: Floats) -> Floats:
        centred: Floats = values - means_by(self.sets, values, 1)[:, self.sets]
        return centred - self.basis @ (self.basis.mT @ centred)

    def span(self, columns: Floats) -> Floats:
        """An orthonormal basis of what is left of the columns."""
        shifted = columns - columns[:, :1]  # A constant column becomes exactly 0.
        norms = np.linalg.norm(shifted, axis=1, keepdims=True)
        left = self.residuals(shifted / np.where(norms > 0, norms, 1))
        vectors, lengths, _ = np.linalg.svd(left, full_matrices=False)
        kept = lengths > _NEGLIGIBLE
        return np.asarray((vectors * kept[:, None])[..., : kept.sum(axis=1).max()])

    def without(self, columns: Floats) -> Projection:
        """The projection that takes out these columns too."""
        return Projection(self.sets, side_by_side(self.basis, self.span(columns)))

    def apply(self, matrices: Floats) -> Floats:
        """R G R for each symmetric G, in G's own memory."""
        sets = self.sets
        batches = row_batches(len(self.sets), len(matrices))
        means = np.concatenate([means_by(sets, matrices[:, rows], 2) for rows in batches], axis=1)
        means -= means_by(sets, means, 1)[:, sets] / 2
        for rows in batches:
            matrices[:, rows] -= means[:, rows][..., sets]
            matrices[:, rows] -= means.mT[:, sets[rows]]
        if self.basis.size:
            thin = correction(self.basis, matrices @ self.basis)
            left, right = side_by_side(self.basis, thin), side_by_side(thin, self.basis)
            for rows in batches:
                matrices[:, rows] -= left[:, rows] @ right.mT
        return matrices


@dataclass(frozen=True, eq=False)
class Fit:
    """A term in its model. There is a row for each unit where the term is the design's groups."""

    nuisance: Projection
    """The projection that takes out the constant, the strata and the covariates."""
    columns: Floats
    """U, the term's columns as they were given."""
    term: Floats
    """An orthonormal basis of RU."""
    rest: Floats
    """An orthonormal basis of what later terms add, unless `nuisance` takes that out."""
    clusters: Integers | None = None
    """The cluster of each row, where those are not averaged."""
    between: Floats | None = None
    """For a term between clusters, a basis of what the clusters add to the whole model."""

    @property
    def df(self) -> Integers:
        return rank_of(self.term)

    @property
    def effective_units(self) -> float:
        """1/Σ w², where w is each unit's share of the term's leverage in the first trial."""
        leverages = np.square(self.term[0]).sum(axis=1)
        shares = leverages if self.clusters is None else np.bincount(self.clusters, leverages)
        return float(shares.sum() ** 2 / (shares @ shares))

    @property
    def residual_df(self) -> Integers:
        if self.between is not None:
            return rank_of(self.between)
        return np.asarray(self.term.shape[1] - self.nuisance.rank - self.df - rank_of(self.rest))


@lru_cache(maxsize=4)  # The stacks of a cell share one design.
def fit_of(design: Design, curved: bool = False) -> Fit:
    """The fit of a design. If `curved`, each numeric covariate enters as a spline."""
    model = design.model or Model(np.empty((design.rows, 0)))
    covariates = _stacked(model.covariates)
    if model.term is None:
        columns = indicators(design.roles)[None]
        sets = design.strata
        clusters = None
    else:
        columns = _stacked(model.term)
        sets = design.row_strata
        clusters = design.units
    by_row = design.unit_means if model.term is None else lambda values, _: values
    nuisance = Projection.of(sets).without(by_row(covariates, 1))
    is_between = False
    if clusters is not None:
        within = Projection.of(clusters).without(covariates)
        is_between = not within.span(columns).size
        nuisance = nuisance if is_between else within
    if curved and design.model:
        # Covariates interact in a kernel, and bias the test where they do so as in the term.
        numbers = covariates[..., list(model.numeric)]
        scores = _propensities(nuisance, columns)
        df = min(round(design.size ** (1 / 3)), design.size // (2 * len(model.numeric) + 2))
        bends = by_row(_splines(numbers, df), 1), _splines(scores, df)
        nuisance = nuisance.without(side_by_side(*bends))
    with_term = nuisance.without(columns)
    full = with_term if model.others is None else with_term.without(_stacked(model.others))
    between = full.span(indicators(clusters)[None]) if clusters is not None and is_between else None
    ends = [each.basis.shape[2] for each in (nuisance, with_term)]
    before, term, rest = np.split(full.basis, ends, axis=2)
    if clusters is not None and not is_between:
        # A few subjects' signs reject too often once their slopes are centred in each arm.
        return Fit(nuisance, columns, term, rest, clusters)
    # What later terms add is orthogonal to this one, so taking it out leaves its sum of squares.
    # Left in, their effects would inflate the null distribution and hide the term's.
    nuisance = Projection(nuisance.sets, side_by_side(before, rest))
    return Fit(nuisance, columns, term, rest[..., :0], clusters, between)


def _propensities(nuisance: Projection, columns: Floats) -> Floats:
    """The two main directions of the term's fitted values, given the strata and covariates."""
    term = Projection.of(np.zeros_like(nuisance.sets)).span(columns)
    vectors, lengths, _ = np.linalg.svd(term - nuisance.residuals(term), full_matrices=False)
    scores: Floats = (vectors * (lengths > 1e-3)[:, None])[..., :2]
    return scores.round(12)  # so that rows with equal covariates have equal scores


def _splines(values: Floats, df: int) -> Floats:
    """What a natural cubic spline of each column, with `df` degrees of freedom, adds to a line.

    Reference: Hastie, Tibshirani and Friedman (2009), "The elements of statistical learning", 5.2.
    """
    knots = np.quantile(values, np.linspace(0, 1, max(df, 1) + 1), axis=1, keepdims=True)
    gaps = knots[-1] - knots[:-1]
    cubes = np.maximum(values - knots[:-1], 0) ** 3 / np.where(gaps > 0, gaps, 1)
    return side_by_side(values[..., :0], *(cubes[:-1] - cubes[-1]))


def correction(basis: Floats, products: Floats) -> Floats:
    """From Q and GQ, the T for which RGR = G − QT' − TQ'."""
    return np.asarray(products - basis @ (basis.mT @ products) / 2)


def packed_product(packed: Floats, columns: Floats) -> Floats:
    """G times the columns, for each symmetric G with a zero diagonal and this packed triangle."""
    products = np.zeros((len(packed), *columns.shape[1:]))
    for rows, pairs, below in triangle_batches(columns.shape[1], len(packed)):
        lower = np.zeros(below.shape)
        lower[below] = packed[:, pairs].ravel()
        products[:, rows] += lower @ columns[:, : rows.stop]
        products[:, : rows.stop] += lower.mT @ columns[:, rows]
    return products


def row_batches(size: int, trials: int) -> list[slice]:
    """A few rows of square matrices at a time, so that no step needs a second copy of them."""
    step = max(2**16 // (trials * size), 32)
    return [slice(first, min(first + step, size)) for first in range(0, size, step)]


def triangle_batches(size: int, trials: int) -> Iterator[tuple[slice, slice, Bools]]:
    """Each batch of rows, its place in a packed triangle, and its entries below the diagonal."""
    for rows in row_batches(size, trials):
        first, last = rows.start, rows.stop
        pairs = slice(first * (first - 1) // 2, last * (last - 1) // 2)
        yield rows, pairs, np.tile(np.tri(last - first, last, first - 1, bool), (trials, 1, 1))


def indicators(labels: Integers) -> Floats:
    """A column of 0 and 1 for each label."""
    return np.equal.outer(labels, np.arange(labels.max() + 1)).astype(float)


def rank_of(basis: Floats) -> Integers:
    ranks: Integers = basis.any(axis=1).sum(axis=1)
    return ranks


def side_by_side(*blocks: Floats) -> Floats:
    """The columns of all the blocks. A block of one trial serves every trial."""
    trials = max(map(len, blocks))
    return np.concatenate([np.broadcast_to(b, (trials, *b.shape[1:])) for b in blocks], axis=2)


def _stacked(columns: Floats) -> Floats:
    return columns if columns.ndim == 3 else columns[None]
