"""Findings as a tidy table."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hdpower.config.study import Row, Study
from hdpower.core.expressions import ratio_rule
from hdpower.engine.findings import Finding, Solution, TrialResults
from hdpower.families.family import DIVERGENCE_KEYS
from hdpower.results.frame import LABELS, PER_TRIAL, RULE, Line, Results, roles_of
from hdpower.results.privacy import without_folders

_SIZES = ("n", "m", "d", "divergence")
_TEST = ("statistic", "kernel", "bandwidth", "estimator")
_DIGITS = 10  # Later digits are rounding error, which differs between CPUs.


def tabulate(kind: str, study: Study, findings: Sequence[Finding]) -> Results:
    """A line for each finding: its family's parameters, its sizes, its test and its results."""
    rows = [finding.row for finding in findings]
    results = [_rounded(finding.cells(), _DIGITS) for finding in findings]
    measured = _keys([*results, PER_TRIAL] if kind == "trials" else results)
    taken = {"family", *_SIZES, *_TEST, *LABELS, *measured}
    families = [_renamed(row.cell.family.settings(), taken, "family_") for row in rows]
    taken = (taken | set(_keys(families))) - set(_TEST)
    tests = [_renamed(row.test.settings(), taken, "test_") for row in rows]
    rules = [_rules(row, taken) for row in rows]
    lines = []
    for k, (row, finding) in enumerate(zip(rows, findings, strict=True)):
        family, size = row.cell.family, row.cell.size
        cells = {"family": family.name, **families[k], **vars(size)}
        cells |= {"divergence": _rounded(family.divergence(size.d), _DIGITS)}
        cells |= {"statistic": row.test.name, **tests[k], **rules[k]}
        cells |= {"label": row.label or None, "alternative": row.alternative_label or None}
        notes = {key: _rounded(note, 6) for key, note in finding.notes().items() if note}
        # Twelve digits hide the rounding of an effect that was solved for.
        lines.append(Line(_rounded(cells, 12) | results[k], notes, _per_trial(finding)))
    labels = [key for key in LABELS if any(line.text(key) for line in lines)]
    columns = _keys([["family"], *families, _SIZES, _TEST, *tests, labels, *rules, measured])
    lines = without_folders(lines)
    roles = roles_of(columns, measured, lines)
    return Results(kind, roles, tuple(lines), study.title, study.figure)


def with_solved_rules(
    solutions: Sequence[Solution], asked: Sequence[Row], solved: frozenset[str]
) -> list[Solution]:
    """The solutions, with rules for what moved with the answer from the rows that were `asked`."""
    is_even = all(start.cell.size.m == start.cell.size.n for start in asked)
    moved = {*solved, *DIVERGENCE_KEYS.values()} if "divergence" in solved else solved
    ruled = []
    for solution, start in zip(solutions, asked, strict=True):
        row = solution.row.out_of_step(moved)
        key = solution.solved_for
        rules = {name: rule for name, rule in row.rules if name != key}
        if key in DIVERGENCE_KEYS.values():
            rules |= {name: key for name in row.cell.family.settings() if name in solved}
        elif key == "n" and not is_even and not start.m_of_n:
            rules["m"] = ratio_rule(start.cell.size.n, start.cell.size.m)
        row = dataclasses.replace(row, rules=tuple(rules.items()))
        ruled.append(dataclasses.replace(solution, row=row))
    return ruled


def _per_trial(finding: Finding) -> dict[str, Sequence[float]]:
    if not isinstance(finding, TrialResults):
        return {}
    values, pvalues = (
        tuple(float(f"{value:.{_DIGITS}g}") for value in column.tolist())
        for column in (finding.values, finding.pvalues)
    )
    return {"trial": tuple(range(len(values))), "value": values, "pvalue": pvalues}


def _rules(row: Row, taken: set[str]) -> dict[str, str]:
    divergences = set(DIVERGENCE_KEYS.values()) - set(row.cell.family.settings())
    rules = {"divergence" if key in divergences else key: rule for key, rule in row.rules}
    rules |= _renamed(dict(row.test_rules), taken, "test_")
    return {key + RULE: rule for key, rule in rules.items()}


def _rounded(value: Any, digits: int) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item, digits) for item in value]
    if isinstance(value, float):
        return None if math.isnan(value) else float(f"{value:.{digits}g}")
    return value


def _keys(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(key for group in groups for key in group))


def _renamed(settings: Mapping[str, Any], taken: set[str], prefix: str) -> dict[str, Any]:
    """The settings, with a prefix for each name that another column has taken."""
    return {prefix + key if key in taken else key: value for key, value in settings.items()}
