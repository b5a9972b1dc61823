"""One solid, the piece, is cut by each plane of the other, the knife.

Each vertex has a bit for each plane that it is on, and the bits say which vertices an edge joins.
A vertex that is neither on a plane nor clearly off it stops the work with `UNCLEAR`.
"""

from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined
from randset.kernels.forms.lanes import LANES
from randset.kernels.hulls.batch import PLANES, VERTICES
from randset.kernels.intrinsics import fma, popcount, section, unsigned, width
from randset.kernels.runs import Sets
from randset.kernels.sets import rows_of, vertices_of
from randset.kernels.slack import (
    allocate_box,
)
from randset.kernels.status import DONE, EMPTY, UNCLEAR
from randset.kernels.vectors import assign, clear, dot, fixed_axes, run
from randset.types import Axes, Floats, Ints

BITS = 63  # in each of a vertex's two words
MOST_PLANES, _MOST_VERTICES = 2 * BITS, 2048
# A vertex is on a plane if it is within the plane's tie. Otherwise it must be this many ties off a
# plane that cuts, and this many off each facet of the result.
_CUT_MARGIN, FACET_MARGIN = 1e6, 1e3
_BEYOND, _ON, _NEAR = range(3)


class Workspace(NamedTuple):
    axes: Axes
    used: Ints  # vertices and planes
    boxes: Floats
    points: Floats
    masks: Ints
    gaps: Floats
    lists: Any  # of the vertices beyond a plane, those on it, and those near another vertex
    planes: Floats  # a normal, an offset and a tie
    columns: Floats  # the same in ties, with a column for each plane
    shared: Ints  # for each plane, the planes that hold all its vertices
    cursors: Ints
    facets: Any  # each plane's place among the facets


def allocate(p: int, room: int) -> Workspace:
    """The size is fixed, since the route through poles is the faster for larger sets."""
    return Workspace(
        axes=fixed_axes(p),
        used=np.zeros(2, np.int64),
        boxes=np.array([allocate_box(p)] * 2),
        points=np.empty((_MOST_VERTICES, p)),
        masks=np.empty((_MOST_VERTICES, 2), np.int64),
        gaps=np.empty(_MOST_VERTICES),
        lists=np.empty((3, _MOST_VERTICES), np.uint32),
        planes=np.empty((MOST_PLANES, p + 2)),
        columns=np.zeros((p + 1, MOST_PLANES + LANES)),
        shared=np.empty((MOST_PLANES, 2), np.int64),
        cursors=np.empty(MOST_PLANES, np.int64),
        facets=np.empty(MOST_PLANES, np.uint32),
    )


@inlined
def dimension(work: Workspace) -> Any:
    return width(work.axes, work.points.shape[1])


@inlined
def _mark(work: Workspace, vertex: int, plane: int) -> None:
    word = int(plane >= BITS)
    work.masks[unsigned(vertex), word] |= 1 << (plane - word * BITS)


@inlined
def _set_plane(work: Workspace, row: Floats, rounding: Floats) -> float:
    """Put a row in the next free place. Returns its tie."""
    p, plane, tie = dimension(work), work.planes[work.used[PLANES]], 0.0
    for c in range(p):
        plane[c], tie = row[c], fma(abs(row[c]), 2.0 * rounding[c], tie)
    plane[p], plane[p + 1] = row[p], tie
    return tie


@inlined
def load_piece(work: Workspace, sets: Sets, planes: Floats, k: int, rounding: Floats) -> None:
    vertices, sizes = vertices_of(sets, k), rows_of(sets, k, sets.sizes)
    member = run(sets.member_offsets, k)[0]
    for vertex in range(len(vertices)):
        assign(work.points[vertex], vertices[vertex], dimension(work))
        clear(work.masks[vertex], 2)
    work.used[VERTICES], work.used[PLANES] = len(vertices), 0
    for plane in range(len(planes)):
        _set_plane(work, planes[plane], rounding)
        work.used[PLANES] += 1
        for vertex in sets.members[member : member + sizes[plane]]:
            _mark(work, vertex, plane)
        member += sizes[plane]


