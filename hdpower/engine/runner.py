"""Get the trials that rows ask for: from the store where it has them, or else from the workers."""

import dataclasses
import queue
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from hdpower.config.study import Row
from hdpower.engine import memory
from hdpower.engine.chunk import Chunk, Progress, has_plugins
from hdpower.engine.outcomes import Ledger, bits_of
from hdpower.engine.rehearsal import Rehearsal
from hdpower.engine.seeds import cell_key, digest, row_key
from hdpower.engine.store import Store
from hdpower.engine.trials import TrialError
from hdpower.engine.workers import Workers
from hdpower.errors import RunError

T = TypeVar("T")
Request = tuple[Row, int]
"""A row, and how many of its trials are wanted, counting from the first."""

Plan = Generator[list[Request], list[Ledger], T]
"""Asks for trials, sees them, may ask for more, and in the end returns what it found."""

_LARGE_WORK = 3e7  # pairs of rows to visit; less takes no longer than starting a process


class PlanError(RunError):
    """A plug-in failed in a trial of `row`, which plan number `plan` asked for."""

    def __init__(self, message: str, plan: int, row: Row, trial: int) -> None:
        super().__init__(message)
        self.plan, self.row, self.trial = plan, row, trial


@dataclass(frozen=True)
class _Wanted:
    plan: int
    row: Row
    trials: int
    cell_key: str
    key: str
    rehearsal: str = ""
    """With a plug-in, the name of the rehearsal that must come back before the key is whole."""

    @property
    def bits(self) -> int:
        return bits_of(self.row)


def _want(plan: int, row: Row, trials: int, before: list[_Wanted]) -> _Wanted:
    """Keys take a while to hash, and a plan often asks for the same row again."""
    if before and before[0].row is row:
        return dataclasses.replace(before[0], trials=trials)
    of_cell = cell_key(row.cell)
    key = row_key(row, of_cell) + ("-trials" if row.per_trial else "")
    rehearsal = key if row.test.users_code else f"{of_cell} {row.labellings > 1}"
    return _Wanted(plan, row, trials, of_cell, key, rehearsal if has_plugins(row) else "")


@dataclass(frozen=True)
class _Task:
    chunk: Chunk
    wanted: tuple[_Wanted, ...]

    def part(self, start: int, stop: int) -> _Task:
        return _Task(dataclasses.replace(self.chunk, start=start, stop=stop), self.wanted)

    @property
    def trials(self) -> int:
        return self.chunk.stop - self.chunk.start


