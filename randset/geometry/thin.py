"""Sets that are thin along a slant, such as shares that add up to 1 but for their rounding.

Their facets are so nearly parallel that the rows say little about where the rim is. The vertices
still do, so these functions start from them.
"""

from typing import NamedTuple

import numpy as np

from randset.geometry import extents
from randset.geometry.batch import Batch
from randset.geometry.hulls import derived_hulls
from randset.geometry.ragged import counts_of, interleave, offsets_of, owners
from randset.kernels.convex.support import find_sharp
from randset.tolerances import COPLANAR_COARSE, EPSILON, VERTEX_ERROR
from randset.types import Bools, Floats, Ints

_SHARP = 1e-6  # the share of a set's length by which its slack may reach past a sharp rim


def is_facet(batch: Batch) -> Bools:
    """For each row of planes, whether it is a facet's and not an equality."""
    offsets = batch.rows[1]
    return np.arange(offsets[-1]) < (offsets[:-1] + batch.facet_counts).repeat(counts_of(offsets))


def guarded_rows(batch: Batch) -> tuple[Floats, Ints]:
    """The rows that say which points are inside. The rim of a thin set is only so accurate."""
    if batch.guarded is None:
        batch.guarded = with_guards(batch, VERTEX_ERROR)
    return batch.guarded


def with_guards(batch: Batch, margin: float = 0.0) -> tuple[Floats, Ints]:
    """The planes, followed for a thin set by guards: redundant rows that stand around its rim.

    Their slack includes `margin` times the set's width.
    """
    sharp, rows = np.empty(len(batch.dims), np.bool_), batch.rows
    if not find_sharp(batch.hulls, batch.dims, *rows, _SHARP, sharp, np.empty(batch.p)):
        return rows
    chosen = np.flatnonzero(sharp)
    p, thin = batch.p, batch.take(chosen)
    (lower, upper), tolerances = extents.bounds(thin), extents.axis_tolerances(thin)
    widths = upper - lower
    blur = np.clip(np.sqrt(tolerances * widths), 10 * _SHARP * widths, 0.05 * widths) / p
    # A flat set's own facets are square to it in the user's units, where rounding along a long axis
    # can leave them all parallel. So its shadow is taken in units of its widths.
    units, of = np.where(widths > 0, widths, 1.0), owners(thin.offsets)
    points = (thin.vertices - lower[of]) / units[of]
    shadows = derived_hulls(points, thin.offsets, np.maximum(blur, tolerances) / units)
    owner = owners(shadows.rows[1])
    kept = is_facet(shadows) & (shadows.dims < p)[owner]
    rims = shadows.rows[0][kept]
    rims[:, :p] /= units[owner[kept]]
    rims[:, :p] /= np.linalg.norm(rims[:, :p], axis=1, keepdims=True)
    # The sides of the bounding box guard a flat set whose facets lean on a coarse axis.
    sides, each = np.vstack([np.eye(p, p + 2), -np.eye(p, p + 2)]), np.array([0, 2 * p])
    ends = offsets_of(np.bincount(owner[kept], minlength=len(thin)))
    guards, ends = interleave(rims, ends, sides, each, len(thin))
    owner = owners(ends)
    guards[:, p] = extents.paired_supports(thin, guards, ends)
    guards[:, p + 1] = np.vecdot(np.abs(guards[:, :p]), (2.0 * tolerances + margin * widths)[owner])
    ends = offsets_of(np.bincount(chosen[owner], minlength=len(batch)))
    return interleave(*batch.rows, guards, ends, len(batch))


class RoundFrames(NamedTuple):
    """For each set, coordinates y in which it is round: x = origin + y @ axes."""

    origins: Floats
    axes: Floats  # rows past a set's dimension are zero
    gradients: Floats  # of each y, as a function of x
    sets: Batch  # in those coordinates


def round_frames(batch: Batch) -> RoundFrames:
    """Pivoted Gram-Schmidt on the vertices of sets that are not empty."""
    p, owner, starts = batch.p, owners(batch.offsets), batch.offsets[:-1]
    origins, tolerances = batch.vertices[starts], extents.axis_tolerances(batch)
    rests = (batch.vertices - origins[owner]) / tolerances[owner]
    basis, heights = np.zeros((len(batch), p, p)), np.ones((len(batch), p))
    local = np.zeros_like(rests)
    for axis in range(batch.dims.max(initial=0)):
        lengths = np.einsum("np,np->n", rests, rests)
        direction = rests[np.lexsort([-lengths, owner])[starts]]
        direction -= np.einsum("kap,ka->kp", basis, np.einsum("kap,kp->ka", basis, direction))
        height = np.linalg.norm(direction, axis=1)
        spans = (axis < batch.dims) & (height > 0)
        heights[spans, axis] = height[spans]
        basis[spans, axis] = direction[spans] / height[spans, None]
        along = np.einsum("np,np->n", rests, basis[owner, axis])
        rests -= along[:, None] * basis[owner, axis]
        local[:, axis] = along / heights[owner, axis]
    noise = np.minimum(EPSILON * heights[:, :1] / heights, COPLANAR_COARSE) * basis.any(axis=2)
    scales = heights[:, :, None] * tolerances[:, None]
    sets = derived_hulls(local, batch.offsets, noise)
    return RoundFrames(origins, basis * scales, basis / scales, sets)
