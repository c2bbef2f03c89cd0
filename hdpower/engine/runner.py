"""Get the trials that plans ask for: from the store where it has them, or else from the workers."""

import dataclasses
import math
import queue
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from hdpower.config.study import Row
from hdpower.engine import memory
from hdpower.engine.chunk import Chunk, Progress, has_plugins
from hdpower.engine.first_trials import PluginCheck
from hdpower.engine.outcomes import Ledger, bits_of
from hdpower.engine.seeds import cell_key, row_key
from hdpower.engine.store import PluginTrials, Store
from hdpower.engine.trials import TrialError
from hdpower.engine.workers import Workers
from hdpower.errors import RunError

type Request = tuple[Row, int]
"""A row, and how many of its trials are wanted, counting from the first."""

type Plan[T] = Generator[list[Request], list[Ledger], T]
"""A generator that asks for trials, sees them, may ask for more, and returns what it found."""

_LARGE_WORK = 3e7  # pairs of rows to visit; less takes no longer than starting a process
_REPEATS = 64  # A change that alters one outcome in ten slips through so many with chance 0.001.


class PlanError(RunError):
    """A plug-in failed in a trial of `row`, which plan number `plan` asked for."""

    def __init__(self, message: str, plan: int, row: Row, trial: int) -> None:
        super().__init__(message)
        self.plan, self.row, self.trial = plan, row, trial


@dataclass(frozen=True)
class _Wanted:
    """A request, with the number of its plan and the names under which it is stored."""

    plan: int
    row: Row
    trials: int
    cell_key: str
    key: str
    bits: int

    @staticmethod
    def of(plan: int, row: Row, trials: int, before: list[_Wanted]) -> _Wanted:
        if before and before[0].row is row:  # Keys take a while to hash.
            return dataclasses.replace(before[0], trials=trials)
        of_cell = cell_key(row.cell)
        key = row_key(row, of_cell) + ("-trials" if row.per_trial else "")
        return _Wanted(plan, row, trials, of_cell, key, bits_of(row))

    def gaps(self, store: Store) -> list[tuple[int, int]]:
        return list(store.ledger(self.key, self.bits).gaps(self.trials))


@dataclass(frozen=True)
class _Task:
    """A chunk, and the request behind each of its rows."""

    chunk: Chunk
    wanted: Sequence[_Wanted]

    def part(self, start: int, stop: int) -> _Task:
        return _Task(dataclasses.replace(self.chunk, start=start, stop=stop), self.wanted)

    @property
    def trials(self) -> int:
        return self.chunk.stop - self.chunk.start


