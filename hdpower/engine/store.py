"""Finished trials on disk, so that repeating a command computes only what is new.

Each invocation appends to files of its own, because locks and shared appends fail on cluster file
systems. docs/long-studies.md gives the format.
"""

import contextlib
import json
import logging
import os
import re
import time
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from hdpower.engine.outcomes import Ledger
from hdpower.engine.seeds import engine_fingerprint
from hdpower.errors import InputError
from hdpower.writing import make_ignored_folder, writing

FORMAT = 1
_HEADER = re.compile(rb"hdpower store, format (\d{1,9})\n")
_log = logging.getLogger("hdpower")


@dataclass
class PluginTrials:
    """The trials of a row with a plug-in, from the last invocation that had that row.

    A plug-in may read data that have changed since, so they count only once they are adopted.
    """

    first_trial: str
    """A hash of what the plug-ins gave in the first trial."""
    is_finished: bool = False
    """Whether that invocation wrote its table."""
    bits: int = 0
    parts: list[tuple[int, int, int]] = field(default_factory=list)
    """The start, the stop and the packed outcomes of each range of trials."""


class Store:
    """Ledgers by row key. Without a folder it keeps them in memory only."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.of_plugins: dict[str, PluginTrials] = {}
        self._ledgers: dict[str, Ledger] = {}
        self._first_trials: dict[str, str] = {}
        self._used: dict[str, int] = {}
        self._computed = 0
        self._files: dict[str, BinaryIO] = {}
        logs = sorted(folder.glob("*.log")) if folder else []
        for path in logs:
            for key, start, stop, bits, outcomes in _read(path):
                self.ledger(key, bits).add(start, stop, outcomes)
        # A log's name ends with the algorithm and the random streams that drew its trials.
        ending = f"-{engine_fingerprint()[:8]}.log"
        self._is_outdated = bool(logs) and not any(path.name.endswith(ending) for path in logs)
        self._log = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(6).hex()}{ending}"
        plugin_logs = sorted(folder.glob("plugins/[0-9]*-*.log")) if folder else []
        for path in plugin_logs:
            self.of_plugins |= _plugin_trials(path)
        # These are numbered, since their order matters and the clocks of machines differ.
        last = int(plugin_logs[-1].name.partition("-")[0]) if plugin_logs else 0
        self._plugin_log = f"plugins/{last + 1:06}-{self._log}"

    def ledger(self, key: str, bits: int) -> Ledger:
        """The outcomes known for a row."""
        if key not in self._ledgers:
            self._ledgers[key] = Ledger(bits)
        return self._ledgers[key]

    def use(self, key: str, bits: int, trials: int) -> Ledger:
        """A row's ledger, of which that many trials go into a result."""
        self._used[key] = max(self._used.get(key, 0), trials)
        return self.ledger(key, bits)

    def add(self, start: int, stop: int, bits: int, outcomes: Mapping[str, int]) -> None:
        """Record the packed outcomes of these trials, by row key."""
        self._computed += (stop - start) * len(outcomes)
        self._write(start, stop, bits, outcomes)

    def adopt(self, key: str, trials: PluginTrials) -> None:
        """Start a row with a plug-in from these trials, which may be none."""
        self._first_trials[key] = trials.first_trial
        for start, stop, outcomes in trials.parts:
            self._write(start, stop, trials.bits, {key: outcomes})

    def finish(self) -> None:
        """Note that the table is written, so that this invocation is not one to resume."""
        if self.folder and self._plugin_log in self._files:
            with writing(self.folder):
                (self.folder / self._plugin_log).with_suffix(".done").touch()

    def close(self) -> None:
        for file in self._files.values():
            with contextlib.suppress(OSError):  # Only a write that has already failed is left.
                file.close()

    def remarks(self) -> Iterator[str]:
        """Sentences on the stored trials that were used, or could not be."""
        used = sum(self._used.values())
        if used > self._computed:
            yield f"reused {used - self._computed:,} of {used:,} trials from {self.folder}."
        elif used and self._is_outdated:
            yield (
                f"the trials in {self.folder} were drawn by another version of hdpower or numpy, "
                "so none could be reused. They are kept."
            )

    def _write(self, start: int, stop: int, bits: int, outcomes: Mapping[str, int]) -> None:
        records: dict[str, dict[str, str]] = {}
        for key, value in outcomes.items():
            self.ledger(key, bits).add(start, stop, value)
            if first_trial := self._first_trials.get(key):
                records.setdefault(self._plugin_log, {})[f"{key} {first_trial}"] = f"{value:x}"
            else:
                records.setdefault(self._log, {})[key] = f"{value:x}"
        if not self.folder:
            return
        with writing(self.folder):
            for name, hexes in records.items():
                if name not in self._files:
                    make_ignored_folder((self.folder / name).parent)
                    self._files[name] = (self.folder / name).open("xb")
                    self._files[name].write(b"hdpower store, format %d\n" % FORMAT)
                record = json.dumps([start, stop, bits, hexes]).encode()
                self._files[name].write(b"%08x %b\n" % (zlib.crc32(record), record))
                self._files[name].flush()


def _plugin_trials(path: Path) -> dict[str, PluginTrials]:
    rows: dict[str, PluginTrials] = {}
    is_finished = path.with_suffix(".done").exists()
    for name, start, stop, bits, outcomes in _read(path):
        key, first_trial = name.split()
        trials = rows.setdefault(key, PluginTrials(first_trial, is_finished, bits))
        trials.parts.append((start, stop, outcomes))
    return rows


def _read(path: Path) -> Iterator[tuple[str, int, int, int, int]]:
    """The key, start, stop, bits and packed outcomes of each range of trials in a log."""
    try:
        with path.open("rb") as file:
            first = file.readline()
            lines = file.readlines()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    header = _HEADER.fullmatch(first)
    if header and int(header[1]) > FORMAT:
        raise InputError(
            f"{path} is in store format {int(header[1])}, from a newer hdpower; this one "
            f"reads format {FORMAT}. Upgrade hdpower, or choose another --out."
        )
    damaged = int(first.endswith(b"\n") and not header)
    for line in lines:
        if line[:9] == b"%08x " % zlib.crc32(line[9:-1]):
            start, stop, bits, hexes = json.loads(line[9:])
            yield from ((key, start, stop, bits, int(text, 16)) for key, text in hexes.items())
        elif line.endswith(b"\n"):  # A last line may be cut short, or still being written.
            damaged += 1
    if damaged:
        _log.warning(
            "%s is damaged on %d line(s). The rest is used, and what is missing is recomputed.",
            path,
            damaged,
        )
