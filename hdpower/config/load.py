"""Expand a config into the rows of a study, and refuse any that cannot run."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from hdpower.config.document import Config, Document, read_document
from hdpower.config.expansion import SOME_N, points
from hdpower.config.sections import Section, sections, statistics_of
from hdpower.config.settings import (
    SINGLE,
    SWEPT,
    enough_trials,
    refuse_large_grid,
    sweep,
    top_level,
)
from hdpower.config.study import Row, Study
from hdpower.core.rule import rejection_limit
from hdpower.core.test import Test
from hdpower.errors import InputError
from hdpower.families.family import Family, Size
from hdpower.options import Option, Text
from hdpower.plugins.declare import registries
from hdpower.registry import Registry

_MOST_VALUES_KEPT = 10**6


def load_study(config: Config, overrides: Sequence[str] = (), any_n: bool | None = False) -> Study:
    """Validate a config. With `any_n`, n is yet to be found, so it may be absent or too large.

    With None, that holds only of an alternative that has no n.
    """
    document = read_document(config, overrides)
    given = top_level(document)
    single, swept = _single(document, given), _swept(document, given)
    plugins = sweep(document, (), "plugins", Option([], Text("a path")), given.get("plugins") or "")
    with document.at("plugins"):
        families, statistics = registries(document.folder / path for path in plugins if path)
    power = single["measure"] == "power"
    levels, counts = (swept["level"], swept["permutations"]) if power else ([None], [0])
    plan = _plan(document, given, families, statistics, swept, len(levels) * len(counts))
    rows: dict[Any, Row] = {}
    for section, tests in plan:
        fitting = _fitting(document, tests, section)
        if power and any(test.permutes for test, _ in fitting.values()):
            _refuse_few_permutations(document, swept, "permutations" in given)
        has_n = "n" in swept or "n" in section.sizes
        if any_n is False and not has_n:
            with document.at():
                raise InputError("n: missing. Add the sample size, as in `n: 100`.")
        with document.at(*section.where):
            for point in points(document, section, swept, single["seed"]):
                cell, of_cell = point.cell, (single["relabel"], point.rules, point.m_of_n)
                cell_key = str(cell), cell.family.fingerprint(), section.label, point.rules
                for test_key, (written, label) in fitting.items():
                    own, test = cell.suited_to(written)
                    for level, count in itertools.product(levels, counts if test.permutes else [0]):
                        row = Row(own, test, level, count, section.label, label, *of_cell)
                        rows.setdefault((cell_key, test_key, level, count), row)
                    row.check(Size(SOME_N, SOME_N, cell.size.d) if any_n or not has_n else None)
    resolved = [
        section.resolved("family") | {"tests": [test.resolved("statistic") for test in tests]}
        for section, tests in plan
    ]
    return Study(
        path=document.path,
        title=single["title"],
        figure=single["figure"],
        measure=single["measure"],
        trials=single["trials"],
        precision=single["precision"],
        rows=tuple(rows.values()),
        resolved={key: value for key, value in single.items() if value is not None}
        | swept
        | {"plugins": [path for path in plugins if path], "alternative": resolved},
    )


def gives_n(study: Study) -> bool:
    """Whether the config itself has an n for every alternative."""
    return "n" in study.resolved or all("n" in each for each in study.resolved["alternative"])


def _single(document: Document, given: dict[str, Any]) -> dict[str, Any]:
    with document.at():
        single = {
            key: option.parse(key, given[key]) if key in given else option.default
            for key, option in SINGLE.items()
        }
        if single["precision"] and "trials" not in given:
            single["trials"] = enough_trials(single["precision"])
        if single["measure"] == "power" and single["trials"] == 0:
            raise InputError("trials: power needs at least 1 trial.", "trials")
        if single["measure"] == "statistic" and single["precision"]:
            raise InputError("precision applies to power only. Remove it.", "precision")
        if single["measure"] == "statistic" and single["trials"] > _MOST_VALUES_KEPT:
            raise InputError(f"trials: a statistic takes at most {_MOST_VALUES_KEPT:,}.", "trials")
    return single


def _swept(document: Document, given: dict[str, Any]) -> dict[str, list[Any]]:
    return {
        key: sweep(document, (), key, option, given.get(key, option.default), key in "nmd")
        for key, option in SWEPT.items()
        if key in given or option.default
    }


def _refuse_few_permutations(document: Document, swept: dict[str, list[Any]], given: bool) -> None:
    level, count = min(swept["level"]), min(swept["permutations"])
    if rejection_limit(level, count) < 0:
        needed = math.ceil(min(1 / level, 1e30)) - 1
        with document.at():
            raise InputError(
                f"with {count} permutations p is at least 1/{count + 1}, so no test can reject at "
                f"level {level:g}. Use at least {needed} permutations.",
                "permutations" if given else "level",
            )


def _plan(
    document: Document,
    given: dict[str, Any],
    families: Registry[Family],
    statistics: Registry[Test],
    swept: dict[str, list[Any]],
    decisions: int,
) -> list[tuple[Section[Family], list[Section[Test]]]]:
    """Each alternative with its tests. The rows are counted here, before any is built."""
    plan, total = [], 0
    for section in sections(document, ("alternative",), given.get("alternative"), families):
        where = (*section.where, "tests") if section.tests else ("tests",)
        tests, sizes = [], swept | section.sizes
        per_test = decisions * math.prod(len(sizes[key]) for key in "nmd" if key in sizes)
        for test in sections(document, where, section.tests or given.get("tests"), statistics):
            tests.append(test)
            total += per_test * section.size * test.size
            with document.at(*section.where):
                refuse_large_grid(total)
        plan.append((section, tests))
    for key in ("tests", *"nmd"):
        owns = (section.tests if key == "tests" else key in section.sizes for section, _ in plan)
        if given.get(key) and all(owns):
            with document.at(key):
                raise InputError(f"{key}: unused, since every alternative has its own. Remove it.")
    return plan


def _fitting(
    document: Document, tests: list[Section[Test]], family: Section[Family]
) -> dict[Any, tuple[Test, str]]:
    """Each distinct test, with its label."""
    problem, distinct = family.problem, dict[Any, tuple[Test, str]]()
    paired = problem == "independence"
    for test in tests:
        with document.at(*test.where):
            if problem not in test.entry.problems:
                raise InputError(
                    f"statistic: {test.entry.name} does not fit {family.entry.name}, which poses "
                    f"{'an independence' if paired else 'a two-sample'} problem. "
                    f"Use {'dcor or hsic' if paired else 'mmd or energy'}, say.",
                    "statistic",
                )
        for statistic in statistics_of(document, test):
            key = statistic.name, repr(statistic.settings()), test.label
            distinct.setdefault(key, (statistic, test.label))
    return distinct
