"""Covariates and formulas, from Python."""

import contextlib
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.anova import anova_lm

from hdpower import InputError, independence_test, k_sample_test, model_test, two_sample_test

RNG = np.random.default_rng(0)
N = 36
X = RNG.normal(size=(N, 4))
ENV = pd.DataFrame(
    {
        "diet": RNG.choice(["fat", "lean", "mixed"], N),
        "sex": RNG.choice(["f", "m"], N),
        "age": RNG.normal(50, 10, N).round(1),
        "dose": RNG.choice([1, 2, 4], N),
    }
)
MICE = pd.DataFrame(
    {
        "mouse": [f"m{k}" for k in np.arange(N) // 3],
        "arm": np.repeat(["a", "b"], N // 2),
        "day": np.tile([0, 7, 14], N // 3),
    }
)


def terms(formula, x=X, metadata=ENV, **options):
    options = {"permutations": 99, "rng": 0} | options
    return model_test(x, formula, metadata=metadata, **options).terms.set_index("term")


@pytest.mark.parametrize("sequential", [False, True])
@pytest.mark.parametrize(
    "formula", ["diet + age", "diet * sex + age", "C(dose) * age", "sex / age"]
)
def test_one_column_gives_the_analysis_of_variance(formula, sequential):
    fit = smf.ols(f"y ~ {formula}", ENV.assign(y=X[:, 0])).fit()
    found = terms(formula, X[:, 0], sequential=sequential)
    if sequential:  # statsmodels puts terms of labels first.
        total = sum(found.r2) * fit.centered_tss
        assert total == pytest.approx(fit.ess) and sum(found.df) == fit.df_model
        return
    expected = anova_lm(fit, typ=2).loc[found.index]
    assert found.df.tolist() == expected.df.tolist()
    assert found.statistic.tolist() == pytest.approx(expected.F.tolist())
    assert found.r2.tolist() == pytest.approx((expected.sum_sq / fit.centered_tss).tolist())


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with vegan")
def test_vegans_values(folder):
    """adonis2 and betadisper in vegan 2.6.4."""
    script = "data(dune, dune.env, package='vegan');"
    script += "write.csv(dune, 'x.csv'); write.csv(dune.env, 'env.csv')"
    if subprocess.run(["Rscript", "-e", script], capture_output=True, check=False).returncode:
        pytest.skip("needs vegan")
    common = {"metadata": "env.csv", "metric": "braycurtis"}
    for formula, sequential, expected in [
        (
            "A1 + Management",
            False,
            [[1, 2.7676189656, 0.10255571067], [3, 2.4827556507, 0.27599981066]],
        ),
        (
            "Management * A1",
            True,
            [
                [3, 3.2628763149, 0.34161067239],
                [1, 2.9386663796, 0.10255571067],
                [3, 1.3090154680, 0.13704891361],
            ],
        ),
    ]:
        found = terms(formula, "x.csv", sequential=sequential, **common)
        assert found[["df", "statistic", "r2"]].to_numpy() == pytest.approx(
            np.array(expected), 1e-10
        )
    for roles in {"strata": "Use"}, {"adjust": "Use"}:
        found = k_sample_test("x.csv", "Management", "permanova", **common, **roles)
        assert (found.statistic, found.r2) == pytest.approx((2.4547109764, 0.30034439299), 1e-10)
    found = k_sample_test("x.csv", "Management", "permanova", **common)
    assert found.spread_statistic == pytest.approx(3.124846639, 1e-9)


def test_every_way_to_adjust_gives_the_terms_result():
    order = np.argsort(ENV.sex.to_numpy(), kind="stable")
    x, env = X[order], ENV.iloc[order].reset_index(drop=True)
    row, women = terms("sex + age + diet", x, env).loc["sex"], (env.sex == "f").sum()
    options = {"statistic": "permanova", "permutations": 99, "rng": 0}
    covariates = env[["age", "diet"]]
    for found in (
        k_sample_test(x, env.sex, adjust=covariates, **options),
        k_sample_test(x, "sex", adjust=["age", "diet"], metadata=env, **options),
        two_sample_test(x[:women], x[women:], adjust=covariates, **options),
        independence_test(x, env.sex == "f", adjust=covariates, permutations=99, rng=0),
    ):
        assert (*found, found.r2) == pytest.approx((row.statistic, row.pvalue, row.r2))
        assert "linear model" in found.approximation and not found.exact


@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 3600), (0, 1e120), (0, 1e-200)])
def test_a_covariates_unit_and_origin_do_not_matter(origin, unit):
    rescaled = ENV.assign(age=origin + unit * ENV.age)
    for statistic, formula in ("permanova", "sex * age"), ("energy", "sex + age"):
        first, second = (
            terms(formula, metadata=each, statistic=statistic) for each in (ENV, rescaled)
        )
        assert second.statistic.tolist() == pytest.approx(first.statistic.tolist(), 1e-7)
        assert second.pvalue.tolist() == first.pvalue.tolist()


def test_large_effects_of_strata_change_no_pvalue():
    shifted = X + 1e4 * (ENV.sex == "f").to_numpy()[:, None]
    first, second = (
        k_sample_test(x, ENV.diet, "permanova", strata=ENV.sex, rng=0) for x in (X, shifted)
    )
    for name in "statistic", "pvalue", "location_pvalue", "spread_pvalue":
        assert getattr(second, name) == pytest.approx(getattr(first, name), abs=0.0021)


