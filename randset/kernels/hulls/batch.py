"""The hulls of many clouds, written out as vertices, planes and incidences.

A row of planes is a unit normal, an offset, and the slack within which a point counts as on the
inner side. A flat set's facets are followed by its equalities, as pairs of opposite rows.
"""

from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.hulls.frame import complete_basis, fit_frame
from randset.kernels.hulls.linking import drop_inner_corners
from randset.kernels.hulls.quickhull import quickhull
from randset.kernels.hulls.workspace import REMOVED, Workspace, items
from randset.kernels.intrinsics import fma, unsigned, width
from randset.kernels.status import BAD_COORDINATE, DONE, FULL, UNCLEAR
from randset.kernels.vectors import (
    add_multiple,
    assign,
    clear,
    dot,
    extent,
    plane_slack,
    scramble,
    tolerance,
)
from randset.kernels.wide import narrow, numbers
from randset.tolerances import (
    CLEAR_MARGIN,
    COPLANAR,
    COPLANAR_COARSE,
    COPLANAR_FINE,
    COPLANAR_THIN,
    EPSILON,
    MAX_COORDINATE,
    NARROW_MARGIN,
    ROUNDING,
)
from randset.types import Floats, Ints

# The columns of the summary that is kept for each set. ROUTE is the attempt that succeeded.
VERTICES, PLANES, MEMBERS, DIM, ROUTE = range(5)
_NARROW_ROUTE, WIDE_ROUTE = 3, 4
_MANY_FACETS = 2000


class Output(NamedTuple):
    vertices: Floats
    planes: Floats
    sizes: Any
    members: Any
    used: Ints  # rows of vertices, planes and members


def allocate_output(p: int, rows: int) -> Output:
    return Output(
        np.empty((rows, p)),
        np.empty((rows, p + 2)),
        np.empty(rows, np.int32),
        np.empty(rows * 2 * p, np.int32),
        np.zeros(3, np.int64),
    )


@inlined
def write_plane(row: Floats, through: Floats, size: float, magnitude: float, p: int) -> float:
    """Finish a row whose normal is filled in. Returns the length that the normal had."""
    largest = 0.0
    for c in range(p):
        largest = max(largest, abs(row[c]))
    for c in range(p):  # so that the sides of a box come out exact
        row[c] = row[c] if abs(row[c]) > ROUNDING * largest else 0.0
    length = np.sqrt(dot(row, row, p))
    for c in range(p):
        row[c] /= length
    row[p] = dot(row, through, p)
    row[p + 1] = plane_slack(row, size, magnitude, p)
    return float(length)


