"""Memory is flat where it should be, and the estimate that refuses studies bounds it."""

import tracemalloc

import pytest

import hdpower
from hdpower.config.load import load_study
from hdpower.engine import machine, memory
from hdpower.engine.chunk import Chunk, compute
from hdpower.engine.workers import LocalWorkers
from hdpower.statistics import TESTS

STUDY = {"alternative": "gaussian_mean", "n": 100, "d": 1000, "tests": ["mmd"], "trials": 1}
LAPLACE = {"statistic": "mmd", "kernel": "laplace"}


def peak(**changes):
    study = load_study(STUDY | changes)
    compute(Chunk(study.rows, 0, 1), 0)  # Compiling is not part of it.
    chunk = Chunk(load_study(STUDY | changes | {"seed": 1}).rows, 0, study.trials)
    tracemalloc.start()
    try:
        compute(chunk, 600)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("family", "test"),
    [
        ("gaussian_mean", LAPLACE),
        ("laplace_mean", LAPLACE),
        ("gaussian_variance", "energy"),
        ("gaussian_dependence", LAPLACE | {"statistic": "hsic"}),
    ],
)
def test_the_peak_does_not_grow_with_d(family, test):
    small, large = (peak(alternative=family, tests=[test], d=d) for d in (2000, 20000))
    assert large < 1.1 * small


def test_the_peak_does_not_grow_with_trials_or_bandwidths():
    many = [{"statistic": "mmd", "bandwidth": {"from": 20, "to": 200, "points": 50}}]
    assert peak(trials=900) < 1.2 * peak(trials=300)
    peak(tests=many)  # A close comparison may have to load a further loop.
    assert peak(tests=many) < 1.2 * peak()


@pytest.mark.parametrize("name", TESTS)
def test_the_estimate_bounds_the_peak(name):
    paired = TESTS[name].problems[-1] == "independence"
    changes = {"alternative": "gaussian_dependence" if paired else "gaussian_mean"}
    changes |= {"n": 500, "d": 20, "tests": [name], "permutations": 99}
    (row,) = load_study(STUDY | changes).rows
    assert peak(**changes) < memory.bytes_of_row(row) - memory.PROCESS_BYTES


def test_what_cannot_fit_is_refused_with_the_estimate():
    with pytest.raises(hdpower.InputError, match=r"needs about [\d.]+ TB of memory"):
        hdpower.run(STUDY | {"n": 10**6})
    with pytest.raises(hdpower.InputError, match=r"needs about [\d.]+ TB of memory"):
        hdpower.two_sample_test(range(10**6), range(10**6))


def test_what_fits_only_with_fewer_workers_uses_fewer(monkeypatch, caplog):
    monkeypatch.setattr(machine, "room", lambda: 1e9)
    with LocalWorkers(8, isolate=False) as workers:
        workers.expect(6e8, is_large=True)
        assert workers.capacity() == 1
    assert "Using 1 of 8 workers" in caplog.text
