"""The forms on which a statistic is written, by hdpower and by its users alike.

`Pairwise` and `Similarity` give a matrix of pairs, `Batched` a function of the arrangement, and
`OwnPValue` a whole test. The first three leave the permutations and the p-value to `rule.py`.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Sample, square
from hdpower.core.design import Design
from hdpower.core.matrix import Matrix
from hdpower.core.quadratic import QuadraticForm
from hdpower.core.rule import TIE, NullDistribution
from hdpower.core.test import Evaluation, PermutationTest, Test
from hdpower.core.trace import TraceForm

_LARGEST_BATCH = 2048


@dataclass(frozen=True)
class Trial:
    """One trial of a sample. Variable 0 is the pooled rows, or X; variable 1 is Y."""

    sample: Sample
    randomness: Randomness
    trial: int

    @property
    def design(self) -> Design:
        return self.sample.design

    @cached_property
    def rng(self) -> np.random.Generator:
        return self.randomness.rng(self.trial)

    def points(self, variable: int = 0) -> Floats:
        """The rows × columns array. Other tests read it too, so it must not be changed."""
        return self.sample.variables[variable].points(self.trial)

    def unit_points(self) -> Floats:
        """The units × columns array of the pooled groups: a cluster is the mean of its rows."""
        return self.design.unit_means(self.points())

    def distances(self, metric: str, variable: int = 0) -> Floats:
        """The rows × rows matrix of distances, as a new array."""
        data = self.sample.variables[variable]
        found = data.distances(metric)
        raw = found.raw[self.trial]
        return square(raw if found.power == 1 else np.sqrt(raw), data.rows)


def trials_of(sample: Sample, randomness: Randomness) -> list[Trial]:
    return [Trial(sample, randomness, trial) for trial in range(sample.trials)]


@dataclass(frozen=True)
class Pairwise(PermutationTest):
    """A multiple of the energy distance between groups, or of dCov², under a matrix of pairs."""

    @abstractmethod
    def matrices(self, sample: Sample, randomness: Randomness) -> list[Matrix]:
        """The semimetric between the rows of each variable."""

    @abstractmethod
    def multiple(self, design: Design) -> float | None:
        """The statistic over the energy distance or dCov². None makes dCov² into dCor²."""

    @property
    def biased(self) -> bool:
        return False

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        first, *second = self.matrices(sample, randomness)
        reference_set = self.reference_set(sample, randomness)
        multiple = self.multiple(sample.design)
        if second:
            return TraceForm.of(first, second[0], reference_set, self.biased, multiple)
        of_units = first.between_units(sample.design, centroids=self.biased)
        return QuadraticForm(of_units, reference_set, self.biased, multiple or 1)

    def fewest_units(self, design: Design) -> int:
        return 2 if self.biased or design.groups is not None else 4


@dataclass(frozen=True)
class Similarity(Pairwise):
    """The unbiased MMD², or HSIC, of a matrix that is made once for each data set."""

    @abstractmethod
    def similarities(self, data: Trial, variable: int) -> Floats:
        """Rows × rows weights, larger for rows that are more alike. The diagonal is ignored."""

    def matrices(self, sample: Sample, randomness: Randomness) -> list[Matrix]:
        each = trials_of(sample, randomness)
        return [
            Matrix.of_similarities(self.similarities(data, variable) for data in each)
            for variable in range(len(sample.variables))
        ]

    def multiple(self, design: Design) -> float:
        return kernel_multiple(design)


def kernel_multiple(design: Design) -> float:
    """The `multiple` of a kernel test: MMD² is half the energy distance, and HSIC dCov²/4."""
    return 1 / 4 if design.groups is None else 1 / 2


@dataclass(frozen=True)
class Scorer:
    """A statistic on one data set, for many arrangements at once."""

    values: Callable[[Integers], Floats]
    """From a row for each arrangement, as `Batched` describes it, to a value for each."""
    magnitude: float | None = None
    """A bound on the terms that make up a value, which sets the tolerance for ties."""
    rough: tuple[Callable[[Integers], Floats], float] | None = None
    """A quicker way to the values, for a first pass, and a bound on its error."""


@dataclass(frozen=True)
class Batched(PermutationTest):
    """A statistic that is evaluated in float64 for batches of arrangements.

    Each arrangement comes as the group of every unit or, in a test of independence, as the row of
    Y that goes with every row of X. If it `is_ordered`, groups come as the unit in every place.
    A unit may be a cluster, so a test of groups reads `Trial.unit_points`. See `max_mean.py`.
    """

    in_one_call = False
    """Whether a data set's arrangements must all come in one batch."""

    @abstractmethod
    def scorer(self, data: Trial) -> Scorer:
        """The statistic on one data set. Work that no arrangement changes is done here, once."""

    def null_distribution(self, sample: Sample, randomness: Randomness) -> NullDistribution:
        reference_set = self.reference_set(sample, randomness)
        if sample.design.groups is None:
            arrangements = reference_set.arrangements.row_orders
        elif self.is_ordered:
            arrangements = reference_set.arrangements.orders
        else:
            arrangements = reference_set.arrangements.labels
        scorers = [self.scorer(data) for data in trials_of(sample, randomness)]
        scores = _ScoresAtOnce if self.in_one_call else _Scores
        return scores(scorers, arrangements, reference_set)


