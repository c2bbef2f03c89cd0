"""Bandwidth rules as people type them."""

import pytest

from hdpower.core.bandwidths import BandwidthRule
from hdpower.errors import InputError

parse = BandwidthRule()


@pytest.mark.parametrize(
    ("written", "clean", "gamma"),
    [
        (2, "2", 2),
        (" 5E-2 ", "0.05", 0.05),
        ("d", "d^1", 16),
        ("d^0", "d^0", 1),
        ("d^-0", "d^0", 1),
        ("D ^ .5", "d^0.5", 4),
        ("d**0.25", "d^0.25", 2),
        ("d^(3/4)", "d^0.75", 8),
        ("d^-1", "d^-1", 1 / 16),
        ("2*sqrt(d)", "2*d^0.5", 8),
        ("1e-5*d", "1e-05*d^1", 16e-5),
        ("Median", "median", 7),
        ("1*median", "median", 7),
        ("median * .5", "0.5*median", 3.5),
        ("sqrt(2d) + 1", "sqrt(2*d) + 1", 32**0.5 + 1),
        ("median/sqrt(d)", "d^-0.5*median", 1.75),
        ("2*median_l2", "2*median_l2", 6),
    ],
)
def test_spellings(written, clean, gamma):
    rule = parse(written)
    assert str(rule) == clean
    assert parse(clean) == rule
    assert rule.gamma(16, "manhattan", {"manhattan": 7, "euclidean": 3}.get) == pytest.approx(gamma)


@pytest.mark.parametrize(
    "written",
    [
        *(0, -1, float("nan"), float("inf"), True, None, [1, 2]),
        *(
            "",
            "0",
            "-1",
            "1e999",
            "1,5",
            "1 5",
            "mean",
            "0*median",
            "median^2",
            "median + 1",
            "median*median_l2",
        ),
        *("d^", "d^500", "d^1/2", "d^(1/0)", "d^(1e999/1e999)", "n^0.5", "abs(2)"),
        pytest.param("median" + " " * 200 + "*2/0", id="long"),
    ],
)
def test_anything_else_is_refused(written):
    with pytest.raises(InputError, match="expected"):
        parse(written)
