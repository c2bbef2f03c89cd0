"""The docs do what they say."""

import contextlib
import inspect
import io
import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pytest
import yaml

import hdpower
from hdpower.config.load import load_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
QUICKLY = {
    "compare-a-statistic": ["trials=20"],
    "plan-a-sample-size": ["permutations=39", "alternative.shift=1.5"],
    "plan-a-microbiome-study": ["permutations=39"],
    "plan-donors-and-cells": ["permutations=39", "alternative.cluster_size=3"],
    "plan-from-a-published-r2": [],
    "plan-three-groups": [],
    "size-a-drift-window": ["permutations=39", "n=30"],
    "smallest-shift": ["permutations=39", "n=10", "d=20"],
}
ON_PILOTS = sorted(QUICKLY.keys() - {"compare-a-statistic"})


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def follow(name, cli, overrides):
    """Save each block that names a file, and run each command. Gives what they print."""
    printed = ""
    for language, text in blocks(ROOT / "docs" / "how-to" / f"{name}.md"):
        if named := re.match(r"# (\w+\.\w+)\n", text):
            Path(named[1]).write_text(text)
        for program, *words in map(shlex.split, text.splitlines() if language == "sh" else ()):
            if program == "python":
                with contextlib.redirect_stdout(io.StringIO()) as script:
                    runpy.run_path(*words)
                printed += script.getvalue()
            elif words[0] in ("run", "solve"):
                printed += cli(*words, "--jobs=1", *(f"--set={each}" for each in overrides)).stdout
            else:
                printed += cli(*words).stdout
    return printed


def test_a_statistic_is_compared_in_a_figure_and_a_table(cli):
    printed = follow("compare-a-statistic", cli, QUICKLY["compare-a-statistic"])
    assert r"\toprule" in printed
    assert "Mutual k-NN" in printed.split(r"\toprule")[1]
    assert Path("results/mine/power.pdf").stat().st_size


def test_a_classifier_test_has_little_size_and_much_power(cli):
    follow("classifier-test", cli, ["trials=30", "d=2"])
    table = pd.read_csv("results/classifier/power.csv").query("model == 'logistic'")
    size, power = table["power"]
    assert size < 0.25 and power > 0.7


@pytest.mark.parametrize("name", ON_PILOTS)
def test_a_question_gets_its_answer(cli, folder, name):
    follow(name, cli, QUICKLY[name])
    (table,) = folder.glob("results/*/solve.csv")
    answers = pd.read_csv(table)
    assert set(answers.status) == {"reached"}
    assert answers.estimate.between(answers.estimate_low, answers.estimate_high).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ON_PILOTS)
def test_the_answers_are_those_shown(cli, name):
    printed = follow(name, cli, [])
    for language, text in blocks(ROOT / "docs" / "how-to" / f"{name}.md"):
        assert language != "text" or text in printed


def test_the_reference_is_what_list_prints(launch):
    printed = launch("list", stdout=-1, encoding="utf-8").communicate()[0]
    assert printed == (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


def test_public_functions_have_a_signature_and_describe_its_parameters():
    for function in filter(inspect.isfunction, (getattr(hdpower, name) for name in dir(hdpower))):
        assert all(name in function.__doc__ for name in inspect.signature(function).parameters)


def test_the_example_study_is_valid():
    study = yaml.safe_load(blocks(ROOT / "docs" / "studies.md")[0][1])
    assert len(load_study(study).rows) == 2 * 7 * 4


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
