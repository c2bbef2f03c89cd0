"""The one way in which loops are compiled.

Left to itself, numba wraps every function for Python and for C, optimises it and makes its machine
code, and then optimises it and makes its code again inside each caller. Here functions are only
translated, into parts. What Python calls is put together from its parts and optimised once.
"""

import contextlib
import copy
import functools
import gc
import logging
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from numba.core import codegen, compiler, config, environment, registry, types
from numba.core.runtime import rtsys

from hdpower.compiled.cache import Cache

Function = TypeVar("Function", bound=Callable[..., object])

_OPTIONS = {
    "nopython": True,
    "fastmath": {"contract", "reassoc"},
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def jit[Function: Callable[..., object]](function: Function) -> Function:
    """Compile on first use. Sums may be reordered, which every error bound allows for."""
    return cast(Function, _Loop(function, compiler.Compiler))


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """A part of a loop. It is compiled into its caller, so that vectors stay in registers."""
    return cast(Function, _Loop(function, _Inliner))


class _Loop(registry.CPUDispatcher):  # type: ignore[misc]
    """Python calls its machine code, without the GIL. Other loops take it as a part."""

    def __init__(self, function: Callable[..., object], pipeline: Any) -> None:
        super().__init__(function, targetoptions=_OPTIONS)
        self._parts = registry.CPUDispatcher(
            function, targetoptions=_OPTIONS, pipeline_class=pipeline
        )
        self._compiler.compile = self._assemble
        with contextlib.suppress(RuntimeError):  # With no writable folder, each process compiles.
            self._cache = Cache(function)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._parts)

    def compile(self, signature: Any) -> Any:
        if not isinstance(self._cache, Cache):
            return super().compile(signature)
        with self._cache.turn(signature, self.targetctx):
            return super().compile(signature)

    def _assemble(self, arguments: tuple[Any, ...], _: None) -> Any:
        _say_that_it_compiles()
        with _only_translating(self.targetctx):
            self._parts.compile(arguments)
            part = self._parts.overloads[arguments]
            context, described = part.target_context, copy.copy(part.fndesc)
            described.env_name += "whole"  # The wrapper's constants, which callers do not save.
            constants = environment.Environment.from_fndesc(described)
            whole = _Whole(context.codegen(), self.__name__)
            whole.enable_object_caching()
            whole.add_linking_library(part.library)
            whole.add_linking_library(rtsys.library)
            with context.push_code_library(whole):
                context.create_cpython_wrapper(whole, described, constants, None, release_gil=True)
        entry_point = context.get_executable(whole, described, constants)
        context.insert_user_function(entry_point, described, [whole])
        return part._replace(
            library=whole,
            entry_point=entry_point,
            fndesc=described,
            environment=constants,
            metadata={},
        )


class _Whole(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that is optimised as a module, without a pass over each function first."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout


class _Part(_Whole):
    """LLVM code that is only ever linked into other code."""

    def add_linking_library(self, library: Any) -> None:
        if library is not rtsys.library:  # Once, in the whole, is enough.
            super().add_linking_library(library)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _InlinedPart(_Part):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("alwaysinline")
        super().add_ir_module(module)


class _Inliner(compiler.Compiler):  # type: ignore[misc]
    """Leaves inlining to LLVM, which is quicker at it than numba's `inline` or `forceinline`."""

    def compile_extra(self, function: Callable[..., object]) -> Any:
        self.state.library = _InlinedPart(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


@contextlib.contextmanager
def _only_translating(context: Any) -> Iterator[None]:
    """Whatever numba compiles here is a part. Its lock keeps other threads out meanwhile.

    Vector loops cannot run as Python, so NUMBA_DISABLE_JIT is left to the user's own functions.
    """
    was_collecting, was_disabled = gc.isenabled(), config.DISABLE_JIT
    generator = context.codegen()
    gc.disable()  # Numba makes millions of objects, and frees few.
    config.DISABLE_JIT = 0
    context.refresh()
    generator._library_class, generator.set_env = _Part, lambda *_: None
    try:
        yield
    finally:
        del generator._library_class, generator.set_env
        config.DISABLE_JIT = was_disabled
        if was_collecting:
            gc.enable()


@functools.cache
def _say_that_it_compiles() -> None:
    logging.getLogger(__name__).info("Compiling for this machine, once for each kind of test.")
