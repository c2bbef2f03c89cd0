"""The command that tests data files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hdpower.cli.reading import OWN_TO_Y, describe, described, reading_flags, readings
from hdpower.errors import InputError, quote
from hdpower.files.choices import Reading
from hdpower.options import Flag, Option, options_of

if TYPE_CHECKING:
    from hdpower.api.comparing import Answer, Request
    from hdpower.hypotheses.result import ModelResult, TestResult

_DEFAULTS = {"two-sample": "mmd", "k-sample": "mmd", "independence": "dcor", "model": "permanova"}
_ONLY_FOR = {
    "two-sample": ("paired",),
    "k-sample": ("group", "groups", "pairwise", "control", "correction"),
    "independence": ("outcome",),
    "model": ("formula", "sequential"),
}
_CORRECTED = {"holm": "Holm's p-value", "bh": "FDR (BH)"}


class _Command(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the built-in tests' options, as they declare them."""
        from statistics import mode

        from hdpower.statistics import TESTS

        meanings = defaultdict[str, list[str]](list)
        for entry in TESTS.values():
            for key, option in entry.options.items():
                meanings[f"--{key.replace('_', '-')}"].append(option.meaning)
        with formatter.section("Options of a test (`hdpower list` says which takes which)"):
            formatter.write_dl([(flag, mode(meanings[flag])) for flag in sorted(meanings)])


