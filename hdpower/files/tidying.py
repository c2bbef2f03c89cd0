"""Leave one row for each observation: drop comments and footers, transpose, and find totals."""

import re
from dataclasses import replace

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError
from hdpower.files.cells import Cells, key, lineage
from hdpower.files.choices import Reading

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's #DIV/0!
_SUMMARY = re.compile(r"(?i)((grand|sub) ?)?totals?:?|sum|mean|average|median|std")
_NAME_OR_SUMMARY = re.compile(r"(?i)sd|count|min|max")  # One alone may be somebody's name.


def observations(cells: Cells, footer: int | None) -> Cells:
    """The rows of a file that are not empty, comments or its footer."""
    if cells.matrix:
        return cells
    first = cells.texts.get(0, [])
    marked = [row for row, cell in enumerate(first) if cell[:1] == "#" and _COMMENT.match(cell)]
    if types := [row for row in marked if first[row].lower() == "#q2:types"]:
        declared = {k for k, texts in cells.texts.items() if key(texts[types[0]]) == "categorical"}
        cells = replace(cells, categorical=cells.categorical | declared)
    skipped = np.array(np.isnan(cells.numbers).all(axis=1))
    for row in np.flatnonzero(skipped):
        text = "".join(texts[row] for texts in cells.texts.values())
        skipped[row] = not text or bool(_COMMENT.match(text))
    # As in QIIME, a # before an ID makes a comment. It does not in prose, or if most IDs have one.
    is_prose = marked and any(" " in cell for cell in first if cell[:1] != "#")
    if 2 * len(marked) < len(first) and (not is_prose or cells.is_named_as_id(0)):
        cells = replace(cells, comments=int(np.sum(~skipped[marked])))
        skipped[marked] = True
    rows = np.flatnonzero(~skipped)
    is_one_column = len(cells.names) == 1
    if is_one_column and len(rows):  # There, an empty line is a missing value.
        rows = np.setdiff1d(np.arange(rows[-1] + 1), marked)
    rows = rows[: max(len(rows) - (footer or 0), 0)]
    if not len(rows):
        raise InputError("it holds no rows of data.")
    return cells if len(rows) == len(skipped) else cells.take(rows)


def transposed(cells: Cells, reading: Reading) -> Cells:
    """The columns as rows. The first one of text names the features, and any others are unused."""
    names = cells.names
    lacking = np.isnan(cells.numbers)
    stated = set(map(key, reading.stated))
    heads = [k for k in cells.texts if cells.is_text(k) and lacking[:, k].mean() > 0.9]
    heads += [k for k in cells.texts if k < 2 and cells.is_named_as_id(k)]
    if cells.id_column is not None and not (heads and not cells.texts.get(cells.id_column)):
        heads.insert(0, cells.id_column)
    elif cells.is_named_as_id(0) or (any(names) and key(names[0]) in ("", key(reading.id))):
        heads.insert(0, 0)
    heads = [k for k in heads if not cells.is_empty(k)]
    if not heads and any(names) and _first_may_be_ids(cells.numbers):
        raise InputError(f"{names[0]!r} may number the features. If so, name it as `id`.")
    left_out = {*heads, *np.flatnonzero(lacking.all(axis=0)).tolist()}
    left_out |= {k for k, name in enumerate(names) if key(name) in stated}
    kept = [k for k in range(len(names)) if k not in left_out and k != cells.id_column]
    unused = sorted(left_out - {*heads[:1], cells.id_column})

    numbers = np.pad(cells.numbers[:, kept].T, [(0, 0), (1, len(unused))], constant_values=np.nan)
    texts = {0: [names[k] or str(k + 1) for k in kept]}
    for row in np.flatnonzero(lacking[:, kept].any(axis=1)).tolist():
        texts[row + 1] = [cells.cell(row, k) for k in kept]
    header = [names[0] if key(names[0]) in stated else "ID"]
    if reading.rank and (taxonomy := cells.place("taxonomy")) is not None:
        header += map(lineage, cells.text(taxonomy))
    else:
        header += cells.text(heads[0]) if heads else [""] * len(lacking)
    header += [names[k] for k in unused]
    return Cells(header, numbers, texts, np.array(kept) + 1, comments=cells.comments)


def _first_may_be_ids(numbers: Floats) -> bool:
    """Whether the first column's whole numbers never repeat, unlike those of the second."""
    distinct = [len(set(column.round())) == len(column) >= 10 for column in numbers.T[:2]]
    return distinct == [True, False] and bool(np.all(numbers[:, 0] == numbers[:, 0].round()))


def refuse_summaries(cells: Cells, features: list[int], reading: Reading) -> None:
    """Stop if the first row or the last few sum up the rest, by their values or by their label."""
    rows = len(cells.lines)
    values = cells.numbers[:, features[: min(200, 1 + 50_000 // rows)]]
    found = [rows - _last_summaries(values)]  # where summaries may start
    if _last_summaries(np.roll(values, -1, axis=0), most=1):
        found.append(0)
    if cells.place(reading.group) != 0:
        labels = enumerate(cells.texts.get(0, []))
        found += [row for row, label in labels if label[:8].lower() == "subtotal"]
    last = range(rows)[-8:]
    for texts in cells.texts.values():
        ends = [row for row in {0, *last} if _SUMMARY.fullmatch(texts[row])]
        doubtful = [row for row in last if _NAME_OR_SUMMARY.fullmatch(texts[row])]
        if len(ends + doubtful) > 1:
            ends += doubtful
        found += [row for row in ends if texts.count(texts[row]) == 1]
    if not (count := rows - min(found)) or reading.footer == 0:
        return
    where, advice = "line", "Remove it"
    if reading.transpose:
        where, advice = "column", "Name it under `exclude`"
    elif count < min(rows, 9):
        advice = f"Skip it with `footer: {count + (reading.footer or 0)}`"
    fault = f"{where} {cells.lines[-count]} looks like a total, mean or other summary of the rest"
    raise InputError(f"{fault}. {advice}, or keep it with `footer: 0`.")


@np.errstate(all="ignore")
def _last_summaries(values: Floats, most: int = 6) -> int:
    """How many of the last rows are sums, means, medians or SDs of the rest, beyond chance."""
    values = values[:, np.isfinite(values).mean(axis=0) > 0.7]
    for count in range(1, min(most, len(values) // 3) + 1) if values.size else ():
        rest = values[:-count]
        total = np.nansum(rest, 0)
        mean = np.nanmean(rest, 0)
        spread = np.nanstd(rest, 0)
        summaries = (total, mean, np.nanmedian(rest, 0), spread, np.nanstd(rest, 0, ddof=1))
        for row, value in ((row, value) for row in values[-count:] for value in summaries):
            places = np.argmax([*(row == row.round(k) for k in range(9)), row == row], axis=0)
            slack = 0.501 * 10.0**-places + (1e-3 * np.abs(total) if value is total else 0)
            if np.all(np.abs(row - value) <= slack):
                # An observation's chance to be as near: from its peers, or from a long-tailed law.
                shared = np.mean(np.abs(rest - value) <= slack, axis=0)
                near = slack / spread / (1 + ((value - mean) / spread) ** 4)
                if np.prod(np.where(shared > 0.3, 1, np.clip(near, shared, 1))) < 1e-4:
                    return count
    return 0
