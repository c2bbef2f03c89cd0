"""What users' code returns and which files it opens, so that a change in either is noticed."""

import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from hdpower.arrays import Floats
from hdpower.plugins.modules import is_installed

Result = TypeVar("Result")
_SYSTEM = "/proc/", "/sys/", "/dev/"


@dataclass
class Files:
    """The files that some code has opened."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)


OPENING: ContextVar[tuple[Files, ...]] = ContextVar("opening", default=())
"""The records in which this thread's files are noted."""


@functools.cache
def start_listening() -> None:
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and OPENING.get() and not isinstance(arguments[0], int):
        path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
        if path.endswith(".pyc"):  # Python reads a module's cache in place of its text.
            with contextlib.suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        for files in OPENING.get():
            (files.written if arguments[2] & (os.O_WRONLY | os.O_RDWR) else files.read).add(path)


@contextlib.contextmanager
def noting(files: Files) -> Iterator[None]:
    start_listening()
    before = OPENING.set((*OPENING.get(), files))
    try:
        yield
    finally:
        OPENING.reset(before)


def digests(names: Iterable[str]) -> list[str]:
    """Those of the user's own files among `names`. Where a file lies does not matter."""
    found = []
    for path in (Path(name) for name in names if not name.startswith(_SYSTEM)):
        with contextlib.suppress(OSError):
            if "__pycache__" not in path.parts and not is_installed(path) and path.is_file():
                status = path.stat()
                found.append(f"{path.name} {_digest(path, status.st_ctime_ns, status.st_size)}")
    return sorted(set(found))


@functools.cache
def _digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Enough(BaseException):
    """A witness has seen all the calls that it wants."""


@dataclass
class Witness:
    """Keeps the first `most` results of users' code, and then stops it."""

    most: int
    results: list[Floats] = field(default_factory=list)
    files: Files = field(default_factory=Files)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        before = WITNESS.set(self)
        try:
            with contextlib.suppress(Enough):
                yield
        finally:
            WITNESS.reset(before)

    def agrees_with(self, other: Witness) -> bool:
        """But for rounding, which may vary in code that uses threads."""
        return len(self.results) == len(other.results) and all(
            a.shape == b.shape and np.allclose(a, b, 0, 1e-4 * np.abs(a).max())
            for a, b in zip(self.results, other.results, strict=True)
        )

    def digest(self) -> str:
        """Of the results to seven digits, so that machines seldom differ."""
        leading = ((result.view(np.uint64) + 2**28) >> 29 for result in self.results)
        return hashlib.sha256(b"".join(each.tobytes() for each in leading)).hexdigest()


WITNESS: ContextVar[Witness | None] = ContextVar("witness", default=None)


def seen[Result](result: Result) -> Result:
    """Pass on a result of users' code, showing it to the witness if there is one."""
    if witness := WITNESS.get():
        witness.results.append(np.nan_to_num(np.array(result, np.float64, order="C", ndmin=1)))
        if len(witness.results) >= witness.most:
            raise Enough
    return result
