"""Data sets that stand for populations, each with the question that its pilots are asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn import datasets

BRAY = {"metric": "braycurtis"}
STANDARD = {"standardise": True}
TWO = {"groups": ["a", "b"]}


@dataclass(frozen=True)
class Case:
    """`frame` holds the features, and any of the columns group, strata, cluster and outcome."""

    name: str
    frame: pd.DataFrame
    test: str
    options: dict[str, Any] = field(default_factory=dict)
    keys: dict[str, Any] = field(default_factory=dict)
    """The pilot's keys, but for those roles. An `r2` is that of the whole data set."""
    pilots: tuple[int, ...] = (20, 50)
    """The units in each group of a pilot."""
    level: float = 0.05
    ratio: float = 1
    """m over n."""
    pilot_rows: int | None = None
    """The rows in each cluster of a pilot, if not all."""

    @property
    def roles(self) -> dict[str, str]:
        return {key: key for key in ("group", "strata", "cluster", "outcome") if key in self.frame}

    @property
    def permutations(self) -> int:
        return 199 if self.level == 0.05 else round(5 / self.level) - 1


def _statsmodels(name: str) -> pd.DataFrame:
    return getattr(sm.datasets, name).load_pandas().data


def _labelled(frame: pd.DataFrame, labels: Any, shuffled: float = 0) -> pd.DataFrame:
    """The frame with groups. Classes that are easily told apart get a share shuffled."""
    labels, rng = np.array(labels, int), np.random.default_rng(0)
    some = np.flatnonzero(rng.random(len(labels)) < shuffled)
    labels[some] = labels[rng.permutation(some)]
    return frame.assign(group=np.array(list("abc"))[labels])


def _patches(photo: str) -> pd.DataFrame:
    """4,000 of the 4 × 4 patches of colour in one of scikit-learn's photos, which are 160 wide."""
    image = datasets.load_sample_image(photo)[:424].reshape(106, 4, 160, 4, 3)
    patches = pd.DataFrame(image.transpose(0, 2, 1, 3, 4).reshape(-1, 48).astype(int) + 1)
    return patches.add_prefix("x").sample(4000, random_state=0)


def _pairs(frame: pd.DataFrame, on: str) -> pd.DataFrame:
    """Rows of the two groups, matched by their rank in a column."""
    drawn = frame.groupby("group").sample(frame.group.value_counts().min(), random_state=0)
    ordered = drawn.sort_values(on, kind="stable")
    return ordered.assign(strata="p" + ordered.groupby("group").cumcount().astype(str))


def _clusters(frame: pd.DataFrame, on: str, equal: bool = False) -> pd.DataFrame:
    """Runs of about or, if `equal`, exactly three rows of one group that are close in a column."""
    ordered = frame.sort_values([key for key in ("group", on) if key in frame], kind="stable")
    starts = np.random.default_rng(0).random(len(frame)) < 1 / 3
    runs = np.arange(len(frame)) // 3 if equal else starts.cumsum()
    return ordered.assign(
        cluster=ordered.get("group", "c") + pd.Series(runs.astype(str), ordered.index)
    )


def _outliers(count: int) -> pd.DataFrame:
    """Ten normal columns, in which 2.5% of the rows have ten times the standard deviation."""
    rng = np.random.default_rng(0)
    scales = np.where(np.arange(count) % 40 < 1, 10, 1)[:, None]
    return pd.DataFrame(rng.normal(size=(count, 10)) * scales).add_prefix("x")


def _donors() -> pd.DataFrame:
    """600 made-up donors of 100 real digits each. Each has its own shares of the ten classes."""
    digits, rng = datasets.load_digits(), np.random.default_rng(0)
    rows = []
    for donor in range(600):
        shares = rng.dirichlet(np.r_[4.0 if donor < 300 else 10, [4.0] * 9])[digits.target]
        rows.append(rng.choice(len(shares), 100, p=shares / shares.sum()))
    cells = pd.DataFrame(digits.data[np.concatenate(rows), 18:46:2]).add_prefix("x")
    cells["cluster"] = np.char.add("d", np.arange(600).repeat(100).astype(str))
    return _labelled(cells, np.arange(60_000) >= 30_000)


