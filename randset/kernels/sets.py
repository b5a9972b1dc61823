"""Reading one of several `Sets`, where a single set stands for all, and recording a new one."""

from typing import Any

from randset.kernels.compiler import inlined, view
from randset.kernels.hulls.batch import DIM, MEMBERS, PLANES, VERTICES, Output
from randset.kernels.runs import Sets
from randset.kernels.vectors import run
from randset.types import Ints


@inlined
def dim_of(sets: Sets, k: int) -> Any:
    return sets.dims[min(k, len(sets.dims) - 1)]


@view
def vertices_of(sets: Sets, k: int) -> Any:
    start, stop = run(sets.offsets, k)
    return sets.vertices[start:stop]


@view
def rows_of(sets: Sets, k: int, rows: Any) -> Any:
    """A set's part of an array that has a row for each plane."""
    start, stop = run(sets.plane_offsets, k)
    return rows[start:stop]


@inlined
def fits(out: Output, vertices: int, planes: int, members: int) -> bool:
    return bool(
        out.used[VERTICES] + vertices < len(out.vertices)
        and out.used[PLANES] + planes < len(out.planes)
        and out.used[MEMBERS] + members < len(out.members)
    )


@inlined
def record_solid(out: Output, summary: Ints, vertices: int, facets: int, members: int) -> bool:
    """Keep the rows just written, unless they are of 3 dimensions and break Euler's formula."""
    p = out.vertices.shape[1]
    if p == 3 and 2 * (vertices + facets) - members != 4:
        return False
    summary[VERTICES], summary[PLANES], summary[MEMBERS], summary[DIM] = (
        vertices,
        facets,
        members,
        p,
    )
    for column in range(DIM):
        out.used[column] += summary[column]
    return True
