"""The columns beside the features: their labels, their gaps, and the rows that they pick."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hdpower.arrays import Bools, Integers
from hdpower.datasets.dataset import Column
from hdpower.datasets.identifiers import index_rows
from hdpower.errors import InputError, quote, suggest
from hdpower.files.cells import Cells, is_missing, number, says_missing, spelt
from hdpower.files.choices import Reading
from hdpower.files.formats import is_pandas
from hdpower.files.frames import frame_cells

ARGUMENTS = {"group": "groups", "strata": "strata", "cluster": "clusters"}
"""For each role that one column has, the argument of a function that gives its labels."""


def column_of(cells: Cells, k: int, rows: Integers | None = None) -> Column:
    """A column of cells, or these rows of it, where −1 gives a blank. Its numbers may have gaps."""
    rows = np.arange(len(cells.lines)) if rows is None else rows
    numbers = np.append(cells.numbers[:, k], np.nan)[rows]
    texts = np.array([*cells.text(k), ""], object)[rows]
    return Column(texts, None if cells.is_text(k) else numbers)


def given_columns(
    given: Mapping[str, Any], reading: Reading, cells: Cells, own: int | None
) -> tuple[dict[str, Column], Reading]:
    """The columns that a caller gave as values, and the reading with their names in their roles."""
    columns: dict[str, Column] = {}
    roles: dict[str, Any] = {}
    for role, values in given.items():
        argument = ARGUMENTS.get(role, role)
        names = []
        if is_pandas(values) and role in ARGUMENTS and own is None:  # There is nothing to match.
            values = getattr(values, "array", values)
        if is_pandas(values):
            theirs = frame_cells(values)
            rows = index_rows(cells, own, theirs, argument)
            names = theirs.names[: values.shape[1] if values.ndim == 2 else 1]
            found = [column_of(theirs, k, rows) for k in range(len(names))]
        else:
            is_table = role not in ARGUMENTS and np.ndim(values) == 2
            parts = zip(*values, strict=True) if is_table else [values]
            found = [_sequence_column(part, argument, len(cells.lines)) for part in parts]
        if role in ARGUMENTS:
            if len(found) != 1:
                raise InputError(f"{argument} must be a sequence with one label for each row.")
            roles[role] = argument
            columns[argument] = found[0]
        else:
            if len(set(names) - {""}) < len(found):
                names = [f"{role} {k + 1}" for k in range(len(found))]
            roles[role] = tuple(names)
            columns.update(zip(names, found, strict=True))
    return columns, replace(reading, **roles) if roles else reading


def _sequence_column(values: Any, argument: str, rows: int) -> Column:
    if not isinstance(values, Sequence) and np.ndim(values) != 1:
        raise InputError(f"{argument} must be a sequence with one label for each row.")
    if len(values) != rows:
        raise InputError(f"it has {rows} rows, but {argument} has {len(values)} labels.")
    column = Column.of(map(spelt, values.tolist() if hasattr(values, "tolist") else values))
    numbers = np.array(list(map(number, column.levels)))
    if hasattr(values, "categories") or np.isnan(numbers).all():
        return column
    return Column(column.labels, numbers[column.codes])


def gaps(name: str, column: Column, reading: Reading) -> Bools:
    """The rows that lack a value in a column with a role, or that hold a word among its numbers.

    NA and its like are missing beside two or more labels. Beside one, such as EU, they are a label.
    """
    if name in reading.outcome and column.numbers is None:
        raise InputError(f"the outcome {name!r} holds labels. To compare them, name it as `group`.")
    if column.numbers is not None:
        if name in reading.outcome:
            return np.isnan(column.numbers)
        if name in (*reading.adjust, *reading.variables) and not _has_levels_in_words(column):
            return np.isnan(column.numbers)
    named = {*reading.groups, *(label for _, labels in reading.where for label in labels)}
    absent = set(filter(says_missing, column.levels)) - named
    if reading.missing == "keep" or len({*column.levels} - absent - {""}) < 2:
        absent = set()
    return np.array([not label or label in absent for label in column.levels])[column.codes]


def _has_levels_in_words(column: Column) -> bool:
    """Whether the words among a column's numbers are levels, as in 0, 1, 2 and 3+, not faults."""
    assert column.numbers is not None
    words = Counter(a for a in column.labels[np.isnan(column.numbers)] if not is_missing(a))
    return len(column.levels) <= 12 and min(words.values(), default=0) > 1


def refuse_misspelt(columns: Iterable[Column]) -> None:
    """Stop at two labels that differ only in case or by a full stop, unless as AA and Aa do."""
    for column in columns:
        spellings: dict[str, str] = {}
        for label in sorted(column.levels):
            twin = spellings.setdefault(label.casefold().rstrip("."), label)
            if twin != label and not re.fullmatch(r"((\w)\2)+", label, re.IGNORECASE):
                raise InputError(f"{twin!r} and {label!r} may be one label, or two. Respell one.")


def picked_rows(columns: Mapping[str, Column], reading: Reading, rows: int) -> Integers:
    """The rows that `groups` and `where` pick."""
    if reading.groups and not reading.group:
        raise InputError("`groups` needs `group`, the column of their labels.", "groups")
    conditions = [("where", name, labels) for name, labels in reading.where if name in columns]
    if reading.groups:
        conditions.append(("groups", reading.group, reading.groups))
    picked = np.ones(rows, bool)
    for key, name, wanted in conditions:
        column = columns[name]
        picked &= np.isin(
            column.codes, [k for a in wanted for k in _matching(column, a, key, name)]
        )
    if not picked.any():
        raise InputError("no row meets all the conditions of `where` and `groups`.", "where")
    return np.flatnonzero(picked)


def _matching(column: Column, wanted: str, key: str, name: str) -> list[int]:
    """The codes of a label. Under `where`, a number may be spelt in any way."""
    codes = [k for k, label in enumerate(column.levels) if label == spelt(wanted)]
    if key == "where" and column.numbers is not None:
        codes += [k for k, label in enumerate(column.levels) if number(label) == number(wanted)]
    if not codes:
        advice = suggest(wanted, sorted(filter(None, column.levels)))
        raise InputError(f"{key}: no row has the label {quote(wanted)} in {name!r}. {advice}", key)
    return codes
