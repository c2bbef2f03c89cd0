"""A pilot's plan in words: notes on how it was read, and a paragraph for a methods section."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from hdpower import __version__
from hdpower.families.family import Size
from hdpower.pilots import planning
from hdpower.pilots.estimation import MOST_ROWS
from hdpower.pilots.small_studies import simulated_near

if TYPE_CHECKING:
    from hdpower.pilots.pilot import Pilot

_CHANGES = {"fold": "a fold change", "shift": "a shift", "scale": "a change of scale"}
_PLURALS = {"mouse": "mice", "person": "people", "child": "children", "fish": "fish"}
_NOT_UNITS = {"cluster", "strata", "stratum", "name", "index", "row", "number", "code", "column"}


def notes(pilot: Pilot) -> Iterator[str]:
    """The roles of the pilot's columns, and what else a user should know of how it was taken."""
    source = pilot.source
    yield from (f"{role}: {line}" for role, line in source.dataset.summary.items())
    if left_out := len(pilot.dataset) - len(source.values):
        yield f"left out: {left_out:,} rows that the test cannot use"
    if source.kind_of_unit != "rows":
        yield f"n counts {source.kind_of_unit}"
    if pilot.is_observed and len(source.values) > MOST_ROWS:
        yield f"the effect is estimated from about {MOST_ROWS:,} of the rows, taken at random"
    if pilot.reported_n and pilot.r2 is None:
        yield "reported_n applies only where r2 is given or solved for"
    if pilot.shift:
        yield f"shift is in {'standard deviations' if pilot.standardise else 'its own units'}"
    if pilot.given("direction") and (stuck := pilot.natural_d() - len(pilot.population.places)):
        yield f"the direction leaves out {stuck:,} columns that cannot move, such as constants"


def units(pilot: Pilot) -> str:
    """What n counts, as the user names it: by `units`, or by the column that tells them apart."""
    source = pilot.source
    reading = pilot.dataset.reading
    columns = {"rows": pilot.dataset.summary.get("id", ""), "clusters": reading.cluster}
    column = columns.get(source.kind_of_unit, reading.strata).split(":")[-1]
    noun = re.sub(r"([-_ .](?i:id|no|number|name)|ID|Id)$", "", column.lstrip("#")).lower()
    if pilot.units or not re.fullmatch(r"[a-z]{3,}", noun) or noun in _NOT_UNITS:
        return pilot.units or str(source.kind_of_unit)
    if noun in _PLURALS or noun in _PLURALS.values() or re.search(r"[^su]s$", noun):
        return _PLURALS.get(noun, noun)
    return re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|x|ch|sh)$", r"\1e", noun)) + "s"


def counted(pilot: Pilot, size: Size) -> str:
    """What n is, such as "mice in each group"."""
    where = "in each group" if size.m == size.n else "in the first group"
    if pilot.source.pools.paired or pilot.group_count == 1:
        where = "in all" if pilot.formula else ""
    return " ".join(filter(None, [units(pilot), "to recruit" if pilot.dropout else "", where]))


def beyond_reach(pilot: Pilot) -> str:
    """Advice for an n that the pilot cannot support with its test."""
    tests = "dcor or hsic" if pilot.outcome else "energy, permanova or mmd"
    return f"For a larger n, use {tests} (at the median bandwidth), or a larger pilot."


def paragraph(pilot: Pilot, size: Size, found: Mapping[str, Any]) -> str:
    """Sentences for a proposal, from the cells of a row of solve's table."""
    test = pilot.test
    settings = pilot.test.settings()
    if pilot.dataset.distances:  # The file's own distances serve.
        settings.pop("metric", None)
    options = ", ".join(f"{name} {value}" for name, value in settings.items())
    analysis = f"{test.name} ({options})" if options else test.name
    analysis += f" at level {found['level']:g}"
    if test.permutes:
        analysis += f", with {found['permutations']:,} permutations"
    if pilot.adjust:
        analysis += f", adjusted for {_listed(pilot.adjust)}"
    if pilot.strata and not pilot.source.pools.paired:
        analysis += f", within each {pilot.strata}"
    sentences = [
        f"Power was calculated with hdpower {__version__} for the test {analysis}, against "
        f"{_effect(pilot, found['solved_for'])}.",
        f"The pilot had {_rows(pilot)}, and the method was {_method(pilot, size)}.",
        *_assumptions(pilot),
        _answer(pilot, size, found),
    ]
    return " ".join(sentences)


