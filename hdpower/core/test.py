"""A test: from data and a design to a p-value."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from hdpower.arrays import Floats
from hdpower.core import rule
from hdpower.core.adjusted import without_strata
from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.counts import TRANSFORMS, Normalisation, Totals
from hdpower.core.data import Needs, Sample
from hdpower.core.design import Design
from hdpower.errors import InputError
from hdpower.options import Choice, Flag, option, options_of
from hdpower.registry import Entry, Registry

_SHOWN_IF_SET = ("calibration", "totals", "transform", "standardise")


@dataclass(frozen=True)
class Evaluation:
    """The statistic and the p-value of one data set."""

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
    totals: str | int = option(
        "", Totals(), "what becomes of unequal row totals; in a test of independence, those of X"
    )
    transform: str = option("none", Choice(*TRANSFORMS), "a function of each value, after `totals`")

    # What a test can do. Each one overrides these in its own file.

    name = ""
    title = ""
    """Its name as the literature writes it, if that differs."""
    is_square = False
    """Whether its value is the square of what its title names, as with MMD²."""
    calibration = ""
    users_code = False
    """Whether it is a plug-in."""
    most_groups = math.inf
    takes_covariates = False
    removes_strata = False
    """Whether its statistic takes out the strata's effects. Otherwise it is given residuals."""
    fewest_for_pvalue = 0
    """The smallest group, or number of paired rows, at which an inexact p-value holds its level."""
    assumes = "a null distribution that holds in large samples"
    """What its p-value rests on, where that is not exact."""
    has_power_formula = False
    """Whether a pilot's formula gives its power. It then has `matrices` and `biased`."""
    compares_means = False
    """Whether it reads only means of the columns or of their products, which outliers can sway."""
    most_resampled = 0.0
    """How many times its own size a pilot may be resampled to. At 0 it is only subsampled."""
    is_rank = False
    """Whether its value is a rank among permutations, which must be drawn even with no level."""
    is_ordered = False
    """Whether it may depend on the order of the units within a group."""

    @property
    def is_exact(self) -> bool:
        """Whether its p-value holds the level at every sample size, as a permutation test does."""
        return False

    @property
    def permutes(self) -> bool:
        """Whether it draws `permutations` rearrangements of the data."""
        return False

    @property
    def normalisation(self) -> Normalisation:
        """Its `totals` and `transform`, which the caller applies to X before `standardise`."""
        return Normalisation(self.totals or "keep", self.transform)

    @property
    def alters_values(self) -> bool:
        """Whether the points are standardised or normalised before it sees them."""
        return self.standardise or bool(self.normalisation)

    @abstractmethod
    def needs(self) -> Needs:
        """What it reads of the data."""

    @abstractmethod
    def evaluate(self, sample: Sample, randomness: Randomness) -> Evaluation:
        """The full result, for a sample of one trial."""

    @abstractmethod
    def outcomes(self, sample: Sample, randomness: Randomness, level: float) -> Floats:
        """For each trial, the share of its labellings that reject or, if not exact, its p-value."""

    @abstractmethod
    def statistics(self, sample: Sample, randomness: Randomness) -> list[float]:
        """The observed value in each trial."""

    @abstractmethod
    def results(self, sample: Sample, randomness: Randomness) -> list[tuple[float, float]]:
        """The observed value and the p-value in each trial."""

    def prepared(self, sample: Sample) -> Sample:
        """The sample that its statistic sees, without strata's effects that could confound it."""
        return (
            without_strata(sample)
            if sample.design.confounded and not self.removes_strata
            else sample
        )

    def fewest_units(self, design: Design) -> int:
        """The smallest group, or number of paired rows, at which it is defined."""
        return 2

    def fewest_rows(self, d: int) -> int:
        """The rows that it needs in all groups together, where there are d columns."""
        return 0

    def arrangements(self, design: Design) -> float:
        """The number of distinct arrangements that it can compare."""
        return design.count if self.is_exact else math.inf

    def bytes_each(self, design: Design) -> float:
        """The memory that one arrangement takes."""
        return 20 * (design.rows + 16) if design.groups is None else 7 * design.size + 40

    def gammas(self, sample: Sample, randomness: Randomness) -> Floats | None:
        """The bandwidth in use in each trial, if it has one."""
        return None

    def settings(self) -> dict[str, Any]:
        """The options in use, as tables show them."""
        hidden = {*_SHOWN_IF_SET, *self.unused(), *self.implied()}
        values = {key: getattr(self, key) for key in options_of(self) if key not in hidden}
        values = {key: value for key, value in values.items() if value != ""}
        rules = {key: str(value) for key, value in values.items() if is_dataclass(value)}
        return values | rules | self.common_settings()

    def common_settings(self) -> dict[str, Any]:
        """The options that many tests share, where they are not at their defaults."""
        options = options_of(self)
        values = {key: getattr(self, key) for key in _SHOWN_IF_SET if key in options}
        return {key: value for key, value in values.items() if value != options[key].default}

    def unused(self) -> set[str]:
        """The options that its other options leave without effect."""
        return set()

    def implied(self) -> set[str]:
        """The options that tables leave out, since their values follow from the others."""
        return set()

    def fingerprint(self) -> str:
        """A digest of what determines its results beyond its settings, as a plug-in's code does."""
        return ""

    def check(self, design: Design) -> None:
        """Raise an InputError if it is not defined under this design."""
        sizes = design.sizes if design.groups is not None else (design.rows,)
        if design.model and not self.takes_covariates:
            raise InputError(
                f"{self.name} takes no covariates or formula. Use permanova, energy or mmd.",
                "tests",
            )
        if design.confounded and self.users_code and not (design.pairs_rows and self.permutes):
            which = "strata" if design.pairs_rows else "strata with unequal shares of the groups"
            raise InputError(
                f"{self.name} cannot take out the effects of {which}, which could hide the effect "
                "under test. Use a built-in statistic.",
                "tests",
            )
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
        if self.totals == "proportions" and "aitchison" in self.needs().metrics:
            raise InputError(
                "aitchison adds 1 to each count, which would swamp proportions. "
                "Use `totals: rarefy`.",
                "totals",
            )

    def check_widths(self, design: Design, widths: Sequence[int], permutations: int) -> None:
        """Raise an InputError if it cannot take so many columns, of the pooled rows or X and Y."""
        return

    def cautions(self, design: Design) -> list[str]:
        """A sentence if the sample is too small for its p-value."""
        own = CALIBRATIONS.get(self.calibration)
        fewest = max(own.fewest if own else 0, self.fewest_for_pvalue)
        if self.is_exact or min(design.sizes) >= fewest:
            return []
        where = "" if design.groups is None else " in each group"
        subject = f"{self.name} with `calibration: {self.calibration}`" if own else self.name
        return [
            f"{subject} rejects too many true nulls with fewer than {fewest} rows{where}, "
            "since its p-value is an approximation. A permutation test is exact."
        ]


