"""The simplex method on `LANES` pairs of sets in step, so that its loops vectorise.

Two sets meet when the step between their middles lies in the difference of the centred sets, that
is, when it is a sum of points of that difference with weights that add up to at most 1. Each round
takes in the point that is furthest along the dual direction, and so lowers the sum of the weights.
"""

import math
from typing import NamedTuple

import numpy as np

from randset.kernels.compiler import inlined
from randset.kernels.intrinsics import bits, fma, from_bits, section, select, unsigned
from randset.types import Floats, Ints

LANES = 32
MOST_VERTICES = 1024  # A vertex's number rides in the last ten bits of its height.
OPEN, APART, STOPPED = range(3)

_MARGIN = 1e-9

# The rows of `numbers`, at fixed places so that the compiler sees that they do not overlap. The
# tableau has p + 1 rows of p + 1: the inverse basis with its weights, then the dual with their sum.
_STEP, _ENTERING, _PIVOT_ROW, _FACTORS, _SLACK, _SCORE, _TABLEAU = 0, 8, 16, 25, 34, 35, 36
# The rows of `integers`. The basis has p: each point's two vertices, or -1 for the inner ball.
_OWN_KEY, _TEST_KEY, _LEAVING, _ROUNDS, _STATE, _BASIS = range(6)


class Lanes(NamedTuple):
    numbers: Floats
    integers: Ints
    vertices: Floats  # centred, by vertex, coordinate and lane
    test: Floats  # the test's middle minus each of its vertices
    rest: Floats


def allocate_lanes(p: int, most_vertices: int) -> Lanes:
    most = min(most_vertices, MOST_VERTICES)
    return Lanes(
        numbers=np.zeros((_TABLEAU + (p + 1) ** 2) * LANES),
        integers=np.zeros((_BASIS + p) * LANES, np.int64),
        vertices=np.zeros(most * p * LANES),
        test=np.empty((most, p)),
        rest=np.empty(p),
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
    work: Lanes, lane: int, own: Floats, ball: Floats, other: Floats, count: int, p: int
) -> None:
    """Start on a set, padded to `count` vertices, from points of the two sets' inner balls."""
    numbers, inverse, total = work.numbers, 1.0 / (ball[p] + other[p]), 0.0
    for i in range(count):
        vertex = own[unsigned(min(i, len(own) - 1))]
        for c in range(p):
            work.vertices[_at(i * p + c, lane)] = vertex[c] - ball[c]
    for i in range(p):
        numbers[_at(_STEP + i, lane)] = gap = other[i] - ball[i]
        for c in range(p):
            numbers[_cell(i, c, lane, p)] = 0.0
        numbers[_cell(i, i, lane, p)] = numbers[_cell(p, i, lane, p)] = math.copysign(inverse, gap)
        numbers[_cell(i, p, lane, p)] = weight = abs(gap) * inverse
        work.integers[_at(_BASIS + i, lane)], total = -1, total + weight
    numbers[_cell(p, p, lane, p)], numbers[_at(_SLACK, lane)] = total, ball[p + 2] + other[p + 2]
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
            height = 0.0
            for c in range(p):
                height = fma(numbers[_cell(p, c, lane, p)], vertex[_at(c, lane)], height)
            keys[lane] = max(keys[lane], bits(height) & -MOST_VERTICES | i)
    for i in range(corners):
        corner, keys = work.test[i], integers[_at(_TEST_KEY, 0) :]
        for lane in range(lanes):
            height = 0.0
            for c in range(p):
                height = fma(numbers[_cell(p, c, lane, p)], corner[c], height)
            keys[lane] = max(keys[lane], bits(height) & -MOST_VERTICES | i)
    for lane in range(lanes):
        height = from_bits(integers[_at(_OWN_KEY, lane)] & -MOST_VERTICES)
        height += from_bits(integers[_at(_TEST_KEY, lane)] & -MOST_VERTICES)
        reach = length = 0.0
        for c in range(p):
            reach = fma(numbers[_cell(p, c, lane, p)], numbers[_at(_STEP + c, lane)], reach)
            length += abs(numbers[_cell(p, c, lane, p)])
        apart = reach - height > _MARGIN * height + numbers[_at(_SLACK, lane)] * length
        integers[_at(_ROUNDS, lane)] = rounds = integers[_at(_ROUNDS, lane)] + 1
        improves = (height > 1.0 + _MARGIN) & (rounds < 8 * p)
        integers[_at(_STATE, lane)] = select(apart, APART, select(improves, OPEN, STOPPED))


