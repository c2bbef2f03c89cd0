"""Which column identifies the rows, and which row of another table belongs to each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from hdpower.arrays import Integers
from hdpower.errors import InputError, some
from hdpower.files.cells import INDEX, Cells, column_name, key
from hdpower.files.choices import Reading

BY_POSITION = "To pair the rows by position, pass to_numpy()."


def is_index(cells: Cells, k: int) -> bool:
    """Whether a column holds numbers under no name, or under one that R or pandas made up."""
    return bool(INDEX.fullmatch(key(cells.names[k]))) and not np.isnan(cells.numbers[:, k]).all()


def counts_rows(cells: Cells, k: int | None) -> bool:
    """Whether a column is an index that counts from 0 or, as R saves one, from 1."""
    if k is None or not is_index(cells, k):
        return False
    numbers = cells.numbers[:, k]
    starts = (0,) if k == cells.id_column else (0, 1)
    return numbers[0] in starts and bool(np.all(np.diff(numbers.clip(-1, 1e15)) == 1))


def id_columns(cells: Cells, from_file: bool = True) -> list[int]:
    """The columns that identify rows, by their name or by coming first. The likeliest leads."""
    names, rows = cells.names, len(cells.lines)
    if names[:2] == ["label", "Group"] and "".join(names[2:3]).startswith("num"):  # mothur's
        return [1, 0, 2]
    found = set() if cells.id_column is None else {cells.id_column}
    if cells.matrix or len(names) - len(found) <= 1:
        return list(found)
    found |= {k for k in range(len(names)) if cells.is_named_as_id(k)}
    first = next((k for k in range(len(names) - 1) if names[k] or not cells.is_empty(k)), 0)
    is_count = from_file and rows >= 5 and counts_rows(cells, first)
    if is_count or (any(names) and not names[first]):
        found.add(first)
    if first in found and counts_rows(cells, first):
        first += 1
    if cells.is_text(first) and len(set(cells.text(first))) == rows:
        found.add(first)

    def doubts(k: int) -> tuple[bool, ...]:
        is_bare = is_index(cells, k)
        return is_bare, k != cells.id_column, len(set(cells.text(k))) < rows

    return sorted(sorted(found), key=doubts) if len(found) > 1 else list(found)


def metadata_rows(cells: Cells, own: int | None, meta: Cells, reading: Reading) -> Integers:
    """The row of the metadata for each row of the table, whose IDs are in `own`; or else −1."""
    ids, name = ([], "") if own is None else (cells.text(own), cells.names[own])
    named = [k for wanted in (reading.id, name) if (k := meta.place(wanted)) is not None]
    keys = [*named, *(id_columns(meta) or [0]), *filter(meta.is_text, meta.texts)]
    keys = named[:1] if reading.id and named else keys
    best = max(keys, key=lambda k: len(set(meta.text(k)).intersection(ids)))
    counts = Counter(filter(None, known := meta.text(best)))
    lacking = [each for each in ids if each not in counts]
    matches = len(ids) - len(lacking)
    if matches <= len(lacking) and len(counts.keys() & cells.names) > matches + 1:
        raise InputError("the metadata's IDs name the columns, not the rows. Change `transpose`.")
    if meta.id_column is not None and (own is None or is_index(cells, own) or not matches):
        return index_rows(cells, own, meta, "the metadata")
    if best == meta.id_column and is_index(meta, best) and not named:
        return index_rows(cells, own, meta, "the metadata")
    if not ids:
        raise InputError("it has no IDs by which to join its metadata. Name their column as `id`.")
    if twice := [each for each in ids if counts[each] > 1]:
        raise InputError(f"its metadata has several rows for the IDs {some(twice)}. Keep one each.")
    refuse_respelt(ids, known)
    # pandas counts rows from 0, so its index would pass for IDs that are off by one.
    is_off_by_one = lacking[:1] == ["0"] and not name
    if lacking and (reading.missing != "drop" or not matches or is_off_by_one):
        fault = f"its metadata ({some(known, 3)}) has no row for the IDs {some(lacking)}"
        raise InputError(f"{fault}. Name the right column as `id`, or set `missing: drop`.")
    rows = {each: row for row, each in enumerate(known) if each}
    return np.array([rows.get(each, -1) for each in ids])


def index_rows(cells: Cells, own: int | None, other: Cells, name: str) -> Integers:
    """The row of a pandas object for each row of the table: by its index, or else by position."""
    assert other.id_column is not None
    rows, theirs = len(cells.lines), other.text(other.id_column)
    is_count = counts_rows(other, other.id_column)
    index = own if cells.id_column is None else cells.id_column
    ours = [] if index is None else cells.text(index)
    if ours != theirs and own is not None and not is_count and {*cells.text(own)} <= {*theirs}:
        index, ours = own, cells.text(own)
    # Labels of a whole frame also serve some of its rows, if those kept their index.
    by_position = counts_rows(cells, index) or (is_count and len(theirs) <= rows)
    if ours in ([], theirs) or (by_position and not is_reordered(ours, theirs, name)):
        if len(theirs) != rows:
            raise InputError(f"it has {rows} rows, but {name} has {len(theirs)}.")
        return np.arange(rows)
    places = {each: row for row, each in enumerate(theirs)}
    if lacking := [each for each in ours if each not in places]:
        raise InputError(f"the index of {name} lacks the IDs {some(lacking)}. {BY_POSITION}")
    if len(places) < len(theirs):
        raise InputError(f"the index of {name} repeats an ID. {BY_POSITION}")
    return np.array([places[each] for each in ours])


def is_reordered(ours: Sequence[str], theirs: Sequence[str], name: str) -> bool:
    """Whether two indexes differ only in order. One from 0 may have been shuffled on purpose."""
    reordered = list(ours) != list(theirs) and set(ours) == set(theirs)
    if reordered and "0" in ours:
        fault = f"it and {name} have one index in two orders. To match them, use sort_index()"
        raise InputError(f"{fault}. {BY_POSITION}")
    return reordered


def refuse_respelt(ours: Sequence[str], theirs: Sequence[str]) -> None:
    """Stop at IDs that differ as 007 and 7 do after a spreadsheet, or 1-a and X1.a after R."""

    def loose(name: str) -> tuple[str, ...]:
        parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^X(?=\d)", "", name).casefold())
        return tuple(part.lstrip("0") for part in parts)

    unmatched = {loose(name): name for name in set(theirs).difference(ours)}
    for name in sorted(set(ours).difference(theirs)):
        if twin := unmatched.get(loose(name)):
            raise InputError(f"the IDs {name!r} and {twin!r} may be one. Spell IDs alike in both.")


def refuse_unnamed_ids(x: Cells, y: Cells, ours: Reading, theirs: Reading) -> None:
    """Stop if tables without IDs share a column that would pair them otherwise than their order."""
    indexes = [next((k for k in id_columns(a) if is_index(a, k)), None) for a in (x, y)]

    def places(cells: Cells, k: int, index: int | None) -> dict[str, object]:
        rows = range(len(cells.lines)) if index is None or None in indexes else cells.text(index)
        return dict(zip(cells.text(k), rows, strict=True))

    for (j, here), (k, there) in product(_distinct_columns(x), _distinct_columns(y)):
        is_stated = j in map(x.place, ours.columns + ours.exclude)
        is_stated |= k in map(y.place, theirs.columns + theirs.exclude)
        if is_stated or len(here & there) <= 0.8 * max(len(here), len(there)):
            continue
        rows = places(y, k, indexes[1])
        agree = all(rows.get(a, row) == row for a, row in places(x, j, indexes[0]).items())
        if not (agree and (x.is_text(j) or ours.columns or not any(x.names))):
            both = f"{column_name(j, x.names)} of one and {column_name(k, y.names)} of the other"
            advice = f"Say --id {j + 1} --y-id {k + 1}"
            if x.names[j] and x.names[j] == y.names[k]:
                advice = "Name it as `id`"
            raise InputError(f"{both} may hold IDs. {advice}, or use `exclude` or `columns`.")


def _distinct_columns(cells: Cells) -> Iterator[tuple[int, set[str]]]:
    """The columns of words or whole numbers that never repeat, with their values."""
    if len(cells.names) - (cells.id_column is not None) < 2:
        return
    for k in sorted({*range(len(cells.names))[:20], *cells.texts}):
        head = cells.numbers[:50, k]
        if np.any(head > np.floor(head)) or is_index(cells, k):
            continue
        fewest = 3 if cells.is_text(k) else 10  # A few numbers may agree by chance.
        if len(values := set(cells.text(k))) == len(cells.lines) >= fewest:
            yield k, values
