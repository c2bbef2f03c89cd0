"""The command line: parse, call the API, print. Each command imports what it needs as it runs."""

import contextlib
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

import click

from hdpower import __version__
from hdpower.cli import data, reading, studies
from hdpower.errors import InputError, RunError

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _Commands(click.Group):
    """Turns every way of stopping into a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _interruptible():
                return super().invoke(ctx)
        except (InputError, RunError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except MemoryError:
            raise click.ClickException("ran out of memory.") from None
        except KeyboardInterrupt:
            resumes = ctx.invoked_subcommand in ("run", "solve")
            advice = " Finished trials are stored: repeat the command to resume." * resumes
            click.echo(f"\nInterrupted.{advice}", err=True)
            ctx.exit(130)


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """SIGTERM, which schedulers send, stops a command as Ctrl-C does."""
    before = [signal.signal(number, signal.default_int_handler) for number in _SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(_SIGNALS, before, strict=True):
            signal.signal(number, handler)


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


for _command in (*studies.COMMANDS, *reading.COMMANDS, data.test):
    commands.add_command(_command)


def main() -> None:
    """The console script."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Workers, not BLAS, use the cores.
    logging.getLogger("hdpower").addHandler(logging.StreamHandler(sys.stderr))
    try:
        commands(prog_name="hdpower")
    finally:
        gc.freeze()  # Collecting all that numba imported would only delay the exit.
