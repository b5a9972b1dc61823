"""The simplex method for whether two sets meet, in single precision and on packed numbers.

They meet when the step between their middles lies in the difference of the centred sets, that is,
when it is a sum of points of that difference with weights that add up to at most 1. Each round
takes in the point that is furthest along the dual direction, and so lowers the sum of the weights.

A program's numbers are packs. The first p + 1 are the columns of the tableau, whose rows are the
inverse basis with its weights, and last the dual direction with the sum of the weights.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop
from randset.kernels.intrinsics import fma, from_bits, select, unsigned, width
from randset.kernels.packed import PACK, TAGS, fetch, largest, over, put, times, times_plus
from randset.kernels.runs import Hulls
from randset.kernels.vectors import dot, rescale
from randset.types import Axes, Floats, Ints

BLUR = 4e-6  # bounds what single precision does to a dot product, as a share of the sets' radii

_F4, _I4 = np.float32, np.int32
_LEAN, _FADING = 2.0, 0.6
_LAST_LEAN = _LEAN * _FADING**48  # A program that takes more rounds is cycling.
MAX_PACKED_DIMENSION = 8  # The packs below leave room for no more.
_STEP, _AIM, _ENTERING, _FACTORS, _BASIS, PACKS = 9, 10, 11, 12, 13, 22

# A pack fetched from PACK - i is 1 at place i alone. One from 3 * PACK - p is 1 before place p.
PATTERNS = np.repeat(np.array([0, 1, 0, 1, 0], _F4), [PACK, 1, PACK - 1, PACK, PACK])

PROGRAM = np.dtype(
    [(name, np.int64) for name in ("packs", "rows", "count", "set", "leaving")]
    + [(name, _I4) for name in ("own", "theirs")]  # from `furthest`
    + [(name, _F4) for name in ("slack", "inner", "blur", "lean", "square", "reach", "height")],
    align=True,
)


class Side(NamedTuple):
    """Sets, with their vertices also centred in a common frame (tests negated), two ways."""

    hulls: Hulls
    offsets: Ints
    balls: Floats  # in the frame: middle, inner radius, outer radius and slack
    rows: Any  # vertex after vertex
    packs: Any  # a pack of each coordinate, for `PACK` vertices at a time
    pack_offsets: Ints
    reaches: Floats  # from the middle to the boundary, up and down each axis


@loop
def lay_out(
    side: Side, vertices: Floats, planes: Floats, plane_offsets: Ints, shrink: float, axes: Axes
) -> None:
    """The vertices, planes and balls are in the frame but for a factor, which the balls now get."""
    p = width(axes, 0)
    for k in range(len(side.balls)):
        ball, reaches = side.balls[k], side.reaches[k]
        for i in range(side.offsets[k + 1] - side.offsets[k]):
            row, block = side.offsets[k] + i, side.pack_offsets[k] + i // PACK
            for c in range(p):
                value = (vertices[row, c] - ball[c]) * shrink
                side.rows[row * p + c] = side.packs[(block * p + c) * PACK + i % PACK] = value
        for plane in planes[plane_offsets[k] : plane_offsets[k + 1]]:
            nearness = 1.0 / (max(plane[p] - dot(plane, ball, p) - plane[p + 1], 0.0) * shrink)
            for c in range(p):
                rate = plane[c] * nearness
                reaches[c, 0] = select(rate > reaches[c, 0], rate, reaches[c, 0])
                reaches[c, 1] = select(-rate > reaches[c, 1], -rate, reaches[c, 1])
        for c in range(p):
            reaches[c, 0], reaches[c, 1] = 1.0 / reaches[c, 0], 1.0 / reaches[c, 1]
        rescale(ball, abs(shrink), p + 3)


@inlined
def _unit(place: int) -> Any:
    return fetch(PATTERNS, PACK - place)


@inlined
def locate(program: Any, side: Side, k: int, p: int) -> None:
    program.set, program.count = k, side.offsets[k + 1] - side.offsets[k]
    program.packs, program.rows = side.pack_offsets[k] * p * PACK, side.offsets[k] * p


@inlined
def begin(program: Any, numbers: Any, sets: Side, tests: Side, j: int, p: int) -> None:
    """Start from the points where the axes, taken in the step's directions, leave the two sets."""
    k = unsigned(program.set)
    ball, other, square = sets.balls[k], tests.balls[j], _F4(0.0)
    program.inner = ball[p] + other[p]
    program.blur = BLUR * (ball[p + 1] + other[p + 1])
    program.slack = program.blur + ball[p + 2] + other[p + 2]
    step = weights = times(_unit(0), 0.0)
    for c in range(p):
        gap = _F4(other[c] - ball[c])
        way = int(gap < 0.0)
        reach = max(_F4(sets.reaches[k, c, way] + tests.reaches[j, c, way]), program.inner)
        reach = math.copysign(reach, gap)
        column = times(times_plus(_unit(c), 1.0, _unit(p)), _F4(1.0) / reach)
        put(numbers, c * PACK, column)
        put(numbers, (_BASIS + c) * PACK, times(_unit(c), reach))
        square = fma(gap, gap, square)
        step, weights = times_plus(_unit(c), gap, step), times_plus(column, gap, weights)
    put(numbers, p * PACK, weights)
    put(numbers, _STEP * PACK, step)
    program.square, program.lean = square, _F4(_LEAN) / square


