"""The decorators that declare plug-ins.

A function's name is its name in configs, and its further parameters are its options. A test may
also take `rng`, a numpy Generator that is seeded for each trial.
"""

import dataclasses
import sys
from collections.abc import Callable, Mapping
from typing import Any, cast

from hdpower.errors import InputError, quote
from hdpower.options import Choice, plain
from hdpower.plugins.script import DECLARED
from hdpower.plugins.signature import Declared, Form, Function
from hdpower.registry import Problem

IN_PROCESS: list[Declared] = []
"""What has been declared outside plug-in files, the latest last."""

# Any other built-in gives way to a plug-in of its name, so that a new one breaks nobody's study.
_RESERVED_TESTS = """
    mmd_agg hsic_agg mmd_fuse mmd_linear marginal_dcov marginal_energy max_correlation max_mean
    oracle energy mmd dcov dcor hsic
"""
_RESERVED_FAMILIES = """
    bimodal_shape gaussian_dependence cross_dependence gaussian_blobs gaussian_ar1
    gaussian_power_law gaussian_mean gaussian_variance laplace_mean pilot student_mean
"""


def statistic[F: Function](problem: str) -> Callable[[F], F]:
    """Declare a function of (x, y) that returns one number. Larger means more evidence.

    hdpower calls it for each permutation of the rows, so the test is exact (Phipson and Smyth
    2010). Its further parameters are its options, and `rng` is a seeded numpy Generator.

    Parameters
    ----------
    problem
        "two_sample", where it gets two groups (any number, with *samples), or "independence",
        where it gets paired rows.

    Examples
    --------
    >>> import hdpower
    >>> @hdpower.statistic("two_sample")
    ... def gap(x, y):
    ...     return abs(x.mean() - y.mean())
    >>> hdpower.two_sample_test([1, 2, 3], [7, 8, 9], statistic="gap").pvalue
    0.1
    """
    return _decorator("statistic", problem)


def similarity[F: Function](problem: str) -> Callable[[F], F]:
    """Declare a function from the N × N distances between all rows to N × N weights w.

    Parameters
    ----------
    problem
        For "two_sample" the statistic is the unbiased MMD² of w (Gretton et al. 2012): its mean
        within x, plus that within y, less twice that between them. For "independence" it is the
        unbiased HSIC of the weights of x and of y (Song et al. 2012).

    Examples
    --------
    >>> import hdpower
    >>> @hdpower.similarity("two_sample")
    ... def near(distances, radius=2.5):
    ...     return distances < radius
    >>> round(hdpower.two_sample_test([1, 2, 3], [7, 8, 9], near).statistic, 9)
    2.0
    """
    return _decorator("similarity", problem)


def batched[F: Function](problem: str) -> Callable[[F], F]:
    """Declare a function that gives a statistic under B arrangements in one call.

    The test is exact (Phipson and Smyth 2010).

    Parameters
    ----------
    problem
        For "two_sample" it takes `points` or `distances` for all N rows, and B × N labels 0, 1, ...
        For "independence" it takes x and y, or `x_distances` and `y_distances`, and B × n orders:
        in arrangement b, row i of x goes with row orders[b, i] of y.

    Examples
    --------
    >>> import hdpower
    >>> @hdpower.batched("two_sample")
    ... def gaps(points, labels):
    ...     return abs((2 * labels - 1) @ points[:, 0])
    >>> tuple(hdpower.two_sample_test([1, 2, 3], [7, 8, 9], gaps))
    (18.0, 0.1)
    """
    return _decorator("batched", problem)


def pvalue[F: Function](problem: str) -> Callable[[F], F]:
    """Declare a whole test: a function of (x, y) that returns its own p-value.

    It is called once for each data set, and may also return (statistic, p-value) or a result with
    those two attributes. The example is Welch's test (1947).

    Parameters
    ----------
    problem
        "two_sample", where it gets two groups (any number, with *samples), or "independence",
        where it gets paired rows.

    Examples
    --------
    >>> import hdpower, scipy.stats
    >>> @hdpower.pvalue("two_sample")
    ... def welch(x, y):
    ...     return scipy.stats.ttest_ind(x, y, equal_var=False)
    >>> round(hdpower.two_sample_test([1, 2, 3], [7, 8, 9], welch).pvalue, 4)
    0.0018
    """
    return _decorator("pvalue", problem)


def family[F: Function](
    problem: str, *, log_ratio: Function | None = None, no_effect: Mapping[str, Any] | None = None
) -> Callable[[F], F]:
    """Declare a function of (rng, n, m, d) that returns x and y as a family.

    Parameters
    ----------
    problem
        "two_sample", or "independence", whose function takes no m and returns paired rows.
    log_ratio
        Where rows are independent, this lets each data set give more information. It takes the
        pooled rows and returns log p/q for each, where p is the density of x and q that of y. For
        "independence" it takes x and y, and returns log p(x_i, y_j)/(p(x_i) p(y_j)) at [i, j].
        It also gets those of the family's options that it names.
    no_effect
        The options at which the null hypothesis holds, such as {"shift": 0}.

    Examples
    --------
    >>> import hdpower
    >>> @hdpower.family("two_sample", log_ratio=lambda rows, shift: -shift * rows.sum(axis=1))
    ... def far_apart(rng, n, m, d, shift=9.0):
    ...     return rng.normal(size=(n, d)), rng.normal(size=(m, d)) + shift
    >>> study = dict(alternative="far_apart", n=10, d=2, tests=["energy"], trials=20)
    >>> hdpower.run(study)["power"].tolist()
    [1.0]
    """
    return _decorator("family", problem, log_ratio, tuple(dict(no_effect or {}).items()))


def _decorator[F: Function](form: Form, problem: object, *of_family: Any) -> Callable[[F], F]:
    if not isinstance(problem, str):
        raise InputError(f'the decorator takes the problem, as in @hdpower.{form}("two_sample").')
    chosen = cast(Problem, Choice("two_sample", "independence")(problem))

    def declare(function: F) -> F:
        if not callable(function):
            raise InputError(f"a plug-in is a function, got {quote(function)}.")
        declared = Declared(function, form, (chosen,), *of_family)
        reserved = _RESERVED_FAMILIES if form == "family" else _RESERVED_TESTS
        if plain(declared.name) in reserved.split():
            raise InputError(f"{declared.name} is the name of a built-in. Rename the function.")
        _, options = declared.signature()
        if unknown := dict(declared.no_effect).keys() - options.keys():
            raise InputError(f"no_effect: {declared.name} has no option {quote(min(unknown))}.")
        # What a plug-in file declares belongs only to the configs that name that file.
        _add(declared, sys._getframe(1).f_globals.get(DECLARED, IN_PROCESS))
        return function

    return declare


def _add(declared: Declared, others: list[Declared]) -> None:
    """Add a declaration. Two on one function declare it for both problems, if it can serve both."""
    last = others[-1] if others else None
    is_again = last and last.function == declared.function and last.form == declared.form
    if is_again and declared.form not in ("family", "batched"):
        problems = tuple(dict.fromkeys(declared.problems + others.pop().problems))
        declared = dataclasses.replace(declared, problems=problems)
    others.append(declared)
