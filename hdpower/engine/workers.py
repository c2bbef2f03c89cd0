"""Workers that compute chunks in the background, and those of this machine."""

import ctypes
import functools
import logging
import queue
import sys
import threading
import time
from abc import ABC, abstractmethod
from typing import Self

from threadpoolctl import ThreadpoolController

from hdpower.engine import machine, memory
from hdpower.engine.chunk import Chunk, Progress, has_plugins
from hdpower.engine.first_trials import work
from hdpower.engine.process import Process, WorkerDied
from hdpower.errors import RunError

type Answer = tuple[Chunk, Progress | BaseException]

MOST_DEATHS = 5
_SECONDS = 0.15  # The most work that a crash loses, and the longest that a core waits at the end.
_PATIENCE = 0.8  # Work that looked small but lasts this long gets its processes after all.
_log = logging.getLogger("hdpower")


def seconds_for(chunk: Chunk, least: float) -> float:
    """How long a worker should spend on a chunk, to repay sending its data."""
    return least + chunk.rows[0].cell.family.shipped_bytes() / 3e7


def thread_pools() -> ThreadpoolController:
    """The thread pools of libraries such as BLAS, which are sought again only after an import."""
    return _thread_pools(len(sys.modules))


@functools.lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    return ThreadpoolController()


def repeated_deaths(chunk: Chunk | None) -> RunError:
    """The error for workers that keep dying, last on this chunk."""
    where = ""
    if chunk:
        tests = ", ".join(dict.fromkeys(row.test.name for row in chunk.rows))
        where = f", last with {tests} on {chunk.rows[0].cell}"
    return RunError(
        f"worker processes died too often{where}. "
        "They may be out of memory (try fewer of them), or a plug-in may crash Python."
    )


class Workers(ABC):
    """What the runner asks of a laptop and of a cluster alike."""

    def __init__(self) -> None:
        self.answers: queue.SimpleQueue[Answer | None] = queue.SimpleQueue()
        """Each chunk comes back once. None only says that the capacity has changed."""

    @abstractmethod
    def room(self) -> float:
        """The most memory that one worker can have."""

    @abstractmethod
    def expect(self, needed: float, is_large: bool) -> None:
        """Prepare for work that needs this much memory in each worker."""

    @abstractmethod
    def capacity(self) -> int:
        """How many chunks may be out at once."""

    @abstractmethod
    def submit(self, chunk: Chunk) -> None:
        """Start on a chunk."""

    @abstractmethod
    def close(self) -> None:
        """Stop all work at once."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class LocalWorkers(Workers):
    """The cores of this machine: a thread of this process, and further processes as needed.

    With `isolate`, no trial runs in this process, which a plug-in might crash or hold up.
    """

    def __init__(self, jobs: int, isolate: bool) -> None:
        super().__init__()
        self._jobs = self._allowed = jobs
        self._room = machine.room()
        self._since = time.monotonic()
        self._todo: queue.SimpleQueue[Chunk | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._processes: list[Process] = []
        self._started = self._ready = self._deaths = 0
        self._lost: Chunk | None = None
        self._closed = self._is_large = False
        self._limits = thread_pools().limit(limits=1)
        self._is_isolated = isolate
        self._plugin_thread: int | None = None
        if not self._is_isolated:
            self._started = self._ready = 1
            # In a thread, since compiled loops cannot hear Ctrl-C.
            threading.Thread(target=self._work_here, daemon=True).start()

    def room(self) -> float:
        return self._room

    def expect(self, needed: float, is_large: bool) -> None:
        allowed = max(1, min(self._jobs, int(self._room // needed)))
        if allowed < self._allowed:
            each = memory.in_words(needed)
            _log.warning("Using %d of %d workers, as each needs %s.", allowed, self._jobs, each)
        self._allowed = allowed
        self._is_large = is_large

    def capacity(self) -> int:
        is_large = self._is_large or self._is_isolated or time.monotonic() > self._since + _PATIENCE
        while self._started < (self._allowed if is_large else 1):
            self._started += 1
            threading.Thread(target=self._work_elsewhere, daemon=True).start()
        if self._deaths > MOST_DEATHS:
            raise repeated_deaths(self._lost)
        return min(self._ready, self._allowed)

    def submit(self, chunk: Chunk) -> None:
        self._todo.put(chunk)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for _ in range(self._started):
            self._todo.put(None)
        for process in self._processes:
            process.kill()
        self._limits.restore_original_limits()
        if self._plugin_thread:
            threading.Timer(_PATIENCE, self._interrupt).start()

    def _interrupt(self) -> None:
        """Stop a plug-in that has not returned, which would keep all later ones waiting."""
        if thread := self._plugin_thread:
            stop = ctypes.py_object(KeyboardInterrupt)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), stop)

    def _work_here(self) -> None:
        while (chunk := self._todo.get()) and not self._closed:
            answer: Progress | BaseException
            try:
                if any(map(has_plugins, chunk.rows)):
                    self._plugin_thread = threading.get_ident()
                answer = work(chunk, _SECONDS)
            except BaseException as error:
                answer = error
            self._plugin_thread = None
            self.answers.put((chunk, answer))

    def _work_elsewhere(self) -> None:
        while not self._closed and self._deaths <= MOST_DEATHS:
            try:
                self._feed_one_process()
            except (WorkerDied, OSError) as cause:
                with self._lock:
                    self._deaths += 1
                if not self._closed and self._deaths <= MOST_DEATHS:
                    _log.warning("A worker died (%s). Its trials are run again.", cause)

    def _feed_one_process(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._processes.append(process := Process())
        process.wait_until_ready()
        self._count_ready(1)
        while chunk := self._todo.get():
            try:
                self.answers.put((chunk, process.compute(chunk, seconds_for(chunk, _SECONDS))))
            except WorkerDied:
                self._lost = chunk
                self._count_ready(-1)
                self.answers.put((chunk, Progress(chunk.start, ())))
                raise
        process.wait_until_ready()  # It fails once the process is killed, which closes the pipes.

    def _count_ready(self, change: int) -> None:
        with self._lock:
            self._ready += change
        self.answers.put(None)
