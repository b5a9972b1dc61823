"""How any number of polytopes are stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from randset.geometry.ragged import counts_of, gather, join, longest, offsets_of
from randset.kernels.hulls.direct import write_boxes
from randset.kernels.hulls.planes import NO_SLACK
from randset.kernels.hulls.polygons import polygon_edges, polygon_planes
from randset.kernels.runs import Hulls
from randset.kernels.slack import NO_ROUNDING, allocate_box
from randset.types import Floats, Ints


class Facets(NamedTuple):
    """Each set's rows of planes (see `kernels.hulls.planes`), and the vertices on each row."""

    planes: Floats
    offsets: Ints
    sizes: Any  # how many vertices each row has: none for an equality
    members: Any  # those vertices, numbered within their set
    member_offsets: Ints  # where each set's members begin


class Batch:
    """True vertices and facets in flat arrays. Intervals and polygons need only their vertices.

    `rounding`, of shape (K, p), is the error that each set's coordinates inherit from the data or
    from the sets that it was made of. None stands for zeros.
    """

    __slots__ = (
        "_facets",
        "_rows",
        "dims",
        "guarded",
        "hulls",
        "mean_count",
        "offsets",
        "p",
        "rounding",
        "vertices",
    )

    def __init__(
        self,
        vertices: Floats,
        offsets: Ints,
        dims: Ints,
        facets: Facets | None,
        rounding: Floats | None = None,
    ) -> None:
        self.vertices, self.offsets, self.dims = vertices, offsets, dims
        self.rounding, self._facets, self._rows = rounding, facets, facets and facets[:2]
        self.hulls: Hulls = vertices, offsets, NO_ROUNDING if rounding is None else rounding
        self.p: int = vertices.shape[1]
        self.mean_count = 1.0 + len(vertices) / (len(dims) or 1)
        self.guarded: tuple[Floats, Ints] | None = None  # kept here by `thin.guarded_rows`

    @classmethod
    def of_points(cls, points: Floats) -> Batch:
        """Single points, for a caller that reads only vertices."""
        return cls(points, np.arange(len(points) + 1), np.zeros(len(points), np.int64), None)

    def in_units(self, units: Floats) -> Batch:
        """With each axis divided by a power of two, for a caller that reads no incidences."""
        rounding = None if self.rounding is None else self.rounding / units
        scaled = Batch(self.vertices / units, self.offsets, self.dims, None, rounding)
        planes = self.rows[0] * np.r_[units, 1.0, 1.0]
        with np.errstate(over="ignore"):
            planes /= np.linalg.norm(planes[:, : self.p], axis=1, keepdims=True)
        scaled._rows = planes, self.rows[1]
        return scaled

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.vertices, self.offsets, self.dims, self._facets, self.rounding)

    def __len__(self) -> int:
        return len(self.dims)

    @property
    def counts(self) -> Ints:
        return counts_of(self.offsets)

    @property
    def least_dim(self) -> int:
        dims = self.dims
        return int(dims.item(0) if len(dims) == 1 else dims.min(initial=self.p))

    @property
    def nbytes(self) -> int:
        return self.vertices.nbytes + sum(part.nbytes for part in self._facets or ())

    def most(self, start: int, stop: int) -> int:
        """The most vertices in one of these sets. A single set stands for all of them."""
        if len(self.dims) == 1:
            return len(self.vertices)
        return longest(self.offsets[start : stop + 1])

    def rounding_from(self, start: int) -> Floats:
        """What kernels take as the rounding of the sets from `start` on."""
        if self.rounding is None:
            return NO_ROUNDING
        return self.rounding if len(self) == 1 else self.rounding[start:]

    @property
    def facet_counts(self) -> Ints:
        if self.p <= 2:
            return self.counts * (self.dims > 0)
        equalities = 2 * (self.p - self.dims)
        return (counts_of(self.facets.offsets) - equalities) * (self.dims > 0)

    @property
    def rows(self) -> tuple[Floats, Ints]:
        """The planes and their offsets, which is all that most callers need of the facets."""
        if self._rows is None and self.p == 1:
            self._rows = self.facets[:2]
        if self._rows is None:
            offsets, dims = self.offsets, self.dims
            if self.least_dim < 2:
                offsets = offsets_of(np.where(dims == 2, self.counts, np.where(dims < 0, 2, 4)))
            planes = np.empty((offsets[-1], 4))
            polygon_planes(self.hulls, planes, np.empty((6, 2)))
            self._rows = planes, offsets
        return self._rows

    @property
    def facets(self) -> Facets:
        if self._facets is None:
            self._facets = _edges(self) if self.p == 2 else _ends(self)
        return self._facets

    def take(self, indices: Ints, ordered: bool = True) -> Batch:
        """Polygons leave their facets behind, unless their vertices are not `ordered` in rings."""
        vertices, offsets = gather(self.vertices, self.offsets, indices)
        rounding, source = None if self.rounding is None else self.rounding[indices], self._facets
        if (self.p <= 2 and ordered) or source is None:
            return Batch(vertices, offsets, self.dims[indices], None, rounding)
        planes, plane_offsets = gather(source.planes, source.offsets, indices)
        sizes, _ = gather(source.sizes, source.offsets, indices)
        members = gather(source.members, source.member_offsets, indices)
        facets = Facets(planes, plane_offsets, sizes, *members)
        return Batch(vertices, offsets, self.dims[indices], facets, rounding)

    def run(self, start: int, stop: int) -> Batch:
        """Consecutive sets, which share this batch's memory."""

        def cut(rows: Any, offsets: Ints) -> tuple[Any, Ints]:
            return rows[offsets[start] : offsets[stop]], offsets[start : stop + 1] - offsets[start]

        facets = None
        if self.p > 2 and (source := self._facets):
            sizes, _ = cut(source.sizes, source.offsets)
            members = cut(source.members, source.member_offsets)
            facets = Facets(*cut(source.planes, source.offsets), sizes, *members)
        rounding = None if self.rounding is None else self.rounding[start:stop]
        return Batch(*cut(self.vertices, self.offsets), self.dims[start:stop], facets, rounding)

    def pick(self, indices: Ints) -> Batch:
        """Like `take`, but a single set stands for itself at every index."""
        return self.take(indices if len(self) != 1 else np.zeros_like(indices))

    def replace(self, indices: Ints, others: Batch) -> Batch:
        """This batch with `others` at the given places, which are in increasing order."""
        if len(indices) in (0, len(self)):
            return others if len(indices) else self
        order = np.arange(len(self))
        order[indices] = len(self) + np.arange(len(indices))
        return concatenate([self, others]).take(order)


