"""From a path to a table, in which every column has one role."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from hdpower.arrays import Bools, Floats
from hdpower.errors import InputError, some
from hdpower.files import doubts
from hdpower.files.cells import SUBJECT, WHOLE_ID, Cells, is_missing, key
from hdpower.files.choices import Reading, blaming
from hdpower.files.formats import read_cells
from hdpower.files.shaping import counts_rows, id_columns, is_index, joined, shaped, shared_keys
from hdpower.files.table import Table, bad_cell, column_name, find_column

_DROP = "Leave out such rows with `missing: drop`."
_SETTLE = "Leave it out with `exclude`, or list the features with `columns`."
_CODE = "an index, a code or a date. If it numbers subjects, name it as `cluster`"
_SUMMARY = re.compile(r"(?i)((grand|sub) ?)?totals?:?|sum|mean|average|median|std")
_SUMMARIES = re.compile(r"(?i)sd|count|min|max")  # One alone may be somebody's name.


def read_table(path: str | Path, reading: Reading = Reading(), folder: Path = Path()) -> Table:  # noqa: B008
    """The table in a file. This path and that of the metadata start from `folder`."""
    return read_tables([(str(path), reading)], folder)[0]


def read_tables(
    files: Sequence[tuple[str, Reading]], folder: Path = Path(), paired: bool = False
) -> list[Table]:
    """Tables with the metadata of the first. A column with a role need only be in one file."""
    reading = files[0][1]
    plain = replace(reading, header=True, footer=0, transpose=False, sheet=reading.metadata_sheet)
    found = []
    for path, own in [*files, *[(reading.metadata, plain)] * bool(reading.metadata)]:
        with blaming(path):
            found.append(shaped(read_cells(folder / path, own), own))
    for name in dict.fromkeys(name for _, own in files for name in own.stated):
        cells = next((cells for cells in found if cells.place(name) is not None), found[-1])
        find_column(name, cells.names, len(cells.names), path)
    tables = []
    for (path, own), cells in zip(files, found, strict=False):
        with blaming(f"{path}, with {own.metadata}" if own.metadata else path):
            tables.append(_table(path, cells, found[-1] if own.metadata else None, own))
    if paired and tables[1:] and not np.array_equal(tables[0].values, tables[1].values):
        indexes = [set(cells.text(0)) if is_index(cells, 0) else set() for cells in found]
        if any(index.issuperset(table.ids) for index, table in zip(indexes, tables, strict=False)):
            with blaming(" and ".join(table.source for table in tables)):
                _refuse_unnamed_ids(found[0], found[1], reading, files[1][1])
    return tables


def _refuse_unnamed_ids(x: Cells, y: Cells, ours: Reading, theirs: Reading) -> None:
    """IDs that no name gives away would leave rows paired by position, or pass for features."""
    indexed = is_index(x, 0) and is_index(y, 0)

    def places(cells: Cells, k: int) -> dict[str, object]:
        rows = cells.text(0) if indexed else range(len(cells.lines))
        return dict(zip(cells.text(k), rows, strict=True))

    for j, k in shared_keys(x, y) if x.names[1:] and y.names[1:] else ():
        settled = j in map(x.place, ours.columns + ours.exclude)
        settled |= k in map(y.place, theirs.columns + theirs.exclude)
        idle = x.is_text(j) or ours.columns or not any(x.names)
        here, there = places(x, j), places(y, k)
        if not (settled or (idle and all(there.get(a, row) == row for a, row in here.items()))):
            both = f"{column_name(j, x.names)} of one and {column_name(k, y.names)} of the other"
            advice = f"Say --id {j + 1} --y-id {k + 1}, or use `exclude` or `columns`."
            raise InputError(f"{both} may hold IDs. {advice}")


def _table(source: str, cells: Cells, meta: Cells | None, reading: Reading) -> Table:
    ids = id_columns(cells)
    if meta and ids[:1] == [cells.place(reading.group)] and reading.group in meta.names[1:]:
        # IDs may bear the name of the metadata's labels, as mothur's `Group` does.
        cells = replace(
            cells, names=["ID" if k == ids[0] else a for k, a in enumerate(cells.names)]
        )
    taken = set(map(cells.place, (reading.group, *reading.exclude)))
    shared = cells.place(meta.names[0]) if meta else None
    choices = [cells.place(reading.id), *(k for k in ids if k not in taken), shared]
    own = next((k for k in choices if k is not None), None)
    features = _features(cells, {own, *ids}, reading)
    cells = joined(cells, own, meta, reading) if meta else cells
    _refuse_summaries(cells, features, reading)

    named = {"group": reading.group, "strata": reading.strata, "cluster": reading.cluster}
    places = {role: k for role, name in named.items() if (k := cells.place(name)) is not None}
    labels = {role: _labels(cells, k, reading) for role, k in places.items()}
    outcomes = [k for name in reading.outcome if (k := cells.place(name)) is not None]
    run = slice(features[0], features[0] + len(features))  # which needs no copy
    values = cells.numbers[:, run if features == [*range(run.start, run.stop)] else features]
    names, row_ids = [cells.names[k] for k in features], [] if own is None else cells.text(own)
    matrix = None if reading.columns else doubts.distance_matrix(values, row_ids, names)

    gaps = [np.isnan(values if matrix is None else matrix), np.isnan(cells.numbers[:, outcomes])]
    gaps += [np.array(texts, object)[:, None] == "" for texts in labels.values()]
    keep = _complete(cells, [*features, *outcomes, *places.values()], gaps, reading)
    values = matrix[keep][:, keep] if matrix is not None else values if keep.all() else values[keep]
    labels = {role: list(compress(texts, keep)) for role, texts in labels.items()}
    groups, strata, clusters = (tuple(labels.get(role, ())) for role in named)

    settled = {*features, *outcomes, *places.values(), *map(cells.place, reading.exclude)}
    subjects = [own, *(id_columns(cells) if meta else ids)]
    for k in [] if reading.cluster else [*subjects, *cells.texts]:
        if k is not None and k not in settled:
            is_id = k in subjects and (own in (None, k) or is_index(cells, own or 0))
            if groups and not is_id:
                is_id = doubts.is_nested([*compress(cells.text(k), keep)], groups)
            if is_id or k in subjects:
                _refuse_repeats(cells, k, is_id, keep, reading)
    if matrix is None and not reading.columns and len(features) > 1:
        _refuse_odd_columns(values, cells.names, features, groups)

    used = {"features": features, "id": [] if own is None else [own]}
    used |= {role: [k] for role, k in places.items()} | {"outcome": outcomes}
    roles = _roles(cells.names, used, labels, keep, matrix is not None)
    kept = np.full(cells.lines[-1] - cells.lines[0] + 1, -1)
    kept[cells.lines - cells.lines[0]] = keep
    return Table(
        source,
        values,
        tuple(names) if any(names) and matrix is None else None,
        tuple(compress(row_ids, keep)),
        groups,
        strata,
        clusters,
        outcomes=cells.numbers[:, outcomes][keep] if outcomes else None,
        distances=matrix is not None,
        roles=roles,
        counted=own is not None and counts_rows(cells, own),
        kept=kept,
    )


def _roles(
    names: list[str],
    used: dict[str, list[int]],
    labels: dict[str, list[str]],
    keep: Bools,
    square: bool,
) -> tuple[str, ...]:
    """A line for each role that has columns."""
    used = used | {"unused": sorted(set(range(len(names))).difference(*used.values()))}
    lines = {"distances": "the table is a distance matrix" * square}
    lines |= {role: some([names[k] or f"column {k + 1}" for k in used[role]]) for role in used}
    lines["features"] = f"{len(used['features']):,} ({lines['features']})" * (not square)
    for role, texts in labels.items():
        counts = [f"{label}: {count}" for label, count in sorted(Counter(texts).items())]
        lines[role] += f" ({some(counts)})" if len(counts) <= 6 else f" ({len(counts):,} values)"
    if not keep.all():
        lines["dropped"] = f"{np.sum(~keep):,} of {len(keep):,} rows, for missing values"
    return tuple(f"{role}: {text}" for role, text in lines.items() if text)


def _refuse_odd_columns(
    values: Floats, names: list[str], features: list[int], groups: Sequence[str]
) -> None:
    odd = dict.fromkeys(doubts.odd_columns(values, any(names)), _CODE)
    odd |= dict.fromkeys(doubts.totals(values), "the total of the other features")
    odd |= dict.fromkeys(doubts.label_copies(values, groups), "a copy of the group's label")
    for k, kind in odd.items():
        raise InputError(f"{column_name(features[k], names)} looks like {kind}. {_SETTLE}")


def _features(cells: Cells, ids: set[int | None], reading: Reading) -> list[int]:
    """Those listed or else, every column of numbers that has no other role."""
    names, out = cells.names, set(map(cells.place, reading.stated))
    places = [find_column(name, names, len(names)) for name in reading.columns]
    if len(set(places)) < len(places):
        raise InputError("a column is listed more than once under `columns`.")
    if not places:
        blank = np.flatnonzero(np.isnan(cells.numbers[0])).tolist()
        empty = [k for k in blank if np.isnan(cells.numbers[:, k]).all()]
        out |= ids | {k for k in empty if all(map(is_missing, cells.texts.get(k, ())))}
        out |= {k for k in cells.texts if cells.is_text(k)} | cells.categorical
    if not (places := [k for k in places or range(len(names)) if k not in out]):
        raise InputError("it has no column of numbers to use as a feature.")
    return places


def _labels(cells: Cells, k: int, reading: Reading) -> list[str]:
    """Blank where one is missing. NA is a label beside one other, or beside codes such as EU."""
    labels, folded = cells.text(k), dict[str, str]()
    odd = {a for a in set(labels) if a.lower() in ("na", "n/a", "nan", "#n/a", "<na>", "null")}
    for label in (others := sorted(set(labels) - odd - {""})):
        twin = folded.setdefault(label.casefold().rstrip("."), label)
        if twin != label and not re.fullmatch(r"((\w)\2)+", label, re.IGNORECASE):  # as in AA, Aa
            raise InputError(f"{twin!r} and {label!r} may be one label, or two. Respell one.")
    codes = odd == {"NA"} and any(re.fullmatch(r"[A-Z]{2,4}|None|[-+]", a) for a in others)
    meant = reading.missing == "keep" or len(others) < 2 or codes
    return labels if meant else ["" if label in odd else label for label in labels]


def _complete(cells: Cells, places: list[int], gaps: list[Bools], reading: Reading) -> Bools:
    """The rows that stay. A missing value may be dropped on request, but other faults may not."""
    lacking = np.asarray(np.any([part.any(axis=1) for part in gaps], axis=0))
    for row in np.flatnonzero(lacking).tolist():
        faults = {
            k: cells.cell(row, k) for k in compress(places, np.hstack([part[row] for part in gaps]))
        }
        k = next((k for k in faults if not is_missing(faults[k])), min(faults))
        if (absent := is_missing(faults[k])) and reading.missing == "drop":
            continue
        line = f"{'column' if reading.transpose else 'line'} {cells.lines[row]}"
        fault, advice = bad_cell(f"{row + 1} ({line})", k, cells.names, faults[k]), _SETTLE
        if len(faults) > 1 and np.isnan(cells.numbers[row, places]).all():
            fault = f"{line} holds no numbers, so it may be units, a second header or a note."
            advice = "Remove it or, if it is the last, skip it with `footer: 1`."
        elif cells.is_text(k):
            advice = "To compare rows by its text, name it as `group`."
        raise InputError(f"{fault} {_DROP if absent else advice}")
    if lacking.all():
        raise InputError("every row lacks a value. Use fewer `columns`.")
    return ~lacking


def _refuse_repeats(cells: Cells, k: int, is_id: bool, keep: Bools, reading: Reading) -> None:
    """Rows of one subject are not independent, and an `index` that repeats may be a feature."""
    name, ids = key(cells.names[k]), list(compress(cells.text(k), keep))
    numbered = WHOLE_ID.fullmatch(name) and not cells.is_text(k) and not reading.columns
    doubtful = numbered or SUBJECT.fullmatch(name) or (is_id and not is_index(cells, k))
    if doubtful and len(set(ids)) < len(ids):
        counts = Counter(label for label in ids if not is_missing(label)).most_common(2)
        if len(counts) > 1 and counts[0][1] > 1:
            raise InputError(
                f"{column_name(k, cells.names)} has {counts[0][0]!r} in {counts[0][1]} rows. "
                "Give it a role: `cluster` if such rows are one unit, `strata` to compare within "
                "them, one of the `columns` if it is a feature, or else `exclude`."
            )


def _refuse_summaries(cells: Cells, features: list[int], reading: Reading) -> None:
    """The first row or the last few may sum up the rest, by their values or by their label."""
    rows = len(cells.lines)
    values = cells.numbers[:, features[: min(200, 1 + 50_000 // rows)]]
    counts = [doubts.summaries(values), rows * doubts.summaries(np.roll(values, -1, axis=0), 1)]
    first = [] if cells.place(reading.group) == 0 else cells.texts.get(0, [])
    if "subtotal" in "".join(first).lower():
        counts += [rows - k for k, label in enumerate(first) if label[:8].lower() == "subtotal"]
    for texts in cells.texts.values():
        ends = [k for k in {0, *range(rows)[-8:]} if _SUMMARY.fullmatch(texts[k])]
        more = [k for k in range(rows)[-8:] if _SUMMARIES.fullmatch(texts[k])]
        counts += [
            rows - k for k in ends + more * (len(ends + more) > 1) if texts.count(texts[k]) == 1
        ]
    if (count := max(counts)) and reading.footer != 0:
        skip = f"Skip it with `footer: {count + (reading.footer or 0)}`"
        skip = skip if count < min(rows, 9) else "Remove it"
        where, skip = ("column", "Name it under `exclude`") if reading.transpose else ("line", skip)
        fault = f"{where} {cells.lines[-count]} looks like a total, mean or other summary"
        raise InputError(f"{fault} of the rest. {skip}, or keep it with `footer: 0`.")
