"""A set's facets from the hull of its poles, whose incidences are the same ones turned around.

In high dimensions a set with few facets has so many vertices that their hull is costly to find.
"""

from typing import Any

from randset.kernels.compiler import loop
from randset.kernels.runs import Sets
from randset.kernels.vectors import assign, clear
from randset.types import Floats, Ints


@loop
def transpose_facets(
    polar: Sets,
    offsets: Ints,
    rows: Floats,
    facet_rows: Ints,
    planes: Floats,
    all_sizes: Any,
    members: Any,
) -> None:
    """Fill in the facets of sets whose vertices follow the facets of polar `Sets`.

    `facet_rows` says which row each vertex of a polar stands for.
    """
    p, row = polar.vertices.shape[1], 0
    for k in range(len(polar.dims)):
        poles, sizes = polar.offsets[k + 1] - polar.offsets[k], all_sizes[row:]
        first, last = polar.member_offsets[k], polar.member_offsets[k + 1]
        count = poles + 2 * (p - polar.dims[k])
        clear(sizes, count)
        for pole in polar.members[first:last]:
            sizes[pole] += 1
        start = 0
        for pole in range(poles):  # For now, where each facet's next member goes.
            assign(planes[row + pole], rows[facet_rows[polar.offsets[k] + pole]], p + 2)
            sizes[pole], start = start, start + sizes[pole]
        at = first
        for vertex in range(offsets[k + 1] - offsets[k]):
            for pole in polar.members[at : at + polar.sizes[polar.plane_offsets[k] + vertex]]:
                members[first + sizes[pole]] = vertex
                sizes[pole] += 1
                at += 1
        for pole in range(poles - 1, 0, -1):
            sizes[pole] -= sizes[pole - 1]
        row += count
