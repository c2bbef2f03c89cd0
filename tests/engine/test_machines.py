"""Limits, locales and clusters that differ from a developer's laptop."""

import os
import threading

import dask
import pytest
from distributed import Client, LocalCluster

import hdpower
from hdpower.engine import machine

STUDY = {"alternative": "gaussian_mean", "n": 10, "d": 2, "tests": "energy", "trials": 5}
V2 = "0::/slurm/job_7/step_0/task_0\n"
V1 = "5:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n"


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Lays out control groups on a machine with 64 cores."""

    def lay_out(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_HIERARCHIES", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return lay_out


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (V2, {"slurm/job_7/memory.max": "1000000\n", "slurm/job_7/step_0/memory.max": "max\n"}),
        (V2, {"memory.max": "1000000\n", "slurm/memory.max": "2000000\n"}),
        (V1, {"memory/slurm/job_7/memory.limit_in_bytes": "1000000\n"}),
    ],
)
def test_the_tightest_memory_limit_above_the_process_holds(groups, membership, files):
    groups(membership, files)
    assert machine.room() == 10**6


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        (V2, {"cpu.max": "150000 100000\n", "slurm/cpu.max": "max 100000\n"}, 2),
        (V2, {"slurm/job_7/cpu.max": "10000 100000\n"}, 1),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "3000", "cpu,cpuacct/cpu.cfs_period_us": "1000"}, 3),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "1000"}, 64),
        (V2, {}, 64),
    ],
)
def test_a_quota_limits_the_cores(groups, membership, files, cores):
    groups(membership, files)
    assert machine.cores() == cores


def test_names_of_files_need_not_be_ascii_in_an_ascii_locale(launch, config, folder):
    (folder / "é.py").write_text(
        "import hdpower\n@hdpower.statistic('two_sample')\ndef gap(x, y): return y.mean()"
    )
    study = config("étude.yaml", plugins="é.py", tests="gap", trials=2)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert launch("run", study, "--out=ré", "--jobs=1", env=ascii_only).wait() == 0
    assert (folder / "ré" / "étude" / "power.csv").exists()


def test_a_plug_in_that_waits_for_input_fails_at_once(launch, config, folder):
    (folder / "asks.py").write_text(
        "import hdpower\n@hdpower.statistic('two_sample')\ndef asks(x, y): return float(input())"
    )
    run = launch("run", config(plugins="asks.py", tests="asks"), "--jobs=1")
    assert "asks raised EOFError" in run.communicate(timeout=120)[1]


def test_the_progress_bar_makes_no_semaphore(launch, folder):
    (folder / "bar.py").write_text(
        "import sys\n"
        "from hdpower.api.progress import progress_bar\n"
        "with progress_bar('study', True) as report:\n"
        "    report(5, 0), report(0, 5)\n"
        "sys.exit('multiprocessing.synchronize' in sys.modules)"
    )
    assert launch(module="bar").wait() == 0


@pytest.fixture
def threaded():
    """A scheduler on loopback, whose workers will have four threads and 1 GB."""
    where = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    workers = {"n_workers": 0, "processes": False, "threads_per_worker": 4, "memory_limit": 1e9}
    # They share this process, and would pause for good if earlier tests had filled that 1 GB.
    unpaused = {"distributed.worker.memory.pause": False, "distributed.worker.memory.spill": False}
    with dask.config.set(unpaused), LocalCluster(**workers, **where) as cluster:
        yield cluster


def test_dasks_memory_is_shared_by_a_workers_threads(threaded):
    large, address = STUDY | {"n": 2500}, threaded.scheduler_address
    joining = threading.Timer(0.5, threaded.scale, [1])
    joining.start()
    for _ in ("as the worker joins", "once it is there"):
        with pytest.raises(hdpower.InputError, match=r"4 threads, and can use 800 MB.*nthreads 1"):
            hdpower.run(large, scheduler=address)
    joining.join()
    assert hdpower.run(STUDY, scheduler=address).equals(hdpower.run(STUDY))


def test_a_failure_under_other_versions_of_dask_names_them(threaded, monkeypatch):
    def versions(_):
        old, new = ({"packages": {"distributed": v, "python": "3.12.1"}} for v in ("1.0", "2.0"))
        return {"client": new, "scheduler": old, "workers": {}}

    def closed(*_):
        raise OSError("Stream is closed")

    monkeypatch.setattr(Client, "get_versions", versions)
    monkeypatch.setattr(Client, "run_on_scheduler", closed)
    with pytest.raises(hdpower.RunError, match=r"scheduler has Dask 1.0 .* machine Dask 2.0"):
        hdpower.run(STUDY, scheduler=threaded.scheduler_address)
