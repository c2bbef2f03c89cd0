"""No command destroys a user's file or another answer, or leaves a figure that is out of date."""

import functools
import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
import yaml

import hdpower
from hdpower.engine import trials
from hdpower.results.opening import read_all
from hdpower.results.saving import Origin, digest, save

TABLE = Path("results/study/power.csv")
OLD = Path(__file__).parents[1] / "report" / "from_0_1_0"
QUICK = {"d": 2, "tests": ["energy"], "trials": 20, "permutations": 19}


def contents(folder, pattern="*"):
    paths = filter(Path.is_file, Path(folder).rglob(pattern))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_solving_for_another_setting_keeps_the_first_answer(cli, config):
    cli("solve", config(**QUICK), "--for=n")
    first = TABLE.with_stem("solve").read_bytes()
    cli("solve", "study.yaml", "--for=shift")
    assert pd.read_csv(TABLE.with_stem("solve"))["solved_for"].item() == "shift"
    kept = TABLE.parent / "earlier/solve-n-1"
    assert (kept / "solve.csv").read_bytes() == first
    assert "n for power" in cli("table", kept).stdout
    assert "n for power" not in cli("table", "results").stdout
    TABLE.with_name("run.json").unlink()
    assert "n for power" not in cli("table", "results").stdout


@pytest.mark.parametrize("how", ["edits", "folders", "dicts", "overrides", "by hand"])
def test_another_question_keeps_the_first_answer_with_its_figure(cli, config, folder, caplog, how):
    study = yaml.safe_load(Path(config(**QUICK)).read_text())
    hdpower.run(study if how == "dicts" else "study.yaml", out="results")
    cli("plot", "results")
    if how == "by hand":
        TABLE.write_text(TABLE.read_text().replace("energy", "mine"))
    first = contents(TABLE.parent, "*.[cp][sdn]*")
    (folder / "b").mkdir()
    if how == "edits":
        config(**QUICK, n=9)
    second = {
        "edits": {"config": "study.yaml"},
        "folders": {"config": config("b/study.yaml", **QUICK, n=9)},
        "dicts": {"config": study | {"n": 9}},
        "overrides": {"config": "study.yaml", "overrides": ["n=9"]},
        "by hand": {"config": "study.yaml"},
    }
    table = hdpower.run(**second[how], out="results")
    assert table.equals(pd.read_csv(TABLE))
    assert len(first) == 3 and contents(TABLE.parent / "earlier/power-1", "power.*") == first
    assert not list(TABLE.parent.glob("*.p??"))
    assert "earlier" in caplog.text


@pytest.mark.parametrize("change", ["--max=5", "--power=0.5", "--set=relabel=false"])
def test_whatever_can_change_an_answer_is_part_of_the_question(cli, config, change):
    cli("solve", config(**QUICK), "--for=n", "--jobs=1")
    first = TABLE.with_stem("solve").read_bytes()
    cli("solve", "study.yaml", "--for=n", "--jobs=1", change)
    assert (TABLE.parent / "earlier/solve-n-1/solve.csv").read_bytes() == first


def assert_nothing_lost(folder, expected):
    """Each n has its table in the folder, beside the record of that very table."""
    found = []
    for table in folder.rglob("*.csv"):
        records = [json.loads(path.read_text()) for path in table.parent.glob("*.json")]
        (record,) = [record for record in records if record["table"] == table.stem]
        assert record["digest"] == digest(table.read_bytes())
        found += record["config"]["n"]
    assert sorted(found) == sorted(expected)
    assert (folder / "run.json").exists()


def test_fifty_rounds_of_simultaneous_saves_lose_no_table(folder):
    kinds = [("power", 8), ("power", 9), ("statistic", 10), ("power", 11)]
    study = QUICK | {"alternative": "gaussian_mean"}
    tables = {n: read_all(hdpower.run(study | {"measure": k, "n": n}))[0] for k, n in kinds}

    def save_at_once(out, start, n):
        start.wait()
        save(out, tables[n], Origin({"n": [n]}, question=str(n), algorithm=0))

    for number in range(50):
        sizes = list(tables)[: 2 + number % 3]
        (out := folder / str(number)).mkdir()
        start = threading.Barrier(len(sizes))
        with ThreadPoolExecutor(len(sizes)) as pool:
            list(pool.map(functools.partial(save_at_once, out, start), sizes))
        assert_nothing_lost(out, sizes)


