"""Against a direct float64 simulation, with all coordinates drawn and fresh permutations."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import hdpower

LINES = Path(__file__).with_name("reference_power.jsonl").read_text().splitlines()
CELLS = [json.loads(line) for line in LINES]
COUNTS = sum(len(cell["rejections"]) for cell in CELLS)


def z_scores(cell, trials):
    study = {key: value for key, value in cell.items() if key != "rejections"}
    ours = hdpower.run(study | {"trials": trials})["rejections"].to_numpy()
    theirs = np.array(cell["rejections"])
    pooled = (ours + theirs) / (trials + cell["trials"])
    variance = pooled * (1 - pooled) * (1 / trials + 1 / cell["trials"])
    return (ours / trials - theirs / cell["trials"]) / np.sqrt(np.maximum(variance, 1e-12))


@pytest.mark.parametrize("trials", [1500, pytest.param(20000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("cell", CELLS, ids=lambda c: f"{c['alternative']['family']}-{c['d']}")
def test_counts_match_within_monte_carlo_error(cell, trials):
    assert np.abs(z_scores(cell, trials)).max() < stats.norm.isf(0.01 / COUNTS / 2)


@pytest.mark.parametrize(("shift", "d", "power"), [(1, 50, 0.0746), (0, 1000, 0.05)])
def test_a_kernel_that_underflows_keeps_its_power(shift, d, power):
    table = hdpower.run(
        {
            "alternative": {"family": "gaussian_mean", "shift": shift},
            "n": 50,
            "d": d,
            "tests": [{"statistic": "mmd", "bandwidth": 1, "estimator": "biased"}],
            "permutations": 199,
            "trials": 5000,
        }
    )
    assert table["power"].item() == pytest.approx(power, abs=3.5 * np.sqrt(power / 4000))
