"""Hulls, kept as the points that were given."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset.caching import cached_property
from randset.forms import slack
from randset.forms.base import Form, Terms, count_of, products, spread, times, writable
from randset.geometry import extents
from randset.geometry.batch import Batch
from randset.geometry.hulls import hulls
from randset.geometry.ragged import check_size, counts_of
from randset.tolerances import EPSILON
from randset.types import Floats, Ints

_FEW_POINTS = 40
_MANY_POINTS = 4000  # Every question would read them all, and their hull has far fewer.


@dataclass(frozen=True, eq=False)
class Points(Form):
    """A cloud with fewer than n points repeats its first."""

    kind = "hull of points"
    points: Floats  # (K, n, p)
    tolerances: Floats  # (K, p): how far the data were rounded

    @classmethod
    def of(cls, points: Floats) -> Points:
        return cls(points, np.zeros((1, points.shape[2])))

    def as_given(self) -> Points:
        """A user's points, in which an axis may hold nothing but noise."""
        noise = slack.noise(self.extents[0])
        return Points(self.points, self.tolerances + noise) if noise.any() else self

    @property
    def p(self) -> int:
        return int(self.points.shape[2])

    def support(self, directions: Floats) -> Floats:
        return np.asarray(products(self.points, directions).max(axis=1))

    def support_points(self, directions: Floats) -> Floats:
        # Measured from the first point, a far set keeps its digits.
        chosen = products(self.points - self.points[:, :1], directions).argmax(axis=1)
        return np.take_along_axis(self.points, chosen[:, :, None], axis=1)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        count, n, p = self.points.shape
        rows, offsets = writable(self.points).reshape(-1, p), n * np.arange(count + 1)
        return extents.bounds(Batch(rows, offsets, offsets[1:], None))

    @cached_property
    def slacks(self) -> Floats:
        return slack.axis_slacks(*self.extents, self._roundings())

    def _roundings(self) -> Floats:
        """What a copy inherits, though its own coordinates may be too small to show it."""
        return np.maximum(self.tolerances, EPSILON * self.extents[1])

    def moved(self, scales: Floats, shifts: Floats) -> Form:
        check_size(8.0 * count_of(self, scales, shifts) * self.footprint)
        points = self.points * scales[:, None, None] + shifts[:, None]
        return Points(points, self._roundings() * np.abs(scales[:, None]))

    def image(self, matrices: Floats) -> Form:
        points = writable(products(self.points, matrices))
        return Points(points, times(np.abs(matrices), self._roundings()))

    @property
    def terms(self) -> Terms:
        origin = np.zeros((1, self.p))
        return Terms(origin, origin, hulls=(self.points[:, None],))

    def spans(self) -> tuple[Floats, Floats]:
        steps = self.points - self.points[:, :1]
        mean = steps.mean(axis=1, keepdims=True)
        return self.points[:, 0] + mean[:, 0], steps - mean

    @property
    def vertex_bound(self) -> float:
        return float(self.points.shape[1])

    @property
    def is_small(self) -> bool:
        return self.p <= 3 or not _FEW_POINTS < self.vertex_bound <= _MANY_POINTS

    def build(self) -> Batch:
        count, n, p = (points := writable(spread(self.points, len(self)))).shape
        tolerance = writable(spread(self.tolerances, count)) if self.tolerances.any() else None
        return hulls(points.reshape(-1, p), n * np.arange(count + 1), tolerance=tolerance)


def padded_runs(rows: Floats, offsets: Ints, chosen: Ints, *, repeat: bool) -> Floats:
    """The chosen runs as one (K, n, ...) array, filled out with their first row or with zeros."""
    counts = counts_of(offsets)[chosen, None]
    places = np.arange(counts.max(initial=1))
    check_size(8.0 * len(chosen) * len(places) * rows.shape[1])
    real = places < counts
    if real.all() and len(rows) == real.size and (np.diff(chosen) == 1).all():
        return rows.reshape(*real.shape, -1).copy()
    if repeat:
        return np.asarray(rows[offsets[chosen, None] + places * real])
    result = np.zeros((*real.shape, rows.shape[1]))
    result[real] = rows[(offsets[chosen, None] + places)[real]]
    return result
