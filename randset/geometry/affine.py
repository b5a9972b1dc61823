"""Translates, scaled copies and linear images."""

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.hulls import check_coordinates, hulls
from randset.geometry.ragged import gather, owners
from randset.kernels.hulls.direct import move_sets
from randset.types import Bools, Floats, Ints

_WELL_CONDITIONED = 100.0  # so that the inverse's error stays within a plane's slack


def images(batch: Batch, matrices: Floats, count: int) -> Batch:
    """Each set under its own matrix, or under the only one."""
    batch = batch.pick(np.arange(count))
    points = _apply(matrices, batch.vertices, batch.offsets)
    square = matrices.shape[1] == batch.p > 2
    conditions = np.linalg.cond(matrices) if square else np.full(len(matrices), np.inf)
    keeps_faces = (conditions < _WELL_CONDITIONED) & (batch.dims == batch.p)
    if not keeps_faces.any():
        return hulls(points, batch.offsets)

    # A solid set keeps its faces, and its normals go by the inverse transpose.
    p, facets = batch.p, batch.facets
    usable = np.where((conditions < _WELL_CONDITIONED)[:, None, None], matrices, np.eye(p))
    inverses = np.linalg.inv(usable).transpose(0, 2, 1)
    facets.planes[:, :p] = _apply(inverses, facets.planes[:, :p], facets.offsets)
    facets.planes[:] /= np.linalg.norm(facets.planes[:, :p], axis=1, keepdims=True)
    mapped = Batch(points, batch.offsets, batch.dims, facets)
    return _rebuild(mapped, ~(keeps_faces & _move(mapped, np.ones(1), np.zeros(1))))


def _apply(matrices: Floats, rows: Floats, offsets: Ints) -> Floats:
    """Column by column, since BLAS would round a row differently in different batches."""
    chosen = np.zeros(1, np.int64) if len(matrices) == 1 else owners(offsets)
    result = np.zeros((len(rows), matrices.shape[1]))
    for axis in range(rows.shape[1]):
        result += matrices[chosen, :, axis] * rows[:, axis, None]
    return result


def similar_copies(batch: Batch, scales: Floats, shifts: Floats, count: int) -> Batch:
    """``scale * set + shift``, which keeps a set's facets unless rounding blurs them."""
    moved = batch.pick(np.arange(count))
    if batch.p > 2:
        return _rebuild(moved, ~_move(moved, scales, shifts))
    scales, shifts = np.broadcast_to(scales, count), np.broadcast_to(shifts, (count, batch.p))
    counts = moved.counts
    points = moved.vertices * scales.repeat(counts)[:, None] + shifts.repeat(counts, axis=0)
    return hulls(points, moved.offsets)


def _move(batch: Batch, scales: Floats, shifts: Floats) -> Bools:
    """Scale and shift a batch that nothing else holds. Returns which sets are intact."""
    count, facets = len(batch), batch.facets
    scales = np.broadcast_to(scales, count).copy()
    shifts = np.broadcast_to(shifts, (count, batch.p)).copy()
    intact = np.empty(count, np.bool_)
    move_sets(batch.vertices, batch.offsets, *facets[:3], scales, shifts, intact)
    check_coordinates(batch.vertices, batch.offsets, "the result")
    return intact


def _rebuild(batch: Batch, blurred: Bools) -> Batch:
    chosen = np.flatnonzero(blurred)
    if not len(chosen):
        return batch
    return batch.replace(chosen, hulls(*gather(batch.vertices, batch.offsets, chosen)))
