"""The most power that a test of Euclidean distances can have."""

import math

_LARGE = 1e6


def rotation_invariant_ceiling(divergence: float, n: int, m: int, d: int, level: float) -> float:
    """The power against `gaussian_mean` of the best test that ignores rotations and translations.

    It knows σ, and rejects when ‖x̄ − ȳ‖² nm/((n + m)σ²) is large. That is χ²_d with noncentrality
    λ = 2 KL nm/(n + m). Beyond d + λ = 10⁶ its cube root is taken as normal, which is right to
    10⁻⁶. References: Lehmann and Romano (2005), "Testing statistical hypotheses"; Abdel-Aty (1954),
    "Approximate formulae for the percentage points and the probability integral of the
    non-central χ² distribution".

    >>> round(rotation_invariant_ceiling(0.5, n=100, m=100, d=1000, level=0.05), 3)
    0.296
    """
    from scipy import special

    excess = 2 * divergence * n * m / (n + m)
    if d + excess <= _LARGE:
        return 1 - float(special.chndtr(special.chdtri(d, level), d, excess))
    null, alternative = 2 / (9 * d), 2 * (d + 2 * excess) / (9 * (d + excess) ** 2)
    critical = (1 - null - special.ndtri(level) * math.sqrt(null)) * (d / (d + excess)) ** (1 / 3)
    return float(special.ndtr((1 - alternative - critical) / math.sqrt(alternative)))
