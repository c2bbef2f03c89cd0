"""What all figures of curves share: the grid of panels, the x axis, the legend and the caption.

Lengths are in inches, and fixed: a layout engine would take longer than the drawing does.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D, BboxTransformFrom

from hdpower.report import names, wording
from hdpower.report.markup import for_figure, number, raised
from hdpower.report.panels import Chart, Panel, Settings, points_of
from hdpower.report.styles import ALERT, GREY, Style, styles_of_curves
from hdpower.results.frame import Line

_AXIS_NAMES = {"d": "dimension d", "n": "sample size n", "divergence": "divergence (nats)"}
_WIDEST = 4  # panels
_LINE = 0.16
_TICK_LABEL = 0.26

type Look = dict[str, Any]
"""Keyword arguments for matplotlib."""


@dataclass(frozen=True)
class Curve:
    """One curve of a panel, as it is drawn."""

    name: str
    style: Style
    xs: Sequence[float]
    lines: Sequence[Line]

    def column(self, key: str) -> list[float]:
        return [line[key] for line in self.lines]


@dataclass(frozen=True)
class Sheet:
    """A figure with an empty pair of axes for each panel."""

    chart: Chart
    figure: Figure
    names: Mapping[Settings, str]
    styles: Mapping[Settings, Style]

    def panels(self) -> Iterator[tuple[Axes, Panel, list[Curve]]]:
        for axes, panel in zip(self.figure.axes, self.chart.panels, strict=True):
            curves = [
                Curve(self.names[key], self.styles[key], panel.places[key], lines)
                for key, lines in panel.curves.items()
            ]
            yield axes, panel, curves

    def finish(self, keys: Mapping[str, Look], notes: str, **changes: Any) -> Figure:
        """Add the legend and caption. `keys` are further entries, and `changes` restyle tests'."""
        drawn = {curve for panel in self.chart.panels if panel.x for curve in panel.curves}
        tests = [(self.names[c], s.line() | changes) for c, s in self.styles.items() if c in drawn]
        return framed(self.figure, self.chart, notes, [*tests, *keys.items()])


def framed(
    figure: Figure, chart: Chart, notes: str, legend: Sequence[tuple[str, Look]] = ()
) -> Figure:
    """Add the legend, title and caption, and size the figure to hold all that it has."""
    if legend:
        _legend(figure, legend)
    if not chart.bare:
        width = max(figure.get_figwidth() + (1.55 if legend else 0), 5)
        title = for_figure(chart.results.title, int(10.5 * width))
        # A font that stands in for another script may have no bold.
        weight = "bold" if len(rcParams["font.family"]) == 1 else "normal"
        figure.text(0, 1, title, va="bottom", fontsize=11, fontweight=weight)
        caption = f"{names.caption(chart.results, points_of(chart.results))} {notes}"
        caption = for_figure(caption, int(17.5 * width), 60)
        figure.text(0, 0, caption, va="top", fontsize=7.5, color=GREY, linespacing=1.35)
    FigureCanvasAgg(figure)
    box = figure.get_tightbbox().padded(0.08)
    moved = Affine2D().scale(*figure.get_size_inches()) + BboxTransformFrom(box)
    for axes in figure.axes:
        axes.set_position(axes.get_position().transformed(moved))
    for text in figure.texts:
        text.set_position(tuple(moved.transform(text.get_position())))
    figure.set_size_inches(box.width, box.height)
    return figure


def _legend(figure: Figure, entries: Sequence[tuple[str, Look]]) -> None:
    """A legend to the right of all panels, which moves with the first of them."""
    first = figure.axes[0].get_position()
    legend = figure.legend(
        [Line2D([], [], **look) for _, look in entries],
        ["test"] * len(entries),  # matplotlib would drop a label that starts with _.
        loc="upper left",
        bbox_to_anchor=((1 - first.x0 + 0.12 / figure.get_figwidth()) / first.width, 1),
        bbox_transform=figure.axes[0].transAxes,
        ncols=2 if len(entries) > 16 and len(figure.axes) < 4 else 1,
    )
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(for_figure(name, 38, 3))


def open_sheet(chart: Chart, shared_y: bool = False, remarks: int = 0) -> Sheet:
    """The panels with their headings and x axes. With `shared_y`, only the left ones label y.

    Room is left under each for so many lines of `remarks`.
    """
    of_curves = names.names_of_curves(chart)
    places = _places([dict(panel.settings) for panel in chart.panels])
    headings = [""] if chart.bare and len(places) == 1 else names.names_of_panels(chart)
    below = 0.58
    if not all(panel.x for panel in chart.panels):  # The tests' names are then written aslant.
        below = 0.35 + 0.036 * min(max(map(len, of_curves.values())), 32)
    figure = grid(
        places,
        headings,
        [wording.Divergence() if chart.bare else wording.divergence_of(p) for p in chart.panels],
        below=below + _LINE * remarks,
        gap=0.45 if shared_y else 0.78,
    )
    for axes, panel, (_, column) in zip(figure.axes, chart.panels, places, strict=True):
        _x_axis(axes, chart, panel, of_curves)
        if not shared_y or column == 0:
            axes.set_ylabel(for_figure(wording.quantity(chart.results.kind, panel.lines), 40))
    return Sheet(chart, figure, of_curves, styles_of_curves(chart.curves, chart.results.of_test))


