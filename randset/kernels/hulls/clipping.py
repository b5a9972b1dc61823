"""Intersections in the plane: the smaller ring, cut by each side of the larger in turn."""

from randset.kernels.compiler import inlined, loop
from randset.kernels.vectors import extent, run, tolerance
from randset.types import Floats, Ints


@inlined
def _cut(ring: Floats, plane: Floats, slack: float, out: Floats) -> int:
    """A vertex within `slack` of the line is on it, so touching sets keep what they share."""
    nx, ny, limit, count = plane[0], plane[1], plane[2], 0
    ax, ay = ring[-1, 0], ring[-1, 1]
    before = nx * ax + ny * ay - limit
    for i in range(len(ring)):
        bx, by = ring[i, 0], ring[i, 1]
        beyond = nx * bx + ny * by - limit
        if (min(before, beyond) < -slack) & (max(before, beyond) > slack):
            share = before / (before - beyond)
            x, y = ax + share * (bx - ax), ay + share * (by - ay)
            miss = nx * x + ny * y - limit
            out[count, 0], out[count, 1] = x - miss * nx, y - miss * ny
            count += 1
        out[count, 0], out[count, 1] = bx, by
        count += beyond <= slack
        ax, ay, before = bx, by, beyond
    return count


@loop
def clip_rings(
    left: tuple[Floats, Ints, Floats, Ints],
    right: tuple[Floats, Ints, Floats, Ints],
    out: Floats,
    counts: Ints,
    scratch: Floats,
) -> int:
    """Each side is its vertices and its planes, with their offsets. Returns the rows written."""
    used = 0
    for k in range(len(counts)):
        (a0, a1), (b0, b1) = run(left[1], k), run(right[1], k)
        own, theirs = extent(left[0][a0:a1], 2), extent(right[0][b0:b1], 2)
        ring, planes, (first, last) = left[0][a0:a1], right[2], run(right[3], k)
        if own[0] > theirs[0]:
            ring, planes, (first, last), own = right[0][b0:b1], left[2], run(left[3], k), theirs
        slack = 2.0 * tolerance(own[0], own[1])
        for row in range(first, last):
            if len(ring):
                count = _cut(ring, planes[row], slack + planes[row, 3], scratch[row & 1])
                ring = scratch[row & 1, :count]
        for i in range(len(ring)):
            out[used + i, 0], out[used + i, 1] = ring[i, 0], ring[i, 1]
        counts[k] = len(ring)
        used += len(ring)
    return used
