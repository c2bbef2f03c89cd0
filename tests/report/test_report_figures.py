"""What the figures show, and the files that they go to."""

import itertools
import math
import os
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text

import hdpower
from hdpower.errors import InputError, RunError
from hdpower.report.figures import plot
from hdpower.report.styles import styles_of
from hdpower.theory import rotation_invariant_ceiling

SHIFTS = {"family": "gaussian_mean", "shift": [0, 1]}
AWKWARD = r"_5% $a_b_c$ \x{"


def draw(chart, **options):
    return hdpower.figure(chart.results.path, **options)


def texts(figure):
    shown = (text.get_text() for text in figure.findobj(Text) if text.get_visible())
    return [" ".join(text.split()) for text in shown]


def says(figure, phrase):
    return any(phrase in text for text in texts(figure))


def has_line(axes, ys):
    lines = [np.asarray(line.get_ydata(), float) for line in axes.lines]
    return any(len(y) == len(ys) and np.allclose(y, ys, equal_nan=True) for y in lines)


def test_a_power_panel_has_its_curve_band_level_and_ceiling(arranged):
    chart = arranged()
    (axes,) = draw(chart).axes
    rows = chart.results.lines
    assert axes.get_xscale() == "log"
    assert has_line(axes, [row["power"] for row in rows])
    assert has_line(axes, [0.05, 0.05])
    assert has_line(axes, [rotation_invariant_ceiling(0.5, 20, 20, d, 0.05) for d in (1, 10, 100)])
    band = set(axes.collections[-1].get_paths()[0].vertices[:, 1])
    assert band == {row[key] for row in rows for key in ("power_low", "power_high")}


def test_evenly_spaced_sizes_get_a_linear_axis(arranged):
    (axes,) = draw(arranged(d={"from": 10, "to": 300, "step": 50})).axes
    assert (axes.get_xscale(), list(axes.get_xticks())) == ("linear", [*range(10, 300, 50)])


def test_other_families_have_no_ceiling(arranged):
    assert not says(draw(arranged(alternative="laplace_mean")), "ceiling")


def test_identical_curves_are_named(arranged):
    tests = [{"statistic": "mmd", "estimator": ["biased", "unbiased"]}, "energy"]
    note = "Identical curves: “MMD, γ = median, biased” and “MMD, γ = median, unbiased”."
    assert says(draw(arranged(tests=tests)), note)


def test_wider_bandwidths_are_lighter_and_every_curve_has_its_own_marker():
    rules = ["d^0", "d^0.5", "2*d^0.5", "d^1", "d^2"]
    styles = styles_of([(("bandwidth", rule),) for rule in [*rules[::-1], "median"]])
    lightness = [np.dot(to_rgb(styles[(("bandwidth", r),)].colour), (2, 7, 1)) for r in rules]
    assert lightness == sorted(set(lightness))
    assert len({style.marker for style in styles.values()}) == 6


def test_without_a_sweep_the_tests_stand_side_by_side(arranged):
    (axes,) = draw(arranged(d=5, tests=["energy", "max_mean"])).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["energy", "max_mean"]


def test_estimates_near_zero_are_counted_and_not_drawn(arranged):
    figure = draw(arranged("statistic"))
    assert has_line(figure.axes[0], [-1, -2, -3])  # exact
    assert has_line(figure.axes[0], [-0.5, -1.5, -2.5])  # the paper's
    assert has_line(figure.axes[0], [math.log10(0.5)] * 2)
    assert has_line(figure.axes[0], [-1, -2])  # The third is one standard error above 0.
    for phrase in ("1 of 3 estimates cannot", "the paper's approximation", "≈ 1.4 $d^{1/2}$"):
        assert says(figure, phrase)


def test_an_underflowing_curve_does_not_flatten_the_others(arranged):
    def steep(row):
        return {"log10_population": -5.0 * row.cell.size.d} if row.label else {}

    figure = draw(arranged("statistic", steep, tests=["mmd", {"statistic": "mmd", "label": "a"}]))
    assert figure.axes[0].get_ylim()[0] > -15
    assert says(figure, "fall below the axis")


@pytest.mark.parametrize("population", [-math.inf, None])
def test_means_around_zero_get_a_linear_axis(arranged, population):
    cells = {"log10_population": population, "log10_paper": None, "mean": -0.002}
    figure = draw(arranged("statistic", lambda row: cells))
    assert has_line(figure.axes[0], [-0.002] * 3)
    assert ("exact" in texts(figure)) == (population is not None)


