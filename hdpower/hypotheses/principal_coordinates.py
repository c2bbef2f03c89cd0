"""Principal coordinates: the plane that best shows the distances between a data set's rows."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import eigsh

from hdpower.arrays import Floats
from hdpower.core.data import square
from hdpower.core.metric import METRICS
from hdpower.core.regression import Projection
from hdpower.core.test import Test
from hdpower.datasets.dataset import Column, Dataset
from hdpower.hypotheses.analysis import measured
from hdpower.hypotheses.hypothesis import Hypothesis
from hdpower.statistics.permanova import Permanova

_MOST_ROWS = 4000  # More would only hide each other.


@dataclass(frozen=True)
class Ordination:
    """Two coordinates for each row, and the variable that colours them."""

    title: str
    coordinates: Floats
    shares: Floats
    """Each coordinate's share of the total sum of squares."""
    key: str
    colours: Column | None


def ordination_of(test: Test, hypothesis: Hypothesis) -> Ordination:
    """The principal coordinates of a hypothesis's rows under the test's metric (Gower, 1966)."""
    data = hypothesis.data[0]
    metric = getattr(getattr(test, "semimetric", test), "metric", "")
    metric = metric if metric in METRICS else "euclidean"
    title = "Distances as given" if data.distances else f"Metric: {metric}"
    if len(data) > _MOST_ROWS:
        title += f", {_MOST_ROWS:,} of {len(data):,} rows"
        data = data.take(np.sort(np.random.default_rng(0).choice(len(data), _MOST_ROWS, False)))
    rows = measured(
        Permanova(metric=metric, standardise=test.standardise and not data.distances), data
    )
    squares = square(rows.distances(metric).raised(2)[0], len(data))
    gram = Projection.of(np.zeros(len(data), int)).apply(squares[None] / -2)[0]
    if len(data) > 200 and gram.any():
        variances, axes = eigsh(gram, 2, which="LA", v0=np.cos(np.arange(len(data))))
    else:
        variances, axes = np.linalg.eigh(gram)
    variances = np.maximum(variances[:-3:-1], 0)
    coordinates = axes[:, :-3:-1] * np.sqrt(variances)
    coordinates *= np.where(coordinates[0] > 0, -1, 1)  # An axis has no sign of its own.
    return Ordination(title, coordinates, variances / (gram.trace() or 1), *_colours(data))


def _colours(data: Dataset) -> tuple[str, Column | None]:
    """The groups or else the first variable of labels under test, or of numbers."""
    reading = data.reading
    names = [reading.group] if reading.group else [*reading.variables, *reading.outcome]
    for name in names:
        if reading.group or data.obs[name].numbers is None:
            return name, Column(data.obs[name].labels)
    return (names[0], data.obs[names[0]]) if names else ("", None)
