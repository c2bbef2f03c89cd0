"""A tidy table, and the role of each of its columns."""

import csv
import hashlib
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from pandas import DataFrame

type Role = Literal["swept", "held", "follows", "measured"]
KINDS = ("power", "statistic", "solve", "trials")
PER_TRIAL = ("trial", "value", "pvalue")
"""The columns of trials.csv that differ between the trials of one cell and test."""
LABELS = ("label", "alternative")
RULE = "_rule"
"""Where a setting follows another, the column of its name with this ending says how."""
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet would run text that starts like this, so the file has an apostrophe before it."""
CONDITIONS = ("level", "permutations", "solved_for", "target_power")
"""Settings that stand among the results."""
_DIVERGENCES = ("kl", "mi")


@dataclass(frozen=True)
class Line:
    """One test in one cell of a study. Its `notes` are what was found beside its cells."""

    cells: Mapping[str, Any]
    notes: Mapping[str, Any] = field(default_factory=dict)
    per_trial: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """In a table of trials, the columns `PER_TRIAL`. Its file has a row for each trial."""

    def text(self, key: str) -> str:
        """The cell as text, in which 1.0 and 1 are alike."""
        value = self.cells.get(key)
        text = "" if value is None else str(value)
        is_whole = text.endswith(".0") and text[:-2].removeprefix("-").isdigit()
        return text[:-2] if is_whole and key not in LABELS else text

    def __getitem__(self, key: str) -> float:
        """The cell as a number, or NaN if it is not one."""
        try:
            return float(self.cells[key])
        except KeyError, TypeError, ValueError:
            return math.nan

    def name(self) -> str:
        """A name that stays when the table is sorted or filtered, and goes when a cell changes."""
        cells = sorted((key, text) for key in self.cells if (text := self.text(key)))
        return hashlib.blake2b(ascii(cells).encode(), digest_size=6).hexdigest()

    def fair_power(self, end: str = "") -> float:
        """What a test is ranked by: its size-adjusted power, if it has one, or an `end` of that."""
        return self[("adjusted_power" if self.text("adjusted_power") else "power") + end]

    @property
    def status(self) -> str:
        """How a search ended: reached (as for the best split), exceeded or unreachable."""
        if not math.isfinite(self["estimate"]):
            return "unreachable"
        written = self.text("status")
        return written if written in ("exceeded", "unreachable") else "reached"

    @property
    def has_no_effect(self) -> bool:
        return self["divergence"] == 0


@dataclass(frozen=True)
class Results:
    """A table, whose `kind` is one of `KINDS`. `roles` has its columns in order."""

    kind: str
    roles: Mapping[str, Role]
    lines: tuple[Line, ...]
    title: str = ""
    figure: str = "curves"
    path: Path | None = None
    covers_pilot: bool = True
    """Whether the intervals of a pilot include its own error, as those of version 0.1.0 did not."""

    @cached_property
    def settings(self) -> tuple[str, ...]:
        """The columns that say what a line is."""
        keys = [key for key, role in self.roles.items() if role != "measured"]
        return tuple(k for k in keys if not (k.endswith(RULE) and k.removesuffix(RULE) in keys))

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The columns of the families' parameters."""
        return self.settings[self.settings.index("family") + 1 : self.settings.index("n")]

    @cached_property
    def of_test(self) -> tuple[str, ...]:
        """The columns of a test's label, statistic and options."""
        keys = self.settings[self.settings.index("statistic") :]
        own = [key for key in keys if key not in (*LABELS, *CONDITIONS)]
        if "" in self._permutations and len(self._permutations) > 2:
            own.append("permutations")
        return ("label", *own)

    @cached_property
    def _permutations(self) -> set[str]:
        return {line.text("permutations") for line in self.lines}

    @cached_property
    def given(self) -> tuple[dict[str, str], ...]:
        """Each line's settings as its config gave them: a rule in place of what follows from it."""
        unequal = {_alternative(line) for line in self.lines if line.text("m") != line.text("n")}
        return tuple(self._given(line, _alternative(line) in unequal) for line in self.lines)

    def _given(self, line: Line, has_m: bool) -> dict[str, str]:
        solved = line.text("solved_for")
        given = {key: line.text(key + RULE) or line.text(key) for key in self.settings}
        if len(self._permutations - {""}) == 1:  # A test without any belongs beside the others.
            given["permutations"] = max(self._permutations)
        effects = [key for key in self.parameters if line.text(key + RULE) in _DIVERGENCES]
        hidden = list(effects)
        if solved not in _DIVERGENCES:
            hidden.append(solved)
        if not has_m:
            hidden.append("m")
        if not effects or solved not in ("", "n"):
            hidden.append("divergence")
        return {key: text for key, text in given.items() if text and key not in hidden}

    def csv(self) -> str:
        """The text of its file."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.roles)
        for line in self.lines:
            cells = [_inert(line.cells.get(key)) for key in self.roles if key not in line.per_trial]
            if line.per_trial:
                trials = zip(*line.per_trial.values(), strict=True)
                writer.writerows([*cells, *map(_inert, trial)] for trial in trials)
            else:
                writer.writerow(cells)
        return text.getvalue()

    def frame(self) -> DataFrame:
        """The table for pandas. Its `attrs` hold what its record does, beside the cells."""
        import pandas as pd

        columns = {key: [line.cells.get(key) for line in self.lines] for key in self.roles}
        frame = pd.DataFrame({key: _typed(key, values) for key, values in columns.items()})
        if self.kind == "trials":
            counts = [len(line.per_trial["trial"]) for line in self.lines]
            frame = frame.loc[frame.index.repeat(counts)].reset_index(drop=True)
            for key in PER_TRIAL:
                frame[key] = [value for line in self.lines for value in line.per_trial[key]]
        notes = json.dumps({line.name(): line.notes for line in self.lines if line.notes})
        config = {"title": self.title, "figure": self.figure}
        # The notes are text because pandas copies attrs at every step, which for text is free.
        frame.attrs["hdpower"] = {"config": config, "columns": dict(self.roles), "notes": notes}
        return frame


def _alternative(line: Line) -> tuple[str, str]:
    return line.text("alternative"), line.text("family")


def roles_of(
    columns: Iterable[str], measured: Iterable[str], lines: Sequence[Line]
) -> dict[str, Role]:
    """A setting is swept if some alternative is given several values of it.

    >>> size = {"family": "f", "n": 5, "m": 5, "statistic": "mmd", "power": 0.5}
    >>> lines = [Line(size | {"d": d}) for d in (1, 2)]
    >>> list(roles_of(["family", "n", "m", "d", "statistic", "power"], ["power"], lines).values())
    ['held', 'held', 'follows', 'swept', 'held', 'measured']
    """
    results = set(measured) - set(CONDITIONS)
    roles: dict[str, Role] = {key: "measured" if key in results else "held" for key in columns}
    plain = Results("", roles, tuple(lines))
    values: dict[str, dict[tuple[str, str], set[str]]] = {key: {} for key in plain.settings}
    for line, given in zip(lines, plain.given, strict=True):
        for key, text in given.items():
            owner = ("", "") if key in ("family", "alternative") else _alternative(line)
            values[key].setdefault(owner, set()).add(text)
    for key, own in values.items():
        role: Role = "swept" if any(len(texts) > 1 for texts in own.values()) else "held"
        filled = [line for line in lines if line.text(key)]
        follows = filled and (not own or all(line.text(key + RULE) for line in filled))
        roles[key] = "follows" if follows else role
        if key + RULE in roles:
            roles[key + RULE] = role if follows else "held"
    return roles


def _inert(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return "'" + value
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    return value


def _typed(key: str, values: list[Any]) -> list[Any]:
    """A column of numbers if all are numbers, and else of text. A label such as 01 stays text."""
    if any(isinstance(value, str) for value in values):
        try:
            if key not in LABELS:
                return [math.nan if value is None else float(value) for value in values]
        except ValueError:
            pass
        return [None if value is None else str(value) for value in values]
    return [math.nan if value is None else value for value in values]
