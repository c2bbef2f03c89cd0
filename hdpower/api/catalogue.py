"""The families, statistics, kernels and settings, described from their own definitions."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hdpower.config.settings import SINGLE, SWEPT
from hdpower.core.metric import METRICS
from hdpower.core.semimetrics import KERNELS
from hdpower.families.grouped import PairedOrClustered
from hdpower.options import Option, options_of
from hdpower.plugins.declare import registries
from hdpower.registry import Entry

_DESIGN = options_of(PairedOrClustered)


def catalogue(plugins: Sequence[Path] = ()) -> str:
    """Every setting, family and statistic as Markdown, which is the text of docs/reference.md."""
    families, statistics = registries(plugins)
    lines = ["# Reference", "", "`hdpower list` prints this page.", "", "## Settings", ""]
    lines += _options(SWEPT | SINGLE)
    lines += ["", "## Designs", "", "These are settings of an alternative.", ""]
    lines += _options(_DESIGN)
    for heading, registry in (("Families", families), ("Statistics", statistics)):
        lines += ["", f"## {heading}"]
        entries: list[Entry[Any]] = list(registry.values())
        for entry in sorted(entries, key=lambda e: (e.problems[0] != "two_sample", e.name)):
            problems = " and ".join(entry.problems).replace("_", "-")
            lines += ["", f"### {entry.name} ({problems})", "", entry.summary]
            design = [key for key in _DESIGN if entry.options.get(key) is _DESIGN[key]]
            own = {key: option for key, option in entry.options.items() if key not in design}
            if entry.options:
                lines += ["", *_options(own)]
            if design:
                lines.append(f"- Of a design: {', '.join(f'`{key}`' for key in design)}.")
    lines += ["", "## Metrics", ""]
    lines += [f"- `{name}`: {metric.formula}" for name, metric in METRICS.items()]
    lines += ["", "## Kernels", ""]
    lines += [f"- `{name}`: {kernel.formula}" for name, kernel in KERNELS.items()]
    return "\n".join(lines)


def _options(options: Mapping[str, Option]) -> Iterator[str]:
    for key, option in options.items():
        shown = str(option.default)
        default = "" if shown in ("None", "", "()") else f" (default {shown})"
        meaning = f"{option.meaning}. " if option.meaning else ""
        yield f"- `{key}`{default}: {meaning}Takes {option.kind}."
