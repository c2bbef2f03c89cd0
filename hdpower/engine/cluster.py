"""The same chunks on a dask.distributed cluster, which itself reruns those that a worker loses."""

import logging
import math
import queue
import threading
import time
from typing import Any

from threadpoolctl import threadpool_limits

from hdpower.engine.chunk import Chunk, Progress, TrialError, compute
from hdpower.engine.seeds import engine_fingerprint
from hdpower.engine.workers import Workers, repeated_deaths, seconds_for
from hdpower.errors import InputError, RunError

_SECONDS = 0.5
_CONNECT_SECONDS = 10
_log = logging.getLogger("hdpower")


class ClusterWorkers(Workers):
    def __init__(self, address: str) -> None:
        super().__init__()
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "--scheduler needs Dask. Install hdpower with its extra: hdpower[cluster]."
            ) from None
        # Its failures reach the user as errors, so its own tracebacks would only repeat them.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise InputError(f"{address!r} is not a scheduler's address: {error}") from None
        except OSError:
            raise RunError(f"no Dask scheduler answers at {address}.") from None
        self._address = address
        self._futures: set[Any] = set()  # Dask cancels a future that nothing refers to.
        self._threads: int | None = None
        self._counted = -math.inf
        self._finished: queue.SimpleQueue[tuple[Chunk, Any] | None] = queue.SimpleQueue()
        # Python waits at exit for Dask's own callback thread, so nothing there may block.
        threading.Thread(target=self._collect, daemon=True).start()

    def room(self) -> float:
        limits = self._ask(self._client.run_on_scheduler, _memory_limits)
        return float(max((limit or math.inf for limit in limits), default=math.inf))

    def expect(self, needed: float, is_large: bool) -> None:
        return

    def capacity(self) -> int:
        if time.monotonic() > self._counted + 1:
            threads = sum(self._ask(self._client.nthreads).values())
            if not threads and self._threads != 0:
                _log.warning("Waiting for workers to join %s.", self._address)
            self._threads, self._counted = threads, time.monotonic()
        return 2 * (self._threads or 0)  # One chunk runs while the next is on its way.

    def submit(self, chunk: Chunk) -> None:
        task = _compute_checked, chunk, seconds_for(chunk, _SECONDS), engine_fingerprint()
        future = self._ask(self._client.submit, *task, pure=False)
        self._futures.add(future)
        future.add_done_callback(lambda _: self._finished.put((chunk, future)))

    def close(self) -> None:
        self._finished.put(None)
        self._client.close()

    def _collect(self) -> None:
        from distributed import KilledWorker

        for chunk, future in iter(self._finished.get, None):
            try:
                self.answers.put((chunk, future.result()))
            except KilledWorker:
                self.answers.put((chunk, repeated_deaths(chunk)))
            except BaseException as error:
                self.answers.put((chunk, self._failure(error)))
            self._futures.discard(future)

    def _ask(self, call: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return call(*arguments, **options)
        except Exception as error:
            raise self._failure(error) from None

    def _failure(self, error: BaseException) -> RunError:
        if isinstance(error, RunError):
            return error
        if self._client.status != "running" or isinstance(error, OSError):
            return RunError(f"lost the Dask scheduler at {self._address}.")
        return RunError(f"the cluster at {self._address} failed. {type(error).__name__}: {error}")


def _memory_limits(dask_scheduler: Any) -> list[int | None]:
    return [worker.memory_limit for worker in dask_scheduler.workers.values()]


def _compute_checked(chunk: Chunk, seconds: float, fingerprint: str) -> Progress | TrialError:
    if fingerprint != engine_fingerprint():
        raise RunError(
            "a worker's hdpower or numpy draws other numbers than this one's. "
            "Install the same versions everywhere."
        )
    try:
        with threadpool_limits(1):
            return compute(chunk, seconds)
    except TrialError as error:
        return TrialError(*error.args)  # Its cause may be of a class that only the plug-in has.
