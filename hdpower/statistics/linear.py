"""MMD in time and memory linear in n."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hdpower import compiled
from hdpower.arrays import Bools, Floats, Integers, Words
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Data, Distances, Needs, Sample
from hdpower.core.design import Design
from hdpower.core.escalation import (
    MOST_MAGNIFIED,
    TERM_COUNTS,
    LeadingTerms,
    heaviest,
    tolerance_at,
)
from hdpower.core.forms import Trial, kernel_multiple, trials_of
from hdpower.core.metric import METRICS
from hdpower.core.rule import TIE, Margins, NullDistribution
from hdpower.core.test import TESTS, PermutationTest
from hdpower.errors import InputError
from hdpower.statistics.geometry import OnKernel

_PAIRS = [0, 5, 3, 2]  # (x, x'), (y, y'), (x, y') and (x', y) in the triangle of x, x', y, y'
_SIGNS = np.array([1.0, 1.0, -1.0, -1.0])


def _matches(design: Design) -> Integers:
    """How many units of X can be matched with one of Y, in each stratum."""
    counts = np.bincount(2 * design.strata + design.roles, minlength=2 * len(design.edges) - 2)
    return np.minimum(counts[::2], counts[1::2])


def _units_in_blocks(data: Trial) -> Integers:
    """The units x, x', y and y' of each block. They are matched at random, within strata."""
    design = data.design
    matches = _matches(data.design)
    shuffled = data.rng.permutation(len(matches))  # a new number for each stratum
    units = data.rng.permutation(design.size)
    cells = 2 * shuffled[design.strata] + design.roles
    cells = cells.astype(np.min_scalar_type(2 * len(shuffled)))  # Short integers sort faster.
    units = units[np.argsort(cells[units], kind="stable")]
    cells = cells[units]
    starts = np.searchsorted(cells, np.arange(2 * len(shuffled), dtype=cells.dtype))
    is_matched = np.arange(len(units)) - starts[cells] < matches[np.argsort(shuffled)][cells // 2]
    used = int(matches.sum()) // 2 * 2
    return np.hstack([units[is_matched & (cells % 2 == g)][:used].reshape(-1, 2) for g in (0, 1)])


def _one_row_each(data: Trial) -> Integers:
    """A random row of each unit."""
    if data.design.units is None:
        return np.arange(data.design.size)
    rows = data.rng.permutation(data.design.rows)
    return rows[np.unique(data.design.units[rows], return_index=True)[1]]


class _Blocks(NamedTuple):
    sample: Sample
    units: list[Integers]
    within: Data
    """The four distances of every block, which a swap permutes."""


_LATEST: WeakKeyDictionary[Randomness, _Blocks] = WeakKeyDictionary()


def _blocks(sample: Sample, randomness: Randomness) -> _Blocks:
    """The blocks of each trial. All kernels share them while the same trials are in hand."""
    if randomness in _LATEST and _LATEST[randomness].sample is sample:
        return _LATEST[randomness]
    trials = trials_of(sample, randomness)
    (variable,) = sample.variables
    units = list(map(_units_in_blocks, trials))
    rows = [_one_row_each(data)[own] for data, own in zip(trials, units, strict=True)]

    def distances(name: str) -> Distances:
        assert variable.columns is not None
        metric = METRICS[name]
        columns = np.empty((len(trials), len(rows[0]), variable.columns.shape[1], 4))
        for table, own, into in zip(metric.prepared(variable.columns), rows, columns, strict=True):
            into[:] = table.take(own, axis=1).transpose(1, 0, 2)
        raw = metric.of_prepared(columns.reshape(-1, *columns.shape[2:]))[:, _PAIRS]
        return Distances(raw.reshape(len(trials), -1), metric.power)

    _LATEST[randomness] = _Blocks(sample, units, Data(4, variable.d, distances))
    return _LATEST[randomness]


def _swaps(data: Trial, blocks: Integers) -> Words:
    """Bit k % 64 of [k // 64, b] is set where arrangement b swaps x and y in block k."""
    randomness, rng = data.randomness, data.rng
    count = len(blocks)
    if count < 40 and 2**count <= randomness.permutations + 1:
        return np.arange(2**count, dtype=np.uint64)[None]
    shape = -(-count // 64), randomness.labellings + randomness.permutations
    words = rng.integers(2**64, size=shape, dtype=np.uint64)
    words[:, 0] = 0
    if randomness.labellings > 1:  # Given the blocks, each is swapped or not by its own odds.
        assert data.sample.log_ratios is not None
        ratios = -np.diff(data.sample.log_ratios[data.trial], axis=0)[0]
        chances = (1 + np.tanh((ratios[blocks[:, 2]] - ratios[blocks[:, 0]]) / 2)) / 2
        for word, some in enumerate(np.split(chances, range(64, count, 64))):
            swapped = np.zeros((randomness.labellings - 1, 64), bool)
            swapped[:, : len(some)] = rng.random((len(swapped), len(some))) < some
            octets = np.packbits(swapped, axis=1, bitorder="little")
            words[word, 1 : randomness.labellings] = octets.view("<u8")[:, 0]
    return words


class _SignedSum(NullDistribution):
    """The mean of h = mantissa · exp(log) over the blocks. A swap changes the sign of its h."""

    def __init__(self, raised: Floats, rates: Floats | None, reference_set: ReferenceSet) -> None:
        super().__init__(reference_set)
        raised = raised.reshape(len(raised), -1, 4)
        if rates is None:
            self.logs = np.zeros(raised.shape[:2])
            terms = -raised / 2
            sizes = raised
        else:
            exponents = raised * -rates[:, None, None]
            self.logs = exponents.max(axis=2)
            terms = np.expm1(exponents - self.logs[..., None])
            sizes = np.minimum(-exponents, MOST_MAGNIFIED) * (1 + terms) - terms
        self.mantissas = terms @ _SIGNS
        self.ties = TIE * sizes.sum(axis=2)
        self.mantissas[np.abs(self.mantissas) <= self.ties] = 0
        self.largest_logs = self.logs.max(axis=1)
        self.scales = np.exp(self.logs - self.largest_logs[:, None])

    def statistic(self, trial: int) -> float:
        return float(np.mean(self.mantissas[trial] * np.exp(self.logs[trial])))

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        terms = -self.mantissas * self.scales
        words = self.reference_set.arrangements
        picks = np.ascontiguousarray(picks)
        sums = [compiled.sums.subset_sums(terms[t], words, picks[k]) for k, t in enumerate(trials)]
        return np.array(sums), 2 * (self.ties * self.scales)[trials].sum(axis=1)

    def resolve(self, pivots: Integers, unsure: Bools, signs: Integers) -> None:
        if (self.largest_logs - self.logs.mean(axis=1) > 20).any():
            self._leading_terms().resolve(self.reference_set.picks, pivots, unsure, signs)
        self._by_margins(self._margins, pivots, unsure, signs)

    def _margins(self, trial: int, picks: Integers) -> Margins:
        words = self.reference_set.arrangements.take(picks, axis=1)
        places = np.arange(len(picks))
        pivot = np.unpackbits(words[:, 0].astype("<u8").view(np.uint8), bitorder="little")
        terms = self.mantissas[trial] * np.where(pivot[: self.logs.shape[1]], 1, -1)
        margins, error_bounds = (
            compiled.sums.subset_sums(values * self.scales[trial], words ^ words[:, :1], places)
            for values in (terms, self.ties[trial])
        )
        return margins, error_bounds

    def _leading_terms(self) -> LeadingTerms:
        sizes = np.abs(self.mantissas)
        trials = np.arange(len(self.logs))[:, None]
        lightest = 2 * self.logs.min(axis=1, keepdims=True) - 2000
        logs = np.where(sizes > 0, self.logs + np.log(sizes + (sizes == 0)), lightest)
        blocks, falling = heaviest(logs, TERM_COUNTS[-1])
        terms = self.reference_set.arrangements, blocks, -np.sign(self.mantissas[trials, blocks])
        rest = float(logs.shape[1])
        return LeadingTerms(
            compiled.exact.compare_swaps, terms, falling, rest, tolerance_at(-self.largest_logs)
        )


@TESTS.register("mmd_linear", "two_sample")
@dataclass(frozen=True)
class MmdLinear(OnKernel, PermutationTest):
    """Linear-time MMD²: the mean of k(x,x') + k(y,y') − k(x,y') − k(x',y) over blocks of two rows.

    Rows are put into blocks at random, min(n, m) of each sample, and a cluster gives one row. The
    test swaps x and y within blocks, and a median is that of the four distances in every block.
    Reference: Gretton, Borgwardt, Rasch, Schölkopf and Smola (2012), "A kernel two-sample test",
    section 6.
    """

    title = "linear-time MMD"
    is_square = True
    removes_strata = True
    most_groups = 2

    def multiple(self, design: Design) -> float:
        return kernel_multiple(design)

    def needs(self) -> Needs:
        of_kernel = super().needs()  # It measures only within blocks, and no other pairs.
        kept = frozenset() if of_kernel.additive else of_kernel.metrics - {"euclidean"}
        return dataclasses.replace(of_kernel, metrics=kept, points=True)

    def check(self, design: Design) -> None:
        super().check(design)
        if _matches(design).sum() < 2:
            raise InputError("mmd_linear needs strata that hold both groups, twice or more.")

    def arrangements(self, design: Design) -> float:
        blocks = int(_matches(design).sum()) // 2
        return 2**blocks if blocks < 64 else math.inf

    def bytes_each(self, design: Design) -> float:
        return design.size / 16 + 24

    def gammas(self, sample: Sample, randomness: Randomness) -> Floats | None:
        return self.semimetric.gammas(_blocks(sample, randomness).within)

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        _, blocks, within = _blocks(sample, randomness)
        matrix = self.semimetric.matrix(within)
        words = np.hstack(list(map(_swaps, trials_of(sample, randomness), blocks, strict=True)))
        picks = np.arange(words.shape[1]).reshape(sample.trials, -1)
        return _SignedSum(
            matrix.raised, matrix.rates, ReferenceSet(words, picks, randomness.labellings)
        )
