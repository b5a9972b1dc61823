"""Whether each of many sets meets each of many tests.

Balls settle the clear pairs. The simplex method settles most others, but only with a certificate:
a separating direction or a common point. What remains, such as touching, is left to Wolfe.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.convex.lanes import (
    APART,
    LANES,
    MOST_VERTICES,
    OPEN,
    Lanes,
    allocate_lanes,
    has_common_point,
    load,
    pivot,
    price,
    state_of,
)
from randset.kernels.convex.proximity import distance_between
from randset.kernels.convex.wolfe import Corral, allocate_corral
from randset.kernels.intrinsics import fma, section, unsigned, width
from randset.tolerances import NEGLIGIBLE
from randset.types import Axes, Bools, Floats, Ints


class Side(NamedTuple):
    vertices: Floats
    offsets: Ints
    balls: Floats  # middle, inner radius, outer radius and slack


class Meeting(NamedTuple):
    corral: Corral
    lanes: Lanes
    occupants: Ints  # each lane's set, or -1
    waiting: Ints
    centred: Any  # the sets' vertices, as the lanes take them


def allocate_meeting(p: int, sets: int, vertices: int, most_vertices: int) -> Meeting:
    indices = np.empty(LANES + sets, np.int64)
    return Meeting(
        allocate_corral(p),
        allocate_lanes(p, most_vertices),
        indices[:LANES],
        indices[LANES:],
        np.empty(vertices * p, np.float32),
    )


@step
def _by_wolfe(corral: Corral, sets: Side, k: int, test: Floats, slack: float, axes: Axes) -> bool:
    own = sets.vertices[sets.offsets[k] : sets.offsets[k + 1]]
    slack += sets.balls[k, len(axes) + 2]
    return distance_between(corral, own, test, slack, slack, axes)[0] <= slack


@inlined
def _sift(
    work: Meeting, sets: Side, test: Floats, other: Floats, out: Bools, shrink: float, axes: Axes
) -> tuple[int, int]:
    """List the sets for the simplex method. Returns their number, and their most vertices."""
    p, waiting, most = width(axes, 0), 0, 0
    for k in range(len(out)):
        ball, square = sets.balls[k], 0.0
        for c in range(p):
            square = fma(ball[c] - other[c], ball[c] - other[c], square)
        apart, inner = math.sqrt(square), ball[p] + other[p]
        out[k] = apart <= inner
        outer = ball[p + 1] + other[p + 1] + ball[p + 2] + other[p + 2]
        near = (apart > inner) & (apart <= outer)
        size = sets.offsets[k + 1] - sets.offsets[k]
        suits = (outer * shrink > 1e-9) & (outer * shrink < 1e9)
        suits &= (inner > 1e-4 * outer) & (max(size, len(test)) <= MOST_VERTICES)
        if near & (not suits):
            out[k] = _by_wolfe(work.corral, sets, k, test, other[p + 2], axes)
        work.waiting[waiting], most = k, max(most, size * (near & suits))
        waiting = unsigned(waiting + (near & suits))
    return waiting, most


@inlined
def _meet(
    work: Meeting, sets: Side, test: Floats, other: Floats, out: Bools, shrink: float, axes: Axes
) -> None:
    p, lanes = width(axes, 0), work.lanes
    waiting, most = _sift(work, sets, test, other, out, shrink, axes)
    for i in range(len(test) if waiting else 0):
        for c in range(p):
            lanes.test[i, c] = (other[c] - test[i, c]) * shrink
    count, loaded, busy = min(waiting, LANES), 0, 0
    for lane in range(count):
        work.occupants[lane] = -1
    while True:
        for lane in range(count):
            k, state = work.occupants[lane], state_of(lanes, lane)
            if k >= 0 and state == OPEN:
                continue
            if k >= 0:
                ball = sets.balls[k]
                out[k] = state != APART and (
                    has_common_point(
                        lanes,
                        lane,
                        (ball[p] + other[p]) * shrink,
                        (ball[p + 1] + other[p + 1]) * shrink,
                        p,
                    )
                    or _by_wolfe(work.corral, sets, k, test, other[p + 2], axes)
                )
                work.occupants[lane], busy = -1, busy - 1
            if loaded < waiting:
                work.occupants[lane] = k = unsigned(work.waiting[loaded])
                first, last = (
                    sets.offsets[k] - sets.offsets[0],
                    sets.offsets[k + 1] - sets.offsets[0],
                )
                own = section(work.centred, first * p, (last - first) * p)
                load(lanes, lane, own, sets.balls[k], other, most, shrink, p)
                loaded, busy = loaded + 1, busy + 1
        if not busy:
            return
        price(lanes, count, most, len(test), p)
        pivot(lanes, count, p)


@loop
def meet_all_pairs(
    work: Meeting, sets: Side, tests: Side, out: Bools, start: int, axes: Axes
) -> None:
    """Fill the columns of `out` from `start` on, one for each of the sets."""
    p, unit, at = width(axes, 0), NEGLIGIBLE, 0
    for k in range(len(sets.balls)):
        unit = max(unit, sets.balls[k, p + 1])
    shrink = 1.0 / (unit if unit > NEGLIGIBLE or not len(out) else max(unit, tests.balls[0, p + 1]))
    for k in range(len(sets.balls)):
        for i in range(sets.offsets[k], sets.offsets[k + 1]):
            for c in range(p):
                work.centred[at + c] = (sets.vertices[i, c] - sets.balls[k, c]) * shrink
            at += p
    for j in range(len(out)):
        test = tests.vertices[tests.offsets[j] : tests.offsets[j + 1]]
        _meet(
            work, sets, test, tests.balls[j], section(out[j], start, len(sets.balls)), shrink, axes
        )