@dataclass(frozen=True)
class Runner:
    """`report` hears how many more tests are planned, and how many more are done."""

    workers: Workers
    store: Store
    report: Callable[[int, int], None] = lambda planned, done: None
    _rehearsed: dict[str, int] = dataclasses.field(default_factory=dict)

    def follow(self, plans: Sequence[Plan[T]]) -> list[T]:
        """Serve all plans in rounds, so that rows of one cell share their draws."""
        results: dict[int, T] = {}
        waiting: dict[int, list[_Wanted]] = {number: [] for number in range(len(plans))}
        while waiting:
            for number, wanted in list(waiting.items()):
                plan = plans[number]
                try:
                    while not any(want.rehearsal or self._gaps(want) for want in wanted):
                        ledgers = [self.store.read(w.key, w.bits, w.trials) for w in wanted]
                        asked = plan.send(ledgers) if wanted else next(plan)
                        waiting[number] = wanted = [_want(number, *each, wanted) for each in asked]
                except StopIteration as end:
                    results[number] = end.value
                    del waiting[number]
            wanted = [want for each in waiting.values() for want in each]
            if any(want.rehearsal for want in wanted):
                self._rehearse(wanted)
                waiting = {number: list(map(self._keyed, each)) for number, each in waiting.items()}
            else:
                self._compute(deque(self._missing(wanted)))
        return [results[number] for number in range(len(plans))]

    def _rehearse(self, wanted: list[_Wanted]) -> None:
        new = {
            want.rehearsal: want
            for want in wanted
            if want.rehearsal and want.rehearsal not in self._rehearsed
        }
        self._compute(deque(_Task(Rehearsal((want.row,), 0, 1), (want,)) for want in new.values()))

    def _keyed(self, want: _Wanted) -> _Wanted:
        key = (
            digest(want.key, self._rehearsed[want.rehearsal]).hex() if want.rehearsal else want.key
        )
        return dataclasses.replace(want, key=key, rehearsal="")

    def _gaps(self, want: _Wanted) -> list[tuple[int, int]]:
        return list(self.store.ledger(want.key, want.bits).gaps(want.trials))

    def _missing(self, wanted: list[_Wanted]) -> Iterator[_Task]:
        """For each cell, the ranges of trials that the same rows lack.

        They end where the first row is served, since it may then ask for more.
        """
        cells: dict[str, dict[str, _Wanted]] = {}
        for want in sorted(filter(self._gaps, wanted), key=lambda want: want.trials):
            cells.setdefault(want.cell_key, {}).setdefault(want.key, want)
        for rows in cells.values():
            end = next(iter(rows.values())).trials
            gaps = [(want, gap) for want in rows.values() for gap in self._gaps(want)]
            for start, stop in pairwise(
                sorted({min(edge, end) for _, gap in gaps for edge in gap})
            ):
                if lacking := tuple(want for want, (low, high) in gaps if low <= start < high):
                    yield _Task(Chunk(tuple(want.row for want in lacking), start, stop), lacking)

    def _compute(self, tasks: deque[_Task]) -> None:
        if not tasks:
            return
        rows = [(row, task.trials) for task in tasks for row in task.chunk.rows]
        work = sum(trials * (row.cell.size.n + row.cell.size.m + 100) ** 2 for row, trials in rows)
        self.workers.expect(max(memory.bytes_of_row(row) for row, _ in rows), work > _LARGE_WORK)
        if not tasks[0].wanted[0].rehearsal:
            self.report(sum(trials for _, trials in rows), 0)
        out: dict[int, _Task] = {}
        while tasks or out:
            free = self.workers.capacity() - len(out)
            while tasks and free > 0:
                task = _fair_share(tasks, free)
                out[id(task.chunk)], free = task, free - 1
                self.workers.submit(task.chunk)
            try:
                answer = self.workers.answers.get(timeout=0.2)
            except queue.Empty:
                continue
            if answer:
                task = out.pop(id(answer[0]))
                if (stop := self._record(task, answer[1])) < task.chunk.stop:
                    tasks.appendleft(task.part(stop, task.chunk.stop))

    def _record(self, task: _Task, progress: Progress | BaseException) -> int:
        """Store what a worker did, and return the first trial that it left."""
        if isinstance(progress, TrialError):
            message, place, trial = progress.args
            raise PlanError(message, task.wanted[place].plan, task.wanted[place].row, trial)
        if isinstance(progress, BaseException):
            raise progress
        if progress.outcomes and task.wanted[0].rehearsal:
            self._rehearsed[task.wanted[0].rehearsal] = progress.outcomes[0]
        elif progress.outcomes:
            found = list(zip(task.wanted, progress.outcomes, strict=True))
            for bits in {want.bits for want in task.wanted}:
                outcomes = {want.key: value for want, value in found if want.bits == bits}
                self.store.add(task.chunk.start, progress.stop, bits, outcomes)
            self.report(0, (progress.stop - task.chunk.start) * len(found))
        return progress.stop


def _fair_share(tasks: deque[_Task], free: int) -> _Task:
    """The next task or, where workers would be left idle, their share of it."""
    task = tasks.popleft()
    middle = task.chunk.start - (-task.trials // max(free - len(tasks), 1))
    if middle < task.chunk.stop:
        tasks.appendleft(task.part(middle, task.chunk.stop))
    return task.part(task.chunk.start, middle)
