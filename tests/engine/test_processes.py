"""Real processes, signals and a real Dask cluster on loopback."""

import json
import os
import random
import resource
import signal
import subprocess
import time

import psutil
import pytest

import hdpower

# Each trial sleeps, so a run lasts long enough to be disturbed on any machine.
PLUGIN = """
import os, signal, time, hdpower

@hdpower.family("two_sample")
def unhurried(rng, n, m, d, fatal=False):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    if fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    return rng.normal(size=(n, d)), rng.normal(1, size=(m, d))
"""
SLOWLY = os.environ | {"PAUSE": "0.01"}


@pytest.fixture
def study(config, folder):
    (folder / "plugin.py").write_text(PLUGIN)
    alternatives = ["unhurried", "gaussian_mean"]
    return config(plugins=["plugin.py"], alternative=alternatives, trials=150)


@pytest.fixture
def expected(study, folder):
    hdpower.run(study, out="expected")
    return table_in(folder / "expected")


def table_in(out):
    return (out / "study" / "power.csv").read_bytes()


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def wait_for_progress(folder):
    def stored():
        return sum(log.stat().st_size for log in folder.glob("results/*/.store/**/*.log"))

    before = stored()
    wait_until(lambda: stored() > before)


def finished(process, status=0):
    errors = process.communicate(timeout=180)[1]
    assert (process.returncode, "Traceback" in errors) == (status, False), errors
    return errors


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


@pytest.mark.parametrize(
    "stop", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow), signal.SIGKILL]
)
def test_a_stopped_run_leaves_no_worker_and_resumes(launch, study, expected, folder, stop, caplog):
    run = launch("run", study, "--jobs=2", env=SLOWLY)
    wait_for_progress(folder)
    workers = psutil.Process(run.pid).children()
    run.send_signal(stop)
    errors = finished(run, -stop if stop == signal.SIGKILL else 130)
    assert stop == signal.SIGKILL or "repeat the command" in errors
    assert len(workers) == 2
    wait_until(lambda: are_gone(workers))
    hdpower.run(study, out="results")
    assert table_in(folder / "results") == expected and "reused" in caplog.text


@pytest.mark.slow
def test_twenty_kills_at_random_moments_change_nothing(launch, config, folder):
    study, moments = config(n=100, permutations=999, trials=15000), random.Random(0)
    for _ in range(20):
        run = launch("run", study, "--jobs=2")
        time.sleep(moments.uniform(0.2, 1.8))
        run.kill()
        finished(run, -signal.SIGKILL)
    finished(launch("run", study, "--jobs=2"))
    hdpower.run(study, out="expected")
    assert table_in(folder / "results") == table_in(folder / "expected")


def test_a_killed_worker_is_replaced(launch, study, expected, folder):
    run = launch("run", study, "--jobs=2", env=SLOWLY)
    wait_for_progress(folder)
    psutil.Process(run.pid).children()[0].kill()
    assert "A worker died" in finished(run)
    assert table_in(folder / "results") == expected


def test_workers_are_not_replaced_for_ever(launch, study):
    fatal = "--set=alternative={family: unhurried, fatal: true}"
    assert "died too often, last with energy, mmd on unhurried" in finished(
        launch("run", study, "--jobs=1", fatal), 1
    )


def test_two_runs_share_a_folder(launch, study, expected, folder, caplog):
    for run in [launch("run", study, "--jobs=1") for _ in range(2)]:
        finished(run)
    assert table_in(folder / "results") == expected
    hdpower.run(study, out="results", reuse=True)
    assert "damaged" not in caplog.text and "reused 1,800 of 1,800" in caplog.text
    assert table_in(folder / "results") == expected


def test_a_store_that_cannot_grow_is_a_clear_error(launch, study, expected, folder):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    run = launch("run", study, "--out=expected", "--set=trials=200", preexec_fn=small_files)
    assert "cannot write" in finished(run, 1)
    assert table_in(folder / "expected") == expected


def test_a_study_goes_on_when_nobody_reads_its_output(launch, study, expected, folder):
    reader, writer = os.pipe()
    os.close(reader)
    assert launch("run", study, stdout=writer, stderr=writer).wait() == 0
    os.close(writer)
    assert table_in(folder / "results") == expected


def test_output_is_unicode_whatever_the_encoding(launch):
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "p ≤ level" in launch("list", env=legacy, stdout=-1, encoding="utf-8").communicate()[0]


@pytest.fixture
def cluster(launch, folder):
    """A scheduler's address, and its two workers. They cannot see the plug-in's file."""
    (folder / "elsewhere").mkdir()
    quiet = {"module": "dask", "stderr": subprocess.DEVNULL, "env": SLOWLY, "cwd": "elsewhere"}
    local = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
    card = folder / "scheduler.json"
    scheduler = launch("scheduler", *local, "--port=0", f"--scheduler-file={card}", **quiet)
    wait_until(lambda: card.exists() and card.read_text().endswith("}"))
    address = json.loads(card.read_text())["address"]
    workers = [
        launch("worker", address, *local, "--nthreads=1", "--no-nanny", **quiet) for _ in range(2)
    ]
    return address, scheduler, workers


def test_dask_gives_the_same_table_and_survives_a_lost_worker(
    launch, study, expected, folder, cluster
):
    address, scheduler, workers = cluster
    hdpower.run(study, out="whole", scheduler=address)
    assert table_in(folder / "whole") == expected

    run = launch("run", study, "--scheduler", address)
    wait_for_progress(folder)
    workers[0].kill()
    finished(run)
    assert table_in(folder / "results") == expected

    run = launch("run", study, "--scheduler", address, "--set=trials=9000")
    wait_for_progress(folder)
    run.send_signal(signal.SIGINT)
    finished(run, 130)

    run = launch("run", study, "--scheduler", address, "--set=trials=9000")
    wait_for_progress(folder)
    scheduler.kill()
    assert "lost the Dask scheduler" in finished(run, 1)
    assert table_in(folder / "results") == expected
