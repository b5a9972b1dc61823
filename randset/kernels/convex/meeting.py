"""Whether each of many sets meets each of many tests.

Two sets meet when the step from the middle of one to that of the other lies in their centred
difference set. That is a small linear program, whose columns come from support points. The simplex
method solves it for `LANES` pairs in step, so that every loop vectorises. It decides a pair only
with a certificate, a separating direction or a common point, and leaves the rest to Wolfe.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.convex.proximity import distance_between
from randset.kernels.convex.wolfe import Corral, allocate_corral
from randset.kernels.intrinsics import bits, fma, from_bits, section, select, unsigned, width
from randset.types import Axes, Bools, Floats, Ints

LANES = 32
_MOST_VERTICES = 1024  # A vertex's number rides in the last ten bits of its height.
_MARGIN = 1e-9
_OPEN, _APART, _UNDECIDED, _IDLE = range(4)

# Rows of a lane's numbers. The tableau has p + 1 rows of p + 1: the inverse basis with the weights
# of its columns, and below them the dual direction with the sum of the weights.
_ENTERING, _PIVOT_ROW, _FACTORS, _SCORE, _LEAVING, _TABLEAU = 0, 8, 17, 26, 27, 28

_LANE = np.dtype([(name, np.int64) for name in ("set", "state", "steps", "replaced")])


class Side(NamedTuple):
    vertices: Floats
    offsets: Ints
    balls: Floats  # middle, inner radius, outer radius and slack


class Lanes(NamedTuple):
    corral: Corral
    lanes: Any
    numbers: Floats
    keys: Ints
    vertices: Floats  # centred, by vertex, coordinate and lane
    columns: Floats  # each lane's basis, kept to check a common point
    test: Floats  # the test's middle minus its vertices
    waiting: Ints


def allocate_lanes(p: int, sets: int, most_vertices: int) -> Lanes:
    most = min(most_vertices, _MOST_VERTICES)
    return Lanes(
        corral=allocate_corral(p),
        lanes=np.empty(LANES, _LANE),
        numbers=np.zeros((_TABLEAU + (p + 1) ** 2) * LANES),
        keys=np.empty(2 * LANES, np.int64),
        vertices=np.zeros(most * p * LANES),
        columns=np.empty((LANES, p, p)),
        test=np.empty((most, p)),
        waiting=np.empty(sets, np.int64),
    )


@inlined
def _at(row: int, lane: int) -> int:
    return int(row * LANES + lane)


@inlined
def _tableau(row: int, p: int) -> int:
    return (_TABLEAU + row * (p + 1)) * LANES


@inlined
def _load(
    work: Lanes, lane: int, sets: Side, k: int, other: Floats, count: int, axes: Axes
) -> None:
    """Start from a basis of points of the inner ball, one on each axis."""
    p, ball, record = width(axes, 0), sets.balls[k], work.lanes[lane]
    record.set, record.state, record.steps, record.replaced = k, _OPEN, 0, 0
    first, last = sets.offsets[k], sets.offsets[k + 1] - 1
    for i in range(count):
        vertex = sets.vertices[unsigned(min(first + i, last))]
        for c in range(p):
            work.vertices[_at(i * p + c, lane)] = vertex[c] - ball[c]
    inverse, total = 1.0 / (ball[p] + other[p]), 0.0
    tableau = section(work.numbers, _TABLEAU * LANES + lane, (p + 1) ** 2 * LANES)
    for i in range(p):
        gap = other[i] - ball[i]
        for c in range(p):
            tableau[_at(i * (p + 1) + c, 0)] = 0.0
        tableau[_at(i * (p + 2), 0)] = tableau[_at(p * (p + 1) + i, 0)] = math.copysign(
            inverse, gap
        )
        tableau[_at(i * (p + 1) + p, 0)] = weight = abs(gap) * inverse
        total += weight
    tableau[_at(p * (p + 2), 0)] = total


@inlined
def _price(work: Lanes, lanes: int, count: int, corners: int, axes: Axes) -> None:
    """Find the vertex of each set, and of the test, that is furthest along the dual direction."""
    p = width(axes, 0)
    dual, keys = section(work.numbers, _tableau(p, p), p * LANES), work.keys
    for lane in range(2 * LANES):
        keys[lane] = 0
    for i in range(count):
        vertex = section(work.vertices, i * p * LANES, p * LANES)
        for lane in range(lanes):
            height = 0.0
            for c in range(p):
                height = fma(dual[_at(c, lane)], vertex[_at(c, lane)], height)
            keys[lane] = max(keys[lane], bits(height) & -_MOST_VERTICES | i)
    for i in range(corners):
        corner = work.test[i]
        for lane in range(lanes):
            height = 0.0
            for c in range(p):
                height = fma(dual[_at(c, lane)], corner[c], height)
            keys[LANES + lane] = max(keys[LANES + lane], bits(height) & -_MOST_VERTICES | i)


@inlined
def _enter(work: Lanes, lane: int, ball: Floats, other: Floats, p: int) -> None:
    """See whether the dual direction separates the pair, and fetch the column that it found."""
    record, own, theirs = work.lanes[lane], work.keys[lane], work.keys[LANES + lane]
    dual, reach, length = section(work.numbers, _tableau(p, p) + lane, p * LANES), 0.0, 0.0
    i, corner = own & (_MOST_VERTICES - 1), work.test[theirs & (_MOST_VERTICES - 1)]
    for c in range(p):
        reach = fma(dual[_at(c, 0)], other[c] - ball[c], reach)
        length += abs(dual[_at(c, 0)])
        work.numbers[_at(_ENTERING + c, lane)] = work.vertices[_at(i * p + c, lane)] + corner[c]
    height = from_bits(own & -_MOST_VERTICES) + from_bits(theirs & -_MOST_VERTICES)
    record.steps += 1
    improves = (height > 1.0 + _MARGIN) & (record.steps < 8 * p)
    apart = reach - height > _MARGIN * height + (ball[p + 2] + other[p + 2]) * length
    record.state = select(apart, _APART, select(improves, _OPEN, _UNDECIDED))


@inlined
def _pivot(work: Lanes, lanes: int, axes: Axes) -> None:
    numbers, p = work.numbers, width(axes, 0)
    for lane in range(lanes):
        numbers[_at(_SCORE, lane)] = -math.inf
    for i in range(p + 1):
        row = section(numbers, _tableau(i, p), (p + 1) * LANES)
        factors = section(numbers, (_FACTORS + i) * LANES, LANES)
        for lane in range(lanes):
            factor = 0.0
            for c in range(p):
                factor = fma(row[_at(c, lane)], numbers[_at(_ENTERING + c, lane)], factor)
            factors[lane] = factor
        for lane in range(lanes if i < p else 0):
            score, best = (
                factors[lane] / (abs(row[_at(p, lane)]) + _MARGIN),
                numbers[_at(_SCORE, lane)],
            )
            leaving = numbers[_at(_LEAVING, lane)]
            numbers[_at(_SCORE, lane)] = select(score > best, score, best)
            numbers[_at(_LEAVING, lane)] = select(score > best, from_bits(i), leaving)
    for lane in range(lanes):
        leaving = unsigned(bits(numbers[_at(_LEAVING, lane)]))
        inverse = 1.0 / numbers[_at(_FACTORS + leaving, lane)]
        row = section(numbers, _tableau(leaving, p) + lane, (p + 1) * LANES)
        for c in range(p + 1):
            numbers[_at(_PIVOT_ROW + c, lane)] = row[_at(c, 0)] * inverse
        for c in range(p):
            work.columns[lane, leaving, c] = numbers[_at(_ENTERING + c, lane)]
        numbers[_at(_FACTORS + leaving, lane)] -= 1.0
        numbers[_at(_FACTORS + p, lane)] -= 1.0
        work.lanes[lane].replaced |= 1 << leaving
    for i in range(p + 1):
        row = section(numbers, _tableau(i, p), (p + 1) * LANES)
        factors = section(numbers, (_FACTORS + i) * LANES, LANES)
        for lane in range(lanes):
            factor = -factors[lane]
            for c in range(p + 1):
                row[_at(c, lane)] = fma(
                    factor, numbers[_at(_PIVOT_ROW + c, lane)], row[_at(c, lane)]
                )


@inlined
def _has_common_point(work: Lanes, lane: int, ball: Floats, other: Floats, p: int) -> bool:
    """Whether the inner ball covers what the weights miss, whatever rounding did to them."""
    spare, miss, rest = 1.0, 0.0, work.corral.gap
    for c in range(p):
        rest[c] = other[c] - ball[c]
    for i in range(p):
        weight = max(work.numbers[_tableau(i, p) + _at(p, lane)], 0.0)
        if work.lanes[lane].replaced >> i & 1:
            spare -= weight
            for c in range(p):
                rest[c] = fma(-weight, work.columns[lane, i, c], rest[c])
    for c in range(p):
        miss = fma(rest[c], rest[c], miss)
    return math.sqrt(miss) <= spare * (ball[p] + other[p])


@step
def _by_wolfe(work: Lanes, sets: Side, k: int, test: Floats, slack: float, axes: Axes) -> bool:
    own = sets.vertices[sets.offsets[k] : sets.offsets[k + 1]]
    slack += sets.balls[k, width(axes, 0) + 2]
    return distance_between(work.corral, own, test, slack, slack, axes)[0] <= slack


@inlined
def _meet_one_test(
    work: Lanes, sets: Side, test: Floats, other: Floats, out: Bools, axes: Axes
) -> None:
    p, waiting, count = width(axes, 0), 0, 0
    for k in range(len(out)):
        ball, square = sets.balls[k], 0.0
        for c in range(p):
            square = fma(ball[c] - other[c], ball[c] - other[c], square)
        apart, inner = math.sqrt(square), ball[p] + other[p]
        out[k] = apart <= inner
        near = (apart > inner) & (apart <= ball[p + 1] + other[p + 1] + ball[p + 2] + other[p + 2])
        size = sets.offsets[k + 1] - sets.offsets[k]
        suits = (inner > 1e-6 * apart) & (max(size, len(test)) <= _MOST_VERTICES)
        if near & (not suits):
            out[k] = _by_wolfe(work, sets, k, test, other[p + 2], axes)
        work.waiting[waiting], count = k, max(count, size * (near & suits))
        waiting = unsigned(waiting + (near & suits))
    for i in range(len(test) if waiting else 0):
        for c in range(p):
            work.test[i, c] = other[c] - test[i, c]

    lanes = busy = loaded = min(waiting, LANES)
    for lane in range(lanes):
        _load(work, lane, sets, work.waiting[lane], other, count, axes)
    while busy:
        _price(work, lanes, count, len(test), axes)
        for lane in range(lanes):
            if work.lanes[lane].state != _IDLE:
                _enter(work, lane, sets.balls[unsigned(work.lanes[lane].set)], other, p)
        _pivot(work, lanes, axes)
        for lane in range(lanes):
            record, total = work.lanes[lane], work.numbers[_tableau(p, p) + _at(p, lane)]
            if record.state == _IDLE or (record.state == _OPEN and total >= 1.0):
                continue
            k = record.set
            out[k] = record.state != _APART and (
                _has_common_point(work, lane, sets.balls[k], other, p)
                or _by_wolfe(work, sets, k, test, other[p + 2], axes)
            )
            if loaded < waiting:
                _load(work, lane, sets, work.waiting[loaded], other, count, axes)
                loaded += 1
            else:
                record.state, busy = _IDLE, busy - 1


@loop
def meet_all_pairs(
    work: Lanes, sets: Side, tests: Side, out: Bools, start: int, axes: Axes
) -> None:
    """Fill the columns of `out` from `start` on, one for each of the sets."""
    for j in range(len(out)):
        test = tests.vertices[tests.offsets[j] : tests.offsets[j + 1]]
        row = section(out[j], start, len(sets.balls))
        _meet_one_test(work, sets, test, tests.balls[j], row, axes)
