"""The shortest names that tell tests, curves and panels apart, and a caption for the rest."""

from collections.abc import Iterator, Mapping, Sequence

from hdpower.report.markup import joined, number
from hdpower.report.panels import ALTERNATIVE, Chart, Point, Settings, cell_keys, grouped
from hdpower.report.wording import divergence_name, option_of, setting, with_median_named
from hdpower.results.frame import Results

type Given = Mapping[str, str]

_GOES_WITHOUT_SAYING = {
    "exponent": "1",
    "metric": "euclidean",
    "standardise": "False",
    "calibration": "permutation",
}
_IDLE_IN_COMPOSED = {
    "shift": "0",
    "scale": "1",
    "correlation_shift": "0",
    "contamination": "1",
    "unit_variance": "False",
    "covariance": "identity",
    "inputs": "1",
}
_VARIANTS = ("metric", "y_metric", "standardise", "totals", "transform", "tuning", "calibration")
_IN_HEADINGS = (*ALTERNATIVE, "solved_for", "target_power")


def _shared(settings: Sequence[Given]) -> dict[str, str]:
    """The settings that all of these have alike."""
    first, *others = settings
    return {key: text for key, text in first.items() if all(o.get(key) == text for o in others)}


def _without(settings: Given, unsaid: Given) -> dict[str, str]:
    return {key: text for key, text in settings.items() if unsaid.get(key) != text}


def _listed(settings: Given, family: str = "") -> str:
    return ", ".join(setting(key, text, family) for key, text in settings.items())


def _kind_of_test(test: Given) -> tuple[str, str]:
    """A test's label or, if it has none, its statistic."""
    return (test["label"], "") if "label" in test else ("", test.get("statistic", ""))


def _alternative(settings: Given) -> tuple[str, str]:
    return settings.get("alternative", ""), settings.get("family", "")


def variant_of(test: Given) -> list[str]:
    """The options by which a test is not the one that its name brings to mind."""
    return [key for key in _without(test, _GOES_WITHOUT_SAYING) if option_of(key) in _VARIANTS]


def _always_named(test: Given) -> list[str]:
    """The options that a test's name shows even where all tests have them alike."""
    return [] if "label" in test else ["bandwidth", *variant_of(test)]


def _names_of_tests(tests: Sequence[Given]) -> Iterator[str]:
    shared = {kind: _shared(own) for kind, own in grouped(tests, _kind_of_test).items()}
    for test in tests:
        label, statistic = _kind_of_test(test)
        hidden = shared[label, statistic].keys() - _always_named(test)
        options = {k: text for k, text in with_median_named(test).items() if k not in hidden}
        is_obvious = len(shared) == 1 and "bandwidth" in options
        title = "" if is_obvious else setting("statistic", statistic)
        yield joined(", ", label or title, _listed(options))


def _names_of_cells(
    results: Results, cells: Sequence[Given], unsaid: Sequence[str], with_label: bool
) -> Iterator[str]:
    """A label or family stands for the parameters that it holds, so only swept ones show."""
    of_family = {*results.parameters, "divergence"}
    everywhere = _shared(cells).keys() - set(results.parameters)
    held = {name: _shared(own).keys() for name, own in grouped(cells, _alternative).items()}
    for cell in cells:
        label, family = _alternative(cell)
        hidden = {*_IN_HEADINGS, *unsaid, *everywhere, *(held[label, family] & of_family)}
        swept = {key: text for key, text in cell.items() if key not in hidden}
        if len(held) > 1:
            yield joined(", ", label or family, _listed(swept, family))
        else:
            yield joined(", ", label if with_label else "", _listed(swept, family))


def names_of(results: Results, items: Sequence[Settings], unsaid: Sequence[str] = ()) -> list[str]:
    """Names for any sets of settings: of tests, of cells, or of both."""
    tests = [{key: text for key, text in item if key in results.of_test} for item in items]
    cells = [{key: text for key, text in item if key not in results.of_test} for item in items]
    of_cells = _names_of_cells(results, cells, unsaid, with_label=not any(tests))
    return [joined(", ", *parts) for parts in zip(_names_of_tests(tests), of_cells, strict=True)]


def names_of_panels(chart: Chart) -> list[str]:
    """The panels' headings. A divergence is left to the remark under each, where there is one."""
    settings = [panel.settings for panel in chart.panels]
    return names_of(chart.results, settings, () if chart.bare else ("divergence",))


def names_of_curves(chart: Chart) -> dict[Settings, str]:
    names = names_of(chart.results, chart.curves)
    return {curve: name or "estimate" for curve, name in zip(chart.curves, names, strict=True)}


def caption(results: Results, points: Sequence[Point]) -> str:
    """What these points hold fixed: for each alternative, for each test, and for all."""
    given = [point.given for point in points]
    alternatives = [_held_by_family(results, own) for own in grouped(given, _alternative).values()]
    tests = [_held_by_test(results, own) for own in grouped(given, _kind_of_test).values()]
    sizes = joined(", ", _held_by_all(results, points), _trials(results, points))
    return joined("; ", *alternatives, *tests, sizes) + "."


def _held_by_family(results: Results, given: Sequence[Given]) -> str:
    label, family = _alternative(given[0])
    shared = _shared(given)
    held = {key: shared[key] for key in (*results.parameters, "divergence") if key in shared}
    if family.startswith("composed"):
        held = _without(held, _IDLE_IN_COMPOSED)
    name = f"{label} ({family})" if label else family
    return joined(": ", name, _listed(_without(held, _GOES_WITHOUT_SAYING), family))


def _held_by_test(results: Results, given: Sequence[Given]) -> str:
    """Every option that the name of a test leaves out."""
    shared = _shared([with_median_named(own) for own in given])
    keys = [key for key in results.of_test[2:] if key not in _always_named(shared)]
    held = {key: shared[key] for key in keys if key in shared}
    options = _listed(_without(held, _GOES_WITHOUT_SAYING))
    statistic = setting("statistic", shared.get("statistic", ""))
    if label := shared.get("label"):
        return joined(": ", f"{label} ({statistic})" if statistic else label, options)
    return f"{statistic}: {options}" if options else ""


def _held_by_all(results: Results, points: Sequence[Point]) -> str:
    given = [point.given for point in points]
    keys = set(cell_keys(results)) - {*results.parameters, *_IN_HEADINGS, "divergence"}
    if not any(point.line.text("permutations") for point in points):
        keys.discard("permutations")
    sizes = {key: text for key, text in _shared(given).items() if key in keys}
    has_equal_groups = all(
        divergence_name(own["family"]) == "KL" and not {"m", "outcome"} & own.keys()
        for own in given
    )
    if "n" in sizes and has_equal_groups:
        return _listed(sizes).replace("n = ", "n = m = ", 1)
    return _listed(sizes)


def _trials(results: Results, points: Sequence[Point]) -> str:
    counts = [len(p.line.per_trial.get("trial", ())) or p.line["trials"] for p in points]
    if not (counts := [count for count in counts if count > 0]):
        return ""
    span = " to ".join(map(number, sorted({min(counts), max(counts)})))
    scope = {"solve": "in each whole search", "trials": "a cell"}.get(results.kind, "a point")
    return f"{span} trials {scope}"