def test_theory_alone_shows_no_estimates(arranged):
    figure = draw(arranged("statistic", lambda row: {"trials": 0, "mean": None, "std_error": None}))
    assert has_line(figure.axes[0], [-1, -2, -3])
    assert not says(figure, "estimate")


def test_the_exponent_is_fitted_to_reached_answers_alone(arranged):
    bounds = {
        1: {"status": "exceeded", "estimate": 50},
        10**4: {"status": "unreachable", "estimate": None, "best_power": 0.3},
    }
    chart = arranged("solve", lambda row: bounds.get(row.cell.size.d, {}), d=[1, 10, 100, 10**4])
    figure = draw(chart)
    for phrase in ("$d^{0.50}$ for d ≥ 10", "target not reached", "n for power 0.8"):
        assert says(figure, phrase)


def test_the_heatmap_ranks_all_but_the_oracle(arranged):
    powers = {"mmd": 0.5, "energy": 0.2, "oracle": 0.9, "dcor": 0.06}

    def cells(row):
        power = powers[row.test.name]
        return {"power": power, "power_low": power - 0.02, "power_high": power + 0.02}

    dependence = {"family": "gaussian_dependence", "tests": ["dcor"]}
    alternatives = ["gaussian_mean", "laplace_mean", dependence]
    config = {"tests": ["mmd", "energy", "oracle"], "d": [2, 4], "figure": "heatmap"}
    first, second, third = draw(arranged("power", cells, alternative=alternatives, **config)).axes
    assert first.get_position().y0 == second.get_position().y0 > third.get_position().y1
    shown = {t.get_text(): t.get_fontweight() for axes in (first, third) for t in axes.texts}
    assert {"50", "20", "90", "6"} <= set(shown)
    assert [text for text, weight in shown.items() if weight == "bold"] == ["50"]


@pytest.mark.parametrize(
    ("kind", "figure"),
    [("power", "curves"), ("power", "heatmap"), ("statistic", "curves"), ("solve", "curves")],
)
def test_users_text_is_not_read_as_mathematics(arranged, kind, figure):
    labelled = {"alternative": {"family": "laplace_mean", "label": AWKWARD}, "title": AWKWARD}
    tests = [{"statistic": "mmd", "label": AWKWARD}]
    drawn = draw(arranged(kind, tests=tests, figure=figure, **labelled))
    drawn.draw_without_rendering()
    assert texts(drawn).count(AWKWARD.replace("$", r"\$")) == 3


def test_the_files_depend_on_the_table_alone_and_not_on_jupyters_backend(written):
    table = written()
    with matplotlib.rc_context({"font.family": "serif", "text.usetex": True}):
        files = plot(table.parent)
    assert files == [table.with_suffix(".png"), table.with_suffix(".pdf")]
    png, pdf = (file.read_bytes() for file in files)
    assert png.startswith(b"\x89PNG")
    assert pdf.startswith(b"%PDF")
    assert b"Date" not in pdf
    assert b"Type3" not in pdf
    jupyter = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    subprocess.run([sys.executable, "-m", "hdpower", "plot", table], check=True, env=jupyter)
    assert [file.read_bytes() for file in files] == [png, pdf]


@pytest.mark.parametrize(
    ("config", "fault"),
    [
        ({"n": list(range(10, 20)), "m": list(range(10, 20)), "d": [*range(1, 11)]}, "100 panels"),
        (
            {"tests": [{"statistic": "mmd", "bandwidth": [f"{k + 1}*d" for k in range(37)]}]},
            "37 curves",
        ),
        ({"d": list(range(1, 42)), "figure": "heatmap"}, "41 columns"),
    ],
)
def test_a_crowded_table_is_refused_before_any_is_drawn(written, tmp_path, config, fault):
    written(folder="a")
    written(folder="b", **config)
    with pytest.raises(InputError, match=f"{fault}.*hdpower table"):
        plot(tmp_path)
    assert not list(tmp_path.rglob("*.png"))


def test_a_file_that_cannot_be_written_is_named(written):
    table = written()
    table.with_suffix(".png").mkdir()
    with pytest.raises(RunError, match=r"cannot write .*power\.png"):
        plot(table)
    assert [path.name for path in table.parent.glob(".*")] == [".store"]


