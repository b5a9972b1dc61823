"""Whether sets of any form meet. Each axis is measured in the two sets' slack along it."""

import numpy as np

from randset.forms import slack
from randset.forms.base import (
    Form,
    blocks,
    by_directions,
    count_of,
    lengths,
    part,
    satisfies,
    spread,
    times,
)
from randset.forms.boxes import Box
from randset.forms.ellipsoids import Ellipsoid, unit
from randset.forms.explicit import Empty, Explicit
from randset.forms.farthest import in_ball_coordinates, inside_ellipsoid
from randset.forms.gaps import shortest
from randset.forms.lifting import intersection
from randset.forms.proximity import (
    as_point,
    distances,
    is_system,
    isolated,
    nearest,
    reflected,
    without_ball,
)
from randset.forms.sums import sum_of, summands_of
from randset.geometry import meeting
from randset.kernels.forms.gaps import Question
from randset.tolerances import NEGLIGIBLE
from randset.types import Bools, Floats


def meet(left: Form, right: Form) -> Bools:
    if isinstance(left, Explicit) and isinstance(right, Explicit):
        return meeting.meet(left.batch, right.batch, count_of(left, right))
    if isinstance(left, Empty) or isinstance(right, Empty):
        return np.zeros(1, np.bool_)
    for one, other in (left, right), (right, left):
        if (meets := _meet_ellipsoid(one, other)) is not None:
            return meets
    for one, other in ((left, right), (right, left)) if right.is_bounded else ((right, left),):
        if (pair := isolated(one, other)) is not None:
            return _meet_system(*pair)
    if not (left.is_bounded and right.is_bounded):
        return intersection(left, right)[1]
    slacks = _slacks(left, right) + _slacks(right, left)
    if left.terms.others or right.terms.others:
        return _within(left, right, slacks)
    (lower, upper), (other_lower, other_upper) = left.bounds, right.bounds
    overlap = ((lower <= other_upper + slacks) & (other_lower <= upper + slacks)).all(axis=1)
    meets = spread(overlap, count_of(left, right)).copy()
    if len(near := np.flatnonzero(meets)) and not (type(left) is type(right) is Box):
        chosen = near if len(near) < len(meets) else slice(0, len(meets))
        meets[near] = _within(part(left, chosen), part(right, chosen), part(slacks, chosen))
    return meets


def _slacks(form: Form, other: Form) -> Floats:
    return slack.near(form.slacks, other.extents[1]) if isinstance(form, Box) else form.slacks


def _within(left: Form, right: Form, slacks: Floats) -> Bools:
    """Whether a difference of two points is within the slacks. A ball keeps the axes' ratios."""
    count, one, other = count_of(left, right, slacks), left.terms, right.terms
    radii, slacks = spread(one.radii + other.radii, count), spread(slacks, count)
    units = np.where(radii[:, None] > 0, slacks.min(axis=1, keepdims=True), slacks)
    reach, spare = radii / units[:, 0], slacks / units
    gaps = (
        shortest(one, other, Question(units, reach + 1, reach + lengths(spare), False))[0] / units
    )
    return np.asarray(lengths(gaps) <= reach + np.vecdot(np.abs(unit(gaps)), spare))


def _meet_ellipsoid(left: Form, right: Form) -> Bools | None:
    """If a term of `left` is an ellipsoid, the answer where that is or can be made a ball."""
    terms = summands_of(left)
    body = next((term for term in terms if isinstance(term, Ellipsoid)), None)
    if body is None:
        return None
    rest = sum_of(right, *(reflected(term) for term in terms if term is not body))
    core, radii = without_ball(rest)
    if (point := as_point(core)) is not None:
        if not radii.any():
            return inside_ellipsoid(body, Box.at(point))
        return _reaches(body.nearest(point) - point, radii, body.slacks + rest.slacks)
    if body.whitening[1].limits.size or not rest.is_bounded:
        return None
    if rest.is_curved and not isinstance(rest, Ellipsoid):
        return None
    count = count_of(body, rest)
    meets, origin = np.empty(count, np.bool_), np.zeros((1, body.p))
    for block in blocks(count, rest.footprint + body.p**2):
        moved, radii = in_ball_coordinates(part(body, block), part(rest, block))
        meets[block] = distances(moved, Box.at(origin)) <= radii + lengths(moved.slacks)
    return meets


def _reaches(steps: Floats, radii: Floats, slacks: Floats) -> Bools:
    return np.asarray(lengths(steps) <= radii + np.vecdot(np.abs(unit(steps)), slacks))


def separations(left: Form, right: Form) -> Floats:
    """The distances. To an ellipsoid that touches, one is found sooner by asking if they meet."""
    built = type(left) is type(right) is Explicit
    if built or not any(isinstance(x, Ellipsoid) for x in summands_of(left) + summands_of(right)):
        return distances(left, right)
    found = np.zeros(count_of(left, right))
    if len(apart := np.flatnonzero(~spread(meet(left, right), len(found)))):
        found[apart] = distances(part(left, apart), part(right, apart))
    return found


def _meet_system(system: Form, other: Form) -> Bools:
    rows, count = system.rows, count_of(system, other)
    assert rows is not None
    core, radii = without_ball(other)
    if (point := as_point(core)) is not None:
        if not radii.any():
            return satisfies(rows, Box.at(point))
        slacks = other.slacks + system.slacks * system.is_bounded
        return _reaches(nearest(system, point) - point, radii, slacks)
    if rows.normals.shape[1] > 1 and (is_system(other) or not other.is_bounded):
        return intersection(system, other)[1]

    # In the space of the rows' values, the system is a box.
    slacks = times(np.abs(rows.normals), other.slacks)
    slacks = slack.near(slacks, rows.limits) if isinstance(other, Box) else slacks
    slacks = slacks + rows.slacks + NEGLIGIBLE
    least = -by_directions(other.support, other, -rows.normals)
    meets = spread((least <= rows.limits + slacks).all(axis=1), count).copy()
    if rows.normals.shape[1] > 1:
        doubtful = np.flatnonzero(meets)
        if radii.any() and system.is_bounded and len(doubtful):  # There a ball would be flat.
            one, two = part(system, doubtful), part(other, doubtful)
            meets[doubtful] = _within(one, two, one.slacks + two.slacks)
            return meets
        floors = np.minimum(2 * least - rows.limits, rows.limits) - slacks
        numbers = rows.normals.shape[1] * (other.p + other.footprint / other.p)
        for block in blocks(len(doubtful), numbers):
            chosen = doubtful[block]
            values = part(other, chosen).image(part(rows.normals, chosen))
            allowed = Box(part(floors, chosen), part(rows.limits, chosen))
            meets[chosen] = _within(values, allowed, part(slacks, chosen))
    return meets
