"""What the operands' bounding boxes say about an intersection or a Minkowski difference."""

import numpy as np

from randset.geometry import extents
from randset.geometry.batch import Batch, rounding_of
from randset.geometry.hulls import boxes, merge
from randset.kernels.cuts.batch import cut_error
from randset.tolerances import axis_tolerance
from randset.types import Floats


def boxes_around(batch: Batch, count: int) -> Floats:
    """The lower and upper corners, and the rounding that each set inherits: (3, count, p)."""
    lower, upper = extents.bounds(batch)
    return np.broadcast_to([lower, upper, rounding_of(batch)], (3, count, batch.p))


def box_tolerances(box: Floats, reach: Floats | float = np.inf) -> Floats:
    width, magnitude = box[1] - box[0], np.maximum(box[1], -box[0])
    return np.asarray(
        axis_tolerance(np.minimum(width, reach), np.minimum(magnitude, reach), box[2])
    )


def inherited_errors(box: Floats) -> Floats:
    """What a piece that is cut from a set inherits: it is no more certain than the whole."""
    return np.asarray(cut_error(box[1] - box[0], np.maximum(box[1], -box[0])))


def frames_between(
    lower: Floats, upper: Floats, one: Floats, other: Floats, rounding: Floats
) -> tuple[Floats, Floats]:
    """Centres and units for sets that lie between these corners, and come from the two boxes."""
    centres, widths = (lower + upper) / 2, np.array([one[1] - one[0], other[1] - other[0]])
    narrower = widths.min(axis=0, initial=np.inf, where=widths > 0)
    spare = np.where(narrower < np.inf, narrower, np.maximum(np.abs(centres), 1.0))
    return centres, np.where(upper - lower > 1e3 * rounding, upper - lower, spare)


def boxes_between(
    lower: Floats, upper: Floats, one: Floats, other: Floats, rounding: Floats
) -> Batch:
    """Boxes whose sides come from two others. Sides that only rounding parts are one."""
    reach = np.maximum(np.minimum(np.abs(lower), np.abs(upper)), 1.0)
    own, theirs = box_tolerances(one, reach), box_tolerances(other, reach)
    widths, narrower = upper - lower, np.minimum(one[1] - one[0], other[1] - other[0])
    touching = (widths <= np.maximum(np.minimum(own, theirs), 2 * rounding)) & (widths < narrower)
    rounding = np.maximum(rounding, np.abs(widths) * touching)
    lower = np.where(touching, np.clip(lower, one[0], one[1]), lower)
    kept = np.flatnonzero((widths >= -2.0 * np.maximum(own, theirs)).all(axis=1))
    sets = boxes(lower[kept], np.where(touching, lower, upper)[kept], rounding[kept])
    return merge([(kept, sets)], *lower.shape)