def _shares(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(path)
    return table.div(table.sum(axis=1), axis=0).copy(), table.sum(axis=1)


def observed(counts: Sequence[Path]) -> Iterator[Case]:
    digits, cancer = datasets.load_digits(as_frame=True), datasets.load_breast_cancer(as_frame=True)
    diabetes = datasets.load_diabetes(as_frame=True, scaled=False)
    fair, rand, anes = map(_statsmodels, ("fair", "randhie", "anes96"))
    for path in counts:
        shares, depths = _shares(path)
        yield Case("gut, by depth", _labelled(shares, depths > depths.median()), "permanova", BRAY)
        yield Case(
            "gut, on depth", shares.assign(outcome=np.log(depths)), "dcor", BRAY, pilots=(50,)
        )
    affairs = _labelled(fair.drop(columns="affairs"), fair.affairs > 0)
    yield Case("fair", affairs, "mmd", pilots=(20, 200))
    faith = _labelled(fair.drop(columns="religious"), np.digitize(fair.religious, [1.5, 3.5]))
    yield Case("fair, three groups", faith, "energy", pilots=(50,))
    yield Case("fair in pairs", _pairs(affairs, "age"), "mmd", pilots=(20,))
    yield Case("fair in clusters", _clusters(affairs, "educ"), "permanova", pilots=(50,))
    health = rand[["mdvis", "disea", "physlm", "hlthg"]]
    yield Case("randhie", _labelled(health, rand.hlthf + rand.hlthp > 0), "energy", pilots=(50,))
    yield Case("digits", _labelled(digits.data, digits.target % 2, 0.55), "mmd", pilots=(50,))
    yield Case("cancer", _labelled(cancer.data, cancer.target, 0.55), "mmd", STANDARD, pilots=(20,))
    progress = diabetes.data.assign(outcome=diabetes.target)
    yield Case("diabetes, on progression", progress, "hsic", pilots=(50,))
    people = _labelled(anes[["TVnews", "age", "educ", "income"]], anes.vote)
    yield Case("anes96", people, "energy", STANDARD, pilots=(50,))

    errors = _labelled(cancer.data.filter(like="error"), cancer.target)
    yield Case("strong: cancer's errors", errors, "permanova")
    yield Case(
        "strong: cancer's errors, level 0.001", errors, "permanova", pilots=(50,), level=0.001
    )
    parity = _labelled(digits.data, digits.target % 2)
    yield Case("strong: digits", parity, "mmd", pilots=(20, 200))
    yield Case("strong: digits, level 0.001", parity, "energy", pilots=(50,), level=0.001)
    size = cancer.data.filter(like="error").assign(outcome=cancer.data["mean radius"])
    yield Case("strong: cancer's errors, on size", size, "dcor", pilots=(50,))
    heavy = _labelled(_outliers(20_000), np.arange(20_000) >= 10_000)
    heavy.loc[heavy.group == "b", "x0"] += 1.5
    yield Case("tails: outliers", heavy, "permanova", pilots=(20, 50, 200))
    yield Case("tails: outliers, energy", heavy, "energy", pilots=(50,))
    visits = _labelled(
        rand[["mdvis"]].assign(rate=rand.mdvis / (1 + rand.disea)), rand.physlm > 0.5
    )
    yield Case("tails: randhie's visits", visits, "permanova", pilots=(50, 200))
    yield Case("unequal: cancer's errors, m = 4n", errors, "mmd", pilots=(50,), ratio=4)
    yield Case("unequal: fair, m = n/4", affairs, "mmd", pilots=(200,), ratio=0.25)


def modelled(counts: Sequence[Path]) -> Iterator[Case]:
    """Plans with strata, covariates, a formula, a stated R² or other sizes of cluster."""
    cancer, digits = datasets.load_breast_cancer(as_frame=True), datasets.load_digits(as_frame=True)
    diabetes = datasets.load_diabetes(as_frame=True, scaled=False).data
    fair = _statsmodels("fair")
    affairs = _labelled(fair.drop(columns="affairs"), fair.affairs > 0)
    sites = affairs.assign(strata=np.where(fair.yrs_married > 3, "long", "short"))
    yield Case("strata: fair", sites, "energy", STANDARD, pilots=(50,))
    years = {"adjust": ["age", "yrs_married"]}
    yield Case("adjust: fair", affairs, "permanova", STANDARD, years, (50, 200))
    means = _labelled(cancer.data.filter(like="mean"), cancer.target)
    radius = {"adjust": ["mean radius"]}
    yield Case("adjust: cancer", means, "energy", STANDARD, radius, (50,))
    blood = diabetes.assign(sex=diabetes.sex.map({1: "f", 2: "m"})).drop(columns="bp")
    slope = {"formula": "age + sex + bmi", "term": "bmi"}
    yield Case("formula: diabetes", blood, "permanova", STANDARD, slope, (50,))
    homes = _clusters(fair.drop(columns="affairs"), "educ", equal=True)
    within = {"formula": "children + religious", "term": "children"}
    yield Case("formula: fair in clusters", homes, "permanova", STANDARD, within, (50,))
    couples = fair[["age", "children", "religious", "educ"]].assign(outcome=fair.rate_marriage)
    long = couples.assign(outcome=fair.occupation, strata=sites.strata)
    yield Case("dependence: fair in strata", long, "dcor", pilots=(50,))
    nested = _clusters(couples.assign(outcome=fair.occupation), "age", equal=True)
    yield Case("dependence: fair in clusters", nested, "dcor", STANDARD, pilots=(50,))
    r2 = {"groups": ["a"], "r2": None}
    yield Case("r2: fair", affairs, "permanova", {}, r2, (30,))
    yield Case(
        "r2: digits", _labelled(digits.data, digits.target % 2, 0.55), "permanova", {}, r2, (30,)
    )
    for path in counts:
        shares, depths = _shares(path)
        yield Case(
            "r2: gut", _labelled(shares, depths > depths.median()), "permanova", BRAY, r2, (30,)
        )
    donors = _donors()
    for rows, test in ((5, "energy"), (100, "permanova")):
        plan = {"cluster_size": rows}
        yield Case(f"donors: 25 cells to {rows}", donors, test, {}, plan, (20,), pilot_rows=25)
    plan = {"cluster_size": 100, "fold": 1.15, "coordinates": ["x0", "x1"]}
    controls = donors[donors.group == "a"].drop(columns="group")
    yield Case(
        "donors: fold, 25 cells to 100", controls, "permanova", {}, plan, (8,), pilot_rows=25
    )


def stated(counts: Sequence[Path]) -> Iterator[Case]:
    digits, cancer = datasets.load_digits(as_frame=True), datasets.load_breast_cancer(as_frame=True)
    diabetes = datasets.load_diabetes(as_frame=True, scaled=False).data

    def case(name: str, frame: pd.DataFrame, test: str, options: Any, **keys: Any) -> Case:
        return Case(name, frame, test, options, keys, (20,))

    for path in counts:
        shares = _shares(path)[0]
        common = list(shares.mean().nlargest(5).index)
        yield case("gut, fold", shares, "permanova", BRAY, fold=2.5, coordinates=common)
    middle = list(digits.data.columns[16:32])
    yield case("digits, fold", digits.data, "mmd", {}, fold=1.4, coordinates=middle)
    visits = _statsmodels("randhie")[["mdvis", "disea", "lncoins", "lpi"]]
    yield case("randhie, fold", visits, "energy", {}, fold=3, coordinates=["mdvis"])
    tumours = _labelled(cancer.data, cancer.target == 0)
    yield case("cancer, contamination", tumours, "energy", {}, contamination=0.3, **TWO)
    two = STANDARD | {"coordinates": ["bmi", "bp"]}
    yield case("diabetes, shift", diabetes, "energy", {}, shift=0.8, **two)
    yield case("diabetes, scale", diabetes, "mmd", {}, scale=2, **two)
    yield case(
        "diabetes in clusters, shift", _clusters(diabetes, "s1"), "energy", {}, shift=0.8, **two
    )
    matched = _pairs(_labelled(diabetes, np.arange(442) % 2), "bmi").drop(columns="group")
    yield case("diabetes in pairs, shift", matched, "mmd", {}, shift=0.7, **two)
    yield case(
        "strong: cancer, shift",
        cancer.data,
        "mmd",
        {},
        shift=1.3,
        coordinates=list(cancer.data.columns[:20]),
        **STANDARD,
    )
    for test in ("permanova", "energy"):
        yield case(
            f"tails: outliers, shift, {test}",
            _outliers(20_000),
            test,
            {},
            shift=1.5,
            coordinates=["x0"],
        )


def set_aside(counts: Sequence[Path]) -> Iterator[Case]:
    """Two data sets that were first used once the methods were final."""
    flower = _patches("flower.jpg")
    rows, columns = np.divmod(flower.index, 160)
    centre = _labelled(flower, np.hypot(rows - 53, columns - 80) < 45)
    yield Case("flower, centre", centre, "permanova", pilots=(20, 200))
    bray = BRAY | {"totals": "keep"}  # Pixels are no read counts.
    top = _labelled(flower, rows >= 40)
    yield Case("flower, top, m = 2n", top, "mmd", bray, pilots=(50,), ratio=2)
    yield Case("flower, top, r2", top, "permanova", bray, {"groups": ["a"], "r2": None}, (30,))
    trips = _statsmodels("modechoice")
    costs = trips[["ttme", "invc", "invt", "gc", "hinc"]]
    yield Case(
        "modechoice, chosen", _labelled(costs, trips.choice), "energy", STANDARD, pilots=(50,)
    )
    air = _labelled(costs, trips["mode"] == 1)
    yield Case("modechoice, air, level 0.001", air, "permanova", pilots=(20,), level=0.001)
    rail = _labelled(costs, trips["mode"] == 2)[trips["mode"].isin([2, 3])]
    yield Case(
        "modechoice, rail, adjusted", rail, "permanova", STANDARD, {"adjust": ["invt"]}, (50,)
    )
