"""Highest-density regions, by the density quantile method of Hyndman (1996)."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from curator.inference.results.measure import ProductMeasure, StratifiedMeasure
from randset.types import Bools, Floats, Ints

_GRAPH_NODES = 1500  # enough to tell pieces apart; the cost grows as its square
_NEIGHBOURS = 12  # how many of its nearest nodes each may be joined to


@dataclass(frozen=True, eq=False, repr=False)
class CredibleRegion:
    """The smallest set that holds θ with a given posterior probability.

    Attributes
    ----------
    level : float
        The probability that was asked for.
    probability : float
        What the region holds, which is more than `level` when it ends on a point mass.
    volume : float
        Its p-dimensional volume: 0 if it consists of points, curves or surfaces. Beyond the
        range of floats it is 0 or infinite.
    dim : int
        The dimension of its thickest piece.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> post = curator.posterior(model, [0.3], selection="uniform", rng=0)
    >>> post.credible_region(0.95).contains([[0.01], [0.5]])
    array([False,  True])
    """

    level: float
    probability: float
    volume: float
    dim: int
    _measure: StratifiedMeasure = field(repr=False)
    _threshold: float = field(repr=False)
    _members: Ints = field(repr=False)

    def contains(self, thetas: ArrayLike) -> Bools:
        """Whether each of (n, p) points lies in the region: (n,), or one answer for (p,)."""
        measure = self._measure
        points = measure.space.checked_points(thetas)
        rows = points.reshape(-1, measure.space.p)
        inside = self._above_threshold(rows)
        for dim in range(self.dim):
            inside |= measure.log_density(rows, dim) > -np.inf
        return inside.reshape(points.shape[:-1])[()]

    @cached_property
    def pieces(self) -> Floats:
        """The bounding box of each separate piece, (m, 2, p): its lower corner, then its upper.

        At p = 1 these are the pieces themselves. Above, they are as precise as the quadrature.
        Above p = 8 there is one box around all the pieces.
        """
        measure = self._measure
        if isinstance(measure, ProductMeasure):
            return self._box_of_product(measure.factors)[None]
        nodes, dims = measure.nodes[self._members], measure.dims[self._members]
        boxes: list[Floats] = []
        for dim in np.unique(dims)[::-1]:
            own = nodes[dims == dim]
            if dim == 0:
                own = own[~self._above_threshold(own)] if self.dim else own
                boxes += [np.array([point, point]) for point in own]
            else:
                boxes += list(
                    self._intervals() if measure.space.p == 1 else self._clusters(own, dim)
                )
        return np.array(sorted(boxes, key=lambda box: box[0].tolist()))

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lower and upper corners of the whole region's bounding box, (p,) each."""
        return self.pieces[:, 0].min(axis=0), self.pieces[:, 1].max(axis=0)

    @property
    def points(self) -> Floats:
        """(n, p) points that fill the region, for drawing it."""
        return self._measure.nodes[self._members]

    def __repr__(self) -> str:
        size = f"volume {self.volume:.4g}" if self.volume else f"dimension {self.dim}"
        return f"<CredibleRegion: {100 * self.level:g}%, {size}>"

    def _above_threshold(self, thetas: Floats) -> Bools:
        measure = self._measure
        values = measure.log_density(thetas, self.dim)
        if self.dim == 0:  # what is within rounding of a point mass shares its fate
            atoms = measure.nodes[measure.dims == 0]
            distances = abs((thetas[:, None] - atoms) / measure.space.width).max(axis=2)
            thetas = atoms[distances.argmin(axis=1)]
        return measure.score(thetas, values) >= self._threshold

    def _intervals(self) -> Floats:
        """The pieces at p = 1. Each end is found to within 1e-12 of Θ's width."""
        space = self._measure.space
        grid = np.unique(np.r_[space.lower, self._measure.nodes[:, 0], space.upper])
        grid = np.sort(np.r_[grid, (grid[1:] + grid[:-1]) / 2])
        inside = np.r_[False, self._above_threshold(grid[:, None]), False]
        padded = np.r_[grid[0], grid, grid[-1]]
        steps = np.flatnonzero(inside[1:] != inside[:-1])
        held, lost = padded[steps + ~inside[steps]], padded[steps + inside[steps]]
        rows = np.arange(len(steps))
        for _ in range(7):
            tried = np.linspace(held, lost, 65, axis=1)
            within = self._above_threshold(tried[:, 1:-1].reshape(-1, 1)).reshape(len(rows), 63)
            last = within.cumprod(axis=1).sum(axis=1)
            held, lost = tried[rows, last], tried[rows, last + 1]
        return np.asarray(held.reshape(-1, 2, 1))

    def _box_of_product(self, factors: list[StratifiedMeasure]) -> Floats:
        """The region reaches furthest along an axis where all the others are at their peaks."""
        peaks = np.array([factor.log_values.max() for factor in factors])
        sides = [
            replace(self, dim=1, _measure=factor, _threshold=threshold)._intervals()
            for factor, threshold in zip(
                factors, self._threshold - peaks.sum() + peaks, strict=True
            )
        ]
        return np.array([[side.min() for side in sides], [side.max() for side in sides]])

    def _clusters(self, nodes: Floats, dim: int) -> list[Floats]:
        """The boxes of the connected components of a nearest-neighbour graph on the nodes."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
        from scipy.spatial import KDTree
        from scipy.spatial.distance import cdist

        space = self._measure.space
        scaled = nodes / (np.ptp(nodes, axis=0) + space.tolerance * space.width)
        chosen = np.random.default_rng(0).permutation(len(nodes))[:_GRAPH_NODES]
        sample, count = scaled[chosen], len(chosen)
        distances = cdist(sample, sample)
        tree = minimum_spanning_tree(distances).tocoo()
        neighbours = np.argsort(distances, axis=1)[:, 1 : _NEIGHBOURS + 1]
        first = np.r_[tree.row, np.repeat(np.arange(count), neighbours.shape[1])]
        second = np.r_[tree.col, neighbours.ravel()]
        if dim == space.p:  # an edge counts if its midpoint is in the region
            joined = self._above_threshold((nodes[chosen[first]] + nodes[chosen[second]]) / 2)
        else:  # a midpoint would miss a bent curve or surface, so short edges count
            joined = distances[first, second] < 0.05 * dim
        links = coo_array((np.ones(joined.sum()), (first[joined], second[joined])), (count, count))
        labels = connected_components(links, directed=False)[1][KDTree(sample).query(scaled)[1]]
        groups = [nodes[labels == label] for label in np.unique(labels)]
        return [np.array([group.min(axis=0), group.max(axis=0)]) for group in groups]


def highest_density_region(measure: StratifiedMeasure, level: float) -> CredibleRegion:
    held = np.cumsum(measure.masses[measure.ranking])
    count = min(int(np.searchsorted(held, checked_level(level) - 1e-9)) + 1, len(held))
    members = measure.ranking[:count]
    last = members[-1:]
    solid = members[measure.dims[members] == measure.space.p]
    with np.errstate(over="ignore"):
        cells = measure.masses[solid] * np.exp(-measure.log_values[solid])
    return CredibleRegion(
        level=float(level),
        probability=min(float(held[count - 1]), 1.0),
        volume=float(cells.sum()),
        dim=int(measure.dims[last[0]]),
        _measure=measure,
        _threshold=float(measure.score(measure.nodes[last], measure.log_values[last])[0]) - 1e-10,
        _members=members,
    )


def checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise ValueError(f"the level must lie strictly between 0 and 1, such as 0.95, not {level}")
    return level
