"""How often the search for subjects stops a study: with cages that matter, and with none."""

import warnings

import numpy as np
import pandas as pd

from hdpower import InputError, k_sample_test
from hdpower.datasets.checks import check
from hdpower.datasets.loading import load
from hdpower.errors import DataWarning
from hdpower.statistics.permanova import Permanova

STUDIES = 200


def innocent_columns(rng, rows):
    """Twenty columns of labels and whole numbers, with from 2 to rows/2 values."""
    levels = np.geomspace(2, rows / 2, 20).round().astype(int)
    frame = pd.DataFrame(
        {f"c{k}": rng.integers(count, size=rows) for k, count in enumerate(levels)}
    )
    return frame.astype(dict.fromkeys(frame.columns[::2], "category"))


def study(rng, cages, size, d, share, restart=False, counts=False):
    """Two arms of `cages` cages of `size` rows, with a `share` of the variance between cages."""
    rows = 2 * cages * size
    cage = np.arange(rows) // size
    x = share**0.5 * rng.normal(size=(2 * cages, d))[cage]
    x += (1 - share) ** 0.5 * rng.normal(size=(rows, d))
    metadata = innocent_columns(rng, rows).assign(arm=cage // cages)
    metadata["cage"] = cage % cages if restart else cage
    x[:, 0] += metadata.c0.to_numpy(float)  # Independent rows may still differ by sex.
    return rng.poisson(np.exp(1.5 * x)) + (np.arange(d) == 0) if counts else x, metadata


def stops(x, metadata, metric="euclidean"):
    try:
        check(Permanova(metric=metric, totals="keep"), load(x, metadata=metadata, group="arm"))
    except InputError as error:
        return error.key == "cluster"
    return False


def subjects():
    """Beside twenty innocent columns. False alarms are PERMANOVA's at 0.05, with no true effect."""
    yield (
        "Cages in an arm × rows",
        "d",
        "Variance between cages",
        "False alarms if ignored",
        "Stops",
    )
    rng = np.random.default_rng(0)
    warnings.simplefilter("ignore", DataWarning)
    for cages, size, d, share, kind in [
        (6, 4, 20, 0.0, {}),
        (6, 4, 200, 0.0, {"counts": True}),
        (3, 4, 5, 0.0, {}),
        (6, 4, 20, 0.15, {}),
        (6, 4, 20, 0.15, {"restart": True}),
        (6, 4, 200, 0.1, {"counts": True}),
        (6, 4, 5, 0.3, {}),
        (3, 4, 20, 0.2, {}),
        (12, 2, 20, 0.3, {}),
        (6, 4, 20, 0.05, {}),
        (6, 4, 1, 0.5, {}),
    ]:
        metric = "braycurtis" if "counts" in kind else "euclidean"
        options = {"clusters": "none", "metric": metric, "totals": "keep", "permutations": 99}
        stopped = alarms = 0
        for _ in range(STUDIES):
            x, metadata = study(rng, cages, size, d, share, **kind)
            stopped += stops(x, metadata, metric)
            result = k_sample_test(x, metadata.arm.to_numpy(), "permanova", rng=rng, **options)
            alarms += result.pvalue <= 0.05
        name = ", ".join([f"{cages} × {size}", *kind])
        yield name, str(d), str(share), f"{alarms / STUDIES:.2f}", f"{stopped / STUDIES:.3f}"