@step
def write_equalities(
    planes: Floats, basis: Floats, through: Floats, size: float, magnitude: float, dim: int
) -> None:
    """The rows that hold a set to its affine hull. For the empty set, two that no point meets."""
    p = len(through)
    complete_basis(basis, max(dim, 0), p)
    for row in range(2 if dim < 0 else 2 * (p - dim)):
        clear(planes[row], p)
        add_multiple(planes[row], 1.0 - 2.0 * (row % 2), basis[max(dim, 0) + row // 2], p)
        if dim < 0:
            planes[row, p], planes[row, p + 1] = -1.0, 0.0
        else:
            write_plane(planes[row], through, size, magnitude, p)


@inlined
def _build(work: Workspace, n: int, d: int, noise: float, wide: bool) -> tuple[int, int]:
    """Try each tolerance until one gives a clear answer. Returns the status and the route."""
    state, route = work.state[0], WIDE_ROUTE if wide else 0
    if wide:
        # Moves far below rounding put the points in general position, which 106 bits resolve.
        coordinates = numbers(work.coordinates)
        for point in range(n):
            for c in range(d):
                coordinates[point, c] += scramble(8 * point + c) * (EPSILON / 2.0**63)
    first = max(COPLANAR, noise)
    second, third = COPLANAR_FINE, max(COPLANAR_COARSE, 10.0 * noise)
    if noise > COPLANAR:  # The doubt is then most likely the coordinates' own rounding.
        second, third = third, second
    tolerances = first, second, third, first / 3.0, 0.0
    while True:
        state.coplanar, state.outside = tolerances[route], max(tolerances[route], COPLANAR_FINE)
        state.clear = state.coplanar * (NARROW_MARGIN if route == _NARROW_ROUTE else CLEAR_MARGIN)
        status = quickhull(work, n, d)
        route += 1
        # Among millions of comparisons, some fall in every wide margin by chance.
        last = WIDE_ROUTE if state.slots > _MANY_FACETS else _NARROW_ROUTE
        if status != UNCLEAR or route >= last:
            return status, route - 1


@inlined
def _count(work: Workspace, n: int, d: int, summary: Ints) -> int:
    """List the true vertices in the input's order, and count what is to be written."""
    state, points = work.state[0], work.points
    for point in range(n):
        work.degrees[point] = 0
    for facet in range(state.slots):
        if work.facets[facet].side != REMOVED:
            for corner in items(work, work.corners[facet]):
                work.degrees[corner] += 1
    if state.merged and drop_inner_corners(work, n, d) == FULL:
        return FULL
    vertices = members = 0
    for point in range(n):
        work.orphans[unsigned(vertices)] = point
        vertices += work.degrees[point] > 0
    for rank in range(vertices):
        points[work.orphans[rank]].rank = rank
        members += work.degrees[work.orphans[rank]]
    summary[VERTICES], summary[PLANES] = vertices, state.slots - state.free
    summary[MEMBERS] = members
    return DONE


@inlined
def _write(
    work: Workspace, cloud: Floats, out: Output, count: int, size: float, magnitude: float, d: int
) -> None:
    p, points, poles = width(work.axes, cloud.shape[1]), work.points, numbers(work.planes)
    vertices, row, member = out.vertices[out.used[VERTICES] :], out.used[PLANES], out.used[MEMBERS]
    for rank in range(count):
        assign(vertices[rank], cloud[work.orphans[rank]], p)
    stretch, columns = work.refit, width(work.axes, d)
    for axis in range(columns):
        for c in range(p):
            stretch[axis, c] = work.basis[axis, c] / work.heights[axis] if axis < d else 0.0
    for facet in range(work.state[0].slots):
        if work.facets[facet].side == REMOVED:
            continue
        corners, plane, first = items(work, work.corners[facet]), out.planes[row], member
        for corner in corners:
            out.members[member] = points[corner].rank
            member += work.degrees[corner] > 0
        out.sizes[row] = member - first
        for c in range(p):
            total = 0.0
            for axis in range(columns):
                total = fma(narrow(poles[facet, axis]), stretch[axis, c], total)
            plane[c] = total
        depth = size / write_plane(plane, cloud[corners[0]], size, magnitude, p)
        plane[p + 1] += 4.0 * work.state[0].blur * depth
        row += 1


@inlined
def _hull(
    work: Workspace, cloud: Floats, out: Output, summary: Ints, inherited: float, wide: bool
) -> int:
    n, p = len(cloud), width(work.axes, cloud.shape[1])
    if n > len(work.points):
        return FULL
    size, magnitude = extent(cloud, p)
    if not magnitude <= MAX_COORDINATE:
        return BAD_COORDINATE
    flat = tolerance(size, magnitude)
    d = fit_frame(work, cloud, size, flat) if n else -1
    clear(summary, len(summary))
    summary[DIM], summary[VERTICES] = d, d + 1
    if d > 0:
        # Rounding looms larger across a thin set, but must not cost it a share of its length.
        noise = ROUNDING * magnitude / size
        noise = max(noise, inherited, min(noise / work.heights[d - 1], COPLANAR_THIN))
        status, summary[ROUTE] = _build(work, n, d, noise, wide)
        if status == DONE:
            status = _count(work, n, d, summary)
        if status != DONE:
            return status

    facets = summary[PLANES]
    summary[PLANES] += 2 if d < 0 else 2 * (p - d)
    rooms = len(out.vertices), len(out.planes), len(out.members)
    for column in range(3):
        if out.used[column] + summary[column] >= rooms[column]:
            return FULL
    if d > 0:
        _write(work, cloud, out, summary[VERTICES], size, magnitude, d)
    elif d == 0:
        assign(out.vertices[out.used[VERTICES]], cloud[0], p)
    if d < p:
        row, through = out.used[PLANES] + facets, out.vertices[out.used[VERTICES]]
        write_equalities(out.planes[row:], work.basis, through, size, magnitude, d)
        clear(out.sizes[row:], summary[PLANES] - facets)
    for column in range(3):
        out.used[column] += summary[column]
    return DONE


@loop
def hull_clouds(
    points: Floats,
    offsets: Ints,
    noises: Floats,
    work: Workspace,
    out: Output,
    summaries: Ints,
    wide: bool,
) -> tuple[int, int]:
    """Returns how many sets were finished, and the status of the next.

    `noises`, if any, are the rounding that each cloud inherits, as a share of its size.
    A set that no tolerance settles is left with no rows and `WIDE_ROUTE` as its route.
    """
    clear(out.used, 3)
    for k in range(len(summaries)):
        cloud, noise = points[offsets[k] : offsets[k + 1]], noises[k] if len(noises) else 0.0
        status = _hull(work, cloud, out, summaries[k], noise, wide)
        if status == UNCLEAR and not wide:
            clear(summaries[k], ROUTE)
            summaries[k, ROUTE] = WIDE_ROUTE
        elif status != DONE:
            return k, status
    return len(summaries), DONE
