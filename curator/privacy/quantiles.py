"""Quantiles from a few rounds of noisy histograms, each cut finely where the last one points.

A row adds to one cell of each round, however many cells there are and wherever they are cut. The
rounds find the unit that the values are rounded to, then their size, and then close in.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

import numpy as np

from curator.privacy.adaptive import AdaptiveStatistic, AddNoise
from curator.privacy.evidence import CLEAR_OF_ZERO, Evidence
from curator.privacy.histograms import (
    Histogram,
    distinct,
    just_below,
    locate,
    on_grain,
    pick,
    search,
)
from curator.privacy.ladders import Occupancy, scores
from curator.privacy.statistics import SumNoise
from curator.privacy.sums import STEP, Steps, Table
from curator.privacy.tallies import GRAINS, ExactTally, Tally, rounding_error, split_by_block
from randset.types import Bools, Floats, Ints

_SCHEDULES = {
    20_000: (3, 7, 9, 9, 9, 9, 54),
    2_000: (3, 8, 11, 11, 11, 56),
    500: (4, 12, 15, 69),
    250: (5, 14, 16, 65),
    100: (4, 21, 17, 58),
    0: (8, 37, 55),
}
"""The rounds' weights, by the least number of deviations of a count's noise that N makes."""
_CELLS, _MOST_CELLS = 20, 480
"""The room in a round: for each quantile, and in all."""
_Z = 1.959963984540054
_REACH = 2.5
"""A round looks this many deviations of a quantile's rank to either side of it."""
_UNEVENNESS = 0.25
"""An interval allows for the rows of a cell to stray from an even spread by half this share."""
_SURE_OF_GRAIN = 40
_SHORT_SIDE = 0.05
"""`Evidence` needs an interval to reach at least this share as far on one side as on the other."""


