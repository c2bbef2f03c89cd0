"""A row's numbers depend on its own settings and the seed alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hdpower
from hdpower.config.load import load_study
from hdpower.engine.chunk import Chunk, compute
from hdpower.engine.outcomes import DECISION_BITS, Ledger, bits_of, packed
from hdpower.engine.trials import Trials

STUDY = {
    "alternative": {"family": "gaussian_mean", "shift": 1},
    "n": 20,
    "d": 60,
    "tests": ["energy"],
    "permutations": 99,
    "trials": 200,
}


def test_a_row_does_not_depend_on_the_rest_of_its_config():
    tests = ["max_mean", {"statistic": "mmd", "kernel": "laplace"}, "energy", "mmd_linear"]
    shifts = {"family": "gaussian_mean", "shift": [0, 1.0]}
    crowd = STUDY | {"d": [3, 60], "tests": tests, "alternative": shifts, "level": [0.1, 0.05]}
    rows = hdpower.run(crowd).query("d == 60 and shift == 1 and level == 0.05")
    for test, rejections in zip(tests, rows["rejections"], strict=True):
        assert hdpower.run(STUDY | {"tests": [test]})["rejections"].item() == rejections


def test_kl_and_the_shift_that_it_sets_name_the_same_cell():
    fair = STUDY | {"alternative": {"family": "gaussian_mean", "kl": 0.5}}
    assert hdpower.run(fair).drop(columns="shift_rule").equals(hdpower.run(STUDY))


def test_the_seed_changes_the_draws():
    means = {
        hdpower.run(STUDY | {"measure": "statistic", "seed": s})["mean"].item() for s in (0, 1)
    }
    assert len(means) == 2


def test_the_tests_of_a_cell_share_their_data():
    tests = ["energy", {"statistic": "mmd", "kernel": "distance"}]
    rows = load_study(STUDY | {"tests": tests, "measure": "statistic"}).rows
    (_, energy), (_, mmd) = Trials(rows).run(range(9))
    assert energy[:, 0] == pytest.approx(2 * mmd[:, 0], rel=1e-12)


def test_a_statistic_that_is_a_rank_has_its_permutations():
    study = STUDY | {"tests": ["mmd_agg"], "measure": "statistic", "trials": 3, "d": 1}
    assert hdpower.run(study)["mean"].item() > 1


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 39))
def test_outcomes_do_not_depend_on_where_a_chunk_is_cut(cut):
    rows = load_study(STUDY | {"d": 2, "n": 30}).rows
    (whole,), (first,), (second,) = (
        compute(Chunk(rows, *ends), 60).outcomes for ends in ((0, 40), (0, cut), (cut, 40))
    )
    assert whole == first | second << cut * bits_of(rows[0])


def test_a_chunk_that_runs_out_of_time_says_how_far_it_got():
    assert 7 < compute(Chunk(load_study(STUDY).rows, 7, 4000), 0).stop <= 256


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.booleans(), min_size=40, max_size=40),
    st.lists(st.tuples(st.integers(0, 39), st.integers(1, 12))),
    st.integers(0, 40),
)
def test_a_ledger_takes_outcomes_in_any_order(truth, spans, trials):
    ledger, known = Ledger(DECISION_BITS), {39}
    ledger.add(39, 40, truth[39])
    for start, length in spans:
        stop = min(start + length, 40)
        ledger.add(start, stop, packed(np.array(truth[start:stop]), DECISION_BITS))
        known |= set(range(start, stop))
    missing = [trial for gap in ledger.gaps(trials) for trial in range(*gap)]
    assert missing == [trial for trial in range(trials) if trial not in known]
    assert np.flatnonzero(ledger.outcomes(trials)).tolist() == [
        t for t in range(trials) if t in known and truth[t]
    ]
