"""Whether sets meet. A huge one is cut down first, so that its rounding does not decide."""

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.halfspaces import are_lopsided, intersections
from randset.geometry.hulls import boxes
from randset.geometry.proximity import nearly_meet, nearly_meeting_pairs
from randset.tolerances import LOPSIDED
from randset.types import Bools


def meet(left: Batch, right: Batch, count: int) -> Bools:
    meets = nearly_meet(left, right, count)
    doubtful = np.flatnonzero(meets & are_lopsided(left, right))
    if len(doubtful):
        common = intersections(left.pick(doubtful), right.pick(doubtful), len(doubtful))
        meets[doubtful] = common.dims >= 0
    return meets


def meeting_pairs(batch: Batch, tests: Batch) -> Bools:
    return nearly_meeting_pairs(_cut_down(batch, tests), _cut_down(tests, batch))


def _cut_down(batch: Batch, others: Batch) -> Batch:
    reach = 2 * _magnitude(others)
    if _magnitude(batch) <= LOPSIDED * reach:
        return batch
    corner = np.full((1, batch.p), reach)
    return intersections(batch, boxes(-corner, corner), len(batch))


def _magnitude(batch: Batch) -> float:
    return float(max(batch.vertices.max(initial=1.0), -batch.vertices.min(initial=0.0)))
