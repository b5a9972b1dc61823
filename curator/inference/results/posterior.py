"""The posterior as its user sees it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.inference.results.measure import StratifiedMeasure
from curator.inference.results.regions import CredibleRegion, checked_level, highest_density_region
from randset.types import Floats, Seed

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The distribution of θ given one published output. Get one from `curator.posterior`.

    Attributes
    ----------
    output : (p,) ndarray
        The published value.
    method : {"exact", "measured", "simulated"}
        Where the likelihood came from: the model's own law, the noisy sums that a release
        published, or simulations.
    bandwidth : (p,) ndarray
        How near a simulated output had to come, in the units of θ. It is 0 without smoothing.
    names : list of str or None
        The names of θ's coordinates, if they are known.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> post = curator.posterior(model, [0.3], selection="uniform", rng=0)
    >>> post.method, post.pdf([[0.2], [0.5]]).round(2)
    ('exact', array([0.8 , 1.28]))
    """

    output: Floats
    method: Literal["exact", "measured", "simulated"]
    bandwidth: Floats
    _measure: StratifiedMeasure = field(repr=False)
    names: list[str] | None = None

    @property
    def space(self) -> rs.Polytope:
        """Θ."""
        return self._measure.space.polytope

    @property
    def mean(self) -> Floats:
        """(p,)"""
        return self._measure.mean.copy()

    @property
    def covariance(self) -> Floats:
        """(p, p)"""
        return self._measure.covariance.copy()

    @property
    def sd(self) -> Floats:
        """The standard deviation of each coordinate, (p,)."""
        return np.sqrt(self._measure.covariance.diagonal())

    @property
    def median(self) -> Floats:
        """Of each coordinate, (p,)."""
        return self.quantile(0.5)

    @property
    def mass_by_dim(self) -> dict[int, float]:
        """The probability on points (key 0), on curves (1), and so on up to solids (p)."""
        masses, dims = self._measure.masses, self._measure.dims
        return {int(dim): float(masses[dims == dim].sum()) for dim in np.unique(dims)}

    @property
    def atoms(self) -> tuple[Floats, Floats]:
        """The (m, p) values of θ that have positive probability, and their (m,) probabilities."""
        measure = self._measure
        rows = measure.ranking[measure.dims[measure.ranking] == 0]
        return measure.nodes[rows], measure.masses[rows]

    def pdf(self, thetas: ArrayLike, dim: int | None = None) -> Floats:
        """The density at (n, p) points: (n,), or one value for (p,). It is 0 outside Θ.

        It is infinite on a point, curve or surface that has positive probability. With `dim`, it
        is the density of the mass of that dimension alone: per unit length for 1, and for 0 the
        probability of the point.
        """
        return np.exp(self.logpdf(thetas, dim))

    def logpdf(self, thetas: ArrayLike, dim: int | None = None) -> Floats:
        """The logarithm of `pdf`."""
        measure, p = self._measure, self._measure.space.p
        points = measure.space.checked_points(thetas)
        rows = points.reshape(-1, p)
        values = measure.log_density(rows, p if dim is None else dim)
        for thinner in range(p if dim is None else 0):
            values[measure.log_density(rows, thinner) > -np.inf] = np.inf
        return values.reshape(points.shape[:-1])[()]

    def quantile(self, q: ArrayLike) -> Floats:
        """Each coordinate's quantile: (p,) for one `q`, and (m, p) for m of them."""
        levels = np.asarray(q, dtype=np.float64)
        if not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"q must lie between 0 and 1, not {levels}")
        return self._measure.quantile(levels)

    def credible_region(self, level: float = 0.95) -> CredibleRegion:
        """The highest-density region with probability `level`. It may have several pieces."""
        return highest_density_region(self._measure, level)

    def credible_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The equal-tailed interval of each coordinate: its lower and upper ends, (p,) each."""
        tail = (1 - checked_level(level)) / 2
        low, high = self.quantile([tail, 1 - tail])
        return low, high

    def sample(self, size: int, *, rng: Seed = None) -> Floats:
        """Independent draws of θ, (size, p)."""
        if not isinstance(size, int | np.integer) or size < 0:
            raise ValueError(f"size must be a whole number of draws, not {size!r}")
        return self._measure.sample(size, np.random.default_rng(rng))

    def named(self, names: Sequence[object] | None) -> Posterior:
        """The same posterior, with `names` for the p coordinates in its tables and plots."""
        if names is None:
            return self
        if isinstance(names, str) or len(names) != len(self.output):
            raise ValueError(f"names must be a list with one for each of {len(self.output)} axes")
        return replace(self, names=[str(name) for name in names])

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each coordinate: its mean, sd, median and equal-tailed credible interval."""
        import pandas as pd

        low, high = self.credible_interval(level)
        columns = {"mean": self.mean, "sd": self.sd, "median": self.median}
        names = self.names or [f"theta{axis + 1}" for axis in range(len(low))]
        return pd.DataFrame(columns | {"low": low, "high": high}, pd.Index(names, name="name"))

    def plot(
        self,
        ax: Axes | None = None,
        *,
        level: float = 0.95,
        coordinates: Sequence[int | str] | None = None,
        names: Sequence[object] | None = None,
    ) -> Axes:
        """Draw the posterior, its credible region shaded, and the output.

        `coordinates` picks one or two of θ's, by name or counted from 0; by default the first two.
        `names` are those of all p.
        """
        from curator.inference.results.plots import plot_posterior

        return plot_posterior(self.named(names), self.credible_region(level), ax, coordinates)

    def __repr__(self) -> str:
        mean, sd = (np.array2string(v, precision=4, separator=", ") for v in (self.mean, self.sd))
        return f"<Posterior: {self.method}, mean {mean}, sd {sd}>"