@dataclass
class Runner:
    """Serves plans from a store and a set of workers."""

    workers: Workers
    store: Store
    report: Callable[[int, int], None] = lambda planned, done: None
    """Is told how many more tests are planned, and how many more are done."""
    reuse: bool = False
    """Whether the plug-ins' trials of a finished run are used again."""
    remarks: set[str] = dataclasses.field(default_factory=set)
    """Sentences on why stored trials were passed over."""
    _admitted: set[str] = dataclasses.field(default_factory=set)
    _repeated: int = 0

    def follow[T](self, plans: Sequence[Plan[T]]) -> list[T]:
        """What each plan finds. They are served in rounds, so that a cell's rows share draws."""
        results: dict[int, T] = {}
        waiting: dict[int, list[_Wanted]] = {number: [] for number in range(len(plans))}
        while waiting:
            for number, wanted in list(waiting.items()):
                try:
                    while not any(want.gaps(self.store) for want in wanted):
                        ledgers = [self.store.use(w.key, w.bits, w.trials) for w in wanted]
                        asked = plans[number].send(ledgers) if wanted else next(plans[number])
                        wanted = [_Wanted.of(number, *request, wanted) for request in asked]
                    waiting[number] = wanted
                except StopIteration as end:
                    results[number] = end.value
                    del waiting[number]
            wanted = [want for each in waiting.values() for want in each]
            self._admit_plugins(wanted)
            self._compute(wanted, self.store)
        return [results[number] for number in range(len(plans))]

    def _admit_plugins(self, wanted: list[_Wanted]) -> None:
        """Decide, for each new row with a plug-in, whether its stored trials count."""
        stored = self.store.of_plugins
        new = {w.key: w for w in wanted if has_plugins(w.row) and w.key not in self._admitted}
        self._admitted.update(new)
        for key in new.keys() & stored.keys():
            if stored[key].is_finished and self.reuse:
                self.store.adopt(new.pop(key).key, stored[key])
            elif stored[key].is_finished:
                del stored[key]
                self.remarks.add(
                    "the plug-ins' trials were computed again, in case their data have changed. "
                    "--reuse keeps them."
                )
        cells = _by_cell(new.values())
        checks = [_Task(PluginCheck(tuple(w.row for w in cell), 0, 1), cell) for cell in cells]
        first_trials = {
            want.key: f"{outcome:x}"
            for task, progress in self._run(checks)
            for want, outcome in zip(task.wanted, progress.outcomes, strict=True)
        }
        interrupted = [want for want in new.values() if want.key in stored]
        is_alike = all(stored[w.key].first_trial == first_trials[w.key] for w in interrupted)
        if not (is_alike and self._stored_trials_repeat(interrupted)):
            stored.clear()
            self.remarks.add(
                "the interrupted run's plug-ins gave other results, so they began anew."
            )
        for key in new:
            self.store.adopt(key, stored.get(key) or PluginTrials(first_trials[key]))

    def _stored_trials_repeat(self, interrupted: list[_Wanted]) -> bool:
        """Whether some of the trials that an interrupted run stored come out the same again.

        It takes a tenth of each row's, and up to half until the run has repeated `_REPEATS`.
        """
        before = Store(None)
        again = Store(None)
        samples = []
        for want in interrupted:
            before.adopt(want.key, self.store.of_plugins[want.key])
            stored = sum(stop - start for start, stop, _ in self.store.of_plugins[want.key].parts)
            share = min(stored / 2, (_REPEATS - self._repeated) / len(interrupted))
            first_gap, _ = next(before.ledger(want.key, want.bits).gaps(2**62))
            trials = min(math.ceil(max(stored / 10, share)), first_gap)
            samples.append(dataclasses.replace(want, trials=trials))
        self._repeated += sum(want.trials for want in samples)
        while any(want.gaps(again) for want in samples):
            self._compute(samples, again)
        return all(
            before.ledger(w.key, w.bits).outcomes(w.trials).tobytes()
            == again.ledger(w.key, w.bits).outcomes(w.trials).tobytes()
            for w in samples
        )

    def _compute(self, wanted: list[_Wanted], store: Store) -> None:
        """Add to a store the trials that it lacks, until some request in each cell is served."""
        tasks = list(_missing(wanted, store))
        if tasks:
            self.report(sum(task.trials * len(task.wanted) for task in tasks), 0)
        for task, progress in self._run(tasks):
            found = list(zip(task.wanted, progress.outcomes, strict=True))
            for bits in {want.bits for want in task.wanted}:
                outcomes = {want.key: value for want, value in found if want.bits == bits}
                store.add(task.chunk.start, progress.stop, bits, outcomes)
            self.report(0, (progress.stop - task.chunk.start) * len(found))

    def _run(self, given: list[_Task]) -> Iterator[tuple[_Task, Progress]]:
        """Each part of the tasks as the workers finish it."""
        if not given:
            return
        rows = [(row, task.trials) for task in given for row in task.chunk.rows]
        work = sum(trials * (row.cell.size.n + row.cell.size.m + 100) ** 2 for row, trials in rows)
        self.workers.expect(max(memory.bytes_of_row(row) for row, _ in rows), work > _LARGE_WORK)
        tasks = deque(given)
        running: dict[int, _Task] = {}
        while tasks or running:
            capacity = self.workers.capacity()
            while tasks and len(running) < capacity:
                task = _fair_share(tasks, capacity - len(running))
                running[id(task.chunk)] = task
                self.workers.submit(task.chunk)
            try:
                answer = self.workers.answers.get(timeout=0.2)
            except queue.Empty:
                continue
            if not answer:
                continue
            task = running.pop(id(answer[0]))
            progress = answer[1]
            if isinstance(progress, TrialError):
                message, place, trial = progress.args
                raise PlanError(message, task.wanted[place].plan, task.wanted[place].row, trial)
            if isinstance(progress, BaseException):
                raise progress
            if progress.stop < task.chunk.stop:
                tasks.appendleft(task.part(progress.stop, task.chunk.stop))
            if progress.outcomes:
                yield task, progress


def _by_cell(wanted: Iterable[_Wanted]) -> list[list[_Wanted]]:
    """The requests of each cell, with only the first for any one row."""
    cells: dict[str, dict[str, _Wanted]] = {}
    for want in wanted:
        cells.setdefault(want.cell_key, {}).setdefault(want.key, want)
    return [list(cell.values()) for cell in cells.values()]


def _missing(wanted: list[_Wanted], store: Store) -> Iterator[_Task]:
    """For each cell, the ranges of trials that the same rows lack.

    They end where the first row is served, since its plan may then ask for more.
    """
    unserved = sorted((want for want in wanted if want.gaps(store)), key=lambda want: want.trials)
    for cell in _by_cell(unserved):
        gaps = [(want, gap) for want in cell for gap in want.gaps(store)]
        edges = {min(edge, cell[0].trials) for _, gap in gaps for edge in gap}
        for start, stop in pairwise(sorted(edges)):
            if lacking := [want for want, (low, high) in gaps if low <= start < high]:
                yield _Task(Chunk(tuple(want.row for want in lacking), start, stop), lacking)


def _fair_share(tasks: deque[_Task], free: int) -> _Task:
    """The next task or, where workers would be left idle, their share of it."""
    task = tasks.popleft()
    middle = task.chunk.start + math.ceil(task.trials / max(free - len(tasks), 1))
    if middle < task.chunk.stop:
        tasks.appendleft(task.part(middle, task.chunk.stop))
    return task.part(task.chunk.start, middle)
