"""Energy distances of single coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats, Integers
from hdpower.core.forms import Scorer, Trial
from hdpower.core.quadratic import contrast
from hdpower.core.test import TESTS
from hdpower.statistics.coordinatewise import OnPoints, column_blocks, combine_option, reduced


@TESTS.register("marginal_energy", "two_sample")
@dataclass(frozen=True)
class MarginalEnergy(OnPoints):
    """The maximum or the sum of the unbiased energy distances of the d coordinates.

    Each coordinate costs n + m steps a permutation. The sum equals `energy` with the Manhattan
    metric. More groups are combined as for `energy`, and clusters enter by their means.
    Reference: Chakraborty and Zhang (2021), "A new framework for distance and
    kernel-based metrics in high dimensions".
    """

    combine: str = combine_option()

    def scorer(self, data: Trial) -> Scorer:
        loops = compiled.coordinates
        sizes = data.design.sizes
        count = data.design.size
        columns = np.ascontiguousarray(data.unit_points().T)
        ranking = np.argsort(columns)
        gaps = np.diff(np.sort(columns))
        totals = gaps @ (np.arange(1.0, count) * np.arange(count - 1.0, 0, -1))
        # As in core/quadratic.py, Q = constant · totals + Σ weight · Σ_{i>j} u_i u_j ρ_ij. Each
        # term has one u for the units in its group and another for the rest, and then its weight.
        terms = [(1.0, 0.0, 1 / (n - 1)) for n in sizes]
        constant = 0.0
        if len(sizes) == 2:
            terms = [contrast(sizes[0], sizes[1], False)]
            constant = 1 / (count - 2)
        factor = 4 / (count**2 - sum(n**2 for n in sizes))

        def energies(labels: Integers) -> Iterator[Floats]:
            members = [loops.as_bits(np.equal(labels.T, group)) for group in range(len(terms))]
            for k in column_blocks(len(columns)):
                values = (factor * (1 - (count - 1) * constant)) * totals[k, None]
                for bits, n, (inside, outside, weight) in zip(members, sizes, terms, strict=False):
                    u = np.array([inside, outside], float)
                    u_total = n * inside + (count - n) * outside
                    weighted_gaps = gaps[k] * (factor * (1 - count) * weight)
                    sums = loops.cut_sums(ranking[k], weighted_gaps, bits, u, float(u_total))
                    values = np.add(sums, values, out=sums)
                yield values[:, : len(labels)].T

        magnitude = reduced(self.combine, [totals[None]])[0] * 4 * factor
        return Scorer(lambda labels: reduced(self.combine, energies(labels)), magnitude)
