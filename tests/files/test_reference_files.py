"""Files as people save them, and designs as they run them, through the command line."""

import json
import shlex
import shutil
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import hdpower

CLEAN = -0.415129


@pytest.fixture
def run(cli, folder):
    """Runs `hdpower test` beside the reference files, in which NAME stands for NAME_x NAME_y."""
    shutil.copytree(Path(__file__).with_name("reference"), folder, dirs_exist_ok=True)

    def run(line, refused=None):
        problem, name, *rest = shlex.split(line)
        paths = [path.name for path in sorted(folder.glob(f"{name}_[xy].*"))] or [name]
        paths += ["clean_y.csv"] * (len(paths) == 1 and paths != [name])
        energy = ["--statistic=energy"] * (problem != "independence")
        words = "test", problem, *paths, *energy, *rest, "--json"
        if refused is None:
            return json.loads(cli(*words).stdout)
        assert refused in cli(*words, status=2).stderr
        return None

    return run


@pytest.mark.parametrize(
    ("line", "statistic", "pvalue"),
    [
        ("two-sample clean", CLEAN, None),
        ("independence ids", 1.0, 0.001),
        ("independence blank --missing drop", 1.0, 0.001),
        ("two-sample genes --transpose", 1439.893, 2 / 70),
        ("two-sample taxon_numbers", 25.43136, 1 / 462),
        ("two-sample dose_header --header yes", 0.000906, None),
        ("two-sample record_number", CLEAN, None),
        ("two-sample number_dates --exclude date", CLEAN, None),
        ("k-sample coded_arm.csv --group arm --exclude arm_code", CLEAN, None),
        ("two-sample totals --footer 1 --y-footer 0", CLEAN, None),
        ("two-sample measured_index", 30.37133, None),
        ("independence distances", -0.0656759, None),
        ("two-sample empty_notes", CLEAN, None),
        ("two-sample mixed_notes", CLEAN, None),
        ("two-sample dotted_dates", CLEAN, None),
        ("two-sample sorted", -11.39377, None),
        ("k-sample arms_plus_minus.csv --group arm", CLEAN, None),
        ("k-sample arms_eu_na.csv --group arm", CLEAN, None),
        ("independence counted.dist distances_from_r.txt", 1.0, None),
        ("two-sample paired --paired", None, 2 / 256),
        ("two-sample visits --cluster subject", None, 102 / 252),
        ("k-sample three_groups.csv --group diet --permutations 9999", None, 780 / 1680),
        ("two-sample counts --statistic permanova --metric braycurtis", None, 2 / 924),
    ],
)
def test_right_answers(run, line, statistic, pvalue):
    found = run(line)
    assert statistic is None or found["statistic"] == pytest.approx(statistic, rel=1e-6, abs=5e-7)
    assert pvalue is None or found["pvalue"] == pvalue


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("independence blank", "--missing drop"),
        ("two-sample renamed", "--y-columns"),
        ("two-sample genes", "--transpose"),
        ("two-sample dose_header", "--header"),
        ("two-sample totals", "--footer 1"),
        ("two-sample number_dates", "('date') looks like an index, a code or a date"),
        ("k-sample coded_arm.csv --group arm", "'arm_code' looks like a copy"),
        ("two-sample distances", "between the groups unknown"),
        ("two-sample subjects", "--cluster"),
        ("two-sample visits", "--cluster"),
        ("two-sample visits --columns a,b", "--cluster"),
        ("two-sample clean --exclude weigth", "Did you mean 'weight'"),
        ("two-sample clean --group age", "is for `hdpower test k-sample`"),
        ("k-sample three_groups.csv", "--group"),
        ("k-sample three_groups.csv --group a --group diet", "given twice"),
        ("independence distances --metric braycurtis", "holds distances already"),
        ("independence distances --statistic max_correlation", "needs the points"),
        ("two-sample clean --metric precomputed", "holds no distances"),
        ("two-sample paired --metric hellinger", "of paired_x.csv is negative"),
    ],
)
def test_refusals(run, line, words):
    run(line, words)


BY_ARM = "--group arm --statistic permanova"
BRAY = f"{BY_ARM} --metric braycurtis"
NESTED = f"k-sample nested_table.csv --metadata nested_samples.csv {BY_ARM}"


