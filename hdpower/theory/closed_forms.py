"""The exact values that MMD² and HSIC estimate, in logs.

Each Gaussian one follows from E exp(−‖Z‖²/γ²) = det(I + 2S/γ²)^−½ exp(−μ'(γ²I + 2S)⁻¹μ) for
Z ~ N(μ, S). All are arranged so that no two nearly equal terms are subtracted.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hdpower.core.semimetrics import KERNELS
from hdpower.core.test import Test
from hdpower.families.family import Family, Size
from hdpower.families.gaussian_covariance import GaussianAr1, GaussianPowerLaw, ShapedGaussian
from hdpower.families.gaussian_dependence import GaussianDependence
from hdpower.families.gaussian_variance import GaussianVariance
from hdpower.families.grouped import Grouped
from hdpower.families.shifted import GaussianMean, LaplaceMean
from hdpower.families.special import exp_remainder
from hdpower.statistics.dcov import Dcov
from hdpower.statistics.energy import Energy
from hdpower.statistics.linear import MmdLinear

type Formulas = Mapping[tuple[type[Family], str], Callable[[Any, int, float], float | None]]
"""By family and kernel, log MMD² or log HSIC as a function of the family, d and γ."""

_OVER_KERNEL_FORM = {"two_sample": 2, "independence": 4}  # energy = 2 MMD², dCov² = 4 HSIC
_KERNEL_NAMES = {(k.metric, k.power): name for name, k in KERNELS.items() if k.has_bandwidth}


def log_population(family: Family, statistic: Test, d: int, gamma: float | None) -> float | None:
    """The natural log of the population value at bandwidth γ: −∞ with no effect, None if unknown.

    That is MMD² = E k(X,X') + E k(Y,Y') − 2 E k(X,Y), or HSIC, the MMD² between the joint law and
    the product of its marginals. With the kernel as their metric, energy = 2 MMD² and
    dCov² = 4 HSIC. A biased estimator has the same population value, but a larger mean.
    Reference: Gretton, Borgwardt, Rasch, Schölkopf and Smola (2012), "A kernel two-sample test".

    >>> from hdpower.statistics.energy import Mmd
    >>> round(log_population(GaussianMean(shift=1), Mmd(), d=1000, gamma=1), 4)
    -805.7336
    """
    return evaluate(_EXACT, family, statistic, d, gamma)


def is_plain(family: Family) -> bool:
    """Whether a family has independent rows and at most two groups, as every formula assumes."""
    return not isinstance(family, Grouped) or family.is_plain


def evaluate(
    formulas: Formulas, family: Family, statistic: Test, d: int, gamma: float | None
) -> float | None:
    """The formula's value, as a log in the units of the statistic, or None if there is none."""
    if not isinstance(statistic, Energy | Dcov | MmdLinear) or gamma is None:
        return None
    own = statistic.semimetric
    if not own.bandwidth or statistic.alters_values or statistic.y_metric or not is_plain(family):
        return None
    # A subclass is another law, so only the exact type counts.
    formula = formulas.get((type(family), _KERNEL_NAMES.get((own.metric, own.power), "")))
    multiple = statistic.multiple(family.design(Size(2, 2, d)))
    if formula is None or multiple is None or (value := formula(family, d, gamma)) is None:
        return None
    return value + math.log(multiple * _OVER_KERNEL_FORM[family.problem])


def log(x: float) -> float:
    """The natural logarithm, which is −∞ at 0."""
    return math.log(x) if x else -math.inf


def _log_complement(x: float) -> float:
    """log(1 − e⁻ˣ)."""
    return log(-math.expm1(-x))


def _log_mmd2(closest: float, gap: float, separation: float) -> float:
    """log(A + B − 2C) for the mean kernels A ≥ B within the two laws and C between them.

    It is given log A, log √(A/B) and log(√(AB)/C), and adds (√A − √B)² to 2(√(AB) − C).
    """
    terms = 2 * _log_complement(gap), math.log(2) - gap + _log_complement(separation)
    return closest + float(np.logaddexp(*terms))


def _gaussian_mean(family: GaussianMean, d: int, gamma: float) -> float:
    """MMD² = 2 (1 + 4σ²/γ²)^(−d/2) (1 − exp(−‖Δ‖²/(γ² + 4σ²)))."""
    closest = -d / 2 * math.log1p(4 * (family.sigma / gamma) ** 2)
    separation = family.affected(d) * family.shift**2 / (gamma**2 + 4 * family.sigma**2)
    return _log_mmd2(closest, 0, separation)


