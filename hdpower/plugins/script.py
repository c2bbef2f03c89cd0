"""A plug-in's file, with the modules beside it, in a form that runs on any machine.

Those modules are imported into a package of the plug-in's own, from the text that was read with
it. So two plug-ins may each have a `helpers.py`, and an edit is seen without a restart.
"""

import builtins
import hashlib
import importlib
import os
import sys
import types
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from hdpower.plugins.modules import imported_by, own_modules, strings_in

DECLARED = "_hdpower_declared"
"""The global of a plug-in file that collects its declarations."""


@dataclass(frozen=True)
class Script:
    """`path` is the file as the user named it, and `beside` has the text of its modules."""

    path: str
    folder: Path
    text: bytes = field(repr=False)
    beside: Mapping[Path, bytes] = field(repr=False)

    @staticmethod
    def read(path: Path) -> Script:
        text, folder = path.read_bytes(), path.absolute().parent
        names = imported_by(text)
        modules = own_modules(names, folder)
        names = names.union(*map(imported_by, modules.values()))
        beside = {
            file.relative_to(folder): source
            for file, source in modules.items()
            if file.is_relative_to(folder) and _name_of(file.relative_to(folder))[0] in names
        }
        return Script(str(path), folder, text, beside)

    def texts(self) -> list[bytes]:
        return [self.text, *self.beside.values()]

    def words(self) -> set[str]:
        """Every string that is written out in its texts."""
        return {word for text in self.texts() for word in strings_in(text)}

    def run(self) -> list[Any]:
        """Run it afresh, and give what it declares."""
        where = os.fsencode(self.folder / self.path)
        name = "hdpower_plugin_" + hashlib.sha256(b"".join([where, *self.texts()])).hexdigest()[:16]
        for stale in [each for each in sys.modules if each.partition(".")[0] == name]:
            del sys.modules[stale]
        importer, module = _Importer(name, self), types.ModuleType(name)
        if self.beside:
            others = [each for each in sys.meta_path if getattr(each, "package", "") != name]
            sys.meta_path[:] = [importer, *others]
        file = str(self.folder / Path(self.path).name)
        vars(module).update(importer.globals, __file__=file, __path__=[])
        sys.modules[name] = module
        exec(compile(self.text, self.path, "exec"), vars(module))
        return importer.declared


def _name_of(file: Path) -> tuple[str, ...]:
    return file.parent.parts if file.name == "__init__.py" else file.with_suffix("").parts


class _Importer:
    """Finds and runs the modules of one script's package, and points its imports at them."""

    def __init__(self, package: str, script: Script) -> None:
        self.package, self._script, self.declared = package, script, list[Any]()
        self._files = {_name_of(file): file for file in script.beside}
        self._folders = {parent.parts for file in script.beside for parent in file.parents}
        self._tops = {name[0] for name in self._files}
        self.globals: dict[str, Any] = {DECLARED: self.declared}
        if script.beside:
            self.globals["__builtins__"] = vars(builtins) | {"__import__": self._import}

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> types.ModuleType:
        top = name.partition(".")[0]
        if level or top not in self._tops:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", fromlist=fromlist)
        return module if fromlist else importlib.import_module(f"{self.package}.{top}")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, *rest = name.split(".")
        file, is_folder = self._files.get(tuple(rest)), tuple(rest) in self._folders
        if package != self.package or not (file or is_folder):
            return None
        loader: Any = self
        spec = ModuleSpec(name, loader, origin=str(self._script.folder / file) if file else None)
        spec.loader_state, spec.has_location = file, bool(file)
        if is_folder:
            spec.submodule_search_locations = [str(self._script.folder.joinpath(*rest))]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        if file := module.__spec__.loader_state:
            vars(module).update(self.globals)
            exec(compile(self._script.beside[file], module.__file__, "exec"), vars(module))
