"""One convex set, an array of them, and the operations between them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from randset.attributes import Attributes, unwrap
from randset.forms import algebra, comparisons, queries
from randset.forms.boxes import Box
from randset.forms.explicit import Explicit
from randset.forms.mixed import Stored, pieces
from randset.geometry.arguments import (
    as_floats,
    as_points,
    check_coordinates,
    check_dimension,
    paired_count,
)
from randset.types import Bools, Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from randset.approximation.refinement import Approximation

_UNSCALED = np.ones(1)


@functools.cache
def _class_of(is_polytope: bool, single: bool) -> type[ConvexSet]:
    from randset.polytope import Polytope, PolytopeArray

    if is_polytope:
        return Polytope if single else PolytopeArray
    return ConvexSet if single else ConvexSetArray


def wrap(sets: Stored, single: bool) -> ConvexSet:
    result = object.__new__(_class_of(sets.is_polytope, single))
    known = result.__dict__
    known["_given"] = sets
    if type(sets) is Explicit:
        known["_settled"] = known["_alone"] = sets
    return result


def checked_set(sets: object, name: str, p: int | None = None) -> ConvexSet:
    """An argument that must be a set or sets, of dimension `p` if that is given."""
    if not isinstance(sets, ConvexSet):
        raise ValueError(
            f"{name} must be a Polytope, a ConvexSet or an array of them, not {type(sets).__name__}"
        )
    if p is not None and p != sets._given.p:
        raise ValueError(f"mismatched dimensions: {name} has {sets.ambient_dim}, expected {p}")
    return sets


def _is_numeric(value: object) -> bool:
    return hasattr(value, "__array__") or isinstance(value, list | tuple | int | float)


class ConvexSet(Attributes[Any, Any, Any]):
    """A closed convex set: a polytope, a ball, an ellipsoid, halfspaces, or a sum or image of them.

    It is immutable. Two operands meet element by element, and one set or one point of shape (p,)
    broadcasts. A result that is a polytope is a `Polytope`, or a `PolytopeArray`.

    Examples
    --------
    >>> import randset as rs
    >>> rounded = rs.box([0, 0], [1, 1]) + rs.ball([0, 0], 0.5)
    >>> rounded.support([1, 0]), rounded.contains([1.4, 1.4])
    (1.5, False)
    """

    _single = True
    __array_ufunc__ = None  # Otherwise NumPy would turn `vector + P` into an array of objects.
    __pandas_priority__ = 5000  # The same for a Series or a DataFrame, whose own are lower.

    def __init__(self, *_: object) -> None:
        raise TypeError("make a ConvexSet with ball, ellipsoid, halfspaces, hull, box or the like")

    def __reduce__(self) -> tuple[Any, ...]:
        return wrap, (self._given, self._single)

    @property
    def __array_struct__(self) -> NoReturn:
        """Absent, but NumPy asks for it. That is the only sign that pandas gives of `frame @ P`.

        pandas' `dot` never defers to its operand, and would treat sets as an array of objects.
        """
        caller = sys._getframe(1)
        if caller.f_code.co_name == "dot" and caller.f_globals.get("__package__") == "pandas.core":
            raise TypeError("pandas does not let a set answer @: write frame.to_numpy() @ P")
        raise AttributeError("__array_struct__")

    def _pair(self, other: ConvexSet, p: int | None) -> tuple[Stored, Stored, int]:
        own, theirs = self._given, checked_set(other, "other", p)._given
        if not (type(own) is Box and type(theirs) is Box):
            own, theirs = self._settled, other._settled
        if self._single and other._single:
            return own, theirs, 1
        return own, theirs, paired_count(len(own), len(theirs), "other")

    def _points(self, values: ArrayLike, name: str) -> tuple[Floats, int, bool]:
        """The points, the length of the result, and whether it has no leading axis."""
        points, single = as_points(values, self._given.p, name)
        if self._single:
            return points, len(points), single
        return points, paired_count(len(self._given), len(points), name), False

    def _combine(
        self, operation: Callable[[Stored, Stored, int], Stored], other: ConvexSet
    ) -> ConvexSet:
        return wrap(operation(*self._pair(other, self._given.p)), self._single and other._single)

    def _compare(
        self, question: Callable[[Stored, Stored, int], Any], other: ConvexSet | ArrayLike
    ) -> Any:
        if isinstance(other, ConvexSet):
            answers = question(*self._pair(other, self._given.p))
            return unwrap(answers, self._single and other._single)
        (points, count, single), own = self._points(other, "point"), self._alone
        return unwrap(question(own, comparisons.singletons(points, own), count), single)

    def __add__(self, other: ConvexSet | ArrayLike) -> ConvexSet:
        """The Minkowski sum with a set, or the translate by a vector.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [1, 1]) + rs.hull([[0, 0], [1, 1]])
        <Polytope in 2-D: 6 vertices, 6 facets, volume 3>
        """
        if isinstance(other, ConvexSet):
            return self._combine(algebra.minkowski_sum, other)
        if not _is_numeric(other):
            return NotImplemented
        shifts, count, single = self._points(other, "vector")
        return wrap(algebra.moved(self._alone, _UNSCALED, shifts, count), single)

    def __radd__(self, other: ArrayLike) -> ConvexSet:
        starts_a_sum = isinstance(other, int) and other == 0
        return self if starts_a_sum else self + other

    def __sub__(self, vector: ArrayLike) -> ConvexSet:
        if isinstance(vector, ConvexSet):
            raise ValueError(
                "P - Q is ambiguous between sets: use P.minkowski_difference(Q) for the shifts of "
                "Q that fit in P, or P + (-Q) for all differences of their points"
            )
        return self + -as_floats(vector, "vector") if _is_numeric(vector) else NotImplemented

    def __rsub__(self, vector: ArrayLike) -> ConvexSet:
        return -self + vector

    def __mul__(self, factor: ArrayLike) -> ConvexSet:
        """The copy scaled about the origin, by a number or by one for each of K sets."""
        if not _is_numeric(factor):
            return NotImplemented
        scales = as_floats(factor, "factor")
        if scales.ndim > 1:
            raise ValueError(f"factor has shape {scales.shape}: write matrix @ P for a linear map")
        check_coordinates(scales.reshape(-1), name="factor")
        count = paired_count(len(self._given), scales.size, "factor")
        scaled = algebra.moved(self._alone, scales.ravel(), np.zeros((1, self._given.p)), count)
        return wrap(scaled, self._single and scales.ndim == 0)

    __rmul__ = __mul__

    def __truediv__(self, divisor: ArrayLike) -> ConvexSet:
        divisors = as_floats(divisor, "divisor")
        if not divisors.all():
            raise ValueError("cannot divide a set by zero")
        return self * (1.0 / divisors)

    def __neg__(self) -> Self:
        return cast(Self, self * -1.0)

    def __rmatmul__(self, matrix: ArrayLike) -> ConvexSet:
        """The image under a matrix of shape (q, p), or under K of them."""
        matrices, p = as_floats(matrix, "matrix"), self.ambient_dim
        if matrices.ndim not in (2, 3) or matrices.shape[-1] != p:
            raise ValueError(
                f"matrix has shape {matrices.shape}, but the sets have dimension {p}: "
                f"expected (q, {p}) or (K, q, {p})"
            )
        check_dimension(matrices.shape[-2], "the image")
        check_coordinates(matrices, name="matrix")
        stack = matrices.reshape(-1, *matrices.shape[-2:])
        paired_count(len(self._given), len(stack), "matrix")
        return wrap(algebra.images(self._settled, stack), self._single and matrices.ndim == 2)

    def project(self, axes: Sequence[int]) -> Self:
        """The shadow on the given coordinate axes, counted from 0.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [2, 1]).project([0]).bounds
        (array([0.]), array([2.]))
        """
        try:
            matrix = np.eye(self.ambient_dim)[np.atleast_1d(axes)]
        except IndexError:
            raise ValueError(f"axes must be whole numbers below {self.ambient_dim}") from None
        return cast(Self, self.__rmatmul__(matrix))

    def __and__(self, other: ConvexSet) -> ConvexSet:
        """The intersection, which is flat where the sets only touch. Neither may be curved.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [2, 2]) & rs.box([1, 1], [3, 3])
        <Polytope in 2-D: 4 vertices, 4 facets, volume 1>
        """
        if not isinstance(other, ConvexSet):
            return NotImplemented
        return self._combine(algebra.intersections, other)

    def convex_union(self, other: ConvexSet) -> ConvexSet:
        """The hull of the union.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [1, 1]).convex_union(rs.box([2, 0], [3, 1])).volume
        3.0
        """
        return self._combine(algebra.convex_unions, other)

    def minkowski_difference(self, other: ConvexSet) -> ConvexSet:
        """The set of x for which ``other + x`` lies in this set, which must not be curved.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [3, 3]).minkowski_difference(rs.box([0, 0], [1, 1]))
        <Polytope in 2-D: 4 vertices, 4 facets, volume 4>
        """
        return self._combine(algebra.differences, other)

    def product(self, other: ConvexSet) -> ConvexSet:
        """The Cartesian product, with this set's coordinates first.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0], [2]).product(rs.box([0], [3]))
        <Polytope in 2-D: 4 vertices, 4 facets, volume 6>
        """
        check_dimension(self.ambient_dim + checked_set(other, "other").ambient_dim, "the product")
        return wrap(algebra.products(*self._pair(other, None)), self._single and other._single)

    def contains(self, other: ConvexSet | ArrayLike) -> bool | Bools:
        """Whether a set or a point lies in this one. Sets are closed: the boundary is inside.

        See `witness` for a point that shows why not, and `tolerance` for the slack allowed.

        Examples
        --------
        >>> import randset as rs
        >>> square = rs.box([0, 0], [1, 1])
        >>> square.contains([1, 1]), square.contains(2 * square)
        (True, False)
        """
        if isinstance(other, ConvexSet):
            return cast("bool | Bools", self._compare(comparisons.include, other))
        points, count, single = self._points(other, "point")
        return cast("bool | Bools", unwrap(comparisons.hold(self._alone, points, count), single))

    def witness(self, other: ConvexSet | ArrayLike) -> Floats:
        """An extreme point of `other` that is outside this set, or NaN where there is none.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [1, 1]).witness(rs.hull([[0, 0], [2, 1]]))
        array([2., 1.])
        """
        return np.asarray(self._compare(comparisons.witnesses, other))

    def equals(self, other: ConvexSet) -> bool | Bools:
        """Whether each set contains the other.

        Examples
        --------
        >>> import randset as rs
        >>> rs.hull([[0, 0], [1, 0], [2, 0]]).equals(rs.box([0, 0], [2, 0]))
        True
        """
        return self.contains(checked_set(other, "other")) & other.contains(self)

    def intersects(self, other: ConvexSet | ArrayLike) -> bool | Bools:
        """Whether the sets share a point. Touching counts.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [1, 1]).intersects(rs.box([1, 1], [2, 2]))
        True
        """
        return cast("bool | Bools", self._compare(comparisons.intersect, other))

    def distance(self, other: ConvexSet | ArrayLike) -> float | Floats:
        """The least distance to a set or a point, which is inf from the empty set.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [1, 1]).distance([4, 5])
        5.0
        """
        return cast("float | Floats", self._compare(comparisons.distance, other))

    def nearest(self, point: ArrayLike) -> Floats:
        """The point of the set nearest the given one, which is that point itself if inside.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [1, 1]).nearest([2, 0.5])
        array([1. , 0.5])
        """
        points, _, single = self._points(point, "point")
        nearest = queries.nearest(self._alone, points)
        return nearest[0] if single else nearest

    def to_polytope(
        self, *, tolerance: float | None = None, n_directions: int | None = None
    ) -> Approximation:
        """Polytopes inside and around a bounded set, within `tolerance` of each other.

        The options are those of `approximate`. A polytope is its own approximation.

        Examples
        --------
        >>> import randset as rs
        >>> disc = rs.ball([0, 0], 1).to_polytope(tolerance=1e-3)
        >>> round(disc.inner.volume, 2), round(disc.outer.volume, 2), disc.error <= 1e-3
        (3.14, 3.14, True)
        """
        from randset.approximation.sets import enclose

        return enclose(self, tolerance, n_directions)

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Draw the set, or above three dimensions its pairwise projections.

        `coordinates` chooses the axes to show, and `names` labels all p of them. Other keywords
        are properties of a matplotlib ``PolyCollection``.

        Examples
        --------
        >>> import randset as rs
        >>> ax = rs.box([0, 0], [2, 1]).plot(names=["age", "pay"], color="grey")
        >>> ax.get_xlabel()
        'age'
        """
        from randset.plots.sets import plot_sets

        return plot_sets(self, ax=ax, **style)

    def __contains__(self, other: ConvexSet | ArrayLike) -> bool:
        return bool(self.contains(other))

    def _kinds(self) -> str:
        return ", ".join(dict.fromkeys(form.kind for _, form in pieces(self._given)))

    def __repr__(self) -> str:
        return f"<ConvexSet in {self.ambient_dim}-D: {self._kinds()}>"


