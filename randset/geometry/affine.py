"""Translates, scaled copies and linear images."""

import numpy as np

from randset.geometry.batch import Batch, rounding_of
from randset.geometry.extents import widths_and_magnitudes
from randset.geometry.hulls import axis_noise, check_coordinates, derived_hulls
from randset.geometry.ragged import check_size, gather, offsets_of, owners
from randset.kernels.convex.support import carry_rounding
from randset.kernels.hulls.direct import move_sets
from randset.kernels.slack import allocate_box
from randset.tolerances import EPSILON, axis_tolerance
from randset.types import Bools, Floats, Ints

_WELL_CONDITIONED = 100.0  # so that the inverse's error stays within a plane's slack


def images(batch: Batch, matrices: Floats, count: int) -> Batch:
    """Each set under its own matrix, or under the only one."""
    batch = batch.pick(np.arange(count))
    check_size(8.0 * len(batch.vertices) * matrices.shape[1])
    points, sizes = _apply(matrices, batch.vertices, batch.offsets), np.abs(matrices)
    check_coordinates(points, batch.offsets, "the result")
    rounding, each = None, np.arange(count + 1)
    mixing = np.count_nonzero(matrices, axis=2) > 1
    if mixing.any() or batch.rounding is not None:
        added = EPSILON * _apply(sizes, widths_and_magnitudes(batch)[1], each)
        added = np.maximum(added, axis_noise(points, batch.offsets)) * mixing
        rounding = np.maximum(_apply(sizes, rounding_of(batch), each), added)
    conditions = np.full(len(matrices), np.inf)
    if matrices.shape[1] == batch.p > 2:  # The image's own units do not matter.
        largest = sizes.max(axis=2, keepdims=True)
        conditions = np.linalg.cond(matrices / np.where(largest > 0, largest, 1.0))
    keeps_faces = (conditions < _WELL_CONDITIONED) & (batch.dims == batch.p)
    if not keeps_faces.any():
        return derived_hulls(points, batch.offsets, rounding)

    # A solid set keeps its faces, and its normals go by the inverse transpose.
    p, facets, usable = batch.p, batch.facets, (conditions < _WELL_CONDITIONED)[:, None, None]
    largest = np.where(usable, largest, 1.0)
    inverses = np.linalg.inv(np.where(usable, matrices / largest, np.eye(p))).transpose(0, 2, 1)
    facets.planes[:, :p] = _apply(inverses / largest, facets.planes[:, :p], facets.offsets)
    facets.planes[:] /= np.linalg.norm(facets.planes[:, :p], axis=1, keepdims=True)
    mapped = Batch(points, batch.offsets, batch.dims, facets, rounding)
    intact = _move(mapped, np.ones(count), np.zeros((count, p))) | ~mixing.any(axis=1)
    return _rebuild(mapped, ~(keeps_faces & intact))


def _apply(matrices: Floats, rows: Floats, offsets: Ints) -> Floats:
    """Column by column, since BLAS would round a row differently in different batches."""
    chosen = np.zeros(1, np.int64) if len(matrices) == 1 else owners(offsets)
    result = np.zeros((len(rows), matrices.shape[1]))
    for axis in range(rows.shape[1]):
        result += matrices[chosen, :, axis] * rows[:, axis, None]
    return result


def similar_copies(batch: Batch, scales: Floats, shifts: Floats, count: int) -> Batch:
    """``scale * set + shift``, which has the set's dimension unless the scale is zero."""
    moved, factors, steps = batch.copies(count), np.empty(count), np.empty((count, batch.p))
    factors[:], steps[:] = scales, shifts
    scales, shifts, rounding = factors, steps, np.empty_like(steps)
    if carry_rounding(moved.hulls, scales, shifts, rounding) or moved.rounding is not None:
        moved.rounding = rounding
    if batch.p > 2:
        _move(moved, scales, shifts)
        return moved if np.count_nonzero(scales) == count else _rebuild(moved, scales == 0)
    counts = moved.counts
    points = moved.vertices * scales.repeat(counts)[:, None] + shifts.repeat(counts, axis=0)
    copies = derived_hulls(points, moved.offsets, moved.rounding)
    crushed = (copies.dims < moved.dims).nonzero()[0]
    if len(crushed) and len(crushed := crushed[scales[crushed] != 0]):
        placed = Batch(points, moved.offsets, moved.dims, None, moved.rounding).take(crushed)
        copies = copies.replace(crushed, _keep_dimension(placed, moved.take(crushed)))
    return copies


def _keep_dimension(placed: Batch, before: Batch) -> Batch:
    """Rings whose thickness is lost in their new coordinates' rounding, or nearly so.

    Each is seen from its own first vertex. One that is flat even then is rounded outward.
    """
    p, owner = placed.p, owners(placed.offsets)
    origins, (widths, magnitudes) = (
        placed.vertices[placed.offsets[:-1]],
        widths_and_magnitudes(placed),
    )
    local = placed.vertices - origins[owner]
    lost = derived_hulls(local, placed.offsets).dims < placed.dims
    steps = np.maximum(np.spacing(magnitudes), 8.0 * axis_tolerance(widths, 0.0, 0.0))
    heading = np.sign(
        before.vertices[before.offsets[1:] - 1] - before.vertices[before.offsets[:-1]]
    )
    moves = np.where(
        (placed.dims == 2)[:, None, None], np.eye(3, p), heading[:, None] * np.eye(3, 1)
    )
    points = local[:, None] + (moves * (steps * lost[:, None])[:, None])[owner]
    rings = derived_hulls(points.reshape(-1, p), offsets_of(3 * placed.counts))
    vertices = rings.vertices + origins[owners(rings.offsets)]
    return Batch(vertices, rings.offsets, rings.dims, None, placed.rounding)


def _move(batch: Batch, scales: Floats, shifts: Floats) -> Bools:
    """Scale and shift a batch that nothing else holds. Returns which sets are clearly thick."""
    thick, (vertices, offsets, rounding) = np.empty(len(batch), np.bool_), batch.hulls
    box = allocate_box(batch.p)
    move_sets(vertices, offsets, *batch.facets[:3], scales, shifts, rounding, thick, box)
    check_coordinates(vertices, offsets, "the result")
    return thick


def _rebuild(batch: Batch, blurred: Bools) -> Batch:
    chosen = np.flatnonzero(blurred)
    if not len(chosen):
        return batch
    rounding = None if batch.rounding is None else batch.rounding[chosen]
    again = derived_hulls(*gather(batch.vertices, batch.offsets, chosen), rounding)
    return batch.replace(chosen, again)
