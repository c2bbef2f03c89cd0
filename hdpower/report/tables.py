"""Print tables for a paper, as Markdown or LaTeX."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hdpower.errors import InputError, quote, suggest
from hdpower.report import wording
from hdpower.report.fits import GROWTH_AXES, growth, status
from hdpower.report.layout import Layout, Panel, Test, arrange
from hdpower.report.markup import for_latex, for_markdown, from_log10, number, plain
from hdpower.report.results import Location, Row, read_all

Lines = Sequence[Sequence[str]]
_NOTES = {
    "power": "In brackets: 95% Wilson intervals.",
    "statistic": "Estimates are means ± one standard error.",
    "solve": "In brackets: 95% intervals.",
}
_PAGE_WIDTH, _PAGE_LINES = 78, 40  # what LaTeX fits on a page in small type, in characters


@dataclass(frozen=True)
class _Printed:
    """One panel as lines of cells. The first line is the header."""

    heading: str
    lines: Lines
    caption: str
    keys: int
    """How many of the first columns say what a line is."""


def table(path: Location, format: str = "markdown") -> str:
    """Every table at or under `path`, with intervals, as "markdown" or "latex" (booktabs).

    Each panel of the figure becomes one table.

    >>> import tempfile, hdpower
    >>> study = dict(alternative=dict(family="gaussian_mean", shift=9), n=9, d=[1, 2], trials=20)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = hdpower.run(study | dict(tests=["energy"]), out=folder)
    ...     print(*table(folder).splitlines()[2:5], sep="\\n")
    | d   |               energy |
    | :-- | -------------------: |
    | 1   | 1.000 (0.839, 1.000) |
    """
    render = _FORMATS.get(str(format).lower())
    if render is None:
        raise InputError(f"format: {quote(format)} is unknown. {suggest(format, _FORMATS)}")
    layouts = map(arrange, read_all(path))
    return "\n".join(render(printed) for layout in layouts for printed in _tabulate(layout))


def _tabulate(layout: Layout) -> list[_Printed]:
    names, results = wording.names_of_tests(layout.tests), layout.results
    title = results.title or plain(results.path.resolve().parent.name)
    caption = f"{wording.caption(layout)} {_NOTES[results.kind]}"
    tables, is_long = [], results.kind == "statistic"
    for panel, name in zip(layout.panels, wording.names_of_panels(layout), strict=True):
        what = wording.quantity(layout, panel), name, wording.divergence(layout, panel).text
        lines = (_long if is_long else _wide)(layout, panel, names)
        heading = f"{title}: {'; '.join(filter(None, what))}"
        tables.append(_Printed(heading, lines, caption, keys=1 + is_long))
    return tables


def _wide(layout: Layout, panel: Panel, names: Mapping[Test, str]) -> Lines:
    """A line for each x and a column for each test, or the reverse where the figure has that."""
    x, cell = layout.x, _power if layout.results.kind == "power" else _answer
    if not x:
        lines = [[names[test], cell(curve[0])] for test, curve in panel.curves.items()]
        return [["test", wording.quantity(layout, panel)], *lines]
    xs = sorted({row[x] for row in panel.rows})
    columns = [{row[x]: cell(row) for row in curve} for curve in panel.curves.values()]
    header = [wording.symbol(x), *(names[test] for test in panel.curves)]
    lines = [[number(at, 6), *(column.get(at, "") for column in columns)] for at in xs]
    if layout.results.heatmap:
        header[0] = "test"
        lines = [[f"{wording.symbol(x)} = {at}", *cells] for at, *cells in lines]
        return list(zip(header, *lines, strict=True))
    if layout.results.kind == "solve" and x in GROWTH_AXES:
        laws = [growth(curve, x) for curve in panel.curves.values()]
        fits = [f"{law.exponent:.2f} for {x} ≥ {number(law.start)}" if law else "" for law in laws]
        lines += [["exponent", *fits]] * any(laws)
    return [header, *lines]


def _power(row: Row) -> str:
    return f"{row['power']:.3f} ({row['power_low']:.3f}, {row['power_high']:.3f})"


def _answer(row: Row) -> str:
    if status(row) == "unreachable":
        return f"not reached (power {number(row['best_power'], 2)})"
    estimate, low, high = (number(row[f"estimate{end}"]) for end in ("", "_low", "_high"))
    return f"≤ {estimate}" if status(row) == "exceeded" else f"{estimate} ({low} to {high})"


def _long(layout: Layout, panel: Panel, names: Mapping[Test, str]) -> Lines:
    """A line for each row, without the columns that are empty throughout."""
    x = layout.x or "d"
    lines = [
        [names[test], number(row[x], 6), *_statistic(row)]
        for test, curve in panel.curves.items()
        for row in curve
    ]
    header = ["test", wording.symbol(x), "γ", "estimate", "exact", "paper's approximation"]
    kept = [column for column in zip(header, *lines, strict=True) if any(column[1:])]
    return list(zip(*kept, strict=True))


def _statistic(row: Row) -> list[str]:
    def shown(key: str, form: Callable[[float], str]) -> str:
        return "" if math.isnan(row[key]) else form(row[key])

    error = shown("std_error", lambda value: f" ± {number(value, 2)}")
    logs = shown("log10_population", from_log10), shown("log10_paper", from_log10)
    return [shown("gamma", number), shown("mean", number) + error, *logs]


def _aligned(lines: Lines, escape: Callable[[str], str]) -> list[list[str]]:
    """Cells padded so that the source is readable too."""
    cells = [list(map(escape, line)) for line in lines]
    first, *rest = (max(3, *map(len, column)) for column in zip(*cells, strict=True))
    return [[line[0].ljust(first), *map(str.rjust, line[1:], rest)] for line in cells]


def _markdown(printed: _Printed) -> str:
    header, *body = _aligned(printed.lines, for_markdown)
    rule = [":".ljust(len(header[0]), "-"), *(":".rjust(len(cell), "-") for cell in header[1:])]
    lines = [f"| {' | '.join(line)} |" for line in (header, rule, *body)]
    heading, caption = for_markdown(printed.heading), for_markdown(printed.caption)
    return "\n".join([f"**{heading}**", "", *lines, "", caption, ""])


def _latex(printed: _Printed) -> str:
    parts, floats = _fitting_a_page(printed), []
    together = max(_PAGE_LINES // len(parts[0]), 1)
    for first in range(0, len(parts), together):
        caption = f"{printed.heading}{' (continued)' * bool(first)}. {printed.caption}"
        body = "".join(f"\\par\\medskip\n{_tabular(part)}\n" for part in parts[first:][:together])
        floats.append(
            "\\begin{table}[htbp] % needs \\usepackage{booktabs}\n\\centering\\small\n"
            f"\\caption{{{for_latex(caption)}}}\n{body}\\end{{table}}\n"
        )
    return "\n".join(floats)


def _fitting_a_page(printed: _Printed) -> list[Lines]:
    """Split a large table into parts that each repeat the header and the keys."""
    columns = list(zip(*printed.lines, strict=True))
    parts = [columns[: printed.keys]]
    for column in columns[printed.keys :]:
        width = sum(max(map(len, kept)) + 2.5 for kept in (*parts[-1], column))
        if width > _PAGE_WIDTH and len(parts[-1]) > printed.keys:
            parts.append(columns[: printed.keys])
        parts[-1].append(column)
    return [
        [header, *body[first : first + _PAGE_LINES]]
        for header, *body in (zip(*part, strict=True) for part in parts)
        for first in range(0, len(body), _PAGE_LINES)
    ]


def _tabular(lines: Lines) -> str:
    header, *body = (" & ".join(line) + r" \\" for line in _aligned(lines, for_latex))
    opening = f"\\begin{{tabular}}{{l{'r' * (len(lines[0]) - 1)}}}"
    rules = [opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(rules)


_FORMATS = {"markdown": _markdown, "latex": _latex}
