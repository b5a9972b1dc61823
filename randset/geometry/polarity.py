"""Solves systems of halfspaces for their vertices in floats, through the hull of their poles."""

from typing import Any, NamedTuple, cast

import numpy as np

from randset.geometry.batch import Batch, Facets
from randset.geometry.hulls import derived_hulls, hulls_in_floats, hulls_with_routes, merge
from randset.geometry.lattices import as_sets
from randset.geometry.ragged import counts_of, gather, join_each, longest, offsets_of
from randset.geometry.threads import in_chunks
from randset.geometry.workspaces import with_room
from randset.kernels import status
from randset.kernels.convex import halfspaces as kernels
from randset.kernels.convex.ascent import Program, allocate_program
from randset.kernels.convex.halfspaces import Interiors, Systems
from randset.kernels.hulls.batch import WIDE_ROUTE
from randset.kernels.hulls.planes import fit_planes
from randset.kernels.hulls.transpose import transpose_facets
from randset.kernels.slack import allocate_box
from randset.tolerances import THICKNESS
from randset.types import Floats, Ints

# From this dimension on, facets are read off the polar, so that no row is ever split in two.
_HIGH = 3


class Corners(NamedTuple):
    """The vertices of each system whose status is `DONE`. Each is a facet of the polar."""

    statuses: Ints
    vertices: Floats
    offsets: Ints
    polar: Batch
    facet_rows: Ints  # the row that each vertex of the polar stands for

    @property
    def doubtful(self) -> Ints:
        unsettled = self.statuses.nonzero()[0]
        return (
            unsettled[self.statuses[unsettled] == status.UNCLEAR] if len(unsettled) else unsettled
        )


def subsystems(systems: Systems, chosen: Ints) -> Systems:
    rows, offsets, *frames = systems
    return Systems(*gather(rows, offsets, chosen), *(each[chosen] for each in frames))


def find_corners(systems: Systems, bounded: bool) -> Corners:
    """Moves each centre into its set. See `find_poles` for `bounded`."""
    (count, p), rows, row_offsets = systems.centres.shape, len(systems.rows), systems.offsets
    verdicts, errors = np.empty(count, kernels.VERDICT), np.empty((count, p))
    equalities, tight = np.empty((count, p), np.int64), np.zeros(rows, np.bool_)
    found, given = cast(Interiors, (verdicts, equalities, tight, errors)), cast(Systems, systems[:])
    sizes = rows if count == 1 else counts_of(row_offsets)

    def workspace(start: int, stop: int) -> Program:
        return with_room(allocate_program, longest(row_offsets[start : stop + 1]), p)

    def find_poles(start: int, stop: int) -> tuple[Floats, Ints]:
        room = row_offsets.item(stop) - row_offsets.item(start)
        poles, sources = np.empty((room, p)), np.empty(room, np.int64)
        work = workspace(start, stop)
        used = kernels.find_poles(work, given, found, start, stop, bounded, poles, sources)
        return poles[:used], sources[:used]

    poles, sources = join_each(in_chunks(find_poles, count, 100.0 * p * sizes))
    ends, offsets = offsets_of(verdicts["poles"]), np.empty(count + 1, np.int64)
    polar = _polar(poles, ends, errors, verdicts)
    sets, (planes, plane_offsets) = as_sets(polar), polar.rows
    kernels.count_corners(verdicts, polar.dims, plane_offsets, offsets, p)
    vertices, facet_rows = np.zeros((offsets[-1], p)), np.empty(len(polar.vertices), np.int64)

    def read_vertices(start: int, stop: int) -> None:
        arrays = poles, ends, sources, sets, planes, vertices, offsets, facet_rows
        kernels.read_vertices(workspace(start, stop), given, found, start, stop, *arrays)

    counts = len(vertices) if count == 1 else counts_of(offsets)
    in_chunks(read_vertices, count, p * counts * (50.0 + sizes))
    return Corners(verdicts["status"], vertices, offsets, polar, facet_rows)


def _polar(poles: Floats, ends: Ints, errors: Floats, verdicts: Any) -> Batch:
    """The poles' hulls. The wide route merges no facets, so it would split a degenerate vertex.

    Where a coarse tolerance leads there, the one that the set would have at the origin is tried.
    """
    polar, routes = hulls_with_routes(poles, ends, errors)
    retried = polar.p >= _HIGH and len(routes.nonzero()[0])
    if retried and len(k := np.flatnonzero(routes == WIDE_ROUTE)):
        finer = np.minimum(errors[k], THICKNESS / 2 * verdicts["largest"][k, None] ** 2)
        again = hulls_in_floats(*gather(poles, ends, k), finer)
        settled = np.flatnonzero(again.dims == polar.dims[k])
        return polar.replace(k[settled], again.take(settled))
    return polar


def assemble(corners: Corners, rows: Floats, rounding: Floats) -> Batch:
    """The sets, whose facets take their normals from `rows`. Unsettled ones are left empty."""
    statuses, vertices, offsets, polar, facet_rows = corners
    if not len(statuses.nonzero()[0]):
        if polar.least_dim >= _HIGH:
            return _transpose(polar, vertices, offsets, rows, facet_rows, rounding)
        if polar.p < _HIGH:
            return derived_hulls(vertices, offsets, rounding)
    done, high, parts = statuses == status.DONE, polar.dims >= _HIGH, []
    if len(k := np.flatnonzero(done & ~high)):
        parts.append((k, derived_hulls(*gather(vertices, offsets, k), rounding[k])))
    if len(k := np.flatnonzero(done & high)):
        own, sources = gather(vertices, offsets, k), gather(facet_rows, polar.offsets, k)[0]
        parts.append((k, _transpose(polar.take(k), *own, rows, sources, rounding[k])))
    return merge(parts, len(done), polar.p)


def _transpose(
    polar: Batch, vertices: Floats, ends: Ints, rows: Floats, facet_rows: Ints, rounding: Floats
) -> Batch:
    p, source, offsets = polar.p, polar.facets, polar.offsets
    if polar.least_dim < p:
        offsets = offsets_of(polar.counts + 2 * (p - polar.dims))
    planes = np.empty((offsets[-1], p + 2))
    sizes, members = np.empty(len(planes), np.int32), np.empty(len(source.members), np.int32)
    transpose_facets(as_sets(polar), ends, rows, facet_rows, planes, sizes, members)
    facets = Facets(planes, offsets, sizes, members, source.member_offsets)
    sets = Batch(vertices, ends, polar.dims, facets, rounding)
    fit_planes(as_sets(sets), planes, rounding, allocate_box(p), np.empty((p + 1, p)))
    return sets
