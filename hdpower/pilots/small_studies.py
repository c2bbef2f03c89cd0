"""The power of a small study, by running its test on resampled residuals of the pilot.

Three cumulants miss what a few skewed rows do to a permutation test. So units are drawn with
replacement, with the pilot's own residual inner products and witness values. These are scaled to
the moments that the formula uses, so that the two agree in large studies, and the effect is set to
any size. As for stated effects, two copies of a unit get the product of one with a stand-in.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import Floats
from hdpower.core.arrangements import Randomness
from hdpower.core.data import Data, Distances, Sample
from hdpower.core.design import Design
from hdpower.core.metric import PRECOMPUTED
from hdpower.core.regression import indicators
from hdpower.core.test import TESTS, Test
from hdpower.errors import InputError
from hdpower.pilots.moments import Noise
from hdpower.pilots.pools import Picks, Pools, as_tested
from hdpower.statistics.permanova import Permanova

_RUNGS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 22, 29, 38, 50, 65])
_MOST_SIMULATED, _NONE_SIMULATED = 76, 112  # units in all, were the groups equal
_UNITS_IN_ALL_TRIALS = 16_000
_FEWEST_TRIALS, _MOST_TRIALS = 250, 800
_SETS_OF_PERMUTATIONS = 8


def simulated_near(sizes: Sequence[int]) -> dict[tuple[int, ...], float]:
    """The studies that are simulated in place of one with these groups, each with its weight.

    They are the two nearest rungs of a ladder of sizes. Above the last, their weight falls to 0.

    >>> simulated_near([10, 10]), simulated_near([56, 56])
    ({(10, 10): 1.0}, {})
    >>> [(study, round(weight, 1)) for study, weight in simulated_near([11, 23]).items()]
    [((10, 20), 0.6), ((13, 26), 0.4)]
    """
    least = min(sizes)
    ratios = 2 ** (np.round(3 * np.log2(np.array(sizes) / least)) / 3)
    effort = max(len(sizes), ratios.sum() / 2)
    rungs = _RUNGS[_RUNGS * effort <= _MOST_SIMULATED]
    logs = np.log([*rungs, _NONE_SIMULATED / effort])
    weights = (np.interp(math.log(least), logs, own) for own in np.eye(len(logs)))
    return {
        tuple(np.rint(rung * ratios).astype(int).tolist()): float(weight)
        for rung, weight in zip(rungs, weights, strict=False)
        if weight > 1e-9
    }


@dataclass(frozen=True, eq=False)
class Shapes:
    """The residuals of some of a pilot's units, each of which is one row of `design`."""

    design: Design
    products: Sequence[Floats]
    """Their inner products: those of the noise or, for a dependence, of X and of Y."""
    norms: Sequence[Floats]
    """Their squared norms, likewise."""
    witnesses: Floats
    """Their inner products with the term's coefficients, by direction, unit and column."""
    columns: Floats | None = None
    """The term's columns, unless those are the indicators of the groups."""

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.design)

    def power(
        self,
        effect: float,
        noise: Noise,
        sizes: Sequence[int],
        test: Test,
        level: float,
        permutations: int,
        seed: int,
    ) -> float:
        """The share of simulated studies with this effect θ that the test rejects."""
        rng = np.random.default_rng(seed)
        if self.pools.paired and len(sizes) == 1:
            sizes = [*sizes, *sizes]
        trials = min(max(_UNITS_IN_ALL_TRIALS // sum(sizes), _FEWEST_TRIALS), _MOST_TRIALS)
        study = self.pools.study(sizes)
        model = self.design.model
        if study.confounded or model:  # Their tests take far longer.
            trials //= 2
        picks = self.pools.units(rng, study, self.pools.sources(study), trials=trials)
        design = as_tested(study, model=model and model.take(picks.rows))
        if len(self.products) == 2:
            semimetrics = self._of_dependence(effect / math.sqrt(noise.squares.item()), picks)
        else:
            semimetrics = [self._of_term(effect, noise, design, picks, rng)]
        test, power = _on_semimetrics(test, design)
        try:
            test.check(design)
        except InputError:  # The study is too small for its model.
            return 0.0
        distances = [Distances(raw, power) for raw in semimetrics]
        variables = tuple(Data(design.size, 1, lambda _, own=own: own) for own in distances)  # type: ignore[misc]
        keys = rng.integers(2**64, size=trials + _SETS_OF_PERMUTATIONS, dtype=np.uint64)
        sets = np.arange(trials) * _SETS_OF_PERMUTATIONS // trials
        randomness = Randomness(permutations, keys[:trials], tuple(keys[trials:].tolist()), sets)
        outcomes = test.outcomes(Sample(trials, design, variables), randomness, level)
        return float(np.mean(outcomes if test.is_exact else outcomes <= level))

    def _of_term(
        self, effect: float, noise: Noise, design: Design, picks: Picks, rng: np.random.Generator
    ) -> Floats:
        """The squared distances between residuals plus effects, for each trial."""
        members = indicators(self.pools.groups)
        counts = members.sum(axis=0)
        products = self.products[0]
        # The residuals of a matched set are drawn together, and so keep their smaller variance.
        kept = 1 - 1 / max(members.shape[1], 2) if self.pools.paired else 1
        found = np.diag(members.T @ np.square(products) @ members) / (counts * (counts - 1))
        scales = members @ np.sqrt(kept * np.sqrt(_ratio(np.diag(noise.squares), found)))
        found = np.square(self.witnesses).sum(axis=2) @ members / counts
        stretch = np.sqrt(_ratio(kept * effect * noise.along, found)) @ members.T
        directions = rng.integers(len(self.witnesses), size=(len(picks.rows), 1))
        witness = (self.witnesses * stretch[..., None])[directions, picks.rows]

        if self.columns is None:
            columns = np.broadcast_to(indicators(design.roles), witness.shape)
            freedom = columns.shape[2] - 1
        else:
            columns, freedom = self.columns[picks.rows], self.columns.shape[1]
        witness += effect / freedom / 2 * columns
        norms = (self.norms[0] * scales**2)[picks.rows] + 2 * np.vecdot(columns, witness)
        left, right = np.dstack([columns, witness]), np.dstack([witness, columns])
        below = np.tril_indices(design.size, -1)
        cross = (left @ right.mT)[:, *below]
        return _distances(products * np.outer(scales, scales), norms, picks) - 2 * cross

    def _of_dependence(self, correlation: float, picks: Picks) -> list[Floats]:
        """The squared distances of X and of Y, whose inner products get this correlation."""
        lengths = [np.linalg.norm(each) for each in self.products]
        first, second = (each / n for each, n in zip(self.products, lengths, strict=True))
        x_norms, y_norms = (each / n for each, n in zip(self.norms, lengths, strict=True))
        found = float(np.vdot(first, second))
        correlation = min(correlation, 1)
        of_y = math.sqrt((1 - correlation**2) / max(1 - found**2, 1e-9))
        of_x = correlation - of_y * found
        y_norms = of_x * x_norms + of_y * y_norms
        return [
            _distances(first, x_norms[picks.rows], picks),
            _distances(of_x * first + of_y * second, y_norms[picks.rows], picks),
        ]


def _distances(products: Floats, norms: Floats, picks: Picks) -> Floats:
    """Each trial's packed squared distances, from the pilot's products and the trial's norms."""
    i, j = np.tril_indices(norms.shape[1], -1)
    packed = np.empty((len(norms), len(i)))
    compiled.gathering.gather(products, *picks[:4], packed)
    return norms.take(i, axis=1) + norms.take(j, axis=1) - 2 * packed


def _on_semimetrics(test: Any, design: Design) -> tuple[Test, int]:
    """The test as it reads its own ρ from a matrix, and the power of the distance that ρ is."""
    if isinstance(test, Permanova):
        return Permanova(metric=PRECOMPUTED, calibration=test.calibration), 2
    same = {"estimator": test.estimator, "calibration": test.calibration}
    return TESTS["dcov" if design.pairs_rows else "energy"].build(metric=PRECOMPUTED, **same), 1


def _ratio(wanted: Floats, found: Floats) -> Floats:
    return wanted / np.where(found > 0, found, np.inf)
