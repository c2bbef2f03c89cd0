"""Which setting goes on the x axis, which makes panels, and what they are called."""

import pytest

import hdpower
from hdpower.errors import InputError
from hdpower.report import names, wording
from hdpower.report.markup import for_markdown
from hdpower.report.panels import arrange, points_of
from hdpower.results.opening import read_all

DENSE = {"family": "gaussian_mean", "coordinates": "all"}
SHIFTS = {"family": "gaussian_mean", "shift": [0, 0.5, 1]}


def divergences(chart):
    return [wording.divergence_of(panel).text for panel in chart.panels]


def caption(chart):
    return names.caption(chart.results, points_of(chart.results))


def lengths(chart):
    return [len(curve) for panel in chart.panels for curve in panel.curves.values()]


def test_each_swept_setting_makes_panels(arranged):
    chart = arranged(alternative={"family": "gaussian_mean", "shift": [0, 1]}, n=[10, 20])
    assert names.names_of_panels(chart) == [
        f"shift = {shift}, n = {n}" for shift in (0, 1) for n in (10, 20)
    ]
    assert divergences(chart)[1:3] == ["no effect: KL = 0", "KL = 0.5 at every d"]


def test_an_effect_that_holds_the_divergence_makes_no_panels(arranged):
    chart = arranged(alternative=DENSE | {"kl": [0.5, 2]}, d=[1, 4, 16])
    assert divergences(chart) == ["KL = 0.5 at every d", "KL = 2 at every d"]
    assert lengths(chart) == [3, 3]
    assert "shift" not in caption(chart)


def test_each_rule_makes_one_whole_panel(arranged):
    chart = arranged(alternative=DENSE | {"shift": ["d^-0.25", "d^-0.5"]}, n="9*d^0.5", m="2*n")
    assert list(map(for_markdown, names.names_of_panels(chart))) == [
        "shift = d^(-1/4)",
        "shift = d^(-1/2)",
    ]
    assert lengths(chart) == [3, 3]
    assert "n = 9 d^(1/2), m = 2 n" in for_markdown(caption(chart))


def test_fixed_effects_that_share_a_divergence_stay_apart(arranged):
    chart = arranged(alternative=DENSE | {"shift": [1, 0.5]}, d=[1, 4])
    assert names.names_of_panels(chart) == ["shift = 1", "shift = 0.5"]


def test_a_held_and_a_fixed_effect_each_keep_the_row_where_they_meet(arranged):
    chart = arranged(alternative=[DENSE | {"kl": 0.5}, DENSE | {"shift": 1}])
    assert lengths(chart) == [3, 3]
    assert divergences(chart) == [
        "KL = 0.5 at every d",
        "unfair: KL changes with d, from 0.5 to 50",
    ]


def test_an_unknown_divergence_is_not_called_fair(arranged):
    assert divergences(arranged(change=lambda row: {"divergence": None})) == ["divergence unknown"]


def test_alternatives_keep_their_own_tests_and_divergence(arranged):
    dependence = {"family": "gaussian_dependence", "pairs": 1, "mi": 0.2, "tests": ["dcor"]}
    chart = arranged(alternative=[{"family": "laplace_mean", "label": "Mine"}, dependence])
    assert [name.split(",")[0] for name in names.names_of_panels(chart)] == [
        "Mine",
        "gaussian_dependence",
    ]
    assert lengths(chart) == [3, 3]
    assert divergences(chart)[1] == "MI = 0.2 at every d"


@pytest.mark.parametrize(
    ("config", "x", "panels"),
    [
        ({"n": [10, 20, 40]}, "n", 1),
        ({"n": [10, 20, 40], "m": [10, 15]}, "n", 2),
        ({"n": [10, 20], "m": [10, 20]}, "n", 2),
        ({"m": [10, 15]}, "m", 1),
        ({"alternative": SHIFTS}, "shift", 1),
        ({"alternative": SHIFTS, "n": [10, 20]}, "shift", 2),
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
    chart = arranged(d=5, **config)
    assert (chart.panels[0].x, len(chart.panels)) == (x, panels)


SMALL = {"tests": ["energy"], "d": [1, 2], "permutations": 19}


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({}, [""]),
        ({"n": 10, "m": [20, 30]}, ["m = 2 n", "m = 3 n"]),
        ({"m": [20, 30]}, ["m = 20", "m = 30"]),
    ],
)
def test_a_solved_n_makes_no_panels_but_what_is_kept_of_m_does(sizes, expected):
    table = hdpower.solve(SMALL | sizes | {"alternative": DENSE | {"shift": 2}}, "n")
    chart = arrange(read_all(table)[0])
    assert (names.names_of_panels(chart), lengths(chart)) == (expected, [2] * len(expected))


@pytest.mark.parametrize(("key", "given"), [("shift", "kl"), ("kl", "shift")])
def test_a_solved_effect_makes_no_panels(key, given):
    table = hdpower.solve(SMALL | {"n": 6, "alternative": DENSE | {given: 1}}, key)
    chart = arrange(read_all(table)[0])
    assert (lengths(chart), divergences(chart)) == ([2], [""])


