"""Small operations that Numba does not expose."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from randset.kernels.compiler import Fixed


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


section = intrinsic(_section)
"""``section(a, start, count)`` is ``a[start : start + count]``, for bounds known to be valid."""
bits = intrinsic(_bits)
"""A float's bits, which order as the floats do unless those are negative."""
from_bits = intrinsic(_from_bits)
unsigned = intrinsic(_unsigned)
"""An index known not to be negative, which spares the code Python's wrap-around."""
select = intrinsic(_select)
"""``chosen if condition else otherwise``, with no branch to stop a loop from vectorising."""
width = intrinsic(_width)
"""``width(axes, otherwise)`` is the constant ``len(axes)``, unless that is 0."""
popcount = intrinsic(_popcount)
fma = intrinsic(_fma)
