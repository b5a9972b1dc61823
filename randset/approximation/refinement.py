"""What approximations share: their result, their budget, and the choice of new directions."""

from dataclasses import dataclass
from operator import index

import numpy as np

from randset.errors import LimitError
from randset.polytope import Polytope
from randset.types import Floats


@dataclass(frozen=True, eq=False)
class Approximation:
    """Two polytopes with ``inner`` ⊂ C ⊂ ``outer``, for a convex set C.

    Attributes
    ----------
    inner, outer : Polytope
    error : float
        A bound on the Hausdorff distance between them, and so from either of them to C.

    Examples
    --------
    >>> import randset as rs
    >>> disc = rs.approximate_ball([0, 0], 1, n_directions=8)
    >>> disc.outer.contains(disc.inner), round(disc.error, 3)
    (True, 0.082)
    """

    inner: Polytope
    outer: Polytope
    error: float


def direction_budget(
    limits: dict[int, tuple[int, int]], ambient_dim: int, tolerance: float | None, asked: int | None
) -> int:
    """How many directions to use. `limits` gives the default and the most, by dimension."""
    if ambient_dim not in limits:
        raise LimitError(f"the dimension must be 1 to {max(limits)}, not {ambient_dim}")
    if tolerance is not None and not tolerance > 0:
        raise ValueError(f"tolerance must be positive, not {tolerance}")
    default, most = limits[ambient_dim]
    if asked is None:
        return default if tolerance is None else most
    if index(asked) < 2 * ambient_dim:
        raise ValueError(f"n_directions must be at least {2 * ambient_dim}, not {asked}")
    if asked > most and ambient_dim > 1:
        raise LimitError(f"n_directions is limited to {most} in {ambient_dim} dimensions")
    return min(asked, most)


def require_tolerance(error: float, tolerance: float | None, n_directions: int) -> None:
    if tolerance is not None and error > tolerance:
        raise LimitError(
            f"{n_directions} directions bring the error only to {error / tolerance:.3g} times the "
            "tolerance; allow a larger one"
        )


def widest_gaps(corners: Floats, gaps: Floats, room: int, floor: float) -> Floats:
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