@inlined
def pivot(work: Lanes, lanes: int, p: int) -> None:
    """Take in the points that `price` found, and stop the lanes whose weights add up to under 1."""
    numbers, integers = work.numbers, work.integers
    for lane in range(lanes):
        own = integers[_at(_OWN_KEY, lane)] & (MOST_VERTICES - 1)
        corner = work.test[integers[_at(_TEST_KEY, lane)] & (MOST_VERTICES - 1)]
        vertex = section(work.vertices, _at(own * p, lane), p * LANES)
        for c in range(p):
            numbers[_at(_ENTERING + c, lane)] = vertex[c * LANES] + corner[c]
        numbers[_at(_SCORE, lane)] = -math.inf
    for i in range(p + 1):
        row = section(numbers, _cell(i, 0, 0, p), (p + 1) * LANES)
        factors = section(numbers, _at(_FACTORS + i, 0), LANES)
        for lane in range(lanes):
            factor = -1.0 if i == p else 0.0
            for c in range(p):
                factor = fma(row[_at(c, lane)], numbers[_at(_ENTERING + c, lane)], factor)
            factors[lane] = factor
        for lane in range(lanes if i < p else 0):
            score, best = factors[lane] / (abs(row[_at(p, lane)]) + _MARGIN), _at(_SCORE, lane)
            leaves, at = score > numbers[best], _at(_LEAVING, lane)
            numbers[best], integers[at] = (
                select(leaves, score, numbers[best]),
                select(leaves, i, integers[at]),
            )
    for lane in range(lanes):
        leaving = integers[_at(_LEAVING, lane)]
        factor, row = (
            _at(_FACTORS + leaving, lane),
            section(numbers, _cell(leaving, 0, lane, p), (p + 1) * LANES),
        )
        inverse = 1.0 / numbers[factor]
        for c in range(p + 1):
            numbers[_at(_PIVOT_ROW + c, lane)] = row[c * LANES] * inverse
        numbers[factor] -= 1.0
        own, corner = integers[_at(_OWN_KEY, lane)], integers[_at(_TEST_KEY, lane)]
        integers[_at(_BASIS + leaving, lane)] = (own & (MOST_VERTICES - 1)) * MOST_VERTICES + (
            corner & (MOST_VERTICES - 1)
        )
    for i in range(p + 1):
        row = section(numbers, _cell(i, 0, 0, p), (p + 1) * LANES)
        factors = section(numbers, _at(_FACTORS + i, 0), LANES)
        for lane in range(lanes):
            factor = -factors[lane]
            for c in range(p + 1):
                row[_at(c, lane)] = fma(
                    factor, numbers[_at(_PIVOT_ROW + c, lane)], row[_at(c, lane)]
                )
    for lane in range(lanes):
        state = integers[_at(_STATE, lane)]
        within = (state == OPEN) & (numbers[_cell(p, p, lane, p)] < 1.0)
        integers[_at(_STATE, lane)] = select(within, STOPPED, state)


@inlined
def has_common_point(work: Lanes, lane: int, inner: float, p: int) -> bool:
    """Whether the inner ball covers what the weights miss, whatever rounding did to them."""
    spare, miss, rest = 1.0, 0.0, work.rest
    for c in range(p):
        rest[c] = work.numbers[_at(_STEP + c, lane)]
    for i in range(p):
        pair = work.integers[_at(_BASIS + i, lane)]
        weight = select(pair < 0, 0.0, abs(work.numbers[_cell(i, p, lane, p)]))
        own, corner = divmod(max(pair, 0), MOST_VERTICES)
        spare -= weight
        for c in range(p):
            point = work.vertices[_at(own * p + c, lane)] + work.test[corner, c]
            rest[c] = fma(-weight, point, rest[c])
    for c in range(p):
        miss = fma(rest[c], rest[c], miss)
    return math.sqrt(miss) <= spare * inner
