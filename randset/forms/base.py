"""The protocol that every form of a set follows."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from randset.caching import cached_property
from randset.errors import LimitError
from randset.forms.slack import axis_slacks
from randset.geometry.batch import Batch
from randset.geometry.ragged import check_size
from randset.tolerances import THICKNESS
from randset.types import Bools, Floats, Ints

_BLOCK_NUMBERS = 2**21


class Rows(NamedTuple):
    """``normals @ x <= limits``, to within `slacks`. Zero rows pad the shorter systems."""

    normals: Floats  # (K, m, p)
    limits: Floats  # (K, m)
    slacks: Floats


class Terms(NamedTuple):
    """A set as the Minkowski sum of a box, segments, hulls, a ball and whatever is none of them."""

    lower: Floats  # (K, p)
    upper: Floats
    generators: tuple[Floats, ...] = ()  # each (K, g, p)
    hulls: tuple[Floats, ...] = ()  # each (K, number of hulls, n, p)
    radii: Floats = np.zeros(1)
    others: tuple[Form, ...] = ()

    def plus(self, other: Terms) -> Terms:
        return Terms._make(own + theirs for own, theirs in zip(self, other, strict=True))  # type: ignore[operator]


@dataclass(frozen=True, eq=False)
class Form(ABC):
    """K sets of one kind, none of them empty unless the form says so.

    A field is an array, a form or a tuple of forms. Every array, here and in arguments and results,
    has a leading axis of length K, or of length 1 if all the sets share it.
    """

    kind: ClassVar[str]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.contents())

    def contents(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]

    def _pieces(self) -> list[Any]:
        return [x for each in self.contents() for x in (each if type(each) is tuple else [each])]

    def _mapped(self, function: Callable[[Any], Any]) -> Self:
        return type(self)(
            *(tuple(map(function, x)) if type(x) is tuple else function(x) for x in self.contents())
        )

    def __len__(self) -> int:
        return count_of(*self._pieces())

    def take(self, indices: Ints) -> Form:
        """The chosen sets. Copies of a single set share all but the smallest of its arrays."""
        pieces = self._pieces()
        repeated = [min(pieces, key=_numbers)] if len(self) == 1 else []

        def chosen(piece: Any) -> Any:
            if len(piece) == 1 and not any(piece is each for each in repeated):
                return piece
            if isinstance(piece, Form):
                return piece.take(indices)
            check_size(8.0 * len(indices) * _numbers(piece))
            return piece[indices]

        return self._mapped(chosen)

    def run(self, start: int, stop: int) -> Form:
        """Consecutive sets, which share this form's memory."""
        if stop - start >= len(self):
            return self
        if len(self) == 1:
            return self.take(np.arange(0))
        return self._mapped(lambda piece: part(piece, slice(start, stop)))

    @property
    def footprint(self) -> int:
        """How many numbers describe one set."""
        return sum(map(_numbers, self._pieces()))

    @property
    def nbytes(self) -> int:
        return sum(piece.nbytes for piece in self._pieces())

    def coordinates(self) -> Iterator[Floats]:
        """Every array, but for those of sets that have been built."""
        for piece in self._pieces():
            if isinstance(piece, Form):
                yield from piece.coordinates()
            elif isinstance(piece, np.ndarray):
                yield piece

    @property
    @abstractmethod
    def p(self) -> int:
        """The number of coordinates."""

    @property
    def is_bounded(self) -> bool:
        """Whether the sets are known to be bounded."""
        return all(piece.is_bounded for piece in self._pieces() if isinstance(piece, Form))

    @property
    def is_curved(self) -> bool:
        return any(piece.is_curved for piece in self._pieces() if isinstance(piece, Form))

    @property
    def is_polytope(self) -> bool:
        return self.is_bounded and not self.is_curved

    @abstractmethod
    def support_points(self, directions: Floats) -> Floats:
        """A furthest point in each of the (K, m, p) directions, or NaN where there is none."""

    def support(self, directions: Floats) -> Floats:
        values: Floats = (self.support_points(directions) * directions).sum(axis=2)
        return np.where(np.isnan(values), np.inf, values)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        axes = np.eye(self.p)[None]
        return -self.support(-axes), self.support(axes)

    @property
    def extents(self) -> tuple[Floats, Floats]:
        """About how long the set is along each axis, and how large its coordinates are."""
        lower, upper = self.bounds
        return upper - lower, np.maximum(upper, -lower)

    @cached_property
    def slacks(self) -> Floats:
        """How far off the set a point may be along each axis, and still count as on it."""
        return axis_slacks(*self.extents)

    @property
    def blurs(self) -> Floats:
        """The part of the slack that is the set's own rounding. It counts for an inner set too."""
        return np.maximum(self.slacks - 2 * THICKNESS * self.extents[0], 0.0)

    def least_bounds(self) -> tuple[Floats, Floats]:
        (lower, upper), blurs = self.bounds, self.blurs
        return lower + blurs, upper - blurs

    def least_support(self, directions: Floats) -> Floats:
        """The support function, less what the set's own rounding may have added to it."""
        return self.support(directions) - times(np.abs(directions), self.blurs)

    @abstractmethod
    def moved(self, scales: Floats, shifts: Floats) -> Form:
        """``scale * set + shift``, for (K,) scales and (K, p) shifts."""

    @abstractmethod
    def image(self, matrices: Floats) -> Form:
        """The images under (K, q, p) matrices."""

    def merged(self, other: Form) -> Form | None:
        """The Minkowski sum with another form, if that is a form of this kind."""
        return None

    def total(self) -> Form | None:
        """The Minkowski sum of all K sets, if that is a form of this kind."""
        return None

    @property
    def rows(self) -> Rows | None:
        """The sets' halfspaces, if no search is needed to find them."""
        return None

    @property
    def terms(self) -> Terms:
        origin = np.zeros((1, self.p))
        return Terms(origin, origin, others=(self,))

    @abstractmethod
    def spans(self) -> tuple[Floats, Floats]:
        """A point of each set, and (K, n, p) vectors, as long as the set, that span it."""

    @property
    def vertex_bound(self) -> float:
        """At least the number of vertices of any of the sets."""
        return math.inf

    @property
    def is_small(self) -> bool:
        """Whether vertices and facets are cheap to find, given that there are few dimensions."""
        return False

    def build(self) -> Batch:
        """Vertices and facets, for polytopes of few coordinates."""
        raise LimitError("a curved or unbounded set has no vertices: use to_polytope")

    @cached_property
    def built(self) -> Batch:
        return self.build()


