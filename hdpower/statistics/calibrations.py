"""P-values of MMD, energy distance, HSIC and dCov by other means than permutations."""

from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Sample, square, triangle
from hdpower.core.design import Design
from hdpower.core.forms import Pairwise
from hdpower.core.matrix import Matrix
from hdpower.core.rule import TIE, NullDistribution
from hdpower.core.test import CALIBRATIONS, Calibration
from hdpower.core.trace import Side, TraceForm
from hdpower.errors import InputError
from hdpower.statistics.asymptotic import require_independent_rows
from hdpower.statistics.splitting import Splitting

_OBSERVED_ONLY = ReferenceSet(None, np.zeros((1, 1), np.intp))


def correlations(x: Matrix, y: Matrix) -> Floats:
    """The unbiased dCor² of each trial."""
    form = TraceForm.of(x, y, _OBSERVED_ONLY, False, None)
    return np.array([form.statistic(trial) for trial in range(len(x.raised))])


def _chi2(test: Pairwise, sample: Sample, randomness: Randomness) -> Floats:
    """The chance that χ²₁ − 1 exceeds n times the unbiased dCor², with groups in the place of Y.

    Reference: Shen, Panda and Vogelstein (2022), "The chi-square test of distance correlation".
    """
    from scipy.special import chdtrc

    matrices = test.matrices(sample, randomness)
    design = sample.design
    if design.groups is not None:
        differ = triangle(np.not_equal.outer(design.groups, design.groups).astype(float))
        matrices.append(Matrix(design.size, np.tile(differ, (sample.trials, 1))))
    r = correlations(*matrices)
    is_constant = r == 0
    return np.where(is_constant, 1.0, chdtrc(1, np.maximum(design.size * r + 1, 0)))


def _gamma(test: Pairwise, sample: Sample, randomness: Randomness) -> Floats:
    """The upper tail of the gamma law that has the biased statistic's null mean and variance."""
    from scipy.special import gammaincc

    matrices = test.matrices(sample, randomness)
    if len(matrices) == 1:
        values, means, variances = _energy_moments(matrices[0], sample.design)
    else:
        values, means, variances = _dcov_moments(*matrices)
    rates = means / np.where(variances > 0, variances, np.inf)
    pvalues: Floats = np.where(rates > 0, gammaincc(means * rates, values.clip(0) * rates), 1.0)
    return pvalues


def _energy_moments(matrix: Matrix, design: Design) -> Floats:
    """The biased energy distance, and its exact mean and variance over all splits.

    Gretton, Fukumizu, Harchaoui and Sriperumbudur (2009), "A fast, consistent kernel two-sample
    test", estimate the same two from one pairing of the rows, which needs groups of one size.
    """
    n, m = design.sizes
    weights = matrix.weights
    contrast = np.where(design.roles == 0, 1 / n, -1 / m)
    values = weights.values - weights.means[:, None]
    forms = 2 * values @ triangle(np.outer(contrast, contrast))
    means = (1 / n + 1 / m) * weights.mean_rhos
    slopes = 2 * np.array([(1 / n + 1 / m) ** 2, 1 / n**2 - 1 / m**2])
    variances = np.square(Splitting.of(matrix, n, m).deviations * slopes).sum(axis=1)
    return np.array([means - weights.scales * forms, means, weights.scales**2 * variances])


def _dcov_moments(x: Matrix, y: Matrix) -> Floats:
    """The biased dCov², and estimates of its mean and variance under independence.

    Reference: Gretton, Fukumizu, Teo, Song, Schölkopf and Smola (2008), "A kernel statistical test
    of independence".
    """
    n = x.size
    found = np.empty((3, len(x.raised)))
    for trial in range(len(x.raised)):
        products = _doubly_centred(x, trial) * _doubly_centred(y, trial)
        found[0, trial] = products.mean()
        np.fill_diagonal(products, 0)
        found[2, trial] = np.vdot(products, products) / (n * (n - 1))
    found[1] = x.weights.mean_rhos * y.weights.mean_rhos / n
    found[2] *= 2 * (n - 4) * (n - 5) / (n * (n - 1) * (n - 2) * (n - 3))
    return found


def _doubly_centred(matrix: Matrix, trial: int) -> Floats:
    """One trial's square matrix, less its row and column means."""
    weights = matrix.weights
    rho = weights.offsets[trial] + weights.scales[trial] * weights.values[trial]
    centred = square(rho, matrix.size)
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


def _u_centred(side: Side, trial: int) -> Floats:
    """One trial's U-centred matrix, up to a positive factor. It is 0 where only rounding is left.

    It leaves out the constant part of ρ, which would swamp the values of a narrow kernel.
    """
    weights = side.matrix.weights
    effects = side.row_effects(trial)
    centred = square(weights.values[trial], side.rows)
    centred -= effects
    centred -= effects[:, None]
    np.fill_diagonal(centred, 0)
    if side.is_rounding(trial, np.vdot(centred, centred) / 2):
        return np.zeros_like(centred)
    centred *= weights.sign / weights.units[trial]
    return centred


class WildBootstrap(NullDistribution):
    """dCov² or HSIC as Σ e_i e_j A_ij B_ij, for centred matrices and independent random signs e.

    Reference: Chwialkowski, Sejdinovic and Gretton (2014), "A wild bootstrap for degenerate kernel
    tests".
    """

    is_approximate = False

    def __init__(self, test: Pairwise, sample: Sample, randomness: Randomness) -> None:
        picks = np.tile(np.arange(1 + randomness.permutations), (sample.trials, 1))
        super().__init__(ReferenceSet(None, picks))
        self.randomness = randomness
        x, y = test.matrices(sample, randomness)
        self.form = TraceForm.of(x, y, _OBSERVED_ONLY, test.biased, test.multiple(sample.design))

    def _products(self, trial: int) -> Floats:
        x, y = self.form.x, self.form.y
        if x.biased:
            return _doubly_centred(x.matrix, trial) * _doubly_centred(y.matrix, trial)
        return _u_centred(x, trial) * _u_centred(y, trial)

    def statistic(self, trial: int) -> float:
        return self.form.statistic(trial)

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        values, ties = np.empty(picks.shape), np.empty(len(trials))
        shape = 1 + self.randomness.permutations, self.form.x.rows
        for k, trial in enumerate(trials.tolist()):
            products = self._products(trial)
            flips = self.randomness.rng(trial).integers(2, size=shape, dtype=bool)
            flips[0] = False
            signs = 1.0 - 2 * flips[picks[k]]
            values[k] = np.vecdot(signs @ products, signs)
            ties[k] = TIE * np.abs(products).sum()
        return values, ties


def _check_gamma(test: Pairwise, design: Design) -> None:
    require_independent_rows("`calibration: gamma`", design)
    if len(design.sizes) > 2 or design.size < 6:
        raise InputError(
            "`calibration: gamma` takes at most two groups, and six or more rows in all.",
            "calibration",
        )


def _check_chi2(test: Pairwise, design: Design) -> None:
    require_independent_rows("`calibration: chi2`", design)
    if test.biased:
        raise InputError("`calibration: chi2` is for the unbiased estimator.", "calibration")


CALIBRATIONS["gamma"] = Calibration(_gamma, _check_gamma, fewest=5)
CALIBRATIONS["chi2"] = Calibration(_chi2, _check_chi2, fewest=10)
