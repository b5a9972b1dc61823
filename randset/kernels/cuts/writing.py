"""Finds the facets of what is left of a piece, checks each vertex against each, and writes it."""

from typing import Any

import numpy as np

from randset.kernels.compiler import inlined, step
from randset.kernels.cuts.pieces import BITS, FACET_MARGIN, Workspace, degree_of, dimension
from randset.kernels.forms.lanes import LANES, copies, fused, if_greater, load, plus, total
from randset.kernels.hulls.batch import MEMBERS, PLANES, VERTICES, Output
from randset.kernels.hulls.planes import write_plane
from randset.kernels.intrinsics import popcount, unsigned
from randset.kernels.masks import lowest_bit
from randset.kernels.sets import fits, record_solid
from randset.kernels.slack import (
    survey,
)
from randset.kernels.status import DONE, FULL, UNCLEAR
from randset.kernels.vectors import assign, dot
from randset.types import Floats, Ints


@inlined
def _keep_facets(work: Workspace) -> int:
    """Count each facet's vertices into the cursors, and take the other planes off the masks.

    A plane is a facet's if no other holds all its vertices. Returns how many are.
    """
    masks, shared, count = work.masks, work.shared, work.used[VERTICES]
    for plane in range(work.used[PLANES]):
        shared[plane, 0], shared[plane, 1], work.cursors[plane] = -1, -1, 0
    for vertex in range(count):
        for word in range(2):
            rest = masks[vertex, word]
            while rest:
                plane, rest = word * BITS + lowest_bit(rest), rest & (rest - 1)
                shared[plane, 0] &= masks[vertex, 0]
                shared[plane, 1] &= masks[vertex, 1]
                work.cursors[plane] += 1
    low = high = 0
    for plane in range(work.used[PLANES]):
        first, second = shared[plane, 0], shared[plane, 1]
        if work.cursors[plane] and popcount(first) + popcount(second) == 1:
            low, high = low | first, high | second
        else:
            work.cursors[plane] = 0
    for vertex in range(count):
        masks[vertex, 0] &= low
        masks[vertex, 1] &= high
    return int(popcount(low) + popcount(high))


@inlined
def _count_near(work: Workspace, vertex: int, facets: int) -> float:
    """How many facets a vertex is not clearly inside."""
    p, stride, near = dimension(work), work.columns.shape[1], copies(0.0)
    for first in range(0, facets, LANES):
        gaps = load(work.columns, p * stride + first)
        for c in range(p):
            gaps = fused(work.points[vertex, c], load(work.columns, c * stride + first), gaps)
        near = plus(near, if_greater(gaps, -FACET_MARGIN, 1.0, 0.0))
    return float(total(near))


@inlined
def _lay_out_facets(work: Workspace, rows: Floats, sizes: Any) -> None:
    """Write their normals and sizes. Each cursor then points to its facet's first member."""
    p, facet, member = dimension(work), 0, 0
    for plane in range(work.used[PLANES]):
        size, source = work.cursors[plane], work.planes[plane]
        if size:
            assign(rows[facet], source, p)
            for c in range(p + 1):
                work.columns[c, facet] = (source[c] if c < p else -source[p]) / source[p + 1]
            sizes[facet], work.cursors[plane], work.facets[plane] = size, member, facet
            work.gaps[facet], facet, member = 0.0, facet + 1, member + size
    for spare in range(facet, facet + LANES):
        work.columns[p, spare] = np.nan


@inlined
def _list_member(work: Workspace, vertex: int, facets: int, members: Any) -> bool:
    """List a vertex under its facets. False unless it is on those, and clearly inside the rest."""
    p, degree = dimension(work), degree_of(work, vertex)
    right = degree >= p and _count_near(work, vertex, facets) == degree
    for word in range(2):
        rest = work.masks[vertex, word]
        while rest:
            plane, rest = word * BITS + lowest_bit(rest), rest & (rest - 1)
            source, facet = work.planes[plane], work.facets[plane]
            gap = abs(dot(source, work.points[vertex], p) - source[p])
            right &= gap <= source[p + 1]
            members[unsigned(work.cursors[plane])] = vertex
            work.cursors[plane] += 1
            work.gaps[facet] = max(work.gaps[facet], gap)
    return bool(right)


@step
def write_piece(work: Workspace, rounding: Floats, k: int, out: Output, summary: Ints) -> int:
    p, count, facets, incidences = dimension(work), work.used[VERTICES], _keep_facets(work), 0
    for plane in range(work.used[PLANES]):
        incidences += work.cursors[plane]
    if not fits(out, count, facets, incidences):
        return FULL
    rows, sizes = out.planes[out.used[PLANES] :], out.sizes[out.used[PLANES] :]
    vertices, members = out.vertices[out.used[VERTICES] :], out.members[out.used[MEMBERS] :]
    _lay_out_facets(work, rows, sizes)
    for vertex in range(count):
        assign(vertices[vertex], work.points[vertex], p)
        if not _list_member(work, vertex, facets, members):
            return UNCLEAR
    survey(work.boxes[0], vertices[:count], rounding, k, p)
    member = 0
    for facet in range(facets):
        write_plane(rows[facet], vertices[members[member]], work.boxes[0], p)
        rows[facet, p + 1] += 2.0 * work.gaps[facet]
        member += sizes[facet]
    return DONE if record_solid(out, summary, count, facets, incidences) else UNCLEAR
