"""Intersections in the plane: one ring, cut by the other's box and then by its slanted edges."""

from randset.kernels.compiler import inlined, loop
from randset.kernels.hulls.polygons import Table, Workspace, write_ring
from randset.kernels.runs import Hulls, run_of
from randset.kernels.slack import (
    HIGH,
    INHERITED,
    LOW,
    TOLERANCE,
    is_box,
    side_tolerance,
    survey,
    width_of,
)
from randset.kernels.status import DONE, FULL
from randset.types import Floats

FEW_SIDES = 256  # Clipping costs the product of two polygons' sides.


@inlined
def _cut(
    ring: Floats, x0: float, y0: float, nx: float, ny: float, slack: float, out: Floats
) -> int:
    """A vertex within `slack` of the line is on it, so touching sets keep what they share."""
    ax, ay, count = ring[-1, 0], ring[-1, 1], 0
    before = nx * (ax - x0) + ny * (ay - y0)
    for i in range(len(ring)):
        bx, by = ring[i, 0], ring[i, 1]
        beyond = nx * (bx - x0) + ny * (by - y0)
        # An end on the line stands for the crossing, unless the edge runs almost along the line.
        inner, outer = min(before, beyond), max(before, beyond)
        if (outer > slack) & (inner < -min(slack, 1e-5 * outer)):
            # From the nearer end, which keeps the digits of a huge ring.
            nearer = abs(before) < abs(beyond)
            share = (before if nearer else beyond) / (before - beyond)
            x = (ax if nearer else bx) + share * (bx - ax)
            y = (ay if nearer else by) + share * (by - ay)
            out[count, 0], out[count, 1] = x if ny else x0, y if nx else y0
            count += 1
        out[count, 0], out[count, 1] = bx, by
        count += beyond <= slack
        ax, ay, before = bx, by, beyond
    return count


@inlined
def _fullness(ring: Floats, box: Floats) -> float:
    """The share of its box that a ring fills. A flat ring comes below any other."""
    if len(ring) < 3:
        return len(ring) - 3.0
    area = 0.0
    for i in range(2, len(ring)):
        ux, uy = ring[i - 1, 0] - ring[0, 0], ring[i - 1, 1] - ring[0, 1]
        area += ux * (ring[i, 1] - ring[0, 1]) - uy * (ring[i, 0] - ring[0, 0])
    return float(area / (2.0 * width_of(box, 0) * width_of(box, 1)))


@inlined
def _clip(
    ring: Floats, knife: Floats, box: Floats, shared: Floats, rows: Floats
) -> tuple[int, int]:
    """Cuts go to each half of `rows` in turn. Returns where the last begins, and its length."""
    at, count, half = 0, len(ring), len(rows) // 2
    for side in range(4):
        c, sign = side & 1, 1.0 if side & 2 else -1.0
        end = box[HIGH if side & 2 else LOW, c]
        slack = 2.0 * (side_tolerance(box, c, end) + shared[c])
        if count:
            at = half - at
            count = _cut(ring, end, end, sign * (1 - c), sign * c, slack, rows[at:])
            ring = rows[at : at + count]
    for i in range(len(knife)):
        x0, y0 = knife[i - 1, 0], knife[i - 1, 1]
        nx, ny = knife[i, 1] - y0, x0 - knife[i, 0]
        if nx and ny and count:
            slack = abs(nx) * (box[TOLERANCE, 0] + shared[0])
            slack += abs(ny) * (box[TOLERANCE, 1] + shared[1])
            at = half - at
            count = _cut(ring, x0, y0, nx, ny, 2.0 * slack, rows[at:])
            ring = rows[at : at + count]
    return at, count


@loop
def clip_rings(
    left: Hulls, right: Hulls, start: int, stop: int, work: Workspace, table: Table
) -> tuple[int, int]:
    """Also fills in the rounding that each intersection inherits."""
    used, points, scratch, rounding = 0, work[1], work[2], table[0]
    for k in range(start, stop):
        ring, knife, own, box = run_of(left, k), run_of(right, k), scratch[:4], scratch[4:8]
        if 4 * (len(ring) + len(knife) + 8) > len(points):
            return k, FULL
        survey(own, ring, left[2], k, 2)
        survey(box, knife, right[2], k, 2)
        # The edges of a thin ring are nearly parallel, so it makes the worse knife.
        swap = _fullness(knife, box) < _fullness(ring, own)
        if max(len(ring), len(knife)) > FEW_SIDES and len(ring) and len(knife):
            swap = len(knife) > len(ring)
        if swap:
            ring, knife, own, box = knife, ring, box, own
        square = is_box(own, ring, 2) and is_box(box, knife, 2)
        for c in range(2):
            least = min(own[TOLERANCE, c], box[TOLERANCE, c])
            if square:
                low, high = max(own[LOW, c], box[LOW, c]), min(own[HIGH, c], box[HIGH, c])
                least = min(least, side_tolerance(own, c, min(abs(low), abs(high))))
                least *= high - low <= least  # The sides of boxes stay exact unless they touch.
            rounding[k, c] = max(least / 2.0, own[INHERITED, c], box[INHERITED, c])
        at, count = _clip(ring, knife, box, rounding[k], points)
        used = write_ring(points[at : at + count], True, 0.0, k, used, work, table)
        if used < 0:
            return k, -used
    return stop, DONE
