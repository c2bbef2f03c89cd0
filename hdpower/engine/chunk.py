"""Some trials of one cell. The outcome of each depends on its description alone."""

import functools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.config.study import Cell, Row, View
from hdpower.engine.outcomes import Outcome, packed
from hdpower.engine.seeds import digest, spawnable_stream, stream
from hdpower.errors import RunError
from hdpower.families.family import KnownFamily
from hdpower.methods.permutation import rejects
from hdpower.methods.sample import Needs, Sample, measure
from hdpower.methods.shuffles import Shuffles
from hdpower.plugins.code import PluginError


@dataclass(frozen=True)
class Chunk:
    """Trials from `start` up to `stop`, for rows of one cell."""

    rows: tuple[Row, ...]
    start: int
    stop: int


@dataclass(frozen=True)
class Progress:
    """The trials of a chunk that were done, up to `stop`, with each row's packed outcomes."""

    stop: int
    outcomes: tuple[int, ...]


class TrialError(RunError):
    """A plug-in failed. Its arguments are the message, the row's place in its chunk, the trial."""


def compute(chunk: Chunk, seconds: float) -> Progress:
    """Run trials until the chunk is done or the time is up; always at least one."""
    deadline = time.monotonic() + seconds
    trials = Trials(chunk.rows)
    outcomes: list[list[Outcome]] = [[] for _ in chunk.rows]
    for trial in range(chunk.start, chunk.stop):
        for place, outcome in trials.run(trial):
            outcomes[place].append(outcome)
        if time.monotonic() > deadline:
            break
    return Progress(chunk.start + len(outcomes[0]), tuple(map(packed, outcomes)))


class Trials:
    """Runs the trials of rows that share a cell. Rows with one view share one draw."""

    def __init__(self, rows: tuple[Row, ...]) -> None:
        _keep_freed_memory()
        self.rows, self.cell = rows, rows[0].cell
        self.name = digest(self.cell.identity())
        self.places: dict[View, list[int]] = {}
        self.needs: dict[View, Needs] = {}
        for place, row in enumerate(rows):
            self.places.setdefault(row.view, []).append(place)
            self.needs[row.view] = self.needs.get(row.view, Needs()) | row.statistic.needs()
        self.schemes = [(row.statistic.scheme(self.cell.problem), row.drawn) for row in rows]
        self.shuffles: dict[tuple[type[Shuffles], int], tuple[int, Shuffles]] = {}

    def run(self, trial: int) -> Iterator[tuple[int, Outcome]]:
        """Each row's place and outcome."""
        for view, places in self.places.items():
            place = places[0]
            try:
                sample = self._draw(view, trial)
                for place in places:
                    yield place, _outcome(self.rows[place], sample, self._shuffles(place, trial))
                del sample
            except PluginError as error:
                raise TrialError(str(error), place, trial) from (error.__cause__ or error)

    def _draw(self, view: View, trial: int) -> Sample:
        family, size = self.cell.family, self.cell.size
        rng = (spawnable_stream if family.users_code else stream)(self.name, trial)
        if view == "log_ratios":
            assert isinstance(family, KnownFamily)
            return Sample(size.n, size.m, log_ratios=family.draw_log_ratios(rng, size))
        blocks, reduced = family.draw(rng, size, view == "reduced"), view == "reduced"
        return Sample(
            size.n, size.m, measure(blocks, self.needs[view], size.d if reduced else None)
        )

    def _shuffles(self, place: int, trial: int) -> Shuffles:
        scheme = self.schemes[place]
        until, shuffles = self.shuffles.get(scheme, (0, None))
        if shuffles is None or trial >= until:
            size, share = self.cell.size, sharing_trials(self.cell, *scheme)
            shuffles = _drawn(self.name, *scheme, size.n, size.m, trial // share)
            self.shuffles[scheme] = (trial // share + 1) * share, shuffles
        return shuffles


def _outcome(row: Row, sample: Sample, shuffles: Shuffles) -> Outcome:
    evidence = row.statistic.evidence(sample, shuffles)
    if row.level is None:
        return evidence.statistic(), row.statistic.gamma(sample) or math.nan
    return rejects(evidence, shuffles, row.level)


def sharing_trials(cell: Cell, scheme: type[Shuffles], permutations: int) -> int:
    """How many neighbouring trials use one set of permutations.

    A set of B permutations of s rows shifts the power by about 1/(s√B). Sharing it among
    s²B/30,000 trials therefore adds next to nothing to the variance of their mean.
    """
    n, m = cell.size.n, cell.size.m
    if not permutations or scheme.distinct(n, m) <= permutations + 1:
        return 2**62  # Nothing is drawn.
    rows = 2 * min(n, m) if cell.problem == "two_sample" else n
    return max(1, rows**2 * permutations // 30_000)


@functools.lru_cache(maxsize=1)
def _drawn(
    name: bytes, scheme: type[Shuffles], permutations: int, n: int, m: int, number: int
) -> Shuffles:
    return scheme(n, m, permutations, stream(name + b"permutations", number))


@functools.cache
def _keep_freed_memory() -> None:
    """Freeing one large block makes glibc keep smaller ones, and not page them in at each trial."""
    np.empty(30 * 2**20, np.uint8)