def test_sizes_have_a_scale_of_their_own(arranged):
    def small(row):
        return (
            {} if row.cell.family.shift else {"power": 0.06, "power_low": 0.04, "power_high": 0.08}
        )

    size, power = draw(arranged("power", small, alternative=SHIFTS)).axes
    assert (size.get_ylabel(), power.get_ylabel()) == ("size", "power")
    assert size.get_ylim()[1] < 0.12 < 1 < power.get_ylim()[1]


def test_the_intervals_of_many_sizes_stand_side_by_side(arranged):
    tests = [{"statistic": "knn", "k": [*range(1, 9)]}]
    (axes,) = draw(arranged(alternative=SHIFTS | {"shift": 0}, tests=tests)).axes
    places = [
        bars.get_transform().transform(segment)[0, 0] / axes.figure.dpi * 72
        for bars in axes.collections
        for segment in bars.get_segments()
    ]
    assert len(places) == 8 * 3 and np.diff(sorted(places)).min() > 3.8  # a marker's width
    assert axes.bbox.x0 < min(places) * axes.figure.dpi / 72


def test_trials_are_drawn_against_the_cell_that_lacks_only_the_effect():
    family = SHIFTS | {"sigma": [1, 30]}
    config = {"alternative": family, "n": 10, "d": 2, "tests": "chen_qin", "trials": 200}
    table = hdpower.run(config | {"measure": "trials"})
    powers, laws, *others = hdpower.figure(table).axes
    assert (powers.get_xlabel(), len(others)) == ("size", 2)
    null, effect = (table.query(f"sigma == 1 and shift == {shift}") for shift in (0, 1))
    cut = np.sort(null["pvalue"])[20]  # The least cut-off that gives a size above 0.1.
    sizes, found = powers.lines[-1].get_data()
    assert np.interp(0.1, sizes, found) == pytest.approx((effect["pvalue"] < cut).mean())
    for patch, trials in zip(laws.patches, (null, effect), strict=True):
        shares, edges, _ = patch.get_data()
        assert shares == pytest.approx(np.histogram(trials["value"], edges)[0] / 200)
    assert hdpower.figure(effect).axes[0].get_xlabel() == "level"
    assert f"| {effect['value'].mean():.3g} ± " in hdpower.table(effect)


@pytest.mark.parametrize("kind", ["power", "statistic", "solve"])
def test_a_bare_figure_has_no_title_footer_or_remarks(arranged, kind):
    chart = arranged(kind, title="Mine")
    phrases = ["Mine", "00 trials", "KL = 0.5"]
    assert all(says(draw(chart), phrase) for phrase in phrases)
    bare = draw(chart, bare=True)
    assert not any(says(bare, phrase) for phrase in [*phrases, "∝", "≈", "cannot"])
    assert says(bare, "γ = median") and says(bare, "dimension d")


def test_a_figure_holds_its_legend_and_footer_within_its_edges(arranged):
    figure = draw(arranged(title="Mine", alternative=SHIFTS))
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert 0 < box.x0 < 0.1 and 0 < box.y0 < 0.1
    assert 0 < width - box.x1 < 0.1 and 0 < height - box.y1 < 0.1


def test_a_dataframe_draws_however_it_was_cut_and_joined(written):
    dense = {"family": "gaussian_mean", "coordinates": "all", "kl": [0.5, 2]}
    table = pd.read_csv(written(alternative=dense))
    exponents = [{"statistic": "energy", "exponent": [0.5, 1]}]
    more = pd.read_csv(written(alternative=dense, tests=exponents, folder="more"))
    joined = pd.concat([table, more]).query("divergence == 2").sort_values("d", ascending=False)
    figure = hdpower.figure(joined.assign(mine=range(9)))
    (axes,) = figure.axes
    assert has_line(axes, table["power"][:3])
    assert says(figure, "energy, exponent = 0.5") and says(figure, "KL = 2 at every d")


def test_what_is_not_one_table_is_refused(written, tmp_path):
    table = pd.read_csv(written())
    written("solve")
    for source, fault in [
        (tmp_path, "holds 2 tables"),
        (table[:0], "has no rows"),
        (table.drop(columns="power"), "no column power"),
        (pd.concat([table, table.assign(power=0.5)]), "different rows with the same settings"),
        (3, "expected a DataFrame or a path"),
    ]:
        with pytest.raises(InputError, match=fault):
            hdpower.figure(source)


