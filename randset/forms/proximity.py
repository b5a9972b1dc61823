"""Nearest points and distances, which are Euclidean in the user's units."""

import numpy as np

from randset.errors import LimitError
from randset.forms.base import Form, Rows, Terms, count_of, lengths, part, satisfies, spread, times
from randset.forms.boxes import Box
from randset.forms.ellipsoids import Ball, Ellipsoid, unit
from randset.forms.explicit import Empty, Explicit
from randset.forms.gaps import euclidean, shortest
from randset.forms.halfspaces import Halfspaces
from randset.forms.lifting import intersection
from randset.forms.sums import sum_of, summands_of
from randset.geometry import proximity
from randset.tolerances import ROUNDING
from randset.types import Bools, Floats

_RESCALINGS = 8
_MENDING = 1e-11  # of the first step


def without_ball(form: Form) -> tuple[Form, Floats]:
    """The sets with any ball among their terms shrunk to its centre, and its radius."""
    terms = summands_of(form)
    balls = [term for term in terms if isinstance(term, Ball)]
    if not balls:
        return form, np.zeros(1)
    cores = (Box.at(term.centres) if isinstance(term, Ball) else term for term in terms)
    return sum_of(*cores), np.asarray(sum(ball.radii for ball in balls))


def reflected(form: Form) -> Form:
    return form.moved(-np.ones(1), np.zeros((1, form.p)))


def is_system(form: Form) -> bool:
    """Whether halfspaces are all that is known of the sets."""
    return isinstance(form, Halfspaces) or (bool(form.terms.others) and form.rows is not None)


def isolated(left: Form, right: Form) -> tuple[Form, Form] | None:
    """If a term of `left` is a system: it, and `right` less the others. They are as far apart."""
    terms = sorted(summands_of(left), key=lambda term: (term.is_bounded, not is_system(term)))
    if not is_system(terms[0]):
        return None
    return terms[0], sum_of(right, *map(reflected, terms[1:])) if terms[1:] else right


def as_point(form: Form) -> Floats | None:
    if isinstance(form, Box):
        return form.lower if form.is_point else None
    return form.bounds[0] if isinstance(form, Explicit) and form.vertex_bound == 1 else None


def nearest(form: Form, points: Floats) -> Floats:
    count = count_of(form, points)
    if isinstance(form, Empty):
        return np.full((1, form.p), np.nan)
    if isinstance(form, Explicit):
        return proximity.nearest(form.batch, points, count)
    core, radii = without_ball(form)
    if core is not form:
        foot = nearest(core, points)
        beyond = (lengths(points - foot) > radii)[:, None]
        return np.where(beyond, foot + radii[:, None] * unit(points - foot), points)
    if isinstance(form, Box):
        return np.clip(points, form.lower, form.upper)
    if isinstance(form, Ellipsoid):
        found = form.nearest(points)
        same = (np.abs(found - points) <= form.slacks / 16).all(axis=1, keepdims=True)
        return np.where(same, points, found)
    if is_system(form) and form.rows is not None:
        found, sure = _nearest_within(form.rows, spread(points, count))
        for k in np.flatnonzero(~sure).tolist():
            one, point = part(form, slice(k, k + 1)), part(points, slice(k, k + 1))
            found[k] = _nearest_by_terms(_near(one, Box.at(point)), point)
        return found
    if not form.is_bounded:
        return points + _gaps(form, Box.at(points))
    return _nearest_by_terms(form, points)


def _nearest_by_terms(form: Form, points: Floats) -> Floats:
    terms = form.terms
    gaps, found = shortest(terms, Terms(points, points), euclidean(count_of(form, points)))
    found += np.clip(points - found, terms.lower, terms.upper)
    return np.where(gaps.any(axis=1, keepdims=True), found, points)


def _near(system: Form, other: Form) -> Form:
    """Systems cut down to a box that holds their points nearest the other sets, if unbounded."""
    if system.is_bounded:
        return system
    reach = 2 * lengths(system.spans()[0] - other.spans()[0])[:, None] + system.extents[0]
    return intersection(system, Box(other.bounds[0] - reach, other.bounds[1] + reach))[0]


