"""The checks of a data set that hold wherever it came from, and whatever is asked of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hdpower.arrays import Bools
from hdpower.core.data import square
from hdpower.core.metric import METRICS
from hdpower.core.test import Test
from hdpower.datasets import likeness
from hdpower.datasets.codes import refuse_codes, with_possible_codes_aside
from hdpower.datasets.dataset import Dataset
from hdpower.datasets.subjects import subject_columns
from hdpower.errors import InputError, some
from hdpower.files.choices import blaming

_FEWEST_READS = 1000  # Cover classes and small images have lower totals.
_NEARLY_ALL = 0.95
_PROPORTIONS = "Set `totals: proportions`, or `totals: rarefy`."
_RAREFY = "Set `totals: rarefy`: deeper samples find more taxa, which proportions do not undo."
_DEPTH_ADVICE = {"braycurtis": _PROPORTIONS, "jaccard": _RAREFY, "aitchison": _RAREFY}


def check(
    test: Test, *datasets: Dataset, block: Any = None
) -> tuple[list[Dataset], tuple[str, ...]]:
    """The data as the test can take them, and notes on what may make its p-value mislead.

    Raises an InputError where the answer would be wrong unless the user states more.

    Parameters
    ----------
    test : the test that will be applied.
    *datasets : one data set, or the paired x and y of a test of independence.
    block : the length of the runs of rows that are units, if there are any.
    """
    metric = getattr(test, "metric", "")
    # Beside a test that takes covariates, y is a term of its model.
    y_metric = "" if test.takes_covariates else getattr(test, "y_metric", "") or metric
    metrics = [metric, y_metric][: len(datasets)]
    data, notes = _without_empty_rows(test, list(datasets), metrics)
    for each, name in zip(data, metrics, strict=True):
        _refuse_unmeasurable(each, name)
        refuse_codes(each)
    x = data[0]
    notes += _check_depths(x, test, metric)
    notes += _dominant_columns(data, test) + _pooling_notes(x, metric)
    if "gower" in metrics:
        if x.categories and test.alters_values:
            raise InputError("with labels, gower takes no `standardise`, `totals` or `transform`.")
        data = [_with_labels(a) if b == "gower" else a for a, b in zip(data, metrics, strict=True)]
    if block is None:
        _refuse_dependent_rows(data, test, metrics)
        if x.clusters is None and all(likeness.is_serial(each, x) for each in data):
            notes.append(
                "neighbouring rows are closer than chance. If they are in time order, the p-value "
                "is too small: make runs of rows the units with `block` (--block N). If they "
                "share a subject or a site, name it as a cluster or as strata."
            )
    return data, tuple(notes)


def left_out_notes(datasets: Sequence[Dataset]) -> tuple[str, ...]:
    """Notes on the columns that were left out, for callers who are not shown the roles."""
    return tuple(
        f"these columns of {table.source} were not tested: {some(table.left_out, 20)}. Text, "
        "dates, categories and IDs are no features. To choose the features, list `columns`."
        for dataset in datasets
        for table in dataset.parts or [dataset]
        if table.left_out
    )


def _without_empty_rows(
    test: Test, data: list[Dataset], metrics: Sequence[str]
) -> tuple[list[Dataset], list[str]]:
    """Leave out rows too shallow to rarefy and, under `missing: drop`, those with no total."""
    x = data[0]
    totals = test.normalisation.totals
    causes: dict[str, Bools] = {}
    if isinstance(totals, int) and not x.distances:
        causes[f"for a total below {totals:,}"] = test.normalisation.too_shallow(x.values)
    for each, metric in zip(data, metrics, strict=True):
        needs_a_total = metric in METRICS and METRICS[metric].needs_a_total
        needs_a_total |= each is x and totals != "keep"
        if needs_a_total and x.reading.missing == "drop" and not each.distances:
            causes[f"for holding only zeros in {each.source}"] = ~each.values.any(axis=1)
    if not (causes := {cause: rows for cause, rows in causes.items() if rows.any()}):
        return data, []
    lost = np.any(list(causes.values()), axis=0)
    if x.paired and x.clusters is None:
        lost |= np.roll(lost, len(x) // 2)
    kept = np.flatnonzero(~lost)
    if not len(kept) or (x.groups and len(x.groups.take(kept).levels) < len(x.groups.levels)):
        raise InputError(f"{x.source}: every row of a group would go, {next(iter(causes))}.")
    names = np.array(x.ids or [f"row {row + 1}" for row in range(len(x))])
    notes = [
        f"{rows.sum():,} of {len(x):,} rows were dropped {cause}: {some(names[rows].tolist(), 20)}."
        for cause, rows in causes.items()
    ]
    line = f"{lost.sum():,} of {len(x):,} rows, {' or '.join(causes)}"
    line = "; then ".join(filter(None, [x.summary.get("dropped"), line]))
    x = replace(x, summary={**x.summary, "dropped": line})
    return [each.take(kept) for each in (x, *data[1:])], notes


def _refuse_unmeasurable(dataset: Dataset, metric: str) -> None:
    """Name a row that the metric cannot take, by its place in its own table."""
    if dataset.distances and dataset.values.min() < 0:
        raise InputError(f"{dataset.source} holds a negative distance.")
    if dataset.distances or metric not in METRICS:
        return
    is_whole = sum(map(len, dataset.parts)) == len(dataset)
    for part in dataset.parts if is_whole else [dataset]:
        if METRICS[metric].needs_a_total and not (filled := part.values.any(axis=1)).all():
            raise InputError(
                f"{metric} is not defined for a row of zeros, such as row {filled.argmin() + 1} of "
                f"{part.source}. Leave out such rows with `missing: drop` (--missing drop)."
            )
        METRICS[metric].check(part.values, part.source)


def _check_depths(dataset: Dataset, test: Test, metric: str) -> list[str]:
    """Stop at read counts with unequal totals until `totals` is stated. Note if it will not do."""
    is_swayed = dataset.read_counts and metric not in ("hellinger", "cosine")
    if dataset.distances or not (metric in _DEPTH_ADVICE or is_swayed):
        return []
    values = dataset.values
    totals = values.sum(axis=1)
    if np.median(totals) < _FEWEST_READS or not np.ptp(totals) or np.any(values % 1):
        return []
    advice = _DEPTH_ADVICE.get(metric, _PROPORTIONS)
    if not test.totals:
        with blaming(dataset.source):
            raise InputError(
                f"its rows look like read counts, with totals from {totals.min():,.0f} to "
                f"{totals.max():,.0f}, and {metric or test.name} would take a difference in depth "
                f"for an effect. {advice} If the totals are real amounts, set `totals: keep`.",
                "totals",
            )
    if test.totals == "proportions" and advice == _RAREFY:
        return [f"{metric} may still take a difference in depth for an effect. {advice}"]
    return []


def _refuse_dependent_rows(data: Sequence[Dataset], test: Test, metrics: Sequence[str]) -> None:
    """Stop at rows that were entered twice, or that share a subject of which nothing was said."""
    x = data[0]
    if x.reading.independent:
        return
    settle = "If the rows are independent, set `cluster: none`."
    if x.clusters is None and (copies := likeness.copied_rows(data)):
        first, second = (x.ids[row] if x.ids else f"row {row + 1}" for row in copies[0])
        with blaming(x.source):
            raise InputError(
                f"{len(copies):,} rows are exact copies of others, as {second} is of {first}. They "
                f"add no evidence, but would shrink the p-value. Remove them. {settle}"
            )
    x = with_possible_codes_aside(x)
    if x.obs.keys() <= {*x.reading.stated}:
        return
    seen = [_as_seen(a, test, metric) for a, metric in zip([x, *data[1:]], metrics, strict=True)]
    if names := subject_columns(seen):
        name, column = names[0], x.obs[names[0]]
        advice = f"If they are one subject, cage or site, set `cluster` to {name!r}."
        if x.groups and not x.parts and not column.is_nested_in(x.groups):
            advice += f" If its values start again in each group, use '{x.reading.group}:{name}'."
        others = f" (or {some(names[1:])})" if names[1:] else ""
        with blaming(x.source):
            raise InputError(
                f"rows with the same {name!r}{others} are more alike than chance, so a test that "
                f"takes them as independent would give false alarms. {advice} If it is a "
                f"covariate, name it under `adjust`. {settle}",
                "cluster",
            )


def _as_seen(dataset: Dataset, test: Test, metric: str) -> Dataset:
    """Points whose Euclidean distances are near enough to the test's to tell which are alike."""
    values = dataset.values
    if dataset.distances:
        return dataset
    is_amounts = metric in METRICS and METRICS[metric].amounts
    if (is_amounts or test.normalisation.totals != "keep") and values.min() >= 0:
        values = np.sqrt(values / values.sum(axis=1, keepdims=True).clip(1e-300))
    elif test.standardise or metric == "gower":
        values = values / np.where((spreads := values.std(axis=0)) > 0, spreads, 1)
    return replace(dataset, values=values)


