"""A user's function, in a form that can be fingerprinted and sent to another machine."""

import hashlib
import os
import traceback
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hdpower.errors import RunError
from hdpower.plugins import witness
from hdpower.plugins.parcel import Parcel
from hdpower.plugins.script import Script
from hdpower.plugins.seeding import Seeded
from hdpower.plugins.signature import Declared

_MOST_LOADED = 64
_loaded: dict[str, list[Declared]] = {}
_opened: dict[bytes, tuple[witness.Files, witness.Files]] = defaultdict(
    lambda: (witness.Files(), witness.Files())
)
"""For each text, the files that it has opened in this process: on loading, and in calls."""


class PluginError(RunError):
    """A plug-in raised an exception or returned something unusable."""


def describe(error: BaseException, path: str) -> str:
    """The exception, and the line of the user's file at which it arose."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
    return f"{type(error).__name__}: {error}" + (f" ({path}, line {lines[-1]})" if lines else "")


def _digest(texts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(text).digest() for text in texts)).digest()


@dataclass(frozen=True)
class PluginSource:
    """Declarations as they travel. Each process loads them once for each reading of a config.

    So a worker or a notebook that outlives a study does not keep what the plug-in then read.
    """

    content: Script | Parcel
    digest: bytes = field(repr=False)
    reading: str = field(repr=False)

    @staticmethod
    def of(content: Script | Parcel) -> PluginSource:
        return PluginSource(content, _digest(content.texts()), uuid.uuid4().hex)

    def declarations(self) -> list[Declared]:
        if (found := _loaded.get(self.reading)) is None:
            with Seeded(0), witness.noting(_opened[self.digest][0]):
                found = _loaded[self.reading] = _loaded.get(self.reading) or self.content.run()
                if len(_loaded) > _MOST_LOADED:
                    del _loaded[next(iter(_loaded))]
        return found


@dataclass(frozen=True, eq=False)
class Code:
    """One declaration of a source. A function that never leaves this process needs no source."""

    name: str
    path: str
    origin: PluginSource | Declared
    place: int = 0
    digest: str = ""
    """Of its text, and that of the user's own modules which it imports."""
    in_digest: frozenset[str] = frozenset()
    """The files of those."""

    @staticmethod
    def of(
        declared: Declared, source: PluginSource, place: int, modules: Mapping[Path, bytes]
    ) -> Code:
        path = source.content.path if isinstance(source.content, Script) else declared.file
        digest = _digest([source.digest, *modules.values()]).hex()
        files = frozenset(map(os.path.abspath, [path, *map(str, modules)]))
        return Code(declared.name, path, source, place, digest, files)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.call(lambda declared: declared.function(*arguments, **options))

    def call(self, use: Callable[[Declared], Any]) -> Any:
        """Run the user's code, noting the files that it opens."""
        origin, watcher = self.origin, witness.WITNESS.get()
        try:
            if isinstance(origin, Declared):
                return use(origin)
            declared, files = origin.declarations()[self.place], _opened[origin.digest][1]
            before = witness.OPENING.set((files, watcher.files) if watcher else (files,))
            try:
                return use(declared)
            finally:
                witness.OPENING.reset(before)
        except (Exception, SystemExit) as error:
            raise PluginError(f"{self.name} raised {describe(error, self.path)}") from error

    def files(self, watcher: witness.Witness, settings: dict[str, Any]) -> set[str]:
        """Those that it read on loading or while watched, and those that it names.

        The last are for a function that reads a file only once, only in later trials, or through
        compiled code. Files that it writes are its own scratch or log.
        """
        assert isinstance(self.origin, PluginSource)
        content, (loading, calls) = self.origin.content, _opened[self.origin.digest]
        text = b"".join([*content.texts(), repr(settings).encode()])
        named = {
            file for file in set(calls.read) if Path(file).name.encode(errors="replace") in text
        }
        words = content.words() | {own for own in settings.values() if isinstance(own, str)}
        named |= _data_files(words, [Path(), Path(self.path).parent])
        read = loading.read | watcher.files.read | named
        return read - loading.written - calls.written - self.in_digest


def _data_files(words: Iterable[str], folders: Iterable[Path]) -> set[str]:
    """The files that these words name in any of the folders. A pickle names its own scripts."""
    names = [word for word in words if "." in word and not word.endswith(".py")]
    paths = (folder / name for folder in folders for name in names)
    return set(map(os.path.abspath, filter(os.path.isfile, paths)))
