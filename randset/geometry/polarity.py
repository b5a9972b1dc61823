"""Solves systems of halfspaces for their vertices, through the hull of their poles."""

from typing import Any

import numpy as np

from randset.errors import PrecisionError, UnboundedError
from randset.geometry.batch import Batch, Facets
from randset.geometry.hulls import hulls, hulls_with_routes
from randset.geometry.lattices import as_sets
from randset.geometry.ragged import counts_of, gather, join, offsets_of, owners
from randset.geometry.threads import in_chunks
from randset.kernels import status
from randset.kernels.convex import halfspaces as kernels
from randset.kernels.hulls.batch import WIDE_ROUTE, Output
from randset.kernels.hulls.transpose import transpose_facets
from randset.tolerances import COPLANAR_THIN, ROUNDING
from randset.types import Floats, Ints

# From this dimension on, facets are read off the polar, so that no row is ever split in two.
_HIGH = 3


def make_systems(flat: Floats, empty: Floats | float, parallel: Floats | float) -> Any:
    systems = np.zeros(len(flat), kernels.SYSTEM)
    systems["flat"], systems["empty"], systems["parallel"] = flat, empty, parallel
    return systems


def solve(rows: Floats, offsets: Ints, systems: Any, inner: Floats) -> Batch:
    """Leaves each system's status in `systems`. Those with no vertices come back empty."""
    sets = _solve_once(rows, offsets, systems, inner)
    # The poles also fail to surround the origin when a set is too thin for its length. Flattening
    # it cures that, while a set that is really unbounded stays so, and in the end has no poles.
    doubtful = np.flatnonzero((systems["status"] == status.UNBOUNDED) & (systems["poles"] > 0))
    if len(doubtful):
        again = systems[doubtful]
        again["thin"] = 2 * again["depth"]
        sets = sets.replace(
            doubtful, solve(*gather(rows, offsets, doubtful), again, inner[doubtful])
        )
        systems[doubtful] = again
    return sets


def _solve_once(rows: Floats, offsets: Ints, systems: Any, inner: Floats) -> Batch:
    count, p = inner.shape
    equalities = np.empty((count, p), np.int64)
    most = int(counts_of(offsets).max(initial=0)) + p

    def find_poles(start: int, stop: int) -> tuple[Floats, Ints]:
        room = offsets[stop] - offsets[start]
        poles, sources = np.empty((room, p)), np.empty(room, np.int64)
        own = systems[start:stop], inner[start:], equalities[start:]
        work = kernels.allocate_program(most, p)
        kernels.find_poles(work, rows, offsets[start:], *own, poles, sources)
        used = systems["poles"][start:stop].sum()
        return poles[:used], sources[:used]

    poles, sources = map(join, zip(*in_chunks(find_poles, count, 100 * p * most), strict=True))
    high = (systems["dim"] >= _HIGH) & (systems["poles"] > 0)
    ends = offsets_of(systems["poles"])
    polar, routes = hulls_with_routes(poles, ends, _noises(poles, ends, systems, inner))

    planes, counts = polar.facets.planes, np.empty(count, np.int64)
    vertices = np.empty((len(planes) + count, p))
    given = rows, systems, inner, equalities, poles, sources, as_sets(polar), planes
    kernels.read_vertices(kernels.allocate_program(most, p), *given, vertices, counts)

    direct = high & (counts > 0) & (routes != WIDE_ROUTE)
    chosen, ends = np.flatnonzero(direct), offsets_of(counts)
    sets = hulls(gather(vertices, ends, np.flatnonzero(~direct))[0], offsets_of(counts * ~direct))
    if len(chosen):
        corners = gather(vertices, ends, chosen)
        sets = sets.replace(
            chosen, _transpose(polar.take(chosen), rows, equalities[chosen], *corners)
        )
    return sets


def _noises(poles: Floats, ends: Ints, systems: Any, inner: Floats) -> Floats:
    """What rounding in the rows' offsets does to the poles. As in hulls, thinness has a cap."""
    nearest = np.full(len(inner), np.inf)
    np.minimum.at(nearest, owners(ends), np.abs(poles).max(axis=1))
    noises, solid = np.zeros(len(inner)), systems["poles"] > 0
    rounding = ROUNDING * np.abs(inner[solid]).max(axis=1)
    across = rounding / systems["depth"][solid]
    noises[solid] = np.minimum(across, np.maximum(4 * rounding * nearest[solid], COPLANAR_THIN))
    return noises


def _transpose(polar: Batch, rows: Floats, equalities: Ints, vertices: Floats, ends: Ints) -> Batch:
    p, source = polar.p, polar.facets
    offsets = offsets_of(polar.counts + 2 * (p - polar.dims))
    planes, sizes = np.empty((offsets[-1], p + 2)), np.empty(offsets[-1], np.int32)
    out = Output(vertices, planes, sizes, np.empty_like(source.members), np.empty(0, np.int64))
    transpose_facets(as_sets(polar), rows, equalities, ends, out, np.empty((p, p)))
    facets = Facets(planes, offsets, sizes, out.members, source.member_offsets)
    return Batch(vertices, ends, polar.dims, facets)


def check(systems: Any, indices: Ints, count: int) -> None:
    for outcome, error, message in (
        (status.UNBOUNDED, UnboundedError, "the halfspaces{} describe an unbounded set"),
        (status.UNCLEAR, PrecisionError, "rounding hides whether the halfspaces{} meet"),
    ):
        for index in indices[systems["status"] == outcome][:1]:
            raise error(message.format(f" of set {index}" if count > 1 else ""))
