"""Add to a table of version 0.1.0 the columns of rules, from the config in its record."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hdpower.core.expressions import ratio_rule
from hdpower.families import FAMILIES
from hdpower.results.frame import RULE, Line

_EFFECTS = ("shift", "variance", "separation", "correlation", "spread")
"""A family's effect, which `kl` or `mi` could set, was the first of these that it had."""


def migrated(lines: Sequence[Line], config: Mapping[str, Any]) -> list[Line]:
    """Each line with its rules. One that two alternatives shared is given to both."""
    keeps_m = all(line["m"] in config.get("m", ()) for line in lines)
    return [
        Line({**line.cells, **rules, **({} if keeps_m else _ratio(line, config))})
        for line in lines
        for rules in map(dict, dict.fromkeys(_rules(line, config["alternative"])) or [()])
    ]


def _rules(
    line: Line, sections: Sequence[Mapping[str, Any]]
) -> Iterator[tuple[tuple[str, str], ...]]:
    effect = next(filter(line.text, _EFFECTS), "")
    solved = line.text("solved_for")
    if solved not in ("", "n"):
        yield ((effect + RULE, solved),) if solved in ("kl", "mi") else ()
        return
    for section in sections:
        if _holds(section, line, effect):
            yield tuple((effect + RULE, key) for key in ("kl", "mi") if key in section)


def _holds(section: Mapping[str, Any], line: Line, effect: str) -> bool:
    """Whether a line is one of those that an alternative asked for."""
    family = section["family"]
    if (family, section.get("label", "")) != (line.text("family"), line.text("alternative")):
        return False
    if line.text("statistic") not in {test["statistic"] for test in section["tests"]}:
        return False
    options = FAMILIES[family].options if family in FAMILIES else {}
    asked = {key: [option.default] for key, option in options.items()} | dict(section)
    if divergences := section.get("kl") or section.get("mi"):
        asked = {key: asked[key] for key in asked if key != effect} | {"divergence": divergences}
    return all(
        any(_is(value, line, key) for value in values)
        for key, values in asked.items()
        if line.text(key) and isinstance(values, list)
    )


def _is(value: Any, line: Line, key: str) -> bool:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return math.isclose(value, line[key], rel_tol=1e-7)
    return str(value) == line.text(key)


def _ratio(line: Line, config: Mapping[str, Any]) -> dict[str, str]:
    """The rule for m in a solution for n, which kept the config's ratio of m to n."""
    if line.text("solved_for") != "n" or "m" not in config:
        return {}
    pairs = [(n, m) for n in config["n"] for m in config["m"]]
    fitting = min(pairs, key=lambda pair: abs(math.ceil(line["n"] * pair[1] / pair[0]) - line["m"]))
    return {"m" + RULE: ratio_rule(*fitting)}
