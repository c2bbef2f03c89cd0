"""One test of a user's own data, put together as a simulated trial is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.core.arrangements import Randomness
from hdpower.core.data import Data, Sample, measure
from hdpower.core.decimals import near_origin
from hdpower.core.design import Design
from hdpower.core.test import Test, refuse_unused
from hdpower.engine import machine, memory
from hdpower.errors import InputError, quote
from hdpower.options import Option, Whole
from hdpower.plugins.declare import registries
from hdpower.registry import Problem

Seed = int | np.random.Generator | None
_PERMUTATIONS = Option(999, Whole(1, 10**7))


@dataclass(frozen=True)
class Comparison:
    """Two of several groups, tested alone."""

    first: str
    second: str
    statistic: float
    pvalue: float
    adjusted: float
    """The p-value after Holm's correction for the number of pairs."""
    r2: float | None


@dataclass(frozen=True)
class TestResult:
    """The observed statistic and its p-value. It unpacks as that pair."""

    __test__ = False  # Users' test suites import it, and it is not a test case.

    statistic: float
    pvalue: float
    permutations: int
    """The arrangements compared with the observed one."""
    exact: bool
    """Whether those were all that there are."""
    test: Mapping[str, Any]
    """The statistic's name and the options in use."""
    gamma: float | None
    """The bandwidth in use; in an independence test, that of X."""
    r2: float | None = None
    """In PERMANOVA, the share of the sum of squares that lies between the groups."""
    pairwise: tuple[Comparison, ...] = ()
    """Every two groups, on request."""
    notes: tuple[str, ...] = ()
    """What may make the p-value mislead."""

    def __iter__(self) -> Any:
        return iter((self.statistic, self.pvalue))


@dataclass(frozen=True)
class Variable:
    """A row for each observation: its features, or else its distances to all the others."""

    values: Floats
    is_distances: bool = False


def named_test(
    problem: Problem, name: Any, options: Mapping[str, Any], plugins: Sequence[Path] = ()
) -> Test:
    """A built-in or a plug-in, with its options."""
    entry = registries(plugins, travels=False)[1].find("statistic", name)
    if problem not in entry.problems:
        raise InputError(f"{entry.name} is not a test of the {problem.replace('_', '-')} problem.")
    values = entry.parse(options)
    test = entry.build(**values)
    refuse_unused(entry, {key: [value] for key, value in values.items()}, [test])
    if test.needs().log_ratios:
        raise InputError(f"{entry.name} needs the true densities, which only a simulation has.")
    return test


def apply(
    test: Test, variables: Sequence[Variable], design: Design, permutations: Any, seed: Seed
) -> TestResult:
    """Test the pooled rows of all groups, or else X and Y."""
    count = _PERMUTATIONS.parse("permutations", permutations) * test.permutes
    test.check(design)
    widths = [each.values.shape[1] for each in variables if not each.is_distances]
    needed = memory.bytes_of_test(test, design, max(widths, default=1), count)
    if needed > memory.PROCESS_BYTES:
        memory.refuse_excess(f"{test.name} on these data", needed, machine.room())
    if test.standardise and not widths:
        raise InputError("standardise needs the points, and there are only distances.")
    sample = Sample(1, design, tuple(_data(test, variable) for variable in variables))
    randomness = Randomness.of(generator(seed), count)
    evaluation, gammas = test.evaluate(sample, randomness), test.gammas(sample, randomness)
    return TestResult(
        statistic=evaluation.statistic,
        pvalue=evaluation.pvalue,
        permutations=evaluation.permutations,
        exact=evaluation.exact,
        test={"statistic": test.name} | test.settings(),
        gamma=None if gammas is None else float(gammas[0]),
        r2=evaluation.extras.get("r2"),
    )


def _data(test: Test, variable: Variable) -> Data:
    needs, points = test.needs(), variable.values
    if variable.is_distances and needs.points:
        raise InputError(
            f"{test.name} needs the points, and there are only distances. "
            "Use a test of distances, such as permanova, energy, mmd or dcor."
        )
    if variable.is_distances:
        return Data.of_distances(variable.values)
    if needs.additive and not test.users_code:  # Then nothing depends on the origin.
        points = near_origin(points)
    return measure([[(points,)]], needs, test.standardise)[0]


def generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except TypeError, ValueError:
        raise InputError(
            f"rng: expected a whole number from 0 or a numpy Generator, got {quote(seed)}."
        ) from None