def test_maths_is_typeset_where_it_is_asked_for(arranged):
    chart = arranged(tests=[{"statistic": "mmd", "label": r"$\hat T_n$ at 5%"}])
    assert says(draw(chart, math=True), r"$\hat T_n$ at 5%")
    with pytest.raises(InputError, match="cannot typeset"):
        draw(arranged(title=r"$\nonsense{$"), math=True)


@pytest.mark.filterwarnings("error")
def test_a_character_that_no_font_has_is_named_once(written, caplog):
    plot(written(title="a \U0010fffd 検定", tests=[{"statistic": "mmd", "label": "\U0010fffd"}]))
    assert caplog.text.count("No installed font has") == 1


def test_the_answer_of_a_pilot_is_drawn_as_power_against_n(written):
    curve = [(10, 0.2, 0.05, 0.6), (40, 0.8, 0.1, 0.99), (160, 1.0, 0.3, 1.0)]
    found = {"curve": curve, "estimate": 40, "estimate_low": 18, "estimate_high": math.inf}
    found["units"] = "mice in each group"
    path = written("solve", lambda row: {"family": "pilot"}, notes=lambda row: found, d=3)
    figure = hdpower.figure(path)
    (axes,) = figure.axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("n, mice in each group", "power")
    assert has_line(axes, [0.2, 0.8, 1.0])
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1]) == {0.05, 0.6, 0.1, 0.99, 0.3, 1}
    assert says(figure, "40 (18 to ∞)") and says(figure, "include the pilot's own error")
    answers = hdpower.figure(path, x="d")
    assert says(answers, "no upper end") and says(answers, "n, mice in each group, for power 0.8")


def test_two_settings_that_cross_get_the_rows_and_the_columns(arranged):
    figure = draw(arranged(n=[10, 20, 30], level=[0.05, 0.1]), x="d", bare=True)
    corners = {axes.get_title("left"): axes.get_position().p0 for axes in figure.axes}
    for word, along, count in (("level 0.1", 1, 3), ("n = 20", 0, 2)):
        alike = [corner[along] for name, corner in corners.items() if word in name]
        assert alike == pytest.approx(alike[:1] * count)


def test_a_test_keeps_its_colour_where_another_setting_makes_curves(arranged):
    (axes,) = draw(arranged(n=[10, 20], tests=["energy", "knn"]), panels="none", bare=True).axes
    colours = [line.get_color() for line in axes.lines if len(line.get_xdata()) == 3]
    assert len(set(colours)) == 2 and colours[:2] == colours[2:]


def test_a_heatmap_does_not_reward_a_test_for_rejecting_too_often(arranged):
    def found(row):
        liberal = {
            "power": 0.9,
            "power_low": 0.85,
            "power_high": 0.95,
        }
        liberal |= {"adjusted": (0.2, 0.1, 0.3)}
        exact = {"power": 0.5, "power_low": 0.45, "power_high": 0.55}
        return exact if row.test.permutes else liberal

    (axes,) = draw(arranged(d=5, tests=["energy", "chen_qin"], figure="heatmap", notes=found)).axes
    assert [text.get_text() for text in axes.texts if text.get_fontweight() == "bold"] == ["50"]


def test_curves_show_size_adjusted_power_beside_the_raw_one(arranged):
    def found(row):
        return {} if row.test.permutes else {"adjusted": (0.2, 0.1, 0.3)}

    figure = draw(arranged(tests=["energy", "chen_qin"], notes=found))
    assert has_line(figure.axes[0], [0.2] * 3) and says(figure, "size-adjusted power")
    assert not says(draw(arranged(folder="exact")), "size-adjusted")


@pytest.mark.parametrize("shift", [0, 1])
def test_the_labels_of_close_sizes_do_not_collide(arranged, shift):
    sizes = {"d": [5, 100, 200, 250, 300], "tests": ["energy", "mmd", "knn"]}
    (axes,) = draw(arranged(alternative=SHIFTS | {"shift": shift}, **sizes)).axes
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(boxes) > 2 and all(a.x1 < b.x0 for a, b in itertools.pairwise(boxes))
