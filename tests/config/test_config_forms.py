"""Configs as people type them give the same study as a clean one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hdpower.config.load import load_study
from hdpower.config.shipped import examples

CLEAN = """\
title: Mean shift
alternative:
  family: gaussian_mean
  shift: 0.5
  sigma: 2
n: 100
d: [1, 10, 100, 1000]
tests:
  - statistic: mmd
    bandwidth: [d^0.5, median]
  - statistic: energy
level: 0.05
trials: 1000
"""
AS_DICT = {
    "title": "Mean shift",
    "alternative": {"family": "gaussian_mean", "shift": 0.5, "sigma": 2},
    "n": 100,
    "d": [1, 10, 100, 1000],
    "tests": [{"statistic": "mmd", "bandwidth": ["d^0.5", "median"]}, "energy"],
}


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        path = tmp_path / "study.yaml"
        path.write_bytes(text.encode())
        return load_study(path, overrides)

    return load


def test_a_study_is_the_product_of_its_sweeps(load):
    study = load(CLEAN)
    assert (study.name, study.title, study.trials) == ("study", "Mean shift", 1000)
    assert [(row.cell.size.d, row.test.name) for row in study.rows] == [
        (d, name) for d in (1, 10, 100, 1000) for name in ("mmd", "mmd", "energy")
    ]
    assert {(r.cell.size.m, r.level, r.permutations) for r in study.rows} == {(100, 0.05, 999)}


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("trials: 1000", "trials: 1e3"),
        ("trials: 1000", "trials: 1_000"),
        ("trials: 1000", "Trials : '1000.0'"),
        ("trials: 1000\n", ""),
        ("0.05", "5e-2"),
        ("0.05", ".050  # the usual"),
        ("n: 100", "N:\t0100\t# rows"),
        ("mmd", "MMD"),
        ("gaussian_mean", "Gaussian-Mean"),
        ("gaussian_mean", "gaussian mean"),
        ("d^0.5", "d ^ .5"),
        ("d^0.5", "d**0.5"),
        ("median", "Median"),
        ("[1, 10, 100, 1000]", "[1,10,100,1e3,]"),
        ("[1, 10, 100, 1000]", "{from: 1, to: 1e3, points: 4}"),
        ("- statistic: energy", "- energy"),
        ("  shift: 0.5\n  sigma: 2", "  sigma: 2\n  shift: 0.5"),
        ("  shift: 0.5", "  <<: {shift: 0.5, sigma: 7}"),
        ("title", "\ufefftitle"),
        ("title", "---\n# Größe\ntitle"),
        ("\n", "\r\n"),
        ("\n", "  \n\n"),
        (" ", "\xa0"),
    ],
)
def test_spellings_give_the_same_study(load, clean, typed):
    assert clean in CLEAN
    assert load(CLEAN.replace(clean, typed)) == load(CLEAN)


def test_the_order_of_keys_does_not_matter(load):
    head, tail = CLEAN.split("n: 100\n")
    assert load(tail + "n: 100\n" + head) == load(CLEAN)


@pytest.mark.parametrize("title", ["1e3", "007", "1.10", "no", "=5% of $x_1$"])
def test_text_stays_as_typed(load, title):
    assert load(CLEAN.replace("Mean shift", title)).title == title


def test_a_row_named_twice_is_one_row():
    twice = [
        {"family": "gaussian_mean", "shift": 1},
        {"family": "gaussian_mean", "shift": [1, 2, 2]},
    ]
    tests = ["energy", {"statistic": "energy", "exponent": 1}]
    study = load_study({"alternative": twice, "n": 10, "d": 3, "tests": tests})
    assert [row.cell.family.shift for row in study.rows] == [1, 2]


def test_a_range_of_counts_is_rounded():
    family = {"family": "gaussian_mean", "coordinates": {"from": 1, "to": 10, "points": 3}}
    study = load_study({"alternative": family, "n": 10, "d": 10, "tests": "energy"})
    assert [row.cell.family.coordinates for row in study.rows] == [1, 3, 10]


def test_a_statistic_needs_no_permutations(load):
    study = load(CLEAN + "measure: statistic\npermutations: 1\n")
    assert {(row.level, row.permutations) for row in study.rows} == {(None, 0)}


@pytest.mark.parametrize(
    ("override", "clean", "edited"),
    [
        ("trials=2e2", "trials: 1000", "trials: 200"),
        ("SEED = 3", "trials", "seed: 3\ntrials"),
        ("alternative.shift=[0, 1]", "shift: 0.5", "shift: [0, 1]"),
        ("alternative.sigma=null", "  sigma: 2\n", ""),
        ("tests.0.bandwidth=2*median", "[d^0.5, median]", "2*median"),
        ("tests[0].bandwidth[1]=3", "median", "3"),
        ("d={from: 1, to: 100, points: 3}", ", 1000]", "]"),
        ("title=Run #2: a=b", "Mean shift", "'Run #2: a=b'"),
    ],
)
def test_an_override_is_an_edit(load, override, clean, edited):
    assert load(CLEAN, override) == load(CLEAN.replace(clean, edited)) != load(CLEAN)


def test_an_override_reaches_into_a_bare_name():
    config = {"alternative": "gaussian_mean", "n": 10, "d": 2, "tests": ["energy"]}
    (row,) = load_study(config, ["alternative.shift=3", "tests.0.exponent=0.5"]).rows
    assert (row.cell.family.shift, row.test.settings()["exponent"]) == (3, 0.5)
    assert (config["alternative"], config["tests"]) == ("gaussian_mean", ["energy"])


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"n": np.int32(100), "level": np.float32(0.05), "trials": np.array(1e3)},
        {"d": np.geomspace(1, 1000, 4), "level": np.array([0.05], np.float32)},
        {"d": [np.nextafter(10.0**k, 0) for k in range(4)]},
        {"d": pd.Series([1, 10, 100, 1000], index=list("abcd")), "n": range(100, 101)},
        {"d": (1, 10, 100, 1000), "title": np.str_("Mean shift"), "plugins": []},
    ],
)
def test_a_dict_gives_the_same_study(load, values):
    study, clean = load_study(AS_DICT | values), load(CLEAN)
    assert (study.rows, study.resolved) == (clean.rows, clean.resolved)


def test_the_resolved_config_gives_the_same_rows(load):
    study = load(CLEAN)
    assert load_study(json.loads(json.dumps(study.resolved, default=str))).rows == study.rows


def test_paths_are_relative_to_the_config(load, tmp_path):
    values = np.random.default_rng(0).normal(size=(12, 3))
    pd.DataFrame(values, columns=["a", "1.10", "007"]).to_csv(tmp_path / "pilot.csv")
    study = load(
        "alternative: {family: pilot, data: pilot.csv, columns: [1.10, 007]}\nn: 9\ntests: mmd"
    )
    assert not Path("pilot.csv").exists()
    assert study.rows[0].cell.size.d == 2


def test_a_pilots_table_mapping_and_list_of_columns_are_one_value_each():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abxy"))
    frame = frame.assign(arm=["u", "v"] * 30, day=[7, 28, 49] * 20)
    pilot = {"family": "pilot", "data": frame, "group": "arm", "adjust": ["a", "b"]}
    config = {"alternative": pilot | {"where": {"day": [7, 49]}}, "n": 9, "tests": "permanova"}
    study = load_study(config)
    assert [row.cell.size.d for row in study.rows] == [2]
    assert "49" in json.dumps(study.resolved, default=str)


@pytest.mark.parametrize("name", examples())
def test_shipped_configs_load(name):
    assert load_study(examples()[name]).rows


def test_a_test_with_its_own_pvalue_takes_no_permutations():
    config = {"alternative": "gaussian_mean", "n": 10, "d": 3, "permutations": [19, 99]}
    rows = load_study(config | {"tests": ["chen_qin", "energy"]}).rows
    assert [row.permutations for row in rows] == [0, 19, 99]
    assert load_study(config | {"tests": "chen_qin", "level": 1e-6}).rows
