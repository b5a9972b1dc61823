"""Sets given by halfspaces: systems, intersections and Minkowski differences.

Each is first solved in floats, with every axis in units of the set's width along it, and the result
is checked. A set that fails goes on to safer routes, of which exact arithmetic is the last.
"""

import numpy as np

from randset.errors import UnboundedError
from randset.geometry import extents
from randset.geometry.batch import Batch
from randset.geometry.cutting import cut_solids, intersect_thin
from randset.geometry.exact import solve_each
from randset.geometry.hulls import empties, merge
from randset.geometry.inclusion import includes
from randset.geometry.polarity import assemble, find_corners, subsystems
from randset.geometry.ragged import gather, interleave, longest, owners
from randset.geometry.rings import clip_polygons
from randset.geometry.thin import guarded_rows, with_guards
from randset.geometry.windows import (
    box_tolerances,
    boxes_around,
    boxes_between,
    frames_between,
    inherited_errors,
)
from randset.kernels.convex.halfspaces import Systems, guess_units, keep_binding_rows
from randset.kernels.hulls.clipping import FEW_SIDES
from randset.types import Bools, Floats, Ints

_GUESSES = 3  # at the frame of a system, each from the centre that the one before has found
_MOST_CUT_AXES = 6
_REMOTE = 8.0  # widths from the origin, past which an intersection is found from its own centre


def from_halfspaces(rows: Floats, offsets: Ints, tolerance: Floats | None = None) -> Batch:
    """The sets ``row[:-1] · x <= row[-1]``, one for each run of rows."""
    count, p = len(offsets) - 1, rows.shape[1] - 1
    rounding = np.zeros((count, p)) if tolerance is None else np.tile(tolerance, (count, 1))
    kept, ends = np.empty((len(rows), p + 2)), np.zeros(count + 1, np.int64)
    pending = np.empty(count, np.int64)
    possible = keep_binding_rows(rows, offsets, rounding, kept, ends, pending)
    if not possible:
        return empties(count, p)
    given = rounding.take(pending := pending[:possible], 0)
    frames = np.zeros((possible, p)), np.empty((possible, p))
    systems, parts = Systems(kept[: ends[possible]], ends[: possible + 1], *frames, given), []
    for _ in range(_GUESSES):
        guess_units(systems, np.empty(len(rows) + 1, np.int64))
        corners = find_corners(systems, bounded=False)
        parts.append((pending, assemble(corners, systems.rows, given)))
        if not len(again := corners.doubtful):
            return merge(parts, count, p)
        given = rounding[pending := pending[again]]
        systems = subsystems(systems, again)._replace(rounding=given)
    return merge([*parts, *solve_each(systems, pending, count, bounded=False)], count, p)


