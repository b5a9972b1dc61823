"""Whether two sets meet to within their tolerances, which differ from axis to axis."""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.convex.proximity import distance_between
from randset.kernels.convex.wolfe import Corral, allocate_corral
from randset.kernels.intrinsics import width
from randset.kernels.runs import Hulls, run_of
from randset.kernels.slack import HIGH, LOW, TOLERANCE, magnitude_of, survey, width_of
from randset.tolerances import LOPSIDED
from randset.types import Axes, Floats

APART, MEETS, UNDECIDED = 0, 1, 2


class Touching(NamedTuple):
    corral: Corral
    boxes: Floats
    points: Floats  # both sets' vertices, in units of their tolerance


def allocate_touching(points: int, p: int) -> Touching:
    return Touching(allocate_corral(p), np.empty((2, 4, p)), np.empty((points, p)))


@inlined
def _dwarfs(box: Floats, other: Floats, c: int) -> bool:
    reference = width_of(other, c) or max(magnitude_of(other, c), 1.0)
    return bool(width_of(box, c) > LOPSIDED * reference)


@step
def touch(work: Touching, left: Hulls, i: int, right: Hulls, j: int, axes: Axes) -> int:
    """`UNDECIDED` where one set is so much the wider that its tolerance would swamp the other."""
    first, second = run_of(left, i), run_of(right, j)
    if not (len(first) and len(second)):
        return APART
    p, own, other, n = width(axes, 0), work.boxes[0], work.boxes[1], len(first)
    survey(own, first, left[2], i, p)
    survey(other, second, right[2], j, p)
    limit, lopsided = 2.0 * math.sqrt(p), False
    for c in range(p):
        gap = max(own[LOW, c] - other[HIGH, c], other[LOW, c] - own[HIGH, c])
        if gap > limit * (own[TOLERANCE, c] + other[TOLERANCE, c]):
            return APART
        lopsided |= _dwarfs(own, other, c) | _dwarfs(other, own, c)
    if lopsided:
        return UNDECIDED
    a, b = work.points[:n], work.points[n : n + len(second)]
    for c in range(p):
        stretch = 1.0 / (own[TOLERANCE, c] + other[TOLERANCE, c])
        for row in range(len(a)):
            a[row, c] = (first[row, c] - own[LOW, c]) * stretch
        for row in range(len(b)):
            b[row, c] = (second[row, c] - own[LOW, c]) * stretch
    return MEETS if distance_between(work.corral, a, b, limit, limit, axes)[0] <= limit else APART


@loop
def touch_pairs(
    work: Touching, left: Hulls, right: Hulls, start: int, stop: int, out: Any, axes: Axes
) -> int:
    """Element by element. Returns how many pairs are `UNDECIDED`."""
    undecided = 0
    for k in range(start, stop):
        out[k] = touch(work, left, k, right, k, axes)
        undecided += out[k] == UNDECIDED
    return undecided
