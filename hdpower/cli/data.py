"""The command that tests data files."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from hdpower.errors import InputError, quote
from hdpower.files.choices import Reading
from hdpower.options import options_of

if TYPE_CHECKING:
    from hdpower.api.single import TestResult
    from hdpower.files.table import Table

_READING = options_of(Reading)
_OWN_TO_Y = (
    "columns",
    "exclude",
    "id",
    "transpose",
    "header",
    "footer",
    "decimal",
    "encoding",
    "sheet",
)
_PROBLEMS = ("two-sample", "k-sample", "independence")
_ONLY_FOR = {
    "paired": "two-sample",
    "group": "k-sample",
    "pairwise": "k-sample",
    "outcome": "independence",
}
_VALUES = {"a column": "COL", "a list of columns": "A,B", "a path": "FILE", "true, false": "yes|no"}


def _reading_flags(command: Any) -> Any:
    for key, option in reversed(_READING.items()):
        names = getattr(option.kind, "names", ())
        value = "|".join(names) or _VALUES.get(str(option.kind), "N" if key == "footer" else "NAME")
        form: dict[str, Any] = {"is_flag": True} if option.default is False else {"metavar": value}
        meaning = f"{option.meaning[0].upper()}{option.meaning[1:]}."
        command = click.option(f"--{key.replace('_', '-')}", help=meaning, **form)(command)
    return command


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("problem", type=click.Choice(_PROBLEMS, case_sensitive=False))
@click.argument("words", metavar="FILE... [--OPTION VALUE]...", nargs=-1, type=click.UNPROCESSED)
@click.option("--statistic", help="The test.  [default: mmd, or dcor for independence]")
@click.option("--paired", is_flag=True, help="Each row of X belongs with one of Y.")
@click.option("--block", metavar="N", help="Runs of this many rows are one unit, in a time series.")
@click.option(
    "--pairwise", is_flag=True, help="Compare every two groups too, with Holm's correction."
)
@_reading_flags
@click.option("--permutations", metavar="N", default="999", show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--plugins", metavar="FILE", multiple=True, help="Run this plug-in file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def test(problem: str, words: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Test your own data: CSV, TSV, .xlsx, .parquet or .npy.

    \b
      hdpower test two-sample X Y
      hdpower test k-sample TABLE --group COL
      hdpower test independence X Y
      hdpower test independence TABLE --outcome COL

    It takes the options of a config's test, such as --metric braycurtis, --standardise,
    --kernel laplace and --bandwidth 2*median. `hdpower list` has them all. Where Y differs from
    X, give its own --y-metric, --y-columns, --y-sheet or --y-transpose no.
    """
    from pathlib import Path

    from hdpower.api import comparing

    for key, own in _ONLY_FOR.items():
        if flags[key] and problem != own:
            raise click.UsageError(f"--{key} is for `hdpower test {own}`.")
    paths, options, for_y = _split(words)
    reading = Reading(**_parsed(flags))
    paired = flags["paired"] or problem == "independence"
    tables = _read(problem, paths, reading, dataclasses.replace(reading, **for_y), paired)
    request = comparing.Request(
        flags["statistic"] or ("dcor" if problem == "independence" else "mmd"),
        options,
        flags["permutations"],
        flags["seed"],
        flags["block"],
        [Path(path) for path in flags["plugins"]],
        drop=reading.missing == "drop",
        listed=bool(reading.columns or "columns" in for_y),
    )
    if problem == "k-sample":
        result, pairing = comparing.k_samples(tables[0], request, flags["pairwise"]), ""
    elif problem == "independence":
        result, pairing = comparing.independence(tables[0], tables[1], request)
    else:
        result, pairing = comparing.two_samples(tables[0], tables[1], request, flags["paired"])
        if not flags["paired"]:
            result = dataclasses.replace(result, notes=result.notes + _shared_ids(*tables))
    show = _json if as_json else _readable
    click.echo("\n".join(show(tables, pairing, result, flags["seed"])))


def _parsed(flags: dict[str, Any]) -> dict[str, Any]:
    given = (key for key in _READING if flags.get(key) not in (None, False))
    return {key: _READING[key].parse(key, flags[key]) for key in given}


def _split(words: tuple[str, ...]) -> tuple[list[str], dict[str, Any], dict[str, Any]]:
    """The paths, the options that only the statistic knows, and how Y's reading differs."""
    from hdpower.config.syntax import parse

    paths, options, for_y, rest = [], {}, {}, list(words)
    while rest:
        if not (word := rest.pop(0)).startswith("--"):
            paths.append(word)
            continue
        key, equals, text = word[2:].partition("=")
        key = key.replace("-", "_")
        if key in ("standardise", "y_transpose") and not equals:
            text = (
                rest.pop(0)
                if rest and rest[0].lower() in ("true", "false", "yes", "no")
                else "true"
            )
        elif not equals and not rest:
            raise InputError(f"{quote(word)} needs a value.")
        elif not equals:
            text = rest.pop(0)
        if key.startswith("y_") and key[2:] in _OWN_TO_Y:
            for_y[key[2:]] = text
        else:
            options[key] = parse(text)[0]
    return paths, options, _parsed(for_y)


