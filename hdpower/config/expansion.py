"""From one alternative and its tests, as a config gives them, to cells and built tests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hdpower.config.document import Document
from hdpower.config.sections import Section
from hdpower.config.settings import SWEPT
from hdpower.config.study import Cell, Row
from hdpower.config.sweeps import SIZES, Sweeps, combinations, count_of, with_rules_applied
from hdpower.core.bandwidths import Bandwidth
from hdpower.core.expressions import Expression
from hdpower.core.test import Test, refuse_unused
from hdpower.errors import InputError
from hdpower.families.family import DIVERGENCE_KEYS, Family, KnownFamily, Size

SOME_N = 4
"""Stands in for an n that is yet to be found. Every built-in test is defined there."""


@dataclass(frozen=True)
class Grid:
    """An alternative with all of its sizes, and its tests."""

    alternative: Section[Family]
    tests: Sequence[Section[Test]]

    @property
    def size(self) -> int:
        """The number of pairs of a cell and a test."""
        return count_of(self.alternative.sweeps) * sum(count_of(test.sweeps) for test in self.tests)

    def steps(self, together: Sequence[str]) -> Iterator[Grid]:
        """A grid for each position in the lists that advance together."""
        sections: list[Section[Any]] = [self.alternative, *self.tests]
        lengths = {(key, len(own)) for s in sections for key, own in s.lists(together).items()}
        if len({length for _, length in lengths}) > 1:
            counts = " and ".join(f"{key} has {length}" for key, length in sorted(lengths))
            raise InputError(f"together: the lists must be equally long, but {counts}.", "together")
        leader = _leader(self.alternative.lists(together))
        leaders = [leader or _leader(test.lists(together)) for test in self.tests]
        for step in range(max((length for _, length in lengths), default=1)):
            tests = [
                test.at_step(together, step, own)
                for test, own in zip(self.tests, leaders, strict=True)
            ]
            yield Grid(self.alternative.at_step(together, step, leader), tests)


def _leader(lists: Sweeps) -> str | None:
    """The first setting whose values tell the steps apart. Figures take it as an axis."""
    return next((key for key, values in lists.items() if len(set(values)) == len(values)), None)


def rows_of(document: Document, steps: Sequence[Grid], seed: int) -> Iterator[Row]:
    """A row for each cell and test of one alternative, as yet with no level or permutations."""
    alternative = steps[0].alternative
    if alternative.problem == "independence" and "m" in alternative.sweeps:
        raise InputError(f"m: {alternative.entry.name} pairs its n rows, so remove m.", "m")
    files: dict[Any, Any] = {}
    families: dict[Any, Family] = {}
    tests: list[dict[Any, Test]] = [{} for _ in steps[0].tests]
    for grid in steps:
        for given in combinations(grid.alternative.sweeps):
            sizes = _sizes(given)
            settings = {key: value for key, value in given.items() if key not in SIZES}
            values = with_rules_applied(settings, alternative.entry.options, sizes)
            name = (*values.items(), sizes.get("d"))
            if name not in families:
                families[name] = _family(document, alternative, values, sizes.get("d"), files)
            family = families[name]
            sizes["d"] = sizes.get("d") or family.natural_d() or 0
            cell = Cell(family, alternative.problem, Size(**sizes), seed)
            rules = grid.alternative.rules({key: given.get(key) for key in SIZES} | settings)
            if isinstance(family, KnownFamily) and (key := _divergence_key(alternative)):
                rules += ((family.effect_key, key),)
            for section, built in zip(grid.tests, tests, strict=True):
                for written in combinations(section.sweeps):
                    test = _test(document, section, written, sizes, built)
                    yield Row(
                        *cell.suited_to(test),
                        level=None,
                        permutations=0,
                        alternative_label=alternative.label,
                        label=section.label,
                        rules=rules,
                        test_rules=section.rules(written),
                        m_of_n=_m_of_n(given),
                    )
    _refuse_unused_parameters(steps, list(families.values()))
    for k, section in enumerate(steps[0].tests):
        with document.at(*section.where):
            refuse_unused(section.entry, _joined([g.tests[k] for g in steps]), tests[k].values())


def _sizes(given: Mapping[str, Any]) -> dict[str, int]:
    """n, m and any d, as numbers."""
    sizes = {key: given[key] for key in SIZES if key in given}
    if "n" not in sizes:
        sizes["n"] = SOME_N
        if isinstance(sizes.get("m"), Expression):
            sizes["m"] = SOME_N
    if all(isinstance(sizes.get(key), Expression) for key in ("n", "d")):
        raise InputError("n: n may follow d, or d follow n, but not both.", "n")
    for key in ("n", "d", "m"):
        if key in sizes:
            sizes |= with_rules_applied({key: sizes[key]}, SWEPT, _numbers(sizes))
    return {"m": sizes["n"]} | sizes


def _numbers(sizes: Mapping[str, Any]) -> dict[str, int]:
    return {key: value for key, value in sizes.items() if not isinstance(value, Expression)}


def _m_of_n(given: Mapping[str, Any]) -> Expression | None:
    """How m is set while n is solved for, unless the two keep their ratio."""
    m = given.get("m")
    if isinstance(m, Expression):
        return m
    return Expression(str(m)) if m and "n" not in given else None


def _divergence_key(section: Section[Family]) -> str | None:
    """`kl` or `mi`, if that is how a built-in family is given its effect."""
    key = DIVERGENCE_KEYS[section.entry.problems[0]]
    return key if key in section.sweeps and isinstance(section.entry.build, type) else None


def _family(
    document: Document,
    section: Section[Family],
    values: Mapping[str, Any],
    given_d: int | None,
    files: dict[Any, Any],
) -> Family:
    """The family at one d. Where a divergence is given, its effect is solved for."""
    key = _divergence_key(section)
    settings = {name: value for name, value in values.items() if name != key}
    family = section.entry.build(**settings).prepared(document.folder, given_d, files)
    d = given_d or family.natural_d()
    if d is None:
        with document.at():
            raise InputError("d: missing. Add the dimensions, as in `d: [1, 10, 100]`.")
    if key is None or not isinstance(family, KnownFamily):
        return family
    if family.effect_key in values:
        raise InputError(
            f"{key} sets {family.effect_key}, so give only one of the two. "
            f"Remove the other, or set it to null with --set.",
            key,
        )
    family.check(Size(2, 2, d))
    try:
        return family.with_divergence(values[key], d)
    except InputError as error:
        raise InputError(f"{key}: {error}", key) from None


def _test(
    document: Document,
    section: Section[Test],
    written: Mapping[str, Any],
    sizes: Mapping[str, int],
    built: dict[Any, Test],
) -> Test:
    """The test at these sizes. `built` keeps each distinct one."""
    with document.at(*section.where):
        values = with_rules_applied(written, section.entry.options, sizes)
        for value in values.values():
            if isinstance(value, Bandwidth):
                value.factor(sizes["d"])  # It raises where log(d), say, is no bandwidth.
        name = tuple(values.items())
        if name not in built:
            built[name] = section.entry.build(**values)
    return built[name]


def _joined(steps: Sequence[Section[Any]]) -> Sweeps:
    """The values of a section's settings over all steps."""
    return {key: [v for step in steps for v in step.sweeps[key]] for key in steps[0].sweeps}


def _refuse_unused_parameters(steps: Sequence[Grid], families: Sequence[Family]) -> None:
    """Refuse a setting that none of the families uses, since ignoring it would mislead."""
    given = _joined([grid.alternative for grid in steps])
    options = steps[0].alternative.entry.options
    for key, why in families[-1].unused().items():
        is_set = any(value != options[key].default for value in given.get(key, ()))
        if is_set and all(key in family.unused() for family in families):
            raise InputError(f"{key} has no effect {why}. Remove it.", key)
