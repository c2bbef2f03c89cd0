"""Try a cell's first trials, to find what would stop a study or keep it from repeating."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hdpower.arrays import Floats
from hdpower.config.study import Cell, Row
from hdpower.core.metric import PRECOMPUTED
from hdpower.engine import memory
from hdpower.engine.chunk import Chunk, Progress, compute, has_plugins
from hdpower.engine.seeds import digest, spawnable_stream
from hdpower.engine.trials import TrialError, Trials
from hdpower.errors import RunError
from hdpower.plugins.alternative import PluginFamily
from hdpower.plugins.code import PluginError

_MOST_DRAWS = 50
_FEW_TRIALS = 16


@dataclass(frozen=True)
class PluginCheck(Chunk):
    """A check of the plug-ins in a cell. Each row's outcome is a hash of its first trial."""


def work(chunk: Chunk, seconds: float) -> Progress:
    """Do what a worker is sent."""
    if not isinstance(chunk, PluginCheck):
        return compute(chunk, seconds)
    try:
        return Progress(chunk.stop, _check_plugins(chunk.rows))
    except PluginError, TrialError:  # The trial itself will fail, and say how to replay it.
        return Progress(chunk.stop, (0,) * len(chunk.rows))


def check_values(rows: Iterable[Row], trials: int) -> None:
    """Raise an InputError if a test refuses the values that its family draws.

    A few trials are run for each test that needs more than distances which add over columns.
    """
    for row in rows:
        needs = row.test.needs()
        may_refuse = row.test.normalisation or not needs.additive or PRECOMPUTED in needs.metrics
        if may_refuse and not row.is_calculated:
            first = Trials((_with_few_permutations(row),))
            try:
                list(first.run(range(min(trials, first.at_once, _FEW_TRIALS))))
            except TrialError:
                continue  # A plug-in's own failure is reported with its trial.


def check_plugins(rows: Iterable[Row]) -> None:
    """Raise a RunError if a plug-in fails its checks in the smallest cell that has it."""
    largest_first = sorted(filter(has_plugins, rows), key=memory.bytes_of_row, reverse=True)
    for row in {(row.cell.family.name, row.test.name): row for row in largest_first}.values():
        try:
            _check_plugins((row,))
        except (PluginError, TrialError) as error:
            raise RunError(f"{error.args[0]}, in the first trial of {row.cell}.") from None


def _check_plugins(rows: tuple[Row, ...]) -> tuple[int, ...]:
    """Raise a RunError if a plug-in cannot repeat itself, or a log ratio does not fit its draws."""
    cell = rows[0].cell
    drawn = b""
    if isinstance(cell.family, PluginFamily):
        relabels = any(row.labellings > 1 for row in rows)
        drawn = _repeated(cell.family.name, cell, partial(_first_draw, cell, relabels))
        if relabels:
            streams = map(partial(spawnable_stream, digest(cell.identity())), range(_MOST_DRAWS))
            if fault := cell.family.log_ratio_fault(streams, cell.size):
                raise RunError(f"{fault}, in {cell}.")
    hashes = []
    for row in rows:
        found = b""
        if row.test.users_code:
            found = _repeated(row.test.name, cell, partial(_first_statistic, row))
        hashes.append(int.from_bytes(hashlib.blake2b(drawn + found, digest_size=8).digest()))
    return tuple(hashes)


def _repeated(name: str, cell: Cell, first_trial: Callable[[], Floats]) -> bytes:
    """What a plug-in gives in the first trial, twice alike, and rounded so that machines agree."""
    first, second = np.nan_to_num(first_trial()), np.nan_to_num(first_trial())
    tolerance = 1e-4 * np.abs(first).max(axis=0)  # Threads may round differently.
    if first.shape != second.shape or not np.allclose(first, second, 0, tolerance):
        raise RunError(
            f"{name} gave two results for one trial of {cell}, so a study would not repeat. "
            "If it keeps a random generator between calls, let it draw from its argument rng."
        )
    mantissas, exponents = np.frexp(first)
    return mantissas.astype(np.float32).tobytes() + exponents.tobytes()


def _first_draw(cell: Cell, with_log_ratios: bool) -> Floats:
    (block,) = cell.family.draw(spawnable_stream(digest(cell.identity()), 0), cell.size, False)
    if with_log_ratios and block.log_ratios:
        block.log_ratios()
    return np.hstack(block.variables)


def _first_statistic(row: Row) -> Floats:
    ((_, statistic_and_pvalue),) = Trials((_with_few_permutations(row),)).run(range(1))
    return statistic_and_pvalue


def _with_few_permutations(row: Row) -> Row:
    return dataclasses.replace(row, level=None, permutations=3, per_trial=True)
