"""Approximating any convex set from its support function."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.approximation.refinement import (
    Approximation,
    direction_budget,
    require_tolerance,
    widest_gaps,
)
from randset.polytope import Polytope
from randset.tolerances import EPSILON
from randset.types import Floats

Oracle = Callable[[Floats], ArrayLike]

# By dimension, the default number of directions and the most. The outer polytope of m directions
# has about m^(p/2) vertices.
_LIMITS = {
    1: (2, 2),
    2: (64, 4096),
    3: (256, 4096),
    4: (256, 1024),
    5: (128, 512),
    6: (96, 192),
    7: (64, 96),
    8: (48, 64),
}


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

    Examples
    --------
    >>> import numpy as np
    >>> import randset as rs
    >>> disc = rs.approximate(lambda u: np.linalg.norm(u, axis=1), 2, tolerance=1e-3)
    >>> round(disc.inner.volume, 2), round(disc.outer.volume, 2)
    (3.14, 3.14)
    """
    budget = direction_budget(_LIMITS, ambient_dim, tolerance, n_directions)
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
        if outer.is_empty or np.max(outer.distance(points)) > doubt + 4 * outer.tolerance:
            raise ValueError(
                "support is not the support function of a convex set"
                + ("" if support_point is None else ", or support_point does not reach it")
            )
        inner = _shrunk(rs.hull(outer.nearest(points)), doubt)
        gaps = outer.vertices - inner.nearest(outer.vertices)
        rounding = float(doubt + outer.tolerance)
        error = float(np.linalg.norm(gaps, axis=1).max()) + rounding
        finished = error <= max(tolerance or 0, 4 * rounding)
        if finished or len(directions) >= budget:
            break
        room = min(budget - len(directions), len(directions))
        fresh = widest_gaps(outer.vertices, gaps, room, (tolerance or 0) - rounding)
    require_tolerance(error, tolerance, len(directions))
    return Approximation(inner, outer, error)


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
    noise = 4 * ambient_dim * EPSILON * reach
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
    share = margin / hull.chebyshev_radius
    shrunk: Polytope = (1 - share) * hull + share * center
    return shrunk
