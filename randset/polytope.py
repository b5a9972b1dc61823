"""One polytope, and an array of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from randset.attributes import FaceAttributes, frozen
from randset.convex import ConvexSet, ConvexSetArray, checked_set
from randset.forms.explicit import Explicit
from randset.forms.mixed import Stored, concatenate
from randset.types import Bools, Floats, Ints, Matrix, Vector

if TYPE_CHECKING:
    import shapely
    import trimesh

    from randset.files.shapely_io import Geometries

_QUICK_TO_MEASURE = 256  # vertices


def joined(sets: ConvexSet | Iterable[ConvexSet]) -> Stored:
    """Sets and arrays of them, one after another."""
    items = [sets] if isinstance(sets, ConvexSet) else list(sets)
    if not items:
        raise ValueError("sets is empty, so its dimension is unknown")
    p = checked_set(items[0], "set 0").ambient_dim
    return concatenate([checked_set(x, f"set {k}", p)._settled for k, x in enumerate(items)])


class _Exports:
    def to_shapely(self) -> shapely.Geometry | Geometries:
        """A shapely geometry, or an array of them, for sets in the plane.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0], [2, 1]).to_shapely().area
        2.0
        """
        from randset.files.shapely_io import to_shapely

        return to_shapely(self)  # type: ignore[arg-type]

    def to_trimesh(self) -> trimesh.Trimesh | list[trimesh.Trimesh]:
        """A triangle mesh, or a list of them, for sets in three dimensions.

        Examples
        --------
        >>> import randset as rs
        >>> rs.box([0, 0, 0], [1, 2, 3]).to_trimesh().is_watertight
        True
        """
        from randset.files.trimesh_io import to_trimesh

        return to_trimesh(self)  # type: ignore[arg-type]


class Polytope(FaceAttributes[int, float, bool], ConvexSet, _Exports):
    """One closed, bounded convex set with finitely many faces. It may be flat or empty.

    It remembers how it was given, and finds many vertices or facets only if a question needs them.

    Examples
    --------
    >>> import randset as rs
    >>> rs.box([0, 0], [2, 1]) + rs.hull([[0, 0], [1, 1]])
    <Polytope in 2-D: 6 vertices, 6 facets, volume 5>
    >>> rs.box([0] * 100, [1] * 100).n_vertices == 2**100
    True
    """

    def __init__(self, *_: object) -> None:
        raise TypeError("make a Polytope with hull, box, from_halfspaces, zonotope or empty")

    if TYPE_CHECKING:
        # One polytope gives one answer, unless its operand is an array.

        @overload
        def __add__(self, other: Polytope | Vector) -> Polytope: ...
        @overload
        def __add__(self, other: PolytopeArray | Matrix) -> PolytopeArray: ...
        @overload
        def __add__(self, other: ConvexSet | ArrayLike) -> ConvexSet: ...
        def __add__(self, other: Any) -> ConvexSet: ...
        @overload
        def __and__(self, other: ConvexSetArray) -> PolytopeArray: ...  # type: ignore[overload-overlap]
        @overload
        def __and__(self, other: ConvexSet) -> Polytope: ...
        def __and__(self, other: ConvexSet) -> Sets: ...
        @overload
        def __mul__(self, factor: float) -> Polytope: ...
        @overload
        def __mul__(self, factor: ArrayLike) -> Sets: ...
        def __mul__(self, factor: ArrayLike) -> Sets: ...

        __rmul__ = __mul__

        @overload
        def __rmatmul__(self, matrix: Matrix) -> Polytope: ...
        @overload
        def __rmatmul__(self, matrix: ArrayLike) -> Sets: ...
        def __rmatmul__(self, matrix: ArrayLike) -> Sets: ...
        @overload
        def contains(self, other: Polytope | Vector) -> bool: ...
        @overload
        def contains(self, other: ConvexSetArray | Matrix) -> Bools: ...
        @overload
        def contains(self, other: ConvexSet | ArrayLike) -> bool | Bools: ...
        def contains(self, other: Any) -> bool | Bools: ...
        @overload
        def support(self, directions: Vector) -> float: ...
        @overload
        def support(self, directions: Matrix) -> Floats: ...
        @overload
        def support(self, directions: ArrayLike) -> float | Floats: ...
        def support(self, directions: ArrayLike) -> float | Floats: ...
        def to_shapely(self) -> shapely.Geometry: ...
        def to_trimesh(self) -> trimesh.Trimesh: ...

    @property
    def vertices(self) -> Floats:
        """The true vertices, of shape (n, p). A polygon's in the plane run counter-clockwise."""
        given = self._given
        return frozen(given.batch.vertices) if type(given) is Explicit else self.to_ragged()[0]

    @property
    def halfspaces(self) -> tuple[Floats, Floats]:
        """(A, b) with unit rows, such that the set is ``A x <= b``.

        The facets come first. A flat set's equalities follow, each as two opposite rows. Above 16
        dimensions, a set that was given by halfspaces has those, redundant ones included.
        """
        return self.to_ragged_halfspaces()[:2]

    @property
    def facets(self) -> list[Ints]:
        """For each facet, in the order of `halfspaces`, the indices of its vertices."""
        return self._faces.facets()

    def __repr__(self) -> str:
        # A repr must not start a long computation.
        if not isinstance(self._settled, Explicit):
            what = self._kinds()
        elif self.dim < 1:
            what = "empty" if self.is_empty else f"the point {self.vertices[0].tolist()}"
        else:
            what = f"{self.n_vertices} vertices, {self.n_facets} facets"
            if self.dim < self.ambient_dim:
                what = f"flat, of dimension {self.dim}, {what}"
            elif self.n_vertices <= _QUICK_TO_MEASURE:
                what += f", volume {self.volume:.6g}"
        return f"<Polytope in {self.ambient_dim}-D: {what}>"


