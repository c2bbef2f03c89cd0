"""A config's values, with where each came from, so that errors can point there."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hdpower.config.syntax import DEEPEST, MOST_VALUES, SyntaxFault, Where, parse
from hdpower.errors import InputError, quote
from hdpower.options import plain

type Config = str | os.PathLike[str] | Mapping[str, Any]
LARGEST_CONFIG = 2**18
NAME_KEYS = {"alternative": "family", "tests": "statistic"}
"""The key that names each entry of a section."""
_TEXTS = ("title", "label")


class PlacedError(InputError):
    """An error that already says where it is."""


@dataclass(frozen=True)
class Document:
    """A config's values, and the file and line, or the --set, that gave each."""

    values: Any
    places: Mapping[Where, str]
    path: Path | None

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()

    @contextmanager
    def at(self, *where: str | int) -> Iterator[None]:
        """Give any InputError the place of its key, here or at the top, or else this place."""
        try:
            yield
        except PlacedError:
            raise
        except InputError as error:
            key = plain(error.key or "")
            nearest = [(*where, key), (key,), *(where[:k] for k in range(len(where), -1, -1))]
            place = next(self.places[found] for found in nearest if found in self.places)
            raise PlacedError(f"{place}: {error}", error.key) from None


def read_document(config: Config, overrides: Sequence[str] = ()) -> Document:
    """Read a file or a mapping, then apply overrides of the form KEY.KEY=VALUE."""
    path = None
    places: dict[Where, str] = {(): "config"}
    if isinstance(config, Mapping):
        values = _as_yaml_gives(config)
    elif isinstance(config, str | os.PathLike):
        path = Path(config)
        values, places = _read_file(path)
    else:
        raise InputError(f"a config is a path or a dict, got {quote(config)}.")
    if not isinstance(values, dict):
        raise InputError(
            f"{places[()]}: a config is made of `key: value` lines. `hdpower init` has examples."
        )
    for override in overrides:
        try:
            where = _override(values, override)
        except InputError as error:
            raise InputError(f"--set {override}: {error}") from None
        places = {at: place for at, place in places.items() if at[: len(where)] != where}
        places[where] = f"--set {override}"
    return Document(values, places, path)


def _as_yaml_gives(value: Any, key: str = "", depth: int = 0) -> Any:
    """A copy of a dict's value, with lists for vectors and text for paths. Data stay as given."""
    if depth > DEEPEST:
        raise InputError(f"config: nested more than {DEEPEST} levels deep.")
    if isinstance(value, Mapping):
        if len({plain(str(name)) for name in value}) < len(value):
            raise InputError(f"config: a key is repeated in {quote(list(value))}. Keep only one.")
        return {str(k): _as_yaml_gives(item, str(k), depth + 1) for k, item in value.items()}
    if isinstance(value, np.floating):
        return float(str(value))  # Widening a float32 would make 0.05 into 0.05000000074505806.
    dimensions = getattr(value, "ndim", 0)
    if dimensions > 1 or (dimensions == 1 and plain(key) == "data"):
        return value
    if isinstance(value, list | tuple | range) or dimensions == 1:
        if len(value[: MOST_VALUES + 1]) > MOST_VALUES:
            raise InputError(f"config: {key} has more than the limit of {MOST_VALUES:,} values.")
        items = np.asarray(value) if dimensions else value
        return [_as_yaml_gives(item, key, depth + 1) for item in items]
    if isinstance(value, np.generic | np.ndarray):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value


def _read_file(path: Path) -> tuple[Any, dict[Where, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_CONFIG + 1)
        if len(text) > LARGEST_CONFIG:
            raise SyntaxFault(1, f"longer than the limit of {LARGEST_CONFIG:,} characters.")
        values, lines = parse(text)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except SyntaxFault as fault:
        raise InputError(f"{path}:{fault.line}: {fault}") from None
    return values, {where: f"{path}:{line}" for where, line in ({(): 1} | lines).items()}


def _override(values: dict[str, Any], override: str) -> Where:
    """Change `values` in place. The value null removes a key."""
    dotted, equals, text = override.partition("=")
    if not equals or not dotted.strip() or not text.strip():
        raise InputError("expected KEY=VALUE, as in trials=200.")
    parts = [part.strip() for part in re.sub(r"\[(\d+)\]", r".\1", dotted).split(".")]
    new = text.strip() if plain(parts[-1]) in _TEXTS and _is_bare(text) else parse(text)[0]
    holder: Any = values
    where: list[str | int] = []
    section = ""
    for depth, part in enumerate(parts, 1):
        key: str | int
        if isinstance(holder, list) and part in map(str, range(len(holder))):
            key = int(part)
        elif isinstance(holder, dict):
            key = next((name for name in holder if plain(name) == plain(part)), part)
            holder.setdefault(key, {})
            section = plain(key)
        else:
            message = f"{'.'.join(parts[: depth - 1])} has no part {quote(part)}."
            if isinstance(holder, list):
                message += " Give a position from 0, as in tests.0.kernel."
            raise InputError(message)
        where.append(plain(key) if isinstance(key, str) else key)
        if depth < len(parts):
            if isinstance(holder[key], str) and section in NAME_KEYS:
                holder[key] = {NAME_KEYS[section]: holder[key]}
            holder = holder[key]
        elif new is None:
            del holder[key]
        else:
            holder[key] = new
    return tuple(where)


def _is_bare(text: str) -> bool:
    """Whether text is to be taken as it is, with any colon or # in it."""
    return text.strip() != "null" and not text.lstrip().startswith(("'", '"'))
