"""Balls and ellipsoids, as images of a polytope inscribed in the unit ball."""

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.approximation.refinement import (
    Approximation,
    direction_budget,
    require_tolerance,
    widest_gaps,
)
from randset.geometry.arguments import as_floats
from randset.polytope import Polytope

# By dimension, the default number of directions and the most.
_LIMITS = {
    1: (2, 2),
    2: (64, 16384),
    3: (256, 8192),
    4: (256, 4096),
    5: (256, 1024),
    6: (128, 400),
    7: (96, 200),
    8: (64, 100),
}


def approximate_ball(
    center: ArrayLike,
    radius: float = 1.0,
    *,
    tolerance: float | None = None,
    n_directions: int | None = None,
) -> Approximation:
    """Enclose the ball about a (p,) `center` between two polytopes; see `approximate`.

    Examples
    --------
    >>> import numpy as np
    >>> import randset as rs
    >>> disc = rs.approximate_ball([0, 0], 2, tolerance=0.01)
    >>> disc.inner.volume < 4 * np.pi < disc.outer.volume
    True
    """
    if not (np.ndim(radius) == 0 and 0 <= radius < np.inf):
        raise ValueError(f"radius must be a finite number, 0 or more, not {radius}")
    matrix = radius * np.eye(np.size(center))
    return approximate_ellipsoid(center, matrix, tolerance=tolerance, n_directions=n_directions)


def approximate_ellipsoid(
    center: ArrayLike,
    matrix: ArrayLike,
    *,
    tolerance: float | None = None,
    n_directions: int | None = None,
) -> Approximation:
    """Enclose the ellipsoid {center + matrix @ z : ‖z‖ ≤ 1} between two polytopes.

    `center` has shape (p,) and `matrix` (p, k), of any rank. For the ellipsoid of a covariance
    matrix, pass its Cholesky factor. The options are those of `approximate`, where a
    direction is a vertex of the inner polytope; the outer one is an enlarged copy of it.

    Examples
    --------
    >>> import numpy as np
    >>> import randset as rs
    >>> oval = rs.approximate_ellipsoid([0, 0], [[3, 0], [0, 1]], tolerance=0.01)
    >>> oval.inner.volume < 3 * np.pi < oval.outer.volume
    True
    """
    center, matrix = as_floats(center, "center"), as_floats(matrix, "matrix")
    if center.ndim != 1 or matrix.ndim != 2 or len(matrix) != len(center) or not matrix.size:
        raise ValueError(
            f"center and matrix must have shapes (p,) and (p, k), not {center.shape} and "
            f"{matrix.shape}"
        )
    if not (np.isfinite(center).all() and np.isfinite(matrix).all()):
        raise ValueError("center and matrix must be finite")
    rank = np.linalg.matrix_rank(matrix)
    direction_budget(_LIMITS, max(int(rank), 1), tolerance, None)
    if rank == 0:
        point = rs.hull(center[None])
        return Approximation(point, point, 0.0)
    turn, lengths, _ = np.linalg.svd(matrix, full_matrices=False)
    axes = turn[:, :rank] * lengths[:rank]
    allowed = None if tolerance is None else tolerance / lengths[0]
    ball, inradius = _inscribed_in_unit_ball(int(rank), allowed, n_directions)
    inner, outer = (scale * axes @ ball + center for scale in (1.0, 1 / inradius))
    return Approximation(inner, outer, float(lengths[0] * (1 / inradius - 1) + outer.tolerance))


def _inscribed_in_unit_ball(
    dim: int, tolerance: float | None, n_directions: int | None
) -> tuple[Polytope, float]:
    """A polytope and its inradius, grown by raising a vertex over each of the deepest facets."""
    budget = direction_budget(_LIMITS, dim, tolerance, n_directions)
    axes = np.eye(dim)
    if dim > 3:
        # A symmetric start puts many points on each facet, which is costly in many dimensions.
        axes += 0.05 * np.random.default_rng(0).normal(size=axes.shape)
    points = np.vstack([axes, -axes])
    while True:
        polytope = rs.hull(points / np.linalg.norm(points, axis=1, keepdims=True))
        normals, depths = polytope.halfspaces
        error = 1 / depths.min() - 1
        if len(points) >= budget or error <= (tolerance or 0):
            require_tolerance(error, tolerance, len(points))
            return polytope, float(depths.min())
        room = min(budget - len(points), len(points))
        gaps = (1 - depths[:, None]) * normals
        points = np.vstack([points, widest_gaps(normals, gaps, room, 0.0)])
