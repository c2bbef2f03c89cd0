"""A user's function, in a form that can be fingerprinted and sent to another machine."""

import functools
import hashlib
import os
import sys
import traceback
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hdpower.errors import InputError, RunError
from hdpower.registry import Problem

Function = Callable[..., Any]


class PluginError(RunError):
    """A plug-in raised an exception or returned something unusable."""


@dataclass(frozen=True)
class Declared:
    function: Function
    is_family: bool
    problem: Problem

    @property
    def key(self) -> tuple[bool, str]:
        return self.is_family, self.function.__name__


DECLARED = "_hdpower_declared"
"""The global of a plug-in file that collects its declarations."""


@functools.cache
def declared_by(source: bytes, path: str) -> list[Declared]:
    """Run a plug-in file, once in each process."""
    name = "hdpower_plugin_" + hashlib.sha256(source + os.fsencode(path)).hexdigest()[:16]
    module = sys.modules[name] = types.ModuleType(name)
    declared: list[Declared] = []
    vars(module).update({"__file__": path, DECLARED: declared})
    exec(compile(source, path, "exec"), vars(module))
    return declared


def describe(error: BaseException, path: str) -> str:
    """The exception, and the line of the user's file at which it arose."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
    return f"{type(error).__name__}: {error}" + (f" ({path}, line {lines[-1]})" if lines else "")


@dataclass(frozen=True)
class Code:
    """The source of a file and a place among its declarations, or else a pickled function."""

    name: str
    path: str
    content: bytes = field(repr=False)
    place: int | None

    @staticmethod
    def of(function: Function) -> "Code":
        """A function of a notebook, script or module, with the globals that it uses."""
        import cloudpickle

        # Pickled by name, a module's function could differ between workers, or be missing there.
        module = sys.modules.get(function.__module__)
        by_name = module and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
        try:
            if by_name:
                cloudpickle.register_pickle_by_value(module)
            content = cloudpickle.dumps(function)
        except Exception as error:
            raise InputError(
                f"{function.__name__} cannot be pickled: {error}. "
                "Put it in a file, and name that under `plugins`."
            ) from None
        finally:
            if by_name:
                cloudpickle.unregister_pickle_by_value(module)
        path = getattr(getattr(function, "__code__", None), "co_filename", "")
        return Code(function.__name__, path, content, None)

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        try:
            return _function(self)(*arguments, **options)
        except (Exception, SystemExit) as error:
            raise PluginError(f"{self.name} raised {describe(error, self.path)}") from error


@functools.lru_cache(maxsize=64)
def _function(code: Code) -> Any:
    if code.place is None:
        import cloudpickle

        return cloudpickle.loads(code.content)
    return declared_by(code.content, code.path)[code.place].function
