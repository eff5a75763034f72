"""Sixteen numbers in vector registers, for the kernels that numba cannot vectorise by itself.

The operations are plain LLVM vector code, so they compile to whatever the processor has. They work
only inside kernels, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import extending, types

WIDTH = 16

Lanes = Any
"""WIDTH int32s or float32s, which add, subtract and multiply lane by lane."""

_Definition = tuple[Any, Callable[..., Any]]
"""An intrinsic's signature, and the function that emits its code."""


class _Type(types.Type):  # type: ignore[misc]
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"Lanes({number})")


@extending.register_model(_Type)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Type) -> None:
        number = manager.lookup(lanes.number).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, WIDTH))


def _intrinsic(define: Callable[..., _Definition]) -> Callable[..., Any]:
    return cast(Callable[..., Any], extending.intrinsic(define))


@_intrinsic
def load(_: Any, array: Any, at: Any) -> _Definition:
    """The numbers from flat position `at` of a contiguous array."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, array, *given), align=4)

    return _Type(array.dtype)(array, types.intp), emit


@_intrinsic
def look_up(_: Any, table: Any, keys: Any, at: Any) -> _Definition:
    """`table[key]` for the keys from flat position `at`."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        found = context.get_value_type(signature.return_type)(None)
        first = _element(context, builder, keys, *given[1:])
        for lane in map(ir.IntType(32), range(WIDTH)):
            key = builder.load(builder.gep(first, [lane]))
            value = builder.load(_element(context, builder, table, given[0], key))
            found = builder.insert_element(found, value, lane)
        return found

    return _Type(table.dtype)(table, keys, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> _Definition:
    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[2], _address(context, builder, array, *given[:2]), align=4)

    return types.none(array, types.intp, _Type(array.dtype)), emit


@_intrinsic
def repeat(_: Any, number: Any) -> _Definition:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(None)
        first = builder.insert_element(blank, given[0], ir.IntType(32)(0))
        return _shuffled(builder, first, [0] * WIDTH)

    return _Type(number)(number), emit


@_intrinsic
def least(_: Any, left: Any, right: Any) -> _Definition:
    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *given), *given)

    return left(left, right), emit


@_intrinsic
def greatest(_: Any, left: Any, right: Any) -> _Definition:
    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return _larger(builder, *given)

    return left(left, right), emit


@_intrinsic
def greatest_lane(_: Any, lanes: Any) -> _Definition:
    return lanes.number(lanes), lambda _, builder, __, given: _folded(builder, _larger, *given)


@_intrinsic
def lane_sum(_: Any, lanes: Any) -> _Definition:
    add = ir.IRBuilder.fadd
    return lanes.number(lanes), lambda _, builder, __, given: _folded(builder, add, *given)


@_intrinsic
def halves(_: Any, words: Any) -> _Definition:
    """The low and the high 16 bits of each lane, as floats."""
    floats = _Type(types.float32)

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        (word,) = given
        parts = builder.and_(word, word.type(0xFFFF)), builder.lshr(word, word.type(16))
        converted = [builder.sitofp(part, context.get_value_type(floats)) for part in parts]
        return context.make_tuple(builder, signature.return_type, converted)

    return types.UniTuple(floats, 2)(words), emit


@_intrinsic
def as_floats(_: Any, integers: Any) -> _Definition:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.sitofp(given[0], context.get_value_type(signature.return_type))

    return _Type(types.float32)(integers), emit


@_intrinsic
def dot_pairs(_: Any, left: Any, right: Any) -> _Definition:
    """In each lane, the dot product of two pairs of int16s. It is one instruction on x86."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        short, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(x, short), wide) for x in given))
        terms = (_shuffled(builder, products, list(range(odd, 2 * WIDTH, 2))) for odd in (0, 1))
        return builder.add(*terms)

    return left(left, right), emit


def _element(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    assert kind.layout == "C"
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    first = _element(context, builder, kind, array, at)
    return builder.bitcast(first, context.get_value_type(_Type(kind.dtype)).as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(order))(order))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _folded(builder: Any, combine: Callable[[Any, Any, Any], Any], vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        sides = (_shuffled(builder, vector, list(range(at, at + half))) for at in (0, half))
        vector = combine(builder, *sides)
    return builder.extract_element(vector, ir.IntType(32)(0))


def _define_arithmetic(instruction: str, *operators: Callable[[Any, Any], Any]) -> None:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> _Definition:
        name = "f" * (left.number == types.float32) + instruction
        return left(left, left), lambda context, builder, _, given: getattr(builder, name)(*given)

    def implementation(left: Any, right: Any) -> Callable[[Any, Any], Any] | None:
        return (lambda left, right: apply(left, right)) if isinstance(left, _Type) else None

    for each in operators:
        extending.overload(each, strict=False)(implementation)


_define_arithmetic("add", operator.add, operator.iadd)
_define_arithmetic("sub", operator.sub)
_define_arithmetic("mul", operator.mul)
