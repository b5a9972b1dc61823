"""The ways to make sets."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from randset.convex import ConvexSet, ConvexSetArray, wrap
from randset.forms import algebra, given
from randset.forms.ellipsoids import Ball, Ellipsoid
from randset.forms.explicit import Empty, built_if_small
from randset.forms.given import System
from randset.forms.zonotopes import Zonotope
from randset.geometry.arguments import (
    as_count,
    as_floats,
    as_tolerance,
    check_coordinates,
    check_dimension,
    paired_count,
)
from randset.geometry.ragged import check_size, counts_of, interleave, offsets_of, one_run
from randset.polytope import Polytope, PolytopeArray, Sets, joined
from randset.types import Floats, Ints, Matrices, Matrix, Vector

_SEQUENCE = (list, tuple)


@overload
def hull(points: Matrix, *, tolerance: ArrayLike | None = None) -> Polytope: ...
@overload
def hull(points: Matrices, *, tolerance: ArrayLike | None = None) -> PolytopeArray: ...
@overload
def hull(
    points: ArrayLike, *, groups: ArrayLike, tolerance: ArrayLike | None = None
) -> PolytopeArray: ...
@overload
def hull(
    points: ArrayLike | Sequence[ArrayLike],
    *,
    groups: ArrayLike | None = None,
    tolerance: ArrayLike | None = None,
) -> Sets: ...
def hull(
    points: ArrayLike | Sequence[ArrayLike],
    *,
    groups: ArrayLike | None = None,
    tolerance: ArrayLike | None = None,
) -> Sets:
    """The convex hull of one cloud of points, or of each of many.

    Points may repeat, and may lie in a flat of any dimension.

    Parameters
    ----------
    points
        Shape (n, p) for one set; (K, n, p), or a list of K arrays (n_k, p), for an array of sets.
    groups
        With points of shape (n, p), a label for each row. Sets come in order of first appearance.
    tolerance
        How far rounding may have moved a coordinate: one number, or one for each axis. Points
        that are so near a flat or a facet lie in it.

    Examples
    --------
    >>> import randset as rs
    >>> rs.hull([[0, 0, 0], [1, 1, 1], [2, 2, 2]])
    <Polytope in 3-D: flat, of dimension 1, 2 vertices, 2 facets>
    """
    rows, offsets, single = _runs(points, "points")
    check_dimension(rows.shape[1], "points")
    if groups is not None:
        if not single:
            raise ValueError("groups needs points of shape (n, p)")
        rows, offsets = _grouped(rows, groups)
    sets = given.clouds(rows, offsets, as_tolerance(tolerance, rows.shape[1]))
    return cast(Sets, wrap(sets, single and groups is None))


def from_ragged(
    points: ArrayLike, offsets: ArrayLike, *, tolerance: ArrayLike | None = None
) -> PolytopeArray:
    """The hull of each run ``points[offsets[k]:offsets[k + 1]]``: the inverse of `to_ragged`.

    Examples
    --------
    >>> import randset as rs
    >>> rs.from_ragged([[0, 0], [1, 0], [0, 1], [5, 5]], [0, 3, 4]).dim
    array([2, 0])
    """
    rows, ends = as_floats(points, "points"), np.asarray(offsets)
    if rows.ndim != 2:
        raise ValueError(f"points has shape {rows.shape}: expected (n, p)")
    check_dimension(rows.shape[1], "points")
    usable = ends.ndim == 1 and len(ends) and ends.dtype.kind in "iu"
    if not usable or ends[0] != 0 or ends[-1] != len(rows) or (ends[1:] < ends[:-1]).any():
        raise ValueError(f"offsets must be whole numbers that rise from 0 to {len(rows)}")
    sets = given.clouds(rows, ends.astype(np.int64), as_tolerance(tolerance, rows.shape[1]))
    return cast(PolytopeArray, wrap(sets, False))


@overload
def box(lower: Vector, upper: Vector) -> Polytope: ...
@overload
def box(lower: Matrix, upper: ArrayLike) -> PolytopeArray: ...
@overload
def box(lower: ArrayLike, upper: ArrayLike) -> Sets: ...
def box(lower: ArrayLike, upper: ArrayLike) -> Sets:
    """The box between two corners of shape (p,), or K boxes from (K, p). It may be flat.

    Examples
    --------
    >>> import randset as rs
    >>> rs.box([0, 0], [2, 1])
    <Polytope in 2-D: 4 vertices, 4 facets, volume 2>
    >>> rs.box([0, 0], [[1, 1], [2, 2]]).volume
    array([1., 4.])
    """
    low, high = np.atleast_1d(as_floats(lower, "lower"), as_floats(upper, "upper"))
    if not {low.ndim, high.ndim} <= {1, 2} or low.shape[-1] != high.shape[-1]:
        raise ValueError(
            f"lower and upper have shapes {low.shape} and {high.shape}: "
            "expected (p,) or (K, p), with the same dimension p"
        )
    p, single = low.shape[-1], low.ndim == high.ndim == 1
    check_dimension(p, "lower")
    count = paired_count(low.size // p, high.size // p, "upper")
    check_size(16.0 * count * p)
    corners, each = np.empty((2, count, p)), np.arange(count + 1)
    corners[0], corners[1] = low, high
    low, high = corners[0], corners[1]
    check_coordinates(low, each, "lower")
    check_coordinates(high, each, "upper")
    if np.count_nonzero(low > high):
        index, axis = np.argwhere(low > high)[0]
        where = f"axis {axis}" if single else f"axis {axis} of set {index}"
        raise ValueError(
            f"lower exceeds upper on {where}: {low[index, axis]} > {high[index, axis]}"
        )
    return cast(Sets, wrap(given.boxes(low, high), single))


@overload
def from_halfspaces(A: Matrix, b: Vector, *, tolerance: ArrayLike | None = None) -> Polytope: ...
@overload
def from_halfspaces(
    A: ArrayLike | Sequence[ArrayLike],
    b: ArrayLike | Sequence[ArrayLike],
    *,
    A_eq: ArrayLike | None = None,
    b_eq: ArrayLike | None = None,
    tolerance: ArrayLike | None = None,
) -> Sets: ...
def from_halfspaces(
    A: ArrayLike | Sequence[ArrayLike],
    b: ArrayLike | Sequence[ArrayLike],
    *,
    A_eq: ArrayLike | None = None,
    b_eq: ArrayLike | None = None,
    tolerance: ArrayLike | None = None,
) -> Sets:
    """The set of x with ``A x <= b`` and ``A_eq x = b_eq``, which may be flat or empty.

    Rows may be redundant, zero or on any scale, and an entry of `b` may be infinite.

    Parameters
    ----------
    A, b
        Shapes (m, p) and (m,). A leading axis K on either, or lists of K, give an array of sets.
        `b` may also be a column, of shape (m, 1).
    A_eq, b_eq
        Equalities, in the same forms.
    tolerance
        How far rounding may have moved a plane along an axis: one number, or one for each axis.
        Planes that miss a vertex or each other by so little pass through it.

    Raises
    ------
    UnboundedError
        If the set is not empty and not bounded.

    Examples
    --------
    >>> import randset as rs
    >>> rs.from_halfspaces([[-1, 0], [0, -1], [1, 1]], [0, 0, 2])
    <Polytope in 2-D: 3 vertices, 3 facets, volume 2>
    """
    return cast(Sets, _polyhedra(A, b, A_eq, b_eq, tolerance, bounded=True))


def halfspaces(
    A: ArrayLike | Sequence[ArrayLike],
    b: ArrayLike | Sequence[ArrayLike],
    *,
    A_eq: ArrayLike | None = None,
    b_eq: ArrayLike | None = None,
    tolerance: ArrayLike | None = None,
) -> ConvexSet:
    """The set of x with ``A x <= b``, which may be unbounded: a test set, or an operand of ``&``.

    The parameters are those of `from_halfspaces`. One halfspace may be a (p,) `A` and a number.

    Examples
    --------
    >>> import randset as rs
    >>> below = rs.halfspaces([1, 1], 1)
    >>> below.support([[2, 2], [1, 0]])
    array([ 2., inf])
    >>> rs.box([0, 0], [1, 1]) & below
    <Polytope in 2-D: 3 vertices, 3 facets, volume 0.5>
    """
    normals = np.atleast_2d(as_floats(cast(ArrayLike, A), "A")) if np.isscalar(b) else A
    return _polyhedra(normals, b, A_eq, b_eq, tolerance, bounded=False)


def _polyhedra(A: Any, b: Any, A_eq: Any, b_eq: Any, tolerance: Any, *, bounded: bool) -> ConvexSet:
    system, count, single = _systems(A, b, A_eq, b_eq)
    rounding = as_tolerance(tolerance, system.normals.shape[1])
    return wrap(given.polyhedra(system, count, rounding, bounded=bounded), single)


@overload
def zonotope(center: Vector, generators: Matrix) -> Polytope: ...
@overload
def zonotope(center: ArrayLike, generators: ArrayLike) -> Sets: ...
def zonotope(center: ArrayLike, generators: ArrayLike) -> Sets:
    """The set of ``center + Σ s_i generators[i]`` with each s_i in [-1, 1].

    `center` has shape (p,) and `generators` (g, p). A leading axis K on either gives an array.

    Examples
    --------
    >>> import randset as rs
    >>> rs.zonotope([0, 0], [[1, 0], [0, 1], [1, 1]])
    <Polytope in 2-D: 6 vertices, 6 facets, volume 12>
    """
    middle, steps = as_floats(center, "center"), as_floats(generators, "generators")
    if middle.ndim not in (1, 2) or steps.ndim not in (2, 3) or middle.shape[-1] != steps.shape[-1]:
        raise ValueError(
            f"center and generators have shapes {middle.shape} and {steps.shape}: "
            "expected (p,) and (g, p), with the same dimension p and perhaps a leading axis K"
        )
    p, single = middle.shape[-1], middle.ndim == 1 and steps.ndim == 2
    check_dimension(p, "center")
    check_coordinates(middle, name="center")
    check_coordinates(steps, name="generators")
    stack, middles = steps if steps.ndim == 3 else steps[None], middle.reshape(-1, p)
    paired_count(len(stack), len(middles), "center")
    return cast(Sets, wrap(built_if_small(Zonotope(middles.copy(), stack.copy())), single))


@overload
def ball(center: ArrayLike, radius: Vector) -> ConvexSetArray: ...
@overload
def ball(center: ArrayLike, radius: ArrayLike = 1.0) -> ConvexSet: ...
def ball(center: ArrayLike, radius: ArrayLike = 1.0) -> ConvexSet:
    """The Euclidean ball, exactly. A (K, p) `center` or a (K,) `radius` gives an array.

    Examples
    --------
    >>> import randset as rs
    >>> rs.ball([0, 0], 5).nearest([6, 8])
    array([3., 4.])
    """
    middle, radii = _centres(center), as_floats(radius, "radius")
    if radii.ndim > 1 or not (radii >= 0).all():
        raise ValueError("radius must be a number, zero or more, or one for each of K balls")
    check_coordinates(radii.reshape(-1), name="radius")
    middles = middle.reshape(-1, middle.shape[-1])
    paired_count(len(middles), radii.size, "radius")
    return wrap(Ball(middles, radii.flatten()), middle.ndim == 1 and radii.ndim == 0)


def ellipsoid(center: ArrayLike, matrix: ArrayLike) -> ConvexSet:
    """The set of ``center + matrix @ u`` with ‖u‖ ≤ 1, exactly.

    `center` has shape (p,) and `matrix` (p, k), of any rank. A leading axis K on either gives an
    array. For the ellipsoid of a covariance matrix, pass its Cholesky factor.

    Examples
    --------
    >>> import randset as rs
    >>> rs.ellipsoid([0, 0], [[2, 0], [0, 1]]).contains([[2, 0], [0, 2]])
    array([ True, False])
    """
    middle, linear = _centres(center), as_floats(matrix, "matrix")
    p = middle.shape[-1]
    if linear.ndim not in (2, 3) or linear.shape[-2] != p or not linear.shape[-1]:
        raise ValueError(
            f"center and matrix have shapes {middle.shape} and {linear.shape}: "
            "expected (p,) and (p, k), with the same dimension p and perhaps a leading axis K"
        )
    check_coordinates(linear, name="matrix")
    middles, stack = middle.reshape(-1, p), linear.reshape(-1, *linear.shape[-2:])
    paired_count(len(middles), len(stack), "matrix")
    return wrap(Ellipsoid(middles, np.ones(1), stack.copy()), middle.ndim == 1 and linear.ndim == 2)


def empty(p: int) -> Polytope:
    """The empty set in `p` dimensions.

    Examples
    --------
    >>> import randset as rs
    >>> rs.empty(2) + rs.box([0, 0], [1, 1])
    <Polytope in 2-D: empty>
    """
    check_dimension(as_count(p, "p"), "the set")
    return cast(Polytope, wrap(built_if_small(Empty.of(1, p)), True))


@overload
def minkowski_sum(sets: Sets | Iterable[Sets], weights: ArrayLike | None = None) -> Polytope: ...
@overload
def minkowski_sum(
    sets: ConvexSet | Iterable[ConvexSet], weights: ArrayLike | None = None
) -> ConvexSet: ...
def minkowski_sum(
    sets: ConvexSet | Iterable[ConvexSet], weights: ArrayLike | None = None
) -> ConvexSet:
    """One set: the sum of all the given ones, each scaled by its weight.

    It is built only if it is small, so the sets may be many. Weights that add up to 1 give a mean.

    Examples
    --------
    >>> import randset as rs
    >>> rs.minkowski_sum(rs.box([[0], [2]], [[1], [5]]), [0.5, 0.5]).bounds
    (array([1.]), array([3.]))
    """
    terms = as_array(sets)
    if weights is not None:
        factors = as_floats(weights, "weights")
        if factors.shape != (len(terms),):
            raise ValueError(f"weights has shape {factors.shape}, but there are {len(terms)} sets")
        check_coordinates(factors, name="weights")
        terms = as_array(terms * factors)
    return wrap(algebra.total(terms._given), True)


@overload
def concatenate(sets: Iterable[Sets]) -> PolytopeArray: ...
@overload
def concatenate(sets: Iterable[ConvexSet]) -> ConvexSetArray: ...
def concatenate(sets: Iterable[ConvexSet]) -> ConvexSetArray:
    """Sets and arrays of them, one after another.

    Examples
    --------
    >>> import randset as rs
    >>> rs.concatenate([rs.box([0, 0], [1, 1]), rs.box_family([0, 0], [1, 2])]).volume
    array([ 1.,  4., 16.])
    """
    return cast(ConvexSetArray, wrap(joined(sets), False))


@overload
def as_array(sets: Sets | Iterable[Sets]) -> PolytopeArray: ...
@overload
def as_array(sets: ConvexSet | Iterable[ConvexSet]) -> ConvexSetArray: ...
def as_array(sets: ConvexSet | Iterable[ConvexSet]) -> ConvexSetArray:
    """An array as it is, one set as an array of one, or a list of them joined.

    Examples
    --------
    >>> import randset as rs
    >>> rs.as_array(rs.box([0, 0], [1, 1]))
    <PolytopeArray of 1 in 2-D, 4 vertices>
    """
    if isinstance(sets, ConvexSetArray):
        return sets
    return concatenate(sets if isinstance(sets, Iterable) else [sets])


def _centres(center: ArrayLike) -> Floats:
    middle = np.atleast_1d(as_floats(center, "center")).copy()
    if middle.ndim > 2:
        raise ValueError(f"center has shape {middle.shape}: expected (p,) or (K, p)")
    check_dimension(middle.shape[-1], "center")
    check_coordinates(middle, name="center")
    return middle


def _runs(values: Any, name: str) -> tuple[Floats, Ints, bool]:
    """Rows and offsets from one matrix, a stack or a list of them, and whether it was just one."""
    if isinstance(values, _SEQUENCE) and values and _is_matrix(values[0]):
        parts = [as_floats(part, f"set {k} of {name}") for k, part in enumerate(values)]
        parts = [part if part.shape != (0,) else parts[0][:0] for part in parts]
        for index, part in enumerate(parts):
            if part.shape[1:] != parts[0].shape[1:]:
                raise ValueError(
                    f"mismatched dimensions: set {index} of {name} has shape {part.shape}, "
                    f"but set 0 has {parts[0].shape[1]} columns"
                )
        return np.concatenate(parts), offsets_of(np.array([len(part) for part in parts])), False
    array = as_floats(values, name)
    if array.ndim == 2:
        return array, one_run(len(array)), True
    if array.ndim != 3:
        raise ValueError(
            f"{name} has shape {array.shape}: expected (n, p) or (K, n, p), even when p is 1"
        )
    count, n, p = array.shape
    return (
        array.reshape(count * n, p),
        np.arange(0, count * n + 1, n) if n else np.zeros(count + 1, np.int64),
        False,
    )


def _is_matrix(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and np.ndim(value[0]) == 1
    return np.ndim(value) == 2


def _grouped(rows: Floats, groups: ArrayLike) -> tuple[Floats, Ints]:
    labels = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
    if labels.shape != (len(rows),):
        raise ValueError(f"groups has shape {labels.shape}, but there are {len(rows)} points")
    import pandas as pd

    codes, _ = pd.factorize(labels)
    codes[np.ma.getmask(groups)] = -1
    if (codes < 0).any():
        raise ValueError(f"groups has no label for point {np.argmin(codes)}")
    for row in np.argwhere(~np.isfinite(rows))[:1, 0]:
        check_coordinates(rows[row], name=f"group {labels[row]} of points")
    return rows[np.argsort(codes, kind="stable")], offsets_of(np.bincount(codes))


def _as_columns(b: Any, name: str, offsets: Ints) -> Floats | list[Floats]:
    """Limits of shape (m, 1) or (K, m, 1), or a list of columns."""
    if isinstance(b, _SEQUENCE) and len({np.shape(part) for part in b}) > 1:
        parts = [np.atleast_1d(as_floats(part, name)) for part in b]
        return [part[:, None] if part.ndim == 1 else part for part in parts]
    limits = as_floats(b, name)
    if limits.ndim <= 1:
        return limits.reshape(-1, 1)
    # Where each system has one row, a column gives a limit for each of several sets.
    if limits.shape[-1] == 1 and (limits.ndim == 3 or (np.diff(offsets) != 1).any()):
        return limits
    return limits[..., None]


def _systems(A: Any, b: Any, A_eq: Any, b_eq: Any) -> tuple[System, int, bool]:
    """The inequalities, each followed by its equalities as pairs of opposite rows."""
    system, count, single = _system(A, b, "A", "b")
    if (A_eq is None) != (b_eq is None):
        raise ValueError("give both A_eq and b_eq, or neither")
    if A_eq is None:
        return system, count, single
    rows = np.atleast_2d(A_eq) if np.isscalar(b_eq) else A_eq
    equal, equal_count, one = _system(rows, b_eq, "A_eq", "b_eq")
    if equal.normals.shape[1] != system.normals.shape[1]:
        raise ValueError("mismatched dimensions: A and A_eq differ in their number of columns")
    count = paired_count(count, equal_count, "A_eq")

    def with_equalities(
        own: Floats, offsets: Ints, more: Floats, ends: Ints
    ) -> tuple[Floats, Ints]:
        both = np.stack([more, -more], axis=1).reshape(-1, own.shape[1])
        return interleave(
            own, offsets, both, 2 * ends, 1 if len(offsets) == len(ends) == 2 else count
        )

    normals, limits = (
        with_equalities(*system[:2], *equal[:2]),
        with_equalities(*system[2:], *equal[2:]),
    )
    return System(*normals, *limits), count, single and one


def _system(A: Any, b: Any, a_name: str, b_name: str) -> tuple[System, int, bool]:
    """The rows, the number of sets, and whether that is one without a leading axis."""
    normals, offsets, single = _runs(A, a_name)
    check_dimension(normals.shape[1], a_name)
    check_coordinates(normals, offsets, a_name)
    limits, ends, one = _runs(_as_columns(b, b_name, offsets), b_name)
    if math.isnan(np.vdot(limits, limits)):
        check_coordinates(np.where(np.isnan(limits), limits, 0.0), ends, b_name)
    count = paired_count(len(offsets) - 1, len(ends) - 1, b_name)
    matches = single and one and len(normals) == len(limits)
    if not matches and (counts_of(offsets) != counts_of(ends)).any():
        raise ValueError(f"{b_name} must have one entry for each row of {a_name}")
    return System(normals, offsets, limits, ends), count, single and one
