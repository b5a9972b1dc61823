"""Families of test sets."""

from __future__ import annotations

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.forms.queries import middle
from randset.geometry.arguments import as_floats
from randset.random.chunks import checked_count
from randset.random.stream import Sets, checked_margin, checked_point, checked_sets
from randset.types import Floats, Seed

# Fewer as p grows, because a polytope's faces multiply with each direction added.
_DIRECTIONS = {1: 2, 2: 64, 3: 128, 4: 128, 5: 80, 6: 56, 7: 42, 8: 32}
_CANDIDATES_PER_DIRECTION = 32


def scaled_copies(
    test: rs.ConvexSet, scales: ArrayLike, *, center: ArrayLike | None = None
) -> rs.PolytopeArray:
    """Return `test` scaled by each of the (m,) `scales` about `center`, by default its centroid.

    Examples
    --------
    >>> import randset as rs
    >>> rs.scaled_copies(rs.box([0, 0], [1, 1]), [1, 2, 3]).volume
    array([1., 4., 9.])
    """
    test, point = scaling_center(test, center)
    return _placed(test + -point, point, _sizes("scales", scales))


def box_family(center: ArrayLike, half_widths: ArrayLike) -> rs.PolytopeArray:
    """Return boxes around the (p,) `center`: cubes for (m,) `half_widths`, any for (m, p).

    Examples
    --------
    >>> import randset as rs
    >>> rs.box_family([0, 0], [1, 2]).volume
    array([ 4., 16.])
    """
    point = checked_point("center", center)
    widths = as_floats(half_widths, "half_widths")
    if widths.shape[1:] != point.shape:
        widths = _sizes("half_widths", widths)[:, None]
    _sizes("half_widths", widths.ravel())
    return cast("rs.PolytopeArray", rs.box(point - widths, point + widths))


def parse_box(text: str) -> rs.Polytope:
    """Return the box written as ``lower:upper`` for each coordinate, such as ``"-1:1,0:2"``.

    Examples
    --------
    >>> import randset as rs
    >>> rs.parse_box("-1:1,0:2").bounds
    (array([-1.,  0.]), array([1., 2.]))
    """
    try:
        sides = np.array([[float(end) for end in side.split(":")] for side in text.split(",")])
        lower, upper = sides.T
    except ValueError:
        raise ValueError(
            f"a box is lower:upper for each coordinate, such as -1:1,0:2.5, not {text!r}"
        ) from None
    if not (np.isfinite(sides).all() and (lower <= upper).all()):
        raise ValueError(f"each side of the box {text!r} must be finite, with its lower end first")
    return rs.box(lower, upper)


def simplex_family(center: ArrayLike, radii: ArrayLike) -> rs.PolytopeArray:
    """Return regular simplices whose vertices lie at the (m,) `radii` from the (p,) `center`.

    Examples
    --------
    >>> import randset as rs
    >>> rs.simplex_family([0, 0], [1, 2]).n_vertices
    array([3, 3])
    """
    point = checked_point("center", center)
    p = len(point)
    corners = np.vstack([np.eye(p), np.full(p, (1 - np.sqrt(p + 1)) / p)])
    corners -= corners.mean(axis=0)
    return _placed(rs.hull(corners / np.linalg.norm(corners[0])), point, _sizes("radii", radii))


def ball_family(
    center: ArrayLike, radii: ArrayLike, *, n_vertices: int | None = None, outer: bool = False
) -> rs.PolytopeArray:
    """Return polytopes that approximate the balls of the (m,) `radii` around the (p,) `center`.

    Parameters
    ----------
    n_vertices
        At least 2p. The default falls from 128 in three dimensions to 32 in eight.
    outer
        Whether each holds its ball, instead of lying in it. The two kinds bracket the ball's
        containment and capacity, loosely in high dimensions. To meet a given error, scale the
        result of `approximate_ball` instead. `ball` gives the balls themselves, exactly.

    Examples
    --------
    >>> import randset as rs
    >>> rs.ball_family([0, 0], [1, 2], n_vertices=64).volume.round(2)
    array([ 3.14, 12.55])
    """
    point = checked_point("center", center)
    if len(point) not in _DIRECTIONS:
        raise rs.LimitError(
            f"ball_family is limited to {max(_DIRECTIONS)} dimensions, not {len(point)}: "
            "rs.ball(center, radii) gives the balls themselves"
        )
    ball = rs.hull(sphere_directions(len(point), n_vertices))
    widening = 1 / ball.halfspaces[1].min() if outer else 1.0
    return _placed(ball, point, widening * _sizes("radii", radii))


