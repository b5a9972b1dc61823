"""Wolfe's algorithm for the shortest difference between a point of one hull and one of another.

It needs only vertices, so flat sets are no special case, and it never forms the difference set.
"""

import math
from typing import NamedTuple

import numpy as np

from randset.kernels.compiler import inlined
from randset.kernels.vectors import add_multiple, dot, normalise, reject, subtract
from randset.tolerances import ROUNDING
from randset.types import Floats, Ints

_MAX_STEPS = 500  # It ends by itself unless rounding makes it cycle at the answer.


class Corral(NamedTuple):
    """The pairs of vertices in use. The differences of their differences are basis × triangle."""

    left: Ints
    right: Ints
    weights: Floats
    targets: Floats
    basis: Floats
    triangle: Floats
    along: Floats
    first: Floats
    gap: Floats  # the shortest difference so far


def allocate_corral(p: int) -> Corral:
    indices, numbers = np.empty((2, p + 2), np.int64), np.empty((2 * p + 7, p + 2))
    basis, triangle = numbers[5 : p + 6], numbers[p + 6 :]
    return Corral._make((*indices, numbers[0], numbers[1], basis, triangle, *numbers[2:5]))


@inlined
def _add_edge(work: Corral, a: Floats, b: Floats, row: int, p: int) -> float:
    """Extend the factorisation by pair `row + 1`, and return the share of it that is new."""
    edge, basis, triangle = work.basis[row], work.basis, work.triangle
    i, j, i0, j0 = work.left[row + 1], work.right[row + 1], work.left[0], work.right[0]
    for c in range(p):
        edge[c] = (a[i, c] - a[i0, c]) - (b[j, c] - b[j0, c])
    length = dot(edge, edge, p)
    for known in range(row):
        triangle[known, row] = part = dot(edge, basis[known], p)
        add_multiple(edge, -part, basis[known], p)
    if dot(edge, edge, p) < 0.1 * length:
        reject(edge, basis, row, p)
    triangle[row, row] = height = normalise(edge, p)
    work.along[row] = dot(edge, work.first, p)
    return float(height * height / length)


@inlined
def _settle(work: Corral, a: Floats, b: Floats, count: int, p: int) -> int:
    """Move to the least point of the corral's hull, dropping the pairs that lose their weight."""
    weights, targets = work.weights, work.targets
    while True:
        targets[0] = 1.0
        for row in range(count - 2, -1, -1):
            total = -work.along[row]
            for later in range(row + 1, count - 1):
                total -= work.triangle[row, later] * targets[later + 1]
            targets[row + 1] = total / work.triangle[row, row]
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
            total += direction[c] * (points[i, c] - points[origin, c])
        best = i if sign * total > gain else best
        gain = max(gain, sign * total)
    return best, gain


@inlined
def shortest(
    work: Corral, a: Floats, b: Floats, enough: float, beyond: float, p: int
) -> tuple[float, int]:
    """The distance between two hulls, and the number of pairs whose weights attain it.

    Stops early, with an upper bound, once the distance is known to be at most `enough` or more
    than `beyond`.
    """
    gap, start, least = work.gap, 0, math.inf
    for i in range(len(a)):
        square = 0.0
        for c in range(p):
            square += (a[i, c] - b[0, c]) ** 2
        start = i if square < least else start
        least = min(least, square)
    work.left[0], work.right[0], work.weights[0], count = start, 0, 1.0, 1
    subtract(work.first, a[start], b[0], p)
    distance = 0.0
    for _ in range(_MAX_STEPS):
        if count > p:
            return 0.0, count
        subtract(gap, a[work.left[0]], b[work.right[0]], p)
        span = math.sqrt(dot(gap, gap, p))
        for row in range(count - 1):
            add_multiple(gap, -work.along[row], work.basis[row], p)
        distance = math.sqrt(dot(gap, gap, p))
        if distance <= ROUNDING * span:
            return 0.0, count
        if distance <= enough:
            break
        if distance < 0.1 * span:
            reject(gap, work.basis, count - 1, p)
        i, left_gain = _extreme(a, work.left[0], gap, -1.0, p)
        j, right_gain = _extreme(b, work.right[0], gap, 1.0, p)
        gain, square = left_gain + right_gain, 0.0
        for c in range(p):
            square += (a[i, c] - a[work.left[0], c]) ** 2 + (b[j, c] - b[work.right[0], c]) ** 2
        if gain <= ROUNDING * distance * math.sqrt(square) or distance - gain / distance > beyond:
            break
        work.left[count], work.right[count], work.weights[count] = i, j, 0.0
        if not _add_edge(work, a, b, count - 1, p) > ROUNDING * ROUNDING:
            break
        count = _settle(work, a, b, count + 1, p)
        if work.left[count - 1] != i or work.right[count - 1] != j:
            break  # Only rounding drops the pair that was just added.
    return distance, count
