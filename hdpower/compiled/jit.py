"""How loops are compiled: `jit` for those that Python calls, and `inlined` for their parts.

Numba's cache watches a function's own file but not the files of what it calls, and processes that
save two versions of one function at once can mix them up. So every version is cached under a name
of its own: a digest of this folder's source, numba's release, the processor and the argument types.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import types
from collections.abc import Callable, Hashable
from importlib import resources
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.extending import register_jitable

from hdpower.compiled import simd

# Sums may be reordered, which every error bound allows for.
_OPTIONS = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy"}
_SOURCE = b"".join(
    file.read_bytes()
    for file in sorted(resources.files("hdpower.compiled").iterdir(), key=str)
    if file.name.endswith(".py")
)


def jit[Function: Callable[..., object]](function: Function) -> Function:
    """A loop that Python calls. It is compiled on first use, and runs without the GIL."""
    versions: dict[Hashable, Callable[..., object]] = {}

    @functools.wraps(function)
    def loop(*arguments: object) -> object:
        kinds = _kinds(arguments)
        if kinds not in versions:
            versions[kinds] = _compiled(function, tuple(map(numba.typeof, arguments)))
        return versions[kinds](*arguments)

    return cast(Function, loop)


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """A part of a loop. It is compiled into its caller, so that vectors stay in registers."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def _kinds(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """A key that tells numba's types apart, and is quicker to find than they are."""
    return tuple(
        [
            (value.dtype, value.ndim, value.flags.num)
            if isinstance(value, np.ndarray)
            else _kinds(value)
            if isinstance(value, tuple)
            else type(value)
            for value in values
        ]
    )


@functools.cache
def _compiled(function: Any, signature: tuple[Any, ...]) -> Callable[..., object]:
    """The function's machine code for one signature, from the cache if it is there."""
    target = simd.PROCESSOR, simd.REGISTER_BYTES
    settings = numba.__version__, numba.config.OPT, numba.config.BOUNDSCHECK
    digest = hashlib.sha256(_SOURCE + repr((signature, target, settings)).encode()).hexdigest()[:16]
    version = types.FunctionType(function.__code__, function.__globals__)
    version.__qualname__ = f"{function.__qualname__}_{digest}"
    # Vector loops cannot run as Python, so NUMBA_DISABLE_JIT is left to the user's own functions.
    was_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
    try:
        return _load_or_compile(version, signature)
    finally:
        numba.config.DISABLE_JIT = was_disabled


def _load_or_compile(function: Any, signature: tuple[Any, ...]) -> Callable[..., object]:
    try:
        loop = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable, so each process compiles.
        loop = numba.njit(nogil=True, **_OPTIONS)(function)
    if not any(Path(loop.stats.cache_path or "").glob(f"*{function.__qualname__}*")):
        _say_that_it_compiles()
    with contextlib.suppress(OSError):  # On a full disk, the next process compiles again.
        try:
            loop.compile(signature)
        except EOFError, pickle.UnpicklingError:  # A file was cut short.
            loop.recompile()
            loop.compile(signature)
    return cast(Callable[..., object], loop)


@functools.cache
def _say_that_it_compiles() -> None:
    logging.getLogger(__name__).info("Compiling for this machine, once for each kind of test.")
