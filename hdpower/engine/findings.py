"""What a plan finds for one row of a study. There is one record for each kind of table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from hdpower.arrays import Floats
from hdpower.config.study import Row
from hdpower.engine.outcomes import Ledger

type Status = Literal["reached", "exceeded", "unreachable", "best"]


@dataclass(frozen=True)
class Finding:
    """The results of one row. By itself it stands for a row that has none yet."""

    row: Row

    def cells(self) -> dict[str, Any]:
        """The table's columns of results, in order."""
        permutations = self.row.permutations if self.row.test.permutes else None
        return {"level": self.row.level, "permutations": permutations}

    def notes(self) -> dict[str, Any]:
        """What `run.json` keeps beside the cells. Empty values are left out."""
        return {}

    def _fields(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Power(Finding):
    """A power, with its 95% interval. One from a formula has no trials and no rejections."""

    trials: int
    rejections: float | None
    power: float
    power_low: float
    power_high: float
    ledger: Ledger | None = field(default=None, repr=False)
    """The outcomes behind it, where they can be compared with those of other rows."""
    adjusted: tuple[float, float, float] | None = None
    """The size-adjusted power, and the ends of its interval."""
    paired: Sequence[float] = ()
    """The number of its cell, then its margin against each earlier test of that cell."""

    def cells(self) -> dict[str, Any]:
        cells = super().cells()
        cells |= self._fields("trials", "rejections", "power", "power_low", "power_high")
        if self.rejections is not None and self.rejections % 1 == 0:
            cells["rejections"] = int(self.rejections)
        if self.adjusted:
            names = "adjusted_power", "adjusted_power_low", "adjusted_power_high"
            cells.update(zip(names, self.adjusted, strict=True))
        return cells

    def notes(self) -> dict[str, Any]:
        return self._fields("paired")


@dataclass(frozen=True)
class Mean(Finding):
    """The mean of a statistic over trials, and its population values at the mean bandwidth."""

    gamma: float | None
    trials: int
    mean: float | None
    std_error: float | None
    log10_population: float | None
    log10_paper: float | None

    def cells(self) -> dict[str, Any]:
        cells = self._fields(
            "gamma", "trials", "mean", "std_error", "log10_population", "log10_paper"
        )
        if self.std_error and math.isfinite(self.std_error):
            # Both end at the third digit of the error. Adding 0 turns −0 into 0.
            place = 2 - math.floor(math.log10(self.std_error))
            return cells | {key: round(cells[key], place) + 0.0 for key in ("mean", "std_error")}
        return cells | {"mean": self.mean and float(f"{self.mean:.6g}")}


@dataclass(frozen=True)
class TrialResults(Finding):
    """The statistic and the p-value of each trial."""

    values: Floats
    pvalues: Floats

    def cells(self) -> dict[str, Any]:
        return {"permutations": super().cells()["permutations"]}


@dataclass(frozen=True)
class Solution(Finding):
    """The n or effect that reaches a target power, with its 95% interval.

    Its row is the one at the answer or, if there is none, at the best value that was tried.
    """

    solved_for: str
    target_power: float
    status: Status
    estimate: float | None = None
    estimate_low: float | None = None
    estimate_high: float | None = None
    trials: int = 0
    best_power: float | None = None
    stopped: str = ""
    """Why the search found no answer."""
    curve: Sequence[tuple[float, ...]] = ()
    """Values of what was solved for, each with its power and the ends of that power's interval."""
    methods: str = ""
    """A paragraph for a paper."""
    units: str = ""
    """What n counts, such as "mice in each group"."""

    def cells(self) -> dict[str, Any]:
        return (
            self._fields("solved_for", "target_power", "estimate", "estimate_low", "estimate_high")
            | super().cells()
            | self._fields("trials", "status", "best_power")
        )

    def notes(self) -> dict[str, Any]:
        return self._fields("curve", "methods", "units", "stopped")
