"""Settings that follow n or d, and an alternative's own sizes."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdpower.api.checking import check
from hdpower.config.load import load_study
from hdpower.core.expressions import Expression
from hdpower.engine.unknowns import effect_size, sample_size
from hdpower.errors import InputError

BASE = {"alternative": "gaussian_mean", "n": 10, "d": 100, "tests": "energy"}


def rows(any_n=False, **changes):
    config = {key: value for key, value in (BASE | changes).items() if value is not None}
    return load_study(config, any_n=any_n).rows


def sizes(**changes):
    return [(row.cell.size.n, row.cell.size.m, row.cell.size.d) for row in rows(**changes)]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"m": "2*n", "n": [3, 10]}, [(3, 6, 100), (10, 20, 100)]),
        ({"m": "2n"}, [(10, 20, 100)]),
        ({"m": "n / 3"}, [(10, 4, 100)]),
        ({"m": "1.1*n"}, [(10, 11, 100)]),
        ({"n": "d^0.5", "d": [10, 100]}, [(4, 4, 10), (10, 10, 100)]),
        ({"n": "10 * sqrt(D)", "m": "2*N"}, [(100, 200, 100)]),
        ({"n": "d^(1/3)", "d": 1000}, [(10, 10, 1000)]),
        ({"m": "60 - n"}, [(10, 50, 100)]),
        ({"n": "2(1 + log(d))", "m": "(n+d)/10"}, [(12, 12, 100)]),
        ({"d": "10^3"}, [(10, 10, 1000)]),
        ({"n": {"from": 10, "to": 35, "step": 10}}, [(n, n, 100) for n in (10, 20, 30)]),
        ({"d": "n**2", "m": "d/4"}, [(10, 25, 100)]),
    ],
)
def test_sizes_follow_each_other_and_are_rounded_up(changes, expected):
    assert sizes(**changes) == expected


def test_a_familys_settings_follow_the_sizes():
    family = {"family": "gaussian_mean", "shift": "-d^-0.25/sqrt(n)", "coordinates": "d^0.5"}
    first, second = rows(alternative=family, n=4, d=[16, 10_000])
    assert (first.cell.family.shift, first.cell.family.coordinates) == (-0.25, 4)
    assert (second.cell.family.shift, second.cell.family.coordinates) == (-0.05, 100)
    assert first.rules == (("shift", "-1*d^-0.25*n^-0.5"), ("coordinates", "d^0.5"))


def test_a_divergence_may_follow_d():
    (row,) = rows(alternative={"family": "gaussian_mean", "kl": "d/50"})
    assert (row.cell.family.shift, row.rules) == (2, (("kl", "0.02*d"), ("shift", "kl")))


def test_rules_that_meet_keep_a_row_each_of_one_cell():
    by_rule, by_number = rows(n=["d^0.5", 10])
    assert by_rule.cell == by_number.cell
    assert (by_rule.rules, by_number.rules) == ((("n", "d^0.5"),), ())


def test_an_alternatives_own_sizes_replace_the_shared_ones():
    own = {"family": "laplace_mean", "N": [5, 6], "d": "2*n"}
    assert sizes(alternative=["gaussian_mean", own]) == [(10, 10, 100), (5, 5, 10), (6, 6, 12)]


def test_the_resolved_config_keeps_its_rules():
    own = {"family": "gaussian_mean", "shift": "d^-0.25", "n": "d^0.5"}
    study = load_study(BASE | {"alternative": [own, "laplace_mean"], "m": "n/3"})
    assert load_study(json.loads(json.dumps(study.resolved, default=str))).rows == study.rows


@pytest.mark.parametrize(
    ("n", "m", "at_101"),
    [(None, "2*n", 202), (5, "1.5*n", 152), (None, "n/10", 11), (None, 7, 7), (10, 30, 303)],
)
def test_m_goes_with_n_while_n_is_solved_for(n, m, at_101):
    (row,) = rows(any_n=True, n=n, m=m)
    unknown = sample_size(row, None, 1e10)
    assert unknown.row_at(101).cell.size.m == at_101
    assert unknown.row_at(unknown.least).cell.size.m >= 2


def test_n_cannot_be_solved_for_while_the_effect_follows_it():
    (row,) = rows(any_n=True, alternative={"family": "gaussian_mean", "shift": "n^-0.5"})
    with pytest.raises(InputError, match="shift: n"):
        sample_size(row, None, 1e10)
    assert effect_size(row, "shift").row_at(1).rules == ()


@pytest.mark.parametrize(
    ("written", "spelling"),
    [
        ("n/3", "0.3333333333333333*n"),
        ("3 / n/7*d**2", "0.42857142857142855*d^2*n^-1"),
        ("05n", "5*n"),
        ("1e-5 * D^(−1/4)", "1e-05*d^-0.25"),
        ("1*d^1", "d"),
        ("-n", "-1*n"),
    ],
)
def test_a_product_keeps_the_spelling_that_names_its_stored_trials(written, spelling):
    assert Expression.read(written, "dn").text == spelling


def joined(parts):
    def apply(name, part):
        return f"{name}({part[0]})", getattr(math, name)(part[1])

    def join(left, sign, right):
        a, b = left[1], right[1]
        value = {"+": a + b, "*": a * b, "/": a / b, "^": a ** min(b, 3)}[sign]
        return f"({left[0]}){sign}({3 if sign == '^' and b > 3 else right[0]})", value

    above_one = parts.filter(lambda part: part[1] > 1.1)
    return st.builds(join, parts, st.sampled_from("+*/^"), parts) | st.builds(
        apply, st.sampled_from(["log", "sqrt"]), above_one
    )


LEAVES = st.sampled_from([("n", 7), ("d", 1.5), ("2", 2), (".25", 0.25), ("(n - 4)", 3)])


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.recursive(LEAVES, joined, max_leaves=5))
def test_a_rule_keeps_its_value_and_its_spelling(case):
    rule = Expression.read(case[0], "dn")
    assert rule.at(n=7, d=1.5) == pytest.approx(case[1], rel=1e-9)
    assert Expression.read(rule.text, "dn") == rule


@pytest.mark.parametrize(
    "written",
    ["n.real", "abs(n)", "n if d else 1", "n//2", "log", "log()", "sqrt(*n)", "n d", "1j"],
)
def test_nothing_but_arithmetic_is_a_rule(written):
    assert Expression.read(written, "dn") is None


def test_a_tests_options_follow_the_sizes():
    tests = [
        {"statistic": "knn", "k": "sqrt(n + m)"},
        {"statistic": "mmd", "bandwidth": ["median / sqrt(n)", "sqrt(2*d)"]},
    ]
    knn, scaled, fixed = rows(tests=tests, n=16)
    assert (knn.test.k, knn.test_rules) == (6, (("k", "sqrt(n + m)"),))
    assert (scaled.test.settings()["bandwidth"], fixed.test_rules) == ("0.25*median", ())
    assert fixed.test.bandwidth.factor(50) == 10
    assert check([BASE | {"tests": tests, "n": [16, 30]}]).count("k=sqrt(n + m)") == 1


def test_an_even_range_is_exact_in_decimals():
    family = {"family": "gaussian_mean", "shift": {"from": 0.3, "to": -0.1, "step": 0.1}}
    assert [row.cell.family.shift for row in rows(alternative=family)] == [0.3, 0.2, 0.1, 0, -0.1]


def test_lists_advance_together():
    family = {"family": "gaussian_mean", "shift": [1, 1, 0.5], "sigma": [1, 2]}
    tests = [{"statistic": "knn", "k": [1, 2, 3]}, "energy"]
    together = ["shift", "N", "k"]
    found = rows(alternative=family, n=[10, 20, 40], tests=tests, together=together)
    knn = [row for row in found if row.test.name == "knn" and row.cell.family.sigma == 2]
    assert len(found) == 3 * 2 * 2
    assert [(r.cell.size.n, r.cell.family.shift, r.test.k) for r in knn] == [
        (10, 1, 1),
        (20, 1, 2),
        (40, 0.5, 3),
    ]
    assert {row.rules for row in found} == {(("shift", "1, 1, 0.5 in step with n"),)}


def test_fairness_is_judged_along_each_rule():
    family = {"family": "gaussian_mean", "coordinates": "all", "shift": ["d^-0.5", 1]}
    other = {"family": "composed", "law": ["student", "uniform"], "shift": 1, "d": [3, 4]}
    text = check([BASE | {"alternative": [family, other], "n": "d", "d": [4, 16]}])
    verdicts = [line.split("): ")[1][:8] for line in text.splitlines() if "): " in line]
    assert verdicts == ["fair: KL", "NOT fair", "NOT fair", "its dive"]


@pytest.mark.parametrize("name", ["d", "d-dimer"])
def test_a_pilots_column_is_not_taken_for_a_rule(tmp_path, name):
    lines = [f"age,{name}", *(f"{k * k % 7}.5,{k * k % 11}.25" for k in range(20))]
    (tmp_path / "pilot.csv").write_text("\n".join(lines))
    pilot = {"family": "pilot", "data": str(tmp_path / "pilot.csv"), "coordinates": name}
    (row,) = rows(alternative=pilot | {"shift": 1}, d=None)
    assert (row.rules, row.cell.family.settings()["coordinates"]) == ((), name)


@pytest.mark.parametrize(
    ("shift", "expected"),
    [
        ("exp(0.5)", [math.exp(0.5)]),
        ("1 + 1", [2]),
        ("(1 - 0.4)", [0.6]),
        ("floor((10*d)^(1/3))", [10]),
        ("ceil(1.1*d)", [110]),
        ([0, {"from": 0.1, "to": 10, "points": 3}], [0, 0.1, 1, 10]),
    ],
)
def test_settings_as_papers_write_them(shift, expected):
    found = rows(alternative={"family": "gaussian_mean", "shift": shift})
    assert [row.cell.family.shift for row in found] == pytest.approx(expected)


@pytest.mark.parametrize("shift", ["0.1-0.5", "0.1 - 0.5", "1e-3-1e-1", "-1.5-1.5", "1-10"])
def test_a_mistyped_range_is_no_subtraction(shift):
    with pytest.raises(InputError, match="expected a number"):
        rows(alternative={"family": "gaussian_mean", "shift": shift})


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"n": [10, 20], "together": "n"}, "at least two"),
        ({"alternative": {"family": "gaussian_mean", "shift": "ln(2)"}}, "a rule is made of"),
        ({"alternative": {"family": "composed", "copula": "gaussian"}}, "copula has no effect"),
        (
            {"alternative": {"family": "composed", "law": "student", "mixture_df": 5}},
            "mixture_df has no effect without a mixture",
        ),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(changes, fault):
    with pytest.raises(InputError, match=fault):
        rows(**changes)
