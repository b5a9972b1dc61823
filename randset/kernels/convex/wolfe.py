"""Wolfe's algorithm for the shortest difference between a point of one hull and one of another.

It needs only vertices, so flat sets are no special case, and it never forms the difference set.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined
from randset.kernels.intrinsics import fma
from randset.kernels.vectors import assign, dot, rescale, subtract
from randset.tolerances import ROUNDING
from randset.types import Floats

_MAX_STEPS = 500  # It ends by itself unless rounding makes it cycle at the answer.


class Corral(NamedTuple):
    """The pairs of vertices in use. Their differences from the first factor as triangle @ basis."""

    left: Any
    right: Any
    weights: Floats
    targets: Floats
    basis: Floats
    triangle: Floats  # with its diagonal inverted
    along: Floats
    first: Floats
    gap: Floats  # the shortest difference so far


def allocate_corral(p: int) -> Corral:
    indices, numbers = np.empty((2, p + 2), np.uint32), np.empty((2 * p + 7, p + 2))
    basis, triangle = numbers[5 : p + 6], numbers[p + 6 :]
    return Corral._make((*indices, numbers[0], numbers[1], basis, triangle, *numbers[2:5]))


@inlined
def _remove(vector: Floats, parts: Floats, basis: Floats, count: int, p: int) -> float:
    """Subtract so much of each row of the basis. Returns the square of what is left."""
    square = 0.0
    for c in range(p):
        rest = vector[c]
        for row in range(count):
            rest = fma(-parts[row], basis[row, c], rest)
        vector[c], square = rest, fma(rest, rest, square)
    return square


@inlined
def _project_out(vector: Floats, parts: Floats, basis: Floats, count: int, p: int) -> float:
    """Classical Gram-Schmidt, whose products do not wait for one another."""
    for row in range(count):
        parts[row] = dot(vector, basis[row], p)
    return _remove(vector, parts, basis, count, p)


@inlined
def _add_edge(work: Corral, a: Floats, b: Floats, row: int, p: int) -> bool:
    """Extend the factorisation by pair `row + 1`, and return whether that adds a dimension."""
    edge, column = work.basis[row], work.triangle[row]
    i, j, i0, j0 = work.left[row + 1], work.right[row + 1], work.left[0], work.right[0]
    for c in range(p):
        edge[c] = (a[i, c] - a[i0, c]) - (b[j, c] - b[j0, c])
    before = dot(edge, edge, p)
    square = _project_out(edge, column, work.basis, row, p)
    if square < 0.1 * before:
        square = _project_out(edge, work.targets, work.basis, row, p)
    column[row] = 1.0 / math.sqrt(square)
    work.along[row] = dot(edge, work.first, p) * column[row]
    rescale(edge, column[row], p)
    return bool(square > ROUNDING * ROUNDING * before)


@inlined
def _settle(work: Corral, a: Floats, b: Floats, count: int, p: int) -> int:
    """Move to the least point of the corral's hull, dropping the pairs that lose their weight."""
    weights, targets = work.weights, work.targets
    while True:
        targets[0] = 1.0
        for row in range(count - 2, -1, -1):
            total = -work.along[row]
            for later in range(row + 1, count - 1):
                total = fma(-work.triangle[later, row], targets[later + 1], total)
            targets[row + 1] = total * work.triangle[row, row]
            targets[0] -= targets[row + 1]
        stride, dropped = 1.0, -1
        for i in range(count):
            if targets[i] < 0.0 and weights[i] <= stride * (weights[i] - targets[i]):
                stride, dropped = weights[i] / (weights[i] - targets[i]), i
        for i in range(count):
            weights[i] = max(weights[i] + stride * (targets[i] - weights[i]), 0.0)
        if dropped < 0:
            return count
        count -= 1
        for i in range(dropped, count):
            work.left[i], work.right[i] = work.left[i + 1], work.right[i + 1]
            weights[i] = weights[i + 1]
        subtract(work.first, a[work.left[0]], b[work.right[0]], p)
        for row in range(max(dropped - 1, 0), count - 1):
            _add_edge(work, a, b, row, p)


@inlined
def _extreme(
    points: Floats, origin: int, direction: Floats, sign: float, p: int
) -> tuple[int, float]:
    """The point furthest along `sign * direction`, and how much further it is than `origin`."""
    best, gain = origin, 0.0
    for i in range(len(points) if len(points) > 1 else 0):
        total = 0.0
        for c in range(p):
            total = fma(sign * direction[c], points[i, c] - points[origin, c], total)
        best = i if total > gain else best
        gain = total if total > gain else gain
    return best, gain


@inlined
def start_near(work: Corral, a: Floats, b: Floats, p: int) -> None:
    """Make the first pair the first point of `b` and the point of `a` nearest it."""
    start, least = 0, math.inf
    for i in range(len(a)):
        square = 0.0
        for c in range(p):
            square += (a[i, c] - b[0, c]) ** 2
        start = i if square < least else start
        least = min(least, square)
    work.left[0], work.right[0] = start, 0


@inlined
def shortest(
    work: Corral, a: Floats, b: Floats, enough: float, beyond: float, p: int
) -> tuple[float, int]:
    """The distance between two hulls, and the number of pairs whose weights attain it.

    Starts from the corral's first pair. Stops early, with an upper bound, once the distance is
    known to be at most `enough` or more than `beyond`.
    """
    gap, count = work.gap, 1
    work.weights[0] = 1.0
    subtract(work.first, a[work.left[0]], b[work.right[0]], p)
    square = 0.0
    for _ in range(_MAX_STEPS):
        if count > p:
            return 0.0, count
        assign(gap, work.first, p)
        span = dot(gap, gap, p)
        square = _remove(gap, work.along, work.basis, count - 1, p)
        if square <= ROUNDING * ROUNDING * span:
            return 0.0, count
        if square <= enough * enough:
            break
        if square < 0.01 * span:
            _project_out(gap, work.targets, work.basis, count - 1, p)
        i, left_gain = _extreme(a, work.left[0], gap, -1.0, p)
        j, right_gain = _extreme(b, work.right[0], gap, 1.0, p)
        gain, distance, stride = left_gain + right_gain, math.sqrt(square), 0.0
        for c in range(p):
            stride += abs(a[i, c] - a[work.left[0], c]) + abs(b[j, c] - b[work.right[0], c])
        if gain <= ROUNDING / 2.0 * distance * stride or square - gain > beyond * distance:
            break
        work.left[count], work.right[count], work.weights[count] = i, j, 0.0
        if not _add_edge(work, a, b, count - 1, p):
            break
        count = _settle(work, a, b, count + 1, p)
        if work.left[count - 1] != i or work.right[count - 1] != j:
            break  # Only rounding drops the pair that was just added.
    return math.sqrt(square), count
