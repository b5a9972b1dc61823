"""Nearest points, distances, and whether sets meet."""

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.extents import axes_of, balls, slacks
from randset.geometry.ragged import check_size, counts_of, offsets_of, window
from randset.geometry.threads import in_chunks
from randset.kernels.convex import proximity
from randset.kernels.convex.meeting import allocate_meeting, meet_all_pairs
from randset.kernels.convex.simplex import Side, lay_out
from randset.kernels.convex.wolfe import Corral, allocate_corral
from randset.kernels.packed import PACK, allocate_packs
from randset.tolerances import NEGLIGIBLE
from randset.types import Bools, Floats, Ints


def _cost(batch: Batch) -> float:
    return batch.mean_count * (10 if batch.p <= 2 else 15 * batch.p)


def nearest(batch: Batch, queries: Floats, count: int) -> Floats:
    points = np.empty((count, batch.p))

    def solve(start: int, stop: int) -> None:
        proximity.nearest_points(
            allocate_corral(batch.p),
            batch.vertices,
            window(batch.offsets, start, stop),
            queries if len(queries) == 1 else queries[start:stop],
            points[start:stop],
            axes_of(batch),
        )

    in_chunks(solve, count, _cost(batch))
    return points


def _pair(
    left: Batch, right: Batch, start: int, stop: int
) -> tuple[Corral, Floats, Ints, Floats, Ints]:
    return (
        allocate_corral(left.p),
        left.vertices,
        window(left.offsets, start, stop),
        right.vertices,
        window(right.offsets, start, stop),
    )


def hausdorff(left: Batch, right: Batch, count: int) -> Floats:
    lengths = np.empty(count)

    def solve(start: int, stop: int) -> None:
        pair = _pair(left, right, start, stop)
        proximity.hausdorff_distances(*pair, lengths[start:stop], axes_of(left))

    in_chunks(solve, count, _cost(left) * right.mean_count)
    return lengths


def distances(left: Batch, right: Batch, count: int, limits: Floats | None = None) -> Floats:
    lengths, known = np.empty(count), np.empty(0) if limits is None else limits

    def solve(start: int, stop: int) -> None:
        pair = _pair(left, right, start, stop)
        proximity.set_distances(*pair, known[start:stop], lengths[start:stop], axes_of(left))

    in_chunks(solve, count, 2 * (_cost(left) + _cost(right)))
    return lengths


def nearly_meet(left: Batch, right: Batch, count: int) -> Bools:
    """Whether the distance is within the two sets' slacks."""
    limits = slacks(left) + slacks(right)
    return distances(left, right, count, limits) <= limits


def nearly_meeting_pairs(batch: Batch, tests: Batch) -> Bools:
    if len(batch) < len(tests):  # The kernel takes many sets at once, and one test.
        return nearly_meeting_pairs(tests, batch).T
    check_size(len(batch) * len(tests))
    meets = np.empty((len(tests), len(batch)), np.bool_)
    own_balls, test_balls = balls(batch), balls(tests)
    shrink = 1.0 / max(each[:, -2].max(initial=NEGLIGIBLE) for each in (own_balls, test_balls))
    side = _side(tests, test_balls, -shrink, 0, len(tests))

    def solve(start: int, stop: int) -> None:
        work, sets = (
            allocate_meeting(batch.p, stop - start),
            _side(batch, own_balls, shrink, start, stop),
        )
        meet_all_pairs(work, sets, side, shrink, meets, start, axes_of(batch))

    in_chunks(solve, len(batch), _cost(batch) * (1 + len(tests) / 120))
    return meets.T


def _side(batch: Batch, balls: Floats, shrink: float, start: int, stop: int) -> Side:
    offsets = batch.offsets[start : stop + 1]
    vertices, ends = (
        batch.vertices[offsets[0] : offsets[-1]],
        offsets_of(-(-counts_of(offsets) // PACK)),
    )
    rows, packs = allocate_packs(vertices.size // PACK + 2), allocate_packs(ends[-1] * batch.p)
    side = Side(
        vertices,
        offsets - offsets[0],
        balls[start:stop],
        rows,
        packs,
        ends,
        np.zeros((stop - start, batch.p, 2)),
    )
    lay_out(side, batch.rows[0], batch.rows[1][start:], shrink, axes_of(batch))
    return side
