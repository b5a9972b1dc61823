"""A probability measure on Θ that may put mass on points, curves, surfaces and solids at once."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from curator.inference.sampling import sobol
from curator.inference.space import ScaledSpace
from randset.types import Floats, Ints

_TIE_BREAK = 1e-5
"""Among equal densities, a region takes those nearest the mean: this much log density per sd."""

LogDensity: TypeAlias = Callable[[Floats], Floats]
"""Takes (n, p) points of Θ to (n,) values, -inf where there is no mass."""


class Stratum(NamedTuple):
    """The unnormalised mass on sets of one dimension, with a quadrature rule for it."""

    dim: int
    nodes: Floats  # (n, p)
    log_masses: Floats  # (n,) the mass that each node stands for
    log_values: Floats  # (n,) `log_density` at the nodes
    log_density: LogDensity  # per unit of `dim`-dimensional volume; for points, their mass


def point_stratum(space: ScaledSpace, points: Floats, log_masses: Floats, radius: float) -> Stratum:
    """Mass on (n, p) `points`. Those within `radius` of Θ's width of each other are one."""
    units = space.to_unit(points)
    owner = (abs(units[:, None] - units).max(axis=2) <= radius).argmax(axis=1)
    kept, inverse = np.unique(owner, return_inverse=True)
    totals = np.full(len(kept), -np.inf)
    np.logaddexp.at(totals, inverse, log_masses)
    nodes = np.where(units <= space.tolerance, space.lower, points)
    nodes = np.where(units >= 1 - space.tolerance, space.upper, nodes)[kept]

    def log_density(thetas: Floats) -> Floats:
        near = (abs(thetas[:, None] - nodes) <= 2 * radius * space.width).all(axis=2)
        return np.asarray(np.where(near, totals, -np.inf).max(axis=1))

    return Stratum(0, nodes, totals, totals, log_density)


def solid_stratum(nodes: Floats, log_cells: Floats, values: Floats, density: LogDensity) -> Stratum:
    """Mass in all p dimensions, from nodes, their cells' log volumes, and `density` at them."""
    kept = values > -np.inf
    return Stratum(nodes.shape[1], nodes[kept], (log_cells + values)[kept], values[kept], density)


class StratifiedMeasure:
    """Strata of different dimensions, normalised together, with their nodes pooled."""

    def __init__(self, space: ScaledSpace, strata: list[Stratum]) -> None:
        self.space, self._densities = space, {s.dim: s.log_density for s in strata}
        log_masses = np.concatenate([s.log_masses for s in strata])
        self._log_total = np.logaddexp.reduce(log_masses)
        self.nodes: Floats = np.concatenate([s.nodes for s in strata])
        self.masses: Floats = np.exp(log_masses - self._log_total)
        self.log_values: Floats = np.concatenate([s.log_values for s in strata]) - self._log_total
        self.dims: Ints = np.concatenate([np.full(len(s.nodes), s.dim) for s in strata])
        self.mean: Floats = self.nodes[0] + self.masses @ (self.nodes - self.nodes[0])
        deviations = self.nodes - self.mean
        self.covariance: Floats = (self.masses * deviations.T) @ deviations

    def log_density(self, thetas: Floats, dim: int) -> Floats:
        """The density of the `dim`-dimensional stratum at (n, p) points, inside Θ or not."""
        values = np.full(len(thetas), -np.inf)
        with np.errstate(invalid="ignore"):
            inside = self.space.contains(thetas)
        if dim in self._densities and inside.any():
            values[inside] = self._densities[dim](thetas[inside]) - self._log_total
        return values

    def score(self, thetas: Floats, log_values: Floats) -> Floats:
        """The log density with ties broken, by which a region admits points."""
        spread = np.sqrt(self.covariance.diagonal()) + 1e-6 * self.space.width
        distances = np.linalg.norm((thetas - self.mean) / spread, axis=1)
        return np.asarray(log_values - _TIE_BREAK * distances)

    @cached_property
    def ranking(self) -> Ints:
        """The nodes from the densest down. A lower dimension counts as infinitely denser."""
        return np.lexsort((-self.score(self.nodes, self.log_values), self.dims))

    def quantile(self, levels: Floats) -> Floats:
        """Each coordinate's quantiles, on a new last axis."""
        return np.quantile(self.nodes, levels, axis=0, weights=self.masses, method="inverted_cdf")

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.nodes), size, p=self.masses)
        draws, p = self.nodes[chosen], self.space.p
        solid = np.flatnonzero(self.dims[chosen] == p)
        if len(solid):
            # Metropolis steps move the draws off the nodes and keep their distribution.
            # There are three step sizes, so that one of them suits even a thin ridge.
            values = self.log_values[chosen[solid]]
            nodes = self.nodes[self.dims == p]
            spread = np.subtract(*np.quantile(nodes, [0.75, 0.25], axis=0))
            for scale in (1e-2, 1e-4, 1e-7):
                tried = draws[solid] + scale * spread * rng.standard_normal((len(solid), p))
                found = self.log_density(tried, p)
                moved = found > values - rng.exponential(size=len(solid))
                moved &= self.space.contains_unit(self.space.to_unit(tried))
                draws[solid[moved]], values[moved] = tried[moved], found[moved]
        return draws


def product_nodes(p: int) -> int:
    """For each of p independent coordinates, and for all together: 16,384, down to 1,024."""
    return 1 << int(np.clip(20 - p.bit_length(), 10, 14))


class ProductMeasure(StratifiedMeasure):
    """Independent coordinates, each with a density. The nodes are draws, of equal mass."""

    def __init__(
        self, box: ScaledSpace, factors: list[StratifiedMeasure], rng: np.random.Generator
    ) -> None:
        self.factors = factors
        nodes = self._quantiles(sobol(product_nodes(box.p), box.p, rng))
        values = self._log_product(nodes)
        masses = np.full(len(nodes), -np.log(len(nodes)))
        super().__init__(box, [Stratum(box.p, nodes, masses, values, self._log_product)])
        self.mean = np.concatenate([factor.mean for factor in factors])
        self.covariance = np.diag([factor.covariance.item() for factor in factors])

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self._quantiles(rng.random((size, self.space.p)))

    def quantile(self, levels: Floats) -> Floats:
        values = self._quantiles(np.tile(levels.reshape(-1, 1), self.space.p))
        return values.reshape(*levels.shape, -1)

    def _log_product(self, thetas: Floats) -> Floats:
        terms = (factor.log_density(thetas[:, [j]], 1) for j, factor in enumerate(self.factors))
        return np.asarray(sum(terms))

    def _quantiles(self, levels: Floats) -> Floats:
        columns = []
        for factor, column in zip(self.factors, levels.T, strict=True):
            order = np.argsort(factor.nodes[:, 0])
            masses = factor.masses[order]
            columns.append(np.interp(column, masses.cumsum() - masses / 2, factor.nodes[order, 0]))
        return np.column_stack(columns)
