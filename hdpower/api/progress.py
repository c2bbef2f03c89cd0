"""The bar that shows how far a study has come."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

_bars: list[Any] = []


@contextlib.contextmanager
def progress_bar(name: str, shown: bool) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, which appears only if there is something to compute."""
    bar: Any = None

    def report(planned: int, done: int) -> None:
        nonlocal bar
        if bar is not None:
            bar.total += planned
            bar.update(done)
        elif shown:
            _bars.append(bar := _new_bar(name, planned))

    try:
        yield report
    finally:
        if bar is not None:
            _bars.remove(bar)
            bar.close()


def say(text: str) -> None:
    """Write a line on standard error, above the bar if there is one."""
    write = _bars[-1].write if _bars else print
    write(text, file=sys.stderr)


def _new_bar(name: str, total: int) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        """A class of its own, so that the caller's bars keep their lock."""

    Bar.set_lock(threading.RLock())  # The default is a semaphore, which Ctrl-C would leak.
    interval = 0.2 if sys.stderr.isatty() else 10
    return Bar(desc=name, total=total, unit=" tests", mininterval=interval)
