"""The laws that the families draw from, directly and by the Bartlett shortcut."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from hdpower.families import FAMILIES, noise
from hdpower.families.family import Size

RARE = 1e-4
"""A p-value below this fails."""
REDUCIBLE = [name for name, entry in FAMILIES.items() if getattr(entry.build, "reducible", False)]


def build(name, **options):
    return FAMILIES[name].build(**options)


def clouds(family, rng, size, reduced=False):
    return [
        np.hstack(part)
        for part in zip(*(b.variables for b in family.draw(rng, size, reduced)), strict=True)
    ]


def samples(family, rows, d):
    drawn = clouds(family, np.random.default_rng(0), Size(rows, rows, d))
    return drawn if len(drawn) == 2 else np.split(drawn[0], 2)


def assert_means(values, expected):
    """Each column's mean is within 4.5 standard errors."""
    errors = values.std(axis=0) / math.sqrt(len(values))
    np.testing.assert_array_less(np.abs(values.mean(axis=0) - expected), 4.5 * errors)


@pytest.mark.parametrize(
    ("sampler", "law"), [(noise.normal, stats.norm), (noise.laplace, stats.laplace)]
)
@pytest.mark.parametrize("count", [1023, 200_001])
def test_samplers_have_their_law(sampler, law, count):
    values = sampler(np.random.default_rng(0), count)
    assert values.shape == (count,)
    assert stats.kstest(values, law.cdf).pvalue > RARE
    assert_means(values[:, None] ** np.arange(1, 5), [law.moment(k) for k in range(1, 5)])


def test_the_two_normals_of_a_box_muller_pair_are_independent():
    first, second = stats.norm.cdf(noise.normal(np.random.default_rng(0), 200_000)).reshape(2, -1)
    counts = np.histogram2d(first, second, bins=10, range=[[0, 1], [0, 1]])[0]
    assert stats.chisquare(counts.ravel()).pvalue > RARE


def test_bartlett_factor_is_triangular_across_blocks():
    rows, columns = 601, 700
    rng = np.random.default_rng(0)
    blocks = list(noise.columns(rng, noise.normal, np.arange(rows), columns, True))
    factor = np.vstack(blocks).T
    assert len(blocks) > 2
    assert np.array_equal(factor != 0, np.tri(rows, dtype=bool))
    assert stats.kstest(factor[np.tril_indices(rows, -1)], "norm").pvalue > RARE
    ranks = stats.chi2.cdf(factor.diagonal() ** 2, columns - np.arange(rows))
    assert stats.kstest(ranks, "uniform").pvalue > RARE


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in REDUCIBLE]
    + [
        ("gaussian_mean", {"coordinates": "all", "sigma": 2.0}),
        ("gaussian_variance", {"coordinates": 8, "sigma": 0.5}),
        ("gaussian_dependence", {"pairs": 8, "correlation": 0.9}),
        ("cross_dependence", {"pairs": 8}),
        ("bimodal_shape", {"coordinates": 8}),
    ],
)
def test_reduced_draws_have_the_same_distances_in_law(name, options):
    family, rng, size = build(name, **options), np.random.default_rng(0), Size(3, 3, 16)

    def summaries(reduced):
        distances = np.array(
            [
                np.concatenate([pdist(cloud) for cloud in clouds(family, rng, size, reduced)])
                for _ in range(1200)
            ]
        )
        # Differences between distances show their joint law, also across X and Y.
        gaps = [distances - np.roll(distances, step, axis=1) for step in (1, 3)]
        return np.hstack([distances, *gaps])

    assert clouds(family, rng, size, True)[0].shape[1] < size.d
    pvalues = stats.ks_2samp(summaries(True), summaries(False), method="asymp").pvalue
    assert pvalues.min() > 10 * RARE / len(pvalues)


@pytest.mark.parametrize("name", REDUCIBLE)
def test_reduced_draws_stand_for_any_d(name):
    for cloud in clouds(build(name), np.random.default_rng(0), Size(5, 5, 10**12), True):
        assert pdist(cloud, "sqeuclidean") == pytest.approx(2e12, rel=1e-5)


@pytest.mark.parametrize("name", sorted(set(FAMILIES) - {"pilot"}))
def test_shapes(name):
    family = build(name)
    shapes = [cloud.shape for cloud in clouds(family, np.random.default_rng(0), Size(300, 7, 260))]
    paired = "independence" in FAMILIES[name].problems
    assert shapes == ([(300, 260)] * 2 if paired else [(307, 260)])


