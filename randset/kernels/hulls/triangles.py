"""Hulls in 3 dimensions whose facets are all clearly triangles, as those of measured points are.

Points are added from the outside in, and each is compared with every facet, four at a time. A
plane is scaled so that a height beyond ±1 is clear of rounding, so every decision is the exact one.
Any other height, and any cloud with many vertices, is left to `quickhull.py`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop
from randset.kernels.forms.lanes import (
    LANES,
    copies,
    fused,
    highest,
    if_greater,
    larger,
    load,
    plus,
    store,
    total,
)
from randset.kernels.hulls.batch import MEMBERS, PLANES, VERTICES, Output
from randset.kernels.hulls.planes import write_plane
from randset.kernels.intrinsics import fma, unsigned
from randset.kernels.masks import POWERS, WORD, above, lowest_bit
from randset.kernels.sets import fits, record_solid
from randset.kernels.slack import allocate_box, inherited, point_error, set_axis
from randset.kernels.vectors import assign, clear
from randset.tolerances import CLEAR_MARGIN, COPLANAR
from randset.types import Floats, Ints

Vector = tuple[float, float, float]

_MOST_POINTS, _MOST_CORNERS = 16384, 256  # the latter with those that later points bury
_SLOTS = 2 * _MOST_CORNERS + LANES
_SHELLS, _SHELLS_IN_ONE = 32, 20.0  # of the squared distance from the mean
_DETERMINANT_ERROR = 1e-13  # for points in the cube from -1 to 1
_RANGE = 1e100  # Within it, no product of lengths overflows or underflows.
_MEAN, _SCALE, _MARGIN = range(3)


class Workspace(NamedTuple):
    box: Floats
    frame: Floats  # along each axis: the mean, the scale to the cube, and the margin in the cube
    shells: Any  # of each point
    starts: Any  # of each shell, in the order
    order: Any
    corners: Floats  # the points that were added, in the cube
    sources: Floats  # their rows in the cloud
    ranks: Any
    triangles: Any  # each slot's corners, counter-clockwise from outside
    planes: Floats  # a column for each slot; a free one is infinitely far
    heights: Floats
    owners: Any  # the triangle that runs from one corner to another
    free: Any
    horizon: Any
    powers: Floats


def allocate(p: int, room: int) -> Workspace:
    """The size is fixed, since quickhull is the faster for larger hulls."""
    return Workspace(
        box=allocate_box(p),
        frame=np.empty((3, p)),
        shells=np.empty(_MOST_POINTS, np.uint8),
        starts=np.empty(_SHELLS, np.uint32),
        order=np.empty(_MOST_POINTS, np.uint16),
        corners=np.empty((_MOST_CORNERS, p)),
        sources=np.empty(_MOST_CORNERS + LANES),
        ranks=np.empty(_MOST_CORNERS, np.int32),
        triangles=np.empty((_SLOTS, 3), np.uint8),
        planes=np.zeros((p + 1, _SLOTS)),
        heights=np.empty(_SLOTS),
        owners=np.empty((_MOST_CORNERS, _MOST_CORNERS), np.uint16),
        free=np.empty(_SLOTS, np.uint16),
        horizon=np.empty((_SLOTS, 2), np.uint8),
        powers=POWERS,
    )


@inlined
def _row(rows: Floats, i: int) -> Vector:
    return rows[i, 0], rows[i, 1], rows[i, 2]


@inlined
def _minus(u: Vector, v: Vector) -> Vector:
    return u[0] - v[0], u[1] - v[1], u[2] - v[2]


@inlined
def _times(u: Vector, v: Vector) -> Vector:
    return u[0] * v[0], u[1] * v[1], u[2] * v[2]


@inlined
def _dot(u: Vector, v: Vector) -> Any:
    return fma(u[0], v[0], fma(u[1], v[1], u[2] * v[2]))


@inlined
def _cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@inlined
def _looks_degenerate(cloud: Floats) -> bool:
    """Whether four points suggest a grid or a plane, where trying for triangles would be wasted."""
    repeats = False
    for i in range(1, 4):
        for j in range(i):
            for c in range(3):
                repeats |= cloud[i, c] == cloud[j, c]
    apex = _row(cloud, 3)
    u, v, w = _minus(_row(cloud, 0), apex), _minus(_row(cloud, 1), apex), _row(cloud, 2)
    terms = _times(_cross(u, v), _minus(w, apex))
    size = abs(terms[0]) + abs(terms[1]) + abs(terms[2])
    return bool(repeats | (abs(terms[0] + terms[1] + terms[2]) < COPLANAR * size))


@inlined
def _fit_cube(work: Workspace, cloud: Floats, rounding: Floats, k: int, noise: float) -> bool:
    """False if a coordinate is bad, or an axis is too narrow to be sure of."""
    low = high = _row(cloud, 0)
    sums = 0.0, 0.0, 0.0
    for i in range(len(cloud)):
        x, y, z = _row(cloud, i)
        low = min(low[0], x), min(low[1], y), min(low[2], z)
        high = max(high[0], x), max(high[1], y), max(high[2], z)
        sums = sums[0] + x, sums[1] + y, sums[2] + z
    widths = _minus(high, low)
    least = max(noise * max(widths[0], widths[1], widths[2]), 1.0 / _RANGE)
    for c in range(3):
        mean, magnitude = sums[c] / len(cloud), max(high[c], -low[c])
        if not (widths[c] > least and magnitude + abs(mean) < _RANGE):
            return False
        given, scale = inherited(rounding, k, c), 1.0 / max(high[c] - mean, mean - low[c])
        set_axis(work.box, c, low[c], high[c], given)
        # Wider than the margin within which quickhull would hesitate.
        error = max(COPLANAR * widths[c], 4.0 * point_error(magnitude, 3.0 * given))
        work.frame[_MEAN, c], work.frame[_SCALE, c] = mean, scale
        work.frame[_MARGIN, c] = CLEAR_MARGIN * error * scale
    return True


@inlined
def _sort_into_shells(work: Workspace, cloud: Floats) -> None:
    mean, scale = _row(work.frame, _MEAN), _row(work.frame, _SCALE)
    clear(work.starts, _SHELLS)
    for i in range(len(cloud)):
        point = _times(_minus(_row(cloud, i), mean), scale)
        work.shells[i] = shell = unsigned(
            min(int(_SHELLS_IN_ONE * _dot(point, point)), _SHELLS - 1)
        )
        work.starts[shell] += 1
    start = 0
    for shell in range(_SHELLS - 1, -1, -1):
        work.starts[shell], start = start, start + work.starts[shell]
    for i in range(len(cloud)):
        place = work.starts[work.shells[i]]
        work.order[place], work.starts[work.shells[i]] = i, place + 1


@inlined
def _set_triangle(work: Workspace, slot: int, a: int, b: int, c: int) -> None:
    work.triangles[slot, 0], work.triangles[slot, 1], work.triangles[slot, 2] = a, b, c
    work.owners[a, b] = work.owners[b, c] = work.owners[c, a] = slot
    apex = _row(work.corners, c)
    normal = _cross(_minus(_row(work.corners, a), apex), _minus(_row(work.corners, b), apex))
    sizes = abs(normal[0]), abs(normal[1]), abs(normal[2])
    factor = 1.0 / (_dot(sizes, _row(work.frame, _MARGIN)) + _DETERMINANT_ERROR)
    for axis in range(3):
        work.planes[axis, slot] = normal[axis] * factor
    work.planes[3, slot] = -_dot(normal, apex) * factor


@inlined
def _compare(work: Workspace, point: Vector, slots: int) -> Any:
    """Fill in the point's height over each slot, and return the greatest."""
    tops = copies(-math.inf)
    for first in range(0, slots, LANES):
        heights = load(work.planes, 3 * _SLOTS + first)
        for c in range(3):
            heights = fused(point[c], load(work.planes, c * _SLOTS + first), heights)
        store(work.heights, first, heights)
        tops = larger(heights, tops)
    return highest(tops)


