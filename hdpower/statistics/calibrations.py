"""P-values of MMD, energy distance, HSIC and dCov without permutations: `gamma` and `chi2`."""

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Sample, square, triangle
from hdpower.core.design import Design
from hdpower.core.forms import Pairwise
from hdpower.core.matrix import Matrix
from hdpower.core.test import CALIBRATIONS, Calibration
from hdpower.core.trace import TraceForm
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

    matrices, design = test.matrices(sample, randomness), sample.design
    if design.groups is not None:
        differ = triangle(np.not_equal.outer(design.groups, design.groups).astype(float))
        matrices.append(Matrix(design.size, np.tile(differ, (sample.trials, 1))))
    pvalues: Floats = chdtrc(1, np.maximum(design.size * correlations(*matrices) + 1, 0))
    return pvalues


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
    (n, m), weights = design.sizes, matrix.weights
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
    n, found = x.size, np.empty((3, len(x.raised)))
    for trial in range(len(x.raised)):
        products = _double_centred(x, trial) * _double_centred(y, trial)
        found[0, trial] = products.mean()
        np.fill_diagonal(products, 0)
        found[2, trial] = np.vdot(products, products) / (n * (n - 1))
    found[1] = x.weights.mean_rhos * y.weights.mean_rhos / n
    found[2] *= 2 * (n - 4) * (n - 5) / (n * (n - 1) * (n - 2) * (n - 3))
    return found


def _double_centred(matrix: Matrix, trial: int) -> Floats:
    weights = matrix.weights
    rho = square(
        weights.offsets[trial] + weights.scales[trial] * weights.values[trial], matrix.size
    )
    rho -= rho.mean(axis=0)
    rho -= rho.mean(axis=1, keepdims=True)
    return rho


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


CALIBRATIONS["gamma"] = Calibration(_gamma, _check_gamma)
CALIBRATIONS["chi2"] = Calibration(_chi2, _check_chi2)
