"""Θ, rescaled so that its bounding box is the unit cube and no result depends on units."""

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.types import Bools, Floats

RESOLUTION = 1e-9
"""Values closer than this share of Θ's width are taken as equal."""
MAX_JOINT_DIMENSION = 8
"""Quadrature and simulation over more coordinates at once would miss most of the posterior."""


class ScaledSpace:
    """A full-dimensional Θ. `thetas` are in its own units, and `units` in the unit cube."""

    def __init__(self, space: rs.Polytope) -> None:
        if not isinstance(space, rs.Polytope) or space.dim != space.ambient_dim:
            raise ValueError("the model's space must be a Polytope with positive volume")
        self.polytope, self.p = space, int(space.ambient_dim)
        self.lower, self.upper = (np.array(end, dtype=np.float64) for end in space.bounds)
        self.width: Floats = self.upper - self.lower
        # Far from the origin, floats are coarser than RESOLUTION; allow 1024 of their steps.
        rounding = np.spacing(np.maximum(abs(self.lower), abs(self.upper))) / self.width
        self.tolerance = float(max(RESOLUTION, 1024 * rounding.max()))
        normals, offsets = space.halfspaces
        lengths = np.linalg.norm(normals * self.width, axis=1)
        self.normals: Floats = normals * self.width / lengths[:, None]
        self._offsets: Floats = (offsets - normals @ self.lower) / lengths
        self.centre = self.to_unit(np.asarray(space.centroid))

    def to_unit(self, thetas: Floats) -> Floats:
        return (thetas - self.lower) / self.width

    def from_unit(self, units: Floats) -> Floats:
        return self.lower + units * self.width

    def slack(self, units: Floats) -> Floats:
        """How far inside each facet each point of the unit cube lies, (..., facets)."""
        return self._offsets - units @ self.normals.T

    def contains_unit(self, units: Floats) -> Bools:
        rows = units.reshape(-1, self.p)
        inside = (self.normals @ rows.T <= self._offsets[:, None]).all(axis=0)
        return np.asarray(inside).reshape(units.shape[:-1])

    def contains(self, thetas: Floats) -> Bools:
        return np.asarray((self.slack(self.to_unit(thetas)) >= -self.tolerance).all(axis=-1))

    def move_inside(self, thetas: Floats) -> Floats:
        """Move (n, p) points to just inside Θ, where sets do not collapse on its faces."""
        units = self.to_unit(thetas)
        near = (self.slack(units) < self.tolerance / 8).any(axis=1)
        if not near.any():
            return thetas
        nearest = np.clip(thetas[near], self.lower, self.upper)
        if np.count_nonzero(self.normals) > len(self.normals):  # Θ is not a box
            nearest = self.polytope.nearest(nearest)
        moved = thetas.copy()
        moved[near] = nearest + (self.from_unit(self.centre) - nearest) * self.tolerance / 4
        return moved

    def checked_points(self, thetas: ArrayLike) -> Floats:
        """Return `thetas` as (..., p). At p = 1 the last axis may be left out."""
        points = np.asarray(thetas, dtype=np.float64)
        if self.p == 1 and points.shape[-1:] != (1,):
            points = points[..., None]
        if points.shape[-1:] != (self.p,):
            raise ValueError(f"thetas must have shape (n, {self.p}), not {points.shape}")
        if np.isnan(points).any():
            raise ValueError("thetas must not hold NaN")
        return points
