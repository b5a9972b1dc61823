"""Nearest points and Euclidean distances: in floats, and in wide precision where those doubt."""

from collections.abc import Callable
from typing import Any

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.extents import axes_of, bounds
from randset.geometry.halfspaces import intersections
from randset.geometry.hulls import boxes
from randset.geometry.ragged import window
from randset.geometry.threads import MOST_WORK, in_chunks
from randset.geometry.workspaces import kept
from randset.kernels.convex import proximity
from randset.kernels.convex.wolfe import allocate_corral
from randset.tolerances import EPSILON, ILL_SCALED
from randset.types import Bools, Floats

_Attempt = Callable[[Batch, Batch, int, bool], tuple[Floats, Bools]]


def nearest(batch: Batch, queries: Floats, count: int) -> Floats:
    points, doubtful = _nearest(batch, queries, count, False)
    if np.count_nonzero(doubtful):
        _retry(_nearest_to_sets, batch, Batch.of_points(queries), points, doubtful)
    return points


def _nearest_to_sets(sets: Batch, points: Batch, count: int, wide: bool) -> tuple[Floats, Bools]:
    return _nearest(sets, points.vertices, count, wide)


def distances(left: Batch, right: Batch, count: int) -> Floats:
    return _retry(_distances, left, right, *_distances(left, right, count, False))


def hausdorff(left: Batch, right: Batch, count: int) -> Floats:
    lengths, doubtful = _hausdorff(left, right, count, False)
    if len(places := doubtful.nonzero()[0]):
        lengths[places] = _hausdorff(left.pick(places), right.pick(places), len(places), True)[0]
    return lengths


def _retry(attempt: _Attempt, left: Batch, right: Batch, values: Floats, doubtful: Bools) -> Floats:
    places = doubtful.nonzero()[0]
    while len(places):
        chosen = np.flatnonzero(doubtful)
        left, right = left.pick(chosen), right.pick(chosen)
        values[places], doubtful = attempt(left, right, len(places), True)
        if doubtful.any():
            left, right, smaller = _cut_down(left, right)
            doubtful &= smaller
        places = places[doubtful]
    return values


def _cut_down(left: Batch, right: Batch) -> tuple[Batch, Batch, Bools]:
    """Each set's part that is near the other, for sets too huge even for wide precision.

    Also returns which pairs that makes much smaller.
    """
    count, corners = len(left), np.array([bounds(left), bounds(right)])
    extent = (corners.max(axis=(0, 1)) - corners.min(axis=(0, 1))).max(axis=1)
    reach = 2 * _distances(left, right, count, True)[0] + ILL_SCALED * EPSILON**2 * extent
    lower, upper = corners[::-1, 0] - reach[:, None], corners[::-1, 1] + reach[:, None]
    smaller = (ILL_SCALED * (upper - lower) < corners[:, 1] - corners[:, 0]).any(axis=2)
    parts = []
    for side, batch in enumerate([left, right]):
        if len(k := np.flatnonzero(smaller[side])):
            near = intersections(batch.take(k), boxes(lower[side, k], upper[side, k]), len(k))
            batch = batch.replace(k, near)
        parts.append(batch)
    return parts[0], parts[1], smaller.any(axis=0)


def _cost(batch: Batch, wide: bool) -> float:
    p = batch.p
    return batch.mean_count * (10 if p <= 2 else 15 * p) * (10 if wide else 1)


def _work(batch: Batch, wide: bool) -> tuple[Any, Any]:
    """A corral, and the axes to compile for. One wide version serves every dimension."""
    corral = kept(allocate_corral, batch.p, np.complex128 if wide else np.float64)
    return corral, () if wide else axes_of(batch)


def _runs(batch: Batch, start: int, stop: int) -> tuple[Any, Any]:
    return batch.vertices, window(batch.offsets, start, stop)


def _nearest(batch: Batch, queries: Floats, count: int, wide: bool) -> tuple[Floats, Bools]:
    points, doubtful = np.empty((count, batch.p)), np.zeros(count, np.bool_)

    def solve(start: int, stop: int) -> None:
        corral, axes = _work(batch, wide)
        targets = queries if len(queries) == 1 else queries[start:stop]
        own = points[start:stop], doubtful[start:stop]
        proximity.nearest_points(corral, *_runs(batch, start, stop), targets, *own, axes)

    in_chunks(solve, count, _cost(batch, wide))
    return points, doubtful


def _distances(left: Batch, right: Batch, count: int, wide: bool) -> tuple[Floats, Bools]:
    lengths, doubtful = np.empty(count), np.zeros(count, np.bool_)

    def solve(start: int, stop: int) -> None:
        corral, axes = _work(left, wide)
        pair = *_runs(left, start, stop), *_runs(right, start, stop)
        proximity.set_distances(corral, *pair, lengths[start:stop], doubtful[start:stop], axes)

    in_chunks(solve, count, 2 * (_cost(left, wide) + _cost(right, wide)))
    return lengths, doubtful


def _hausdorff(
    left: Batch, right: Batch, count: int, wide: bool, both_ways: bool = True
) -> tuple[Floats, Bools]:
    lengths, doubtful = np.empty(count), np.zeros(count, np.bool_)
    most = MOST_WORK / 50 if both_ways else np.inf

    def solve(start: int, stop: int) -> None:
        corral, axes = _work(left, wide)
        pair = *_runs(left, start, stop), *_runs(right, start, stop)
        squares = np.empty(left.most(start, stop) + right.most(start, stop))
        own = lengths[start:stop], doubtful[start:stop], squares
        proximity.hausdorff_distances(corral, *pair, *own, axes, most, both_ways)

    in_chunks(solve, count, _cost(left, wide) * (2 if left.p == 2 else right.mean_count))
    for k in np.isnan(lengths).nonzero()[0]:  # A large pair goes a vertex at a time.
        pair, lengths[k] = (left.pick(np.array([k])), right.pick(np.array([k]))), 0.0
        for one, other in pair, pair[::-1]:
            points = Batch.of_points(other.vertices)
            found, unsure = _hausdorff(one, points, len(points), wide, both_ways=False)
            lengths[k] = max(lengths[k], found.max())
            doubtful[k] |= unsure[found.argmax()]
    return lengths, doubtful
