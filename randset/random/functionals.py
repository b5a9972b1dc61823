"""Containment, capacity and coverage: probabilities of events about a random set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import randset as rs
from randset.random.chunks import CHUNK_SIZE
from randset.random.intervals import ConfidenceInterval, binomial_lower, binomial_upper, error_rate
from randset.random.stream import Sets, Source, Stream, Summands, checked_sets
from randset.random.terms import add_up
from randset.types import Bools, Floats, Ints, Progress, Seed

if TYPE_CHECKING:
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
        (m,) shares of the realizations, or exact probabilities.
    counts
        (m,) numbers of realizations in which each event happened; None when exact.
    size
        The number of realizations, or of atoms when exact.
    points
        For coverage, the (m, p) points.
    """

    name: str
    estimate: Floats
    counts: Ints | None
    size: int
    points: Floats | None = None

    @property
    def exact(self) -> bool:
        """Whether the estimate is free of sampling error."""
        return self.counts is None

    @property
    def standard_error(self) -> Floats:
        """(m,) binomial standard errors. Near 0 and 1, trust `confidence_interval` instead."""
        if self.exact:
            return np.zeros_like(self.estimate)
        return np.sqrt(self.estimate * (1 - self.estimate) / self.size)

    def confidence_interval(
        self, level: float = 0.95, *, simultaneous: bool = False
    ) -> ConfidenceInterval:
        """Return exact binomial (Clopper–Pearson) limits ``(low, high)``, each of shape (m,).

        With `simultaneous`, all m intervals hold at once with probability at least `level`, by
        Bonferroni's inequality. An exact estimate has intervals of zero width.
        """
        tail = error_rate(level) / 2 / (max(len(self.estimate), 1) if simultaneous else 1)
        if self.counts is None:
            return ConfidenceInterval(self.estimate.copy(), self.estimate.copy())
        return ConfidenceInterval(
            binomial_lower(self.counts, self.size, tail),
            binomial_upper(self.counts, self.size, tail),
        )

    def plot(
        self,
        ax: Axes | None = None,
        *,
        labels: Sequence[object] | None = None,
        level: float = 0.95,
        simultaneous: bool = False,
    ) -> Axes:
        """Draw each estimate with its interval, under the test sets' `labels`.

        Unlabelled coverage is drawn over its points instead, in one or two dimensions.
        """
        from randset.plots.coverage import plot_coverage
        from randset.plots.functionals import plot_estimates

        if labels is None and self.points is not None and self.points.shape[1] <= 2:
            limits = self.confidence_interval(level, simultaneous=simultaneous)
            return plot_coverage(self.points, self.estimate, ax, limits=limits)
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
    """
    stream = Stream.of(source, size, rng, executor, progress)
    return _estimate(
        "containment", stream, checked_sets("tests", tests), rs.inside_pairs, build=False
    )


def capacity(
    source: Source,
    tests: Sets,
    *,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> FunctionalEstimate:
    """Estimate the capacity functional P(T meets K) at each test set K.

    Sets that only touch do meet. The parameters and the result are those of `containment`.
    """
    stream = Stream.of(source, size, rng, executor, progress)
    return _estimate("capacity", stream, checked_sets("tests", tests), rs.meeting_pairs, build=True)


def coverage(
    source: Source,
    points: ArrayLike,
    *,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> FunctionalEstimate:
    """Estimate the coverage function P(x ∈ T) at (m, p) `points`, or at one (p,) point.

    The other parameters and the result are those of `containment`.
    """
    locations = np.atleast_2d(np.array(points, dtype=float))
    if locations.ndim != 2 or not np.isfinite(locations).all():
        raise ValueError("points must be finite, of shape (m, p)")
    stream = Stream.of(source, size, rng, executor, progress)
    singletons = rs.from_ragged(locations, np.arange(len(locations) + 1))
    result = _estimate("coverage", stream, singletons, _holding_pairs, build=True)
    return replace(result, points=locations)


def _holding_pairs(sets: rs.PolytopeArray, points: rs.PolytopeArray) -> Bools:
    return rs.inside_pairs(points, sets).T


def _estimate(
    name: str,
    stream: Stream,
    tests: rs.PolytopeArray,
    pairs: Callable[[Any, rs.PolytopeArray], Bools],
    *,
    build: bool,
) -> FunctionalEstimate:
    blocks = [tests[at : at + TESTS_PER_BLOCK] for at in range(0, len(tests) or 1, TESTS_PER_BLOCK)]

    def tally_chunk(summands: Summands, probabilities: Floats | None) -> NDArray[Any]:
        sets = add_up(summands) if build else summands
        return np.hstack([tally(pairs(sets, block), probabilities) for block in blocks])

    needed_by = "the (m, p) points" if name == "coverage" else "the test sets"
    # Counts do not depend on the chunks, and with few tests longer ones keep more threads busy.
    longest = min(CHUNK_SIZE * TESTS_PER_BLOCK // max(len(blocks[0]), 1), _MOST_STORED_SETS)
    step = longest if stream.executor is None else CHUNK_SIZE
    chunks = stream.summarise(
        tally_chunk, name.capitalize(), tests.ambient_dim, needed_by, step, unbuilt=not build
    )
    return from_tally(name, stream, sum(chunks, start=np.zeros(1, dtype=np.int64)))


def tally(happened: Bools, probabilities: Floats | None) -> NDArray[Any]:
    """Sum a chunk's (K, m) events to (m,) counts, or to the (2, m) masses for and against."""
    if probabilities is None:
        # NumPy adds narrow integers several times faster than wide ones.
        narrow = np.min_scalar_type(len(happened))
        return np.asarray(happened.view(np.uint8).sum(axis=0, dtype=narrow))
    return np.array([np.einsum("k,km->m", probabilities, side) for side in (happened, ~happened)])


def from_tally(name: str, stream: Stream, total: NDArray[Any]) -> FunctionalEstimate:
    """Turn the sum of all chunks' tallies into probabilities."""
    if stream.exact:
        # The ratio makes a sure event exactly 1, however the atoms' probabilities round.
        return FunctionalEstimate(name, total[0] / total.sum(axis=0), None, stream.size)
    return FunctionalEstimate(name, total / stream.size, total, stream.size)
