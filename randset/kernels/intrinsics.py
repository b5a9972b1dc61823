"""Small operations that Numba does not expose, each with its twin for uncompiled kernels."""

import struct
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from randset.kernels.compiler import Fixed, twinned
from randset.kernels.uncompiled.arrays import cut, flat_run
from randset.kernels.uncompiled.fused import fma_double, fma_single
from randset.kernels.uncompiled.scalars import Int32, Single, int64


def _popcount(context: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


def _fma(context: Any, left: Any, right: Any, addend: Any) -> Any:
    real = types.float32 if left == right == addend == types.float32 else types.float64
    return real(real, real, real), lambda _, builder, __, arguments: builder.fma(*arguments)


def _reinterpret(source: Any, target: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return target(source), build


def _bits(context: Any, value: Any) -> Any:
    return _reinterpret(value, types.Integer.from_bitwidth(value.bitwidth))


def _from_bits(context: Any, word: Any) -> Any:
    return _reinterpret(word, types.float32 if word == types.int32 else types.float64)


def _unsigned(context: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.and_(arguments[0], arguments[0].type(2**63 - 1))

    return types.int64(types.int64), build


def _select(context: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    kind = context.unify_types(types.unliteral(chosen), types.unliteral(otherwise))
    return kind(types.boolean, kind, kind), lambda _, builder, __, given: builder.select(*given)


def _width(context: Any, axes: Any, otherwise: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arguments[1].type(len(axes)) if len(axes) else arguments[1]

    return (Fixed(len(axes)) if len(axes) else types.int64)(axes, types.int64), build


def _section(context: Any, array: Any, start: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        part = context.make_array(array)(context, builder, arguments[0])
        part.data, part.nitems = builder.gep(part.data, [arguments[1]]), arguments[2]
        part.shape = cgutils.pack_array(builder, [arguments[2]])
        return part._getvalue()

    return array(array, types.int64, types.int64), build


def _prefetch(context: Any, array: Any, place: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        read, keep, is_data = map(cgutils.int32_t, (0, 2, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, read, keep, is_data])

    return types.void(array, types.int64), build


def _wrapped(context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, __, ___, arguments: arguments[0]


def _section_twin(array: Any, start: int, count: int) -> Any:
    if type(array) is memoryview:
        return flat_run(array, start, count)
    return cut(array, slice(start, start + count))


def _bits_twin(value: float) -> int:
    if type(value) is Single:
        return Int32(*struct.unpack("i", struct.pack("f", value)))
    return int(*struct.unpack("q", struct.pack("d", value)))


def _from_bits_twin(word: int) -> float:
    if type(word) is Int32:
        return Single(*struct.unpack("f", struct.pack("i", word)))
    return float(*struct.unpack("d", struct.pack("q", word)))


def _fma_twin(left: float, right: float, addend: float) -> Any:
    if type(addend) is Single and type(left) is type(right) is Single:
        return Single(fma_single(left, right, addend))
    return fma_double(left, right, addend)


section = twinned(_section, _section_twin)
"""``section(a, start, count)`` is ``a[start : start + count]``, for bounds known to be valid."""
bits = twinned(_bits, _bits_twin)
"""A float's bits, which order as the floats do unless those are negative."""
from_bits = twinned(_from_bits, _from_bits_twin)
unsigned = twinned(_unsigned, lambda index: index & 2**63 - 1)
"""An index known not to be negative, which spares the code Python's wrap-around."""
wrapped = twinned(_wrapped, int64)
"""Marks a sum or product that may pass 64 bits, where Python's integers would not wrap around."""
select = twinned(_select, lambda condition, chosen, otherwise: chosen if condition else otherwise)
"""``chosen if condition else otherwise``, with no branch to stop a loop from vectorising."""
width = twinned(_width, lambda axes, otherwise: len(axes) or otherwise)
"""``width(axes, otherwise)`` is the constant ``len(axes)``, unless that is 0."""
popcount = twinned(_popcount, lambda word: (word % 2**64).bit_count())
fma = twinned(_fma, _fma_twin)
prefetch = twinned(_prefetch, lambda array, place: None)
"""Ask for a place in a C array, seen as flat, to be brought to the cache. It may pass the end."""
