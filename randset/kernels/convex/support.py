"""Support functions and containment. Directions come one to a column, so that loops vectorise."""

import math

from randset.kernels.compiler import inlined, loop
from randset.kernels.intrinsics import fma, unsigned, width
from randset.kernels.vectors import add_multiple, assign, clear, dot, extent, mean, run, tolerance
from randset.tolerances import ROUNDING
from randset.types import Axes, Bools, Floats, Ints

BLOCK = 256  # directions at a time, which then stay in the first-level cache


@inlined
def _support(points: Floats, directions: Floats, first: int, out: Floats, axes: Axes) -> None:
    """The support function in `len(out)` directions, from column `first` on."""
    for j in range(len(out)):
        out[j] = -math.inf
    first = max(first, 0)  # tells the compiler that no index wraps around
    for i in range(len(points)):
        point = points[i]
        for j in range(len(out)):
            total = point[0] * directions[0, first + j]
            for c in range(1, width(axes, 0)):
                total = fma(point[c], directions[c, first + j], total)
            out[j] = total if total > out[j] else out[j]


@loop
def supports(vertices: Floats, offsets: Ints, directions: Floats, out: Floats, axes: Axes) -> None:
    for k in range(len(out)):
        own = vertices[offsets[k] : offsets[k + 1]]
        for first in range(0, out.shape[1], BLOCK):
            _support(own, directions, first, out[k, first : first + BLOCK], axes)


@loop
def extreme_vertices(
    vertices: Floats, offsets: Ints, directions: Floats, out: Ints, best: Floats, axes: Axes
) -> None:
    """The row of the vertex that is furthest in each direction, or -1 for an empty set."""
    for k in range(len(out)):
        chosen = out[k]
        for j in range(len(chosen)):
            chosen[j], best[j] = -1, -math.inf
        origin = vertices[offsets[k]]
        for i in range(offsets[k], offsets[k + 1]):
            point = vertices[i]
            for j in range(len(chosen)):
                total = 0.0
                for c in range(width(axes, 0)):
                    total = fma(point[c] - origin[c], directions[c, j], total)
                chosen[j] = i if total > best[j] else chosen[j]
                best[j] = total if total > best[j] else best[j]


@inlined
def _allowance(points: Floats, p: int) -> float:
    """The slack that the inner set's own rounding adds to that of the outer set's planes."""
    magnitude = 0.0
    for i in range(len(points)):
        for c in range(p):
            magnitude = max(magnitude, abs(points[i, c]))
    return ROUNDING * magnitude


@loop
def inside_all_pairs(
    vertices: Floats,
    starts: Ints,
    stops: Ints,
    centres: Floats,
    normals: Floats,
    limits: Floats,
    depths: Floats,
    tests: Ints,
    out: Bools,
    scratch: Floats,
    axes: Axes,
) -> None:
    """Whether each sum of sets lies in each test. `starts` and `stops` have a column a summand.

    The tests' rows are sorted by their depth from the sum of the summands' `centres`, so a ball
    around that point settles all but the first few.
    """
    for k in range(len(out)):
        radius, allowance, inside = 0.0, 0.0, out[k]
        for term in range(len(centres)):
            largest = -1.0
            allowance += _allowance(vertices[starts[k, term] : stops[k, term]], width(axes, 0))
            for i in range(starts[k, term], stops[k, term]):
                square = 0.0
                for c in range(width(axes, 0)):
                    square += (vertices[i, c] - centres[term, c]) ** 2
                largest = max(largest, square)
            radius += math.sqrt(largest) if largest >= 0.0 else -math.inf
        for j in range(len(inside)):
            inside[j] = True
        first = 0
        while first < len(depths) and depths[first] <= radius:
            count = min(len(depths) - first, 32)
            while count < BLOCK and first + count < len(depths) and depths[first + count] <= radius:
                count = min(len(depths) - first, count + 32)
            total, part = scratch[0, :count], scratch[1, :count]
            _support(vertices[starts[k, 0] : stops[k, 0]], normals, first, total, axes)
            for term in range(1, len(centres)):
                _support(vertices[starts[k, term] : stops[k, term]], normals, first, part, axes)
                add_multiple(total, 1.0, part, count)
            limit, test = limits[first:], tests[first:]
            for j in range(count):
                if total[j] > limit[j] + allowance:
                    inside[test[j]] = False
            first += count


@loop
def find_outside(
    planes: Floats, plane_offsets: Ints, points: Floats, offsets: Ints, out: Ints
) -> None:
    """For each pair, the row of a point that is outside the planes, or -1."""
    p = points.shape[1]
    for k in range(len(out)):
        (first, last), (start, stop) = run(plane_offsets, k), run(offsets, k)
        out[k], allowance = -1, _allowance(points[start:stop], p)
        for i in range(start, stop):
            for row in range(first, last):
                if dot(planes[row], points[i], p) - planes[row, p] > planes[row, p + 1] + allowance:
                    out[k] = i
                    break
            if out[k] >= 0:
                break


@loop
def paired_supports(
    planes: Floats, plane_offsets: Ints, vertices: Floats, offsets: Ints, out: Floats
) -> None:
    """The support of each set along the normals of the set that it is paired with."""
    p = vertices.shape[1]
    for k in range(len(plane_offsets) - 1):
        start, stop = run(offsets, k)
        for row in range(plane_offsets[k], plane_offsets[k + 1]):
            out[row] = -math.inf
            for i in range(start, stop):
                out[row] = max(out[row], dot(planes[row], vertices[i], p))


@loop
def bounding_balls(
    vertices: Floats, offsets: Ints, planes: Floats, plane_offsets: Ints, out: Floats, axes: Axes
) -> None:
    """The mean vertex, the radii of balls around it inside and outside the set, and the slack."""
    p = width(axes, 0)
    for k in range(len(out)):
        own, ball = vertices[offsets[k] : offsets[k + 1]], out[k]
        inner, outer = math.inf, 0.0
        if not len(own):
            clear(ball, p + 3)
            ball[0] = math.nan
            continue
        mean(ball, own, p)
        for row in range(plane_offsets[k], plane_offsets[k + 1]):
            plane = planes[unsigned(row)]
            depth = plane[p] - dot(plane, ball, p)
            inner = depth if depth < inner else inner
        for i in range(len(own)):
            square = 0.0
            for c in range(p):
                square += (own[i, c] - ball[c]) ** 2
            outer = max(outer, square)
        size, magnitude = extent(own, p)
        ball[p], ball[p + 1], ball[p + 2] = (
            inner,
            math.sqrt(outer),
            2.0 * tolerance(size, magnitude),
        )


@loop
def bounding_boxes(vertices: Floats, offsets: Ints, lower: Floats, upper: Floats) -> None:
    p = vertices.shape[1]
    for k in range(len(lower)):
        if offsets[k] < offsets[k + 1]:
            assign(lower[k], vertices[offsets[k]], p)
            assign(upper[k], vertices[offsets[k]], p)
        for i in range(offsets[k], offsets[k + 1]):
            for c in range(p):
                lower[k, c] = min(lower[k, c], vertices[i, c])
                upper[k, c] = max(upper[k, c], vertices[i, c])


@loop
def diameters(vertices: Floats, offsets: Ints, out: Floats) -> None:
    for k in range(len(out)):
        largest = 0.0
        for i in range(offsets[k], offsets[k + 1]):
            for j in range(offsets[k], i):
                square = 0.0
                for c in range(vertices.shape[1]):
                    square += (vertices[i, c] - vertices[j, c]) ** 2
                largest = max(largest, square)
        out[k] = math.sqrt(largest)