def _listed(items: Iterable[Any]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def _rows(pilot: Pilot) -> str:
    source = pilot.source
    d = pilot.natural_d()
    text = f"{_listed(f'{count:,}' for count in source.pools.available)} {units(pilot)}"
    if source.design.units is not None:
        text += f" ({source.design.rows:,} rows)"
    if len(source.pools.cells) > 1 and not source.pools.paired:
        text += f" in {len(source.pools.cells)} strata"
    if pilot.dataset.distances:
        return f"{text}, with a matrix of distances"
    kind = "standardised feature" if pilot.standardise else "feature"
    return f"{text}, with {d:,} {kind}{'s' if d > 1 else ''}"


def _method(pilot: Pilot, size: Size) -> str:
    if not pilot.has_formula():
        is_resampled = pilot.method == "resample"
        return "simulation from the pilot's rows" if is_resampled else "subsampling the pilot"
    sizes = pilot.sizes(size)
    method = "a three-moment approximation"
    if planning.kernel_effect(pilot, sizes).shapes and simulated_near(sizes):
        method = "simulation from the pilot's residuals"
    if pilot.is_observed or pilot.contamination is not None:
        method += ", corrected for the pilot's chance difference"
    if pilot.rivals:
        method += f" and for choosing among {len(pilot.rivals)} tests"
    return method


def _assumptions(pilot: Pilot) -> Iterator[str]:
    """The rows that were chosen or left out, and what the plan takes for granted."""
    summary = pilot.source.dataset.summary
    chosen = [(pilot.group, pilot.groups)] if pilot.groups and "picked" in summary else []
    if conditions := [f"{name} {' or '.join(labels)}" for name, labels in (*chosen, *pilot.where)]:
        yield f"Only rows with {_listed(conditions)} were used ({summary.get('picked', 'all')})."
    if "dropped" in summary:
        yield f"We dropped {summary['dropped']}."
    if left_out := len(pilot.dataset) - len(pilot.source.values):
        yield f"We left out {left_out:,} rows, whose strata lack a group or whose total is too low."
    if pilot.cluster_size:
        yield f"Each of the study's {units(pilot)} will have {pilot.cluster_size:,} rows."
    if pilot.dropout:
        yield f"Of those recruited, {100 * pilot.dropout:g}% are expected to be lost."
    if pilot.r2 is not None:
        yield "The R² is taken as known, and the interval spans the directions that it could have."
    if planning.unseen_noise(pilot) > 1.05:
        percent = 100 * planning.unseen_share(pilot)
        yield (
            f"The interval allows for up to {percent:.2g}% of outliers that the "
            f"pilot missed, {pilot.outlier_scale:g} times as far out as other {units(pilot)}."
        )


def _effect(pilot: Pilot, solved: str) -> str:
    def amount(key: str) -> str:
        return "" if key == solved else f" of {getattr(pilot, key):g}"

    source = pilot.source
    places = pilot.population.places
    labels = [f'"{label}"' for label in source.labels]
    term = f"the term {source.hypothesis.name} of the model {pilot.formula}"
    if pilot.r2 is not None:
        text = f"an R²{amount('r2')} " + (
            f"for {term}" if pilot.formula else "between equal groups"
        )
        if pilot.reported_n:
            text += f", as reported for {pilot.reported_n:,} units"
            text += f" ({planning.true_r2(pilot):.3g} without its bias)"
        return text
    if pilot.formula:
        return f"the effect that a pilot showed for {term}"
    if pilot.outcome:
        return f"the dependence on {_listed(pilot.outcome)} that a pilot showed"
    if pilot.is_observed:
        return f"the difference that a pilot showed between the groups {_listed(labels)}"
    if pilot.contamination is not None:
        return f"a contamination{amount('contamination')} of group {labels[0]} by group {labels[1]}"
    scale = " (in standard deviations)" if pilot.standardise else " (in the data's units)"
    effects = [
        _CHANGES[key] + amount(key) + (scale if key == "shift" else "")
        for key in pilot.given(*_CHANGES)
    ]
    if not effects:
        return "no effect"
    if pilot.direction == "random":
        return f"{_listed(effects)} in a random direction"
    if pilot.direction != "coordinates":
        return f"{_listed(effects)} along principal component {pilot.direction[2:]}"
    names = [f"column {name}" if name.isdigit() else name for name in source.columns.names]
    where = f"{len(places):,} features" if len(places) > 6 else _listed(names[k] for k in places)
    return f"{_listed(effects)} in {where}"


def _sizes(pilot: Pilot, size: Size) -> str:
    if size.m == size.n:
        return f"n = {size.n:,} {counted(pilot, size)}"
    first, second = "without the effect", "with it"
    if pilot.is_observed:
        first, second = (f'in "{label}"' for label in pilot.source.labels)
    return f"n = {size.n:,} {units(pilot)} {first} and m = {size.m:,} {second}"


def _answer(pilot: Pilot, size: Size, found: Mapping[str, Any]) -> str:
    key = found["solved_for"]
    goal = f"{100 * found['target_power']:g}% power"
    estimate, low, high = (found[f"estimate{end}"] for end in ("", "_low", "_high"))
    if found["status"] == "best":
        return (
            f"The best split of {size.n + size.m:,} is {_sizes(pilot, size)}, with a power of "
            f"{found['best_power']:.2f}. Any n from {low} to {high} is within 0.01 of that."
        )
    if estimate is None:
        return _no_answer(pilot, size, key, goal, low)
    question = f"For {goal}"
    value = _sizes(pilot, size)
    if key != "n":
        question = f"For {goal} with {value}"
        value = f"{'an R²' if key == 'r2' else f'a {key}'} of {estimate:.3g}"
    if found["status"] == "exceeded":
        return f"{question}, the least that was tried is enough: {value}."
    text = f"{question}, the estimate is {value}. Its 95% interval, which includes the pilot's "
    if math.isfinite(low) and math.isfinite(high):
        return f"{text}own error, is {_number(low)} to {_number(high)}."
    span = f"{_number(low)} or more" if math.isinf(high) else f"{_number(high)} or less"
    text += f"own error, is {span}."
    if _may_be_absent(pilot, size, "low"):
        text += f" The pilot shows no clear {_noun(pilot)}, so it sets no upper limit."
        return f"{text} {_instead(pilot)}"
    return f"{text} The pilot does not rule out that this power is out of reach."


def _no_answer(pilot: Pilot, size: Size, key: str, goal: str, low: float | None) -> str:
    """The estimate never reaches the goal. `low` is the least amount that the interval allows."""
    is_allowed = low is not None and math.isfinite(low)
    least = f"no {key} below {_number(low)}" if low and is_allowed else ""
    allowed = f" Its interval allows {least}, and does not rule out a larger one." if least else ""
    if key == "n" and (not pilot.has_effect(size.d) or (pilot.r2 and not planning.true_r2(pilot))):
        return f"With no effect beyond chance, no n gives {goal}."
    if pilot.has_formula() and _may_be_absent(pilot, size, "estimate"):
        allowed = f" It allows {least}." if least else ""
        return f"The pilot shows no {_noun(pilot)} beyond chance.{allowed} {_instead(pilot)}"
    if key != "n":
        return f"With {_sizes(pilot, size)}, no {key} that was tried gives {goal}.{allowed}"
    if math.isfinite(planning.reach(pilot)):
        text = f"No n that the pilot supports for this test gives {goal}."
        return f"{text}{allowed} {beyond_reach(pilot)}"
    which = "At the pilot's estimate, no" if is_allowed else "No"
    if size.n < 10**7:
        return f"{which} n up to {size.n:,} gives {goal}.{allowed} To look further, raise --max."
    fixed = f" with m = {size.m:,}" if size.m != size.n else ""
    return f"{which} n gives {goal}{fixed}.{allowed}"


def _may_be_absent(pilot: Pilot, size: Size, bound: Any) -> bool:
    """Whether that bound of an observed effect is 0. A fixed m too can leave n without an end."""
    if pilot.has_formula():
        return (
            not pilot.changes_rows
            and not planning.kernel_effect(pilot, pilot.sizes(size)).sizes[bound]
        )
    return pilot.is_observed and size.m == size.n


def _noun(pilot: Pilot) -> str:
    return "dependence" if pilot.outcome else "effect" if pilot.formula else "difference"


def _instead(pilot: Pilot) -> str:
    if pilot.outcome:
        return "Use a larger pilot, or a stated effect in another family."
    return "State the smallest effect that matters instead, such as a shift or an R²."


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
