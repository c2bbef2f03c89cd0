"""Which settings make the rows and the columns of a printed table, and what they are called."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hdpower.errors import InputError
from hdpower.report import wording
from hdpower.report.markup import joined
from hdpower.report.names import names_of, names_of_panels
from hdpower.report.panels import (
    ALTERNATIVE,
    Keys,
    Point,
    Settings,
    arrange,
    by_settings,
    columns_named,
    grouped,
    points_of,
)
from hdpower.report.typesetting import Entry, Printout
from hdpower.results.frame import Results

type Axis = Sequence[Sequence[str]]
"""From the outermost, the groups of settings that name a row or a column. A test is one group."""


@dataclass(frozen=True)
class Pivot:
    """The points of one printed table, in rows and columns."""

    results: Results
    points: Sequence[Point]
    rows: Axis
    columns: Axis
    name: str = ""

    def along(self, axis: Axis) -> list[list[Point]]:
        """The points of each row or column. Numbers rise, and the rest keep the config's order."""
        ranks = [self._ranks(group) for group in axis]

        def place(point: Point) -> tuple[float, ...]:
            return tuple(rank[point.of(group)] for rank, group in zip(ranks, axis, strict=True))

        return [own for _, own in sorted(grouped(self.points, place).items())]

    def _ranks(self, group: Sequence[str]) -> dict[Settings, float]:
        values = {point.of(group): point.number(group[0]) for point in self.points}
        if len(group) == 1 and all(map(math.isfinite, values.values())):
            return values
        # A size-adjusted power comes right after the raw one.
        raw = grouped(values, lambda own: tuple(pair for pair in own if pair[0] != "adjusted"))
        return {own: k for k, own in enumerate(own for run in raw.values() for own in run)}

    def printout(self, entries: Mapping[Point, Entry], quantity: str) -> Printout:
        """The table, as yet without its heading and caption."""
        columns = self.along(self.columns)
        column_of = {point: k for k, column in enumerate(columns) for point in column}
        body = []
        for names, row in zip(self._names(self.rows), self.along(self.rows), strict=True):
            filled = {column_of[point]: entries[point] for point in row}
            body.append(
                [*map(Entry, names), *(filled.get(k, Entry()) for k in range(len(columns)))]
            )
        corner = [(self._title(group),) for group in self.rows]
        tops = [names or (quantity,) for names in self._names(self.columns)]
        return Printout([*corner, *tops], body, len(self.rows))

    def _title(self, group: Sequence[str]) -> str:
        if len(group) > 1:
            return "alternative" if "family" in group else "test"
        if group[0] == "divergence":
            families = (point.line.text("family") for point in self.points)
            return " or ".join(sorted(set(map(wording.divergence_name, families))))
        return wording.symbol(group[0])

    def _names(self, axis: Axis) -> list[tuple[str, ...]]:
        """The parts of the name of each row or column."""
        names = [self._names_in(group, with_key=axis is self.columns) for group in axis]
        return [
            tuple(own[first.of(group)] for own, group in zip(names, axis, strict=True))
            for first, *_ in self.along(axis)
        ]

    def _names_in(self, group: Sequence[str], with_key: bool) -> dict[Settings, str]:
        """A name for each value of a group of settings. One without an effect is marked a size."""
        points = by_settings(self.points, group)
        if len(group) > 1:
            found = zip(points, names_of(self.results, list(points)), strict=True)
            names = {own: name or dict(own).get("family", "") for own, name in found}
        else:
            family = self.points[0].line.text("family")
            names = dict.fromkeys(points, "")
            for own in filter(None, points):
                ((key, text),) = own
                names[own] = wording.setting(key, text, family) if with_key else wording.value(text)
        sizes = [own for own in points if all(point.line.has_no_effect for point in points[own])]
        if self.results.kind == "power" and len(sizes) < len(points):
            names |= {own: f"{names[own]} (size)" for own in sizes}
        return names


def pivots_of_panels(results: Results) -> list[Pivot]:
    """A table for each panel of the figure."""
    chart = arrange(results)
    pivots = []
    for panel, name in zip(chart.panels, names_of_panels(chart), strict=True):
        tests = [[key for key in results.of_test if key != panel.x]]
        along = [[panel.x]] if panel.x else []
        axes: tuple[Axis, Axis] = along, tests
        if results.kind == "statistic":
            axes = [*tests, *(along or [["d"]])], []
        elif chart.is_heatmap or not along:
            axes = tests, along
        heading = joined("; ", name, wording.divergence_of(panel).text)
        pivots.append(Pivot(results, panel.points, *axes, heading))
    return pivots


def pivot_as_asked(results: Results, row_keys: Keys | None, column_keys: Keys | None) -> Pivot:
    """One table. What varies and has no place joins the rows: first, or after its alternative."""
    points = points_of(results)
    rows = [] if row_keys is None else columns_named(results, "rows", row_keys)
    columns = [] if column_keys is None else columns_named(results, "columns", column_keys)
    in_rows, in_columns = ({key for group in axis for key in group} for axis in (rows, columns))
    if both := in_rows & in_columns:
        raise InputError(f"{min(both)} cannot be in both the rows and the columns.")
    placed = in_rows | in_columns
    rest = _varying(results, points, placed)
    test = [key for key in results.of_test if key not in placed]
    if "statistic" in test or len(by_settings(points, test)) > 1:
        (columns if column_keys is None else rows).append(test)
    elif column_keys is None and rest:
        columns.append(rest.pop())
    at = next((k + 1 for k, group in enumerate(rows) if "family" in group), 0)
    return Pivot(results, points, [*rows[:at], *rest, *rows[at:]], columns)


def _varying(results: Results, points: Sequence[Point], placed: set[str]) -> list[list[str]]:
    """The settings of cells that vary and are not `placed`."""
    alternatives = list(by_settings(points, ALTERNATIVE).values())
    alternative = [key for key in ALTERNATIVE if key not in placed]
    groups = [alternative] if alternative and len(alternatives) > 1 else []
    of_family = (*results.parameters, "divergence")
    for key in dict.fromkeys((*of_family, *results.settings)):
        scopes = alternatives if key in of_family else [points]
        varies = any(len({p.given.get(key) for p in own} - {None}) > 1 for own in scopes)
        if varies and key not in (*placed, *results.of_test, *ALTERNATIVE):
            groups.append([key])
    return groups