@pytest.mark.slow
def test_fifty_rounds_of_simultaneous_commands_lose_no_table(config, launch, folder):
    name = config(**QUICK)
    for number in range(50):
        sizes = range(8, 10 + number % 3)
        runs = [launch("run", name, f"--out={number}", f"--set=n={n}", "-j1") for n in sizes]
        assert [run.wait() for run in runs] == [0] * len(sizes)
        assert_nothing_lost(folder / str(number) / "study", sizes)


def test_a_file_system_without_links_keeps_both_answers(cli, config, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    for n in (8, 9, 9):
        cli("run", config(**QUICK), f"--set=n={n}")
    assert_nothing_lost(TABLE.parent, [8, 9])


def test_an_answer_is_kept_once(cli, config):
    for n in (8, 9, 8, 9, 8):
        cli("run", config(**QUICK), f"--set=n={n}")
    assert len(list(TABLE.parent.glob("earlier/*"))) == 2


def test_a_clone_of_a_study_asks_the_same_question(cli, config, folder, monkeypatch):
    (folder / "a").mkdir()
    cli("run", config("a/study.yaml", **QUICK), "--out=a/results")
    shutil.copytree("a", "clone", ignore=shutil.ignore_patterns(".store"))
    shutil.rmtree("a")
    monkeypatch.chdir("clone")
    TABLE.write_bytes(TABLE.read_bytes().replace(b"\n", b"\r\n"))  # as git may check it out
    monkeypatch.setattr(trials, "digest", lambda *_: b"other draws, as after an upgrade")
    first = pd.read_csv(TABLE)
    cli("run", "study.yaml", "--set=title=Mine")
    assert not pd.read_csv(TABLE).equals(first)
    assert not (TABLE.parent / "earlier").exists()


@pytest.mark.parametrize(
    ("change", "stays"), [({}, True), ({"n": 9}, False), ({"title": "x"}, False)]
)
def test_a_figure_stays_only_while_it_shows_its_table(cli, config, change, stays):
    cli("run", config(**QUICK))
    cli("plot", "results")
    cli("run", config(**QUICK | change))
    assert [TABLE.with_suffix(end).exists() for end in (".png", ".pdf")] == [stays, stays]


@pytest.mark.parametrize(("name", "status"), [("power.csv", 2), ("run.json", 2), ("power.json", 0)])
def test_a_file_of_the_users_is_left_alone(cli, config, folder, name, status):
    (folder / "study").mkdir()
    (mine := folder / "study" / name).write_text('{"table": "power"}\n')
    for _ in range(2):
        errors = cli("run", config(**QUICK), "--out=.", status=status).stderr
        assert mine.read_text() == '{"table": "power"}\n'
    assert (name in errors) == bool(status) != (folder / "study/.store").exists()
    if not status:  # The record of the power would now take its name.
        assert name in cli("solve", "study.yaml", "--for=n", "--out=.", status=2).stderr


@pytest.mark.parametrize("end", [".png", ".pdf"])
def test_a_figure_of_the_users_is_left_alone(cli, config, end):
    cli("run", config(**QUICK))
    matplotlib.figure.Figure((1, 1)).savefig(mine := TABLE.with_suffix(end), dpi=200)
    before = mine.read_bytes()
    assert "did not write it" in cli("plot", "results", status=2).stderr
    cli("run", config(**QUICK, n=9))
    assert mine.read_bytes() == before


@pytest.mark.parametrize("name", ["power.csv", "run.json"])
def test_a_full_disk_is_reported_with_its_path(cli, config, monkeypatch, name):
    write = Path.write_bytes

    def fill(path, content):
        if path.suffix == Path(name).suffix:
            raise OSError(28, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill)
    errors = cli("run", config(**QUICK), status=1).stderr
    assert re.search(rf"cannot write {TABLE.parent}.*{Path(name).suffix}: No space left", errors)
    assert not TABLE.exists()


def test_a_study_that_no_figure_holds_is_refused_before_it_runs(cli, config, folder):
    sizes = list(range(4, 14))
    name = config(**QUICK | {"n": sizes, "m": sizes, "d": sizes, "trials": 1})
    for command in ("run", "check"):
        assert "100 panels" in cli(command, name, status=2).stderr
    assert not (folder / "results").exists()
    assert "valid" in cli("check", name, "--set=figure=none").stdout


def test_no_result_names_the_folder_of_a_data_file(cli, config, folder):
    np.save("rows.npy", np.random.default_rng(0).normal(size=(40, 2)))
    pilot = {"family": "pilot", "data": str(folder / "rows.npy"), "shift": 1}
    assert "include the pilot's own error" in cli("run", config(**QUICK, alternative=pilot)).stdout
    texts = TABLE.read_text(), TABLE.with_name("run.json").read_text(), cli("table", TABLE).stdout
    assert all("rows.npy" in text and folder.name not in text for text in texts)


def test_a_mean_has_only_the_digits_that_its_error_allows(cli, config):
    cli("run", config(measure="statistic", tests=["mmd"]))
    table = pd.read_csv(TABLE.with_stem("statistic"))
    units = 10 ** (np.floor(np.log10(table["std_error"])) - 2)
    for key in ("mean", "std_error"):
        assert np.allclose(table[key] / units, (table[key] / units).round(), rtol=1e-12)
    assert all(float(f"{value:.10g}") == value for value in table["log10_population"])


def test_the_record_has_the_role_of_each_column(cli, config):
    dense = {"family": "gaussian_mean", "coordinates": "all", "kl": 1}
    cli("run", config(alternative=dense))
    roles = json.loads(TABLE.with_name("run.json").read_text())["columns"]
    assert list(roles) == list(pd.read_csv(TABLE))
    keys = ("d", "bandwidth", "divergence", "shift", "power")
    assert [roles[key] for key in keys] == ["swept", "swept", "held", "follows", "measured"]


@pytest.fixture
def old(folder):
    """A project whose results version 0.1.0 wrote. git would ignore a folder named .store."""
    shutil.copytree(OLD / "study", TABLE.parent)
    (TABLE.parent / "store").rename(TABLE.parent / ".store")
    shutil.copy(OLD / "study.yaml", folder)
    return contents(TABLE.parent)


def test_a_folder_of_version_0_1_0_prints_and_plots(cli, old):
    printed = cli("table", TABLE).stdout
    assert [line.partition(": ")[2] for line in printed.splitlines() if line[:2] == "**"] == [
        "size; no effect: KL = 0**",
        "power; KL = 0.5 at every d**",
        "power; shift = 1; unfair: KL changes with d, from 0.5 to 2**",
    ]
    assert printed.count("| 0.625 (0.470, 0.758) |") == 2  # where the last two meet
    assert "m = 2 n" in cli("table", TABLE.with_stem("solve")).stdout
    assert cli("plot", TABLE).stdout.count("Wrote") == 2
    assert [len(hdpower.figure(TABLE.with_stem(k)).axes) for k in ("statistic", "solve")] == [3, 1]


def test_a_folder_of_version_0_1_0_takes_a_new_run_and_loses_nothing(cli, old):
    cli("run", "study.yaml", "--set=trials=50")
    now = contents(TABLE.parent)
    assert set(pd.read_csv(TABLE)["trials"]) == {50}
    assert set(old.values()) <= set(now.values())
    assert all(now[name] == old[name] for name in old if name.startswith(".store"))
    assert "power.png" not in now
    assert cli("table", "results").stdout.count("Written by 0.1.0") == 7


def test_a_folder_of_version_0_2_0_plots_and_takes_a_new_run(cli, folder, caplog):
    shutil.copytree(OLD.with_name("from_0_2_0"), "results")
    (TABLE.parent / "store").rename(TABLE.parent / ".store")
    Path("results/study.yaml").rename("study.yaml")
    before = contents(TABLE.parent)
    kinds = [results.kind for results in read_all("results")]
    assert kinds == ["power", "solve", "power", "statistic", "solve"]
    printed = cli("table", "results").stdout
    assert all(words in printed for words in ("| 0.609 (", "m = 2 n", "a pilot showed"))
    assert cli("plot", "results").stdout.count("Wrote") == 10
    assert cli("table", TABLE, "--versus=mmd").stdout.count("+0.14") == 1
    cli("run", "study.yaml", "--set=trials=50", "--jobs=1")
    assert set(before.values()) <= set(contents(TABLE.parent).values())
    assert "damaged" not in caplog.text


def test_two_dicts_that_differ_only_in_a_function_are_two_questions(folder):
    study = QUICK | {"alternative": "gaussian_mean", "n": 8}
    hdpower.run(study | {"tests": lambda x, y: y.mean()}, out="results")
    first = TABLE.read_bytes()
    hdpower.run(study | {"tests": lambda x, y: x.mean()}, out="results")
    assert (TABLE.parent / "earlier/power-1/power.csv").read_bytes() == first != TABLE.read_bytes()
