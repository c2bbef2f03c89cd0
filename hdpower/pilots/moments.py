"""The few numbers that describe a pilot's noise and its effect, from a matrix of similarities.

A similarity K = −ρ/2 is an inner product of embeddings. Each unit's embedding is a linear model's
fit plus noise, whose covariance is Σ_g in group g. No estimate of the effect or of tr Σ² reads the
diagonal of K, which is what corrects them for the pilot's chance difference.
"""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.design import Design, means_by
from hdpower.core.regression import Projection
from hdpower.errors import InputError

_ENOUGH_FOR_SKEW = 1200  # units; tr Σ³ takes cubic time, and is soon known well enough
_WIDEST_SPECTRUM = 30  # No variance that matters is taken to be less than the usual one over this.
_SHRINKAGE = 2  # in null standard deviations of the estimated effect


@dataclass(frozen=True, eq=False)
class Noise:
    """The moments of the noise in each group."""

    traces: Floats
    """tr Σ_g."""
    squares: Floats
    """tr Σ_g Σ_h."""
    skew: float
    """tr Σ³ / tr Σ², a typical large eigenvalue."""
    along: Floats
    """The variance of each group in the direction of the effect."""

    def in_groups(self, count: int) -> Noise:
        """The noise of so many groups. A single group's noise serves them all."""
        own = np.arange(count) % len(self.along)
        return Noise(self.traces[own], self.squares[np.ix_(own, own)], self.skew, self.along[own])

    def mixed(self, share: float, gap: float) -> Noise:
        """The second group becomes a mixture of the two, whose means are √gap apart."""
        mix = np.array([[1, 0], [1 - share, share]])
        between = np.array([0, share * (1 - share) * gap])
        along = mix @ self.along
        squares = mix @ self.squares @ mix.T
        squares += np.outer(along, between) + np.outer(between, along + between)
        return Noise(mix @ self.traces + between, squares, self.skew, along + between)


@dataclass(frozen=True, eq=False)
class Residuals:
    """The inner products of the units' residuals from a linear model, whose projection is R."""

    products: Floats
    """A = R (K − s) R, with the diagonal s that makes A's diagonal 0."""
    norms: Floats
    """s, which estimates each unit's ‖noise‖²."""
    members: Floats
    """The indicators of the groups, by unit and group."""
    freedom: Floats
    """The degrees of freedom of each group."""
    squares: Floats
    skew: float
    shares: Floats
    """Each unit's part in tr Σ², over the mean one."""

    @staticmethod
    def of(similarity: Floats, model: Projection, members: Floats) -> Residuals:
        """The residuals of a matrix, in its own memory."""
        counts = np.bincount(model.sets)[model.sets]
        diagonal = 1 - 1 / counts - np.square(model.basis[0]).sum(axis=1)
        freedom = diagonal @ members
        spare = round(diagonal.sum())
        # A has the degrees of freedom of a symmetric matrix, less one for each distinct diagonal
        # entry. The two of a pair are the same.
        count = spare * (spare + 1) - 2 * (len(counts) - np.sum(counts == 2) / 2)
        if spare < 3 or count < 2 or freedom.min() <= 1:
            raise InputError(
                "the pilot has too few units for its strata and covariates. Use fewer of those."
            )
        scale = np.vdot(similarity, similarity) / similarity.size
        products = model.apply(similarity[None])[0]
        norms = _diagonal_to_remove(products.diagonal(), model, diagonal)
        np.fill_diagonal(products, products.diagonal() - norms)
        model.apply(products[None])

        by_group = np.array([np.einsum("ij,ij,j->i", products, products, g) for g in members.T])
        square = float(by_group.sum() / count)
        if square <= 1e-24 * scale:
            raise NoNoiseError(
                "the test sees next to no variation within the pilot's groups, or in its outcome, "
                "so it cannot tell what n is enough. Use a larger pilot, or other columns."
            )
        terms = np.outer(freedom, freedom) - np.diag(freedom)
        squares = by_group @ members / (terms * count / terms.sum())
        some = np.random.default_rng(0).permutation(len(counts))[:_ENOUGH_FOR_SKEW]
        block = products[np.ix_(some, some)]
        free = spare * len(some) / len(counts)
        cube = float(np.vdot(block @ block, block)) / (free * (free - 1) * (free - 2))
        skew = float(np.clip(cube / square**1.5, 1 / _WIDEST_SPECTRUM, 1)) * math.sqrt(square)
        shares = by_group.sum(axis=0) / by_group.sum() * len(counts)
        return Residuals(products, norms, members, freedom, squares, skew, shares)

    def noise(self, along: Floats) -> Noise:
        traces = self.norms @ self.members / self.members.sum(axis=0)
        return Noise(
            traces, self.squares, self.skew, np.maximum(along, self.skew / _WIDEST_SPECTRUM)
        )

    def variances(self, witness: Floats) -> Floats:
        """The variance in each group of residuals by unit and column, summed over the columns."""
        variances: Floats = np.square(witness).sum(axis=1) @ self.members / self.freedom
        return variances

    def error(self, witness: Floats, along: Floats, gains: Floats | float = 0.0) -> float:
        """The standard error of the log of the effect that a study needs, due to the noise.

        That effect grows with √tr Σ², and with the variance along it where that is as large.
        `gains` are the units' parts in anything that offsets the noise, over the mean one.
        """
        square, spare = float(self.squares.mean()), float(self.freedom.sum())
        weight = min(float(along.mean()) / math.sqrt(square), 1) / 2
        own = np.square(witness).sum(axis=1)
        parts = (1 - weight) * self.shares + weight * own / (own.mean() or 1) - gains
        return math.sqrt(parts.var(ddof=1) / spare + 1 / (spare * (spare - 2)))

    @property
    def normal_error(self) -> float:
        """What `error` is for normal noise, which few units cannot show to be too high."""
        spare = float(self.freedom.sum())
        return math.sqrt(
            2 * min(self.skew**2 / self.squares.mean(), 1) / spare + 1 / (spare * (spare - 2))
        )


