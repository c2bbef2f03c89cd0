"""Power against d, or against whatever else is swept."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from hdpower.report import wording
from hdpower.report.panels import Chart, Panel, grouped
from hdpower.report.sheet import Curve, Look, error_bars, open_sheet, tick_each
from hdpower.report.styles import GREY
from hdpower.results.frame import Line
from hdpower.theory import rotation_invariant_ceiling

LEVEL: Look = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (2, 2))}
_CEILING: Look = {"color": "#777777", "linewidth": 0.9}
_ADJUSTED: Look = {"linestyle": "", "markersize": 3.5}
_PLAIN_SHIFT = {"shift", "coordinates", "sigma"}
_MOST_BANDS = 2  # Sizes all lie near the level, where more bands than this hide each other.


def draw(chart: Chart) -> Figure:
    """A curve with its band for each test, over the level and under any ceiling."""
    sizes = [line for panel in chart.panels if panel.is_size for line in panel.lines]
    sheet = open_sheet(chart, shared_y=len({panel.is_size for panel in chart.panels}) == 1)
    keys = {"level": LEVEL}
    marks = set()
    for axes, panel, curves in sheet.panels():
        axes.set_ylim((0, _top_of(sizes)) if panel.is_size else (-0.02, 1.03))
        if panel.x == "level":
            axes.plot(panel.xs, panel.xs, **LEVEL)
        else:
            for level in sorted({line["level"] for line in panel.lines}):
                axes.axhline(level, **LEVEL)
        if not chart.bare and (ceiling := _ceiling(chart, panel)):
            _draw_ceiling(axes, panel, ceiling)
            keys["rotation-invariant ceiling"] = _CEILING
        is_crowded = panel.is_size and len(curves) > _MOST_BANDS
        if is_crowded and panel.x:
            _draw_side_by_side(axes, curves, panel.xs)
        else:
            for curve in curves:
                draw_band(axes, curve)
                _draw_adjusted(axes, curve)
        marks.add("bands" if panel.x and not is_crowded else "bars")
    intervals = wording.intervals(chart.results, chart.results.lines)
    notes = f"{' and '.join(sorted(marks)).capitalize()} are {intervals}."
    if len(keys) > 1:
        notes += " No rotation-invariant test that holds the level can reach the grey area."
    if any(line.text("adjusted_power") for line in chart.results.lines):
        keys["size-adjusted power"] = _ADJUSTED | {"color": GREY, "marker": "o"}
        notes += " Filled marks take their critical value from the cell with no effect."
    identical, *others = (_identical(curves) for _, _, curves in sheet.panels())
    if "bands" in marks and identical and all(found == identical for found in others):
        notes += f" Identical curves: {'; '.join(identical)}."
    return sheet.finish(keys, notes)


def _top_of(sizes: Sequence[Line]) -> float:
    """The top of the scale of sizes, which shows how far each is from the level."""
    ends = [end for line in sizes for end in (2 * line["level"], line["power_high"]) if end > 0]
    return min(1.08 * max(ends, default=1), 1.03)


def draw_band(axes: Axes, curve: Curve, **changes: Any) -> None:
    """A power curve with its intervals."""
    lows, highs = curve.column("power_low"), curve.column("power_high")
    if len(curve.xs) > 1:
        axes.fill_between(curve.xs, lows, highs, color=curve.style.colour, alpha=0.15, linewidth=0)
    else:
        error_bars(axes, curve.style, curve.xs, lows, highs)
    spacing = math.ceil(len(curve.xs) / 25)
    axes.plot(curve.xs, curve.column("power"), markevery=spacing, **curve.style.line() | changes)


def _draw_adjusted(axes: Axes, curve: Curve) -> None:
    """A filled mark at each size-adjusted power."""
    if any(line.text("adjusted_power") for line in curve.lines):
        look: Look = _ADJUSTED | {"color": curve.style.colour, "marker": curve.style.marker}
        axes.plot(curve.xs, curve.column("adjusted_power"), **look)


def _draw_side_by_side(axes: Axes, curves: Sequence[Curve], xs: list[float]) -> None:
    """A point and a bar for each curve, set beside the others at each of the `xs`."""
    points_a_pixel = 72 / axes.figure.dpi
    gaps = np.diff(axes.transData.transform([(x, 0) for x in xs])[:, 0]) * points_a_pixel
    step = float(np.clip(0.6 * gaps.min(initial=np.inf) / len(curves), 1, 5))
    margin = step * len(curves) / (2 * axes.bbox.width * points_a_pixel)
    to_data = axes.transAxes + axes.transData.inverted()
    axes.set_xlim(*to_data.transform([(-margin, 0), (1 + margin, 0)])[:, 0])
    tick_each(axes, xs)
    for k, curve in enumerate(curves):
        offset = step * (k - (len(curves) - 1) / 2)
        moved = offset_copy(axes.transData, axes.get_figure(root=True), offset, units="points")
        ends = curve.column("power_low"), curve.column("power_high")
        axes.vlines(curve.xs, *ends, colors=curve.style.colour, linewidths=1, transform=moved)
        look: Look = curve.style.points() | {"markersize": 3.8, "markerfacecolor": "white"}
        axes.plot(curve.xs, curve.column("power"), linestyle="", transform=moved, **look)


def _ceiling(chart: Chart, panel: Panel) -> list[float]:
    """The most power that a rotation-invariant test can have along x, where that is known."""
    others = [key for key in chart.results.parameters if key not in _PLAIN_SHIFT]
    is_plain_shift = all(
        line.text("family") == "gaussian_mean" and not any(map(line.text, others))
        for line in panel.lines
    )
    if panel.words or panel.is_size or not is_plain_shift:
        return []
    cells = {
        (x if panel.x else 0, *(line[key] for key in ("divergence", "n", "m", "d", "level")))
        for curve, lines in panel.curves.items()
        for x, line in zip(panel.places[curve], lines, strict=True)
    }
    if len(cells) > (len(panel.xs) if panel.x else 1):  # Each of its curves has its own ceiling.
        return []
    return [
        rotation_invariant_ceiling(divergence, int(n), int(m), int(d), level)
        for _, divergence, n, m, d, level in sorted(cells)
    ]


def _draw_ceiling(axes: Axes, panel: Panel, powers: list[float]) -> None:
    xs = panel.xs
    if not panel.x:
        xs = list(axes.get_xlim())
        powers = [powers[0], powers[0]]
    axes.fill_between(xs, powers, 1, color="#F1F1F1", linewidth=0, zorder=0)
    axes.plot(xs, powers, zorder=1.5, **_CEILING)


def _identical(curves: Sequence[Curve]) -> list[str]:
    """The names of curves that agree at every point, which no marker could make evident."""
    groups = grouped(curves, lambda curve: (*curve.xs, *curve.column("power"))).values()
    return [" and ".join(f"“{c.name}”" for c in group) for group in groups if len(group) > 1]
