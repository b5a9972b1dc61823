"""Minkowski sums, zonotopes, products and convex unions."""

import math
from functools import reduce

import numpy as np

from randset.errors import LimitError
from randset.geometry.affine import images, similar_copies
from randset.geometry.arguments import check_coordinates
from randset.geometry.batch import Batch, concatenate, rounding_of
from randset.geometry.coplanar import join_coplanar
from randset.geometry.extents import are_boxes, bounds
from randset.geometry.fans import sums_from_faces
from randset.geometry.hulls import boxes, derived_hulls, merge
from randset.geometry.ragged import (
    check_size,
    counts_of,
    gather,
    interleave,
    offsets_of,
    owners,
    window,
)
from randset.geometry.rings import add_polygons
from randset.kernels.convex.support import far_rounding
from randset.kernels.hulls.direct import add_vertices
from randset.tolerances import MAX_BUILT_DIMENSION, MAX_FACETS, MAX_SUM_POINTS
from randset.types import Bools, Floats, Ints

_GENERATORS_AT_ONCE = 4
_BLOCK_POINTS = 2**19  # candidate points held at a time


def minkowski_sums(left: Batch, right: Batch, count: int) -> Batch:
    """Two boxes add side by side, which keeps the near side of a huge one exact."""
    if left.p <= 2 or not len(k := (square := are_boxes(left, right, count)).nonzero()[0]):
        return _general_sums(left, right, count)
    rest = np.flatnonzero(~square)
    one, other = left.pick(k), right.pick(k)
    lower, upper = np.add(bounds(one), bounds(other))
    check_coordinates(np.vstack([lower, upper]), name="the result")
    far = np.empty_like(lower)
    far_rounding(one.hulls, other.hulls, far)
    parts = [(k, boxes(lower, upper, np.maximum(rounding_of(one) + rounding_of(other), far)))]
    if len(rest):
        parts.append((rest, _general_sums(left.pick(rest), right.pick(rest), len(rest))))
    return merge(parts, count, left.p)


def _general_sums(left: Batch, right: Batch, count: int) -> Batch:
    rounding, far = _inherited_rounding(left, right, count)
    _check_pairs(left, right)
    if left.p == 2:
        return add_polygons(left, right, count, rounding)
    if not 2 < left.p < MAX_BUILT_DIMENSION:
        return _by_vertices(left, right, count, rounding, far)
    sums = sums_from_faces(left, right, count, rounding)
    if sums.least_dim > 0:
        return sums
    k = np.flatnonzero(sums.dims == 0)
    if len(k) < count:
        left, right = (each if len(each) == 1 else each.take(k) for each in (left, right))
    rounding, far = None if rounding is None else rounding[k], None if far is None else far[k]
    return sums.replace(k, _by_vertices(left, right, len(k), rounding, far))


def _inherited_rounding(
    left: Batch, right: Batch, count: int
) -> tuple[Floats | None, Bools | None]:
    """The sums' rounding, and the axes along which they are far. None stands for zeros."""
    p, rounding = left.p, None
    if left.rounding is not None or right.rounding is not None:
        rounding = np.broadcast_to(rounding_of(left) + rounding_of(right), (count, p)).copy()
    if p <= 2 and (left.least_dim == p or right.least_dim == p):
        return rounding, None
    far = np.empty((count, p))
    if not far_rounding(left.hulls, right.hulls, far):
        return rounding, None
    if p <= 2:
        far *= (np.maximum(left.dims, right.dims) < p)[:, None]
    return np.maximum(far, 0.0 if rounding is None else rounding), far > 0


def _pair_counts(left: Batch, right: Batch) -> Ints:
    return left.counts + right.counts if left.p == 2 else left.counts * right.counts


def _check_pairs(left: Batch, right: Batch) -> None:
    if len(left.vertices) * len(right.vertices) <= _BLOCK_POINTS:
        return
    sizes = _pair_counts(left, right)
    if sizes.max(initial=0) > MAX_SUM_POINTS:
        raise LimitError(
            f"set {sizes.argmax()} would combine {sizes.max():,} pairs of vertices, "
            f"past the limit of {MAX_SUM_POINTS:,}"
        )
    check_size(8.0 * left.p * (np.maximum(left.counts, right.counts) * (sizes > 0)).sum())


