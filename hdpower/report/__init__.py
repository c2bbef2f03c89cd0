"""Figures and printed tables of a study's results."""

import contextlib
import os
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def any_backend() -> Iterator[None]:
    """Let matplotlib be imported even if MPLBACKEND names a backend that is not installed.

    Jupyter passes its own to every command, and writing files needs none.
    """
    backend = None if "matplotlib" in sys.modules else os.environ.pop("MPLBACKEND", None)
    try:
        yield
    finally:
        if backend:
            os.environ["MPLBACKEND"] = backend
            with contextlib.suppress(ValueError):
                sys.modules["matplotlib"].rcParams["backend"] = backend
