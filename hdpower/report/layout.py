"""Sort a table's rows into panels, and each panel's rows into one curve for each test."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hdpower.families import FAMILIES
from hdpower.families.family import DIVERGENCE_KEYS
from hdpower.report.results import Results, Row

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)
Test = tuple[tuple[str, str], ...]
"""A test's label, statistic and options, as pairs of column and text."""


@dataclass(frozen=True)
class Panel:
    """One alternative at one setting of everything but the x axis."""

    settings: Mapping[str, str]
    curves: Mapping[Test, Sequence[Row]]

    @property
    def rows(self) -> list[Row]:
        return [row for curve in self.curves.values() for row in curve]


@dataclass(frozen=True)
class Layout:
    """`x` is the column on the x axis. It is empty if nothing but the test is swept."""

    results: Results
    x: str
    panels: tuple[Panel, ...]
    tests: tuple[Test, ...]


def grouped(items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    """The items by their key, in the order in which they come.

    >>> grouped(["a", "bc", "d"], len)
    {1: ['a', 'd'], 2: ['bc']}
    """
    groups: dict[Key, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def effect_key(family: str) -> str:
    """The parameter that `kl` or `mi` sets, if the family has one.

    >>> effect_key("gaussian_variance"), effect_key("a_plug_in")
    ('variance', '')
    """
    return getattr(FAMILIES[family].build, "effect_key", "") if family in FAMILIES else ""


def arrange(results: Results) -> Layout:
    """Give every swept setting its place: the x axis, a panel or a curve."""
    x, panels = _x_axis(results), list[Panel]()
    for rows in grouped(results.rows, _alternative).values():
        keys = _panel_keys(results, rows, x)
        held, given = _split_held(results, rows, keys, x)
        without_effect = [key for key in keys if key != effect_key(rows[0].text("family"))]
        found = [(without_effect, group) for group in held]
        found += [(keys, group) for group in grouped(given, _cells(keys)).values()]
        position = {id(row): k for k, row in enumerate(rows)}
        for own_keys, group in sorted(found, key=lambda pair: position[id(pair[1][0])]):
            panels += _panels(results, group, own_keys, x)
    tests = dict.fromkeys(test for panel in panels for test in panel.curves)
    return Layout(results, x, tuple(panels), tuple(tests))


def _alternative(row: Row) -> tuple[str, str]:
    return row.text("alternative"), row.text("family")


def _cells(keys: Sequence[str]) -> Callable[[Row], tuple[str, ...]]:
    return lambda row: tuple(map(row.text, keys))


def _test(results: Results, row: Row) -> Test:
    keys = ("label", "statistic", *results.options)
    return tuple((key, row.text(key)) for key in keys if row.text(key))


def _answers(results: Results, row: Row) -> set[str]:
    """The settings that hold what was solved for."""
    key = row.text("solved_for") if results.kind == "solve" else ""
    if key == "n":
        return {"n", "m"}
    if key in DIVERGENCE_KEYS.values() and key not in results.parameters:
        return {effect_key(row.text("family")), "divergence"}
    return {key, f"family_{key}", "divergence"} if key else set()


def _x_axis(results: Results) -> str:
    """The first numeric setting that an alternative sweeps."""
    alternatives = grouped(results.rows, _alternative).values()
    effects = {effect_key(rows[0].text("family")) for rows in alternatives}
    answers = {key for rows in alternatives for key in _answers(results, rows[0])}
    # Where `kl` is held, the effect only follows another parameter.
    free = {"d", "n", "m", *results.parameters, "divergence"} - answers
    if all(len({_divergence(row) for row in rows}) == 1 for rows in alternatives):
        free -= {key for rows in alternatives if rows[0].text("divergence") for key in effects}
    for key in ("d", "n", "m", *sorted(effects), *results.parameters, "divergence"):
        if (
            key in free
            and all(math.isfinite(row[key]) for row in results.rows)
            and any(len({row[key] for row in rows}) > 1 for rows in alternatives)
        ):
            return key
    return ""


def _panel_keys(results: Results, rows: Sequence[Row], x: str) -> list[str]:
    keys = ["alternative", "family", *results.parameters, "n", "m", "d"]
    keys += ["level", "permutations"] * (results.kind != "statistic")
    keys += ["solved_for", "target_power"] * (results.kind == "solve")
    dropped = {x} | _answers(results, rows[0])
    if x == "divergence":
        dropped.add(effect_key(rows[0].text("family")))
    if all(row["m"] == row["n"] for row in rows):
        dropped.add("m")
    elif "m" in dropped and x != "m":  # n was solved for, perhaps at a fixed m.
        by_m = grouped(rows, _cells(["m"])).values()
        if x and all(_spans(group, rows, x) for group in by_m):
            dropped.remove("m")
    return [key for key in keys if key not in dropped]


def _divergence(row: Row) -> str:
    return f"{row['divergence']:.7g}"


def _spans(group: Iterable[Row], rows: Iterable[Row], x: str) -> bool:
    return {row.text(x) for row in group} == {row.text(x) for row in rows}


def _split_held(
    results: Results, rows: list[Row], keys: list[str], x: str
) -> tuple[list[list[Row]], list[Row]]:
    """The groups in which the effect moves with x to hold the divergence, and all other rows."""
    effect = effect_key(rows[0].text("family"))
    one_per_x = [group[0] for group in grouped(rows, _cells([x])).values()]
    as_given = grouped(rows, _cells(keys)).values()
    if effect not in keys or all(_spans(group, one_per_x, x) for group in as_given):
        return [], rows
    others = _cells([key for key in keys if key != effect])
    held = [
        group
        for group in grouped(rows, lambda row: (others(row), _divergence(row))).values()
        if len({row.text(effect) for row in group}) > 1 and _spans(group, one_per_x, x)
    ]
    # A fixed effect can meet a held one at some d. That row belongs to both.
    taken = {id(row) for group in held for row in group}
    return held, [row for group in as_given if set(map(id, group)) - taken for row in group]


def _panels(results: Results, rows: list[Row], keys: list[str], x: str) -> list[Panel]:
    """One panel, unless different rows claim one point, as several ratios of m to n do."""
    distinct = {tuple(row.cells.values()): row for row in rows}.values()
    seen: Counter[Hashable] = Counter()

    def turn(row: Row) -> int:
        seen[point := (_test(results, row), row.text(x))] += 1
        return seen[point]

    panels = []
    for layer in grouped(distinct, turn).values():
        settings = {key: layer[0].text(key) for key in keys if layer[0].text(key)}
        largest = max(layer, key=lambda row: row["n"])
        if "m" not in (*keys, x) and any(row["m"] != row["n"] for row in rows):
            settings["m/n"] = f"{largest['m'] / largest['n']:.2g}"
        curves = grouped(layer, lambda row: _test(results, row)).items()
        ordered = {test: sorted(curve, key=lambda row: row[x]) for test, curve in curves}
        panels.append(Panel(settings, ordered))
    return panels
