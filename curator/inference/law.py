"""A probability law on Θ that may put mass on points, curves, surfaces and solids at once."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from curator.inference.frame import Frame
from curator.inference.parts import Part
from randset.types import Floats, Ints

_TIE_BREAK = 1e-5
"""Among equal densities, a region takes those nearest the mean: this much log density per sd."""


class Law:
    """Normalised parts, with their nodes pooled."""

    def __init__(self, frame: Frame, parts: list[Part]) -> None:
        self.frame = frame
        self._parts = {part.dim: part for part in sorted(parts, key=lambda part: part.dim)}
        log_masses = np.concatenate([part.log_masses for part in parts])
        self._log_total = np.logaddexp.reduce(log_masses)
        self.nodes: Floats = np.concatenate([part.nodes for part in parts])
        self.masses: Floats = np.exp(log_masses - self._log_total)
        self.log_values: Floats = np.concatenate([p.log_values for p in parts]) - self._log_total
        self.dims: Ints = np.concatenate([np.full(len(part.nodes), part.dim) for part in parts])
        self.mean: Floats = self.nodes[0] + self.masses @ (self.nodes - self.nodes[0])
        deviations = self.nodes - self.mean
        self.covariance: Floats = (self.masses * deviations.T) @ deviations

    def log_density(self, thetas: Floats, dim: int) -> Floats:
        """The density of the `dim`-dimensional part at (n, p) points, inside Θ or not."""
        values = np.full(len(thetas), -np.inf)
        with np.errstate(invalid="ignore"):
            inside = self.frame.contains(thetas)
        if dim in self._parts and inside.any():
            values[inside] = self._parts[dim].log_density(thetas[inside]) - self._log_total
        return values

    @property
    def part_dims(self) -> list[int]:
        return list(self._parts)

    def score(self, thetas: Floats, log_values: Floats) -> Floats:
        """The log density with ties broken, by which a region admits points."""
        spread = np.sqrt(self.covariance.diagonal()) + 1e-6 * self.frame.width
        return np.asarray(
            log_values - _TIE_BREAK * np.linalg.norm((thetas - self.mean) / spread, axis=1)
        )

    @cached_property
    def ranking(self) -> Ints:
        """The nodes from the densest down. A thinner part is infinitely denser than a thicker."""
        return np.lexsort((-self.score(self.nodes, self.log_values), self.dims))

    def quantiles(self, levels: Floats) -> Floats:
        """Of each coordinate: (..., p) for `levels` of any shape."""
        columns = [
            np.quantile(column, levels, weights=self.masses, method="inverted_cdf")
            for column in self.nodes.T
        ]
        return np.stack(columns, axis=-1)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.nodes), size, p=self.masses)
        draws, p = self.nodes[chosen], self.frame.p
        solid = np.flatnonzero(self.dims[chosen] == p)
        if len(solid):
            # Metropolis steps move the draws off the nodes and leave their law as it is.
            values = self.log_values[chosen[solid]]
            nodes = self.nodes[self.dims == p]
            spread = np.subtract(*np.quantile(nodes, [0.75, 0.25], axis=0))
            for scale in (1e-2, 1e-4, 1e-7):
                tried = draws[solid] + scale * spread * rng.standard_normal((len(solid), p))
                found = self.log_density(tried, p)
                moved = found > values - rng.exponential(size=len(solid))
                moved &= self.frame.holds(self.frame.to_unit(tried))
                draws[solid[moved]], values[moved] = tried[moved], found[moved]
        return draws
