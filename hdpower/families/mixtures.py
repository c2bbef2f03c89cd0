"""Rows from a mixture of laws, each of which may join its coordinates by a Gaussian copula.

The likelihood ratio of such rows is no sum over columns, so all d columns are drawn at once.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.families.covariances import Factor
from hdpower.families.laws import NORMAL, Law, over_radii, radii


@dataclass(frozen=True, eq=False)
class Component:
    """The law of shift + scale·v, where v is Lu or, with `copula`, has the normal scores Le.

    L is the `factor`, e is standard normal, and `law` is that of each coordinate of u or of v.
    Arrays are indexed by column and row.
    """

    weight: float
    law: Law
    factor: Factor | None
    copula: bool
    shift: Floats
    scale: Floats

    def sample(self, rng: np.random.Generator, rows: int) -> Floats:
        source = NORMAL if self.copula else self.law
        v = source.sample(rng, len(self.shift) * rows).reshape(-1, rows) * radii(source, rng, rows)
        if self.factor:
            v = self.factor.times(v)
        return self.shift + self.scale * (self.law.from_normal(v) if self.copula else v)

    def log_density(self, columns: Floats) -> Floats:
        d = len(columns)
        v = (columns - self.shift) / self.scale
        logs = d * self.law.log_constant() - np.log(self.scale).sum()
        if self.factor:
            logs -= self.factor.log_determinant
            if self.copula:
                scores = self.law.to_normal(v)
                logs += NORMAL.log_sums(self.factor.inverse.times(scores)) - NORMAL.log_sums(scores)
            else:
                v = self.factor.inverse.times(v)
        densities: Floats = logs + over_radii(self.law, self.law.log_sums(v), d)
        return densities


def draw_mixture(components: Sequence[Component], rng: np.random.Generator, rows: int) -> Floats:
    """Independent rows, each from a component that is chosen by its weight."""
    chosen = rng.choice(len(components), rows, p=[part.weight for part in components])
    columns = np.empty((len(components[0].shift), rows))
    for k, part in enumerate(components):
        if count := np.count_nonzero(chosen == k):
            columns[:, chosen == k] = part.sample(rng, int(count))
    return columns


def log_mixture(components: Sequence[Component], columns: Floats) -> Floats:
    """The log density of each row under a mixture."""
    terms = [math.log(part.weight) + part.log_density(columns) for part in components]
    logs: Floats = np.logaddexp.reduce(terms)
    return logs
