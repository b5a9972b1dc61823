"""What can be asked of one set alone: of any convex set, and of a polytope."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import Any, Generic, Literal, NoReturn, TypeVar, cast, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset.caching import cached_property
from randset.errors import ApproximationWarning
from randset.forms import queries
from randset.forms.boxes import Box
from randset.forms.estimates import sampling, volumes
from randset.forms.explicit import Explicit
from randset.forms.faces.base import BuiltFaces, Faces
from randset.forms.faces.routes import faces_of
from randset.forms.mixed import Stored, pieces, settled
from randset.forms.points import Points
from randset.geometry.arguments import as_count, as_floats, as_points
from randset.types import Floats, Ints, Seed

Count = TypeVar("Count")
Real = TypeVar("Real")
Flag = TypeVar("Flag")
Method = Literal["auto", "exact", "walk"]


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(False)  # type: ignore[call-arg]  # `write=False` takes twice as long
    return view


def unwrap(values: NDArray[Any], single: bool) -> Any:
    """Drop the leading axis of a batch of one."""
    if not single:
        return values
    return values[0] if values.ndim > 1 else values.item(0)


@dataclass(frozen=True, eq=False)
class VolumeEstimate(Generic[Real]):
    """What `estimate_volume` returns. For an array of K sets, each field has shape (K,).

    Attributes
    ----------
    value, error
        The volume is within `error` of `value` at least 95% of the time. An exact value has
        error 0.
    log_value, log_error
        The same for its natural logarithm, since in many dimensions a volume may be too large or
        too small for a float.

    Examples
    --------
    >>> import randset as rs
    >>> estimate = rs.box([0] * 10, [2] * 10).estimate_volume()
    >>> estimate.value, estimate.error
    (1024.0, 0.0)
    """

    value: Real
    error: Real
    log_value: Real
    log_error: Real


class Attributes(Generic[Count, Real, Flag]):
    """Shapes are those of one set; an array of K sets adds a leading axis K.

    A point that belongs to the empty set, such as its centroid, is NaN.
    """

    _given: Stored
    _single: bool

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable")

    @cached_property
    def _settled(self) -> Stored:
        return settled(self._given)

    @cached_property
    def _alone(self) -> Stored:
        """What answers when no other set is involved. A box then has closed forms."""
        given = self._given
        return given if type(given) is Box else self._settled

    @cached_property
    def _faces(self) -> Faces:
        given = self._given
        return BuiltFaces(given.batch) if type(given) is Explicit else faces_of(self._alone)

    def _count(self, values: Ints) -> Count:
        return cast(Count, values.item(0) if self._single else frozen(values))

    def _real(self, values: Floats) -> Real:
        return cast(Real, values.item(0) if self._single else frozen(values))

    def _rows(self, values: Floats) -> Floats:
        return frozen(values[0] if self._single else values)

    @property
    def ambient_dim(self) -> int:
        """The number p of coordinates."""
        return self._given.p

    @property
    def dim(self) -> Count:
        """The affine dimension: 0 for a point, and -1 for the empty set."""
        return self._count(self._faces.dims())

    @property
    def is_empty(self) -> Flag:
        """Whether the set has no point."""
        return cast(Flag, unwrap(queries.are_empty(self._given), self._single))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        return self._faces.moments()

    @property
    def measure(self) -> Real:
        """The size in the set's own dimension: length, area and so on, and 1 for a point."""
        return self._real(self._moments[0])

    @cached_property
    def _volumes(self) -> Floats:
        return self._faces.volumes()

    @property
    def volume(self) -> Real:
        """The p-dimensional measure, which is 0 for a flat set."""
        return self._real(self._volumes)

    @property
    def centroid(self) -> Floats:
        """The mean of a uniform point of the set, of shape (p,)."""
        return self._rows(self._faces.centroids())

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lower and upper corners of the bounding box."""
        lower, upper = queries.bounds(self._given)
        return self._rows(lower), self._rows(upper)

    @property
    def diameter(self) -> Real:
        """The greatest distance between two points of the set."""
        return self._real(self._faces.diameters())

    @property
    def tolerance(self) -> Real:
        """The distance, set by size and rounding, within which a point counts as on the set."""
        return self._real(queries.tolerances(self._alone))

    def support(self, directions: ArrayLike) -> float | Floats:
        """The support function, max ⟨u, x⟩ over the set: -inf if it is empty, inf if unbounded.

        Directions of shape (m, p) give (m,), or (K, m) on an array. One of shape (p,) drops m.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [2, 1]).support([[1, 1], [0, 1]])
        array([3., 1.])
        """
        rows, single = as_points(directions, self.ambient_dim, "directions")
        values = queries.supports(self._given, rows)
        return cast("float | Floats", unwrap(values[:, 0] if single else values, self._single))

    def support_point(self, directions: ArrayLike) -> Floats:
        """A point that attains `support`, or NaN. It adds a last axis p to that result's shape.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [2, 1]).support_point([1, 1])
        array([2., 1.])
        """
        rows, single = as_points(directions, self.ambient_dim, "directions")
        points = queries.support_points(self._given, rows)
        points = points[:, 0] if single else points
        return points[0] if self._single else points

    def sample(self, n: int, *, rng: Seed = None, method: Method = "auto") -> Floats:
        """Uniform points, in the set's own dimension, of shape (n, p).

        They are exactly uniform and independent wherever the faces are few enough. Otherwise a
        random walk gives points that are nearly so, with an `ApproximationWarning`.
        ``method="exact"`` raises `LimitError` in its place, and ``method="walk"`` asks for the
        walk, with no warning.

        Examples
        --------
        >>> import randset as rs
        >>> rs.hull([[0, 0], [3, 0], [0, 3]]).sample(10_000, rng=0).mean(axis=0).round(1)
        array([1., 1.])
        """
        if method not in get_args(Method):
            raise ValueError(f'method must be "auto", "exact" or "walk", not {method!r}')
        for index in np.flatnonzero(queries.are_empty(self._given))[:1]:
            raise ValueError(f"cannot sample from set {index}: it is empty")
        size, generator = as_count(n, "n"), np.random.default_rng(rng)
        if method == "exact":
            points = self._faces.sample(size, generator)
        else:
            points, exact = sampling.sample(self._alone, size, generator, method == "walk")
            if not exact and method == "auto":
                warnings.warn(
                    "the set has too many faces for exact sampling, so these points come from a "
                    'random walk and are only nearly uniform; pass method="walk" to accept that',
                    ApproximationWarning,
                    stacklevel=2,
                )
        return points[0] if self._single else points

    def estimate_volume(self, rtol: float = 0.05, rng: Seed = 0) -> VolumeEstimate[Real]:
        """The volume, exactly where that is cheap, and otherwise by a random walk.

        The walk goes on until the standard error is about a quarter of `rtol`, so the value is
        almost always within that share of the truth. Halving `rtol` takes four times as long.

        Examples
        --------
        >>> import numpy as np
        >>> import randset as rs
        >>> turn = np.linalg.qr(np.random.default_rng(0).normal(size=(20, 20)))[0]
        >>> cube = rs.from_halfspaces(np.vstack([turn, -turn]), np.full(40, 0.5))
        >>> estimate = cube.estimate_volume(rtol=0.05)
        >>> abs(estimate.value - 1) < 0.05 and estimate.error < 0.05
        True
        """
        share = as_floats(rtol, "rtol")
        if share.ndim or not 0 < share < 1:
            raise ValueError(f"rtol must be a number between 0 and 1, such as 0.05, not {rtol!r}")
        target = math.log1p(share) / 4
        values, logs, ses = volumes.estimate(self._alone, target, np.random.default_rng(rng))
        margins = volumes.margins(ses)
        errors = np.where(ses > 0, values, 0.0) * np.expm1(margins)
        return VolumeEstimate(*map(self._real, (values, errors, logs, margins)))


class FaceAttributes(Attributes[Count, Real, Flag]):
    """What needs a polytope's faces. Where those are too many to find, it raises `LimitError`."""

    @property
    def has_few_faces(self) -> bool:
        """Whether counts, measures and centroids take no long search. One answer for an array."""
        return self._faces.are_quick

    def lists_vertices_within(self, most: int) -> bool:
        """Whether each set is known to have at most `most` vertices, which need no long search.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [1, 1]).lists_vertices_within(500)
        True
        """
        return all(
            form.vertex_bound <= most and (isinstance(form, Points) or faces_of(form).are_quick)
            for _, form in pieces(self._settled)
        )

    @property
    def n_vertices(self) -> Count:
        """The number of extreme points."""
        return self._count(self._faces.vertex_counts())

    @property
    def n_facets(self) -> Count:
        """The number of true facets, in the set's own dimension: a cube has 6, a segment 2."""
        return self._count(self._faces.facet_counts())

    @property
    def surface_measure(self) -> Real:
        """The total measure of the facets: a polygon's perimeter in any space, 2 for a segment."""
        return self._real(self._faces.boundary_measures())

    @property
    def covariance(self) -> Floats:
        """The covariance of a uniform point of the set, of shape (p, p)."""
        return self._rows(self._faces.covariances())

    @property
    def second_moments(self) -> Floats:
        """∫ x xᵀ over the set in its own dimension, of shape (p, p)."""
        measure, centroid = self._moments
        mean = self._faces.covariances() + centroid[:, :, None] * centroid[:, None, :]
        mean[self._faces.dims() < 0] = 0.0
        return self._rows(measure[:, None, None] * mean)

    @cached_property
    def _steiner(self) -> tuple[Floats, Floats]:
        return self._faces.steiner()

    @property
    def steiner_point(self) -> Floats:
        """The mean of the furthest point over all directions, which adds under Minkowski sums.

        It is exact for sets of `dim` up to 3. Above that it is the mean over some 4,000 fixed
        directions, still inside the set, and `steiner_error` says how far off it may be.
        """
        return self._rows(self._steiner[0])

    @property
    def steiner_error(self) -> Real:
        """The standard error of `steiner_point`, as a distance: some 0.3% of the diameter, or 0."""
        return self._real(self._steiner[1])

    @cached_property
    def _chebyshev(self) -> tuple[Floats, Floats]:
        return self._faces.chebyshev()

    @property
    def chebyshev_center(self) -> Floats:
        """The centre of a largest ball inside the set, in the set's own dimension."""
        return self._rows(self._chebyshev[0])

    @property
    def chebyshev_radius(self) -> Real:
        """The radius of the ball about `chebyshev_center`."""
        return self._real(self._chebyshev[1])

    def to_ragged(self) -> tuple[Floats, Ints]:
        """All vertices, and offsets: set k has the rows ``offsets[k]:offsets[k + 1]``.

        Examples
        --------
        >>> import randset as rs
        >>> vertices, offsets = rs.box_family([0, 0], [1, 2]).to_ragged()
        >>> vertices.shape, offsets
        ((8, 2), array([0, 4, 8]))
        """
        vertices, offsets = self._faces.vertices()
        return frozen(vertices), frozen(offsets)

    def to_ragged_halfspaces(self) -> tuple[Floats, Floats, Ints]:
        """All rows of `halfspaces`, as A, b and offsets.

        Examples
        --------
        >>> import randset as rs
        >>> A, b, offsets = rs.box_family([0, 0], [1, 2]).to_ragged_halfspaces()
        >>> A.shape, b.shape, offsets
        ((8, 2), (8,), array([0, 4, 8]))
        """
        planes, offsets = map(frozen, self._faces.planes())
        return planes[:, :-1], planes[:, -1], offsets
