"""Columns that name subjects, cages or sites, found by evidence and not by their names.

Let G be the Gram matrix of the model's residuals. The likeness of a column's sets of rows is ΣG_ij
over the pairs i ≠ j within a set, and is compared with its values when rows are permuted within
their cells of the design.

A set that spans the groups is a level of a factor, such as sex, or else a number that is used again
in each group. With H the projection on what is tested, it adds ΣH_ij G_ij to the statistic. For a
factor that is nothing, since its pairs between groups cancel those within them. So such a column
must show both: that its pairs within groups are alike, and that the others do not cancel them.
"""

import math
from collections import Counter
from collections.abc import Sequence
from enum import Enum

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.datasets.dataset import Column, Dataset
from hdpower.files.cells import is_missing

_MOST_ROWS = 240  # that are examined for one column
_MOST_IN_A_CELL = 12  # of one set
_CANCELLING_LEVEL = 0.2  # It is lax, since a factor's own effect makes that test conservative.


class _Layout(Enum):
    """How a column's sets lie, with the chance of a false stop that such columns share."""

    NESTED = 0.012
    RENUMBERED = 0.006
    CROSSED = 0.001


def subject_columns(datasets: Sequence[Dataset]) -> list[str]:
    """The unused columns of the first data set whose sets are too alike in every data set."""
    x = datasets[0]
    stated = {*x.reading.stated, x.reading.cluster}
    unused = [name for name in x.obs if name not in stated]
    if not unused or x.paired:
        return []
    if clusters := x.clusters:  # They may have cages in turn. One row stands for each.
        unused = [name for name in unused if clusters.is_nested_in(x.obs[name])]
        datasets = [each.take(np.unique(clusters.codes, return_index=True)[1]) for each in datasets]
        x = datasets[0]
    columns = {name: _without_blanks(x.obs[name]) for name in unused}
    layouts = {name: _layout(column, x) for name, column in columns.items()}
    counts = Counter(layouts.values())
    for layout in _Layout:
        level = layout.value / max(counts[layout], 1)
        names = [name for name in columns if layouts[name] is layout]
        for each in datasets:
            names = [name for name in names if _are_alike(each, x, columns[name], layout, level)]
        if names:
            return names
    return []


def _tested(design: Dataset) -> list[Column]:
    """The groups, or the variables of a formula."""
    groups = [Column(design.groups.labels)] if design.groups and design.groups.levels[1:] else []
    return groups + [design.obs[name] for name in design.reading.variables]


def _layout(column: Column, design: Dataset) -> _Layout | None:
    """How a column's sets lie among the groups, unless they are too few or too small to judge."""
    sizes = np.bincount(column.codes)
    tested = _tested(design)
    if np.sum(sizes > 1) < (2 if tested else 6) or 2 * np.sum(sizes == 1) > len(design):
        return None
    if within := [each for each in tested if column.is_nested_in(each)]:
        return _Layout.NESTED if any(len(each.levels) < len(sizes) for each in within) else None
    if len(sizes) <= 2:
        return None
    # Numbers that start again in each group have sets of one size, as cages do.
    parts = np.unique(column.codes * len(design) + design.cells, return_counts=True)[1]
    is_even = parts.min() > 1 and parts.var() < parts.mean() / 5
    return _Layout.RENUMBERED if is_even else _Layout.CROSSED


def _without_blanks(column: Column) -> Column:
    """The column, with a label of its own for each row that has none."""
    blanks = set(filter(is_missing, column.levels))
    if not blanks:
        return column
    return Column.of(f"\0{k}" if a in blanks else a for k, a in enumerate(column.labels))


def _are_alike(data: Dataset, design: Dataset, sets: Column, layout: _Layout, level: float) -> bool:
    """Whether a permutation test at this level finds the rows of each set alike."""
    rng = np.random.default_rng(0)
    rows = _examined_rows(sets.codes, design.cells, rng)
    cells = design.cells[rows]
    numeric = [column for column in design.covariates if column.numbers is not None]
    model = np.column_stack([cells[:, None] == np.unique(cells), *_columns(numeric, rows)])
    residual = np.eye(len(rows)) - _projection(model)
    gram = residual @ _gram(data, rows) @ residual
    # A few outlying rows would hide what the others share.
    norms = np.sqrt(gram.diagonal().clip(1e-300))
    shrinkage = np.minimum(1, 2 * np.quantile(norms, 0.6) / norms)
    gram *= np.outer(shrinkage, shrinkage)
    first, second = np.nonzero(np.tril(sets.codes[rows, None] == sets.codes[rows], -1))

    def is_significant(weights: Floats, level: float) -> bool:
        rounding = 1e-9 * gram.trace() * np.abs(weights).max(initial=0)
        observed = gram[first, second] @ weights - rounding
        permutations = max(2000, math.ceil(3 / level))
        reaching = 1
        for _ in range(math.ceil(permutations / 50)):
            order = np.argsort(cells + rng.random((50, len(rows))), axis=1)
            reaching += int(np.sum(gram[order[:, first], order[:, second]] @ weights >= observed))
            if reaching > level * permutations:
                return False
        return True

    if layout is _Layout.NESTED or not (tested := _tested(design)):
        return is_significant(np.ones(len(first)), level)
    columns = np.column_stack(_columns(tested, rows))
    hat = _projection(columns - columns.mean(axis=0))[first, second]
    if layout is _Layout.CROSSED:
        return is_significant(hat, level)
    return is_significant(hat.clip(0), level) and is_significant(hat, _CANCELLING_LEVEL)


def _examined_rows(sets: Integers, cells: Integers, rng: np.random.Generator) -> Integers:
    """A few rows of each of many sets, in the order of their cells."""
    rows = rng.permutation(len(sets))
    rows = rows[_ranks(sets[rows] * (cells.max() + 1) + cells[rows]) < _MOST_IN_A_CELL]
    # Sets are taken four of a cell at a time, so that each has others to be compared with.
    homes = cells[np.unique(sets, return_index=True)[1]]
    turns = _ranks(homes) // 4
    rows = rows[np.lexsort((sets[rows], homes[sets[rows]], turns[sets[rows]]))][:_MOST_ROWS]
    return rows[np.argsort(cells[rows], kind="stable")]


def _ranks(codes: Integers) -> Integers:
    """How many earlier places have the same code."""
    order = np.argsort(codes, kind="stable")
    ranks = np.empty(len(codes), int)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks


def _gram(dataset: Dataset, rows: Integers) -> Floats:
    if dataset.distances:
        return np.asarray(dataset.values[np.ix_(rows, rows)] ** 2 / -2)
    points = dataset.values[rows]
    points -= points.mean(axis=0)
    return np.asarray(points @ points.T)


def _columns(variables: Sequence[Column], rows: Integers) -> list[Floats]:
    """Each variable in these rows: as standardised numbers, or as indicators of its labels."""
    found = []
    for variable in variables:
        if variable.numbers is None:
            found.append(1.0 * (variable.codes[rows, None] == np.unique(variable.codes[rows])))
        else:
            numbers = variable.numbers[rows]
            found.append((numbers - numbers.mean()) / (numbers.std() or 1))
    return found


def _projection(columns: Floats) -> Floats:
    projection: Floats = columns @ np.linalg.pinv(columns, 1e-10)
    return projection
