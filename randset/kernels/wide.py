"""A 106-bit number, the unevaluated sum of two floats, which compiled code uses like a float.

A kernel that reads its scratch arrays through `numbers` is written once and compiled for either
precision: float64 arrays give floats, and complex128 arrays lend their two halves to wide numbers.
The algorithms are Dekker's and Knuth's error-free transformations.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    lower_cast,
    make_attribute_wrapper,
    models,
    overload,
    register_model,
)

from randset.kernels.compiler import inlined, twinned
from randset.kernels.intrinsics import fma
from randset.kernels.uncompiled.arrays import ITEM_TYPES
from randset.kernels.uncompiled.fused import fma_double
from randset.kernels.uncompiled.translation import twin

_REALS = (types.Float, types.Integer)
_INLINE = {"forceinline": True, "_nrt": False, "error_model": "numpy"}


class WideType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="wide")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, _REALS) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, _REALS) else None


WIDE = WideType()


class _WideModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("high", types.float64), ("low", types.float64)])


register_model(WideType)(_WideModel)
make_attribute_wrapper(WideType, "high", "high")
make_attribute_wrapper(WideType, "low", "low")


def _promote(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    high = context.cast(builder, value, source, types.float64)
    return cgutils.make_anonymous_struct(builder, [high, high.type(0.0)])


for _real in _REALS:
    lower_cast(_real, WideType)(_promote)


def _pair(context: Any, high: Any, low: Any) -> Any:
    return WIDE(types.float64, types.float64), (
        lambda _, builder, __, halves: cgutils.make_anonymous_struct(builder, halves)
    )


def _widen(context: Any, value: Any) -> Any:
    return WIDE(WIDE), lambda _, __, ___, arguments: arguments[0]


def _narrow(context: Any, value: Any) -> Any:
    if value == WIDE:
        return types.float64(WIDE), (
            lambda _, builder, __, arguments: builder.extract_value(arguments[0], 0)
        )
    return types.float64(types.float64), lambda _, __, ___, arguments: arguments[0]


def _like(context: Any, array: Any, value: Any) -> Any:
    return array.dtype(array, array.dtype), lambda _, __, ___, arguments: arguments[1]


def _numbers(context: Any, array: Any) -> Any:
    result = array.copy(dtype=WIDE) if array.dtype == types.complex128 else array
    # An array's descriptor does not depend on its items beyond their layout: two doubles here.
    return result(array), lambda _, __, ___, arguments: arguments[0]


class Wide:
    """The twin of a wide number. Its operators are the twins of the functions below."""

    __slots__ = ("high", "low")

    def __init__(self, high: float, low: float = 0.0) -> None:
        self.high, self.low = high, low

    def __complex__(self) -> complex:
        return complex(self.high, self.low)


def _widen_twin(value: Any) -> Wide:
    return value if type(value) is Wide else Wide(float(value))


ITEM_TYPES["D"] = lambda halves: Wide(halves.real, halves.imag)

pair = twinned(_pair, Wide)
widen = twinned(_widen, _widen_twin)
narrow = twinned(_narrow, lambda value: value.high if type(value) is Wide else float(value))
like = twinned(_like, lambda array, x: _widen_twin(x) if array.itemsize == 16 else float(x))
"""``like(array, value)`` is `value` in the precision of `array`."""
numbers = twinned(_numbers, lambda array: array)


@inlined
def _exact_sum(left: float, right: float) -> Any:
    total = left + right
    borrowed = total - left
    return pair(total, (left - (total - borrowed)) + (right - borrowed))


@inlined
def _normalised(large: float, small: float) -> Any:
    total = large + small
    return pair(total, small - (total - large))


def _add(left: Any, right: Any) -> Any:
    a, b = widen(left), widen(right)
    highs = _exact_sum(a.high, b.high)
    return _exact_sum(highs.high, highs.low + (a.low + b.low))


def _subtract(left: Any, right: Any) -> Any:
    return left + -widen(right)


def _multiply(left: Any, right: Any) -> Any:
    a, b = widen(left), widen(right)
    product = a.high * b.high
    error = fma(a.high, b.high, -product)
    return _normalised(product, fma(a.high, b.low, fma(a.low, b.high, error)))


def _divide(left: Any, right: Any) -> Any:
    b = widen(right)
    quotient = narrow(left) / b.high
    return _normalised(quotient, narrow(left - b * quotient) / b.high)


def _negate(value: Any) -> Any:
    return pair(-value.high, -value.low)


def _root(value: Any) -> Any:
    root = math.sqrt(value.high)
    if root == 0.0:
        return widen(0.0)
    return _normalised(root, narrow(value - widen(root) * root) / (2.0 * root))


def _binary(implementation: Callable[[Any, Any], Any], name: str) -> None:
    def choose(left: Any, right: Any) -> Any:
        return implementation if WIDE in (left, right) else None

    for each in name, f"i{name}":
        overload(getattr(operator, each), jit_options=_INLINE)(choose)
    setattr(Wide, f"__{name}__", lambda left, right: twin(implementation)(left, right))
    setattr(Wide, f"__r{name}__", lambda right, left: twin(implementation)(left, right))


def _unary(implementation: Callable[[Any], Any], function: Any, method: str) -> None:
    def choose(value: Any) -> Any:
        return implementation if value == WIDE else None

    overload(function, jit_options=_INLINE)(choose)
    setattr(Wide, method, lambda value: twin(implementation)(value))


def muladd(left: Any, right: Any, addend: Any) -> Any:
    """``left * right + addend``, in one instruction for floats."""
    return left * right + addend


def _fused(left: Any, right: Any, addend: Any) -> Any:
    return fma(left, right, addend)


def _choose_muladd(left: Any, right: Any, addend: Any) -> Any:
    return muladd if WIDE in (left, right, addend) else _fused


def _muladd_twin(left: Any, right: Any, addend: Any) -> Any:
    if type(left) is type(right) is type(addend) is float:
        return fma_double(left, right, addend)
    wide = Wide in (type(left), type(right), type(addend))
    return left * right + addend if wide else fma.twin(left, right, addend)


overload(muladd, jit_options=_INLINE)(_choose_muladd)
vars(muladd)["twin"] = _muladd_twin
_binary(_add, "add")
_binary(_subtract, "sub")
_binary(_multiply, "mul")
_binary(_divide, "truediv")
_unary(_negate, operator.neg, "__neg__")
_unary(_root, math.sqrt, "sqrt")