def concatenate(batches: Sequence[Batch], ordered: bool = True) -> Batch:
    def joined_offsets(each: list[Ints]) -> Ints:
        return offsets_of(np.concatenate([counts_of(offsets) for offsets in each]))

    facets = rounding = None
    if any(batch.rounding is not None for batch in batches):
        rounding = np.concatenate([rounding_of(batch) for batch in batches])
    if batches[0].p > 2 or not ordered:
        planes, offsets, sizes, members, member_offsets = map(
            list, zip(*(batch.facets for batch in batches), strict=True)
        )
        facets = Facets(
            join(planes),
            joined_offsets(offsets),
            join(sizes),
            join(members),
            joined_offsets(member_offsets),
        )
    return Batch(
        join([batch.vertices for batch in batches]),
        joined_offsets([batch.offsets for batch in batches]),
        np.concatenate([batch.dims for batch in batches]),
        facets,
        rounding,
    )


def rounding_of(batch: Batch) -> Floats:
    return np.zeros((len(batch), batch.p)) if batch.rounding is None else batch.rounding


def _restore(
    vertices: Floats, offsets: Ints, dims: Ints, facets: Facets | None, rounding: Floats | None
) -> Batch:
    """Arrays that crossed a network may be read-only, which would compile every kernel again."""

    def own(arrays: Sequence[Any]) -> list[Any]:
        return [np.require(array, requirements=["C", "A", "W"]) for array in arrays]

    vertices, offsets, dims = own([vertices, offsets, dims])
    rounding = None if rounding is None else own([rounding])[0]
    return Batch(vertices, offsets, dims, facets and Facets(*own(facets)), rounding)


def _ends(intervals: Batch) -> Facets:
    count, filled = len(intervals), intervals.dims >= 0
    lower, upper = np.ones((count, 1)), -np.ones((count, 1))  # which no point lies between
    lower[filled] = intervals.vertices[intervals.offsets[:-1][filled]]
    upper[filled] = intervals.vertices[intervals.offsets[1:][filled] - 1]
    member_offsets = offsets_of(2 * (intervals.dims > 0))
    planes, sizes = np.empty((2 * count, 3)), np.empty(2 * count, np.int32)
    members = np.empty(member_offsets[-1], np.int32)
    out = np.empty((2 * count, 1)), planes, sizes, members
    write_boxes(lower, upper, intervals.rounding_from(0), *out, allocate_box(1))
    planes[~filled.repeat(2), 2] = NO_SLACK
    return Facets(planes, 2 * np.arange(count + 1), sizes, members, member_offsets)


def _edges(rings: Batch) -> Facets:
    planes, offsets = rings.rows
    member_offsets = offsets + offsets
    if rings.least_dim < 2:
        member_offsets = offsets_of(rings.counts * np.maximum(rings.dims, 0))
    sizes, members = np.zeros(len(planes), np.int32), np.empty(member_offsets[-1], np.int32)
    polygon_edges(rings.offsets, offsets, sizes, members)
    return Facets(planes, offsets, sizes, members, member_offsets)
