"""Which columns of a table are its features, and whether they are points or distances."""

from collections.abc import Sequence

import numpy as np

from hdpower.arrays import Floats
from hdpower.datasets.lineages import taxa_among
from hdpower.errors import InputError
from hdpower.files.cells import Cells, FeatureMatrix, find_column, places_of
from hdpower.files.choices import Reading


def feature_columns(cells: Cells, ids: list[int], own: int | None, reading: Reading) -> list[int]:
    """The places of the listed columns or else, of all that hold numbers and have no other role."""
    names = cells.matrix.names if cells.matrix else cells.names
    listed = [find_column(name, names, len(names)) for name in reading.columns]
    if len(set(listed)) < len(listed):
        raise InputError("a column is listed more than once under `columns`.")
    stated = reading.exclude if cells.matrix else reading.stated
    others: set[int | None] = {k for name in stated for k in places_of(name, names)[:1]}
    if listed:
        return [k for k in listed if k not in others]
    if not cells.matrix:
        others |= {own, *ids, *cells.categorical, *filter(cells.is_text, cells.texts)}
        # The last column of a triangle of distances may be empty.
        row_names = () if own is None or len(names) <= len(cells.lines) else cells.text(own)
        blank = np.flatnonzero(np.isnan(cells.numbers[0])).tolist()
        others |= {k for k in blank if cells.is_empty(k) and (names[k] or None) not in row_names}
    return [k for k in taxa_among(names) or range(len(names)) if k not in others]


def feature_matrix(cells: Cells, places: list[int]) -> FeatureMatrix:
    """These columns of a table's cells, without a copy if they lie side by side."""
    first = places[0] if places else 0
    run = slice(first, first + len(places))
    values = cells.numbers[:, run if places == list(range(run.start, run.stop)) else places]
    return FeatureMatrix([cells.names[k] for k in places], values)


def as_distances(
    matrix: FeatureMatrix, ids: Sequence[str], is_required: bool, is_table: bool
) -> FeatureMatrix:
    """The matrix as distances if it holds them, with any blank triangle filled in.

    Otherwise it holds points, unless distances are required, or it is a table that resembles them.
    """
    values = matrix.data
    is_square = len(values) == values.shape[1]
    is_mirrored = is_square and len(set(ids)) == len(values) and set(ids) == set(matrix.names)
    if is_mirrored:
        values = values[:, np.argsort(matrix.names)[np.argsort(np.argsort(ids))]]
    if is_square and np.isnan(values).any():
        values = np.where(np.isnan(values), values.T, values)
        np.fill_diagonal(values, np.nan_to_num(values.diagonal()))
    if not (flaw := _flaw(values)):
        distances = (values + values.T) / 2
        np.fill_diagonal(distances, 0)
        return FeatureMatrix(matrix.names, distances, distances=True)
    if is_required:
        raise InputError(f"it must be a distance matrix, but {flaw}.")
    if is_table and is_square and len(values) > 2 and values.any():
        is_symmetric = np.allclose(values, values.T, 1e-6, 0, equal_nan=True)
        is_hollow = not values.diagonal().any() and (is_mirrored or np.mean(values > 0) > 0.66)
        if is_symmetric or is_hollow:
            raise InputError(
                f"it looks like a distance matrix, but {flaw}. If not, list `columns`."
            )
    return matrix


def _flaw(values: Floats) -> str:
    """Why a table is no matrix of distances, or else nothing."""
    if len(values) != values.shape[1]:
        return f"it is not square: its shape is {values.shape}"
    if len(values) < 3 or not values.any():
        return "it needs at least 3 rows that are not all alike"
    if np.abs(values.diagonal()).max() >= 1e-7:
        return "its diagonal is not zero"
    if not (agree := np.isclose(values, values.T, 1e-6, 0, equal_nan=True)).all():
        row, column = np.argwhere(~agree)[0] + 1
        return f"it is not symmetric at row {row}, column {column}"
    return ""
