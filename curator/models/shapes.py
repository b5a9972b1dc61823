"""Questions about Θ and its sets that stay safe in many dimensions and in unlike units."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

import randset as rs
from randset.types import Bools, Floats, Ints

FEW_DIMENSIONS = 8
"""Up to here, sets come with their vertices and facets."""
_MOST_VERTICES = 500
"""Of each set, in more dimensions."""


def are_boxes(sets: rs.Polytope | rs.PolytopeArray) -> bool:
    """Whether every set is a box with sides parallel to the axes."""
    batch = rs.as_array(sets)
    # One corner of the first set's bounding box tells most other sets apart at once.
    for some in batch[:1], batch:
        lower, upper = some.bounds
        mixed = np.where(np.arange(batch.ambient_dim) % 2, lower, upper)
        if not all(some.contains(corner).all() for corner in (lower, upper, mixed)):
            return False
    try:
        return bool(batch.contains(rs.box(lower, upper)).all())
    except rs.LimitError:
        return False


_is_box = lru_cache(maxsize=8)(are_boxes)  # Each chunk of a simulation asks about the same Θ.


def in_space(space: rs.Polytope, points: Floats) -> Bools:
    """Which (n, p) points lie in Θ. Between a box's corners, that waits for no compiled code."""
    lower, upper = space.bounds
    if ((lower <= points) & (points <= upper)).all() and _is_box(space):
        return np.ones(len(points), np.bool_)
    return np.asarray(space.contains(points))


def axis_slacks(space: rs.Polytope) -> Floats:
    """How near the boundary counts as on it, along each axis, (p,).

    That is Θ's tolerance, except on an axis so much shorter than the others that it would be lost.
    """
    lower, upper = space.bounds
    own = 1e-9 * (upper - lower) + 64 * np.spacing(np.maximum(abs(lower), abs(upper)))
    return np.asarray(np.where(upper > lower, np.minimum(own, space.tolerance), space.tolerance))


def facet_slacks(space: rs.Polytope) -> Floats:
    """The same for each row of `space.halfspaces`."""
    return np.asarray(np.minimum(abs(space.halfspaces[0]) @ axis_slacks(space), space.tolerance))


def has_few_faces(sets: rs.PolytopeArray) -> bool:
    """Whether the centroids of thousands of such sets can be had without a long search."""
    return sets.ambient_dim <= FEW_DIMENSIONS or sets.has_few_faces


def listed_vertices(sets: rs.PolytopeArray) -> tuple[Floats, Ints]:
    """`sets.to_ragged()`, or a quick `LimitError` where that would be too long."""
    if sets.ambient_dim > FEW_DIMENSIONS and not sets.lists_vertices_within(_MOST_VERTICES):
        raise rs.LimitError(
            f"above {FEW_DIMENSIONS} dimensions, a rule or model that goes through each set's "
            f"vertices needs at most {_MOST_VERTICES} that are quick to find, unlike these sets'; "
            "the axiswise and members families need no vertices"
        )
    return sets.to_ragged()
