"""Plug-ins in a run: no stale trials, on any workers, and in today's Python."""

import _thread
import random
import re
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from distributed import LocalCluster
from numpy.random import normal
from scipy.stats import norm

import hdpower
from hdpower.config.load import load_study
from hdpower.engine import workers
from hdpower.errors import RunError

NEEDS_LAZY = pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports are new in 3.15")
STUDY = {"alternative": "mine", "n": 8, "d": 2, "tests": "energy", "trials": 60, "permutations": 19}
FAMILY = """
import functools, os, pathlib, sys, hdpower
{head}

@hdpower.family("two_sample")
def mine(rng, n, m, d):
    {body}
    return rng.random((n, d)), rng.random((m, d)) + {shift}
"""
# Its table is memory-mapped, and only one trial in three sees it. A file named stop interrupts it.
MAPPED = FAMILY.format(
    head="import numpy as np; calls = []",
    body="calls.append(0); assert not (os.path.exists('stop') and len(calls) > 400)",
    shift="np.memmap('effect.bin', float, 'r')[0] * (rng.random() < 1 / 3)",
)


@pytest.fixture
def power(folder, caplog):
    """The power in a study with this plug-in, and whether any trials came from the store."""

    def run(source, reuse=False, **changes):
        (folder / "mine.py").write_text(source)
        caplog.clear()
        table = hdpower.run(STUDY | {"plugins": "mine.py"} | changes, out="out", reuse=reuse)
        return table["power"].item(), "reused" in caplog.text

    return run


def set_effect(size):
    np.array([size], float).tofile("effect.bin")


def test_a_finished_study_computes_its_plug_ins_again_unless_told_to_reuse(power, caplog):
    set_effect(9)
    large, _ = power(MAPPED, trials=90)
    assert power(MAPPED, reuse=True, trials=90) == (large, True)
    set_effect(0)
    null, reused = power(MAPPED)
    assert null < 0.15 < large and not reused and "--reuse" in caplog.text
    # Only the latest run counts, although an earlier one had more trials.
    grown, _ = power(MAPPED, reuse=True, trials=90)
    assert "reused 60 of 90" in caplog.text
    assert grown == power(MAPPED, trials=90)[0]


def test_built_in_rows_beside_a_plug_in_are_still_reused(cli, config, folder, caplog):
    (folder / "mine.py").write_text(FAMILY.format(head="", body="", shift=1))
    name = config(**STUDY | {"plugins": "mine.py", "alternative": ["mine", "gaussian_mean"]})
    for flags in ([], [], ["--reuse"]):
        cli("run", name, "--jobs=1", *flags)
    assert re.findall(r"reused (\d+) of 120", caplog.text) == ["60", "120"]


