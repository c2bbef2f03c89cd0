"""Give every swept setting its place: the x axis, a panel, or a curve within a panel."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hdpower.errors import InputError, quote, suggest
from hdpower.options import plain
from hdpower.results.frame import Line, Results

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)
Settings = tuple[tuple[str, str], ...]
"""Pairs of a column and its text."""
Keys = str | Sequence[str]
"""Settings as a user names them: a list, or text with commas between them."""

MOST_CURVES = 36
_ALIASES = {"kl": "divergence", "mi": "divergence", "tests": "test", "dimension": "d"}


@dataclass(frozen=True)
class TablePoint:
    """A line of the table, with its settings as they were given."""

    line: Line
    given: Mapping[str, str]

    def of(self, keys: Iterable[str]) -> Settings:
        return tuple((key, self.given[key]) for key in keys if key in self.given)

    def number(self, key: str) -> float:
        """A setting as a number, or NaN if it is a word or a rule."""
        return Line(self.given)[key]


@dataclass(frozen=True)
class Panel:
    """Curves along the setting `x`, or single points if that is empty."""

    settings: Mapping[str, str]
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
    """The items by their key, in the order in which they come.

    >>> grouped(["a", "bc", "d"], len)
    {1: ['a', 'd'], 2: ['bc']}
    """
    groups: dict[Key, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def points_of(results: Results) -> list[TablePoint]:
    """Its lines, of which no two may answer one question differently."""
    points: dict[Settings, TablePoint] = {}
    for point in map(TablePoint, results.lines, results.given, strict=False):
        if points.setdefault(point.of(point.given), point).line.cells != point.line.cells:
            settings = ", ".join(f"{key}={text}" for key, text in point.given.items())
            raise InputError(
                f"{results.path or 'the DataFrame'} has different rows with the same settings "
                f"({settings}). Keep one of them, or give each a `label`."
            )
    return list(points.values())


def columns_named(results: Results, option: str, names: Keys) -> list[str]:
    """The columns that a user means. `test` and `alternative` each stand for several."""
    given = [key for key in results.settings if any(key in own for own in results.given)]
    known: dict[str, list[str]] = {plain(key): [key] for key in given} | {"none": []}
    known |= {"test": list(results.of_test), "alternative": ["alternative", "family"]}
    columns: list[str] = []
    for name in names.split(",") if isinstance(names, str) else map(str, names):
        key = plain(name) if plain(name) in known else _ALIASES.get(plain(name), "")
        if key not in known:
            swept = [key for key in given if results.roles[key] == "swept"]
            fault = "is not a setting of"
            if plain(name) in map(plain, results.settings):
                fault = "only follows other settings in"
            advice = suggest(name, dict.fromkeys([*swept, "test", "alternative"]))
            where = results.path or "the DataFrame"
            raise InputError(f"{option}: {quote(name)} {fault} {where}. {advice}")
        columns += known[key]
    return columns


def arrange(
    results: Results, x: str | None = None, panels: Keys | None = None, bare: bool = False
) -> Chart:
    """By default x is an alternative's longest sweep, and every other one makes panels.

    Where `panels` names the settings that make them, the rest join the test in making curves.
    """
    points = points_of(results)
    across = [key for key in results.settings if key not in results.of_test]
    free = [key for key in across if key not in ("family", "alternative")]
    if panels is not None:
        across = columns_named(results, "panels", panels)
        free = [key for key in free if key not in across]
    if x is None:
        tests = {point.of(results.of_test) for point in points}
        crowded = len(tests) > MOST_CURVES and results.figure != "heatmap"
        axes = _longest_sweeps(points, [*free, *(results.of_test[2:] if crowded else ())])
    else:
        chosen = _chosen_axis(results, x, across if panels is not None else ())
        others = _longest_sweeps(points, free)
        with_it = {_alternative(point) for point in points if chosen in point.given}
        axes = {name: chosen if name in with_it or not chosen else others[name] for name in others}

    def place(point: TablePoint) -> tuple[str, Settings]:
        axis = axes[_alternative(point)]
        return axis, point.of(key for key in across if key != axis)

    found = grouped(points, place).items()
    return Chart(results, tuple(_panel(results, own, *key) for key, own in found), bare)


def _alternative(point: TablePoint) -> Settings:
    return point.of(("alternative", "family"))


def _chosen_axis(results: Results, name: str, across: Sequence[str]) -> str:
    columns = columns_named(results, "x", [name])
    if len(columns) != 1:  # The tests, or whatever else makes the curves, stand side by side.
        if "family" in columns:
            raise InputError("x: to set alternatives side by side, use x `test` and panels `none`.")
        return ""
    if columns[0] in across:
        raise InputError(f"{name} cannot be both the x axis and the panels.")
    return columns[0]


def _longest_sweeps(points: Sequence[TablePoint], keys: Sequence[str]) -> dict[Settings, str]:
    """For each alternative, the numeric setting with the most values. Ties go to d, then n."""
    ordered = sorted(keys, key=lambda key: (key != "d", key != "n", key != "m"))
    lengths = {
        name: {key: _length(own, key) for key in ordered if key not in ("level", "permutations")}
        for name, own in grouped(points, _alternative).items()
    }
    axes = {name: max(own, key=own.__getitem__, default="") for name, own in lengths.items()}
    axes = {name: key if lengths[name].get(key, 0) > 1 else "" for name, key in axes.items()}
    # One that sweeps nothing joins the others, if it has their setting.
    return {
        name: key or next((other for other in axes.values() if lengths[name].get(other)), "")
        for name, key in axes.items()
    }


def _length(points: Sequence[TablePoint], key: str) -> int:
    values = {point.number(key) for point in points if key in point.given}
    return len(values) if all(map(math.isfinite, values)) else 0


def _panel(results: Results, points: Sequence[TablePoint], x: str, settings: Settings) -> Panel:
    placed = {x, *dict(settings)}
    keys = [
        key for key in dict.fromkeys((*results.of_test, *results.settings)) if key not in placed
    ]
    texts = list(dict.fromkeys(point.given[x] for point in points if x in point.given))
    words = [] if _length(points, x) else texts
    at = {text: float(k if words else text) for k, text in enumerate(texts)}
    curves, places = {}, {}
    for k, (curve, own) in enumerate(grouped(points, lambda point: point.of(keys)).items()):
        # A test without the option on the x axis is the same all along it.
        along = {at[p.given[x]]: p.line for p in own if x in p.given}
        along = along or dict.fromkeys(at.values() or [float(k)], own[0].line)
        places[curve], curves[curve] = sorted(along), [along[value] for value in sorted(along)]
    return Panel(dict(settings), x if texts else "", curves, places, words)
