"""The command line: parse, call the API, print. Each command imports what it needs as it runs."""

import os
from typing import Any

import click

from hdpower import __version__
from hdpower.cli import analyse, configs, showing, terminal
from hdpower.errors import InputError, RunError


class _Commands(click.Group):
    """Turns every way of stopping into a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, RunError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except MemoryError:
            raise click.ClickException("ran out of memory.") from None
        except OSError as error:
            if isinstance(error, BrokenPipeError) or ctx.invoked_subcommand == "replay":
                raise
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hdpower")
def commands() -> None:
    """The power of kernel and distance based tests as dimension grows.

    \b
    Start with:
      hdpower init gauss_mean
      hdpower run gauss_mean.yaml
      hdpower plot results/
    """


for _command in (*configs.COMMANDS, *showing.COMMANDS, analyse.test):
    commands.add_command(_command)


def main() -> None:
    """The console script."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Workers, not BLAS, use the cores.
    terminal.run(commands.main)
