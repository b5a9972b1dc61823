"""The mean of a bounded value, with its count and its variance at no extra sensitivity."""

from __future__ import annotations

import math
from abc import abstractmethod

import numpy as np

from curator.privacy.evidence import CLEAR_OF_ZERO, VARIANCE_MARGIN, Evidence
from curator.privacy.statistics import Statistic, SumNoise
from curator.privacy.sums import Table, Terms
from randset.types import Bools, Floats

GRID, _ENDS = np.linspace(0, 1, 17), np.array([0.0, 1.0])
_GRAIN = 2.0**-24  # the count's weight is a whole number of steps, so it adds up exactly
_COUNT_ACCURACY = 0.02
"""The count is given enough weight, where it can be, for noise of this share of N."""
_VARIANCE_WEIGHT = {1: 1.0, 2: 2.0}
"""By norm, the most that x(1 − x) can weigh without adding to the sensitivity."""
_BEYOND_WEIGHT = {1: 1 / 32, 2: 1 / 4}
"""By norm, a weight for the rows beyond the level that adds 3% to the sensitivity."""


class MeanStatistic(Statistic):
    """The mean of a value in [low, high], over the rows that are kept.

    With the value x scaled to [0, 1], the terms are x − c, a weight κ for the count, and a
    multiple of x(1 − x). They have the sensitivity of x alone. A last term counts the rows beyond
    a clipping or trimming level, if there is one.

    Parameters
    ----------
    span
        The values that θ may take, which decide the centre c.
    noise
        The noise at a sensitivity of 1.
    """

    trims = False
    """Whether the rows beyond the level are left out. Otherwise they are clipped."""

    def __init__(
        self,
        bounds: tuple[float, float],
        span: tuple[float, float],
        rows: int,
        noise: SumNoise,
        counts_beyond: bool,
    ) -> None:
        (self.low, self.high), self.rows, self.counts_beyond = bounds, rows, counts_beyond
        self.width = self.high - self.low
        self.largest_sd = self.width / 2
        near, far = (np.clip(span, self.low, self.high) - self.low) / self.width
        # The count's noise is scaled by (θ − c)/κ, and κ is free up to c's distance from an end.
        # This distance gives the least variance on average over the span.
        middle = max(min(near + far, 2 - near - far) / 2, _GRAIN)
        best = middle + (far - near) ** 2 / (12 * middle)
        edge = _in_grains(min(best, 0.5))
        self.center = edge if near + far <= 1 else 1 - edge
        # Where the span is a sliver of the range, more than the free weight repays itself.
        free = (1 - (1 - edge) ** noise.norm) ** (1 / noise.norm)
        needed = min(noise.sd / (_COUNT_ACCURACY * rows), 0.5)
        self.count_weight = _in_grains(max(free, ((far - near) ** 2 / 12) ** (1 / 3), needed))
        self.variance_weight = _VARIANCE_WEIGHT[noise.norm]
        self.beyond_weight = _BEYOND_WEIGHT[noise.norm]
        super().__init__(np.c_[self._terms(GRID, GRID < 0), self._terms(_ENDS, _ENDS >= 0)])

    @abstractmethod
    def values(self, rows: Table) -> tuple[Floats, Bools | None]:
        """The rows' values, and which rows lie beyond the level if there is one."""

    def terms(self, rows: Table) -> Terms:
        values, beyond = self.values(rows)
        x = values - self.low
        x *= 1 / self.width
        return Terms(self._terms(x.clip(0.0, 1.0, out=x), beyond))

    def _terms(self, x: Floats, beyond: Bools | None) -> Floats:
        terms = np.empty((3 + self.counts_beyond, len(x)))
        np.subtract(x, self.center, out=terms[0])
        terms[1] = self.count_weight
        np.subtract(1, x, out=terms[2])
        terms[2] *= x if self.variance_weight == 1 else self.variance_weight * x
        if self.counts_beyond and beyond is not None:
            terms[3] = 0
            where = np.flatnonzero(beyond)
            terms[3, where] = self.beyond_weight
            if self.trims:
                terms[:3, where] = 0
        return terms

    def estimate(self, sums: Floats) -> Floats:
        count = sums[..., 1:2] / self.count_weight
        mean = self.center + sums[..., :1] / np.where(count > 0.5, count, np.nan)
        return self.low + self.width * mean

    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        total, measured = sums[..., :1], sums[..., 1:2] / self.count_weight
        count_sd = noise.sd / self.count_weight
        # A count too noisy to show that the table is longer than N is cut down to N.
        too_noisy = (count_sd > self.rows / 10) & (measured < self.rows + CLEAR_OF_ZERO * count_sd)
        count = measured.clip(1, np.where(too_noisy, self.rows, np.inf))
        mean = self.center + total / count
        lever, unit = (mean - self.center) / self.count_weight, (noise.sd / count) ** 2

        inside = mean.clip(0, 1)
        most, tilt = inside * (1 - inside), 1 - 2 * inside
        inner = sums[..., 2:3] / (self.variance_weight * count)
        from_count = (inner.clip(0, 0.25) - tilt * (inside - self.center)) / self.count_weight
        doubt = np.sqrt(unit * (tilt**2 + from_count**2 + self.variance_weight**-2))
        variance = ((most - inner).clip(0) + VARIANCE_MARGIN * doubt).clip(max=0.25)
        dispersion = variance / np.maximum(most, variance).clip(1e-300)
        return Evidence.of(
            mean,
            noise=unit * (1 + lever**2),
            sampling=variance / count,
            slope=2 * unit * lever / self.count_weight + dispersion * tilt / count,
            curvature=unit / self.count_weight**2 - dispersion / count,
            kurtosis=noise.kurtosis * (1 + lever**4) / (1 + lever**2) ** 2,
            swamped=measured < max(CLEAR_OF_ZERO * count_sd, 0.5),
            rows=measured.clip(0),
            beyond=(sums[..., 3:] / self.beyond_weight).clip(0) if self.counts_beyond else np.nan,
        ).rescaled(self.low, self.width)


def _in_grains(weight: float) -> float:
    return max(math.floor(weight / _GRAIN), 1) * _GRAIN
