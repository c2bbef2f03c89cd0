"""What a pilot reads, what it shows, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import hdpower
from hdpower.config.load import load_study
from hdpower.engine.seeds import row_key
from hdpower.errors import InputError

RNG = np.random.default_rng(0)
ROWS = RNG.normal([100, -5, 0], [10, 1, 3], (40, 3))
COUNTS = np.c_[RNG.poisson(30, 40), RNG.poisson(9, (40, 5)) * (RNG.random((40, 5)) < 0.1)]
TWO = {"group": list("ab" * 20)}
PAIRS = {"strata": [f"p{k // 2}" for k in range(40)]}
BRAY = [{"statistic": "permanova", "metric": "braycurtis"}]
MIX = {"labels": TWO, "groups": ["a", "b"], "contamination": 0.1}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rows": ROWS[:9]}, "at least 10 rows"),
        ({"top": {"d": 4}}, "has 3 features"),
        ({"coordinates": 4}, "more than d = 3"),
        ({"coordinates": "x2", "top": {"d": 2}}, "among the first d = 2 features, has no column"),
        ({"coordinates": 2, "direction": "pc1"}, "not both"),
        ({"direction": "pc4"}, "only 3 principal components"),
        ({"labels": TWO, "shift": 1}, r"remove `shift`.*groups: \[control\]"),
        ({"labels": TWO, "groups": ["a", "c"]}, "no row has the label 'c'"),
        ({"labels": {"group": ["a"] * 37 + ["b"] * 3}}, "'b' has 3 of the 5 rows"),
        ({"labels": TWO, "contamination": 0.1}, r"groups: \[a, b\]"),
        ({**MIX, "labels": TWO | PAIRS}, "cannot keep pairs"),
        ({"labels": TWO | PAIRS, "top": {"m": 9}}, "Remove m"),
        ({"labels": {"group": list("a" * 20 + "b" * 20)} | PAIRS}, "confounded with the strata"),
        ({"labels": TWO, "tests": ["max_mean"], "top": {"n": 17}}, "n up to 16.*energy"),
        ({"tests": ["mmd_linear"], "shift": 1, "top": {"n": 21}}, "n up to 20"),
        ({"tests": [{"statistic": "mmd", "bandwidth": 0.1}], "top": {"n": 21}}, "n up to 20"),
        ({"labels": {"cluster": PAIRS["strata"]}, "tests": ["chen_qin"]}, "cluster"),
        ({"tests": ["max_mean"], "fold": 2, "top": {"n": 31}}, "n up to 30"),
        ({"tests": ["mmd_agg"], "shift": 1, "top": {"n": 31}}, "n up to 30"),
        ({**MIX, "tests": ["max_mean"], "top": {"n": 11}}, "n up to 10"),
        ({"labels": {"outcome": ROWS[:, 0] ** 2}}, "independence problem"),
        ({"rows": np.c_[np.ones(40), ROWS], "shift": 1e-3}, "'x0' is constant"),
        ({"rows": COUNTS, "shift": 1e-3, "coordinates": ["x1"]}, "is 0 in .* `fold`"),
        ({"rows": COUNTS, "scale": 1.001, "coordinates": ["x1"]}, "is 0 in .* `fold`"),
        ({"rows": COUNTS, "shift": 1, "direction": "random"}, "is 0 in"),
        ({"rows": np.c_[1 + np.arange(40) % 2, ROWS], "shift": 1}, "one value in 20 of 40"),
        ({"rows": COUNTS / COUNTS.sum(axis=1)[:, None], "shift": 1}, "one total.*`fold`"),
        ({"rows": COUNTS, "shift": 0.5, "standardise": True}, "fewer than 10 rows.*braycurtis"),
        ({"rows": COUNTS, "tests": [{"statistic": "mmd", "standardise": True}]}, "fewer than 10"),
        ({"fold": 2, "coordinates": ["x1"]}, "negative values"),
        ({"fold": 2, "shift": 1}, "not both"),
        ({"rows": COUNTS, "scale": 2, "tests": BRAY}, "no negative values"),
        (
            {"rows": COUNTS, "fold": 2, "tests": [BRAY[0] | {"metric": "jaccard"}]},
            "what is present",
        ),
        ({"tests": BRAY}, "is negative"),
    ],
)
def test_refusals_say_what_would_work(study, keys, message):
    config = study(**{"rows": ROWS} | keys)
    with pytest.raises(InputError, match=message):
        load_study({"n": 10} | config)


def test_an_effect_that_is_solved_for_must_fit_the_pilot_too(study):
    with pytest.raises(InputError, match="is constant"):
        hdpower.solve(study(np.c_[np.ones(40), ROWS], top={"n": 20}), "shift")


def test_groups_without_any_noise_are_refused(study):
    with pytest.raises(InputError, match="no variation"):
        hdpower.solve(study(np.arange(40)[:, None] % 2 * [1.5, 2.5], TWO))


def test_roles_are_logged_once_if_asked_for_and_no_absolute_path_is_kept(study, caplog, tmp_path):
    config = study(ROWS, TWO | PAIRS, top={"n": [10, 20]})
    hdpower.run(config)
    assert not caplog.text
    caplog.set_level("INFO", "hdpower")
    table = hdpower.run(config)
    assert caplog.text.count("features: 3 (x0, x1, x2)") == caplog.text.count("n counts pairs") == 1
    assert list(table.data) == ["pilot.csv"] * 2
    assert str(tmp_path) not in table.to_csv()


def test_files_of_one_name_keep_their_own_rows(tmp_path):
    paths = [tmp_path / name / "pilot.npy" for name in "ab"]
    for k, path in enumerate(paths):
        path.parent.mkdir()
        np.save(path, ROWS + k)
    pilot = {"family": "pilot", "data": list(map(str, paths))}
    assert len(load_study({"alternative": pilot, "n": 9, "tests": "mmd"}).rows) == 2


def test_results_are_keyed_by_what_is_selected_from_the_file(study):
    def key(*arguments, **keys):
        return row_key(load_study(study(*arguments, top={"n": 9}, **keys)).rows[0])

    assert key(ROWS) == key(ROWS, columns="x0, x1, x2")
    others = [key(ROWS), key(ROWS + np.eye(40, 3)), key(ROWS, coordinates=2), key(ROWS, PAIRS)]
    others += [key(ROWS, standardise=True), key(ROWS, fold=2), key(ROWS, **MIX)]
    others += [key(ROWS, {"group": list(labels)}) for labels in ("ab" * 20, "aabb" * 10)]
    assert len(set(others)) == len(others)


def test_a_distance_matrix_gives_what_its_features_give(study, tmp_path):
    ids, rows = [f"s{k}" for k in range(40)], COUNTS + 9 * (np.arange(40)[:, None] % 2)
    pd.DataFrame(squareform(pdist(rows, "braycurtis")), ids, ids).to_csv(tmp_path / "d.csv")
    pd.DataFrame(TWO, ids)[::-1].to_csv(tmp_path / "meta.csv", index_label="id")
    files = {"data": str(tmp_path / "d.csv"), "metadata": str(tmp_path / "meta.csv")}
    top = {"n": 4}
    expected = hdpower.run(study(rows, TWO, BRAY, top))
    found = hdpower.run(study(rows, TWO, ["permanova"], top, **files))
    assert found.power_low.item() == pytest.approx(expected.power_low.item(), rel=1e-3)
    mixed = study(rows, tests=["permanova"], top={"n": 60}, **files | MIX | {"contamination": 0.3})
    assert hdpower.run(mixed | {"trials": 50}).power.item() > 0.9
    with pytest.raises(InputError, match="needs the features"):
        hdpower.run(study(rows, TWO, ["max_mean"], top, **files))


def test_a_metric_for_counts_is_not_applied_to_the_outcome(study):
    tests = [{"statistic": "dcor", "metric": "braycurtis"}]
    config = study(COUNTS, {"outcome": COUNTS[:, 0] - 30.5}, tests, {"n": 50})
    table = hdpower.run(config)
    assert table.y_metric.item() == "euclidean"
    assert table.power.item() > 0.9


def test_a_statistic_is_measured_without_the_pilots_chance_difference(study):
    top = {"n": 60, "measure": "statistic", "trials": 300}
    found = hdpower.run(study(ROWS, TWO, top=top)).iloc[0]
    unbiased = hdpower.two_sample_test(ROWS[::2], ROWS[1::2], "energy").statistic
    assert found["mean"] == pytest.approx(unbiased, abs=4 * found.std_error)