class ConvexSetArray(ConvexSet):
    """K convex sets of one ambient dimension, indexed like a one-dimensional NumPy array.

    It has the methods of `ConvexSet`, with a leading axis K on their results.

    Examples
    --------
    >>> import randset as rs
    >>> rs.ball([0, 0], [1, 2, 3]).contains([0, 2])
    array([False,  True,  True])
    """

    _single = False

    if TYPE_CHECKING:

        def contains(self, other: ConvexSet | ArrayLike) -> Bools: ...
        def equals(self, other: ConvexSet) -> Bools: ...
        def intersects(self, other: ConvexSet | ArrayLike) -> Bools: ...
        def distance(self, other: ConvexSet | ArrayLike) -> Floats: ...
        def support(self, directions: ArrayLike) -> Floats: ...

    def __len__(self) -> int:
        return len(self._given)

    def __iter__(self) -> Iterator[ConvexSet]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, other: object) -> bool:
        raise TypeError("`in` is ambiguous for an array of sets: use contains")

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> ConvexSet: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | Ints | Bools) -> ConvexSetArray: ...
    def __getitem__(self, key: Any) -> ConvexSet:
        sets = vars(self).get("_settled", self._given)
        if isinstance(key, slice):
            start, stop, step = key.indices(len(self))
            if step == 1:
                return wrap(sets.run(start, max(start, stop)), False)
            indices = np.arange(start, stop, step)
        elif isinstance(key, int | np.integer) and not isinstance(key, bool):
            if not -len(self) <= int(key) < len(self):
                raise IndexError(f"index {key} is out of range for {len(self)} sets")
            index = int(key) % len(self)
            return wrap(sets.run(index, index + 1), True)
        else:
            indices = np.arange(len(self))[key]
            if indices.ndim != 1:
                raise IndexError(f"a {type(self).__name__} has one axis")
        return wrap(sets.take(indices), False)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} in {self.ambient_dim}-D: {self._kinds()}>"
