"""Intervals and polygons, whose rings of vertices, counter-clockwise, say all there is to say."""

import math
from typing import Any

import numpy as np

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.hulls.planes import write_equalities, write_plane
from randset.kernels.intrinsics import unsigned
from randset.kernels.runs import Hulls, run_of
from randset.kernels.slack import axis_tolerance, inherited, point_error, survey
from randset.kernels.status import BAD_COORDINATE, DONE, FULL, NOISY
from randset.kernels.vectors import ends, normalise, subtract
from randset.tolerances import COPLANAR_FINE, MAX_COORDINATE
from randset.types import Floats, Ints

_MANY_POINTS = 128  # from which a pass that drops the inner ones repays
CLEARLY = 4.0  # tolerances, by which a vertex stands out if no hull need be taken to see it

Pair = tuple[float, float]
"""A number for each axis."""
Workspace = tuple[Floats, Floats, Floats, Ints]
"""Rows for the rings that are written, for a cloud that a kernel makes, and for quickhull."""
Table = tuple[Floats, Ints, Ints]
"""For each set: the rounding that it inherits, where its ring ends, and its dimension."""


def allocate_workspace(room: int, p: int) -> Workspace:
    rows = np.empty((room, p)), np.empty((2 * room, p)), np.empty((2 * room + 4, p))
    return *rows, np.empty((room + 1, 3), np.int64)


@inlined
def _keep_outside(
    source: Floats, target: Floats, ax: float, ay: float, bx: float, by: float, slack: Pair
) -> tuple[int, int, float]:
    """Copy the points more than `slack` to the right of a -> b.

    Returns their number, the place of the furthest, and twice the area of its triangle.
    """
    dx, dy = bx - ax, by - ay
    least = reach = slack[0] * abs(dy) + slack[1] * abs(dx)
    count = furthest = 0
    for i in range(len(source)):
        x, y = source[i, 0], source[i, 1]
        area = (x - ax) * dy - (y - ay) * dx
        target[count, 0], target[count, 1] = x, y
        furthest = count if area > reach else furthest
        reach = max(reach, area)
        count += area > least
    return count, furthest, reach


@step
def _keep_outer(cloud: Floats, corners: tuple[int, ...], target: Floats) -> int:
    """Copy the four furthest points, and those outside their hull (Akl and Toussaint)."""
    left, bottom, right, top = corners
    a, b = _edge(cloud, left, bottom), _edge(cloud, bottom, right)
    c, d = _edge(cloud, right, top), _edge(cloud, top, left)
    count = 0
    for i in range(len(cloud)):
        x, y = cloud[i, 0], cloud[i, 1]
        target[count, 0], target[count, 1] = x, y
        within = _is_left(a, x, y) & _is_left(b, x, y) & _is_left(c, x, y) & _is_left(d, x, y)
        within &= (i != left) & (i != bottom) & (i != right) & (i != top)
        count = unsigned(count + 1 - within)
    return count


@inlined
def _edge(cloud: Floats, start: int, end: int) -> tuple[float, float, float, float]:
    x, y = cloud[start, 0], cloud[start, 1]
    return x, y, cloud[end, 0] - x, cloud[end, 1] - y


@inlined
def _is_left(edge: tuple[float, float, float, float], x: float, y: float) -> bool:
    return (y - edge[1]) * edge[2] >= (x - edge[0]) * edge[3]


@inlined
def _is_redundant(ring: Floats, before: int, at: int, after: int, slack: Pair) -> bool:
    ux, uy = ring[at, 0] - ring[before, 0], ring[at, 1] - ring[before, 1]
    vx, vy = ring[after, 0] - ring[at, 0], ring[after, 1] - ring[at, 1]
    if ux * vy - uy * vx > slack[0] * abs(uy + vy) + slack[1] * abs(ux + vx):
        return False
    return bool(ux / slack[0] * (vx / slack[0]) + uy / slack[1] * (vy / slack[1]) > 0.0)


@inlined
def copy_ring(cloud: Floats, first: int, slack: Pair, ring: Floats) -> bool:
    """Copy points that go round once, from the first on. False unless each is clearly a vertex."""
    n, convex = len(cloud), True
    ax, ay, bx, by = cloud[first - 1, 0], cloud[first - 1, 1], cloud[first, 0], cloud[first, 1]
    for i in range(n):
        ring[i, 0], ring[i, 1] = bx, by
        first = unsigned(first + 1 if first + 1 < n else 0)
        cx, cy = cloud[first, 0], cloud[first, 1]
        dx, dy = cx - ax, cy - ay
        convex &= (bx - ax) * dy - (by - ay) * dx > slack[0] * abs(dy) + slack[1] * abs(dx)
        ax, ay, bx, by = bx, by, cx, cy
    return convex


