"""Designs with known answers, screens and figures, through the command."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import hdpower

ARM = "--group arm --statistic permanova"


@pytest.fixture
def run(cli, folder):
    shutil.copytree(Path(__file__).with_name("designs"), folder, dirs_exist_ok=True)

    def command(line, status=0):
        result = cli("test", *line.split(), status=status)
        if "--json" in line and not status:
            return json.loads(result.stdout)
        return result.stderr if status else result.stdout

    return command


def test_unequal_strata(run):
    found = run(f"k-sample runs.csv {ARM} --strata run --json")
    assert (found["statistic"], found["r2"]) == pytest.approx((10.214424, 0.069595), abs=1e-6)
    assert found["pvalue"] < 0.005 and found["approximation"] is None


def test_location_and_spread(run):
    found = run(f"k-sample spread.csv {ARM} --json")
    assert found["pvalue"] == 0.003 and found["spread_pvalue"] == 0.001
    assert found["location_pvalue"] == pytest.approx(0.44, abs=3 * (2 * 0.25 / 999) ** 0.5)
    assert found["spread_statistic"] == pytest.approx(253.19044)
    assert "spreads, with no evidence of different centres" in run(f"k-sample spread.csv {ARM}")
    assert (
        run(f"k-sample spread.csv {ARM} --calibration signs --json")["pvalue"]
        == found["location_pvalue"]
    )


def test_a_measurement_is_not_a_group(run):
    assert "--formula dose" in run("k-sample dose.csv --group dose", 2)
    (term,) = run("model dose.csv --formula dose --json")["terms"]
    assert (term["statistic"], term["r2"]) == pytest.approx((3.231142, 0.128062), abs=1e-6)


def test_plots_numbered_anew_in_each_arm(run):
    assert "--cluster arm:plot" in run(f"k-sample nested.csv {ARM} --cluster plot", 2)
    found, table = (
        run(f"k-sample nested.csv {ARM} --cluster arm:plot --json"),
        pd.read_csv("nested.csv"),
    )
    values = table.filter(regex="^v")
    between = values.groupby(table.arm).transform("mean").var().sum()
    assert (found["pvalue"], found["r2"]) == pytest.approx((20 / 70, between / values.var().sum()))


def test_an_outcome_is_euclidean_and_can_be_adjusted(run):
    table = pd.read_csv("dose.csv").set_index("sample")
    table.abs().assign(change=table.dose - 30, age=np.sin(np.arange(24))).to_csv("counts.csv")
    line = "independence counts.csv --outcome change --metric braycurtis --json --exclude dose"
    assert run(f"{line},age") == run(f"{line},age --y-metric euclidean")
    assert run(f"{line} --adjust age")["test"]["statistic"] == "permanova"


@pytest.mark.parametrize(("correction", "method"), [("holm", "holm"), ("bh", "fdr_bh")])
def test_guides_against_a_control(run, correction, method):
    found = run(f"k-sample screen.csv --group guide --control ntc --correction {correction} --json")
    rows = pd.DataFrame(found["pairwise"])
    assert rows["first"].tolist() == ["g1", "g2", "g3", "g4", "g5"] and set(rows.second) == {"ntc"}
    assert rows["first"][rows.adjusted <= 0.05].tolist() == ["g2", "g5"]
    assert rows.adjusted.tolist() == pytest.approx(multipletests(rows.pvalue, method=method)[1])
    assert found["pvalue"] == rows.adjusted.min()


def test_a_corrected_pvalue_is_not_called_exact(run):
    pd.DataFrame({"arm": list("aaabbbccc"), "v": np.sin(np.arange(9))}).to_csv("t.csv", index=False)
    lines = run(f"k-sample t.csv {ARM} --control a --correction bh").splitlines()
    assert [line for line in lines if "exact" in line] == [
        "validity:   exact at any n (each pair's p-value, before correction)"
    ]


def test_the_output_names_the_covariates_that_it_takes_as_numbers(run):
    pd.read_csv("dose.csv").assign(batch=np.arange(24) % 3).to_csv("t.csv", index=False)
    assert "numbers:    dose, batch (" in run("model t.csv --formula dose+batch")
    assert "numbers:    dose (" in run("model t.csv --formula dose+C(batch)")


def test_a_screen_takes_the_permutations_that_its_correction_needs():
    groups = np.append(np.arange(1, 61).repeat(8), np.zeros(30, int))
    x = np.random.default_rng(0).normal(size=(len(groups), 3)) + 4 * (groups == 7)[:, None]
    result = hdpower.k_sample_test(x, groups, "energy", control=0, rng=0)
    (found,) = (row for row in result.pairwise if row.adjusted <= 0.05)
    assert (found.first, found.permutations, found.adjusted) == ("7", 5999, pytest.approx(0.01))
    assert np.median([row.permutations for row in result.pairwise]) == 999
    result = hdpower.k_sample_test(x, groups, "energy", control=0, permutations=99, rng=0)
    assert result.pvalue > 0.05 and any("too few" in note for note in result.notes)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("k-sample screen.csv --group guide --control NTC", "Did you mean 'ntc'"),
        ("k-sample screen.csv --group guide --correction bh", "many comparisons"),
        ("k-sample screen.csv --group guide --control ntc --correction sidak", "holm, bh"),
        ("k-sample screen.csv --group guide --metric cosine --metric jaccard", "twice"),
        ("k-sample screen.csv --group guide --plot screen.csv", ".png, .pdf or .svg"),
        ("k-sample screen.csv --formula guide", "hdpower test model"),
        ("model screen.csv", "--formula"),
    ],
)
def test_a_mistake_is_named(run, line, message):
    assert message in run(line, 2)


@pytest.mark.parametrize(
    "line",
    [
        "k-sample odd.csv --group guide --statistic permanova",
        "model nested.csv --formula arm+v5 --cluster arm:plot",
        "independence dose.csv --outcome dose --statistic dcor_t",
    ],
)
def test_a_figure_is_drawn_and_labels_stay_text(run, line):
    pd.read_csv("screen.csv").replace({"g1": r"$\nonsense$", "g2": "_hidden"}).to_csv(
        "odd.csv", index=False
    )
    assert run(f"{line} --plot figure.svg") == run(line)
    drawn = Path("figure.svg").read_text()
    assert "Principal coordinate 1" in drawn and ("_hidden" in drawn or "odd" not in line)


def test_a_test_with_its_own_pvalue_says_when_the_sample_is_too_small():
    x, y = np.random.default_rng(0).normal(size=(2, 5, 3))
    result = hdpower.two_sample_test(x, y, "cross_mmd", rng=0)
    assert "rejects too many true nulls" in result.notes[0] and result.approximation


def test_signs_and_permdisp_can_be_simulated():
    tests = ["permanova", {"statistic": "permanova", "calibration": "signs"}, "permdisp"]
    wider = {"family": "composed", "scale": 2, "coordinates": "all"}
    study = {"alternative": wider, "n": 40, "m": 8, "d": 100, "permutations": 99, "trials": 200}
    plain, signs, permdisp = hdpower.run(study | {"tests": tests})["power"]
    assert plain > 0.9 and signs < 0.06 + 3 * (0.06 * 0.94 / 200) ** 0.5 and permdisp > 0.9


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with vegan")
def test_the_how_to_on_repeated_measures_prints_what_it_shows(cli):
    page = Path(__file__).parents[2] / "docs" / "how-to" / "test-repeated-measures.md"
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    if subprocess.run(["Rscript", "-"], input=blocks[0][1].encode(), check=False).returncode:
        pytest.skip("needs vegan")
    lines = [line for kind, text in blocks if kind == "sh" for line in text.splitlines()]
    printed = "".join(cli(*shlex.split(line)[1:]).stdout for line in lines[1:])
    assert [text for kind, text in blocks if kind == "text" and text not in printed] == []