class PolytopeArray(FaceAttributes[Ints, Floats, Bools], ConvexSetArray, _Exports):
    """K polytopes of one ambient dimension, held in flat arrays. Immutable.

    It has the methods of `Polytope`, with a leading axis K on their results, and is indexed like
    a one-dimensional NumPy array.

    Parameters
    ----------
    sets
        Polytopes, or arrays of them, to put one after another.

    Examples
    --------
    >>> import randset as rs
    >>> sets = rs.PolytopeArray([rs.box([0, 0], [2, 2]), rs.hull([[0, 0], [1, 0], [0, 1]])])
    >>> sets.volume
    array([4. , 0.5])
    >>> sets[1]
    <Polytope in 2-D: 3 vertices, 3 facets, volume 0.5>
    """

    def __init__(self, sets: Iterable[Sets]) -> None:
        vars(self)["_given"] = joined(sets)
        if not self._given.is_polytope:
            raise ValueError("some of the sets are curved or unbounded: join them with concatenate")

    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[Polytope]: ...
        @overload
        def __getitem__(self, key: int | np.integer[Any]) -> Polytope: ...
        @overload
        def __getitem__(self, key: slice | Sequence[int] | Ints | Bools) -> PolytopeArray: ...
        def __getitem__(self, key: Any) -> Sets: ...
        @overload
        def __add__(self, other: Sets | Vector | Matrix) -> PolytopeArray: ...
        @overload
        def __add__(self, other: ConvexSet | ArrayLike) -> ConvexSetArray: ...
        def __add__(self, other: Any) -> ConvexSetArray: ...
        def __mul__(self, factor: ArrayLike) -> PolytopeArray: ...
        def __rmul__(self, factor: ArrayLike) -> PolytopeArray: ...
        def __truediv__(self, divisor: ArrayLike) -> PolytopeArray: ...
        def __rmatmul__(self, matrix: ArrayLike) -> PolytopeArray: ...
        @overload
        def convex_union(self, other: Sets) -> PolytopeArray: ...
        @overload
        def convex_union(self, other: ConvexSet) -> ConvexSetArray: ...
        def convex_union(self, other: ConvexSet) -> ConvexSetArray: ...
        @overload
        def product(self, other: Sets) -> PolytopeArray: ...
        @overload
        def product(self, other: ConvexSet) -> ConvexSetArray: ...
        def product(self, other: ConvexSet) -> ConvexSetArray: ...
        def to_shapely(self) -> Geometries: ...
        def to_trimesh(self) -> list[trimesh.Trimesh]: ...
        def __and__(self, other: ConvexSet) -> PolytopeArray: ...

    @property
    def vertices(self) -> list[Floats]:
        """Each set's vertices. `to_ragged` gives them all without a Python object for each."""
        vertices, offsets = self.to_ragged()
        return [vertices[start:stop] for start, stop in pairwise(offsets.tolist())]

    @property
    def halfspaces(self) -> list[tuple[Floats, Floats]]:
        """Each set's (A, b). See also `to_ragged_halfspaces`."""
        normals, limits, offsets = self.to_ragged_halfspaces()
        return [(normals[a:b], limits[a:b]) for a, b in pairwise(offsets.tolist())]

    @property
    def facets(self) -> list[list[Ints]]:
        """Each set's `facets`."""
        return [each.facets for each in self]

    def __repr__(self) -> str:
        if not isinstance(self._settled, Explicit):
            return super().__repr__()
        parts, dims, counts = [f"{len(self):,} in {self.ambient_dim}-D"], self.dim, self.n_vertices
        if len(self):
            parts.append(" to ".join(map(str, sorted({counts.min(), counts.max()}))) + " vertices")
        for kind, chosen in (
            ("flat", (dims >= 0) & (dims < self.ambient_dim)),
            ("empty", dims < 0),
        ):
            if chosen.any():
                parts.append(f"{chosen.sum():,} {kind}")
        return f"<PolytopeArray of {', '.join(parts)}>"


Sets = Polytope | PolytopeArray
