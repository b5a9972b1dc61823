"""Containment, capacity and coverage: probabilities of events about a random set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import randset as rs
from randset.geometry.arguments import as_floats
from randset.random.chunks import CHUNK_SIZE
from randset.random.design import SurveyDesign
from randset.random.frames import checked_labels, coordinate_names, frame
from randset.random.intervals import ConfidenceInterval, binomial_lower, binomial_upper, error_rate
from randset.random.stream import Masses, Sets, Source, Stream, checked_sets
from randset.types import Bools, Floats, Ints, Progress, Seed

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

TESTS_PER_BLOCK = 2048
"""With a chunk of realizations, a block of tests makes an 8 MB table of answers."""

_MOST_STORED_SETS = 2**17


@dataclass(frozen=True, eq=False, repr=False)
class FunctionalEstimate:
    """The probabilities of m events.

    Attributes
    ----------
    name
        ``"containment"``, ``"capacity"`` or ``"coverage"``.
    estimate
        (m,) shares of the realizations, by weight if they have weights, or exact probabilities.
    counts
        (m,) numbers of realizations in which each event happened; None when exact.
    size
        The number of realizations, or of atoms when exact.
    points
        For coverage, the (m, p) points.
    design, variance
        For a sample with weights or clusters, those and the (m,) variances that they imply.

    Examples
    --------
    >>> import randset as rs
    >>> sets = rs.box_family([0, 0], [1, 2, 3, 4])
    >>> result = rs.containment(sets, rs.box_family([0, 0], [1.5, 3.5]))
    >>> result.estimate, result.exact
    (array([0.25, 0.75]), False)
    """

    name: str
    estimate: Floats
    counts: Ints | None
    size: int
    points: Floats | None = None
    design: SurveyDesign | None = None
    variance: Floats | None = None

    @property
    def exact(self) -> bool:
        """Whether the estimate is free of sampling error."""
        return self.counts is None

    @property
    def standard_error(self) -> Floats:
        """(m,) standard errors. Near 0 and 1, trust `confidence_interval` instead."""
        if self.exact:
            return np.zeros_like(self.estimate)
        if self.variance is not None:
            return np.sqrt(self.variance)
        return np.sqrt(self.estimate * (1 - self.estimate) / self.size)

    def binomial_counts(self, tail: float) -> tuple[Floats, Floats]:
        """Return the (m,) successes and trials of a simple random sample that is as informative.

        `tail` is the error rate of the one-sided limit that they are wanted for.
        """
        if self.design is None or self.variance is None:
            counts = np.asarray(self.counts, dtype=float)
            return counts, np.full_like(counts, self.size)
        trials = self.design.effective_size(self.estimate, self.variance, tail)
        return self.estimate * trials, trials

    def confidence_interval(
        self, level: float = 0.95, *, simultaneous: bool = False
    ) -> ConfidenceInterval:
        """Return exact binomial (Clopper–Pearson) limits ``(low, high)``, each of shape (m,).

        With `simultaneous`, all m intervals hold at once with probability at least `level`, by
        Bonferroni's inequality. An exact estimate has intervals of zero width. With weights or
        clusters the limits are Korn and Graubard's, which are approximate.
        """
        tail = error_rate(level) / 2 / (max(len(self.estimate), 1) if simultaneous else 1)
        if self.counts is None:
            return ConfidenceInterval(self.estimate.copy(), self.estimate.copy())
        counts = self.binomial_counts(tail)
        return ConfidenceInterval(binomial_lower(*counts, tail), binomial_upper(*counts, tail))

    def to_frame(
        self,
        level: float = 0.95,
        *,
        labels: Sequence[object] | None = None,
        names: Sequence[object] | None = None,
        simultaneous: bool = False,
    ) -> pd.DataFrame:
        """Return a row for each test set or point: estimate, standard_error, low and high.

        `labels` and `names` are as for `plot`. A point's coordinates come first in its row.
        """
        low, high = self.confidence_interval(level, simultaneous=simultaneous)
        columns = {
            "estimate": self.estimate,
            "standard_error": self.standard_error,
            "low": low,
            "high": high,
        }
        if self.points is None:
            labels = names if labels is None else labels
            return frame(columns, test=checked_labels(labels, len(low), "test sets"))
        place = dict(zip(coordinate_names(names, self.points.shape[1]), self.points.T, strict=True))
        return frame(place | columns, point=checked_labels(labels, len(low), "points"))

    def plot(
        self,
        ax: Axes | None = None,
        *,
        labels: Sequence[object] | None = None,
        names: Sequence[object] | None = None,
        level: float = 0.95,
        simultaneous: bool = False,
    ) -> Axes:
        """Draw each estimate with its interval, under the test sets' `labels`.

        Unlabelled coverage is drawn over its points instead, in one or two dimensions, with the
        coordinates' `names` on the axes. Where there are no points, `names` name the test sets.
        """
        from randset.plots.coverage import plot_coverage
        from randset.plots.functionals import plot_estimates

        if labels is None and self.points is not None and self.points.shape[1] <= 2:
            limits = self.confidence_interval(level, simultaneous=simultaneous)
            return plot_coverage(self.points, self.estimate, ax, limits=limits, names=names)
        if labels is None and self.points is None:
            labels = names
        return plot_estimates(self, ax, labels=labels, level=level, simultaneous=simultaneous)

    def __repr__(self) -> str:
        values = np.array2string(self.estimate, precision=4, threshold=12, separator=", ")
        return f"<{self.name}, {basis(self.exact, self.size)}: {values}>"


def basis(exact: bool, size: int) -> str:
    """Say what a result rests on."""
    return "exact" if exact else f"from {size:,} realizations"


def containment(
    source: Source,
    tests: Sets,
    *,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> FunctionalEstimate:
    """Estimate the containment functional P(T ⊂ K) at each test set K.

    Sets are closed, so a realization that touches K's boundary from inside is contained, as is an
    empty one. A sum of random sets is tested by support functions and never built.

    Parameters
    ----------
    source
        Independent realizations in a `PolytopeArray`, a `RandomSet`, or one fixed `Polytope`.
    tests
        m test sets, which may be flat. One `Polytope` counts as m = 1.
    weights
        (K,) sampling weights of the realizations, on any scale. A weight of 0 drops its set.
    clusters
        (K,) labels. Realizations that share one may depend on each other.
    size
        How many realizations to draw from a `RandomSet`: 10,000 by default. Memory does not grow
        with it. A discrete random set is evaluated exactly instead.
    rng
        The seed of the draws.
    executor
        Where to run; the result does not depend on it.
    progress
        Called as ``progress(stage, done, total)``.

    Returns
    -------
    FunctionalEstimate
        With ``.estimate`` of shape (m,) and ``.confidence_interval(level)``.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]), [0.75, 0.25])
    >>> rs.containment(T, rs.box_family([0, 0], [0.5, 1, 2]))
    <containment, exact: [0.  , 0.75, 1.  ]>
    """
    stream = Stream.of(source, size, rng, executor, progress, weights, clusters)
    return _estimate("containment", stream, checked_sets("tests", tests), rs.inside_pairs)


def capacity(
    source: Source,
    tests: Sets,
    *,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> FunctionalEstimate:
    """Estimate the capacity functional P(T meets K) at each test set K.

    Sets that only touch do meet. The parameters and the result are those of `containment`.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]), [0.75, 0.25])
    >>> rs.capacity(T, rs.box([[1, 1], [2, 2]], [3, 3]))
    <capacity, exact: [1.  , 0.25]>
    """
    stream = Stream.of(source, size, rng, executor, progress, weights, clusters)
    return _estimate("capacity", stream, checked_sets("tests", tests), rs.meeting_pairs)


def coverage(
    source: Source,
    points: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> FunctionalEstimate:
    """Estimate the coverage function P(x ∈ T) at (m, p) `points`, or at one (p,) point.

    The other parameters and the result are those of `containment`.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]), [0.75, 0.25])
    >>> rs.coverage(T, [[0, 0], [1.5, 0], [3, 0]]).estimate
    array([1.  , 0.25, 0.  ])
    """
    locations = np.atleast_2d(as_floats(points, "points").copy())
    if locations.ndim != 2 or not np.isfinite(locations).all():
        raise ValueError("points must be finite, of shape (m, p)")
    stream = Stream.of(source, size, rng, executor, progress, weights, clusters)
    singletons = rs.from_ragged(locations, np.arange(len(locations) + 1))
    result = _estimate("coverage", stream, singletons, _holding_pairs)
    return replace(result, points=locations)


def _holding_pairs(sets: rs.PolytopeArray, points: rs.PolytopeArray) -> Bools:
    return rs.inside_pairs(points, sets).T


def _estimate(
    name: str,
    stream: Stream,
    tests: rs.PolytopeArray,
    pairs: Callable[[rs.PolytopeArray, rs.PolytopeArray], Bools],
) -> FunctionalEstimate:
    width = TESTS_PER_BLOCK
    if stream.design is not None:
        # Weighted answers take eight bytes each, and a chunk is as long as its clusters make it.
        rows = int(np.diff(stream.design.borders(CHUNK_SIZE)).max())
        width = max(CHUNK_SIZE * TESTS_PER_BLOCK // (8 * rows), 1)
    blocks = [tests[at : at + width] for at in range(0, len(tests) or 1, width)]

    def tally_chunk(sets: rs.PolytopeArray, masses: Masses) -> NDArray[Any]:
        return np.hstack([tally(pairs(sets, block), masses) for block in blocks])

    needed_by = "the (m, p) points" if name == "coverage" else "the test sets"
    # Counts do not depend on the chunks, and with few tests longer ones keep more threads busy.
    longest = min(CHUNK_SIZE * TESTS_PER_BLOCK // max(len(blocks[0]), 1), _MOST_STORED_SETS)
    step = longest if stream.executor is None else CHUNK_SIZE
    chunks = stream.summarise(tally_chunk, name.capitalize(), tests.ambient_dim, needed_by, step)
    return from_tally(name, stream, sum(chunks, start=np.zeros(1, dtype=np.int64)))


def tally(happened: Bools, masses: Masses) -> NDArray[Any]:
    """Sum a chunk's (K, m) events: to counts, a survey's totals, or the masses for and against."""
    if isinstance(masses, SurveyDesign):
        return masses.tally(happened)
    if masses is None:
        # NumPy adds narrow integers several times faster than wide ones.
        narrow = np.min_scalar_type(len(happened))
        return np.asarray(happened.view(np.uint8).sum(axis=0, dtype=narrow))
    return np.array([np.einsum("k,km->m", masses, side) for side in (happened, ~happened)])


def from_tally(name: str, stream: Stream, total: NDArray[Any]) -> FunctionalEstimate:
    """Turn the sum of all chunks' tallies into probabilities."""
    if stream.exact:
        # The ratio makes a sure event exactly 1, however the atoms' probabilities round.
        return FunctionalEstimate(name, total[0] / total.sum(axis=0), None, stream.size)
    if stream.design is not None:
        shares, variance = stream.design.proportions(total)
        counts = total[-1].astype(np.int64)
        return FunctionalEstimate(name, shares, counts, stream.size, None, stream.design, variance)
    return FunctionalEstimate(name, total / stream.size, total, stream.size)
