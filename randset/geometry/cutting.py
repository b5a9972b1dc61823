"""Intersections that start from one set's vertices: of polygons, small solids and thin sets."""

import numpy as np

from randset.geometry import extents
from randset.geometry.batch import Batch, concatenate, rounding_of
from randset.geometry.exact import solve_each
from randset.geometry.hulls import merge
from randset.geometry.lattices import as_pair
from randset.geometry.output import build_sets
from randset.geometry.polarity import assemble, find_corners, subsystems
from randset.geometry.ragged import counts_of, interleave, offsets_of, owners
from randset.geometry.rings import clip_polygons
from randset.geometry.thin import is_facet, round_frames, with_guards
from randset.kernels.convex.halfspaces import Systems
from randset.kernels.cuts.batch import cut_pairs
from randset.kernels.cuts.pieces import allocate
from randset.tolerances import LOPSIDED
from randset.types import Floats, Ints


def cut_solids(left: Batch, right: Batch, count: int) -> Batch:
    """Only a result of dimension p has rows. One of dimension 0 is not settled."""
    inputs, shape = as_pair(left, right), (count, left.p)
    cost = 10.0 * left.p ** (left.p - 1) * (left.mean_count + right.mean_count)
    return build_sets(cut_pairs, allocate, inputs, shape, np.zeros(shape), cost)


def intersect_thin(left: Batch, right: Batch, rounding: Floats, places: Ints, count: int) -> Batch:
    """Cut the thinner set by the other's rows, in coordinates where the thinner one is round."""
    if left.p == 2:
        return clip_polygons(left, right, len(left))
    both, k = concatenate([left, right]), np.arange(len(left))
    (lower, upper), frames = extents.bounds(both), round_frames(both)
    widths = (upper - lower).reshape(2, len(k), -1)
    huge = np.asarray(((widths > LOPSIDED * widths[::-1]) & (widths[::-1] > 0)).any(axis=2))
    spans = np.abs(frames.axes / np.where(upper > lower, upper - lower, 1.0)[:, None]).max(axis=2)
    thinness = spans.min(axis=1, initial=1.0, where=spans > 0).reshape(2, -1)
    thinner = np.where(left.dims != right.dims, right.dims < left.dims, thinness[1] < thinness[0])
    swap = np.where(huge[0] != huge[1], huge[0], thinner)
    pieces, knives = both.take(k + len(k) * swap), both.take(k + len(k) * ~swap)
    rows, offsets = with_guards(knives)
    owner = owners(offsets)
    planes = np.arange(len(rows)) - offsets[owner] < counts_of(knives.rows[1])[owner]
    equality = np.zeros(len(rows), np.bool_)
    equality[planes] = ~is_facet(knives)
    # A flat's equalities are accurate only near it, so they wait until its facets have cut.
    for stage in ~equality, equality:
        rounding = np.maximum(rounding, rounding_of(pieces))
        pieces = _cut(pieces, rows[stage], owner[stage], rounding, places, count)
    # Flats that only touch may part in the first stage's rounding, so all the rows get a say.
    lost = np.flatnonzero((pieces.dims < 0) & (knives.dims < knives.p))
    one, other = left.take(lost), right.take(lost)
    rows, offsets = interleave(*with_guards(one), *with_guards(other), len(lost))
    systems = Systems(rows, offsets, lower[lost], np.ones((len(lost), left.p)), rounding[lost])
    for _, sets in solve_each(systems, places[lost], count, bounded=True):
        pieces = pieces.replace(lost, sets)
    return pieces


def _cut(
    batch: Batch, rows: Floats, owner: Ints, rounding: Floats, places: Ints, count: int
) -> Batch:
    """Each set within the rows that it owns."""
    p, ends = batch.p, offsets_of(np.bincount(owner, minlength=len(batch)))
    rows[:, p + 1] += 2.0 * (np.abs(rows[:, :p]) * rounding[owner]).sum(axis=1)
    limits = rows[:, p] + rows[:, p + 1]
    cutting = extents.paired_supports(batch, rows, ends) > limits
    missed = np.isin(
        np.arange(len(batch)), owner[-extents.paired_supports(batch, -rows, ends) > limits]
    )
    cutting &= ~missed[owner]
    k, owner, sizes = np.unique(owner[cutting], return_inverse=True, return_counts=True)
    whole = np.flatnonzero(~missed)
    parts, rows = [(whole, batch.take(whole))], rows[cutting]
    if len(k):
        origins, axes, gradients, local = round_frames(batch.take(k))
        seen = rows.copy()
        seen[:, :p] = np.einsum("nap,np->na", axes[owner], rows[:, :p])
        seen[:, p] -= np.einsum("np,np->n", rows[:, :p], origins[owner])
        own, mine = local.rows[0].copy(), owners(local.rows[1])
        frame = np.zeros((len(k), p)), np.full((len(k), p), 2.0), np.zeros((len(k), p))
        systems = Systems(*interleave(own, local.rows[1], seen, offsets_of(sizes), len(k)), *frame)
        corners = find_corners(systems, bounded=True)

        of = owners(corners.offsets)
        vertices = origins[of] + np.einsum("na,nap->np", corners.vertices, axes[of])
        own[:, :p] = np.einsum("na,nap->np", own[:, :p], gradients[mine])
        normals, _ = interleave(own, local.rows[1], rows, offsets_of(sizes), len(k))
        parts.append((k, assemble(corners._replace(vertices=vertices), normals, rounding[k])))
        if len(corners.doubtful):
            planes = interleave(*with_guards(batch.take(k)), rows, offsets_of(sizes), len(k))
            systems = Systems(*planes, origins, np.ones_like(origins), rounding[k])
            again = k[corners.doubtful]
            for _, sets in solve_each(
                subsystems(systems, corners.doubtful), places[again], count, True
            ):
                parts.append((again, sets))
    return merge(parts, len(batch), p)
