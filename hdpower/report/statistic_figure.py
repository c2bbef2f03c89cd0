"""A statistic's exact value, the paper's approximation to it, and its estimates.

The y axis is linear in the logarithm, since many values are too small for a float.
"""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from hdpower.report import wording
from hdpower.report.fits import power_law
from hdpower.report.layout import Layout, Panel
from hdpower.report.markup import number
from hdpower.report.results import Row
from hdpower.report.sheet import Curve, error_bars, open_sheet, power_of_ten, remark
from hdpower.report.styles import GREY

# At two, one estimate of 0 in forty would be drawn, far above its true value.
_CLEAR = 3
_Z = 1.96
_EXACT: dict[str, Any] = {"linestyle": "-", "linewidth": 1.3}
_PAPER: dict[str, Any] = {"linestyle": (0, (1.2, 1.6)), "linewidth": 1.3}
_DIVERGENCE: dict[str, Any] = {"color": "#999999", "linestyle": (0, (6, 2)), "linewidth": 1.3}
_ESTIMATE: dict[str, Any] = {"linestyle": "", "marker": "o", "markerfacecolor": "none"}


def draw(layout: Layout) -> Figure:
    """One panel for each alternative, on a log axis unless only a linear one can show it."""
    sheet, rows, notes = open_sheet(layout), layout.results.rows, list[str]()
    for axes, panel, curves in sheet.panels():
        if _suits_logs(panel.rows):
            notes += _log_panel(axes, layout, panel, curves)
        else:
            _linear_panel(axes, curves)
    on_logs = [row for panel in layout.panels if _suits_logs(panel.rows) for row in panel.rows]
    keys = {}
    if any(row["log10_population"] < math.inf for row in rows):
        keys["exact"] = _EXACT | {"color": GREY}
    if _finite(on_logs, "log10_paper"):
        keys["the paper's approximation"] = _PAPER | {"color": GREY}
    if _finite(rows, "mean"):
        keys["estimate, with 95% interval"] = _ESTIMATE | {"color": GREY}
    if any(row["divergence"] > 0 for row in on_logs):
        keys["divergence"] = _DIVERGENCE
    if any(row.text("estimator") == "biased" for row in rows):
        notes.append("A biased estimator's mean is not the exact value.")
    return sheet.finish(keys, " ".join(dict.fromkeys(notes)), linestyle="-")


def _finite(rows: Sequence[Row], key: str) -> list[float]:
    return [row[key] for row in rows if math.isfinite(row[key])]


def _is_clear(row: Row) -> bool:
    """Whether the estimate is surely above 0."""
    return math.inf > row["mean"] > _CLEAR * row["std_error"] >= 0


def _suits_logs(rows: Sequence[Row]) -> bool:
    return bool(_finite(rows, "log10_population")) or all(map(_is_clear, rows))


def _log_panel(axes: Axes, layout: Layout, panel: Panel, curves: list[Curve]) -> list[str]:
    """Draw it, and return what the caption must say about it."""
    logs = [_log_curve(axes, curve) for curve in curves]
    marks = {
        x: math.log10(row["divergence"])
        for curve in curves
        for x, row in zip(curve.xs, curve.rows, strict=True)
        if 0 < row["divergence"] < math.inf
    }
    if marks:
        axes.plot(
            *zip(*sorted(marks.items()), strict=True), **_DIVERGENCE, marker="_" * (len(marks) == 1)
        )
    lowest = [min(own) for own in logs if own]
    top = max([*marks.values(), *(max(own) for own in logs if own)])
    # An exponential decay would flatten every other curve, so it may leave the panel.
    bottom = max(min(lowest), min(top - 10, max(lowest) - 7)) if layout.x else min(lowest)
    margin = max(0.04 * (top - bottom), 0.6 - (top - bottom) / 2)
    axes.set_ylim(bottom - 2 * margin, top + margin)
    axes.yaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda log, _: power_of_ten(log)))
    estimates = [row for row in panel.rows if math.isfinite(row["mean"])]
    hidden = sum(not _is_clear(row) for row in estimates)
    remarks = [line for curve in curves if layout.x == "d" and (line := _median_remark(curve))]
    if hidden:
        remarks.append((f"{hidden} of {len(estimates)} estimates cannot be told from 0", GREY))
    remark(axes, remarks[-4:])
    unclear = f"Estimates less than {_CLEAR} standard errors above 0 are not drawn."
    return [unclear] * bool(hidden) + ["Some curves fall below the axis."] * (bottom > min(lowest))


def _log_curve(axes: Axes, curve: Curve) -> list[float]:
    """Draw it, and return the logarithms that it shows."""
    lone: dict[str, Any] = {"markersize": 14, "markeredgewidth": 1.3} if len(curve.xs) == 1 else {}
    for key, line, marker in (("log10_population", _EXACT, "_"), ("log10_paper", _PAPER, "1")):
        mark = marker if lone else ""
        axes.plot(
            curve.xs, curve.column(key), color=curve.style.colour, marker=mark, **line, **lone
        )
    clear = [(x, row) for x, row in zip(curve.xs, curve.rows, strict=True) if _is_clear(row)]
    xs = [x for x, _ in clear]
    lows, means, highs = (
        [math.log10(row["mean"] + z * row["std_error"]) for _, row in clear] for z in (-_Z, 0, _Z)
    )
    error_bars(axes, curve.style, xs, lows, highs)
    axes.plot(xs, means, linestyle="", **curve.style.points())
    return [*_finite(curve.rows, "log10_population"), *means]


def _median_remark(curve: Curve) -> tuple[str, str] | None:
    """Where a median falls among the rules d^A."""
    rule = wording.Rule.parse(curve.rows[0].text("bandwidth"))
    points = list(zip(curve.xs, curve.column("gamma"), strict=True))
    law = power_law(points[-3:])
    if not (rule and rule.median and law):
        return None
    half = round(2 * law.exponent) / 2
    exponent = half if abs(law.exponent - half) < 0.03 else round(law.exponent, 2)
    factor = float(f"{law.at(law.stop) / law.stop**exponent:.2g}")
    text = f"{rule} ≈ {wording.Rule(factor, exponent)} near d = {number(law.stop)}"
    return text, curve.style.colour


def _linear_panel(axes: Axes, curves: list[Curve]) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)
    for curve in curves:
        exact = [0 if log == -math.inf else math.nan for log in curve.column("log10_population")]
        axes.plot(curve.xs, exact, color=curve.style.colour, **_EXACT)
        lows, highs = (
            [row["mean"] + z * row["std_error"] for row in curve.rows] for z in (-_Z, _Z)
        )
        error_bars(axes, curve.style, curve.xs, lows, highs)
        axes.plot(curve.xs, curve.column("mean"), linestyle="", **curve.style.points())
    rows = [row for curve in curves for row in curve.rows]
    if not any(row["log10_population"] < math.inf for row in rows) and not _finite(rows, "mean"):
        remark(axes, [("no closed form, and no trials", GREY)])
