"""Reading large tables, against pandas alone, and testing a part of a large .h5ad file."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import one_core

# Each reading has a process of its own, whose peak memory starts from the imports.
_READ = """
import sys, time, pandas, psutil
from hdpower.datasets.loading import load
path, reader = sys.argv[1:]
before, start = psutil.Process().memory_info().rss, time.process_time()
pandas.read_csv(path) if reader == "pandas" else load(path, group="arm")
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time() - start, 1024 * int(peak.split()[1]) - before)
"""
TABLES = {
    "Decimals, 20,000 × 768": lambda rng: rng.normal(size=(20_000, 768)),
    "Short decimals, 200,000 × 200": lambda rng: rng.normal(size=(200_000, 200)).round(4),
    "Counts, 50 × 200,000": lambda rng: rng.poisson(3, size=(50, 200_000)),
}


def _save(values, path):
    with path.open("w") as file:
        print("id,arm", *(f"f{k}" for k in range(values.shape[1])), sep=",", file=file)
        for k, row in enumerate(values):
            file.write(f"s{k},{'ab'[k % 2]},{','.join(map(repr, row.tolist()))}\n")


def _best(path, reader):
    command = [sys.executable, "-c", _READ, path, reader]
    return np.min([[*map(float, subprocess.check_output(command).split())] for _ in range(3)], 0)


def reading():
    """CPU seconds on one core, the best of three, of a CSV with IDs and groups. Linux only."""
    yield "Table", "MB", f"pandas {pd.__version__}", "hdpower", "Ratio", "Peak memory / values"
    for name, draw in TABLES.items():
        with tempfile.TemporaryDirectory() as folder, one_core():
            values, path = draw(np.random.default_rng(0)), Path(folder, "table.csv")
            _save(values, path)
            (theirs, _), (ours, peak) = _best(path, "pandas"), _best(path, "hdpower")
            figures = theirs, ours, ours / theirs, peak / (8 * values.size)
            yield name, f"{path.stat().st_size / 1e6:.0f}", *(f"{a:.2f}" for a in figures)


def _save_cells(path, cells=100_000, genes=20_000, each=500):
    import anndata
    from scipy import sparse

    rng = np.random.default_rng(0)
    step = genes // each
    places = rng.integers(step, size=(cells, each), dtype=np.int32) + step * np.arange(
        each, dtype=np.int32
    )
    parts = np.ones(places.size, np.float32), places.ravel(), each * np.arange(cells + 1)
    kinds = rng.choice(list("abcdefg"), cells, p=[0.02, 0.02, 0.05, 0.05, 0.1, 0.1, 0.66])
    obs = pd.DataFrame({"kind": kinds, "lane": rng.integers(8, size=cells)}).rename(
        index="c{}".format
    )
    data = anndata.AnnData(sparse.csr_matrix(parts, (cells, genes)), obs)
    data.obsm["X_pca"] = rng.normal(size=(cells, 50)).astype(np.float32)
    data.write_h5ad(path)


def cells():
    """A whole command on 50 principal components of 100,000 cells × 20,000 genes. Linux only."""
    yield "Cells in two groups", "Test", "CPU seconds", "Peak memory, MB"
    with tempfile.TemporaryDirectory() as folder, one_core():
        path = Path(folder, "cells.h5ad")
        # In a process of its own, since a child's peak memory starts from its parent's.
        saving = f"from benchmarks.reading import _save_cells; _save_cells({str(path)!r})"
        subprocess.run([sys.executable, "-c", saving], check=True)
        for count, groups in (("4,000", "a,b"), ("10,000", "c,d")):
            for statistic in ("permanova", "mmd"):
                flags = f"--layer X_pca --group kind --groups {groups} --statistic {statistic}"
                command = [
                    sys.executable,
                    "-m",
                    "hdpower",
                    "test",
                    "k-sample",
                    path,
                    *flags.split(),
                ]
                process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
                _, status, usage = os.wait4(process.pid, 0)
                assert status == 0
                seconds = usage.ru_utime + usage.ru_stime
                yield count, statistic, f"{seconds:.1f}", f"{usage.ru_maxrss / 1e3:.0f}"
