"""Short vectors for numba, so that a loop can keep its sums in registers.

Numba vectorises simple loops by itself, but not register tiles. These few operations give it
LLVM's portable vector type, which LLVM maps to whatever the processor has. Offsets count
elements of the flattened array and are not checked.

Vectors of floats support `+`, `-`, `*`, `/` and the functions here, lane by lane. A number in
place of a vector stands for copies of it.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, extending, types

from hdpower.arrays import AnyArray

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
PROCESSOR = config.CPU_NAME or binding.get_host_cpu_name(), _FEATURES, config.ENABLE_AVX
"""The one that numba compiles for, which its settings can make differ from this one."""
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES and config.ENABLE_AVX else 32
FUSED = ("contract",)
INDEX = ir.IntType(32)

type _Emitter = Callable[..., Any]


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> AnyArray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.dtype(dtype).itemsize)
    for length in shape:
        size *= length
    raw = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % 64)


class Vector(types.Type):  # type: ignore[misc]
    """`count` numbers of one type."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return extending.intrinsic(prefer_literal=True)(definition)  # type: ignore[no-any-return]


def address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), context.get_value_type(to).as_pointer())


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(lanes))(lanes))


def members(builder: Any, values: Any) -> list[Any]:
    """The members of a tuple of one type."""
    return [builder.extract_value(values, k) for k in range(values.type.count)]


def repeated(builder: Any, value: Any, count: int) -> Any:
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    return shuffle(builder, builder.insert_element(empty, value, INDEX(0)), empty, [0] * count)