@step
def _polygon(
    cloud: Floats,
    ordered: bool,
    rounding: Pair,
    noise: float,
    ring: Floats,
    scratch: Floats,
    stack: Ints,
) -> int:
    """Quickhull. Returns the number of vertices written to `ring`, or minus a status."""
    n = len(cloud)
    if n == 0:
        return 0
    left = right = bottom = top = 0
    x0 = x1 = cloud[0, 0]
    y0 = y1 = cloud[0, 1]
    valid = True
    for i in range(n):
        x, y = cloud[i, 0], cloud[i, 1]
        valid &= (abs(x) <= MAX_COORDINATE) & (abs(y) <= MAX_COORDINATE)
        left, right = i if x < x0 else left, i if x > x1 else right
        bottom, top = i if y < y0 else bottom, i if y > y1 else top
        x0, x1, y0, y1 = min(x0, x), max(x1, x), min(y0, y), max(y1, y)
    if not valid:
        return -BAD_COORDINATE
    wx, wy, mx, my = x1 - x0, y1 - y0, max(x1, -x0), max(y1, -y0)
    fx, fy = axis_tolerance(wx, mx, rounding[0]), axis_tolerance(wy, my, rounding[1])
    if (fx < wx <= noise * wy) | (fy < wy <= noise * wx):
        return -NOISY
    slack = point_error(mx, rounding[0]), point_error(my, rounding[1])
    # Start along the wider axis, unless the other one is far better resolved.
    across = 2.0 * wx * fy >= wy * fx if wx >= wy else wx * fy > 2.0 * wy * fx
    first, second = (left, right) if across else (bottom, top)
    if ordered and copy_ring(cloud, first, (CLEARLY * fx, CLEARLY * fy), ring):
        return n
    ax, ay, bx, by = cloud[first, 0], cloud[first, 1], cloud[second, 0], cloud[second, 1]
    ring[0, 0], ring[0, 1], ring[1, 0], ring[1, 1] = ax, ay, bx, by
    if (wx <= fx) & (wy <= fy):
        return 1

    if n >= _MANY_POINTS and not ordered:  # The ring is not written until they have been read.
        cloud = ring[2 : 2 + _keep_outer(cloud, (left, bottom, right, top), ring[2:])]

    # A task is the next vertex, then the start, count and furthest of the points outside the edge
    # that leads to it. Its points follow its vertex in the scratch rows.
    scratch[0, 0], scratch[0, 1] = ax, ay
    count, furthest, back = _keep_outside(cloud, scratch[1:], bx, by, ax, ay, slack)
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, count, furthest
    at = count + 1
    scratch[at, 0], scratch[at, 1] = bx, by
    count, furthest, ahead = _keep_outside(cloud, scratch[at + 1 :], ax, ay, bx, by, slack)
    if max(back, ahead) <= fx * abs(by - ay) + fy * abs(bx - ax) or wx <= fx or wy <= fy:
        return 2
    share = COPLANAR_FINE * max(back, ahead) / (wx * wy)
    slack = slack[0] + share * wx, slack[1] + share * wy
    depth = vertices = 1
    while True:
        bx, by = scratch[at, 0], scratch[at, 1]
        if count > 1:
            outside = scratch[at + 1 : at + 1 + count]
            cx, cy = outside[furthest, 0], outside[furthest, 1]
            spare = scratch[at + 1 + count :]
            near, nearest, _ = _keep_outside(outside, spare, ax, ay, cx, cy, slack)
            count, furthest, _ = _keep_outside(outside, outside, cx, cy, bx, by, slack)
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = at, count, furthest
            depth += 1
            at += count + 1
            scratch[at, 0], scratch[at, 1] = cx, cy
            for i in range(near):
                scratch[at + 1 + i, 0], scratch[at + 1 + i, 1] = spare[i, 0], spare[i, 1]
            count, furthest = near, nearest
            continue
        ring[vertices, 0], ring[vertices, 1] = scratch[at + 1, 0], scratch[at + 1, 1]
        vertices += count
        ring[vertices, 0], ring[vertices, 1] = ax, ay = bx, by
        if depth == 0:
            break
        vertices += 1
        depth -= 1
        at, count, furthest = stack[depth, 0], stack[depth, 1], stack[depth, 2]

    # A tie for the furthest point may have picked one inside an edge.
    kept = 1
    for i in range(1, vertices):
        if not _is_redundant(ring, kept - 1, i, i + 1, slack):
            ring[kept, 0], ring[kept, 1] = ring[i, 0], ring[i, 1]
            kept += 1
    if kept > 3 and _is_redundant(ring, kept - 1, 0, 1, slack):
        kept -= 1
        ring[0, 0], ring[0, 1] = ring[kept, 0], ring[kept, 1]
    return kept


