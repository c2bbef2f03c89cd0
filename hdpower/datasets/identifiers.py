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

BY_POSITION = "To pair the rows by position, pass to_numpy() or, in a file, `exclude` the IDs."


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
    names = cells.names
    rows = len(cells.lines)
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

    def precedence(k: int) -> tuple[bool, ...]:
        """Bare numbers come last. Of the rest, the format's own IDs lead, then distinct ones."""
        repeats = len(set(cells.text(k))) < rows
        return is_index(cells, k), k != cells.id_column, repeats

    return sorted(sorted(found), key=precedence) if len(found) > 1 else list(found)


def are_ids(ours: Sequence[str], theirs: Sequence[str], we_count: bool, they_count: bool) -> bool:
    """Whether two tables' rows are matched by these labels, and not by position.

    Labels that only count the rows are IDs if the other table picks from them. A count from 0 must
    hold all of the other's, or it would pass for IDs that are off by one.
    """
    if not (ours and theirs) or (we_count and they_count):
        return False
    if not (we_count or they_count):
        return True
    count, other = (set(ours), set(theirs)) if we_count else (set(theirs), set(ours))
    return other <= count if "0" in count else bool(other & count)


def matching_rows(ours: Sequence[str], theirs: Sequence[str], name: str, advice: str) -> Integers:
    """The row of the table `name` that has each of our IDs, or −1."""
    counts = Counter(filter(None, theirs))
    if twice := [each for each in dict.fromkeys(ours) if counts[each] > 1]:
        raise InputError(f"{name} has several rows for the IDs {some(twice)}. {advice}")
    _refuse_respelt(ours, theirs)
    rows = {each: row for row, each in enumerate(theirs) if each}
    return np.array([rows.get(each, -1) for each in ours])


def metadata_rows(cells: Cells, own: int | None, meta: Cells, reading: Reading) -> Integers:
    """The row of the metadata for each row of the table, whose IDs are in `own`; or else −1."""
    ids, name = ([], "") if own is None else (cells.text(own), cells.names[own])
    named = [k for wanted in (reading.id, name) if (k := meta.place(wanted)) is not None]
    keys = [*named, *(id_columns(meta) or [0]), *filter(meta.is_text, meta.texts)]
    keys = named[:1] if reading.id and named else keys
    best = max(keys, key=lambda k: len(set(meta.text(k)).intersection(ids)))
    known = meta.text(best)
    matches = len(set(known).intersection(ids))
    if 2 * matches <= len(ids) and len(set(known).intersection(cells.names)) > matches + 1:
        raise InputError("the metadata's IDs name the columns, not the rows. Change `transpose`.")
    if meta.id_column is not None:
        is_their_index = best == meta.id_column and is_index(meta, best) and not named
        if own is None or is_index(cells, own) or not matches or is_their_index:
            return index_rows(cells, own, meta, "the metadata")
    if not ids:
        raise InputError("it has no IDs by which to join its metadata. Name their column as `id`.")
    rows = matching_rows(ids, known, "its metadata", "Keep one each.")
    lacking = [ids[row] for row in np.flatnonzero(rows < 0)]
    # pandas counts rows from 0, so its index would pass for IDs that are off by one.
    is_off_by_one = lacking[:1] == ["0"] and not name
    if lacking and (reading.missing != "drop" or not matches or is_off_by_one):
        fault = f"its metadata ({some(known, 3)}) has no row for the IDs {some(lacking)}"
        raise InputError(f"{fault}. Name the right column as `id`, or set `missing: drop`.")
    return rows


def index_rows(cells: Cells, own: int | None, other: Cells, name: str) -> Integers:
    """The row of a pandas object for each row of the table: by its index, or else by position."""
    assert other.id_column is not None
    theirs = other.text(other.id_column)
    they_count = counts_rows(other, other.id_column)
    index = own if cells.id_column is None else cells.id_column
    ours = [] if index is None else cells.text(index)
    if ours != theirs and own is not None and not they_count and {*cells.text(own)} <= {*theirs}:
        index = own
        ours = cells.text(own)
    we_count = counts_rows(cells, index)
    if ours == theirs or not are_ids(ours, theirs, we_count, they_count):
        if len(theirs) != len(cells.lines):
            raise InputError(f"it has {len(cells.lines)} rows, but {name} has {len(theirs)}.")
        return np.arange(len(theirs))
    if we_count or they_count:
        refuse_shuffled(ours, theirs)
    rows = matching_rows(ours, theirs, f"the index of {name}", BY_POSITION)
    if lacking := [ours[row] for row in np.flatnonzero(rows < 0)]:
        raise InputError(f"the index of {name} lacks the IDs {some(lacking)}. {BY_POSITION}")
    return rows


def refuse_shuffled(ours: Sequence[str], theirs: Sequence[str]) -> None:
    """Stop if pandas's count of the rows comes in two orders: one may be shuffled on purpose."""
    if "0" in ours and ours != theirs and set(ours) == set(theirs):
        fault = "the data have one index in two orders. To match them, use sort_index()"
        raise InputError(f"{fault}. {BY_POSITION}")


def refuse_shifted(count: Sequence[str], other: Sequence[str]) -> None:
    """Stop at indexes like 0 to 38 and 1 to 39, which dropna() leaves, but so does a new count."""
    start = count.index(other[0]) if other[0] in count else 0
    if 0 < start < len(count) / 2 and other[:-start] == count[start:]:
        fault = f"one index starts at 0, and the other at {start}. To match them, use align()"
        raise InputError(f"{fault}. {BY_POSITION}")


def _refuse_respelt(ours: Sequence[str], theirs: Sequence[str]) -> None:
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
