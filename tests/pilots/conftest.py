"""Pilots as users give them: a table on disk, and a config."""

import numpy as np
import pandas as pd
import pytest

from hdpower.config.load import load_study
from hdpower.core.data import Needs


@pytest.fixture
def study(tmp_path):
    """Saves the rows beside any columns of labels, and gives a config with these keys."""

    def write(rows, labels=None, tests=("energy",), top=None, **keys):
        frame = pd.DataFrame(rows).add_prefix("x").assign(**(labels or {}))
        frame.to_csv(tmp_path / "pilot.csv", index=False)
        roles = {key: key for key in ("group", "strata", "cluster", "outcome") if key in frame}
        alternative = {"family": "pilot", "data": str(tmp_path / "pilot.csv")} | roles | keys
        return {"alternative": alternative, "tests": list(tests), "permutations": 99} | (top or {})

    return write


@pytest.fixture
def sample():
    """The first row's trials, with their points."""

    def draw(config, n, trials=1, standardise=False):
        row = load_study(config | {"n": n}).rows[0]
        rngs = [np.random.default_rng(seed) for seed in range(trials)]
        how = Needs(points=True), row.test.normalisation, standardise
        return row.cell.family.sample(rngs, row.cell.size, *how)

    return draw
