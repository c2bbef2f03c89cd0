"""A data file gives the values of a clean one, or a message that names the cause."""

import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdpower.datasets.checks import check
from hdpower.datasets.loading import load
from hdpower.errors import InputError
from hdpower.files import formats
from hdpower.files.choices import Reading
from hdpower.statistics.energy import Energy

VALUES = [[1.5, -20.25], [0.75, 3.0], [2.5, 1200.5]]
BODY = "1.5,-20.25\n0.75,3\n2.5,1200.5\n"
CLEAN = "a,b\n" + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FLOATS = np.random.default_rng(0).normal(size=(30, 3))


def read_table(path, reading=Reading()):  # noqa: B008
    dataset = load(path, reading)
    check(Energy(), dataset)
    return dataset


def groups_of(dataset):
    return tuple(dataset.groups.labels)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("data") / "table.csv"


@pytest.fixture
def read(path):
    def read(text, **choices):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, Reading(**choices))

    return read


def beside(*first, body=CLEAN):
    return "".join(f"{a},{b}\n" for a, b in zip(first, body.splitlines(), strict=True))


FORMS = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r").strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " ,  "),
    "aligned": " " + CLEAN.replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": 'a,b\n"1,5","-20,25"\n"0,75",3\n"2,5","1200,5"\n',
    "separator line": "sep=;\n" + GERMAN,
    "minus sign": CLEAN.replace("-", "−"),
    "empty rows": "\n,\n" + CLEAN.replace("\n", "\n\n,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "title": "Pilot study\n\n" + CLEAN,
    "padded title": "Pilot study,\n,\n" + CLEAN,
    "title with a number": "Pilot study\nYear,2024\n" + CLEAN,
    "numpy": "# a,b\n1.5e+00,-2.025e+01\n7.5e-01,3.0e+00\n2.5e+00,1.2005e+03\n",
    "write.csv": beside('""', '"1"', '"2"', '"3"'),
    "write.table": '"a" "b"\n"1" 1.5 -20.25\n"2" 0.75 3\n"3" 2.5 1200.5\n',
    "ids": beside("Patient ID", 901, 17, 455),
    "mothur": beside("label,Group,numOtus", "0.03,F1,2", "0.03,F2,2", "0.03,M1,2"),
    "mothur's ASVs": beside("label,Group,numASVs", "1,F1,2", "1,F2,2", "1,M1,2"),
    "a sample commented out": beside("id", "S1", "S2", "S3") + "#S99,7,7\n",
    "numbered with #": beside("id", "#1", "#2", "#3"),
    "escaped quotes": '"a" "b" "n"\n"1" 1.5 -20.25 "5\\" x"\n"2" 0.75 3 "y"\n"3" 2.5 1200.5 "z"\n',
    "qiime": "# Constructed from biom file\n" + beside("#SampleID", 10317.1, "10317.10", 10317.2),
    "comments": "a,b\n#q2:types,numeric\n" + BODY,
    "thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "thousands points": GERMAN.replace("1200,5", "1.200,5"),
    "thousands spaces": GERMAN.replace("1200,5", "1\u202f200,5"),
    "empty column": beside("remarks", "", "", "NA"),
    "lineages": beside("taxonomy", "k__A; p__B; c__C", "k__A; p__D", "k__A; p__E"),
    "names": beside("name", "Ada", "Bo", "Max"),
    "dotted dates": beside("day", "5.1.2024", "06.01.2024", "09.01.2024"),
    "notes": beside("note", '"a, b"', '"two\n\nlines"', "#3 isn't"),
    "dates": beside("day", "2024-01-05", "2024-01-06", "2024-01-09"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(read, form):
    table = read(FORMS[form])
    assert (table.values.tolist(), table.features) == (VALUES, ("a", "b"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_stated_and_never_guessed(read, encoding):
    text = CLEAN.replace("a", "Größe").encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(text)
    assert read(text, encoding=encoding).features == ("Größe", "b")


@pytest.mark.parametrize("suffix", ["csv.gz", "tsv.bz2", "csv.xz", "zip", "XLSX", "parquet"])
def test_formats(tmp_path, suffix):
    frame = pd.DataFrame(FLOATS.round(9), [f"{k:02}" for k in range(30)], list("abc"))
    frame = frame.rename_axis("id").assign(arm=["EU", "NA"] * 15, ill=FLOATS[:, 0] > 0)
    path = tmp_path / f"table.{suffix}"
    savers = {"XLSX": lambda: frame.to_excel(path, engine="openpyxl", startrow=1, startcol=1)}
    savers["parquet"] = lambda: frame.to_parquet(path)
    savers.get(suffix, lambda: frame.to_csv(path, sep=",\t"["tsv" in suffix]))()
    table = read_table(path, Reading(group="arm"))
    np.testing.assert_array_equal(table.values, frame.drop(columns="arm").astype(float))
    assert (table.ids, groups_of(table)) == (tuple(frame.index), tuple(frame.arm))
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="cannot read"):
        read_table(path)


def test_parquet_names_its_extra(tmp_path, monkeypatch):
    (tmp_path / "x.parquet").touch()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"hdpower\[parquet\]"):
        read_table(tmp_path / "x.parquet")


def test_sheets(tmp_path):
    def read(sheets, **choices):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
            for name, rows in sheets.items():
                pd.DataFrame(rows).add_prefix("c").to_excel(book, sheet_name=name, index=False)
        return read_table(tmp_path / "book.xlsx", Reading(**choices)).values.tolist()

    assert read({"notes": ["Weighed in", 2024], "data": VALUES}) == VALUES
    assert read({"May": FLOATS, "June": VALUES}, sheet="June") == VALUES
    with pytest.raises(InputError, match=r"--sheet.*May, June"):
        read({"May": FLOATS, "June": VALUES})


@pytest.mark.parametrize("text", [BODY, "Pilot study\n" + BODY, beside(*"pqr", body=BODY)])
def test_no_header(read, text):
    table = read(text)
    assert (table.values.tolist(), table.features) == (VALUES, ())


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("names", [None, "abc"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("marks", [",.", "\t.", ";,"])
def test_pandas_round_trip(read, width, names, header, index, marks):
    frame = pd.DataFrame(FLOATS[:, :width], columns=names and list(names[:width]))
    text = frame.to_csv(header=header, index=index, sep=marks[0], decimal=marks[1])
    np.testing.assert_array_equal(read(text).values, frame)


@pytest.mark.parametrize("names", [(400, 450, 500), ("a", 2020, "b")])
def test_numbers_as_names(read, names):
    table = read(pd.DataFrame(FLOATS, columns=names).to_csv())
    assert (table.features, len(table.values)) == (tuple(map(str, names)), 30)


def test_spaces_between_thousands_do_not_hide_the_separator(read):
    assert read("id;a\np;1\xa0200,5\nq;3\xa0000,25\n").values.tolist() == [[1200.5], [3000.25]]


def test_faults_of_a_transposed_table(read):
    text = ",p,q,r\narm,1,NA,2\na,1.5,2.5,0.5\nb,7,3,9\n"
    assert groups_of(read(text, transpose=True, group="arm", missing="drop")) == ("1", "2")
    with pytest.raises(InputError, match=r"\('a'\) is 'lost'"):
        read(text.replace("2.5", "lost"), transpose=True, exclude=("arm",))


def test_a_late_word_does_not_change_the_numbers_above_it(read):
    rows = [";".join(["1,234", "2,5"] * 500)] * 1500
    text = "\n".join([";".join(f"c{k}" for k in range(1000)), *rows, "NA" + rows[0][5:]])
    assert set(read(text, missing="drop").values[:, 0]) == {1.234}


def test_one_column_from_write_table(read):
    table = read('"a"\n"7" 1.5\n"2" 0.75\n"9" 2.5\n')
    assert (table.features, table.ids, table.values.shape) == (("a",), ("7", "2", "9"), (3, 1))


def test_roles_are_shown(read):
    text = beside("id,sex,arm", "7,f,+", "3,m,-", "9,f,+")
    assert read(text, group="arm").summary == {
        "features": "2 (a, b)",
        "id": "id",
        "group": "arm (+: 2, -: 1)",
        "unused": "sex",
    }


@pytest.mark.parametrize("name", ["patient_age", "sample_size", "acid", "humid"])
def test_features_with_names_like_ids_are_kept(read, name):
    assert read(beside(name, 61, 45, 70)).features == (name, "a", "b")


@pytest.mark.parametrize(
    "index",
    [np.arange(30) + 100, np.arange(30) * 7 % 30 + 5, np.arange(30) % 15],
    ids=["offset", "shuffled", "joined"],
)
@pytest.mark.parametrize("header", [True, False])
def test_a_possible_index_is_never_a_silent_feature(read, index, header):
    text = pd.DataFrame(FLOATS, index, list("abc")).to_csv(header=header, index_label="t")
    with pytest.raises(InputError, match=r"like an index.*`columns`"):
        read(text)
    np.testing.assert_array_equal(read(text, columns=["2", "3", "4"]).values, FLOATS)
    np.testing.assert_array_equal(read(text, columns=["1"]).values[:, 0], index)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace(",3", ","), "row 2 (line 3), column 2 ('b') is missing"),
        (CLEAN.replace(",3", ""), "row 2 (line 3), column 2 ('b') is missing"),
        (CLEAN.replace("1.5", "NA"), "row 1 (line 2), column 1 ('a') is missing"),
        (CLEAN.replace("1.5", "nan"), "row 1 (line 2), column 1 ('a') is missing"),
        (BODY.replace("1.5", "NA"), "row 1 (line 1), column 1 is missing"),
        (BODY.replace("1.5", "oops"), "may be names or data"),
        (CLEAN.replace(",3", ",#DIV/0!"), "row 2 (line 3), column 2 ('b') is '#DIV/0!'"),
        (CLEAN.replace(",3", ",inf"), "column 2 ('b') is inf"),
        (CLEAN.replace(",3", ",1_2"), "column 2 ('b') is '1_2'"),
        (CLEAN.replace(",3", ",1e200"), "within ±1e+30"),
        (CLEAN.replace(",3", ",3,4"), "line 3 has more than 2 cells"),
        (CLEAN + BODY * 100 + "1,x\n", "row 304 (line 305), column 2 ('b') is 'x'"),
        ('a\n1.5\n""\n2.5\n', "row 2 (line 3), column 1 ('a') is missing"),
        (GERMAN.replace("0,75", "0.75"), "one kind of decimal mark"),
        (beside("share", "5%", "6%", "7%"), "Save plain numbers"),
        ('a,b\n"1,200",4\n980,5\n', "decimals or thousands"),
        ("a;b\n1.200;4\n980;5\n34.000;6\n", "the mark in '1.200'"),
        ("a\tb\n" + "980\t4\n7\t5\n" * 150 + "1,125\t6\n", "the mark in '1,125'"),
        ("a\n1,5\n2,5\n", "one number or two"),
        (beside("name", "p", "q", "Total"), "line 4 looks like a total"),
        ("a,b\nm,kg\n" + BODY, "(line 2) holds no numbers"),
        ("0,1,2\n5,3,8\n1,9,2\n", "may be names or data"),
        ("land,2010,2020\np,5,3\nq,9,2\n", "may be names or data"),
        ("400,450,500\n0.5,0.3,0.8\n0.1,0.9,0.2\n", "may be names or data"),
        ('a,b,note\n1,2,p\n3,5,"q\n7,4,r\n', "quote"),
        ("a,b,note\n" + "1,2,p\n" * 300 + '3,5,"q\n7,4,r\n', "quote"),
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("id,name\n1,p\n2,q\n", "no column of numbers"),
        ('a,b,note\n1,2,"\n3,5,"\n7,4,r\n', "stray quote"),
        (beside("subject", 1, 1, 2), "--cluster"),
        (CLEAN + "#N/A,#DIV/0!\n" + BODY, "(line 5) holds no numbers"),
        (beside(",id", "1,7", "2,7", "3,9"), "--cluster"),
        (beside("id,index", "p,7", "q,3", "r,7"), "--columns"),
        (beside("Patient ID", "p", "q", "p"), "--cluster"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "save it as CSV UTF-8"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named(read, path, text, words):
    with pytest.raises(InputError) as caught:
        read(text)
    assert str(path) in str(caught.value) and words in str(caught.value)


def test_columns_and_groups(read):
    text = beside("Arm", "None", " drug", "None")
    table = read(text, columns=["B", "2"], group="arm")
    assert (table.values[0].tolist(), groups_of(table)) == ([-20.25, 1.5], ("None", "drug", "None"))
    with pytest.raises(InputError, match="Did you mean 'Arm'"):
        read(text, group="arms")
    with pytest.raises(InputError, match="listed more than once"):
        read(text, columns=["a", "2"])
    with pytest.raises(InputError, match=r"row 2 .*'arm' is missing"):
        read(text.replace("drug", ""), group="arm")


def test_npy(tmp_path):
    def read(array, **choices):
        np.save(tmp_path / "x.npy", array)
        return read_table(tmp_path / "x.npy", Reading(**choices))

    np.testing.assert_array_equal(read(np.asfortranarray(FLOATS, ">f8")).values, FLOATS)
    assert groups_of(read(np.array([[0.5, 1], [2, 0]], "f4"), group="2")) == ("1", "0")
    for array, words in [
        (np.array([{}, 1], object), "cannot read"),
        (np.zeros((2, 2, 2)), "one row for each observation"),
        (np.array([[1, 2], [3, np.nan]]), "column 2 is missing"),
        (np.column_stack([np.arange(30) + 7, FLOATS]), "like an index"),
        (np.zeros((0, 3)), "no rows"),
    ]:
        with pytest.raises(InputError, match=words):
            read(array)
    read(FLOATS)
    for content in (b"", CLEAN.encode(), (tmp_path / "x.npy").read_bytes()[:-9]):
        (tmp_path / "x.npy").write_bytes(content)
        with pytest.raises(InputError, match="cannot read"):
            read_table(tmp_path / "x.npy")


def test_unreadable_files(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    monkeypatch.setattr(formats, "LARGEST_FILE", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read(CLEAN)


@pytest.mark.parametrize(
    ("text", "choices", "values"),
    [
        ("0,1,2\n5,3,8\n1,9,2\n", {"header": True}, [[5, 3, 8], [1, 9, 2]]),
        ("0,1,2\n5,3,8\n", {"header": False}, [[0, 1, 2], [5, 3, 8]]),
        ("a;b\n1.200;4\n980;5\n", {"decimal": "comma"}, [[1200, 4], [980, 5]]),
        ("a;b\n1.200;4\n980;5\n", {"decimal": "point"}, [[1.2, 4], [980, 5]]),
        ('a,b\n"1,200",4\n980,5\n', {"decimal": "point"}, [[1200, 4], [980, 5]]),
        ("a\n1,5\n2,5\n", {"decimal": "comma"}, [[1.5], [2.5]]),
        (CLEAN + "Total,x\n", {"footer": 1}, VALUES),
        (beside("name", "p", "q", "Total"), {"footer": 0}, VALUES),
        (CLEAN + "NA,1\n2,\n", {"missing": "drop"}, VALUES),
        (beside("c", "5%", "", "oops"), {"exclude": ("c",)}, VALUES),
        (beside("subject", 1, 1, 2), {"exclude": ("subject",)}, VALUES),
        (beside("subject", 1, 1, 2), {"cluster": "subject"}, VALUES),
        (beside("tube", 8, 2, 5), {"id": "tube"}, VALUES),
    ],
)
def test_a_choice_settles_it(read, text, choices, values):
    assert read(text, **choices).values.tolist() == values


def test_only_missing_values_are_dropped(read):
    with pytest.raises(InputError, match=r"'<0\.1', which is not a number"):
        read(CLEAN + "<0.1,2\n", missing="drop")


@pytest.mark.parametrize("how", ["sum", "mean", "median", "std", ["min", "mean", "std"]])
@pytest.mark.parametrize("label", ["", "Gesamt"])
@pytest.mark.parametrize("places", [2, 12])
def test_summaries_are_known_by_their_values(read, how, label, places):
    frame = pd.DataFrame(FLOATS * 9 + 50, [f"s{k}" for k in range(30)], list("abc"))
    below = frame.agg(np.atleast_1d(how).tolist()).rename(lambda name: label + name[::-1])
    text = pd.concat([frame, below]).round(places).to_csv()
    with pytest.raises(InputError, match=f"--footer {len(below)}"):
        read(text)
    np.testing.assert_array_equal(read(text, footer=len(below)).values, frame.round(places))


def test_a_whole_block_of_summaries_is_skipped(read):
    frame = pd.DataFrame(FLOATS, columns=list("abc"))
    text = pd.concat([frame, frame.describe()]).to_csv()
    for choices in ({}, {"footer": 6}):
        with pytest.raises(InputError, match="--footer 8"):
            read(text, **choices)
    with pytest.raises(InputError, match=r"line 11 .* Remove it"):
        read(frame.rename({9: "Subtotal A"}).to_csv())


def test_numbered_features_are_not_an_observation(read):
    counts = np.random.default_rng(0).poisson(5, (12, 3))
    text = pd.DataFrame(counts, np.arange(12) ** 3, list("pqr")).to_csv(index_label="entrez")
    with pytest.raises(InputError, match="--id"):
        read(text, transpose=True)
    table = read(text, transpose=True, id="entrez")
    assert (table.ids, table.values.tolist()) == (tuple("pqr"), counts.T.tolist())


KINDS = {
    "counts": lambda rng, shape: rng.poisson(rng.lognormal(2, 3, shape[1]), shape),
    "sparse": lambda rng, shape: rng.poisson(4, shape) * (rng.random(shape) < 0.2),
    "presence": lambda rng, shape: rng.integers(0, 2, shape),
    "likert": lambda rng, shape: rng.integers(1, 6, shape),
    "rounded": lambda rng, shape: rng.normal(50, 10, shape).round(1),
}


@pytest.mark.parametrize("kind", KINDS)
def test_ordinary_tables_need_no_flags(read, kind):
    rng = np.random.default_rng(1)
    for shape in [(6, 1000), (40, 1000)] + [(12, 2), (20, 3), (40, 5)] * 4:
        values = KINDS[kind](rng, shape)
        frame = pd.DataFrame(values).add_prefix("otu").assign(arm=["a", "b"] * (shape[0] // 2))
        np.testing.assert_array_equal(read(frame.to_csv(index=False), group="arm").values, values)


@pytest.mark.parametrize(
    ("labels", "choices", "groups"),
    [
        (["HC", "NA", "UC"], {"missing": "drop"}, "HC UC"),
        (["EU", "NA", "EU"], {}, "EU NA EU"),
        (["+", "None", "-"], {}, "+ None -"),
        (["1", "1.0", "01"], {}, "1 1 01"),
        (["AA", "Aa", "aa"], {}, "AA Aa aa"),
        (["\u00e9", "e\u0301", "b"], {}, "é é b"),
        (["drug", "NA", "sham"], {"missing": "drop"}, "drug sham"),
        (["Asia", "NA", "Europe"], {"missing": "keep"}, "Asia NA Europe"),
    ],
)
def test_labels_are_text(read, labels, choices, groups):
    assert groups_of(read(beside("arm", *labels), group="arm", **choices)) == tuple(groups.split())


@pytest.mark.parametrize("labels", ["drug NA sham", "drug Drug sham", "drug drug. sham"])
def test_a_doubtful_label_is_refused(read, labels):
    with pytest.raises(InputError, match=r"is missing|may be one label"):
        read(beside("arm", *labels.split()), group="arm")


COUNTS = [[5, 0, 7], [1, 3, 0], [0, 9, 4], [2, 2, 8]]
FEATURE_TABLES = {
    "qiime": "# Constructed from biom file\n#OTU ID\t1.1\t1.10\t7\t8\ttaxonomy\n"
    "4401\t5.0\t1.0\t0.0\t2.0\tk__A; p__B\n88\t0.0\t3.0\t9.0\t2.0\tk__A\n"
    "912\t7.0\t0.0\t4.0\t8.0\tk__C\n",
    "r": '"1.1" "1.10" "7" "8"\n"4401" 5 1 0 2\n"88" 0 3 9 2\n"912" 7 0 4 8\n',
}
META = "sample-id\tarm\tage\tnotes\n#q2:types\tcategorical\tnumeric\tcategorical\n"
META += "8\tb\t40\t\n1.10\ta\t31\t5%\n9\t\t?\t\n7\tb\t52\t\n1.1\ta\t28\tx\n"


@pytest.fixture
def join(read, path):
    def join(meta=META, text=FEATURE_TABLES["qiime"], **choices):
        path.with_name("meta.tsv").write_text(meta)
        choices = {"group": "arm", "transpose": True} | choices
        return read(text, metadata=str(path.with_name("meta.tsv")), **choices)

    return join


@pytest.mark.parametrize("saver", FEATURE_TABLES)
def test_metadata_is_joined_by_id(join, saver):
    table = join(text=FEATURE_TABLES[saver], outcome=("age",))
    assert (table.values.tolist(), table.features) == (COUNTS, ("4401", "88", "912"))
    assert (groups_of(table), table.outcome().values.T.tolist()) == (
        tuple("aabb"),
        [[28, 31, 52, 40]],
    )


def test_faults_of_metadata(join):
    for meta, choices, words in [
        (META, {"transpose": False}, "name the columns.*--transpose"),
        (META, {"group": "arms"}, "Did you mean 'arm'"),
        (META.replace("7\t", "70\t"), {}, "no row for the IDs 7\\..*--missing drop"),
        (META + "7\ta\t1\t\n", {}, "several rows for the IDs 7"),
        (META.replace("52", "NA"), {"outcome": ("age",)}, "'age' is missing"),
        (META, {"text": CLEAN, "transpose": False}, "no IDs"),
    ]:
        with pytest.raises(InputError, match=words):
            join(meta, **choices)
    table = join(META.replace("7\t", "70\t"), missing="drop")
    assert table.ids == ("1.1", "1.10", "8") and "1 of 4 rows" in table.summary["dropped"]


DISTANCES = np.abs(FLOATS[:5, :1] - FLOATS[:5, 0])
SQUARE = pd.DataFrame(DISTANCES, list("vwxyz"), list("vwxyz"))
MATRICES = {
    "scikit-bio": SQUARE.to_csv(sep="\t"),
    "qiime, numbered": pd.DataFrame(DISTANCES, *[[f"550.0{k}" for k in range(1, 6)]] * 2).to_csv(),
    "bare": SQUARE.to_csv(header=False, index=False),
    "reordered": SQUARE[list("zxvwy")].to_csv(),
    "half blank": SQUARE.where(np.tri(5) > 0).to_csv(),
    "mothur, square": "5\n" + SQUARE.to_csv(sep="\t", header=False),
    "no diagonal": SQUARE.where(np.tri(5, k=-1) > 0).to_csv(na_rep="NA"),
    "mothur, numbered": "5\n"
    + SQUARE.set_axis([f"10317.00000{k}" for k in range(5)]).to_csv(sep="\t", header=False),
    "mothur, triangle": "5\n"
    + "".join("\t".join([f"s{k}  ", *map(str, DISTANCES[k, :k])]) + "\n" for k in range(5)),
}


@pytest.mark.parametrize("form", MATRICES)
def test_distance_matrices(read, form):
    table = read(MATRICES[form])
    assert table.distances and "distances" in table.summary
    np.testing.assert_array_equal(table.values, DISTANCES)


def test_a_dropped_row_leaves_a_distance_matrix_square(read):
    table = read(SQUARE.assign(arm=["a", "", "b", "a", "b"]).to_csv(), group="arm", missing="drop")
    np.testing.assert_array_equal(table.values, SQUARE.drop(index="w", columns="w"))


def test_faults_of_distance_matrices(read):
    for frame, words in [(SQUARE + np.tri(5, k=-1), "not symmetric"), (1 - SQUARE, "diagonal")]:
        with pytest.raises(InputError, match=words):
            read(frame.to_csv())


PIECES = [*',,;\t \n\n\n"', "0", "1", "2", "1.5", "2,5", "a", "id", "NA", "-", "1e99"]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_is_read_or_refused(path, text):
    path.write_text(text)
    try:
        assert np.isfinite(read_table(path).values).all()
    except InputError as error:
        assert str(path) in str(error) and "index" not in str(error).partition("cannot read")[2]
