"""The n or the effect that reaches a power, against d."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdpower.report.fits import GROWTH_AXES, growth
from hdpower.report.markup import number, raised
from hdpower.report.panels import Chart
from hdpower.report.sheet import Curve, Look, error_bars, label_log_axis, open_sheet, remark
from hdpower.report.styles import GREY
from hdpower.report.wording import intervals, symbol
from hdpower.results.frame import Line

_MARK: Look = {"linestyle": "", "markersize": 6, "markeredgewidth": 1.2}
_UNREACHABLE: Look = _MARK | {"marker": "x"}
_EXCEEDED: Look = _MARK | {"marker": "1", "markersize": 9}
_UNBOUNDED: Look = _MARK | {"marker": "^"}
_FIT: Look = {"linewidth": 5, "alpha": 0.2, "solid_capstyle": "round"}


def draw(chart: Chart) -> Figure:
    """Answers with their intervals, and the power of x that fits the larger ones."""
    fitted = [p for p in chart.panels if p.x in GROWTH_AXES and not p.words and not chart.bare]
    laws = [[growth(lines, p.x) for lines in p.curves.values()] for p in fitted]
    sheet = open_sheet(chart, remarks=max((sum(map(bool, own)) for own in laws), default=0))
    keys = {}
    for axes, panel, curves in sheet.panels():
        _y_axis(axes, panel.lines, log=bool(panel.x))
        for k, curve in enumerate(curves):
            _draw_answers(axes, curve, height=0.97 - 0.04 * k if panel.x else 0.97)
        if panel in fitted and (fits := _draw_fits(axes, panel.x, curves)):
            keys["fitted power law"] = _FIT | {"color": GREY}
            remark(axes, fits)
    found = {line.status for line in chart.results.lines}
    if "unreachable" in found:
        keys["target not reached"] = _UNREACHABLE | {"color": GREY}
    if "exceeded" in found:
        keys["the least allowed value is enough"] = _EXCEEDED | {"color": GREY}
    if any(n.status == "reached" and n["estimate_high"] == math.inf for n in chart.results.lines):
        keys["no upper end"] = _UNBOUNDED | {"color": GREY}
    return sheet.finish(keys, f"Bars are {intervals(chart.results, chart.results.lines)}.")


def _y_axis(axes: Axes, lines: Sequence[Line], log: bool) -> None:
    ends = [line[f"estimate{end}"] for line in lines for end in ("", "_low", "_high")]
    values = [value for value in ends if math.isfinite(value)]
    if not values:
        axes.set_yticks([])
    elif (low := min(values)) > 0 and (log or max(values) > 10 * low):
        high = max(values)
        margin = max((high / low) ** 0.06, 1.1)
        marked = any(line.status == "unreachable" for line in lines)
        axes.set(yscale="log", ylim=(low / margin, high * margin ** (3 if marked else 1)))
        label_log_axis(axes.yaxis, low, high)
    elif low > 0:  # An axis from 0 keeps a small difference between tests small.
        axes.set_ylim(0, 1.15 * max(values))
    else:
        margin = 0.1 * (max(values) - low) or 1
        axes.set_ylim(low - margin, max(values) + margin)


def _draw_answers(axes: Axes, curve: Curve, height: float) -> None:
    """One test's answers. Unreachable ones are marked at `height`, as a share of the panel."""
    statuses = [line.status for line in curve.lines]
    colour = curve.style.colour

    def where(wanted: str, values: list[float]) -> list[float]:
        return [v if s == wanted else math.nan for v, s in zip(values, statuses, strict=True)]

    answers = curve.column("estimate")
    lows, highs = (where("reached", curve.column(f"estimate_{end}")) for end in ("low", "high"))
    top = axes.get_ylim()[1]
    ends = [min(high, top) for high in highs]
    error_bars(axes, curve.style, curve.xs, lows, ends)
    if unbounded := [x for x, high in zip(curve.xs, highs, strict=True) if high == math.inf]:
        axes.plot(unbounded, [top] * len(unbounded), color=colour, clip_on=False, **_UNBOUNDED)
    axes.plot(curve.xs, where("reached", answers), **curve.style.line())
    axes.plot(curve.xs, where("exceeded", answers), color=colour, **_EXCEEDED)
    marks = where("unreachable", [height] * len(answers))
    axes.plot(curve.xs, marks, color=colour, transform=axes.get_xaxis_transform(), **_UNREACHABLE)


def _draw_fits(axes: Axes, x: str, curves: list[Curve]) -> list[tuple[str, str]]:
    """Draw each curve's power law, and return them in words."""
    lines = []
    for curve in curves:
        if law := growth(curve.lines, x):
            ends = law.start, law.stop
            axes.plot(ends, list(map(law.at, ends)), color=curve.style.colour, **_FIT)
            answer = symbol(curve.lines[0].text("solved_for"))
            power = raised(x, f"{law.exponent:.2f}")
            text = f"{answer} ∝ {power} for {x} ≥ {number(law.start)} ({curve.name})"
            lines.append((text, curve.style.colour))
    return lines
