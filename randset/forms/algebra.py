"""Operations that make sets from sets. Polytopes of few vertices in few dimensions are built."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from randset.errors import LimitError, UnboundedError
from randset.forms.base import Form, Rows, by_directions, count_of, part, side_by_side, spread
from randset.forms.boxes import Box
from randset.forms.building import from_rows, pair_count
from randset.forms.corners import corners
from randset.forms.explicit import Empty, Explicit, built_if_small
from randset.forms.faces.routes import facet_rows, quick_rows
from randset.forms.halfspaces import BoundedHalfspaces, Halfspaces, locate
from randset.forms.lifting import intersection
from randset.forms.limits import MAX_EAGER_DIMENSION, MAX_EAGER_SUM_DIMENSION, MAX_QUICK_PAIRS
from randset.forms.meeting import meet
from randset.forms.mixed import Stored, assemble, paired_pieces, pieces, repeated, settled
from randset.forms.points import Points
from randset.forms.products import Product
from randset.forms.sums import Sum, sum_of, total_of
from randset.forms.unions import ConvexUnion
from randset.geometry import affine, halfspaces, sums
from randset.geometry.arguments import check_coordinates
from randset.types import Bools, Floats


def _pairwise(
    operation: Callable[[Form, Form], Stored], left: Stored, right: Stored, count: int, p: int
) -> Stored:
    return assemble(
        ((at, operation(one, other)) for at, one, other in paired_pieces(left, right, count)),
        count,
        p,
    )


def _mapped(operation: Callable[..., Form], sets: Stored, p: int, *arrays: Floats) -> Stored:
    count, placed = count_of(sets, *arrays), []
    for chosen, form in pieces(sets) if count else []:
        chosen = chosen if len(sets) == count else np.arange(count)
        given = arrays if len(chosen) == count else (part(array, chosen) for array in arrays)
        placed.append((chosen, _checked(operation(form, *given))))
    return assemble(placed, count, p)


def _checked(form: Form) -> Form:
    if not isinstance(form, Explicit):
        for values in form.coordinates():
            check_coordinates(values, name="the result")
    return form


def _is_empty(*forms: Form) -> bool:
    return any(isinstance(form, Empty) for form in forms)


def where_filled(form: Form, filled: Bools) -> Stored:
    """The form's sets, with empty ones in the places that are not `filled`."""
    if filled.all():
        return repeated(form, len(filled)) if len(form) == 1 else form
    kept, dropped = np.flatnonzero(filled), np.flatnonzero(~filled)
    placed = [(kept, part(form, kept)), (dropped, Empty.of(len(dropped), form.p))]
    return assemble([piece for piece in placed if len(piece[0])], len(filled), form.p)


def unbuilt_sum(left: Stored, right: Stored, count: int) -> Stored:
    def add(one: Form, other: Form) -> Form:
        return Empty.of(1, one.p) if _is_empty(one, other) else sum_of(one, other)

    return _pairwise(add, left, right, count, left.p)


def minkowski_sum(left: Stored, right: Stored, count: int) -> Stored:
    if type(left) is Explicit and type(right) is Explicit:
        one, other = left.batch, right.batch
        if one.p > MAX_EAGER_SUM_DIMENSION and count and min(one.dims.min(), other.dims.min()) > 0:
            form = Sum((left, right))
            check_coordinates(np.array(form.bounds), name="the result")
            return form
        few = one.p <= 2 or len(one.vertices) * len(other.vertices) <= MAX_QUICK_PAIRS
        if few or pair_count(one, other) <= MAX_QUICK_PAIRS:
            return Explicit(sums.minkowski_sums(one, other, count))
    return unbuilt_sum(left, right, count)


def total(sets: Stored) -> Stored:
    """One set: the Minkowski sum of them all."""
    forms = [form for _, form in pieces(sets)]
    if _is_empty(*forms):
        return built_if_small(Empty.of(1, sets.p))
    return built_if_small(sum_of(*map(total_of, forms or [Box.at(np.zeros((1, sets.p)))])))


def moved(sets: Stored, scales: Floats, shifts: Floats, count: int) -> Stored:
    if type(sets) is Explicit:
        return Explicit(affine.similar_copies(sets.batch, scales, shifts, count))

    def move(form: Form, scales: Floats, shifts: Floats) -> Form:
        return form.moved(scales, shifts)

    if scales.all():
        return _mapped(move, sets, sets.p, scales, shifts)
    # A set scaled to nothing is a point, even if it was unbounded.
    zero, placed = spread(scales == 0, count), []
    if len(kept := np.flatnonzero(~zero)):
        others = moved(part(sets, kept), part(scales, kept), part(shifts, kept), len(kept))
        placed.append((kept, others))
    lost = np.flatnonzero(zero)
    shrunk = _mapped(
        lambda form, at: form if _is_empty(form) else Box.at(at.copy()),
        part(sets, lost),
        sets.p,
        part(shifts, lost),
    )
    return assemble([*placed, (lost, shrunk)], count, sets.p)


