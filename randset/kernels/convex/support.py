"""Support functions and containment. Directions come one to a column, so that loops vectorise."""

import math
from typing import Any

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.convex.rings import facing_edge
from randset.kernels.convex.touching import APART, MEETS, UNDECIDED
from randset.kernels.intrinsics import fma, section, unsigned, width
from randset.kernels.runs import Hulls, run_of
from randset.kernels.slack import TOLERANCE, inherited, is_box, survey
from randset.kernels.vectors import add_multiple, clear, dot, ends, mean, run
from randset.tolerances import EPSILON, FAR, LOPSIDED, ROUNDING
from randset.types import Axes, Bools, Floats, Ints

INSIDE, TOO_COSTLY = -1, -2
_MANY_SIDES = 32
_CHEAP_PRODUCTS = 128  # So few cost less than finding the rows that a vertex can reach.
_STRIDE = 32  # rows, by which a search of their depths advances
BLOCK = 256  # directions at a time, which then stay in the first-level cache


@inlined
def _raise_to(point: Floats, directions: Floats, first: int, out: Floats, axes: Axes) -> None:
    """Raise `out` to the point's heights along the directions from column `first` on."""
    first = max(first, 0)  # tells the compiler that no index wraps around
    for j in range(len(out)):
        total = point[0] * directions[0, first + j]
        for c in range(1, width(axes, 0)):
            total = fma(point[c], directions[c, first + j], total)
        out[j] = total if total > out[j] else out[j]


@inlined
def _lower(out: Floats) -> None:
    for j in range(len(out)):
        out[j] = -math.inf


@loop
def supports(vertices: Floats, offsets: Ints, directions: Floats, out: Floats, axes: Axes) -> None:
    for k in range(len(out)):
        for first in range(0, out.shape[1], BLOCK):
            block = out[k, first : first + BLOCK]
            _lower(block)
            for i in range(offsets[k], offsets[k + 1]):
                _raise_to(vertices[i], directions, first, block, axes)


@loop
def extreme_vertices(
    vertices: Floats, offsets: Ints, directions: Floats, out: Ints, best: Floats, axes: Axes
) -> None:
    """The row of the vertex that is furthest in each direction, or -1 for an empty set."""
    for k in range(len(out)):
        chosen = out[k]
        for j in range(len(chosen)):
            chosen[j], best[j] = -1, -math.inf
        for i in range(offsets[k], offsets[k + 1]):
            point, origin = vertices[i], vertices[offsets[k]]
            for j in range(len(chosen)):
                total = 0.0
                for c in range(width(axes, 0)):
                    total = fma(point[c] - origin[c], directions[c, j], total)
                chosen[j] = i if total > best[j] else chosen[j]
                best[j] = total if total > best[j] else best[j]


@inlined
def _add_magnitudes(sizes: Floats, points: Floats, p: int) -> None:
    for c in range(p):
        largest = 0.0
        for i in range(len(points)):
            largest = max(largest, abs(points[i, c]))
        sizes[c] += largest


@inlined
def _allowance(
    normal: Floats, offset: float, sizes: Floats, rounding: Floats, k: int, p: int
) -> float:
    """The slack that inner set `k`, of these magnitudes, adds to a plane's, up to a cap."""
    own = given = 0.0
    for c in range(p):
        own += abs(normal[c]) * sizes[c]
        given += abs(normal[c]) * inherited(rounding, k, c)
    return ROUNDING * min(own, LOPSIDED * max(abs(offset), 1.0)) + 2.0 * given


@inlined
def _any_barely_over(totals: Floats, limits: Floats, margin: float) -> bool:
    found = False
    for j in range(len(totals)):
        found |= (totals[j] > limits[j]) & (totals[j] - limits[j] <= margin)
    return found


@step
def _forgive_rounding(
    totals: Floats, limits: Floats, normals: Floats, sizes: Floats, rounding: Floats, k: int
) -> None:
    for j in range(len(totals)):
        excess = totals[j] - limits[j]
        if 0.0 < excess <= _allowance(normals[:, j], limits[j], sizes, rounding, k, len(sizes)):
            totals[j] = limits[j]


@inlined
def _squared_distance(point: Floats, centre: Floats, axes: Axes) -> float:
    square = 0.0
    for c in range(width(axes, 0)):
        square += (point[c] - centre[c]) ** 2
    return square


@inlined
def _rows_within(depths: Floats, first: int, most: int, reach: float) -> int:
    """A number of rows from `first` on, at most `most`, past which all are deeper than `reach`."""
    count = 0
    while count < most and depths[unsigned(first + count)] <= reach:
        count += _STRIDE
    return min(count, most)


@inlined
def _exclude(inside: Bools, tests: Ints, totals: Floats, limits: Floats) -> None:
    for j in range(len(totals)):
        if totals[j] > limits[j]:
            inside[unsigned(tests[j])] = False


