"""A statistic's exact value, the paper's approximation to it, and its estimates.

The y axis is linear in the logarithm, since many values are too small for a float.
"""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from hdpower.report import wording
from hdpower.report.fits import power_law
from hdpower.report.markup import number
from hdpower.report.panels import Chart, Panel
from hdpower.report.sheet import Curve, Look, error_bars, open_sheet, power_of_ten, remark
from hdpower.report.styles import GREY
from hdpower.results.frame import Line

# At two, one estimate of 0 in forty would be drawn, far above its true value.
_CLEAR = 3
_Z = 1.96
_EXACT: Look = {"linestyle": "-", "linewidth": 1.3}
_PAPER: Look = {"linestyle": (0, (1.2, 1.6)), "linewidth": 1.3}
_DIVERGENCE: Look = {"color": "#999999", "linestyle": (0, (6, 2)), "linewidth": 1.3}
_ESTIMATE: Look = {"linestyle": "", "marker": "o", "markerfacecolor": "none"}


def draw(chart: Chart) -> Figure:
    """One panel for each alternative, on a log axis unless only a linear one can show it."""
    remarks = [_remarks(chart, panel) for panel in chart.panels]
    sheet = open_sheet(chart, remarks=max(map(len, remarks)))
    lines = chart.results.lines
    notes = []
    for (axes, panel, curves), texts in zip(sheet.panels(), remarks, strict=True):
        remark(axes, [(text, GREY) for text in texts])
        if not _suits_logs(panel.lines):
            _draw_linear(axes, curves)
        elif not _draw_logs(axes, panel, curves):
            notes.append("Some curves fall below the axis.")
    on_logs = [line for panel in chart.panels if _suits_logs(panel.lines) for line in panel.lines]
    keys = {}
    if any(line["log10_population"] < math.inf for line in lines):
        keys["exact"] = _EXACT | {"color": GREY}
    if _finite(on_logs, "log10_paper"):
        keys["the paper's approximation"] = _PAPER | {"color": GREY}
        notes.append("The paper is Reddi et al. (2015).")
    if _finite(lines, "mean"):
        keys["estimate, with 95% interval"] = _ESTIMATE | {"color": GREY}
    if any(line["divergence"] > 0 for line in on_logs):
        names = {wording.divergence_name(line.text("family")) for line in on_logs}
        keys[" or ".join(sorted(names))] = _DIVERGENCE
    if _count_unclear(on_logs):
        notes.append(
            f"An estimate less than {_CLEAR} standard errors above 0 cannot be told from 0, "
            "and is not drawn."
        )
    if any(line.text("estimator") == "biased" for line in lines):
        notes.append("A biased estimator's mean is not the exact value.")
    return sheet.finish(keys, " ".join(dict.fromkeys(notes)), linestyle="-")


def _finite(lines: Sequence[Line], key: str) -> list[float]:
    return [line[key] for line in lines if math.isfinite(line[key])]


def _is_clear(line: Line) -> bool:
    """Whether the estimate is surely above 0."""
    return math.inf > line["mean"] > _CLEAR * line["std_error"] >= 0


def _count_unclear(lines: Sequence[Line]) -> int:
    return sum(math.isfinite(line["mean"]) and not _is_clear(line) for line in lines)


def _suits_logs(lines: Sequence[Line]) -> bool:
    return bool(_finite(lines, "log10_population")) or all(map(_is_clear, lines))


