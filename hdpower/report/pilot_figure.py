"""What `solve` finds from a pilot: power against n or the effect, with its band."""

import dataclasses
import math
from typing import Any

from matplotlib.figure import Figure

from hdpower.report import wording
from hdpower.report.markup import for_figure
from hdpower.report.panels import Chart
from hdpower.report.power_figure import LEVEL, draw_band
from hdpower.report.sheet import open_sheet, remark
from hdpower.report.styles import GREY
from hdpower.results.frame import Line, Results

_ANSWER: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 5}


def suits(results: Results, x: str | None) -> bool:
    """Whether answers are drawn as whole curves. Sizes of cluster are drawn against n instead."""
    if results.kind != "solve" or not any("curve" in line.notes for line in results.lines):
        return False
    is_a_trade = len({line.text("cluster_size") for line in results.lines}) > 1
    return x == results.lines[0].text("solved_for") or (x is None and not is_a_trade)


def draw(chart: Chart) -> Figure:
    """Each test's curve, with a dot where it reaches the target. `chart` has no x axis."""
    sheet = open_sheet(_along_the_unknown(chart), True, 0 if chart.bare else len(chart.curves))
    units, *other_units = {line.notes.get("units") for line in chart.results.lines}
    for axes, panel, traces in sheet.panels():
        target = panel.lines[0]["target_power"]
        answers = []
        axes.set_ylim(-0.02, 1.03)
        if axes.get_ylabel():
            axes.set_ylabel("power")
        if axes.get_xlabel() and panel.x == "n" and units and not other_units:
            axes.set_xlabel(for_figure(f"n, {units}", 60))
        axes.axhline(target, **LEVEL)
        for trace in traces:
            draw_band(axes, trace, marker="")
            line = trace.lines[0]
            colour = trace.style.colour
            height = line["best_power"] if line.text("status") == "best" else target
            axes.plot([line["estimate"]], [height], color=colour, scalex=False, **_ANSWER)
            answer = " ".join(filter(None, wording.answer(line)))
            answers.append((f"{wording.symbol(panel.x)}: {answer}, {trace.name}", colour))
        if not chart.bare:
            remark(axes, answers)
    keys = {"target": LEVEL, "answer": _ANSWER | {"color": GREY}}
    notes = f"Bands are {wording.intervals(chart.results, chart.results.lines)}."
    return sheet.finish(keys, notes, marker="")


def _along_the_unknown(chart: Chart) -> Chart:
    """The chart with each line spread out into the points of its curve."""
    panels = []
    for panel in chart.panels:
        curves = {key: _spread(line) for key, (line,) in panel.curves.items()}
        places = {key: [line["at"] for line in lines] for key, lines in curves.items()}
        x = panel.lines[0].text("solved_for")
        panels.append(dataclasses.replace(panel, x=x, curves=curves, places=places))
    return dataclasses.replace(chart, panels=tuple(panels))


def _spread(line: Line) -> list[Line]:
    """A line without a curve shows its answer alone."""
    at = line["estimate"] if math.isfinite(line["estimate"]) else line[line.text("solved_for")]
    points = line.notes.get("curve") or [(at, None, None, None)]
    keys = ("at", "power", "power_low", "power_high")
    return [Line({**line.cells, **dict(zip(keys, point, strict=True))}) for point in points]
