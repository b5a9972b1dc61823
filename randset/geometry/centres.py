"""The Steiner point and the Chebyshev centre."""

import functools

import numpy as np

from randset.errors import PrecisionError
from randset.geometry.batch import Batch
from randset.geometry.extents import balls, extreme_vertices
from randset.geometry.measures import over_cones
from randset.geometry.threads import in_chunks
from randset.kernels.convex.halfspaces import allocate_program, deepest_points
from randset.kernels.faces.angles import steiner_points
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
    centres, radii = balls(batch)[:, : batch.p].copy(), np.zeros(len(batch))
    centres[batch.dims < 0] = radii[batch.dims < 0] = np.nan
    facets, counts = batch.facets, batch.facet_counts
    most = int(counts.max(initial=0))

    def solve(start: int, stop: int) -> None:
        failed = deepest_points(
            allocate_program(most, batch.p),
            facets.planes,
            facets.offsets[start:],
            counts[start:],
            centres[start:stop],
            radii[start:],
        )
        if failed >= 0:
            raise PrecisionError(f"rounding hides the Chebyshev centre of set {start + failed}")

    in_chunks(solve, len(batch), 100 * batch.p * most)
    return centres, radii
