"""A worker process that computes chunks, and dies with its parent.

A pool from a library would fail all of its tasks when one worker dies, print tracebacks on
Ctrl-C and outlive a killed parent. One pipe each way has none of those faults.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import traceback
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.engine.chunk import Chunk, Progress, compute

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerDied(Exception):
    """The process ended without an answer."""


class Process:
    """The parent's handle on a worker."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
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
            return pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.kill()
            for pipe in (self._requests, self._answers):
                with contextlib.suppress(OSError):
                    pipe.close()
            raise WorkerDied(f"exit status {self._child.returncode}") from None

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a plug-in prints must not pass for an answer.
    requests: queue.SimpleQueue[tuple[Chunk, float] | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    with contextlib.suppress(OSError):  # A chunk will meet it again, and report it.
        compiled.sums.mean_and_norm(np.zeros(1))  # Numba starts up before any work is accepted.
    while True:
        request = requests.get()
        try:
            answer: Any = request and compute(*request)
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer = error
        sys.stdout.flush()
        try:
            pickle.dump(answer, answers)
            answers.flush()
        except BrokenPipeError:
            os._exit(0)


def _listen(requests: queue.SimpleQueue[tuple[Chunk, float] | None]) -> None:
    """The pipe closes when the parent dies, by whatever means, and that ends any trial."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