def _by_vertices(
    left: Batch, right: Batch, count: int, rounding: Floats | None, far: Bools | None
) -> Batch:
    p = left.p
    if p <= 2 or far is None or not far.any():
        return _sums(left, right, count, rounding)
    # Rounded sums of far vertices would crease the faces, so far sets are summed near the origin.
    shifts, near = np.zeros((count, p)), []
    for batch in left, right:
        corners = np.where(far, np.nan_to_num(bounds(batch)[0]), 0.0)
        vertices, offsets = gather(batch.vertices, batch.offsets, np.arange(count) % len(batch))
        near.append(Batch(vertices - corners[owners(offsets)], offsets, offsets[1:], None))
        shifts += corners
    sums, moved = _sums(near[0], near[1], count, rounding), np.flatnonzero(far.any(axis=1))
    placed = similar_copies(
        sums if len(moved) == count else sums.take(moved), np.ones(1), shifts[moved], len(moved)
    )
    return sums.replace(moved, placed)


def _sums(left: Batch, right: Batch, count: int, rounding: Floats | None) -> Batch:
    """Uses only the vertices of the two batches."""
    sizes, shifted = _pair_counts(left, right), np.minimum(left.counts, right.counts) == 1
    pieces: list[Batch] = []
    ends, start, stored = offsets_of(sizes), 0, 0
    while start < count or not pieces:
        stop = min(int(ends.searchsorted(ends[start] + _BLOCK_POINTS)), count)
        points = np.empty((ends[stop] - ends[start], left.p))
        offsets = np.empty(stop - start + 1, np.int64)
        add_vertices(
            left.vertices,
            window(left.offsets, start, stop),
            right.vertices,
            window(right.offsets, start, stop),
            points,
            offsets,
        )
        given = None if rounding is None else rounding[start:stop]
        sums = derived_hulls(points[: offsets[-1]], offsets, given)
        pieces.append(_true_facets(sums, shifted[start:stop]))
        check_size(stored := stored + pieces[-1].nbytes)
        start = stop
    return concatenate(pieces) if len(pieces) > 1 else pieces[0]


def _true_facets(sums: Batch, shifted: Bools) -> Batch:
    """A sum's facets are all simplices only if its hull split them, or a summand is a point."""
    if sums.p <= 2:
        return sums
    simplicial = counts_of(sums.facets.member_offsets) == sums.dims * sums.facet_counts
    split = np.flatnonzero(simplicial & (sums.dims > 2) & ~shifted)
    if not len(split):
        return sums
    return sums.replace(split, concatenate([join_coplanar(sums.take(k)) for k in split[:, None]]))


def products(left: Batch, right: Batch, count: int) -> Batch:
    """The sum of the two sets, each laid in its own axes."""
    axes = np.eye(left.p + right.p)
    first, second = axes[None, :, : left.p], axes[None, :, left.p :]
    return minkowski_sums(images(left, first, len(left)), images(right, second, len(right)), count)


def convex_unions(left: Batch, right: Batch, count: int) -> Batch:
    points = interleave(left.vertices, left.offsets, right.vertices, right.offsets, count)
    if left.rounding is None and right.rounding is None:
        return derived_hulls(*points)
    return derived_hulls(*points, np.maximum(rounding_of(left), rounding_of(right)))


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
    blocks = -(-steps // _GENERATORS_AT_ONCE)
    if p <= 4:  # The overlay of fans takes only solid terms.
        blocks = min(blocks, steps // p)
    terms = map(_hull_of_signed_sums, np.array_split(generators, max(blocks, 1), axis=1))
    return reduce(lambda left, right: minkowski_sums(left, right, count), terms)


def _hull_of_signed_sums(generators: Floats) -> Batch:
    count, steps, p = generators.shape
    points = np.zeros((count, 1, p))
    for step in range(steps):
        generator = generators[:, step, None]
        points = np.concatenate([points - generator, points + generator], axis=1)
    return derived_hulls(points.reshape(-1, p), points.shape[1] * np.arange(count + 1))
