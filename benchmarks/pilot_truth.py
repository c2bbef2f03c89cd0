"""True power, from studies subsampled from a whole data set. It shares no code with the pilots."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

import hdpower
from benchmarks.pilot_cases import Case


class Truth:
    """A unit is what is drawn at once: a row, a cluster or a pair. Each group has its own."""

    def __init__(self, case: Case) -> None:
        self.case, keys = case, case.keys
        frame = self.frame = case.frame.reset_index(drop=True)
        self.covariates = keys.get("adjust") or keys.get("formula", "").split(" + ")
        self.covariates = [name for name in self.covariates if name]
        features = frame.drop(columns=[*case.roles, *self.covariates])
        self.values = features.to_numpy(float)
        self.places = features.columns.get_indexer(keys.get("coordinates", []))
        self.effect = next(
            (k for k in ("fold", "shift", "scale", "contamination") if k in keys), ""
        )
        self.is_whole = (self.values[:, self.places] % 1 == 0).all(axis=0)
        self.centre, self.scales = self.values.mean(axis=0), np.ones(self.values.shape[1])
        if keys.get("standardise"):
            self.scales = self.values.std(axis=0)
        self.paired = "strata" in frame and frame.strata.nunique() > len(frame) / 3
        units = pd.Series(frame.strata if self.paired else frame.get("cluster", frame.index))
        groups = frame.group if "group" in frame and not self.paired else np.zeros(len(frame))
        self.units = [
            [rows.to_numpy() for rows in own.groupby(units).groups.values()]
            for _, own in frame.groupby(groups)
        ]
        self.labels = {key: pd.factorize(frame[key], sort=True)[0] for key in case.roles}

    def _draw(self, rng: np.random.Generator, group: int, count: int, rows: Any) -> list[Any]:
        units = self.units[group]
        return [units[k][:rows] for k in rng.choice(len(units), count, replace=False)]

    def pilot(self, rng: np.random.Generator, size: int, null: bool = False) -> pd.DataFrame:
        """A pilot with so many units in each group. With `null` its labels are shuffled."""
        each = (self._draw(rng, g, size, self.case.pilot_rows) for g in range(len(self.units)))
        frame = self.frame.iloc[np.concatenate([unit for units in each for unit in units])]
        frame = frame.reset_index(drop=True)
        return frame.assign(group=rng.permutation(frame.group.to_numpy())) if null else frame

    def r2(self) -> float:
        """The share of the variation that lies between its two groups, were they equal."""
        a, b = (np.concatenate(units) for units in self.units)
        metric = self.case.options.get("metric", "euclidean")
        squares = squareform(pdist(self.values[np.r_[a, b]], metric) ** 2)
        n, m = len(a), len(b)
        within = (squares[:n, :n].sum() / (n * n - n) + squares[n:, n:].sum() / (m * m - m)) / 4
        between = (squares[:n, n:].mean() - 2 * within) / 4
        return between / (between + within)

    def _changed(self, rng: np.random.Generator, rows: np.ndarray) -> np.ndarray:
        own, places, amount = rows[:, self.places], self.places, self.case.keys[self.effect]
        own = {
            "fold": own * amount,
            "shift": own + amount * self.scales[places],
            "scale": self.centre[places] + amount * (own - self.centre[places]),
        }[self.effect]
        changed = rows.copy()
        changed[:, places] = np.where(self.is_whole, np.floor(own + rng.random(own.shape)), own)
        if np.allclose(rows.sum(axis=1), 1):
            changed /= changed.sum(axis=1, keepdims=True)
        return changed

    def _study(self, rng: np.random.Generator, n: int) -> tuple[Any, Any, Any]:
        """The rows' numbers, their values and their groups."""
        size, m = self.case.keys.get("cluster_size"), math.ceil(n * self.case.ratio)
        if not self.effect:
            each = (self._draw(rng, g, m if g else n, size) for g in range(len(self.units)))
            rows = np.concatenate([unit for units in each for unit in units])
            return rows, self.values[rows], self.labels.get("group", self.values)[rows]
        if self.paired:
            units = list(rng.permuted(self._draw(rng, 0, n, None), axis=1).T.reshape(-1, 1))
        else:
            foreign = rng.binomial(n, self.case.keys.get("contamination", 0))
            units = self._draw(rng, 0, 2 * n - foreign, size) + self._draw(rng, -1, foreign, size)
        rows, in_y = np.concatenate(units), np.repeat(np.arange(2 * n) >= n, list(map(len, units)))
        values = self.values[rows]
        if self.effect != "contamination":
            values[in_y] = self._changed(rng, values[in_y])
        return rows, values / self.scales, in_y

    def _pvalue(self, rng: np.random.Generator, n: int) -> float:
        case, (rows, values, groups) = self.case, self._study(rng, n)
        how = case.options | {"statistic": case.test, "permutations": case.permutations, "rng": rng}
        for key, name in (("strata", "strata"), ("cluster", "clusters")):
            if key in self.labels:
                how[name] = self.labels[key][rows]
        if "cluster_size" in case.keys and case.test == "permanova":
            # It tests the clusters' centroids, and so need not see their thousands of rows.
            size = case.keys["cluster_size"]
            values, groups = values.reshape(-1, size, values.shape[1]).mean(axis=1), groups[::size]
            del how["clusters"]
        if "formula" in case.keys:
            about = self.frame[self.covariates].iloc[rows].reset_index(drop=True)
            terms = hdpower.model_test(values, case.keys["formula"], metadata=about, **how).terms
            return terms.set_index("term").pvalue[case.keys["term"]]
        if "outcome" in self.labels:
            how |= {"y_metric": "euclidean"} if "metric" in how else {}
            return hdpower.independence_test(
                values, self.frame.outcome.to_numpy()[rows], **how
            ).pvalue
        if self.covariates:
            how["adjust"] = self.frame[self.covariates].to_numpy()[rows]
        return hdpower.k_sample_test(values, groups, **how).pvalue

    def power(self, n: int, trials: int) -> float:
        """The share of studies that reject. One that the test refuses does not."""
        rng, rejections = np.random.default_rng([n, trials]), 0
        for _ in range(trials):
            try:
                rejections += self._pvalue(rng, n) <= self.case.level
            except hdpower.InputError:
                continue
        return (rejections + 0.5) / (trials + 1)

    def sample_size(self, trials: int) -> float:
        """The n for a power of 0.8, between two that are simulated on either side of a guess."""
        low, high = 3.0, min(map(len, self.units)) / (2 if self.effect else max(self.case.ratio, 1))
        high = min(high, 400)
        for step in range(6):
            middle = math.sqrt(low * high)
            is_enough = self.power(round(middle), 15 + 10 * step) >= 0.8
            low, high = (low, middle) if is_enough else (middle, high)
        sizes = math.floor(0.9 * low), math.ceil(1.1 * high)
        first, second, goal = map(
            NormalDist().inv_cdf, [*(self.power(n, trials) for n in sizes), 0.8]
        )
        return sizes[0] * (sizes[1] / sizes[0]) ** ((goal - first) / (second - first))
