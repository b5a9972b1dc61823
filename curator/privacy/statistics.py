"""Estimators written as bounded sums and a function of those sums."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from curator.privacy.sums import RowTerms, Table
from randset.types import Bools, Floats

_WEIGHT_GRAIN = 2.0**-10  # the count's weight is a whole number of steps, so it adds up exactly


@dataclass(frozen=True)
class Frame:
    """The public facts that a statistic may use: the box Θ, as (p,) corners, and N."""

    lower: Floats
    upper: Floats
    rows: int

    @property
    def middle(self) -> Floats:
        return (self.lower + self.upper) / 2

    def project(self, points: Floats) -> Floats:
        """The nearest points of Θ, with its midpoint for an undefined estimate."""
        return np.where(np.isnan(points), self.middle, points).clip(self.lower, self.upper)


class Statistic(RowTerms):
    """An estimator of θ that needs only the sums of its terms."""

    noise_on_estimate = False
    """If set, the estimate is finished and clipped to Θ first, and that gets the noise."""

    @abstractmethod
    def finish(self, sums: Floats, noise_sd: float) -> Floats:
        """Estimates (..., p) from sums (..., S) that each carry noise of deviation `noise_sd`.

        The caller projects the result on Θ, so it may be infinite, or NaN where undefined.
        """


class MeanStatistic(Statistic):
    """The mean of p values in [low, high] over the rows that are kept.

    Its terms are the values, centred and scaled to a range of 1, and then a count of the rows.
    """

    def __init__(self, low: ArrayLike, high: ArrayLike, frame: Frame) -> None:
        self.low: Floats = np.asarray(low, dtype=float)
        self.high: Floats = np.asarray(high, dtype=float)
        self.width: Floats = self.high - self.low
        self.rows = frame.rows
        # A centre within the range lets a dropped row add 0 at no extra sensitivity. The count's
        # noise is multiplied by θ's distance from the centre, so take the middle of what θ can be.
        nearest, farthest = (end.clip(self.low, self.high) for end in (frame.lower, frame.upper))
        self.center: Floats = (nearest + farthest) / 2
        # This weight minimises the Laplace variance of the ratio, averaged over those θ.
        weight = np.sum(((farthest - nearest) / self.width) ** 2 / 12) ** (1 / 3)
        self.count_weight: float = math.ceil(weight / _WEIGHT_GRAIN + 0.5) * _WEIGHT_GRAIN
        super().__init__(
            np.append((self.low - self.center) / self.width, 0),
            np.append((self.high - self.center) / self.width, self.count_weight),
        )

    @abstractmethod
    def values(self, rows: Table, out: Floats) -> Bools | None:
        """Write the rows' values to `out`, (p, n), and return which rows to keep (None: all)."""

    def terms(self, rows: Table) -> Floats:
        terms = np.empty((self.size, len(next(iter(rows.values())))))
        values, count = terms[:-1], terms[-1]
        kept = self.values(rows, values)
        values -= self.center[:, None]
        values *= 1 / self.width[:, None]
        count[:] = self.count_weight
        if kept is not None and not kept.all():
            np.copyto(terms, 0, where=~kept)
        return terms

    def caps_count(self, noise_sd: float) -> bool:
        """Whether the count is too noisy to show that the table is longer than N."""
        return noise_sd / self.count_weight > self.rows / 10

    def count(self, total: Floats, noise_sd: float) -> Floats:
        """The number of rows to divide by, from the last sum."""
        most = self.rows if self.caps_count(noise_sd) else math.inf
        return (total / self.count_weight).clip(1, most)

    def finish(self, sums: Floats, noise_sd: float) -> Floats:
        return self.center + self.width * sums[..., :-1] / self.count(sums[..., -1:], noise_sd)