@pytest.mark.parametrize("clusters", [None, "mouse"])
def test_a_later_terms_effect_does_not_hide_an_earlier_ones(clusters):
    mice = MICE.assign(sex=np.tile(np.repeat(["f", "m"], 3), N // 6))
    x = X + 1.5 * (mice.arm == "a").to_numpy()[:, None]
    for shift in 0, 1000:
        shifted = x + shift * (mice.sex == "f").to_numpy()[:, None]
        found = terms("arm + sex", shifted, mice, sequential=True, clusters=clusters)
        assert found.pvalue["arm"] <= 0.02


def test_a_screen_goes_on_past_a_group_that_is_too_small():
    groups = np.array(["control"] * 20 + ["large"] * 15 + ["single"])
    found = k_sample_test(X, groups, "energy", control="control", rng=0)
    large, single = found.pairwise
    assert large.pvalue == k_sample_test(X[:35], groups[:35], "energy", rng=0).pvalue
    assert np.isnan(single.statistic) and single.pvalue == 1 and found.statistic == large.statistic
    assert "1 of the 2 pairs" in found.notes[0] and "single against control" in found.notes[0]
    with pytest.raises(InputError, match="control against single: energy needs"):
        k_sample_test(X, groups, "energy", control="single")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(3, 12), st.sampled_from([0, 1, 2, 100]), st.integers(0, 999))
def test_tiny_and_tied_designs_give_a_pvalue_or_a_reason(rows, values, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(values + 1, size=(rows, 2)) / 10
    env = pd.DataFrame(rng.integers(3, size=(rows, 4)), columns=list("abcd"))
    roles = {role: "c" for role in ("strata", "clusters") if rng.random() < 0.4}
    options = {"statistic": rng.choice(["permanova", "mmd"]), "permutations": 19} | roles
    with contextlib.suppress(InputError):
        found = terms("C(a) + b", x, env, **options)
        assert found.pvalue.between(0.05, 1).all() and found.notna().statistic.all()
    with contextlib.suppress(InputError):
        found = k_sample_test(x, "a", adjust="d" if seed % 2 else None, metadata=env, **options)
        assert found.pvalue >= 0.05 and not np.isnan(found.statistic)
        assert values or found.pvalue == (found.location_pvalue or 1) == 1


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_repeated_measures_give_the_split_plot_analysis():
    found = terms("arm * C(day)", X[:, 0], MICE, clusters="mouse")
    table = anova_lm(smf.ols("y ~ C(day) * arm + mouse", MICE.assign(y=X[:, 0])).fit(), typ=2)
    between = k_sample_test(X[:, 0], MICE.arm, "permanova", clusters=MICE.mouse)
    assert found.varies.tolist() == ["between", "within", "within"]
    assert found.statistic.tolist() == pytest.approx(
        [between.statistic, table.F["C(day)"], table.F["C(day):arm"]]
    )
    assert found.r2["arm"] == pytest.approx(between.r2)


def test_a_term_that_rests_on_few_subjects_gets_a_note():
    def notes(treated):
        mice = MICE.assign(arm=np.where(np.arange(N) < 3 * treated, "a", "b"))
        return model_test(X, "arm + day", metadata=mice, clusters="mouse", rng=0).notes

    assert not notes(6) and "arm rests in effect on 3 independent units" in notes(2)[0]


def test_names_in_backticks_and_nesting_under_a_kernel():
    env = ENV.rename(columns={"diet": "body-site", "dose": "dose (mg)"})
    found = terms("~ `body-site` / C(`dose (mg)`)", metadata=env, statistic="energy")
    assert found.index.tolist() == ["body-site", "body-site:C(dose (mg))"]


@pytest.mark.parametrize(
    "formula",
    [
        "",
        "age +",
        "age sex",
        "(age",
        "y ~ age",
        "age - 1",
        "age ** 2",
        "log(age)",
        "I(age * 2)",
        "{age}",
        "age | sex",
        "C(age, 1)",
        "open('made', 'w')",
        "C(open('made', 'w'))",
        None,
    ],
)
def test_only_names_and_operators_make_a_formula(formula, folder):
    with pytest.raises(InputError, match="formula"):
        terms(formula)
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("age + months + sex", {}, "'age' is aliased with months,"),
        ("arm + mouse", {}, "'arm' is aliased with mouse,"),
        ("day + arm", {"strata": "mouse"}, r"'arm' is confounded with the strata \(mouse\)"),
        ("age + farm", {}, "'farm' has one value"),
        ("mouse:C(day)", {}, "no variation is left"),
        ("arm * sex", {"statistic": "energy"}, "interactions with permanova"),
        ("age", {"statistic": "knn"}, "permanova, energy or mmd"),
        ("age", {"statistic": "chen_qin"}, "permanova, energy or mmd"),
        ("age + 1", {}, "remove the 1"),
        ("x ~ age", {}, "left side"),
        ("day + (1 | mouse)", {}, "as the cluster"),
        ("agee", {}, "Did you mean 'age'"),
        ("*".join(["age"] * 20), {}, "at most"),
    ],
)
def test_what_cannot_be_tested_is_named(formula, options, message):
    env = pd.concat([ENV, MICE], axis=1).assign(months=12 * ENV.age, farm="north")
    with pytest.raises(InputError, match=message):
        terms(formula, metadata=env, **options)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"strata": MICE.mouse}, "confounded with the strata"),
        ({"adjust": MICE[["mouse"]]}, r"aliased with the covariates \(mouse\)"),
        ({"adjust": ENV.age, "statistic": "permdisp"}, "permanova, energy or mmd"),
        ({"strata": ENV.sex, "statistic": lambda x, y: 0.0}, "unequal shares"),
    ],
)
def test_groups_that_cannot_be_tested(roles, message):
    with pytest.raises(InputError, match=message):
        k_sample_test(X, MICE.arm, **roles)
