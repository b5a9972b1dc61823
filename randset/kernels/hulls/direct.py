"""Sets whose facets are known without a search: boxes. Also clouds made of others."""

from typing import Any

from randset.kernels.compiler import loop
from randset.kernels.intrinsics import unsigned, width
from randset.kernels.slack import (
    inherited,
    plane_slack,
    set_axis,
)
from randset.kernels.vectors import assign, clear, run
from randset.types import Axes, Floats, Ints


@loop
def write_boxes(
    lower: Floats,
    upper: Floats,
    rounding: Floats,
    vertices: Floats,
    planes: Floats,
    sizes: Any,
    members: Any,
    box: Floats,
) -> None:
    """Corners come in Gray-code order, which is counter-clockwise in the plane."""
    p = lower.shape[1]
    vertex = row = member = 0
    for k in range(len(lower)):
        dim = 0
        for c in range(p):
            dim += upper[k, c] > lower[k, c]
            set_axis(box, c, lower[k, c], upper[k, c], inherited(rounding, k, c))
        corners, bit, equality = 1 << dim, 0, row + 2 * dim
        for c in range(p):
            spans = upper[k, c] > lower[k, c]
            for side in range(2):
                at = (row + 2 * bit if spans else equality) + side
                end, sign = (upper[k, c], 1.0) if side else (lower[k, c], -1.0)
                clear(planes[at], p)
                planes[at, c], planes[at, p] = sign, sign * end
                planes[at, p + 1] = plane_slack(planes[at], box, p)
                sizes[at] = corners // 2 if spans else 0
                for corner in range(corners):
                    if not spans or ((corner ^ (corner >> 1)) >> bit) & 1 == side:
                        vertices[vertex + corner, c] = end
                        if spans:
                            members[member] = corner
                            member += 1
            bit += spans
            equality += 0 if spans else 2
        vertex, row = vertex + corners, row + 2 * p


@loop
def add_vertices(
    left: Floats, left_offsets: Ints, right: Floats, right_offsets: Ints, out: Floats, offsets: Ints
) -> None:
    """Every vertex of one set plus every vertex of the other, for each pair of sets."""
    p = out.shape[1]
    used = offsets[0] = 0
    for k in range(len(offsets) - 1):
        left_start, left_stop = run(left_offsets, k)
        right_start, right_stop = run(right_offsets, k)
        for i in range(left_start, left_stop):
            for j in range(right_start, right_stop):
                for c in range(p):
                    out[used, c] = left[i, c] + right[j, c]
                used += 1
        offsets[k + 1] = used


@loop
def keep_outer(
    points: Floats, offsets: Ints, balls: Floats, out: Floats, ends: Ints, axes: Axes
) -> None:
    """Copy the points that are not inside their cloud's ball, a centre and a radius."""
    p, kept = width(axes, 0), 0
    for k in range(len(balls)):
        cloud, ball = points[offsets[k] : offsets[k + 1]], balls[k]
        for i in range(len(cloud)):
            square = 0.0
            for c in range(p):
                out[kept, c] = value = cloud[i, c]
                square += (value - ball[c]) ** 2
            kept = unsigned(kept + (not square < ball[p] * ball[p]))
        ends[k + 1] = kept


@loop
def gather_runs(source: Any, offsets: Ints, length: int, indices: Ints, target: Any) -> None:
    """Copy the chosen runs, whose rows have so many items, one after another."""
    used = 0
    for index in indices:
        count = (offsets[index + 1] - offsets[index]) * length
        assign(target[used:], source[offsets[index] * length :], count)
        used += count
