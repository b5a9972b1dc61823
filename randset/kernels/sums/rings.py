"""Minkowski sums in the plane: both rings' edges, walked in order of angle."""

from randset.kernels.compiler import inlined, loop
from randset.kernels.hulls.polygons import Table, Workspace, lowest, write_ring
from randset.kernels.runs import Hulls, run_of
from randset.kernels.status import DONE, FULL
from randset.types import Floats


@inlined
def _merge_edges(a: Floats, b: Floats, out: Floats) -> None:
    n, m, i, j = len(a), len(b), lowest(a), lowest(b)
    for row in range(len(out)):
        out[row, 0], out[row, 1] = a[i, 0] + b[j, 0], a[i, 1] + b[j, 1]
        i1, j1 = i + 1 if i + 1 < len(a) else 0, j + 1 if j + 1 < len(b) else 0
        ux, uy = a[i1, 0] - a[i, 0], a[i1, 1] - a[i, 1]
        vx, vy = b[j1, 0] - b[j, 0], b[j1, 1] - b[j, 1]
        u_out = (ux > 0.0) | ((ux == 0.0) & (uy > 0.0))
        v_out = (vx > 0.0) | ((vx == 0.0) & (vy > 0.0))
        turn = ux * vy - uy * vx
        first = turn >= 0.0 if u_out == v_out else u_out
        advance = (m == 0) | ((n > 0) & first)
        i, j = i1 if advance else i, j if advance else j1
        n, m = n - advance, m - (not advance)


@loop
def add_rings(
    left: Hulls, right: Hulls, start: int, stop: int, work: Workspace, table: Table
) -> tuple[int, int]:
    used, points = 0, work[1]
    for k in range(start, stop):
        a, b = run_of(left, k), run_of(right, k)
        count = len(a) + len(b) if len(a) and len(b) else 0
        if count > len(points):
            return k, FULL
        _merge_edges(a, b, points[:count])
        used = write_ring(points[:count], True, 0.0, k, used, work, table)
        if used < 0:
            return k, -used
    return stop, DONE
