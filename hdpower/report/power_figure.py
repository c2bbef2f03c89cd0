"""Power against d, or against whatever else is swept."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdpower import theory
from hdpower.report.layout import Layout, Panel, grouped
from hdpower.report.results import Row
from hdpower.report.sheet import Curve, error_bars, open_sheet
from hdpower.report.styles import GREY

_LEVEL: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (2, 2))}
_CEILING: dict[str, Any] = {"color": "#777777", "linewidth": 0.9}


def draw(layout: Layout) -> Figure:
    """A curve with its band for each test, over the level and under any ceiling."""
    sheet, keys = open_sheet(layout, shared_y=True), {"level": _LEVEL}
    for axes, panel, curves in sheet.panels():
        axes.set_ylim(-0.02, 1.03)
        axes.axhline(panel.rows[0]["level"], **_LEVEL)
        if _ceiling(axes, layout, panel):
            keys["rotation-invariant ceiling"] = _CEILING
        for curve in curves:
            _curve(axes, curve)
    notes = f"{'Bands' if layout.x else 'Bars'} are 95% Wilson intervals."
    if len(keys) > 1:
        notes += " No rotation-invariant test can reach the grey area."
    twins = [_identical(curves) for _, _, curves in sheet.panels()]
    if layout.x and twins[0] and all(found == twins[0] for found in twins):
        notes += " Identical curves: " + "; ".join(twins[0]) + "."
    return sheet.finish(keys, notes)


def _curve(axes: Axes, curve: Curve) -> None:
    lows, highs = curve.column("power_low"), curve.column("power_high")
    if len(curve.xs) > 1:
        axes.fill_between(curve.xs, lows, highs, color=curve.style.colour, alpha=0.15, linewidth=0)
    else:
        error_bars(axes, curve.style, curve.xs, lows, highs)
    spacing = math.ceil(len(curve.xs) / 25)
    axes.plot(curve.xs, curve.column("power"), markevery=spacing, **curve.style.line())


def _ceiling(axes: Axes, layout: Layout, panel: Panel) -> bool:
    """Draw the most power that a rotation-invariant test can have, where that is known."""
    rows = {row[layout.x] if layout.x else 0: row for row in panel.rows}
    if panel.rows[0].text("family") != "gaussian_mean" or not any(
        row["divergence"] > 0 for row in rows.values()
    ):
        return False
    xs = sorted(rows) if layout.x else list(axes.get_xlim())
    powers = [_best_power(rows[x if layout.x else 0]) for x in xs]
    axes.fill_between(xs, powers, 1, color="#F1F1F1", linewidth=0, zorder=0)
    axes.plot(xs, powers, zorder=1.5, **_CEILING)
    return True


def _best_power(row: Row) -> float:
    n, m, d = (int(row[key]) for key in "nmd")
    return theory.rotation_invariant_ceiling(row["divergence"], n, m, d, row["level"])


def _identical(curves: list[Curve]) -> list[str]:
    """The names of curves that agree at every point, which no marker could make evident."""
    groups = grouped(curves, lambda curve: (*curve.xs, *curve.column("power"))).values()
    return [" and ".join(f"“{c.name}”" for c in group) for group in groups if len(group) > 1]
