"""`run.json`: what made a table, and what was found beside its cells."""

import hashlib
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hdpower import __version__
from hdpower.results.frame import KINDS, Results

NEWEST = "run.json"
"""The record of a folder's newest table. That of any other is named after its table."""


def digest(content: bytes) -> str:
    """A hash that git's changes to the ends of lines leave alone."""
    return hashlib.blake2b(content.replace(b"\r\n", b"\n"), digest_size=8).hexdigest()


def text_of(results: Results, table: bytes, origin: Mapping[str, Any]) -> str:
    """The record of a table. `origin` has its `config`, its `question` and the `algorithm`."""
    record = {
        "table": results.kind,
        "config": origin["config"],
        "columns": results.roles,
        "question": origin["question"],
        "digest": digest(table),
        "versions": _versions(origin["algorithm"]),
    }
    text = json.dumps(record, indent=2, default=str, ensure_ascii=False)
    notes = [
        f'    "{line.name()}": {json.dumps(line.notes, ensure_ascii=False)}'
        for line in results.lines
        if line.notes
    ]
    if notes:  # Each on one line, since there may be many.
        text = text.removesuffix("\n}") + ',\n  "notes": {\n' + ",\n".join(notes) + "\n  }\n}"
    return text + "\n"


def _versions(algorithm: int) -> dict[str, Any]:
    from importlib.metadata import version

    libraries = {name: version(name) for name in ("numpy", "scipy", "numba")}
    python = ".".join(map(str, sys.version_info[:3]))
    return {"hdpower": __version__, "algorithm": algorithm, "python": python, **libraries}


def record_at(path: Path) -> dict[str, Any] | None:
    """The record in a file, unless there is no such file or hdpower did not write it."""
    try:
        record = json.loads(path.read_bytes())
        is_ours = record["table"] in KINDS and "hdpower" in record["versions"]
        return dict(record) if is_ours and isinstance(record["config"], dict) else None
    except FileNotFoundError, IsADirectoryError, ValueError, LookupError, TypeError:
        return None


def record_of(folder: Path, kind: str) -> tuple[Path, dict[str, Any]] | None:
    """The record of one of a folder's tables, and its file."""
    for path in (folder / NEWEST, folder / f"{kind}.json"):
        if (record := record_at(path)) and record["table"] == kind:
            return path, record
    return None
