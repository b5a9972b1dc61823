"""Small pieces of linear algebra, in either precision. Each takes the length `p` it works on."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from randset.kernels.compiler import inlined, step
from randset.kernels.intrinsics import bits, from_bits, wrapped
from randset.kernels.wide import like, muladd, narrow
from randset.types import Axes, Floats, Ints


def fixed_axes(p: int, precision: DTypeLike = np.float64) -> Axes:
    """A tuple whose length tells the compiler p, where unrolled loops repay a compilation each."""
    return (0,) * p if p <= 4 and precision == np.float64 else ()


@inlined
def run(offsets: Ints, index: int) -> tuple[int, int]:
    """The rows of set `index`. A batch of one set stands for that set at every index."""
    index = index if len(offsets) > 2 else 0
    return offsets[index], offsets[index + 1]


@inlined
def dot(left: Any, right: Any, p: int) -> Any:
    total = like(left, 0.0)
    for c in range(p):
        total = muladd(left[c], right[c], total)
    return total


@inlined
def assign(target: Any, source: Any, p: int) -> None:
    for c in range(p):
        target[c] = source[c]


@inlined
def clear(target: Any, p: int) -> None:
    for c in range(p):
        target[c] = 0


@inlined
def subtract(target: Any, left: Any, right: Any, p: int) -> None:
    for c in range(p):
        target[c] = left[c] - right[c]


@inlined
def add_multiple(target: Any, factor: Any, source: Any, p: int) -> None:
    for c in range(p):
        target[c] = muladd(factor, source[c], target[c])


@inlined
def combine(target: Floats, weights: Floats, rows: Floats, count: int, p: int) -> None:
    """The weighted sum of the first `count` rows."""
    for c in range(p):
        total = 0.0
        for row in range(count):
            total = muladd(weights[row], rows[row, c], total)
        target[c] = total


@inlined
def rescale(target: Any, factor: Any, p: int) -> None:
    for c in range(p):
        target[c] *= factor


@inlined
def normalise(vector: Any, p: int) -> Any:
    """Scale to unit length, unless zero, and return the length it had."""
    length = math.sqrt(dot(vector, vector, p))
    if narrow(length) > 0.0:
        rescale(vector, 1.0 / length, p)
    return length


@inlined
def reject(vector: Any, basis: Any, count: int, p: int) -> None:
    """Remove the parts along the first `count` rows of an orthonormal basis."""
    for row in range(count):
        add_multiple(vector, -dot(vector, basis[row], p), basis[row], p)


@step
def extend_basis(basis: Floats, count: int, p: int) -> float:
    """Make row `count` orthonormal to those before it. Returns its distance from their span."""
    vector = basis[count]
    # What one pass leaves of a vector near the span is mostly rounding, so there are two.
    for _ in range(2):
        reject(vector, basis, count, p)
    return float(normalise(vector, p))


@step
def orthonormalise(basis: Floats, units: Floats, dim: int) -> float:
    """Turn rows that are orthonormal in `units` into rows that are so in the user's units.

    Returns the measure of the parallelepiped that they spanned. Where the units are unlike, the
    longest row goes first, so that its rounding does not spill onto the short axes.
    """
    p, least, most, measure = len(units), math.inf, 0.0, 1.0
    for c in range(p):
        least, most = min(least, units[c]), max(most, units[c])
        for row in range(dim):
            basis[row, c] *= units[c]
    for row in range(dim):
        for other in range(row if most > 100.0 * least else dim, dim):
            for _ in range(2):
                reject(basis[other], basis, row, p)
            if dot(basis[other], basis[other], p) > dot(basis[row], basis[row], p):
                for c in range(p):
                    basis[row, c], basis[other, c] = basis[other, c], basis[row, c]
        measure *= extend_basis(basis, row, p)
    return measure


# A correction uses the equations that are best separated first, and none that is barely so.
SEPARATIONS = (0.3, 1e-3)


@step
def correct(basis: Floats, rank: int, change: Floats, missing: float, separation: float) -> int:
    """Extend `change` to meet one more equation, ``basis[rank] · change = missing``.

    The rows before it span the equations met so far. Returns the new rank, which is the old one
    when the equation is not separated from those.
    """
    p, row = len(change), basis[rank]
    missing, square = missing - dot(row, change, p), dot(row, row, p)
    reject(row, basis, rank, p)
    height = normalise(row, p)
    if height * height <= separation * separation * square:
        return rank
    add_multiple(change, missing / height, row, p)
    return rank + 1


@inlined
def ends(points: Floats, axis: int) -> tuple[float, float, float]:
    """The least, greatest and largest absolute coordinate. The last is NaN if any is."""
    low, high, largest = points[0, axis], points[0, axis], 0
    for i in range(len(points)):
        value = points[i, axis]
        low, high = value if value < low else low, value if value > high else high
        largest = max(largest, bits(abs(value)))
    return low, high, from_bits(largest)


@inlined
def mean(target: Floats, points: Floats, p: int) -> None:
    """The mean of the points, summed from the first so that a far set keeps its digits."""
    for c in range(p):
        total = 0.0
        for i in range(len(points)):
            total += points[i, c] - points[0, c]
        target[c] = points[0, c] + total / len(points)


@inlined
def scramble(index: int) -> int:
    """A random-looking 64-bit key (SplitMix64's finaliser). Keys add, to name sets of indices."""
    key = wrapped((index + 1) * -0x61C8864680B583EB)
    key = wrapped((key ^ ((key >> 30) & 0x3FFFFFFFF)) * -0x40A7B892E31B1A47)
    key = wrapped((key ^ ((key >> 27) & 0x1FFFFFFFFF)) * -0x6B2FB644ECCEEE15)
    return int(key ^ ((key >> 31) & 0x1FFFFFFFF))
