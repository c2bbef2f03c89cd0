"""Give every swept setting its place: the x axis, a panel, or a curve within a panel."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from hdpower.errors import InputError, quote, suggest
from hdpower.options import plain
from hdpower.results.frame import Line, Results

type Settings = tuple[tuple[str, str], ...]
"""Pairs of a column and its text."""
type Keys = str | Sequence[str]
"""Settings as a user names them: a list, or text with commas between them."""

ALTERNATIVE = ("alternative", "family")
"""The columns that name an alternative."""
_LIMITS = {"panels": 96, "curves": 36, "cells": 3000, "columns": 40, "rows": 150}
_ALIASES = {"kl": "divergence", "mi": "divergence", "tests": "test", "dimension": "d"}


@dataclass(frozen=True, eq=False)
class Point:
    """A line of the table, with its settings as they were given."""

    line: Line
    given: Mapping[str, str]

    def of(self, keys: Iterable[str]) -> Settings:
        """Its settings among these."""
        return tuple((key, self.given[key]) for key in keys if key in self.given)

    def number(self, key: str) -> float:
        """A setting as a number, or NaN if it is a word or a rule."""
        return Line(self.given)[key]


@dataclass(frozen=True)
class Panel:
    """Curves along the setting `x`, or single points if that is empty."""

    settings: Settings
    points: Sequence[Point]
    x: str
    curves: Mapping[Settings, Sequence[Line]]
    places: Mapping[Settings, Sequence[float]]
    """Where each curve's lines lie along x."""
    words: Sequence[str]
    """The values of x where they are not all numbers. They then lie at 0, 1, 2, ..."""

    @property
    def lines(self) -> list[Line]:
        return [line for curve in self.curves.values() for line in curve]

    @property
    def xs(self) -> list[float]:
        return sorted({x for own in self.places.values() for x in own})

    @property
    def is_size(self) -> bool:
        return all(line.has_no_effect and "power" in line.cells for line in self.lines)


@dataclass(frozen=True)
class Chart:
    """A table in panels. A `bare` one is drawn without its title, footer and remarks."""

    results: Results
    panels: tuple[Panel, ...]
    bare: bool = False

    @property
    def curves(self) -> list[Settings]:
        return list(dict.fromkeys(curve for panel in self.panels for curve in panel.curves))

    @property
    def is_heatmap(self) -> bool:
        return self.results.kind == "power" and self.results.figure == "heatmap"


