"""Tests of the user's own data, through the same code as a simulated trial."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdpower.data.objects import as_table
from hdpower.data.table import aligned
from hdpower.errors import InputError, quote
from hdpower.methods.permutation import p_value
from hdpower.methods.sample import Sample, measure
from hdpower.methods.statistic import Statistic, refuse_unused
from hdpower.options import Option, Whole
from hdpower.plugins.declare import registries
from hdpower.registry import Problem

Seed = int | np.random.Generator | None
_PERMUTATIONS = Option(999, Whole(1, 10**7))


@dataclass(frozen=True)
class TestResult:
    """The observed statistic and its permutation p-value. It unpacks as that pair."""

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

    def __iter__(self) -> Any:
        return iter((self.statistic, self.pvalue))


def two_sample_test(
    x: Any,
    y: Any,
    statistic: str | Callable[..., float] = "mmd",
    *,
    permutations: int = 999,
    rng: Seed = None,
    **options: Any,
) -> TestResult:
    """Test whether the rows of x and of y come from one distribution.

    p = (1 + splits of the pooled rows whose statistic reaches the observed one) / (1 + splits).
    The options are those of a config's test. Reference: Gretton, Borgwardt, Rasch, Schölkopf and
    Smola (2012), "A kernel two-sample test".

    >>> result = two_sample_test([0.1, 0.2, 0.3, 0.7], [0.4, 0.5, 0.6, 0.8], "energy")
    >>> result.pvalue == 16 / 70
    True
    """
    chosen = _statistic("two_sample", statistic, options)
    first, second = as_table(x, "x"), as_table(y, "y")
    pooled = np.vstack([first.values, aligned(first, second)])
    sizes = len(first.values), len(second.values)
    return _test("two_sample", chosen, (pooled,), *sizes, permutations, rng)


def independence_test(
    x: Any,
    y: Any,
    statistic: str | Callable[..., float] = "dcor",
    *,
    permutations: int = 999,
    rng: Seed = None,
    **options: Any,
) -> TestResult:
    """Test whether x and y, paired row by row, are independent.

    p = (1 + pairings of the rows whose statistic reaches the observed one) / (1 + pairings).
    The options are those of a config's test. Reference: Székely, Rizzo and Bakirov (2007),
    "Measuring and testing dependence by correlation of distances".

    >>> result = independence_test(range(20), range(0, 40, 2), estimator="biased", rng=0)
    >>> round(result.statistic, 9), result.pvalue
    (1.0, 0.001)
    """
    chosen = _statistic("independence", statistic, options)
    first, second = as_table(x, "x"), as_table(y, "y")
    n, m = len(first.values), len(second.values)
    if n != m:
        raise InputError(
            f"the rows must be paired, but {first.source} has {n} and {second.source} has {m}."
        )
    return _test("independence", chosen, (first.values, second.values), n, m, permutations, rng)


def _statistic(problem: Problem, name: Any, options: Mapping[str, Any]) -> Statistic:
    entry = registries()[1].find("statistic", getattr(name, "__name__", name))
    if problem not in entry.problems:
        raise InputError(f"{entry.name} is not a test of the {problem.replace('_', '-')} problem.")
    values = entry.parse(options)
    statistic = entry.build(**values)
    refuse_unused(entry, {key: [value] for key, value in values.items()}, [statistic])
    if statistic.needs().log_ratios:
        raise InputError(f"{entry.name} needs the true densities, which only a simulation has.")
    return statistic


def _test(
    problem: Problem,
    statistic: Statistic,
    arrays: tuple[Any, ...],
    n: int,
    m: int,
    permutations: int,
    seed: Seed,
) -> TestResult:
    statistic.check_rows(n, m)
    count = _PERMUTATIONS.parse("permutations", permutations)
    try:
        rng = np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(
            f"rng: expected a whole number from 0 or a numpy Generator, got {quote(seed)}."
        ) from None
    shuffles = statistic.scheme(problem)(n, m, count, rng)
    sample = Sample(n, m, measure([arrays], statistic.needs()))
    evidence = statistic.evidence(sample, shuffles)
    return TestResult(
        statistic=evidence.statistic(),
        pvalue=p_value(evidence, shuffles),
        permutations=shuffles.count,
        exact=shuffles.exhaustive,
        test={"statistic": statistic.name} | statistic.settings(),
        gamma=statistic.gamma(sample),
    )
