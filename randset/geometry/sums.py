"""Minkowski sums, zonotopes, products and convex unions."""

import math

import numpy as np

from randset.errors import LimitError
from randset.geometry.affine import images, similar_copies
from randset.geometry.batch import Batch, concatenate
from randset.geometry.extents import bounds, sizes_and_magnitudes
from randset.geometry.hulls import NO_NOISE, hulls
from randset.geometry.ragged import gather, interleave, offsets_of, owners, window
from randset.kernels.hulls.direct import add_vertices
from randset.kernels.hulls.polygons import merge_edges
from randset.tolerances import MAX_FACETS, MAX_SUM_POINTS, ROUNDING
from randset.types import Floats

_GENERATORS_AT_ONCE = 4
_FAR = 100.0  # sizes from the origin
_BLOCK_POINTS = 2**19  # candidate points held at a time


def minkowski_sums(left: Batch, right: Batch, count: int) -> Batch:
    if left.p <= 2:
        return _sums(left, right, count, NO_NOISE)
    # Rounded sums of far vertices would crease the faces, so far sets are summed near the origin.
    (size, magnitude), (other_size, other_magnitude) = map(sizes_and_magnitudes, (left, right))
    size, magnitude = size + other_size, magnitude + other_magnitude
    solid = np.maximum(left.dims, right.dims) == left.p
    far = (magnitude > _FAR * size) & solid
    if not far.any():
        return _sums(left, right, count, NO_NOISE)
    noises, shifts, near = np.zeros(count), np.zeros((count, left.p)), []
    noises[far] = ROUNDING * magnitude[far] / size[far]
    for batch in left, right:
        corners = np.where(far[:, None], np.nan_to_num(bounds(batch)[0]), 0.0)
        vertices, offsets = gather(batch.vertices, batch.offsets, np.arange(count) % len(batch))
        near.append(Batch(vertices - corners[owners(offsets)], offsets, batch.dims, None))
        shifts += corners
    return similar_copies(_sums(near[0], near[1], count, noises), np.ones(1), shifts, count)


def _sums(left: Batch, right: Batch, count: int, noises: Floats) -> Batch:
    """Uses only the vertices of the two batches."""
    planar = left.p == 2
    sizes = left.counts + right.counts if planar else left.counts * right.counts
    if sizes.max(initial=0) > MAX_SUM_POINTS:
        raise LimitError(
            f"set {sizes.argmax()} would combine {sizes.max():,} pairs of vertices, "
            f"past the limit of {MAX_SUM_POINTS:,}"
        )
    pieces: list[Batch] = []
    ends, start = offsets_of(sizes), 0
    while start < count or not pieces:
        stop = min(int(np.searchsorted(ends, ends[start] + _BLOCK_POINTS)), count)
        points = np.empty((ends[stop] - ends[start], left.p))
        offsets = np.empty(stop - start + 1, np.int64)
        (merge_edges if planar else add_vertices)(
            left.vertices,
            window(left.offsets, start, stop),
            right.vertices,
            window(right.offsets, start, stop),
            points,
            offsets,
        )
        pieces.append(hulls(points[: offsets[-1]], offsets, noises[start:stop]))
        start = stop
    return concatenate(pieces) if len(pieces) > 1 else pieces[0]


def products(left: Batch, right: Batch, count: int) -> Batch:
    """The sum of the two sets, each laid in its own axes."""
    axes = np.eye(left.p + right.p)
    first, second = axes[None, :, : left.p], axes[None, :, left.p :]
    return minkowski_sums(images(left, first, len(left)), images(right, second, len(right)), count)


def convex_unions(left: Batch, right: Batch, count: int) -> Batch:
    return hulls(*interleave(left.vertices, left.offsets, right.vertices, right.offsets, count))


def zonotopes(generators: Floats) -> Batch:
    """The sums of the segments from -g to g, for generators of shape (K, g, p)."""
    count, steps, p = generators.shape
    independent = min(steps, p)
    vertices = 2 * sum(math.comb(steps - 1, i) for i in range(independent))
    if 2 * math.comb(steps, p - 1) > MAX_FACETS and vertices > MAX_SUM_POINTS:
        raise LimitError(
            f"a zonotope of {steps} generators in {p} dimensions can have more than "
            f"the limit of {MAX_FACETS:,} facets"
        )
    sets = hulls(np.zeros((count, p)), np.arange(count + 1))
    for first in range(0, steps, _GENERATORS_AT_ONCE):
        points = np.zeros((count, 1, p))
        for step in range(first, min(first + _GENERATORS_AT_ONCE, steps)):
            generator = generators[:, step, None]
            points = np.concatenate([points - generator, points + generator], axis=1)
        block = hulls(points.reshape(-1, p), points.shape[1] * np.arange(count + 1))
        sets = minkowski_sums(sets, block, count) if first else block
    return sets
