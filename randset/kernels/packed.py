"""Sixteen single-precision numbers that compiled code treats as one, in vector registers.

LLVM splits them to suit the processor. In arithmetic, a plain number stands for sixteen copies.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

PACK = 16
TAGS = 256  # `largest` keeps a place in the last bits of a number

_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), PACK), ir.VectorType(ir.IntType(32), PACK)


def allocate_packs(count: int) -> Any:
    """Zeros, aligned so that no pack straddles two cache lines."""
    spare = np.zeros((count + 1) * PACK, np.float32)
    return spare[-spare.ctypes.data % (4 * PACK) // 4 :]


class PackedType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="packed")


class _PackedModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


PACKED = PackedType()
register_model(PackedType)(_PackedModel)


def _spread(builder: Any, value: Any, vector: Any) -> Any:
    if value.type == vector:
        return value
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _WORDS(None))


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _elementwise(operation: Any, *kinds: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return operation(builder, *(_spread(builder, value, _FLOATS) for value in arguments))

    return PACKED(*(kind if kind == PACKED else types.float32 for kind in kinds)), build


def _times_plus(context: Any, left: Any, right: Any, addend: Any) -> Any:
    def fused(builder: Any, *operands: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{PACK}f32", _FLOATS, *operands)

    return _elementwise(fused, left, right, addend)


def _times(context: Any, left: Any, right: Any) -> Any:
    return _elementwise(ir.IRBuilder.fmul, left, right)


def _over(context: Any, left: Any, right: Any) -> Any:
    return _elementwise(ir.IRBuilder.fdiv, left, right)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _FLOATS.as_pointer())


def _fetch(context: Any, array: Any, start: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_FLOATS)

    return PACKED(array, types.int64), build


def _put(context: Any, array: Any, start: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.int64, PACKED), build


def _largest(context: Any, value: Any, first: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = builder.add(_spread(builder, arguments[1], _WORDS), _WORDS(list(range(PACK))))
        words = builder.and_(builder.bitcast(arguments[0], _WORDS), _WORDS([-TAGS] * PACK))
        name = f"llvm.vector.reduce.smax.v{PACK}i32"
        return _call(builder, name, _WORDS.element, builder.or_(words, places))

    return types.int32(PACKED, types.int32), build


times_plus, times, over = intrinsic(_times_plus), intrinsic(_times), intrinsic(_over)
fetch, put = intrinsic(_fetch), intrinsic(_put)
"""``fetch(array, start)`` and ``put(array, start, packed)``, for a flat float32 array."""
largest = intrinsic(_largest)
"""The bits of the largest number, if that is positive, ending in its place counted from `first`."""
