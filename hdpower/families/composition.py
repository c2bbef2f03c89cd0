"""The settings from which a config composes the law of X."""

import functools
import math
from dataclasses import dataclass

from hdpower.errors import InputError
from hdpower.families import covariances
from hdpower.families.covariances import Factor
from hdpower.families.laws import NORMAL, Gamma, Laplace, Law, Lognormal, Normal, Student, Uniform
from hdpower.options import Choice, Flag, Number, Whole, option

DF = Number(1, 1000)
WITH_DF = ("student", "chi_squared", "multivariate_t")
MARGINALS = ("normal", "laplace", "student", "uniform", "exponential", "chi_squared", "lognormal")
LAWS = (*MARGINALS, "multivariate_t")
CORRELATED = ("ar1", "equicorrelated", "banded")


@functools.cache
def law_named(name: str, df: float) -> tuple[Law, float]:
    """The law of this name, and its variance."""
    of_t = df / (df - 2) if df > 2 else math.inf
    return {
        "normal": (NORMAL, 1.0),
        "laplace": (Laplace(), 2.0),
        "student": (Student(df), of_t),
        "uniform": (Uniform(), 1 / 3),
        "exponential": (Gamma(1, 1), 1.0),
        "chi_squared": (Gamma(df / 2, 2), 2 * df),
        "lognormal": (Lognormal(), math.e * (math.e - 1)),
        "multivariate_t": (Normal(df), of_t),
    }[name]


@dataclass(frozen=True)
class Composition:
    """X = Lu, where u has one `law` and L is the Cholesky factor of the `covariance`."""

    law: str = option("normal", Choice(*LAWS), "the law of u, centred at 0")
    df: float = option(3.0, DF, "the degrees of freedom of a t or χ² law")
    unit_variance: bool = option(False, Flag(), "whether each law is scaled to variance 1")
    covariance: str = option(
        "identity", Choice("identity", *CORRELATED, "power_law"), "Σ, of which L is the factor"
    )
    correlation: float = option(
        0.5,
        Number(-1, 1, "()"),
        "ρ: Σ_ij is ρ^|i−j| (ar1), ρ (equicorrelated), or ρ within the band",
    )
    band: int = option(1, Whole(1, 100), "the largest |i − j| at which a banded Σ is not 0")
    decay: float = option(1.0, Number(0, 4), "with power_law, coordinate k has variance k^−decay")

    def scaled_law(self, name: str, df: float) -> tuple[Law, float]:
        """The law, and what its values are multiplied by."""
        law, variance = law_named(name, df)
        if self.unit_variance and variance == math.inf:
            raise InputError(
                f"with df = {df:g}, {name} has no variance. Raise df above 2, or remove "
                "unit_variance.",
                "unit_variance",
            )
        return law, variance**-0.5 if self.unit_variance else 1.0

    def unused_parts(self, *laws: str) -> dict[str, str]:
        """Its settings that make no difference, given the laws that `df` is meant for."""
        uses = {
            "correlation": self.covariance in CORRELATED,
            "band": self.covariance == "banded",
            "decay": self.covariance == "power_law",
        }
        unused = {k: f"with covariance: {self.covariance}" for k, used in uses.items() if not used}
        return unused if set(laws) & set(WITH_DF) else unused | {"df": f"with law: {self.law}"}

    def correlations(self) -> tuple[float, float]:
        """The ends of the range of ρ."""
        if self.covariance == "banded":
            return covariances.banded_range(self.band)
        return (0.0 if self.covariance == "equicorrelated" else -1.0), 1.0

    def check_covariance(self, d: int, correlation: float, key: str) -> None:
        if self.covariance != "identity":
            covariances.check_d(d, self.band if self.covariance == "banded" else 1)
        low, high = self.correlations()
        if self.covariance in CORRELATED and not (
            low <= correlation <= high and abs(correlation) < 1
        ):
            raise InputError(
                f"this {self.covariance} covariance needs a correlation between {low:.3g} and "
                f"{high:.3g}, got {correlation:g}.",
                key,
            )

    def factor(self, d: int, correlation: float) -> Factor | None:
        if self.covariance == "identity":
            return None
        if self.covariance == "power_law":
            return covariances.power_law(d, self.decay)
        if self.covariance == "banded":
            return covariances.banded(d, correlation, self.band)
        build = covariances.ar1 if self.covariance == "ar1" else covariances.equicorrelated
        return build(d, correlation)

    def factor_bytes(self, d: int) -> float:
        lags = self.band if self.covariance == "banded" else 1
        return 0 if self.covariance == "identity" else 16 * (lags + 1) * d
