"""A null distribution by random signs, for units that need not have equal spreads.

Each unit's rows of the term RU get a random sign, which gives W = R S R U and the statistic
tr(W'G*W) / tr(W'VW). G* = R(G − D)R, where D has a block for each unit, chosen so that the blocks
of G* are zero. This is U-centring, extended to covariates and clusters. It leaves G* a mean of zero
whatever each unit's own spread, which matters most in high dimension. V studentises it. It is the
blocks of RGR plus a multiple of I that weighs as much in the observed arrangement: the blocks alone
leave a group of three no power, and I alone rejects too often. The test is not exact.

G stays a packed triangle throughout. With R = I − QQ', RGR = G − QT' − TQ' for a thin matrix T.
"""

from functools import cached_property
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.adjusted import Anova
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import triangle
from hdpower.core.regression import correction, packed_product, side_by_side, triangle_batches
from hdpower.core.rule import ROUNDING, NullDistribution

_PRECISION = 1e-12  # of the blocks of G*, as a share of those of RGR
_ROUNDING = 1e-14  # what the projection leaves of a matrix of norm 1 that it removes
_MOST_STEPS = 500


def patterns(units: int) -> float:
    """The number of ways to give signs to the units. Changing all of them changes nothing."""
    return 2.0 ** min(units - 1, 1000)


class SignFlips(NullDistribution):
    """With t the observed ratio, signs s reach it where s'Ms ≥ 0, for M = (G* − tRVR) ∘ UU'.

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
    def _triangles(self) -> Floats:
        """Each trial's M, summed over each two units' rows. No sign changes a unit's own part."""
        fit = self.anova.fit
        packed = self.anova.centred()
        basis, thin = _correction(self.anova, packed)
        left, right = side_by_side(basis, thin), side_by_side(thin, basis)
        for rows, pairs, below in triangle_batches(fit.term.shape[1], len(packed)):
            batch = np.zeros(below.shape)
            batch[below] = packed[:, pairs].ravel()
            batch -= left[:, rows] @ right[:, : rows.stop].mT
            batch *= fit.term[:, rows] @ fit.term[:, : rows.stop].mT
            packed[:, pairs] = batch[below].reshape(len(packed), -1)
        if fit.clusters is None:
            return packed
        sums = np.zeros((len(packed), self.units, self.units))
        for of_rows, into in zip(packed, sums, strict=True):
            compiled.sums.add_by_units(of_rows, fit.clusters.astype(np.uint32), into)
        return np.array([2 * triangle(each) for each in sums])

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        packed = self._triangles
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
        terms = self.units * np.sqrt(np.vecdot(packed, packed) / 2)  # by Cauchy and Schwarz
        return values, (2 * (ROUNDING[dtype] + 100 * _PRECISION) * terms + self.anova.ties)[trials]


def _drawn(randomness: Randomness, units: int) -> ReferenceSet:
    """Bit i % 64 of [i // 64, b] is set where pattern b changes the sign of unit i."""
    trials = len(randomness.keys)
    count = randomness.permutations + 1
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


def _correction(anova: Anova, packed: Floats) -> tuple[Floats, Floats]:
    """Q, and the T that projects G − D − tV."""
    fit = anova.fit
    basis = anova.fit.nuisance.full_basis()
    units = np.arange(basis.shape[1]) if fit.clusters is None else fit.clusters
    # members[u] lists the rows of unit u, and is padded with rows that `used` masks.
    sizes = np.bincount(units)
    used = np.arange(sizes.max()) < sizes[:, None]
    members = np.zeros(used.shape, np.intp)
    members[used] = np.argsort(units, kind="stable")

    def by_unit(columns: Floats) -> Floats:
        return np.asarray(columns[:, members] * used[..., None])

    both = packed_product(packed, side_by_side(basis, fit.term))
    products, of_term = np.split(both, [basis.shape[2]], axis=2)
    i = members[:, :, None]
    j = members[:, None]
    mask = used[:, :, None] & used[:, None]
    places = np.maximum(i, j) * (np.maximum(i, j) - 1) // 2 + np.minimum(i, j)
    half = by_unit(basis) @ by_unit(correction(basis, products)).mT
    blocks = packed.take(places, axis=1, mode="clip") * (mask & (i != j)) - half - half.mT
    # Within clusters the blocks have lost their means, so the covariates are all that links them.
    links = by_unit(fit.nuisance.basis if fit.nuisance.sets is fit.clusters else basis)
    d = _solved(blocks, links)
    term = by_unit(fit.term)
    # `packed` leaves out this multiple of I, which D would cancel but V needs.
    level = anova.matrix.weights.mean_rhos.reshape(-1, 1, 1, 1) / 2
    v = anova.factor.reshape(level.shape) * blocks + level * (mask * (i == j) - links @ links.mT)
    signal = (of_term * fit.term).sum(axis=(1, 2)) - (d @ term * term).sum(axis=(1, 2, 3))
    noise = (v @ term * term).sum(axis=(1, 2, 3))
    v /= np.where(noise > anova.rounding, noise, np.inf).reshape(level.shape)
    v += mask * (i == j) / np.maximum(fit.df, 1).reshape(-1, 1, 1, 1)
    t = signal / (1 + (noise > anova.rounding))
    products[:, members[used]] -= ((d + t.reshape(level.shape) * v) @ by_unit(basis))[:, used]
    return basis, correction(basis, products)


def _solved(target: Floats, basis: Floats) -> Floats:
    """The blocks D for which those of RDR equal `target`, by conjugate gradients.

    R = I − QQ', and `basis` holds each unit's rows of Q. The axes are trial, unit, row and column.
    """
    flat = basis.reshape(len(basis), -1, basis.shape[3]) if basis.size else basis[:, 0]

    def project(blocks: Floats) -> Floats:
        if not basis.size:
            return blocks
        products = (blocks @ basis).reshape(len(blocks), *flat.shape[1:])
        half = correction(flat, products).reshape(len(blocks), *basis.shape[1:]) @ basis.mT
        return np.asarray(blocks - half - half.mT)

    def inner(a: Floats, b: Floats) -> Floats:
        return np.asarray((a * b).sum(axis=(1, 2, 3), keepdims=True))

    solution = np.zeros_like(target)
    residual = target.copy()
    direction = target
    error = inner(residual, residual)
    enough = _PRECISION**2 * error + _ROUNDING**2
    for _ in range(_MOST_STEPS):
        if not (unsolved := error > enough).any():
            break
        image = project(direction)
        step = unsolved * error / np.where(unsolved, inner(direction, image), 1)
        solution += step * direction
        residual -= step * image
        previous = error
        error = inner(residual, residual)
        direction = residual + error / np.where(unsolved, previous, 1) * direction
    return solution