@inlined
def aim(program: Any, numbers: Any, p: int) -> None:
    """The dual, leaning toward the step while it is still rough, which saves rounds."""
    lean = program.lean * numbers[p * PACK + p]
    for c in range(p):
        numbers[_AIM * PACK + c] = fma(lean, numbers[_STEP * PACK + c], numbers[c * PACK + p])
    program.reach = fma(lean, program.square, numbers[p * PACK + p])
    program.lean *= _F4(_FADING)


@inlined
def _heights(numbers: Any, packs: Any, at: int, p: int) -> Any:
    heights = times(fetch(packs, at), numbers[_AIM * PACK])
    for c in range(1, p):
        heights = times_plus(fetch(packs, at + c * PACK), numbers[_AIM * PACK + c], heights)
    return heights


@inlined
def furthest(numbers: Any, packs: Any, place: Any, p: int) -> Any:
    """The height of the furthest vertex along the aim, as bits that end in its number."""
    key, first = largest(_heights(numbers, packs, place.packs, p), 0), PACK
    while first < place.count:
        key = max(key, largest(_heights(numbers, packs, place.packs + first * p, p), first))
        first += PACK
    return max(key, _I4(0))


@inlined
def _vertex(side: Side, place: Any, key: int, p: int) -> Any:
    """The padding of a pack can tie with the vertices of a flat set, and stands for the last."""
    return fetch(side.rows, place.rows + min(key & (TAGS - 1), place.count - 1) * p)


@inlined
def _rounded_up(key: int) -> Any:
    return from_bits(_I4(key | (TAGS - 1)))


@inlined
def enter(program: Any, numbers: Any, sets: Side, tests: Side, test: Any, p: int) -> None:
    """Fetch the sum of the furthest vertices, and note its height."""
    own = _vertex(sets, program, program.own, p)
    theirs = _vertex(tests, test, program.theirs, p)
    put(numbers, _ENTERING * PACK, times_plus(theirs, 1.0, own))
    program.height = _rounded_up(program.own) + _rounded_up(program.theirs)


@inlined
def express(numbers: Any, p: int) -> None:
    """Write the entering point in the basis."""
    factors = times(_unit(p), -1.0)
    for c in range(p):
        factors = times_plus(fetch(numbers, c * PACK), numbers[_ENTERING * PACK + c], factors)
    put(numbers, _FACTORS * PACK, factors)


@inlined
def choose_leaving(program: Any, numbers: Any, p: int) -> None:
    """The point whose weight the entering one brings to zero first."""
    weights = times_plus(fetch(numbers, p * PACK), 1.0, 1e-6)
    ratios = over(times(fetch(numbers, _FACTORS * PACK), fetch(PATTERNS, 3 * PACK - p)), weights)
    program.leaving = largest(ratios, 0) & (PACK - 1)


@inlined
def pivot(program: Any, numbers: Any, p: int) -> bool:
    """Swap the two points. Returns whether the program has ended, one way or the other."""
    leaving = unsigned(program.leaving)
    put(numbers, (_BASIS + min(leaving, p)) * PACK, fetch(numbers, _ENTERING * PACK))
    inverse = _F4(1.0) / numbers[_FACTORS * PACK + leaving]
    change = times(times_plus(fetch(numbers, _FACTORS * PACK), -1.0, _unit(leaving)), inverse)
    for c in range(p + 1):
        column = times_plus(change, numbers[c * PACK + leaving], fetch(numbers, c * PACK))
        put(numbers, c * PACK, column)
    within, short = numbers[p * PACK + p] < _F4(1.0), program.reach > program.height
    return bool(within | short | (not program.lean * program.square > _F4(_LAST_LEAN)))


@inlined
def is_separated(program: Any, numbers: Any, p: int) -> bool:
    """Whether the last aim shows a gap wider than the slack."""
    reach = length = _F4(0.0)
    for c in range(p):
        reach = fma(numbers[_AIM * PACK + c], numbers[_STEP * PACK + c], reach)
        length += abs(numbers[_AIM * PACK + c])
    return bool(reach - program.height > program.slack * length)


@inlined
def has_common_point(program: Any, numbers: Any, p: int) -> bool:
    """Whether the inner balls cover what the weights miss, whatever rounding did to them."""
    spare, miss, rest = _F4(1.0), _F4(0.0), fetch(numbers, _STEP * PACK)
    for i in range(p):
        weight = abs(numbers[p * PACK + i])
        spare, rest = spare - weight, times_plus(fetch(numbers, (_BASIS + i) * PACK), -weight, rest)
    put(numbers, _FACTORS * PACK, rest)
    for c in range(p):
        miss = fma(numbers[_FACTORS * PACK + c], numbers[_FACTORS * PACK + c], miss)
    return bool(math.sqrt(miss) + program.blur <= spare * program.inner)
