"""Minkowski sums whose facets come from the summands' faces, with no hull of all the pairs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.hulls import hulls_in_floats
from randset.geometry.lattices import as_pair, as_sets
from randset.geometry.output import build_sets
from randset.geometry.ragged import check_size
from randset.kernels.sums.batch import embed_pairs, sum_by_embedding, sum_by_overlay
from randset.kernels.sums.faces import allocate
from randset.types import Floats


def sums_from_faces(left: Batch, right: Batch, count: int, rounding: Floats | None) -> Batch:
    """A sum that is flat or in doubt is left with no rows, and with dimension 0."""
    (both, planes), p = as_pair(left, right), left.p
    kernel: Callable[..., int]
    inputs: tuple[Any, ...]
    if p <= 4:
        kernel, inputs = sum_by_overlay, (both, planes)
        facets = (p - 1) * (_mean_rows(left) + _mean_rows(right))
    else:
        hulls = _embeddings(left, right, count, rounding)
        kernel, inputs = sum_by_embedding, (both, as_sets(hulls), hulls.facets.planes)
        facets = _mean_rows(hulls)
    cost = facets * (150 + left.mean_count + right.mean_count)
    return build_sets(kernel, allocate, inputs, (count, p), rounding, cost)


def _mean_rows(batch: Batch) -> float:
    return len(batch.facets.planes) / max(len(batch), 1)


def _embeddings(left: Batch, right: Batch, count: int, rounding: Floats | None) -> Batch:
    rows = int((left.counts + right.counts).sum())
    check_size(8.0 * rows * (left.p + 1))
    points, offsets = np.empty((rows, left.p + 1)), np.empty(count + 1, np.int64)
    embed_pairs(as_pair(left, right)[0], points, offsets)
    if rounding is not None:
        rounding = np.column_stack([rounding, np.zeros(count)])
    return hulls_in_floats(points[: offsets[-1]], offsets, rounding)
