"""Draw tables, as matplotlib figures or as PNG and PDF files."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from hdpower.errors import InputError
from hdpower.report import heatmap, pilot_figure, power_figure, solve_figure, statistic_figure
from hdpower.report.fonts import fonts_for
from hdpower.report.limits import refuse_crowd
from hdpower.report.markup import formulas, one_line
from hdpower.report.panels import Chart, Keys, arrange
from hdpower.report.prose import reworded, texts_of
from hdpower.results.frame import Results
from hdpower.results.opening import Location, read_all
from hdpower.results.saving import FIGURE_FORMATS, is_own_figure, refuse_foreign
from hdpower.writing import replacing

if TYPE_CHECKING:
    from pandas import DataFrame

_DRAW = {"power": power_figure.draw, "statistic": statistic_figure.draw, "solve": solve_figure.draw}
_DPI = 200
# Neither a date nor a version, so that the same table gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}
_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.use_mathtext": True,
    "axes.grid": True,
    "axes.linewidth": 0.7,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "figure.dpi": _DPI,
    "font.size": 9,
    "grid.color": "#ECECEC",
    "grid.linewidth": 0.6,
    "legend.borderaxespad": 0,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.linewidth": 1.2,
    "mathtext.default": "regular",
    "pdf.fonttype": 42,  # Many publishers refuse Type 3 fonts.
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}


def figure(
    table: Location | DataFrame,
    *,
    x: str | None = None,
    panels: Keys | None = None,
    bare: bool = False,
    math: bool = False,
) -> Figure:
    """The figure of one table, which is a DataFrame, a CSV file or a study's folder.

    `x` is the setting on the x axis, by default the longest sweep. `panels` names the settings
    that make panels, by default all others but the test; the rest make curves. `bare` leaves out
    the title, footer and remarks. With `math`, $...$ in a label or the title is a formula.

    >>> import hdpower
    >>> shifts = dict(family="gaussian_mean", shift=[0, 0.5, 1])
    >>> table = hdpower.run(dict(alternative=shifts, n=10, d=[1, 9], tests=["mmd"], trials=20))
    >>> [axes.get_xlabel() for axes in figure(table).axes]
    ['shift', 'shift']
    """
    first, *others = read_all(table)
    if others:
        paths = ", ".join(str(results.path) for results in (first, *others[:4]))
        raise InputError(f"{table} holds {1 + len(others)} tables. Give one of them: {paths}.")
    chart, fonts = _chart(first, x, panels, bare, math)
    with _style(fonts):
        return _draw(chart, x)


def plot(
    path: Location,
    *,
    x: str | None = None,
    panels: Keys | None = None,
    bare: bool = False,
    math: bool = False,
) -> list[Path]:
    """Draw every table at or under `path` as PNG and PDF beside it, and return the files.

    The options are those of `figure`. Every table is checked before the first is drawn. A study
    with `figure: none` is passed over, unless `x` or `panels` is given.

    >>> import tempfile, hdpower
    >>> study = dict(alternative="gaussian_mean", n=10, d=[1, 9], tests=["mmd"], trials=20)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = hdpower.run(study, out=folder)
    ...     [file.name for file in plot(folder)]
    ['power.png', 'power.pdf']
    """
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise InputError("plot takes a path. For a DataFrame, use hdpower.figure.")
    tables = [r for r in read_all(path) if r.figure != "none" or (x, panels) != (None, None)]
    if not tables:
        raise InputError(f"{path} has `figure: none`. To draw it, choose its x axis or panels.")
    charts = [_chart(results, x, panels, bare, math) for results in tables]
    files = [[Path(r.path or "").with_suffix(f".{end}") for end in FIGURE_FORMATS] for r in tables]
    for file in (file for own in files for file in own):
        refuse_foreign(file, is_own_figure(file))
    for (chart, fonts), own in zip(charts, files, strict=True):
        with _style(fonts):
            drawn = _draw(chart, x)
            for file in own:
                with replacing(file) as temporary:
                    drawn.savefig(temporary, dpi=_DPI, metadata=_METADATA[file.suffix[1:]])
    return [file for own in files for file in own]


def _chart(
    results: Results, x: str | None, panels: Keys | None, bare: bool, math: bool
) -> tuple[Chart, list[str]]:
    """A chart that can be drawn, and its fonts."""
    fonts, stand_ins = fonts_for(map(one_line, set(texts_of(results))))
    results = reworded(results, lambda text: text.translate(stand_ins), math)
    for formula in {found for text in set(texts_of(results)) for found in formulas(text)}:
        try:
            MathTextParser("path").parse(formula)
        except ValueError:
            raise InputError(f"matplotlib cannot typeset the formula {formula}.") from None
    chart = arrange(results, "test" if _shows_curves(results, x) else x, panels, bare)
    advice = "Choose another --x or --panels, or use `hdpower table`."
    refuse_crowd(chart, results.path or "the DataFrame", advice)
    return chart, fonts


@contextlib.contextmanager
def _style(fonts: list[str]) -> Iterator[None]:
    """The same look, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE | {"font.family": fonts}]):
        yield


def _shows_curves(results: Results, x: str | None) -> bool:
    return pilot_figure.suits(results) and x in (None, results.lines[0].text("solved_for"))


def _draw(chart: Chart, x: str | None) -> Figure:
    if _shows_curves(chart.results, x):
        return pilot_figure.draw(chart)
    return heatmap.draw(chart) if chart.is_heatmap else _DRAW[chart.results.kind](chart)
