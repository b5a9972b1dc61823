"""Convex hulls and boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from randset.errors import LimitError, PrecisionError
from randset.geometry.arguments import check_coordinates
from randset.geometry.batch import Batch, Facets, concatenate
from randset.geometry.extents import balls, bounds
from randset.geometry.output import Piece, Results, build_sets
from randset.geometry.ragged import check_size, counts_of, gather, longest, offsets_of
from randset.geometry.rings import NoisyAxisError, rings
from randset.geometry.threads import in_chunks
from randset.geometry.workspaces import kept
from randset.kernels import status
from randset.kernels.hulls import triangles, workspace
from randset.kernels.hulls.batch import ROUTE, WIDE_ROUTE, allocate_output, hull_clouds
from randset.kernels.hulls.direct import keep_outer, write_boxes
from randset.kernels.slack import NO_ROUNDING, allocate_box
from randset.tolerances import (
    MAX_BUILT_DIMENSION,
    MAX_COORDINATE,
    MAX_FACETS,
    MAX_SCRATCH_BYTES,
    NOISE,
)
from randset.types import Floats, Ints

_FIRST_ROOM = 2048  # facets; the workspaces of this size are kept for the next call
_LARGE_CLOUD, _GLANCE = 8192, 1024  # points
_MOST_STRIDE = 64  # A glance at more points gives a larger ball.


def hulls(points: Floats, offsets: Ints, tolerance: Floats | None = None) -> Batch:
    """The hull of each run of given points, which were rounded by `tolerance`: (p,) or (K, p)."""
    rounding = None
    if tolerance is not None:
        rounding = np.broadcast_to(tolerance, (len(offsets) - 1, points.shape[1])).copy()
    try:
        return derived_hulls(points, offsets, rounding, NOISE)
    except NoisyAxisError:
        check_coordinates(points, offsets)
        noise = axis_noise(points, offsets)
        return derived_hulls(points, offsets, noise if rounding is None else noise + rounding)


def axis_noise(points: Floats, offsets: Ints) -> Floats:
    """The rounding of each axis whose whole extent is noise beside the cloud's size, and else 0."""
    lower, upper = bounds(Batch(points, offsets, offsets[1:], None))
    widths = np.nan_to_num(upper - lower)
    noise = NOISE * widths.max(axis=1, keepdims=True)
    return np.where((widths > 0) & (widths <= noise), noise / 2, 0.0)


def derived_hulls(
    points: Floats, offsets: Ints, rounding: Floats | None = None, noise: float = 0.0
) -> Batch:
    """The hulls of computed points, where an axis counts however narrow it is beside the others."""
    if points.shape[1] <= 2:
        return rings(points, offsets, rounding, noise)
    if points.shape[1] <= 4 and len(points) >= _LARGE_CLOUD:
        points, offsets = _hollowed(points, offsets)
    return hulls_with_routes(points, offsets, rounding, noise)[0]


def hulls_with_routes(
    points: Floats, offsets: Ints, rounding: Floats | None = None, noise: float = 0.0
) -> tuple[Batch, Ints]:
    """Hulls whose vertices keep the order of the input, and the attempt that settled each."""
    count, p = len(offsets) - 1, points.shape[1]
    if p != 3:
        _check_built(p)
        return _quickhulls(points, offsets, rounding, noise, np.arange(count))
    inputs, cost = (points, offsets, noise), 2000 + 10 * len(points) / (count or 1)
    batch = build_sets(
        triangles.hull_triangles, triangles.allocate, inputs, (count, p), rounding, cost
    )
    routes = np.zeros(count, np.int64)
    if batch.least_dim > 0 or not len(rest := np.flatnonzero(batch.dims == 0)):
        return batch, routes
    if len(rest) < count:
        check_coordinates(points, offsets)
        points, offsets = gather(points, offsets, rest)
        rounding = None if rounding is None else rounding[rest]
    others, routes[rest] = _quickhulls(points, offsets, rounding, noise, rest)
    return batch.replace(rest, others), routes


def _quickhulls(
    points: Floats, offsets: Ints, rounding: Floats | None, noise: float, places: Ints
) -> tuple[Batch, Ints]:
    batch, routes = _polytopes(points, offsets, rounding, noise, places, False)
    if batch.least_dim <= 0 and len(unsettled := np.flatnonzero(routes == WIDE_ROUTE)):
        given = None if rounding is None else rounding[unsettled]
        clouds = gather(points, offsets, unsettled)
        again, _ = _polytopes(*clouds, given, 0.0, places[unsettled], True)
        order = np.arange(len(batch))
        order[unsettled] = len(batch) + np.arange(len(again))
        batch = concatenate([batch, again], ordered=False).take(order, ordered=False)
    return batch, routes


def hulls_in_floats(points: Floats, offsets: Ints, rounding: Floats | None) -> Batch:
    """A hull that only wider arithmetic could settle is left with no rows, and with dimension 0."""
    return _polytopes(points, offsets, rounding, 0.0, np.arange(len(offsets) - 1), False)[0]


def empties(count: int, p: int) -> Batch:
    return derived_hulls(np.empty((0, p)), np.zeros(count + 1, np.int64))


