"""Trials from a pilot: valid rows, effects of the stated size, mended copies, an exact level."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

import hdpower
from hdpower.core.data import square
from hdpower.pilots import resampling
from hdpower.pilots.changes import Change, Features
from hdpower.pilots.columns import ColumnTraits

RNG = np.random.default_rng(0)
ROWS = RNG.normal([100, -5, 0], [10, 1, 3], (40, 3))
COUNTS = np.c_[RNG.poisson(30, 40), RNG.poisson(9, (40, 5)) * (RNG.random((40, 5)) < 0.4)]
BESSEL = math.sqrt(39 / 40)
DESIGNS = {
    "rows": {},
    "pairs": {"strata": [f"p{k // 2}" for k in range(40)]},
    "sites": {"strata": list("u" * 10 + "v" * 30)},
    "clusters": {"cluster": [f"c{k}" for k in np.repeat(range(16), [1, 2, 3, 4] * 4)]},
}


def changed(rows, change, places, axis=None, dither=0.5):
    features = Features(rows * 1.0, ColumnTraits(rows * 1.0, ()), np.array(places))
    return features.changed(np.arange(len(rows)), change, axis, dither)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(0.05, 20), st.floats(0, 0.999), st.sampled_from(["counts", "rarefied", "shares"]))
def test_a_fold_keeps_zeros_whole_numbers_and_totals(fold, dither, kind):
    shares = COUNTS / COUNTS.sum(axis=1)[:, None]
    rows = {"counts": COUNTS, "shares": shares}.get(kind)
    rows = np.random.default_rng(0).multinomial(500, shares) if rows is None else rows
    after = changed(rows, Change(fold=fold), [1, 2], dither=dither)
    assert np.all(after >= 0)
    assert not after[rows == 0].any()
    assert kind == "shares" or np.all(after % 1 == 0)
    if kind == "counts":
        assert after.sum(axis=0) == pytest.approx(
            rows.sum(axis=0) * [1, fold, fold, 1, 1, 1], abs=1
        )
    else:
        assert after.sum(axis=1) == pytest.approx(rows.sum(axis=1))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(-5, 5), st.floats(0, 0.999))
def test_whole_numbers_stay_whole_and_move_by_the_shift_on_average(shift, dither):
    after = changed(COUNTS, Change(shift), [0], dither=dither)
    assert np.all(after % 1 == 0)
    assert np.mean(after - COUNTS, axis=0)[0] == pytest.approx(shift, abs=1 / 40)


def test_a_scale_acts_about_the_mean_and_along_an_axis():
    centred, axis = ROWS - ROWS.mean(axis=0), np.array([0.6, 0, 0.8])
    moves = changed(ROWS, Change(1, 3), [0]) - ROWS
    assert moves == pytest.approx(np.outer(2 * centred[:, 0] + 1, [1, 0, 0]))
    moves = changed(ROWS, Change(1, 3), [0, 1, 2], axis) - ROWS
    assert moves == pytest.approx(np.outer(2 * centred @ axis + 1, axis))


@pytest.mark.parametrize(
    ("keys", "moved"),
    [
        ({}, [2, 0, 0]),
        ({"coordinates": ["x2", "x1"]}, [0, 2, 2]),
        ({"standardise": True, "coordinates": "all"}, [2, 2, 2]),
        ({"direction": "PC 2"}, 2 * np.abs(np.linalg.eigh(np.cov(ROWS.T)).eigenvectors[:, 1])),
    ],
)
def test_a_shift_moves_the_second_group(study, sample, keys, moved):
    shifted, plain = (
        sample(study(ROWS, **keys, shift=shift), 50).variables[0].points(0) for shift in (2, 0)
    )
    assert np.abs(shifted - plain) == pytest.approx(
        BESSEL * np.repeat([[0] * 3, moved], 50, axis=0)
    )


def test_a_random_direction_is_a_new_unit_vector_in_each_trial(study, sample):
    shifted, plain = (
        sample(study(ROWS, direction="random", shift=shift), 9, 2).variables[0] for shift in (2, 0)
    )
    moves = (shifted.columns - plain.columns)[:, :, -1]
    assert np.linalg.norm(moves, axis=1) == pytest.approx(2 * BESSEL)
    assert moves[0] != pytest.approx(moves[1])


def test_contamination_is_a_chance_for_each_row_of_the_second_group(study, sample):
    labels = {"group": np.where(ROWS[:, 1] > -5, "high", "low")}
    config = study(ROWS, labels, groups=["low", "high"], contamination=0.3)
    foreign = sample(config, 100, 40).variables[0].columns[:, 1] > -5
    assert not foreign[:, :100].any()
    assert foreign[:, 100:].mean() == pytest.approx(0.3, abs=4 * math.sqrt(0.21 / 4000))
    assert foreign.sum(axis=1).std() > 3


@pytest.mark.parametrize("metric", ["euclidean", "braycurtis"])
def test_only_copies_are_mended_and_to_a_distance_of_their_own_row(study, sample, metric):
    rows = np.exp(ROWS / 50)
    (data,) = sample(study(rows), 60).variables
    found, points = data.distances(metric), data.points(0)
    mended = square(found.raw[0] ** (1 / found.power), 120)
    plain, own = squareform(pdist(points, metric)), squareform(pdist(rows, metric))
    assert mended[plain > 0] == pytest.approx(plain[plain > 0])
    for i, j in np.argwhere(np.triu(plain == 0, 1)):
        origin = np.abs(rows - points[i]).sum(axis=1).argmin()
        assert mended[i, j] > 0
        assert np.isclose(own[origin], mended[i, j]).any()


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("direction", ["coordinates", "random", "pc1"])
def test_shared_distances_are_those_of_each_trials_own_rows(
    study, sample, monkeypatch, design, direction
):
    config = study(ROWS, DESIGNS[design], shift=2, scale=1.5, direction=direction)
    shared = sample(config, 30).variables[0].distances("euclidean").raw
    monkeypatch.setattr(resampling, "LARGEST_TABLE", 0)
    assert sample(config, 30).variables[0].distances("euclidean").raw == pytest.approx(shared)


def test_a_test_standardises_by_its_own_pooled_rows(study, sample):
    (data,) = sample(study(ROWS, shift=9), 30, standardise=True).variables
    assert data.points(0).std(axis=0, ddof=1) == pytest.approx(1)


def test_a_subsample_repeats_no_row(study, sample):
    (data,) = sample(study(ROWS, tests=["mmd_linear"]), 20).variables
    assert np.sort(data.points(0), axis=0) == pytest.approx(np.sort(ROWS, axis=0))


@pytest.mark.parametrize("design", DESIGNS)
def test_no_effect_gives_the_level_far_beyond_the_pilots_size(study, design):
    """Strata and clusters differ greatly, and in 30 dimensions an unmended copy would stand out."""
    labels = DESIGNS[design]
    lots = np.unique(next(iter(labels.values()), range(40)), return_inverse=True)[1]
    rows = np.random.default_rng(1).normal(size=(80, 30))
    trials = 500 if design == "clusters" else 2000
    table = hdpower.run(study(rows[:40] + rows[40 + lots], labels, top={"n": 40, "trials": trials}))
    assert table.power.item() == pytest.approx(0.05, abs=4 * math.sqrt(0.05 * 0.95 / trials))


def test_a_tiny_effect_on_counts_is_not_found(study):
    tests, top = ["max_mean", "marginal_energy"], {"n": 20, "trials": 400}
    for keys in ({"shift": 1e-3}, {"fold": 1.001, "coordinates": "all"}):
        assert hdpower.run(
            study(COUNTS, tests=tests, top=top, **keys)
        ).power.max() < 0.05 + 4 * math.sqrt(0.05 / 400)