def images(sets: Stored, matrices: Floats) -> Stored:
    q = matrices.shape[1]
    if type(sets) is Explicit and q <= MAX_EAGER_DIMENSION:
        return Explicit(affine.images(sets.batch, matrices, count_of(sets, matrices)))
    return _mapped(lambda form, own: form.image(own), sets, q, matrices.copy())


def products(left: Stored, right: Stored, count: int) -> Stored:
    p = left.p + right.p
    if type(left) is Explicit and type(right) is Explicit and p <= MAX_EAGER_DIMENSION:
        return Explicit(sums.products(left.batch, right.batch, count))

    def multiply(one: Form, other: Form) -> Form:
        if isinstance(one, Box) and isinstance(other, Box):
            return Box(*map(side_by_side, zip(one.bounds, other.bounds, strict=True)))
        return Empty.of(1, p) if _is_empty(one, other) else Product(one, other)

    return _pairwise(multiply, left, right, count, p)


def convex_unions(left: Stored, right: Stored, count: int) -> Stored:
    if type(left) is Explicit and type(right) is Explicit:
        return Explicit(sums.convex_unions(left.batch, right.batch, count))

    def join(one: Form, other: Form) -> Form:
        if _is_empty(one, other):
            return other if _is_empty(one) else one
        if not (one.is_bounded and other.is_bounded):
            raise UnboundedError("convex_union needs bounded sets")
        first, second = corners(one), corners(other)
        if first is None or second is None:
            return ConvexUnion(one, other)
        return Points.of(side_by_side([first, second]))

    return _pairwise(join, left, right, count, left.p)


def _with_rows(form: Form) -> Form:
    """A simplex or a parallelotope as its halfspaces, and a hull or small polytope as built."""
    form = built_if_small(form)
    if isinstance(form, Points) and form.p <= MAX_EAGER_DIMENSION:
        with suppress(LimitError):
            return Explicit(form.built)
    if form.rows is None and (rows := quick_rows(form)) is not None:
        return BoundedHalfspaces(
            *locate(rows.normals, rows.limits, np.zeros((1, form.p)))[0].contents()
        )
    return form


def intersections(left: Stored, right: Stored, count: int) -> Stored:
    if type(left) is Explicit and type(right) is Explicit:
        return Explicit(halfspaces.intersections(left.batch, right.batch, count))
    return settled(_pairwise(_intersect, left, right, count, left.p))


def _intersect(one: Form, other: Form) -> Stored:
    if _is_empty(one, other):
        return Empty.of(1, one.p)
    if isinstance(one, Box) and isinstance(other, Box):
        lower, upper = np.maximum(one.lower, other.lower), np.minimum(one.upper, other.upper)
        filled = spread(meet(one, other), len(lower))
        return where_filled(Box(np.minimum(lower, upper), upper), filled)
    one, other = _with_rows(one), _with_rows(other)
    count, first, second = count_of(one, other), one.rows, other.rows
    if isinstance(one, Explicit) and isinstance(other, Explicit):
        return Explicit(halfspaces.intersections(one.batch, other.batch, count))
    if one.p <= MAX_EAGER_DIMENSION and first and second and (one.is_bounded or other.is_bounded):
        return Explicit(
            from_rows(Rows._make(map(side_by_side, zip(first, second, strict=True))), count)
        )
    return where_filled(*intersection(one, other))


def differences(left: Stored, right: Stored, count: int) -> Stored:
    if type(left) is Explicit and type(right) is Explicit:
        return Explicit(halfspaces.differences(left.batch, right.batch, count))
    for chosen, form in pieces(right):
        if _is_empty(form):
            raise UnboundedError(f"set {chosen[0]} of other is empty, so every shift of it fits")
    return settled(_pairwise(_erode, left, right, count, left.p))


def _erode(outer: Form, inner: Form) -> Stored:
    if _is_empty(outer):
        return Empty.of(1, outer.p)
    if isinstance(outer, Box):
        lower, upper = outer.lower - inner.bounds[0], outer.upper - inner.bounds[1]
        filled = np.asarray((lower <= upper + outer.slacks + inner.slacks).all(axis=1))
        return where_filled(Box(np.minimum(lower, upper), upper), filled)
    rows = outer.rows or facet_rows(outer)
    limits = rows.limits - by_directions(inner.support, inner, rows.normals)
    system: Halfspaces
    system, filled = locate(rows.normals, limits, (outer.slacks + inner.slacks) / 64)
    return where_filled(
        BoundedHalfspaces(*system.contents()) if outer.is_bounded else system, filled
    )
