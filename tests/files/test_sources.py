"""One table gives one data set from every source, and each format keeps what it knows."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

import hdpower
from hdpower.config.load import load_study
from hdpower.datasets.joining import pair, pool
from hdpower.datasets.loading import load, load_two
from hdpower.errors import InputError
from hdpower.files import formats
from hdpower.files.choices import Reading, Where

RNG = np.random.default_rng(0)
X = RNG.normal(size=(24, 3)).round(6)
TABLE = pd.DataFrame(X, columns=list("abc")).assign(arm=["p", "q"] * 12)
SQUARE = cdist(X, X)
ROWS = [[1, 0], [5, 1], [2, 1]]
FRAME = pd.DataFrame(ROWS, columns=["a", "b"])


def answer(call):
    """A result or else, the advice of the refusal, which follows the name of the source."""
    try:
        return call()
    except InputError as error:
        return str(error).rpartition(". ")[2]


CHANGES = {
    "nothing": lambda table: table,
    "ids": lambda table: table.assign(sample_id=np.arange(24) ** 2),
    "notes": lambda table: table.assign(note=["", "late", "5%", "ok", "a, b", "lost"] * 4),
    "a gap": lambda table: table.assign(b=table.b.mask(table.index == 3)),
    "a word": lambda table: table.assign(b=["lost", *map(str, table.b[1:])]),
    "no label": lambda table: table.assign(arm=["not collected"] * 2 + [*table.arm[2:]]),
    "a misspelt label": lambda table: table.assign(arm=["P", *table.arm[1:]]),
    "a repeated subject": lambda table: table.assign(subject=np.arange(24) % 12),
    "cages": lambda table: table.assign(
        box=[f"k{k % 6}" for k in range(24)], a=table.a + 9 * (np.arange(24) % 6)
    ),
    "a coded arm": lambda table: table.assign(code=[3, 8] * 12),
    "copies": lambda table: pd.concat(
        [table.join(table[[*"abc"]].pow(3).add_suffix("3"))[:12]] * 2
    ),
}


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=3,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(order=st.permutations(range(24)), missing=st.sampled_from(["refuse", "drop"]))
@pytest.mark.parametrize("change", CHANGES)
def test_one_table_has_one_answer_from_every_source(folder, change, order, missing):
    table = CHANGES[change](TABLE).iloc[order].reset_index(drop=True)
    table.to_csv("t.csv", index=False)
    table.to_excel("t.xlsx", index=False)
    table.to_parquet("t.parquet")

    def tested(data):
        result = hdpower.k_sample_test(data, "arm", "energy", missing=missing, rng=0)
        return round(result.statistic, 9), result.pvalue

    def planned(data):
        pilot = {"family": "pilot", "data": data, "group": "arm", "missing": missing}
        study = load_study({"alternative": pilot, "n": 10, "tests": ["energy"]})
        return held(study.rows[0].cell.family.dataset)

    def held(dataset):
        return dataset.features, dataset.values.round(9).tolist(), dataset.groups.labels.tolist()

    expected = answer(lambda: tested("t.csv"))
    for data in ("t.xlsx", "t.parquet", table):
        assert answer(lambda data=data: tested(data)) == expected
    for data in ("t.csv", table):
        found = answer(lambda data=data: planned(data))
        if isinstance(expected, tuple):
            assert found == held(load("t.csv", Reading(group="arm", missing=missing)))
        else:
            assert found.endswith(expected)


@pytest.mark.parametrize(
    "column",
    [TABLE.a.astype(str) + " mg", TABLE.a.astype("category"), pd.Timestamp("2024-01-05")],
    ids=["units", "categories", "dates"],
)
def test_python_names_the_columns_that_it_leaves_out(column):
    table = TABLE.assign(a=column, sample_id=np.arange(24) ** 2)
    with pytest.warns(hdpower.errors.DataWarning, match="of x were not tested: a, sample_id"):
        hdpower.k_sample_test(table, "arm", permutations=99)
    notes = hdpower.two_sample_test(table[:12], table[12:], permutations=99).notes
    assert sum("were not tested: a, arm, sample_id" in note for note in notes) == 2
    assert not hdpower.k_sample_test(table, "arm", columns=["b", "c"], permutations=99).notes


def test_numbers_held_as_text_are_features_and_a_typo_among_them_stops():
    texts = TABLE.a.astype(str)
    assert np.array_equal(load(TABLE.assign(a=texts)).values, X)
    with pytest.raises(InputError, match=r"'1\.o', which is not a number"):
        load(TABLE.assign(a=["1.o", *texts[1:]]))


def test_numbered_columns_in_another_order_are_matched():
    x, y = pd.DataFrame(X[:12]), pd.DataFrame(X[12:])
    assert np.array_equal(pool(*load_two(x, y[[2, 0, 1]], paired=False, pooled=True)).values, X)


def test_decimal_ids_keep_their_spelling_and_are_no_feature(folder):
    ids = pd.Index([f"10317.{k:06}" for k in range(1, 25)], name="library")
    TABLE.set_axis(ids).to_csv("t.csv")
    pd.DataFrame({"site": ["u"] * 12 + ["v"] * 12}, ids)[::-1].to_csv("sites.csv")
    dataset = load("t.csv", Reading(metadata="sites.csv", group="site", missing="drop"))
    assert dataset.ids == tuple(ids) and dataset.summary["unused"] == "arm"
    with pytest.raises(InputError, match=r"\('library'\) looks like an index"):
        load("t.csv")


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        tuple(map(np.array, ROWS)),
        np.array(ROWS, np.uint8),
        np.array(ROWS, str),
        np.ma.array(ROWS),
        sparse.csr_array(ROWS),
        sparse.coo_matrix(ROWS),
        FRAME,
        FRAME.astype({"a": "Int64", "b": bool}),
        FRAME.set_axis(list("pqr")),
        FRAME.set_axis(["ids", "data"], axis=1),
        FRAME.reset_index(),
        FRAME.assign(day=pd.Timestamp("2024-01-05"), tags=[[1], [], [2, 3]]),
        FRAME.set_axis(pd.MultiIndex.from_arrays([[1, 1, 2], [1, 2, 1]])),
    ],
)
def test_objects(data):
    values = load(data).values
    assert values.dtype == np.float64 and values.tolist() == ROWS


@pytest.mark.parametrize("data", [range(3), [0, 1, 2], pd.Series([0, 1, 2], name="id")])
def test_a_flat_sequence_is_one_column(data):
    assert load(data).values.tolist() == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([[1, 2], [3]], "differ in length"),
        ([[1, 2], [3, None]], "row 2, column 2 is missing"),
        ([[1, 2], [np.inf, 4]], "row 2, column 1 is inf"),
        ([[1, "two"]], "row 1, column 2 is 'two'"),
        (np.ma.masked_equal(ROWS, 5), "row 2, column 1 is missing"),
        (FRAME.astype("Int64").mask(FRAME == 5), "row 2, column 1 ('a') is missing"),
        (pd.concat([FRAME, FRAME]).set_axis(list("pqrpqr")), "the index has 'p' in 2 rows"),
        ([1j, 2], "real numbers"),
        ([], "no numbers"),
        ([1e-40, 2e-40], "Rescale"),
        (np.zeros((2, 2, 2)), "shape (2, 2, 2)"),
        ({"a": [1, 2]}, "not dict"),
    ],
)
def test_a_fault_of_an_object_is_named(data, words):
    with pytest.raises(InputError) as caught:
        load(data)
    assert str(caught.value).startswith("x") and words in str(caught.value)


def test_salaries_are_features():
    frame = TABLE.assign(salary=RNG.integers(30_000, 99_000, 24))
    assert hdpower.k_sample_test(frame, "arm", rng=0).statistic == pytest.approx(
        hdpower.k_sample_test(frame.drop(columns="arm").to_numpy(), frame.arm, rng=0).statistic
    )


def test_a_condensed_distance_matrix_is_as_the_square_one():
    skbio = pytest.importorskip("skbio")
    dataset = load(skbio.DistanceMatrix(SQUARE, condensed=True))
    assert dataset.distances and np.array_equal(dataset.values, SQUARE)


def test_consecutive_ids_are_matched(folder):
    x, y = TABLE.a.mask(TABLE.index == 0).dropna()[:-1], TABLE.b[2:]
    for name, series in (("x", x), ("y", y)):
        series.rename_axis("tube").to_frame().to_parquet(f"{name}.parquet")
        series.to_csv(f"{name}.csv")
    for tables in ((x, y), ("x.parquet", "y.parquet")):
        with pytest.raises(InputError, match="IDs do not match"):
            pair(*load_two(*tables, paired=True, pooled=False))
        found = pair(*load_two(*tables, Reading(missing="drop"), paired=True, pooled=False))
        assert np.array_equal(np.hstack([each.values for each in found]), X[2:-1, :2])


def test_a_count_of_rows_is_not_paired_with_a_shifted_index():
    with pytest.raises(InputError, match="starts at 0, and the other at 1"):
        hdpower.independence_test(TABLE.a[:-1], TABLE.b[1:])


def test_a_frame_with_ids_is_paired_with_its_own_column_by_index():
    frame = TABLE.assign(id=np.arange(24) + 1).set_axis(np.arange(24) + 2)
    x, y = pair(*load_two(frame, frame.a[::-1], Reading(missing="drop"), paired=True, pooled=False))
    assert len(x) == 24 and np.array_equal(x.values[:, :1], y.values)


def test_parquet_keeps_its_types(folder):
    subjects = 2**60 + np.arange(24) // 2
    table = TABLE.assign(
        batch=pd.Categorical(["1", "2", "2"] * 8), bird=subjects, tags=[[1, 2]] * 24
    )
    table.assign(tube=range(5, 29)).set_index("tube", drop=False).to_parquet("t.parquet")
    dataset = load("t.parquet", cluster="bird")
    assert dataset.features == ("a", "b", "c") and dataset.ids[0] == "5"
    assert dataset.clusters.labels.tolist() == list(map(str, subjects))


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    return "t.xlsx"


def test_a_workbook_is_read_as_its_user_sees_it(folder):
    rows = [
        ["a", None, "arm", "dose"],
        [1.5, None, "p", 1],
        [2, None, None, 1],
        [4.5, None, "q", 2],
    ]
    dataset = load(workbook(rows, ["C2:C3"]), group="3")
    assert dataset.groups.labels.tolist() == ["p", "p", "q"] and dataset.features == ("a", "dose")
    dataset = load(workbook([[None, *row] for row in rows], ["D2:D3"]), group="5")
    assert dataset.groups.labels.tolist() == ["1", "1", "2"] and dataset.features == ("a",)


@pytest.mark.parametrize("decimal", ["auto", "comma"])
def test_cells_of_text_share_one_decimal_mark(folder, decimal):
    (folder / "t.csv").write_text('a,b\n"33,16","1.089"\n"2,5",980\n')
    for path in ("t.csv", workbook([["a", "b"], ["33,16", "1.089"], [2.5, 980]])):
        assert load(path, Reading(decimal=decimal)).values.tolist() == [[33.16, 1089], [2.5, 980]]


def test_the_limit_holds_for_what_an_archive_unpacks_to(folder, monkeypatch):
    text = b"a,b\n" + b"1,2\n" * 9999
    (folder / "t.csv.gz").write_bytes(gzip.compress(text))
    for name in ("t.zip", "t.xlsx", "t.qza"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("t.csv", text)
    monkeypatch.setattr(formats, "LARGEST_FILE", 10_000)
    for name in ("t.csv.gz", "t.zip", "t.xlsx", "t.qza"):
        with pytest.raises(InputError, match="larger than the limit"):
            load(name)


def test_groups_and_where_pick_rows():
    table = TABLE.assign(arm=list("pqr") * 8, day=np.repeat([0.5, 7, 49], 8))
    table.loc[8, "a"] = np.nan  # A fault in a row that is not picked does not matter.
    reading = Reading(group="arm", groups=("q", "p"), where=Where()("day=.50,7"))
    dataset = load(table, reading)
    assert np.array_equal(dataset.values, X[(table.arm != "r") & (table.day < 49)])
    assert dataset.summary["picked"] == "11 of 24 rows"
    square = pd.DataFrame(SQUARE).join(table[["arm", "day"]])
    np.testing.assert_allclose(load(square, reading).values, cdist(dataset.values, dataset.values))
    for where, words in [("day=8", "no row has the label '8'"), (["day=7", "day=49"], "all the")]:
        with pytest.raises(InputError, match=words):
            load(table, Reading(where=Where()(where)))


def test_covariates_are_numbers_or_labels():
    table = TABLE.assign(age=RNG.integers(20, 70, 24), stage=["1", "2", "3+"] * 8)
    for dataset in (
        load(table, adjust=["age", "stage"]),
        load(X, adjust=table[["age", "stage"]]),
        load(X, metadata=table, adjust="age,stage"),
    ):
        age, stage = dataset.covariates
        assert np.array_equal(dataset.values, X) and np.array_equal(age.numbers, table.age)
        assert stage.numbers is None and stage.levels == ("1", "2", "3+")
    with pytest.raises(InputError, match="'age' is '40 y', which is not a number"):
        load(table.assign(age=["40 y", *table.age[1:]]), adjust="age")
