"""Which setting goes on the x axis, which makes panels, and what they are called."""

import pytest

from hdpower.report import wording
from hdpower.report.markup import for_markdown

DENSE = {"family": "gaussian_mean", "coordinates": "all"}
SHIFTS = {"family": "gaussian_mean", "shift": [0, 0.5, 1]}


def divergences(layout):
    return [wording.divergence(layout, panel).text for panel in layout.panels]


def lengths(layout):
    return [len(curve) for panel in layout.panels for curve in panel.curves.values()]


def test_each_swept_setting_makes_panels(arranged):
    layout = arranged(alternative={"family": "gaussian_mean", "shift": [0, 1]}, n=[10, 20])
    assert wording.names_of_panels(layout) == [
        f"shift = {shift}, n = {n}" for shift in (0, 1) for n in (10, 20)
    ]
    assert divergences(layout)[1:3] == ["no effect: KL = 0", "KL = 0.5 at every d"]


def test_an_effect_that_holds_the_divergence_makes_no_panels(arranged):
    layout = arranged(alternative=DENSE | {"kl": [0.5, 2]}, d=[1, 4, 16])
    assert divergences(layout) == ["KL = 0.5 at every d", "KL = 2 at every d"]
    assert lengths(layout) == [3, 3]
    assert "shift" not in wording.caption(layout)


def test_fixed_effects_that_share_a_divergence_stay_apart(arranged):
    layout = arranged(alternative=DENSE | {"shift": [1, 0.5]}, d=[1, 4])
    assert wording.names_of_panels(layout) == ["shift = 1", "shift = 0.5"]


def test_a_held_and_a_fixed_effect_each_keep_the_row_where_they_meet(arranged):
    layout = arranged(alternative=[DENSE | {"kl": 0.5}, DENSE | {"shift": 1}])
    assert lengths(layout) == [3, 3]
    assert divergences(layout) == [
        "KL = 0.5 at every d",
        "unfair: KL changes with d, from 0.5 to 50",
    ]


def test_an_unknown_divergence_is_not_called_fair(arranged):
    assert divergences(arranged(change=lambda row: {"divergence": None})) == ["divergence unknown"]


def test_alternatives_keep_their_own_tests_and_divergence(arranged):
    dependence = {"family": "gaussian_dependence", "pairs": 1, "mi": 0.2, "tests": ["dcor"]}
    layout = arranged(alternative=[{"family": "laplace_mean", "label": "Mine"}, dependence])
    assert [name.split(",")[0] for name in wording.names_of_panels(layout)] == [
        "Mine",
        "gaussian_dependence",
    ]
    assert lengths(layout) == [3, 3]
    assert divergences(layout)[1] == "MI = 0.2 at every d"


@pytest.mark.parametrize(
    ("config", "x", "panels"),
    [
        ({"n": [10, 20, 40]}, "n", 1),
        ({"n": [10, 20, 40], "m": [10, 15]}, "n", 2),
        ({"n": [10, 20], "m": [10, 20]}, "n", 2),
        ({"m": [10, 15]}, "m", 1),
        ({"alternative": SHIFTS}, "shift", 1),
        ({"alternative": SHIFTS, "n": [10, 20]}, "n", 3),
        ({"alternative": DENSE | {"kl": 1, "coordinates": [1, 2, 4]}}, "coordinates", 1),
        (
            {"alternative": {"family": ["gaussian_mean", "bimodal_shape"], "kl": [0.1, 0.2]}},
            "divergence",
            2,
        ),
        ({"level": [0.01, 0.05]}, "", 2),
        ({}, "", 1),
    ],
)
def test_with_one_d_another_sweep_takes_the_axis(arranged, config, x, panels):
    layout = arranged(d=5, **config)
    assert (layout.x, len(layout.panels)) == (x, panels)


def test_a_solved_n_makes_no_panels_but_a_ratio_of_sizes_does(arranged):
    def solved(row):
        size = row.cell.size
        return {"n": size.n * size.d, "m": size.m * size.d}

    assert lengths(arranged("solve", solved)) == [3]
    assert wording.names_of_panels(arranged("solve", solved, m=[40, 60])) == ["m/n = 2", "m/n = 3"]
    fixed = arranged("solve", lambda row: {"n": 7 * row.cell.size.d}, m=[40, 60])
    assert wording.names_of_panels(fixed) == ["m = 40", "m = 60"]


@pytest.mark.parametrize("key", ["shift", "kl"])
def test_a_solved_effect_makes_no_panels(arranged, key):
    def solved(row):
        return {"solved_for": key, "shift": row.cell.size.d, "divergence": row.cell.size.d**2 / 2}

    layout = arranged("solve", solved)
    assert (lengths(layout), divergences(layout)) == ([3], [""])


@pytest.mark.parametrize(
    ("tests", "names"),
    [
        (
            [{"statistic": "mmd", "bandwidth": ["d^0.5", "2*d^0.3", "d", 5, "0.5*median"]}],
            ["γ = d^(1/2)", "γ = 2 d^0.3", "γ = d", "γ = 5", "γ = 0.5 × median"],
        ),
        (
            [{"statistic": "mmd", "kernel": "laplace", "bandwidth": ["median", "median_l2"]}],
            ["γ = L1 median", "γ = L2 median"],
        ),
        (
            ["mmd", {"statistic": "energy", "exponent": [1, 0.5]}],
            ["MMD, γ = median", "energy, exponent = 1", "energy, exponent = 0.5"],
        ),
        (
            [{"statistic": "energy", "label": "Mine", "estimator": ["biased", "unbiased"]}],
            ["Mine, biased", "Mine, unbiased"],
        ),
        ([{"statistic": "mmd", "label": "Mine"}, "energy"], ["Mine", "energy"]),
    ],
)
def test_tests_are_named_by_what_tells_them_apart(arranged, tests, names):
    found = wording.names_of_tests(arranged(tests=tests).tests).values()
    assert list(map(for_markdown, found)) == names


def test_the_caption_holds_what_is_shared(arranged):
    assert wording.caption(arranged()) == (
        "gaussian_mean: shift = 1, coordinates = 1, σ = 1; MMD: Gaussian kernel, unbiased; "
        "n = m = 20, level 0.05, 999 permutations, 100 trials a point."
    )
