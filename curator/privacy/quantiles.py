"""Quantiles from a few rounds of noisy histograms, each cut finely where the last one points.

A row adds to one cell of each round, however many cells there are and wherever they are cut. The
rounds find the unit that the values are rounded to, then their size, and then close in.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

import numpy as np

from curator.privacy.adaptive import AdaptiveStatistic, AddNoise
from curator.privacy.contrasts import OuterContrast
from curator.privacy.evidence import CLEAR_OF_ZERO, Evidence
from curator.privacy.first_rounds import read_grain, read_sizes
from curator.privacy.histograms import Histogram, distinct, just_below, locate, pick
from curator.privacy.quantile_values import ValuesAtRanks
from curator.privacy.statistics import SumNoise
from curator.privacy.sums import STEP, Neighbours, Steps, Table
from curator.privacy.tallies import GRAINS, ExactTally, Tally, rounding_error, split_by_block
from randset.types import Bools, Floats, Ints

_SCHEDULES = {
    20_000: (3, 7, 9, 9, 9, 9, 54),
    2_000: (2, 6, 5, 9, 16, 62),
    1_000: (3, 8, 8, 15, 66),
    500: (4, 11, 15, 70),
    250: (5, 14, 16, 65),
    100: (4, 21, 17, 58),
    60: (4, 26, 18, 52),
    0: (3, 37, 60),
}
"""The rounds' weights, by the least number of deviations of a count's noise that N makes."""
_SIZES_IN_GROUPS = 25
"""The least weight of the round of sizes, since a group may be far smaller than the average."""
_ROWS_TO_FIND = 6
"""Rows that make fewer deviations of the noise in that round are often missed by all the rounds."""
_CELLS, _MOST_CELLS = 20, 480
"""The room in a round: for each quantile, and in all."""
_Z = 1.959963984540054
_REACH, _LAST_REACH = 3, 2
"""A round looks this many deviations of a quantile's rank to either side of it. The last allows
less for the noise, to need fewer cells, but as much for sampling, to hold the interval's ends."""
_SHORT_SIDE = 0.05
"""`Evidence` needs an interval to reach at least this share as far on one side as on the other."""


