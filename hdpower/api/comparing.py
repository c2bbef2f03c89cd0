"""From data sets and a request to its answer. The command and the Python functions share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hdpower.core.design import Design
from hdpower.core.metric import METRICS, PRECOMPUTED
from hdpower.core.test import Test, refuse_unused
from hdpower.datasets.checks import check
from hdpower.datasets.dataset import Dataset
from hdpower.engine import machine, memory
from hdpower.errors import InputError
from hdpower.hypotheses.analysis import Analysis, Seed, generator
from hdpower.hypotheses.hypothesis import Hypothesis, groups_of, hypotheses_of
from hdpower.hypotheses.result import ModelResult, TestResult
from hdpower.hypotheses.screens import CORRECTIONS, screen
from hdpower.options import Choice, Option, Whole, plain
from hdpower.plugins.declare import registries
from hdpower.registry import Entry

_PERMUTATIONS = Option(None, Whole(1, 10**7))
_CORRECTION = Option("holm", Choice(*CORRECTIONS))


@dataclass(frozen=True)
class Request:
    """What was asked for, beside the data."""

    statistic: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    permutations: Any = None
    seed: Seed = None
    block: Any = None
    pairwise: bool = False
    control: str | None = None
    correction: Any = None
    formula: str = ""
    sequential: bool = False
    plugins: Sequence[Path] = ()

    def entry(self) -> Entry[Test]:
        """The statistic that it names: a built-in or a plug-in."""
        return registries(self.plugins, travels=False)[1].find("statistic", self.statistic)


@dataclass(frozen=True)
class Answer[Result: (TestResult, ModelResult)]:
    """A result, with what it takes to show or to draw it."""

    result: Result
    data: Sequence[Dataset]
    analysis: Analysis
    hypotheses: Sequence[Hypothesis]


def compare_groups(request: Request, data: Dataset) -> Answer[TestResult]:
    """Compare the groups of a data set: all together, in pairs, or with a control."""
    is_screen = request.pairwise or request.control is not None
    if request.correction is not None and not is_screen:
        raise InputError("a correction is for many comparisons. Add `pairwise` or a `control`.")
    if request.pairwise and request.control is not None:
        raise InputError("compare every two groups, or each with a control, but not both.")
    analysis, (data,), notes = _prepared(request, [data])
    by_group = data  # In the order of its groups, a table gives what a file for each group does.
    if not data.parts and np.diff(groups := groups_of(data)[1]).min() < 0:
        by_group = data.take(np.argsort(groups, kind="stable"))
    if is_screen:
        correction = _CORRECTION.parse("correction", request.correction or "holm")
        result, hypothesis = screen(analysis, by_group, request.control, correction, request.block)
    else:
        (hypothesis,) = hypotheses_of(by_group, block=request.block)
        result = analysis.result(hypothesis)
    return Answer(_with_notes(result, notes), [data], analysis, [hypothesis])


def relate_variables(request: Request, x: Dataset, y: Dataset) -> Answer[TestResult]:
    """Test the independence of paired data sets or, with a test of groups, y's effect on x."""
    analysis, data, notes = _prepared(request, [x, y])
    as_term = analysis.test.takes_covariates
    (hypothesis,) = hypotheses_of(*data, block=request.block, as_term=as_term)
    result = analysis.result(hypothesis)
    return Answer(_with_notes(result, notes), data, analysis, [hypothesis])


def analyse_model(request: Request, data: Dataset) -> Answer[ModelResult]:
    """Test each term of the request's formula."""
    analysis, (data,), notes = _prepared(request, [data])
    formula, sequential = request.formula, request.sequential
    hypotheses = hypotheses_of(data, formula=formula, sequential=sequential, block=request.block)
    result = analysis.model_result(hypotheses, formula, sequential)
    return Answer(_with_notes(result, notes), [data], analysis, hypotheses)


def _with_notes[Result: (TestResult, ModelResult)](
    result: Result, notes: tuple[str, ...]
) -> Result:
    return replace(result, notes=result.notes + notes) if notes else result


def _prepared(
    request: Request, data: Sequence[Dataset]
) -> tuple[Analysis, list[Dataset], tuple[str, ...]]:
    """The analysis, the checked data after any `totals` and `transform`, and notes on them."""
    test = _test_of(request, data)
    permutations = request.permutations
    if permutations is not None:
        permutations = _PERMUTATIONS.parse("permutations", permutations)
    if test.normalisation and data[0].distances:
        raise InputError(f"{test.normalisation} needs the counts, and there are only distances.")
    (x, *others), notes = check(test, *data, block=request.block)
    if test.normalisation:
        test.normalisation.check(x.values, x.source)
        x = replace(x, values=test.normalisation.apply(x.values, generator(request.seed)))
    return Analysis(test, permutations, request.seed, _check_memory), [x, *others], notes


def _test_of(request: Request, data: Sequence[Dataset]) -> Test:
    """The requested test with its options, if it suits the problem."""
    entry = request.entry()
    values = entry.parse(_with_metrics(entry, request.options, data))
    test = entry.build(**values)
    problem = "independence" if data[1:] else "two_sample"
    is_term = test.takes_covariates and (data[0].reading.adjust or data[0].reading.outcome)
    if problem not in entry.problems and not (is_term or request.formula):
        raise InputError(f"{entry.name} is not a test of the {problem.replace('_', '-')} problem.")
    refuse_unused(entry, {key: [value] for key, value in values.items()}, [test])
    if test.needs().log_ratios:
        raise InputError(f"{entry.name} needs the true densities, which only a simulation has.")
    return test


def _with_metrics(
    entry: Entry[Test], given: Mapping[str, Any], data: Sequence[Dataset]
) -> dict[str, Any]:
    """The options, with metrics that fit the data. A distance matrix serves as any metric."""
    options = dict(given)
    if not options:
        return options
    said = {key: plain(str(options.get(key, ""))) for key in ("metric", "y_metric")}
    of_x_alone = said["metric"] in METRICS and not METRICS[said["metric"]].additive
    if data[0].reading.outcome and of_x_alone and "y_metric" in entry.options:
        options["y_metric"] = said["y_metric"] = said["y_metric"] or "euclidean"
    is_shared = not said["y_metric"] and "independence" in entry.problems
    users = {"metric": data if is_shared else data[:1], "y_metric": data[1:]}
    for key, name in said.items():
        distances = [each.distances for each in users[key]]
        if name == PRECOMPUTED and distances:
            if not any(distances):
                source = users[key][0].source
                raise InputError(f"{key} is precomputed, but {source} holds no distances.")
            del options[key]
        elif name in METRICS and distances and all(distances):
            raise InputError(f"{users[key][0].source} holds distances already. Remove {key}.")
    return options


def _check_memory(test: Test, design: Design, d: int, permutations: int) -> None:
    needed = memory.bytes_of_test(test, design, d, permutations)
    if needed > memory.PROCESS_BYTES:
        memory.refuse_excess(f"{test.name} on these data", needed, machine.room())