@click.command(cls=_Command, context_settings={"ignore_unknown_options": True})
@click.argument("problem", type=click.Choice(_DEFAULTS, case_sensitive=False))
@click.argument("words", metavar="FILE... [--OPTION VALUE]...", nargs=-1, type=click.UNPROCESSED)
@click.option("--statistic", help="The test.  [default: mmd, dcor, or permanova for a model]")
@click.option("--formula", help='The terms of a model, such as "diet * genotype + age".')
@click.option("--sequential", is_flag=True, help="Adjust each term only for those before it.")
@click.option("--paired", is_flag=True, help="Each row of X belongs with one of Y.")
@click.option("--block", metavar="N", help="Runs of this many rows are one unit, in a time series.")
@click.option("--pairwise", is_flag=True, help="Compare every two groups too.")
@click.option("--control", metavar="LABEL", help="Compare each other group with this one.")
@click.option("--correction", metavar="holm|bh", help="For those comparisons.  [default: holm]")
@reading_flags
@click.option("--permutations", metavar="N", help="[default: 999, or what a correction needs]")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--plugins", metavar="FILE", multiple=True, help="Run this plug-in file.")
@click.option("--plot", metavar="FILE", help="Draw the rows and the null distribution.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def test(problem: str, words: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Test your own data.

    \b
      hdpower test two-sample X Y
      hdpower test k-sample TABLE --group COL
      hdpower test independence X Y
      hdpower test independence TABLE --outcome COL
      hdpower test model TABLE --formula "diet * genotype + age"

    It takes the options of a config's test, such as --metric braycurtis, --standardise,
    --kernel laplace and --bandwidth 2*median. Where Y differs from X, give its own --y-metric,
    --y-columns, --y-sheet or --y-transpose no.
    """
    from hdpower.api.comparing import Request

    for own, keys in _ONLY_FOR.items():
        for key in keys:
            if flags[key] and problem != own:
                raise click.UsageError(f"--{key} is for `hdpower test {own}`.")
    is_adjusted = problem == "independence" and flags["adjust"]
    passed = ("permutations", "seed", "block", "pairwise", "control", "correction", "sequential")
    request = Request(
        flags["statistic"] or _DEFAULTS["model" if is_adjusted else problem],
        formula=flags["formula"] or "",
        plugins=[Path(path) for path in flags["plugins"]],
        **{key: flags[key] for key in passed},
    )
    paths, options, for_y = _split(words, request.entry().options)
    if flags["plot"]:
        from hdpower.report import ordination

        ordination.check_path(Path(flags["plot"]))
    answer = _answer(
        problem, paths, replace(request, options=options), *readings(flags, for_y), flags["paired"]
    )
    click.echo(_json(answer, flags["seed"]) if as_json else "\n".join(_text(answer, flags["seed"])))
    if flags["plot"]:
        ordination.plot(answer.analysis, answer.hypotheses, answer.result, Path(flags["plot"]))


def _split(
    words: Sequence[str], declared: Mapping[str, Option]
) -> tuple[list[str], dict[str, Any], dict[str, str]]:
    """The paths, the options of the statistic, and how Y's reading differs from X's."""
    from hdpower.config.syntax import parse

    of_y = {f"y_{key}": options_of(Reading)[key] for key in OWN_TO_Y}
    switches = [
        key for key, option in {**declared, **of_y}.items() if isinstance(option.kind, Flag)
    ]
    paths = []
    given = dict[str, str]()
    rest = list(words)
    while rest:
        if not (word := rest.pop(0)).startswith("--"):
            paths.append(word)
            continue
        flag, equals, text = word.partition("=")
        key = flag[2:].replace("-", "_")
        if not equals:
            has_value = bool(rest) and (
                key not in switches or rest[0].lower() in ("true", "false", "yes", "no")
            )
            if not has_value and key not in switches:
                raise InputError(f"{quote(word)} needs a value.")
            text = rest.pop(0) if has_value else "true"
        if given.setdefault(key, text) != text:
            raise click.UsageError(f"{flag} is given twice, but takes one value.")
    options = {key: parse(text)[0] for key, text in given.items() if key not in of_y}
    return paths, options, {key[2:]: text for key, text in given.items() if key in of_y}


def _answer(
    problem: str, paths: list[str], request: Request, reading: Reading, for_y: Reading, paired: bool
) -> Answer[Any]:
    from hdpower.api import comparing
    from hdpower.datasets.joining import pair, pool
    from hdpower.datasets.loading import load, load_two
    from hdpower.hypotheses.formula import variables_of

    if problem == "k-sample" and not reading.group:
        raise click.UsageError("name the column of labels with --group.")
    if problem == "model" and not request.formula:
        raise click.UsageError('give the terms with --formula, such as "diet * genotype + age".')
    is_one = problem in ("k-sample", "model") or reading.outcome
    if len(paths) != (1 if is_one else 2):
        wanted = "one table" if is_one else "two data files, X and Y"
        raise click.UsageError(f"give {wanted}, not {len(paths)}.")
    metric = request.options.get("metric")
    if problem == "model":
        reading = replace(reading, variables=variables_of(request.formula))
        return comparing.analyse_model(request, load(paths[0], reading, metric=metric))
    if is_one:
        data = load(paths[0], reading, metric=metric)
        if reading.outcome:
            return comparing.relate_variables(request, data, data.outcome())
        return comparing.compare_groups(request, data)
    pooled = problem == "two-sample"
    y_metric = request.options.get("y_metric")
    paired = paired or not pooled
    x, y = load_two(
        paths[0],
        paths[1],
        reading,
        for_y,
        paired=paired,
        pooled=pooled,
        metric=metric,
        y_metric=y_metric,
    )
    if pooled:
        return comparing.compare_groups(request, pool(x, y, paired))
    return comparing.relate_variables(request, *pair(x, y))


def _json(answer: Answer[Any], seed: int) -> str:
    import json
    import math

    def finite(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        """JSON has no infinity, which F reaches where the groups do not vary."""
        return {a: None if isinstance(b, float) and not math.isfinite(b) else b for a, b in fields}

    found = asdict(answer.result, dict_factory=finite)
    if "rows" in found:
        found = {"terms": found.pop("rows")} | found
    return json.dumps(found | {"seed": seed} | described(answer.data))


def _text(answer: Answer[Any], seed: int) -> Iterator[str]:
    from hdpower.hypotheses.hypothesis import numeric_covariates
    from hdpower.hypotheses.result import ModelResult

    result = answer.result
    settings = dict(answer.result.test)
    yield from describe(answer.data)
    name = settings.pop("statistic")
    options = [f"{a}={b}" for a, b in settings.items()]
    yield _line("test", f"{name} ({', '.join(options)})" if options else name)
    if result.gamma is not None:
        yield _line("bandwidth", f"{result.gamma:.6g}")
    is_model = isinstance(result, ModelResult)
    if numbers := numeric_covariates(answer.data[0], result.formula if is_model else ""):
        advice = "for labels, write C(name) in a model's formula"
        yield _line("numbers", f"{', '.join(numbers)} (taken as measurements; {advice})")
    if is_model:
        yield from _terms(result, seed)
    else:
        yield from _one_test(result, answer.hypotheses[0].labels, seed)
    yield from (_line("note", note) for note in result.notes)


def _one_test(result: TestResult, labels: Sequence[str], seed: int) -> Iterator[str]:
    is_best_pair = len(labels) == 2 and len(result.pairwise) > 1
    if is_best_pair:
        yield _line("best pair", f"{labels[0]} and {labels[1]}, with p-values after correction")
    yield _line("statistic", f"{result.statistic:.6g}")
    if result.r2 is not None:
        yield _line("R²", f"{result.r2:.6g}")
    how = f"{result.permutations:,} permutations, seed {seed}"
    if result.exact:
        how = f"from all {result.permutations + 1:,} arrangements"
        how = how if result.approximation or is_best_pair else f"exact, {how}"
    yield _line(
        "p-value", f"{result.pvalue:.6g} ({how if result.permutations else "the test's own"})"
    )
    whose = " (each pair's p-value, before correction)" if is_best_pair else ""
    yield _line("validity", _validity(result.approximation) + whose)
    if result.location_pvalue is not None:
        yield _line(
            "location", f"p = {result.location_pvalue:.3g} (approximate; allows unequal spreads)"
        )
    if result.spread_pvalue is not None:
        detail = f"approximate; PERMDISP's F = {result.spread_statistic:.6g}"
        yield _line("spread", f"p = {result.spread_pvalue:.3g} ({detail})")
    if result.conclusion:
        yield _line("together", result.conclusion)
    if result.correction:
        rows = result.pairwise
        yield from _table(
            {
                "pair": [f"{row.first} vs {row.second}" for row in rows],
                "statistic": [row.statistic for row in rows],
                "R²": [row.r2 for row in rows],
                "p-value": [row.pvalue for row in rows],
                _CORRECTED[result.correction]: [row.adjusted for row in rows],
                "location p": [row.location_pvalue for row in rows],
                "spread p": [row.spread_pvalue for row in rows],
            }
        )


def _terms(result: ModelResult, seed: int) -> Iterator[str]:
    rows = result.rows
    others = "those before it" if result.sequential else "every term that does not contain it"
    yield _line("formula", f"{result.formula}, with each term adjusted for {others}")
    yield _line("p-values", f"{max(row.permutations for row in rows):,} permutations, seed {seed}")
    yield from _table(
        {
            "term": [row.term for row in rows],
            "clusters": [row.varies for row in rows],
            "df": [str(row.df) for row in rows],
            "F": [f"{row.statistic:.6g}" for row in rows],
            "R²": [row.r2 for row in rows],
            "p-value": [row.pvalue for row in rows],
        }
    )
    approximations = dict.fromkeys(row.approximation for row in rows)
    for approximation in approximations:
        terms = ", ".join(row.term for row in rows if row.approximation == approximation)
        which = f" ({terms})" if len(approximations) > 1 else ""
        yield _line("validity", _validity(approximation) + which)


def _validity(approximation: str | None) -> str:
    return f"approximate: it rests on {approximation}" if approximation else "exact at any n"


def _line(name: str, text: str) -> str:
    return f"{name + ':':<11} {text}"


def _table(columns: Mapping[str, Sequence[str | float | None]]) -> Iterator[str]:
    """The lines of the columns that hold anything, aligned."""
    aligned = []
    for name, values in columns.items():
        if any(value is not None for value in values):
            cells = [name, *(f"{v:.4g}" if isinstance(v, float) else v or "-" for v in values)]
            width = max(map(len, cells))
            aligned.append([cell.ljust(width) for cell in cells])
    return ("  ".join(row).rstrip() for row in zip(*aligned, strict=True))
