"""A few lines that show a table in a terminal."""

import math
import textwrap
from collections.abc import Iterator, Sequence

from hdpower.report.markup import one_line
from hdpower.report.names import variant_of
from hdpower.report.panels import Point, Settings, arrange, grouped, points_of
from hdpower.report.wording import divergence_name, intervals, is_pilot, methods, option_of
from hdpower.results.frame import Line, Results

_MOST_LINES = 24


def summary(results: Results) -> str:
    if results.kind == "trials":
        count = sum(len(line.per_trial["trial"]) for line in results.lines)
        return f"Wrote {results.path}, with a row for each of {count:,} trials.\n"
    blocks = [_answers(results)] if results.kind == "solve" else _blocks_of_curves(results)
    text = [line for block in blocks for line in _aligned(block)]
    if len(text) > _MOST_LINES + 1:
        text[_MOST_LINES:] = [f"... and {len(text) - _MOST_LINES:,} more"]
    if results.kind == "power" and any(map(is_pilot, results.lines)):
        text.append(f"In brackets: {intervals(results, results.lines)}.")
    if results.path:
        text.append(f"Wrote {results.path}")
    paragraphs = [textwrap.fill(own, 100, break_on_hyphens=False) for own in methods(results)]
    return "\n\n".join(["\n".join(text), *paragraphs]) + "\n"


def _aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines]


def _blocks_of_curves(results: Results) -> list[list[list[str]]]:
    """A block of lines for each x axis of the figure."""
    axes = grouped(arrange(results).panels, lambda panel: panel.x or "d")
    return [
        _curves(results, [point for panel in panels for point in panel.points], x)
        for x, panels in axes.items()
    ]


def _curves(results: Results, points: Sequence[Point], x: str) -> list[list[str]]:
    """One line for each curve along x, at a spread of its points."""
    texts = sorted({point.given.get(x, "") for point in points}, key=lambda t: (Line({x: t})[x], t))
    # A pilot's own error is too large to leave out, and takes room.
    has_pilot = results.kind == "power" and any(is_pilot(point.line) for point in points)
    steps = 3 if has_pilot else 6
    shown = list(
        dict.fromkeys(texts[round((len(texts) - 1) * k / steps)] for k in range(steps + 1))
    )
    key, heading, form = ("power", "power", "{:.3f}")
    if results.kind == "statistic":
        key, heading, form = ("log10_population", "log10 population", "{:.4g}")
        if not any(line.text(key) for line in results.lines):
            key, heading = "mean", "mean"
    curves: dict[str, dict[str, str]] = {}
    for name, point in zip(_names(results, points, x), points, strict=True):
        value = form.format(point.line[key]) if point.line.text(key) else "-"
        if has_pilot:
            value += " ({:.2f}, {:.2f})".format(point.line["power_low"], point.line["power_high"])
        curves.setdefault(name, {})[point.given.get(x, "")] = value
    lines = [[name, *(curve.get(at, "-") for at in shown)] for name, curve in curves.items()]
    axis = divergence_name(points[0].given["family"]).lower() if x == "divergence" else x
    return [[f"{heading} at {axis} =", *map(_short, shown)], *lines]


def _answers(results: Results) -> list[list[str]]:
    points = points_of(results)
    key = points[0].line.text("solved_for")
    target = points[0].line["target_power"]
    lines = [["", f"{key} for power {target:g}", "95% interval"]]
    for name, line in zip(_names(results, points, ""), (p.line for p in points), strict=True):
        estimate, low, high = (_short(line.text(f"estimate{end}")) for end in ("", "_low", "_high"))
        if key == "n" and line["m"] != line["n"]:
            estimate += f" (m = {line.text('m')})"
        if line.text("status") == "best":
            lines[0][1:] = [f"{key} of the most power", "nearly as good"]
        if line.status == "reached":
            lines.append([name, estimate, f"{low} to {high}"])
        elif line.status == "exceeded":
            lines.append([name, estimate, "(the least that was tried is enough)"])
        elif math.isfinite(line["estimate_low"]):
            lines.append([name, "unreachable", f"{low} to {high or 'inf'}"])
        else:
            where = _short(line.text(key) or line.text("divergence"))
            best = f"(best power {line['best_power']:.2f} at {key} = {where})"
            lines.append([name, "unreachable", best if line.text("best_power") else ""])
    return lines


def _names(results: Results, points: Sequence[Point], x: str) -> Iterator[str]:
    """For each point, the settings that tell it from the others, as a config writes them."""
    names = ("alternative", "family", "label", "statistic")

    def owner(point: Point, key: str) -> Settings:
        of_cell = names[:2] if key in (*results.parameters, "divergence") else ()
        return point.of(names[2:] if key in results.of_test else of_cell)

    values: dict[tuple[str, Settings], set[str]] = {}
    for point in points:
        for key in results.settings:
            values.setdefault((key, owner(point, key)), set()).add(point.given.get(key, ""))
    varied = {key for key, own in values.items() if len(own) > 1 and key[0] not in (x, *names)}
    alternatives = {(line.text("alternative"), line.text("family")) for line in results.lines}
    for point in points:
        given = point.given
        variant = set() if "label" in given else set(variant_of(given)) & set(results.of_test)
        keys = [k for k in given if (k, owner(point, k)) in varied or k in variant]
        name = divergence_name(given["family"]).lower()
        words = [f"{name if k == 'divergence' else option_of(k)}={_short(given[k])}" for k in keys]
        alternative = given.get("alternative") or (given["family"] if len(alternatives) > 1 else "")
        test = given.get("label") or given["statistic"]
        yield one_line(" ".join([alternative, test, *words]))


def _short(text: str) -> str:
    value = Line({"": text})[""]
    return text if math.isnan(value) or text.isdigit() else f"{value:.4g}"
