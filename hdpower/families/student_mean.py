"""Heavy tails."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.families import noise
from hdpower.families.family import FAMILIES
from hdpower.families.product import Shifted
from hdpower.families.special import integral
from hdpower.options import Number, option


@FAMILIES.register("student_mean", "two_sample")
@dataclass(frozen=True)
class StudentMean(Shifted):
    """Independent Student t coordinates of scale σ, shifted. KL by quadrature."""

    df: float = option(3.0, Number(1, 1000), "the degrees of freedom; 1 is the Cauchy law")

    def coordinate_divergence(self) -> float:
        t, df = abs(self.shift) / self.sigma, self.df
        log_peak = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2

        def both_signs(z: Floats) -> Floats:
            # log p/q at z and at −z, added before the first-order terms can cancel.
            spread = df + z**2
            gain = t**2 * (t**2 + 2 * (df - z**2)) / spread**2
            ratios = np.log((df + (z - t) ** 2) * (df + (z + t) ** 2) / spread**2)
            np.log1p(gain, out=ratios, where=np.abs(gain) < 0.5)
            values: Floats = np.exp(log_peak + self.log_density(z)) * ratios * (df + 1) / 2
            return values

        decades = [10.0**k for k in range(7, 61, 6) if 10.0**k < t]
        return integral(both_signs, sorted([0, t, 10, *decades]))

    def standard(
        self, rng: np.random.Generator, rows: int, columns: int, reduced: bool
    ) -> Iterator[Floats]:
        return noise.blocks(rng, lambda rng, count: rng.standard_t(self.df, count), rows, columns)

    def log_density(self, standard: Floats) -> Floats:
        return -(self.df + 1) / 2 * np.log1p(standard**2 / self.df)
