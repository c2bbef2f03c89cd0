"""The flags that say how to read a table, and the lines that show what was read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from hdpower.files.choices import Reading
from hdpower.options import Names, options_of

if TYPE_CHECKING:
    from hdpower.datasets.dataset import Dataset

_OPTIONS = options_of(Reading)
OWN_TO_Y = (
    *("columns", "exclude", "id", "transpose", "header", "footer"),
    *("decimal", "encoding", "sheet", "layer", "rank"),
)
"""What a second table may have of its own, as with --y-columns."""
_METAVARS = {
    "a column": "COL",
    "a list of columns": "A,B",
    "a list of labels": "A,B",
    "columns with their values": "COL=A,B",
    "a path": "FILE",
    "true, false": "yes|no",
    "a whole number from 0": "N",
}


def reading_flags(command: Any) -> Any:
    """Give a command a flag for each option of `Reading`."""
    for key, option in reversed(_OPTIONS.items()):
        choices = getattr(option.kind, "names", ())
        metavar = (
            "|".join(choices) if 0 < len(choices) < 4 else _METAVARS.get(str(option.kind), "NAME")
        )
        form: dict[str, Any] = {"metavar": metavar, "multiple": True}
        if option.default is False:
            form = {"is_flag": True}
        meaning = f"{option.meaning[0].upper()}{option.meaning[1:]}."
        command = click.option(f"--{key.replace('_', '-')}", help=meaning, **form)(command)
    return command


def readings(flags: Mapping[str, Any], for_y: Mapping[str, str]) -> tuple[Reading, Reading]:
    """How to read the first table and the second, from the flags and the text of any --y- flags."""
    stated = {}
    for key, option in _OPTIONS.items():
        if not (given := flags[key]):
            continue
        if isinstance(option.kind, Names):  # A repeated list goes on.
            given = ",".join(given)
        elif key not in ("where", "transpose"):
            if len(set(given)) > 1:
                advice = " For two factors, use `hdpower test model`." if key == "group" else ""
                raise click.UsageError(f"--{key} is given twice, but takes one value.{advice}")
            given = given[0]
        stated[key] = option.parse(key, given)
    reading = Reading(**stated)
    return reading, replace(reading, **{a: _OPTIONS[a].parse(a, b) for a, b in for_y.items()})


def _tables(datasets: Sequence[Dataset]) -> list[Dataset]:
    """The tables as they were read, before any pooling."""
    return [table for dataset in datasets for table in dataset.parts or [dataset]]


def describe(datasets: Sequence[Dataset]) -> Iterator[str]:
    """Lines with each table's name and shape, and the roles of its columns."""
    tables = _tables(datasets)
    for name, table in zip("XY" if tables[1:] else ["table"], tables, strict=True):
        yield "{:<11} {}, {:,} × {:,}".format(f"{name}:", table.source, *table.values.shape)
        for role, line in table.summary.items():
            label = "rows:" if role == "rows" else f"  {role}:"  # How both tables were paired.
            yield f"{label:<11} {line}"


def described(datasets: Sequence[Dataset]) -> dict[str, Any]:
    """Each table's shape and the roles of its columns, as fields of JSON."""
    tables = _tables(datasets)
    fields = dict[str, Any]()
    pairing = {"rows": tables[-1].summary["rows"]} if "rows" in tables[-1].summary else {}
    for name, table in zip("xy", tables, strict=False):
        fields[f"{name}_shape"] = table.values.shape
        fields[f"{name}_roles"] = {**table.summary, **pairing}
    return fields