@inlined
def write_ring(
    cloud: Floats, ordered: bool, noise: float, k: int, used: int, work: Workspace, table: Table
) -> int:
    """Append a cloud's hull as set `k`. Returns the rows now in use, or minus a status.

    An `ordered` cloud is known to go once round its hull, counter-clockwise.
    """
    (vertices, _, scratch, stack), (rounding, offsets, dims) = work, table
    if used + len(cloud) + 2 > len(vertices):
        return -FULL
    given = inherited(rounding, k, 0), inherited(rounding, k, 1)
    count = _polygon(cloud, ordered, given, noise, vertices[used:], scratch, stack)
    if count < 0:
        return count
    offsets[k + 1], dims[k] = used + count, min(count - 1, 2)
    return used + count


@loop
def hull_polygons(
    clouds: Hulls, noise: float, start: int, stop: int, work: Workspace, table: Table
) -> tuple[int, int]:
    """Like every loop that writes rings, returns the first set not finished and its status."""
    used = 0
    for k in range(start, stop):
        used = write_ring(run_of(clouds, k), False, noise, k, used, work, table)
        if used < 0:
            return k, -used
    return stop, DONE


@loop
def hull_intervals(
    clouds: Hulls, noise: float, start: int, stop: int, work: Workspace, table: Table
) -> tuple[int, int]:
    """The same on the line, where no axis is noise beside another."""
    vertices, (rounding, offsets, dims), used = work[0], table, 0
    for k in range(start, stop):
        cloud, count = run_of(clouds, k), 0
        if used + 2 > len(vertices):
            return k, FULL
        if len(cloud):
            low, high, magnitude = ends(cloud, 0)
            if not magnitude <= MAX_COORDINATE:
                return k, BAD_COORDINATE
            vertices[used, 0], vertices[used + 1, 0] = low, high
            flat = axis_tolerance(high - low, magnitude, inherited(rounding, k, 0))
            count = 1 + (high - low > flat)
        used += count
        offsets[k + 1], dims[k] = used, count - 1
    return stop, DONE


@inlined
def lowest(ring: Floats) -> int:
    best = 0
    for i in range(1, len(ring)):
        x, least = ring[i, 0], ring[best, 0]
        best = i if (x < least) | ((x == least) & (ring[i, 1] < ring[best, 1])) else best
    return best


@loop
def polygon_planes(rings: Hulls, planes: Floats, scratch: Floats) -> None:
    """The rows that `hull_clouds` would write for each ring."""
    row, box, basis = 0, scratch[:4], scratch[4:]
    for k in range(len(rings[1]) - 1):
        ring = run_of(rings, k)
        n = len(ring)
        survey(box, ring, rings[2], k, 2)
        for i in range(n if n > 1 else 0):
            after = i + 1 if i + 1 < n else 0
            dx, dy = ring[i, 0] - ring[after, 0], ring[i, 1] - ring[after, 1]
            planes[row, 0], planes[row, 1] = (dx, dy) if n == 2 else (-dy, dx)
            write_plane(planes[row], ring[i], box, 2)
            row += 1
        if n == 2:
            subtract(basis[0], ring[1], ring[0], 2)
            normalise(basis[0], 2)
        if n < 3:
            write_equalities(planes[row:], basis, ring[0] if n else basis[0], box, n - 1)
            row += 4 if n == 1 else 2


@loop
def polygon_edges(offsets: Ints, plane_offsets: Ints, sizes: Any, members: Any) -> None:
    """The vertices on each of those rows."""
    member = 0
    for k in range(len(offsets) - 1):
        n = offsets[k + 1] - offsets[k]
        for i in range(n if n > 1 else 0):
            sizes[plane_offsets[k] + i] = size = min(n - 1, 2)
            for end in range(size):
                members[member + end] = i + end if i + end < n else 0
            member += size


@loop
def measure_polygons(
    rings: Hulls, start: int, stop: int, measures: Floats, centroids: Floats
) -> None:
    for k in range(start, stop):
        ring = run_of(rings, k)
        n = len(ring)
        if n == 0:
            measures[k], centroids[k, 0], centroids[k, 1] = 0.0, math.nan, math.nan
            continue
        ux, uy = ring[n - 1, 0] - ring[0, 0], ring[n - 1, 1] - ring[0, 1]
        if n < 3:
            measures[k], x, y = math.hypot(ux, uy) if n == 2 else 1.0, ux / 2.0, uy / 2.0
        else:
            shrink = 1.0 / (abs(ux) + abs(uy))  # Cubes of lengths could overflow.
            area = x = y = 0.0
            for i in range(n - 2, 0, -1):
                vx, vy = ring[i, 0] - ring[0, 0], ring[i, 1] - ring[0, 1]
                piece = vx * uy - vy * ux
                area += piece
                x += piece * shrink * ((ux + vx) * shrink)
                y += piece * shrink * ((uy + vy) * shrink)
                ux, uy = vx, vy
            weight = 3.0 * (area * shrink) * shrink
            measures[k], x, y = area / 2.0, x / weight, y / weight
        centroids[k, 0], centroids[k, 1] = ring[0, 0] + x, ring[0, 1] + y
