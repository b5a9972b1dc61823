"""Curved convex sets, held between an inner and an outer polytope."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import index

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.errors import LimitError
from randset.polytope import Polytope
from randset.types import Floats

Oracle = Callable[[Floats], ArrayLike]

# By dimension. The outer polytope of m directions has about m^(p/2) vertices.
DEFAULT_DIRECTIONS = {1: 2, 2: 64, 3: 256, 4: 256, 5: 128, 6: 80, 7: 56, 8: 48}
MAX_DIRECTIONS = {1: 2, 2: 4096, 3: 4096, 4: 1024, 5: 512, 6: 192, 7: 96, 8: 64}

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Approximation:
    """Two polytopes with ``inner`` ⊂ C ⊂ ``outer``, for a convex set C.

    Attributes
    ----------
    inner, outer : Polytope
    error : float
        A bound on the Hausdorff distance between them, and so from either of them to C.
    """

    inner: Polytope
    outer: Polytope
    error: float


def approximate(
    support: Oracle,
    ambient_dim: int,
    *,
    support_point: Oracle | None = None,
    tolerance: float | None = None,
    n_directions: int | None = None,
) -> Approximation:
    """Enclose a bounded convex set between two polytopes, given its support function.

    Starting from the bounding box, each round probes the directions in which the two polytopes
    are furthest apart, so directions go where the set is curved.

    Parameters
    ----------
    support : callable
        Maps (m, p) unit directions u to the (m,) values of max ⟨u, x⟩ over the set.
    ambient_dim : int
        The dimension p.
    support_point : callable, optional
        Maps the directions to (m, p) points at which those maxima are reached. Without it they
        come from finite differences, whose uncertainty is added to the error. The inner polytope
        is then shrunk to stay inside the set; that of a flat set can stray by that uncertainty,
        about 1e-7 of the coordinates.
    tolerance : float, optional
        Refine until the error is at most this.
    n_directions : int, optional
        Probe at most this many directions, and no fewer than 2p.

    Raises
    ------
    LimitError
        If the tolerance is not reached within `n_directions`, or within the limit for p.
    """
    budget = _budget(ambient_dim, tolerance, n_directions)
    fresh = np.vstack([np.eye(ambient_dim), -np.eye(ambient_dim)])
    directions, values, points = fresh[:0], np.empty(0), fresh[:0]
    doubt = 0.0
    while True:
        directions = np.vstack([directions, fresh])
        values = np.r_[values, _ask("support", support, fresh, (len(fresh),))]
        if support_point is None:
            reach = np.abs(values).max()
            width = (values[:ambient_dim] + values[ambient_dim : 2 * ambient_dim]).max()
            found, uncertainty = _gradients(support, fresh, reach, width)
            doubt = max(doubt, uncertainty)
        else:
            found = _ask("support_point", support_point, fresh, fresh.shape)
        points = np.vstack([points, found])
        outer = rs.from_halfspaces(directions, values)
        if outer.is_empty or outer.distance(points).max() > doubt + 4 * outer.tolerance:
            raise ValueError(
                "support is not the support function of a convex set"
                + ("" if support_point is None else ", or support_point does not reach it")
            )
        inner = _shrunk(rs.hull(points), doubt)
        gaps = outer.vertices - inner.nearest(outer.vertices)
        rounding = float(doubt + outer.tolerance)
        error = float(np.linalg.norm(gaps, axis=1).max()) + rounding
        finished = error <= max(tolerance or 0, 4 * rounding)
        if finished or len(directions) >= budget:
            break
        room = min(budget - len(directions), len(directions))
        fresh = _widest_gaps(outer.vertices, gaps, room, (tolerance or 0) - rounding)
    if tolerance is not None and error > tolerance:
        raise LimitError(
            f"{len(directions)} directions bring the error only to {error / tolerance:.3g} times "
            f"the tolerance in {ambient_dim} dimensions; allow a larger one"
        )
    return Approximation(inner, outer, error)


def approximate_ball(
    center: ArrayLike,
    radius: float = 1.0,
    *,
    tolerance: float | None = None,
    n_directions: int | None = None,
) -> Approximation:
    """Enclose the ball about a (p,) `center` between two polytopes; see `approximate`."""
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
    matrix, pass its Cholesky factor. The options are those of `approximate`.
    """
    center, matrix = np.asarray(center, dtype=float), np.asarray(matrix, dtype=float)
    if center.ndim != 1 or matrix.ndim != 2 or len(matrix) != len(center) or not matrix.size:
        raise ValueError(
            f"center and matrix must have shapes (p,) and (p, k), not {center.shape} and "
            f"{matrix.shape}"
        )
    if not (np.isfinite(center).all() and np.isfinite(matrix).all()):
        raise ValueError("center and matrix must be finite")
    _budget(len(center), tolerance, None)
    rank = np.linalg.matrix_rank(matrix)
    if rank == 0:
        point = rs.hull(center[None])
        return Approximation(point, point, 0.0)
    turn, lengths, _ = np.linalg.svd(matrix, full_matrices=False)
    axes = turn[:, :rank] * lengths[:rank]
    unit = approximate(
        lambda directions: np.ones(len(directions)),
        int(rank),
        support_point=lambda directions: directions,
        tolerance=None if tolerance is None else tolerance / lengths[0],
        n_directions=n_directions,
    )
    inner, outer = (axes @ polytope + center for polytope in (unit.inner, unit.outer))
    rounding = _EPSILON * np.linalg.norm(center)
    return Approximation(inner, outer, float(lengths[0] * unit.error + rounding))


