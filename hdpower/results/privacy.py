"""Cut the folders from the paths in a table or a record, since results get published."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from hdpower.results.frame import LABELS, Line


def _is_prose(key: str, value: Any) -> bool:
    return key in ("title", *LABELS) and isinstance(value, str)


def without_folders(lines: Sequence[Line]) -> list[Line]:
    """Lines in which each absolute path is cut as by `shortened`."""
    cells = shortened([line.cells for line in lines])
    return [dataclasses.replace(line, cells=own) for own, line in zip(cells, lines, strict=True)]


def shortened(value: Any) -> Any:
    """Nested values, with each absolute path cut to the shortest end that tells it from the rest.

    >>> shortened({"data": ["/home/a/x.csv", "/home/b/x.csv", "/home/b/y.csv"], "title": "/x"})
    {'data': ['a/x.csv', 'b/x.csv', 'y.csv'], 'title': '/x'}
    """
    paths = {text: PurePath(text) for text in set(_texts(value))}
    ends = {}
    for text, path in paths.items():
        if path.is_absolute() and path.name:
            others = [other.parts for other in paths.values() if other != path]
            tails = (path.parts[-k:] for k in range(1, len(path.parts) + 1))
            own = (tail for tail in tails if all(parts[-len(tail) :] != tail for parts in others))
            ends[text] = "/".join(next(own))
    return _replaced(value, ends) if ends else value


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = [item for key, item in value.items() if not _is_prose(key, item)]
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)


def _replaced(value: Any, ends: Mapping[str, str]) -> Any:
    if isinstance(value, Mapping):
        return {k: v if _is_prose(k, v) else _replaced(v, ends) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_replaced(item, ends) for item in value]
    return ends.get(value, value) if isinstance(value, str) else value
