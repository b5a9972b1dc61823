"""Noisy histograms of K tables at once, read as distribution functions. All of it is public."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from curator.privacy.contrasts import OuterContrast
from randset.types import Bools, Floats, Ints

_UNEVENNESS = 0.3
"""The rank of a new cut is in doubt by this share of the rows of the cell that it divides."""
_NEAR = 2
"""A cell's roughness is judged with this many cells on either side of it."""


def just_below(values: Floats) -> Floats:
    """A cut that parts the rows at exactly these values from all smaller ones."""
    return np.asarray(values - np.maximum(abs(values) * 2.0**-52, 1e-200))


def pick(rows: np.ndarray, places: Ints) -> np.ndarray:
    return np.take_along_axis(rows, places, axis=1)


def search(rows: Floats, values: Floats) -> Ints:
    """In each increasing row (K, n), how many entries are below each of its `values` (K, m)."""
    return np.array([row.searchsorted(own) for row, own in zip(rows, values, strict=True)])


def locate(knots: Floats, values: Floats) -> tuple[Ints, Floats]:
    """The piece between `knots` that holds each value, and the share of the way along it."""
    piece = (search(knots, values) - 1).clip(0, knots.shape[1] - 2)
    low, high = pick(knots, piece), pick(knots, piece + 1)
    return piece, ((values - low) / np.maximum(high - low, 1e-300)).clip(0, 1)


def along(knots: Floats, piece: Ints, share: Floats) -> Floats:
    """The inverse of `locate`."""
    return np.asarray((1 - share) * pick(knots, piece) + share * pick(knots, piece + 1))


