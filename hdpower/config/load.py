"""Expand a config into the rows of a study, and refuse any that cannot run."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

from hdpower.config.document import Config, Document, read_document
from hdpower.config.expansion import SOME_N, Grid, rows_of
from hdpower.config.sections import Section, read_sections
from hdpower.config.settings import read_decisions, read_single, read_sizes, top_level
from hdpower.config.study import Row, Study
from hdpower.config.sweeps import MOST_ROWS, SIZES, Sweeps, combinations, count_of, read_sweep
from hdpower.core.rule import rejection_limit
from hdpower.core.test import Test
from hdpower.errors import InputError, quote, suggest
from hdpower.families.family import Family, Size
from hdpower.options import Option, Text, plain
from hdpower.plugins.declare import registries

_PATHS = Option([], Text("a path"))
_DECISIONS = {"power": ("level", "permutations"), "trials": ("permutations",), "statistic": ()}
"""The settings that bear on each measure."""
_MOST_LINES = 2_000_000


def load_study(config: Config, overrides: Sequence[str] = (), any_n: bool | None = False) -> Study:
    """Validate a config. With `any_n`, n is yet to be found, so it may be absent or too large.

    With None, that holds only of an alternative that has no n.
    """
    document = read_document(config, overrides)
    given = top_level(document)
    single = read_single(document, given)
    sizes = read_sizes(document, (), given)
    decisions = read_decisions(document, given)
    paths = read_sweep(document, (), "plugins", _PATHS, given.get("plugins") or "")
    plugins = [path for path in dict.fromkeys(paths) if path]
    written = _read_grids(document, given, plugins)
    measure = single["measure"]
    in_use = {key: decisions[key] for key in _DECISIONS[measure]}

    grids = [_with_sizes(grid, sizes) for grid in written]
    with document.at():
        together = _together(single["together"] or (), grids)
        if any_n is False and not all("n" in grid.alternative.sweeps for grid in grids):
            raise InputError("n: missing. Add the sample size, as in `n: 100`.")
        steps = _steps(grids, together, count_of(in_use))

    common = {"relabel": single["relabel"], "per_trial": measure == "trials"}
    rows: dict[Any, Row] = {}
    test_name = functools.cache(_test_name)
    for grid, own_steps in zip(grids, steps, strict=True):
        n_is_open = any_n or "n" not in grid.alternative.sweeps
        with document.at(*grid.alternative.where):
            for row in _among_rivals(list(rows_of(document, own_steps, single["seed"]))):
                own = {k: v for k, v in in_use.items() if k == "level" or row.test.permutes}
                for decision in combinations(own):
                    complete = dataclasses.replace(row, **decision, **common)
                    rows.setdefault((_name(complete), test_name(row.test)), complete)
                some_n = row.cell.family.least_n(max(SOME_N, row.test.fewest_rows(row.cell.size.d)))
                complete.check(Size(some_n, some_n, row.cell.size.d) if n_is_open else None)
    with document.at():
        if measure == "power" and any(row.test.permutes for row in rows.values()):
            _refuse_few_permutations(decisions, "permutations" in given)
        if measure == "trials" and (lines := len(rows) * single["trials"]) > _MOST_LINES:
            raise InputError(
                f"trials: the table would have {lines:,} rows, and the limit is {_MOST_LINES:,}.",
                "trials",
            )

    alternatives = [
        grid.alternative.resolved("family")
        | {"tests": [test.resolved("statistic") for test in grid.tests]}
        for grid in written
    ]
    return Study(
        path=document.path,
        title=single["title"],
        figure=single["figure"],
        measure=measure,
        trials=single["trials"],
        precision=single["precision"],
        rows=tuple(rows.values()),
        resolved={key: value for key, value in single.items() if value is not None}
        | {**sizes, **decisions, "plugins": plugins, "alternative": alternatives},
    )


def gives_n(study: Study) -> bool:
    """Whether the config itself has an n for every alternative."""
    return "n" in study.resolved or all("n" in each for each in study.resolved["alternative"])


def _read_grids(document: Document, given: dict[str, Any], plugins: Sequence[str]) -> list[Grid]:
    """Each alternative with its tests, and only its own sizes."""
    with document.at("plugins"):
        families, statistics = registries(document.folder / path for path in plugins)
    grids = []
    least_rows = 0
    for section in read_sections(document, ("alternative",), given.get("alternative"), families):
        where = (*section.where, "tests") if section.tests else ("tests",)
        tests = []
        for test in read_sections(document, where, section.tests or given.get("tests"), statistics):
            with document.at(*test.where):
                _refuse_misfit(test, section)
                least_rows += max(map(len, [*section.sweeps.values(), *test.sweeps.values(), [0]]))
                _refuse_large_grid(least_rows)
            tests.append(test)
        grids.append(Grid(section, tests))
    for key in ("tests", "n", "m", "d"):
        sections = [grid.alternative for grid in grids]
        if given.get(key) and all(s.tests if key == "tests" else key in s.sweeps for s in sections):
            with document.at(key):
                raise InputError(f"{key}: unused, since every alternative has its own. Remove it.")
    return grids


def _with_sizes(grid: Grid, sizes: Sweeps) -> Grid:
    """The grid with the sizes at the top of the config, where it has none of its own.

    The sizes come last, so that they change fastest from row to row.
    """
    given = {**sizes, **grid.alternative.sweeps}
    settings = {key: values for key, values in given.items() if key not in SIZES}
    sweeps = settings | {key: given[key] for key in SIZES if key in given}
    return Grid(dataclasses.replace(grid.alternative, sweeps=sweeps), grid.tests)


def _refuse_misfit(test: Section[Test], family: Section[Family]) -> None:
    if family.problem not in test.entry.problems:
        paired = family.problem == "independence"
        raise InputError(
            f"statistic: {test.entry.name} does not fit {family.entry.name}, which poses "
            f"{'an independence' if paired else 'a two-sample'} problem. "
            f"Use {'dcor or hsic' if paired else 'mmd or energy'}, say.",
            "statistic",
        )


def _together(written: Sequence[str], grids: Sequence[Grid]) -> list[str]:
    """The plain keys under `together`, each of which some section gives."""
    sections: list[Section[Any]] = [s for grid in grids for s in (grid.alternative, *grid.tests)]
    known = {plain(key): None for section in sections for key in section.sweeps}
    for key in written:
        if plain(key) not in known:
            raise InputError(
                f"together: {quote(key)} is not given here as n, m, d or a setting of an "
                f"alternative or a test. {suggest(key, known)}",
                "together",
            )
    keys = list(dict.fromkeys(map(plain, written)))
    if len(keys) == 1:
        raise InputError("together: name at least two settings, as in [n, shift].", "together")
    return keys


def _steps(grids: Sequence[Grid], together: Sequence[str], levels: int) -> list[list[Grid]]:
    """The steps of each grid. The rows are counted here, before any is built."""
    steps: list[list[Grid]] = [[] for _ in grids]
    total = 0
    for grid, own in zip(grids, steps, strict=True):
        for step in grid.steps(together):
            _refuse_large_grid(total := total + levels * step.size)
            own.append(step)
    return steps


def _refuse_large_grid(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"the sweeps multiply to {rows:,} rows or more, and the limit is {MOST_ROWS:,}. "
            "Shorten a list, or split the study."
        )


def _among_rivals(rows: list[Row]) -> list[Row]:
    """The rows of one alternative, with an estimated family told which tests it compares."""
    if not rows[0].cell.family.is_estimated:
        return rows
    tests = list(dict.fromkeys(row.test for row in rows))
    cells = (dataclasses.replace(row.cell, family=row.cell.family.among(tests)) for row in rows)
    return [dataclasses.replace(row, cell=cell) for row, cell in zip(rows, cells, strict=True)]


def _name(row: Row) -> tuple[Any, ...]:
    """What tells a row from all others of its test. A row that a config names twice is one row."""
    cell = row.cell.name, row.cell.family.fingerprint(), row.alternative_label, row.rules
    return cell, row.label, row.test_rules, row.level, row.permutations


def _test_name(test: Test) -> str:
    return f"{test.name} {test.settings()}"


def _refuse_few_permutations(decisions: Sweeps, are_given: bool) -> None:
    level, count = min(decisions["level"]), min(decisions["permutations"])
    if rejection_limit(level, count) < 0:
        needed = math.ceil(min(1 / level, 1e30)) - 1
        raise InputError(
            f"with {count} permutations p is at least 1/{count + 1}, so no test can reject at "
            f"level {level:g}. Use at least {needed} permutations.",
            "permutations" if are_given else "level",
        )
