"""Polytopes whose vertices and facets have been found, and the empty set."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from randset.caching import cached_property
from randset.errors import LimitError
from randset.forms.base import Form, Rows, Terms, count_of
from randset.forms.limits import MAX_EAGER_DIMENSION
from randset.forms.points import Points, padded_runs
from randset.geometry import affine, extents, hulls
from randset.geometry.batch import Batch
from randset.geometry.thin import guarded_rows
from randset.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Explicit(Form):
    """Sets in few dimensions. Some may be empty, which `mixed.pieces` sets apart."""

    kind = "polytope"
    is_polytope = True
    batch: Batch

    def __len__(self) -> int:
        return len(self.batch.dims)

    def take(self, indices: Ints) -> Form:
        return Explicit(self.batch.take(indices))

    def run(self, start: int, stop: int) -> Form:
        return Explicit(self.batch.run(start, stop))

    @property
    def footprint(self) -> int:
        return int(self.vertex_bound) * self.p

    @property
    def nbytes(self) -> int:
        batch = self.batch
        arrays = [batch.vertices, batch.offsets, batch.dims, *(batch.facets if batch.p > 2 else ())]
        return sum(array.nbytes for array in arrays)

    @property
    def p(self) -> int:
        return self.batch.p

    @property
    def is_bounded(self) -> bool:
        return True

    @property
    def is_curved(self) -> bool:
        return False

    @cached_property
    def cloud(self) -> Points:
        vertices, offsets = self.batch.vertices, self.batch.offsets
        points = padded_runs(vertices, offsets, np.arange(len(self)), repeat=True)
        rounding = self.batch.rounding
        return Points.of(points) if rounding is None else Points(points, rounding)

    def support(self, directions: Floats) -> Floats:
        if len(directions) == 1:
            return extents.supports(self.batch, directions[0])
        return self.cloud.support(directions)

    def support_points(self, directions: Floats) -> Floats:
        if len(directions) == 1:
            return extents.support_points(self.batch, directions[0])
        return self.cloud.support_points(directions)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return extents.bounds(self.batch)

    @cached_property
    def slacks(self) -> Floats:
        return 2 * extents.axis_tolerances(self.batch)

    def moved(self, scales: Floats, shifts: Floats) -> Form:
        count = count_of(self, scales, shifts)
        return Explicit(affine.similar_copies(self.batch, scales, shifts, count))

    def image(self, matrices: Floats) -> Form:
        return self.cloud.image(matrices)

    @cached_property
    def rows(self) -> Rows:
        planes = padded_runs(*guarded_rows(self.batch), np.arange(len(self)), repeat=False)
        return Rows(planes[..., :-2], planes[..., -2], planes[..., -1])

    @property
    def terms(self) -> Terms:
        return self.cloud.terms

    def spans(self) -> tuple[Floats, Floats]:
        return self.cloud.spans()

    @cached_property
    def vertex_bound(self) -> float:
        return float(self.batch.counts.max(initial=1))

    @property
    def is_small(self) -> bool:
        return True

    def build(self) -> Batch:
        return self.batch


@dataclass(frozen=True, eq=False)
class Empty(Form):
    """Empty sets. Questions about two sets are answered before they reach this form."""

    kind = "empty"
    shape: Floats  # (K, 0, p): no points

    @classmethod
    def of(cls, count: int, p: int) -> Empty:
        return cls(np.empty((count, 0, p)))

    @property
    def p(self) -> int:
        return int(self.shape.shape[2])

    def support(self, directions: Floats) -> Floats:
        return np.full(directions.shape[:2], -np.inf)

    def support_points(self, directions: Floats) -> Floats:
        return np.full(directions.shape, np.nan)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return np.full((1, self.p), np.nan), np.full((1, self.p), np.nan)

    @property
    def extents(self) -> tuple[Floats, Floats]:
        return np.zeros((1, self.p)), np.zeros((1, self.p))

    def moved(self, scales: Floats, shifts: Floats) -> Form:
        return Empty.of(count_of(self, scales, shifts), self.p)

    def image(self, matrices: Floats) -> Form:
        return Empty.of(count_of(self, matrices), matrices.shape[1])

    def spans(self) -> tuple[Floats, Floats]:
        return self.bounds[0], self.shape

    @property
    def is_small(self) -> bool:
        return True

    def build(self) -> Batch:
        return hulls.empties(len(self), self.p)


def built_if_small(form: Form) -> Form:
    """In few dimensions, vertices and facets answer most questions fastest."""
    if type(form) is Explicit or form.p > MAX_EAGER_DIMENSION:
        return form
    if "explicit" not in vars(form):
        found = None
        with suppress(LimitError):
            found = Explicit(form.built) if form.is_small else None
        vars(form)["explicit"] = found
    explicit: Form | None = vars(form)["explicit"]
    return form if explicit is None else explicit