@dataclass(frozen=True)
class Histogram:
    """Noisy `counts` (K, n) of the rows above one of the `edges` (K, n + 1) and up to the next.

    Cells of no width fill the end of each row, and have neither rows nor noise.
    """

    edges: Floats
    counts: Floats
    sd: float
    shape: Histogram | None = None
    """An earlier histogram, whose form rows are taken to follow within a cell. Otherwise evenly."""
    contrast: OuterContrast | None = None
    """What was measured in place of the two outer counts."""

    @cached_property
    def measured(self) -> Bools:
        return np.asarray(np.diff(self.edges) > 0)

    @cached_property
    def is_range(self) -> Bools:
        """The cells that hold more than one exact value."""
        return np.asarray(self.edges[:, :-1] < just_below(self.edges[:, 1:]))

    def spans_several(self, cuts: Floats) -> Bools:
        """The cells that hold more than two of the `cuts` (K, m)."""
        return np.asarray(np.diff(search(cuts, self.edges)) > 2)

    @cached_property
    def ranks(self) -> Floats:
        """The rows up to each edge, made to increase."""
        raw = np.pad(self.counts.cumsum(axis=1), [(0, 0), (1, 0)])
        rising = np.maximum.accumulate(raw, axis=1)
        falling = np.minimum.accumulate(raw[:, ::-1], axis=1)[:, ::-1]
        total = np.maximum(raw[:, -1:], 1e-9)
        ranks: Floats = ((rising + falling) / 2).clip(0, total)
        ranks[:, 0] = 0
        return np.where(self.edges < self.edges[:, -1:], ranks, total)

    @property
    def total(self) -> Floats:
        return self.ranks[:, -1:]

    @cached_property
    def _beside(self) -> Floats:
        """The rows in the same width on the two sides of each cell, averaged."""
        low, high = self.edges[:, :-1], self.edges[:, 1:]
        around = self.rank_of(2 * high - low) - self.rank_of(2 * low - high)
        return np.asarray((around - np.diff(self.ranks)) / 2)

    @property
    def peaks(self) -> Bools:
        """The cells with clearly more rows than the same width on both sides of them together."""
        return np.asarray(np.diff(self.ranks) > 2 * self._beside + 3 * self.sd)

    def roughness(self, judged: Bools) -> Floats:
        """By what share the `judged` cells near each one differ from the rows beside them.

        What noise and sampling can explain is left out, so a smooth law gives about 0.
        """
        rows, beside = np.diff(self.ranks), self._beside
        excess = (rows - beside) ** 2 - 3 * (self.sd**2 + rows)
        size = (rows**2 + beside**2) / 2 + self.sd**2
        terms = np.pad(judged * np.array([excess, size]), [(0, 0), (0, 0), (_NEAR, _NEAR)])
        excess, size = sliding_window_view(terms, 2 * _NEAR + 1, axis=-1).sum(axis=-1)
        return np.asarray(np.sqrt(excess.clip(0) / size.clip(1e-9)))

    @cached_property
    def _coarser_than_shape(self) -> Bools:
        return self.spans_several((self.shape or self).edges)

    @cached_property
    def unforeseen(self) -> Bools:
        """The cells that span several of `shape`, and have clearly more rows than it gave them."""
        most = 1.5 * np.diff(self._shaped) + 3 * (self.shape or self).sd
        return np.asarray(self._coarser_than_shape & (self.counts > most))

    @property
    def shapeless(self) -> Bools:
        """The cells that span several of `shape`, where it saw too few rows to show their form."""
        too_few = np.diff(self._shaped) < 2 * (self.shape or self).sd
        return np.asarray(self._coarser_than_shape & too_few)

    def rank_noise(self, shares: Floats) -> Floats:
        """The variance (K, k) that the noise gives the rank of the quantile at each of `shares`."""
        cell, part = locate(self.ranks, shares * self.total)
        cells = self.measured.cumsum(axis=1)
        if self.contrast:
            others = self.contrast.rank_variance(cells[:, -1:] - 1)
            return np.asarray(self.sd**2 * (others + (part - 0.5) ** 2))
        upto = pick(cells, cell).clip(1)
        below, above = (1 - shares) ** 2 * (upto - 1), shares**2 * (cells[:, -1:] - upto).clip(0)
        return np.asarray(self.sd**2 * (below + above + (part - shares).clip(-1, 1) ** 2 + 0.05))

    def edge_noise(self, noisy: Bools) -> Floats:
        """The same (K, n + 1) for the quantiles at the edges, if only the `noisy` cells count."""
        below, shares = np.pad(noisy.cumsum(axis=1), [(0, 0), (1, 0)]), self.ranks / self.total
        cells = (1 - shares) ** 2 * below + shares**2 * (below[:, -1:] - below)
        if self.contrast:
            cells[:] = self.contrast.rank_variance(below[:, -1:])
        return np.asarray(self.sd**2 * (cells + 0.05))

    def pooled(self, earlier: Histogram, doubts: Floats) -> tuple[Histogram, Floats]:
        """These cells with the ranks that both histograms give, and the variances of those.

        `doubts` are the variances of the `earlier` ranks. A round of many light cells knows their
        ranks less well than the round that had few, and would by itself lose a quantile in a tail.
        """
        cell, share = locate(earlier.edges, self.edges)
        low, high = pick(earlier.edges, cell), pick(earlier.edges, cell + 1)
        within = (_UNEVENNESS * pick(np.diff(earlier.ranks), cell)) ** 2
        prior = along(doubts, cell, share) + within * ((low < self.edges) & (self.edges < high))
        change = earlier.rank_of(self.edges) * self.total / earlier.total - self.ranks
        own = self.edge_noise(self.measured)
        prior = np.maximum(prior, change**2 / 4 - own)  # a clear surprise is a heap
        weight = own / (own + prior).clip(1e-300)
        return replace(self, counts=np.diff(self.ranks + weight * change)), weight * prior

    def flattened(self) -> Histogram:
        """This histogram and its shape as one, with the edges of both, to shape a later one.

        The counts are soft-thresholded towards the shape's, which keeps only heaps and gaps.
        """
        shape, expected = self.shape or self, np.diff(self._shaped)
        surprise = self.counts - expected
        counts = expected + np.sign(surprise) * (abs(surprise) - self.sd).clip(0)
        shrunk = replace(self, counts=np.maximum(counts, expected / 5))
        edges = np.hstack([self.edges, shape.edges])
        edges = distinct(edges, edges.shape[1] - 1)
        return Histogram(edges, shrunk.counts_between(edges), shape.sd)

    def counts_between(self, edges: Floats) -> Floats:
        return np.diff(np.where(edges < edges[:, -1:], self.rank_of(edges), self.total))

    @cached_property
    def _shaped(self) -> Floats:
        return self.edges if self.shape is None else self.shape.rank_of(self.edges)

    def value_in(self, cell: Ints, share: Floats) -> Floats:
        """The value that has this `share` of a `cell`'s rows below it."""
        values = along(self._shaped, cell, share)
        if self.shape is not None:
            values = self.shape.value_in(*locate(self.shape.ranks, values))
            if (surprising := pick(self.unforeseen, cell)).any():
                values = np.where(
                    surprising, self.spread_over(self.shape.edges, cell, share), values
                )
        low, high = pick(self.edges, cell), pick(self.edges, cell + 1)
        return np.where(pick(self.is_range, cell), values.clip(low, high), high)

    def spread_over(self, finer: Floats, cell: Ints, share: Floats) -> Floats:
        """The same, if a cell's rows lie equally in those between the `finer` edges (K, m)."""
        places = np.broadcast_to(np.arange(finer.shape[1], dtype=float), finer.shape)
        ends = along(places, *locate(finer, self.edges))
        return along(finer, *locate(places, along(ends, cell, share)))

    def drawn_in(self, cell: Ints, share: Floats, side: int) -> Floats:
        """`value_in`, or nearer the other rows in a cell that reaches a bound, which may be loose.

        There an estimate (`side` 0) supposes an exponential tail, and the end of an interval on the
        inner side takes the cell's inner edge. For both, it is enough that no rows seem to lie
        between the cell and the bound.
        """
        values = self.value_in(cell, share)
        low, high = pick(self.edges, cell), pick(self.edges, cell + 1)
        is_first, is_last = low == self.edges[:, :1], high == self.edges[:, -1:]
        if side >= 0:
            is_first |= pick(self.ranks, cell) < 2 * self.sd
        if side <= 0:
            is_last |= pick(self.ranks, cell + 1) > self.total - 2 * self.sd
        outward = np.where(pick(self.is_range, cell), 1.0 * is_last - is_first, 0)
        edge = np.where(is_last, low, high)
        if side:
            return np.where(side * outward < 0, edge, values)
        twice = np.minimum(2 * pick(np.diff(self.ranks), cell), 0.9 * self.total)
        inside = self.value_in(*locate(self.ranks, np.where(is_last, self.total - twice, twice)))
        halvings = -np.log2(np.where(is_last, 1 - share, share).clip(1e-9))
        tail = edge + outward * abs(edge - inside) * halvings
        return np.where(outward * (values - tail) > 0, tail, values)

    def rank_of(self, values: Floats) -> Floats:
        cell, share = locate(self.edges, values)
        if self.shape is not None:
            low, high = pick(self._shaped, cell), pick(self._shaped, cell + 1)
            with np.errstate(all="ignore"):
                shaped = ((self.shape.rank_of(values) - low) / (high - low)).clip(0, 1)
            share = np.where(high > low, shaped, share)
        return along(self.ranks, cell, share)

    def refined(self, wanted: Floats, most: int, grain: Floats, cells: int) -> Floats:
        """Edges (K, `cells` + 1) that make about `wanted` (K, n) cells, up to `most`, of each.

        Cells that are wanted less than once are merged. New edges are round numbers, at which real
        values heap up, and multiples of each table's `grain` (K, 1).
        """
        low, high, top = self.edges[:, :-1], self.edges[:, 1:], self.edges[:, -1:]
        padded = np.pad(wanted, [(0, 0), (1, 1)])
        before, after = padded[:, :-1], padded[:, 1:]
        passed = np.diff(np.floor(before.clip(max=1).cumsum(axis=1)), prepend=0) > 0
        kept = passed | (np.maximum(before, after) > 0.75) | ((before > 0) != (after > 0))

        divisible = self.is_range & (high - low > 1.001 * grain)
        new = divisible * (np.rint(wanted).clip(1, most) - 1)
        room = (cells - kept.sum(axis=1) - (new > 2).sum(axis=1)).clip(1)[:, None]
        new = np.floor(new * np.minimum(1, room / new.sum(axis=1, keepdims=True).clip(1)))
        ends = new.cumsum(axis=1)
        slots = np.tile(np.arange(1, max(ends.max(), 1) + 1), (len(ends), 1))
        cell = search(ends, slots).clip(max=new.shape[1] - 1)
        place, pieces = slots - pick(ends - new, cell), pick(new, cell) + 1
        span = (self.value_in(cell, ((place + by) / pieces).clip(0, 1)) for by in (-0.35, 0.35))
        inner = on_grain(_roundest(*span), grain, np.rint).clip(pick(low, cell), pick(high, cell))

        heaped = (new > 2) & (grain == 0)
        edges = np.hstack(
            [
                self.edges[:, :1],
                np.where(kept, self.edges, top),
                np.where(slots <= ends[:, -1:], inner, top),
                np.where(heaped, just_below(high), top),
            ]
        )
        return distinct(edges, cells)