def _draw_logs(axes: Axes, panel: Panel, curves: list[Curve]) -> bool:
    """Draw a panel on a log axis, and return whether that holds all of its curves."""
    logs = [_draw_log_curve(axes, curve) for curve in curves]
    marks = {
        x: math.log10(line["divergence"])
        for curve in curves
        for x, line in zip(curve.xs, curve.lines, strict=True)
        if 0 < line["divergence"] < math.inf
    }
    if len(set(marks.values())) == 1:
        axes.axhline(max(marks.values()), **_DIVERGENCE)
    else:
        axes.plot(sorted(marks), [marks[x] for x in sorted(marks)], **_DIVERGENCE)
    lowest = [min(own) for own in logs if own]
    top = max([*marks.values(), *(max(own) for own in logs if own)])
    # An exponential decay would flatten every other curve, so it may leave the panel.
    bottom = max(min(lowest), min(top - 10, max(lowest) - 7)) if panel.x else min(lowest)
    holds_all = bottom <= min(lowest)
    if paper := _finite(panel.lines, "log10_paper"):
        top = max(top, min(max(paper), top + 2))
        if holds_all:
            bottom = min(bottom, max(min(paper), bottom - 1))
    margin = max(0.04 * (top - bottom), 0.6 - (top - bottom) / 2)
    axes.set_ylim(bottom - margin, top + margin)
    axes.yaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda log, _: power_of_ten(log)))
    return holds_all


def _draw_log_curve(axes: Axes, curve: Curve) -> list[float]:
    """Draw one test's curves, and return the logarithms that they show."""
    is_lone = len(curve.xs) == 1  # It gets a short level line.
    span = [curve.xs[0] - 0.3, curve.xs[0] + 0.3] if is_lone else curve.xs
    for key, look in (("log10_population", _EXACT), ("log10_paper", _PAPER)):
        logs = [curve.lines[0][key] for _ in span] if is_lone else curve.column(key)
        axes.plot(span, logs, color=curve.style.colour, **look)
    clear = [(x, line) for x, line in zip(curve.xs, curve.lines, strict=True) if _is_clear(line)]
    xs = [x for x, _ in clear]
    lows, means, highs = (
        [math.log10(line["mean"] + z * line["std_error"]) for _, line in clear]
        for z in (-_Z, 0, _Z)
    )
    error_bars(axes, curve.style, xs, lows, highs)
    axes.plot(xs, means, linestyle="", **curve.style.points())
    return [*_finite(curve.lines, "log10_population"), *means]


def _remarks(chart: Chart, panel: Panel) -> list[str]:
    """What a panel's curves cannot show. Without an x axis, the tests' names take their place."""
    if not panel.x or chart.bare:
        return []
    texts = list(filter(None, map(_median_remark, panel.curves.values())))[:3]
    estimates = len(_finite(panel.lines, "mean"))
    if _suits_logs(panel.lines) and (hidden := _count_unclear(panel.lines)):
        texts.append(f"{hidden} of {estimates} estimates cannot be told from 0")
    if not estimates and not any(line["log10_population"] < math.inf for line in panel.lines):
        texts.append("no closed form, and no trials")
    return texts


def _median_remark(lines: Sequence[Line]) -> str:
    """Where a median falls among the rules d^A."""
    options = {key: lines[0].text(key) for key in ("kernel", "metric", "bandwidth")}
    rule = wording.with_median_named(options)["bandwidth"]
    points = [(line["d"], line["gamma"]) for line in lines]
    law = power_law(points[-2:]) or power_law(points)
    if not (law and "median" in rule):
        return ""
    half = round(2 * law.exponent) / 2
    exponent = half if abs(law.exponent - half) < 0.03 else round(law.exponent, 2)
    factor = float(f"{law.at(law.stop) / law.stop**exponent:.2g}")
    fitted = wording.typeset(factor, {"d": exponent})
    return f"{wording.value(rule)} ≈ {fitted} near d = {number(law.stop)}"


def _draw_linear(axes: Axes, curves: list[Curve]) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)
    for curve in curves:
        exact = [0 if log == -math.inf else math.nan for log in curve.column("log10_population")]
        axes.plot(curve.xs, exact, color=curve.style.colour, **_EXACT)
        lows, highs = (
            [line["mean"] + z * line["std_error"] for line in curve.lines] for z in (-_Z, _Z)
        )
        error_bars(axes, curve.style, curve.xs, lows, highs)
        axes.plot(curve.xs, curve.column("mean"), linestyle="", **curve.style.points())