@loop
def inside_all_pairs(
    vertices: Floats,
    starts: Ints,
    stops: Ints,
    rounding: Floats,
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

    The tests' rows are sorted by their depth from the sum of the summands' `centres`, so each
    vertex is compared only with the first few, which its distance from the centre lets it reach.
    """
    p, remoteness, radii = width(axes, 0), 0.0, scratch[3]
    for term in range(len(centres)):
        for c in range(p):
            remoteness += abs(centres[term, c])
    for k in range(len(out)):
        radius, inside = 0.0, out[k]
        for term in range(len(centres)):
            largest = -1.0
            for i in range(starts[k, term], stops[k, term]):
                largest = max(largest, _squared_distance(vertices[i], centres[term], axes))
            radii[term] = math.sqrt(largest) if largest >= 0.0 else -math.inf
            radius += radii[term]
        radius *= 1.0 + ROUNDING
        most = ROUNDING * (remoteness + p * radius)  # of any allowance
        for c in range(p if len(rounding) else 0):
            most += 2.0 * inherited(rounding, k, c)
        for j in range(len(inside)):
            inside[j] = True
        reached = _rows_within(depths, 0, len(depths), radius)
        for first in range(0, reached, BLOCK):
            count = min(reached - first, BLOCK)
            total, limit = scratch[0, :count], limits[first:]
            for term in range(len(centres)):
                part, others = scratch[min(term, 1), :count], radius - radii[term]
                _lower(part)
                for i in range(starts[k, term], stops[k, term]):
                    near = count
                    if p * count > _CHEAP_PRODUCTS:
                        square = _squared_distance(vertices[i], centres[term], axes)
                        near = _rows_within(depths, first, count, others + math.sqrt(square))
                    if near:
                        _raise_to(vertices[i], normals, first, section(part, 0, near), axes)
                if term:
                    add_multiple(total, 1.0, part, count)
            if _any_barely_over(total, limit, most):
                sizes = scratch[2, :p]
                clear(sizes, p)
                for term in range(len(centres)):
                    _add_magnitudes(sizes, vertices[starts[k, term] : stops[k, term]], p)
                _forgive_rounding(total, limit, normals[:, first:], sizes, rounding, k)
            _exclude(inside, tests[first:], total, limit)


@inlined
def _excludes(plane: Floats, point: Floats, sizes: Floats, rounding: Floats, k: int) -> bool:
    p = len(point)
    excess = dot(plane, point, p) - plane[p] - plane[p + 1]
    return bool(excess > 0.0 and excess > _allowance(plane, plane[p], sizes, rounding, k, p))


@inlined
def _is_outside(planes: Floats, point: Floats, sizes: Floats, rounding: Floats, k: int) -> bool:
    for row in range(len(planes)):  # noqa: SIM110
        if _excludes(planes[row], point, sizes, rounding, k):
            return True
    return False


@inlined
def _is_outside_ring(
    planes: Floats, ring: Floats, point: Floats, sizes: Floats, rounding: Floats, k: int
) -> bool:
    """Only the edges at the first vertex, those that face the point and any guards can tell."""
    edge, n = facing_edge(ring, point), len(ring)
    for start, stop in (0, 1), (edge - 1, edge + 2), (n - 1, len(planes)):
        if _is_outside(planes[start:stop], point, sizes, rounding, k):
            return True
    return False


@loop
def find_outside(
    planes: Floats,
    plane_offsets: Ints,
    outer: Hulls,
    inner: Hulls,
    first: int,
    last: int,
    out: Ints,
    inside: Bools,
    most: float,
    sizes: Floats,
) -> None:
    """For each pair, the row of an inner point that is outside the planes.

    Otherwise it is `INSIDE`, or `TOO_COSTLY` if that would take over `most` comparisons.
    """
    p, (points, offsets, rounding) = len(sizes), inner
    for k in range(first, last):
        (r0, r1), (start, stop) = run(plane_offsets, k), run(offsets, k)
        rows, ring = planes[r0:r1], run_of(outer, k)
        bisect = p == 2 and len(ring) > _MANY_SIDES
        if not bisect and len(rows) * (stop - start) > most:
            out[k] = TOO_COSTLY
            continue
        out[k], inside[k] = INSIDE, True
        clear(sizes, p)
        _add_magnitudes(sizes, points[start:stop], p)
        for i in range(start, stop):
            if (
                _is_outside_ring(rows, ring, points[i], sizes, rounding, k)
                if bisect
                else _is_outside(rows, points[i], sizes, rounding, k)
            ):
                out[k], inside[k] = i, False
                break


@loop
def meet_by_planes(
    planes: Floats,
    plane_offsets: Ints,
    outers: Ints,
    inner: Hulls,
    inners: Ints,
    out: Any,
    sizes: Floats,
) -> None:
    """Settle each `UNDECIDED` pair in which the planes hold a vertex, or one excludes them all."""
    points, offsets, rounding = inner
    for pair in range(len(out)):
        if out[pair] != UNDECIDED:
            continue
        k = inners[pair]
        (r0, r1), (start, stop) = run(plane_offsets, outers[pair]), run(offsets, k)
        clear(sizes, len(sizes))
        _add_magnitudes(sizes, points[start:stop], len(sizes))
        for i in range(start, stop):
            if not _is_outside(planes[r0:r1], points[i], sizes, rounding, k):
                out[pair] = MEETS
                break
        for row in range(r0, r1 if out[pair] == UNDECIDED else r0):
            i = start
            while i < stop and _excludes(planes[row], points[i], sizes, rounding, k):
                i += 1
            if i == stop:
                out[pair] = APART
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
    sets: Hulls, planes: Floats, plane_offsets: Ints, out: Floats, box: Floats, axes: Axes
) -> None:
    """The mean vertex, the radii of balls around it inside and outside the set, and a slack.

    Sets that are further apart than the sum of these slacks do not meet.
    """
    p = width(axes, 0)
    for k in range(len(out)):
        own, ball = run_of(sets, k), out[k]
        inner, outer, slack = math.inf, 0.0, 0.0
        if not len(own):
            clear(ball, p + 3)
            ball[0] = math.nan
            continue
        mean(ball, own, p)
        for row in range(plane_offsets[k], plane_offsets[k + 1]):
            plane = planes[unsigned(row)]
            depth = plane[p] - dot(plane, ball, p) - plane[p + 1]
            inner = depth if depth < inner else inner
        for i in range(len(own)):
            square = 0.0
            for c in range(p):
                square += (own[i, c] - ball[c]) ** 2
            outer = max(outer, square)
        survey(box, own, sets[2], k, p)
        for c in range(p):
            slack = max(slack, box[TOLERANCE, c])
        ball[p], ball[p + 1] = inner - slack, math.sqrt(outer)
        ball[p + 2] = 2.0 * math.sqrt(p) * slack


@loop
def find_sharp(
    sets: Hulls,
    dims: Ints,
    planes: Floats,
    plane_offsets: Ints,
    share: float,
    out: Bools,
    middle: Floats,
) -> bool:
    """Whether a facet's slack is over this share of its distance from the set's mean vertex.

    Returns whether that is so for any set.
    """
    p, found = len(middle), False
    for k in range(len(out)):
        out[k] = False
        if dims[k] > 0:
            mean(middle, run_of(sets, k), p)
            for row in range(plane_offsets[k], plane_offsets[k + 1] - 2 * (p - dims[k])):
                plane = planes[unsigned(row)]
                out[k] |= plane[p + 1] > share * (plane[p] - dot(plane, middle, p))
        found |= out[k]
    return found


@inlined
def _fills_its_box(sets: Hulls, k: int, box: Floats) -> bool:
    own = run_of(sets, k)
    if not len(own) or len(own) & (len(own) - 1):
        return False
    survey(box, own, sets[2], k, box.shape[1])
    return is_box(box, own, box.shape[1])


@loop
def find_boxes(left: Hulls, right: Hulls, out: Bools, box: Floats) -> None:
    """Whether both sets of each pair are boxes."""
    for k in range(len(out)):
        out[k] = _fills_its_box(left, k, box) and _fills_its_box(right, k, box)


@loop
def bounding_boxes(vertices: Floats, offsets: Ints, lower: Floats, upper: Floats) -> None:
    p = vertices.shape[1]
    for k in range(len(lower)):
        for c in range(p):
            first = vertices[offsets[k], c] if offsets[k] < offsets[k + 1] else math.nan
            lower[k, c] = upper[k, c] = first
        for i in range(offsets[k], offsets[k + 1]):
            for c in range(p):
                lower[k, c] = min(lower[k, c], vertices[i, c])
                upper[k, c] = max(upper[k, c], vertices[i, c])


@loop
def far_rounding(left: Hulls, right: Hulls, out: Floats) -> bool:
    """The rounding of each sum along the axes where its terms are far, and whether there are any.

    Far coordinates may cancel, and then their sum would hide how coarse they were.
    """
    found = False
    for k in range(len(out)):
        one, other = run_of(left, k), run_of(right, k)
        for c in range(out.shape[1]):
            out[k, c] = 0.0
            if len(one) and len(other):
                (low, high, own), (least, most, theirs) = ends(one, c), ends(other, c)
                if own + theirs > FAR * ((high - low) + (most - least)):
                    out[k, c], found = EPSILON * (own + theirs), True
    return found


@loop
def diameters(vertices: Floats, firsts: Ints, starts: Ints, stops: Ints, out: Floats) -> None:
    """The furthest that a vertex of each run is from an earlier one, from `firsts[k]` on."""
    for k in range(len(out)):
        largest = 0.0
        for i in range(starts[k], stops[k]):
            for j in range(firsts[k], i):
                square = 0.0
                for c in range(vertices.shape[1]):
                    square += (vertices[i, c] - vertices[j, c]) ** 2
                largest = max(largest, square)
        out[k] = math.sqrt(largest)
