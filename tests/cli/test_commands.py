"""The commands, as users type them."""

import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hdpower
from hdpower.config.shipped import examples

FAULTY = """
import hdpower

@hdpower.statistic("two_sample")
def fragile(x, y, limit=3.0):
    if abs(x).max() > limit:
        raise ZeroDivisionError("too large")
    return abs(x.mean() - y.mean())
"""


def test_run_writes_the_table_that_python_returns(cli, config):
    result = cli("run", config(), "--set", "trials=30", "--set", "alternative.shift=0.5")
    assert "mmd bandwidth=median" in result.stdout
    assert "100%" in result.stderr
    table = pd.read_csv("results/study/power.csv")
    assert table.equals(hdpower.run("study.yaml", overrides=["trials=30", "alternative.shift=.5"]))
    assert " ".join(table.columns) == (
        "family shift coordinates sigma n m d divergence statistic kernel bandwidth estimator "
        "metric exponent level permutations trials rejections power power_low power_high"
    )
    assert set(table["divergence"]) == {0.125}


def test_the_record_holds_the_resolved_config_and_versions(cli, config, folder):
    cli("run", config(d={"from": 1, "to": 100, "points": 3}))
    record = json.loads((folder / "results/study/run.json").read_text())
    assert (record["config"]["d"], record["config"]["level"]) == ([1, 10, 100], [0.05])
    assert record["versions"]["numpy"] == np.__version__


def test_python_writes_only_when_asked(config, folder):
    hdpower.run(config())
    assert [path.name for path in folder.iterdir()] == ["study.yaml"]


def test_a_bad_config_stops_everything_before_any_work(cli, config, folder):
    (folder / "bad.yaml").write_text("alternative: gaussian_mean\nn: 10\nd: 2\ntrails: 5\n")
    result = cli("run", config(), "bad.yaml", status=2)
    assert (
        result.stderr
        == "Error: bad.yaml:4: 'trails' is not a setting here. Did you mean 'trials'?\n"
    )
    assert not (folder / "results").exists()


def test_a_label_is_no_formula_in_a_spreadsheet(cli, config, folder):
    cli("run", config(tests=[{"statistic": "energy", "label": "=1+1"}]))
    assert ",'=1+1," in (folder / "results/study/power.csv").read_text()


def test_check_says_whether_an_alternative_is_fair(cli, config):
    dense = {"family": "gaussian_mean", "coordinates": "all"}
    output = cli("check", config(alternative=[dense, dense | {"kl": 2}])).stdout
    assert output.index("NOT fair: KL changes with d") < output.index("fair: KL is constant in d")
    assert "KL = 20" in output
    assert "KL = 2  shift = 0.316228" in output
    assert "memory: about" in output


@pytest.mark.parametrize("name", examples())
def test_every_example_can_be_written_and_is_valid(cli, name):
    assert name in cli("init").stdout
    cli("init", name)
    assert "valid" in cli("check", f"{name}.yaml").stdout


def test_init_never_overwrites_an_edited_file(cli, folder):
    (folder / "gauss_mean.yaml").write_text("mine")
    assert "exists" in cli("init", "gauss_mean", status=2).stderr
    assert (folder / "gauss_mean.yaml").read_text() == "mine"


def test_each_table_of_a_folder_keeps_its_record(cli, config, folder):
    def records():
        paths = (folder / "results/study").glob("*.json")
        return {path.name: json.loads(path.read_text())["table"] for path in paths}

    cli("run", config(d=1, tests=["energy"]))
    assert "n for power 0.8" in cli("solve", "study.yaml", "--for", "n", "--jobs=1").stdout
    assert records() == {"power.json": "power", "run.json": "solve"}
    cli("run", "study.yaml")
    assert records() == {"run.json": "power", "solve.json": "solve"}


def test_answers_for_several_ratios_are_told_apart(cli, config):
    name = config(d=1, m=[12, 36], tests=["energy"])
    assert cli("solve", name, "--for=n", "--jobs=1").stdout.count("(m = ") == 1
    printed = cli("table", "results").stdout
    assert ("m = n" in printed, "m = 3 n" in printed) == (True, True)


def test_check_takes_a_config_whose_n_is_to_be_solved_for(cli, config):
    assert "only `hdpower solve --for n`" in cli("check", config(), "--set=n=null").stdout


