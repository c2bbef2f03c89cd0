"""Findings as a tidy table."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hdpower.config.study import Row, Study
from hdpower.engine.findings import TrialResults
from hdpower.families.family import DIVERGENCE_KEYS
from hdpower.results.frame import LABELS, PER_TRIAL, RULE, Line, Results, roles_of
from hdpower.results.migration import ratio_rule
from hdpower.results.privacy import without_folders

_SIZES = ("n", "m", "d", "divergence")
_TEST = ("statistic", "kernel", "bandwidth", "estimator")
_NOTES = ("curve", "methods", "paired", "stopped")
"""What a finding may hold that is not a cell."""
_DIGITS = 10  # Later digits are rounding error, which differs between CPUs.


def tabulate(kind: str, study: Study, findings: Sequence[Any]) -> Results:
    """A line for each finding: its family's parameters, its sizes, its test and its results."""
    measured = [key for key in _keys(found for _, found in findings) if key not in _NOTES]
    if kind == "trials":
        measured += PER_TRIAL
    taken = {"family", *_SIZES, *_TEST, *LABELS, *measured}
    families = [_apart(row.cell.family.settings(), taken, "family_") for row, _ in findings]
    taken = (taken | set(_keys(families))) - set(_TEST)
    tests = [_apart(row.test.settings(), taken, "test_") for row, _ in findings]
    rules = [
        _rules(row)
        | {key + RULE: rule for key, rule in _apart(dict(row.test_rules), taken, "test_").items()}
        for row, _ in findings
    ]
    lines = []
    for finding, family, test, own in zip(findings, families, tests, rules, strict=True):
        row, found = finding
        cells = {"family": row.cell.family.name, **family, **dataclasses.asdict(row.cell.size)}
        cells |= {"divergence": _rounded(row.cell.family.divergence(row.cell.size.d), _DIGITS)}
        cells |= {"statistic": row.test.name, **test, **own}
        cells |= {"label": row.label or None, "alternative": row.alternative_label or None}
        # Twelve digits hide the rounding of an effect that was solved for.
        cells = {key: _rounded(value, 12) for key, value in cells.items()} | _results(found)
        notes = {key: _rounded(found[key], 6) for key in _NOTES if found.get(key)}
        cells = {key: cell for key, cell in cells.items() if key not in _NOTES}
        lines.append(Line(cells, notes, _per_trial(finding)))
    labels = [key for key in LABELS if any(line.text(key) for line in lines)]
    columns = _keys([["family"], *families, _SIZES, _TEST, *tests, labels, *rules, measured])
    lines = without_folders(lines)
    return Results(
        kind, roles_of(columns, measured, lines), tuple(lines), study.title, study.figure
    )


def with_solved_rules(
    findings: Sequence[Any], asked: Sequence[Row], solved: frozenset[str]
) -> list[Any]:
    """Findings of `solve`, with rules for what moved with the answer from the rows `asked`."""
    is_even = all(start.cell.size.m == start.cell.size.n for start in asked)
    ruled = []
    for (row, found), start in zip(findings, asked, strict=True):
        key, rules = found["solved_for"], dict(row.rules)
        rules.pop(key, None)
        if key in DIVERGENCE_KEYS.values():
            rules |= {name: key for name in row.cell.family.settings() if name in solved}
        elif key == "n" and not is_even and not start.m_of_n:
            rules.setdefault("m", ratio_rule(start.cell.size.n, start.cell.size.m))
        ruled.append((dataclasses.replace(row, rules=tuple(rules.items())), found))
    return ruled


def _per_trial(finding: Any) -> dict[str, Sequence[float]]:
    if not isinstance(finding, TrialResults):
        return {}
    values, pvalues = (
        tuple(float(f"{value:.{_DIGITS}g}") for value in column.tolist())
        for column in (finding.values, finding.pvalues)
    )
    return {"trial": tuple(range(len(values))), "value": values, "pvalue": pvalues}


def _rules(row: Row) -> dict[str, str]:
    divergences = set(DIVERGENCE_KEYS.values()) - set(row.cell.family.settings())
    return {("divergence" if key in divergences else key) + RULE: rule for key, rule in row.rules}


def _results(found: Mapping[str, Any]) -> dict[str, Any]:
    cells = {key: _rounded(value, _DIGITS) for key, value in found.items()}
    if cells.get("permutations") == 0:  # as for a test with its own p-value
        cells["permutations"] = None
    if isinstance(count := cells.get("rejections"), float) and count.is_integer():
        cells["rejections"] = int(count)
    return cells


def _rounded(value: Any, digits: int) -> Any:
    if isinstance(value, list | tuple):
        return [_rounded(item, digits) for item in value]
    if isinstance(value, float):
        return None if math.isnan(value) else float(f"{value:.{digits}g}")
    return value


def _keys(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(key for group in groups for key in group))


def _apart(settings: Mapping[str, Any], taken: set[str], prefix: str) -> dict[str, Any]:
    """A plug-in's settings may have any names, but each column needs its own."""
    return {prefix * (key in taken) + key: value for key, value in settings.items()}
