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
    values: Floats, ids: Sequence[str] = (), names: Sequence[str] = ()
) -> Floats | str:
    """The table as a matrix of distances, of which one triangle may be blank; or why it is none."""
    if len(values) != values.shape[1]:
        return f"it is not square: its shape is {values.shape}"
    if len(values) < 3 or not values.any():
        return "it needs at least 3 rows that are not all alike"
    if len(set(ids)) == len(values) and set(ids) == set(names):
        values = values[:, np.argsort(names)[np.argsort(np.argsort(ids))]]
    if np.isnan(values).any():
        values = np.where(np.isnan(values), values.T, values)
        np.fill_diagonal(values, np.nan_to_num(values.diagonal()))
    if np.abs(values.diagonal()).max() >= 1e-7:
        return "its diagonal is not zero"
    if not (agree := np.isclose(values, values.T, 1e-6, 0, equal_nan=True)).all():
        row, column = np.argwhere(~agree)[0] + 1
        return f"it is not symmetric at row {row}, column {column}"
    distances = (values + values.T) / 2
    np.fill_diagonal(distances, 0)
    return distances


def resembles_distances(values: Floats, ids: Sequence[str], names: Sequence[str]) -> bool:
    """Whether a table is too like a matrix of distances or similarities to pass for points."""
    if not 2 < len(values) == values.shape[1] or not values.any():
        return False
    if np.allclose(values, values.T, 1e-6, 0, equal_nan=True):
        return True
    is_mirrored = len(set(ids)) == len(values) and set(ids) == set(names)
    return bool(np.all(values.diagonal() == 0) and (is_mirrored or np.mean(values > 0) > 0.66))