class NoNoiseError(InputError):
    """The units of each group are all alike, or nearly all, so that nothing scales the effect."""


def _diagonal_to_remove(wanted: Floats, model: Projection, freedom: Floats) -> Floats:
    """The solution s of (R ∘ R) s = `wanted`, where `freedom` is the diagonal of R.

    With one group that is the U-centring of Székely and Rizzo (2014). The iteration converges for
    any projection.
    """
    basis = model.basis[0]
    sets = model.sets
    counts = np.bincount(sets)[sets]
    solution = np.zeros(len(sets))
    for _ in range(100):
        weighted = solution[:, None] * basis
        fitted = 2 * means_by(sets, weighted)[sets] + basis @ (basis.T @ weighted)
        found = (2 * freedom - 1) * solution + means_by(sets, solution)[sets] / counts
        step = (wanted - found - np.sum(basis * fitted, axis=1)) / np.maximum(freedom, 1e-6)
        solution += step
        if np.abs(step).max() <= 1e-10 * np.abs(solution).max():
            break
    return solution


def without_blocks(similarity: Floats, model: Projection, clusters: Integers) -> Floats:
    """K − S, where S lies within clusters and makes R (K − S) R zero there."""
    is_within = np.equal.outer(clusters, clusters)
    left = similarity.copy()
    for _ in range(100):
        residuals = model.apply(left[None].copy())[0]
        left[is_within] -= residuals[is_within]
        if np.linalg.norm(residuals[is_within]) <= 1e-4 * np.linalg.norm(residuals):
            break
    return left


def variance_along(excess: Floats, effect: float, skew: float, null_variance: float) -> Floats:
    """δ'Σδ / ‖δ‖², from estimates of both. A δ that barely shows has a typical direction."""
    weight = _SHRINKAGE * math.sqrt(null_variance)
    return (excess + weight * skew) / (max(effect, 0) + weight)


@dataclass(frozen=True, eq=False)
class WithinClusters:
    """The part of the noise that more rows in each cluster average away.

    The mean of c rows has the covariance Σ + (1/c − 1/c₀) W, where Σ is that at the pilot's c₀.
    """

    inverse_size: float
    """The mean of 1/c₀."""
    noise: Noise
    """The moments of W."""
    mixed: Floats
    """tr W_g Σ_h + tr Σ_g W_h."""

    @staticmethod
    def of(
        similarity: Floats, design: Design, model: Projection, members: Floats, witness: Floats
    ) -> WithinClusters:
        """W, from the rows' similarities and witness values. Its `along` is relative to Σ's."""
        assert design.units is not None
        units = design.units
        sizes = np.bincount(design.units)
        freedom = (sizes - 1) @ members
        rows = members[units]
        to_units = to_other_units(similarity, design)
        to_units -= design.unit_means(to_units)[units]
        to_units = model.residuals(to_units.T[None])[0].T
        spare = members.sum(axis=0) * (1 - model.rank[0] / len(sizes))
        mixed = rows.T @ np.square(to_units) @ members
        mixed /= np.maximum(np.outer(freedom, spare) - np.diag(freedom), 1)

        within = Projection.of(units).apply(similarity[None].copy())[0]
        traces = within.diagonal() @ rows / np.maximum(freedom, 1)
        within[np.equal.outer(units, units)] = 0
        pairs = np.outer(freedom, freedom) - np.diag(np.square(sizes - 1) @ members)
        squares = rows.T @ np.square(within, out=within) @ rows / np.maximum(pairs, 1)

        means = design.unit_means(witness)
        inner = np.square(witness - means[units]).sum() / freedom.sum()
        outer = np.square(model.residuals(means[None])).sum() / spare.sum()
        noise = Noise(traces, squares, 0, np.full(len(traces), inner / (outer or 1)))
        return WithinClusters(float(np.mean(1 / sizes)), noise, mixed + mixed.T)

    def resized(self, noise: Noise, size: float) -> Noise:
        """The noise of clusters with so many rows. No fewer than their own W/c is left."""
        own = self.noise
        change = 1 / size - self.inverse_size
        squares = noise.squares + change * self.mixed + change**2 * own.squares
        squares = np.maximum(squares, own.squares / size**2)
        return dataclasses.replace(
            noise,
            traces=np.maximum(noise.traces + change * own.traces, own.traces / size),
            squares=squares,
            skew=noise.skew * math.sqrt(squares.mean() / noise.squares.mean()),
            along=noise.along * np.maximum(1 + change * own.along, own.along / size),
        )


def to_other_units(similarity: Floats, design: Design) -> Floats:
    """[i, u] is the mean similarity of row i to unit u. Its own unit counts as a usual one."""
    units = np.arange(design.rows) if design.units is None else design.units
    means = design.unit_means(similarity, 1)
    means = means - means.mean(axis=0)
    own = np.arange(design.rows), units
    means[own] = (means.sum(axis=1) - means[own]) / (design.size - 1)
    return means
