"""The examples that repeat published studies give the published powers."""

import math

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
