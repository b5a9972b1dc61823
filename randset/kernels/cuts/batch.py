"""The intersections of many pairs of solids."""

from typing import Any

from randset.kernels.compiler import inlined, loop
from randset.kernels.cuts.pieces import MOST_PLANES, Workspace, cut, dimension, load_piece
from randset.kernels.cuts.writing import write_piece
from randset.kernels.hulls.batch import DIM, PLANES, Output
from randset.kernels.runs import Sets
from randset.kernels.sets import dim_of, rows_of, vertices_of
from randset.kernels.slack import (
    INHERITED,
    TOLERANCE,
    is_box,
    magnitude_of,
    survey,
    width_of,
)
from randset.kernels.status import DONE, EMPTY, FULL, UNCLEAR
from randset.kernels.vectors import clear, dot, run
from randset.tolerances import EPSILON, THICKNESS
from randset.types import Floats, Ints

_COARSER = 1e3  # the most by which the piece's tolerance may exceed the knife's


def cut_error(width: Any, magnitude: Any) -> Any:
    """What a piece inherits along an axis from the set that it is cut from. It takes arrays too."""
    return THICKNESS / 2 * width + EPSILON * magnitude


_cut_error = inlined(cut_error)


@inlined
def _is_coarser(one: Floats, other: Floats, p: int) -> bool:
    coarser = False
    for c in range(p):
        coarser |= one[TOLERANCE, c] > _COARSER * other[TOLERANCE, c]
    return coarser


@inlined
def _holds(planes: Floats, vertices: Floats, p: int) -> bool:
    for plane in planes:
        for vertex in vertices:
            if dot(plane, vertex, p) > plane[p] + plane[p + 1]:
                return False
    return True


@inlined
def _choose_piece(work: Workspace, both: tuple[Sets, Sets], k: int, rounding: Floats) -> int:
    """The side with more facets, unless it is far the coarser. -1 if the pair does not suit."""
    p, boxes, planes, more, square = dimension(work), work.boxes, 0, 0, True
    for side in range(2):
        sets = both[side]
        start, stop = run(sets.plane_offsets, k)
        planes, more = planes + stop - start, stop - start - more
        vertices = vertices_of(sets, k)
        solid = dim_of(sets, k) == p
        if not solid or planes > MOST_PLANES or len(vertices) > len(work.points):
            return -1
        survey(boxes[side], vertices, sets.rounding, k, p)
        square = square and is_box(boxes[side], vertices, p)
    for c in range(p):
        one = _cut_error(width_of(boxes[0], c), magnitude_of(boxes[0], c))
        other = _cut_error(width_of(boxes[1], c), magnitude_of(boxes[1], c))
        rounding[c] = max(min(one, other), boxes[0, INHERITED, c], boxes[1, INHERITED, c])
    for piece in int(more > 0), int(more <= 0):
        if not square and not _is_coarser(boxes[piece], boxes[1 - piece], p):
            return piece
    return -1


@inlined
def _intersect(
    work: Workspace, both: tuple[Sets, Sets], planes: Any, k: int, rounding: Floats
) -> int:
    """A set that lies inside the other is `UNCLEAR` too, since the caller has it already."""
    piece = _choose_piece(work, both, k, rounding)
    if piece < 0:
        return UNCLEAR
    knife = both[1 - piece]
    own = rows_of(both[piece], k, planes[piece])
    if _holds(own, vertices_of(knife, k), dimension(work)):
        return UNCLEAR
    load_piece(work, both[piece], own, k, rounding)
    for row in rows_of(knife, k, planes[1 - piece]):
        status = cut(work, row, rounding)
        if status != DONE:
            return status
    return DONE if work.used[PLANES] > len(own) else UNCLEAR


@loop
def cut_pairs(
    work: Workspace,
    both: tuple[Sets, Sets],
    planes: tuple[Floats, Floats],
    rounding: Floats,
    start: int,
    out: Output,
    summaries: Ints,
) -> int:
    """Intersect pairs of `Sets` as hulls are written, and fill in the rounding that they inherit.

    Returns how many pairs there was room for. An empty result gets its dimension but no rows, and
    the summary of a pair that is not settled stays as it was.
    """
    clear(out.used, 3)
    for k in range(start, start + len(summaries)):
        status = _intersect(work, both, planes, k, rounding[k])
        if status == EMPTY:
            summaries[k - start, DIM] = -1
        elif status == DONE and write_piece(work, rounding, k, out, summaries[k - start]) == FULL:
            return k - start
    return len(summaries)
