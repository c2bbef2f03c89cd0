"""IDs, totals and subjects that no name gives away, and IDs that two files spell differently."""

import json

import numpy as np
import pandas as pd
import pytest

from hdpower import InputError, independence_test, k_sample_test, two_sample_test

RNG = np.random.default_rng(0)
COUNTS = pd.DataFrame(RNG.poisson(9, (40, 4)), columns=list("abcd"))
SOIL = pd.DataFrame({"ph": COUNTS.a + RNG.normal(size=40), "arm": list("pq") * 20})
ORDER, NAMES = RNG.permutation(40), [f"S{k:02}" for k in range(40)]
DCOR = pytest.approx(independence_test(COUNTS, SOIL.ph).statistic)
MMD = pytest.approx(k_sample_test(COUNTS, SOIL.arm).statistic)
JOINED = "k-sample x.csv --metadata y.csv --group arm"


@pytest.fixture
def run(cli, folder):
    def run(line, x, y=SOIL, status=0):
        x.to_csv(folder / "x.csv", index=False)
        y.to_csv(folder / "y.csv", index=False)
        result = cli("test", *line.split(), "--json", status=status)
        return result.stderr if status else json.loads(result.stdout)["statistic"]

    return run


@pytest.mark.parametrize("ids", [NAMES, np.arange(40) ** 2 + 7], ids=["text", "numbers"])
def test_ids_under_any_name_are_not_paired_by_position(run, ids):
    x, y = COUNTS.assign(core=ids), SOIL.assign(plot=ids).iloc[ORDER]
    assert "--id 5 --y-id 3" in run("independence x.csv y.csv", x, y, 2)
    assert run("independence x.csv y.csv --id 5 --y-id 3", x, y) == DCOR


def test_a_saved_index_pairs_rows_only_if_the_names_agree(run):
    x, y = (a.assign(core=NAMES).iloc[ORDER[::k]] for a, k in ((COUNTS, 1), (SOIL, -1)))
    assert run("independence x.csv y.csv", x.reset_index(), y.reset_index()) == DCOR
    stale = y.set_axis(x.index).reset_index()
    assert "may hold IDs" in run("independence x.csv y.csv", x.reset_index(), stale, 2)


def test_metadata_may_have_its_ids_in_any_column(run):
    assert run(JOINED, COUNTS.assign(id=NAMES), SOIL.assign(core=NAMES).iloc[ORDER]) == MMD


def test_mothurs_column_of_ids_is_not_the_group(run):
    x = pd.DataFrame({"label": 0.03, "Group": NAMES, "numOtus": 4}).join(COUNTS)
    y = pd.DataFrame({"sample": NAMES, "group": SOIL.arm}).iloc[ORDER]
    assert run(JOINED.replace("arm", "group"), x, y) == MMD


@pytest.mark.parametrize("line", [JOINED, "independence x.csv y.csv"])
@pytest.mark.parametrize(("ours", "theirs"), [("007", "7"), ("ab", "AB"), ("X1.a", "1-a")])
def test_an_id_in_another_spelling_is_not_dropped(run, line, ours, theirs):
    x, y = COUNTS.assign(id=[ours, *NAMES[1:]]), SOIL.assign(id=[theirs, *NAMES[1:]])
    assert f"{ours!r} and {theirs!r}" in run(f"{line} --missing drop", x, y, 2)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (COUNTS.sum(axis=1), "total"),
        (np.arange(40) // 4, "a code"),
        (RNG.choice(60, 40, replace=False) + 100, "a code"),
    ],
    ids=["total", "subjects", "ids with gaps"],
)
def test_a_column_that_measures_nothing_new_is_refused(run, column, cause):
    x = COUNTS.assign(z=column, arm=SOIL.arm)
    assert cause in run("k-sample x.csv --group arm", x, status=2)
    assert run("k-sample x.csv --group arm --exclude z", x) == MMD


def test_an_index_from_one_is_matched():
    x, y = (frame.set_axis(pd.RangeIndex(1, 41)) for frame in (COUNTS, SOIL))
    assert independence_test(x, y.ph.iloc[ORDER]).statistic == DCOR
    assert k_sample_test(x, y.arm.iloc[ORDER]).statistic == MMD


def test_a_named_index_is_no_plain_count():
    x = COUNTS.set_axis(pd.RangeIndex(1, 41, name="id"))
    with pytest.raises(InputError, match="IDs do not match"):
        independence_test(x, SOIL.ph.set_axis(pd.RangeIndex(2, 42, name="id")))


def test_labels_of_a_whole_frame_follow_its_rows():
    sites, x, y = pd.Series(np.arange(40) // 10), COUNTS[SOIL.arm == "p"], COUNTS[SOIL.arm == "q"]
    right = two_sample_test(x, y, strata=(sites[x.index], sites[y.index]), rng=0)
    assert two_sample_test(x, y, strata=sites.iloc[ORDER], rng=0) == right
    with pytest.raises(InputError, match="match labels by index"):  # or those of x, then of y?
        two_sample_test(x, y, strata=sites)
    assert k_sample_test(x, sites, rng=0) == k_sample_test(x, list(sites[x.index]), rng=0)


def test_a_missing_label_in_a_list_is_named():
    with pytest.raises(InputError, match="row 1, column 'groups' is missing"):
        k_sample_test(COUNTS, [pd.NA, *SOIL.arm[1:]])
