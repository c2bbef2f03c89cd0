"""Many comparisons of two groups each, with a correction for their number."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.datasets.dataset import Dataset
from hdpower.errors import InputError, quote, suggest
from hdpower.hypotheses.analysis import Analysis, concluded
from hdpower.hypotheses.hypothesis import Hypothesis, groups_of, hypotheses_of
from hdpower.hypotheses.result import Comparison, TestResult


def holm(pvalues: Sequence[float]) -> Floats:
    """The k-th smallest of m p-values becomes max over j ≤ k of (m − j + 1) p_j, and at most 1.

    Reference: Holm (1979), "A simple sequentially rejective multiple test procedure".

    >>> holm([0.01, 0.04, 0.03]).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(pvalues)
    raised = np.maximum.accumulate(np.take(pvalues, order) * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(raised, 1)[np.argsort(order)])


def benjamini_hochberg(pvalues: Sequence[float]) -> Floats:
    """The k-th smallest of m p-values becomes min over j ≥ k of m p_j / j.

    Reference: Benjamini and Hochberg (1995), "Controlling the false discovery rate".

    >>> benjamini_hochberg([0.01, 0.04, 0.03]).tolist()
    [0.03, 0.04, 0.04]
    """
    order = np.argsort(pvalues)[::-1]
    scaled = np.take(pvalues, order) * (len(order) / np.arange(len(order), 0, -1))
    return np.asarray(np.minimum.accumulate(scaled)[np.argsort(order)])


CORRECTIONS: dict[str, Callable[[Sequence[float]], Floats]] = {
    "holm": holm,
    "bh": benjamini_hochberg,
}


def screen(
    analysis: Analysis, data: Dataset, control: str | None, correction: str, block: Any
) -> tuple[TestResult, Hypothesis]:
    """Compare each group with the control or else with every other, each pair on its own rows.

    The result's own p-value is that of all groups together. With a control, or a test that takes
    only two groups, it is the best pair's after correction. Its hypothesis is returned too.
    """
    labels, groups = groups_of(data)
    if control is not None and control not in labels:
        raise InputError(f"control: there is no group {quote(control)}. {suggest(control, labels)}")
    if control is None:
        pairs = list(itertools.combinations(sorted(labels), 2))
    else:
        pairs = [(label, control) for label in sorted(labels) if label != control]

    def hypothesis_of(pair: tuple[str, str]) -> Hypothesis:
        rows = np.flatnonzero(np.isin(groups, [labels.index(label) for label in pair]))
        return hypotheses_of(data.take(rows), block=block)[0]

    def result_of(pair: tuple[str, str]) -> TestResult:
        try:
            return analysis.result(hypothesis_of(pair), len(pairs))
        except InputError as error:  # One group that is too small must not stop hundreds.
            refusals[pair] = f"{pair[0]} against {pair[1]}: {error}"
            return TestResult(math.nan, 1.0, 0, False, {}, None)

    overall = None
    refusals: dict[tuple[str, str], str] = {}
    if control is None and len(labels) <= analysis.test.most_groups:
        (hypothesis,) = hypotheses_of(data, block=block)
        overall = analysis.result(hypothesis)
    results = list(map(result_of, pairs))
    correct = CORRECTIONS[correction]
    adjusted = correct([result.pvalue for result in results])
    if overall is None:
        tested = [k for k, pair in enumerate(pairs) if pair not in refusals]
        if not tested:
            raise InputError(refusals[pairs[0]])
        best = min(tested, key=lambda k: (results[k].pvalue, -results[k].statistic))
        hypothesis = hypothesis_of(pairs[best])
        note = f"{analysis.test.name} takes two groups, so this is the best pair, after correction."
        overall = replace(_corrected(results, best, correct), notes=() if control else (note,))
    rows = tuple(
        Comparison(
            *pair,
            statistic=result.statistic,
            pvalue=result.pvalue,
            adjusted=corrected,
            r2=result.r2,
            permutations=result.permutations,
            location_pvalue=result.location_pvalue,
            spread_pvalue=result.spread_pvalue,
        )
        for pair, result, corrected in zip(pairs, results, adjusted.tolist(), strict=True)
    )
    # One note of each kind stands for all the pairs.
    kinds = {note[:15]: note for result in results[::-1] for note in result.notes}
    notes = [f"for some pairs {note}" for note in kinds.values() if note not in overall.notes]
    if refusals:
        notes.append(
            f"there is no test for {len(refusals):,} of the {len(pairs):,} pairs, whose p-value "
            f"is given as 1. The first is {next(iter(refusals.values()))}"
        )
    return replace(
        overall, pairwise=rows, correction=correction, notes=(*overall.notes, *notes)
    ), hypothesis


def _corrected(
    results: Sequence[TestResult], chosen: int, correct: Callable[[Sequence[float]], Floats]
) -> TestResult:
    """One of the results, with each of its p-values corrected among all of their kind."""
    corrected: dict[str, Any] = {}
    for name in ("pvalue", "location_pvalue", "spread_pvalue"):
        if getattr(results[chosen], name) is not None:
            pvalues = [getattr(result, name) or 1.0 for result in results]
            corrected[name] = float(correct(pvalues)[chosen])
    return concluded(replace(results[chosen], **corrected))
