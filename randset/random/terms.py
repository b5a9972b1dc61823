"""The two kinds of term that a random set is a sum of: sampled and discrete."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.convex import wrap
from randset.forms import algebra, given
from randset.forms.base import count_of
from randset.forms.limits import MAX_EAGER_DIMENSION
from randset.forms.mixed import repeated
from randset.geometry.arguments import as_floats
from randset.types import Floats

Sampler: TypeAlias = Callable[[int, np.random.Generator], "rs.PolytopeArray"]
Transform: TypeAlias = Callable[["rs.PolytopeArray"], "rs.PolytopeArray"]

_FEW_POINTS = 32

PROBABILITY_SUM_SLACK = 1e-6
"""How far from 1 given probabilities may sum: enough for single precision, not for a typo."""


@dataclass(frozen=True)
class SampledTerm:
    """A term known through its sampler."""

    sampler: Callable[[int, np.random.Generator], Any]
    ambient_dim: int | None
    gives_points: bool = False

    def draw(self, size: int, rng: np.random.Generator) -> rs.PolytopeArray:
        drawn = self.sampler(size, rng)
        sets = _hulls(drawn) if self.gives_points else drawn
        if self.gives_points and isinstance(sets, rs.Polytope):
            raise ValueError(
                f"the sampler returned points of shape {np.shape(drawn)}, not ({size}, n, p)"
            )
        sets = _returned_sets("the sampler", sets, size)
        if self.ambient_dim not in (None, sets.ambient_dim):
            raise ValueError(
                f"the sampler returned sets of dimension {sets.ambient_dim}, not {self.ambient_dim}"
            )
        return sets

    def map(self, function: Transform, ambient_dim: int | None = None) -> SampledTerm:
        return SampledTerm(lambda size, rng: _apply(function, self.draw(size, rng)), ambient_dim)


@dataclass(frozen=True, eq=False)
class DiscreteTerm:
    """A term that takes finitely many values, each with positive probability."""

    sets: rs.PolytopeArray
    probabilities: Floats

    def __post_init__(self) -> None:
        self.probabilities.flags.writeable = False

    @classmethod
    def checked(cls, sets: rs.PolytopeArray, probabilities: ArrayLike | None) -> DiscreteTerm:
        count = len(sets)
        if count == 0:
            raise ValueError("a discrete random set needs at least one set")
        if probabilities is None:
            return cls(sets, np.full(count, 1 / count))
        masses = as_floats(probabilities, "probabilities")
        if masses.shape != (count,):
            raise ValueError(f"probabilities must have shape ({count},), not {masses.shape}")
        if (bad := np.flatnonzero(~(masses >= 0))).size:
            raise ValueError(f"probabilities[{bad[0]}] is {masses[bad[0]]}, not a probability")
        total = math.fsum(masses)
        if abs(total - 1) > PROBABILITY_SUM_SLACK:
            raise ValueError(f"probabilities must sum to 1, not {total:.9g}")
        return cls(sets[masses > 0], masses[masses > 0] / total)

    def __len__(self) -> int:
        return len(self.sets)

    @property
    def ambient_dim(self) -> int:
        return self.sets.ambient_dim

    def draw(self, size: int, rng: np.random.Generator) -> rs.PolytopeArray:
        if len(self) == 1:
            return self.sets
        return self.sets[rng.choice(len(self), size, p=self.probabilities)]

    def map(self, function: Transform, ambient_dim: int | None = None) -> DiscreteTerm:
        return DiscreteTerm(_apply(function, self.sets), self.probabilities)


Term: TypeAlias = SampledTerm | DiscreteTerm


def pick_combinations(
    terms: Sequence[DiscreteTerm], start: int = 0, stop: int | None = None
) -> tuple[list[rs.PolytopeArray], Floats]:
    """Return a run of the ways to take one atom from each term, with their probabilities."""
    total = math.prod(map(len, terms))
    remainder = np.arange(start, total if stop is None else min(stop, total))
    picked: list[rs.PolytopeArray] = []
    probabilities = np.ones(len(remainder))
    for term in reversed(terms):
        remainder, index = np.divmod(remainder, len(term))
        picked.insert(0, term.sets[index])
        probabilities *= term.probabilities[index]
    return picked, probabilities


def _hulls(points: Any) -> Any:
    """The hulls of a few points are left unbuilt, since containment has no need of them."""
    if isinstance(points, np.ndarray) and points.ndim == 3:
        _, n, p = points.shape
        if n <= _FEW_POINTS and 0 < p <= MAX_EAGER_DIMENSION:
            return wrap(given.stacked_clouds(as_floats(points, "points").copy()), False)
    return rs.hull(points)


def add_up(summands: Sequence[rs.PolytopeArray], count: int) -> rs.PolytopeArray:
    """The Minkowski sums, which are built only for a question that needs that."""
    total = reduce(
        lambda left, right: algebra.unbuilt_sum(left, right, count_of(left, right)),
        (summand._given for summand in summands),
    )
    return cast("rs.PolytopeArray", wrap(repeated(total, count), False))


def _apply(function: Transform, sets: rs.PolytopeArray) -> rs.PolytopeArray:
    return _returned_sets("the mapped function", function(sets), len(sets))


def _returned_sets(who: str, result: object, size: int) -> rs.PolytopeArray:
    if isinstance(result, rs.ConvexSet) and not isinstance(result, rs.ConvexSetArray):
        result = [result]
    if isinstance(result, list | tuple) and all(isinstance(one, rs.ConvexSet) for one in result):
        result = rs.as_array(result) if result else rs.as_array(rs.empty(1))[:0]
    if not isinstance(result, rs.ConvexSetArray):
        hint = "; for points use RandomSet.from_points" if isinstance(result, np.ndarray) else ""
        raise ValueError(f"{who} returned {type(result).__name__}, not a PolytopeArray{hint}")
    if len(result) != size:
        raise ValueError(f"{who} returned the wrong number of sets: {len(result)}, not {size}")
    return cast("rs.PolytopeArray", result)
