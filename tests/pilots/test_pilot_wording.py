"""What the methods sentences and the refusals say must be true."""

import numpy as np
import pandas as pd
import pytest

import hdpower
from hdpower.errors import InputError


@pytest.fixture
def printed(cli, folder):
    def solve(config, *options):
        (folder / "study.yaml").write_text(str(config))
        return " ".join(cli("solve", "study.yaml", "--for=n", "-j1", *options).stdout.split())

    return solve


def two_groups(count, gap):
    groups = np.repeat(["a", "b"], count)
    rows = np.random.default_rng(0).normal(size=(2 * count, 1)) + gap * (groups == "b")[:, None]
    return rows, {"group": groups}


def test_a_fixed_m_that_leaves_n_unbounded_does_not_deny_a_clear_difference(study, printed):
    config = study(*two_groups(200, 0.7), ["permanova"], {"m": 30})
    text = printed(config)
    assert "or more. The pilot does not rule out that this power is out of reach." in text
    assert 'rows in "a" and m = 30 in "b"' in text


def test_an_estimate_out_of_reach_does_not_deny_what_its_interval_allows(study, printed):
    text = printed(study(*two_groups(30, 0.4), ["permanova"], {"m": 8}))
    assert "At the pilot's estimate, no n gives 80% power with m = 8. Its interval allows" in text


def test_the_methods_name_the_units_and_the_rows_that_were_used(study, printed, cli):
    rows = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([0, 2, 9], 30)[:, None]
    rows[0, 0] = np.nan
    labels = {"group": np.repeat(list("abc"), 30), "mouse_id": np.arange(90) // 2}
    keys = {"cluster": "mouse_id", "groups": ["a", "b"], "missing": "drop", "dropout": 0.2}
    text = printed(study(rows, labels, **keys))
    wanted = ["15 and 15 mice (59 rows)", "group a or b were used (60 of 90 rows)"]
    wanted += [
        "dropped 1 of 60 rows",
        "20% are expected to be lost",
        "mice to recruit in each group",
    ]
    assert [each for each in wanted if each not in text] == []
    figure = hdpower.figure("results/study")
    assert "mice to recruit in each group" in figure.axes[0].get_xlabel()


def test_no_metric_is_claimed_for_a_matrix_of_distances(study, printed, tmp_path):
    rows, labels = two_groups(20, 1.5)
    names = [f"s{k}" for k in range(40)]
    config = study(rows, tests=["permanova"], group="group", metadata=str(tmp_path / "about.csv"))
    pd.DataFrame(abs(rows - rows.T), names, names).to_csv(tmp_path / "pilot.csv")
    pd.DataFrame(labels, names).to_csv(tmp_path / "about.csv")
    assert "the test permanova at level" in printed(config)


def test_the_best_power_of_a_faint_effect_is_not_the_luckiest_look(study, printed):
    config = study(two_groups(30, 0)[0], tests=["permanova"], shift=0.01)
    text = printed(config, "--max=300")
    assert "at n = 300)" in text
    assert "No n up to 300 gives 80% power" in text


def test_the_test_that_is_beyond_its_reach_is_named(study):
    with pytest.raises(InputError, match="for mmd_agg the pilot supports n up to 16"):
        hdpower.run(study(*two_groups(20, 1), ["mmd", "mmd_agg"], {"n": 100}))


def test_one_member_of_each_pair_is_refused_with_what_works(study):
    rows, labels = two_groups(20, 0)
    labels["strata"] = np.tile(np.arange(20), 2)
    with pytest.raises(InputError, match="remove `group` and `groups`"):
        hdpower.solve(study(rows, labels, groups=["a"], shift=1))