class _Scores(NullDistribution):
    """The values of a `Batched` statistic, found as they are asked for."""

    def __init__(
        self, scorers: list[Scorer], arrangements: Integers, reference_set: ReferenceSet
    ) -> None:
        super().__init__(reference_set)
        self.scorers = scorers
        self.arrangements = arrangements
        self.is_approximate = any(scorer.rough for scorer in scorers)
        self._observed: dict[int, float] = {}

    def statistic(self, trial: int) -> float:
        if trial not in self._observed:
            self._values(trial, self.reference_set.picks[trial, :1])
        return self._observed[trial]

    def _in_batches(self, values: Callable[[Integers], Floats], picks: Integers) -> Floats:
        batches = (picks[at : at + _LARGEST_BATCH] for at in range(0, len(picks), _LARGEST_BATCH))
        return np.concatenate([values(self.arrangements[some]) for some in batches])

    def _values(self, trial: int, picks: Integers) -> Floats:
        values = self._in_batches(self.scorers[trial].values, picks)
        if picks[0] == self.reference_set.picks[trial, 0]:
            # A random statistic keeps its first observed value.
            values[0] = self._observed.setdefault(trial, float(values[0]))
        return values

    def estimates(
        self, trials: Integers, picks: Integers, dtype: Any = np.float32
    ) -> tuple[Floats, Floats]:
        values = np.empty(picks.shape)
        error_bounds = np.zeros(len(trials))
        for k, trial in enumerate(trials.tolist()):
            scorer = self.scorers[trial]
            if scorer.rough and dtype is np.float32:
                values[k] = self._in_batches(scorer.rough[0], picks[k])
                error_bounds[k] = 2 * scorer.rough[1]
            else:
                values[k] = self._values(trial, picks[k])
            size = scorer.magnitude
            if size is None:  # Its terms are unknown, so its usual values stand in for them.
                rank = int(0.9 * picks.shape[1])
                size = 16 * np.partition(np.abs(values[k]), rank)[rank]
            error_bounds[k] += TIE * size
        return values, error_bounds


class _ScoresAtOnce(_Scores):
    """The values of a `Batched` statistic, all found at the start."""

    def __init__(
        self, scorers: list[Scorer], arrangements: Integers, reference_set: ReferenceSet
    ) -> None:
        super().__init__(scorers, arrangements, reference_set)
        self._table = np.empty((len(scorers), len(arrangements)))
        for trial, picks in enumerate(reference_set.picks):
            self._table[trial, picks] = values = scorers[trial].values(arrangements[picks])
            self._observed[trial] = float(values[0])

    def _values(self, trial: int, picks: Integers) -> Floats:
        values: Floats = self._table[trial, picks]
        return values


@dataclass(frozen=True)
class OwnPValue(Test):
    """A whole test with a calibration of its own, which need not be exact."""

    most_groups = 2.0

    def evaluate(self, sample: Sample, randomness: Randomness) -> Evaluation:
        statistic, pvalue = self.results(sample, randomness)[0]
        return Evaluation(float(statistic), float(pvalue))

    def outcomes(self, sample: Sample, randomness: Randomness, level: float) -> Floats:
        return np.array([pvalue for _, pvalue in self.results(sample, randomness)])

    def statistics(self, sample: Sample, randomness: Randomness) -> list[float]:
        return [statistic for statistic, _ in self.results(sample, randomness)]
