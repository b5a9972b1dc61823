"""Sixteen single-precision numbers that compiled code treats as one, in vector registers.

LLVM splits them to suit the processor. In arithmetic, a plain number stands for sixteen copies.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from randset.kernels.compiler import twinned
from randset.kernels.simd import (
    INDEX,
    VectorType,
    call,
    elementwise,
    load_and_store,
    multiply_add,
    spread,
)
from randset.kernels.uncompiled.scalars import Int32, divide

PACK = 16
TAGS = 256  # `largest` keeps a place in the last bits of a number

PACKED, _WORDS = VectorType(types.float32, PACK), ir.VectorType(INDEX, PACK)


def allocate_packs(count: int) -> Any:
    """Zeros, aligned so that no pack straddles two cache lines."""
    spare = np.zeros((count + 1) * PACK, np.float32)
    return spare[-spare.ctypes.data % (4 * PACK) // 4 :]


def _largest(context: Any, value: Any, first: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = builder.add(spread(builder, arguments[1], _WORDS), _WORDS(list(range(PACK))))
        words = builder.and_(builder.bitcast(arguments[0], _WORDS), _WORDS([-TAGS] * PACK))
        name = f"llvm.vector.reduce.smax.v{PACK}i32"
        return call(builder, name, INDEX, builder.or_(words, places))

    return types.int32(PACKED, types.int32), build


def _largest_twin(value: Any, first: int) -> int:
    words = memoryview(value).cast("B").cast("i")
    return Int32(max(word & -TAGS | place for place, word in enumerate(words, first)))


times_plus = multiply_add(PACKED)
times = elementwise(PACKED, ir.IRBuilder.fmul, lambda a, b: a * b)
over = elementwise(PACKED, ir.IRBuilder.fdiv, divide)
fetch, put = load_and_store(PACKED)
largest = twinned(_largest, _largest_twin)
"""The bits of the largest number, if that is positive, ending in its place counted from `first`."""