@intrinsic
def load(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """The `count` elements of `array` from `offset` on."""
    vector = Vector(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(address(context, builder, array, args[0], args[1], vector), align=1)

    return vector(array, types.intp, count), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` into `array` from `offset` on, rounded to the array's type."""
    target = Vector(array.dtype, vector.count)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        value = args[2]
        if isinstance(array.dtype, types.Integer) and vector != target:
            whole = builder.fptosi(
                _call("rint")(builder, value), ir.VectorType(INDEX, vector.count)
            )
            value = builder.trunc(whole, context.get_value_type(target))
        elif vector != target:
            value = builder.fptrunc(value, context.get_value_type(target))
        builder.store(value, address(context, builder, array, args[0], args[1], target), align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring an element into the cache. It may lie outside the array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        place = address(context, builder, array, args[0], args[1], types.uint8)
        kind = ir.FunctionType(ir.VoidType(), [place.type, INDEX, INDEX, INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [place, INDEX(0), INDEX(3), INDEX(1)])  # to read, keep, as data

    return types.void(array, types.intp), emit


@intrinsic
def splat(_: Any, value: Any, count: Any) -> Any:
    """`count` copies of `value`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return repeated(builder, args[0], count.literal_value)

    return Vector(value, count.literal_value)(value, count), emit


def _unary(emitter: _Emitter) -> Callable[..., Any]:
    @intrinsic
    def lanewise(_: Any, vector: Any) -> Any:
        return vector(vector), lambda _, builder, __, args: emitter(builder, *args)

    return lanewise


def _lanewise(emitter: _Emitter) -> _Emitter:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.return_type
        operands = (
            value
            if kind == vector
            else repeated(builder, context.cast(builder, value, kind, vector.dtype), vector.count)
            for value, kind in zip(args, signature.args, strict=True)
        )
        return emitter(builder, *operands)

    return emit


def _binary(emitter: _Emitter) -> Callable[..., Any]:
    @intrinsic
    def lanewise(_: Any, left: Any, right: Any) -> Any:
        return (left if isinstance(left, Vector) else right)(left, right), _lanewise(emitter)

    return lanewise


def _call(name: str) -> _Emitter:
    def emit(builder: Any, *args: Any) -> Any:
        kind = args[0].type
        full = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
        signature = ir.FunctionType(kind, [kind] * len(args))
        return builder.call(builder.module.declare_intrinsic(full, fnty=signature), args)

    return emit


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if _is_whole(a) else builder.fadd(a, b, flags=FUSED)


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _operator(function: Callable[..., Any], emitter: _Emitter) -> None:
    """An `overload` would be shorter, but compiles a function of its own for each use."""

    def typer(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) else b if isinstance(b, Vector) else None

    extending.type_callable(function)(typer)
    for operands in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        extending.lower_builtin(function, *operands)(_lanewise(emitter))


_operator(operator.add, _add)
_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=FUSED))
_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=FUSED))
_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))

absolute = _unary(_call("fabs"))
square_root = _unary(_call("sqrt"))
nearest_whole = _unary(_call("rint"))
with_sign_of = _binary(_call("copysign"))
greater = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _bits(builder: Any, floats: Any) -> Any:
    return builder.bitcast(floats, ir.VectorType(ir.IntType(64), floats.type.count))


def _like(vector: Any, number: float) -> Any:
    return vector.type([number] * vector.type.count)


@_unary
def power_of_two(builder: Any, whole: Any) -> Any:
    """2 to the power of whole float64s from −1022 to 1023, built in the bits of the exponent."""
    bits = _bits(builder, builder.fadd(whole, _like(whole, 2.0**52 + 1023)))
    return builder.bitcast(builder.shl(bits, _like(bits, 52)), whole.type)


@_unary
def exponent_of(builder: Any, positive: Any) -> Any:
    """⌊log₂⌋ of float64s, read from their bits."""
    bits = _bits(builder, positive)
    biased = builder.or_(builder.lshr(bits, _like(bits, 52)), _like(bits, 0x433 << 52))
    return builder.fsub(builder.bitcast(biased, positive.type), _like(positive, 2.0**52 + 1023))


@intrinsic
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Σ coefficients[k] x^k for a tuple, by Horner's rule."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        *lower, value = (repeated(builder, c, x.count) for c in members(builder, args[1]))
        for coefficient in reversed(lower):
            value = _call("fmuladd")(builder, value, args[0], coefficient)
        return value

    return x(x, coefficients), emit


@intrinsic
def below(_: Any, left: Any, right: Any) -> Any:
    """A whole number whose bit k is set where lane k of `left` is less than that of `right`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        compare = builder.icmp_signed if _is_whole(args[0]) else builder.fcmp_ordered
        mask = builder.bitcast(compare("<", *args), ir.IntType(left.count))
        return builder.zext(mask, ir.IntType(64))

    return types.uint64(left, right), emit


@intrinsic
def choose(_: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
    """Lane k of `if_set` where bit k of `bits` is set, and of `if_clear` elsewhere."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        low = builder.trunc(args[0], ir.IntType(if_set.count))
        mask = builder.bitcast(low, ir.VectorType(ir.IntType(1), if_set.count))
        return builder.select(mask, args[1], args[2])

    return if_set(types.uint64, if_set, if_clear), emit


def _folded(builder: Any, value: Any) -> Any:
    while count := value.type.count // 2:
        halves = (list(range(count)), list(range(count, 2 * count)))
        value = _add(builder, *(shuffle(builder, value, value, half) for half in halves))
    return builder.extract_element(value, INDEX(0))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, added in pairs."""
    return vector.dtype(vector), lambda _, builder, __, args: _folded(builder, *args)


@intrinsic
def dot(_: Any, left: Any, right: Any) -> Any:
    """The sum of the lanes' products. Those of int16 are taken and added in int32."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        if not _is_whole(args[0]):
            return _folded(builder, builder.fmul(*args, flags=FUSED))
        products = builder.mul(*(builder.sext(a, ir.VectorType(INDEX, left.count)) for a in args))
        # Neighbours are added first, for which processors have one instruction.
        evens, odds = (list(range(first, left.count, 2)) for first in (0, 1))
        halves = (shuffle(builder, products, products, lanes) for lanes in (evens, odds))
        return _folded(builder, builder.add(*halves))

    return (types.int32 if left.dtype == types.int16 else left.dtype)(left, right), emit
