"""Every other feature, small and large, through Python and through the command line."""

import contextlib
import functools

import numpy as np

import hdpower
from benchmarks.timing import command, once, study_folder
from hdpower.statistics import TESTS

PLUGIN = """
import hdpower

@hdpower.statistic("two_sample")
def mean_gap(x, y):
    gap = x.mean(axis=0) - y.mean(axis=0)
    return gap @ gap
"""
SIZES = {"n": 50, "d": 20, "trials": 200}, {"n": 500, "d": 768, "trials": 20}
MEAN = {"alternative": "gaussian_mean", "tests": ["mmd"]}
PAIRED = {"alternative": "gaussian_dependence"}
_DESIGNS = {
    "three groups": {"groups": 3},
    "pairs": {"pair_correlation": 0.5},
    "clusters of three": {"cluster_size": 3, "icc": 0.5},
}


def _tests(problem):
    slow = ["ball"] if problem == "independence" else []  # `rivals` times it on fewer rows.
    return [name for name, entry in TESTS.items() if problem in entry.problems and name not in slow]


def _matched(name):
    """All 768² pairs of columns would take minutes for each data set."""
    return {"statistic": name, "cover": "matched"} if "cover" in TESTS[name].options else name


STUDIES = {
    "mmd": MEAN,
    "measure: statistic": MEAN | {"measure": "statistic"},
    "pilot": MEAN | {"alternative": {"family": "pilot", "data": "pilot.npy", "shift": 1}},
    "plug-in statistic": MEAN | {"plugins": ["plugin.py"], "tests": ["mean_gap"]},
    **{name: MEAN | {"tests": [name]} for name in _tests("two_sample") if name != "mmd"},
    **{
        f"{name}, of independence": PAIRED | {"tests": [_matched(name)]}
        for name in _tests("independence")
    },
    "marginal_dcov, summed": PAIRED | {"tests": [{"statistic": "marginal_dcov", "combine": "sum"}]},
    **{
        name: MEAN | {"alternative": {"family": "gaussian_mean", **design}}
        for name, design in _DESIGNS.items()
    },
    "cosine": MEAN | {"tests": [{"statistic": "energy", "metric": "cosine"}]},
}


@contextlib.contextmanager
def _prepared(study):
    with study_folder(study) as folder, contextlib.chdir(folder):
        np.save("pilot.npy", np.random.default_rng(0).normal(size=(300, 768)))
        (folder / "plugin.py").write_text(PLUGIN)
        hdpower.run(study | {"trials": 2, "n": 20, "d": 20})  # to compile
        yield


def _both(call, *arguments):
    return f"{once(call):.2f}", f"{command(*arguments)[0]:.2f}"


def _run(out="python", **options):
    call = functools.partial(hdpower.run, "study.yaml", out=out, **options)
    return _both(call, "run", "study.yaml", "--jobs=1", *(f"--{k}={v}" for k, v in options.items()))


def _resumed():
    _run()
    return _run()


def _plot():
    _run()
    hdpower.plot("python")  # to import matplotlib
    return _both(lambda: hdpower.plot("python"), "plot", "results")


def _solve():
    call = functools.partial(hdpower.solve, "study.yaml", "shift")
    return _both(call, "solve", "study.yaml", "--for=shift", "--jobs=1")


def _dask():
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        hdpower.run("study.yaml", scheduler=cluster.scheduler_address, overrides=["trials=2"])
        return _run(scheduler=cluster.scheduler_address)


def features():
    """Seconds on one job. Small: n = 50, d = 20, 200 trials. Large: n = 500, d = 768, 20 trials."""
    yield "Feature", "Small, Python", "Small, command", "Large, Python", "Large, command"
    cases = {name: (study, _run) for name, study in STUDIES.items()}
    others = {"a resumed run": _resumed, "plot": _plot, "solve": _solve, "Dask, 1 worker": _dask}
    for name, (study, measure) in (cases | {k: (MEAN, v) for k, v in others.items()}).items():
        times = []
        for size in SIZES:
            with _prepared(study | size):
                times += measure()
        yield name, *times
