"""Whether sets of any form lie inside others, pair by pair."""

from contextlib import suppress

import numpy as np

from randset.errors import LimitError
from randset.forms.base import (
    Form,
    Rows,
    by_directions,
    count_of,
    lengths,
    part,
    satisfies,
    spread,
    times,
    writable,
)
from randset.forms.boxes import Box
from randset.forms.building import from_rows
from randset.forms.corners import corners
from randset.forms.ellipsoids import Ball, Ellipsoid, unit
from randset.forms.explicit import Empty, Explicit
from randset.forms.faces.routes import facet_rows, quick_rows, vertex_clouds
from randset.forms.farthest import Undecided, inside_ellipsoid
from randset.forms.limits import MAX_EAGER_DIMENSION
from randset.forms.meeting import meet
from randset.forms.products import Product
from randset.forms.proximity import as_point, nearest, without_ball
from randset.forms.sums import sum_of
from randset.forms.zonotopes import Zonotope
from randset.geometry import inclusion
from randset.tolerances import ROUNDING
from randset.types import Bools, Floats

_PROBES = 64
_CUTS_AT_ONCE, _MOST_ROUNDS, _MOST_VERTICES = 32, 60, 20_000


def includes(outer: Form, inner: Form) -> Bools:
    if isinstance(outer, Explicit) and isinstance(inner, Explicit):
        return inclusion.includes(outer.batch, inner.batch, count_of(outer, inner))
    if isinstance(inner, Empty) or isinstance(outer, Empty):
        return np.full(1, isinstance(inner, Empty))
    if isinstance(outer, Box):
        return inside_box(outer, *inner.least_bounds())
    is_point = as_point(inner) is not None
    if (rows := outer.rows if is_point and len(outer) > 1 else quick_rows(outer)) is not None:
        return satisfies(rows, inner)
    if isinstance(outer, Product):
        first, second = np.split(np.eye(outer.p)[None], [outer.left.p], axis=1)
        return includes(outer.left, inner.image(first)) & includes(outer.right, inner.image(second))
    if isinstance(outer, Ball | Ellipsoid):
        with suppress(Undecided):
            return inside_ellipsoid(outer, inner)
    elif is_point:
        return meet(outer, inner)
    elif (points := corners(inner)) is not None:
        return np.asarray(holds_points(outer, points).all(axis=1))
    elif np.minimum(without_ball(outer)[1], without_ball(inner)[1]).any():
        return includes(*_cancelled(outer, inner))
    pairs = (slice(k, k + 1) for k in range(count_of(outer, inner)))
    return np.array([_includes_one(part(outer, pair), part(inner, pair)) for pair in pairs])


def inside_box(box: Box, lower: Floats, upper: Floats) -> Bools:
    below, above = box.side_slacks
    return np.asarray(((lower >= box.lower - below) & (upper <= box.upper + above)).all(axis=1))


