"""Each statistic's law with and without the effect, and power against size."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hdpower.arrays import Floats
from hdpower.families import FAMILIES
from hdpower.families.family import KnownFamily
from hdpower.report import names, wording
from hdpower.report.panels import Chart, Panel, Settings
from hdpower.report.power_figure import LEVEL
from hdpower.report.sheet import Look, framed, grid
from hdpower.report.styles import styles_of
from hdpower.results.frame import Line, Results

_NO_EFFECT = "#CCCCCC"
_WIDEST = 5  # panels
_SIZES = np.linspace(0, 1, 401)


def draw(chart: Chart) -> Figure:
    """For each cell with an effect, a panel of all tests' powers and then one for each law."""
    titles = names.names_of_curves(chart)
    looks: dict[Settings, Look] = {
        test: style.line() | {"marker": ""} for test, style in styles_of(chart.curves).items()
    }
    cells = _cells(chart)
    places: list[tuple[int, int]] = []
    headings = []
    divergences = []
    for heading, panel, _ in cells:
        row = places[-1][0] + 1 if places else 0
        places += [(row + k // _WIDEST, k % _WIDEST) for k in range(len(panel.curves) + 1)]
        headings += [heading, *(titles[test] for test in panel.curves)]
        divergences += [wording.Divergence() if chart.bare else wording.divergence_of(panel)]
        divergences += [wording.Divergence() for _ in panel.curves]
    figure = grid(places, headings, divergences, below=0.58, gap=0.5)
    all_axes = iter(figure.axes)
    for _, panel, nulls in cells:
        powers = next(all_axes)
        powers.plot([0, 1], [0, 1], **LEVEL)
        powers.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="size" if all(nulls) else "level")
        powers.set_ylabel("size" if panel.lines[0].has_no_effect else "power")
        for (test, (line,)), null in zip(panel.curves.items(), nulls, strict=True):
            curve = _power_against_size(line, null if all(nulls) else None)
            powers.plot(_SIZES, curve, **looks[test])
            _draw_laws(next(all_axes), line, null, looks[test]["color"])
    legend = [(titles[test], look) for test, look in looks.items()]
    notes = "Histograms leave out up to 0.5% of the trials at each end."
    if any(any(nulls) for _, _, nulls in cells):
        legend.append(("with no effect", {"color": _NO_EFFECT, "linewidth": 8}))
        notes += " Against size, each test takes its critical values from the cell with no effect."
    return framed(figure, chart, notes, legend)


def _cells(chart: Chart) -> list[tuple[str, Panel, list[Line | None]]]:
    """Each cell to draw: its name, its lines, and their counterparts with no effect."""
    nulls = [line for panel in chart.panels for line in panel.lines if line.has_no_effect]
    cells = []
    for name, panel in zip(names.names_of_panels(chart), chart.panels, strict=True):
        counterparts = [
            next((null for null in nulls if _is_null_of(null, line, chart.results)), None)
            for line in panel.lines
        ]
        cells.append((name, panel, counterparts))
    shown = {id(null) for _, _, counterparts in cells for null in counterparts}
    return [cell for cell in cells if not all(id(line) in shown for line in cell[1].lines)]


def _is_null_of(null: Line, line: Line, results: Results) -> bool:
    """Whether a line has an effect, and differs from `null` in nothing else."""
    keys = ("family", *results.parameters, "n", "m", "d", *results.of_test, "permutations")
    differing = {key for key in keys if null.text(key) != line.text(key)}
    if line.has_no_effect or not differing <= set(results.parameters):
        return False
    entry = FAMILIES.get(line.text("family"))
    if entry and isinstance(entry.build, type) and issubclass(entry.build, KnownFamily):
        return differing <= {entry.build.effect_key, *entry.build().of_y_alone()}
    return len(differing) == 1  # Any parameter of a plug-in may be its effect.


def _power_against_size(line: Line, null: Line | None) -> Floats:
    """The power at each of `_SIZES`, or without a `null` at those levels.

    Between two cut-offs of the p-value, ties are broken at random, which gives a straight line.
    """
    pvalues = np.sort(line.per_trial["pvalue"])
    if null is None:
        return _share_up_to(pvalues, _SIZES)
    null_pvalues = np.sort(null.per_trial["pvalue"])
    cuts = np.unique(np.concatenate([[-1], pvalues, null_pvalues]))
    return np.interp(_SIZES, _share_up_to(null_pvalues, cuts), _share_up_to(pvalues, cuts))


def _share_up_to(ordered: Floats, cuts: Floats) -> Floats:
    return np.searchsorted(ordered, cuts, side="right") / len(ordered)


def _draw_laws(axes: Axes, line: Line, null: Line | None, colour: str) -> None:
    """Histograms of a statistic or, for a test that gives none, of its p-value."""
    key = "value" if np.isfinite(line.per_trial["value"]).any() else "pvalue"
    laws = [_finite(own.per_trial[key]) for own in (line, null) if own]
    ends = [np.quantile(law, [0.005, 0.995], method="inverted_cdf") for law in laws if len(law)]
    bins = int(np.clip(len(laws[0]) ** 0.5, 10, 50))
    edges = np.histogram_bin_edges(np.concatenate(ends), bins)
    shares = [np.histogram(law, edges)[0] / max(len(law), 1) for law in laws]
    if null:
        axes.stairs(shares[1], edges, fill=True, color=_NO_EFFECT)
    axes.stairs(shares[0], edges, color=colour, linewidth=1.3)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set_xlabel("statistic" if key == "value" else "p-value")


def _finite(values: Sequence[float]) -> Floats:
    array = np.asarray(values, float)
    return array[np.isfinite(array)]
