"""The cells of BIOM tables, QIIME 2 artifacts and AnnData, which all know their own layout."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from hdpower.errors import InputError, quote, suggest
from hdpower.files.cells import Cells, FeatureMatrix, lineage, spelt
from hdpower.files.choices import Reading
from hdpower.files.delimited import text_cells
from hdpower.files.frames import frame_cells


def biom_cells(table: Any, rank: str) -> Cells:
    """The samples of a `biom.Table`, with their metadata. For a rank, features are lineages."""
    import pandas as pd

    names = list(map(spelt, table.ids(axis="observation")))
    taxonomy = [each.get("taxonomy") for each in table.metadata(axis="observation") or ()]
    if rank and any(taxonomy):
        names = list(map(lineage, taxonomy))
    matrix = FeatureMatrix(names, table.matrix_data.T.tocsr(), read_counts=True)
    return _annotated(pd.DataFrame(list(map(dict, table.metadata() or ())), table.ids()), matrix)


def biom_file_cells(path: Path, rank: str) -> Cells:
    """The samples of a BIOM file, in JSON or HDF5."""
    import biom

    return biom_cells(biom.load_table(str(path)), rank)


def qza_cells(path: Path, rank: str) -> Cells:
    """The feature table or the distance matrix that a QIIME 2 artifact holds as UUID/data/FILE."""
    with zipfile.ZipFile(path) as archive:
        paths = map(PurePosixPath, archive.namelist())
        members = {member.name: str(member) for member in paths if member.parts[1:-1] == ("data",)}
        if member := members.get("distance-matrix.tsv"):
            reading = Reading(header=True, decimal="point")
            return text_cells(archive.read(member), reading, "\t")
        if member := members.get("feature-table.biom"):
            import biom
            import h5py

            with h5py.File(io.BytesIO(archive.read(member))) as file:
                return biom_cells(biom.Table.from_hdf5(file), rank)
    held = quote(", ".join(members)) if members else "no data"
    raise InputError(f"it holds {held}, not a feature table or a distance matrix.")


def anndata_cells(data: Any, layer: str) -> Cells:
    """The observations of an AnnData object, with one of its layers as their features."""
    layers = {"X": data.X, **data.layers, **data.obsm}
    if data.raw is not None:
        layers["raw"] = data.raw.X
    values = _chosen(layers, layer)
    names = (data.raw if layer == "raw" else data).var_names
    return _layer_cells(data.obs, values, None if layer in data.obsm else names, layer)


def h5ad_cells(path: Path, layer: str) -> Cells:
    """The cells of an .h5ad file. Its layer stays on disk until the rows are picked."""
    import h5py
    from anndata.io import read_elem, sparse_dataset

    file = h5py.File(path)  # It closes when nothing in it is in use.
    obsm = file.get("obsm", {})
    values = _chosen(
        {"X": file.get("X"), **file.get("layers", {}), **obsm, "raw": file.get("raw/X")}, layer
    )
    if isinstance(values, h5py.Group):
        is_frame = values.attrs.get("encoding-type") == "dataframe"
        values = read_elem(values) if is_frame else sparse_dataset(values)
    names = read_elem(file["raw/var" if layer == "raw" else "var"]).index
    return _layer_cells(read_elem(file["obs"]), values, None if layer in obsm else names, layer)


def _chosen(layers: Mapping[str, Any], layer: str) -> Any:
    held = {name: values for name, values in layers.items() if name and values is not None}
    if (name := layer or "X") not in held:
        raise InputError(f"it has no `layer` {quote(name)}. {suggest(name, held)}")
    return held[name]


def _layer_cells(obs: Any, values: Any, names: Any, layer: str) -> Cells:
    if hasattr(values, "columns"):
        names = values.columns
        values = values.to_numpy()
    if len(values.shape) != 2 or np.dtype(values.dtype).kind not in "biuf":
        raise InputError(f"its `layer` {quote(layer or 'X')} is not a table of numbers.")
    if names is None:
        names = [f"{layer}_{k + 1}" for k in range(values.shape[1])]
    return _annotated(obs, FeatureMatrix(list(map(spelt, names)), values))


def _annotated(obs: Any, matrix: FeatureMatrix) -> Cells:
    """A matrix with a frame of everything else about its rows, indexed by their IDs."""
    return replace(frame_cells(obs.rename_axis(obs.index.name or "ID")), matrix=matrix)
