"""KL(law of X ‖ law of Y) for a contrast, wherever that is finite and can be had."""

import functools
import math
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.families.contrast import Contrast
from hdpower.families.covariances import Factor
from hdpower.families.laws import NORMAL, Law, Normal, quantiles
from hdpower.families.likelihood import mixed
from hdpower.families.special import quantile_nodes, variance_divergence

_MOST_RESHAPED = 2000  # Two covariances are compared in time d².
_MOST_INTEGRALS = 20


def divergence(contrast: Contrast) -> float | None:
    """The divergence where Y is the side that is changed, or None if infinite or not known."""
    law, changed_law, scale = contrast.law, contrast.changed_law, contrast.scale
    gaussian = law == changed_law == NORMAL
    squared_shift = contrast.total(np.square(contrast.shift))
    if contrast.is_null:
        return 0.0
    if contrast.share < 1:
        known = gaussian and contrast.is_shift
        return _contaminated(math.sqrt(squared_shift), contrast.share) if known else None
    if contrast.changed_factor:
        known = gaussian and contrast.d <= _MOST_RESHAPED
        return _reshaped(contrast, contrast.changed_factor) if known else None
    assert isinstance(scale, float)
    if gaussian:
        return contrast.width * variance_divergence(scale**-2) + squared_shift / (2 * scale**2)
    if isinstance(law, Normal) and law == changed_law:
        known = scale == 1 or contrast.width == contrast.d
        return _multivariate_t(law, contrast.d, squared_shift, scale) if known else None
    if contrast.is_radial:
        return None
    shifts, counts = np.unique(contrast.shift, return_counts=True)
    if len(shifts) > _MOST_INTEGRALS:
        return None
    terms = [_coordinate(law, changed_law, float(shift), scale) for shift in shifts]
    total = float(counts @ terms) * (contrast.width / int(counts.sum()))
    return total if math.isfinite(total) else None


def _coordinate(law: Law, other: Law, shift: float, scale: float) -> float:
    """KL from one law to another that is scaled and shifted."""
    if law == other and scale == 1 and (own := law.shift_divergence(shift)) is not None:
        return own
    (low, high), (lowest, highest) = quantiles(law).support(), quantiles(other).support()
    if low < shift + scale * lowest or high > shift + scale * highest:
        return math.inf
    z, weights = quantile_nodes(quantiles(law), shift)
    terms = weights * (law.log_kernel(z) - other.log_kernel((z - shift) / scale))
    total = float(terms.sum()) + law.log_constant() - other.log_constant() + math.log(scale)
    # If the farthest nodes still count, the tails are too heavy for the other law.
    settled = np.abs(terms[[z.argmin(), z.argmax()]]).max() <= 1e-5 * np.abs(terms).sum()
    return max(total, 0.0) if settled else math.inf


def _contaminated(distance: float, share: float) -> float:
    """KL where a share of Y is shifted by δ: a shifted row's log ratio is N(−δ²/2, δ²) under X."""
    z, weights = quantile_nodes(quantiles(NORMAL), distance / 2)
    return max(-float(weights @ mixed(distance * (z - distance / 2), share)), 0.0)


def _reshaped(contrast: Contrast, changed_factor: Factor) -> float:
    """KL = (‖A‖² + ‖b‖² − d)/2 − log det A, where Au − b is the e of a changed row under X."""
    columns = contrast.factor.times(np.eye(contrast.d)) if contrast.factor else np.eye(contrast.d)
    columns = np.column_stack([columns, np.broadcast_to(contrast.shift, contrast.d)])
    columns = changed_factor.inverse.times(columns / np.reshape(contrast.scale, (-1, 1)))
    logs = 2 * np.log(columns.diagonal())
    np.fill_diagonal(columns, 0)
    return float(np.vdot(columns, columns) + (np.expm1(logs) - logs).sum()) / 2


def _multivariate_t(law: Normal, d: int, squared_shift: float, scale: float) -> float:
    """KL = (ν + d)/2 · E log(1 + (ν(s² − 1) + δ² − 2δx)/T) − ν log s.

    Here x is the coordinate along the shift, and T is ν plus the squared length of the row.
    (ν + x²)/T is independent of x, and Beta((ν + 1)/2, (d − 1)/2).
    """
    shift, df = math.sqrt(squared_shift), law.df
    x, weights = quantile_nodes(quantiles(law), shift)
    shares, share_weights = _beta_nodes((df + 1) / 2, (d - 1) / 2)
    excess = (df * (scale**2 - 1) + shift * (shift - 2 * x)) / (df + x**2)
    logs = np.log1p(np.maximum(np.outer(excess, shares), 2.0**-53 - 1))
    return max((df + d) / 2 * float(weights @ logs @ share_weights) - df * math.log(scale), 0.0)


@functools.lru_cache(maxsize=4)
def _beta_nodes(a: float, b: float) -> tuple[Floats, Floats]:
    from scipy import stats

    law: Any = stats.beta(a, b or 1)
    return quantile_nodes(law, stride=8) if b else (np.ones(1), np.ones(1))
