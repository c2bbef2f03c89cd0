"""What start-up and size cost, and what a second core saves."""

import statistics
import subprocess
import sys
import tempfile

from benchmarks.timing import WORKLOADS, command, run_command, typical

ENERGY = WORKLOADS["energy_d100"]


def cores():
    yield "Study", "1 job, s", "2 jobs, s", "Ratio"
    studies = {
        "one cell, n = 100": ENERGY | {"trials": 20000},
        "one cell, n = 1,000": WORKLOADS["energy_n1000"] | {"trials": 300},
        "13 cells": WORKLOADS["mmd_d100"]
        | {"d": {"from": 1, "to": 1e6, "points": 13}, "trials": 400},
    }
    for name, study in studies.items():
        one, two = (run_command(study, jobs)[0] for jobs in (1, 2))
        yield name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"


def _median(measure):
    return statistics.median(measure()[0] for _ in range(5))


def startup():
    yield "Command", "Seconds"
    bare = typical(lambda: subprocess.run([sys.executable, "-c", "import click"], check=True))
    yield '`python -c "import click"`', f"{bare:.3f}"
    yield "`hdpower --help`", f"{_median(lambda: command('--help')):.3f}"
    tiny = ENERGY | {"trials": 20}
    yield "a study of 20 trials, 2 jobs", f"{_median(lambda: run_command(tiny, 2)):.2f}"
    for name in ("energy_d100", "dcor_d100"):
        with tempfile.TemporaryDirectory() as cache:
            cold, _ = run_command(WORKLOADS[name] | {"trials": 20}, env={"NUMBA_CACHE_DIR": cache})
        yield f"the first {name.partition('_')[0]} study after installing", f"{cold:.2f}"


def growth():
    """Whole commands on one job. The Laplace family has to draw every coordinate."""
    yield "Study", "Seconds", "Peak MB"
    usual = ENERGY | {"alternative": "laplace_mean", "trials": 2000}
    studies = {
        "energy, n = 100, d = 100, 2,000 trials": usual,
        "10 times n, a tenth of the trials": usual | {"n": 1000, "trials": 200},
        "10 times d": usual | {"d": 1000},
        "10 times the trials": usual | {"trials": 20000},
        "10 times the cells": usual | {"d": list(range(95, 105))},
        "one mmd at n = m = 5,000": usual | {"n": 5000, "trials": 1, "tests": ["mmd"]},
        "one mmd_agg at n = m = 5,000": usual | {"n": 5000, "trials": 1, "tests": ["mmd_agg"]},
        "one dcor at n = 5,000": WORKLOADS["dcor_d100"] | {"n": 5000, "trials": 1},
    }
    for name, study in studies.items():
        seconds, peak = run_command(study)
        yield name, f"{seconds:.1f}", f"{peak / 1e6:,.0f}"
