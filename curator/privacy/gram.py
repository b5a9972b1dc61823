"""Sums of products of columns, added up exactly by matrix products."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curator.privacy.sums import Neighbours, Steps
from randset.types import Floats, Ints

LARGEST_FACTOR = 2**19
"""The products of `CACHED_ROWS` such whole numbers add up without rounding."""
CACHED_ROWS, _CACHED_NUMBERS = 4096, 2**16
_FEW = 10


def whole_factors(entries: Iterable[Floats], limits: Floats, rows: int) -> NDArray[np.float32]:
    """Vectors (d, n) with these entries rounded to whole numbers, and `limits` on them enforced.

    Single precision holds them exactly.
    """
    vectors = np.empty((len(limits), rows), np.float32)
    for entry, whole, limit in zip(entries, vectors, limits.tolist(), strict=True):
        np.rint(entry, out=whole)
        if not -limit <= whole.min(initial=0) <= whole.max(initial=0) <= limit:
            np.maximum(np.fmin(whole, limit), -limit, out=whole)  # which also does away with a NaN
    return vectors


def gram_sensitivity(limits: Floats, norm: int, neighbours: Neighbours) -> float:
    """That of the upper triangle of Σ v v′. docs/regression.md has the proof."""
    largest = float(np.linalg.norm(np.triu(np.outer(limits, limits)).ravel(), norm))
    if norm == 2 and not neighbours.add_remove:
        largest = float(limits @ limits)
    return neighbours.max_rows * largest * (1 + 1e-12)


def symmetric(triangles: Floats) -> Floats:
    """The matrices (..., d, d) with these upper triangles."""
    size = math.isqrt(2 * triangles.shape[-1])
    places, (i, j) = np.empty((size, size), int), _triangle(size)
    places[i, j] = places[j, i] = np.arange(len(i))
    return triangles.take(places, axis=-1)


@cache
def _triangle(size: int) -> tuple[Ints, ...]:
    return np.triu_indices(size)


class VectorTally:
    """A table's rows, as vectors from `whole_factors`, in pieces (d, n) that + joins.

    A simulated table has one piece, and `counts` of how often it holds each of those rows.
    """

    def __init__(self, pieces: list[NDArray[Any]], counts: Floats | None = None) -> None:
        self._pieces, self._counts = pieces, counts

    def __add__(self, other: VectorTally | int) -> VectorTally:
        return VectorTally(self._pieces + other._pieces) if isinstance(other, VectorTally) else self

    __radd__ = __add__

    def slices(self) -> Iterator[tuple[Floats, Floats | None]]:
        """The vectors and their counts, in slices that fit the cache. There is at least one."""
        for piece in self._pieces:
            rows = min(CACHED_ROWS, _CACHED_NUMBERS // len(piece))
            for start in range(0, max(piece.shape[1], 1), rows):
                own = slice(start, start + rows)
                counts = None if self._counts is None else self._counts[own]
                yield np.asarray(piece[:, own], float), counts

    def total(self, parts: list[Floats]) -> Steps:
        """The sum of what the `slices` give. Those of a real table are added without rounding."""
        if self._counts is not None:
            return np.asarray(sum(parts))
        whole = np.array(parts, np.int64)
        batches = np.add.reduceat(whole, np.arange(0, len(whole), 512))  # each fits 63 bits
        return np.asarray(batches.astype(object).sum(axis=0))

    @cached_property
    def gram(self) -> Steps:
        """The upper triangle of Σ v v′."""
        upper = _triangle(len(self._pieces[0]))
        parts = [_products(v if n is None else v * n, v)[upper] for v, n in self.slices()]
        return self.total(parts)


def _products(left: Floats, right: Floats) -> Floats:
    """``left @ right.T``, which BLAS is slow at for a few long rows."""
    return np.asarray(np.vecdot(left[:, None], right) if len(left) < _FEW else left @ right.T)
