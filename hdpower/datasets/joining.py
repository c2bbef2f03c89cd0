"""Two data sets brought together: rows by their IDs, and columns by their names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.datasets.dataset import Column, Dataset
from hdpower.datasets.identifiers import BY_POSITION, are_ids, matching_rows
from hdpower.errors import InputError, some
from hdpower.files.cells import key

SAMPLE = "the sample"
"""The column of a pooled data set that says which sample a row is from."""


def pool(x: Dataset, y: Dataset, paired: bool = False) -> Dataset:
    """The rows of x and then those of y, as two groups. If `paired`, they match row for row.

    >>> pool(Dataset("x", np.zeros((1, 3))), Dataset("y", np.ones((2, 3)))).groups.codes.tolist()
    [0, 1, 1]
    """
    if x.distances and y.distances:
        raise InputError(
            f"{x.source} and {y.source} are distance matrices, which leave the distances between "
            "the groups unknown. Give one matrix of all rows to the k-sample test, with --group."
        )
    if x.distances or y.distances:
        raise InputError(
            f"{x.source if x.distances else y.source} is a distance matrix. Use the k-sample test "
            "or, if it holds points, name a metric (in Python) or list its columns."
        )
    obs = {}
    if paired and x.clusters is None:  # Clusters are matched by their names instead.
        x, y = _matched(x, y)
    if x.obs or y.obs:
        for name in (x.reading.strata, x.reading.cluster, *x.reading.adjust):
            if (name in x.obs) != (name in y.obs):
                raise InputError(f"both {x.source} and {y.source} need the column {name!r}.")
        theirs = {key(name): column for name, column in y.obs.items()} | dict(y.obs)
        for name, column in x.obs.items():
            if other := theirs.get(name) or theirs.get(key(name)):
                obs[name] = _stacked(column, other)
    obs[SAMPLE] = Column(np.array(["x", "y"], object).repeat([len(x), len(y)]))
    return Dataset(
        f"{x.source} and {y.source}",
        np.concatenate([x.values, _in_order_of(x, y)]),
        x.features or y.features,
        x.ids + y.ids if x.ids and y.ids else (),
        obs,
        replace(x.reading, group=SAMPLE),
        categories=tuple(name for name in x.categories if name in obs),
        may_hold_codes=x.may_hold_codes and not y.reading.columns,
        read_counts=x.read_counts or y.read_counts,
        parts=(x, y),
        paired=paired,
    )


def pair(x: Dataset, y: Dataset) -> tuple[Dataset, Dataset]:
    """Both, with row i of one belonging to row i of the other. x gets the other columns of both."""
    x, y = _matched(x, y)
    for name in (x.reading.strata, x.reading.cluster):
        if name in x.obs and name in y.obs and any(x.obs[name].labels != y.obs[name].labels):
            raise InputError(f"paired rows of {x.source} and {y.source} differ in {name!r}.")
    return replace(x, obs={**y.obs, **x.obs}) if y.obs else x, y


def _stacked(first: Column, second: Column) -> Column:
    labels = np.concatenate([first.labels, second.labels])
    if first.numbers is None or second.numbers is None:
        return Column(labels)
    return Column(labels, np.concatenate([first.numbers, second.numbers]))


def _matched(x: Dataset, y: Dataset) -> tuple[Dataset, Dataset]:
    """The rows that have partners, in the order of x. The summary of y says how they were found."""
    if x.positions is None and y.positions is None and len(x) == len(y):
        return x, y
    drop = x.reading.missing == "drop" or bool(x.reading.where)
    by_id = are_ids(x.ids, y.ids, x.numbered, y.numbered)
    ours, theirs = (_by_id if by_id else _by_position)(x, y, drop)
    line = f"{len(ours):,} paired by {'ID' if by_id else 'position'}"
    if left := len(x) + len(y) - 2 * len(ours):
        line += f", and {left:,} left without a partner"
    return x.take(ours), replace(y.take(theirs), summary={**y.summary, "rows": line})


def _by_id(x: Dataset, y: Dataset, drop: bool) -> tuple[Integers, Integers]:
    if x.ids == y.ids:
        return np.arange(len(x)), np.arange(len(y))
    partners = matching_rows(x.ids, y.ids, y.source, BY_POSITION)
    matching_rows(y.ids, x.ids, x.source, BY_POSITION)  # Nor may x repeat an ID of y.
    ours = np.flatnonzero(partners >= 0)
    if len(ours) and (drop or len(ours) == len(x) == len(y)):
        return ours, partners[ours]
    advice = "Leave them out with `missing: drop` (--missing drop), or name the right `id` (--id)."
    if not len(ours) and (set(x.ids) & set(y.features) or set(y.ids) & set(x.features)):
        advice = "They name the other's columns: use --transpose, or --y-transpose yes or no."
    elif not len(ours) and x.features and x.features == y.features:
        advice += " If the observations are the columns, add --transpose."
    raise InputError(f"the IDs do not match: {_only(x, x.ids, y, y.ids)}. {advice} {BY_POSITION}")


def _by_position(x: Dataset, y: Dataset, drop: bool) -> tuple[Integers, Integers]:
    """A dropped row keeps its place, and so does an empty line where both files have some."""
    ours, theirs = (np.ones(len(a)) if a.positions is None else a.positions for a in (x, y))
    if max(ours.min(), theirs.min()) >= 0 and np.sum(ours >= 0) == np.sum(theirs >= 0):
        ours, theirs = ours[ours >= 0], theirs[theirs >= 0]
    if len(ours) != len(theirs):
        counts = f"{x.source} has {len(ours)} and {y.source} has {len(theirs)}"
        raise InputError(f"the rows must be paired, but {counts}.")
    both = (ours > 0) & (theirs > 0)
    if not both.any() or (not drop and np.any(ours != theirs)):
        raise InputError(
            f"{x.source} and {y.source} lack values in different rows, such as row "
            f"{np.argmax(ours != theirs) + 1}. Leave out those pairs with --missing drop."
        )
    return np.flatnonzero(both[ours > 0]), np.flatnonzero(both[theirs > 0])


def _only(x: Dataset, ours: Sequence[str], y: Dataset, theirs: Sequence[str]) -> str:
    """In words, the names that each has and the other lacks."""
    sentences = []
    for each, own, other in ((x, ours, set(theirs)), (y, theirs, set(ours))):
        if alone := [name for name in own if name not in other or not name]:
            sentences.append(f"only {each.source} has {some(alone)}")
    return "; ".join(sentences)


def _in_order_of(x: Dataset, y: Dataset) -> Floats:
    """The values of y, with its columns in the order of x's. Listed ones may differ in name."""
    ours, theirs = (list(map(key, each.features)) for each in (x, y))
    places = {name: place for place, name in enumerate(theirs)}
    if ours != theirs and sorted(ours) == sorted(places) and len(places) == len(theirs):
        return y.values[:, [places[name] for name in ours]]
    is_listed = x.reading.columns or y.reading.columns
    must_agree = _are_names(ours) and _are_names(theirs) and len(ours) + len(theirs) > 2
    if ours != theirs and must_agree and not is_listed:
        advice = "Rename or --exclude some, or pair them with --y-columns or to_numpy()."
        if x.ids and set(x.ids) == set(y.ids) and not x.numbered:
            advice += " If the observations are the columns, add --transpose."
        only = _only(x, ours, y, theirs) or "a name is repeated"
        raise InputError(f"both samples need the same columns, but {only}. {advice}")
    if x.values.shape[1] != y.values.shape[1]:
        raise InputError(
            f"both samples need the same columns, but {x.source} has {x.values.shape[1]} "
            f"and {y.source} has {y.values.shape[1]}."
        )
    return y.values


def _are_names(names: list[str]) -> bool:
    """Whether columns have names, and not just pandas's 0, 1, 2."""
    return names != [str(k) for k in range(len(names))]
