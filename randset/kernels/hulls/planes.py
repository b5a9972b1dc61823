"""Rows of planes: a unit normal, an offset, and the slack within which a point counts as inside.

A flat set's facets have normals within the flat. Its equalities follow, as pairs of opposite rows.
"""

import math

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.runs import Sets
from randset.kernels.slack import TOLERANCE, plane_slack, survey
from randset.kernels.vectors import (
    add_multiple,
    assign,
    clear,
    combine,
    dot,
    extend_basis,
    normalise,
    orthonormalise,
    reject,
)
from randset.kernels.wide import muladd
from randset.tolerances import MAX_COORDINATE, THICKNESS
from randset.types import Floats

NO_SLACK = -MAX_COORDINATE  # of the empty set's rows, which no allowance makes up for


@inlined
def write_plane(row: Floats, through: Floats, box: Floats, p: int) -> float:
    """Finish a row whose normal is filled in. Returns the length that the normal had."""
    largest = square = offset = 0.0
    for c in range(p):
        largest = max(largest, abs(row[c]) * box[TOLERANCE, c])
    for c in range(p):  # so that the sides of a box come out exact
        kept = abs(row[c]) * box[TOLERANCE, c] > THICKNESS / 10.0 * largest
        row[c] = value = row[c] if kept else 0.0
        square = muladd(value, value, square)
    length = math.sqrt(square)
    for c in range(p):
        row[c] = value = row[c] / length
        offset = muladd(value, through[c], offset)
    row[p] = offset
    row[p + 1] = plane_slack(row, box, p)
    return float(length)


@inlined
def _complete_basis(basis: Floats, dim: int, p: int) -> None:
    """Extend fewer than `p` orthonormal rows, each time by the axis furthest from their span."""
    inside = basis[p - 1]  # how much of each axis is in the span, until this row's turn comes
    clear(inside, p)
    for row in range(p):
        vector = basis[row]
        if row >= dim:
            best = 0
            for axis in range(p):
                best = axis if inside[axis] < inside[best] else best
            clear(vector, p)
            vector[best] = 1.0
            for known in range(row):
                add_multiple(vector, -basis[known, best], basis[known], p)
            reject(vector, basis, row, p)
            normalise(vector, p)
        for axis in range(p if row < p - 1 else 0):
            inside[axis] += vector[axis] ** 2


@step
def write_equalities(planes: Floats, basis: Floats, through: Floats, box: Floats, dim: int) -> None:
    """The rows that hold a set to its affine hull. For the empty set, two that no point meets."""
    p = len(through)
    _complete_basis(basis, max(dim, 0), p)
    for pair in range(1 if dim < 0 else p - dim):
        row, opposite = planes[2 * pair], planes[2 * pair + 1]
        assign(row, basis[max(dim, 0) + pair], p)
        if dim >= 0:
            write_plane(row, through, box, p)
        for c in range(p + 1):
            opposite[c] = 0.0 - row[c]
        if dim >= 0:
            opposite[p + 1] = plane_slack(opposite, box, p)
        else:
            row[p] = opposite[p] = -1.0
            row[p + 1] = opposite[p + 1] = NO_SLACK


@step
def _project_onto(vector: Floats, basis: Floats, dim: int, spare: Floats) -> None:
    """Keep the part of a vector that lies in the span of `dim` orthonormal rows."""
    for row in range(dim):
        spare[row] = dot(vector, basis[row], len(vector))
    combine(vector, spare, basis, dim, len(vector))


@step
def cover(planes: Floats, points: Floats) -> None:
    """Widen each row's slack until it holds all the points."""
    p = points.shape[1]
    for plane in planes:
        for point in points:
            plane[p + 1] = max(plane[p + 1], 1.5 * (dot(plane, point, p) - plane[p]))


@inlined
def _span(basis: Floats, vertices: Floats, box: Floats, dim: int, p: int) -> None:
    """An orthonormal basis of a flat set, from a simplex that is large in units of tolerance."""
    spare = basis[p]
    for row in range(dim):
        largest = -1.0
        for vertex in vertices:
            for c in range(p):
                spare[c] = (vertex[c] - vertices[0, c]) / box[TOLERANCE, c]
            reject(spare, basis, row, p)
            if dot(spare, spare, p) > largest:
                largest = dot(spare, spare, p)
                assign(basis[row], spare, p)
        extend_basis(basis, row, p)
    orthonormalise(basis, box[TOLERANCE], dim)


@loop
def fit_planes(sets: Sets, planes: Floats, rounding: Floats, box: Floats, basis: Floats) -> None:
    """Finish the rows of `Sets` whose facets have their normals and members filled in."""
    p = sets.vertices.shape[1]
    for k in range(len(sets.dims)):
        vertices, dim = sets.vertices[sets.offsets[k] : sets.offsets[k + 1]], sets.dims[k]
        first, last = sets.plane_offsets[k], sets.plane_offsets[k + 1]
        member, facets = sets.member_offsets[k], last - 2 * (p - dim)
        survey(box, vertices, rounding, k, p)
        if dim < p:
            _span(basis, vertices, box, dim, p)
            write_equalities(planes[facets:], basis, vertices[0], box, dim)
            cover(planes[facets:last], vertices)
        for row in range(first, facets):
            plane, beyond = planes[row], 0.0
            if dim < p:
                _project_onto(plane[:p], basis, dim, basis[p])
            write_plane(plane, vertices[sets.members[member]], box, p)
            for vertex in sets.members[member : member + sets.sizes[row]]:
                beyond = max(beyond, abs(dot(plane, vertices[vertex], p) - plane[p]))
            plane[p + 1] += 2.0 * beyond
            member += sets.sizes[row]
