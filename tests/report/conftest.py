"""Tables in the engine's own format, with made-up results so that nothing is simulated."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from hdpower.config.load import load_study
from hdpower.config.study import Row
from hdpower.engine.findings import Mean, Power, Solution
from hdpower.engine.intervals import wilson
from hdpower.engine.tabulation import tabulate
from hdpower.report.panels import Chart, arrange
from hdpower.results.frame import Line
from hdpower.results.opening import read_all
from hdpower.results.saving import Origin, save

_BASE = {"alternative": "gaussian_mean", "n": 20, "d": [1, 10, 100], "tests": ["mmd"]}


def _power(row: Row) -> Power:
    count = 5 + 90 // len(str(row.cell.size.d)) - len(row.test.name) // 2
    return Power(row, 100, count, count / 100, *wilson(count, 100))


def _statistic(row: Row) -> Mean:
    d = row.cell.size.d
    return Mean(row, (2 * d) ** 0.5, 100, 0.1 / d, 0.001, -len(str(d)), 0.5 - len(str(d)))


def _solve(row: Row) -> Solution:
    n = 10 * row.cell.size.d**0.5
    return Solution(row, "n", 0.8, "reached", n, 0.9 * n, 1.1 * n, trials=500)


@pytest.fixture
def written(tmp_path: Path) -> Callable[..., Path]:
    """Write the table of a small config, or that at `path`. `change(row)` overwrites cells.

    `notes(row)` overwrites the fields of its finding.
    """

    def write(
        kind: str = "power",
        change: Callable[[Row], dict[str, Any]] = lambda row: {},
        folder: str = "study",
        path: Path | None = None,
        notes: Callable[[Row], dict[str, Any]] = lambda row: {},
        **config: Any,
    ) -> Path:
        study = load_study(path or _BASE | config)
        results = {"power": _power, "statistic": _statistic, "solve": _solve}[kind]
        made = tabulate(
            kind, study, [dataclasses.replace(results(row), **notes(row)) for row in study.rows]
        )
        pairs = zip(made.lines, study.rows, strict=True)
        lines = tuple(Line(line.cells | change(row), line.notes) for line, row in pairs)
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        save(
            tmp_path / folder,
            dataclasses.replace(made, lines=lines),
            Origin(study.resolved, "question", 0),
        )
        return tmp_path / folder / f"{kind}.csv"

    return write


@pytest.fixture
def arranged(written: Callable[..., Path]) -> Callable[..., Chart]:
    return lambda *args, **config: arrange(read_all(written(*args, **config))[0])
