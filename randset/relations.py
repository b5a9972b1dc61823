"""Comparisons between sets that are not methods: Hausdorff distance, and all pairs at once."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from randset.attributes import unwrap
from randset.geometry import inclusion, meeting, proximity
from randset.geometry.arguments import as_floats, as_points, paired_count
from randset.geometry.batch import Batch
from randset.geometry.hulls import check_coordinates
from randset.polytope import Polytope, Sets, batch_of
from randset.types import Bools, Floats

Summands: TypeAlias = Sets | Sequence[Sets | Floats]


def hausdorff(P: Sets, Q: Sets) -> Any:
    """The furthest that a point of either set is from the other, element by element.

    It is 0 between two empty sets, and inf between an empty set and any other.
    """
    left = batch_of(P, "P")
    right = batch_of(Q, "Q", left.p)
    lengths = proximity.hausdorff(left, right, paired_count(len(left), len(right), "Q"))
    return unwrap(lengths, isinstance(P, Polytope) and isinstance(Q, Polytope))


def inside_pairs(summands: Summands, tests: Sets) -> Bools:
    """Whether set k lies in test j, of shape (K, m).

    A list of arrays stands for their Minkowski sum, element by element, which is never built:
    support functions add. In the list, points of shape (K, n, p) stand for their hulls.
    """
    batches, count = _summands(summands)
    return inclusion.inside_pairs(batches, batch_of(tests, "tests", batches[0].p), count)


def meeting_pairs(sets: Sets, tests: Sets) -> Bools:
    """Whether set k meets test j, of shape (K, m)."""
    batch = batch_of(sets, "sets")
    return meeting.meeting_pairs(batch, batch_of(tests, "tests", batch.p))


def gauge(summands: Summands, test: Polytope, center: ArrayLike) -> Floats:
    """The least s ≥ 0 with set k inside ``center + s * (test - center)``, of shape (K,).

    It is inf where no copy holds the set. `summands` is as for `inside_pairs`.
    """
    batches, count = _summands(summands)
    body = batch_of(test, "test", batches[0].p)
    centres, _ = as_points(center, body.p, "center")
    if len(body) != 1 or len(centres) != 1 or not test.contains(centres[0]):
        raise ValueError("test must be one set, and center one point of it")
    return inclusion.gauges(batches, body, centres[0], count)


def _clouds(values: Floats) -> Batch:
    """Points in place of vertices, which is all that a support function needs."""
    points = as_floats(values, "points")
    if points.ndim != 3:
        raise ValueError(f"points has shape {points.shape}: expected (K, n, p)")
    count, n, p = points.shape
    rows, offsets = points.reshape(count * n, p), n * np.arange(count + 1)
    check_coordinates(rows, offsets)
    return Batch(rows, offsets, np.full(count, p), None)


def _summands(summands: Summands) -> tuple[list[Batch], int]:
    terms = summands if isinstance(summands, Sequence) else [summands]
    if not terms:
        raise ValueError("summands is empty")
    batches = [
        _clouds(each) if isinstance(each, np.ndarray) else batch_of(each, "sets") for each in terms
    ]
    if len({batch.p for batch in batches}) > 1:
        raise ValueError("mismatched dimensions among the summands")
    return batches, reduce(
        lambda known, each: paired_count(known, len(each), "a summand"), batches, 1
    )