def grouped[T, Key: Hashable](items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    """The items by their key, in the order in which they come."""
    groups: dict[Key, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_settings(points: Iterable[Point], keys: Sequence[str]) -> dict[Settings, list[Point]]:
    """The points in groups that agree in these settings."""
    return grouped(points, lambda point: point.of(keys))


def cell_keys(results: Results) -> list[str]:
    """The settings that are not a test's."""
    return [key for key in results.settings if key not in results.of_test]


def points_of(results: Results) -> list[Point]:
    """A table's distinct lines. No two of them may answer one question differently."""
    points: dict[Settings, Point] = {}
    for point in map(Point, results.lines, results.given, strict=True):
        if points.setdefault(point.of(point.given), point).line.cells != point.line.cells:
            settings = ", ".join(f"{key}={text}" for key, text in point.given.items())
            raise InputError(
                f"{results.path or 'the DataFrame'} has different rows with the same settings "
                f"({settings}). Keep one of them, or give each a `label`."
            )
    return list(points.values())


def columns_named(results: Results, option: str, names: Keys) -> list[list[str]]:
    """The columns behind each name that a user gave. `test` and `alternative` have several."""
    given = [key for key in results.settings if any(key in own for own in results.given)]
    known = {plain(key): [key] for key in given}
    known |= {"none": [], "test": list(results.of_test), "alternative": list(ALTERNATIVE)}
    columns = []
    for name in names.split(",") if isinstance(names, str) else map(str, names):
        key = plain(name) if plain(name) in known else _ALIASES.get(plain(name), "")
        if key not in known:
            swept = [key for key in given if results.roles[key] == "swept"]
            follows = plain(name) in map(plain, results.settings)
            fault = "only follows other settings in" if follows else "is not a setting of"
            advice = suggest(name, dict.fromkeys([*swept, "test", "alternative"]))
            where = results.path or "the DataFrame"
            raise InputError(f"{option}: {quote(name)} {fault} {where}. {advice}")
        columns.append(known[key])
    return [group for group in columns if group]


def arrange(
    results: Results, x: str | None = None, panels: Keys | None = None, bare: bool = False
) -> Chart:
    """A table in panels. By default x is an alternative's longest sweep, and others make panels.

    Where `panels` names the settings that make them, the rest join the test in making curves.
    """
    points = points_of(results)
    of_panels = cell_keys(results)
    candidates = [key for key in of_panels if key not in ALTERNATIVE]
    if panels is not None:
        of_panels = [key for group in columns_named(results, "panels", panels) for key in group]
        candidates = [key for key in candidates if key not in of_panels]
    if results.kind == "trials":
        x = "test"
    has_many_tests = len(by_settings(points, results.of_test)) > _LIMITS["curves"]
    if x is None and has_many_tests and results.figure != "heatmap":
        candidates += results.of_test[2:]
    axes = _longest_sweeps(points, candidates)
    if x is not None:
        chosen = _chosen_axis(results, x)
        if panels is not None and chosen in of_panels:
            raise InputError(f"{x} cannot be both the x axis and the panels.")
        axes |= {p.of(ALTERNATIVE): chosen for p in points if chosen in p.given or not chosen}

    def place(point: Point) -> tuple[str, Settings]:
        axis = axes[point.of(ALTERNATIVE)]
        return axis, point.of(key for key in of_panels if key != axis)

    found = grouped(points, place).items()
    return Chart(results, tuple(_panel(results, own, *key) for key, own in found), bare)


def _chosen_axis(results: Results, name: str) -> str:
    """The column that a user means, or none where the tests are to stand side by side."""
    columns = [key for group in columns_named(results, "x", [name]) for key in group]
    if columns == list(ALTERNATIVE):
        raise InputError("x: to set alternatives side by side, use x `test` and panels `none`.")
    return columns[0] if len(columns) == 1 else ""


def _longest_sweeps(points: Sequence[Point], keys: Sequence[str]) -> dict[Settings, str]:
    """For each alternative, the numeric setting with the most values. Ties go to d, then n."""
    keys = [key for key in keys if key not in ("level", "permutations")]
    keys.sort(key=lambda key: (key != "d", key != "n", key != "m"))
    alternatives = by_settings(points, ALTERNATIVE)
    axes = {}
    for name, own in alternatives.items():
        counts = {key: _count_of_numbers(own, key) for key in keys}
        axes[name] = max((k for k in keys if counts[k] > 1), key=counts.__getitem__, default="")
    # An alternative that sweeps nothing joins the others, if it has their setting.
    used = [key for key in dict.fromkeys(axes.values()) if key]
    return {
        name: axes[name] or next((key for key in used if _count_of_numbers(own, key)), "")
        for name, own in alternatives.items()
    }


def _count_of_numbers(points: Sequence[Point], key: str) -> int:
    """How many values a setting has, or 0 unless all are numbers."""
    values = {point.number(key) for point in points if key in point.given}
    return len(values) if all(map(math.isfinite, values)) else 0


def _panel(results: Results, points: Sequence[Point], x: str, settings: Settings) -> Panel:
    placed = {x, *dict(settings)}
    keys = [key for key in (*results.of_test, *cell_keys(results)) if key not in placed]
    texts = list(dict.fromkeys(point.given[x] for point in points if x in point.given))
    words = [] if _count_of_numbers(points, x) else texts
    position = {text: float(k if words else text) for k, text in enumerate(texts)}
    curves = {}
    places = {}
    for k, (curve, own) in enumerate(by_settings(points, keys).items()):
        along = {position[point.given[x]]: point.line for point in own if x in point.given}
        if not along:  # A test without the option on the x axis is the same all along it.
            along = dict.fromkeys(position.values() or [float(k)], own[0].line)
        places[curve] = sorted(along)
        curves[curve] = [along[place] for place in places[curve]]
    return Panel(settings, points, x if texts else "", curves, places, words)


def refuse_crowd(chart: Chart, what: object, advice: str) -> None:
    """Raise an InputError if the figure of `what` would hold too much to be read."""
    counts = {"panels": len(chart.panels)}
    if chart.is_heatmap:
        counts["cells"] = len(chart.results.lines)
        counts["columns"] = max(len(panel.xs) if panel.x else 1 for panel in chart.panels)
        counts["rows"] = len(chart.curves)
    else:
        counts["curves"] = len(chart.curves)
    if chart.results.kind == "trials":  # A cell with no effect shares the panels of one with it.
        cells = grouped(chart.panels, lambda panel: panel.lines[0].has_no_effect).values()
        counts["panels"] = max(sum(len(panel.curves) + 1 for panel in own) for own in cells)
    for things, count in counts.items():
        if count > (most := _LIMITS[things]):
            raise InputError(
                f"{what} would need {count:,} {things}, and a figure holds {most:,}. {advice}"
            )