def grid(
    places: Sequence[tuple[int, int]],
    headings: Sequence[str],
    divergences: Sequence[wording.Divergence],
    below: float,
    gap: float,
) -> Figure:
    """Empty axes at these rows and columns, each under its heading and its divergence."""
    rows, columns = (1 + max(along) for along in zip(*places, strict=True))
    width, height = (4.4, 3.1) if len(places) == 1 else (3.1, 2.6) if columns == 2 else (2.7, 2.3)
    headings = [for_figure(heading, int(13 * width), 3) for heading in headings]
    above = 0.36 + _LINE * max(len(heading.splitlines()) for heading in headings)
    left = 0.68
    across = left + columns * (width + gap) - gap
    down = rows * (above + height + below)
    figure = Figure((across, down))
    for (row, column), heading, divergence in zip(places, headings, divergences, strict=True):
        x = left + column * (width + gap)
        y = down - row * (above + height + below) - above - height
        axes = figure.add_axes((x / across, y / down, width / across, height / down))
        # A fixed y spares matplotlib its search for a free place.
        axes.set_title(heading, loc="left", y=1, pad=18 if divergence.text else 6)
        colour = ALERT if divergence.unfair else GREY
        write(axes, for_figure(divergence.text), (0, 1), 6, color=colour, fontsize=8)
    return figure


def _places(panels: Sequence[Mapping[str, str]]) -> list[tuple[int, int]]:
    """Each panel's row and column. Two settings that cross get the rows and the columns.

    >>> _places([{"shift": shift, "d": d} for shift in "012" for d in "59"])
    [(0, 0), (1, 0), (0, 1), (1, 1), (0, 2), (1, 2)]
    """
    count = len(panels)
    if inner := _period(panels):
        if inner < count // inner <= _WIDEST:  # A page holds a wide figure better than a tall one.
            return [(k % inner, k // inner) for k in range(count)]
        if inner <= _WIDEST and count // inner <= inner + 3:
            return [divmod(k, inner) for k in range(count)]
    columns = 2 if count == 4 else 3 if count <= 9 else _WIDEST if count <= 24 else 6
    return [divmod(k, columns) for k in range(count)]


def _period(panels: Sequence[Mapping[str, str]]) -> int:
    """After how many panels the values of some setting come round again, or 0."""
    for key in panels[0]:
        values = [panel.get(key) for panel in panels]
        period = len(set(values))
        if 1 < period < len(values) and values == values[:period] * (len(values) // period):
            return period
    return 0


def _x_axis(axes: Axes, chart: Chart, panel: Panel, of_curves: Mapping[Settings, str]) -> None:
    axes.set_xlabel(for_figure(_AXIS_NAMES.get(panel.x) or wording.symbol(panel.x), 40))
    if panel.words or not panel.x:
        words = list(map(wording.value, panel.words)) or [of_curves[key] for key in panel.curves]
        labels = [for_figure(word, 32, 2) for word in words]
        slant: Look = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(labels)), labels, **({} if panel.x else slant))
        axes.set_xlim(-0.6, len(labels) - 0.4)
        return
    alike = [other for other in chart.panels if other.x == panel.x and not other.words]
    values = sorted({x for other in alike for x in other.xs})
    low = min(values)
    high = max(values)
    steps = [after - before for before, after in pairwise(values)]
    is_even = chart.results.kind == "power" and len(steps) > 2 and max(steps) < 1.5 * min(steps)
    if low == high:
        axes.set_xticks(values)
    elif not is_even and (panel.x in ("d", "n", "m") or 0 < 20 * low <= high):
        margin = (high / low) ** 0.04
        axes.set(xscale="log", xlim=(low / margin, high * margin))
        label_log_axis(axes.xaxis, low, high)
        if high < 100 * low:
            tick_each(axes, values)
    else:
        axes.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))
        if all(value.is_integer() for value in values):
            axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
            if is_even:
                tick_each(axes, values)


def tick_each(axes: Axes, values: Sequence[float]) -> None:
    """Put the ticks of the x axis at these values, if they are few and their labels would fit."""
    pixels = axes.transData.transform([(x, 0) for x in values])[:, 0]
    gaps = [(after - before) / axes.figure.dpi for before, after in pairwise(pixels)]
    if len(values) <= 7 and min(gaps, default=math.inf) >= _TICK_LABEL:
        axes.set_xticks(values)


def label_log_axis(axis: Any, low: float, high: float) -> None:
    """Plain numbers over a short range, and powers of ten over a long one."""
    if high < 6 * low:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=low > 3))
    elif high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:
        axis.set_major_locator(LogLocator(numticks=8))
    as_power = high >= 300 * low and (high >= 1e4 or low < 1e-3)
    axis.set_major_formatter(
        FuncFormatter(
            lambda y, _: power_of_ten(math.log10(y)) if as_power else for_figure(number(y))
        )
    )
    axis.set_minor_locator(NullLocator())


def power_of_ten(log: float) -> str:
    """The label of a tick at this logarithm."""
    return for_figure(raised("10", f"{log:zg}"))


def error_bars(
    axes: Axes, style: Style, xs: Sequence[float], lows: Sequence[float], highs: Sequence[float]
) -> None:
    """A vertical bar from each low to its high."""
    axes.vlines(xs, lows, highs, colors=style.colour, linewidths=1)


def write(axes: Axes, text: str, corner: tuple[float, float], rise: float, **look: Any) -> None:
    """Any text, so many points above a place that is given in shares of the axes."""
    if text:
        axes.annotate(text, corner, (0, rise), "axes fraction", "offset points", **look)


def remark(axes: Axes, lines: Sequence[tuple[str, str]]) -> None:
    """Lines of text under a panel, each in its colour."""
    for k, (text, colour) in enumerate(lines):
        rise = -42 - 72 * _LINE * k
        write(axes, for_figure(text, 64, 1), (0, 0), rise, color=colour, fontsize=7.5)
