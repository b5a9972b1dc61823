"""The only code that adds up confidential rows: into sums that no neighbour can move far."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset.types import Bools, Floats, Ints

Table: TypeAlias = Mapping[str, Floats]
Columns: TypeAlias = Mapping[str, tuple[float, float]]
"""The columns to read, each with the public bounds that its values are clipped to."""
Steps: TypeAlias = NDArray[Any]
"""Sums counted in steps: exact integers from real rows, floats from an approximate simulation.
For `adaptive` terms, the tallies that the sums will be taken from."""

UNBOUNDED = (-math.inf, math.inf)
STEP = 2.0**-32
"""Terms are rounded to multiples of this, so that their sums are exact."""
CHUNK_ROWS = 1 << 15  # fits the cache, and a chunk's steps add up exactly in a double
_CHUNKS_IN_64_BITS = 1 << 9  # so each adds 2⁵³ at most
_COPIES = 8
_TURNS = np.arange(CHUNK_ROWS) % _COPIES


@dataclass(frozen=True)
class Neighbours:
    """The tables that a release must not tell apart: those that differ in up to `max_rows` rows.

    The rows are replaced, perhaps by rows that add nothing, or with `add_remove` only added or
    removed.
    """

    add_remove: bool = False
    max_rows: int = 1


class Terms(NamedTuple):
    """What n rows add: row i adds ``values[:, i]`` to E consecutive sums from ``starts[i]`` on."""

    values: Floats
    starts: Ints | None = None
    """None if there are only E sums."""
    rows: Ints | None = None
    """Which rows these are, if the others are left out because they add nothing."""


class RowTerms(ABC):
    """What each row adds to S sums, all of which get noise of one scale.

    Parameters
    ----------
    extremes : (E, m) array
        The terms of some rows: enough of them to reach each term's limits, the largest norm of a
        row's terms, and the largest distance between two rows' terms. The limits and the norms
        are enforced on every row after rounding.
    size : int, optional
        S, where rows differ in the sums that they add to. Rows whose sums overlap only in part
        must have no negative terms.
    """

    adaptive = False
    """Whether the terms turn on earlier noisy sums, so that tallies stand in for the sums."""
    whole_table = False
    """Whether `add_up` must see all the rows at once."""

    @property
    def is_black_box(self) -> bool:
        """Whether its sums can be simulated only by drawing every row."""
        return self.whole_table and not self.adaptive

    def __init__(self, extremes: ArrayLike, size: int | None = None) -> None:
        rows = np.asarray(extremes, dtype=float)
        self.extremes = np.column_stack([rows, np.zeros(len(rows))])  # a missing row adds 0
        self.size, self.stratified = size or len(rows), size is not None
        self.lowest: Floats = np.floor(self.extremes.min(axis=1) / STEP)
        self.highest: Floats = np.ceil(self.extremes.max(axis=1) / STEP)
        # Rounding moves each term by half a step at most, which must not push a valid row out.
        self._radius = {
            norm: np.linalg.norm(rows, norm, axis=0).max() / STEP + len(rows) for norm in (1, 2)
        }

    @abstractmethod
    def terms(self, rows: Table) -> Terms:
        """New arrays from complete, clipped rows. Row i's terms must depend on row i alone."""

    def sensitivity(self, norm: int, neighbours: Neighbours) -> float:
        """The most that the sums differ between neighbours, in steps and in the L1 or L2 norm."""
        largest = self._radius[norm]
        if not neighbours.add_remove:
            largest *= 2 ** (1 / norm) if self.stratified else 1
            if norm == 2 or not self.stratified:
                within = _diameter(self.extremes, norm) / STEP + 2 * len(self.extremes)
                largest = max(largest, within)
        return float(neighbours.max_rows * largest)

    def steps(self, rows: Table) -> Terms:
        """Each row's terms as whole numbers of steps within their limits."""
        with np.errstate(all="ignore"):  # a warning would tell of a row's value
            steps, starts, chosen = self.terms(rows)
            steps *= 1 / STEP
        np.rint(steps, out=steps)
        least, most = steps.min(axis=1, initial=0), steps.max(axis=1, initial=0)
        for at in np.flatnonzero(~((self.lowest <= least) & (most <= self.highest))):
            np.clip(np.nan_to_num(steps[at]), self.lowest[at], self.highest[at], out=steps[at])
        if self.stratified:
            sizes = np.abs(steps) if self.lowest.any() else steps
            within = sizes.sum(axis=0) <= self._radius[1]
            within &= np.einsum("en,en->n", steps, steps) <= self._radius[2] ** 2
            if not within.all():
                steps *= within
        return Terms(steps, starts, chosen)

    def add_up(self, rows: Table, block: Ints | None = None, blocks: int = 1) -> Ints:
        """The sums (B, S) of a chunk of rows, each of which lies in the given `block`."""
        steps, starts, chosen = self.steps(rows)
        if block is not None and chosen is not None:
            block = block[chosen]
        if block is not None:
            starts = block * self.size + (0 if starts is None else starts)
        if starts is None:
            return np.asarray(steps.sum(axis=1), np.int64)[None]
        # Rows take turns among copies of a few sums, so that no addition waits for the one before.
        copies = _COPIES if blocks * self.size * _COPIES <= len(starts) <= CHUNK_ROWS else 1
        sums = np.zeros((blocks * self.size, copies))
        places = starts * copies + _TURNS[: len(starts)] if copies > 1 else starts
        for offset, term in enumerate(steps):
            np.add.at(sums[offset:].ravel(), places, term)
        return np.asarray(sums.sum(axis=1), np.int64).reshape(blocks, self.size)


