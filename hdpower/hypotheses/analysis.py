"""One test of one hypothesis, put together as a simulated trial is."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.arrangements import Randomness
from hdpower.core.data import Data, Sample, measure
from hdpower.core.decimals import near_origin
from hdpower.core.design import Design
from hdpower.core.metric import PRECOMPUTED
from hdpower.core.regression import fit_of
from hdpower.core.test import Evaluation, PermutationTest, Test
from hdpower.datasets.dataset import Dataset
from hdpower.errors import InputError, quote
from hdpower.hypotheses.hypothesis import Hypothesis
from hdpower.hypotheses.result import ModelResult, TermResult, TestResult
from hdpower.statistics.adjustable import Adjustable
from hdpower.statistics.permanova import Permanova
from hdpower.statistics.permdisp import Permdisp

type Seed = int | np.random.Generator | None

LEVEL = 0.05
"""The level at which notes and conclusions speak."""
PERMUTATIONS = 999
_FEWEST_FOR_SIGNS = 7.5
_WELL_RESOLVED = 20  # A p-value that so many permutations reach gains little from more.

_CONCLUSIONS = {
    (True, True): "the groups differ both in their centres and in their spreads.",
    (True, False): "the groups differ in their centres, with no evidence of unequal spreads.",
    (False, True): "the groups differ in their spreads, with no evidence of different centres.",
    (False, False): "neither the centres nor the spreads, taken alone, are shown to differ.",
    (True, None): "the groups differ in their centres. Spread needs groups of three or more.",
    (False, None): "the centres are not shown to differ. Spread needs groups of three or more.",
}


@dataclass(frozen=True)
class Analysis:
    """A test, and how to run it on a user's data."""

    test: Test
    permutations: int | None = None
    """By default 999, and more where a correction for many comparisons needs them."""
    seed: Seed = None
    check_memory: Callable[[Test, Design, int, int], None] = lambda *_: None
    """Given a test, a design, d and the permutations, it raises if memory is too small."""

    def sample(self, hypothesis: Hypothesis) -> Sample:
        """The data as the test reads them, after checking that it can."""
        test = self.test
        design = hypothesis.design
        if hypothesis.labels and min(design.sizes) < (fewest := test.fewest_units(design)):
            smallest = int(np.argmin(design.sizes))
            kind = "rows" if design.units is None else "clusters"
            raise InputError(
                f"{test.name} needs at least {fewest} {kind} "
                f"in each group, but {hypothesis.labels[smallest]!r}, of {len(design.sizes)} "
                f"groups, has {design.sizes[smallest]}."
            )
        test.check(design)
        widths = [1 if each.distances else each.values.shape[1] for each in hypothesis.data]
        test.check_widths(design, widths, self.first_permutations)
        self.check_memory(test, design, max(widths), self.first_permutations)
        if test.standardise and all(each.distances for each in hypothesis.data):
            raise InputError("standardise needs the points, and there are only distances.")
        return Sample(1, design, tuple(measured(test, each) for each in hypothesis.data))

    @property
    def first_permutations(self) -> int:
        """The permutations with which a test starts."""
        return (self.permutations or PERMUTATIONS) * self.test.permutes

    def result(self, hypothesis: Hypothesis, comparisons: int = 1) -> TestResult:
        """The test of a hypothesis that is one of so many, whose p-values will be corrected."""
        sample = self.sample(hypothesis)
        result = self._result(hypothesis, sample, comparisons)
        if isinstance(self.test, Permanova) and hypothesis.labels:
            return self._with_location_and_spread(result, self.test, sample, comparisons)
        return result

    def model_result(
        self, hypotheses: Sequence[Hypothesis], formula: str, sequential: bool
    ) -> ModelResult:
        """The tests of a formula's terms, which share their distances."""
        for hypothesis in hypotheses:
            self.test.check(hypothesis.design)
        assert isinstance(self.test, Adjustable)
        sample = self.sample(hypotheses[0])
        rows = []
        notes = list[str]()
        for hypothesis in hypotheses:
            result = self._result(hypothesis, replace(sample, design=hypothesis.design), 1)
            fit = fit_of(hypothesis.design, self.test.is_curved)
            varies = "within" if fit.between is None else "between"
            rows.append(
                TermResult(
                    term=hypothesis.name,
                    df=int(fit.df[0]),
                    statistic=result.statistic,
                    r2=result.r2 or 0.0,
                    pvalue=result.pvalue,
                    permutations=result.permutations,
                    varies=None if fit.clusters is None else varies,
                    approximation=result.approximation,
                )
            )
            notes += [note for note in result.notes if note not in notes]
        return ModelResult(
            tuple(rows), formula, sequential, result.test, result.gamma, tuple(notes)
        )

    def null_statistics(self, hypothesis: Hypothesis) -> tuple[Floats, str]:
        """The observed statistic and then the rearranged ones, if it has any, and their scale."""
        test = self.test
        design = hypothesis.design
        if not (isinstance(test, PermutationTest) and test.permutes) or test.is_rank:
            return np.empty(0), ""
        randomness = Randomness.of(generator(self.seed), self.first_permutations)
        null = test.null_distribution(test.prepared(self.sample(hypothesis)), randomness)
        values = null.statistics(0)
        if np.isclose(values[0], null.statistic(0), 1e-6, 0):
            return values, "Pseudo-F" if _has_r2(test, design) else "Statistic"
        return (values - values[1:].mean()) / (values[1:].std() or 1), "Standardised statistic"

    def _result(self, hypothesis: Hypothesis, sample: Sample, comparisons: int) -> TestResult:
        test = self.test
        design = hypothesis.design
        evaluation, randomness = self._evaluate(test, sample, comparisons)
        gammas = test.gammas(test.prepared(sample), randomness)
        approximation = _approximation(test, hypothesis)
        notes = [*test.cautions(design), *self._note_on_resolution(design, evaluation, comparisons)]
        return TestResult(
            statistic=evaluation.statistic,
            pvalue=evaluation.pvalue,
            permutations=evaluation.permutations,
            exact=evaluation.exact and (hypothesis.in_blocks or not approximation),
            test=_settings(test, hypothesis.data),
            gamma=None if gammas is None else float(gammas[0]),
            r2=evaluation.extras.get("r2") if _has_r2(test, design) else None,
            notes=(*notes, *_cautions(test, hypothesis)),
            approximation=approximation,
        )

    def _evaluate(
        self, test: Test, sample: Sample, comparisons: int
    ) -> tuple[Evaluation, Randomness]:
        """Evaluate the test, again with ten times the permutations while its p-value needs them.

        That keeps the level: a p-value under each round's threshold was so in the rounds before.
        """
        count, most = self.first_permutations + 1, self._most_permutations(comparisons) + 1
        while True:
            randomness = Randomness.of(generator(self.seed), count - 1)
            evaluation = test.evaluate(sample, randomness)
            is_resolved = evaluation.exact or evaluation.pvalue * count > _WELL_RESOLVED
            if is_resolved or count >= most:
                return evaluation, randomness
            count = min(10 * count, most)
            self.check_memory(test, sample.design, sample.variables[0].d, count)

    def _most_permutations(self, comparisons: int) -> int:
        """Enough for a corrected p-value of 0.01, unless the user chose their number."""
        if self.permutations or not self.test.permutes:
            return self.first_permutations
        return 1000 * math.ceil(comparisons / 10) - 1

    def _note_on_resolution(
        self, design: Design, evaluation: Evaluation, comparisons: int
    ) -> list[str]:
        """A sentence if no data could give a p-value at the level, after any correction."""
        if not self.test.permutes:
            return []
        count = self._most_permutations(comparisons) + 1
        ties = 1
        cause = f"there are only {count - 1:,} permutations"
        if evaluation.exact:
            count = evaluation.permutations + 1
            cause = f"the design has only {count:,} arrangement{'' if count == 1 else 's'}"
            if design.groups is not None and count == design.count and not self.test.users_code:
                # Groups with as many units in every stratum can trade places, and tie.
                alike = Counter(map(tuple, design.counts.T.tolist()))
                ties = math.prod(map(math.factorial, alike.values()))
        if (least := min(comparisons * ties / count, 1)) <= LEVEL:
            return []
        subject = "the p-value" if comparisons == 1 else "a corrected p-value"
        return [
            f"{cause}, so {subject} cannot be below {least:.3g}: too few ever to reject at {LEVEL}."
        ]

    def _with_location_and_spread(
        self, result: TestResult, test: Permanova, sample: Sample, comparisons: int
    ) -> TestResult:
        """PERMANOVA rejects for unequal spreads too, or loses its power to them."""
        design = sample.design
        by_signs = replace(test, calibration="signs")
        location = result.pvalue
        # Swapping the two rows of a pair is itself a change of sign.
        if test != by_signs and np.diff(design.edges).max() > 2:
            location = self._evaluate(by_signs, sample, comparisons)[0].pvalue
        if result.pvalue <= LEVEL < location and min(design.sizes) <= 3:
            note = "the test of location has little power for a group of three or fewer."
            result = replace(result, notes=(*result.notes, note))
        result = replace(result, location_pvalue=location)
        permdisp = Permdisp(metric=test.metric)
        if min(design.sizes) >= permdisp.fewest_units(design):
            spread = self._evaluate(permdisp, sample, comparisons)[0]
            result = replace(result, spread_pvalue=spread.pvalue, spread_statistic=spread.statistic)
        return concluded(result)


