"""From a rank to a value, in the last round's histogram: an estimate, or an end of an interval."""

from __future__ import annotations

import numpy as np

from curator.privacy.first_rounds import SOME_GRAIN, read_grain
from curator.privacy.histograms import Histogram, just_below, locate, on_grain, pick
from curator.privacy.tallies import GRAINS, rounding_error
from randset.types import Floats, Ints

_UNEVENNESS = {-1: 0.1, 1: 0.25}
"""How far an interval's lower and upper end allow the rows of a cell to stray from an even spread,
on top of the roughness that the cells near it show.
Cuts are round numbers, so rows heap at the top of a cell more often than at its bottom."""
_TAIL, _UNEVENNESS_IN_TAIL = 0.04, 0.6
"""In this share of the rows at either end, they thin out steeply, and that much is added."""
_UNEVENNESS_OF_GRAIN = 0.4
"""Added at the upper end where the rows are too few to show whether their values are rounded."""


class ValuesAtRanks:
    """For the quantiles at `shares` of K tables.

    `earlier` (K, m) are the upper edges in the round before the `last`. `by_grain` are the counts
    of the first round, whose noise has the deviation `sd`.
    """

    def __init__(
        self, shares: Floats, last: Histogram, earlier: Floats, by_grain: Floats, sd: float
    ) -> None:
        self.last, self.grain = last, read_grain(by_grain, sd)
        in_tail = _UNEVENNESS_IN_TAIL * (np.minimum(shares, 1 - shares) < _TAIL)
        self.unevenness = {side: least + in_tail for side, least in _UNEVENNESS.items()}
        may_be_rounded = (self.grain == 0) & (last.total < SOME_GRAIN * sd)
        self.unevenness[1] = self.unevenness[1] + _UNEVENNESS_OF_GRAIN * may_be_rounded
        commonest = GRAINS[by_grain.argmax(axis=1), None] * (by_grain.max(1)[:, None] > 3 * sd)
        self.usual = commonest * ((commonest > self.grain) & (commonest >= 1))
        # A cell that merges many earlier ones is heavy without holding a heap.
        self.fine = ~last.spans_several(earlier)
        self.uneven = (last.peaks & self.fine) | last.unforeseen | last.shapeless
        low, high = last.edges[:, :-1], last.edges[:, 1:]
        self.fine_and_inner = self.fine & (low > last.edges[:, :1]) & (high < last.edges[:, -1:])
        self.roughness = last.roughness(self.fine_and_inner & last.is_range)
        # Where only some values are rounded, they heap at the cuts: at the top of their cells.
        rounded = by_grain[:, GRAINS >= 0.5].max(axis=1, keepdims=True)
        some_are_rounded = (self.grain == 0) & (rounded > np.maximum(4 * sd, last.total / 20))
        self.top_heavy = self.fine & some_are_rounded

    def at(self, ranks: Floats, side: int) -> Floats:
        """The values (K, k) of a lower end, an estimate or an upper end, for `side` -1, 0 or 1."""
        cell, share = locate(self.last.ranks, ranks.clip(1e-12))
        if side:
            share = self._widened(cell, share, side)
        values = self._rounded(self.last.drawn_in(cell, share, side), cell, side)
        return values + side * rounding_error(values, self.grain)

    def _widened(self, cell: Ints, share: Floats, side: int) -> Floats:
        """An end's share of the way through its cell, moved out since the rows may lie unevenly."""
        ahead = abs((side > 0) - share)
        step = (self.unevenness[side] + pick(self.roughness, cell)) * np.sqrt(share * (1 - share))
        # A coarse cell may reach a loose bound. An end goes three times as deep, but never across.
        coarse = np.maximum(step, 2 * (1 - ahead)).clip(max=0.75 * ahead)
        step = np.where(pick(self.fine_and_inner, cell), step, coarse)
        is_whole = pick(self.uneven | (self.top_heavy & (side > 0)), cell)
        return np.where(is_whole, side > 0, (share + side * step).clip(0, 1))

    def _rounded(self, values: Floats, cell: Ints, side: int) -> Floats:
        edges, grain = self.last.edges, self.grain
        low, high, bound = pick(edges, cell), pick(edges, cell + 1), edges[:, -1:]
        # Most rows lie on multiples of the usual unit, even if it is not sure that all do.
        heap = on_grain(values, self.usual, np.floor if side < 0 else np.ceil).clip(low, high)
        values = np.where(pick(self.fine, cell), heap, values)
        # Rows may lie on a bound that is off the grain.
        least = on_grain(low, grain, np.floor) + grain
        most = np.where(high < just_below(bound), on_grain(high, grain, np.floor), bound)
        whole = np.minimum(on_grain(values.clip(least, most), grain, np.ceil), most)
        return np.where(most > low, whole, values)
