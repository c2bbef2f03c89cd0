"""A null distribution by random signs, for units that need not have equal spreads.

Each unit's rows of the term RU get a random sign, which gives W = R S R U and the statistic
tr(W'G*W) / tr(W'W). G* = R(G − D)R, where D has a block for each unit, chosen so that the blocks
of G* are zero. This is U-centring, extended to covariates and clusters. It leaves G* a mean of zero
whatever each unit's own spread, which matters most in high dimension. The test is not exact.
"""

from functools import cached_property
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.adjusted import Anova
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.design import means_by
from hdpower.core.regression import Fit, indicators, row_batches, side_by_side
from hdpower.core.rule import ROUNDING, NullDistribution

_PRECISION = 1e-12  # of the blocks of G*, as a share of those of RGR
_ROUNDING = 1e-14  # what the projection leaves of a matrix of norm 1 that it removes
_MOST_STEPS = 500


def patterns(units: int) -> float:
    """The number of ways to give signs to the units. Changing all of them changes nothing."""
    return 2.0 ** min(units - 1, 1000)


class SignFlips(NullDistribution):
    """With t the observed ratio, signs s reach it where s'Ms ≥ 0, for M = (G* − tR) ∘ UU'.

    The statistic that it reports is that of `permuted`, the same test by permutation.
    """

    def __init__(self, anova: Anova, permuted: NullDistribution, randomness: Randomness) -> None:
        self.anova, self.permuted = anova, permuted
        self.units = permuted.reference_set.arrangements.design.size
        super().__init__(_drawn(randomness, self.units))

    def statistic(self, trial: int) -> float:
        return self.permuted.statistic(trial)

    def extras(self, trial: int) -> dict[str, float]:
        return self.permuted.extras(trial)

    @cached_property
    def _triangles(self) -> tuple[Floats, Floats]:
        """Each trial's M, summed over each two units' rows, and a bound on its forms' terms."""
        fit, matrices = self.anova.fit, self.anova.projected()
        _subtract_blocks(matrices, fit)
        observed = np.einsum("tij,tij->t", matrices @ fit.term, fit.term) / np.maximum(fit.df, 1)
        np.einsum("tii->ti", matrices)[:] -= observed[:, None]
        fit.nuisance.apply(matrices)
        for rows in row_batches(matrices):
            matrices[:, rows] *= fit.term[:, rows] @ fit.term.mT
        if fit.clusters is not None:
            sizes = np.bincount(fit.clusters)
            matrices = means_by(fit.clusters, means_by(fit.clusters, matrices, 1), 2)
            matrices *= np.outer(sizes, sizes)
        packed = np.empty((len(matrices), self.units * (self.units - 1) // 2))
        for matrix, into in zip(matrices, packed, strict=True):
            compiled.sums.pack(matrix, into)
        return packed, self.units * np.sqrt(np.vecdot(packed, packed) / 2)

    def resolve(self, pivots: Integers, unsure: Bools, signs: Integers) -> None:
        self._by_margins(self._in_float64, pivots, unsure, signs)

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        packed, terms = self._triangles
        values = compiled.splits.split_forms(
            packed,
            np.zeros(len(packed)),
            np.ones(len(packed)),
            trials,
            self.units,
            self.reference_set.arrangements,
            np.ascontiguousarray(picks),
            np.array([-1, 1], dtype),
        )
        return values, (2 * (ROUNDING[dtype] + 100 * _PRECISION) * terms + self.anova.ties)[trials]


def _drawn(randomness: Randomness, units: int) -> ReferenceSet:
    """Bit i % 64 of [i // 64, b] is set where pattern b changes the sign of unit i."""
    trials, count = len(randomness.keys), randomness.permutations + 1
    if patterns(units) <= count:
        words = np.arange(patterns(units)).astype(np.uint64)[None]
        return ReferenceSet(words, np.tile(np.arange(words.size), (trials, 1)))
    shape = -(-units // 64), count
    words = np.hstack(
        [
            randomness.rng(trial).integers(2**64, size=shape, dtype=np.uint64)
            for trial in range(trials)
        ]
    )
    words[:, ::count] = 0
    return ReferenceSet(words, np.arange(trials * count).reshape(trials, count))


def _subtract_blocks(gram: Floats, fit: Fit) -> None:
    """Turn G, which is projected already, into G − D."""
    rows, sets, basis = gram.shape[1], fit.nuisance.sets, fit.nuisance.basis
    units = np.arange(rows) if fit.clusters is None else fit.clusters
    if sets is not fit.clusters:  # The blocks of G have lost their clusters' means already.
        basis = side_by_side(indicators(sets)[None] / np.sqrt(np.bincount(sets)), basis)
    # members[u] lists the rows of unit u, and is padded with rows that `used` masks.
    sizes = np.bincount(units)
    used = np.arange(sizes.max()) < sizes[:, None]
    members = np.zeros(used.shape, np.intp)
    members[used] = np.argsort(units, kind="stable")
    mask = used[:, :, None] & used[:, None]
    i, j = np.broadcast_arrays(members[:, :, None], members[:, None])
    blocks = _solved(gram[:, i, j] * mask, basis[:, members] * used[..., None])
    gram[:, i[mask], j[mask]] -= blocks[:, mask]


def _solved(target: Floats, basis: Floats) -> Floats:
    """The blocks D for which those of RDR equal `target`, by conjugate gradients.

    R = I − QQ', and `basis` holds each unit's rows of Q. The axes are trial, unit, row and column.
    """
    flat = basis.reshape(len(basis), -1, basis.shape[3]) if basis.size else basis[:, 0]

    def project(blocks: Floats) -> Floats:
        if not basis.size:
            return blocks
        products = blocks @ basis
        stacked = products.reshape(len(blocks), *flat.shape[1:])
        stacked -= flat @ (flat.mT @ stacked) / 2
        half = products @ basis.mT
        return np.asarray(blocks - half - half.mT)

    def inner(a: Floats, b: Floats) -> Floats:
        return np.asarray((a * b).sum(axis=(1, 2, 3), keepdims=True))

    solution, residual, direction = np.zeros_like(target), target.copy(), target
    error = inner(residual, residual)
    enough = _PRECISION**2 * error + _ROUNDING**2
    for _ in range(_MOST_STEPS):
        if not (unsolved := error > enough).any():
            break
        image = project(direction)
        step = unsolved * error / np.where(unsolved, inner(direction, image), 1)
        solution += step * direction
        residual -= step * image
        previous, error = error, inner(residual, residual)
        direction = residual + error / np.where(unsolved, previous, 1) * direction
    return solution
