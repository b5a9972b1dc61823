"""Which way each form finds its faces."""

from __future__ import annotations

import numpy as np

from randset.forms.base import Form, Rows, spread, writable
from randset.forms.boxes import Box
from randset.forms.ellipsoids import Ball, Ellipsoid
from randset.forms.explicit import Empty, Explicit, built_if_small
from randset.forms.faces.base import BuiltFaces, Faces
from randset.forms.faces.boxes import BoxFaces
from randset.forms.faces.ellipsoids import EllipsoidFaces
from randset.forms.faces.empty import EmptyFaces
from randset.forms.faces.flats import dimensions
from randset.forms.faces.piecewise import Groups, PiecewiseFaces
from randset.forms.faces.points import PointsFaces
from randset.forms.faces.products import ProductFaces
from randset.forms.faces.search import FormFaces
from randset.forms.faces.zonotopes import ZonotopeFaces
from randset.forms.halfspaces import BoundedHalfspaces
from randset.forms.limits import MAX_EAGER_BOX_DIMENSION, MAX_EAGER_DIMENSION
from randset.forms.mixed import Mixed, Stored, pieces, repeated
from randset.forms.points import Points, padded_runs
from randset.forms.products import Product
from randset.forms.zonotopes import Zonotope
from randset.types import Floats


class MixedFaces(PiecewiseFaces):
    def __init__(self, sets: Mixed) -> None:
        super().__init__(sets.p, len(sets))
        self.sets = sets

    def find_groups(self) -> Groups:
        return [(places, faces_of(form)) for places, form in pieces(self.sets)]


def faces_of(sets: Stored) -> Faces:
    """The sets' faces, which they keep, so that no search is made twice."""
    if "faces" not in vars(sets):
        vars(sets)["faces"] = _route(sets)
    found: Faces = vars(sets)["faces"]
    return found


def _route(sets: Stored) -> Faces:
    if isinstance(sets, Mixed):
        return MixedFaces(sets)
    is_large_box = isinstance(sets, Box) and sets.p > MAX_EAGER_BOX_DIMENSION
    form, count = sets if is_large_box else built_if_small(sets), len(sets)
    if isinstance(form, Explicit):
        return BuiltFaces(form.batch)
    if isinstance(form, Empty) or not count:
        return EmptyFaces(count, form.p)
    if isinstance(form, Box):
        return BoxFaces(spread(form.lower, count), spread(form.upper, count))
    if isinstance(form, Product) and (form.p > MAX_EAGER_DIMENSION or form.is_curved):
        return ProductFaces(form, *(faces_of(repeated(x, count)) for x in (form.left, form.right)))
    if isinstance(form, Ball | Ellipsoid):
        return EllipsoidFaces(form)
    if isinstance(form, BoundedHalfspaces) and (plain := _recognised(form)) is not None:
        return faces_of(plain)
    if isinstance(form, Points):
        return PointsFaces(form)
    return ZonotopeFaces(form) if isinstance(form, Zonotope) else FormFaces(form)


def _recognised(form: BoundedHalfspaces) -> Form | None:
    """Boxes and simplices in many dimensions, whose faces need no search."""
    are_upright = (np.count_nonzero(form.normals, axis=2) <= 1).all()
    if form.p <= MAX_EAGER_DIMENSION or not (are_upright or form.limits.shape[1] == form.p + 1):
        return None
    if (dimensions(form) < form.p).any():
        return None
    if not are_upright:
        return _corners(form)
    ends = form.limits[:, :, None] / np.where(form.normals == 0, 1.0, form.normals)
    lower = np.where(form.normals < 0, ends, -np.inf).max(axis=1)
    return Box(lower + 0.0, np.where(form.normals > 0, ends, np.inf).min(axis=1))


def _corners(form: BoundedHalfspaces) -> Points:
    """At each vertex of a simplex, one row alone has any slack."""
    rows = form.normals * form.scales[:, None] / form.depths[:, :, None]
    weights = np.linalg.inv(np.pad(-rows, ((0, 0), (0, 0), (1, 0)), constant_values=1.0)).mT
    steps = weights[..., 1:] / weights[..., :1] * form.scales[:, None]
    return Points(writable(form.centres[:, None] + steps), form.tolerances)


def facet_rows(form: Form) -> Rows:
    """The rows of polytopes, by a search if need be."""
    if (rows := built_if_small(form).rows) is not None:
        return rows
    faces = faces_of(form)
    assert isinstance(faces, FormFaces)
    return faces.rows


def quick_rows(form: Form) -> Rows | None:
    """Rows that the form has, or that one inversion gives: a simplex's or a parallelotope's."""
    is_simplex = isinstance(form, Points) and form.points.shape[1] == form.p + 1
    is_parallelotope = isinstance(form, Zonotope) and form.generators.shape[1] == form.p
    if (is_simplex or is_parallelotope) and (faces_of(form).dims() == form.p).all():
        return facet_rows(form)
    return form.rows


def vertex_clouds(form: Form) -> Floats:
    """The vertices of polytopes as (K, n, p) points, by a search if need be."""
    return padded_runs(*faces_of(form).vertices(), np.arange(len(form)), repeat=True)