@pytest.mark.parametrize(
    ("line", "stop", "flags", "field", "value"),
    [
        (
            f"k-sample not_collected.csv {BY_ARM}",
            "--missing drop",
            "--missing drop",
            "statistic",
            1.336621,
        ),
        (f"k-sample depth.csv {BRAY}", "--totals", "--totals proportions", "statistic", 0.696674),
        (NESTED, "'studyid'", "--cluster studyid", "pvalue", 26 / 70),
        (f"k-sample nested.csv {BY_ARM}", "arm:plot", "--cluster arm:plot", "pvalue", 20 / 70),
        (
            f"k-sample duplicates.csv {BY_ARM}",
            "exact copies",
            "--cluster none",
            "permutations",
            999,
        ),
        (
            f"k-sample empty_rows.csv {BRAY}",
            "--missing drop",
            "--missing drop",
            "statistic",
            0.212815,
        ),
        (f"k-sample barplot.csv {BRAY}", None, "", "statistic", 0.753364),
        (
            f"k-sample ranks.tsv {BRAY}",
            None,
            "--transpose --metadata twelve_samples.csv",
            "statistic",
            1.025529,
        ),
        (
            "two-sample categories --statistic permanova",
            None,
            "--metric gower",
            "statistic",
            9.131474,
        ),
    ],
)
def test_data_as_the_field_keeps_it(run, line, stop, flags, field, value):
    if stop:
        run(line, stop)
    assert run(f"{line} {flags}")[field] == pytest.approx(value, abs=5e-7)


def test_the_output_names_what_was_not_used(run):
    assert "channel were not compared" in " ".join(run("two-sample categories")["notes"])
    assert run(f"{NESTED} --cluster studyid")["x_roles"]["unused"] == "in the metadata: kit"
    assert "2 of 14" in run(f"k-sample empty_rows.csv {BRAY} --missing drop")["x_roles"]["dropped"]


def test_two_tables_with_samples_in_columns_are_not_paired_by_feature(run):
    genes = pd.DataFrame(X.to_numpy().reshape(9, 8), list("abcdefghi")).add_prefix("s")
    genes.to_csv("x.csv")
    (genes**2).to_csv("y.csv")
    run("independence x.csv y.csv", "--transpose")
    assert run("independence x.csv y.csv --transpose")["x_shape"] == [8, 9]
    assert run("independence x.csv y.csv --id 1")["x_shape"] == [9, 8]


def test_a_group_may_be_called_average(run):
    assert (
        "average: 30, high: 30" in run("k-sample arms_average.csv --group arm")["x_roles"]["group"]
    )


def test_ignoring_a_design_gets_a_note(run):
    found = run("two-sample paired")
    assert found["pvalue"] > 0.9 and "--paired" in found["notes"][0]
    found = run("two-sample visits --cluster none")
    assert found["pvalue"] < 0.02 and "neighbouring rows" in found["notes"][0]


def test_the_output_shows_roles_pairs_and_notes(cli, run):
    words = "k-sample three_groups.csv --group diet --statistic permanova --pairwise --standardise"
    lines = cli("test", *words.split()).stdout.splitlines()
    assert lines[:4] == [
        "table:      three_groups.csv, 9 × 2",
        "  features: 2 (a, b)",
        "  group:    diet (fish: 3, grain: 3, meat: 3)",
        "test:       permanova (metric=euclidean, standardise=True)",
    ]
    assert sum(" vs " in line for line in lines) == 3 and "too few ever to reject" in lines[-1]


# A second file of each kind, from other data and with other names.
RNG = np.random.default_rng(5)
X, Y = (
    pd.DataFrame(RNG.gamma(9, 300, (24, 3)).round(2), columns=["ldh", "ck", "alp"]) for _ in "xy"
)
TUBES = [f"T-{k}" for k in RNG.permutation(24)]
EXPECTED = hdpower.two_sample_test(X, Y, "energy").statistic


def both(change, **options):
    return [change(frame).to_csv(**{"index": False} | options) for frame in (X, Y)]


def below(frame, label, how):
    return pd.concat([frame.set_axis(TUBES), frame.agg([how]).round(2).set_axis([label])])