def random_family(
    space: rs.Polytope, count: int, *, n_points: int | None = None, rng: Seed = None
) -> rs.PolytopeArray:
    """Return `count` hulls of `n_points` uniform points of `space`, by default 2p + 2 each.

    Examples
    --------
    >>> import randset as rs
    >>> space = rs.box([0, 0], [1, 1])
    >>> space.contains(rs.random_family(space, 3, rng=0))
    array([ True,  True,  True])
    """
    if space.is_empty:
        raise ValueError("space is empty")
    p = space.ambient_dim
    count = checked_count("count", count)
    each = 2 * p + 2 if n_points is None else checked_count("n_points", n_points)
    return rs.from_ragged(space.sample(count * each, rng=rng), np.arange(count + 1) * each)


def enlarge(tests: Sets, margin: float) -> rs.PolytopeArray:
    """Return each test set with all points within `margin` of it in every coordinate.

    Examples
    --------
    >>> import randset as rs
    >>> rs.enlarge(rs.box([0, 0], [1, 1]), 0.5).volume
    array([4.])
    """
    sets = checked_sets("tests", tests)
    reach = np.full(sets.ambient_dim, checked_margin(margin))
    return sets + rs.box(-reach, reach) if margin else sets


def sphere_directions(p: int, count: int | None = None) -> Floats:
    """Return (count, p) well-spread unit vectors, the same every time, that surround the origin."""
    count = (
        _DIRECTIONS.get(p, 4 * p)
        if count is None
        else checked_count("the number of directions or vertices", count, least=2 * p)
    )
    axes = np.vstack([np.eye(p), -np.eye(p)])
    if p == 1:
        return axes
    if p == 2:
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        return np.where(np.abs(circle) < 1e-15, 0.0, circle)
    if p not in _DIRECTIONS:  # Random directions are then nearly orthogonal.
        steps = np.random.default_rng(0).normal(size=(count - 2 * p, p))
        return np.vstack([axes, steps / np.linalg.norm(steps, axis=1, keepdims=True)])
    candidates = np.random.default_rng(0).normal(size=(_CANDIDATES_PER_DIRECTION * count, p))
    candidates /= np.linalg.norm(candidates, axis=1, keepdims=True)
    closeness = np.abs(candidates).max(axis=1)
    chosen = list(axes)
    while len(chosen) < count:
        farthest = candidates[closeness.argmin()]
        chosen += [farthest, -farthest]
        closeness = np.maximum(closeness, np.abs(candidates @ farthest))
    return np.array(chosen[:count])


def scaling_center(test: Sets, center: ArrayLike | None) -> tuple[rs.Polytope, Floats]:
    """Return the one test set and a point of it, so that its scaled copies are nested."""
    sets = checked_sets("test", test)
    if len(sets) != 1:
        raise ValueError(f"test must be one set, not {len(sets)}")
    single = sets[0]
    if single.is_empty:
        raise ValueError("the test set is empty, so it cannot be scaled")
    if center is None:
        return single, middle(single._settled)
    point = checked_point("center", center)
    if len(point) != single.ambient_dim or not single.contains(point):
        raise ValueError(f"center must be a point of the test set, and {point.tolist()} is not")
    return single, point


def _placed(shape: rs.Polytope, center: Floats, scales: Floats) -> rs.PolytopeArray:
    return cast("rs.PolytopeArray", shape * scales + center)


def _sizes(name: str, values: ArrayLike) -> Floats:
    sizes = np.atleast_1d(as_floats(values, name))
    if sizes.ndim != 1:
        raise ValueError(f"{name} must have shape (m,), not {sizes.shape}")
    if not (np.isfinite(sizes) & (sizes >= 0)).all():
        raise ValueError(f"{name} must be finite and not negative")
    return sizes
