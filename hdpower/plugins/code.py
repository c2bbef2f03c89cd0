"""Call a user's function: on any machine, with seeded generators, and with its errors named."""

import contextlib
import functools
import hashlib
import random
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from hdpower.errors import RunError
from hdpower.plugins.signature import Declared

_turn = threading.RLock()
_idle: list[np.random.MT19937] = []  # Making one is slow, and a block within a block needs its own.


class PluginError(RunError):
    """A plug-in raised an exception or returned something unusable."""


def describe(error: BaseException, path: str) -> str:
    """The exception, and the line of the user's file at which it arose."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
    return f"{type(error).__name__}: {error}" + (f" ({path}, line {lines[-1]})" if lines else "")


@contextlib.contextmanager
def seeded(seed: int | str) -> Iterator[None]:
    """A block in which the global generators start from `seed`. They are put back afterwards.

    Users' code then repeats even if it ignores its argument `rng`. All threads share those
    generators, so only one thread is in such a block at a time.

    >>> with seeded("a"):
    ...     first = np.random.default_rng().random(), random.random()
    >>> with seeded("a"):
    ...     first == (np.random.default_rng().random(), random.random())
    True
    """
    seeding: Any = np.random.bit_generator  # `default_rng()` takes its seed from `randbits` there.
    with _turn:
        state = random.getstate()
        generator = np.random.get_bit_generator()
        entropy = seeding.randbits
        twister = _idle.pop() if _idle else np.random.MT19937(0)
        try:
            random.seed(seed)
            np.random.set_bit_generator(twister)
            np.random.seed(random.getrandbits(32))  # noqa: NPY002
            seeding.randbits = random.getrandbits
            yield
        finally:
            seeding.randbits = entropy
            random.setstate(state)
            np.random.set_bit_generator(generator)
            _idle.append(twister)


class Source(Protocol):
    """Declarations in a form that can be sent to a worker: a script or a pickle."""

    def load(self) -> list[Declared]: ...


def load(source: Source) -> list[Declared]:
    """The declarations of a source. Any random numbers that loading it draws always repeat."""
    with seeded(0):
        return source.load()


# A worker's process serves only one run.
_load_once: Callable[..., list[Declared]] = functools.lru_cache(64)(load)


def digest_of(texts: Iterable[bytes]) -> str:
    """A hash of several texts."""
    return hashlib.sha256(b"".join(hashlib.sha256(text).digest() for text in texts)).hexdigest()


@dataclass(eq=False)
class Code:
    """A user's function. Only its source is sent to a worker, which loads it from that."""

    name: str
    path: str
    declared: Declared | None = field(repr=False)
    source: Source | None = None
    place: int = 0
    """Which of the source's declarations it is."""
    digest: str = ""
    """A hash of the source, and of the user's own modules that it imports."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"declared": None}

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.call(lambda declared: declared.function(*arguments, **options))

    def call(self, use: Callable[[Declared], Any]) -> Any:
        """Apply `use` to the declaration, and raise a PluginError if the user's code fails."""
        try:
            self.declared = self.declared or _load_once(self.source)[self.place]
            return use(self.declared)
        except (Exception, SystemExit) as error:
            raise PluginError(f"{self.name} raised {describe(error, self.path)}") from error
