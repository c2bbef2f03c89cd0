"""Write a file whole, or not at all."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from hdpower.errors import RunError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a RunError that names the file and the cause."""
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror or error}.") from None


@contextlib.contextmanager
def temporary_beside(path: Path) -> Iterator[Path]:
    """An unused hidden name beside `path`. Any file of that name is removed afterwards."""
    temporary = path.with_name(f".{path.stem}-{os.urandom(6).hex()}{path.suffix}")
    try:
        with writing(path):
            yield temporary
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, which takes the place of `path` once it is written.

    A file whose content would not change is left alone, so that make sees nothing new.
    """
    with temporary_beside(path) as temporary:
        yield temporary
        if not _is_copy(path, temporary):
            _flush(temporary)
            temporary.replace(path)


def claim(path: Path, source: Path) -> bool:
    """Put a finished file at `path`, unless that holds other content. Return whether it is there.

    Linking fails where the name is taken, so only one of several processes succeeds. Unlike a
    lock, that also holds on a cluster's file system.
    """
    _flush(source)
    try:
        path.hardlink_to(source)
    except FileExistsError:
        return _is_copy(path, source)
    except OSError:  # The file system has no links, as on a memory stick or a cloud drive.
        if path.exists():
            return _is_copy(path, source)
        source.rename(path)
    return True


def make_ignored_folder(folder: Path) -> None:
    """Make a folder that git ignores."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")


def _is_copy(path: Path, source: Path) -> bool:
    try:
        return path.read_bytes() == source.read_bytes()
    except FileNotFoundError:
        return False


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