@inlined
def _remove_visible(work: Workspace, slots: int, free: int) -> tuple[int, int]:
    """Returns the length of the horizon, or 0 if a height is unclear, and the free slots."""
    edges = 0
    for first in range(0, slots, WORD):
        visible = above(work.heights, first, slots, -1.0, work.powers)
        while visible:
            slot, visible = unsigned(first + lowest_bit(visible)), visible & (visible - 1)
            if work.heights[slot] <= 1.0:
                return 0, free
            for side in range(3):
                a, b = work.triangles[slot, side], work.triangles[slot, (side + 1) % 3]
                work.horizon[unsigned(edges), 0], work.horizon[unsigned(edges), 1] = a, b
                edges += work.heights[work.owners[b, a]] <= 1.0
            work.free[unsigned(free)], work.planes[3, slot] = slot, -math.inf
            free += 1
    return edges, free


@inlined
def _inner_square(work: Workspace, slots: int) -> float:
    """The squared radius of a ball about the mean that is clearly inside every facet."""
    least = math.inf
    for slot in range(slots):
        normal = work.planes[0, slot], work.planes[1, slot], work.planes[2, slot]
        least = min(least, max(-1.0 - work.planes[3, slot], 0.0) ** 2 / _dot(normal, normal))
    return least


@inlined
def _build(work: Workspace, cloud: Floats) -> tuple[int, int]:
    """Returns how many corners and slots were used, or zeros."""
    mean, scale = _row(work.frame, _MEAN), _row(work.frame, _SCALE)
    for slot in range(2 * min(len(cloud), _MOST_CORNERS) + LANES):
        work.planes[3, slot] = -math.inf
    corners, slots, free, pause = 0, 2, 0, 32
    for place in range(len(cloud)):
        source = work.order[place]
        if place == pause:
            shell, pause = work.shells[source] + 1, pause + pause // 2
            if shell < min(_SHELLS_IN_ONE * _inner_square(work, slots), _SHELLS):
                break
        point = _times(_minus(_row(cloud, source), mean), scale)
        if place > 2 and _compare(work, point, slots) < -1.0:
            continue
        if corners == _MOST_CORNERS:
            return 0, 0
        apex, corners = unsigned(corners), corners + 1
        work.corners[apex, 0], work.corners[apex, 1], work.corners[apex, 2] = point
        work.sources[apex] = source
        if place < 2:
            continue
        if place == 2:  # The first hull is a triangle with two sides.
            edges, slots = 2, 0
            for edge in range(2):
                work.horizon[edge, 0], work.horizon[edge, 1] = edge, 1 - edge
        else:
            edges, free = _remove_visible(work, slots, free)
            if not edges:
                return 0, 0
        for edge in range(edges):
            slot = int(np.int64(work.free[unsigned(free - 1)])) if free else slots
            free, slots = max(free - 1, 0), max(slots, slot + 1)
            _set_triangle(work, unsigned(slot), work.horizon[edge, 0], work.horizon[edge, 1], apex)
    return corners, slots


