"""Two tests along the line between the middles of two sets, for `PACK` sets at once.

The sets are apart if their shadows on the line are. They meet if their chords on it overlap. The
numbers are in single precision, and each lane of a pack belongs to one set of a block.
"""

from typing import Any, NamedTuple

from randset.kernels.compiler import inlined, loop
from randset.kernels.convex.simplex import BLUR, Side
from randset.kernels.forms.lanes import larger_pack
from randset.kernels.intrinsics import unsigned, width
from randset.kernels.packed import PACK, fetch, over, put, times, times_plus
from randset.kernels.vectors import dot
from randset.types import Axes, Floats, Ints

_ASPECT = 1e3  # of a set whose chords single precision can find, to within this many `BLUR`s
_WORTH_A_BLOCK = 3  # sets


class Blocks(NamedTuple):
    """For each block, a run of vertices and then one of the facets' poles, padded with zeros."""

    packs: Any  # one for each coordinate of each row
    offsets: Ints
    rows: Ints  # for each set, how many vertices and how many poles it has room for


@inlined
def place(row: int, c: int, lane: int, p: int) -> Any:
    return unsigned((row * p + c) * PACK + lane)


@loop
def fill_blocks(
    blocks: Blocks, side: Side, planes: Floats, plane_offsets: Ints, shrink: float, axes: Axes
) -> None:
    """The side has been laid out, from these planes and with this factor."""
    p = width(axes, 0)
    for k in range(len(side.balls)):
        ball, lane = side.balls[k], k % PACK
        vertices, poles = blocks.offsets[k // PACK * 2], blocks.offsets[k // PACK * 2 + 1]
        for i in range(blocks.rows[k, 0]):
            for c in range(p):
                value = side.rows[(side.offsets[k] + i) * p + c]
                blocks.packs[place(vertices + i, c, lane, p)] = value
        for i in range(blocks.rows[k, 1] if _ASPECT * ball[p] > ball[p + 1] else 0):
            plane = planes[plane_offsets[k] + i]
            depth = (plane[p] - plane[p + 1]) * abs(shrink) - dot(plane, ball, p)
            nearness = (1.0 if shrink > 0.0 else -1.0) / depth
            for c in range(p):
                blocks.packs[place(poles + i, c, lane, p)] = plane[c] * nearness


@inlined
def _column(packs: Any, row: int, c: int, lane: int, p: int) -> Any:
    """Each set's own number, or with a `lane` that set's number for all."""
    if lane < 0:
        return fetch(packs, place(row, c, 0, p))
    return times(packs[place(row, c, lane, p)], 1.0)


@inlined
def _highest(steps: Any, packs: Any, first: int, rows: int, lane: int, p: int) -> Any:
    """The largest product of each step with a row, or 0."""
    best = times(0.0, 0.0)
    for row in range(first, first + rows):
        height = times(_column(packs, row, 0, lane, p), fetch(steps, 0))
        for c in range(1, p):
            height = times_plus(_column(packs, row, c, lane, p), fetch(steps, c * PACK), height)
        best = larger_pack(best, height)
    return best


@inlined
def _measure(steps: Any, block: int, own: Blocks, tests: Blocks, j: int, out: Any, p: int) -> None:
    """Two packs, which are positive where the sets are clearly apart, and where they clearly meet.

    `steps` has a pack for each coordinate, and then one of slacks.
    """
    gap, chords = times(0.0, 0.0), times(-1.0, 1.0 + _ASPECT * BLUR)
    for c in range(p):
        step = fetch(steps, c * PACK)
        size = larger_pack(step, times(step, -1.0))
        gap = times_plus(size, times_plus(fetch(steps, p * PACK), -1.0, size), gap)
    for side in range(4):
        part, at = side & 1, (j // PACK if side & 2 else block) * 2 + (side & 1)
        if side & 2:
            reach = _highest(
                steps, tests.packs, tests.offsets[at], tests.rows[j, part], j % PACK, p
            )
        else:
            rows = own.offsets[at + 1] - own.offsets[at]
            reach = _highest(steps, own.packs, own.offsets[at], rows, -1, p)
        if part:  # A set goes 1 / gauge of the way, or none of it if it has no poles.
            chords = times_plus(over(reach, times_plus(reach, reach, 1e-30)), 1.0, chords)
        else:
            gap = times_plus(reach, -1.0, gap)
    put(out, 0, gap)
    put(out, PACK, chords)


@inlined
def settle(
    steps: Any, found: Any, waiting: Ints, own: Blocks, tests: Blocks, j: int, out: Any, p: int
) -> int:
    """Drop the waiting sets that are decided against test `j`, and return how many are left."""
    left, measured = 0, -1
    for i in range(len(waiting)):
        k, ahead = unsigned(waiting[i]), i + _WORTH_A_BLOCK - 1
        block, lane = k // PACK, unsigned(k % PACK)
        if block != measured and ahead < len(waiting) and waiting[ahead] // PACK == block:
            _measure(steps[place(block, 0, 0, p + 1) :], block, own, tests, j, found, p)
            measured = block
        apart, meets = found[lane] > 0.0, found[PACK + lane] > 0.0
        out[k], waiting[left] = meets, k
        left = unsigned(left + (not ((apart | meets) & (block == measured))))
    return left
