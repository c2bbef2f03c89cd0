"""Functions of a notebook, script or module, pickled with the globals that they use."""

import contextlib
import io
import pickle
import pickletools
import random
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hdpower.plugins.modules import is_installed

# `from numpy.random import normal` binds a global generator. A copy of it would never be seeded.
_GENERATORS = np.random.mtrand._rand, vars(random)["_inst"]


@dataclass(frozen=True)
class Parcel:
    pickled: bytes = field(repr=False)

    @staticmethod
    def of(contents: list[Any], modules: Iterable[str]) -> Parcel:
        """The user's own among `modules` go by value, since a worker may lack them."""
        import cloudpickle

        class Packer(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> int | None:
                return next((k for k, each in enumerate(_GENERATORS) if each is value), None)

        with contextlib.ExitStack() as stack:
            for name in set(modules) - cloudpickle.list_registry_pickle_by_value():
                file = getattr(sys.modules.get(name), "__file__", None)
                if file and not is_installed(Path(file)):
                    cloudpickle.register_pickle_by_value(sys.modules[name])
                    stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            Packer(buffer := io.BytesIO()).dump(contents)
        return Parcel(buffer.getvalue())

    def texts(self) -> list[bytes]:
        return [self.pickled]

    def words(self) -> set[str]:
        """Every string in it."""
        return {word for _, word, _ in pickletools.genops(self.pickled) if isinstance(word, str)}

    def modules(self) -> set[str]:
        """The words in it that may name a module: one that it refers to, or that it imports."""
        tops = {word.partition(".")[0] for word in self.words()}
        return {
            top
            for top in filter(str.isidentifier, tops)
            if top in sys.modules or any(Path(place, f"{top}.py").is_file() for place in sys.path)
        }

    def run(self) -> list[Any]:
        """A fresh copy of the contents."""
        contents: list[Any] = _Unpacker(io.BytesIO(self.pickled)).load()
        return contents


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, place: int) -> object:
        return _GENERATORS[place]
