"""The examples that repeat published studies give the published powers."""

import math

import numpy as np
import pytest

import hdpower
from hdpower.config.shipped import examples

EDGE_COUNT = [
    "alternative.0.d=100",
    "alternative.1.variance=1.2",
    "alternative.2.mixture=0.4",
    "tests.1=null",
]
CROSS_HSIC = ["alternative.strength=0.4", "n=134", "tests.1=null", "tests.1=null"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "overrides", "published", "trials"),
    [
        ("chatterjee_bhattacharya", EDGE_COUNT, [0.661, 0.174, 0.206], 25_000),
        ("hyppo", ["n=50"], [0.959, 0.417, 0.589], 5000),
        ("calibrations", CROSS_HSIC, [0.844, 0.428], 250),
    ],
)
def test_an_example_gives_the_published_powers(name, overrides, published, trials):
    found = hdpower.run(examples()[name], overrides=[*overrides, "precision=0.02"])["power"]
    for ours, theirs in zip(found, published, strict=True):
        assert abs(ours - theirs) < 3.5 * math.hypot(0.01, (theirs * (1 - theirs) / trials) ** 0.5)


def assert_is_published(rejections, published, trials):
    error = math.sqrt(published * (1 - published) * (1 / len(rejections) + 1 / trials))
    print(f"published {published}, simulated {np.mean(rejections):.3f}")
    assert abs(np.mean(rejections) - published) < 3.5 * error


def bootstrap_rejects(rng, x, y):
    """MMD at the median, against a multiplier bootstrap of the centred kernel matrix of x."""
    n, pooled = len(x), np.vstack([x, y])
    lengths = (pooled**2).sum(axis=1)
    squares = lengths[:, None] + lengths - 2 * pooled @ pooled.T
    kernel = np.exp(-squares / np.median(squares[np.triu_indices(2 * n, 1)]))
    of_x = kernel[:n, :n]
    terms = of_x + kernel[n:, n:] - 2 * kernel[:n, n:]
    centred = (of_x - of_x.mean(axis=0) - of_x.mean(axis=1)[:, None] + of_x.mean()) / n
    weights = rng.normal(scale=2**0.5, size=(500, n))
    null = (weights @ centred * weights).sum(axis=1) - 2 * np.trace(centred)
    return (terms.sum() - np.trace(terms)) / (n - 1) > np.quantile(null, 0.95)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("d", "distance", "variance", "published"),
    [(100, 1.25, 1, 0.902), (300, 1.25, 1, 0.046), (20, 0, 1, 0.024), (20, 0, 1.2, 0.218)],
)
def test_their_bootstrap_explains_the_gap_in_mmd(d, distance, variance, published):
    rng = np.random.default_rng(0)
    samples = (rng.normal(size=(2, 100, d)) for _ in range(1000))
    shift = distance / d**0.5
    rejections = [bootstrap_rejects(rng, x, y * variance**0.5 + shift) for x, y in samples]
    assert_is_published(rejections, published, 25_000)


def unbiased_dcor(x, y):
    """One value for each row of x and y, which is a whole sample of one dimension."""
    n = x.shape[1]

    def centred(values):
        distances = abs(values[:, :, None] - values[:, None])
        sums = distances.sum(axis=1)
        total = sums.sum(axis=1)[:, None, None] / (n - 1)
        return (distances - (sums[:, None] + sums[:, :, None] - total) / (n - 2)) * (1 - np.eye(n))

    a, b = centred(x), centred(y)
    return (a * b).sum(axis=(1, 2)) / np.sqrt((a * a).sum(axis=(1, 2)) * (b * b).sum(axis=(1, 2)))


@pytest.mark.slow
def test_a_pooled_cut_off_explains_hyppos_power_at_five_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (100_000, 5))
    y = x + rng.normal(size=x.shape)
    cut = np.quantile(unbiased_dcor(x, rng.permuted(y, axis=1)), 0.95)
    assert_is_published(unbiased_dcor(x, y) >= cut, 0.114, 5000)
