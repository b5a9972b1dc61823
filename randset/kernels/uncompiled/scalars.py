"""Arithmetic on Python's numbers, where Numba's differs from Python's own."""

import ctypes
import math
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np


def _in_single(operation: Callable[[float, float], float]) -> Any:
    def apply(left: float, right: Any) -> Any:
        if type(right) is Single:
            return single(operation(float(left), float(right)))
        return operation(float(left), right)

    return apply


class Single(float):
    """A float32. As in Numba, and not in NumPy, arithmetic with any other number is in float64."""

    __add__, __sub__ = _in_single(operator.add), _in_single(operator.sub)
    __mul__, __truediv__ = _in_single(operator.mul), _in_single(operator.truediv)

    def __neg__(self) -> "Single":
        return Single(-float(self))

    def __abs__(self) -> "Single":
        return Single(abs(float(self)))


class Int32(int):
    """An int32, which any arithmetic widens."""


def single(value: float) -> Single:
    return Single(ctypes.c_float(value).value)


def int32(value: float) -> Int32:
    return Int32(ctypes.c_int32(int(value)).value)


def int64(value: float) -> int:
    return (int(value) + 2**63) % 2**64 - 2**63


def _like(result: float, left: float, right: float) -> float:
    return single(result) if type(left) is type(right) is Single else result


def divide(left: Any, right: Any) -> Any:
    try:
        return left / right
    except ZeroDivisionError:
        return _like(left * math.copysign(math.inf, right), left, right)


def floor_divide(left: int, right: int) -> int:
    return left // right if right else 0


def remainder(left: int, right: int) -> int:
    return left % right if right else 0


def shift_left(word: int, places: int) -> int:
    return int64(word << places)


def invert(word: int) -> int:
    return not word if isinstance(word, bool) else ~word


def power(base: Any, exponent: Any) -> Any:
    """A whole power is found by repeated squaring, which rounds otherwise than C's `pow`."""
    if exponent == 2:
        return base * base
    if isinstance(exponent, float):
        return math.pow(base, exponent)
    result, rest = 1, abs(exponent)
    while rest:
        result, base, rest = result * base if rest & 1 else result, base * base, rest >> 1
    return divide(1.0, result) if exponent < 0 else result


def _sqrt(value: Any) -> Any:
    if not isinstance(value, (float, int)):
        return value.sqrt()
    root = 0.0 * math.inf if value < 0.0 else math.sqrt(value)
    return single(root) if type(value) is Single else root


def _copysign(size: float, sign: float) -> float:
    return _like(math.copysign(size, sign), size, sign)


def _hypot(x: float, y: float) -> float:
    """Numba and NumPy call C's, and Python has its own."""
    return float(np.hypot(x, y))


def _maximum(left: float, right: float) -> float:
    return left if left >= right or left != left else right


_CASTS = {np.float64: float, np.float32: single, np.int64: int64, np.int32: int32}
_MATH = {"sqrt": _sqrt, "copysign": _copysign, "hypot": _hypot}
_NUMPY = {"inf": math.inf, "nan": math.nan, "maximum": _maximum}

STAND_INS: dict[Any, Any] = {
    math: SimpleNamespace(**vars(math) | _MATH),
    np: SimpleNamespace(**_NUMPY, **{kind.__name__: cast for kind, cast in _CASTS.items()}),
    **_CASTS,
}
"""What an uncompiled kernel sees in place of these modules and types."""