def distinct(edges: Floats, cells: int) -> Floats:
    """Each row's distinct values in order, thinned evenly or padded to `cells` + 1."""
    edges = np.sort(edges, axis=1)
    top = edges[:, -1:]
    edges = np.sort(np.where(np.diff(edges, prepend=-np.inf) > 0, edges, top), axis=1)
    count = (edges < top).sum(axis=1, keepdims=True)
    return pick(edges, np.minimum(np.arange(cells + 1) * np.maximum(count, cells) // cells, count))


def _roundest(low: Floats, high: Floats) -> Floats:
    """A number with few digits in each range."""
    middle, power = (low + high) / 2, np.floor(np.log10(np.maximum(high - low, 1e-250)))
    times, over = 10.0 ** power.clip(0), 10.0 ** (-power).clip(0)  # whole, so that 0.3 is 3 / 10
    best = middle
    with np.errstate(all="ignore"):
        for step in 1, 5, 10:
            nearest = np.rint(middle * over / (step * times)) * step * times / over
            best = np.where((low <= nearest) & (nearest <= high), nearest, best)
    return best


def on_grain(values: Floats, grain: Floats, rounding: np.ufunc) -> Floats:
    """The values rounded to multiples of `grain`, where that is not 0."""
    times, over = np.maximum(grain, 1), np.rint(1 / np.where(grain > 0, grain, 1).clip(max=1))
    multiples = values * over / times
    multiples = rounding(np.where(grain < 1, np.round(multiples, 6), multiples))
    return np.where(grain > 0, multiples * times / over + 0.0, values)
