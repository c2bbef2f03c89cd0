"""Printed tables."""

import re

import pytest

from hdpower.errors import InputError
from hdpower.report.markup import for_markdown, from_log10, number
from hdpower.report.tables import table


def cells(markdown):
    lines = [line for line in markdown.splitlines() if line.startswith("|") and ":-" not in line]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def test_power_is_printed_against_d_with_intervals(written):
    text = table(written(title="Mine", d=[10, 1]))
    assert text.startswith("**Mine: power; KL = 0.5 at every d**")
    assert cells(text) == [
        ["d", "γ = median"],
        ["1", "0.940 (0.875, 0.972)"],
        ["10", "0.490 (0.394, 0.587)"],
    ]


def test_each_panel_is_a_table_and_a_heatmaps_tests_are_its_lines(written):
    text = table(written(n=[10, 20], d=[1, 10], tests=["energy"], figure="heatmap"))
    assert [line[0] for line in cells(text)] == ["test", "energy"] * 2
    assert cells(text)[0] == ["test", "d = 1", "d = 10"]


def test_without_a_sweep_each_test_has_a_line(written):
    text = table(written(d=5, tests=["energy", "oracle"]))
    assert [line[0] for line in cells(text)] == ["test", "energy", "oracle"]


def test_statistics_print_values_that_underflow_and_leave_out_empty_columns(written):
    path = written("statistic", lambda row: {"log10_population": -400.5, "log10_paper": None}, d=2)
    assert cells(table(path)) == [
        ["test", "d", "γ", "estimate", "exact"],
        ["γ = median", "2", "2", "0.05 ± 0.001", "3.16×10^-401"],
    ]


def test_answers_print_their_status_and_exponent(written):
    bounds = {
        1: {"status": "exceeded", "estimate": 4},
        900: {"status": "unreachable", "estimate": None, "best_power": 0.31},
    }
    path = written("solve", lambda row: bounds.get(row.cell.size.d, {}), d=[1, 4, 100, 900])
    assert cells(table(path))[1:] == [
        ["1", "≤ 4"],
        ["4", "20 (18 to 22)"],
        ["100", "100 (90 to 110)"],
        ["900", "not reached (power 0.31)"],
        ["exponent", "0.50 for d ≥ 4"],
    ]


def test_users_text_stays_plain(written):
    path = written(title="50% & $5", tests=[{"statistic": "mmd", "label": "_a|b^{c}\\"}])
    assert cells(table(path))[0] == ["d", r"\_a\|b^{c}\\"]
    latex = table(path, "latex")
    assert r"\caption{50\% \& \$5: " in latex
    assert r"\_a$|$b\textasciicircum{}\{c\}\textbackslash{}" in latex


def test_latex_is_ascii_booktabs_split_to_fit_a_page(written):
    rules = [f"d^{power}" for power in (0, 0.25, 0.5, 0.75, 1)]
    latex = table(written(tests=[{"statistic": "mmd", "bandwidth": rules}]), "latex")
    assert latex.isascii()
    assert r"$\gamma$ = $d^{1/2}$" in latex
    assert re.findall(r"\\begin\{tabular\}\{(\w+)\}", latex) == ["lrrr", "lrr"]
    assert [latex.count(rf"\{rule}rule") for rule in ("top", "mid", "bottom")] == [2, 2, 2]


def test_a_tall_latex_table_is_continued_in_a_second_float(written):
    latex = table(written(d=list(range(1, 51))), "latex")
    assert (latex.count(r"\begin{table}"), latex.count("(continued)")) == (2, 1)
    assert re.findall(r"^(\d+) ", latex, re.MULTILINE) == [str(d) for d in range(1, 51)]


def test_an_unknown_format_gets_a_suggestion(written):
    with pytest.raises(InputError, match="Did you mean 'latex'"):
        table(written(), "latx")


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0, "0"), (999.7, "1,000"), (-0.25, "−0.25"), (1e6, "10^6"), (9.999e-5, "10^-4")],
)
def test_numbers_round_across_powers_of_ten(value, shown):
    assert for_markdown(number(value)) == shown


def test_a_logarithm_too_large_for_a_float_prints():
    assert for_markdown(from_log10(500)) == "10^500"
