"""What all figures of curves share: the grid of panels, the x axis, the legend and the caption.

Lengths are in inches, and fixed: a layout engine would take longer than the drawing does.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from hdpower.errors import InputError
from hdpower.report import wording
from hdpower.report.layout import Layout, Panel, Test
from hdpower.report.markup import for_figure, number, raised
from hdpower.report.results import Row
from hdpower.report.styles import ALERT, GREY, Style, styles_of

MOST_PANELS, MOST_CURVES = 24, 24
_AXIS_NAMES = {"d": "dimension d", "n": "sample size n", "divergence": "divergence (nats)"}
_LINE = 0.16


@dataclass(frozen=True)
class Curve:
    name: str
    style: Style
    xs: list[float]
    rows: Sequence[Row]

    def column(self, key: str) -> list[float]:
        return [row[key] for row in self.rows]


@dataclass(frozen=True)
class Sheet:
    """A figure with an empty pair of axes for each panel."""

    layout: Layout
    figure: Figure
    axes: Sequence[Axes]
    names: Mapping[Test, str]
    styles: Mapping[Test, Style]

    def panels(self) -> Iterator[tuple[Axes, Panel, list[Curve]]]:
        for axes, panel in zip(self.axes, self.layout.panels, strict=True):
            yield axes, panel, [self._curve(panel, test) for test in panel.curves]

    def _curve(self, panel: Panel, test: Test) -> Curve:
        x, rows = self.layout.x, panel.curves[test]
        xs = [row[x] for row in rows] if x else [float(list(panel.curves).index(test))]
        return Curve(self.names[test], self.styles[test], xs, rows)

    def finish(self, keys: Mapping[str, dict[str, Any]], notes: str, **changes: Any) -> Figure:
        """Add the legend and caption. `keys` are further entries, and `changes` restyle tests'."""
        tests = self.styles if self.layout.x else {}
        entries = [(self.names[test], self.styles[test].line() | changes) for test in tests]
        entries += keys.items()
        top = self.axes[0].get_position().y1
        if entries:
            legend = self.figure.legend(
                [Line2D([], [], **style) for _, style in entries],
                ["test"] * len(entries),  # Some versions drop a label that starts with _.
                loc="upper left",
                bbox_to_anchor=(1 + 0.12 / self.figure.get_figwidth(), top),
                ncols=1 + (len(entries) > 16 and len(self.axes) < 4),
            )
            for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
                text.set_text(for_figure(name, 38, 3))
        frame(self.figure, self.layout, notes, overhang=1.55 * bool(entries))
        return self.figure


def frame(figure: Figure, layout: Layout, notes: str, overhang: float = 0) -> None:
    """Set the title above the figure and the caption below it."""
    width = figure.get_figwidth() + overhang
    title = for_figure(layout.results.title, int(10.5 * width))
    figure.text(0, 1, title, va="bottom", fontsize=11, fontweight="bold")
    caption = for_figure(f"{wording.caption(layout)} {notes}", int(18.5 * width), 12)
    figure.text(0, 0, caption, va="top", fontsize=7.5, color=GREY, linespacing=1.35)


def refuse_crowd(layout: Layout, count: int, most: int, what: str) -> None:
    """Raise an InputError if a figure would have more than `most` of something."""
    if count > most:
        raise InputError(
            f"{layout.results.path} would need {count:,} {what}, and a figure holds {most:,}. "
            "Run it with shorter sweeps (finished trials are reused), or use `hdpower table`."
        )


def check(layout: Layout) -> None:
    """Refuse a table that is too large to be read as curves."""
    refuse_crowd(layout, len(layout.panels), MOST_PANELS, "panels")
    refuse_crowd(layout, len(layout.tests), MOST_CURVES, "curves")