def _with_labels(dataset: Dataset) -> Dataset:
    """Gower's distances: the mean over columns of |x − y| / range or, for labels, of x ≠ y."""
    if not dataset.categories:
        return dataset
    rows, width = dataset.values.shape
    sums = np.zeros((rows, rows))
    if width:
        sums = width * square(METRICS["gower"].between(dataset.values), rows)
    obs = dict(dataset.obs)
    groups = dataset.groups
    for name in dataset.categories:
        column = obs[name]
        if not (groups and column.is_nested_in(groups)) or dataset.reading.columns:
            del obs[name]  # Labels that lie within groups may yet be cages.
        elif groups.is_nested_in(column) and not dataset.parts:
            with blaming(dataset.source):
                raise InputError(
                    f"{name!r} is a copy of the group's label. Name it under `exclude`."
                )
        sums += column.codes[:, None] != column.codes
    distances = sums / (width + len(dataset.categories))
    return replace(dataset, values=distances, distances=True, features=(), obs=obs, categories=())


def _dominant_columns(data: Sequence[Dataset], test: Test) -> list[str]:
    """A note on each column whose spread dwarfs the rest, under a metric that adds over columns."""
    needs = test.needs()
    if test.alters_values or needs.points or not needs.additive:
        return []
    notes = []
    for each in data:
        if each.distances or each.values.shape[1] < 2:
            continue
        ranges = np.ptp(each.values[:: 1 + len(each) // 16], axis=0)
        if ranges.max() ** 2 < 0.3 * (ranges @ ranges):  # a quick look first
            continue
        shares = each.values.std(axis=0) ** (1 if needs.metrics == {"manhattan"} else 2)
        if shares[place := int(shares.argmax())] > _NEARLY_ALL * shares.sum():
            name = repr(each.features[place]) if each.features else f"feature {place + 1}"
            notes.append(
                f"{name} of {each.source} carries nearly all of the distance, so the other columns "
                "hardly count. To weigh them equally, use `standardise` (--standardise)."
            )
    return notes


def _pooling_notes(dataset: Dataset, metric: str) -> list[str]:
    """Notes on what two samples share that their comparison ignores: labels, and IDs."""
    notes = []
    if dataset.parts and dataset.categories and metric != "gower":
        notes.append(
            f"the labels in {some(dataset.categories)} were not compared, so a change in them goes "
            "unseen. To compare them too, use `metric: gower` (--metric gower)."
        )
    if dataset.parts and dataset.ids and not (dataset.paired or dataset.strata or dataset.clusters):
        x, y = dataset.parts
        shared = len(set(x.ids) & set(y.ids))
        if not (x.numbered or y.numbered) and 2 * shared > len(x.ids):
            notes.append(
                f"{shared:,} IDs are in both samples. If they are the same subjects, add --paired. "
                "If they name features, add --transpose."
            )
    return notes