def _budget(ambient_dim: int, tolerance: float | None, n_directions: int | None) -> int:
    if ambient_dim not in MAX_DIRECTIONS:
        raise LimitError(f"the dimension must be 1 to {max(MAX_DIRECTIONS)}, not {ambient_dim}")
    if tolerance is not None and not tolerance > 0:
        raise ValueError(f"tolerance must be positive, not {tolerance}")
    limit = MAX_DIRECTIONS[ambient_dim]
    if n_directions is None:
        return DEFAULT_DIRECTIONS[ambient_dim] if tolerance is None else limit
    if index(n_directions) < 2 * ambient_dim:
        raise ValueError(f"n_directions must be at least {2 * ambient_dim}, not {n_directions}")
    if n_directions > limit and ambient_dim > 1:
        raise LimitError(f"n_directions is limited to {limit} in {ambient_dim} dimensions")
    return min(n_directions, limit)


def _ask(name: str, oracle: Oracle, directions: Floats, shape: tuple[int, ...]) -> Floats:
    answer = np.asarray(oracle(directions.copy()), dtype=float)
    if answer.shape != shape:
        raise ValueError(
            f"{name} must return shape {shape} for directions of shape {directions.shape}, "
            f"not {answer.shape}"
        )
    if not np.isfinite(answer).all():
        raise ValueError(f"{name} returned NaN or infinity; the set must be bounded and not empty")
    return answer


def _gradients(
    support: Oracle, directions: Floats, reach: float, width: float
) -> tuple[Floats, float]:
    """Support points by finite differences, and a bound on their distance from the set.

    By convexity each coordinate of a support point lies between the backward and the forward
    difference. Those part at a kink, and the directions worth probing are often kinks, so each
    is nudged several ways and the tightest bracket is kept.
    """
    size, ambient_dim = directions.shape
    noise = 4 * ambient_dim * _EPSILON * reach
    step = np.sqrt(noise / max(width, 1e8 * noise)) if reach else 1.0
    nudges = np.random.default_rng(0).normal(size=(8, size, 1, ambient_dim))
    stencil = np.vstack([np.zeros(ambient_dim), np.eye(ambient_dim), -np.eye(ambient_dim)])
    probes = directions[:, None] + step * (30 * ambient_dim * nudges + stencil)
    lengths = np.linalg.norm(probes, axis=-1)
    units = (probes / lengths[..., None]).reshape(-1, ambient_dim)
    values = lengths * _ask("support", support, units, (len(units),)).reshape(lengths.shape)
    forward, back = np.split((values[..., 1:] - values[..., :1]) / step, 2, axis=-1)
    doubt = np.linalg.norm(np.abs(forward + back) / 2 + noise / step, axis=-1)
    best = doubt.argmin(axis=0), np.arange(size)
    return (forward - back)[best] / 2, float(doubt[best].max())


def _shrunk(hull: Polytope, margin: float) -> Polytope:
    """Scale `hull` about its Chebyshev centre until every facet has moved in by `margin`."""
    if not margin or hull.dim < hull.ambient_dim or hull.chebyshev_radius < 100 * margin:
        return hull
    center = hull.chebyshev_center
    return rs.hull(center + (1 - margin / hull.chebyshev_radius) * (hull.vertices - center))


def _widest_gaps(corners: Floats, gaps: Floats, room: int, floor: float) -> Floats:
    """Directions across the widest gaps, passing over corners that a chosen one will cut off."""
    widths = np.linalg.norm(gaps, axis=1)
    waiting = np.flatnonzero(widths >= min(max(widths.max() / 2, floor), widths.max()))
    chosen: list[Floats] = []
    while len(waiting) and len(chosen) < room:
        widest = waiting[widths[waiting].argmax()]
        chosen.append(gaps[widest] / widths[widest])
        below = (corners[widest] - corners[waiting]) @ chosen[-1]
        waiting = waiting[below > widths[widest] / 2]
    return np.array(chosen)
