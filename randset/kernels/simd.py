"""Numba types for several numbers in a vector register, and what their intrinsics share.

In arithmetic, a plain number stands for a copy in every lane. The twin of a vector is an
`array.array`, which rounds what is put in it.
"""

import platform
from array import array
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import models, register_model

from randset.kernels.compiler import twinned
from randset.kernels.uncompiled.arrays import flat_run
from randset.kernels.uncompiled.fused import fma_double, fma_single
from randset.kernels.uncompiled.scalars import single

INDEX = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, scalar: Any, count: int) -> None:
        self.scalar, self.count = scalar, count
        self.code = "d" if scalar == types.float64 else "f"
        super().__init__(name=f"v{count}f{scalar.bitwidth}")  # LLVM's suffix for its intrinsics

    @property
    def llvm(self) -> Any:
        element = ir.DoubleType() if self.scalar == types.float64 else ir.FloatType()
        return ir.VectorType(element, self.count)

    def lanes(self, value: Any) -> Any:
        """The twin of a vector, from one or from a plain number."""
        return value if type(value) is array else array(self.code, [value]) * self.count


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


register_model(VectorType)(_VectorModel)


def spread(builder: Any, value: Any, vector: Any) -> Any:
    if value.type == vector:
        return value
    first = builder.insert_element(vector(None), value, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, vector.count)(None))


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def elementwise(vector: VectorType, operation: Any, on_each: Any) -> Any:
    """An intrinsic that acts on each lane. `operation` builds its code; `on_each` is its twin."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return operation(builder, *(spread(builder, value, vector.llvm) for value in arguments))

    def typed(*kinds: Any) -> Any:
        return vector(*(kind if kind == vector else vector.scalar for kind in kinds)), build

    # Numba reads the number of operands from a signature.
    definitions = (
        lambda context, a: typed(a),
        lambda context, a, b: typed(a, b),
        lambda context, a, b, c: typed(a, b, c),
        lambda context, a, b, c, d: typed(a, b, c, d),
    )
    return twinned(
        definitions[on_each.__code__.co_argcount - 1],
        lambda *operands: array(vector.code, map(on_each, *map(vector.lanes, operands))),
    )


def _has_fma() -> bool:
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return True
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten() if config.ENABLE_AVX else ""
    return "+fma" in features.split(",")


def multiply_add(vector: VectorType) -> Any:
    """The intrinsic ``left * right + addend``, which is fused if the processor can do that.

    LLVM's `fmuladd` would make the same choice, but without telling the twin.
    """
    if not _has_fma():
        rounded = single if vector.code == "f" else float
        return elementwise(
            vector,
            lambda builder, a, b, c: builder.fadd(builder.fmul(a, b), c),
            lambda a, b, c: rounded(a * b) + c,
        )
    fma = fma_single if vector.code == "f" else fma_double
    return elementwise(
        vector,
        lambda builder, *operands: call(builder, f"llvm.fma.{vector.name}", vector.llvm, *operands),
        lambda a, b, c: fma(a, b, c),
    )


def load_and_store(vector: VectorType) -> tuple[Any, Any]:
    """``load(array, start)`` and ``store(array, start, value)``, which see a C array as flat."""
    align = vector.scalar.bitwidth // 8

    def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.bitcast(builder.gep(data, [arguments[1]]), vector.llvm.as_pointer())

    def read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = address(context, builder, signature, arguments)
        return builder.load(place, align=align, typ=vector.llvm)

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], address(context, builder, signature, arguments), align=align)

    def load(context: Any, array: Any, start: Any) -> Any:
        return vector(array, types.int64), read

    def store(context: Any, array: Any, start: Any, value: Any) -> Any:
        return types.void(array, types.int64, vector), write

    def load_twin(source: Any, start: int) -> Any:
        return array(vector.code, flat_run(source, start, vector.count))

    def store_twin(target: Any, start: int, value: Any) -> None:
        flat_run(target, start, vector.count)[:] = value

    return twinned(load, load_twin), twinned(store, store_twin)
