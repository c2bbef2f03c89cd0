"""From a pilot to its effect: the one that it shows, a stated R², or a stated change of rows."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness
from hdpower.core.design import Design, means_by
from hdpower.core.regression import Projection, fit_of, indicators
from hdpower.families.family import Bound
from hdpower.pilots.changes import Change
from hdpower.pilots.effects import BOUNDS, Estimate, KernelEffect
from hdpower.pilots.moments import (
    Residuals,
    WithinClusters,
    to_other_units,
    variance_along,
    without_blocks,
)
from hdpower.pilots.pools import Pools
from hdpower.pilots.population import Population
from hdpower.pilots.power_formula import Law, StudyLayout, effects_allowed
from hdpower.pilots.similarities import sample_of, similarities, similarities_at
from hdpower.pilots.small_studies import Shapes

MOST_ROWS = 8000
"""The most rows from which an effect is estimated."""
_MOST_CHANGED_ROWS = 1500  # Each is held before and after the change, at every size of it.
_MOST_SHAPES = 600  # units
_MOST_TESTED = 600  # rows; with more, the formula holds the level
_DIRECTIONS = 32
_OWN_ERROR = 0.04  # of the formula and the simulation, in the log of an effect
_UNSEEN_GROUP = 0.08  # likewise, for an R² against a group whose noise may have another shape


class _Fit:
    """A pilot's linear model, with a row for each unit, and its residuals under a test's kernel."""

    def __init__(self, test: Any, design: Design, similarity: Floats) -> None:
        self.test, self.design, self.similarity = test, design, similarity
        self.pools = Pools(design)
        fit = fit_of(design, getattr(test, "is_curved", False))
        self.nuisance = fit.nuisance
        self.term = fit.term[0]
        self.model = Projection(fit.nuisance.sets, np.dstack([fit.nuisance.basis, fit.term]))
        self.members = indicators(self.pools.groups)
        self.has_groups = design.groups is not None
        # Covariates cost a term some of its units by chance, unless a design fixes them.
        numeric = len(design.model.numeric) if design.model else 0
        self.lost = fit.nuisance.basis.shape[2] if self.has_groups else numeric
        self.columns = self.term * math.sqrt(design.size - 1 - self.lost)
        if self.has_groups:
            self.columns = fit.nuisance.residuals(self.members[None])[0]
        self.contrasts = np.linalg.pinv(self.columns, rtol=1e-8).T

        matrix = design.unit_means(design.unit_means(similarity, 1), 0)
        toward = matrix @ self.contrasts
        self.residuals = Residuals.of(matrix, self.model, self.members)
        toward -= self.residuals.norms[:, None] * self.contrasts
        self.effect = float(np.vdot(self.contrasts, toward))
        self.witness = self.model.residuals(toward[None])[0]

    def layout(self, sizes: Sequence[int]) -> StudyLayout:
        if not self.has_groups:
            size = sizes[0]
            fitted = _strata_at(self.design, size) + self.model.basis.shape[2]
            return StudyLayout.of_term(size, self.term.shape[1], 1 + self.lost, fitted)
        strata_count = None if self.pools.paired else len(self.pools.cells)
        layout = StudyLayout.of_groups(sizes, strata_count, self.lost)
        return dataclasses.replace(layout, gain=layout.gain * self._efficiency(layout.shares))

    def _efficiency(self, shares: Floats) -> float:
        """What the strata and covariates leave of the variance of groups in these shares."""
        if self.members.shape[1] == 1 or not (self.design.model or self.design.confounded):
            return 1.0
        roots = np.sqrt(self.members @ (shares / self.members.sum(axis=0)))[:, None]
        nuisance = roots * np.hstack([indicators(self.nuisance.sets), self.nuisance.basis[0]])
        left = roots * self.members
        left -= nuisance @ np.linalg.lstsq(nuisance, left)[0]
        by_chance = 1 - self.lost / (self.design.size - 1)
        return min(float(np.square(left).sum() / (1 - shares @ shares)) / by_chance, 1)

    def error(self, witness: Floats, along: Floats, gains: Floats | float = 0.0) -> float:
        """The error of the log of the noise, and of the information that the design holds."""
        information = np.square(self.columns).sum(axis=1)
        information /= information.mean() or 1
        information -= self.members @ (information @ self.members / self.members.sum(axis=0))
        of_design = information.std() / math.sqrt(len(information))
        return math.hypot(self.residuals.error(witness, along, gains), of_design, _OWN_ERROR)

    @cached_property
    def kept(self) -> Integers:
        """The units whose shapes are kept."""
        units = Pools(dataclasses.replace(self.design, units=None))
        return units.part(np.random.default_rng(0), units.shares_for(_MOST_SHAPES))

    def shapes(self, witnesses: Floats) -> Shapes | None:
        design, kept, own = self.design, self.kept, self.residuals
        if not self.has_groups and design.strata.any():
            return None
        model = design.model
        if model:
            covariates = design.unit_means(model.covariates)
            model = dataclasses.replace(model, covariates=covariates).take(kept)
        groups = self.pools.groups[kept] if self.has_groups else None
        return Shapes(
            Design.of_rows(len(kept), groups, design.strata[kept], None, model),
            [own.products[np.ix_(kept, kept)]],
            [own.norms[kept]],
            witnesses[:, kept],
            None if self.has_groups else self.columns[kept],
        )

    def within(self, row_witness: Floats) -> WithinClusters:
        return WithinClusters.of(
            self.similarity, self.design, self.model, self.members, row_witness
        )


@functools.lru_cache(maxsize=64)
def observed(test: Any, population: Population, shares: tuple[float, ...] = ()) -> KernelEffect:
    """The effect that the pilot shows, for a study whose groups have these shares."""
    population = population.at_most(MOST_ROWS)
    design = population.source.design
    matrices = similarities_at(test, population, shares)
    if design.groups is None and design.units is not None:
        effect = _of_cluster_scores(test, design, matrices)
    elif design.pairs_rows:
        effect = _of_dependence(test, design, matrices)
    else:
        effect = _of_term(_Fit(test, design, matrices[0]))
    if effect.sizes["low"] and design.rows <= _MOST_TESTED:
        # In a small pilot only the test itself knows how often chance gives such a difference.
        randomness = Randomness.of(np.random.default_rng(0), 999)
        if test.evaluate(sample_of(test, population), randomness).pvalue > 0.025:
            return effect.weakened(math.inf)
    return effect


def _of_term(fit: _Fit) -> KernelEffect:
    """The effect of groups, or of a formula's term on independent rows."""
    own, contrasts = fit.residuals, fit.contrasts
    blocks = np.einsum("ig,ia,ib->gab", fit.members, contrasts, contrasts)
    weights, leverages = np.einsum("gab,hab->gh", blocks, blocks), np.einsum("gaa->g", blocks)
    square = float(np.sum(weights * own.squares)) * (1 + fit.term.shape[1] / own.freedom.sum())
    excess = own.variances(fit.witness) - own.squares @ leverages
    noise = own.noise(variance_along(excess, fit.effect, own.skew, 2 * square))
    reach = weights.sum() / leverages.sum()
    along = reach * float(np.average(noise.along, weights=leverages))
    law = Law(fit.effect, square, square * own.skew * reach, along)
    error = fit.error(fit.witness, noise.along)
    kept = fit.kept
    within = None
    if fit.design.units is not None:
        within = fit.within(to_other_units(fit.similarity, fit.design) @ contrasts)
    return KernelEffect(
        fit.test,
        _bounds(effects_allowed(law, error)),
        noise,
        error,
        fit.layout,
        fit.shapes(fit.witness[None]),
        within,
        Estimate(law, own.products[np.ix_(kept, kept)], contrasts[kept], fit.witness[kept]),
    )


