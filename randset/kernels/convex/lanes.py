"""The simplex method on `LANES` pairs of sets in step, so that its loops vectorise.

Two sets meet when the step between their middles lies in the difference of the centred sets, that
is, when it is a sum of points of that difference with weights that add up to at most 1. Each round
takes in the point that is furthest along the dual direction, and so lowers the sum of the weights.
It works in single precision, on centred sets in a unit that keeps them in range.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined
from randset.kernels.intrinsics import bits, fma, from_bits, section, select, unsigned
from randset.types import Floats

LANES = 32
MOST_VERTICES = 256  # A vertex's number rides in the last bits of its height.
OPEN, APART, STOPPED = range(3)

_F4, _I4 = np.float32, np.int32
_BLUR = 4e-6  # bounds what single precision does to a dot product, as a share of the sets' radii

# The rows of `numbers`, at fixed places so that the compiler sees that they do not overlap. The
# tableau has p + 1 rows of p + 1: the inverse basis with its weights, then the dual with their sum.
_STEP, _SLACK, _TABLEAU = 0, 8, 9
# The rows of `integers`. The basis has p: each point's two vertices, or -1 for the inner ball.
_OWN_KEY, _TEST_KEY, _LEAVING, _ROUNDS, _STATE, _BASIS = range(6)


class Lanes(NamedTuple):
    numbers: Any
    integers: Any
    vertices: Any  # centred, by vertex, coordinate and lane
    test: Any  # the test's middle minus each of its vertices
    entering: Any
    factors: Any  # the entering point in the basis
    pivot_row: Any
    rest: Any


def allocate_lanes(p: int, most_vertices: int) -> Lanes:
    most = min(most_vertices, MOST_VERTICES)
    return Lanes(
        numbers=np.zeros((_TABLEAU + (p + 1) ** 2) * LANES, _F4),
        integers=np.zeros((_BASIS + p) * LANES, _I4),
        vertices=np.zeros(most * p * LANES, _F4),
        test=np.empty((most, p), _F4),
        entering=np.zeros(p * LANES, _F4),
        factors=np.zeros((p + 1) * LANES, _F4),
        pivot_row=np.zeros((p + 1) * LANES, _F4),
        rest=np.empty(p, _F4),
    )


@inlined
def _at(row: int, lane: int) -> int:
    return int(unsigned(row * LANES) + lane)


@inlined
def _cell(row: int, column: int, lane: int, p: int) -> int:
    return _at(_TABLEAU + row * (p + 1) + column, lane)


@inlined
def state_of(work: Lanes, lane: int) -> int:
    return int(work.integers[_at(_STATE, lane)])


@inlined
def load(
    work: Lanes,
    lane: int,
    own: Any,
    ball: Floats,
    other: Floats,
    count: int,
    shrink: float,
    p: int,
) -> None:
    """Start on a set, padded to `count` vertices, from points of the two sets' inner balls."""
    numbers, inverse, total = work.numbers, 1.0 / ((ball[p] + other[p]) * shrink), 0.0
    corners = section(work.vertices, lane, count * p * LANES)
    for i in range(count):
        vertex = section(own, unsigned(min(i * p, len(own) - p)), p)
        for c in range(p):
            corners[_at(i * p + c, 0)] = vertex[c]
    for i in range(p):
        numbers[_at(_STEP + i, lane)] = gap = (other[i] - ball[i]) * shrink
        for c in range(p):
            numbers[_cell(i, c, lane, p)] = 0.0
        numbers[_cell(i, i, lane, p)] = numbers[_cell(p, i, lane, p)] = math.copysign(inverse, gap)
        numbers[_cell(i, p, lane, p)] = weight = abs(gap) * inverse
        work.integers[_at(_BASIS + i, lane)], total = -1, total + weight
    numbers[_cell(p, p, lane, p)], numbers[_at(_SLACK, lane)] = (
        total,
        (ball[p + 2] + other[p + 2] + _BLUR * (ball[p + 1] + other[p + 1])) * shrink,
    )
    work.integers[_at(_ROUNDS, lane)] = 0


@inlined
def price(work: Lanes, lanes: int, count: int, corners: int, p: int) -> None:
    """Find each side's furthest vertex along the dual, and whether the dual separates the sets."""
    numbers, integers = work.numbers, work.integers
    for lane in range(lanes):
        integers[_at(_OWN_KEY, lane)] = integers[_at(_TEST_KEY, lane)] = 0
    for i in range(count):
        vertex, keys = (
            section(work.vertices, i * p * LANES, p * LANES),
            integers[_at(_OWN_KEY, 0) :],
        )
        for lane in range(lanes):
            height = _F4(0.0)
            for c in range(p):
                height = fma(numbers[_cell(p, c, lane, p)], vertex[_at(c, lane)], height)
            keys[lane] = max(keys[lane], _I4(bits(height) & -MOST_VERTICES | i))
    for i in range(corners):
        corner, keys = work.test[i], integers[_at(_TEST_KEY, 0) :]
        for lane in range(lanes):
            height = _F4(0.0)
            for c in range(p):
                height = fma(numbers[_cell(p, c, lane, p)], corner[c], height)
            keys[lane] = max(keys[lane], _I4(bits(height) & -MOST_VERTICES | i))
    for lane in range(lanes):
        height = from_bits(_I4(integers[_at(_OWN_KEY, lane)] | (MOST_VERTICES - 1)))
        height += from_bits(_I4(integers[_at(_TEST_KEY, lane)] | (MOST_VERTICES - 1)))
        reach = length = _F4(0.0)
        for c in range(p):
            reach = fma(numbers[_cell(p, c, lane, p)], numbers[_at(_STEP + c, lane)], reach)
            length += abs(numbers[_cell(p, c, lane, p)])
        apart = reach - height > numbers[_at(_SLACK, lane)] * length
        integers[_at(_ROUNDS, lane)] = rounds = _I4(integers[_at(_ROUNDS, lane)] + 1)
        improves = (height > _F4(1.0)) & (rounds < 8 * p)
        integers[_at(_STATE, lane)] = select(apart, APART, select(improves, OPEN, STOPPED))


