"""Columns that name subjects, cages or sites, found by evidence and not by their names.

Let G be the Gram matrix of the model's residuals, and H the projection on what is tested. Sets of
rows add Σ H_ij G_ij to the statistic, over the pairs i ≠ j within a set. That sum is compared with
its values when rows are permuted within their cells of the design. A factor that is crossed with
the groups, such as sex, adds nothing: its pairs between groups cancel those within them.
"""

import math
from collections.abc import Sequence

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.datasets.dataset import Column, Dataset
from hdpower.files.cells import is_missing

# The chance of stopping independent rows. The columns that are laid out like cages share the first.
_LIKELY_LEVEL = 0.01
_OTHER_LEVEL = 0.002
_MOST_ROWS = 240  # that are examined for one column
_MOST_IN_A_CELL = 12  # of one set

type _Candidate = tuple[str, Column, list[Column]]  # a name, its sets, and the factors they cross


def subject_columns(datasets: Sequence[Dataset]) -> list[str]:
    """The unused columns of the first data set whose sets are too alike in every data set."""
    x = datasets[0]
    stated = {*x.reading.stated, x.reading.cluster}
    unused = [name for name in x.obs if name not in stated]
    if not unused or x.reading.independent or x.paired:
        return []
    if clusters := x.clusters:  # They may have cages in turn. One row stands for each.
        unused = [name for name in unused if clusters.is_nested_in(x.obs[name])]
        datasets = [each.take(np.unique(clusters.codes, return_index=True)[1]) for each in datasets]
        x = datasets[0]
    tested = [Column(x.groups.labels)] if x.groups and len(x.groups.levels) > 1 else []
    tested += [x.obs[name] for name in x.reading.variables]
    likely: list[_Candidate] = []
    others: list[_Candidate] = []
    for name in unused:
        column = _without_blanks(x.obs[name])
        sizes = np.bincount(column.codes)
        if np.sum(sizes > 1) < (2 if tested else 6) or 2 * np.sum(sizes == 1) > len(x):
            continue
        within = [each for each in tested if column.is_nested_in(each)]
        if any(len(each.levels) < len(sizes) for each in within):
            likely.append((name, column, []))
        elif not within and len(sizes) > 2:
            # Numbers that start again in each group have sets of one size, as cages do.
            parts = np.unique(column.codes * len(x) + x.cells, return_counts=True)[1]
            is_even = parts.min() > 1 and parts.var() < parts.mean() / 5
            (likely if is_even else others).append((name, column, tested))
    for candidates, level in ((likely, _LIKELY_LEVEL), (others, _OTHER_LEVEL)):
        found = [
            name
            for name, sets, contrasts in candidates
            if all(
                _are_alike(each, x, sets, contrasts, level / len(candidates)) for each in datasets
            )
        ]
        if found:
            return found
    return []


def _without_blanks(column: Column) -> Column:
    """The column, with a label of its own for each row that has none."""
    blanks = set(filter(is_missing, column.levels))
    if not blanks:
        return column
    return Column.of(f"\0{k}" if a in blanks else a for k, a in enumerate(column.labels))


def _are_alike(
    data: Dataset, design: Dataset, sets: Column, contrasts: Sequence[Column], level: float
) -> bool:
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
    weights = np.minimum(1, 1.5 * np.quantile(norms, 0.6) / norms)
    gram *= np.outer(weights, weights)

    first, second = np.nonzero(np.tril(sets.codes[rows, None] == sets.codes[rows], -1))
    signs = np.ones(len(first))
    if contrasts:
        columns = np.column_stack(_columns(contrasts, rows))
        signs = _projection(columns - columns.mean(axis=0))[first, second]
    observed = gram[first, second] @ signs - 1e-9 * gram.trace() * np.abs(signs).max(initial=0)
    permutations = max(2000, math.ceil(3 / level))
    reaching = 1
    for _ in range(math.ceil(permutations / 50)):
        order = np.argsort(cells + rng.random((50, len(rows))), axis=1)
        reaching += int(np.sum(gram[order[:, first], order[:, second]] @ signs >= observed))
        if reaching > level * permutations:
            return False
    return True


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
