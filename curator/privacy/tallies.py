"""The values of one column, kept so that they can be counted between cuts that are chosen later."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randset.types import Bools, Floats, Ints

GRAINS = np.array([1000, 100, 10, 5, 1, 0.5, 0.1, 0.01, 0])
"""The units that a column may be rounded to. Each is a multiple of the next, and 0 is none."""
_SINGLE_PRECISION = 1.5e-7
_RUN = 1 << 16  # values that are sorted within the cache


class Tally(ABC):
    """A table's values. Only counts of them ever reach the noise."""

    @abstractmethod
    def at_most(self, cuts: Floats) -> Ints:
        """How many values are at or below each of the `cuts`."""

    @abstractmethod
    def by_grain(self, ignored: Floats) -> Ints:
        """How many have each of `GRAINS` as the largest that divides them, `ignored` ones apart."""

    @abstractmethod
    def quantiles(self, shares: Floats) -> Floats:
        """The least values with these `shares` of the rows at or below them, or NaN."""


class ExactTally(Tally):
    """Values in pieces, which + joins. Or one sorted piece, and `counts` of its values."""

    def __init__(self, pieces: list[Floats], counts: Floats | None = None) -> None:
        self._pieces, self._counts = pieces, counts

    def __add__(self, other: ExactTally | int) -> ExactTally:
        return ExactTally(self._pieces + other._pieces) if isinstance(other, ExactTally) else self

    __radd__ = __add__

    @cached_property
    def _runs(self) -> list[Floats]:
        """The values in sorted runs. Counts add up over them, so they need not be merged."""
        if self._counts is not None:
            return self._pieces
        values = np.concatenate([np.empty(0), *self._pieces])
        runs = np.split(values, range(_RUN, len(values), _RUN))
        for run in runs:
            run.sort()
        return runs

    @cached_property
    def _cumulative(self) -> Ints:
        return np.asarray(np.r_[0, self._counts].cumsum(), np.int64)

    def _rows_before(self, places: Ints) -> Ints:
        return places if self._counts is None else self._cumulative[places]

    def at_most(self, cuts: Floats) -> Ints:
        return self._rows_before(
            reduce(add, (run.searchsorted(cuts, "right") for run in self._runs))
        )

    def by_grain(self, ignored: Floats) -> Ints:
        ignored = np.unique(ignored)
        rows = self.at_most(ignored) - self.at_most(np.nextafter(ignored, -np.inf))
        totals = sum(_multiples(run, self._counts) for run in self._runs)
        return np.diff(totals - _multiples(ignored, rows), prepend=0)

    def quantiles(self, shares: Floats) -> Floats:
        values = self._runs[0] if len(self._runs) == 1 else np.sort(np.concatenate(self._runs))
        ranks = self._rows_before(np.arange(1, len(values) + 1))
        if not len(ranks) or not ranks[-1]:
            return np.full(len(shares), np.nan)
        return np.asarray(values[ranks.searchsorted(shares * ranks[-1] * (1 - 1e-15))])


def split_by_block(values: NDArray[Any], block: Ints | None, blocks: int) -> list[NDArray[Any]]:
    """From values (..., n), those of each block's rows."""
    if block is None:
        return [values]
    ends = np.bincount(block, minlength=blocks).cumsum()[:-1]
    order = block.astype(np.min_scalar_type(blocks)).argsort(kind="stable")  # by radix
    return np.split(values.take(order, axis=-1), ends, axis=-1)


def rounding_error(values: Floats, grain: Floats | float) -> Floats:
    """How far single precision may have moved decimal fractions, such as 36.6, off their grain."""
    return np.asarray(np.minimum(_SINGLE_PRECISION * abs(values), grain / 100 * (grain < 1)))


def _multiples(values: Floats, counts: Floats | Ints | None) -> Ints:
    """How many rows have a multiple of each of `GRAINS`, from sorted values and their counts."""
    totals = np.zeros(len(GRAINS), np.int64)
    surely = 1 if all((each == np.rint(each)).all() for each in (values[-8:], values)) else 0
    for turn, grain in reversed(list(enumerate(GRAINS))):  # the finest leaves few values
        if not len(values):
            break
        if grain > surely and not (kept := _are_multiples(values, grain)).all():
            places = np.flatnonzero(kept)
            values, counts = values.take(places), None if counts is None else counts.take(places)
        totals[turn] = len(values) if counts is None else counts.sum()
    return totals


def _are_multiples(values: Floats, grain: float) -> Bools:
    """To within `rounding_error`, which differs only among the sorted values near 0."""
    if grain >= 1:
        multiples = values / grain
        return np.asarray(multiples == np.rint(multiples))
    times, far = round(1 / grain), grain / _SINGLE_PRECISION / 99
    misses = values * times
    misses -= np.rint(misses)
    reach = _SINGLE_PRECISION * times * max(-values[0], values[-1])
    kept = np.abs(misses, out=misses) <= min(reach, 1 / 100)
    start, stop = values.searchsorted([-far, far])
    near = start + np.flatnonzero(kept[start:stop])
    kept[near] = misses.take(near) <= _SINGLE_PRECISION * times * abs(values.take(near))
    return np.asarray(kept)


class SketchedTally(Tally):
    """A simulated table of unrounded values, with only those at some `ranks` drawn."""

    def __init__(self, values: Floats, ranks: Floats) -> None:
        self._values, self._ranks = values, ranks

    def at_most(self, cuts: Floats) -> Ints:
        return np.interp(cuts, self._values, self._ranks, left=0).astype(np.int64)

    def by_grain(self, ignored: Floats) -> Ints:
        return np.where(GRAINS == 0, int(self._ranks[-1]), 0)

    def quantiles(self, shares: Floats) -> Floats:
        values = np.interp(np.ceil(shares * self._ranks[-1]), self._ranks, self._values)
        return np.where(self._ranks[-1] > 0, values, np.nan)
