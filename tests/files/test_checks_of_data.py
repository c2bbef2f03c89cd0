"""Hidden subjects, copies, read depth and labels, which every caller is told of."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from hdpower import InputError, independence_test, k_sample_test, two_sample_test
from hdpower.datasets.checks import check
from hdpower.datasets.likeness import copied_rows
from hdpower.datasets.loading import load
from hdpower.statistics.permanova import Permanova

RNG = np.random.default_rng(0)
CAGE = np.arange(48) // 4
ARM = CAGE // 6


def caged(rng, share=0.5, sets=CAGE):
    shared = rng.normal(size=(sets.max() + 1, 10))[sets]
    return share**0.5 * shared + (1 - share) ** 0.5 * rng.normal(size=(48, 10))


def stops(x, **columns):
    try:
        check(Permanova(), load(x, group=ARM, metadata=pd.DataFrame(columns)))
    except InputError as error:
        assert "more alike than chance" in str(error)
        return True
    return False


def test_cages_stop_and_factors_that_cross_the_groups_do_not():
    rng, site = np.random.default_rng(1), np.arange(48) % 4
    assert all(stops(caged(rng), box=sets) for sets in (CAGE, CAGE % 6) for _ in range(3))
    # Each has a chance of 0.012 at most, so four of 40 have one of 0.0013.
    assert sum(stops(caged(rng, 0.5, site), site=site) for _ in range(40)) < 4
    assert sum(stops(caged(rng, 0), box=CAGE) for _ in range(40)) < 4


@pytest.mark.slow
def test_the_two_rates_of_the_search_for_subjects():
    rng = np.random.default_rng(2)

    def rate(share, studies, box=CAGE):
        columns = lambda: {f"c{k}": rng.integers(k, size=48) for k in range(2, 22)}  # noqa: E731
        return np.mean([stops(caged(rng, share), box=box, **columns()) for _ in range(studies)])

    assert rate(0.3, 200) >= 0.95
    assert rate(0.3, 200, CAGE % 6) >= 0.95
    assert rate(0, 1000) <= 0.019 + 3 * (0.019 / 1000) ** 0.5


def test_a_stop_for_subjects_lasts_until_the_cluster_is_that_column_or_none():
    frame = pd.DataFrame(caged(RNG, 0.8)).assign(arm=ARM, box=[f"k{k}" for k in CAGE])
    frame["mouse"] = [f"m{k // 2}" for k in range(48)]
    for clusters in (None, "mouse"):
        with pytest.raises(InputError, match="the same 'box'"):
            k_sample_test(
                frame.rename(columns={"mouse": "mouse" if clusters else "m"}),
                "arm",
                clusters=clusters,
            )
    for clusters in ("box", "none"):
        k_sample_test(frame, "arm", clusters=clusters, permutations=9)


def test_subjects_matter_to_independence_only_if_both_variables_share_them():
    x = pd.DataFrame(caged(RNG)).assign(box=[f"k{k}" for k in CAGE])
    independence_test(x, caged(RNG, 0), permutations=9)
    with pytest.raises(InputError, match="the same 'box'"):
        independence_test(x, caged(RNG))


@pytest.mark.parametrize(
    "cages", [CAGE + 1, 100 * ARM + CAGE % 6, np.sort(np.arange(48) * 5 % 46 // 4 % 6 + 6 * ARM)]
)
def test_a_number_of_a_cage_is_no_feature(cages):
    frame = pd.DataFrame(caged(RNG, 0)).assign(box=cages)
    with pytest.raises(InputError, match="'box' looks like an index, a code"):
        k_sample_test(frame, ARM)
    with pytest.raises(InputError, match="'box' looks like an index, a code"):
        two_sample_test(frame[:24], frame[24:])


@pytest.mark.parametrize("shape", [(24, 3), (200, 2)])
def test_copies_of_a_few_measurements_stop(shape):
    x = np.random.default_rng(3).normal(size=shape)
    with pytest.raises(InputError, match="exact copies"):
        k_sample_test(np.vstack([x, x]), np.arange(2 * len(x)) % 2)


@pytest.mark.parametrize("shape", [(400, 1), (400, 4), (60, 3), (60, 40)])
def test_rows_of_a_few_counts_may_be_equal(shape):
    x = RNG.poisson(20 / shape[1] ** 2, shape)
    k_sample_test(x, np.arange(len(x)) % 2, permutations=9)


def test_answers_that_go_together_may_be_equal():
    rng = np.random.default_rng(4)
    answers = 2 * rng.normal(size=(400, 1)) + rng.normal(size=(400, 30)) > 0
    assert not copied_rows([load(answers)])


def test_unequal_read_counts_stop_with_advice_for_the_metric():
    counts = RNG.poisson(60, (48, 30))
    for metric, advice in [
        ("braycurtis", "proportions"),
        ("jaccard", "rarefy"),
        ("aitchison", "rarefy"),
    ]:
        with pytest.raises(InputError, match=f"Set `totals: {advice}`"):
            k_sample_test(counts, ARM, metric=metric)
    found = k_sample_test(counts, ARM, metric="jaccard", totals="proportions", permutations=99)
    assert "may still take" in " ".join(found.notes)
    equal = RNG.multinomial(2000, np.ones(30) / 30, 48)
    for x in (counts // 2, counts + 0.5, equal):
        k_sample_test(x, ARM, metric="braycurtis", permutations=9)


def test_rows_too_shallow_to_rarefy_are_named():
    frame = pd.DataFrame(RNG.poisson(60, (48, 30)), [f"s{k}" for k in range(48)])
    frame.iloc[[3, 40]] //= 9
    result = k_sample_test(frame, ARM, metric="braycurtis", totals=1500, rng=0)
    assert "2 of 48 rows were dropped for a total below 1,500: s3, s40" in result.notes[0]


def test_gowers_distance_compares_numbers_and_labels():
    frame = pd.DataFrame(caged(RNG, 0)[:, :2]).assign(
        u=RNG.choice([*"abc"], 48), v=RNG.choice([*"yz"], 48)
    )
    numbers = frame[[0, 1]].to_numpy()
    labels = sum(frame[name].to_numpy()[:, None] != frame[name].to_numpy() for name in "uv")
    both = cdist(*[numbers / np.ptp(numbers, axis=0)] * 2, "cityblock") + labels
    for table, distances in ((frame, both / 4), (frame[["u", "v"]], labels / 2)):
        expected = tuple(k_sample_test(distances, ARM, "energy", metric="precomputed", rng=0))
        options = {"metric": "gower", "rng": 0}
        assert tuple(k_sample_test(table, ARM, "energy", **options)) == pytest.approx(expected)
        found = two_sample_test(table[:24], table[24:], "energy", **options)
        assert tuple(found) == pytest.approx(expected)
    with pytest.raises(InputError, match="'u' is missing"):
        k_sample_test(frame.assign(u=frame.u.mask(frame.index == 2)), ARM, metric="gower")
