"""A user's function, in a form that can be fingerprinted and sent to another machine."""

import contextlib
import functools
import hashlib
import inspect
import sys
import traceback
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hdpower.errors import InputError, RunError

Function = Callable[..., Any]


class PluginError(RunError):
    """A plug-in raised an exception or returned something unusable."""


@functools.cache
def module_of(source: bytes, path: str) -> types.ModuleType:
    """Run a plug-in file, once in each process."""
    name = "hdpower_plugin_" + hashlib.sha256(source + path.encode()).hexdigest()[:16]
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    exec(compile(source, path, "exec"), module.__dict__)
    return module


def is_from_file(function: Function) -> bool:
    return function.__module__.startswith("hdpower_plugin_")


def describe(error: BaseException, path: str) -> str:
    """The exception, and the line of the user's file at which it arose."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
    return f"{type(error).__name__}: {error}" + (f" ({path}, line {lines[-1]})" if lines else "")


@dataclass(frozen=True)
class Code:
    """The source of a file and a name in it or, from a notebook, a pickled function."""

    name: str
    path: str
    content: bytes
    pickled: bool
    digest: str

    @staticmethod
    def in_file(name: str, path: str, source: bytes) -> "Code":
        return Code(name, path, source, False, hashlib.sha256(source).hexdigest())

    @staticmethod
    def of(function: Function) -> "Code":
        import cloudpickle

        try:
            content = cloudpickle.dumps(function)
        except Exception as error:
            raise InputError(f"{function.__name__} cannot be pickled: {error}") from None
        digest = hashlib.sha256(content)
        # A function of an importable module is pickled as its name alone.
        if function.__module__ != "__main__":
            with contextlib.suppress(OSError, TypeError):
                digest.update(inspect.getsource(sys.modules[function.__module__]).encode())
        path = getattr(getattr(function, "__code__", None), "co_filename", "")
        return Code(function.__name__, path, content, True, digest.hexdigest())

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        try:
            return _function(self)(*arguments, **options)
        except (Exception, SystemExit) as error:
            raise PluginError(f"{self.name} raised {describe(error, self.path)}") from error


@functools.lru_cache(maxsize=64)
def _function(code: Code) -> Any:
    if code.pickled:
        import cloudpickle

        return cloudpickle.loads(code.content)
    return getattr(module_of(code.content, code.path), code.name)
