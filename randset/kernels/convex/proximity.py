"""Nearest points and distances. `axes` is a tuple of length p, which fixes p at compile time."""

import math

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.convex.wolfe import Corral, shortest, start_near
from randset.kernels.intrinsics import width
from randset.kernels.vectors import assign, run
from randset.types import Axes, Floats, Ints


@step
def distance_between(
    work: Corral, a: Floats, b: Floats, enough: float, beyond: float, axes: Axes
) -> tuple[float, int]:
    start_near(work, a, b, width(axes, 0))
    return shortest(work, a, b, enough, beyond, width(axes, 0))


@inlined
def _nearest_on_ring(ring: Floats, x: float, y: float) -> tuple[float, float]:
    """Each edge and each vertex owns the outside points between its normals."""
    n = len(ring)
    ax, ay = ring[n - 1, 0], ring[n - 1, 1]
    before = ring[n - 2 if n > 1 else 0]
    past = (x - ax) * (ax - before[0]) + (y - ay) * (ay - before[1]) >= 0.0
    found, reach = -1, 0.0
    for i in range(n):
        bx, by = ring[i, 0], ring[i, 1]
        dx, dy = bx - ax, by - ay
        along, outside = (x - ax) * dx + (y - ay) * dy, (x - ax) * dy > (y - ay) * dx
        at_start = past & (along <= 0.0)
        past = (x - bx) * dx + (y - by) * dy >= 0.0
        hit = at_start | ((along > 0.0) & (not past) & outside)
        found, reach = i if hit else found, along if hit else reach
        ax, ay = bx, by
    if found < 0:
        return x, y
    start = ring[found - 1 if found else n - 1]
    dx, dy = ring[found, 0] - start[0], ring[found, 1] - start[1]
    share = reach / (dx * dx + dy * dy) if reach > 0.0 else 0.0
    return start[0] + share * dx, start[1] + share * dy


@loop
def nearest_points(
    work: Corral, vertices: Floats, offsets: Ints, queries: Floats, out: Floats, axes: Axes
) -> None:
    p = width(axes, 0)
    for k in range(len(out)):
        start, stop = run(offsets, k)
        own, query = vertices[start:stop], queries[k if len(queries) > 1 else 0 :]
        if start == stop:
            for c in range(p):
                out[k, c] = math.nan
        elif p == 1:
            out[k, 0] = min(max(query[0, 0], own[0, 0]), own[-1, 0])
        elif p == 2:
            out[k, 0], out[k, 1] = _nearest_on_ring(own, query[0, 0], query[0, 1])
        else:
            distance, count = distance_between(work, own, query[:1], 0.0, math.inf, axes)
            first = own[work.left[0]]
            for c in range(p):
                total = 0.0
                for i in range(1, count):
                    total += work.weights[i] * (own[work.left[i], c] - first[c])
                out[k, c] = first[c] + total
            if distance == 0.0:
                assign(out[k], query[0], p)


@inlined
def _furthest_from(work: Corral, own: Floats, others: Floats, known: float, axes: Axes) -> float:
    """The largest distance from one of `others` to the hull of `own`, if more than `known`."""
    for i in range(len(others)):
        if width(axes, 0) == 2:
            x, y = _nearest_on_ring(own, others[i, 0], others[i, 1])
            distance = math.sqrt((x - others[i, 0]) ** 2 + (y - others[i, 1]) ** 2)
        else:
            distance, _ = distance_between(work, own, others[i : i + 1], known, math.inf, axes)
        known = max(known, distance)
    return known


@loop
def hausdorff_distances(
    work: Corral,
    left: Floats,
    left_offsets: Ints,
    right: Floats,
    right_offsets: Ints,
    out: Floats,
    axes: Axes,
) -> None:
    for k in range(len(out)):
        (a0, a1), (b0, b1) = run(left_offsets, k), run(right_offsets, k)
        if a0 == a1 or b0 == b1:
            out[k] = 0.0 if a1 - a0 == b1 - b0 else math.inf
        else:
            one_way = _furthest_from(work, left[a0:a1], right[b0:b1], 0.0, axes)
            out[k] = _furthest_from(work, right[b0:b1], left[a0:a1], one_way, axes)


@loop
def set_distances(
    work: Corral,
    left: Floats,
    left_offsets: Ints,
    right: Floats,
    right_offsets: Ints,
    limits: Floats,
    out: Floats,
    axes: Axes,
) -> None:
    """With `limits`, a distance is right only in being over its limit or not."""
    for k in range(len(out)):
        (a0, a1), (b0, b1) = run(left_offsets, k), run(right_offsets, k)
        enough, beyond = (limits[k], limits[k]) if len(limits) else (0.0, math.inf)
        out[k] = math.inf
        if a0 < a1 and b0 < b1:
            out[k], _ = distance_between(work, left[a0:a1], right[b0:b1], enough, beyond, axes)