def merge(parts: Sequence[tuple[Ints, Batch]], count: int, p: int) -> Batch:
    """Each part's sets at its places, which rise. A later part wins, and the rest are empty."""
    if parts and len(parts[-1][0]) == count:
        return parts[-1][1]
    order, used = np.zeros(count, np.int64), 1
    for places, batch in parts:
        order[places] = used + np.arange(len(batch))
        used += len(batch)
    return concatenate([empties(1, p), *(batch for _, batch in parts)]).take(order)


def _check_built(p: int) -> None:
    if p > MAX_BUILT_DIMENSION:
        raise LimitError(
            f"vertices and facets are found in at most {MAX_BUILT_DIMENSION} dimensions, not {p}"
        )


def _from(rounding: Floats | None, start: int) -> Floats:
    return NO_ROUNDING if rounding is None else rounding[start:]


def boxes(lower: Floats, upper: Floats, rounding: Floats | None = None) -> Batch:
    count, p = lower.shape
    _check_built(p)
    dims = (upper > lower).sum(axis=1)
    offsets, member_offsets = offsets_of(1 << dims), offsets_of(dims << dims)
    check_size(12 * p * offsets[-1])
    vertices, planes = np.empty((offsets[-1], p)), np.empty((2 * p * count, p + 2))
    sizes, members = np.empty(len(planes), np.int32), np.empty(member_offsets[-1], np.int32)

    def write(start: int, stop: int) -> None:
        write_boxes(
            lower[start:stop],
            upper[start:stop],
            _from(rounding, start),
            vertices[offsets[start] :],
            planes[2 * p * start :],
            sizes[2 * p * start :],
            members[member_offsets[start] :],
            allocate_box(p),
        )

    in_chunks(write, count, 10 * p * 2**p)
    facets = Facets(planes, 2 * p * np.arange(count + 1), sizes, members, member_offsets)
    return Batch(vertices, offsets, dims, facets, rounding)


def _hollowed(points: Floats, offsets: Ints) -> tuple[Floats, Ints]:
    """Large clouds without the points in a ball that fits inside the hull of a few of them."""
    counts, p = counts_of(offsets), points.shape[1]
    large = np.flatnonzero(counts >= _LARGE_CLOUD)
    if not len(large):
        return points, offsets
    strides = np.minimum(counts[large] // _GLANCE, _MOST_STRIDE)
    glances = [
        points[offsets[k] : offsets[k + 1] : stride]
        for k, stride in zip(large.tolist(), strides.tolist(), strict=True)
    ]
    few = np.concatenate(glances)
    if not np.abs(few).max() <= MAX_COORDINATE:
        check_coordinates(points, offsets)
    inner = np.zeros((len(counts), p + 3))
    inner[large] = balls(derived_hulls(few, offsets_of(np.array(list(map(len, glances))))))
    inner[:, p] = np.maximum(0.99 * inner[:, p] - inner[:, -1], 0.0)
    outer, ends = np.empty_like(points), np.zeros_like(offsets)
    keep_outer(points, offsets, inner, outer, ends, (0,) * p)
    return outer[: ends[-1]], ends


def _buffers(p: int, points: int, room: int, wide: bool) -> tuple[Any, Any]:
    work = workspace.allocate(
        p, max(points, _FIRST_ROOM), room, np.complex128 if wide else np.float64
    )
    return work, allocate_output(p, max(room, 8 * _FIRST_ROOM))


def _polytopes(
    points: Floats, offsets: Ints, rounding: Floats | None, noise: float, places: Ints, wide: bool
) -> tuple[Batch, Ints]:
    """`places` are those of the sets in the user's batch."""
    count, p = len(offsets) - 1, points.shape[1]
    results = Results(count)
    needed = [_FIRST_ROOM, 0]  # The room that sets of so many points have needed.

    def build(start: int, stop: int) -> list[Piece]:
        size = longest(offsets[start : stop + 1])
        pieces, room = [], needed[0] if 2 * size >= needed[1] else _FIRST_ROOM
        if size <= room == _FIRST_ROOM and not wide:
            work, out = kept(_buffers, p, room, room, wide)
        else:
            work, out = _buffers(p, size, room, wide)
        while True:
            done, outcome = hull_clouds(
                points,
                offsets[start : stop + 1],
                _from(rounding, start),
                noise,
                work,
                out,
                results.summaries[start:stop],
                wide,
            )
            pieces.append(results.piece(out))
            start += done
            if outcome == status.DONE:
                return pieces
            if outcome == status.NOISY:
                raise NoisyAxisError
            pool = workspace.Workspace._make(work).pool
            if outcome != status.FULL or 4 * pool.nbytes > MAX_SCRATCH_BYTES:
                check_coordinates(points, offsets)
                raise _refusal(outcome, places[start])
            if not done:
                needed[:] = room, _ = 4 * room, size
                work, out = _buffers(p, size, room, wide)

    mean = len(points) / (count or 1)
    cost = 500 + 30 * mean * max(1.0, min(mean / p - 1, 5.0)) ** max(p - 2, 1)
    return results.batch(in_chunks(build, count, cost), rounding), results.summaries[:, ROUTE]


def _refusal(outcome: int, index: int) -> ValueError:
    if outcome == status.UNCLEAR:
        return PrecisionError(f"rounding leaves the facets of set {index} in doubt")
    return LimitError(
        f"the hull of set {index} is past the limit of {MAX_FACETS:,} facets, or as costly: "
        "use fewer points or fewer dimensions, or else estimate_volume"
    )
