"""Printed tables."""

import math
import re
import shutil
import subprocess

import pytest

import hdpower
from hdpower.errors import InputError
from hdpower.report.markup import for_latex, for_markdown, from_log10, number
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


def test_a_table_with_neither_trials_nor_a_closed_form_prints():
    config = {"alternative": "bimodal_shape", "n": 9, "d": [1, 2], "tests": "energy"}
    text = table(hdpower.run(config | {"measure": "statistic", "trials": 0}), "latex")
    assert "& exact" in text and "no estimates" in text


def test_answers_print_their_status_and_exponent(written):
    bounds = {
        1: {"status": "exceeded", "estimate": 4},
        900: {"status": "unreachable", "estimate": None, "estimate_low": None, "best_power": 0.31},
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
    rules = [f"d^{power}" for power in (0, 0.25, 0.5, 0.75, 1, 2, 3)]
    latex = table(written(tests=[{"statistic": "mmd", "bandwidth": rules}]), "latex")
    assert latex.isascii()
    assert r"$\gamma$ = $d^{1/2}$" in latex
    assert re.findall(r"\\begin\{tabular\}\{(\w+)\}", latex) == ["lrrrrr", "lrr"]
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


FOUR = ["mmd", "energy", "mmd_linear", "marginal_energy"]
SHIFTS = {"family": "gaussian_mean", "shift": [0, 1]}


@pytest.mark.parametrize("shape", [{}, {"rows": "test"}, {"rows": "d", "columns": "test"}])
def test_four_tests_at_three_dimensions_fit_one_tabular(written, shape):
    assert table(written(tests=FOUR), "latex", **shape).count(r"\begin{tabular}") == 1


def test_size_and_power_share_a_table_with_the_best_power_in_bold(written):
    path = written(alternative=SHIFTS, d=[10, 1], tests=["energy", "mmd", "oracle"])
    text = table(path, rows="d", digits=2, intervals=False, bold=True)
    assert "size and power" in text and "brackets" not in text
    assert cells(text) == [
        ["shift", "d", "energy", "MMD, γ = median", "oracle"],
        ["0 (size)", "1", "0.92", "0.94", "0.92"],
        ["0 (size)", "10", "0.47", "0.49", "0.47"],
        ["1", "1", "0.92", "**0.94**", "0.92"],
        ["1", "10", "0.47", "**0.49**", "0.47"],
    ]


def test_several_settings_make_nested_columns(written):
    path = written(alternative=SHIFTS, d=[1, 10], tests=["energy"])
    assert cells(table(path, columns="shift,d", intervals=False)) == [
        ["test", *(f"shift = {shift}, d = {d}" for shift in ("0 (size)", 1) for d in (1, 10))],
        ["energy", "0.920", "0.470", "0.920", "0.470"],
    ]
    assert r"\multicolumn{2}{c}{shift = 1}" in table(path, "latex", columns=["shift", "d"])
    with pytest.raises(InputError, match="d cannot be in both"):
        table(path, rows="d", columns="d")


def test_a_tables_caption_names_its_own_family_and_tests(written):
    other = {"family": "gaussian_dependence", "pairs": 1, "tests": ["dcor"]}
    first, second = re.findall(
        ".*trials a point.*", table(written(alternative=["gaussian_mean", other]))
    )
    assert "shift = 1" in first and not re.search("correlation|dCor|dependence", first)
    assert "correlation" in second and not re.search("shift|MMD|mean", second)


def test_a_pilots_answers_may_have_no_upper_end(written):
    answers = {
        1: {"estimate": 40, "estimate_low": 18, "estimate_high": math.inf},
        2: {"estimate": math.inf, "estimate_low": 55, "estimate_high": math.inf},
    }

    def found(row):
        return answers[row.cell.size.d] | {"trials": None, "methods": "We need 40."}

    text = table(written("solve", lambda row: {"family": "pilot"}, notes=found, d=[1, 2]))
    assert cells(text)[1:] == [["1", "40 (18 to ∞)"], ["2", "not reached (at least 55)"]]
    assert text.endswith("include the pilot's own error.\n\nWe need 40.\n")


def test_maths_is_kept_only_where_it_is_asked_for(written):
    path = written(tests=[{"statistic": "mmd", "label": r"$\hat T_n$ at 5%"}])
    assert r"$\hat T_n$ at 5\%" in table(path, "latex", math=True)
    assert r"\$\textbackslash{}hat T\_n\$" in table(path, "latex")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page_whatever_the_labels(written, tmp_path):
    greek = "".join(map(chr, [*range(0x391, 0x3A2), *range(0x3A3, 0x3CA)]))
    signs = [
        *range(0x21, 0x7F),
        *range(0xA0, 0x250),
        *range(0x2010, 0x20A0),
        *range(0x2200, 0x2270),
        0x691C,
        0x1F600,
    ]
    labels = ["θ̂ χ²", "Székely–Rizzo, ℓ₁", "a rather long name for a test", "[1] 検定"]
    tests = [{"statistic": "mmd", "label": label} for label in labels]
    path = written(title=" ".join(greek), tests=tests, alternative=SHIFTS)
    tables = [table(path, "latex", bold=True, **own) for own in ({}, {"columns": "shift,d"})]
    assert r"$\theta$" in tables[0] and r"$\chi" in tables[0]
    body = "\n".join([*tables, *(for_latex(chr(code)) + r"\par" for code in signs)])
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}"
    (tmp_path / "paper.tex").write_text(source + "\n\\end{document}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-500:]
    assert not re.search(rb"Overfull .* in paragraph at lines \d+--\d+\n \[\]", done.stdout)


def test_a_caption_leaves_out_idle_parts_and_typesets_rules(written):
    text = table(written(alternative={"family": "composed", "scale": 2}, m="2*n"))
    assert "composed: law = normal, scale = 2, coordinates = all;" in text
    assert "m = 2 n," in text


def test_an_alternative_comes_before_its_own_settings(written):
    swept = [{"family": name, "shift": [1, 2]} for name in ("gaussian_mean", "laplace_mean")]
    text = table(written(alternative=swept, d=1), rows="alternative", columns="test")
    assert [line[1] for line in cells(text)] == ["shift", "1", "2", "1", "2"]


def test_rows_may_be_named_by_repeating_the_flag(written, cli):
    path = written(n=[10, 20])
    assert cli("table", path, "--rows=d", "--rows=n").stdout == table(path, rows="d,n")


@pytest.mark.parametrize(("adjusted", "best"), [(0.8, "Chen–Qin"), (0.1, "energy")])
def test_bold_ranks_differences_by_size_adjusted_power(written, adjusted, best):
    def found(row):
        if row.test.name == "energy":
            return {"power": 0.5, "paired": [0]}
        return {"power": 0.9, "adjusted": (adjusted, 0, 1), "paired": [0, 0.1]}

    text = table(
        written(d=5, tests=["energy", "chen_qin"], notes=found), versus="energy", bold=True
    )
    assert [line[0] for line in cells(text) if "**" in line[1]] == [best]
    assert "once size-adjusted" in text


def test_a_divergence_hides_the_rounding_of_the_rules_that_give_it(written):
    spread = {"family": "gaussian_mean", "shift": "d^-0.25", "coordinates": "d^0.5"}
    assert ",4,0.5,mmd," in written(alternative=spread, d=4).read_text()


def test_sizes_and_powers_of_four_tests_at_three_dimensions_fit_one_tabular(written):
    tests = ["mmd", "energy", "knn", "generalized_edge_count"]
    shifts = {"family": "gaussian_mean", "shift": [0, 1]}
    path = written(alternative=shifts, d=[10, 100, 1000], tests=tests)
    text = table(path, "latex", rows="test", columns="shift,d", intervals=False)
    assert text.count(r"\begin{tabular}") == 1
    assert text.count(r"\multicolumn{3}{c}{d}") == 2
