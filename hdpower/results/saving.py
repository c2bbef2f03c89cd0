"""Save a table and its record in a folder that other runs may be writing too, and lose nothing.

A table replaces the last answer to its own question. Any other answer in its place is first kept
under `earlier/`, and a file that hdpower did not write is never touched.
"""

import contextlib
import functools
import hashlib
import itertools
import json
import logging
import re
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from hdpower import __version__
from hdpower.errors import InputError
from hdpower.results.frame import KINDS, Results
from hdpower.results.opening import EARLIER, NEWEST, STORE, is_table, record_at, record_of
from hdpower.writing import claim, make_ignored_folder, replacing, temporary_beside, writing

FIGURE_FORMATS = ("png", "pdf")
# hdpower alone has matplotlib leave out its name and the date, and that marks its figures.
_OWN_FIGURE = {
    ".png": rb"\x89PNG.{8}IHDR.{21}pHYs\0\0\x1e\xc2\0\0\x1e\xc2\x01.{8}IDAT",
    ".pdf": rb"%PDF-1\.4\n%\xac\xdc \xab\xba\n.*\n(\d+) 0 obj\n<< *>>\n.*/Info \1 0 R",
}
_log = logging.getLogger("hdpower")


@dataclass(frozen=True)
class Origin:
    """What made a table."""

    config: Mapping[str, Any]
    question: str
    """A hash of what was asked. A table may replace only an answer to the same question."""
    algorithm: int


def digest(content: bytes) -> str:
    """A hash that git's changes to the ends of lines leave alone."""
    return hashlib.blake2b(content.replace(b"\r\n", b"\n"), digest_size=8).hexdigest()


def is_own_figure(path: Path) -> bool:
    """Whether a file is a figure that hdpower drew."""
    try:
        return bool(re.match(_OWN_FIGURE[path.suffix], path.read_bytes(), re.DOTALL))
    except FileNotFoundError, IsADirectoryError:
        return False


def refuse_foreign(path: Path, is_own: bool) -> None:
    """Raise an InputError if a file is in the way that hdpower did not write."""
    if not is_own and path.is_file():
        raise InputError(
            f"{path} would be replaced, and hdpower did not write it or it is damaged. "
            "Move it away, or use another folder."
        )


def prepare(folder: Path, kind: str) -> None:
    """Make a folder, and make sure that a table of this kind can be saved in it."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        _check_folder(folder, kind)


def _check_folder(folder: Path, kind: str) -> None:
    """Raise an InputError if saving a table of this kind would destroy a file of the user's."""
    # A file that is not there is never refused, although another run may be about to write it.
    with contextlib.suppress(FileNotFoundError):
        refuse_foreign(folder / f"{kind}.csv", is_table(folder / f"{kind}.csv"))
    _refuse_foreign_record(folder / NEWEST)
    if (last := record_at(folder / NEWEST)) and last["table"] != kind:
        _refuse_foreign_record(folder / f"{last['table']}.json")


def _refuse_foreign_record(path: Path) -> None:
    if path.is_file():
        refuse_foreign(path, bool(record_at(path)))


def save(folder: Path, results: Results, origin: Origin) -> None:
    """Write a table and its record. Each file appears whole or not at all."""
    table = folder / f"{results.kind}.csv"
    content = results.csv().encode(errors="backslashreplace")
    with temporary_beside(table) as new:
        _check_folder(folder, results.kind)
        new.write_bytes(content)
        present = _read(table)
        last = json.loads(_record(table, content) or "{}").get("config", {})
        if present is None or (present == content and not _draw_alike(last, origin.config)):
            _remove_figures(table)
        with writing(folder / STORE):
            make_ignored_folder(folder / STORE)
        with temporary_beside(stored := _stored_record(table, content)) as record:
            record.write_bytes(_record_text(results, content, origin))
            record.replace(stored)
        while not claim(table, new):
            _clear(table, content, origin.question)
    with writing(folder / NEWEST):
        _show_records(folder)


def _clear(table: Path, new: bytes, question: str) -> None:
    """Take away the table that is there, and keep it if it answers another question."""
    # It is kept first in case this process is killed, and again if another run has just changed it.
    seen = _read(table)
    _keep(table, seen, new, question)
    _remove_figures(table)
    with temporary_beside(table) as taken:
        with contextlib.suppress(FileNotFoundError):
            table.rename(taken)
        if (content := _read(taken)) != seen:
            _keep(table, content, new, question)


