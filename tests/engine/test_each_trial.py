"""`measure: trials`: the statistic and the p-value of every trial."""

import numpy as np
import pandas as pd
import pytest

import hdpower
from hdpower.plugins import decorators
from hdpower.results.opening import read_all

TABLE = "results/study/trials.csv"
STUDY = {"alternative": "gaussian_mean", "n": 12, "d": 3, "permutations": 39, "trials": 40}


def mean_gap(x, y):
    return y.mean() - x.mean()


def test_the_trials_add_up_to_the_power_and_the_mean(monkeypatch):
    monkeypatch.setattr(decorators, "IN_PROCESS", [])
    whole = hdpower.pvalue("two_sample")(lambda x, y: (y.sum(), 1 / (1 + y.sum() ** 2)))
    study = STUDY | {"tests": ["energy", "cross_mmd", mean_gap, whole]}
    trials = hdpower.run(study | {"measure": "trials"})
    assert trials["trial"].tolist() == list(range(40)) * 4
    values, pvalues = (trials[key].to_numpy().reshape(4, 40) for key in ("value", "pvalue"))
    power = hdpower.run(study | {"relabel": False, "level": 0.2})
    assert (pvalues <= 0.2).sum(axis=1).tolist() == power["rejections"].tolist()
    means = hdpower.run(study | {"measure": "statistic"})
    assert np.all(abs(values.mean(axis=1) - means["mean"]) < means["std_error"] / 100)


def test_a_pvalue_without_a_statistic_leaves_the_value_empty(folder, monkeypatch):
    monkeypatch.setattr(decorators, "IN_PROCESS", [])
    half = hdpower.pvalue("two_sample")(lambda x, y: 0.5)
    hdpower.run(STUDY | {"tests": half, "measure": "trials"}, out="results")
    assert (folder / TABLE).read_text().endswith(",39,,0.5\n")
    assert np.isnan(read_all(TABLE)[0].lines[0].per_trial["value"]).all()


def test_trials_are_stored_apart_from_the_means_and_read_back(cli, config, caplog):
    name = config(tests=["energy", "cross_mmd"], measure="trials")
    cli("run", name, "--set=measure=statistic", "--jobs=1")
    cli("run", name, "--set=trials=25", "--jobs=1")
    assert "each of 240 trials" in cli("run", name, "--jobs=1").stdout
    assert caplog.text.count("reused") == 1 and "reused 100 of 240" in caplog.text
    fresh = hdpower.run(name)
    assert pd.read_csv(TABLE).equals(fresh)
    (stored,) = read_all(TABLE)
    assert len(stored.lines) == 4
    (marked,) = read_all(fresh.assign(rejects=fresh["pvalue"] < 0.05))
    assert [line.per_trial for line in marked.lines] == [line.per_trial for line in stored.lines]


def test_a_trial_that_is_no_number_is_named(cli, config, folder):
    cli("run", config(tests=["energy"], measure="trials"), "--jobs=1")
    (folder / TABLE).write_text((folder / TABLE).read_text().rstrip() + "x\n")
    with pytest.raises(hdpower.InputError, match="line 121: trial, value or pvalue"):
        read_all(TABLE)