def holds_points(outer: Form, points: Floats) -> Bools:
    """Whether each set holds each of its (K, n, p) points, up to the first that it does not."""
    count, (_, n, p) = count_of(outer, points), points.shape
    held, pending = np.ones((count, n), np.bool_), np.arange(count)
    step = max(1, 256 // count) if len(outer) == 1 else 1
    for start in range(0, n, step):
        some = spread(part(points[:, start : start + step], pending), len(pending))
        found = includes(part(outer, pending), Box.at(writable(some).reshape(-1, p)))
        held[pending, start : start + step] = found = spread(found, some.size // p).reshape(
            len(some), -1
        )
        if not len(pending := pending[found.all(axis=1)]):
            break
    return held


def _cancelled(outer: Form, inner: Form) -> tuple[Form, Form]:
    """Both sets less the largest ball that is a term of each, which leaves containment as it is."""
    (core, radii), (inner_core, inner_radii) = without_ball(outer), without_ball(inner)

    def rounded(form: Form, excess: Floats) -> Form:
        rest = Ball(np.zeros((1, form.p)), np.maximum(excess, 0.0))
        return sum_of(form, rest) if rest.radii.any() else form

    return rounded(core, radii - inner_radii), rounded(inner_core, inner_radii - radii)


def _includes_one(outer: Form, inner: Form) -> bool:
    """The hard cases, which in general need every vertex of one set or every facet of the other."""
    if all(without_ball(form)[0] is not form for form in (outer, inner)):
        return bool(includes(*_cancelled(outer, inner))[0])
    if (copy := _as_scaled_copy(outer, inner)) is not None:
        return copy
    sizes = outer.slacks + inner.slacks
    probes = np.random.default_rng(0).normal(size=(_PROBES, outer.p)) / sizes
    if _sticks_out(outer, inner, np.vstack([np.eye(outer.p), -np.eye(outer.p), unit(probes)])):
        return False
    if outer.is_polytope:
        with suppress(LimitError):
            return bool(satisfies(facet_rows(outer), inner)[0])
    if inner.is_polytope:
        with suppress(LimitError):
            return bool(holds_points(outer, vertex_clouds(inner)).all())
    return _by_cuts(outer, inner)


def _as_scaled_copy(outer: Form, inner: Form) -> bool | None:
    """A zonotope holds a smaller copy of itself if what is left of it holds the copy's centre."""
    if not (isinstance(outer, Zonotope) and isinstance(inner, Zonotope)):
        return None
    own, theirs = outer.generators, inner.generators
    if own.shape != theirs.shape or not own.any():
        return None
    scale = np.vdot(own, theirs) / np.vdot(own, own)
    if (np.abs(theirs - scale * own).sum(axis=1) > outer.slacks / 4).any():
        return None
    if abs(scale) > 1 + 64 * ROUNDING:
        return False
    rest = Zonotope(outer.centres, own * max(1 - abs(scale), 0.0))
    return bool(meet(rest, Box(inner.centres - outer.slacks, inner.centres + outer.slacks))[0])


def _sticks_out(outer: Form, inner: Form, directions: Floats) -> bool:
    limits = by_directions(outer.support, outer, directions[None])
    slacks = times(np.abs(directions[None]), outer.slacks)
    return not satisfies(Rows(directions[None], limits, slacks), inner)[0]


def _by_cuts(outer: Form, inner: Form) -> bool:
    """Tighten a polytope around the inner set, where its vertices are not in the outer one."""
    directions = np.vstack([np.eye(outer.p), -np.eye(outer.p)])
    for _ in range(_MOST_ROUNDS if outer.p <= MAX_EAGER_DIMENSION and inner.is_bounded else 0):
        limits = inner.support(directions[None])
        vertices = from_rows(Rows(directions[None], limits, limits), 1).vertices
        if len(vertices) > _MOST_VERTICES:
            break
        if not len(strays := vertices[~includes(outer, Box.at(vertices))]):
            return True
        steps = strays - nearest(outer, strays)
        cuts = unit(steps[np.argsort(-lengths(steps))[:_CUTS_AT_ONCE]])
        if _sticks_out(outer, inner, cuts):
            return False
        directions = np.vstack([directions, cuts])
    raise LimitError(
        "this containment needs every vertex of the inner set or every facet of the outer one, "
        "and they are too many: test against a box or halfspaces, or project both sets first"
    )


def witnesses(outer: Form, inner: Form) -> Floats:
    """An extreme point of each inner set that is outside the outer one, or NaN."""
    count = count_of(outer, inner)
    if isinstance(inner, Empty) or isinstance(outer, Empty):
        return inner.support_points(np.ones((1, 1, inner.p)))[:, 0]
    rows, points = quick_rows(outer), corners(inner)
    if rows is None and points is None:
        if includes(outer, inner).all():
            return np.full((1, inner.p), np.nan)
        if outer.is_polytope:
            rows = facet_rows(outer)
        else:
            points = vertex_clouds(inner)
    if rows is not None:
        broken = by_directions(inner.least_support, inner, rows.normals) > rows.limits + rows.slacks
        broken = spread(broken, count)
        normals = spread(rows.normals, count)[np.arange(count), broken.argmax(axis=1)]
        found = inner.support_points(normals[:, None])[:, 0]
    else:
        assert points is not None
        broken = ~holds_points(outer, points)
        found = spread(points, len(broken))[np.arange(len(broken)), broken.argmax(axis=1)]
    return np.where(broken.any(axis=1, keepdims=True), found, np.nan)
