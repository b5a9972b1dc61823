"""Questions about two arrays of any forms, element by element."""

import numpy as np

from randset.forms import inclusion, meeting
from randset.forms.boxes import Box
from randset.forms.explicit import Explicit
from randset.forms.mixed import Stored, each_pair
from randset.geometry.extents import vertices_at
from randset.geometry.hulls import hulls
from randset.geometry.inclusion import find_outside, holds
from randset.types import Bools, Floats


def singletons(points: Floats, partner: Stored) -> Stored:
    """Points as sets, in the form that suits what they are compared with."""
    if isinstance(partner, Explicit):
        return Explicit(hulls(points, np.arange(len(points) + 1)))
    return Box.at(points)


def hold(sets: Stored, points: Floats, count: int) -> Bools:
    if isinstance(sets, Explicit):
        return holds(sets.batch, points, count)
    return include(sets, Box.at(points), count)


def include(outer: Stored, inner: Stored, count: int) -> Bools:
    if outer is inner:
        return np.ones(count, np.bool_)
    return each_pair(inclusion.includes, outer, inner, count, dtype=np.bool_)


def witnesses(outer: Stored, inner: Stored, count: int) -> Floats:
    if isinstance(outer, Explicit) and isinstance(inner, Explicit):
        return vertices_at(inner.batch, find_outside(outer.batch, inner.batch.hulls, count)[0])
    return each_pair(inclusion.witnesses, outer, inner, count, (outer.p,))


def intersect(left: Stored, right: Stored, count: int) -> Bools:
    return each_pair(meeting.meet, left, right, count, dtype=np.bool_)


def distance(left: Stored, right: Stored, count: int) -> Floats:
    return each_pair(meeting.separations, left, right, count)
