"""A study: rows to fill, each a test in a cell."""

import dataclasses
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from hdpower.core.design import Design
from hdpower.core.expressions import Expression
from hdpower.core.test import Test
from hdpower.errors import InputError
from hdpower.families.family import Bound, Family, KnownFamily, Size
from hdpower.registry import Problem

type Measure = Literal["power", "statistic", "trials"]
type Rules = tuple[tuple[str, str], ...]
type View = Literal["reduced", "full", "log_ratios"]
IN_STEP = " in step with "
"""The words in a rule that name the setting which another advances with, under `together`."""
MOST_DRAWN = 10**7
_FEW_VALUES = 3000  # Drawing this many is quicker than a Bartlett factor.


@dataclass(frozen=True)
class Cell:
    """One law of the data. All of its tests see the same draws."""

    family: Family
    problem: Problem
    size: Size
    seed: int

    @property
    def design(self) -> Design:
        return self.family.design(self.size)

    def suited_to(self, test: Test) -> tuple[Cell, Test]:
        """The cell and a test as they run together. How a pilot is drawn depends on the test."""
        family, test = self.family.suited_to(test)
        return self if family is self.family else dataclasses.replace(self, family=family), test

    def identity(self) -> list[Any]:
        """What its random numbers depend on."""
        return [self.family.name, self.family.identity(), dataclasses.astuple(self.size), self.seed]

    def settings(self) -> dict[str, Any]:
        return self.family.settings() | dataclasses.asdict(self.size)

    @cached_property
    def name(self) -> str:
        return f"{self.family.name} ({', '.join(f'{k}={v}' for k, v in self.settings().items())})"

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Row:
    """One line of a table. Without a level it measures the statistic, not its power."""

    cell: Cell
    test: Test
    level: float | None
    permutations: int
    alternative_label: str = ""
    label: str = ""
    relabel: bool = True
    rules: Rules = ()
    """Each setting that follows another, with its rule: ("m", "2*n") or ("shift", "kl")."""
    test_rules: Rules = ()
    """Each option of the test that follows a setting, with its rule: ("k", "sqrt(n)")."""
    m_of_n: Expression | None = None
    """The m that goes with another n, unless the two keep their ratio."""
    per_trial: bool = False
    """Whether it keeps each trial's statistic and p-value."""

    @property
    def drawn(self) -> int:
        """The permutations of a trial. A statistic's value needs none, unless it is a rank."""
        if not self.test.permutes:
            return 0
        return self.permutations or (999 if self.test.is_rank else 0)

    @cached_property
    def labellings(self) -> int:
        """How many labellings of each data set are tested, the true one among them.

        More take time in proportion, and gain less once they cost as much as the data set. With
        no effect they would hold the level by construction, which would check nothing.
        """
        cell = self.cell
        if not (self.relabel and self.level and self.drawn and cell.family.has_likelihood):
            return 1
        if (
            not self.test.is_exact
            or not cell.family.has_effect(cell.size.d)
            or self.test.arrangements(cell.design) <= self.drawn + 1
        ):
            return 1
        if cell.design.is_enumerated(self.drawn):
            return 1
        best = max(math.isqrt(cell.design.size * self.drawn), 64)
        return 1 << min(best, self.drawn + 1, 512).bit_length() - 1

    @cached_property
    def view(self) -> View:
        """The cheapest draw that gives this test the right law."""
        needs = self.test.needs()
        size = self.cell.size
        if needs.log_ratios:
            return "log_ratios"
        rows = size.n + size.m if self.cell.problem == "two_sample" else size.n
        reducible = (
            self.cell.family.reducible and needs.rotation_invariant and not self.test.alters_values
        )
        return "reduced" if reducible and size.d > max(rows, _FEW_VALUES // rows) else "full"

    @property
    def is_calculated(self) -> bool:
        """Whether it asks for a power that its family calculates."""
        return self.level is not None and self.cell.family.has_formula()

    def calculated_power(self, bound: Bound) -> float:
        cell = self.cell
        level = self.level or 0.0
        return cell.family.calculated_power(cell.size, level, self.permutations, cell.seed, bound)

    def resized(self, **sizes: int) -> Row:
        """The row at another n or m."""
        size = dataclasses.replace(self.cell.size, **sizes)
        return dataclasses.replace(self, cell=dataclasses.replace(self.cell, size=size))

    def m_at(self, n: int) -> int:
        """The m that goes with n. A rule such as 60 - n may make it 0 or less."""
        size = self.cell.size
        return self.m_of_n.count(n=n, d=size.d) if self.m_of_n else -(-n * size.m // size.n)

    def following_n(self) -> dict[str, str]:
        """The settings whose rules change with n or m, each with its rule. `m_at` has m's own."""
        row = self.out_of_step({"n", "m"})
        rules = (*row.rules, *row.test_rules)
        own = "m" if self.m_of_n else None
        return {key: rule for key, rule in rules if key != own and re.search(r"\b[nm]\b", rule)}

    def out_of_step(self, leaders: Collection[str]) -> Row:
        """The row in which settings that advanced with these leaders are ordinary sweeps."""

        def kept(rules: Rules) -> Rules:
            return tuple(pair for pair in rules if pair[1].partition(IN_STEP)[2] not in leaders)

        return dataclasses.replace(self, rules=kept(self.rules), test_rules=kept(self.test_rules))

    def with_value(self, key: str, value: float) -> Row:
        """The row with one parameter of its family changed."""
        family = self.cell.family.with_value(key, value)
        return dataclasses.replace(self, cell=dataclasses.replace(self.cell, family=family))

    def check(self, size: Size | None = None) -> None:
        """Raise an InputError if it cannot run at its own size, or else at the one given."""
        family = self.cell.family
        size = size or self.cell.size
        family.check(size)
        design = family.design(size)
        self.test.check(design)
        if self.cell.problem == "two_sample":
            self.test.check_widths(design, (size.d,), self.drawn)
        elif isinstance(family, KnownFamily):  # The width of any other Y shows only in a draw.
            y_width = family.settings().get("y_width", size.d)
            self.test.check_widths(design, (size.d, y_width), self.drawn)
        if self.view == "log_ratios" and not isinstance(family, KnownFamily):
            raise InputError(
                f"{self.test.name} needs a known density, which {family.name} lacks. Remove it.",
                "tests",
            )
        drawn = family.drawn_columns(size, self.view == "reduced", self.view == "log_ratios")
        if drawn > MOST_DRAWN:
            raise InputError(
                f"{self.test.name} on {family.name} has to draw {drawn:,} coordinates, "
                f"and the limit is {MOST_DRAWN:,}. Lower d.",
                "d",
            )


@dataclass(frozen=True)
class Study:
    """A config, validated and expanded."""

    path: Path | None
    title: str
    figure: str
    measure: Measure
    trials: int
    precision: float | None
    rows: tuple[Row, ...]
    resolved: Mapping[str, Any]
    """The config with its defaults filled in and its ranges written out."""

    @property
    def name(self) -> str:
        """Its folder's name, which is never hidden, nor `..`."""
        return (self.path.stem.lstrip(".") if self.path else "") or "study"