def _of_dependence(test: Any, design: Design, matrices: list[Floats]) -> KernelEffect:
    """tr Σ² and tr Σ³ are products over the two variables, as they are under permutation."""
    model = Projection.of(design.strata)
    size = design.size
    x, y = (Residuals.of(matrix, model, np.ones((size, 1))) for matrix in matrices)
    spare = float(x.freedom.sum())
    products = x.products * y.products
    terms = spare * (spare + 1) - 2 * size
    scores = products.sum(axis=1, keepdims=True) * size / terms
    both = dataclasses.replace(
        x,
        squares=x.squares * y.squares,
        skew=x.skew * y.skew,
        shares=x.shares + y.shares,
    )
    excess = float(scores.var(ddof=1)) - float(np.vdot(products, products)) * size / terms**2
    kept = np.random.default_rng(0).permutation(size)[:_MOST_SHAPES]
    shapes = None
    if not design.strata.any():
        both_products = [each.products[np.ix_(kept, kept)] for each in (x, y)]
        norms = [x.norms[kept], y.norms[kept]]
        shapes = Shapes(Design.of_pairing(len(kept)), both_products, norms, np.empty(0))

    def layout(sizes: Sequence[int]) -> StudyLayout:
        strata = _strata_at(design, sizes[0])
        return StudyLayout.of_term(sizes[0], 1, strata, strata + 1, "pairings")

    both = dataclasses.replace(both, products=products)
    effect = _of_scores(test, both, scores, excess, terms, layout)
    return dataclasses.replace(effect, shapes=shapes)


