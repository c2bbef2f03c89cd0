"""A function of a notebook, script or module, pickled with the globals that it uses."""

import annotationlib
import contextlib
import dis
import importlib
import io
import pickle
import random
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import cloudpickle
import numpy as np

from hdpower.plugins.script import is_installed
from hdpower.plugins.signature import Declared, inner

# `from numpy.random import normal` binds a global generator. A copy of it would never be seeded.
_GENERATORS = [method.__self__ for method in (np.random.normal, random.gauss)]  # type: ignore[union-attr]
_LAZY_IMPORT = getattr(types, "LazyImportType", ())  # new in Python 3.15


@dataclass(frozen=True)
class Pickled:
    """A declaration as bytes, and the top-level names of the modules that it uses."""

    text: bytes = field(repr=False)
    modules: frozenset[str]

    @staticmethod
    def of(declared: Declared) -> Pickled:
        """Pickle it. Its own module goes by value, since a worker may lack that."""
        functions = (inner(each) for each in (declared.function, declared.log_ratio) if each)
        names = {getattr(function, "__module__", "") for function in functions}
        with contextlib.ExitStack() as stack:
            for name in names - cloudpickle.list_registry_pickle_by_value():
                file = getattr(sys.modules.get(name), "__file__", None)
                if file and not is_installed(Path(file)):
                    cloudpickle.register_pickle_by_value(sys.modules[name])
                    stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            pickler = _Pickler(buffer := io.BytesIO())
            pickler.dump(declared)
        return Pickled(buffer.getvalue(), frozenset(name.split(".")[0] for name in pickler.modules))

    def load(self) -> list[Declared]:
        """A copy of the declaration, for a worker."""
        declared: Declared = _Unpickler(io.BytesIO(self.text)).load()
        function = inner(declared.function)
        if self.modules & {"multiprocessing", "concurrent"} and hasattr(function, "__globals__"):
            # A pool sends a function by its name, under which it must find this very copy.
            with contextlib.suppress(ImportError):
                vars(importlib.import_module(function.__module__)).update(function.__globals__)
        return [declared]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the modules that it meets, resolves lazy imports, and evaluates no annotation."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def persistent_id(self, value: object) -> int | None:
        return next((place for place, own in enumerate(_GENERATORS) if own is value), None)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, annotationlib.ForwardRef):
            return str, (value.__forward_arg__,)
        if isinstance(value, types.ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | types.FunctionType):
            self.modules.add(str(value.__module__))
        if not isinstance(value, types.FunctionType):
            return super().reducer_override(value)
        steps = list(_instructions(value.__code__))
        self.modules.update(step.argval for step in steps if step.opname == "IMPORT_NAME")
        if not is_installed(Path(value.__code__.co_filename)):
            _resolve_lazy_imports(steps, value.__globals__)
        if annotate := value.__annotate__:
            value.__annotations__ = {}
        try:
            return super().reducer_override(value)
        finally:
            value.__annotate__ = annotate


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, place: int) -> object:
        return _GENERATORS[place]


def _resolve_lazy_imports(steps: list[dis.Instruction], names: dict[str, Any]) -> None:
    """Import the modules that a function's instructions use, with the submodules that they name."""
    loaded: Any = None
    for step in steps:
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            loaded = names.get(step.argval)
            if isinstance(loaded, _LAZY_IMPORT):
                loaded = names[step.argval] = loaded.resolve()
        elif step.opname == "LOAD_ATTR" and isinstance(loaded, types.ModuleType):
            loaded = getattr(loaded, step.argval, None)
        elif step.opname != "EXTENDED_ARG":
            loaded = None


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    """The instructions of a function, and of the functions within it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)