class Quantiles(AdaptiveStatistic):
    """The quantiles of one column at `shares`, each clipped to several ranges.

    The output has the counts by grain, those between the `knots`, the upper edges of the cells in
    the last two rounds, and the counts of the last.

    Parameters
    ----------
    knots
        Public cuts that tell sizes apart, from the least value to the greatest.
    spikes
        Those of them that many rows may equal.
    ranges : (J, 2) array
        What each level clips to.
    signal
        N, in deviations of the noise that one histogram with the whole budget would have.
    copies
        How many rows may be copies of each other.
    """

    def __init__(
        self,
        name: str,
        shares: Floats,
        knots: Floats,
        spikes: Floats,
        ranges: Floats,
        words: Sequence[Sequence[str]],
        signal: float,
        norm: int,
        copies: int,
    ) -> None:
        self.name, self.shares, self.ranges, self.copies = name, shares, ranges, copies
        self.dim, self._words = len(shares), words
        self._in_tail = abs(shares - 0.5) > 0.46  # where the rows thin out steeply
        self.quantities = [each[0] for each in words]
        self.spikes, self.edges = spikes, np.unique(np.r_[knots, just_below(spikes)])
        self.cells = min(_CELLS * (self.dim + 1), _MOST_CELLS)
        self._lengths = [len(GRAINS), len(self.edges) - 1, *[self.cells] * 3]
        self.outputs, self._signal, self._norm = sum(self._lengths), signal, norm
        super().__init__(self._schedule(signal))

    def _schedule(self, signal: float) -> Floats:
        weights = np.array(next(each for least, each in _SCHEDULES.items() if signal >= least))
        return np.asarray(weights / np.linalg.norm(weights, self._norm))

    def for_share(self, share: float) -> Quantiles:
        own = copy(self)
        AdaptiveStatistic.__init__(own, self._schedule(share * self._signal))
        return own

    def quantity(self, level: int, axis: int) -> str:
        return self._words[level][axis]

    def add_up(self, rows: Table, block: Ints | None = None, blocks: int = 1) -> Steps:
        pieces = split_by_block(rows[self.name], block, blocks)
        return np.array([[ExactTally([piece])] for piece in pieces])

    def resampled(self, rows: Table, counts: Floats) -> Steps:
        order = rows[self.name].argsort()
        values = rows[self.name][order]
        return np.array([[ExactTally([values], own)] for own in counts[:, 0, order]])

    def exact_evidence(self, sums: Steps) -> Evidence:
        exact = np.array([tally.quantiles(self.shares) for tally in _tallies(sums)])
        return Evidence.of(self._at_levels(exact).reshape(*sums.shape[:-1], -1))

    def measure(self, sums: Steps, add_noise: AddNoise, noise: SumNoise) -> Floats:
        tallies, sds = _tallies(sums), self._deviations(noise)

        def noisy(
            turn: int, counts: Sequence[Ints] | Ints, measured: Bools | bool = True
        ) -> Floats:
            exact, weight = np.asarray(counts), self.weights[turn]
            result, measured = np.zeros(exact.shape), np.broadcast_to(measured, exact.shape)
            result[measured] = add_noise(exact[measured] * weight) / weight
            return result

        def between(edges: Floats) -> Ints:
            cuts = edges + rounding_error(edges, grain)
            cuts[:, 0] = -np.inf
            cuts[edges == edges[:, -1:]] = np.inf
            ranks = [each.at_most(own) for each, own in zip(tallies, cuts, strict=True)]
            return np.asarray(np.diff(ranks), np.int64)

        output = [noisy(0, [tally.by_grain(self.spikes) for tally in tallies])]
        grain = _grain(output[0], sds[0])
        output.append(noisy(1, between(np.tile(self.edges, (len(tallies), 1)))))
        first, read = self._first(output[1], sds[1])
        histogram, doubts = first, first.edge_noise(read)
        for turn in range(2, len(sds)):
            is_last = turn == len(sds) - 1
            wanted = self._wanted(histogram, doubts, sds[turn], sds[-1], is_last)
            edges = histogram.refined(wanted, 4 if is_last else _CELLS, grain, self.cells)
            counts = noisy(turn, between(edges), np.diff(edges) > 0)
            previous = histogram
            if not is_last:
                histogram, doubts = Histogram(edges, counts, sds[turn], first).pooled(
                    previous, doubts
                )
        output += [distinct(previous.edges, self.cells)[:, 1:], edges[:, 1:], counts]
        return np.hstack(output).reshape(*sums.shape[:-1], -1)

    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        """Woodruff's interval: the values at the ends of an interval for the quantile's rank."""
        sds, ends = self._deviations(noise), np.cumsum(self._lengths)[:-1]
        by_grain, by_size, earlier, edges, counts = np.split(
            sums.reshape(-1, self.outputs), ends, 1
        )
        grain, first = _grain(by_grain, sds[0]), self._first(by_size, sds[1])[0]
        last = Histogram(np.c_[first.edges[:, 0], edges], counts, sds[-1], first)
        from_noise = last.rank_noise(self.shares)
        target, sd = self.shares * last.total, np.sqrt(from_noise + self._sampling(last))
        commonest = GRAINS[by_grain.argmax(axis=1), None] * (by_grain.max(1)[:, None] > 3 * sds[0])
        usual = commonest * ((commonest > grain) & (commonest >= 1))
        # Where rows may lie anywhere in a cell, an interval that enters it takes all of it. A cell
        # that merges many earlier ones is heavy without holding a heap.
        fine = np.diff(search(earlier, last.edges)) <= 2
        uneven = (last.peaks & fine) | last.unforeseen
        # Where only some values are rounded, they heap at the cuts: at the top of their cells.
        rounded = by_grain[:, GRAINS >= 0.5].max(axis=1, keepdims=True)
        top_heavy = fine & (grain == 0) & (rounded > np.maximum(4 * sds[0], last.total / 20))
        inner = (last.edges[:, :-1] > self.edges[0]) & (last.edges[:, 1:] < self.edges[-1])

        def value(side: int) -> Floats:
            cell, share = locate(last.ranks, (target + side * _Z * sd).clip(1e-12))
            if side:
                share = (share + side * _UNEVENNESS * np.sqrt(share * (1 - share))).clip(0, 1)
                is_light = pick(last.counts, cell) < 15 * sd
                is_steep = self._in_tail & is_light & pick(inner, cell)
                is_whole = pick(uneven | (top_heavy & (side > 0)), cell) | is_steep
                share = np.where(is_whole, side > 0, share)
            values = last.drawn_in(cell, share, side)
            if not side and len(sds) > 3 and self._in_tail.any():
                # The last round may have merged the very cells that hold a far quantile.
                finer = last.spread_over(np.c_[first.edges[:, 0], earlier], cell, share)
                values = np.where(self._in_tail & pick(inner & ~fine, cell), finer, values)
            low, high = pick(last.edges, cell), pick(last.edges, cell + 1)
            # Most rows lie on multiples of the usual unit, even if it is not sure that all do.
            heap = on_grain(values, usual, np.floor if side < 0 else np.ceil).clip(low, high)
            values = np.where(pick(fine, cell), heap, values)
            least, most = on_grain(low, grain, np.floor) + grain, on_grain(high, grain, np.floor)
            whole = on_grain(values.clip(least, most), grain, np.ceil)
            values = np.where(most > low, whole, values)  # a bound may be off the grain
            return self._at_levels(values + side * rounding_error(values, grain))

        estimate = value(0)
        sides = np.array([estimate - value(-1), value(1) - estimate]).clip(0)
        below, above = np.maximum(sides, _SHORT_SIDE * sides.max(axis=0)) * (1 + 1e-9)
        variance, of_noise = below * above / _Z**2, (from_noise / sd**2)[:, None]
        count_sd = last.sd * np.sqrt(last.measured.sum(axis=1, keepdims=True))
        swamped = (last.total < np.maximum(CLEAR_OF_ZERO * count_sd, 0.5))[:, None]
        return Evidence.of(
            estimate,
            noise=variance * of_noise,
            sampling=variance * (1 - of_noise),
            slope=(above - below) / _Z**2,
            swamped=swamped | _out_of_order(estimate),
            rows=last.total[:, None],
            **self._beyond_levels(last, sd),
        ).map(lambda field: field.reshape(*sums.shape[:-1], -1))

    def _beyond_levels(self, last: Histogram, sd: Floats) -> dict[str, Floats]:
        """The rows that each level clips, and how clearly each quantile is among them."""
        low, high = (np.tile(ends, (len(sd), 1)) for ends in self.ranges.T)
        under, upto = last.rank_of(just_below(low))[..., None], last.rank_of(high)[..., None]
        total = last.total[:, None]
        past = np.maximum(self.shares * total - upto, under - self.shares * total) / sd[:, None]
        # A level is worth its step unless the quantile lies clearly within the one before.
        added = np.pad(past[:, :-1] + 3, [(0, 0), (1, 0), (0, 0)])
        beyond = (total - upto + under).clip(0)
        beyond[:, -1] = np.nan  # the cells end at the last level
        return {"beyond": beyond, "added_z": added, "beyond_z": past}

    def _deviations(self, noise: SumNoise) -> list[float]:
        """Of the noise on a count, in each round."""
        return list(noise.sd / (STEP * self.weights))

    def _sampling(self, histogram: Histogram) -> Floats:
        """The variance that sampling gives each quantile's rank."""
        return np.asarray(self.copies * self.shares * (1 - self.shares) * histogram.total.clip(1))

    def _at_levels(self, values: Floats) -> Floats:
        return values[:, None].clip(self.ranges[:, :1], self.ranges[:, 1:])

    def _first(self, counts: Floats, sd: float) -> tuple[Histogram, Bools]:
        """The histogram of sizes without the noise of its empty cells, and which cells are read.

        Rows that are too few to show are taken to thin out quickly, away from those that do.
        """
        z, places = scores(counts, sd), np.arange(counts.shape[1])
        steps = abs(places - np.searchsorted(self.edges[1:], min(self.spikes, key=abs)))
        shown = Occupancy.of(z, steps).shown | (z == z.max(axis=1, keepdims=True))
        before = np.maximum.accumulate(np.where(shown, places, -np.inf), axis=1)
        after = np.minimum.accumulate(np.where(shown, places, np.inf)[:, ::-1], axis=1)[:, ::-1]
        distance = np.minimum(places - before, after - places)
        least = 1e-7 * counts.max(axis=1, keepdims=True).clip(1)
        thin = np.maximum(sd * 0.25 ** distance.clip(1), least)
        # Reading a few smaller sizes, of either sign, cannot send an estimate far off.
        sizes = np.diff(self.edges)
        largest = (shown * sizes).max(axis=1, keepdims=True)
        read = (distance <= 1) | ((sizes <= largest) & (20 * sizes >= largest))
        edges = np.tile(self.edges, (len(counts), 1))
        return Histogram(edges, np.maximum(read * counts, thin), sd), read

    def _wanted(
        self, histogram: Histogram, doubts: Floats, sd: float, last_sd: float, is_last: bool
    ) -> Floats:
        """How many cells the next round, with noise `sd`, should make of each of these."""
        ranks, target = histogram.ranks, self.shares * histogram.total
        cell, sampling = locate(ranks, target)[0], self._sampling(histogram)
        doubt = np.maximum(pick(doubts, cell), pick(doubts, cell + 1))
        reach = _REACH * np.sqrt(doubt + sampling + self.dim * last_sd**2)
        # Each cell adds noise to every rank. The last round takes few, unless sampling hides it.
        count = 0.2 * sampling / (self.dim * sd**2) if is_last else 2 * reach / (1.5 * sd)
        density = count.clip(6 if is_last else 4, 12) / (2 * reach)
        reach *= 1 + self._in_tail  # a miss there would leave one cell out to the bound
        # Where cells are scarce, they widen as the quantile becomes less likely to be in them.
        falloff, wanted = 3 * 12 / count.clip(12), np.zeros(histogram.counts.shape)
        for j in range(self.dim):
            gap = np.maximum(ranks[:, :-1] - target[:, [j]], target[:, [j]] - ranks[:, 1:]).clip(0)
            away = gap / reach[:, [j]]
            near = (away < 1) & (ranks[:, 1:] > 0) & (ranks[:, :-1] < histogram.total)
            wanted = np.maximum(wanted, near * density[:, [j]] * np.exp(-falloff[:, [j]] * away**2))
        return np.asarray(wanted * (np.diff(ranks) + 1e-9))


def _tallies(sums: Steps) -> list[Tally]:
    """A table of no rows leaves a 0 in place of its tally."""
    return [each if isinstance(each, Tally) else ExactTally([]) for each in sums.ravel()]


def _grain(counts: Floats, sd: float) -> Floats:
    """The largest unit (K, 1) that the values seem to be multiples of, or 0."""
    z = scores(counts, sd)
    grain = GRAINS[len(GRAINS) - 1 - (z > 2.75)[:, ::-1].argmax(axis=1)]
    # Where the noise could hide many finer values, believe only in a number of decimal places.
    decimals = np.where(grain == 0.5, 0.1, grain.clip(max=1))
    grain = np.where(z.max(axis=1) > _SURE_OF_GRAIN, grain, decimals)
    return np.where(z.max(axis=1) > CLEAR_OF_ZERO, grain, 0.0)[:, None]


def _out_of_order(estimates: Floats) -> Bools:
    """The levels (K, J, k) that clip a quantile past the next, and so must not be chosen."""
    free = np.pad(estimates[:, -1:], [(0, 0), (0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    return np.asarray((estimates < free[..., :-2]) | (estimates > free[..., 2:]))
