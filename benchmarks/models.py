"""Formulas beside vegan's adonis2, and a screen beside a NumPy script."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist, squareform

import hdpower
from benchmarks.timing import one_core

_ADONIS = """
suppressMessages(library(vegan)); x <- read.csv("x.csv"); env <- read.csv("env.csv")
d <- vegdist(x); start <- sum(proc.time()[1:2])
invisible(adonis2(d ~ diet + sex + age, env, permutations={}, by="margin"))
cat(sum(proc.time()[1:2]) - start)
"""
_POWER = """
suppressMessages(library(vegan)); set.seed(0)
for (k in 1:{trials}) {{
  d <- as.dist(as.matrix(read.csv(paste0(k, ".csv")))); env <- read.csv(paste0(k, "_env.csv"))
  cat(adonis2(d ~ a + b + c + arm, env, permutations=199, by="terms")["arm", "Pr(>F)"], "")
}}
"""


def _r(script, folder):
    return subprocess.check_output(["Rscript", "-e", script], cwd=folder, text=True)


def _cpu_seconds(call, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def formulas():
    """CPU seconds for three terms by margin, from Bray-Curtis distances, with 999 permutations.

    At 2,000 rows vegan runs 4 and 14 permutations, as its time is linear in them.
    """
    yield "Rows", "adonis2 s", "hdpower s", "Ratio"
    rng = np.random.default_rng(0)
    for rows in (300, 2000):
        counts = pd.DataFrame(rng.negative_binomial(0.4, 0.1, (rows, 100)))
        diet, sex = rng.choice(list("abc"), rows), rng.choice(list("fm"), rows)
        env = pd.DataFrame({"diet": diet, "sex": sex, "age": rng.normal(50, 10, rows)})
        matrix = squareform(pdist(counts, "braycurtis"))

        def call(matrix=matrix, env=env):
            hdpower.model_test(matrix, "diet + sex + age", metadata=env, rng=0)

        with one_core(), tempfile.TemporaryDirectory() as folder:
            counts.to_csv(Path(folder, "x.csv"), index=False)
            env.to_csv(Path(folder, "env.csv"), index=False)
            if rows < 1000:
                vegan = float(_r(_ADONIS.format(999), folder))
            else:
                few, more = (float(_r(_ADONIS.format(count), folder)) for count in (4, 14))
                vegan = few + (more - few) * 995 / 10
            ours = _cpu_seconds(call, 5)
        yield f"{rows:,}", f"{vegan:.3g}", f"{ours:.3g}", f"{vegan / ours:.0f}"


def adjusted_power(trials=200):
    """Both on the same data sets: 20 rows of 2,000 columns, with three covariates."""
    yield "Shift in each column", "adonis2", "hdpower"
    rng = np.random.default_rng(0)
    for shift in (0, 0.18):
        ours = []
        with tempfile.TemporaryDirectory() as folder:
            for trial in range(1, trials + 1):
                z, arm = rng.normal(size=(20, 3)), np.arange(20) % 2
                z += 0.5 * arm[:, None]
                x = rng.normal(size=(20, 2000)) + z @ rng.normal(size=(3, 2000))
                x += shift * arm[:, None]
                result = hdpower.k_sample_test(
                    x, arm, "permanova", adjust=z, permutations=199, rng=rng
                )
                ours.append(result.pvalue)
                env = pd.DataFrame(z, columns=list("abc")).assign(arm=arm)
                env.to_csv(Path(folder, f"{trial}_env.csv"), index=False)
                pd.DataFrame(cdist(x, x)).to_csv(Path(folder, f"{trial}.csv"), index=False)
            theirs = np.array(_r(_POWER.format(trials=trials), folder).split(), float)
        yield str(shift), *(f"{np.less_equal(each, 0.05).mean():.3f}" for each in (theirs, ours))


def _screen_data():
    """200 groups of 100 rows and a control of 2,000, in 50 dimensions. Ten groups differ."""
    groups = np.append(np.repeat(np.arange(1, 201), 100), np.zeros(2000, int))
    x = np.random.default_rng(0).normal(size=(len(groups), 50))
    return x + 0.2 * ((groups > 0) & (groups <= 10))[:, None], groups


def _numpy_screen(x, groups, permutations):
    """Energy tests with one set of splits and one matrix of the control's distances."""
    rng, control = np.random.default_rng(0), x[groups == 0]
    n, m = 100, len(control)
    splits = np.zeros((permutations + 1, n + m), np.float32)
    splits[:, :n] = 1
    splits[1:] = rng.permuted(splits[1:], axis=1)
    matrix = np.empty((n + m, n + m), np.float32)
    matrix[n:, n:] = cdist(control, control)
    for group in np.unique(groups[groups > 0]):
        matrix[:n] = cdist(x[groups == group], np.vstack([x[groups == group], control]))
        matrix[:, :n] = matrix[:n].T
        centred = matrix - matrix.mean()
        within, to_all = np.vecdot(splits @ centred, splits), splits @ centred.sum(axis=1)
        energies = 2 * (to_all - within) / (n * m) - within / n**2 - (within - 2 * to_all) / m**2
        yield (energies >= energies[0]).mean()


def screen():
    """Each runs in a process of its own. The script is timed on ten groups, with the 3,999
    permutations that Holm's correction needs at least."""
    yield "Program", "CPU s", "Peak MB", "Groups found"
    for program in ("numpy", "energy", "mmd", "permanova"):
        with one_core():
            line = subprocess.check_output([sys.executable, "-m", __name__, program], text=True)
        yield program, *line.split()


if __name__ == "__main__":
    x, groups = _screen_data()
    if sys.argv[1] == "numpy":
        start, few = time.process_time(), groups <= 10
        found = sum(p <= 0.05 / 200 for p in _numpy_screen(x[few], groups[few], 3999))
        seconds = 20 * (time.process_time() - start)
    else:
        hdpower.k_sample_test(x[:200], groups[:200], sys.argv[1])
        start = time.process_time()
        result = hdpower.k_sample_test(x, groups, sys.argv[1], control=0, rng=0)
        seconds = time.process_time() - start
        found = sum(row.adjusted <= 0.05 for row in result.pairwise)
    # Unlike getrusage, this is not inherited from the parent process.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    print(f"{seconds:.1f} {int(status['VmHWM'].split()[0]) / 1000:.0f} {found}")
