"""Adaptive quadrature by the VEGAS method (Lepage 1978), on Sobol points.

Each coordinate is drawn from a histogram of its marginal, which each round refines.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from curator.inference.results.measure import LogDensity, Stratum, solid_stratum
from curator.inference.sampling import effective_size, normalize, sobol
from curator.inference.space import ScaledSpace
from randset.types import Floats

_MOST_ROUNDS = 60  # a cap: the rounds stop once the integral settles
_LEAST_SHARE = 1 / 16
"""A round tempers the density until this share of the nodes carries weight."""


class _Axis(NamedTuple):
    """A piecewise uniform distribution for one coordinate."""

    knots: Floats
    cdf: Floats


def node_count(dim: int) -> int:
    """Powers of two, at which Sobol points are balanced: 16,384 on a line, up to 65,536."""
    return 1 << min(13 + dim, 16)


def integrate(
    space: ScaledSpace,
    log_density: LogDensity,
    breakpoints: Floats,
    rng: np.random.Generator,
    size: int | None = None,
) -> Stratum:
    """The stratum with this density on Θ. It has no nodes if no mass was found."""

    def inside(thetas: Floats) -> Floats:
        return log_density(space.move_inside(thetas))

    def on_box(thetas: Floats) -> Floats:
        values = np.full(len(thetas), -np.inf)
        held = space.contains_unit(space.to_unit(thetas))
        values[held] = inside(thetas[held])
        return values

    nodes, log_cells = place_nodes(space, range(space.p), on_box, breakpoints, rng, size)
    return solid_stratum(nodes, log_cells, on_box(nodes), inside)


def place_nodes(
    space: ScaledSpace,
    coordinates: Sequence[int],
    log_density: LogDensity,
    breakpoints: Floats,
    rng: np.random.Generator,
    size: int | None = None,
) -> tuple[Floats, Floats]:
    """Nodes (n, m) for a density over m `coordinates` of Θ's box, and their cells' log volumes.

    The (l, p) `breakpoints` mark steps and peaks: every gap between them gets some nodes.
    """
    size = size or node_count(len(coordinates))
    first = axes = [_first_axis(space, j, breakpoints[:, j]) for j in coordinates]
    last_total, last_size = np.inf, 0.0
    for _ in range(_MOST_ROUNDS):
        nodes, log_cells = _draw(axes, max(size // 16, 512), rng)
        values = log_density(nodes)
        if values.max() == -np.inf:
            break
        weights, tempered = _tempered(values, log_cells)
        total, useful = np.logaddexp.reduce(values + log_cells), effective_size(weights)
        # The last and the first histograms keep a share, lest one round lose a peak for good.
        axes = [
            _blend((0.75, _marginal(column, weights, start.knots)), (0.2, axis), (0.05, start))
            for column, axis, start in zip(nodes.T, axes, first, strict=True)
        ]
        # Settled: the integral moved by under its standard error, and the nodes gained under 10%.
        settled = abs(total - last_total) < useful**-0.5 and useful < 1.1 * last_size
        if not tempered and (settled or useful > 0.85 * len(nodes)):
            break
        last_total, last_size = total, useful
    return _draw(axes, size, rng)


def _first_axis(space: ScaledSpace, j: int, marks: Floats) -> _Axis:
    ends = np.array([space.lower[j], space.upper[j]])
    least = space.tolerance * space.width[j]
    marks = np.sort(marks[(marks > ends[0] + least) & (marks < ends[1] - least)])
    knots = np.r_[ends[0], marks[np.diff(marks, prepend=-np.inf) > least], ends[1]]
    even = _Axis(ends, np.array([0.0, 1.0]))
    return _blend((0.5, even), (0.5, _Axis(knots, np.linspace(0, 1, len(knots)))))


def _draw(axes: list[_Axis], size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    log_cells = np.full(size, -np.log(size))
    if len(axes) > 1:
        nodes = sobol(size, len(axes), rng)
    else:  # on a line an even grid is as good, and far quicker to make
        nodes = (np.arange(size)[:, None] + rng.uniform(0.01, 0.99)) / size
    for column, (knots, cdf) in zip(nodes.T, axes, strict=True):
        upper = np.searchsorted(cdf, column)
        log_cells += np.log((knots[upper] - knots[upper - 1]) / (cdf[upper] - cdf[upper - 1]))
        column[:] = np.interp(column, cdf, knots)
    return nodes, log_cells


def _tempered(values: Floats, log_cells: Floats) -> tuple[Floats, bool]:
    """The nodes' weights, from a power of the density if it is too sharp for them to resolve."""
    enough = _LEAST_SHARE * np.isfinite(values).sum()
    for halvings in range(100):
        weights = normalize(values * 0.5**halvings + log_cells * 0.9**halvings)
        if effective_size(weights) >= enough:
            break
    return weights, halvings > 0


def _marginal(column: Floats, weights: Floats, marks: Floats) -> _Axis:
    """A histogram of the weighted values, with knots at `marks` and at quantiles."""
    order = np.argsort(column)
    edges = np.r_[marks[0], (column[order][1:] + column[order][:-1]) / 2, marks[-1]]
    # About 8 effective nodes to a bin. Cosine spacing gives the tails finer bins.
    bins = int(np.clip(effective_size(weights) / 8, 8, 64))
    levels = (1 - np.cos(np.pi * np.arange(1, bins) / bins)) / 2
    cumulative = np.r_[0, np.cumsum(weights[order])]
    knots = np.union1d(np.interp(levels, cumulative, edges), marks)
    return _Axis(knots, np.interp(knots, edges, cumulative))


def _blend(*weighted: tuple[float, _Axis]) -> _Axis:
    knots = np.unique(np.concatenate([axis.knots for _, axis in weighted]))
    cdf = np.sum([weight * np.interp(knots, *axis) for weight, axis in weighted], axis=0)
    return _Axis(knots, cdf / cdf[-1])
