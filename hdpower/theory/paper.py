"""The paper's approximations to MMD², as printed. None of them is exact."""

import math

from hdpower.core.test import Test
from hdpower.families.family import Family
from hdpower.families.gaussian_variance import GaussianVariance
from hdpower.families.shifted import GaussianMean, LaplaceMean, Shifted
from hdpower.theory.closed_forms import Formulas, evaluate, log


def _log_squared_shift(family: Shifted, d: int) -> float:
    return log(family.affected(d) * family.shift**2)


def _corollary_1(family: GaussianMean, d: int, gamma: float) -> float:
    decay = (d / 2 + 1) * math.log1p(2 * (family.sigma / gamma) ** 2)
    return _log_squared_shift(family, d) - 2 * math.log(gamma) - decay


def _proposition_2(family: LaplaceMean, d: int, gamma: float) -> float:
    decay = d * math.log1p(family.sigma / gamma)
    return _log_squared_shift(family, d) - math.log(2 * family.sigma * gamma) - decay


def _proposition_3(family: GaussianVariance, d: int, gamma: float) -> float | None:
    if family.affected(d) > 1:
        return None
    decay = (d - 1) / 2 * math.log1p(4 * (family.sigma / gamma) ** 2)
    return 2 * log(abs(family.variance - family.base_variance)) - 4 * math.log(gamma) - decay


_PRINTED: Formulas = {
    (GaussianMean, "gaussian"): _corollary_1,
    (LaplaceMean, "laplace"): _proposition_2,
    (GaussianVariance, "gaussian"): _proposition_3,
}


def log_paper(family: Family, statistic: Test, d: int, gamma: float | None) -> float | None:
    """The natural log of the paper's approximation to MMD², or None where it gives none.

    - Corollary 1, shifted Gaussians: ‖Δ‖² / (γ² (1 + 2σ²/γ²)^(d/2 + 1)).
    - Proposition 2, shifted Laplaces: ‖Δ‖² / (2σγ (1 + σ/γ)^d).
    - Proposition 3, one variance τ²: (τ² − σ²)² / (γ⁴ (1 + 4σ²/γ²)^(d/2 − ½)).

    For energy with the kernel as its metric the value is doubled. Reference: Reddi, Ramdas,
    Póczos, Singh and Wasserman (2015), "On the decreasing power of kernel and distance based
    nonparametric hypothesis tests in high dimensions".

    >>> from hdpower.statistics.energy import Mmd
    >>> round(math.exp(log_paper(GaussianMean(shift=1), Mmd(), d=2, gamma=1)), 4)
    0.1111
    """
    return evaluate(_PRINTED, family, statistic, d, gamma)
