"""Plans for covariates, a stated R², other sizes of cluster, dropout and a fixed total."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hdpower
from hdpower.config.load import load_study


def standard(*shape, seed=0):
    """Columns with exactly mean 0, variance 1 and no correlation."""
    values = np.random.default_rng(seed).normal(size=shape)
    return np.linalg.qr(values - values.mean(axis=0)).Q * math.sqrt(shape[0] - 1)


def f_power(noncentrality, spare, df=1):
    return stats.ncf.sf(stats.f.isf(0.05, df, spare), df, spare, noncentrality)


def run(data, n, test="permanova", **keys):
    pilot = {"family": "pilot", "data": pd.DataFrame(data), "outlier_scale": 1} | keys
    return hdpower.run({"alternative": pilot, "tests": [test], "n": n})


GROUPS = np.tile([0, 1], 200)
NOISE, OTHER = standard(200, 2).repeat(2, axis=0).T  # The two groups have the same of each.

ORDER = np.random.default_rng(1).permutation(400)


def frame(**columns):
    return (
        pd.DataFrame(columns | {"arm": np.where(GROUPS, "b", "a")})
        .iloc[ORDER]
        .reset_index(drop=True)
    )


def test_a_covariate_takes_out_its_noise_and_costs_what_it_shares_with_the_groups():
    age = OTHER + 2 * GROUPS  # It explains half of the groups' variance.
    data = frame(y=NOISE + 0.6 * GROUPS + 3 * age, age=age)
    found = run(data, 80, group="arm", adjust="age").power.item()
    assert found == pytest.approx(f_power(0.36 * 40 / 2, 157), abs=0.04)


def test_a_term_of_a_formula_counts_all_units():
    data = frame(y=NOISE + 0.25 * OTHER + 5 * GROUPS, age=OTHER)
    found = run(data, [60, 130], formula="arm + age", term="age").power
    expected = [f_power(0.25**2 * (n - 2), n - 3) for n in (60, 130)]
    assert found.tolist() == pytest.approx(expected, abs=0.07)
    with pytest.raises(hdpower.InputError, match="name the `term` to plan for: one of arm, age"):
        run(data, 60, formula="arm + age")


def test_strata_keep_each_groups_own_shares():
    """Four in five of one group are at one site, and of the other group at the other."""
    site = (np.arange(400) // 2 % 5 == 0) ^ GROUPS
    noise = NOISE - pd.Series(NOISE).groupby(2 * site + GROUPS).transform("mean")
    data = frame(y=noise + 0.5 * GROUPS + 4 * site, site=np.where(site, "u", "v"))
    found = run(data, 100, group="arm", strata="site").power.item()
    assert found == pytest.approx(f_power(0.25 * 50 * 0.64, 197), abs=0.04)


def test_a_term_within_subjects_has_the_power_of_the_paired_t_test():
    subjects = 5 * OTHER + GROUPS * (NOISE + 0.4)
    data = frame(y=subjects, subject=np.char.add("s", (np.arange(400) // 2).astype(str)))
    found = run(data, 51, formula="arm", cluster="subject").power.item()
    assert found == pytest.approx(f_power(0.16 * 51, 50), abs=0.05)


@pytest.mark.parametrize("role", ["strata", "cluster"])
def test_a_dependence_that_strata_or_clusters_make_is_not_counted_on(role):
    rng = np.random.default_rng(0)
    sets = np.arange(120) // (40 if role == "strata" else 4)
    means = rng.normal(size=(2, 30)) if role == "cluster" else np.tile(np.arange(30), (2, 1))
    x, y = rng.normal(size=(2, 120)) + 4 * means[:, sets]
    data = {"x": x, "y": y, "set": np.char.add("s", sets.astype(str))}
    assert run(data, 10**5, "dcor", outcome="y", **{role: "set"}).power_low.item() == 0.05
    data["y"] = y + 3 * x
    assert run(data, 60, "dcor", outcome="y", **{role: "set"}).power_low.item() > 0.8


def test_an_r2_in_one_column_is_that_of_the_f_test():
    found = run(standard(200, 1), 75, r2=0.05).iloc[0]
    assert found.power == pytest.approx(f_power(150 * 0.05 / 0.95, 148), abs=0.025)
    assert found.power_high - found.power_low < 0.2


def test_an_r2_is_solved_for_from_distances_and_spans_the_directions():
    rows = standard(60, 8) * np.r_[3, [1] * 7]
    names = [f"s{k}" for k in range(60)]
    distances = pd.DataFrame(np.linalg.norm(rows[:, None] - rows, axis=2), names, names)
    pilot = {"family": "pilot", "data": distances}
    answer = hdpower.solve({"alternative": pilot, "tests": "permanova", "n": 60}, "r2").iloc[0]
    assert answer.estimate_low < answer.estimate < answer.estimate_high
    assert run(rows, 60, r2=answer.estimate).power.item() == pytest.approx(0.8, abs=0.005)
    with pytest.raises(hdpower.InputError, match="`r2` is PERMANOVA's"):
        run(rows, 60, "mmd", r2=0.05)


def test_a_reported_r2_loses_its_bias():
    printed = run(standard(60, 3), 80, r2=1 / 40 + 0.02 * 39 / 40, reported_n=41).power.item()
    assert printed == pytest.approx(run(standard(60, 3), 80, r2=0.02).power.item())


def donors(count, cells, between, gap=0.0):
    """Donors whose means vary exactly as they should, with a variance of 1 within each."""
    means = standard(count // 2, 1).repeat(2) * math.sqrt(between + 1 / cells)
    values = means + gap * (np.arange(count) % 2) + standard(cells, count, seed=1)
    donor = np.tile(np.arange(count), cells)
    return {"y": values.ravel(), "donor": np.char.add("d", donor.astype(str))}, donor % 2


@pytest.mark.parametrize("is_stated", [False, True])
def test_more_cells_remove_only_the_noise_within_donors(is_stated):
    data, groups = donors(30, 40, 0.1, 0 if is_stated else 0.25)
    keys = {"shift": 0.25} if is_stated else {"group": "arm"}
    data |= {} if is_stated else {"arm": np.where(groups, "b", "a")}
    found = run(data, 60, cluster="donor", cluster_size=[3, 40, 3000], **keys).power
    expected = [f_power(30 * 0.25**2 / (0.1 + 1 / cells), 118) for cells in (3, 40, 3000)]
    assert found.tolist() == pytest.approx(expected, abs=0.06)


def test_a_stated_effect_takes_few_donors_of_any_group_and_many_cells():
    data, groups = donors(8, 500, 0.1, 3)
    data["arm"] = np.where(groups, "b", "a")
    found = run(data, 8, "energy", cluster="donor", group="arm", shift=0.2).iloc[0]
    assert found.power_low < found.power < 0.5  # As independent rows they would have a power of 1.


def test_dropout_is_recruited_on_top():
    pilot = {"family": "pilot", "data": standard(60, 3), "r2": 0.02, "dropout": [0, 0.15]}
    whole, recruited = hdpower.solve({"alternative": pilot, "tests": "permanova"}).estimate
    assert recruited == math.ceil(whole / 0.85)


@pytest.mark.parametrize("family", ["pilot", "gaussian_mean"])
def test_the_best_split_of_like_groups_is_the_even_one(family):
    keys = {"data": standard(60, 1), "r2": 0.03} if family == "pilot" else {"shift": 0.7}
    config = {"alternative": {"family": family} | keys, "tests": "permanova", "d": 1}
    total = 240 if family == "pilot" else 60
    answer = hdpower.solve(config | {"m": f"{total} - n", "permutations": 99}).iloc[0]
    assert (answer.status, answer.n + answer.m) == ("best", total)
    assert answer.estimate_low < total / 2 < answer.estimate_high
    assert answer.estimate == pytest.approx(total / 2, rel=0.1)


def test_unseen_outliers_widen_the_interval_as_far_as_the_test_feels_them():
    """With 2.5% of rows at ten times the SD, which 20 rows mostly miss, the noise is 3.5 times."""
    pilot = {"family": "pilot", "data": standard(20, 2), "shift": 1.2, "outlier_scale": [1, 10]}
    config = {"alternative": pilot, "tests": ["permanova", "energy"], "permutations": 99}
    highs = hdpower.solve(config).pivot(
        index="statistic", columns="outlier_scale", values="estimate_high"
    )
    ratios = highs.max(axis=1) / highs.min(axis=1)
    assert ratios["permanova"] > 3.5 and ratios["energy"] < 1.1


def test_totals_apply_after_the_effect(study, sample):
    counts = np.random.default_rng(0).poisson([900, 500, 300], (30, 3)) * ([[1], [3]] * 15)
    for totals in ("proportions", 1000):
        config = study(counts, tests=[{"statistic": "energy", "totals": totals}], fold=3)
        points = sample(config, 200).variables[0].points(0)
        assert points.sum(axis=1) == pytest.approx(1 if totals == "proportions" else 1000)
        shares = (points[:, 0] / points.sum(axis=1)).reshape(2, -1).mean(axis=1)
        assert shares == pytest.approx([9 / 17, 27 / 35], abs=0.01)
    with pytest.raises(hdpower.InputError, match="totals"):
        tests = [{"statistic": "permanova", "metric": "braycurtis"}]
        load_study(study(counts, tests=tests, fold=3, top={"n": 9}))


def test_a_pilot_has_the_checks_of_a_test(study, caplog):
    walk = np.random.default_rng(0).normal(size=(60, 3)).cumsum(axis=0)
    load_study(study(walk, shift=1, top={"n": 9}))
    assert "neighbouring rows are closer than chance" in caplog.text
    rows = standard(60, 3) + 3 * standard(12, 3).repeat(5, axis=0)
    with pytest.raises(hdpower.InputError, match="cage"):
        labels = {"cage": np.repeat(list("abcdefghijkl"), 5), "group": np.repeat(["u", "v"], 30)}
        load_study(study(rows, labels, top={"n": 9}))


def test_a_frame_gives_what_its_file_gives_and_stays_out_of_the_record(study, tmp_path):
    config = study(standard(30, 2) + 1234.5, shift=0.7, top={"n": 20, "trials": 50})
    expected = hdpower.run(config).power.item()
    config["alternative"]["data"] = pd.read_csv(config["alternative"]["data"])
    table = hdpower.run(config, out=tmp_path)
    assert (table.power.item(), table.data.item()) == (expected, "DataFrame (30 × 2)")
    record = json.dumps(json.loads((tmp_path / "study" / "run.json").read_text()))
    assert "DataFrame" in record and "1234." not in record
