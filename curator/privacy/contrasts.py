"""The two outer cells of a histogram as one noisy number, which is all that one quantile needs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from curator.privacy.adaptive import AddNoise
from randset.types import Bools, Floats, Ints


@dataclass(frozen=True)
class OuterContrast:
    """The rows of the first cell, less those of the last, plus (1 - 2q) times all the rows.

    Half of it is how far the quantile at q = `share` is from the middle of the inner cells, in
    ranks. Replacing a row moves it and the inner counts no further than it moves a histogram.
    Removing a row may move them further.
    """

    share: float
    norm: int
    """The norm in which the sensitivity is measured."""

    @property
    def variance(self) -> float:
        """Of its noise, over that of a count's."""
        return float(4 ** (1 - 1 / self.norm))

    def noisy_counts(
        self, exact: Ints, measured: Bools, weight: int, add_noise: AddNoise, total: Floats
    ) -> Floats:
        """The `exact` counts (K, n) with noise. The outer two make them add up to `total` (K,).

        An error in that public total does not move the quantile.
        """
        tables, last = np.arange(len(exact)), measured.sum(axis=1) - 1
        inner = measured.copy()
        inner[:, 0] = inner[tables, last] = False
        counts = np.zeros(exact.shape)
        counts[inner] = add_noise(exact[inner] * weight) / weight

        own = int(weight / self.variance**0.5)
        shift = round(own * (1 - 2 * self.share))
        contrast = own * (exact[:, 0] - exact[tables, last]) + shift * exact.sum(axis=1)
        difference = (add_noise(contrast) - shift * total) / own
        outer = total - counts.sum(axis=1)
        counts[:, 0] += (outer + difference) / 2
        counts[tables, last] += (outer - difference) / 2
        return counts

    def rank_variance(self, cells: Ints) -> Floats:
        """Of a rank's distance from the quantile's, over a count's, among this many `cells`."""
        return np.asarray(((cells - 2).clip(0) + self.variance) / 4)