def codes(low, high):
    return lambda frame: frame.assign(ref=np.random.default_rng(1).integers(low, high, 24))


@pytest.mark.parametrize(
    ("texts", "refused", "flags"),
    [
        ([X.to_csv(), Y[["alp", "ldh", "ck"]].to_csv()], None, ""),
        (
            [X.to_csv(), Y.add_suffix("_u").to_csv()],
            "only y.csv has ldh_u",
            "--y-columns ldh_u,ck_u,alp_u",
        ),
        (
            [
                a.set_axis([f"{b}{k}" for k in range(24)]).T.to_csv()
                for a, b in ((X, "x"), (Y, "y"))
            ],
            "--transpose",
            "--transpose",
        ),
        (both(lambda a: a.set_axis([7157, 672, 1956], axis=1), index=True), None, ""),
        (both(lambda a: a.set_axis([2500.5, 2400.5, 3000.5], axis=1)), "--header", "--header yes"),
        (both(lambda a: below(a, "Mittel", "mean"), index=True), "--footer 1", "--footer 1"),
        (both(lambda a: below(a, "s", "std"), index=True), "--footer 1", "--footer 1"),
        (both(codes(7_000_000, 8_000_000)), "('ref')", "--id ref"),
        (both(codes(45_000, 45_300)), "('ref')", "--columns ldh,ck,alp"),
        ([X.assign(ill=2).to_csv(), Y.assign(ill=5).to_csv()], "'ill'", "--exclude ill"),
        (both(lambda a: a.rename(columns={"ck": "Case"})), None, ""),
        (both(lambda a: a.assign(mouse=list("pqrs") * 6)), "--cluster", "--exclude mouse"),
        (both(lambda a: a.assign(why=""), sep="\t"), None, ""),
        (both(lambda a: a.assign(why=["", "lost", "2", "late", "ill", "ok"] * 4)), None, ""),
        (both(lambda a: a.assign(seen="1.2.24"), sep=";", decimal=","), None, ""),
        (both(lambda a: a.sort_values("ldh")), None, ""),
        (both(lambda a: a.map("{:,.2f}".format)), None, ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_second_files_of_two_samples(run, folder, texts, refused, flags):
    for name, text in zip(("x.csv", "y.csv"), texts, strict=True):
        (folder / name).write_text(text)
    if refused:
        run("two-sample x.csv y.csv", refused)
    assert run(f"two-sample x.csv y.csv {flags}")["statistic"] == pytest.approx(EXPECTED)


@pytest.mark.parametrize("labels", [("None", "NA"), ("mean", "sum"), ("0", "1"), ("é", "ü")])
def test_second_files_of_groups(run, labels):
    arms = [labels[0]] * 24 + [labels[1]] * 23 + [unicodedata.normalize("NFD", labels[1])]
    pd.concat([X, Y]).assign(arm=arms).to_csv("t.csv", index=False)
    assert run("k-sample t.csv --group arm")["statistic"] == pytest.approx(EXPECTED)


def test_second_files_of_pairs(run, folder):
    expected = hdpower.independence_test(X, Y).statistic
    x, y = (frame.set_axis(TUBES).rename_axis("tube") for frame in (X, Y))
    x.to_csv("x.csv")
    y.sort_index().to_csv("y.tsv.gz", sep="\t")
    pd.DataFrame(cdist(Y, Y), TUBES, TUBES).sort_index().to_csv("d.csv")
    for other in ("y.tsv.gz", "d.csv"):
        assert run(f"independence x.csv {other}")["statistic"] == pytest.approx(expected)
    line = "independence x.csv --metadata meta.csv --outcome a,b,c"
    y[::-1].set_axis(list("abc"), axis=1).to_csv("meta.csv")
    assert run(line)["statistic"] == pytest.approx(expected)

    expected = hdpower.independence_test(X.drop([3, 9]).values, Y.drop([3, 9]).values).statistic
    x.drop(TUBES[3]).to_csv("x.csv")
    y.drop(TUBES[9]).to_csv("y.csv")
    run("independence x.csv y.csv", f"only x.csv has {TUBES[9]}; only y.csv has {TUBES[3]}")
    assert run("independence x.csv y.csv --missing drop")["statistic"] == pytest.approx(expected)
    for columns in (["ck"], list(X)):  # one blank cell, or a whole empty row
        for name, frame, row in (("x.csv", X, 3), ("y.csv", Y, 9)):
            frame = frame.copy()
            frame.loc[row, columns] = np.nan
            frame.to_csv(name, index=False)
        run("independence x.csv y.csv", "--missing drop")
        found = run("independence x.csv y.csv --missing drop")
        assert found["statistic"] == pytest.approx(expected)


def test_an_index_gives_way_to_ids_and_is_never_off_by_one(run):
    expected = hdpower.independence_test(X, Y).statistic
    X.assign(tube=TUBES).set_index("tube").reset_index().to_csv("x.csv")
    Y.assign(tube=TUBES).set_index("tube").sort_index().reset_index().to_csv("y.csv")
    assert run("independence x.csv y.csv")["statistic"] == pytest.approx(expected)
    X.to_csv("x.csv")
    Y.add_prefix("y").assign(id=range(1, 25)).to_csv("y.csv", index=False)
    assert run("independence x.csv y.csv --missing drop")["statistic"] == pytest.approx(expected)
    run("independence x.csv --metadata y.csv --outcome yck --missing drop", "no row for the IDs 0")


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
@given(
    rows=st.permutations(range(48)),
    columns=st.permutations(["ldh", "ck", "alp", "arm"]),
    unused=st.sampled_from([None, "", "NA", "2024-01-05", 'a "b", c', "TRUE?"]),
    transposed=st.booleans(),
    separator=st.sampled_from(",;\t"),
)
def test_the_form_of_a_table_never_changes_the_statistic(
    run, rows, columns, unused, transposed, separator
):
    frame = pd.concat([X, Y], ignore_index=True).assign(arm=["a"] * 24 + ["b"] * 24)
    frame = frame.iloc[rows][columns].rename(index="s{}".format)
    if unused is not None:
        frame.insert(rows[0] % 5, "remark", unused)
    (frame.T if transposed else frame).to_csv("t.csv", sep=separator)
    found = run("k-sample t.csv --group arm" + " --transpose" * transposed)
    assert found["statistic"] == pytest.approx(EXPECTED)


SAVE_VEGAN = """
library(vegan); data(dune, dune.env, varespec, varechem); set.seed(1)
write.csv(dune, "dune.csv"); write.csv(dune.env[sample(20), ], "env.csv")
write.table(as.matrix(vegdist(dune)), "bray.txt")
write.csv(varespec, "spec.csv"); write.csv(scale(varechem)[24:1, ], "chem.csv")
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with vegan")
def test_vegans_values(run):
    """adonis2(dune ~ Management) in vegan 2.6.4, and bcdcor in R's energy."""
    if subprocess.run(["Rscript", "-e", SAVE_VEGAN], capture_output=True, check=False).returncode:
        pytest.skip("needs vegan")
    common = "--metadata env.csv --group Management --statistic permanova --permutations 99999"
    for line, f, r2, p in [
        ("dune.csv --metric braycurtis", 2.76724349818, 0.341610672393, 0.0028),
        ("bray.txt", 2.76724349818, 0.341610672393, 0.0028),
        ("dune.csv --metric jaccard", 2.17376454654, 0.289561236755, 0.0079),
        ("dune.csv", 2.8400183238, 0.347472914777, 0.0001),
    ]:
        found = run(f"k-sample {line} {common}")
        assert (found["statistic"], found["r2"]) == pytest.approx((f, r2), rel=1e-10)
        assert abs(found["pvalue"] - p) < 4 * (2 * p / 1e5) ** 0.5 + 5e-5
    found = run("independence spec.csv chem.csv --metric braycurtis --y-metric euclidean")
    assert found["statistic"] == pytest.approx(0.402535741556, rel=1e-10)


def test_any_file_name_in_an_ascii_locale(run, launch, monkeypatch):
    shutil.copy("clean_x.csv", "Größe 表.csv")
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    process = launch("test", "two-sample", "Größe 表.csv", "fehlt ü.csv", encoding="utf-8")
    assert "fehlt ü.csv: cannot read it" in process.stderr.read() and process.wait() == 2
