"""Solves systems of halfspaces for their vertices in floats, through the hull of their poles."""

from typing import NamedTuple

import numpy as np

from randset.caching import with_room
from randset.geometry.batch import Batch, Facets
from randset.geometry.hulls import derived_hulls, hulls_in_floats, hulls_with_routes, merge
from randset.geometry.lattices import as_sets
from randset.geometry.ragged import counts_of, gather, join, longest, offsets_of
from randset.geometry.threads import in_chunks
from randset.kernels import status
from randset.kernels.convex import halfspaces as kernels
from randset.kernels.convex.ascent import Program, allocate_program
from randset.kernels.convex.halfspaces import Systems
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
        return np.equal(self.statuses, status.UNCLEAR).nonzero()[0]


def subsystems(systems: Systems, chosen: Ints) -> Systems:
    rows, offsets, *frames = systems
    return Systems(*gather(rows, offsets, chosen), *(each[chosen] for each in frames))


def find_corners(systems: Systems, bounded: bool) -> Corners:
    """Moves each centre into its set. See `find_poles` for `bounded`."""
    (count, p), sizes = systems.centres.shape, counts_of(systems.offsets)
    found = kernels.Interiors(
        np.empty(count, kernels.VERDICT),
        np.empty((count, p), np.int64),
        np.zeros(len(systems.rows), np.bool_),
        np.empty((count, p)),
    )
    verdicts = found.verdicts

    def workspace(start: int, stop: int) -> Program:
        return with_room(allocate_program, longest(systems.offsets[start : stop + 1]), p)

    def find_poles(start: int, stop: int) -> tuple[Floats, Ints]:
        room = systems.offsets[stop] - systems.offsets[start]
        poles, sources = np.empty((room, p)), np.empty(room, np.int64)
        work = workspace(start, stop)
        used = kernels.find_poles(work, systems, found, start, stop, bounded, poles, sources)
        return poles[:used], sources[:used]

    poles, sources = map(join, zip(*in_chunks(find_poles, count, 100.0 * p * sizes), strict=True))
    ends = offsets_of(verdicts["poles"])
    polar = _polar(poles, ends, found.errors, verdicts["largest"])
    counts = np.where(verdicts["dim"] > 0, polar.facet_counts, 1)
    offsets, sets = offsets_of(counts), as_sets(polar)
    vertices, facet_rows = np.zeros((offsets[-1], p)), np.empty(len(polar.vertices), np.int64)

    def read_vertices(start: int, stop: int) -> None:
        work = workspace(start, stop)
        given = poles, ends, sources, sets, polar.facets.planes
        kernels.read_vertices(
            work, systems, found, start, stop, *given, vertices, offsets, facet_rows
        )

    in_chunks(read_vertices, count, p * counts * (50.0 + sizes))
    return Corners(verdicts["status"].copy(), vertices, offsets, polar, facet_rows)


def _polar(poles: Floats, ends: Ints, errors: Floats, largest: Floats) -> Batch:
    """The poles' hulls. The wide route merges no facets, so it would split a degenerate vertex.

    Where a coarse tolerance leads there, the one that the set would have at the origin is tried.
    """
    polar, routes = hulls_with_routes(poles, ends, errors)
    if polar.p >= _HIGH and len(k := (routes == WIDE_ROUTE).nonzero()[0]):
        finer = np.minimum(errors[k], THICKNESS / 2 * largest[k, None] ** 2)
        again = hulls_in_floats(*gather(poles, ends, k), finer)
        settled = np.flatnonzero(again.dims == polar.dims[k])
        return polar.replace(k[settled], again.take(settled))
    return polar


def assemble(corners: Corners, rows: Floats, rounding: Floats) -> Batch:
    """The sets, whose facets take their normals from `rows`. Unsettled ones are left empty."""
    done, high = corners.statuses == status.DONE, corners.polar.dims >= _HIGH
    parts = []
    if len(low := (done & ~high).nonzero()[0]):
        points, ends = corners.vertices, corners.offsets
        if len(low) < len(done):
            points, ends = gather(points, ends, low)
        parts.append((low, derived_hulls(points, ends, rounding[low])))
    if len(chosen := (done & high).nonzero()[0]):
        parts.append((chosen, _transpose(corners, chosen, rows, rounding[chosen])))
    return merge(parts, len(done), corners.polar.p)


def _transpose(corners: Corners, chosen: Ints, rows: Floats, rounding: Floats) -> Batch:
    _, vertices, ends, polar, facet_rows = corners
    if len(chosen) < len(polar):
        vertices, ends = gather(vertices, ends, chosen)
        facet_rows, polar = gather(facet_rows, polar.offsets, chosen)[0], polar.take(chosen)
    p, source = polar.p, polar.facets
    offsets = offsets_of(polar.counts + 2 * (p - polar.dims))
    planes, sizes = np.empty((offsets[-1], p + 2)), np.empty(offsets[-1], np.int32)
    facets = Facets(planes, offsets, sizes, np.empty_like(source.members), source.member_offsets)
    transpose_facets(as_sets(polar), ends, sizes, facets.members)
    planes[sizes > 0] = rows.take(facet_rows, axis=0)
    sets = Batch(vertices, ends, polar.dims, facets, rounding)
    fit_planes(as_sets(sets), planes, rounding, allocate_box(p), np.empty((p + 1, p)))
    return sets