@pytest.mark.parametrize(
    ("tests", "expected"),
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
        ([{"statistic": "mmd_fuse", "tuning": "quantiles"}], ["MMD-FUSE, tuning = quantiles"]),
        (
            [{"statistic": "permanova", "metric": "manhattan", "standardise": True}],
            ["PERMANOVA, Manhattan metric, standardised"],
        ),
        ([{"statistic": "mmd", "label": "Mine"}, "energy"], ["Mine", "energy"]),
    ],
)
def test_tests_are_named_by_what_tells_them_apart(arranged, tests, expected):
    found = names.names_of_curves(arranged(tests=tests)).values()
    assert list(map(for_markdown, found)) == expected


def test_the_caption_holds_what_is_shared(arranged):
    assert caption(arranged()) == (
        "gaussian_mean: shift = 1, coordinates = 1, σ = 1; MMD: Gaussian kernel, unbiased; "
        "n = m = 20, level 0.05, 999 permutations, 100 trials a point."
    )


def test_a_caption_names_the_options_under_a_label(arranged):
    tests = [
        {"statistic": "hsic", "kernel": "laplace", "bandwidth": "2*median", "label": "Mine"},
        {"statistic": "marginal_dcov", "cover": "matched", "standardise": True, "label": "Ours"},
    ]
    chart = arranged(alternative="gaussian_dependence", d=4, tests=tests)
    _, mine, ours, _ = caption(chart).split("; ")
    assert mine.startswith("Mine (HSIC): Laplace kernel, γ = 2 × L1 median")
    assert all(
        part in ours for part in ("Ours (marginal_dcov): ", "cover = matched", "standardised")
    )


def test_a_searchs_trials_are_not_called_those_of_a_point(arranged):
    assert caption(arranged("solve")).endswith(", 500 trials in each whole search.")


def test_lists_that_advance_together_and_a_tests_rule_make_one_curve(arranged):
    tests = [{"statistic": "knn", "k": "1 + log(n)"}]
    chart = arranged(alternative=SHIFTS, n=[10, 20, 40], d=3, together=["n", "shift"], tests=tests)
    assert (chart.panels[0].x, lengths(chart)) == ("n", [3])
    assert "shift = 0, 0.5, 1 in step with n" in caption(chart)
    assert "k = 1 + log(n)" in caption(chart)


def test_a_caption_gives_each_family_its_own_parameters(arranged):
    chart = arranged(alternative=["gaussian_mean", {"family": "gaussian_variance", "variance": 3}])
    first, second, *_ = caption(chart).split("; ")
    assert first.startswith("gaussian_mean: shift = 1") and "variance" not in first
    assert second.startswith("gaussian_variance:") and "variance = 3" in second
    assert "shift" not in second


def test_the_longest_sweep_of_each_alternative_takes_the_axis(arranged):
    scales = {"family": "gaussian_variance", "variance": [2, 3, 4]}
    chart = arranged(alternative=[SHIFTS, scales, "laplace_mean"], d=[2, 50])
    assert [panel.x for panel in chart.panels] == ["shift", "shift", "variance", "variance", "d"]


def test_settings_that_make_no_panels_make_curves(written):
    (results,) = read_all(written(alternative=SHIFTS, n=[10, 20], tests=["energy", "oracle"]))
    chart = arrange(results, x="shift", panels="test,n")
    assert names.names_of_panels(chart)[:2] == ["energy, n = 10", "oracle, n = 10"]
    assert list(names.names_of_curves(chart).values()) == ["d = 1", "d = 10", "d = 100"]
    assert lengths(arrange(results, x="d", panels="none")) == [3] * 12


def test_an_option_can_take_the_axis_and_a_test_without_it_is_level(written):
    tests = [{"statistic": "mmd", "bandwidth": [4, 1, 2]}, "energy"]
    (panel,) = arrange(read_all(written(tests=tests, d=3))[0], x="bandwidth").panels
    assert list(panel.places.values()) == [[1, 2, 4]] * 2
    mmd, energy = panel.curves.values()
    assert ([line["bandwidth"] for line in mmd], energy) == ([1, 2, 4], [energy[0]] * 3)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"x": "dimm"}, "'dimm' is not a setting"),
        ({"x": "shift"}, "only follows other settings"),
        ({"x": "d", "panels": "d"}, "cannot be both"),
    ],
)
def test_a_setting_that_has_no_such_place_is_refused(written, options, fault):
    with pytest.raises(InputError, match=fault):
        arrange(read_all(written(alternative=DENSE | {"kl": 1}))[0], **options)


@pytest.mark.parametrize(
    ("together", "key", "axis"),
    [
        (["n", "shift"], "n", "shift"),
        (["shift", "n"], "n", "shift"),
        (["shift", "n"], "shift", "n"),
        (["shift", "n"], "kl", "n"),
    ],
)
def test_a_list_that_advanced_with_the_unknown_becomes_a_sweep(together, key, axis):
    lists = {"alternative": DENSE | {"shift": [2, 3]}, "n": [6, 8], "d": 1, "together": together}
    (panel,) = arrange(read_all(hdpower.solve(SMALL | lists, key))[0]).panels
    assert (panel.x, len(panel.xs)) == (axis, 2)
