"""A data set: values or distances, and everything else that is known of each row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hdpower.arrays import AnyArray, Floats, Integers
from hdpower.files.choices import Reading


@dataclass(frozen=True, eq=False)
class Column:
    """A variable that is not a feature, such as a group, a subject or an age.

    >>> column = Column.of(["b", "a", "b"])
    >>> column.levels, column.codes.tolist()
    (('b', 'a'), [0, 1, 0])
    """

    labels: AnyArray
    """Each row's value as text, which is blank where there is none."""
    numbers: Floats | None = None
    """Each row's value as a number, unless the column holds labels."""

    @staticmethod
    def of(labels: Iterable[str]) -> Column:
        """A column of these labels."""
        return Column(np.array(list(labels), object))

    @staticmethod
    def combining(columns: Iterable[Column]) -> Column:
        """A column with a label for each combination of theirs."""
        return Column.of(map(":".join, zip(*(column.labels for column in columns), strict=True)))

    @cached_property
    def levels(self) -> tuple[str, ...]:
        """The distinct labels, in the order of their first appearance."""
        return tuple(dict.fromkeys(self.labels.tolist()))

    @cached_property
    def codes(self) -> Integers:
        """The place of each row's label among the levels."""
        places = {label: place for place, label in enumerate(self.levels)}
        return np.array([places[label] for label in self.labels.tolist()])

    def take(self, rows: Integers) -> Column:
        """The column of the given rows, in their order."""
        numbers = None if self.numbers is None else self.numbers[rows]
        has_gaps = numbers is not None and np.isnan(numbers).any()
        return Column(self.labels[rows], None if has_gaps else numbers)

    def is_nested_in(self, other: Column) -> bool:
        """Whether rows that share a label of this column always share one of the other."""
        return len(set(zip(self.labels, other.labels, strict=True))) == len(self.levels)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of finite numbers, or the distances between rows, with what else is known of them."""

    source: str
    """What messages call it."""
    values: Floats
    features: tuple[str, ...] = ()
    """The names of the columns of `values`, if they have any."""
    ids: tuple[str, ...] = ()
    obs: Mapping[str, Column] = field(default_factory=dict)
    """The other columns. Those with a role are under their names in `reading`."""
    reading: Reading = Reading()  # noqa: RUF009
    distances: bool = False
    """Whether `values` is the square matrix of the distances between the rows."""
    categories: tuple[str, ...] = ()
    """The table's own columns of labels with no role, which Gower's distance compares."""
    summary: Mapping[str, str] = field(default_factory=dict)
    """For each role, a line that shows the user what was read."""
    left_out: tuple[str, ...] = ()
    """The table's own columns that are no features, though the user said nothing of them."""

    may_hold_codes: bool = False
    """Whether the features are merely those columns of a table that hold numbers."""
    read_counts: bool = False
    """Whether its format is one for sequencing reads."""
    numbered: bool = False
    """Whether the IDs only count the rows."""
    positions: Integers | None = None
    """For each row of the source: 1 if it is in use, 0 if left out, and −1 for an empty line."""

    parts: tuple[Dataset, ...] = ()
    """The two samples that were pooled to make it."""
    paired: bool = False
    """Whether its two halves match row for row."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def groups(self) -> Column | None:
        return self._role(self.reading.group)

    @property
    def strata(self) -> Column | None:
        return self._role(self.reading.strata)

    @property
    def clusters(self) -> Column | None:
        return None if self.reading.independent else self._role(self.reading.cluster)

    def _role(self, name: str) -> Column | None:
        return self.obs.get(name) if name else None

    @property
    def covariates(self) -> list[Column]:
        """The columns that are adjusted for, or that a formula names."""
        names = (*self.reading.adjust, *self.reading.variables)
        return [self.obs[name] for name in names if name in self.obs]

    @cached_property
    def cells(self) -> Integers:
        """A number for each row, shared by those alike in group, stratum and every factor."""
        factors = [column for column in self.covariates if column.numbers is None]
        columns = [column for column in (self.groups, self.strata, *factors) if column]
        if not columns:
            return np.zeros(len(self), int)
        return (Column.combining(columns) if columns[1:] else columns[0]).codes

    def take(self, rows: Integers) -> Dataset:
        """The data set of the given rows, in their order."""
        return replace(
            self,
            values=self.values[np.ix_(rows, rows)] if self.distances else self.values[rows],
            ids=tuple(self.ids[row] for row in rows.tolist()) if self.ids else (),
            obs={name: column.take(rows) for name, column in self.obs.items()},
        )

    def outcome(self) -> Dataset:
        """The columns of outcomes, as a data set of the same rows."""
        values = np.array([self.obs[name].numbers for name in self.reading.outcome]).T
        return Dataset("the outcome", values, self.reading.outcome, self.ids)