def measured(test: Test, data: Dataset) -> Data:
    """What the test reads of a data set."""
    needs = test.needs()
    points = data.values
    if data.distances and needs.points:
        raise InputError(
            f"{test.name} needs the points, and there are only distances. "
            "Use a test of distances, such as permanova, energy, mmd or dcor."
        )
    if data.distances:
        return Data.of_distances(points)
    if needs.additive and not test.users_code:  # Then nothing depends on the origin.
        points = near_origin(points)
    return measure([[(points,)]], needs, test.standardise)[0]


def concluded(result: TestResult) -> TestResult:
    """The result with a sentence on what its p-values for location and spread show."""
    if result.location_pvalue is None:
        return result
    differs = None if result.spread_pvalue is None else result.spread_pvalue <= LEVEL
    return replace(result, conclusion=_CONCLUSIONS[result.location_pvalue <= LEVEL, differs])


def _has_r2(test: Test, design: Design) -> bool:
    """Whether its statistic is a pseudo-F, which R² goes with."""
    return isinstance(test, Permanova) or (design.groups is None and not design.pairs_rows)


def _approximation(test: Test, hypothesis: Hypothesis) -> str | None:
    """What the p-value rests on, unless it is exact."""
    design = hypothesis.design
    assumptions = []
    if design.model and np.ptp(design.model.covariates, axis=0).any():
        curved = isinstance(test, Adjustable) and test.is_curved and design.model.numeric
        assumptions.append(f"a {'spline' if curved else 'linear'} model of what is adjusted for")
    elif design.model and design.model.others is not None and design.model.others.size:
        assumptions.append("a linear model of the other terms")
    if isinstance(test, Adjustable) and test.flips_signs(design):
        assumptions.append(
            "random signs" if design.units is None else "a random sign for each cluster"
        )
    elif not test.is_exact:
        assumptions.append(test.assumes)
    if hypothesis.in_blocks:
        assumptions.append("blocks that outlast the series' memory")
    return ", and ".join(assumptions) or None


