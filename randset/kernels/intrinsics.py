"""Single machine instructions that Numba does not expose."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _popcount(context: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


def _fma(context: Any, left: Any, right: Any, addend: Any) -> Any:
    real = types.float64
    return real(real, real, real), lambda _, builder, __, arguments: builder.fma(*arguments)


popcount = intrinsic(_popcount)
fma = intrinsic(_fma)
