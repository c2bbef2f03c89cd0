"""A worker process that computes chunks, and dies with its parent.

A pool from a library would fail all of its tasks when one worker dies, print tracebacks on
Ctrl-C and outlive a killed parent. One pipe each way has none of those faults.
"""

import contextlib
import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from dataclasses import dataclass
from typing import IO, Any, NoReturn

from hdpower import compiled
from hdpower.engine.chunk import Chunk, Progress
from hdpower.engine.first_trials import work

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerDied(Exception):
    """The process ended without an answer."""


@dataclass(frozen=True)
class _Notice:
    """What a worker has to say ahead of its answer: that it is compiling."""

    text: str


class Process:
    """The parent's handle on a worker, which ends by itself if it is idle for `idle` seconds."""

    def __init__(self, idle: float | None = None) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({idle})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C goes to the parent alone.
        )
        assert self._child.stdin and self._child.stdout
        self._requests, self._answers = self._child.stdin, self._child.stdout

    def wait_until_ready(self) -> None:
        self._ask(None)

    def compute(self, chunk: Chunk, seconds: float) -> Progress | BaseException:
        answer: Progress | BaseException = self._ask((chunk, seconds))
        return answer

    def _ask(self, request: tuple[Chunk, float] | None) -> Any:
        try:
            pickle.dump(request, self._requests)
            self._requests.flush()
            while isinstance(answer := pickle.load(self._answers), _Notice):
                logging.getLogger(compiled.__name__).info(answer.text)
            return answer
        except OSError, EOFError, pickle.UnpicklingError:
            self.close()
            raise WorkerDied(f"exit status {self._child.returncode}") from None

    def close(self) -> None:
        self.kill()
        for pipe in (self._requests, self._answers):
            with contextlib.suppress(OSError):
                pipe.close()

    def kill(self) -> None:
        if self._child.returncode is None:
            _end_group(self._child.pid)
        self._child.kill()
        self._child.wait()


class _Notices(logging.Handler):
    def __init__(self, answers: IO[bytes]) -> None:
        super().__init__()
        self._answers = answers

    def emit(self, record: logging.LogRecord) -> None:
        _send(_Notice(record.getMessage()), self._answers)


def serve(idle: float | None) -> None:
    """Answer requests, as a worker.

    The pipes leave the standard streams, where a plug-in would print into the answers or wait on
    the requests. On Windows, a thread that reads standard input also blocks the loading of BLAS.
    """
    pipe, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    log = logging.getLogger(compiled.__name__)
    log.setLevel(logging.INFO)
    log.addHandler(_Notices(answers))
    requests: queue.SimpleQueue[tuple[Chunk, float] | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, requests), daemon=True).start()
    compiled.sums  # noqa: B018 (numba is imported before any work is accepted)
    while True:
        try:
            request = requests.get(timeout=idle)
        except queue.Empty:
            _exit()
        try:
            answer: Any = request and work(*request)
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer = error
        sys.stdout.flush()
        _send(answer, answers)


def _send(answer: object, answers: IO[bytes]) -> None:
    try:
        pickle.dump(answer, answers)
        answers.flush()
    except BrokenPipeError:
        _exit()


def _listen(pipe: IO[bytes], requests: queue.SimpleQueue[tuple[Chunk, float] | None]) -> None:
    """Pass on requests. The pipe closes when the parent dies, and that ends any trial."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        _exit()


def _exit() -> NoReturn:
    _end_group(os.getpid())
    os._exit(0)


def _end_group(worker: int) -> None:
    """End any processes that a plug-in started in a worker."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(worker, signal.SIGTERM)
