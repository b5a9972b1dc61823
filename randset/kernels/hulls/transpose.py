"""A set's facets from the hull of its poles, whose incidences are the same ones turned around.

In high dimensions a set with few facets has so many vertices that their hull is costly to find.
"""

from typing import Any

from randset.kernels.compiler import loop
from randset.kernels.hulls.batch import Output, write_plane
from randset.kernels.vectors import add_multiple, assign, clear, dot, extend_basis, extent
from randset.types import Floats, Ints


@loop
def transpose_facets(
    polar: Any, rows: Floats, equalities: Ints, offsets: Ints, out: Output, basis: Floats
) -> None:
    """Fill in the planes, sizes and members of sets whose vertices follow the polar's facets."""
    p, row = out.vertices.shape[1], 0
    for k in range(len(equalities)):
        vertices, poles = (
            out.vertices[offsets[k] : offsets[k + 1]],
            polar.vertices[polar.offsets[k] : polar.offsets[k + 1]],
        )
        first, last = polar.member_offsets[k], polar.member_offsets[k + 1]
        known, sizes, planes = p - polar.dims[k], out.sizes[row:], out.planes[row:]
        count = len(poles) + 2 * known
        clear(sizes, count)
        for pole in polar.members[first:last]:
            sizes[pole] += 1
        start = 0
        for pole in range(len(poles)):  # For now, where each facet's next member goes.
            sizes[pole], start = start, start + sizes[pole]
        at = first
        for vertex in range(len(vertices)):
            for pole in polar.members[at : at + polar.sizes[polar.plane_offsets[k] + vertex]]:
                out.members[first + sizes[pole]] = vertex
                sizes[pole] += 1
                at += 1
        for pole in range(len(poles) - 1, 0, -1):
            sizes[pole] -= sizes[pole - 1]

        for i in range(known):
            assign(basis[i], rows[equalities[k, i]], p)
            extend_basis(basis, i, p)
            for side in range(2):
                clear(planes[len(poles) + 2 * i + side], p)
                add_multiple(planes[len(poles) + 2 * i + side], 1.0 - 2.0 * side, basis[i], p)
        size, magnitude = extent(vertices, p)
        at = first
        for i in range(count):
            plane, is_facet = planes[i], i < len(poles)
            if is_facet:
                assign(plane, poles[i], p)
            write_plane(plane, vertices[out.members[at] if is_facet else 0], size, magnitude, p)
            beyond = 0.0
            for j in range(sizes[i] if is_facet else len(vertices)):
                vertex = vertices[out.members[at + j] if is_facet else j]
                beyond = max(beyond, dot(plane, vertex, p) - plane[p])
            plane[p + 1] += 2.0 * beyond
            at += sizes[i]
        row += count
