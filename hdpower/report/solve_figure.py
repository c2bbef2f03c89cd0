"""The n or the effect that reaches a power, against d."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdpower.report.fits import GROWTH_AXES, growth, status
from hdpower.report.layout import Layout
from hdpower.report.markup import number, raised
from hdpower.report.results import Row
from hdpower.report.sheet import Curve, error_bars, label_log_axis, open_sheet, remark
from hdpower.report.styles import GREY
from hdpower.report.wording import symbol

_MARK: dict[str, Any] = {"linestyle": "", "markersize": 6, "markeredgewidth": 1.2}
_UNREACHABLE: dict[str, Any] = _MARK | {"marker": "x"}
_EXCEEDED: dict[str, Any] = _MARK | {"marker": "1", "markersize": 9}
_FIT: dict[str, Any] = {"linewidth": 5, "alpha": 0.2, "solid_capstyle": "round"}


def draw(layout: Layout) -> Figure:
    """Answers with their intervals, and the power of x that fits the larger ones."""
    fitted = layout.x in GROWTH_AXES
    laws = [[growth(rows, layout.x) for rows in p.curves.values()] for p in layout.panels if fitted]
    sheet = open_sheet(layout, remarks=max((sum(map(bool, own)) for own in laws), default=0))
    keys = {}
    for axes, panel, curves in sheet.panels():
        _y_axis(axes, panel.rows, log=bool(layout.x))
        for k, curve in enumerate(curves):
            _curve(axes, curve, height=0.97 - 0.04 * k * bool(layout.x))
        if fitted and (fits := _fits(axes, layout.x, curves)):
            keys["fitted power law"] = _FIT | {"color": GREY}
            remark(axes, fits)
    found = {status(row) for row in layout.results.rows}
    if "unreachable" in found:
        keys["target not reached"] = _UNREACHABLE | {"color": GREY}
    if "exceeded" in found:
        keys["the least allowed value is enough"] = _EXCEEDED | {"color": GREY}
    return sheet.finish(keys, "Bars are 95% intervals.")


def _y_axis(axes: Axes, rows: Sequence[Row], log: bool) -> None:
    ends = [row[f"estimate{end}"] for row in rows for end in ("", "_low", "_high")]
    values = [value for value in ends if math.isfinite(value)]
    if not values:
        axes.set_yticks([])
    elif (low := min(values)) > 0 and (log or max(values) > 10 * low):
        high = max(values)
        margin = max((high / low) ** 0.06, 1.1)
        marked = any(status(row) == "unreachable" for row in rows)
        axes.set(yscale="log", ylim=(low / margin, high * margin ** (3 if marked else 1)))
        label_log_axis(axes.yaxis, low, high)
    elif low > 0:  # An axis from 0 keeps a small difference between tests small.
        axes.set_ylim(0, 1.15 * max(values))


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
            answer = symbol(curve.rows[0].text("solved_for"))
            power = raised(x, f"{law.exponent:.2f}")
            text = f"{answer} ∝ {power} for {x} ≥ {number(law.start)} ({curve.name})"
            lines.append((text, curve.style.colour))
    return lines
