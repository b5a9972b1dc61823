"""The sums of many pairs of `Sets`, written as hulls are. A single set stands for all of its side.

Each loop returns how many pairs it has dealt with. It stops at one that there is no room for, and
leaves the summary of a pair that it cannot settle as it was.
"""

from randset.kernels.compiler import inlined, loop
from randset.kernels.hulls.batch import Output
from randset.kernels.runs import Sets
from randset.kernels.sets import dim_of, rows_of, vertices_of
from randset.kernels.status import DONE, FULL, UNCLEAR
from randset.kernels.sums.faces import TIED_MARGIN, Workspace, add_plane, dimension, load_summands
from randset.kernels.sums.overlay import add_own_facets, cross_ridges
from randset.kernels.sums.writing import write_sum
from randset.kernels.vectors import clear, subtract
from randset.types import Floats, Ints


@inlined
def _is_worthwhile(left: Floats, right: Floats) -> bool:
    """Each facet is checked against every vertex, which a huge set plus a tiny one cannot repay."""
    return max(len(left), len(right)) <= 1000 + 32 * min(len(left), len(right))


@inlined
def _overlay(
    work: Workspace, both: tuple[Sets, Sets], planes: tuple[Floats, Floats], k: int
) -> int:
    for side in range(2):
        first, own = work.state[0].facets, rows_of(both[side], k, planes[side])
        status = add_own_facets(work, side, own, rows_of(both[side], k, both[side].sizes))
        # In 3 dimensions, the right summand's arcs cross only what the left one's have crossed.
        if status == DONE and (side == 0 or dimension(work) == 4):
            status = cross_ridges(work, side, first, first + len(own))
        if status != DONE:
            return status
    # Faces that are parallel only to rounding could look so from one summand and not the other.
    return UNCLEAR if work.state[0].tied and work.state[0].closest <= TIED_MARGIN else DONE


@loop
def sum_by_overlay(
    work: Workspace,
    both: tuple[Sets, Sets],
    planes: tuple[Floats, Floats],
    rounding: Floats,
    start: int,
    out: Output,
    summaries: Ints,
) -> int:
    p = dimension(work)
    clear(out.used, 3)
    for k in range(start, start + len(summaries)):
        left, right = vertices_of(both[0], k), vertices_of(both[1], k)
        if dim_of(both[0], k) == dim_of(both[1], k) == p and _is_worthwhile(left, right):
            status = load_summands(work, (left, right), rounding, k)
            if status == DONE:
                status = _overlay(work, both, planes, k)
            if status == DONE:
                status = write_sum(work, left, right, out, summaries[k - start])
            if status == FULL:
                return k - start
    return len(summaries)


@loop
def embed_pairs(both: tuple[Sets, Sets], points: Floats, offsets: Ints) -> None:
    """Cayley's embedding: the left summand at height 0 on a new axis, and the right one at 1."""
    p = points.shape[1] - 1
    used = offsets[0] = 0
    for k in range(len(offsets) - 1):
        one, other = dim_of(both[0], k), dim_of(both[1], k)
        solid = min(one, other) > 0 and one + other >= p
        if solid and _is_worthwhile(vertices_of(both[0], k), vertices_of(both[1], k)):
            for side in range(2):
                vertices = vertices_of(both[side], k)
                for vertex in vertices:
                    subtract(points[used], vertex, vertices[0], p)
                    points[used, p] = side
                    used += 1
        offsets[k + 1] = used


@inlined
def _slice_embedding(work: Workspace, hulls: Sets, planes: Floats, k: int) -> int:
    """The facets of the embedding's hull that touch both summands are those of the sum."""
    member = hulls.member_offsets[k]
    for row in range(hulls.plane_offsets[k], hulls.plane_offsets[k + 1]):
        size, lefts = hulls.sizes[row], 0
        for vertex in hulls.members[member : member + size]:
            lefts += vertex < work.counts[0]
        member += size
        if 0 < lefts < size:
            facet = add_plane(work, planes[row])
            if facet < 0:
                return FULL
            if work.faces[facet, 0].count != lefts or work.faces[facet, 1].count != size - lefts:
                return UNCLEAR
            work.state[0].tied |= size > dimension(work) + 1
    return DONE


@loop
def sum_by_embedding(
    work: Workspace,
    both: tuple[Sets, Sets],
    hulls: Sets,
    planes: Floats,
    rounding: Floats,
    start: int,
    out: Output,
    summaries: Ints,
) -> int:
    """`hulls` are those of the points from `embed_pairs`, as `Sets`, and `planes` are theirs."""
    clear(out.used, 3)
    for k in range(start, start + len(summaries)):
        left, right = vertices_of(both[0], k), vertices_of(both[1], k)
        whole = len(vertices_of(hulls, k)) == len(left) + len(right)
        if whole and hulls.dims[k] == dimension(work) + 1:
            status = load_summands(work, (left, right), rounding, k)
            if status == DONE:
                status = _slice_embedding(work, hulls, planes, k)
            if status == DONE:
                status = write_sum(work, left, right, out, summaries[k - start])
            if status == FULL:
                return k - start
    return len(summaries)
