"""Enclosing a set of any form between two polytopes."""

from functools import reduce
from operator import add

import randset as rs
from randset.approximation.ellipsoids import approximate_ellipsoid
from randset.approximation.refinement import Approximation
from randset.approximation.support import approximate
from randset.convex import ConvexSet, ConvexSetArray, wrap
from randset.errors import UnboundedError
from randset.forms.base import Form
from randset.forms.ellipsoids import Ball, Ellipsoid
from randset.forms.halfspaces import Halfspaces
from randset.forms.mixed import pieces
from randset.forms.sums import Sum


def enclose(sets: ConvexSet, tolerance: float | None, n_directions: int | None) -> Approximation:
    if tolerance is not None and not tolerance > 0:
        raise ValueError(f"tolerance must be positive, not {tolerance}")
    if isinstance(sets, rs.Polytope | rs.PolytopeArray):
        return Approximation(sets, sets, 0.0)  # type: ignore[arg-type]
    each = [
        _enclose(form.run(k, k + 1), tolerance, n_directions)
        for one in (sets if isinstance(sets, ConvexSetArray) else [sets])
        for _, form in pieces(one._settled)
        for k in range(len(form))
    ]
    if not isinstance(sets, ConvexSetArray):
        return each[0]
    inner, outer = rs.as_array([x.inner for x in each]), rs.as_array([x.outer for x in each])
    return Approximation(inner, outer, max(x.error for x in each))  # type: ignore[arg-type]


def _enclose(form: Form, tolerance: float | None, n_directions: int | None) -> Approximation:
    whole = wrap(form, True)
    if isinstance(whole, rs.Polytope):
        return Approximation(whole, whole, 0.0)
    if isinstance(form, Halfspaces):
        exact = rs.from_halfspaces(form.normals[0], form.limits[0], tolerance=form.tolerances[0])
        return Approximation(exact, exact, 0.0)
    if isinstance(form, Ball | Ellipsoid):
        centres, axes = form.spans()
        return approximate_ellipsoid(
            centres[0], axes[0].T, tolerance=tolerance, n_directions=n_directions
        )
    if isinstance(form, Sum):
        share = tolerance and tolerance / sum(not term.is_polytope for term in form.summands)
        terms = [_enclose(term, share, n_directions) for term in form.summands]
        inner, outer = reduce(add, [x.inner for x in terms]), reduce(add, [x.outer for x in terms])
        return Approximation(inner, outer, sum(x.error for x in terms))
    if not all(abs(corner).max() < float("inf") for corner in form.bounds):
        raise UnboundedError("the set is unbounded, so no polytope holds it")
    return approximate(
        whole.support,
        form.p,
        support_point=whole.support_point,
        tolerance=tolerance,
        n_directions=n_directions,
    )