@inlined
def _choose_leaving(work: Lanes, lanes: int, p: int) -> None:
    """Express the entering point in the basis, and find the weight that it brings to zero first."""
    numbers, entering = work.numbers, work.entering
    for i in range(p + 1):
        row = section(numbers, _cell(i, 0, 0, p), (p + 1) * LANES)
        factors = section(work.factors, i * LANES, LANES)
        for lane in range(lanes):
            factor = _F4(-1.0 if i == p else 0.0)
            for c in range(p):
                factor = fma(row[_at(c, lane)], entering[_at(c, lane)], factor)
            factors[lane] = factor
    for lane in range(lanes):
        best, leaving, pivot_factor = _F4(-math.inf), _I4(0), _F4(1.0)
        for i in range(p):
            factor = work.factors[_at(i, lane)]
            score = factor / (abs(numbers[_cell(i, p, lane, p)]) + _F4(1e-9))
            leaving, pivot_factor = (
                select(score > best, _I4(i), leaving),
                select(score > best, factor, pivot_factor),
            )
            best = select(score > best, score, best)
        work.integers[_at(_LEAVING, lane)], entering[lane] = leaving, _F4(1.0) / pivot_factor


@inlined
def pivot(work: Lanes, lanes: int, p: int) -> None:
    """Take in the points that `price` found, and stop the lanes whose weights add up to under 1."""
    numbers, integers, pivot_row = work.numbers, work.integers, work.pivot_row
    for lane in range(lanes):
        own = integers[_at(_OWN_KEY, lane)] & (MOST_VERTICES - 1)
        corner = work.test[integers[_at(_TEST_KEY, lane)] & (MOST_VERTICES - 1)]
        vertex = section(work.vertices, _at(own * p, lane), p * LANES)
        for c in range(p):
            work.entering[_at(c, lane)] = vertex[c * LANES] + corner[c]
    _choose_leaving(work, lanes, p)
    leaving, inverses = section(integers, _LEAVING * LANES, LANES), work.entering
    for c in range(p + 1):
        column, out = (
            section(numbers, _cell(0, c, 0, p), p * (p + 1) * LANES),
            section(pivot_row, c * LANES, LANES),
        )
        for lane in range(lanes):
            entry = _F4(0.0)
            for i in range(p):
                entry = select(leaving[lane] == i, column[_at(i * (p + 1), lane)], entry)
            out[lane] = entry * inverses[lane]
    for i in range(p + 1):
        row = section(numbers, _cell(i, 0, 0, p), (p + 1) * LANES)
        factors = section(work.factors, i * LANES, LANES)
        for lane in range(lanes):
            factor = select(leaving[lane] == i, _F4(1.0), _F4(0.0)) - factors[lane]
            for c in range(p + 1):
                row[_at(c, lane)] = fma(factor, pivot_row[_at(c, lane)], row[_at(c, lane)])
    for lane in range(lanes):
        own, corner = integers[_at(_OWN_KEY, lane)], integers[_at(_TEST_KEY, lane)]
        pair = _I4((own & (MOST_VERTICES - 1)) * MOST_VERTICES + (corner & (MOST_VERTICES - 1)))
        left, state = integers[_at(_LEAVING, lane)], integers[_at(_STATE, lane)]
        for i in range(p):
            at = _at(_BASIS + i, lane)
            integers[at] = select(left == i, pair, integers[at])
        within = (state == OPEN) & (numbers[_cell(p, p, lane, p)] < _F4(1.0))
        integers[_at(_STATE, lane)] = select(within, STOPPED, state)


@inlined
def has_common_point(work: Lanes, lane: int, inner: float, outer: float, p: int) -> bool:
    """Whether the inner ball covers what the weights miss, whatever rounding did to them."""
    spare, miss, rest = 1.0, 0.0, work.rest
    for c in range(p):
        rest[c] = work.numbers[_at(_STEP + c, lane)]
    for i in range(p):
        pair = work.integers[_at(_BASIS + i, lane)]
        weight = select(pair < 0, _F4(0.0), abs(work.numbers[_cell(i, p, lane, p)]))
        own, corner = unsigned(max(pair, 0) // MOST_VERTICES), max(pair, 0) & (MOST_VERTICES - 1)
        spare -= weight
        for c in range(p):
            point = work.vertices[_at(own * p + c, lane)] + work.test[corner, c]
            rest[c] = fma(-weight, point, rest[c])
    for c in range(p):
        miss = fma(rest[c], rest[c], miss)
    return math.sqrt(miss) + _BLUR * outer <= spare * inner