def _of_cluster_scores(test: Any, design: Design, matrices: list[Floats]) -> KernelEffect:
    """A dependence, or a formula's term, with clusters.

    Each cluster has a score, the sum over its rows of the products of the two sides. The test asks
    whether those independent scores have a mean of 0.
    """
    units, size = design.units, design.size
    assert units is not None
    if design.pairs_rows:
        model = Projection.of(design.row_strata)
        fitted = int(design.strata.max()) + 1
        x, y = (model.apply(without_blocks(each, model, units)[None])[0] for each in matrices)
    else:
        fit = fit_of(design, test.is_curved)
        model = Projection(fit.nuisance.sets, np.dstack([fit.nuisance.basis, fit.term]))
        x = fit.nuisance.apply(without_blocks(matrices[0], model, units)[None])[0]
        y = fit.term[0] @ fit.term[0].T
        fitted = 2 if fit.between is None else size - int(fit.residual_df[0])
    members = indicators(units)
    products = members.T @ (x * y) @ members
    np.fill_diagonal(products, 0)
    scores = products.sum(axis=1, keepdims=True) / (size - 1)
    own = Residuals.of(products, Projection.of(np.zeros(size, np.int32)), np.ones((size, 1)))
    own = dataclasses.replace(own, squares=own.squares * ((size - 1) / max(size - fitted, 1)) ** 2)
    excess = float(scores.var(ddof=1)) - own.squares.item() / size

    def layout(sizes: Sequence[int]) -> StudyLayout:
        return StudyLayout.of_term(
            sizes[0], 1, 0, fitted, "pairings" if design.pairs_rows else "signs"
        )

    effect = _of_scores(test, own, scores, excess, size * (size - 1), layout)
    if design.pairs_rows or not effect.estimate:
        return effect
    # Random signs of the scores are the permutations of pairs that differ by them.
    products = effect.estimate.products
    witness = effect.estimate.witness
    signs = 2 * np.eye(2) - 1
    pairs = Design.of_groups([len(products)] * 2, paired=True)
    products, witness = (np.kron(signs, each).astype(np.float64) for each in (products, witness))
    shapes = Shapes(pairs, [products], [np.zeros(pairs.size)], witness[None])
    return dataclasses.replace(effect, shapes=shapes)


def _of_scores(
    test: Any, own: Residuals, scores: Floats, excess: float, terms: float, layout: Any
) -> KernelEffect:
    """An effect that is the mean of so many `terms`, whose means for each unit are `scores`."""
    effect, spare = float(scores.mean()), float(own.freedom.sum())
    square, witness = own.squares.item() / terms * (1 + 1 / spare), scores - effect
    noise = own.noise(variance_along(np.array([excess]), effect, own.skew, 2 * square))
    law = Law(effect, square, square * own.skew / spare, noise.along.item() / spare)
    error = math.hypot(own.error(witness, noise.along), _OWN_ERROR)
    kept = np.random.default_rng(0).permutation(len(scores))[:_MOST_SHAPES]
    estimate = Estimate(
        law, own.products[np.ix_(kept, kept)], np.ones((len(kept), 1)), witness[kept]
    )
    sizes = _bounds(effects_allowed(law, error))
    return KernelEffect(test, sizes, noise, error, layout, estimate=estimate)