@inlined
def _write_vertices(work: Workspace, cloud: Floats, corners: int, slots: int, out: Floats) -> int:
    """The corners that are still on a triangle, in the cloud's order. Returns their number."""
    clear(work.ranks, corners)
    for slot in range(slots):
        for side in range(3):
            work.ranks[work.triangles[slot, side]] |= work.planes[3, slot] > -math.inf
    for corner in range(corners + LANES):
        if corner >= corners or not work.ranks[corner]:
            work.sources[corner] = math.inf
    count = 0
    for corner in range(corners):
        source, earlier = work.sources[corner], copies(0.0)
        if source < math.inf:
            for first in range(0, corners, LANES):
                earlier = plus(earlier, if_greater(source, load(work.sources, first), 1.0, 0.0))
            work.ranks[corner] = rank = unsigned(int(total(earlier)))
            assign(out[rank], cloud[unsigned(int(source))], 3)
            count += 1
    return count


@inlined
def _write(
    work: Workspace, cloud: Floats, corners: int, slots: int, out: Output, summary: Ints
) -> None:
    vertices, row, member = out.vertices[out.used[VERTICES] :], out.used[PLANES], out.used[MEMBERS]
    count = _write_vertices(work, cloud, corners, slots, vertices)
    for slot in range(slots):
        if work.planes[3, slot] == -math.inf:
            continue
        triangle, plane = work.triangles[slot], out.planes[unsigned(row)]
        apex = _row(work.corners, triangle[0])
        u = _minus(_row(work.corners, triangle[1]), apex)
        v = _minus(_row(work.corners, triangle[2]), apex)
        # With its sides made square first, even a sliver's plane holds its corners to rounding.
        share = _dot(u, v) / _dot(u, u)
        normal = _cross(u, _minus(v, _times(u, (share, share, share))))
        plane[0], plane[1], plane[2] = _times(normal, _row(work.frame, _SCALE))
        write_plane(plane, vertices[unsigned(work.ranks[triangle[0]])], work.box, 3)
        for side in range(3):
            out.members[unsigned(member) + side] = work.ranks[triangle[side]]
        out.sizes[unsigned(row)] = 3
        row, member = row + 1, member + 3
    facets = row - out.used[PLANES]
    record_solid(out, summary, count, facets, 3 * facets)


@loop
def hull_triangles(
    work: Workspace,
    points: Floats,
    offsets: Ints,
    noise: float,
    rounding: Floats,
    start: int,
    out: Output,
    summaries: Ints,
) -> int:
    """Returns how many sets there was room for. The summary of one that is not settled stays."""
    clear(out.used, 3)
    for k in range(start, start + len(summaries)):
        if not fits(out, _MOST_CORNERS, _SLOTS, 3 * _SLOTS):
            return k - start
        cloud, summary = points[offsets[k] : offsets[k + 1]], summaries[k - start]
        suits = 3 < len(cloud) <= _MOST_POINTS and not _looks_degenerate(cloud)
        if suits and _fit_cube(work, cloud, rounding, k, noise):
            _sort_into_shells(work, cloud)
            corners, slots = _build(work, cloud)
            if corners:
                _write(work, cloud, corners, slots, out, summary)
    return len(summaries)
