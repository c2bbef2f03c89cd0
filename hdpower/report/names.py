"""The shortest names that tell tests, curves and panels apart, and a caption for the rest."""

from collections.abc import Iterable, Mapping, Sequence

from hdpower.report.markup import number
from hdpower.report.panels import Chart, Settings, TablePoint, grouped
from hdpower.report.wording import divergence_name, option_of, setting, spelt_out
from hdpower.results.frame import Results

_GOES_WITHOUT_SAYING = {("exponent", "1"), ("metric", "euclidean"), ("standardise", "False")}
# Of a composed family's many settings, these change nothing.
_IDLE_PARTS = {
    *[("shift", "0"), ("scale", "1"), ("correlation_shift", "0"), ("contamination", "1")],
    *[("unit_variance", "False"), ("covariance", "identity"), ("inputs", "1")],
}
_VARIANTS = ("metric", "y_metric", "standardise", "tuning")
_IN_HEADINGS = ("alternative", "family", "solved_for", "target_power")
Given = Mapping[str, str]


def _shared(settings: Sequence[Given]) -> dict[str, str]:
    """The settings that all of these have alike."""
    first, *others = settings
    return {key: text for key, text in first.items() if all(o.get(key) == text for o in others)}


def _listed(settings: Iterable[tuple[str, str]], family: str = "") -> str:
    return ", ".join(setting(key, text, family) for key, text in settings)


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _kind_of_test(test: Given) -> tuple[str, str]:
    return ("label", test["label"]) if "label" in test else ("statistic", test.get("statistic", ""))


def _alternative(settings: Given) -> tuple[str, str]:
    return settings.get("alternative", ""), settings.get("family", "")


def variant_of(test: Given) -> list[str]:
    """The options by which a test is not the one that its name brings to mind."""
    return [key for key, _ in _worth_saying(test.items()) if option_of(key) in _VARIANTS]


def names_of_tests(tests: Sequence[Given]) -> list[str]:
    """An unlabelled test always shows its bandwidth, and what makes it a variant.

    >>> names_of_tests([{"statistic": "dcor", "estimator": e} for e in ("biased", "unbiased")])
    ['dCor, biased', 'dCor, unbiased']
    """
    kinds = {kind: _shared(own) for kind, own in grouped(tests, _kind_of_test).items()}
    names = []
    for test in tests:
        key, name = kind = _kind_of_test(test)
        hidden = set(kinds[kind]) - ({"bandwidth", *variant_of(test)} if key != "label" else set())
        own = {option: text for option, text in spelt_out(test).items() if option not in hidden}
        if key == "statistic":
            name = (
                "" if not name or (len(kinds) == 1 and "bandwidth" in own) else setting(key, name)
            )
        names.append(_joined(name, _listed(own.items())))
    return names


def _names_of_cells(results: Results, cells: Sequence[Given], unsaid: Sequence[str]) -> list[str]:
    """A label or family stands for the parameters that it holds, so only swept ones show."""
    everywhere = _shared(cells)
    held = {name: _shared(own) for name, own in grouped(cells, _alternative).items()}
    names = []
    for cell in cells:
        label, family = name = _alternative(cell)
        hidden = {*unsaid, *(set(everywhere) - set(results.parameters))}
        hidden |= set(held[name]) & {*results.parameters, "divergence"}
        own = _listed((pair for pair in cell.items() if pair[0] not in hidden), family)
        names.append(_joined(label or ("" if len(held) == 1 else family), own))
    return names


def names_of(results: Results, items: Sequence[Settings], unsaid: Sequence[str] = ()) -> list[str]:
    """Names for any sets of settings: of tests, of cells, or of both."""
    tests = [{key: text for key, text in item if key in results.of_test} for item in items]
    cells = [{key: text for key, text in item if key not in results.of_test} for item in items]
    of_cells = _names_of_cells(results, cells, (*_IN_HEADINGS, *unsaid))
    if len(set(map(_alternative, cells))) == 1 and any(tests):
        label = cells[0].get("alternative", "")  # The caption has it.
        of_cells = [name.removeprefix(label).removeprefix(", ") for name in of_cells]
    return list(map(_joined, names_of_tests(tests), of_cells, strict=False))


def names_of_panels(chart: Chart) -> list[str]:
    """A divergence is left to the remark under the name, where there is one."""
    settings = [tuple(panel.settings.items()) for panel in chart.panels]
    return names_of(chart.results, settings, () if chart.bare else ("divergence",))


def names_of_curves(chart: Chart) -> dict[Settings, str]:
    names = names_of(chart.results, chart.curves)
    return {curve: name or "estimate" for curve, name in zip(chart.curves, names, strict=True)}


def caption(results: Results, points: Sequence[TablePoint]) -> str:
    """What these points hold fixed: for each alternative, for each test, and for all."""
    given, parts = [point.given for point in points], []
    of_cell = [key for key in results.settings if key not in results.of_test]
    sizes = {
        k: v for k, v in _shared(given).items() if k in of_cell and k not in results.parameters
    }
    sizes = {k: v for k, v in sizes.items() if k not in (*_IN_HEADINGS, "divergence")}
    alternatives = grouped(given, _alternative)
    for (label, family), own in alternatives.items():
        held = _shared(own)
        told = [(key, held[key]) for key in (*results.parameters, "divergence") if key in held]
        told = [pair for pair in told if pair not in _IDLE_PARTS or not _is_composed(family)]
        name = f"{label} ({family})" if label else family
        parts.append(": ".join(filter(None, [name, _listed(_worth_saying(told), family)])))
    for (key, name), own in grouped(given, _kind_of_test).items():
        held = _shared(own)
        told = [(k, held[k]) for k in results.of_test[2:] if k in held and k != "bandwidth"]
        told = [pair for pair in told if option_of(pair[0]) not in _VARIANTS]
        if key != "label" and (options := _listed(_worth_saying(told))):
            parts.append(f"{setting(key, name)}: {options}")
    if not any(point.line.text("permutations") for point in points):
        sizes.pop("permutations", None)
    listed = _listed(sizes.items())
    problems = {divergence_name(family) for _, family in alternatives}
    if problems == {"KL"} and "n" in sizes and not any({"m", "outcome"} & {*own} for own in given):
        listed = listed.replace("n = ", "n = m = ", 1)
    counts = {point.line["trials"] for point in points if point.line["trials"] > 0}
    ends = sorted({min(counts), max(counts)}) if counts else []
    parts.append(_joined(listed, " to ".join(map(number, ends)) + " trials a point" * bool(ends)))
    return "; ".join(filter(None, parts)) + "."


def _is_composed(family: str) -> bool:
    return family in ("composed", "composed_dependence")


def _worth_saying(settings: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [pair for pair in settings if pair not in _GOES_WITHOUT_SAYING]
