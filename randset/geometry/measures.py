"""Measures, moments, triangulations and uniform points."""

import math
from typing import Any

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.intervals import lengths_and_middles
from randset.geometry.lattices import FIRST_ROOM, Kernel, lattice_runner, mean_incidences
from randset.geometry.ragged import check_size, offsets_of
from randset.geometry.threads import in_chunks
from randset.geometry.workspaces import kept
from randset.kernels.faces import cones
from randset.kernels.hulls.polygons import measure_polygons
from randset.tolerances import MAX_SCRATCH_BYTES
from randset.types import Floats, Ints, Seed

_FEW_DIMENSIONS = 8  # In so few, most faces have few vertices.


def _allocate(room: int, batch: Batch) -> cones.Cones:
    if room == FIRST_ROOM and batch.p <= _FEW_DIMENSIONS:
        return kept(cones.allocate_cones, room, batch.p)
    work = cones.allocate_cones(room, batch.p)
    if batch.p <= _FEW_DIMENSIONS:
        return work
    # The faces of a cube have, on average, about the square root of its number of vertices.
    pool = work.lattice.pool
    size = max(len(pool), 2 * room * math.isqrt(batch.counts.max(initial=0)))
    longer = np.empty(min(size, MAX_SCRATCH_BYTES // pool.itemsize), pool.dtype)
    return work._replace(lattice=work.lattice._replace(pool=longer))


def over_cones(kernel: Kernel, batch: Batch, *arguments: Any) -> None:
    task = lattice_runner(kernel, batch, _allocate, arguments)
    in_chunks(task, len(batch.dims), 10 * batch.p * mean_incidences(batch))


def measures_and_centroids(batch: Batch) -> tuple[Floats, Floats]:
    if batch.p == 1:
        return lengths_and_middles(batch)
    count = len(batch.dims)
    measures, centroids = np.empty(count), np.empty((count, batch.p))

    def polygons(start: int, stop: int) -> None:
        measure_polygons(batch.hulls, start, stop, measures, centroids)

    if batch.p == 2:
        in_chunks(polygons, count, 10 * batch.mean_count)
    else:
        over_cones(cones.measure_sets, batch, measures, centroids)
    return measures, centroids


def boundary_measures(batch: Batch) -> Floats:
    measures = np.zeros(len(batch))
    over_cones(cones.measure_boundaries, batch, measures)
    return measures


def covariances(batch: Batch) -> Floats:
    matrices = np.full((len(batch), batch.p, batch.p), np.nan)
    over_cones(cones.covariances, batch, matrices)
    return matrices


def triangulate(batch: Batch) -> tuple[Ints, Ints]:
    """Simplices that tile each set, as rows of p + 1 places in its vertices, and their offsets."""
    counts = np.zeros(len(batch), np.int64)
    over_cones(cones.triangulate_sets, batch, counts, np.empty((0, 0), np.int64))
    offsets = offsets_of(counts)
    check_size(8.0 * offsets[-1] * (batch.p + 1) ** 2)
    simplices = np.empty((offsets[-1], batch.p + 1), np.int64)
    if len(simplices):
        over_cones(cones.triangulate_sets, batch, offsets, simplices)
    return simplices, offsets


def sample(batch: Batch, size: int, rng: Seed) -> Floats:
    """Uniform points, of shape (K, size, p). Each chunk has a stream of its own."""
    p = batch.p
    check_size(8.0 * len(batch) * size * (2 * p + 1))
    points = np.empty((len(batch), size, p))
    entropy = np.random.default_rng(rng).integers(2**63, size=2).tolist()
    run = lattice_runner(cones.sample_sets, batch, _allocate)

    def draw(start: int, stop: int) -> None:
        stream = np.random.Generator(np.random.SFC64([*entropy, start]))
        uniforms = stream.random((stop - start, size, p + 1))
        run(start, stop, start, uniforms, points[start:stop])

    in_chunks(draw, len(batch), 10 * p * (mean_incidences(batch) + 2 * size))
    return points