def _numbers(piece: Any) -> int:
    return piece.footprint if isinstance(piece, Form) else math.prod(piece.shape[1:])


def part(whole: Any, chosen: slice | Ints) -> Any:
    """Some sets of a form, or entries of an array. A single one stands for all."""
    if len(whole) == 1:
        return whole
    if isinstance(whole, np.ndarray):
        return whole[chosen]
    return whole.run(chosen.start, chosen.stop) if type(chosen) is slice else whole.take(chosen)


def count_of(*operands: Any) -> int:
    for operand in operands:
        if (count := len(operand)) != 1:
            return count
    return 1


def spread(array: Any, count: int) -> NDArray[Any]:
    """A shared array as a read-only view with an entry for each set."""
    return np.broadcast_to(array, (count, *array.shape[1:]))


def side_by_side(arrays: list[Floats] | tuple[Floats, ...], axis: int = 1) -> Floats:
    if len(arrays) == 1:
        return arrays[0]
    count = count_of(*arrays)
    check_size(8.0 * count * sum(map(_numbers, arrays)))
    return np.concatenate([spread(array, count) for array in arrays], axis=axis)


def blocks(count: int, numbers: float) -> Iterator[slice]:
    """Runs of items that need so many numbers each, short enough for their working arrays."""
    length = max(1, int(_BLOCK_NUMBERS / max(numbers, 1)))
    return (slice(start, min(start + length, count)) for start in range(0, count, length))


def products(left: Floats, right: Floats) -> Floats:
    """Each row of (K, n, p) times each row of (K, m, p), as one product where one is shared."""
    (_, n, p), m = left.shape, right.shape[1]
    check_size(8.0 * count_of(left, right) * n * m)
    if len(right) == 1:
        return np.reshape(left.reshape(len(left) * n, p) @ right[0].T, (len(left), n, m))
    if len(left) == 1:
        return products(right, left).mT
    return np.asarray(left @ right.mT)


def times(matrices: Floats, vectors: Floats) -> Floats:
    """(K, q, p) matrices times (K, p) vectors."""
    return products(vectors[:, None], matrices)[:, 0]


def lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(vectors, vectors)))


def writable(array: NDArray[Any]) -> NDArray[Any]:
    """An array of the one type that the kernels are compiled for."""
    return np.require(array, requirements=["C", "A", "W"])


def by_directions(question: Callable[[Floats], Floats], form: Form, directions: Floats) -> Floats:
    """Ask a form's `support` or the like for as many directions at a time as memory allows."""
    numbers = count_of(form, directions) * (form.footprint / form.p + 1)
    runs = list(blocks(directions.shape[1], numbers)) or [slice(0, 0)]
    return side_by_side([question(directions[:, run]) for run in runs])


def satisfies(rows: Rows, form: Form) -> Bools:
    """Whether each set lies within its system of halfspaces."""
    reach = by_directions(form.least_support, form, rows.normals)
    return np.asarray((reach <= rows.limits + rows.slacks).all(axis=1))
