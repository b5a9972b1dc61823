"""Where in Θ a private study's simulated populations have their θ."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from curator.estimands.base import Estimand
from curator.estimands.populations import Simulation, spread_over
from curator.privacy.statistics import Frame
from randset.types import Floats

_NEAREST = 10
_MANY_ORDERS = 100
"""Over a Θ whose ends differ by this factor, θ is laid evenly in logarithms."""


@dataclass(frozen=True, eq=False)
class Layout:
    """It follows the estimand, the ``[simulation]`` table, and the members' `levels` (J, p)."""

    estimand: Estimand[Any, Any]
    simulation: Simulation
    frame: Frame
    levels: Floats
    is_ladder: bool

    def stretch(self, thetas: Floats) -> Floats:
        """Move (K, p) values that are spread evenly over Θ to where the study expects θ."""
        frame, estimand = self.frame, self.estimand
        shares = (thetas - frame.lower) / (frame.upper - frame.lower)
        if (listed := estimand.listed_values(self.simulation)) is not None:
            return np.asarray(listed.take((shares[:, 0] * len(listed)).astype(int), 0, mode="clip"))
        if self.sizes is None:
            moved = estimand.expected(self.simulation, frame, thetas)
        else:
            moved = self._sized(shares, *self.sizes)
        return frame.project(estimand.attainable(moved))

    def near(self, theta: Floats, count: int) -> Floats:
        """`count` values that populations have, as near to this (p,) `theta` as they come."""
        theta, listed = self.frame.project(theta), self.estimand.listed_values(self.simulation)
        if listed is None:
            return self.estimand.attainable(np.tile(theta, (count, 1)))
        gaps = (listed - theta) / (self.frame.upper - self.frame.lower)
        return np.resize(listed[np.vecdot(gaps, gaps).argsort()[:_NEAREST]], (count, len(theta)))

    @cached_property
    def sizes(self) -> tuple[Floats, Floats, Floats] | None:
        """An origin, and the range of θ's distance from it, if that spans orders of magnitude."""
        lower, upper = self.frame.lower, self.frame.upper
        implied = self.estimand.implied_space(self.levels)
        origin = np.clip(0.0, *implied)
        if self.simulation.scale is not None:
            # Calibration needs θ to vary a little, even where its size is pinned.
            low, high = np.broadcast_to(self.simulation.scale, (len(origin), 2)).T
            return origin, np.minimum(low, 0.99 * high), high
        sizes = self.estimand.plausible_sizes(self.levels)
        if sizes is not None and np.array_equal(implied, [lower, upper]):
            return origin, *sizes
        near = abs(origin.clip(lower, upper) - origin)
        far = np.maximum(upper - origin, origin - lower)
        is_wide = np.all((near > 0) & (far >= _MANY_ORDERS * near))
        if is_wide or (sizes is not None and self.is_ladder):
            return origin, np.where(near > 0, near, far * 1e-4), far
        return None

    def _sized(self, shares: Floats, origin: Floats, low: Floats, high: Floats) -> Floats:
        lower, upper = self.frame.lower, self.frame.upper
        negative, positive = origin - lower >= low, upper - origin >= low
        signed = np.where(negative & positive, 2 * shares - 1, np.where(negative, -shares, shares))
        room = np.where(signed < 0, origin - lower, upper - origin)
        sizes = spread_over(low, np.maximum(np.minimum(high, room), low), abs(signed))
        return self.frame.project(origin + np.sign(signed) * sizes)