def _with_covariance(family: ShapedGaussian, d: int, gamma: float) -> float:
    """MMD² = 2 det(I + 4Σ/γ²)^−½ (1 − exp(−Δ'(γ²I + 4Σ)⁻¹Δ)), in time linear in d.

    Σ⁻¹ is banded, and I + 4Σ/γ² = Σ (Σ⁻¹ + 4I/γ²).
    """
    from scipy.linalg import cho_solve_banded, cholesky_banded

    precision = family.precision(d)[:d]
    axis = family.axis(d)
    widened = precision.copy()
    widened[0] += 4 / gamma**2
    before, after = (cholesky_banded(bands, lower=True) for bands in (precision, widened))
    closest = float(np.log(before[0] / after[0]).sum())
    reach = float(axis.unit @ cho_solve_banded((after, True), axis.weights))
    return _log_mmd2(closest, 0, (family.shift / gamma) ** 2 * reach)


def _gaussian_variance(family: GaussianVariance, d: int, gamma: float) -> float:
    """MMD² = f(σ²)^(d−k) (f(σ²)^k + f(τ²)^k − 2 f((σ² + τ²)/2)^k), f(v) = (1 + 4v/γ²)^−½."""
    count = family.affected(d)
    noise = family.base_variance
    low, high = sorted([family.variance, noise])
    closest = -(d - count) / 2 * math.log1p(4 * noise / gamma**2)
    closest -= count / 2 * math.log1p(4 * low / gamma**2)
    rise = 4 * (high - low) / (gamma**2 + 4 * low)
    separation = math.log1p(rise * (high - low) / (gamma**2 + 4 * high))
    return _log_mmd2(closest, count / 4 * math.log1p(rise), count / 4 * separation)


def _gaussian_dependence(family: GaussianDependence, d: int, gamma: float) -> float:
    """HSIC = (1 + 4/γ²)^−d ((1 − 4w²)^(−k/2) − 2 (1 − w²)^(−k/2) + 1), w = 2ρ/(γ² + 4)."""
    w = 2 * family.correlation / (gamma**2 + 4)
    joint, cross = (-family.affected(d) / 2 * math.log1p(-(x**2)) for x in (2 * w, w))
    bracket = -math.expm1(-joint) + 2 * math.exp(cross - joint) * math.expm1(-cross)
    return -d * math.log1p(4 / gamma**2) + joint + log(bracket)


def _laplace_mean(family: LaplaceMean, d: int, gamma: float) -> float:
    """MMD² = 2 β^d (1 − (1 − u)^k), with β = (1 + ψ/2)/(1 + ψ)² and ψ = σ/γ.

    β is the mean kernel of one coordinate, and u the share of it that the shift takes away.
    """
    psi = family.sigma / gamma
    loss = _loss(abs(family.shift) / family.sigma, psi)
    separation = -family.affected(d) * math.log1p(-loss) if loss < 1 else math.inf
    return (
        math.log(2) + d * (math.log1p(psi / 2) - 2 * math.log1p(psi)) + _log_complement(separation)
    )


def _loss(t: float, psi: float) -> float:
    """u for a shift of tσ: Proposition 5 of the paper, rearranged to stay exact at γ = σ."""
    if psi >= 0.25 or psi * t >= 1:
        return _damped(t, 0) - 2 * _damped(t, psi) / (2 + psi)
    # For a wide kernel those two terms nearly cancel, so their common part is taken out.
    terms = (psi**2 - 3) * _damped(t, 0) - 2 * t * math.expm1(-t)
    terms -= 2 * psi * t**2 * exp_remainder(-psi * t)
    return psi * terms / ((2 + psi) * (1 - psi) ** 2)


def _damped(t: float, psi: float) -> float:
    """e⁻ᵗ (eˣ − 1 − x)/(1 − ψ)² at x = (1 − ψ)t."""
    x = (1 - psi) * t
    if abs(x) < 1:
        return math.exp(-t) * t**2 * exp_remainder(x)
    return (math.exp(-psi * t) - math.exp(-t) * (1 + x)) / (1 - psi) ** 2


_EXACT: Formulas = {
    (GaussianMean, "gaussian"): _gaussian_mean,
    (GaussianAr1, "gaussian"): _with_covariance,
    (GaussianPowerLaw, "gaussian"): _with_covariance,
    (GaussianVariance, "gaussian"): _gaussian_variance,
    (GaussianDependence, "gaussian"): _gaussian_dependence,
    (LaplaceMean, "laplace"): _laplace_mean,
}
