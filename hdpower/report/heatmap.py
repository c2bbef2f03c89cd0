"""Power at a glance: a row for each test, and a block of columns for each alternative."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdpower.report import wording
from hdpower.report.markup import for_figure, number
from hdpower.report.names import names_of_curves, names_of_panels
from hdpower.report.panels import Chart, Panel, Settings
from hdpower.report.sheet import framed, write
from hdpower.report.styles import ALERT, GREY, USUAL_FONT

# Lengths are in inches.
_CELL_WIDTH = 0.44
_CELL_HEIGHT = 0.24
_GAP = 0.16
_BELOW = 0.42
_LINE = 0.15


@dataclass(frozen=True)
class _Block:
    """The columns of one panel, with its texts wrapped to its width."""

    panel: Panel
    width: float
    heading: str
    remark: str
    unfair: bool


def draw(chart: Chart) -> Figure:
    """A coloured cell for each power. Alternatives that share their tests sit side by side."""
    strips = _strips(chart)
    names = names_of_curves(chart)
    left = 0.15 + 0.068 * min(max(map(len, names.values())), 40)
    width = left + max(map(_width, strips))
    height = sum(_above(strip) + _CELL_HEIGHT * len(_tests(strip)) + _BELOW for strip in strips)
    figure = Figure((width, height))
    y = height
    for strip in strips:
        tests = _tests(strip)
        tall = _CELL_HEIGHT * len(tests)
        y -= _above(strip) + tall
        for k, block in enumerate(strip):
            x = left + _width(strip[:k])
            axes = figure.add_axes((x / width, y / height, block.width / width, tall / height))
            _draw_cells(axes, block.panel, tests)
            _label(axes, block, pad=6 + 72 * _LINE * _most_lines([b.remark for b in strip]))
            if k == 0:
                labels = [for_figure(names[test], 40, 1) for test in tests]
                axes.set_yticks(np.arange(len(labels)) + 0.5, labels, fontsize=8.5)
        y -= _BELOW
    return framed(figure, chart, _notes(chart))


def _notes(chart: Chart) -> str:
    lines = chart.results.lines
    gaps = [abs(line[f"power_{end}"] - line["power"]) for line in lines for end in ("low", "high")]
    widest = max(filter(math.isfinite, gaps), default=1)
    notes = (
        f"Cells give power in %, to within ±{math.ceil(100 * widest)} "
        f"({wording.intervals(chart.results, lines)}). "
        "Bold: within Monte Carlo error of the best test in its column, if that is clearly above "
        "twice the level."
    )
    if any(line.text("adjusted_power") for line in lines):
        notes += " A test with its own p-value is ranked by its size-adjusted power."
    if any(map(wording.knows_the_alternative, lines)):
        notes += " The oracle knows the alternative, so it is not ranked."
    return notes


def _strips(chart: Chart) -> list[list[_Block]]:
    """The blocks, in runs that share most of their tests and are at most ten inches wide."""
    strips: list[list[_Block]] = []
    for panel, name in zip(chart.panels, names_of_panels(chart), strict=True):
        divergence = wording.Divergence() if chart.bare else wording.divergence_of(panel)
        width = max(_CELL_WIDTH * len(panel.xs) if panel.x else 0, 1.3)
        heading, remark = (for_figure(text, int(16.5 * width)) for text in (name, divergence.text))
        last = strips[-1] if strips else []
        shared = set(_tests(last)) & set(panel.curves)
        if 2 * len(shared) <= len(panel.curves) or _width(last) + width > 10:
            strips.append([])
        strips[-1].append(_Block(panel, width, heading, remark, divergence.unfair))
    return strips


def _tests(strip: Sequence[_Block]) -> list[Settings]:
    return list(dict.fromkeys(test for block in strip for test in block.panel.curves))


def _width(strip: Sequence[_Block]) -> float:
    return sum(block.width + _GAP for block in strip)


def _above(strip: Sequence[_Block]) -> float:
    lines = _most_lines([b.heading for b in strip]) + _most_lines([b.remark for b in strip])
    return 0.2 + _LINE * lines


def _most_lines(texts: Sequence[str]) -> int:
    return max(len(text.splitlines()) for text in texts)


def _draw_cells(axes: Axes, panel: Panel, tests: Sequence[Settings]) -> None:
    lines = {
        (tests.index(test), panel.xs.index(x) if panel.x else 0): line
        for test, curve in panel.curves.items()
        for x, line in zip(panel.places[test], curve, strict=True)
        if math.isfinite(line["power"])
    }
    power = np.full((len(tests), len(panel.xs) if panel.x else 1), np.nan)
    to_match = np.zeros(power.shape[1])
    for (i, j), line in lines.items():
        power[i, j] = line["power"]
        if not wording.knows_the_alternative(line):
            to_match[j] = max(to_match[j], line.fair_power("_low"))
    axes.pcolormesh(power, cmap="Blues", vmin=0, vmax=1.08, edgecolors="white", linewidth=0.8)
    axes.set(ylim=(len(tests), 0), frame_on=False, xticks=[], yticks=[])
    for (i, j), line in lines.items():
        is_ranked = not (line.has_no_effect or wording.knows_the_alternative(line))
        is_best = is_ranked and line.fair_power("_high") >= to_match[j] > 2 * line["level"]
        axes.text(
            j + 0.5,
            i + 0.54,
            f"{100 * line['power']:.0f}",
            ha="center",
            va="center",
            color="white" if line["power"] > 0.62 else "black",
            fontsize=8.5 if is_best else 7.5,
            fontweight="bold" if is_best else "normal",
            fontfamily=USUAL_FONT,
            in_layout=False,
        )


def _label(axes: Axes, block: _Block, pad: float) -> None:
    axes.grid(visible=False)
    axes.tick_params(length=0)
    panel = block.panel
    if panel.x:
        ticks = list(map(wording.value, panel.words)) or list(map(number, panel.xs))
        axes.set_xticks(np.arange(len(ticks)) + 0.5, list(map(for_figure, ticks)), fontsize=7.5)
        axes.set_xlabel(for_figure(wording.symbol(panel.x), 20, 1), fontsize=8, labelpad=1)
    axes.set_title(block.heading, y=1, pad=pad, fontsize=8.5)
    colour = ALERT if block.unfair else GREY
    write(axes, block.remark, (0.5, 1), 4, ha="center", color=colour, fontsize=7.5)
