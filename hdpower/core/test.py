"""A test: from data and a design to a p-value."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from hdpower.arrays import Floats
from hdpower.core import rule
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.errors import InputError
from hdpower.options import Flag, option, options_of
from hdpower.registry import Entry, Registry


@dataclass(frozen=True)
class Evaluation:
    """What a test makes of one data set."""

    statistic: float
    pvalue: float
    permutations: int = 0
    exact: bool = False
    """Whether the permutations were all that there are."""
    extras: Mapping[str, float] = field(default_factory=dict)
    """Further values by name, such as r2."""


@dataclass(frozen=True, kw_only=True)
class Test(ABC):
    """A statistic with its options, and a way to its p-value. Larger values are more evidence."""

    __test__ = False  # It is not a test case, whatever pytest makes of its name.

    standardise: bool = option(
        False, Flag(), "whether to scale each column by its standard deviation in the pooled sample"
    )

    name = ""
    users_code = False
    permutes = False
    is_rank = False
    """Whether its value is itself found by permutation."""
    is_ordered = False
    """Whether it may depend on the order of the units within a group."""
    most_groups = math.inf

    @abstractmethod
    def needs(self) -> Needs:
        """What it reads of the data."""

    @abstractmethod
    def evaluate(self, sample: Sample, randomness: Randomness) -> Evaluation:
        """The full result, for a sample of one trial."""

    @abstractmethod
    def outcomes(self, sample: Sample, randomness: Randomness, level: float) -> Floats:
        """For each trial, the share of its labellings that reject or else, its own p-value."""

    @abstractmethod
    def statistics(self, sample: Sample, randomness: Randomness) -> list[float]:
        """The observed value in each trial."""

    def fewest_units(self, design: Design) -> int:
        """The smallest group, or number of paired rows, at which it is defined."""
        return 2

    def arrangements(self, design: Design) -> float:
        """How many there are for it to compare."""
        return design.count if self.permutes else math.inf

    def bytes_each(self, design: Design) -> float:
        """The memory that one arrangement takes."""
        return 20 * (design.rows + 16) if design.groups is None else 7 * design.size + 40

    def gammas(self, sample: Sample, randomness: Randomness) -> Floats | None:
        """The bandwidth in use in each trial, if it has one."""
        return None

    def settings(self) -> dict[str, Any]:
        """The options in use, as tables show them."""
        hidden = {"standardise", *self.unused(), *self.implied()}
        settings = {key: getattr(self, key) for key in options_of(self) if key not in hidden}
        settings |= {key: str(rule) for key, rule in settings.items() if is_dataclass(rule)}
        return settings | ({"standardise": True} if self.standardise else {})

    def unused(self) -> set[str]:
        """The options that its other options leave without effect."""
        return set()

    def implied(self) -> set[str]:
        """The options whose values go without saying."""
        return set()

    def fingerprint(self) -> str:
        """Whatever determines its results beyond its name and settings."""
        return ""

    def check(self, design: Design) -> None:
        """Raise an InputError if it is not defined under this design."""
        sizes = design.sizes if design.groups is not None else (design.rows,)
        if len(sizes) > self.most_groups:
            raise InputError(
                f"{self.name} compares two groups, not {len(sizes)}. "
                "Use energy, mmd or permanova, or compare them pairwise.",
                "tests",
            )
        if min(sizes) < self.fewest_units(design):
            kind = "rows" if design.units is None or design.groups is None else "clusters"
            raise InputError(
                f"{self.name} needs at least {self.fewest_units(design)} {kind} in each sample, "
                f"got {min(sizes)}.",
                "n" if sizes[0] == min(sizes) else "m",
            )


@dataclass(frozen=True)
class PermutationTest(Test):
    """An exact test, which compares the observed statistic with that of other arrangements."""

    permutes = True

    @abstractmethod
    def null_distribution(self, sample: Sample, randomness: Randomness) -> rule.NullDistribution:
        """The statistic under the arrangements of its reference set."""

    def reference_set(self, sample: Sample, randomness: Randomness) -> ReferenceSet:
        return randomness.reference_set(sample.design, sample.log_ratios, self.is_ordered)

    def evaluate(self, sample: Sample, randomness: Randomness) -> Evaluation:
        null_distribution = self.null_distribution(sample, randomness)
        count, statistic = (
            null_distribution.reference_set.permutations,
            null_distribution.statistic(0),
        )
        pvalue = (1 + int(null_distribution.reaching()[0])) / (1 + count)
        exact = count + 1 == self.arrangements(sample.design)
        return Evaluation(statistic, pvalue, count, exact, null_distribution.extras(0))

    def outcomes(self, sample: Sample, randomness: Randomness, level: float) -> Floats:
        null_distribution = self.null_distribution(sample, randomness)
        limit = rule.rejection_limit(level, null_distribution.reference_set.permutations)
        return null_distribution.rejections(limit) / null_distribution.reference_set.labellings

    def statistics(self, sample: Sample, randomness: Randomness) -> list[float]:
        return list(map(self.null_distribution(sample, randomness).statistic, range(sample.trials)))


TESTS: Registry[Test] = Registry()


def refuse_unused(
    entry: Entry[Test], given: Mapping[str, Iterable[Any]], built: Iterable[Test]
) -> None:
    """Refuse an option that none of `built` uses, since ignoring it would mislead."""
    unused = set(given).intersection(*(test.unused() for test in built))
    for key, values in given.items():
        if key in unused and any(value != entry.options[key].default for value in values):
            raise InputError(f"{key} has no effect with this kernel or metric. Remove it.", key)
