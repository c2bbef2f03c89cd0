"""Print tables for a paper: which settings make rows and columns, and what the cells say."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hdpower.errors import InputError, quote, suggest
from hdpower.options import Option, Whole
from hdpower.report import entries, wording
from hdpower.report.entries import Printed
from hdpower.report.fits import GROWTH_AXES, growth
from hdpower.report.markup import for_latex, for_markdown, number, one_line
from hdpower.report.names import caption, names_of_panels
from hdpower.report.panels import Keys, TablePoint, arrange, columns_named, grouped, points_of
from hdpower.report.pivot import Pivot, axis_of
from hdpower.report.prose import reworded
from hdpower.report.typesetting import FORMATS, Printout
from hdpower.results.frame import Results
from hdpower.results.opening import Location, read_all

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class _Asked:
    rows: Keys | None
    columns: Keys | None
    versus: str | None
    digits: int
    intervals: bool
    bold: bool


def table(
    path: Location | DataFrame,
    format: str = "markdown",
    *,
    rows: Keys | None = None,
    columns: Keys | None = None,
    versus: str | None = None,
    digits: int = 3,
    intervals: bool = True,
    bold: bool = False,
    math: bool = False,
) -> str:
    """Every table at or under `path`, or a DataFrame's, as "markdown" or "latex" (booktabs).

    Each panel of the figure becomes one table. With `rows` or `columns`, which name settings,
    there is one table in all. `versus` names a test, whose power is taken from every other's.
    `bold` marks the best test of each cell. With `math`, $...$ in a label is a formula.

    >>> import hdpower
    >>> study = dict(alternative=dict(family="gaussian_mean", shift=9), n=9, d=[1, 2], trials=20)
    >>> found = hdpower.run(study | dict(tests=["energy"]))
    >>> print(*table(found, columns="d", intervals=False).splitlines()[2:5], sep="\\n")
    | test   | d = 1 | d = 2 |
    | :----- | ----: | ----: |
    | energy | 1.000 | 1.000 |
    """
    render = FORMATS.get(str(format).lower())
    if render is None:
        raise InputError(f"format: {quote(format)} is unknown. {suggest(format, FORMATS)}")
    digits = Option(3, Whole(1, 8)).parse("digits", digits)
    asked, texts = _Asked(rows, columns, versus, digits, intervals, bold), list[str]()
    found = read_all(path)
    if versus is not None and not (found := [own for own in found if own.kind == "power"]):
        raise InputError("versus compares power, and there is no table of power.")
    for results in (reworded(own, str, math) for own in found):
        texts += map(render, _printouts(results, asked))
        escape = for_latex if render is FORMATS["latex"] else for_markdown
        texts += [escape(one_line(text)) + "\n" for text in wording.methods(results)]
    return "\n".join(texts)


def _printouts(results: Results, asked: _Asked) -> Iterator[Printout]:
    results = results if asked.versus else entries.with_adjusted(results)
    points = points_of(results)
    said, notes = _entries(results, points, asked)
    folder = one_line(results.path.resolve().parent.name) if results.path else ""
    for name, pivot in _pivots(results, points, asked):
        own = [point for point in pivot.points if id(point.line) in said]
        if not own:
            continue
        lines = [point.line for point in own]
        quantity = wording.quantity(results.kind, lines)
        if quantity == "power" and any(line.has_no_effect for line in lines):
            quantity = "size and power"
        printout = dataclasses.replace(pivot, points=own).printout(results, said, quantity)
        if asked.rows is None and asked.columns is None:
            printout = _with_theory(results, pivot, printout, asked.digits)
        heading = "; ".join(filter(None, [quantity, name]))
        heading = ": ".join(filter(None, [results.title or folder, heading]))
        fairly = ", once size-adjusted" * any(line.text("adjusted_power") for line in lines)
        bold = [f"Bold: the best estimate{fairly}."] * any(said[id(line)].bold for line in lines)
        text = " ".join([caption(results, own), *notes, *_notes(results, own, asked), *bold])
        yield dataclasses.replace(printout, heading=heading, caption=text)


def _entries(
    results: Results, points: Sequence[TablePoint], asked: _Asked
) -> tuple[Mapping[int, Printed], list[str]]:
    """What to print for each line, by its id, and what the caption must say of that."""
    said = {id(p.line): entries.entry(results.kind, p.line, asked.digits) for p in points}
    cells, notes = entries.cells_of(results, points), []
    if asked.versus is not None:
        tests, name = entries.references(results, points, asked.versus)
        notes.append(f"The entries of {name} are its own; the others are differences from it.")
        for cell in cells:
            reference = next((p.line for p in cell if p.of(results.of_test) in tests), None)
            for line in (point.line for point in cell if point.line is not reference):
                del said[id(line)]
                if reference:
                    said[id(line)] = entries.difference(line, reference, asked.digits)
    if asked.bold and results.kind != "statistic":
        best = {
            id(p.line) for cell in cells for p in entries.best_of(results.kind, cell, asked.digits)
        }
        said = {key: dataclasses.replace(own, bold=key in best) for key, own in said.items()}
    if not asked.intervals:
        said = {key: dataclasses.replace(own, interval="") for key, own in said.items()}
    return said, notes


def _notes(results: Results, points: Sequence[TablePoint], asked: _Asked) -> Iterator[str]:
    lines = [point.line for point in points]
    if any(line.text("adjusted") for line in lines):
        yield "A size-adjusted test takes its critical value from the cell with no effect."
    if asked.intervals and results.kind == "statistic":
        yield "Estimates are means ± one standard error."
    elif asked.intervals:
        paired = " Those of differences are paired."
        yield f"In brackets: {wording.intervals(results, lines)}." + paired * bool(asked.versus)


def _pivots(
    results: Results, points: Sequence[TablePoint], asked: _Asked
) -> Iterator[tuple[str, Pivot]]:
    """Each table, with what its heading says."""
    test = list(results.of_test)
    if asked.rows is not None or asked.columns is not None:
        yield "", _chosen(results, points, asked)
        return
    chart, by_line = arrange(results), {id(point.line): point for point in points}
    for panel, name in zip(chart.panels, names_of_panels(chart), strict=True):
        own = list({id(line): by_line[id(line)] for line in panel.lines}.values())
        along, tests = [[panel.x]] * bool(panel.x), [[key for key in test if key != panel.x]]
        rows, columns = (tests, along) if chart.is_heatmap or not along else (along, tests)
        if results.kind == "statistic":
            rows, columns = [*tests, *(along or [["d"]])], []
        heading = "; ".join(filter(None, [name, wording.divergence_of(panel).text]))
        yield heading, Pivot(own, rows, columns)


def _chosen(results: Results, points: Sequence[TablePoint], asked: _Asked) -> Pivot:
    """Whatever varies and was given no place joins the rows: first, or after their alternative."""
    rows, columns = (
        [] if names is None else axis_of(results, option, names)
        for option, names in (("rows", asked.rows), ("columns", asked.columns))
    )
    placed = [key for group in (*rows, *columns) for key in group]
    if both := {key for group in rows for key in group} & {k for group in columns for k in group}:
        raise InputError(f"{min(both)} cannot be in both the rows and the columns.")
    test = [key for key in results.of_test if key not in placed]
    alternative = [key for key in columns_named(results, "", "alternative") if key not in placed]
    owners = grouped(points, lambda point: point.of(("alternative", "family"))).values()
    rest = [alternative] * (bool(alternative) and len(owners) > 1)
    of_family = (*results.parameters, "divergence")
    for key in dict.fromkeys((*of_family, *results.settings)):
        of_each = owners if key in of_family else [points]
        varies = any(len({p.given.get(key) for p in own} - {None}) > 1 for own in of_each)
        if varies and key not in (*placed, *test, *alternative):
            rest.append([key])
    tests = [test] * ("statistic" in test or len({point.of(test) for point in points}) > 1)
    if asked.columns is not None:
        rows = [*rows, *tests]
    elif tests:
        columns = tests
    else:
        rest, columns = rest[:-1], rest[-1:]
    at = next((k + 1 for k, group in enumerate(rows) if "family" in group), 0)
    return Pivot(points, [*rows[:at], *rest, *rows[at:]], columns)


def _with_theory(results: Results, pivot: Pivot, printout: Printout, digits: int) -> Printout:
    """Further columns for a statistic, or a last line with the rate at which answers grow."""
    if results.kind == "statistic":
        headers = [
            *printout.headers[:-1],
            ("γ",),
            ("estimate",),
            ("exact",),
            ("paper's approximation",),
        ]
        body = []
        for (*keys, estimate), (point,) in zip(printout.body, pivot.lines(), strict=True):
            gamma, exact, paper = map(Printed, entries.theory_of(point.line, digits))
            body.append([*keys, gamma, estimate, exact, paper])
        kept = [k for k in range(len(headers)) if k < printout.keys or any(n[k].text for n in body)]
        body = [[line[k] for k in kept] for line in body]
        return dataclasses.replace(printout, headers=[headers[k] for k in kept], body=body)
    if results.kind == "solve" and pivot.columns and (x := pivot.rows[0][0]) in GROWTH_AXES:
        laws = [growth([point.line for point in column], x) for column in pivot.in_columns()]
        fits = [f"{law.exponent:.2f} for {x} ≥ {number(law.start)}" if law else "" for law in laws]
        last = [list(map(Printed, ["exponent", *fits]))] * any(laws)
        return dataclasses.replace(printout, body=[*printout.body, *last])
    return printout
