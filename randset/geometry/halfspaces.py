"""Sets given by halfspaces: systems, intersections and Minkowski differences."""

from typing import Any

import numpy as np

from randset.errors import PrecisionError, UnboundedError
from randset.geometry.batch import Batch
from randset.geometry.extents import balls, sizes_and_magnitudes, slacks
from randset.geometry.hulls import hulls, hulls_with_routes
from randset.geometry.inclusion import includes
from randset.geometry.lattices import as_sets
from randset.geometry.proximity import meet
from randset.geometry.ragged import counts_of, gather, interleave, join, offsets_of, owners
from randset.geometry.threads import in_chunks
from randset.kernels import status
from randset.kernels.convex import halfspaces as kernels
from randset.kernels.convex.support import paired_supports
from randset.tolerances import ROUNDING, THICKNESS
from randset.types import Floats, Ints

# A set must be this many tolerances deep for the hull of its poles to be clearly solid.
_DEPTH = 16.0


def empties(count: int, p: int) -> Batch:
    return hulls(np.empty((0, p)), np.zeros(count + 1, np.int64))


def from_halfspaces(rows: Floats, offsets: Ints) -> Batch:
    """The sets ``row[:-1] · x <= row[-1]``, one for each run of rows."""
    count, p, owner = len(offsets) - 1, rows.shape[1] - 1, owners(offsets)
    largest = np.abs(rows[:, :p]).max(axis=1, initial=0.0)
    with np.errstate(over="ignore"):
        rows = np.ldexp(rows, -np.frexp(largest)[1][:, None])  # exact
    impossible = np.zeros(count, np.bool_)
    impossible[owner[(rows[:, p] == -np.inf) | ((largest == 0) & (rows[:, p] < 0))]] = True
    binding = (largest > 0) & np.isfinite(rows[:, p])
    rows, owner = rows[binding], owner[binding]
    offsets = offsets_of(np.bincount(owner, minlength=count))

    # A depth is negligible relative to the set's size, which is not known yet. Start from the
    # largest offset, and try again wherever the set proves too small for what was neglected.
    flat = np.zeros(count)
    np.maximum.at(flat, owner, _DEPTH * THICKNESS * np.abs(rows[:, p]))
    result, pending = empties(count, p), np.flatnonzero(~impossible)
    while len(pending):
        systems = _systems(flat[pending], flat[pending], 4 * THICKNESS)
        sets = _solve(*gather(rows, offsets, pending), systems, np.zeros((len(pending), p)))
        again = systems["forgiven"] > _DEPTH * slacks(sets)
        _check(systems[~again], pending[~again], count)
        result = result.replace(pending, sets)
        pending = pending[again]
        flat[pending] = systems["forgiven"][again] / 2
    return result


def intersections(left: Batch, right: Batch, count: int) -> Batch:
    result = empties(count, left.p)
    left_inside = includes(right, left, count)
    right_inside = includes(left, right, count) & ~left_inside
    for batch, inside in ((left, left_inside), (right, right_inside)):
        result = result.replace(np.flatnonzero(inside), batch.pick(np.flatnonzero(inside)))
    crossing = np.flatnonzero(meet(left, right, count) & ~left_inside & ~right_inside)
    if not len(crossing):
        return result

    one, other = left.pick(crossing), right.pick(crossing)
    (size, magnitude), (other_size, other_magnitude) = map(sizes_and_magnitudes, (one, other))
    smaller = np.minimum(size, other_size)
    flat = _DEPTH * THICKNESS * smaller + ROUNDING * np.maximum(magnitude, other_magnitude)
    systems = _systems(flat, np.inf, _tilt(smaller, flat))
    rows = interleave(*one.facets[:2], *other.facets[:2], len(crossing))
    starts = np.where((size <= other_size)[:, None], balls(one), balls(other))[:, : left.p]
    sets = _solve(*rows, systems, starts.copy())
    _check(systems, crossing, count)
    return result.replace(crossing, sets)


def differences(left: Batch, right: Batch, count: int) -> Batch:
    """The shifts that keep each right set inside the left one."""
    if (right.dims < 0).any():
        raise UnboundedError(
            f"set {np.argmin(right.dims)} of other is empty, so every shift of it fits"
        )
    p, chosen = left.p, np.flatnonzero(np.broadcast_to(left.dims >= 0, count))
    outer, inner = left.pick(chosen), right.pick(chosen)
    rows, offsets = outer.facets.planes.copy(), outer.facets.offsets
    reach = np.empty(len(rows))
    paired_supports(rows, offsets, inner.vertices, inner.offsets, reach)
    rows[:, p] -= reach
    slack = slacks(outer) + slacks(inner)
    flat = _DEPTH / 2 * THICKNESS * sizes_and_magnitudes(outer)[0] + slack
    systems = _systems(flat, slack, 4 * THICKNESS)
    sets = _solve(rows, offsets, systems, (balls(outer) - balls(inner))[:, :p].copy())
    _check(systems, chosen, count)
    return empties(count, p).replace(chosen, sets)


def _tilt(size: Floats, flat: Floats) -> Floats:
    """The angle under which a row stays within rounding of a plane, across a set of this size."""
    return np.minimum(flat / np.maximum(size, np.finfo(float).tiny), 0.1)


def _systems(flat: Floats, empty: Floats | float, parallel: Floats | float) -> Any:
    systems = np.zeros(len(flat), kernels.SYSTEM)
    systems["flat"], systems["empty"], systems["parallel"] = flat, empty, parallel
    return systems


def _solve(rows: Floats, offsets: Ints, systems: Any, inner: Floats) -> Batch:
    """Leaves each system's status in `systems`. Those with no vertices come back empty."""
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
    polar, _ = hulls_with_routes(poles, offsets_of(systems["poles"]))
    planes, counts = polar.facets.planes, np.empty(count, np.int64)
    vertices = np.empty((len(planes) + count, p))
    kernels.read_vertices(
        kernels.allocate_program(most, p),
        rows,
        systems,
        inner,
        equalities,
        poles,
        sources,
        as_sets(polar),
        planes,
        vertices,
        counts,
    )
    return hulls(vertices[: counts.sum()], offsets_of(counts))


def _check(systems: Any, indices: Ints, count: int) -> None:
    for outcome, error, message in (
        (status.UNBOUNDED, UnboundedError, "the halfspaces{} describe an unbounded set"),
        (status.UNCLEAR, PrecisionError, "rounding hides whether the halfspaces{} meet"),
    ):
        for index in indices[systems["status"] == outcome][:1]:
            raise error(message.format(f" of set {index}" if count > 1 else ""))