def _cautions(test: Test, hypothesis: Hypothesis) -> list[str]:
    """Notes on too few units for random signs, and on contrasts that cannot be tested."""
    design = hypothesis.design
    notes = []
    if isinstance(test, Adjustable) and test.flips_signs(design):
        units = fit_of(design, test.is_curved).effective_units
        if units < _FEWEST_FOR_SIGNS:
            notes.append(
                f"the test of {hypothesis.name} rests in effect on {units:.0f} independent units. "
                "With so few, random signs can reject too many true nulls, or have no power."
            )
    if len(design.sizes) > 2 and (design.model or design.confounded):
        df = int(fit_of(design).df[0])
        most = len(design.sizes) - 1
        if df < most:
            notes.append(
                f"only {df} of the {most} contrasts between the groups can be tested. The others "
                "are confounded with the strata or the covariates."
            )
    return notes


def _settings(test: Test, data: Sequence[Dataset]) -> dict[str, Any]:
    """The statistic and its options. A matrix of distances stands in for its variable's metric."""
    settings = {"statistic": test.name} | test.settings()
    if data[1:] and data[0].distances and not data[1].distances:
        settings.setdefault("y_metric", settings.get("metric", "euclidean"))
    for key, each in zip(("metric", "y_metric"), data, strict=False):
        if each.distances and settings.get(key) != "gower":
            settings[key] = PRECOMPUTED
    return settings


def generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except TypeError, ValueError:
        raise InputError(
            f"rng: expected a whole number from 0 or a numpy Generator, got {quote(seed)}."
        ) from None