@pytest.mark.parametrize(
    ("changes", "caveat"),
    [({"precision": 0.01}, "did not reach the precision"), ({"n": 3}, "only 20 arrangements")],
)
def test_what_a_table_cannot_show_is_said(cli, config, caplog, changes, caveat):
    cli("run", config(**changes))
    assert caveat in caplog.text


def test_precision_alone_allows_enough_trials(config):
    table = hdpower.run(config(precision=0.02, d=2), overrides=["trials=null"])
    assert (table["power_high"] - table["power_low"]).max() <= 0.04


def test_labels_stay_text_in_python(config):
    labels = ["01", "=a", "1.10"]
    tests = [{"statistic": "energy", "label": label} for label in labels]
    assert hdpower.run(config(d=1, tests=tests))["label"].tolist() == labels


def test_no_name_of_a_config_leads_out_of_the_folder(cli, config, folder):
    cli("run", config("...yaml"))
    (table,) = folder.rglob("power.csv")
    assert table.parents[1].name == "results" and not table.parent.name.startswith(".")


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ({"metric": "braycurtis"}, "braycurtis takes no negative values, so it does not suit"),
        ({"transform": "sqrt"}, "the data that gaussian_mean (shift=1"),
        ({"metric": "precomputed"}, "needs a matrix of distances"),
    ],
)
def test_check_refuses_what_run_would_before_any_work(cli, config, folder, test, words):
    name = config(tests=["mmd", {"statistic": "energy"} | test])
    errors = cli("check", name, status=2).stderr
    assert words in errors and "row" not in errors
    assert cli("run", name, status=2).stderr == errors
    assert not (folder / "results").exists()


def test_check_and_run_say_that_a_sample_is_too_small_for_a_pvalue(cli, config, caplog):
    assert "too many true nulls" in cli("check", config(n=5, tests=["cross_mmd"])).stdout
    cli("run", "study.yaml")
    assert caplog.text.count("too many true nulls") == 1


@pytest.mark.parametrize("command", [["run"], ["solve", "--for=shift"]])
def test_a_failing_plugin_can_be_replayed(cli, config, folder, command):
    (folder / "my plugin.py").write_text(FAULTY)
    name = config("-my study.yaml", plugins=["my plugin.py"], tests=["energy", "fragile"], d=1)
    errors = cli(*command, "--jobs=1", "--set=seed=3", "--", name, status=1).stderr
    assert "fragile raised ZeroDivisionError: too large (my plugin.py, line 7), in trial" in errors
    assert "gaussian_mean (shift=" in errors
    with pytest.raises(ZeroDivisionError):
        cli(*shlex.split(errors.partition("Replay that trial with: ")[2])[1:])


@pytest.fixture
def files(folder):
    x, y = np.random.default_rng(0).normal(size=(2, 15, 2))
    pd.DataFrame(x, columns=["a", "b"]).to_csv("x.csv")
    np.save("y.npy", y)
    return x, y


def test_test_gives_what_python_gives(cli, files):
    options = "--statistic=MMD", "--kernel", "laplace", "--bandwidth", "2*median", "--seed=4"
    found = json.loads(cli("test", "two-sample", *options, "x.csv", "y.npy", "--json").stdout)
    expected = hdpower.two_sample_test(*files, kernel="laplace", bandwidth="2*median", rng=4)
    assert (found["statistic"], found["pvalue"]) == tuple(expected)
    pvalue = hdpower.independence_test(files[0][:, 1], files[1][:, 0], rng=0).pvalue
    output = cli("test", "independence", "x.csv", "y.npy", "--columns=b", "--y-columns=1").stdout
    assert f"p-value:    {pvalue:g} (999 permutations, seed 0)" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("x.csv y.npy --bandwith 2", "Did you mean 'bandwidth'"),
        ("x.csv y.npy --statistic dcor", "not a test of the two-sample problem"),
        ("x.csv y.npy --kernel", "needs a value"),
        ("x.csv absent.csv", "absent.csv: cannot read it"),
        ("x.csv", "two data files"),
    ],
)
def test_test_names_a_mistake(cli, files, words, message):
    assert message in cli("test", "two-sample", *words.split(), status=2).stderr


def test_help_imports_nothing_heavy():
    code = "import sys, hdpower.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "yaml", "pandas", "numba"} & set(loaded)
