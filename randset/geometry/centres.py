"""The Steiner point and the Chebyshev centre."""

import functools

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.extents import balls, extreme_vertices
from randset.geometry.measures import over_cones
from randset.geometry.ragged import longest
from randset.geometry.rational import deepest
from randset.geometry.threads import in_chunks
from randset.geometry.workspaces import with_room
from randset.kernels.convex.ascent import allocate_program, inscribe_balls
from randset.kernels.faces.angles import steiner_points
from randset.tolerances import MAX_COORDINATE
from randset.types import Floats

_GROUPS, _GROUP_SIZE = 16, 256


@functools.cache
def _directions(p: int) -> Floats:
    """Random orthonormal frames and their opposites, one direction to a column."""
    frames = _GROUPS * (_GROUP_SIZE // (2 * p))
    axes = np.linalg.qr(np.random.default_rng(p).normal(size=(frames, p, p)))[0]
    return np.concatenate([axes, -axes], axis=1).reshape(-1, p).T.copy()


def steiner(batch: Batch) -> tuple[Floats, Floats]:
    """Steiner points and their standard errors, which are zero up to three dimensions."""
    points, errors = np.full((len(batch), batch.p), np.nan), np.zeros(len(batch))
    if (batch.dims <= 3).any():
        over_cones(steiner_points, batch, points)
    high = np.flatnonzero(batch.dims > 3)
    if len(high):
        solids, columns = batch.take(high), _directions(batch.p)

        def average(start: int, stop: int) -> None:
            rows = extreme_vertices(solids, columns, start, stop)
            first = solids.vertices[solids.offsets[start:stop], None]
            extremes = solids.vertices.take(rows, axis=0) - first
            groups = extremes.reshape(stop - start, _GROUPS, -1, batch.p)
            means = np.einsum("kgip->kgp", groups) / groups.shape[2]
            points[high[start:stop]] = first[:, 0] + means.mean(axis=1)
            errors[high[start:stop]] = np.sqrt(means.var(axis=1, ddof=1).sum(axis=1) / _GROUPS)

        in_chunks(average, len(high), columns.size * solids.mean_count / 4)
    return points, errors


def chebyshev(batch: Batch) -> tuple[Floats, Floats]:
    """The centre and radius of a largest ball inside each set, within the set's affine hull."""
    p, centres, radii = batch.p, balls(batch)[:, : batch.p].copy(), np.zeros(len(batch))
    centres[batch.dims < 0] = radii[batch.dims < 0] = np.nan
    (planes, ends), counts, settled = batch.rows, batch.facet_counts, np.ones(len(batch), np.bool_)

    def solve(start: int, stop: int) -> None:
        work = with_room(allocate_program, longest(ends[start : stop + 1]), p)
        sets = batch.vertices, batch.offsets[start:], planes, ends[start:], counts[start:]
        inscribe_balls(work, *sets, centres[start:stop], radii[start:], settled[start:])

    in_chunks(solve, len(batch), 100.0 * p * counts.astype(np.float64))
    for k in np.flatnonzero(~settled).tolist():
        rows = planes[ends[k] : ends[k + 1]]
        found = deepest(
            rows[:, :p], np.arange(len(rows)) < counts[k], rows[:, p], 2 * MAX_COORDINATE
        )
        if found and found[1] > 0:
            centres[k], radii[k] = found
        else:  # Rounding has left the set no room.
            centres[k], radii[k] = balls(batch.run(k, k + 1))[0, :p], 0.0
    return centres, radii
