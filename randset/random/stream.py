"""One pass over the realizations of a random set, whether stored, discrete or simulated."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.random.chunks import CHUNK_SIZE, checked_count, map_chunks, run_chunks
from randset.random.sets import RandomSet
from randset.random.terms import dimension_of, pick_combinations
from randset.types import Floats, Progress, Seed

Summary = TypeVar("Summary")
Sets: TypeAlias = "rs.Polytope | rs.PolytopeArray | Sequence[rs.Polytope]"
Source: TypeAlias = "RandomSet | Sets"
Summands: TypeAlias = "list[rs.PolytopeArray]"

DEFAULT_SIZE = 10_000


@dataclass(frozen=True)
class Stream:
    """The realizations of `source`, a chunk at a time."""

    source: RandomSet | rs.PolytopeArray
    size: int
    exact: bool
    rng: Seed
    executor: Executor | None
    progress: Progress | None

    @classmethod
    def of(
        cls,
        source: Source,
        size: int | None,
        rng: Seed,
        executor: Executor | None,
        progress: Progress | None,
    ) -> Stream:
        if isinstance(source, rs.Polytope):
            source = RandomSet.constant(source)
        if isinstance(source, RandomSet):
            draws = DEFAULT_SIZE if size is None else checked_count("size", size)
            if terms := source.exact_terms:
                return cls(source, math.prod(map(len, terms)), True, rng, executor, progress)
            return cls(source, draws, False, rng, executor, progress)
        if callable(source):
            raise ValueError("wrap the sampler first: RandomSet(sampler)")
        sets = checked_sets("source", source)
        if len(sets) == 0:
            raise ValueError("there are no realizations to average over")
        if size not in (None, len(sets)):
            raise ValueError(
                f"size is for a RandomSet; to use fewer of {len(sets)} sets, slice them"
            )
        return cls(sets, len(sets), False, rng, executor, progress)

    @property
    def simulated(self) -> bool:
        return isinstance(self.source, RandomSet) and not self.exact

    def summarise(
        self,
        summary: Callable[[Summands, Floats | None], Summary],
        stage: str,
        dim: int,
        needed_by: str,
        stored_chunk: int = CHUNK_SIZE,
        unbuilt: bool = False,
    ) -> Iterator[Summary]:
        """Yield ``summary(summands, probabilities)`` for each chunk, computed on the executor.

        The realizations are the unbuilt Minkowski sums of `summands`. `probabilities` is None for
        a sample. Their dimension must be `dim`, as that of the argument `needed_by` is. Stored
        realizations come `stored_chunk` at a time. With `unbuilt`, points may stand for their hull.
        """
        source = self.source
        culprit = "the sampler returned sets of" if self.simulated else "the realizations have"

        def checked(summands: Summands, probabilities: Floats | None) -> Summary:
            if (found := dimension_of(summands[0])) != dim:
                raise ValueError(f"{culprit} dimension {found}, but that of {needed_by} is {dim}")
            return summary(summands, probabilities)

        step = CHUNK_SIZE if isinstance(source, RandomSet) else stored_chunk
        starts = range(0, self.size, step)
        if not isinstance(source, RandomSet):
            jobs = (partial(checked, [source[at : at + step]], None) for at in starts)
        elif terms := source.exact_terms:
            jobs = (partial(checked, *pick_combinations(terms, at, at + step)) for at in starts)
        else:
            draw = partial(source.draw_summands, unbuilt=unbuilt)
            return map_chunks(
                lambda start, stop, generator: checked(draw(stop - start, generator), None),
                self.size,
                rng=self.rng,
                executor=self.executor,
                progress=self.progress,
                stage=stage,
            )
        return run_chunks(jobs, self.size, step, self.executor, self.progress, stage)

    def collect(self) -> tuple[rs.PolytopeArray, Floats]:
        """Return every realization at once, with its probability, or a weight of 1 in a sample."""
        source = self.source
        if isinstance(source, RandomSet):
            if source.atoms:
                return source.atoms
            source = source.sample(
                self.size, rng=self.rng, executor=self.executor, progress=self.progress
            )
        return source, np.ones(self.size)


def checked_sets(name: str, sets: Sets) -> rs.PolytopeArray:
    try:
        return rs.as_array(sets)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be polytopes, such as hull(points) gives: {error}") from None


def checked_point(name: str, value: ArrayLike) -> Floats:
    """Return one finite point of shape (p,); a bare number is a point of the line."""
    point = np.atleast_1d(np.array(value, dtype=float))
    if point.ndim != 1 or point.size == 0 or not np.isfinite(point).all():
        raise ValueError(f"{name} must be one finite point, of shape (p,)")
    return point


def checked_margin(margin: float) -> float:
    if not 0 <= margin < math.inf:
        raise ValueError(f"margin must be finite and not negative, not {margin}")
    return float(margin)
