"""The most powerful permutation test, which knows the alternative."""

import math
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.data import Needs
from hdpower.core.forms import Batched, Scorer, Trial
from hdpower.core.test import TESTS


@TESTS.register("oracle", "two_sample", "independence")
@dataclass(frozen=True)
class Oracle(Batched):
    """The true log likelihood ratio per row, whose mean is the divergence. Simulations only.

    That is the mean of log p(x)/q(x) over X, or of log p(x,y)/(p(x)p(y)) over the pairs.
    Reference: Lehmann and Stein (1949), "On the theory of some non-parametric hypotheses".
    """

    def needs(self) -> Needs:
        return Needs(log_ratios=True)

    def unused(self) -> set[str]:
        return {"standardise", "totals", "transform"}

    def scorer(self, data: Trial) -> Scorer:
        assert data.sample.log_ratios is not None
        design = data.design
        ratios = data.sample.log_ratios[data.trial] / data.design.sizes[0]

        def values(rows: Integers) -> Floats:
            if design.groups is None:
                sums: Floats = ratios.take(rows + design.size * np.arange(design.size)).sum(axis=1)
                return sums
            groups = np.flatnonzero(ratios.any(axis=1)).tolist()
            return sum(((rows == g) @ ratios[g] for g in groups), np.zeros(len(rows)))

        return Scorer(values, math.sqrt(np.mean(ratios**2)) * 2 * design.size)
