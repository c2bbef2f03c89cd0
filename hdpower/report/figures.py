"""Draw tables, as matplotlib figures or as PNG and PDF files."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hdpower.report import any_backend

with any_backend():
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.mathtext import MathTextParser

from hdpower.arrays import DataFrame
from hdpower.errors import InputError
from hdpower.report import (
    heatmap,
    pilot_figure,
    power_figure,
    solve_figure,
    statistic_figure,
    trials_figure,
)
from hdpower.report.markup import formulas, one_line
from hdpower.report.panels import Chart, Keys, arrange, refuse_crowd
from hdpower.report.styles import fonts_for
from hdpower.report.wording import reworded
from hdpower.results.frame import Results
from hdpower.results.opening import Location, read_all
from hdpower.results.saving import FIGURE_FORMATS, is_own_figure, refuse_foreign
from hdpower.writing import replacing

_DRAW = {
    "power": power_figure.draw,
    "statistic": statistic_figure.draw,
    "solve": solve_figure.draw,
    "trials": trials_figure.draw,
}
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
    """The figure of one table of results, to restyle or save.

    Parameters
    ----------
    table : a DataFrame from `run` or `solve`, its CSV file, or a study's folder.
    x : the setting on the x axis, or "test"; by default the longest sweep.
    panels : the settings that make panels; the rest make curves. Also "test", "alternative" and
        "none". By default all but the test make panels.
    bare : whether to leave out the title, caption and remarks.
    math : whether $...$ in a label or the title is a formula.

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
    with style(fonts):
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

    Parameters
    ----------
    path : a study's folder, a folder of studies, or a CSV file. A study with `figure: none` is
        passed over, unless `x` or `panels` is given.
    x, panels, bare, math : as for `figure`. Every table is checked before the first is drawn.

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
    files = [file for results in tables for file in _files_of(results)]
    for file in files:
        refuse_foreign(file, is_own_figure(file))
    for chart, fonts in charts:
        with style(fonts):
            drawn = _draw(chart, x)
            for file in _files_of(chart.results):
                with replacing(file) as temporary:
                    drawn.savefig(temporary, dpi=_DPI, metadata=_METADATA[file.suffix[1:]])
    return files


def _files_of(results: Results) -> list[Path]:
    return [Path(results.path or "").with_suffix(f".{end}") for end in FIGURE_FORMATS]


def _chart(
    results: Results, x: str | None, panels: Keys | None, bare: bool, math: bool
) -> tuple[Chart, list[str]]:
    """A chart that can be drawn, and its fonts."""
    if results.kind == "trials" and (x, panels) != (None, None):
        raise InputError("a figure of trials has its own axes and panels. Remove x and panels.")
    fonts, stand_ins = fonts_for(map(one_line, _texts(results)))
    results = reworded(results, math, lambda text: text.translate(stand_ins))
    for formula in {found for text in _texts(results) for found in formulas(text)}:
        try:
            MathTextParser("path").parse(formula)
        except ValueError:
            raise InputError(f"matplotlib cannot typeset the formula {formula}.") from None
    chart = arrange(results, "test" if pilot_figure.suits(results, x) else x, panels, bare)
    advice = "Choose another --x or --panels, or use `hdpower table`."
    refuse_crowd(chart, results.path or "the DataFrame", advice)
    return chart, fonts


def _texts(results: Results) -> set[str]:
    cells = (cell for line in results.lines for cell in line.cells.values())
    return {results.title, *results.roles, *(cell for cell in cells if isinstance(cell, str))}


@contextlib.contextmanager
def style(fonts: Sequence[str]) -> Iterator[None]:
    """The look of every figure, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE | {"font.family": fonts}]):
        yield


def _draw(chart: Chart, x: str | None) -> Figure:
    if pilot_figure.suits(chart.results, x):
        return pilot_figure.draw(chart)
    return heatmap.draw(chart) if chart.is_heatmap else _DRAW[chart.results.kind](chart)
