"""What a quantile's first two rounds show of a column: its grain, and its sizes."""

from __future__ import annotations

import numpy as np

from curator.privacy.histograms import Histogram
from curator.privacy.ladders import Occupancy, scores
from curator.privacy.tallies import GRAINS
from randset.types import Bools, Floats

SOME_GRAIN, _SURE_OF_GRAIN = 5, 40
"""In deviations of the noise. A false grain would keep every later round from cutting finely."""
_LONGEST_RUN = 12
"""Four powers of ten."""


def read_grain(counts: Floats, sd: float) -> Floats:
    """The largest unit (K, 1) that the values seem to be multiples of, or 0."""
    z = scores(counts, sd)
    grain = GRAINS[len(GRAINS) - 1 - (z > 2.75)[:, ::-1].argmax(axis=1)]
    # Where the noise could hide many finer values, believe only in a number of decimal places.
    decimals = np.where(grain == 0.5, 0.1, grain.clip(max=1))
    grain = np.where(z.max(axis=1) > _SURE_OF_GRAIN, grain, decimals)
    return np.where(z.max(axis=1) > SOME_GRAIN, grain, 0.0)[:, None]


def read_sizes(edges: Floats, origin: float, counts: Floats, sd: float) -> tuple[Histogram, Bools]:
    """The histogram of sizes without the noise of its empty cells, and which cells are read.

    Rows that are too few to show are taken to thin out quickly, away from those that do.
    """
    z, places = scores(counts, sd), np.arange(counts.shape[1])
    steps = abs(places - np.searchsorted(edges[1:], origin))
    shown = Occupancy.of(z, steps).shown | _fullest_run(z)
    before = np.maximum.accumulate(np.where(shown, places, -np.inf), axis=1)
    after = np.minimum.accumulate(np.where(shown, places, np.inf)[:, ::-1], axis=1)[:, ::-1]
    distance = np.minimum(places - before, after - places)
    least = 1e-7 * counts.max(axis=1, keepdims=True).clip(1)
    thin = np.maximum(sd * 0.25 ** distance.clip(1), least)
    # Reading a few smaller sizes, of either sign, cannot send an estimate far off.
    sizes = np.diff(edges)
    largest = (shown * sizes).max(axis=1, keepdims=True)
    read = (distance <= 1) | ((sizes <= largest) & (20 * sizes >= largest))
    return Histogram(np.tile(edges, (len(counts), 1)), np.maximum(read * counts, thin), sd), read


def _fullest_run(z: Floats) -> Bools:
    """The consecutive cells whose scores (K, n) stand out most together: a scan statistic.

    Rows that are spread over many sizes may show in no single cell, while a large noise does.
    """
    places = np.arange(z.shape[1])
    starts, lengths = (each.ravel() for each in np.meshgrid(places, 1 + np.arange(_LONGEST_RUN)))
    sums = np.pad(z.cumsum(axis=1), [(0, 0), (1, 0)])
    ends = (starts + lengths).clip(max=len(places))
    best = ((sums[:, ends] - sums[:, starts]) / lengths**0.5).argmax(axis=1)[:, None]
    return np.asarray((starts[best] <= places) & (places < ends[best]))