@dataclass(frozen=True)
class Calibration:
    """A way from a statistic to its p-value, other than the exact one by permutation."""

    pvalues: Callable[[Any, Sample, Randomness], Floats]
    """From the test and a stack of trials, the p-value of each."""
    check: Callable[[Any, Design], None]
    """Raises an InputError if it is not defined for that test under that design."""
    permutes: bool = False
    """Whether it draws `permutations` rearrangements."""
    fewest: int = 0
    """The smallest group, or number of paired rows, at which it holds its level."""


CALIBRATIONS: dict[str, Calibration] = {}
"""By name. Each is added by the module under statistics/ that defines it."""


def calibration_option(*names: str) -> str:
    """The option `calibration` of a permutation test that may also take these."""
    return option("permutation", Choice("permutation", *names), "how the p-value is found")


@dataclass(frozen=True)
class PermutationTest(Test):
    """A test that compares the observed statistic with that of other arrangements.

    It is exact, unless it declares a `calibration_option` and is given another calibration.
    """

    calibration = "permutation"

    @property
    def is_exact(self) -> bool:
        return self.calibration == "permutation"

    @property
    def permutes(self) -> bool:
        return self.calibration not in CALIBRATIONS or CALIBRATIONS[self.calibration].permutes

    def check(self, design: Design) -> None:
        super().check(design)
        if self.calibration in CALIBRATIONS:
            CALIBRATIONS[self.calibration].check(self, design)

    @abstractmethod
    def null_distribution(self, sample: Sample, randomness: Randomness) -> rule.NullDistribution:
        """The statistic under the arrangements of its reference set."""

    def reference_set(self, sample: Sample, randomness: Randomness) -> ReferenceSet:
        return randomness.reference_set(sample.design, sample.log_ratios, self.is_ordered)

    def evaluate(self, sample: Sample, randomness: Randomness) -> Evaluation:
        sample = self.prepared(sample)
        null_distribution = self.null_distribution(sample, randomness)
        count = null_distribution.reference_set.permutations
        statistic = null_distribution.statistic(0)
        if self.calibration in CALIBRATIONS:
            pvalue = float(CALIBRATIONS[self.calibration].pvalues(self, sample, randomness)[0])
            extras = null_distribution.extras(0)
            return Evaluation(statistic, pvalue, randomness.permutations, False, extras)
        pvalue = float(_permutation_pvalues(null_distribution)[0])
        exact = count + 1 == self.arrangements(sample.design)
        return Evaluation(statistic, pvalue, count, exact, null_distribution.extras(0))

    def pvalues(self, sample: Sample, randomness: Randomness) -> Floats:
        """The p-value of each trial."""
        if self.calibration in CALIBRATIONS:
            return CALIBRATIONS[self.calibration].pvalues(self, self.prepared(sample), randomness)
        return _permutation_pvalues(self.null_distribution(self.prepared(sample), randomness))

    def outcomes(self, sample: Sample, randomness: Randomness, level: float) -> Floats:
        if not self.is_exact:
            return self.pvalues(sample, randomness)
        null_distribution = self.null_distribution(self.prepared(sample), randomness)
        limit = rule.rejection_limit(level, null_distribution.reference_set.permutations)
        return null_distribution.rejections(limit) / null_distribution.reference_set.labellings

    def statistics(self, sample: Sample, randomness: Randomness) -> list[float]:
        null_distribution = self.null_distribution(self.prepared(sample), randomness)
        return list(map(null_distribution.statistic, range(sample.trials)))

    def results(self, sample: Sample, randomness: Randomness) -> list[tuple[float, float]]:
        sample = self.prepared(sample)
        null_distribution = self.null_distribution(sample, randomness)
        if self.calibration in CALIBRATIONS:
            pvalues = CALIBRATIONS[self.calibration].pvalues(self, sample, randomness)
        else:
            pvalues = _permutation_pvalues(null_distribution)
        return [(null_distribution.statistic(trial), p) for trial, p in enumerate(pvalues)]


def _permutation_pvalues(null_distribution: rule.NullDistribution) -> Floats:
    count = null_distribution.reference_set.permutations
    return (1 + null_distribution.reaching()) / (1 + count)


TESTS: Registry[Test] = Registry()


def refuse_unused(
    entry: Entry[Test], given: Mapping[str, Iterable[Any]], built: Iterable[Test]
) -> None:
    """Refuse an option that none of `built` uses, since ignoring it would mislead."""
    unused = set(given).intersection(*(test.unused() for test in built))
    for key, values in given.items():
        if key in unused and any(value != entry.options[key].default for value in values):
            raise InputError(f"{key} has no effect with this kernel or metric. Remove it.", key)
