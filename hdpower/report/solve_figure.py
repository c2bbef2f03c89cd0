"""The n or the effect that reaches a power, against d."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdpower.report.fits import growth, status
from hdpower.report.layout import Layout
from hdpower.report.markup import number, raised
from hdpower.report.sheet import Curve, error_bars, label_log_axis, open_sheet, remark
from hdpower.report.styles import GREY

_MARK: dict[str, Any] = {"linestyle": "", "markersize": 6, "markeredgewidth": 1.2}
_UNREACHABLE: dict[str, Any] = _MARK | {"marker": "x"}
_EXCEEDED: dict[str, Any] = _MARK | {"marker": "1", "markersize": 9}
_FIT: dict[str, Any] = {"linewidth": 5, "alpha": 0.2, "solid_capstyle": "round"}


def draw(layout: Layout) -> Figure:
    """Answers with their intervals, and the power of x that fits the larger ones."""
    sheet, keys = open_sheet(layout), {}
    for axes, panel, curves in sheet.panels():
        answers = [row["estimate"] for row in panel.rows if status(row) != "unreachable"]
        if answers and min(answers) > 0 and (layout.x or max(answers) > 10 * min(answers)):
            axes.set_yscale("log")
            label_log_axis(axes.yaxis, min(answers), max(answers))
        elif not answers:
            axes.set_yticks([])
        for k, curve in enumerate(curves):
            _curve(axes, curve, height=0.97 - 0.04 * k * bool(layout.x))
        if layout.x in ("d", "n", "m") and (fits := _fits(axes, layout.x, curves)):
            keys["fitted power law"] = _FIT | {"color": GREY}
            remark(axes, fits, at_top=True)
    found = {status(row) for row in layout.results.rows}
    if "unreachable" in found:
        keys["target not reached"] = _UNREACHABLE | {"color": GREY}
    if "exceeded" in found:
        keys["the least allowed value is enough"] = _EXCEEDED | {"color": GREY}
    return sheet.finish(keys, "Bars are 95% intervals.")


def _curve(axes: Axes, curve: Curve, height: float) -> None:
    """`height` is where, as a share of the panel, its unreachable points are marked."""
    statuses, colour = list(map(status, curve.rows)), curve.style.colour

    def where(wanted: str, values: list[float]) -> list[float]:
        return [v if s == wanted else math.nan for v, s in zip(values, statuses, strict=True)]

    answers = curve.column("estimate")
    lows, highs = (where("reached", curve.column(f"estimate_{end}")) for end in ("low", "high"))
    error_bars(axes, curve.style, curve.xs, lows, highs)
    axes.plot(curve.xs, where("reached", answers), **curve.style.line())
    axes.plot(curve.xs, where("exceeded", answers), color=colour, **_EXCEEDED)
    marks = where("unreachable", [height] * len(answers))
    axes.plot(curve.xs, marks, color=colour, transform=axes.get_xaxis_transform(), **_UNREACHABLE)


def _fits(axes: Axes, x: str, curves: list[Curve]) -> list[tuple[str, str]]:
    """Draw each curve's power law, and return them in words."""
    lines = []
    for curve in curves:
        if law := growth(curve.rows, x):
            ends = law.start, law.stop
            axes.plot(ends, list(map(law.at, ends)), color=curve.style.colour, **_FIT)
            power = raised(x, f"{law.exponent:.2f}")
            text = f"∝ {power} for {x} ≥ {number(law.start)}"
            lines.append((text + f" ({curve.name})" * (len(curves) > 1), curve.style.colour))
    return lines