def _keep(table: Path, content: bytes | None, new: bytes, question: str) -> None:
    """Copy an answer to a folder such as earlier/solve-n-1, unless the `new` one supersedes it."""
    if content is None or digest(content) == digest(new):
        return
    text = _record(table, content)
    record = json.loads(text or "{}")
    if record.get("question") == question and record.get("digest") == digest(content):
        return
    solved_for = re.sub(r"\W", "", str(record.get("config", {}).get("solve", {}).get("for", "")))
    stem = f"{table.stem}-{solved_for}" if solved_for else table.stem
    with temporary_beside(table) as copy:
        copy.write_bytes(content)
        for number in itertools.count(1):
            kept = table.parent / EARLIER / f"{stem}-{number}"
            kept.mkdir(parents=True, exist_ok=True)
            if claim(kept / table.name, copy):
                break
    if text:
        with replacing(kept / NEWEST) as temporary:
            temporary.write_bytes(text)
    for figure in _figures(table):
        if not (kept / figure.name).exists():
            with contextlib.suppress(FileNotFoundError):
                figure.rename(kept / figure.name)
    _log.warning("%s held another answer, which is now in %s.", table, kept)


def _draw_alike(config: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return all(config.get(key) == other.get(key) for key in ("title", "figure"))


def _figures(table: Path) -> list[Path]:
    return list(filter(is_own_figure, (table.with_suffix(f".{end}") for end in FIGURE_FORMATS)))


def _remove_figures(table: Path) -> None:
    if figures := _figures(table):
        for figure in figures:
            figure.unlink(missing_ok=True)
        _log.warning("Removed the outdated figures of %s. `hdpower plot` draws new ones.", table)


def _show_records(folder: Path) -> None:
    """Put each table's record beside it: the newest as run.json, and the others by their kind.

    Another run may save meanwhile, so this is repeated until the tables have stayed the same.
    """
    shown = None
    while (records := _records(folder)) != shown:
        shown = records
        for number, (kind, text) in enumerate(records, 1):
            path = folder / (NEWEST if number == len(records) else f"{kind}.json")
            _refuse_foreign_record(path)
            with replacing(path) as temporary:
                temporary.write_bytes(text)
            if path.name == NEWEST and record_at(duplicate := folder / f"{kind}.json"):
                duplicate.unlink(missing_ok=True)


def _records(folder: Path) -> list[tuple[str, bytes]]:
    """The kind and the record of each table in a folder, the newest last."""
    found = []
    for kind in KINDS:
        table = folder / f"{kind}.csv"
        if (content := _read(table)) and (text := _record(table, content)):
            stored = _stored_record(table, content)
            found.append((stored.stat().st_mtime_ns if stored.exists() else 0, kind, text))
    return [(kind, text) for _, kind, text in sorted(found)]


def _stored_record(table: Path, content: bytes) -> Path:
    """Where a record is filed before its table appears, so that any run can match the two."""
    return table.parent / STORE / f"{table.stem}-{digest(content)}.json"


def _record(table: Path, content: bytes) -> bytes | None:
    """The record of a table with this content. One that was copied or edited has it beside it."""
    if text := _read(_stored_record(table, content)):
        return text
    beside = record_of(table.parent, table.stem)
    return _read(beside[0]) if beside else None


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _record_text(results: Results, table: bytes, origin: Origin) -> bytes:
    versions = {"hdpower": __version__, "algorithm": origin.algorithm} | _library_versions()
    record = {
        "table": results.kind,
        "config": origin.config,
        "columns": results.roles,
        "question": origin.question,
        "digest": digest(table),
        "versions": versions,
    }
    text = json.dumps(record, indent=2, default=str, ensure_ascii=False)
    notes = [
        f'    "{line.name()}": {json.dumps(line.notes, ensure_ascii=False)}'
        for line in results.lines
        if line.notes
    ]
    if notes:  # Each on one line, since there may be many.
        text = text.removesuffix("\n}") + ',\n  "notes": {\n' + ",\n".join(notes) + "\n  }\n}"
    return (text + "\n").encode(errors="backslashreplace")


@functools.cache
def _library_versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba")}
    return {"python": ".".join(map(str, sys.version_info[:3]))} | libraries