@pytest.mark.parametrize("change", ["none", "data", "code"])
def test_an_interrupted_study_resumes_only_if_its_trials_repeat(power, folder, change, monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS", 0)  # Each trial is stored at once.
    set_effect(9)
    (folder / "stop").touch()
    with pytest.raises(RunError, match="AssertionError"):
        power(MAPPED, trials=500)
    (folder / "stop").unlink()
    monkeypatch.setattr(workers, "_SECONDS", 1)
    if change == "data":
        set_effect(0)
    source = MAPPED + "# edited" if change == "code" else MAPPED
    found, reused = power(source, trials=500)
    assert reused == (change == "none")
    assert power(source, trials=500) == (found, False)


@pytest.mark.parametrize(
    ("file", "head", "body", "shift"),
    [
        ("helper.py", "import helper", "", "helper.SIZE"),
        ("helper.py", "", "from helper import SIZE", "SIZE"),
        ("kit/deep.py", "import kit.deep", "", "kit.deep.SIZE"),
        ("kit/deep.py", "from middle import deep", "", "deep.SIZE"),
        pytest.param("helper.py", "lazy import helper", "", "helper.SIZE", marks=NEEDS_LAZY),
    ],
)
def test_trials_are_never_reused_after_an_edit_to_a_module(power, folder, file, head, body, shift):
    (folder / "kit").mkdir()
    (folder / "middle.py").write_text("from kit import deep")
    found = []
    for size in (9, 0, 9):
        (folder / file).write_text(f"SIZE = {size}")
        found.append(power(FAMILY.format(head=head, body=body, shift=shift), reuse=True))
    assert found == [(1, False), (pytest.approx(0.05, abs=0.1), False), (1, True)]


def test_a_function_lapses_with_a_module_that_it_uses(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    (folder / "shared_kit.py").write_text("SIZE = 1")

    def lazy(x, y):
        import shared_kit

        return shared_kit.SIZE

    found = []
    for text in ("SIZE = 1", "SIZE = 1", "SIZE = 2"):
        (folder / "shared_kit.py").write_text(text)
        study = load_study(STUDY | {"alternative": "gaussian_mean", "tests": lazy})
        found.append(study.rows[0].test.fingerprint())
    assert found[0] == found[1] != found[2]


def test_two_plug_ins_have_their_own_modules_and_take_them_to_workers(folder):
    for name, sign in (("up", 1), ("down", -1)):
        (folder / name).mkdir()
        (folder / name / "helper.py").write_text(f"SIGN = {sign}")
        (folder / name / "mine.py").write_text(
            f"import hdpower\n@hdpower.statistic('two_sample')\ndef {name}(x, y):\n"
            "    import helper\n    return helper.SIGN * y.sum()"
        )

    def apart(rng, n, m, d):
        return rng.random((n, d)), rng.random((m, d)) + 9

    study = {"plugins": ["up/mine.py", "down/mine.py"], "tests": ["up", "down"], "trials": 4}
    assert hdpower.run(STUDY | study | {"alternative": apart}, jobs=2)["power"].tolist() == [1, 0]
    assert "helper" not in sys.modules


def careless(x, y):
    time.sleep(0)  # Other threads get their turn.
    noise = np.random.normal() + normal() + random.gauss() + np.random.default_rng().normal()  # noqa: NPY002
    return y[:, 0].sum() + noise


def unseeded(rng, n, m, d):
    return np.random.rand(n, d), norm.rvs(size=(m, d)) * random.random() + 1  # noqa: NPY002


def test_global_generators_repeat_on_any_workers_and_are_left_as_they_were():
    study = STUDY | {"alternative": unseeded, "tests": [careless, "energy"], "d": [1, 2]}
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    expected = hdpower.run(study, jobs=1)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002
    assert expected["power"].between(0.1, 0.99).all()
    assert hdpower.run(study, jobs=2).equals(expected)
    where = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, threads_per_worker=4, **where) as cluster:
        assert hdpower.run(study, scheduler=cluster.scheduler_address).equals(expected)
    assert not hdpower.run(study | {"seed": 1}, jobs=1)["power"].equals(expected["power"])


def test_randomness_on_loading_repeats(power):
    source = FAMILY.format(head="import random; SIZE = random.random()", body="", shift="SIZE")
    assert power(source) == power(source)


def test_a_generator_that_it_keeps_is_refused(power, cli, config):
    head = "import numpy; own = numpy.random.default_rng(0)"
    with pytest.raises(RunError, match=r"mine gave two results for one trial.*argument rng"):
        power(FAMILY.format(head=head, body="", shift="own.random()"))
    assert "two results" in cli("check", config(**STUDY, plugins="mine.py"), status=1).stderr


def test_after_an_interrupted_plug_in_that_never_returns_others_run(ctrl_c):
    def endless(x, y):
        _thread.interrupt_main()
        while True:
            time.sleep(0.01)

    study = STUDY | {"alternative": "gaussian_mean", "trials": 2}
    with pytest.raises(KeyboardInterrupt):
        hdpower.run(study | {"tests": endless}, jobs=1)
    later = threading.Thread(target=hdpower.two_sample_test, args=([1, 2], [3, 4], careless))
    later.daemon = True
    later.start()
    later.join(60)
    assert not later.is_alive()


MODERN = """
import dataclasses, multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import TYPE_CHECKING
import hdpower
{lazy}import xml.dom.minidom
{lazy}from statistics import fmean

if TYPE_CHECKING:
    from absent import Array

@dataclasses.dataclass
class Pair:
    first: Array
    second: Array

def mean(values: Array) -> Array:
    return fmean(values.ravel())

@hdpower.pvalue("two_sample")
def pooled(x: Array, y: Array, margin: Array = 1) -> Array:
    assert xml.dom.minidom.Node
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        pair = Pair(mean(x), pool.submit(mean, y).result())
    return float(pair.second < pair.first + margin)

if __name__ == "__main__":
    far = dict(family="gaussian_mean", shift=30)
    study = dict(alternative=far, n=4, d=1, tests=pooled, trials=1)
    print([hdpower.run(study, jobs=jobs)["power"].item() for jobs in (2, 1)])
""".format(lazy="lazy " if sys.version_info >= (3, 15) else "")


def test_a_file_may_have_deferred_annotations_lazy_imports_and_a_pool(cli, config, folder):
    (folder / "my test.py").write_text(MODERN)
    far = {"family": "gaussian_mean", "shift": 30}
    name = config(plugins="my test.py", alternative=far, tests="pooled", d=1, trials=1)
    assert "1.000" in cli("run", name, "--jobs=1").stdout


def test_so_may_a_script(folder, launch):
    (folder / "script.py").write_text(MODERN)
    output, errors = launch(module="script", stdout=subprocess.PIPE).communicate()
    assert output == "[1.0, 1.0]\n", errors
