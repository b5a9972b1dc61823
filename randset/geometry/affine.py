"""Translates, scaled copies and linear images."""

import numpy as np

from randset.geometry.arguments import check_coordinates
from randset.geometry.batch import Batch, Facets, rounding_of
from randset.geometry.extents import widths_and_magnitudes
from randset.geometry.hulls import axis_noise, derived_hulls
from randset.geometry.ragged import check_size, gather, offsets_of, owners, plain
from randset.kernels.hulls.moving import BLURRED, HUGE, ROUNDED, move_rings, move_solids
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
    mapped, intact, _ = _moved(mapped, np.ones(1), np.zeros((1, p)))
    return _rebuild(mapped, ~(keeps_faces & (intact | ~mixing.any(axis=1))))


def _apply(matrices: Floats, rows: Floats, offsets: Ints) -> Floats:
    """Column by column, since BLAS would round a row differently in different batches."""
    chosen = np.zeros(1, np.int64) if len(matrices) == 1 else owners(offsets)
    result = np.zeros((len(rows), matrices.shape[1]))
    for axis in range(rows.shape[1]):
        result += matrices[chosen, :, axis] * rows[:, axis, None]
    return result


def similar_copies(batch: Batch, scales: Floats, shifts: Floats, count: int) -> Batch:
    """``scale * set + shift``, which has the set's dimension unless the scale is zero."""
    if count != len(batch.dims):
        batch = batch.take(np.zeros(count, np.int64))
    moved, intact, blurred = _moved(batch, plain(scales), plain(shifts))
    if not blurred:
        return moved
    kept = np.broadcast_to(scales != 0, count)
    if batch.p > 2:
        return _rebuild(moved, ~kept)
    copies = _rebuild(moved, ~intact)
    if len(crushed := np.flatnonzero((copies.dims < batch.dims) & kept)):
        return copies.replace(crushed, _keep_dimension(moved.take(crushed), batch.take(crushed)))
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


def _moved(batch: Batch, scales: Floats, shifts: Floats) -> tuple[Batch, Bools, bool]:
    """The copies, which of them are intact, and whether any needs its hull taken again."""
    vertices, offsets, given = batch.hulls
    sets, count, p, facets = (vertices.copy(), offsets, given), len(batch.dims), batch.p, None
    rounding, intact, box = np.empty((count, p)), np.empty(count, np.bool_), allocate_box(p)
    if p <= 2:
        report = move_rings(sets, scales, shifts, rounding, intact, box)
    else:
        planes, ends, sizes, members, member_offsets = batch.facets
        facets = Facets(planes := planes.copy(), ends, sizes, members, member_offsets)
        report = move_solids(sets, scales, shifts, rounding, intact, box, planes, ends, sizes)
    if report & HUGE:
        check_coordinates(sets[0], offsets, "the result")
    moved = Batch(sets[0], offsets, batch.dims, facets, rounding if report & ROUNDED else None)
    return moved, intact, bool(report & BLURRED)


def _rebuild(batch: Batch, blurred: Bools) -> Batch:
    chosen = np.flatnonzero(blurred)
    if not len(chosen):
        return batch
    if len(chosen) == len(batch):
        return derived_hulls(batch.vertices, batch.offsets, batch.rounding)
    rounding = None if batch.rounding is None else batch.rounding[chosen]
    again = derived_hulls(*gather(batch.vertices, batch.offsets, chosen), rounding)
    return batch.replace(chosen, again)
