"""The commands that take configs."""

from collections.abc import Callable
from typing import Any

import click

from hdpower.errors import InputError, quote, suggest

_configs = click.argument("configs", metavar="CONFIG...", nargs=-1, required=True)
_overrides = click.option(
    "--set",
    "overrides",
    metavar="KEY=VALUE",
    multiple=True,
    help="Change a setting, as in trials=200 or alternative.shift=0.5.",
)


def _setup_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler."),
        click.option("--reuse", is_flag=True, help="Keep the plug-ins' trials of a finished run."),
        _overrides,
        click.option("--jobs", "-j", type=click.IntRange(1), help="Workers.  [default: all cores]"),
        click.option("--out", metavar="FOLDER", default="results", show_default=True),
    ):
        command = option(command)
    return command


@click.command()
@_configs
@_setup_options
def run(configs: tuple[str, ...], **options: Any) -> None:
    """Simulate studies, and write their tables.

    Each goes to OUT/<config's stem>/. Repeating the command computes only what is new.
    """
    from hdpower.api.execution import Setup
    from hdpower.api.studies import run_all
    from hdpower.cli.summary import summary

    setup = Setup(progress=True, isolate=True, **options)
    for results in run_all(configs, setup):
        click.echo(summary(results))


@click.command()
@click.argument("config")
@click.option(
    "--for", "key", metavar="KEY", required=True, help="n, an effect parameter, kl or mi."
)
@click.option("--power", default=0.8, show_default=True, help="The power to reach.")
@click.option("--max", "most", type=float, help="The furthest value to try.  [default: no limit]")
@_setup_options
def solve(config: str, key: str, power: float, most: float | None, **options: Any) -> None:
    """Find the n or the effect that reaches a power."""
    from hdpower.api.execution import Setup
    from hdpower.api.studies import solve_one
    from hdpower.cli.summary import summary

    setup = Setup(progress=True, isolate=True, **options)
    click.echo(summary(solve_one(config, key, power, most, setup)))


@click.command()
@_configs
@_overrides
def check(configs: tuple[str, ...], overrides: tuple[str, ...]) -> None:
    """Validate configs; show their grid, fairness and memory."""
    from hdpower.api import checking

    click.echo(checking.check(configs, overrides))


@click.command()
@click.argument("example", required=False)
def init(example: str | None) -> None:
    """List the example configs, or write one into this folder."""
    from pathlib import Path

    from hdpower.config.document import read_document
    from hdpower.config.shipped import examples
    from hdpower.options import plain
    from hdpower.writing import replacing

    shipped = examples()
    if example is None:
        for name, path in shipped.items():
            click.echo(f"{name:22}{read_document(path).values.get('title', '')}")
        return
    source = shipped.get(plain(example).removesuffix(".yaml"))
    if source is None:
        raise InputError(f"there is no example {quote(example)}. {suggest(example, shipped)}")
    target = Path(source.name)
    if target.exists() and not (target.is_file() and target.read_bytes() == source.read_bytes()):
        raise InputError(f"{target} exists and differs from the example. Move it away first.")
    with replacing(target) as temporary:
        temporary.write_bytes(source.read_bytes())
    click.echo(f"Wrote {target}. Check it with: hdpower check {target}")


@click.command()
@click.argument("config")
@click.option("--row", type=int, required=True, help="The row of the study, from 1.")
@click.option("--trial", type=int, required=True, help="The trial, from 0.")
@click.option(
    "--at", metavar="KEY=VALUE", multiple=True, help="n, m or an effect that solve tried."
)
@_overrides
def replay(config: str, row: int, trial: int, at: tuple[str, ...], overrides: list[str]) -> None:
    """Run one trial again, with a plug-in's full traceback."""
    from hdpower.api import studies

    changes = dict(item.partition("=")[::2] for item in at)
    outcome = studies.replay(config, row, trial, at=changes, overrides=overrides)
    if isinstance(outcome, tuple):
        click.echo(f"The statistic is {outcome[0]!r}.")
    else:
        click.echo("The test rejects." if outcome else "The test does not reject.")


COMMANDS = (run, solve, check, init, replay)
