"""Tables for a paper: what each entry says, and the captions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hdpower.arrays import DataFrame
from hdpower.errors import InputError, quote, suggest
from hdpower.options import Option, Whole
from hdpower.report import wording
from hdpower.report.fits import GROWTH_AXES, growth
from hdpower.report.markup import for_latex, for_markdown, from_log10, joined, number, one_line
from hdpower.report.names import caption, names_of
from hdpower.report.panels import Keys, Point, Settings, by_settings, cell_keys
from hdpower.report.pivot import Pivot, pivot_as_asked, pivots_of_panels
from hdpower.report.typesetting import Entry, Printout, latex, markdown
from hdpower.results.frame import Line, Results
from hdpower.results.opening import Location, read_all

_FORMATS = {"markdown": (markdown, for_markdown), "latex": (latex, for_latex)}
_ENDS = ("", "_low", "_high")


@dataclass(frozen=True)
class _Options:
    rows: Keys | None
    columns: Keys | None
    versus: str | None
    digits: int
    intervals: bool
    bold: bool


def table(
    path: Location | DataFrame,
    format: str = "markdown",
    *,
    rows: Keys | None = None,
    columns: Keys | None = None,
    versus: str | None = None,
    digits: int = 3,
    intervals: bool = True,
    bold: bool = False,
    math: bool = False,
) -> str:
    """The text of every table of results at or under a path, or of a DataFrame's.

    Parameters
    ----------
    path : a study's folder, a folder of studies, a CSV file, or a DataFrame from `run` or `solve`.
    format : "markdown", or "latex", which needs booktabs.
    rows, columns : the settings that make them, from the outermost; also "test" and
        "alternative". With either there is one table, and otherwise one for each panel.
    versus : a test, whose power is taken from every other's, trial by trial.
    digits : the decimals of a power, and the significant digits of anything else.
    intervals : whether to give the 95% intervals.
    bold : whether to mark the best test of each cell.
    math : whether $...$ in a label or the title is a formula.

    >>> import hdpower
    >>> study = dict(alternative=dict(family="gaussian_mean", shift=9), n=9, d=[1, 2], trials=20)
    >>> found = hdpower.run(study | dict(tests=["energy"]))
    >>> print(*table(found, columns="d", intervals=False).splitlines()[2:5], sep="\\n")
    | test   | d = 1 | d = 2 |
    | :----- | ----: | ----: |
    | energy | 1.000 | 1.000 |
    """
    if str(format).lower() not in _FORMATS:
        raise InputError(f"format: {quote(format)} is unknown. {suggest(format, _FORMATS)}")
    render, escape = _FORMATS[format.lower()]
    digits = Option(3, Whole(1, 8)).parse("digits", digits)
    options = _Options(rows, columns, versus, digits, intervals, bold)
    found = [own for own in read_all(path) if versus is None or own.kind == "power"]
    if not found:
        raise InputError("versus compares power, and there is no table of power.")
    texts: list[str] = []
    for results in found:
        texts += map(render, _printouts(wording.reworded(results, math), options))
        texts += [escape(one_line(text)) + "\n" for text in wording.methods(results)]
    return "\n".join(texts)


def _printouts(results: Results, options: _Options) -> Iterator[Printout]:
    if options.versus is None:
        results = _with_adjusted(results)
    by_panel = options.rows is None and options.columns is None
    if by_panel:
        pivots = pivots_of_panels(results)
    else:
        pivots = [pivot_as_asked(results, options.rows, options.columns)]
    entries, reference = _entries(results, [p for pivot in pivots for p in pivot.points], options)
    title = results.title or (one_line(results.path.resolve().parent.name) if results.path else "")
    for whole in pivots:
        pivot = replace(whole, points=[point for point in whole.points if point in entries])
        if not pivot.points:
            continue
        lines = [point.line for point in pivot.points]
        quantity = wording.quantity(results.kind, lines)
        if quantity == "power" and any(line.has_no_effect for line in lines):
            quantity = "size and power"
        printout = pivot.printout(entries, quantity)
        if by_panel and results.kind == "statistic":
            printout = _with_theory(pivot, printout, options.digits)
        if by_panel and results.kind == "solve":
            printout = _with_exponents(pivot, printout)
        has_bold = any(entries[point].bold for point in pivot.points)
        notes = _notes(results, lines, options.intervals, reference, has_bold)
        yield replace(
            printout,
            heading=joined(": ", title, joined("; ", quantity, pivot.name)),
            caption=" ".join([caption(results, pivot.points), *notes]),
        )


def _notes(
    results: Results, lines: Sequence[Line], intervals: bool, reference: str, has_bold: bool
) -> Iterator[str]:
    if reference:
        yield f"The entries of {reference} are its own; the others are differences from it."
    if any(line.text("adjusted") for line in lines):
        yield "A size-adjusted test takes its critical value from the cell with no effect."
    if results.kind == "statistic" and not any(line.text("mean") for line in lines):
        yield "With no trials there are no estimates, and only closed forms are shown."
    elif intervals and results.kind in ("statistic", "trials"):
        yield "Estimates are means ± one standard error."
    elif intervals:
        yield f"In brackets: {wording.intervals(results, lines)}."
        if reference:
            yield "Those of differences are paired."
    if has_bold and any(line.text("adjusted_power") for line in lines):
        yield "Bold: the best estimate, once size-adjusted."
    elif has_bold:
        yield "Bold: the best estimate."


def _with_adjusted(results: Results) -> Results:
    """The table with a further line, as if of another test, for each size-adjusted power."""
    if "adjusted_power" not in results.roles:
        return results
    lines = []
    for line in results.lines:
        lines.append(line)
        if line.text("adjusted_power"):
            power = {f"power{end}": line[f"adjusted_power{end}"] for end in _ENDS}
            lines.append(Line({**line.cells, **power, "adjusted": "size-adjusted"}))
    return replace(results, roles={**results.roles, "adjusted": "swept"}, lines=tuple(lines))


def _entries(
    results: Results, points: Sequence[Point], options: _Options
) -> tuple[dict[Point, Entry], str]:
    """What to print for each point, and the name of any test that the others are taken from."""
    entries = {point: _entry(results.kind, point.line, options.digits) for point in points}
    cells = list(by_settings(points, cell_keys(results)).values())
    name = ""
    if options.versus is not None:
        tests, name = _tests_named(results, cells, options.versus)
        for cell in cells:
            reference = next((p for p in cell if p.of(results.of_test) in tests), None)
            for point in cell:
                if reference is None:
                    del entries[point]
                elif point is not reference:
                    entries[point] = _difference(point.line, reference.line, options.digits)
    if options.bold and results.kind in ("power", "solve"):
        best = {point for cell in cells for point in _best_of(results.kind, cell, options.digits)}
        entries = {point: replace(entry, bold=point in best) for point, entry in entries.items()}
    if not options.intervals:
        entries = {point: replace(entry, interval="") for point, entry in entries.items()}
    return entries, name


def _entry(kind: str, line: Line, digits: int) -> Entry:
    if kind == "solve":
        return Entry(*wording.answer(line, digits))
    if kind == "power":
        power, low, high = (_decimals(line[f"power{end}"], digits) for end in _ENDS)
        return Entry(power, f"({low}, {high})" if low and high else "")
    mean, error = line["mean"], line["std_error"]
    if kind == "trials":
        values = np.asarray(line.per_trial["value"], float)
        mean = float(values.mean())
        error = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
    return Entry(_significant(mean, digits), "" if math.isnan(error) else f"± {number(error, 2)}")


def _significant(value: float, digits: int) -> str:
    return "" if math.isnan(value) else number(value, digits)


def _decimals(value: float, digits: int, sign: str = "") -> str:
    return "" if math.isnan(value) else f"{value:{sign}z.{digits}f}".replace("-", "−")


def _best_of(kind: str, cell: Sequence[Point], digits: int) -> list[Point]:
    """The points with the most power as printed, or the least n or effect that reaches it.

    A size is not ranked, nor the oracle. A test counts by its size-adjusted power, if it has one.
    """
    has_adjusted_lines = any(point.line.text("adjusted") for point in cell)
    merits = {}
    for point in cell:
        line = point.line
        is_raw = has_adjusted_lines and line.text("adjusted_power") and not line.text("adjusted")
        if is_raw or wording.knows_the_alternative(line):
            continue
        if kind == "power" and not line.has_no_effect:
            merits[point] = round(line.fair_power(), digits)
        elif kind == "solve" and line.text("status") == "best":
            merits[point] = line["best_power"]
        elif kind == "solve" and line.status != "unreachable":
            # Another effect may lie on either side of none, so its divergence is its size.
            is_size = line.text("solved_for") in ("n", "kl", "mi", "shift", "r2")
            merits[point] = -abs(line["estimate"]) if is_size else -line["divergence"]
    top = max(filter(math.isfinite, merits.values()), default=math.nan)
    return [point for point, merit in merits.items() if merit == top and len(merits) > 1]


def _tests_named(
    results: Results, cells: Sequence[Sequence[Point]], name: str
) -> tuple[set[Settings], str]:
    """The tests that a user's name means, at most one in each cell, and what to call them.

    A test answers to its label, its name in tables, or its statistic with any options, as in
    "mmd bandwidth=median".
    """
    tests = list(dict.fromkeys(point.of(results.of_test) for cell in cells for point in cell))
    shown = dict(zip(tests, names_of(results, tests), strict=True))
    wanted = name.strip().casefold()
    found = {t for t in tests if wanted in map(_as_typed, (dict(t).get("label", ""), shown[t]))}
    found = found or {test for test in tests if set(wanted.split() or [""]) <= _words(test)}
    spellings = {test: _spelling(test, tests) for test in tests}
    if not found:
        advice = suggest(name, spellings.values())
        raise InputError(f"versus: there is no test {quote(name)}. {advice}")
    if any(sum(point.of(results.of_test) in found for point in cell) > 1 for cell in cells):
        fitting = ", ".join(repr(spellings[test]) for test in tests if test in found)
        raise InputError(f"versus: {quote(name)} fits several tests. Choose from: {fitting}.")
    return found, shown[min(found)] if len(found) == 1 else name


def _as_typed(name: str) -> str:
    return for_markdown(name).replace("\\", "").casefold()


def _words(test: Settings) -> set[str]:
    names = ("label", "statistic")
    return {(text if key in names else f"{key}={text}").casefold() for key, text in test}


def _spelling(test: Settings, tests: Sequence[Settings]) -> str:
    """The fewest words that name a test among these."""
    alike = [dict(other) for other in tests if other[0] == test[0]]
    varied = [f"{k}={text}" for k, text in test if any(o.get(k) != text for o in alike)]
    return " ".join([test[0][1], *varied])


def _difference(line: Line, reference: Line, digits: int) -> Entry:
    """A line's power less the reference's, with the interval that their shared trials give."""
    if wording.is_pilot(line):
        raise InputError("versus: not for a pilot, whose own error a difference would leave out.")
    # Each note holds the number of its cell, then a margin against each earlier test there.
    earlier, later = sorted((own.notes.get("paired", ()) for own in (line, reference)), key=len)
    if not (earlier and earlier[0] == later[0]):
        raise InputError(
            "versus: the table's record has no paired trials for these rows. Give the "
            "folder of the results, or the DataFrame that `run` returned. If that is what you "
            "gave, run the study again with at most 64 tests; finished trials are reused."
        )
    gain = line["power"] - reference["power"]
    margin = later[len(earlier)]
    low, high = (_decimals(end, digits) for end in (max(gain - margin, -1), min(gain + margin, 1)))
    return Entry(_decimals(gain, digits, "+"), f"({low}, {high})")


def _with_theory(pivot: Pivot, printout: Printout, digits: int) -> Printout:
    """A statistic's table with its bandwidth, exact value and approximation, where it has them."""
    titles = ("γ", "estimate", "exact", "paper's approximation")
    body = []
    for (*names, estimate), (point,) in zip(printout.body, pivot.along(pivot.rows), strict=True):
        logs = point.line["log10_population"], point.line["log10_paper"]
        exact, paper = (Entry("" if math.isnan(v) else from_log10(v, digits)) for v in logs)
        gamma = Entry(_significant(point.line["gamma"], digits))
        body.append([*names, gamma, estimate, exact, paper])
    headers = [*printout.headers[:-1], *((title,) for title in titles)]
    filled = [k for k in range(printout.keys, len(headers)) if any(row[k].text for row in body)]
    exact_alone = [len(headers) - 2]
    return replace(printout, headers=headers, body=body).with_columns(filled or exact_alone)


def _with_exponents(pivot: Pivot, printout: Printout) -> Printout:
    """A table of answers with a last row for the rate at which they grow."""
    x = pivot.rows[0][0]
    if not pivot.columns or x not in GROWTH_AXES:
        return printout
    laws = [growth([point.line for point in column], x) for column in pivot.along(pivot.columns)]
    if not any(laws):
        return printout
    fits = [f"{law.exponent:.2f} for {x} ≥ {number(law.start)}" if law else "" for law in laws]
    return replace(printout, body=[*printout.body, list(map(Entry, ["exponent", *fits]))])
