"""Clocks for calls and for commands."""

import contextlib
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

import hdpower

WORKLOADS = {
    path.stem: yaml.safe_load(path.read_text())
    for path in sorted(Path(__file__).with_name("workloads").glob("*.yaml"))
}

# A child inherits its parent's peak memory, so a small process stands between.
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@contextlib.contextmanager
def one_core():
    """This process and its children, where the system can pin them."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def once(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def typical(call, budget=1.0):
    """The median seconds of at least three calls; or of one, if it is very slow."""
    times = [once(call)]
    while times[0] < 10 and (len(times) < 3 or sum(times) < budget):
        times.append(once(call))
    return statistics.median(times)


def trial_seconds(study):
    """Through hdpower.run, after compiling, over at least half a second of trials."""
    trials = 4
    while True:
        run = functools.partial(hdpower.run, study | {"trials": trials})
        run()
        if (seconds := once(run)) > 0.5:
            return seconds / trials
        trials = int(trials * min(0.8 / seconds, 30))


@contextlib.contextmanager
def study_folder(study):
    """A temporary folder that holds study.yaml."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(yaml.safe_dump(study))
        yield Path(folder)


def command(*arguments, folder=None, env=None):
    """The seconds of one hdpower command, and the peak bytes of its largest process."""
    printed = subprocess.check_output(
        [sys.executable, "-c", _WATCH, sys.executable, "-m", "hdpower", *arguments],
        cwd=folder,
        env=os.environ | (env or {}),
    )
    seconds, peak = map(float, printed.split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024)


def run_command(study, jobs=1, env=None):
    with study_folder(study) as folder:
        return command("run", "study.yaml", f"--jobs={jobs}", folder=folder, env=env)
