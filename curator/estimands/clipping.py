"""The mean of a column whose values are clipped to ±level, at one level or at a ladder of them."""

from __future__ import annotations

import numpy as np

from curator.estimands.columns import Column, in_words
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

_SELECTION_ALLOWANCE = 1.3
"""The noise helps to choose which knots are read, and the chosen have more than their share."""


def origin_of(column: Column) -> float:
    """The value that clipping shrinks towards: 0, or the bound nearest it."""
    return min(max(0.0, column.lower), column.upper)


def clipped_range(column: Column, level: float) -> tuple[float, float]:
    if level <= abs(origin_of(column)):
        raise ValueError(
            f"clip = {level:g} leaves no room between the bounds of {column.name!r}, "
            f"{column.lower:g} and {column.upper:g}"
        )
    return max(column.lower, -level), min(column.upper, level)


def _quantity(column: Column, level: float) -> str:
    low, high = clipped_range(column, level)
    if (low, high) == column.bounds:
        return f"mean of {column.name}"
    return f"mean of {column.name}, clipped to between {in_words(low)} and {in_words(high)}"


class ClippedMean(MeanStatistic):
    def __init__(
        self, column: Column, level: float, span: tuple[float, float], rows: int, noise: SumNoise
    ) -> None:
        self.name, self.quantities = column.name, [_quantity(column, level)]
        bounds = clipped_range(column, level)
        super().__init__(bounds, span, rows, noise, counts_beyond=bounds != column.bounds)

    def values(self, rows: Table) -> tuple[Floats, Bools | None]:
        values = rows[self.name]
        return values, (values < self.low) | (values > self.high) if self.counts_beyond else None


def knots_of(column: Column, levels: Floats) -> Floats:
    """The ends of the strata: the origin, ±each level, and a further pair to count rows beyond."""
    origin = origin_of(column)
    sizes = np.r_[levels, 2 * levels[-1] - abs(origin)]
    return np.unique(np.r_[origin, sizes, -sizes].clip(*column.bounds))


class ClippingLadder(Statistic):
    """Neighbouring strata share the knot between them. Sums alternate: a knot, a gap, a knot."""

    def __init__(self, column: Column, levels: Floats) -> None:
        self.name, self.quantities = column.name, [_quantity(column, level) for level in levels]
        self.origin, self.knots = origin_of(column), knots_of(column, levels)
        self.unit = float(np.ptp(self.knots))
        sizes, levels = abs(self.knots), levels[:, None]
        self._values = (self.knots.clip(-levels, levels) - self.origin) / self.unit
        self._ranks = np.unique(sizes, return_inverse=True)[1]
        self._within = sizes <= levels
        self._newest = np.diff(self._within, axis=0, prepend=False)
        self._next = widened(self._within) & ~self._within
        self._soon = widened(self._next, NEARBY) & ~self._within
        self._strata, self._widths = Strata(self.knots[1:-1]), np.diff(self.knots)
        super().__init__(HAT_EXTREMES, size=2 * len(self.knots) - 1)

    def terms(self, rows: Table) -> Terms:
        values = rows[self.name]
        stratum = self._strata.of(values)
        position = (values - self.knots.take(stratum)) / self._widths.take(stratum)
        return Terms(hat_terms(position), 2 * stratum)

    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        totals, sizes = sums[..., ::2], abs(self.knots)
        judged = Occupancy.of(scores(totals, noise.sd), self._ranks)
        (z, seen, trusted), shown, near = judged, judged.shown, judged.near
        farthest = (shown * sizes).max(axis=-1, keepdims=True)
        inner = near | (sizes >= farthest) | (self.knots == self.origin)
        read = np.where(self._within, inner[..., None, :], shown[..., None, :] | self._next)
        widths = np.diff(self._values) * (read[..., 1:] & read[..., :-1])
        # If only rows at the origin show, any others may be of any size.
        only_origin = np.vecdot(shown & (self._ranks > 0), z)[..., None] < VISIBLE
        may_hide = widened(near, NEARBY) | seen | only_origin
        passed = ~read & (may_hide[..., None, :] | self._soon)
        evidence = mean_evidence(totals, self._values, read, passed, sums[..., 1::2], widths, noise)
        outside = ~self._within & ((near | seen)[..., None, :] | self._soon)
        beyond = np.vecdot(outside, totals[..., None, :])
        # Rows just past a level put about as much weight on its knot as on the next.
        just_past = np.minimum(totals @ self._next.T, totals @ self._newest.T / 2).clip(0)
        beyond_level = (beyond + just_past).clip(0, evidence.rows)
        # A level under most rows reads few knots, and may be clear where all useful ones are not.
        too_low = 2 * beyond_level > evidence.rows
        too_low[..., -1] = False
        return evidence._replace(
            noise=_SELECTION_ALLOWANCE * evidence.noise,
            allowance=_SELECTION_ALLOWANCE * evidence.allowance,
            estimate=evidence.estimate.clip(self._values[:, 0], self._values[:, -1]),
            swamped=evidence.swamped | too_low | (z.max(axis=-1, keepdims=True) < VISIBLE),
            beyond=beyond_level,
            added_z=np.where(self._newest, z[..., None, :], -np.inf).max(axis=-1).clip(-VISIBLE),
            beyond_z=np.vecdot(outside & trusted[..., None, :], z[..., None, :])
            / np.sqrt(outside.sum(axis=-1).clip(1)),
        ).rescaled(self.origin, self.unit)


def clipped_mean(
    column: Column, levels: Floats, span: tuple[float, float], rows: int, noise: SumNoise
) -> Statistic:
    """The estimator at these increasing levels, for a θ within `span`."""
    if len(levels) > 1:
        return ClippingLadder(column, levels)
    return ClippedMean(column, levels[0], span, rows, noise)