def _read(
    problem: str, paths: list[str], reading: Reading, for_y: Reading, paired: bool
) -> list[Table]:
    from hdpower.files.read import read_tables
    from hdpower.files.table import Table

    if problem == "k-sample" and not reading.group:
        raise click.UsageError("name the column of labels with --group.")
    if len(paths) != (1 if reading.group or reading.outcome else 2):
        wanted = "one table" if reading.group or reading.outcome else "two data files, X and Y"
        raise click.UsageError(f"give {wanted}, not {len(paths)}.")
    x, *others = read_tables(list(zip(paths, (reading, for_y), strict=False)), paired=paired)
    if x.outcomes is not None:
        return [
            x,
            Table(
                "the outcome", x.outcomes, reading.outcome, x.ids, counted=x.counted, kept=x.kept
            ),
        ]
    for y in others:
        first, guessed = x.values[0].tolist(), reading.header is None and not (x.names or y.names)
        unusual = (
            len(set(first)) > 2 and (x.values == first).all(axis=1).sum() == 1 if guessed else False
        )
        texts = not any(path.lower().endswith(".npy") for path in paths)
        if (
            unusual
            and texts
            and first == y.values[0].tolist()
            and x.values[1:2].tolist() != y.values[1:2].tolist()
        ):
            raise InputError(
                f"{x.source} and {y.source} start with the same row, which may be their names. "
                "Set --header to yes or no."
            )
    return [x, *others]


def _shared_ids(x: Table, y: Table) -> tuple[str, ...]:
    shared = len(set(x.ids) & set(y.ids))
    if x.counted or y.counted or x.strata or x.clusters or 2 * shared <= len(x.ids):
        return ()
    return (
        f"{shared:,} IDs are in both files. If they are the same subjects, add --paired. If they "
        "name features, add --transpose.",
    )


def _json(tables: Sequence[Table], pairing: str, result: TestResult, seed: int) -> Iterator[str]:
    import json

    def finite(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        """JSON has no infinity, which F reaches where the groups do not vary."""
        return {a: None if isinstance(b, float) and not math.isfinite(b) else b for a, b in fields}

    found = dataclasses.asdict(result, dict_factory=finite) | {"seed": seed}
    for name, table in zip("xy", tables, strict=False):
        roles = dict(line.split(": ", 1) for line in (*table.roles, pairing) if line)
        found |= {f"{name}_shape": table.values.shape, f"{name}_roles": roles}
    yield json.dumps(found)


def _readable(
    tables: Sequence[Table], pairing: str, result: TestResult, seed: int
) -> Iterator[str]:
    def line(name: str, text: str) -> str:
        return f"{name + ':':<11} {text}"

    for name, table in zip("XY" if tables[1:] else ["table"], tables, strict=True):
        yield line(name, "{}, {:,} × {:,}".format(table.source, *table.values.shape))
        yield from (line(*f"  {role}".split(": ", 1)) for role in table.roles)
    if pairing:
        yield line(*pairing.split(": ", 1))
    name, *options = (f"{key}={value}" for key, value in result.test.items())
    yield line("test", name.partition("=")[2] + f" ({', '.join(options)})" * bool(options))
    for name, value in (
        ("bandwidth", result.gamma),
        ("statistic", result.statistic),
        ("R²", result.r2),
    ):
        if value is not None:
            yield line(name, f"{value:.6g}")
    how = (
        f"{result.permutations:,} permutations, seed {seed}"
        if result.permutations
        else "the test's own"
    )
    if result.exact:
        how = f"exact, from all {result.permutations + 1:,} arrangements"
    yield line("p-value", f"{result.pvalue:.6g} ({how})")
    yield from _pairs(result)
    yield from (line("note", note) for note in result.notes)


def _pairs(result: TestResult) -> Iterator[str]:
    rows = [["pair", "statistic", *["R²"] * (result.r2 is not None), "p-value", "Holm's p-value"]]
    for pair in result.pairwise:
        shares = [math.nan if pair.r2 is None else pair.r2] * (result.r2 is not None)
        numbers = (pair.statistic, *shares, pair.pvalue, pair.adjusted)
        rows.append([f"{pair.first} vs {pair.second}", *(f"{value:.4g}" for value in numbers)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if result.pairwise else ():
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
