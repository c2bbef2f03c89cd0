"""A study's folder: prepare it before any work starts, and save a table in it."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hdpower.config.study import Study
from hdpower.engine.seeds import ALGORITHM
from hdpower.options import plain
from hdpower.results.frame import Results
from hdpower.results.privacy import shortened
from hdpower.results.saving import Origin, check_folder, digest, save
from hdpower.writing import writing

_SAME_ANSWER = ("title", "figure", "measure")  # Each measure has a table of its own.


def prepare(folder: Path, kind: str) -> None:
    """Make the folder, and make sure that a table can be saved in it."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        check_folder(folder, kind)


def write(
    folder: Path, results: Results, study: Study, extra: Mapping[str, Any], overrides: Sequence[str]
) -> None:
    """Save a table with its record."""
    config = shortened({**study.resolved, **extra})
    question = _question(folder, study, extra.get("solve"), overrides)
    save(folder, results, Origin(config, question, ALGORITHM))


def _question(
    folder: Path, study: Study, solve: Mapping[str, Any] | None, overrides: Sequence[str]
) -> str:
    """A hash of a config, and of everything else that can change its answer.

    A file is known by its path from the results, so it may be edited or moved along with them.
    A dict is known by what it says, and by the code and data behind its names.
    """
    source: object
    if study.path is None:
        said = {key: own for key, own in study.resolved.items() if key not in _SAME_ANSWER}
        behind = {(row.cell.family.fingerprint(), row.test.fingerprint()) for row in study.rows}
        source = said, sorted(behind)
    else:
        try:
            path = Path(os.path.relpath(study.path.resolve(), folder.resolve()))
        except ValueError:  # On Windows, they may be on different drives.
            path = study.path.resolve()
        changes = [own for own in overrides if plain(own.split("=")[0]) not in _SAME_ANSWER]
        source = path.as_posix(), changes
    asked = {**solve, "for": plain(str(solve["for"]))} if solve else ("", None)
    return digest(json.dumps([source, asked], sort_keys=True, default=str).encode())
