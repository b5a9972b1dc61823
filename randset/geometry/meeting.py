"""Whether sets meet. Where one dwarfs the other, its planes decide and not its coarse vertices."""

from typing import Any

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.extents import axes_of, balls, bounds
from randset.geometry.halfspaces import intersections
from randset.geometry.ragged import check_size, counts_of, offsets_of
from randset.geometry.thin import guarded_rows
from randset.geometry.threads import in_chunks
from randset.geometry.workspaces import with_room
from randset.kernels.convex.centre_line import Blocks, fill_blocks
from randset.kernels.convex.meeting import allocate_meeting, meet_all_pairs
from randset.kernels.convex.simplex import Side, lay_out
from randset.kernels.convex.support import meet_by_planes
from randset.kernels.convex.touching import (
    MEETS,
    UNDECIDED,
    allocate_touching,
    touch_pairs,
)
from randset.kernels.packed import PACK, TAGS, allocate_packs
from randset.types import Bools, Floats, Ints

_GLANCE = 64  # sets, from which the common frame is chosen
_ALIKE = 8.0  # Axes whose typical widths are within this factor share a unit.
_BLOCK_PAIRS = 2**14
_POLES_FOR_A_VERTEX = 3


def meet(left: Batch, right: Batch, count: int) -> Bools:
    verdicts, p = np.empty(count, np.uint8), left.p

    def solve(start: int, stop: int) -> int:
        work = with_room(allocate_touching, left.most(start, stop) + right.most(start, stop), p)
        return touch_pairs(work, left.hulls, right.hulls, start, stop, verdicts, (0,) * p)

    if any(in_chunks(solve, count, 30 * p * (left.mean_count + right.mean_count))):
        pairs = np.flatnonzero(verdicts == UNDECIDED)
        verdicts[pairs] = _meet_lopsided(left, pairs % len(left), right, pairs % len(right))
    return verdicts.view(np.bool_)


def _meet_lopsided(left: Batch, lefts: Ints, right: Batch, rights: Ints) -> Any:
    verdicts = np.full(len(lefts), UNDECIDED, np.uint8)
    rows = guarded_rows(left), guarded_rows(right)

    def solve(start: int, stop: int) -> None:
        own, theirs, out = lefts[start:stop], rights[start:stop], verdicts[start:stop]
        meet_by_planes(*rows[1], theirs, left.hulls, own, out, np.empty(left.p))
        meet_by_planes(*rows[0], own, right.hulls, theirs, out, np.empty(left.p))

    in_chunks(solve, len(lefts), 2 * left.p * left.mean_count * right.mean_count)
    rest = np.flatnonzero(verdicts == UNDECIDED)
    for start in range(0, len(rest), _BLOCK_PAIRS):
        pairs = rest[start : start + _BLOCK_PAIRS]
        common = intersections(left.take(lefts[pairs]), right.take(rights[pairs]), len(pairs))
        verdicts[pairs] = common.dims >= 0
    return verdicts


def meeting_pairs(batch: Batch, tests: Batch) -> Bools:
    if len(batch) < len(tests):  # The kernel takes many sets at once, and one test.
        return meeting_pairs(tests, batch).T
    check_size(len(batch) * len(tests))
    p, verdicts = batch.p, np.empty((len(tests), len(batch)), np.uint8)
    widths = _typical_widths(batch, tests)
    shrink, most = 1.0 / widths.max(), tests.most(0, len(tests))
    if widths.max() > _ALIKE * widths.min():
        shrink, own, theirs = 1.0, batch.in_units(widths), tests.in_units(widths)
    else:
        own, theirs = batch, tests
    own_balls, test_side = balls(own), _side(tests, theirs, balls(theirs), -shrink, 0, len(tests))

    def solve(start: int, stop: int) -> None:
        work = allocate_meeting(p, stop - start, most + batch.most(start, stop))
        sets = _side(batch, own, own_balls, shrink, start, stop)
        meet_all_pairs(work, *sets, *test_side, verdicts, start, axes_of(batch))

    in_chunks(solve, len(batch), batch.mean_count * 15 * p * (1 + len(tests) / 120))
    if verdicts.max(initial=0) > MEETS:
        j, k = np.nonzero(verdicts == UNDECIDED)
        verdicts[j, k] = _meet_lopsided(batch, k, tests, j)
    return verdicts.view(np.bool_).T


def _typical_widths(batch: Batch, tests: Batch) -> Floats:
    """A power of two for each axis: the median over a few sets, or else over a few tests."""
    typical = np.zeros(batch.p)
    for sets in batch, tests:
        lower, upper = bounds(sets.run(0, min(len(sets), _GLANCE)))
        widths = np.sort(np.fmax(upper - lower, 0.0), axis=0)
        if len(widths):
            typical = np.where(typical > 0, typical, widths[len(widths) // 2])
        if typical.all():
            break
    return np.ldexp(1.0, np.frexp(np.where(typical > 0, typical, typical.max()))[1])


def _side(
    batch: Batch, framed: Batch, balls: Floats, shrink: float, start: int, stop: int
) -> tuple[Side, Blocks]:
    offsets = batch.offsets[start : stop + 1]
    vertices, ends = (
        framed.vertices[offsets[0] : offsets[-1]],
        offsets_of(-(-counts_of(offsets) // PACK)),
    )
    side = Side(
        (batch.vertices, offsets, batch.rounding_from(start)),
        offsets - offsets[0],
        balls[start:stop],
        allocate_packs(vertices.size // PACK + 2),
        allocate_packs(ends[-1] * batch.p),
        ends,
        np.zeros((stop - start, batch.p, 2)),
    )
    planes, plane_offsets = framed.rows[0], framed.rows[1][start : stop + 1]
    lay_out(side, vertices, planes, plane_offsets, shrink, axes_of(batch))
    blocks = _allocate_blocks(counts_of(offsets), counts_of(plane_offsets), batch.p)
    fill_blocks(blocks, side, planes, plane_offsets, shrink, axes_of(batch))
    return side, blocks


def _allocate_blocks(vertices: Ints, facets: Ints, p: int) -> Blocks:
    """Leaves out the sets that the simplex method does, and poles that would cost more than it."""
    vertices = vertices * (vertices <= TAGS)
    rows = np.zeros((-(-len(vertices) // PACK), PACK, 2), np.int64)
    each = rows.reshape(-1, 2)[: len(vertices)]
    each[:, 0], each[:, 1] = vertices, facets * (facets <= _POLES_FOR_A_VERTEX * vertices)
    offsets = offsets_of(rows.max(axis=1).ravel())
    return Blocks(allocate_packs(offsets[-1] * p), offsets, each)
