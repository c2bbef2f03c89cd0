"""A plug-in's file, with the modules beside it, in a form that runs on any machine.

Each file is imported as a package of its own, from the text that was read with it. So two plug-ins
may each have a `helpers.py`, and an edit is seen without a restart. The package lies under this
module and is named after the file's path, so a process that a plug-in starts can import it too.
"""

import ast
import builtins
import contextlib
import functools
import hashlib
import importlib.abc
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

DECLARED = "_hdpower_declared"
"""The global of a plug-in file that collects its declarations."""

__path__: list[str] = []
_LIBRARIES = Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]
_scripts: dict[str, Script] = {}


@dataclass(frozen=True)
class Script:
    """The text of a plug-in's file, and of the modules in its folder that it imports."""

    path: str
    """The file as the user named it."""
    file: Path
    text: bytes = field(repr=False)
    beside: tuple[tuple[Path, bytes], ...] = field(repr=False)
    """Each module's path within the folder, and its text."""

    @staticmethod
    def read(path: Path) -> Script:
        text = path.read_bytes()
        folder = path.absolute().parent
        modules = own_modules(imported_by(text), folder)
        names = imported_by(text).union(*map(imported_by, modules.values()))
        beside = tuple(
            (file.relative_to(folder), source)
            for file, source in modules.items()
            if file.is_relative_to(folder) and _module_name(file.relative_to(folder))[0] in names
        )
        return Script(str(path), path.absolute(), text, beside)

    def load(self) -> list[Any]:
        """Run it afresh, and return what it declares."""
        version = hashlib.sha256(repr((self.text, self.beside)).encode()).hexdigest()[:16]
        package = f"{__name__}.{version}_{os.fsencode(self.file).hex()}"
        for stale in [name for name in sys.modules if name.startswith(package)]:
            del sys.modules[stale]
        _scripts[package] = self
        declared: list[Any] = getattr(importlib.import_module(package), DECLARED)
        return declared


def _module_name(file: Path) -> tuple[str, ...]:
    return file.parent.parts if file.name == "__init__.py" else file.with_suffix("").parts


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports the package of a script, and the modules in it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        top, *parts = name.removeprefix(f"{__name__}.").split(".")
        if (package := f"{__name__}.{top}") not in _scripts:  # A plug-in started this process.
            file = os.fsdecode(bytes.fromhex(top.partition("_")[2]))
            _scripts[package] = Script.read(Path(file))
        script = _scripts[package]
        files = {
            _module_name(file): (script.file.parent / file, text) for file, text in script.beside
        }
        files[()] = script.file, script.text
        is_folder = not parts or any(Path(*parts) in file.parents for file, _ in script.beside)
        if tuple(parts) not in files and not is_folder:
            return None
        origin, text = files.get(tuple(parts), (None, b""))
        spec = ModuleSpec(name, self, loader_state=(package, text))
        if origin:
            spec.origin = str(origin)
            spec.has_location = True
        if is_folder:
            spec.submodule_search_locations = (
                [str(script.file.parent.joinpath(*parts))] if parts else []
            )
        return spec

    def exec_module(self, module: Any) -> None:
        package, text = module.__spec__.loader_state
        script = _scripts[package]
        setattr(module, DECLARED, getattr(sys.modules[package], DECLARED, []))
        if neighbours := {_module_name(file)[0] for file, _ in script.beside}:
            redirected = functools.partial(_import, package, neighbours)
            module.__builtins__ = vars(builtins) | {"__import__": redirected}
        shown = script.path if module.__name__ == package else module.__spec__.origin or ""
        exec(compile(text, shown, "exec"), vars(module))


sys.meta_path.insert(0, _Importer())


def _import(
    package: str,
    neighbours: set[str],
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    """Python's `__import__`, but it takes the modules beside a script from the script's package."""
    top = name.partition(".")[0]
    if level or top not in neighbours:
        return __import__(name, globals, locals, fromlist, level)
    module = __import__(f"{package}.{name}", fromlist=fromlist)
    return module if fromlist else importlib.import_module(f"{package}.{top}")


def imported_by(text: bytes) -> set[str]:
    """The top-level names in a module's import statements, those inside functions too."""
    names = set()
    with contextlib.suppress(SyntaxError, ValueError):  # Running it will say what is wrong.
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names}


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python, to hdpower or to another library."""
    is_in_site = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return is_in_site or any(map(path.is_relative_to, _LIBRARIES))


def own_modules(names: Iterable[str], folder: Path | None = None) -> dict[Path, bytes]:
    """The text of these modules and of all that they import in turn, except for libraries.

    They are sought in `folder` first, and then wherever Python imports from.
    """
    files: dict[Path, bytes] = {}
    waiting = set(names)
    seen = {"__main__"}
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        for path in _files_of(name, folder):
            with contextlib.suppress(OSError):
                files[path] = path.read_bytes()
                waiting |= imported_by(files[path])
    return dict(sorted(files.items()))


def _files_of(name: str, folder: Path | None) -> list[Path]:
    places: list[Path] = []
    with contextlib.suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(name):
            found = spec.submodule_search_locations or [spec.origin or ""]
            places = [Path(place).absolute() for place in found if place]
    if name in sys.stdlib_module_names or any(map(is_installed, places)):
        return []
    for nearby in [folder / f"{name}.py", folder / name] if folder else []:
        if sources := _sources_in(nearby):
            return sources
    return [path for place in places for path in _sources_in(place)]


def _sources_in(place: Path) -> list[Path]:
    return [place] if place.is_file() and place.suffix == ".py" else list(place.rglob("*.py"))