@inlined
def degree_of(work: Workspace, vertex: int) -> Any:
    return popcount(work.masks[vertex, 0]) + popcount(work.masks[vertex, 1])


@inlined
def _list_near(work: Workspace, vertex: int) -> int:
    """List the vertices that share p - 1 or more planes with this one. Returns their number."""
    p, masks, count = dimension(work), work.masks, 0
    low, high = masks[vertex, 0], masks[vertex, 1]
    for other in range(work.used[VERTICES]):
        if popcount(low & masks[other, 0]) + popcount(high & masks[other, 1]) >= p - 1:
            work.lists[_NEAR, unsigned(count)], count = other, count + 1
    return count


@inlined
def _is_edge(work: Workspace, near: Any, low: int, high: int) -> bool:
    """Whether only two vertices are on all these planes."""
    holders = 0
    for vertex in near:
        holders += (low & ~work.masks[vertex, 0]) | (high & ~work.masks[vertex, 1]) == 0
    return holders == 2


@inlined
def _settle(work: Workspace, vertex: int, row: Floats, upright: int) -> None:
    """Note that a vertex is on the newest plane, and put it exactly on one square to an axis."""
    _mark(work, vertex, work.used[PLANES])
    if upright >= 0:
        work.points[vertex, upright] = row[dimension(work)] * row[upright] + 0.0


@inlined
def cut(work: Workspace, row: Floats, rounding: Floats) -> int:
    p, count, points, gaps = dimension(work), work.used[VERTICES], work.points, work.gaps
    tie, furthest = _set_plane(work, row, rounding), -np.inf
    for vertex in range(count):
        gaps[vertex] = gap = dot(row, points[vertex], p) - row[p]
        furthest = gap if gap > furthest else furthest
    if furthest <= min(tie, row[p + 1]):
        return DONE
    margin, inner, outer, level = max(_CUT_MARGIN * tie, FACET_MARGIN * row[p + 1]), 0, 0, 0
    beyond, on, masks = work.lists[_BEYOND], work.lists[_ON], work.masks
    for vertex in range(count):
        gap = gaps[vertex]
        beyond[unsigned(outer)] = vertex
        inner, outer = inner + (gap < -margin), outer + (gap > margin)
        if abs(gap) <= tie:
            on[level], level = vertex, level + 1
    if outer == count:
        return EMPTY
    if inner + outer + level < count or not inner or not outer:
        return UNCLEAR

    upright, slopes, end = 0, 0, count
    for c in range(p):
        upright, slopes = c if row[c] else upright, slopes + (row[c] != 0.0)
    upright = upright if slopes == 1 else -1
    for lost in beyond[:outer]:
        near = section(work.lists[_NEAR], 0, _list_near(work, lost))
        simple = p == 3 or degree_of(work, lost) == p  # Then p - 1 shared planes make an edge.
        for kept in near:
            low, high = masks[lost, 0] & masks[kept, 0], masks[lost, 1] & masks[kept, 1]
            if gaps[kept] < -margin and (simple or _is_edge(work, near, low, high)):
                if end == len(points):
                    return UNCLEAR
                new, share = unsigned(end), gaps[kept] / (gaps[kept] - gaps[lost])
                for c in range(p):
                    points[new, c] = fma(share, points[lost, c] - points[kept, c], points[kept, c])
                masks[new, 0], masks[new, 1], end = low, high, end + 1
                _settle(work, new, row, upright)
    for vertex in on[:level]:
        _settle(work, vertex, row, upright)
    for i in range(outer - 1, -1, -1):
        end, lost = unsigned(end - 1), beyond[i]
        assign(points[lost], points[end], p)
        assign(masks[lost], masks[end], 2)
    work.used[VERTICES] = end
    work.used[PLANES] += 1
    return DONE
