"""Random convex sets and their algebra."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.caching import cached_property
from randset.geometry.ragged import check_size
from randset.random.chunks import CHUNK_SIZE, checked_count, map_chunks
from randset.random.terms import (
    DiscreteTerm,
    SampledTerm,
    Sampler,
    Term,
    add_up,
    pick_combinations,
)
from randset.types import Floats, Progress, Seed

MAX_ATOMS = 100_000
"""A sum or intersection of discrete random sets is exact up to this many combinations."""


_CHUNK_NUMBERS = 2**21


def chunk_size(p: int) -> int:
    """Draws to a chunk. One set in p dimensions takes some p² numbers, so chunks shrink with p."""
    return min(CHUNK_SIZE, max(_CHUNK_NUMBERS // p**2, 4))


class RandomSet:
    """A random convex set.

    ``X + Y`` (the Minkowski sum) and ``X & Y`` draw their operands independently, even in
    ``X + X``; either may be a fixed set. ``X + vector``, ``scalar * X`` and ``matrix @ X``
    are affine maps. These keep discrete random sets exact, up to 100,000 combinations of atoms.

    Parameters
    ----------
    sampler
        ``sampler(size, rng)`` returns an array of `size` independent sets, such as boxes or balls.
        It must take all its randomness from the ``numpy.random.Generator`` that it is given.
    ambient_dim
        The dimension that every realization must have, if known.

    Examples
    --------
    >>> import randset as rs
    >>> def squares(size, rng):
    ...     corner = rng.uniform(size=(size, 2))
    ...     return rs.box(corner, corner + 1)
    >>> T = rs.RandomSet(squares)
    >>> rs.containment(T, rs.box([0, 0], [1.5, 1.5]), rng=0).estimate.round(2)
    array([0.25])
    """

    __array_ufunc__ = None
    terms: tuple[Term, ...]
    """Independent parts, whose Minkowski sum is this random set."""

    def __init__(self, sampler: Sampler, *, ambient_dim: int | None = None) -> None:
        if not callable(sampler):
            raise ValueError(
                f"sampler must be a function of (size, rng), not {type(sampler).__name__}; "
                "for finitely many sets use RandomSet.discrete"
            )
        self.terms = (SampledTerm(sampler, ambient_dim),)

    @classmethod
    def discrete(
        cls,
        sets: rs.ConvexSetArray | Sequence[rs.ConvexSet],
        probabilities: ArrayLike | None = None,
    ) -> RandomSet:
        """Take one of K `sets` with the (K,) `probabilities`, equal by default.

        Functionals of the result are exact. Sets of probability zero are dropped.

        Examples
        --------
        >>> import randset as rs
        >>> rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]), [0.75, 0.25])
        <RandomSet: 2 atoms, p = 2>
        """
        return cls._of(
            DiscreteTerm.checked(cast("rs.PolytopeArray", rs.as_array(sets)), probabilities)
        )

    @classmethod
    def constant(cls, polytope: rs.ConvexSet) -> RandomSet:
        """Take the same set every time.

        Examples
        --------
        >>> import randset as rs
        >>> rs.RandomSet.constant(rs.box([0, 0], [2, 1])).sample(3).volume
        array([2., 2., 2.])
        """
        return cls.discrete([polytope])

    @classmethod
    def from_points(
        cls, sampler: Callable[[int, np.random.Generator], Any], *, ambient_dim: int | None = None
    ) -> RandomSet:
        """Take the hull of random points.

        ``sampler(size, rng)`` returns a (size, n, p) array, or a list of `size` (n_k, p) arrays.

        Examples
        --------
        >>> import randset as rs
        >>> triangle = rs.RandomSet.from_points(lambda size, rng: rng.normal(size=(size, 3, 2)))
        >>> triangle.sample(4, rng=0).n_vertices
        array([3, 3, 3, 3])
        """
        return cls._of(SampledTerm(sampler, ambient_dim, gives_points=True))

    @classmethod
    def _of(cls, *terms: Term) -> RandomSet:
        random_set = cls.__new__(cls)
        random_set.terms = terms
        return random_set

    @cached_property
    def ambient_dim(self) -> int:
        """The dimension p of the space. A sampler that has not stated it is drawn from once."""
        return self._known_dim or self.draw(2, np.random.default_rng(0)).ambient_dim

    @property
    def _known_dim(self) -> int | None:
        return next((term.ambient_dim for term in self.terms if term.ambient_dim), None)

    @property
    def exact_terms(self) -> list[DiscreteTerm] | None:
        """The terms, if all are discrete and their combinations few enough to go through."""
        terms = [term for term in self.terms if isinstance(term, DiscreteTerm)]
        return terms if len(terms) == len(self.terms) and _few_combinations(terms) else None

    @cached_property
    def atoms(self) -> tuple[rs.PolytopeArray, Floats] | None:
        """The K possible sets and their (K,) probabilities, or None if it must be simulated."""
        if (terms := self.exact_terms) is None:
            return None
        summands, probabilities = pick_combinations(terms)
        return rs.concatenate([add_up(summands, len(probabilities))]), probabilities

    def sample(
        self,
        size: int,
        *,
        rng: Seed = None,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> rs.PolytopeArray:
        """Draw `size` realizations: those that a simulated functional sees with the same `rng`.

        Examples
        --------
        >>> import randset as rs
        >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]))
        >>> T.sample(1000, rng=0)
        <PolytopeArray of 1,000 in 2-D, 4 vertices>
        """
        count, chunks, drawn, stored = checked_count("size", size), [], 0, 0
        for chunk in map_chunks(
            lambda start, stop, generator: rs.concatenate([self.draw(stop - start, generator)]),
            count,
            rng=rng,
            executor=executor,
            progress=progress,
            chunk_size=self._chunk_size(),
        ):
            chunks.append(chunk)
            drawn, stored = drawn + len(chunk), stored + chunk._given.nbytes
            check_size(stored / drawn * count)
        if len(dims := {chunk.ambient_dim for chunk in chunks}) > 1:
            raise ValueError(f"the sampler returned sets of different dimensions: {sorted(dims)}")
        return rs.concatenate(chunks)

    def _chunk_size(self) -> int:
        with suppress(ValueError):  # The draws themselves will report a faulty sampler.
            return chunk_size(self.ambient_dim)
        return CHUNK_SIZE

    def draw(self, size: int, rng: np.random.Generator) -> rs.PolytopeArray:
        """Draw one chunk of `size` realizations, straight from the generator."""
        return add_up(self._draw_terms(size, rng), size)

    def _draw_terms(self, size: int, rng: np.random.Generator) -> list[rs.PolytopeArray]:
        """A constant gives one set, to broadcast."""
        summands = [term.draw(size, rng) for term in self.terms]
        _same_dim(*(summand.ambient_dim for summand in summands))
        return summands

    def map(self, function: Callable[[rs.PolytopeArray], rs.PolytopeArray]) -> RandomSet:
        """Transform each realization by `function`, which takes and returns K sets.

        Examples
        --------
        >>> import randset as rs
        >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]))
        >>> sets, probabilities = T.map(lambda sets: sets & rs.box([0, 0], [9, 9])).atoms
        >>> sets.volume, probabilities
        (array([1., 4.]), array([0.5, 0.5]))
        """
        return self._of(self._merged().map(function))

    def _merged(self) -> Term:
        return DiscreteTerm(*self.atoms) if self.atoms else SampledTerm(self.draw, self._known_dim)

    def _linear(
        self, function: Callable[[rs.PolytopeArray], rs.PolytopeArray], dim: int | None
    ) -> RandomSet:
        # Linear maps distribute over a sum, so it can stay unbuilt.
        return self._of(*(term.map(function, dim) for term in self.terms))

    def project(self, axes: Sequence[int]) -> RandomSet:
        """Keep the coordinates `axes`.

        Examples
        --------
        >>> import randset as rs
        >>> rs.RandomSet.constant(rs.box([0, 0], [2, 1])).project([0]).ambient_dim
        1
        """
        return self._linear(lambda sets: sets.project(axes), len(axes))

    def __add__(self, other: RandomSet | rs.ConvexSet | ArrayLike) -> RandomSet:
        if isinstance(other, RandomSet | rs.ConvexSet):
            return self._of(*self.terms, *self._operand(other).terms)
        shift = _finite("a shift", other, ndim=1)
        _same_dim(self._known_dim, len(shift))
        return self._of(self.terms[0].map(lambda sets: sets + shift, len(shift)), *self.terms[1:])

    def __sub__(self, shift: ArrayLike) -> RandomSet:
        if isinstance(shift, RandomSet | rs.ConvexSet):
            raise ValueError("X - Y is ambiguous for sets; write X + (-Y) to add the reflection")
        return self + -_finite("a shift", shift, ndim=1)

    def __rsub__(self, shift: ArrayLike) -> RandomSet:
        return -self + shift

    def __mul__(self, scale: float) -> RandomSet:
        factor = float(_finite("a scale", scale, ndim=0))
        return self._linear(lambda sets: factor * sets, self._known_dim)

    def __truediv__(self, divisor: float) -> RandomSet:
        return self._linear(lambda sets: sets / divisor, self._known_dim)

    def __neg__(self) -> RandomSet:
        return self * -1.0

    def __rmatmul__(self, matrix: ArrayLike) -> RandomSet:
        linear = _finite("a matrix", matrix, ndim=2)
        _same_dim(self._known_dim, linear.shape[1])
        return self._linear(lambda sets: sets.__rmatmul__(linear), len(linear))

    def __and__(self, other: RandomSet | rs.ConvexSet) -> RandomSet:
        return self._combine(operator.and_, other)

    def convex_union(self, other: RandomSet | rs.ConvexSet) -> RandomSet:
        """Take the hull of this set and an independent or fixed one.

        Examples
        --------
        >>> import randset as rs
        >>> T = rs.RandomSet.discrete(rs.hull([[[1, 0]], [[0, 2]]]))
        >>> T.convex_union(rs.hull([[0, 0]])).atoms[0].measure
        array([1., 2.])
        """
        return self._combine(lambda own, theirs: own.convex_union(theirs), other)

    __radd__ = __add__
    __rmul__ = __mul__
    __rand__ = __and__

    def _combine(
        self,
        operation: Callable[[rs.PolytopeArray, rs.PolytopeArray], rs.PolytopeArray],
        other: RandomSet | rs.ConvexSet,
    ) -> RandomSet:
        left, right = self._merged(), self._operand(other)._merged()
        if (
            isinstance(left, DiscreteTerm)
            and isinstance(right, DiscreteTerm)
            and _few_combinations([left, right])
        ):
            pairs, probabilities = pick_combinations([left, right])
            return self._of(DiscreteTerm(operation(*pairs), probabilities))
        both = self._of(left, right)
        return RandomSet(
            lambda size, rng: operation(*both._draw_terms(size, rng)),
            ambient_dim=both._known_dim,
        )

    def _operand(self, other: object) -> RandomSet:
        if isinstance(other, rs.ConvexSet) and not isinstance(other, rs.ConvexSetArray):
            other = self.constant(other)
        if not isinstance(other, RandomSet):
            raise ValueError(
                f"a RandomSet combines with a RandomSet or one set, not {type(other).__name__}"
            )
        _same_dim(self._known_dim, other._known_dim)
        return other

    def __repr__(self) -> str:
        terms = self.exact_terms
        kind = f"{math.prod(map(len, terms))} atoms" if terms else "simulated"
        return f"<RandomSet: {kind}" + (f", p = {self._known_dim}>" if self._known_dim else ">")


def _few_combinations(terms: Sequence[DiscreteTerm]) -> bool:
    return math.prod(map(len, terms)) <= max(MAX_ATOMS, *map(len, terms))


def _same_dim(*dims: int | None) -> None:
    if len(known := sorted({dim for dim in dims if dim})) > 1:
        raise ValueError(f"the operands have different dimensions: {known[0]} and {known[1]}")


def _finite(name: str, value: Any, *, ndim: int) -> Floats:
    array = np.array(value)
    if array.dtype.kind not in "iuf" or array.ndim != ndim or not np.isfinite(array).all():
        shape = ("a finite number", "finite, of shape (p,)", "finite, of shape (q, p)")[ndim]
        raise ValueError(f"{name} must be {shape}")
    return array.astype(float)
