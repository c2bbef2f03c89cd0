"""Short vectors for numba, so that a loop can keep its sums in registers.

Numba vectorises simple loops by itself, but not register tiles. These few operations give it
LLVM's portable vector type, which LLVM maps to whatever the processor has. Vectors support
`+`, `-`, `*` and `abs`. Offsets count elements of the flattened array and are not checked.

Numba's cache does not notice edits to this file: run `make clean` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, overload, register_model

from hdpower.arrays import AnyArray

REGISTER_BYTES = 64 if binding.get_host_cpu_features().get("avx512f") else 32
_INT32 = ir.IntType(32)
_FLAGS = ("contract",)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> AnyArray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.dtype(dtype).itemsize)
    for length in shape:
        size *= length
    raw = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % 64)


class Vector(types.Type):  # type: ignore[misc]
    """`size` bytes of floats."""

    def __init__(self, dtype: Any, size: int) -> None:
        self.dtype, self.count = dtype, 8 * size // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return numba_intrinsic(prefer_literal=True)(definition)  # type: ignore[no-any-return]


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), context.get_value_type(to).as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(lanes))


@_intrinsic
def load(_: Any, array: Any, offset: Any, size: Any) -> Any:
    """The `size` bytes of `array` that start at element `offset`."""
    vector = Vector(array.dtype, size.literal_value)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], vector), align=1)

    return vector(array, types.intp, size), emit


@_intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` into `array` from element `offset` on."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], vector), align=1)

    return types.void(array, types.intp, vector), emit


@_intrinsic
def splat(_: Any, value: Any, size: Any) -> Any:
    """`size` bytes of copies of `value`."""
    vector = Vector(value, size.literal_value)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        empty = context.get_value_type(vector)(ir.Undefined)
        first = builder.insert_element(empty, args[0], _INT32(0))
        return _shuffle(builder, first, empty, [0] * vector.count)

    return vector(value, size), emit


@_intrinsic
def choose(_: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
    """Lane k of `if_set` where bit k of `bits` is set, and of `if_clear` elsewhere."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        low = builder.trunc(args[0], ir.IntType(if_set.count))
        mask = builder.bitcast(low, ir.VectorType(ir.IntType(1), if_set.count))
        return builder.select(mask, args[1], args[2])

    return if_set(types.uint64, if_set, if_clear), emit


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, added in pairs."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        value, count = args[0], vector.count
        while count := count // 2:
            halves = (list(range(count)), list(range(count, 2 * count)))
            value = builder.fadd(*(_shuffle(builder, value, value, half) for half in halves))
        return builder.extract_element(value, _INT32(0))

    return vector.dtype(vector), emit


@_intrinsic
def gather_tile(_: Any, array: Any, offset: Any, rows: Any, first: Any) -> Any:
    """A square tile as a tuple of registers: those at `offset + rows[first + k]`."""
    vector = Vector(array.dtype, REGISTER_BYTES)
    tile = types.UniTuple(vector, vector.count)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        loaded = []
        for k in range(vector.count):
            index = builder.add(args[3], args[3].type(k))
            row = builder.load(_address(context, builder, rows, args[2], index, rows.dtype))
            start = builder.add(args[1], builder.zext(row, args[1].type))
            address = _address(context, builder, array, args[0], start, vector)
            loaded.append(builder.load(address, align=1))
        return context.make_tuple(builder, tile, loaded)

    return tile(array, types.intp, rows, types.intp), emit


@_intrinsic
def transposed_products(_: Any, left: Any, right: Any) -> Any:
    """The vector whose lane k is Σ_r left[r][k] · right[k][r], for two square tiles."""
    count = left.count

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        lefts, rights = (cgutils.unpack_tuple(builder, tile) for tile in args)
        # A transpose swaps each bit of the row number with that bit of the lane number.
        for bit in (1 << power for power in range(count.bit_length() - 1)):
            clear = [count + (k ^ bit) if k & bit else k for k in range(count)]
            set_ = [count + k if k & bit else k ^ bit for k in range(count)]
            for row in (row for row in range(count) if not row & bit):
                pair = rights[row], rights[row | bit]
                rights[row] = _shuffle(builder, *pair, clear)
                rights[row | bit] = _shuffle(builder, *pair, set_)
        sums = [builder.fmul(a, b, flags=_FLAGS) for a, b in zip(lefts, rights, strict=True)]
        for k in range(2, count):  # Two chains keep both multiply-add units busy.
            sums[k % 2] = builder.fadd(sums[k % 2], sums[k], flags=_FLAGS)
        return builder.fadd(sums[0], sums[1])

    return left.dtype(left, right), emit


@_intrinsic
def _absolute(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        name = f"llvm.fabs.v{vector.count}f{vector.dtype.bitwidth}"
        signature = ir.FunctionType(args[0].type, [args[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)

    return vector(vector), emit


def _define(function: Callable[..., Any], instruction: str) -> None:
    @_intrinsic
    def lanewise(_: Any, left: Any, right: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=_FLAGS)

        return left(left, right), emit

    overload(function)(
        lambda a, b: (lambda a, b: lanewise(a, b)) if isinstance(a, Vector) and a == b else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
overload(abs)(lambda a: (lambda a: _absolute(a)) if isinstance(a, Vector) else None)
