"""The mean of a value over the rows whose score reaches a level, at one level or at a ladder."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from curator.privacy.evidence import Evidence
from curator.privacy.ladders import (
    HAT_EXTREMES,
    NEARBY,
    VISIBLE,
    Occupancy,
    hat_terms,
    mean_evidence,
    scores,
    widened,
)
from curator.privacy.means import MeanStatistic
from curator.privacy.statistics import Statistic, SumNoise
from curator.privacy.strata import Strata
from curator.privacy.sums import Table, Terms
from randset.types import Bools, Floats


class TrimmedValue(ABC):
    """A value of each row that has no bound, except among the rows whose score reaches a level."""

    @abstractmethod
    def values(self, rows: Table) -> Floats: ...

    @abstractmethod
    def scores(self, rows: Table) -> Floats: ...

    @abstractmethod
    def bounds(self, level: float) -> tuple[float, float]:
        """The range of the values whose score is at least `level`."""

    @abstractmethod
    def quantity(self, level: float) -> str:
        """Their mean, in words."""

    def statistic(
        self, levels: Floats, span: tuple[float, float], rows: int, noise: SumNoise
    ) -> Statistic:
        """The estimator at these decreasing levels, for a θ within `span`."""
        if len(levels) > 1:
            return TrimmingLadder(self, levels)
        return TrimmedMean(self, levels[0], span, rows, noise)

    def untrimmed_mean(self, rows: Table) -> float:
        """The mean over the rows that have a value at all."""
        defined = self.scores(rows) > 1e-15
        with np.errstate(all="ignore"):
            return float(self.values(rows)[defined].sum() / defined.sum())


class TrimmedMean(MeanStatistic):
    trims = True

    def __init__(
        self,
        value: TrimmedValue,
        level: float,
        span: tuple[float, float],
        rows: int,
        noise: SumNoise,
    ) -> None:
        self.value, self.level, self.quantities = value, level, [value.quantity(level)]
        super().__init__(value.bounds(level), span, rows, noise, counts_beyond=True)

    def values(self, rows: Table) -> tuple[Floats, Bools]:
        return self.value.values(rows), self.value.scores(rows) < self.level


class TrimmingLadder(Statistic):
    """Stratum j holds the rows that level j keeps and no higher one does. A last holds the rest."""

    def __init__(self, value: TrimmedValue, levels: Floats) -> None:
        self.value, self.levels = value, levels
        self.quantities = [value.quantity(level) for level in levels]
        self.ends = np.array([*map(value.bounds, levels), value.bounds(levels[-1])])
        self.unit = float(np.ptp(self.ends[0]))
        self._kept = np.tri(len(levels), len(self.ends), dtype=bool)
        self._strata, self._widths = Strata(-levels), np.ptp(self.ends, axis=1)
        super().__init__(HAT_EXTREMES, size=3 * len(self.ends))

    def terms(self, rows: Table) -> Terms:
        stratum = self._strata.of(-self.value.scores(rows))
        position = self.value.values(rows) - self.ends[:, 0].take(stratum)
        position /= self._widths.take(stratum)
        position[stratum == len(self.levels)] = 0
        return Terms(hat_terms(position), 3 * stratum)

    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        strata = sums.reshape(*sums.shape[:-1], -1, 3)
        counts, ends = strata[..., 0] + strata[..., 2], self.ends / self.unit
        # Rows under every level cannot be won back.
        judged = Occupancy.of(scores(counts[..., :-1], noise.sd * 2**0.5))
        (z, seen, trusted), shown, near = judged, judged.shown, judged.near
        past = np.cumsum(shown, axis=-1) == shown.sum(axis=-1, keepdims=True)
        last = np.ones_like(shown[..., :1])
        kept = self._kept & np.concatenate([near | past, last], axis=-1)[..., None, :]
        totals, widths = strata[..., ::2].reshape(*sums.shape[:-1], -1), kept * np.ptp(ends, axis=1)
        read = kept.repeat(2, axis=-1)
        nearby = np.concatenate([widened(near, NEARBY) | seen, last], axis=-1)[..., None, :]
        passed = (self._kept & nearby & ~kept).repeat(2, axis=-1)
        evidence = mean_evidence(totals, ends.ravel(), read, passed, strata[..., 1], widths, noise)
        dropped = ~self._kept & np.concatenate([near | seen, last], axis=-1)[..., None, :]
        beyond = np.vecdot(dropped, counts[..., None, :])
        within_reach = np.vecdot(dropped[..., :-1] & trusted[..., None, :], z[..., None, :])
        return evidence._replace(
            estimate=evidence.estimate.clip(ends[:-1, 0], ends[:-1, 1]),
            swamped=evidence.swamped | (z.max(axis=-1, keepdims=True) < VISIBLE),
            beyond=beyond.clip(0),
            added_z=z,
            beyond_z=within_reach / np.sqrt(dropped.sum(axis=-1)),
        ).rescaled(0.0, self.unit)
