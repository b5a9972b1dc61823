"""Sets in the plane, whose vertices in counter-clockwise order say all there is to say."""

import math
from typing import Any

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.hulls.planes import write_equalities, write_plane
from randset.kernels.intrinsics import unsigned
from randset.kernels.slack import axis_tolerance, inherited, point_error, survey
from randset.kernels.status import BAD_COORDINATE, NOISY
from randset.kernels.vectors import normalise, run, subtract
from randset.tolerances import COPLANAR_FINE, MAX_COORDINATE
from randset.types import Floats, Ints

_MANY_POINTS = 24

Pair = tuple[float, float]
"""A number for each axis."""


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
def _copy_ring(cloud: Floats, first: int, slack: Pair, ring: Floats) -> bool:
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
    if ordered and _copy_ring(cloud, first, (4.0 * fx, 4.0 * fy), ring):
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


@loop
def hull_polygons(
    points: Floats,
    offsets: Ints,
    ordered: bool,
    rounding: Floats,
    noise: float,
    vertices: Floats,
    counts: Ints,
    scratch: Floats,
    stack: Ints,
) -> int:
    """Write the rings one after another. Returns their total length, or minus a status.

    `ordered` clouds are known to go once round their hulls, counter-clockwise.
    """
    used = 0
    for k in range(len(counts)):
        cloud = points[offsets[k] : offsets[k + 1]]
        given = inherited(rounding, k, 0), inherited(rounding, k, 1)
        count = _polygon(cloud, ordered, given, noise, vertices[used:], scratch, stack)
        if count < 0:
            return count
        counts[k] = count
        used += count
    return used


@loop
def tabulate_rings(counts: Ints, offsets: Ints) -> None:
    """Write the rings' offsets, and replace their counts of vertices by their dimensions."""
    offsets[0] = 0
    for k in range(len(counts)):
        offsets[k + 1] = offsets[k] + counts[k]
        counts[k] = min(counts[k] - 1, 2)


@inlined
def lowest(ring: Floats) -> int:
    best = 0
    for i in range(1, len(ring)):
        x, least = ring[i, 0], ring[best, 0]
        best = i if (x < least) | ((x == least) & (ring[i, 1] < ring[best, 1])) else best
    return best


@loop
def merge_edges(
    left: Floats, left_offsets: Ints, right: Floats, right_offsets: Ints, out: Floats, offsets: Ints
) -> None:
    """Points whose hulls are the Minkowski sums: walk both rings' edges in order of angle."""
    used = offsets[0] = 0
    for k in range(len(offsets) - 1):
        start, stop = run(left_offsets, k)
        a = left[start:stop]
        start, stop = run(right_offsets, k)
        b = right[start:stop]
        n, m = len(a), len(b)
        if n and m:
            i, j = lowest(a), lowest(b)
            while n + m:
                out[used, 0], out[used, 1] = a[i, 0] + b[j, 0], a[i, 1] + b[j, 1]
                used += 1
                i1, j1 = i + 1 if i + 1 < len(a) else 0, j + 1 if j + 1 < len(b) else 0
                ux, uy = a[i1, 0] - a[i, 0], a[i1, 1] - a[i, 1]
                vx, vy = b[j1, 0] - b[j, 0], b[j1, 1] - b[j, 1]
                u_out = (ux > 0.0) | ((ux == 0.0) & (uy > 0.0))
                v_out = (vx > 0.0) | ((vx == 0.0) & (vy > 0.0))
                turn = ux * vy - uy * vx
                first = turn >= 0.0 if u_out == v_out else u_out
                advance = (m == 0) | ((n > 0) & first)
                i, j = i1 if advance else i, j if advance else j1
                n, m = n - advance, m - (not advance)
        offsets[k + 1] = used


@loop
def polygon_planes(
    vertices: Floats, offsets: Ints, rounding: Floats, planes: Floats, basis: Floats, box: Floats
) -> None:
    """The rows that `hull_clouds` would write for each ring."""
    row = 0
    for k in range(len(offsets) - 1):
        ring = vertices[offsets[k] : offsets[k + 1]]
        n = len(ring)
        survey(box, ring, rounding, k, 2)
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
def measure_polygons(vertices: Floats, offsets: Ints, measures: Floats, centroids: Floats) -> None:
    for k in range(len(measures)):
        ring = vertices[offsets[k] : offsets[k + 1]]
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
