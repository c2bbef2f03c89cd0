"""The law of one coordinate. Each has centre 0, and otherwise its textbook scale."""

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.families import noise
from hdpower.families.special import exp_remainder, integral

IMPOSSIBLE = -1e4
"""The log density outside the support. Its exponential is 0, and sums of it stay finite."""
_ROUNDING = 1e-9  # A value this far outside the support has only been rounded there.


@dataclass(frozen=True)
class Law(ABC):
    """A density exp(`log_kernel` + `log_constant`)."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, count: int) -> Floats: ...

    @abstractmethod
    def log_kernel(self, z: Floats) -> Floats: ...

    @abstractmethod
    def log_constant(self) -> float: ...

    def in_scipy(self, stats: Any) -> Any:
        """This law as a distribution of `scipy.stats`, for its quantiles."""
        raise NotImplementedError

    def log_sums(self, columns: Floats) -> Floats:
        """For each row, the sum of the log kernel over the columns."""
        sums: Floats = self.log_kernel(columns).sum(axis=0)
        return sums

    def shift_divergence(self, shift: float) -> float | None:
        """KL from this law to the same law shifted, if it has a formula of its own."""
        return None

    def from_normal(self, scores: Floats) -> Floats:
        """The values that have the same quantiles as these standard normal ones."""
        from scipy.special import ndtr

        lower = scores < 0
        values = np.empty(scores.shape)
        values[lower] = quantiles(self).ppf(ndtr(scores[lower]))
        values[~lower] = quantiles(self).isf(ndtr(-scores[~lower]))
        return values

    def to_normal(self, z: Floats) -> Floats:
        """The normal scores of these values."""
        from scipy.special import ndtri

        law = quantiles(self)
        tails = law.cdf(z)
        upper = tails > 0.5
        tails[upper] = law.sf(z[upper])
        scores: Floats = ndtri(np.maximum(tails, 1e-300)) * np.where(upper, -1, 1)
        return scores


@functools.lru_cache(maxsize=16)
def quantiles(law: Law) -> Any:
    from scipy import stats

    return law.in_scipy(stats)


@dataclass(frozen=True)
class Normal(Law):
    """N(0, 1). With a finite `df`, each row is then divided by √(χ²/df): a multivariate t."""

    df: float = math.inf

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return noise.normal(rng, count)

    def log_kernel(self, z: Floats) -> Floats:
        return z * z * -0.5

    def log_sums(self, columns: Floats) -> Floats:
        sums: Floats = np.einsum("ij,ij->j", columns, columns) * -0.5
        return sums

    def log_constant(self) -> float:
        return -math.log(2 * math.pi) / 2

    def in_scipy(self, stats: Any) -> Any:
        return stats.norm() if self.df == math.inf else stats.t(self.df)

    def shift_divergence(self, shift: float) -> float:
        return shift**2 / 2

    def from_normal(self, scores: Floats) -> Floats:
        return scores

    def to_normal(self, z: Floats) -> Floats:
        return z


NORMAL = Normal()


def is_radial(law: Law) -> bool:
    """Whether all coordinates of a row share a random scale."""
    return isinstance(law, Normal) and law.df < math.inf


def radii(law: Law, rng: np.random.Generator, count: int) -> Floats:
    """The random scale of each of so many rows, which is 1 unless the law is radial."""
    if isinstance(law, Normal) and is_radial(law):
        return np.sqrt(law.df / rng.chisquare(law.df, count))
    return np.ones(count)


def over_radii(law: Law, log_sums: Floats, count: int) -> Floats:
    """The log kernel of `count` values that share a radius, from what it is at a radius of 1."""
    if not (isinstance(law, Normal) and is_radial(law)):
        return log_sums
    half, total = law.df / 2, (law.df + count) / 2
    constant = math.lgamma(total) - math.lgamma(half) - count / 2 * math.log(half)
    return constant - total * np.log1p(np.abs(log_sums) / half)


@dataclass(frozen=True)
class Laplace(Law):
    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return noise.laplace(rng, count)

    def log_kernel(self, z: Floats) -> Floats:
        return -np.abs(z)

    def log_constant(self) -> float:
        return -math.log(2)

    def in_scipy(self, stats: Any) -> Any:
        return stats.laplace()

    def shift_divergence(self, shift: float) -> float:
        return shift**2 * exp_remainder(-abs(shift))


@dataclass(frozen=True)
class Student(Law):
    df: float

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.standard_t(self.df, count)

    def log_kernel(self, z: Floats) -> Floats:
        return -(self.df + 1) / 2 * np.log1p(z**2 / self.df)

    def log_constant(self) -> float:
        df = self.df
        return math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2

    def in_scipy(self, stats: Any) -> Any:
        return stats.t(self.df)

    def shift_divergence(self, shift: float) -> float:
        t = abs(shift)
        df = self.df

        def both_signs(z: Floats) -> Floats:
            # log p/q at z and at −z, added before the first-order terms can cancel.
            spread = df + z**2
            gain = t**2 * (t**2 + 2 * (df - z**2)) / spread**2
            ratios = np.log((df + (z - t) ** 2) * (df + (z + t) ** 2) / spread**2)
            np.log1p(gain, out=ratios, where=np.abs(gain) < 0.5)
            density: Floats = np.exp(self.log_constant() + self.log_kernel(z))
            return density * ratios * (df + 1) / 2

        decades = [10.0**k for k in range(7, 61, 6) if 10.0**k < t]
        return integral(both_signs, sorted([0, t, 10, *decades]))


@dataclass(frozen=True)
class Uniform(Law):
    """The uniform law on (−1, 1)."""

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(-1, 1, count)

    def log_kernel(self, z: Floats) -> Floats:
        return np.where(np.abs(z) < 1 + _ROUNDING, 0.0, IMPOSSIBLE)

    def log_constant(self) -> float:
        return -math.log(2)

    def in_scipy(self, stats: Any) -> Any:
        return stats.uniform(-1, 2)


@dataclass(frozen=True)
class Gamma(Law):
    """A gamma law less its mean. The exponential has shape 1 and scale 1; χ² has df/2 and 2."""

    shape: float
    scale: float

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return (rng.standard_gamma(self.shape, count) - self.shape) * self.scale

    def log_kernel(self, z: Floats) -> Floats:
        raw = z / self.scale + self.shape
        inside = (self.shape - 1) * np.log(np.maximum(raw, 1e-16)) - raw
        return np.where(raw > -_ROUNDING, inside, IMPOSSIBLE - self.log_constant())

    def log_constant(self) -> float:
        return -math.lgamma(self.shape) - math.log(self.scale)

    def in_scipy(self, stats: Any) -> Any:
        return stats.gamma(self.shape, -self.shape * self.scale, self.scale)


@dataclass(frozen=True)
class Lognormal(Law):
    """exp N(0, 1), less its mean √e."""

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return np.exp(noise.normal(rng, count)) - math.exp(0.5)

    def log_kernel(self, z: Floats) -> Floats:
        logs = np.log(np.maximum(z + math.exp(0.5), 1e-62))  # where this falls to IMPOSSIBLE
        kernel: Floats = -logs * (1 + logs / 2)
        return kernel

    def log_constant(self) -> float:
        return NORMAL.log_constant()

    def in_scipy(self, stats: Any) -> Any:
        return stats.lognorm(1, -math.exp(0.5))

    def from_normal(self, scores: Floats) -> Floats:
        return np.exp(scores) - math.exp(0.5)

    def to_normal(self, z: Floats) -> Floats:
        return np.log(np.maximum(z + math.exp(0.5), 1e-16))
