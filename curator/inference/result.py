"""The posterior as its user sees it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.inference.law import Law
from curator.inference.regions import CredibleRegion, checked_level, highest_density_region
from randset.types import Floats, Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The law of θ given one published output. Get one from `curator.posterior`.

    Attributes
    ----------
    output : (p,) ndarray
        The published value.
    method : {"exact", "simulated"}
        Where the likelihood came from.
    bandwidth : (p,) ndarray
        How near a simulated output had to come, in the units of θ. It is 0 without smoothing.
    """

    output: Floats
    method: Literal["exact", "simulated"]
    bandwidth: Floats
    _law: Law = field(repr=False)

    @property
    def space(self) -> rs.Polytope:
        """Θ."""
        return self._law.frame.space

    @property
    def mean(self) -> Floats:
        """(p,)"""
        return self._law.mean.copy()

    @property
    def covariance(self) -> Floats:
        """(p, p)"""
        return self._law.covariance.copy()

    @property
    def sd(self) -> Floats:
        """The standard deviation of each coordinate, (p,)."""
        return np.sqrt(self._law.covariance.diagonal())

    @property
    def median(self) -> Floats:
        """Of each coordinate, (p,)."""
        return self.quantile(0.5)

    @property
    def mass_by_dim(self) -> dict[int, float]:
        """The probability on points (key 0), on curves (1), and so on up to solids (p)."""
        law = self._law
        return {dim: float(law.masses[law.dims == dim].sum()) for dim in law.part_dims}

    @property
    def atoms(self) -> tuple[Floats, Floats]:
        """The (m, p) values of θ that have positive probability, and their (m,) probabilities."""
        law = self._law
        rows = law.ranking[law.dims[law.ranking] == 0]
        return law.nodes[rows], law.masses[rows]

    def pdf(self, thetas: ArrayLike, dim: int | None = None) -> Floats:
        """The density at (n, p) points: (n,), or one value for (p,). It is 0 outside Θ.

        It is infinite on a point, curve or surface that has positive probability. With `dim`, it
        is the density of the part of that dimension alone: per unit length for 1, and for 0 the
        probability of the point.
        """
        return np.exp(self.logpdf(thetas, dim))

    def logpdf(self, thetas: ArrayLike, dim: int | None = None) -> Floats:
        """The logarithm of `pdf`."""
        law, p = self._law, self._law.frame.p
        points = law.frame.checked_points(thetas)
        rows = points.reshape(-1, p)
        values = law.log_density(rows, p if dim is None else dim)
        for thinner in range(p if dim is None else 0):
            values[law.log_density(rows, thinner) > -np.inf] = np.inf
        return values.reshape(points.shape[:-1])[()]

    def quantile(self, q: ArrayLike) -> Floats:
        """Each coordinate's quantile: (p,) for one `q`, and (m, p) for m of them."""
        levels = np.asarray(q, dtype=np.float64)
        if not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"q must lie between 0 and 1, not {levels}")
        return self._law.quantiles(levels)

    def credible_region(self, level: float = 0.95) -> CredibleRegion:
        """The highest-density region with probability `level`. It may have several pieces."""
        return highest_density_region(self._law, level)

    def credible_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The equal-tailed interval of each coordinate: its lower and upper ends, (p,) each."""
        tail = (1 - checked_level(level)) / 2
        low, high = self.quantile([tail, 1 - tail])
        return low, high

    def sample(self, size: int, *, rng: Seed = None) -> Floats:
        """Independent draws of θ, (size, p)."""
        if not isinstance(size, int | np.integer) or size < 0:
            raise ValueError(f"size must be a whole number of draws, not {size!r}")
        return self._law.sample(size, np.random.default_rng(rng))

    def plot(
        self,
        ax: Axes | None = None,
        *,
        level: float = 0.95,
        coordinates: Sequence[int] | None = None,
    ) -> Axes:
        """Draw the posterior, its credible region and the output.

        `coordinates` picks one or two of θ's, counted from 0; by default the first two.
        """
        from curator.inference.plots import plot_posterior

        return plot_posterior(self, self.credible_region(level), ax, coordinates)

    def __repr__(self) -> str:
        mean, sd = (np.array2string(v, precision=4, separator=", ") for v in (self.mean, self.sd))
        return f"<Posterior: {self.method}, mean {mean}, sd {sd}>"