def _nearest_within(rows: Rows, points: Floats) -> tuple[Floats, Bools]:
    """The nearest points, and which are sure. Columns in very unlike units can defeat the method.

    The first pass finds a point, and the second mends what rounding left outside.
    """
    found, sizes = points.copy(), lengths(rows.normals)
    sizes = np.where(sizes > 0, sizes, 1.0)
    normals, moves = rows.normals / sizes[..., None], np.zeros((2, len(points)))
    for moved in moves:
        gaps = rows.limits - times(rows.normals, found)
        noise = rows.slacks / 16 + ROUNDING * times(np.abs(rows.normals), np.abs(found))
        outside = np.flatnonzero((gaps < -noise).any(axis=1))
        if not len(outside):
            break
        gaps = np.where(gaps < -noise, gaps, np.maximum(gaps, 0.0)) / sizes
        steps = _least_steps(part(normals, outside), gaps[outside])
        ends, moved[outside] = found[outside] + steps, lengths(steps)
        found[outside] = np.where(np.abs(ends) > ROUNDING * np.abs(steps), ends, 0.0)
    return found, satisfies(rows, Box.at(found)) & (moves[1] <= _MENDING * moves[0])


def _least_steps(normals: Floats, gaps: Floats) -> Floats:
    """The shortest z with ``normals @ z <= gaps``, by Lawson and Hanson's least-distance method."""
    (count, _), p = gaps.shape, normals.shape[2]
    steps, scales, pending = np.zeros((count, p)), -gaps.min(axis=1), np.arange(count)
    apex, origin = np.eye(p + 1)[p:], np.zeros((1, p + 1))
    for _ in range(_RESCALINGS):
        last = (gaps[pending] / scales[pending, None])[..., None]
        rays = unit(np.concatenate([spread(part(normals, pending), len(last)), last], axis=2))
        rest, _ = shortest(
            Terms(apex, apex, (rays,)), Terms(origin, origin), euclidean(len(rays), rays=True)
        )
        # The last coordinate is 1 / (1 + ‖z‖²) in these scales, and loses digits if z is long.
        heights = np.maximum(rest[:, p], 1e-8)
        steps[pending] = -rest[:, :p] * (scales[pending] / heights)[:, None]
        scales[pending] /= np.sqrt(heights)
        if not len(pending := pending[heights < 1e-2]):
            break
    return steps


def _gaps(left: Form, right: Form) -> Floats:
    """The shortest x - y, for sets without balls."""
    count = count_of(left, right)
    for sign, one, other in ((1.0, left, right), (-1.0, right, left)):
        system, rest = isolated(one, other) or (one, other)
        point, rows = as_point(rest), system.rows if is_system(system) else None
        if point is not None and (rows is not None or isinstance(system, Ellipsoid)):
            return sign * (nearest(system, point) - point)
        if rows is not None and rows.normals.shape[1] == 1:
            excess = np.maximum(-rest.support(-rows.normals) - rows.limits, 0.0)
            normals = rows.normals[:, 0]
            return -sign * unit(normals) * excess / np.maximum(lengths(normals), 1e-300)[:, None]
        if rows is not None and not system.is_bounded and rest.is_bounded:
            return sign * shortest(_near(system, rest).terms, rest.terms, euclidean(count))[0]
    if not (left.is_bounded and right.is_bounded):
        raise LimitError(
            "the distance between these unbounded sets is not computed: "
            "cut one down with & rs.box(lower, upper), or ask intersects"
        )
    return shortest(left.terms, right.terms, euclidean(count))[0]


def distances(left: Form, right: Form) -> Floats:
    if isinstance(left, Explicit) and isinstance(right, Explicit):
        return proximity.distances(left.batch, right.batch, count_of(left, right))
    if isinstance(left, Empty) or isinstance(right, Empty):
        return np.full(1, np.inf)
    (one, radii), (other, more) = without_ball(left), without_ball(right)
    return np.asarray(np.maximum(lengths(_gaps(one, other)) - radii - more, 0.0))
