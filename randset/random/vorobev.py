"""Vorob'ev quantiles and expectation: the points that a random set covers often enough."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.caching import cached_property
from randset.random.chunks import checked_count
from randset.random.frames import frame
from randset.random.functionals import coverage
from randset.random.intervals import PROBABILITY_SLACK, ConfidenceInterval, checked_probability
from randset.random.level_sets import covered_intersections, covered_intervals, line_coverage
from randset.random.sets import RandomSet
from randset.random.stream import Source, Stream
from randset.types import Bools, Floats, Ints, Progress, Seed

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

DEFAULT_PROBES = 8192


@dataclass(frozen=True, eq=False, repr=False)
class VorobevSet:
    """The closed set Q_r = {x : P(x ∈ T) ≥ r}, which need not be convex or connected.

    Attributes
    ----------
    level
        The probability r.
    volume, volume_error
        Its volume given the realizations: exact on the line, and above it a Monte Carlo integral
        with that standard error.
    sets, weights
        The K realizations or atoms that define it, and their (K,) relative weights.
    clusters
        (K,) numbers of the clusters of a sample's realizations; None for atoms.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]), [0.75, 0.25])
    >>> rs.vorobev_quantile(T, 0.5).coverage([[0, 0], [1.5, 0]])
    array([1.  , 0.25])
    """

    level: float
    volume: float
    volume_error: float
    sets: rs.PolytopeArray
    weights: Floats
    clusters: Ints | None

    def coverage(self, points: ArrayLike) -> Floats:
        """Return P(x ∈ T) at (m, p) `points`."""
        return _coverage(self.sets, self.weights, points)

    def confidence_interval(
        self, points: ArrayLike, level: float = 0.95, *, simultaneous: bool = False
    ) -> ConfidenceInterval:
        """Return sampling limits for P(x ∈ T) at (m, p) `points`.

        With that confidence, a point is in the population's Q_r if its lower limit reaches r, and
        outside it if its upper limit falls short of r.
        """
        if self.clusters is None:
            return ConfidenceInterval(*np.tile(self.coverage(points), (2, 1)))
        clusters = self.clusters if self.clusters.any() else None
        covered = coverage(self.sets, points, weights=self.weights, clusters=clusters)
        return covered.confidence_interval(level, simultaneous=simultaneous)

    def to_frame(self) -> pd.DataFrame:
        """Return one row: the level, the volume and its Monte Carlo error."""
        return frame({"volume": self.volume, "volume_error": self.volume_error}, level=[self.level])

    def contains(self, points: ArrayLike) -> Bools:
        """Tell which of the (m, p) `points` lie in the set, or whether one (p,) point does."""
        inside = self.coverage(points) >= self.level - PROBABILITY_SLACK
        return inside if np.ndim(points) == 2 else inside[0]

    @cached_property
    def pieces(self) -> rs.PolytopeArray:
        """Polytopes whose union is exactly the set, none inside another.

        On the line they are disjoint intervals, in order. Above it they are intersections of
        realizations, and there is a `LimitError` past 256 distinct realizations or 1,000
        intersections.
        """
        find = covered_intervals if self.sets.ambient_dim == 1 else covered_intersections
        return find(self.sets, self.weights, self.level - PROBABILITY_SLACK)

    def plot(self, ax: Axes | None = None, *, names: Sequence[object] | None = None) -> Axes:
        """Draw the set over the coverage function, in one or two dimensions."""
        from randset.plots.coverage import plot_vorobev

        return plot_vorobev(self, ax, names)

    def __repr__(self) -> str:
        error = f" ± {self.volume_error:.2g}" if self.volume_error else ""
        return f"<Vorob'ev set at level {self.level:.4g}: volume {self.volume:.4g}{error}>"


def vorobev_quantile(
    source: Source,
    level: float,
    *,
    probes: int = DEFAULT_PROBES,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> VorobevSet:
    """Return Q_r, the points that lie in the random set with probability `level` or more.

    The result keeps its realizations in memory. For very long runs, use `coverage`.

    Parameters
    ----------
    level
        The probability r, in (0, 1].
    probes
        How many random points measure volumes above one dimension.
    source, weights, clusters, size, rng, executor, progress
        As for `containment`.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]), [0.75, 0.25])
    >>> rs.vorobev_quantile(T, 0.5).contains([[0, 0], [1.5, 0]])
    array([ True, False])
    """
    level = checked_probability("level", level)
    stream = Stream.of(source, size, rng, executor, progress, weights, clusters)
    return _level_set(stream, level, probes)


def vorobev_expectation(
    source: Source,
    *,
    probes: int = DEFAULT_PROBES,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> VorobevSet:
    """Return the smallest quantile Q_r whose volume is at least the random set's mean volume.

    If the realizations are flat, that is Q_1. The parameters are those of `vorobev_quantile`.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]), [0.75, 0.25])
    >>> rs.vorobev_expectation(T, rng=0).level
    0.25
    """
    stream = Stream.of(source, size, rng, executor, progress, weights, clusters)
    return _level_set(stream, None, probes)


def _level_set(stream: Stream, level: float | None, probes: int) -> VorobevSet:
    probes = checked_count("probes", probes, least=2)
    sets, weights = stream.collect()
    clusters = None if stream.exact else np.arange(len(sets))
    if stream.design is not None:
        clusters = np.searchsorted(stream.design.starts, np.arange(len(sets)), side="right") - 1
    mean_volume = float(np.average(sets.volume, weights=weights))
    if mean_volume == 0:
        return VorobevSet(level or 1.0, 0.0, 0.0, sets, weights, clusters)

    # Split the covered region into parts, each with one coverage and a volume.
    on_line = sets.ambient_dim == 1
    if on_line:
        ends, _, covered = line_coverage(sets, weights)
        volumes = np.diff(ends)
    else:
        covered = _coverage(sets, weights, _probe_points(sets, weights, probes), stream)
        volumes = mean_volume / probes / np.maximum(covered, weights.min() / weights.sum())

    if level is None:
        order = np.argsort(-covered)
        enough = int(np.searchsorted(np.cumsum(volumes[order]), mean_volume * (1 - 1e-9)))
        level = float(covered[order[min(enough, len(order) - 1)]])
    parts = np.where(covered >= level - PROBABILITY_SLACK, volumes, 0.0)
    error = 0.0 if on_line or np.ptp(parts) == 0 else float(parts.std(ddof=1) * np.sqrt(probes))
    return VorobevSet(level, float(parts.sum()), error, sets, weights, clusters)


def _probe_points(sets: rs.PolytopeArray, weights: Floats, count: int) -> Floats:
    """Draw points with density coverage / mean volume, so that none is wasted in any dimension."""
    # A fixed seed makes the result a function of the realizations alone.
    rng = np.random.default_rng(0)
    cumulative = np.cumsum(weights * sets.volume)
    picked = np.searchsorted(cumulative, (np.arange(count) + 0.5) / count * cumulative[-1])
    distinct, repeats = np.unique(picked, return_counts=True)
    groups = [sets[distinct[repeats == n]].sample(int(n), rng=rng) for n in np.unique(repeats)]
    return np.vstack([group.reshape(-1, sets.ambient_dim) for group in groups])


def _coverage(
    sets: rs.PolytopeArray, weights: Floats, points: ArrayLike, stream: Stream | None = None
) -> Floats:
    law = sets if np.ptp(weights) == 0 else RandomSet.discrete(sets, weights / weights.sum())
    if stream is None:
        return coverage(law, points).estimate
    return coverage(law, points, executor=stream.executor, progress=stream.progress).estimate
