"""Stored trials are reused for as long as ALGORITHM stays, so what they draw must stay too.

After raising it, `python tests/engine/test_pinned_outcomes.py` pins the new outcomes.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import hdpower
from hdpower.engine.seeds import ALGORITHM, engine_fingerprint
from hdpower.families import FAMILIES
from hdpower.statistics import TESTS

PINNED = Path(__file__).with_name("pinned_outcomes.json")
FIRST = {"two_sample": ("gaussian_mean", "energy"), "independence": ("gaussian_dependence", "dcor")}
EFFECTS = {"composed": {"shift": 0.3, "law": "student", "covariance": "ar1"}}
DESIGNS = {"groups": 3}, {"pair_correlation": 0.5}, {"cluster_size": 2, "icc": 0.5}
ROWS = np.random.RandomState(0).gamma(2, size=(40, 4))  # a stream that numpy never changes
STUDIES = {
    **{
        name: {"alternative": {"family": name, **EFFECTS.get(name, {})}, "d": [4, 150]}
        | {"tests": FIRST[entry.problems[0]][1]}
        for name, entry in FAMILIES.items()
        if name != "pilot"
    },
    **{
        f"{name} ({problem})": {"alternative": FIRST[problem][0], "tests": name}
        for name, entry in TESTS.items()
        for problem in entry.problems
    },
    **{
        f"{name}, matched": {"alternative": "gaussian_dependence"}
        | {"tests": {"statistic": name, "cover": "matched"}}
        for name in ("marginal_dcov", "max_correlation")
    },
    **{
        next(iter(design)): {"alternative": {"family": "gaussian_mean", **design}, "tests": "mmd"}
        for design in DESIGNS
    },
    "one labelling": {"alternative": "gaussian_mean", "tests": "mmd", "relabel": False},
    "pilot": {"alternative": {"family": "pilot", "data": "rows.npy", "shift": 1}, "tests": "mmd"},
}


def powers(study):
    np.save("rows.npy", ROWS)
    sizes = {"n": 20, "d": 4, "permutations": 39, "level": 0.3, "trials": 40}
    return hdpower.run(sizes | study)["power"].round(9).tolist()


def test_the_pinned_outcomes_are_those_of_this_algorithm():
    assert json.loads(PINNED.read_text())["algorithm"] == ALGORITHM


def test_numpy_draws_the_numbers_that_were_pinned():
    pinned = json.loads(PINNED.read_text())["fingerprint"]
    assert pinned == engine_fingerprint(), "Pin the outcomes again, and redo the results."


@pytest.mark.parametrize("name", STUDIES)
def test_outcomes_change_only_with_the_algorithm(name, folder):
    pinned = json.loads(PINNED.read_text())
    assert powers(STUDIES[name]) == pinned["powers"][name], "Raise ALGORITHM in engine/seeds.py."


if __name__ == "__main__":
    import contextlib
    import tempfile

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        found = {name: powers(study) for name, study in STUDIES.items()}
    record = {"algorithm": ALGORITHM, "fingerprint": engine_fingerprint(), "powers": found}
    PINNED.write_text(json.dumps(record, indent=1) + "\n")
