"""The figure of a test of data: principal coordinates, beside each null distribution."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError
from hdpower.hypotheses.analysis import Analysis
from hdpower.hypotheses.hypothesis import Hypothesis
from hdpower.hypotheses.principal_coordinates import Ordination, ordination_of
from hdpower.hypotheses.result import ModelResult, TestResult
from hdpower.report import any_backend, figures
from hdpower.report.markup import for_figure, one_line
from hdpower.report.styles import ALERT, GREY, fonts_for
from hdpower.writing import replacing

with any_backend():
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FORMATS = (".png", ".pdf", ".svg")
# Okabe and Ito's palette, and then Tol's muted one. Markers tell the groups apart too.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#000000", "#882255", "#999933", "#332288", "#44AA99", "#888888"),
)
_MARKERS = "os^DvPX"
_MOST_GROUPS = 24
_MOST_TERMS = 6


def check_path(path: Path) -> None:
    """Refuse a file that could not be drawn, before any work is done."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(
            f"--plot: {path} must end in {', '.join(_FORMATS[:-1])} or {_FORMATS[-1]}."
        )
    if not path.parent.is_dir():
        raise InputError(f"--plot: there is no folder {path.parent}.")


def plot(
    analysis: Analysis,
    hypotheses: Sequence[Hypothesis],
    result: TestResult | ModelResult,
    path: Path,
) -> None:
    """Write the figure of a result, whose hypotheses these are."""
    ordination = ordination_of(analysis.test, hypotheses[0])
    is_model = isinstance(result, ModelResult)
    pvalues = (
        [row.pvalue for row in result.rows] if isinstance(result, ModelResult) else [result.pvalue]
    )
    hypotheses = hypotheses[:_MOST_TERMS]
    levels = ordination.colours.levels if ordination.colours else ()
    texts = [ordination.key, *levels, *(hypothesis.name for hypothesis in hypotheses)]
    fonts, stand_ins = fonts_for(map(one_line, texts))

    def plain(text: str) -> str:
        short = text if len(text) <= 60 else text[:57] + "..."
        return for_figure(one_line(short).translate(stand_ins))

    with figures.style(fonts):
        figure = Figure((9.5, max(4, 1.45 * len(hypotheses))), layout="constrained")
        grid = figure.add_gridspec(len(hypotheses), 2, width_ratios=(3, 2))
        _draw_rows(figure.add_subplot(grid[:, 0]), ordination, plain)
        for place, hypothesis in enumerate(hypotheses):
            axes = figure.add_subplot(grid[place, 1])
            name = hypothesis.name if is_model else result.test["statistic"]
            axes.set_title(f"{plain(name)}: p = {pvalues[place]:.3g}")
            _draw_null(axes, *analysis.null_statistics(hypothesis))
        with replacing(path) as temporary:
            figure.savefig(temporary)


def _draw_rows(axes: Axes, ordination: Ordination, plain: Callable[[str], str]) -> None:
    (x, y) = ordination.coordinates.T
    colours = ordination.colours
    look: dict[str, Any] = {"s": np.clip(1800 / len(x), 4, 28), "alpha": 0.8, "linewidths": 0}
    if colours and colours.numbers is not None:
        points = axes.scatter(x, y, c=colours.numbers, **look)
        axes.figure.colorbar(points, label=plain(ordination.key), shrink=0.8)
    elif not colours or len(colours.levels) > _MOST_GROUPS:
        axes.scatter(x, y, color=_COLOURS[0], **look)
    else:
        handles, labels = [], []
        for k, level in enumerate(colours.levels):
            own = colours.codes == k
            colour, marker = _COLOURS[k % len(_COLOURS)], _MARKERS[k % len(_MARKERS)]
            handles.append(axes.scatter(x[own], y[own], color=colour, marker=marker, **look))
            labels.append(f"{plain(level)} ({own.sum():,})")
        axes.legend(
            handles,
            labels,
            title=plain(ordination.key),
            loc="upper left",
            bbox_to_anchor=(1.02, 1),
            handlelength=1,
            alignment="left",
            markerscale=(28 / look["s"]) ** 0.5,
        )
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_title(plain(ordination.title))
    axes.set_xlabel(f"Principal coordinate 1 ({ordination.shares[0]:.1%} of the variation)")
    axes.set_ylabel(f"Principal coordinate 2 ({ordination.shares[1]:.1%})")


def _draw_null(axes: Axes, values: Floats, scale: str) -> None:
    """The first value is the observed one."""
    finite = values[1:][np.isfinite(values[1:])]
    if not len(finite):
        axes.text(
            0.5, 0.5, "Its p-value comes from no\nnull distribution that can be drawn.", ha="center"
        )
        axes.set_axis_off()
        return
    ends = np.append(finite, values[0] if np.isfinite(values[0]) else [])
    # Bars stay visible however far out the observed value lies.
    bins = np.clip(round(150 * np.ptp(finite) / (np.ptp(ends) or 1)), 1, 30)
    axes.hist(finite, bins, color=GREY, alpha=0.55)
    axes.margins(y=0.2)
    axes.axvline(values[0], color=ALERT)
    side = "right" if values[0] > (ends.min() + ends.max()) / 2 else "left"
    where: dict[str, Any] = {"xy": (values[0], 0.97), "xycoords": axes.get_xaxis_transform()}
    axes.annotate(" observed ", **where, color=ALERT, ha=side, va="top")
    axes.set(xlabel=f"{scale} under the null", ylabel="Count")