def intersections(left: Batch, right: Batch, count: int) -> Batch:
    p = left.p
    if p == 2 and min(longest(left.offsets), longest(right.offsets)) <= FEW_SIDES:
        return clip_polygons(left, right, count)
    cut = cut_solids(left, right, count) if 2 < p <= _MOST_CUT_AXES else None
    if cut is not None and cut.least_dim == p:
        return cut
    pending, parts = np.ones(count, np.bool_), []

    def settle(chosen: Bools) -> Ints:
        places = np.flatnonzero(chosen & pending)
        pending[places] = False
        return places

    if cut is not None:
        parts.append((k := settle(cut.dims == p), cut.take(k)))
        settle(cut.dims < 0)
    if p == 2 and len(few := settle(np.minimum(left.counts, right.counts) <= FEW_SIDES)):
        parts.append((few, clip_polygons(left.pick(few), right.pick(few), len(few))))
    for inner, outer in (left, right), (right, left):
        if len(inside := settle(includes(outer, inner, count))):
            parts.append((inside, inner.pick(inside)))
    one, other = (boxes_around(each, count) for each in (left, right))
    lower, upper = np.maximum(one[0], other[0]), np.minimum(one[1], other[1])
    settle(~(lower - upper <= 2.0 * (box_tolerances(one) + box_tolerances(other))).all(axis=1))
    given = np.maximum(one[2], other[2])
    if pending.any() and len(k := settle(extents.are_boxes(left, right, count))):
        parts.append((k, boxes_between(lower[k], upper[k], one[:, k], other[:, k], given[k])))
    if len(k := np.flatnonzero(pending)):
        one, other = one[:, k], other[:, k]
        rounding = np.maximum(given[k], np.minimum(inherited_errors(one), inherited_errors(other)))
        centres, units = frames_between(lower[k], upper[k], one, other, rounding)
        operands = [each if len(each) in (1, len(k)) else each.take(k) for each in (left, right)]
        solid = (operands[0].dims == p) & (operands[1].dims == p)
        origins = np.where((np.abs(centres) > _REMOTE * units) & solid[:, None], centres, 0.0)
        own, theirs = (_rows_from(origins, each) for each in operands)
        systems = Systems(*interleave(*own, *theirs, len(k)), centres - origins, units, rounding)
        corners = find_corners(systems, bounded=True)
        if origins.any():
            corners.vertices[:] += origins[owners(corners.offsets)]
        parts.append((k, assemble(corners, systems.rows, systems.rounding)))
        if len(again := corners.doubtful):
            first, second = (each.pick(again) for each in operands)
            safer = intersect_thin(first, second, systems.rounding[again], k[again], count)
            parts.append((k[again], safer))
    return merge(parts, count, p)


def _rows_from(origins: Floats, batch: Batch) -> tuple[Floats, Ints]:
    """The rows as seen from the origins, with offsets that are found again from the vertices.

    A far set's own offsets are so coarse that they would split a vertex where many planes meet.
    """
    if not origins.any():
        return guarded_rows(batch)
    each = np.arange(len(origins)) % len(batch)
    rows, ends = gather(*guarded_rows(batch), each)
    vertices, offsets = gather(batch.vertices, batch.offsets, each)
    near = Batch(vertices - origins[owners(offsets)], offsets, batch.dims[each], None)
    moved = np.asarray(origins.any(axis=1))[owners(ends)]
    rows[moved, batch.p] = extents.paired_supports(near, rows, ends)[moved]
    return rows, ends


def differences(left: Batch, right: Batch, count: int) -> Batch:
    """The shifts that keep each right set inside the left one."""
    if (right.dims < 0).any():
        raise UnboundedError(
            f"set {np.argmin(right.dims)} of other is empty, so every shift of it fits"
        )
    p, (one, other) = left.p, (boxes_around(each, count) for each in (left, right))
    lower, upper = one[0] - other[0], one[1] - other[1]
    fits = (lower - upper <= 2.0 * (box_tolerances(one) + box_tolerances(other))).all(axis=1)
    given, parts = one[2] + other[2] + inherited_errors(other), []
    square = extents.are_boxes(left, left, len(left))
    if len(k := np.flatnonzero(fits & square)):
        room = np.array(
            [lower[k] - (one[1] - one[0])[k], upper[k] + (one[1] - one[0])[k], given[k]]
        )
        parts.append((k, boxes_between(lower[k], upper[k], room, room, given[k])))
    if len(k := np.flatnonzero(fits & ~square)):
        outer, rounding = left.pick(k), given[k] + inherited_errors(one[:, k])
        rows, offsets = with_guards(outer)
        rows = rows.copy()
        rows[:, p] = extents.paired_supports(outer, rows, offsets)
        rows[:, p] -= extents.paired_supports(right.pick(k), rows, offsets)
        frame = frames_between(lower[k], upper[k], one[:, k], one[:, k], rounding)
        systems = Systems(rows, offsets, *frame, rounding)
        corners = find_corners(systems, bounded=True)
        parts.append((k, assemble(corners, rows, rounding)))
        parts += solve_each(subsystems(systems, corners.doubtful), k[corners.doubtful], count, True)
    return merge(parts, count, p)