class Quantiles(AdaptiveStatistic):
    """The quantiles of one column at `shares`, each clipped to several ranges.

    The output has the counts by grain, those between the `knots`, and the upper edges and the
    counts of the cells in each of the last two rounds.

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
        neighbours: Neighbours,
    ) -> None:
        self.name, self.shares, self.ranges = name, shares, ranges
        self.dim, self._words, self._copies = len(shares), words, neighbours.max_rows
        self.quantities = [each[0] for each in words]
        self.spikes, self.edges = spikes, np.unique(np.r_[knots, just_below(spikes)])
        self.cells = min(_CELLS * (self.dim + 1), _MOST_CELLS)
        self._lengths = [len(GRAINS), len(self.edges) - 1, *[self.cells] * 4]
        self.outputs, self._signal, self._norm = sum(self._lengths), signal, norm
        super().__init__(self._schedule(signal))
        # With a contrast, only the round of sizes counts the rows. It cannot if they are very few.
        contrasts = self.dim == 1 and not neighbours.add_remove and len(self.weights) > 3
        self._contrast = OuterContrast(shares[0], norm) if contrasts else None

    def _schedule(self, signal: float, for_sizes: int = 0) -> Floats:
        weights = np.array(next(each for least, each in _SCHEDULES.items() if signal >= least))
        weights[1] = max(weights[1], for_sizes)
        return np.asarray(weights / np.linalg.norm(weights, self._norm))

    def for_share(self, share: float) -> Quantiles:
        own = copy(self)
        own._contrast = None  # a row that changes its group is removed from one
        AdaptiveStatistic.__init__(own, self._schedule(share * self._signal, _SIZES_IN_GROUPS))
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
        grain = read_grain(output[0], sds[0])
        output.append(noisy(1, between(np.tile(self.edges, (len(tallies), 1)))))
        first, read = self._first(output[1], sds[1])
        histogram, doubts = first, first.edge_noise(read)
        for turn in range(2, len(sds)):
            is_last = turn == len(sds) - 1
            wanted = self._wanted(histogram, doubts, sds[turn], sds[-1], is_last)
            edges = histogram.refined(wanted, 4 if is_last else _CELLS, grain, self.cells)
            exact, measured = between(edges), np.diff(edges) > 0
            if self._contrast:
                weight, total = self.weights[turn], first.total[:, 0]
                counts = self._contrast.noisy_counts(exact, measured, weight, add_noise, total)
            else:
                counts = noisy(turn, exact, measured)
            previous = histogram
            if not is_last:
                own = Histogram(edges, counts, sds[turn], first, self._contrast)
                histogram, doubts = own.pooled(previous, doubts)
        earlier = distinct(previous.edges, self.cells)
        output += [earlier[:, 1:], previous.counts_between(earlier), edges[:, 1:], counts]
        return np.hstack(output).reshape(*sums.shape[:-1], -1)

    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        """Woodruff's interval: the values at the ends of an interval for the quantile's rank."""
        sds, ends = self._deviations(noise), np.cumsum(self._lengths)[:-1]
        by_grain, by_size, earlier, earlier_counts, edges, counts = np.split(
            sums.reshape(-1, self.outputs), ends, 1
        )
        first, read = self._first(by_size, sds[1])
        lowest = first.edges[:, 0]
        shape = Histogram(np.c_[lowest, earlier], earlier_counts, sds[-2], first).flattened()
        last = Histogram(np.c_[lowest, edges], counts, sds[-1], shape, self._contrast)
        from_noise = last.rank_noise(self.shares)
        target, sd = self.shares * last.total, np.sqrt(from_noise + self._sampling(last))
        values = ValuesAtRanks(self.shares, last, earlier, by_grain, sds[0])
        low, estimate, high = (
            self._at_levels(values.at(target + side * _Z * sd, side)) for side in (-1, 0, 1)
        )
        sides = np.array([estimate - low, high - estimate]).clip(0)
        below, above = np.maximum(sides, _SHORT_SIDE * sides.max(axis=0)) * (1 + 1e-9)
        variance, of_noise = below * above / _Z**2, (from_noise / sd**2)[:, None]
        each_sd, counted = (first.sd, read) if self._contrast else (last.sd, last.measured)
        count_sd = each_sd * np.sqrt(counted.sum(axis=1, keepdims=True))
        fewest = np.maximum(CLEAR_OF_ZERO * count_sd, max(_ROWS_TO_FIND * first.sd, 0.5))
        return Evidence.of(
            estimate,
            noise=variance * of_noise,
            sampling=variance * (1 - of_noise),
            slope=(above - below) / _Z**2,
            swamped=(last.total < fewest)[:, None] | _out_of_order(estimate),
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
        return np.asarray(self._copies * self.shares * (1 - self.shares) * histogram.total.clip(1))

    def _at_levels(self, values: Floats) -> Floats:
        return values[:, None].clip(self.ranges[:, :1], self.ranges[:, 1:])

    def _first(self, counts: Floats, sd: float) -> tuple[Histogram, Bools]:
        return read_sizes(self.edges, min(self.spikes, key=abs), counts, sd)

    def _wanted(
        self, histogram: Histogram, doubts: Floats, sd: float, last_sd: float, is_last: bool
    ) -> Floats:
        """How many cells the next round, with noise `sd`, should make of each of these."""
        ranks, target = histogram.ranks, self.shares * histogram.total
        cell, sampling = locate(ranks, target)[0], self._sampling(histogram)
        doubt = np.maximum(pick(doubts, cell), pick(doubts, cell + 1))
        in_doubt = (_LAST_REACH if is_last else _REACH) ** 2 * (doubt + self.dim * last_sd**2)
        reach = np.sqrt(in_doubt + _REACH**2 * sampling)
        # Each cell adds noise to every rank. The last round takes few, unless sampling hides it.
        count = 0.2 * sampling / (self.dim * sd**2) if is_last else 2 * reach / (2.5 * sd)
        density = count.clip(4, 12) / (2 * reach)
        # Where cells are scarce, they widen as the quantile becomes less likely to be in them.
        falloff, wanted = 2 * 12 / count.clip(12), np.zeros(histogram.counts.shape)
        for j in range(self.dim):
            gap = np.maximum(ranks[:, :-1] - target[:, [j]], target[:, [j]] - ranks[:, 1:]).clip(0)
            away = gap / reach[:, [j]]
            near = (away < 1) & (ranks[:, 1:] > 0) & (ranks[:, :-1] < histogram.total)
            wanted = np.maximum(wanted, near * density[:, [j]] * np.exp(-falloff[:, [j]] * away**2))
        return np.asarray(wanted * (np.diff(ranks) + 1e-9))


def _tallies(sums: Steps) -> list[Tally]:
    """A table of no rows leaves a 0 in place of its tally."""
    return [each if isinstance(each, Tally) else ExactTally([]) for each in sums.ravel()]


def _out_of_order(estimates: Floats) -> Bools:
    """The levels (K, J, k) that clip a quantile past the next, and so must not be chosen."""
    free = np.pad(estimates[:, -1:], [(0, 0), (0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    return np.asarray((estimates < free[..., :-2]) | (estimates > free[..., 2:]))
