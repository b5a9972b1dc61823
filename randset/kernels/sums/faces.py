"""Each facet of a sum, as its normal and the face of each summand that the normal exposes.

Every axis is measured in a unit that is a little above its rounding, and a normal's absolute
values add up to 1. So a vertex is on a face if it is at most 1 below the highest.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, view
from randset.kernels.forms.lanes import (
    LANES,
    copies,
    fused,
    highest,
    larger,
    load,
    store,
    times,
)
from randset.kernels.intrinsics import fma, section, unsigned, width
from randset.kernels.masks import POWERS, WORD, above, lowest_bit
from randset.kernels.slack import (
    HIGH,
    LOW,
    allocate_box,
    inherited,
    magnitude_of,
    point_error,
    set_axis,
    survey,
)
from randset.kernels.status import DONE, FULL, UNCLEAR
from randset.kernels.vectors import fixed_axes
from randset.tolerances import COPLANAR_FINE, MAX_COORDINATE, NEGLIGIBLE
from randset.types import Axes, Floats

# How far below the highest the other vertices must be, and how far if faces may be parallel.
MARGIN, TIED_MARGIN = 1e4, 1e8

_U4 = np.uint32
_FACE = np.dtype([("start", _U4), ("count", _U4)], align=True)
_STATE = np.dtype(
    [(name, np.int64) for name in ("facets", "pool")]
    + [("closest", np.float64), ("blur", np.float64), ("tied", np.bool_)],
    align=True,
)


class Workspace(NamedTuple):
    """A `side` is 0 for the left summand and 1 for the right.

    The state's `closest` is the least gap of a vertex that is off a face, and `blur` the greatest
    of one that is on it. The sum is `tied` if two faces that it adds may have a parallel part.
    """

    axes: Axes
    state: Any
    counts: Any  # of each side's vertices
    boxes: Floats  # of each side, and of the sum
    units: Floats
    points: Floats  # by side: for each four vertices, four values of each coordinate in turn
    heights: Floats
    powers: Floats
    normals: Floats
    faces: Any  # by facet and side, a span of the pool
    kept: Any  # whether a facet is to be written, which a duplicate is not
    pool: Any
    table: Any  # scratch, with a row for each vertex
    pairs: Any  # scratch
    directions: Floats  # scratch


def allocate(p: int, room: int) -> Workspace:
    """Room for a sum of so many facets, and of as many vertices."""
    return Workspace(
        axes=fixed_axes(p),
        state=np.zeros(1, _STATE),
        counts=np.empty(2, np.int64),
        boxes=np.array([allocate_box(p)] * 3),
        units=np.empty(p),
        points=np.empty((2, room * p)),
        heights=np.empty(room),
        powers=POWERS,
        normals=np.empty((room, p)),
        faces=np.empty((room, 2), _FACE),
        kept=np.empty(room, np.bool_),
        pool=np.empty(4 * p * room, _U4),
        table=np.empty(64 * room, _U4),
        pairs=np.empty((room, 3), _U4),
        directions=np.empty((room, p)),
    )


@inlined
def dimension(work: Workspace) -> Any:
    return width(work.axes, len(work.units))


@inlined
def _place(vertex: int, c: int, p: int) -> Any:
    return unsigned((vertex & -LANES) * p + c * LANES + (vertex & (LANES - 1)))


@inlined
def load_summands(work: Workspace, both: tuple[Floats, Floats], rounding: Floats, k: int) -> int:
    """Start a sum of two sets of vertices, which inherits row `k` of the rounding."""
    p, state, box = dimension(work), work.state[0], work.boxes[2]
    if max(len(both[0]), len(both[1])) + LANES > len(work.heights):
        return FULL
    for side in range(2):
        survey(work.boxes[side], both[side], rounding, k, p)
    left, right = work.boxes[0], work.boxes[1]
    for c in range(p):
        low, high = left[LOW, c] + right[LOW, c], left[HIGH, c] + right[HIGH, c]
        if max(high, -low) > MAX_COORDINATE:
            return UNCLEAR
        set_axis(box, c, low, high, inherited(rounding, k, c))
        magnitude = magnitude_of(left, c) + magnitude_of(right, c)
        error = point_error(magnitude, inherited(rounding, k, c))
        work.units[c] = COPLANAR_FINE * (high - low) + error + NEGLIGIBLE
    for side in range(2):
        vertices, count = both[side], len(both[side])
        work.counts[side] = count
        for c in range(p):
            factor, origin = 1.0 / work.units[c], vertices[0, c]
            for spare in range(LANES):  # NaN is never the highest, nor near it.
                work.points[side, _place((count & -LANES) + spare, c, p)] = math.nan
            for vertex in range(count):
                work.points[side, _place(vertex, c, p)] = (vertices[vertex, c] - origin) * factor
    state.facets = state.pool = 0
    state.closest, state.blur, state.tied = math.inf, 0.0, False
    return DONE


@inlined
def has_room(work: Workspace) -> bool:
    """Whether there is room for one more facet."""
    state, most = work.state[0], work.counts[0] + work.counts[1]
    return bool(state.facets < len(work.kept) and state.pool + most <= len(work.pool))


@inlined
def rescale_normal(work: Workspace, facet: int) -> None:
    p, length = dimension(work), 0.0
    for c in range(p):
        length += abs(work.normals[facet, c])
    for c in range(p):
        work.normals[facet, c] *= 1.0 / length


@inlined
def height(work: Workspace, facet: int, side: int, vertex: int) -> float:
    p, value = dimension(work), 0.0
    for c in range(p):
        value = fma(work.normals[facet, c], work.points[side, _place(vertex, c, p)], value)
    return value


@view
def face(work: Workspace, facet: int, side: int) -> Any:
    span = work.faces[unsigned(facet), unsigned(side)]
    return section(work.pool, span.start, span.count)


@inlined
def expose(work: Workspace, facet: int, side: int) -> int:
    """Compare all the vertices of one side along a facet's normal. Returns how many are highest."""
    p, state, count = dimension(work), work.state[0], work.counts[side]
    points, normal, tops = work.points[side], work.normals[facet], copies(-math.inf)
    for first in range(0, count, LANES):
        heights = times(normal[0], load(points, first * p))
        for c in range(1, p):
            heights = fused(normal[c], load(points, first * p + c * LANES), heights)
        store(work.heights, first, heights)
        tops = larger(heights, tops)
    top, start, end = highest(tops), state.pool, state.pool
    for first in range(0, count, WORD):
        near = above(work.heights, first, count, top - TIED_MARGIN, work.powers)
        while near:
            vertex = first + lowest_bit(near)
            near &= near - 1
            gap = top - work.heights[unsigned(vertex)]
            if gap <= 1.0:
                work.pool[unsigned(end)], state.blur = vertex, max(state.blur, gap)
                end += 1
            else:
                state.closest = min(state.closest, gap)
    span, state.pool = work.faces[facet, side], end
    span.start, span.count = start, end - start
    return int(end - start)


@inlined
def add_plane(work: Workspace, plane: Floats) -> int:
    """A facet with a given normal, in the user's units. Returns its index, or -1 if full."""
    if not has_room(work):
        return -1
    facet = unsigned(work.state[0].facets)
    work.state[0].facets += 1
    for c in range(dimension(work)):
        work.normals[facet, c] = plane[c] * work.units[c]
    rescale_normal(work, facet)
    for side in range(2):
        expose(work, facet, side)
    work.kept[facet] = True
    return int(facet)
