"""A pilot's hypothesis, with the rows that can serve it."""

import dataclasses
import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.core.design import Design
from hdpower.datasets.dataset import Dataset
from hdpower.errors import InputError, quote
from hdpower.hypotheses.hypothesis import Hypothesis, covariates_of, hypotheses_of, term_named
from hdpower.pilots.columns import ColumnTraits
from hdpower.pilots.pools import Pools

_FEWEST, _FEWEST_IN_A_GROUP, _FEWEST_CLUSTERS = 10, 5, 4


@dataclass(frozen=True)
class PilotData:
    """A pilot's data and design. Two are equal where their numbers are, whatever their names."""

    digest: str
    hypothesis: Hypothesis = field(compare=False)

    @staticmethod
    def of(dataset: Dataset, formula: str = "", term: str = "") -> PilotData:
        """The rows that the test would use, less those of strata that compare nothing."""
        hypothesis = _hypothesis(dataset, formula, term)
        if len(rows := _in_whole_strata(hypothesis.design)) < len(dataset):
            hypothesis = _of_rows(hypothesis, rows)
        design = hypothesis.design
        content = hashlib.sha256()
        parts: list[Any] = [*(each.values for each in hypothesis.data), dataset.distances]
        parts += [design.groups, design.strata, design.units]
        for part in (*parts, *(dataclasses.astuple(design.model) if design.model else ())):
            if isinstance(part, np.ndarray):
                content.update(np.ascontiguousarray(part).tobytes())
                part = part.shape
            content.update(repr(part).encode())
        return PilotData(content.hexdigest(), hypothesis)

    @property
    def dataset(self) -> Dataset:
        return self.hypothesis.data[0]

    @property
    def values(self) -> Floats:
        """The features or, with `distances`, the square matrix of those between the rows."""
        return self.dataset.values

    @property
    def distances(self) -> bool:
        return self.dataset.distances

    @property
    def design(self) -> Design:
        return self.hypothesis.design

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels of the groups, in the order of their numbers."""
        return self.hypothesis.labels

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.design)

    @property
    def row_groups(self) -> Integers:
        units = self.design.units
        return self.pools.groups if units is None else self.pools.groups[units]

    @cached_property
    def columns(self) -> ColumnTraits:
        numbers = [str(k + 1) for k in range(self.values.shape[1])]
        return ColumnTraits(self.values, self.dataset.features or numbers)

    @property
    def kind_of_unit(self) -> str:
        """What n counts."""
        if self.pools.paired:
            return "pairs" if self.pools.cells.shape[1] < 3 else "matched sets"
        return "rows" if self.design.units is None else "clusters"

    def rng(self, number: int) -> np.random.Generator:
        """A stream that is the same for one pilot and number at every effect and n."""
        return np.random.default_rng([number, int(self.digest[:16], 16)])

    def take(self, rows: Integers, name: str) -> PilotData:
        """Some of its rows, which `name` tells from any others."""
        return PilotData(f"{self.digest} {name}", _of_rows(self.hypothesis, rows))

    def refuse_few_units(self, is_observed: bool) -> None:
        """Clusters are dear, and a stated effect needs only their noise, so fewer will do."""
        counts = self.pools.available
        kind = self.kind_of_unit
        fewest, in_a_group = _FEWEST, _FEWEST_IN_A_GROUP
        if self.design.units is not None and not is_observed:
            fewest = in_a_group = _FEWEST_CLUSTERS
        if len(counts) == 1 and counts[0] < fewest:
            raise InputError(
                f"a pilot needs at least {fewest} {kind}, but has {counts[0]}.", "data"
            )
        if counts.min() < in_a_group:
            raise InputError(
                f"the group {quote(self.labels[int(counts.argmin())])} has {counts.min()} of the "
                f"{in_a_group} {kind} that a pilot needs in each. "
                "Name those to compare under `groups`.",
                "group",
            )


def _hypothesis(dataset: Dataset, formula: str, term: str) -> Hypothesis:
    """The hypothesis of `hdpower test`, with groups in their order as text, or a lone group."""
    reading = dataset.reading
    levels = dataset.groups.levels if dataset.groups else ()
    if formula:
        terms = hypotheses_of(dataset, formula=formula)
        if term or len(terms) == 1:
            return term_named(terms, term) if term else terms[0]
        names = ", ".join(each.name for each in terms)
        raise InputError(f"name the `term` to plan for: one of {names}.", "formula")
    if reading.outcome:
        return hypotheses_of(dataset, dataset.outcome())[0]
    if len(levels) > 1:
        reading = dataclasses.replace(reading, groups=reading.groups or tuple(sorted(levels)))
        return hypotheses_of(dataclasses.replace(dataset, reading=reading))[0]
    if levels and len(reading.groups) != 1:
        raise InputError(f"every row is in the group {quote(levels[0])}. Remove `group`.", "group")
    strata, clusters = (
        each and each.labels.astype(str) for each in (dataset.strata, dataset.clusters)
    )
    design = Design.of_rows(
        len(dataset), np.zeros(len(dataset)), strata, clusters, covariates_of(dataset)
    )
    return Hypothesis("", (dataset,), design, levels)


def _of_rows(hypothesis: Hypothesis, rows: Integers) -> Hypothesis:
    design = hypothesis.design
    units = rows if design.units is None else design.units[rows]
    groups = None if design.groups is None else design.groups[units]
    model = design.model and design.model.take(rows)
    return dataclasses.replace(
        hypothesis,
        data=tuple(each.take(rows) for each in hypothesis.data),
        design=Design.of_rows(len(rows), groups, design.strata[units], units, model),
    )


def _in_whole_strata(design: Design) -> Integers:
    """The rows of the strata that hold every group, and two units. Others compare nothing."""
    cells = Pools(design).cells
    whole = cells.all(axis=1) & (cells.sum(axis=1) > 1)
    if not whole.any() and cells.shape[1] == 1 < len(cells):
        raise InputError(
            "every stratum holds one unit. To inject an effect into pairs, keep both of their "
            "rows: remove `group` and `groups`. For independent rows, remove `strata`.",
            "strata",
        )
    if not whole.any() and len(cells) > 1:
        raise InputError("no stratum holds units of every group. Use fewer `groups`.", "strata")
    kept = whole[design.strata] | (len(cells) == 1)
    return np.flatnonzero(kept if design.units is None else kept[design.units])
