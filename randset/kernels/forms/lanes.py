"""Four doubles that compiled code treats as one. A plain number stands for four copies.

The compiler will not reorder a sum to vectorise it, and its own loops are slow on short rows.
"""

from array import array
from typing import Any

from llvmlite import ir
from numba import types

from randset.kernels.compiler import twinned
from randset.kernels.packed import PACKED
from randset.kernels.simd import (
    INDEX,
    VectorType,
    call,
    elementwise,
    load_and_store,
    multiply_add,
    spread,
)
from randset.kernels.uncompiled.arrays import flat_run
from randset.kernels.uncompiled.scalars import divide

LANES = 4

_LANES = VectorType(types.float64, LANES)


def _chosen(comparison: str) -> Any:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _larger(a: float, b: float) -> float:
    return a if a > b else b


def _reduction(operation: Any, on_two: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c, d = (builder.extract_element(arguments[0], INDEX(i)) for i in range(LANES))
        return operation(builder, operation(builder, a, c), operation(builder, b, d))

    return twinned(
        lambda context, value: (types.float64(_LANES), build),
        lambda value: on_two(on_two(value[0], value[2]), on_two(value[1], value[3])),
    )


def _counting(context: Any, first: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = spread(builder, arguments[0], _LANES.llvm)
        return builder.fadd(first, _LANES.llvm([0.0, 1.0, 2.0, 3.0]))

    return _LANES(types.float64), build


def _totals(context: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def folded(left: Any, right: Any, *orders: list[int]) -> Any:
            places = map(ir.VectorType(INDEX, LANES), orders)
            return builder.fadd(*(builder.shuffle_vector(left, right, each) for each in places))

        pairs = arguments[:2], arguments[2:]
        first, second = (folded(*pair, [0, 4, 2, 6], [1, 5, 3, 7]) for pair in pairs)
        return folded(first, second, [0, 1, 4, 5], [2, 3, 6, 7])

    return _LANES(_LANES, _LANES, _LANES, _LANES), build


def _load_first(context: Any, array: Any, start: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(data, [arguments[1]]), _LANES.llvm.as_pointer())
        words = ir.VectorType(arguments[2].type, LANES)
        wanted = spread(builder, arguments[2], words)
        mask = builder.icmp_signed("<", words(list(range(LANES))), wanted)
        name = f"llvm.masked.load.{_LANES.name}.p0"
        return call(builder, name, _LANES.llvm, place, INDEX(8), mask, _LANES.llvm(None))

    return _LANES(array, types.int64, types.int64), build


def _load_first_twin(source: Any, start: int, count: int) -> Any:
    count = min(max(count, 0), LANES)
    return array("d", [*flat_run(source, start, count), *[0.0] * (LANES - count)])


copies = elementwise(_LANES, lambda builder, x: x, lambda x: x)
counting = twinned(_counting, lambda first: array("d", [first + i for i in range(LANES)]))
absolute = elementwise(
    _LANES,
    lambda builder, x: call(builder, f"llvm.fabs.{_LANES.name}", _LANES.llvm, x),
    lambda x: abs(x),
)
plus = elementwise(_LANES, ir.IRBuilder.fadd, lambda a, b: a + b)
minus = elementwise(_LANES, ir.IRBuilder.fsub, lambda a, b: a - b)
times = elementwise(_LANES, ir.IRBuilder.fmul, lambda a, b: a * b)
over = elementwise(_LANES, ir.IRBuilder.fdiv, divide)
larger = elementwise(_LANES, _chosen(">"), _larger)
smaller = elementwise(_LANES, _chosen("<"), lambda a, b: a if a < b else b)
larger_pack = elementwise(PACKED, _chosen(">"), _larger)
fused = multiply_add(_LANES)
if_greater = elementwise(
    _LANES,
    lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered(">", a, b), x, y),
    lambda a, b, x, y: x if a > b else y,
)
"""``if_greater(a, b, x, y)`` is ``x if a > b else y`` in each lane."""
total = _reduction(ir.IRBuilder.fadd, lambda a, b: a + b)
highest = _reduction(_chosen(">"), _larger)
first_lane = _reduction(lambda builder, first, other: first, lambda first, other: first)
totals = twinned(_totals, lambda *four: array("d", [(a + b) + (c + d) for a, b, c, d in four]))
"""The sum of each of four, in one lane each."""
load, store = load_and_store(_LANES)
load_first = twinned(_load_first, _load_first_twin)
"""``load_first(array, start, count)`` reads at most `count` numbers, and gives 0 for the rest."""