def open_sheet(layout: Layout, shared_y: bool = False, remarks: int = 0) -> Sheet:
    """The panels with their headings and x axes. With `shared_y`, only the left ones label y.

    Room is left under each for so many lines of `remarks`.
    """
    count, names = len(layout.panels), wording.names_of_tests(layout.tests)
    columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4
    width, height = (4.4, 3.1) if count == 1 else (3.1, 2.6) if columns == 2 else (2.7, 2.3)
    headings = [for_figure(name, int(13 * width), 3) for name in wording.names_of_panels(layout)]
    above = 0.36 + _LINE * max(heading.count("\n") + 1 if heading else 0 for heading in headings)
    longest = min(max(map(len, names.values())), 32)
    below = (0.58 if layout.x else 0.35 + 0.036 * longest) + _LINE * remarks
    left, gap = 0.68, 0.45 if shared_y else 0.78
    size = (
        left + columns * (width + gap) - gap,
        math.ceil(count / columns) * (above + height + below),
    )
    figure, all_axes = Figure(size), []
    for k, (panel, heading) in enumerate(zip(layout.panels, headings, strict=True)):
        x = left + k % columns * (width + gap)
        y = size[1] - k // columns * (above + height + below) - above - height
        axes = figure.add_axes((x / size[0], y / size[1], width / size[0], height / size[1]))
        _head(axes, heading, wording.divergence(layout, panel))
        _x_axis(axes, layout, panel, names)
        if not shared_y or k % columns == 0:
            axes.set_ylabel(for_figure(wording.quantity(layout, panel), 40))
        all_axes.append(axes)
    return Sheet(layout, figure, all_axes, names, styles_of(layout.tests))


def _head(axes: Axes, heading: str, divergence: wording.Divergence) -> None:
    # A fixed y spares matplotlib its search for a free place.
    axes.set_title(heading, loc="left", y=1, pad=18 if divergence.text else 6)
    axes.annotate(
        for_figure(divergence.text),
        (0, 1),
        (0, 6),
        xycoords="axes fraction",
        textcoords="offset points",
        color=ALERT if divergence.unfair else GREY,
        fontsize=8,
    )


def _x_axis(axes: Axes, layout: Layout, panel: Panel, names: Mapping[Test, str]) -> None:
    if not layout.x:
        labels = [for_figure(names[test], 32, 2) for test in panel.curves]
        axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_xlim(-0.6, len(labels) - 0.4)
        return
    axes.set_xlabel(for_figure(_AXIS_NAMES.get(layout.x) or wording.symbol(layout.x), 40))
    values = sorted({row[layout.x] for row in layout.results.rows})
    low, high = values[0], values[-1]
    if layout.x in ("d", "n", "m") or 0 < 20 * low <= high:
        margin = (high / low) ** 0.04
        axes.set(xscale="log", xlim=(low / margin, high * margin))
        label_log_axis(axes.xaxis, low, high)
        if high < 100 * low and len(values) <= 7:
            axes.set_xticks(values)
    else:
        axes.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))


def label_log_axis(axis: Any, low: float, high: float) -> None:
    """Plain numbers over a short range, and powers of ten over a long one."""
    if high < 6 * low:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=low > 3))
    elif high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:
        axis.set_major_locator(LogLocator(numticks=8))
    as_power = high >= 100 * low and (high >= 1e4 or low < 1e-3)
    axis.set_major_formatter(
        FuncFormatter(
            lambda y, _: power_of_ten(math.log10(y)) if as_power else for_figure(number(y))
        )
    )
    axis.set_minor_locator(NullLocator())


def power_of_ten(log: float) -> str:
    """A tick's label.

    >>> power_of_ten(-3.0)
    '$10^{-3}$'
    """
    return for_figure(raised("10", f"{log + 0.0:g}"))


def error_bars(
    axes: Axes, style: Style, xs: Sequence[float], lows: Sequence[float], highs: Sequence[float]
) -> None:
    """A vertical bar from each low to its high."""
    axes.vlines(xs, lows, highs, colors=style.colour, linewidths=1)


def remark(axes: Axes, lines: Sequence[tuple[str, str]]) -> None:
    """Lines of text under a panel, each in its colour."""
    for k, (text, colour) in enumerate(lines):
        axes.annotate(
            for_figure(text, 64, 1),
            (0, 0),
            (0, -42 - 72 * _LINE * k),
            xycoords="axes fraction",
            textcoords="offset points",
            color=colour,
            fontsize=7.5,
        )
