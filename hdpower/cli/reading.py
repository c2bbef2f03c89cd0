"""The commands that show what is already there."""

import click


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
def plot(paths: tuple[str, ...]) -> None:
    """Draw every table at or under PATH, as PNG and PDF."""
    from hdpower.report import figures

    for path in paths:
        for written in figures.plot(path):
            click.echo(f"Wrote {written}")


@click.command()
@click.argument("path")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["markdown", "latex"], case_sensitive=False),
    default="markdown",
    show_default=True,
)
def table(path: str, format_: str) -> None:
    """Print the tables at or under PATH, for a paper."""
    from hdpower.report import tables

    click.echo(tables.table(path, format_).rstrip("\n"))


@click.command("list")
@click.option("--plugins", metavar="FILE", multiple=True, help="Run this plug-in, and list it too.")
def list_(plugins: tuple[str, ...]) -> None:
    """List the families, statistics and kernels, with their options."""
    from pathlib import Path

    from hdpower.api.catalogue import catalogue

    click.echo(catalogue([Path(path) for path in plugins]))


COMMANDS = (plot, table, list_)
