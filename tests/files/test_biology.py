"""QIIME 2, BIOM and AnnData files, and tables of lineages."""

import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import hdpower
from hdpower.datasets.loading import load
from hdpower.errors import InputError
from hdpower.files.choices import Reading

COUNTS = np.random.default_rng(0).poisson(np.geomspace(1, 900, 7), (12, 7)).astype(float)
IDS = [f"10317.{k:06}" for k in range(1, 13)]
OBS = pd.DataFrame({"arm": list("pqr") * 4, "age": np.arange(12) ** 2}, IDS)


def qza(name, content):
    with zipfile.ZipFile("t.qza", "w") as archive:
        archive.writestr("3a0b/metadata.yaml", "")
        archive.writestr(f"3a0b/data/{name}", content)
    return "t.qza"


@pytest.fixture
def bioms(folder):
    """One table as JSON and as HDF5."""
    biom, h5py = pytest.importorskip("biom"), pytest.importorskip("h5py")
    table = biom.Table(COUNTS.T, list("abcdefg"), IDS, sample_metadata=OBS.to_dict("records"))
    (folder / "json.biom").write_text(table.to_json("a test"))
    with h5py.File("hdf5.biom", "w") as file:
        table.to_hdf5(file, "a test")
    return table, "json.biom", "hdf5.biom"


def test_biom_tables_bring_their_metadata(folder, bioms):
    for data in (*bioms, qza("feature-table.biom", (folder / "hdf5.biom").read_bytes())):
        dataset = load(data, Reading(exclude=("g",)), group="arm", adjust="age")
        assert np.array_equal(dataset.values, COUNTS[:, :6]) and dataset.ids == tuple(IDS)
        assert np.array_equal(dataset.obs["age"].numbers, OBS.age)


def test_a_rank_comes_from_the_taxonomy_of_a_biom_table(folder):
    biom = pytest.importorskip("biom")
    taxa = [["Bacteria", "F", "A"], ["Bacteria", "F", "B"], ["Bacteria", "G"], ["Unassigned"]]
    table = biom.Table(COUNTS.T[:4], list("abcd"), IDS, [{"taxonomy": each} for each in taxa])
    text = table.to_tsv("taxonomy", "taxonomy", "; ".join)
    (folder / "t.tsv").write_text(text)
    for data in (table, "t.tsv"):
        dataset = load(data, Reading(rank="phylum", transpose=True))
        assert dataset.features == ("k__Bacteria;p__F", "k__Bacteria;p__G", "k__Unassigned")
        assert np.array_equal(dataset.values.T, [COUNTS.T[0] + COUNTS.T[1], *COUNTS.T[2:4]])
    assert load(table).features == tuple("abcd")


def test_a_biom_table_stops_under_any_metric_that_depends_on_totals(bioms):
    for options in ({}, {"metric": "manhattan"}, {"transform": "log1p"}):
        with pytest.raises(InputError, match="--totals proportions"):
            hdpower.k_sample_test("json.biom", "arm", "energy", **options)
    for options in ({"metric": "hellinger"}, {"totals": "keep"}):
        found = hdpower.k_sample_test("json.biom", "arm", "energy", rng=0, **options)
        assert tuple(found) == tuple(
            hdpower.k_sample_test(COUNTS, OBS.arm, "energy", rng=0, **options)
        )


def test_a_qza_of_distances_with_qiimes_metadata(folder):
    square = pd.DataFrame(cdist(COUNTS, COUNTS), IDS, IDS)
    lines = OBS[::-1].to_csv(sep="\t", index_label="sample name").splitlines(keepends=True)
    lines[1:1] = ["#q2:types\tcategorical\tcategorical\n", "#10317.000001\tq\t5\n"]
    (folder / "meta.tsv").write_text("".join(lines))
    path = qza("distance-matrix.tsv", square.to_csv(sep="\t"))
    dataset = load(path, metadata="meta.tsv", group="arm", adjust="age")
    assert dataset.distances and np.array_equal(dataset.values, square)
    assert dataset.groups.labels.tolist() == OBS.arm.tolist() and dataset.obs["age"].numbers is None
    with pytest.raises(InputError, match=r"holds 'tree\.nwk', not a feature table"):
        load(qza("tree.nwk", "(a,b);"))


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_anndata_gives_one_layer_of_the_picked_rows(folder, form):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(form(COUNTS), OBS.copy())
    data.raw = data
    data = data[:, :5].copy()
    data.layers["roots"] = form(COUNTS[:, :5] ** 0.5)
    data.obsm["X_pca"] = COUNTS[:, :2] - 1
    data.write_h5ad("t.h5ad")
    expected = {"": COUNTS[:, :5], "raw": COUNTS, "roots": COUNTS[:, :5] ** 0.5}
    expected["X_pca"] = data.obsm["X_pca"]
    for source in (data, "t.h5ad"):
        for layer, values in expected.items():
            dataset = load(source, Reading(group="arm", groups=("p", "r"), layer=layer))
            assert np.array_equal(dataset.values, values[OBS.arm != "q"])
        assert np.array_equal(load(source, Reading(columns=("3", "1"))).values, COUNTS[:, [3, 1]])
        with pytest.raises(InputError, match="Did you mean 'X_pca'"):
            load(source, Reading(layer="pca"))


@pytest.mark.parametrize("suffix", ["biom", "h5ad"])
@pytest.mark.parametrize(("version", "words"), [((3, 14), "to read it"), ((3, 15), "Under 3.14")])
def test_the_extra_is_named(folder, monkeypatch, suffix, version, words):
    (folder / f"t.{suffix}").touch()
    for name in ("biom", "h5py"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InputError, match=rf"{words}.*\[bio\]"), monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", version)
        load(f"t.{suffix}")


LEAVES = [
    "k__B|p__F|g__A|s__1",
    "k__B|p__F|g__A|s__2",
    "k__B|p__F|g__C|s__3",
    "k__B|p__G|g__D|s__4",
]


@pytest.mark.parametrize("every_rank", [True, False])
def test_lineages_have_one_rank(every_rank):
    leaves = pd.DataFrame(COUNTS[:, :4], columns=LEAVES)
    table = leaves.assign(UNCLASSIFIED=COUNTS[:, 4], days=COUNTS[:, 5])
    for parent in ["k__B", "k__B|p__F", "k__B|p__G", *dict.fromkeys(a[:14] for a in LEAVES)]:
        if every_rank:
            table[parent] = leaves.filter(like=parent).sum(axis=1)
    assert np.array_equal(load(table).values, COUNTS[:, :5])
    phyla = np.column_stack([COUNTS[:, :3].sum(axis=1), COUNTS[:, 3:5]])
    assert np.array_equal(np.sort(load(table, Reading(rank="phylum")).values), np.sort(phyla))
    with pytest.raises(InputError, match="Choose from: kingdom, phylum, genus, species"):
        load(table, Reading(rank="family"))
    with pytest.raises(InputError, match="named by lineage"):
        load(COUNTS, Reading(rank="genus"))
