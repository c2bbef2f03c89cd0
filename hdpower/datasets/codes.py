"""Columns of numbers that measure nothing: indexes, codes of subjects or groups, and totals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.datasets.dataset import Column, Dataset
from hdpower.errors import InputError
from hdpower.files.cells import column_name, spelt
from hdpower.files.choices import blaming

_CODE = "an index, a code or a date. If it numbers subjects, name it as `cluster`"
_ADVICE = "Leave it out with `exclude`, or list the features with `columns`."


def refuse_codes(dataset: Dataset) -> None:
    """Stop at the first feature that is no measurement, unless the features were listed."""
    if dataset.may_hold_codes and (found := next(_codes(dataset), None)):
        place, kind = found
        name = repr(dataset.features[place]) if dataset.features else f"feature {place + 1}"
        with blaming(dataset.source):
            raise InputError(f"{name} looks like {kind}. {_ADVICE}")


def with_possible_codes_aside(dataset: Dataset) -> Dataset:
    """The data set with features that may number plots or cages among its unused columns."""
    if not (dataset.may_hold_codes and dataset.features):
        return dataset
    values = dataset.values
    places = [k for k in _outer_whole_columns(values) if _chance_of_evenness(values[:, k]) < 0.1]
    if not 0 < len(places) < values.shape[1]:
        return dataset
    columns = {dataset.features[k]: Column.of(map(spelt, values[:, k].tolist())) for k in places}
    return replace(dataset, values=np.delete(values, places, 1), obs={**dataset.obs, **columns})


def _outer_whole_columns(values: Floats) -> list[int]:
    """The first and last columns of whole numbers. Among many counts, a code is at one end."""
    whole = np.flatnonzero(_are_whole(values[:200])).tolist()
    return sorted({*whole[:20], *whole[-20:]})


def _codes(dataset: Dataset) -> Iterator[tuple[int, str]]:
    values = dataset.values
    groups = dataset.groups.codes if dataset.groups else np.zeros(len(values), int)
    for place in _label_copies(values, groups):
        yield place, "a copy of the group's label"
    for place in _totals(values):
        yield place, "the total of the other features"
    ends = _outer_whole_columns(values)
    for part in (dataset, *dataset.parts):
        if part.features == dataset.features:
            even = [k for k in ends if _chance_of_evenness(part.values[:, k]) < 1e-3 / len(ends)]
            even = [k for k in even if np.ptp(part.values[:, k]) > 3]  # not yet mere tertiles
            if len(even) <= max(2, len(ends) / 2):  # Otherwise the features are ranks.
                yield from ((place, _CODE) for place in even)
    yield from ((place, _CODE) for place in ends if _splits_groups(values[:, place], groups))


def _are_whole(values: Floats) -> np.ndarray:
    return np.asarray((values == values.round()).all(axis=0))


def _chance_of_evenness(column: Floats) -> float:
    """The chance that a measurement would use the whole numbers of its range so evenly.

    An index has each once, and a code of subjects has each about as often. No law gives fewer
    ties than the uniform, so this is the lower tail of χ² for that, from its series' first terms.
    """
    counts = np.unique(column, return_counts=True)[1]
    room = float(np.ptp(column)) + 1
    rows = len(column)
    if len(counts) < 3 or room > 1e12:
        return 1.0
    half = (room * (float(counts @ counts) + 1) / rows - rows) / 2  # The 1 corrects for continuity.
    shape = (room - 1) / 2
    if not 0 < half < shape:
        return 1.0
    first = math.exp(min(shape * math.log(half) - half - math.lgamma(shape + 1), 0))
    return float(first / (1 - half / (shape + 1)))


def _splits_groups(column: Floats, groups: Integers) -> bool:
    """Whether the values divide every group into sets of a like size, as numbers of cages do."""
    _, firsts, sets, sizes = np.unique(
        column, return_index=True, return_inverse=True, return_counts=True
    )
    if not groups.any() or np.any(groups[firsts][sets] != groups):
        return False
    is_even = 2 * np.sum(sizes == 1) < len(sizes) <= len(column) / 2
    return bool(
        is_even and sizes.max() < 2 * sizes.mean() and np.bincount(groups[firsts]).min() > 1
    )


def _totals(values: Floats) -> list[int]:
    """The columns that are the sum of all the others, if those are at least three."""
    head = values[:20]
    if min(len(head), int(head.any(axis=0).sum())) <= 3:
        return []
    sums = head.sum(axis=1, keepdims=True)
    is_sum = (np.abs(2 * head - sums) <= 1e-3 * np.abs(sums)).all(axis=0)
    return np.flatnonzero(is_sum & head.any(axis=0)).tolist()


def _label_copies(values: Floats, groups: Integers) -> list[int]:
    """The columns that are constant in each group, unless most columns take only two values."""
    firsts = np.unique(groups, return_index=True)[1]
    few = values[:200, :200]
    is_binary = ((few == few.min(axis=0)) | (few == few.max(axis=0))).all(axis=0).mean() > 0.75
    if is_binary or len(firsts) < 2 or len(values) - len(firsts) < 4 + 2 * np.log2(values.shape[1]):
        return []
    typical = values[firsts]
    same = (values[:200] == typical[groups[:200]]).all(axis=0) & (np.ptp(typical, axis=0) > 0)
    return [int(k) for k in np.flatnonzero(same) if np.all(values[:, k] == typical[groups, k])]


@np.errstate(all="ignore")
def refuse_record_numbers(values: Floats, places: Sequence[int], names: Sequence[str]) -> None:
    """Stop at a file's column that may be a saved index, or is long like record numbers and dates.

    Salaries may look the same, so objects in memory, whose columns were chosen, are not asked.
    """
    head = values[:200]
    if len(places) < 2 or len(head) < 5:
        return
    whole = _are_whole(head)
    low = head.min(axis=0)
    high = head.max(axis=0)
    digits = np.log10(np.clip([low, high], 1, 1e30)) // 1
    odd = whole & (len(head) >= 8) & (low >= 1e4) & (digits[0] == digits[1])
    odd &= (head[:20] % 10).any(axis=0)
    # Among counts, a long number is odd only if it dwarfs the rest.
    odd &= ~odd.all() & ((whole.mean() < 0.9) | (low > 50 * high[~odd].max(initial=0)))
    steps = np.diff(head[:, 0])
    odd[0] |= whole[0] and np.all(steps == 1 if any(names) or len(head) < 10 else steps > 0)
    # Sample 1 of study 10317 may be called 10317.000001.
    odd[0] |= 1000 <= low[0] // 1 == high[0] // 1 and len(set(head[:, 0])) == len(head)
    if odd.any():
        raise InputError(
            f"{column_name(places[odd.argmax()], names)} looks like {_CODE}. {_ADVICE}"
        )