@functools.lru_cache(maxsize=16)
def of_equal_variation(test: Any, population: Population) -> KernelEffect:
    """The effect with R² = 1/2, where as much variation lies between the groups as within them.

    Its direction is a typical one, that of a row's residual. The bounds have the direction of most
    noise, and one of next to none.
    """
    population = population.at_most(MOST_ROWS)
    design, groups = population.source.design, population.source.row_groups
    (similarity,) = similarities(test, sample_of(test, population))
    rows = indicators(groups)
    counts = np.bincount(groups)
    variation = -np.mean(np.diag(rows.T @ similarity @ rows) / (counts * (counts - 1)))
    fit = _Fit(test, design, similarity)
    own = fit.residuals
    width = max(fit.members.shape[1], 2)
    if not fit.has_groups:
        width = fit.term.shape[1]
    traces = own.noise(np.zeros(1)).traces
    noise = own.noise(np.diag(own.squares) / traces)
    others = np.random.default_rng(0).integers(design.size, size=(_DIRECTIONS, width))
    witnesses = own.products[:, others].transpose(1, 0, 2)
    if fit.has_groups:
        witnesses = witnesses - witnesses.mean(axis=2, keepdims=True)
    # An R² does not depend on the noise's scale, so only its shape adds an error.
    error = fit.error(np.sqrt(own.shares)[:, None], noise.along, own.norms / own.norms.mean())
    error = math.hypot(error, _UNSEEN_GROUP)
    typical = float(noise.along.mean())
    within = None
    if design.units is not None:
        within = fit.within(to_other_units(similarity, design))
    return KernelEffect(
        test,
        _about(variation * (width if fit.has_groups else 1), error, own.freedom.sum()),
        noise,
        error,
        fit.layout,
        fit.shapes(witnesses),
        within,
        directions={"low": max(own.skew / typical, 1), "high": min(typical / traces.mean(), 1)},
    )


@functools.lru_cache(maxsize=128)
def of_change(test: Any, population: Population, change: Change, direction: str) -> KernelEffect:
    """The effect of a change to every row, from each unit's embedding before and after it."""
    population = population.at_most(_MOST_CHANGED_ROWS)
    design = population.source.design
    (features,) = population.features
    rows, size = design.rows, design.size
    changed = features.changed(np.arange(rows), change, features.axis(direction), 0.5)
    both = sample_of(
        test, population, Design.of_groups([rows, rows]), np.vstack([features.values, changed])
    )
    blocks = similarities(test, both)[0].reshape(2, rows, 2, rows)
    # [i, j] is the inner product of row i, before or after, with the change of row j.
    before, after = (blocks[k, :, 1] - blocks[k, :, 0] for k in (0, 1))
    # A unit is compared with the others of its group, so that its own noise is left out.
    groups = population.source.pools.groups
    units = design.units
    peers = np.equal.outer(groups, groups) - np.eye(size)
    peers /= peers.sum(axis=1, keepdims=True)
    gains = np.vecdot(design.unit_means(design.unit_means(after - before, 1), 0), peers)
    toward = design.unit_means((before + after) / 2, 1)
    toward -= means_by(population.source.row_groups, toward)[population.source.row_groups]
    row_witness = np.vecdot(toward, peers if units is None else peers[units])[:, None]

    fit = _Fit(test, design, (blocks[0, :, 0] + blocks[1, :, 1]) / 2)
    gap = max(float(gains.mean()), 0)
    witness = fit.model.residuals(design.unit_means(row_witness)[None])[0]
    along = fit.residuals.variances(witness) / (gap or math.inf)
    # A few units tell the variance along a known direction better than tr Σ², which is no less.
    squares = np.maximum(fit.residuals.squares, np.outer(along, along))
    own = dataclasses.replace(
        fit.residuals,
        squares=squares,
        skew=max(fit.residuals.skew, along.mean() ** 3 / squares.mean()),
    )
    noise = own.noise(along)
    error = fit.error(witness, noise.along, 2 * gains / gap if gap else 0)
    error = max(error, own.normal_error)
    count = max(fit.members.shape[1], 2)
    coefficients = np.array([1 - count, *[1] * (count - 1)])  # All groups but the first change.
    return KernelEffect(
        test,
        _about(gap * (count - 1) / count, error, own.freedom.sum()),
        noise,
        error,
        fit.layout,
        fit.shapes((witness * coefficients)[None]),
        None if design.units is None else fit.within(row_witness),
    )


def _strata_at(design: Design, size: int) -> int:
    """The strata in a study of that size: the pilot's or, if those are as small as pairs, more."""
    strata = int(design.strata.max()) + 1
    return max(size * strata // design.size, 1) if 3 * strata >= design.size else strata


def _about(effect: float, error: float, freedom: float) -> dict[Bound, float]:
    """A stated effect, with bounds from the standard error of the log of the noise."""
    from scipy.special import stdtrit

    factor = math.exp(stdtrit(freedom, 0.975) * error)
    return _bounds((effect, effect / factor, effect * factor))


def _bounds(values: Sequence[float]) -> dict[Bound, float]:
    return dict(zip(BOUNDS, values, strict=True))