@pytest.mark.parametrize(
    ("family", "laws"),
    [
        (build("gaussian_mean", sigma=2.0), (stats.norm(0, 2), stats.norm(1, 2))),
        (build("laplace_mean", sigma=2.0), (stats.laplace(0, 2), stats.laplace(1, 2))),
        (build("student_mean", sigma=2.0), (stats.t(3, 0, 2), stats.t(3, 1, 2))),
    ],
)
def test_only_the_first_coordinate_of_y_is_shifted(family, laws):
    x, y = samples(family, 10_000, 2)
    for column, law in zip([*x.T, *y.T], [laws[0], laws[0], laws[1], laws[0]], strict=True):
        assert stats.kstest(column, law.cdf).pvalue > RARE


def test_only_the_first_coordinate_of_x_differs_in_variance():
    rows = np.hstack(samples(build("gaussian_variance", variance=9.0, sigma=2.0), 10_000, 2))
    assert_means(rows**2, [9, 4, 4, 4])


def test_bimodal_shape_first_differs_in_the_fourth_moment():
    x, y = samples(build("bimodal_shape", separation=0.9), 50_000, 1)
    assert_means(x ** np.arange(1, 5), [0, 1, 0, 3])
    assert_means(y ** np.arange(1, 5), [0, 1, 0, 3 - 2 * 0.9**4])


@pytest.mark.parametrize(
    ("name", "correlation"), [("gaussian_dependence", 0.8), ("cross_dependence", 0)]
)
def test_correlations_of_values_and_of_squares(name, correlation):
    x, y = samples(build(name, correlation=0.8, pairs=1), 50_000, 2)
    assert_means(np.hstack([x, y]) ** 2, 1)
    assert_means(x * y, [correlation, 0])
    assert_means((x * y) ** 2, [1 + 2 * 0.8**2, 1])


def test_ar1_covariance_holds_across_blocks():
    family, d = build("gaussian_ar1", autocorrelation=-0.8, shift=20.0, direction="dense"), 260
    x, y = samples(family, 2000, d)
    rows = np.vstack([x, y - 20 / math.sqrt(d)])
    assert_means(rows, 0)
    for lag in range(3):
        assert_means(rows[:, lag:] * rows[:, : d - lag], (-0.8) ** lag)


def test_power_law_variances_hold_across_blocks():
    x, _ = samples(build("gaussian_power_law", decay=2.0), 2000, 260)
    assert_means(x**2, np.arange(1, 261) ** -2.0)


def test_one_blob_of_y_is_wider():
    for rows, spread in zip(samples(build("gaussian_blobs"), 20_000, 2), (1, 2), strict=True):
        first = (rows > 0).all(axis=1)
        assert_means(first[:, None], 0.25)
        assert_means((rows[first] - 20) ** 2, spread**2)
        assert_means((np.abs(rows[~first]) - 20) ** 2, 1)


@pytest.mark.parametrize("reduced", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gaussian_mean", {"shift": 3, "groups": 3}),
        ("gaussian_mean", {"shift": 2, "coordinates": 4, "pair_correlation": 0.8}),
        ("gaussian_variance", {"coordinates": "all", "cluster_size": 2, "icc": 0.8}),
        ("gaussian_dependence", {"correlation": 0.9, "pairs": 12}),
    ],
    ids=str,
)
def test_each_data_set_of_a_stack_has_the_law_of_a_single_one(name, options, reduced):
    family, size, rng = FAMILIES[name].build(**options), Size(3, 3, 20), np.random.default_rng(0)

    def summaries(blocks):
        """The inner products of all rows, squared, and the log ratios."""
        points, ratios = [], 0
        for block in blocks:
            points.append(np.concatenate(block.variables, axis=1))
            ratios += block.log_ratios() if block.log_ratios else 0
        products = sum(each @ each.mT for each in points)
        return np.hstack([each.reshape(len(each), -1) for each in (products**2, ratios)])

    stack = summaries(family.draw_stack(rng, size, reduced, 400))
    singles = np.vstack([summaries(family.draw_stack(rng, size, reduced, 1)) for _ in range(400)])
    errors = np.sqrt((stack.var(axis=0) + singles.var(axis=0)) / 400)
    assert (np.abs(stack.mean(axis=0) - singles.mean(axis=0)) <= 4.5 * errors).all()
