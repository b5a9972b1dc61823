"""From the facets of a sum to its vertices, planes and incidences, with the last checks."""

import numpy as np

from randset.kernels.compiler import inlined, step
from randset.kernels.hulls.batch import MEMBERS, PLANES, VERTICES, Output
from randset.kernels.hulls.planes import write_plane
from randset.kernels.intrinsics import section, unsigned
from randset.kernels.sets import fits, record_solid
from randset.kernels.status import DONE, FULL, UNCLEAR
from randset.kernels.sums.faces import (
    MARGIN,
    Workspace,
    dimension,
    expose,
    face,
    has_room,
    rescale_normal,
)
from randset.kernels.vectors import add_multiple, assign, clear
from randset.types import Floats, Ints


@inlined
def _list_pairs(work: Workspace) -> int:
    """List the pairs of vertices that are on a facet, each with its degree: on how many.

    Returns their number, or -1 if they do not fit.
    """
    rows, columns = work.counts[0], work.counts[1]
    if rows * columns > len(work.table):
        return -1
    clear(work.table, rows * columns)
    for facet in range(work.state[0].facets):
        if work.kept[facet]:
            for one in face(work, facet, 0):
                degrees = section(work.table, one * columns, columns)
                for other in face(work, facet, 1):
                    degrees[other] += 1
    count = 0
    for row in range(rows):
        if count + columns > len(work.pairs):
            return -1
        degrees = section(work.table, row * columns, columns)
        for column in range(columns):
            pair = work.pairs[unsigned(count)]
            pair[0], pair[1], pair[2] = row, column, degrees[column]
            count += degrees[column] > 0
    return count


@inlined
def _cell(work: Workspace, pair: int) -> int:
    return int(unsigned(work.pairs[pair, 0] * work.counts[1] + work.pairs[pair, 1]))


@step
def _drop_inner_pairs(work: Workspace, count: int) -> None:
    """Zero the degree of each pair that is not a vertex.

    A pair inside a facet or a ridge is on too few facets. In 3 dimensions there is no other kind,
    and in more a vertex is a pair that the sum of its facets' normals exposes alone.
    """
    p, state, columns = dimension(work), work.state[0], work.counts[1]
    spare, pool = state.facets, state.pool
    for pair in range(count):
        clear(work.directions[pair], p)
        work.table[_cell(work, pair)] = pair
    for facet in range(state.facets if p > 3 else 0):
        if work.kept[facet]:
            for one in face(work, facet, 0):
                for other in face(work, facet, 1):
                    direction = work.directions[work.table[one * columns + other]]
                    add_multiple(direction, 1.0, work.normals[facet], p)
    for pair in range(count):
        is_vertex = work.pairs[pair, 2] >= p
        if is_vertex and p > 3:
            assign(work.normals[spare], work.directions[pair], p)
            rescale_normal(work, spare)
            for side in range(2):
                is_vertex &= expose(work, spare, side) == 1
            state.pool = pool
        work.pairs[pair, 2] *= is_vertex
        work.table[_cell(work, pair)] = 0


@inlined
def _write_vertices(work: Workspace, pairs: int, left: Floats, right: Floats, out: Floats) -> int:
    """Returns their number. The table gets each one's place, counted from 1."""
    count = 0
    for pair in range(pairs):
        if work.pairs[pair, 2]:
            one, other = work.pairs[pair, 0], work.pairs[pair, 1]
            for c in range(dimension(work)):
                out[unsigned(count), c] = left[one, c] + right[other, c]
            work.table[_cell(work, pair)] = count = count + 1
    return count


@inlined
def _write_facets(work: Workspace, vertices: Floats, out: Output) -> int:
    """Returns their number, or 0 if one has too few vertices."""
    p, state, columns = dimension(work), work.state[0], work.counts[1]
    row, member = unsigned(out.used[PLANES]), unsigned(out.used[MEMBERS])
    for facet in range(state.facets):
        if not work.kept[facet]:
            continue
        first, plane = member, out.planes[row]
        for one in face(work, facet, 0):
            places = section(work.table, one * columns, columns)
            for other in face(work, facet, 1):
                place = np.int64(places[other])
                out.members[member] = place - 1
                member = unsigned(member + (place > 0))
        if member - first < p:
            return 0
        for c in range(p):
            plane[c] = work.normals[facet, c] / work.units[c]
        length = write_plane(plane, vertices[unsigned(out.members[first])], work.boxes[2], p)
        plane[p + 1] += 2.0 * state.blur / length
        out.sizes[row], row = member - first, unsigned(row + 1)
    return int(row - out.used[PLANES])


@step
def write_sum(work: Workspace, left: Floats, right: Floats, out: Output, summary: Ints) -> int:
    """The vertices come in the order of the left summand's, and then of the right one's."""
    state, pairs, incidences = work.state[0], _list_pairs(work), 0
    if pairs < 0 or not has_room(work):
        return FULL
    if state.tied:
        _drop_inner_pairs(work, pairs)
    for pair in range(pairs):
        if 0 < work.pairs[pair, 2] < dimension(work):
            return UNCLEAR
        incidences += work.pairs[pair, 2]
    if not state.closest > MARGIN:
        return UNCLEAR
    if not fits(out, pairs, state.facets, incidences):
        return FULL
    vertices = out.vertices[out.used[VERTICES] :]
    count = _write_vertices(work, pairs, left, right, vertices)
    facets = _write_facets(work, vertices, out)
    return DONE if facets and record_solid(out, summary, count, facets, incidences) else UNCLEAR
