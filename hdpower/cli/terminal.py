"""The process around a command: its streams, its signals and its exit."""

import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

_RESUMABLE = ("run", "solve")
_RESUME = " Finished trials are stored: repeat the command to resume."


def run(command: Callable[..., object]) -> None:
    """Run a command as the whole of this process."""
    _leave_ascii()
    resumes = any(word in _RESUMABLE for word in sys.argv[1:2])
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: PTH123, SIM115
        # Labels and formulas are Unicode, whatever the system's encoding for files.
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
        setattr(sys, name, _Unfailing(stream) if resumes else stream)
    logging.getLogger("hdpower").addHandler(_Messages())
    logging.getLogger("hdpower").setLevel(logging.INFO)
    logging.getLogger("tornado").setLevel(logging.CRITICAL)  # Dask's failures come as errors.
    _stop_on_signals(_RESUME if resumes else "")
    try:
        command(prog_name="hdpower")
    except SystemExit as stop:
        if stop.code and resumes:
            _exit_now(int(stop.code))
        raise
    finally:
        gc.freeze()  # Collecting all that numba imported would only delay the exit.


def _leave_ascii() -> None:
    """Where the locale allows only ASCII in the names of files, start again in UTF-8 mode."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        arguments = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, arguments, os.environ | {"PYTHONUTF8": "1"})


class _Messages(logging.Handler):
    """Prints log messages. One that only informs is printed once, though each worker sends it."""

    def __init__(self) -> None:
        super().__init__()
        self._notices: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from hdpower.api.progress import say

        if (text := self.format(record)) not in self._notices:
            say(text)
        if record.levelno == logging.INFO:
            self._notices.add(text)


def _stop_on_signals(advice: str) -> None:
    """End the process on Ctrl-C or SIGTERM, from a thread, as the main one may be deep in BLAS.

    That is safe at any moment: files are replaced whole, and workers end with their parent.
    """
    import socket

    listener, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach())
    stopping = threading.Lock()

    def stop(*_: object) -> None:
        if stopping.acquire(blocking=False):
            with contextlib.suppress(OSError):
                os.write(2, f"\nInterrupted.{advice}\n".encode())
            os._exit(130)

    def listen() -> None:
        while listener.recv(1)[0] not in (signal.SIGINT, signal.SIGTERM):
            pass
        stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    threading.Thread(target=listen, daemon=True).start()


def _exit_now(status: int) -> NoReturn:
    """Exit without shutting libraries down, since a trial's thread may still use them."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


class _Unfailing:
    """A stream that ignores errors, so that a study goes on when nobody reads its progress."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with contextlib.suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
