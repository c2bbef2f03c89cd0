"""Refuse a study that cannot run, and describe one that can."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from hdpower.config.document import Config
from hdpower.config.load import gives_n, load_study
from hdpower.config.study import Cell, Row, Study
from hdpower.engine import first_trials, machine, memory
from hdpower.engine.findings import Finding, Solution
from hdpower.engine.tabulation import tabulate, with_solved_rules
from hdpower.errors import InputError
from hdpower.families.family import DIVERGENCE_KEYS

_MOST_LINES = 200


def check(configs: Sequence[Config], overrides: Sequence[str] = ()) -> str:
    """Refuse what `run` would. Return each config's grid, divergences, fairness and memory."""
    studies = [load_study(config, overrides, any_n=None) for config in configs]
    room = machine.room()
    refuse_unrunnable(studies, room)
    for study in studies:
        refuse_undrawable(study, study.rows)
        if study.trials:
            first_trials.check_plugins(study.rows)
    return "\n\n".join("\n".join(_describe(study, room)) for study in studies)


def refuse_unrunnable(studies: Sequence[Study], room: float) -> None:
    """Raise an InputError if studies share a folder, outgrow the memory or draw unfit values."""
    by_folder: dict[str, Study] = {}
    for study in studies:
        if (first := by_folder.setdefault(study.name.casefold(), study)) is not study:
            raise InputError(
                f"{first.path} and {study.path} would both write the folder {study.name!r}. "
                "Rename one of them."
            )
        if not study.trials:
            continue
        try:
            row = max(study.rows, key=memory.bytes_of_row)
            memory.refuse_excess(f"{row.test.name} on {row.cell}", memory.bytes_of_row(row), room)
            first_trials.check_values(study.rows, study.trials)
        except InputError as error:
            raise InputError(f"{study.path or 'config'}: {error}") from None


def refuse_undrawable(
    study: Study, rows: Sequence[Row], solved_for: str = "", solved: frozenset[str] = frozenset()
) -> None:
    """Raise an InputError if no figure would hold these rows. `solved` is as in a Job."""
    if study.figure == "none":
        return
    from hdpower.report.panels import arrange, refuse_crowd

    if solved_for:
        unsolved = [Solution(row, solved_for, math.nan, "reached") for row in rows]
        blank = tabulate("solve", study, with_solved_rules(unsolved, rows, solved))
    else:
        blank = tabulate(study.measure, study, list(map(Finding, rows)))
    advice = "Shorten a sweep or, for the table alone, set `figure: none`."
    refuse_crowd(arrange(blank), study.path or "config", advice)


def cautions(rows: Iterable[Row]) -> list[str]:
    """A sentence for each test whose p-value is in use on too small a sample."""
    inexact = (r for r in rows if not r.test.is_exact and (r.level or r.per_trial))
    return list(dict.fromkeys(own for r in inexact for own in r.test.cautions(r.cell.design)))


def _describe(study: Study, room: float) -> Iterator[str]:
    any_n = not gives_n(study)
    cells = list({id(row.cell): row.cell for row in study.rows}.values())
    title = f" ({study.title})" if study.title else ""
    trials = f"up to {study.trials:,}" if study.precision else f"{study.trials:,}"
    yield f"{study.path or 'config'}: valid{title}"
    yield f"  grid:   {len(study.rows):,} rows in {len(cells):,} cells, {trials} trials each"
    if any_n:
        yield "  n:      not given, which only `hdpower solve --for n` allows"
    for key in "d" if any_n else "nmd":
        values = dict.fromkeys(f"{getattr(cell.size, key)}" for cell in cells)
        yield f"  {key}:      {_some(list(values))}"
    tests = dict.fromkeys(
        _named(row.test.name, row.test.settings() | dict(row.test_rules)) for row in study.rows
    )
    yield "  tests:  " + _some(list(tests), "\n          ")
    needed = memory.in_words(max(map(memory.bytes_of_row, study.rows)))
    yield f"  memory: about {needed} for each worker, of {memory.in_words(room)} free"
    if not any_n:
        yield from (f"  note:   {caution}" for caution in cautions(study.rows))
    blocks = dict.fromkeys(tuple(_fairness(series)) for series in _along_d(study))
    lines = list(itertools.chain.from_iterable(blocks))
    yield from lines[:_MOST_LINES]
    if len(lines) > _MOST_LINES:
        yield f"  ... and {len(lines) - _MOST_LINES:,} more lines"


def _some(items: list[str], separator: str = ", ") -> str:
    return separator.join(items if len(items) <= 30 else [*items[:30], "..."])


def _named(name: str, settings: dict[str, object]) -> str:
    listed = ", ".join(f"{key}={value}" for key, value in settings.items())
    return f"{name} ({listed})" if listed else name


def _along_d(study: Study) -> Iterator[list[Cell]]:
    """The cells that differ only in d, and in what goes with it."""
    series: dict[str, dict[int, Cell]] = {}
    for row in study.rows:
        cell, ruled = row.cell, dict(row.rules)
        moving = {"d", "m", "n", *ruled} if "d" in ruled else {"d", "m", *ruled}
        held = {key: value for key, value in cell.settings().items() if key not in moving}
        name = repr((cell.family.name, row.alternative_label, held, ruled))
        series.setdefault(name, {})[cell.size.d] = cell
    return (list(cells.values()) for cells in series.values())


def _fairness(series: list[Cell]) -> Iterator[str]:
    settings = [cell.family.settings() for cell in series]
    fixed = {k: v for k, v in settings[0].items() if all(other[k] == v for other in settings)}
    name = DIVERGENCE_KEYS[series[0].problem].upper()
    found = [cell.family.divergence(cell.size.d) for cell in series]
    known = [value for value in found if value is not None]
    if len(known) < len(found):
        verdict = "its divergence is not known, so neither is its fairness"
    elif not any(known):
        verdict = "no effect, so this checks the size"
    elif len(series) == 1:
        verdict = "one d only, so fairness does not arise"
    elif math.isclose(min(known), max(known), rel_tol=1e-9):
        verdict = f"fair: {name} is constant in d"
    else:
        verdict = f"NOT fair: {name} changes with d"
    yield f"  {_named(series[0].family.name, fixed)}: {verdict}"
    for cell, own, value in zip(series, settings, found, strict=True):
        if value is None:
            continue
        solved = "".join(f"  {key} = {own[key]:.6g}" for key in own if key not in fixed)
        yield f"    d = {cell.size.d:<13,} {name} = {value:.6g}{solved}"
