"""Tests of the user's own data, through the same code as a simulated trial."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hdpower.api import comparing
from hdpower.api.comparing import Answer, Request
from hdpower.datasets.checks import left_out_notes
from hdpower.datasets.joining import pair, pool
from hdpower.datasets.loading import load, load_two
from hdpower.errors import DataWarning, InputError
from hdpower.files.cells import spelt
from hdpower.files.choices import Reading
from hdpower.hypotheses.analysis import Seed
from hdpower.hypotheses.formula import variables_of
from hdpower.hypotheses.result import ModelResult, TestResult
from hdpower.options import options_of

__all__ = [
    "ModelResult",
    "TestResult",
    "independence_test",
    "k_sample_test",
    "model_test",
    "two_sample_test",
]

type Statistic = str | Callable[..., Any]

_READING = options_of(Reading)


def two_sample_test(
    x: Any,
    y: Any,
    statistic: Statistic = "mmd",
    *,
    paired: bool = False,
    strata: Any = None,
    clusters: Any = None,
    block: int | None = None,
    adjust: Any = None,
    metadata: Any = None,
    permutations: int | None = None,
    rng: Seed = None,
    **options: Any,
) -> TestResult:
    """Test whether the rows of x and of y come from one distribution.

    p = (1 + splits of the pooled rows whose statistic reaches the observed one) / (1 + splits).

    Parameters
    ----------
    x, y : arrays, lists, sparse matrices, DataFrames or paths. Columns are matched by name.
    paired : whether each row changes sides only with the row of the same index or position.
    strata, clusters, adjust : values for the rows of x and then of y, or columns of both.
    statistic, block, metadata, permutations, rng, **options : as in `k_sample_test`.

    Reference: Gretton, Borgwardt, Rasch, Schölkopf and Smola (2012), "A kernel two-sample test".

    >>> result = two_sample_test([0.1, 0.2, 0.3, 0.7], [0.4, 0.5, 0.6, 0.8], "energy")
    >>> result.pvalue == 16 / 70
    True
    """
    if (metric := options.get("metric")) == "precomputed":
        raise InputError("give one matrix of the distances between all rows to k_sample_test.")
    roles = {"strata": strata, "cluster": clusters, "adjust": adjust, "metadata": metadata}
    samples = load_two(x, y, _reading(options), paired=paired, pooled=True, metric=metric, **roles)
    request = Request(statistic, options, permutations, rng, block)
    return _warned(comparing.compare_groups(request, pool(*samples, paired)))


def k_sample_test(
    x: Any,
    groups: Any,
    statistic: Statistic = "mmd",
    *,
    strata: Any = None,
    clusters: Any = None,
    block: int | None = None,
    adjust: Any = None,
    metadata: Any = None,
    pairwise: bool = False,
    control: Any = None,
    correction: str | None = None,
    permutations: int | None = None,
    rng: Seed = None,
    **options: Any,
) -> TestResult:
    """Test whether the groups of x's rows come from one distribution.

    p = (1 + relabellings whose statistic reaches the observed one) / (1 + relabellings).

    Parameters
    ----------
    x : points or, with `metric="precomputed"`, the square matrix of their distances.
    groups : a label for each row, or the name of a column. A Series is matched by its index.
    statistic : the name of a test, or a function of your own.
    strata : labels as for `groups`. Their effects are taken out, and rows move only within them.
    clusters : labels as for `groups`. The rows of each are one unit.
    block : the length of the runs of rows that are units, in a time series.
    adjust : covariates whose effects are taken out: names of columns, an array or a DataFrame.
    metadata : a DataFrame or a path with further columns, joined to the rows by their IDs.
    pairwise : whether to compare every two groups too.
    control : the label of a group with which each other one is compared.
    correction : for those comparisons, `holm` (the default) or `bh` for the false discovery rate.
    permutations : by default 999, and more where a correction needs them.
    rng : a seed or a numpy Generator.
    **options : those of a config's test, such as `metric`, or of reading, such as `where`.

    Reference: Anderson (2001), "A new method for non-parametric multivariate analysis of variance".

    >>> x = [1, 2, 3, 5, 6, 7, 10, 11, 12]
    >>> result = k_sample_test(x, "aaabbbccc", "permanova", permutations=9999)
    >>> result.pvalue == 6 / 1680, round(result.r2, 3)
    (True, 0.953)
    """
    if groups is None:
        raise InputError("groups must be a sequence with one label for each row.")
    roles = {"group": groups, "strata": strata, "cluster": clusters, "adjust": adjust}
    data = load(x, _reading(options), metric=options.get("metric"), metadata=metadata, **roles)
    control = None if control is None else spelt(control)
    request = Request(statistic, options, permutations, rng, block, pairwise, control, correction)
    return _warned(comparing.compare_groups(request, data))


def independence_test(
    x: Any,
    y: Any,
    statistic: Statistic | None = None,
    *,
    strata: Any = None,
    clusters: Any = None,
    block: int | None = None,
    adjust: Any = None,
    metadata: Any = None,
    permutations: int | None = None,
    rng: Seed = None,
    **options: Any,
) -> TestResult:
    """Test whether x and y are independent.

    p = (1 + pairings of the rows whose statistic reaches the observed one) / (1 + pairings).

    Parameters
    ----------
    x, y : points or matrices of distances. Rows are paired by their index, or by position.
    statistic : as in `k_sample_test`. By default `dcor` or, with `adjust`, `permanova`.
    adjust : covariates. The statistic must then be `permanova`, `energy` or `mmd`, which test y's
        columns as a term in a model of x.
    strata, clusters, block, metadata, permutations, rng : as in `k_sample_test`.
    **options : as in `k_sample_test`. `y_metric` gives y a metric of its own.

    Reference: Székely, Rizzo and Bakirov (2007), "Measuring and testing dependence by correlation
    of distances".

    >>> x = [3, 14, 15, 9, 2, 6, 5, 35, 8, 97]
    >>> result = independence_test(x, [2 * value for value in x], estimator="biased", rng=0)
    >>> round(result.statistic, 9), result.pvalue
    (1.0, 0.001)
    """
    roles = {"strata": strata, "cluster": clusters, "adjust": adjust, "metadata": metadata}
    roles |= {"metric": options.get("metric"), "y_metric": options.get("y_metric")}
    variables = load_two(x, y, _reading(options), paired=True, pooled=False, **roles)
    if statistic is None:
        statistic = "permanova" if variables[0].reading.adjust else "dcor"
    request = Request(statistic, options, permutations, rng, block)
    return _warned(comparing.relate_variables(request, *pair(*variables)))


def model_test(
    x: Any,
    formula: str,
    statistic: str = "permanova",
    *,
    metadata: Any = None,
    strata: Any = None,
    clusters: Any = None,
    block: int | None = None,
    sequential: bool = False,
    permutations: int | None = None,
    rng: Seed = None,
    **options: Any,
) -> ModelResult:
    """Test each term of a linear model of x's rows, by its pseudo-F.

    A term's columns are regressed on what it is adjusted for, and their residuals are permuted.

    Parameters
    ----------
    x : points or, with `metric="precomputed"`, the square matrix of their distances.
    formula : columns of x or of `metadata`, joined by `+`, `:`, `*` and `/`. A column of numbers
        is a slope, and `C(dose)` makes it labels.
    statistic : `permanova`, `energy` or `mmd`.
    clusters : the subject of each row. Terms are then tested by a random sign for each subject.
    sequential : whether a term is adjusted for those before it. By default it is adjusted for
        every term that does not contain it.
    metadata, strata, block, permutations, rng, **options : as in `k_sample_test`.

    Reference: McArdle and Anderson (2001), "Fitting multivariate models to community data".

    >>> import pandas as pd
    >>> plots = pd.DataFrame({"soil": list("aaaabbbb"), "rain": [1, 3, 4, 2, 2, 1, 3, 5]})
    >>> result = model_test([2, 4, 6, 3, 7, 5, 8, 9], "soil + rain", metadata=plots, rng=0)
    >>> result.terms[["term", "df", "r2"]].round(2).to_numpy().tolist()
    [['soil', 1, 0.49], ['rain', 1, 0.38]]
    """
    reading = _reading(options, variables=variables_of(formula))
    roles = {"strata": strata, "cluster": clusters, "metadata": metadata}
    data = load(x, reading, metric=options.get("metric"), **roles)
    request = Request(
        statistic, options, permutations, rng, block, formula=formula, sequential=sequential
    )
    return _warned(comparing.analyse_model(request, data))


def _reading(options: dict[str, Any], **stated: Any) -> Reading:
    """Take the options that say how to read the data out from among the test's."""
    for key in _READING.keys() & options.keys():
        if (value := options.pop(key)) is not None:
            stated[key] = _READING[key].parse(key, value)
    return Reading(**stated)


def _warned[Result: (TestResult, ModelResult)](answer: Answer[Result]) -> Result:
    """The result, with a note on any columns that were left out, and a warning for each note."""
    result = answer.result
    if left_out := left_out_notes(answer.data):
        result = replace(result, notes=result.notes + left_out)
    for note in result.notes:
        warnings.warn(note, DataWarning, stacklevel=3)
    return result