def _diameter(points: Floats, norm: int) -> float:
    """The largest distance between two columns."""
    if norm == 1:
        return float(np.abs(points[:, None] - points[..., None]).sum(axis=0).max())
    squares = np.square(points).sum(axis=0)
    return math.sqrt((squares + squares[:, None] - 2 * points.T @ points).max() * (1 + 1e-12))


def block_sums(
    chunks: Iterable[Table],
    requests: Sequence[tuple[Sequence[RowTerms], int]],
    random_bytes: Callable[[int], bytes],
) -> list[Steps]:
    """Add up several requests exactly, in one pass over a table of any length.

    Each request lists some terms and a number of blocks B, and gets all their sums, (B, S). Every
    row goes to a block drawn for it alone from `random_bytes`.
    """
    # Python integers cannot overflow. With several blocks, what a mechanism takes from a block is
    # bounded whatever its sums are.
    sums = [
        np.zeros((blocks, sum(each.size for each in parts)), object if blocks == 1 else np.int64)
        for parts, blocks in requests
    ]
    recent: list[Any] = [0] * len(sums)
    if any(each.whole_table for parts, _ in requests for each in parts):
        pieces = list(chunks)
        chunks = [
            {name: np.concatenate([c[name] for c in pieces]) for name in one} for one in pieces[:1]
        ]
    for count, rows in enumerate(chunks, 1):
        for at, (parts, blocks) in enumerate(requests):
            block = None
            if blocks > 1:
                draws = np.frombuffer(random_bytes(4 * row_count(rows)), np.uint32)
                block = draws.astype(np.int64) * blocks >> 32
            recent[at] += np.hstack([each.add_up(rows, block, blocks) for each in parts])
            if count % _CHUNKS_IN_64_BITS == 0:
                sums[at], recent[at] = sums[at] + recent[at], 0
    return [total + rest for total, rest in zip(sums, recent, strict=True)]


def row_count(table: Table) -> int:
    return len(next(iter(table.values())))


def split_rows(table: Table, places: NDArray[Any], count: int) -> list[Table]:
    """For each place from 0 to ``count - 1``, a table of the rows that have it."""
    order = np.argsort(places, kind="stable")
    starts = np.searchsorted(places[order], np.arange(1, count))
    return [
        {name: values[own] for name, values in table.items()} for own in np.split(order, starts)
    ]


def complete_rows(table: Table) -> Bools:
    """The rows with a finite number in every column."""
    return np.asarray(reduce(np.logical_and, map(np.isfinite, table.values())))


def clipped(table: Table, columns: Columns) -> dict[str, Floats]:
    """A column that is within its bounds is not copied."""
    return {name: _clipped(values, *columns[name]) for name, values in table.items()}


def _clipped(values: Floats, low: float, high: float) -> Floats:
    if (low, high) == UNBOUNDED or not values.size or low <= values.min() <= values.max() <= high:
        return values
    return values.clip(low, high)


def rows_where(table: Table, chosen: Bools) -> Table:
    if chosen.all():
        return table
    places = np.flatnonzero(chosen)  # a mask would be searched again for each column
    return {name: values.take(places) for name, values in table.items()}


def chunk_slices(rows: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK_ROWS) for start in range(0, rows, CHUNK_ROWS))


def chunks_of(table: Table, kept: Bools) -> Iterator[Table]:
    """The `kept` rows, a few thousand at a time."""
    for chunk in chunk_slices(len(kept)):
        yield rows_where({name: values[chunk] for name, values in table.items()}, kept[chunk])
