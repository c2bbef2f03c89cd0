"""Run chunks on a dask.distributed cluster, which itself reruns those that a worker loses."""

import logging
import math
import queue
import threading
import time
import warnings
from typing import Any

from hdpower.engine import memory
from hdpower.engine.chunk import Chunk, Progress, compute, has_plugins
from hdpower.engine.process import Process, WorkerDied
from hdpower.engine.seeds import engine_fingerprint
from hdpower.engine.workers import Workers, repeated_deaths, seconds_for, thread_pools
from hdpower.errors import InputError, RunError

_SECONDS = 0.5
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 10
_ATTEMPTS = 4
_USABLE = 0.8  # Dask pauses a worker at this share of its memory limit, and soon after kills it.
_SAME_VERSIONS = "Install the same versions everywhere."
_log = logging.getLogger("hdpower")
_thread = threading.local()


class ClusterWorkers(Workers):
    """The workers of the Dask scheduler at an address."""

    def __init__(self, address: str) -> None:
        super().__init__()
        self._address = address
        self._client = _connect(address)
        self._mismatch = ""
        self._needed = 0.0
        self._futures: set[Any] = set()  # Dask cancels a future that nothing refers to.
        self._threads: dict[str, int] | None = None
        self._counted = -math.inf
        self._finished: queue.SimpleQueue[tuple[Chunk, Any] | None] = queue.SimpleQueue()
        # Python waits at exit for Dask's own callback thread, so nothing there may block.
        threading.Thread(target=self._collect, daemon=True).start()
        self._compare_versions()

    def room(self) -> float:
        limits = self._ask(self._client.run_on_scheduler, _memory_limits)
        return min(map(_usable, limits), default=math.inf)

    def expect(self, needed: float, is_large: bool) -> None:
        self._needed = needed

    def capacity(self) -> int:
        if time.monotonic() > self._counted + 1:
            threads = self._ask(self._client.nthreads)
            if threads != self._threads:
                self._compare_versions()
                if not threads:
                    _log.warning("Waiting for workers to join %s.", self._address)
            self._threads = threads
            self._counted = time.monotonic()
        return 2 * sum((self._threads or {}).values())  # One chunk runs, the next is on its way.

    def submit(self, chunk: Chunk) -> None:
        task = self._client.id, chunk, engine_fingerprint(), self._needed
        future = self._ask(self._client.submit, _compute_checked, *task, pure=False)
        self._futures.add(future)
        future.add_done_callback(lambda _: self._finished.put((chunk, future)))

    def close(self) -> None:
        self._finished.put(None)
        self._client.close()

    def _compare_versions(self) -> None:
        """Note any difference, to explain a later failure. Dask often works across versions."""
        found = self._ask(self._client.get_versions)
        here = _versions(found["client"])
        others = [("a worker", worker) for worker in found["workers"].values()]
        for name, other in [*others, ("the scheduler", found["scheduler"])]:
            if (there := _versions(other)) != here:
                self._mismatch = f"{name} has {there}, and this machine {here}. {_SAME_VERSIONS}"

    def _collect(self) -> None:
        from distributed import KilledWorker

        for chunk, future in iter(self._finished.get, None):
            try:
                self.answers.put((chunk, future.result()))
            except BaseException as error:
                has_died = isinstance(error, KilledWorker) and not self._mismatch
                self.answers.put(
                    (chunk, repeated_deaths(chunk) if has_died else self._failure(error))
                )
            self._futures.discard(future)

    def _ask(self, call: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return call(*arguments, **options)
        except Exception as error:
            raise self._failure(error) from None

    def _failure(self, error: BaseException) -> InputError | RunError:
        if isinstance(error, InputError | RunError):
            return error
        if self._mismatch:
            return RunError(f"the cluster at {self._address} failed: {self._mismatch}")
        if self._client.status != "running" or isinstance(error, OSError):
            return RunError(f"lost the Dask scheduler at {self._address}.")
        advice = f". {_SAME_VERSIONS}" if isinstance(error, ImportError) else ""
        cause = f"{type(error).__name__}: {error}{advice}"
        return RunError(f"the cluster at {self._address} failed. {cause}")


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install hdpower with its extra: hdpower[cluster]."
        ) from None
    # Its failures reach the user as errors, so its own tracebacks would only repeat them.
    for name in ("distributed.client", "distributed.batched"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        distributed.comm.resolve_address(address)
    except (ValueError, TypeError, OSError) as error:
        raise InputError(f"{address!r} is not a scheduler's address: {error}") from None
    try:
        with warnings.catch_warnings(
            action="ignore", category=distributed.versions.VersionMismatchWarning
        ):
            return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise RunError(f"no Dask scheduler answers at {address}.") from None
    except Exception as error:
        raise RunError(
            f"cannot talk to the scheduler at {address} ({error}). It probably runs another "
            f"version of Dask than this machine's {distributed.__version__}. {_SAME_VERSIONS}"
        ) from None


def _versions(found: dict[str, Any]) -> str:
    packages = found.get("packages", {})
    python = ".".join(str(packages.get("python")).split(".")[:2])
    return f"Dask {packages.get('distributed')} on Python {python}"


def _usable(limit: int | None) -> float:
    return _USABLE * limit if limit else math.inf


def _refuse_crowding(needed: float, limit: int | None, threads: int, processes: int) -> None:
    """Raise an InputError unless a chunk on each of a worker's threads fits in its limit."""
    total = threads * needed - (threads - processes) * memory.PROCESS_BYTES
    if total > _usable(limit):
        each, advice = (f" for {threads} threads", "--nthreads 1 or ") if threads > 1 else ("", "")
        raise InputError(
            f"a Dask worker needs about {memory.in_words(total)} of memory{each}, and can use "
            f"{memory.in_words(_usable(limit))}. Start the workers with {advice}a higher "
            "--memory-limit."
        )


def _memory_limits(dask_scheduler: Any) -> list[int | None]:
    return [worker.memory_limit for worker in dask_scheduler.workers.values()]


def _compute_checked(
    run: str, chunk: Chunk, fingerprint: str, needed: float
) -> Progress | BaseException:
    """Compute a chunk on a worker, which first checks itself, since it may have just joined."""
    from distributed import get_worker

    if fingerprint != engine_fingerprint():
        raise RunError(f"a worker's hdpower or numpy draws other numbers. {_SAME_VERSIONS}")
    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    threads = worker.state.nthreads
    if any(map(has_plugins, chunk.rows)):
        _refuse_crowding(needed, limit, threads, processes=threads)
        return _compute_in_own_process(run, chunk)
    _refuse_crowding(needed, limit, threads, processes=1)
    with thread_pools().limit(limits=1):
        return compute(chunk, seconds_for(chunk, _SECONDS))


def _compute_in_own_process(run: str, chunk: Chunk) -> Progress | BaseException:
    """Compute a chunk in a process that serves only this thread and this run.

    The worker's other threads, Dask's own among them, draw from the global random generators too,
    and would change a plug-in's numbers.
    """
    for _ in range(_ATTEMPTS):
        if getattr(_thread, "run", None) != run:
            if hasattr(_thread, "process"):
                _thread.process.close()
            _thread.process = Process(_IDLE_SECONDS)
            _thread.run = run
        try:
            answer: Progress | BaseException = _thread.process.compute(
                chunk, seconds_for(chunk, _SECONDS)
            )
            return answer
        except WorkerDied:
            _thread.run = None
    return repeated_deaths(chunk)
