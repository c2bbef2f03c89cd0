"""The user's own modules that a plug-in imports, as against installed libraries."""

import ast
import contextlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

_LIBRARIES = Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]
_INSTALLED = {"site-packages", "dist-packages"}


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python, to hdpower or to another library."""
    return not _INSTALLED.isdisjoint(path.parts) or any(map(path.is_relative_to, _LIBRARIES))


def _nodes(text: bytes) -> Iterator[ast.AST]:
    with contextlib.suppress(SyntaxError, ValueError):  # Running it will say what is wrong.
        yield from ast.walk(ast.parse(text))


def strings_in(text: bytes) -> set[str]:
    constants = (node.value for node in _nodes(text) if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def imported_by(text: bytes) -> set[str]:
    """The top-level names in its import statements, those inside functions too."""
    names = set()
    for node in _nodes(text):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}


def own_modules(names: Iterable[str], folder: Path | None = None) -> dict[Path, bytes]:
    """The files of these modules and of all that they import in turn, but for libraries.

    They are sought in `folder` first, and then wherever Python imports from.
    """
    files: dict[Path, bytes] = {}
    waiting, seen = set(names), {"__main__"}
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        for path in _files_of(name, folder):
            with contextlib.suppress(OSError):
                files[path] = path.read_bytes()
                waiting |= imported_by(files[path])
    return dict(sorted(files.items()))


def _files_of(name: str, folder: Path | None) -> list[Path]:
    places = _places_of(name)
    if name in sys.stdlib_module_names or any(map(is_installed, places)):
        return []
    for nearby in [folder / f"{name}.py", folder / name] if folder else []:
        if found := _sources_in(nearby):
            return found
    return [path for place in places for path in _sources_in(place)]


def _places_of(name: str) -> list[Path]:
    try:
        spec = importlib.util.find_spec(name)
    except ImportError, ValueError:
        return []
    if spec and spec.submodule_search_locations:
        return [Path(place).absolute() for place in spec.submodule_search_locations]
    return [Path(spec.origin).absolute()] if spec and spec.origin and spec.has_location else []


def _sources_in(place: Path) -> list[Path]:
    return [place] if place.is_file() and place.suffix == ".py" else list(place.rglob("*.py"))
