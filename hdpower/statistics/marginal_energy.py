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
        design, loops = data.design, compiled.coordinates
        columns, sizes = np.ascontiguousarray(design.unit_means(data.points()).T), design.sizes
        ranking, gaps = np.argsort(columns, axis=1), np.diff(np.sort(columns, axis=1), axis=1)
        count = design.size
        totals = gaps @ (np.arange(1.0, count) * np.arange(count - 1.0, 0, -1))
        # core/quadratic.py has the formula: Q = Σ weight · Σ_{i>j} u_i u_j ρ_ij, plus a constant.
        parts, constant = [(g, 1.0, 0.0, 1 / (n - 1)) for g, n in enumerate(sizes)], 0.0
        if len(sizes) == 2:
            parts, constant = [(0, *contrast(sizes[0], sizes[1], False))], 1 / (count - 2)
        factor = 4 / (count**2 - sum(n**2 for n in sizes))

        def energies(labels: Integers) -> Iterator[Floats]:
            vectors = [np.where(labels == g, float(on), float(off)) for g, on, off, _ in parts]
            panels = [(loops.as_panels(u.T), float(u[0].sum())) for u in vectors]
            for k in column_blocks(len(columns)):
                within = constant * totals[k, None]
                for panel, (*_, weight) in zip(panels, parts, strict=True):
                    within = within + weight * loops.cut_sums(ranking[k], gaps[k], *panel)
                yield factor * (totals[k] - (count - 1) * within[:, : len(labels)].T)

        magnitude = reduced(self.combine, [totals[None]])[0] * 4 * factor
        return Scorer(lambda labels: reduced(self.combine, energies(labels)), magnitude)
