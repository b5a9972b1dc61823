"""The paper's closed-form mapping for its running example."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import randset as rs
from curator.mappings.checks import SetsLike, checked_sets, checked_space
from curator.models.members import as_sets
from randset.types import Floats


@dataclass(frozen=True)
class EndpointMapping:
    """Of an interval with one end within `margin` of Θ's boundary, take the other end.

    The paper leaves two cases open. If both ends are within `margin`, this takes the one farther
    from its boundary, so that the rule is exact in the limit for every θ. If they are equally
    far, or neither is within `margin`, it takes the midpoint. In several dimensions the rule gives
    each coordinate of a target from the set's bounding box, and τ is the set's nearest point.

    Parameters
    ----------
    space : Polytope
        Θ.
    margin : float
        The paper's h, in the units of θ.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> curator.EndpointMapping(rs.box([0], [1]), margin=0.01)(rs.box([0.3], [1]))
    array([0.3])
    """

    space: rs.Polytope
    margin: float

    def __post_init__(self) -> None:
        checked_space(self.space)
        if not 0 < self.margin < np.inf:
            raise ValueError(f"margin must be positive and finite, not {self.margin}")

    def __call__(self, sets: SetsLike) -> Floats:
        """τ(T): (K, p), or (p,) for one Polytope."""
        batch = as_sets(checked_sets(sets, self.space))
        (low, high), (lower, upper) = batch.bounds, self.space.bounds
        below, above = low - lower, upper - high
        undecided = (np.minimum(below, above) >= self.margin) | (below == above)
        target = np.where(undecided, (low + high) / 2, np.where(below < above, high, low))
        points: Floats = batch.nearest(target)
        return points[0] if isinstance(sets, rs.Polytope) else points
