"""Comparisons between sets that are not methods: Hausdorff distance, and all pairs at once."""

from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from randset.convex import ConvexSet, checked_set
from randset.forms import algebra, all_pairs, gauges, given
from randset.forms.hausdorff import hausdorff_distances
from randset.forms.mixed import Stored, pieces
from randset.geometry.arguments import as_floats, as_points, paired_count
from randset.types import Bools, Floats

Summands: TypeAlias = ConvexSet | Sequence[ConvexSet | Floats]


def hausdorff(P: ConvexSet, Q: ConvexSet) -> float | Floats:
    """The furthest that a point of either set is from the other, element by element.

    It is 0 between two empty sets, and inf between an empty set and any other.

    Examples
    --------
    >>> import randset as rs
    >>> rs.hausdorff(rs.box([0, 0], [1, 1]), rs.box([0, 0], [4, 5]))
    5.0
    """
    p = checked_set(P, "P").ambient_dim
    return cast("float | Floats", P._compare(hausdorff_distances, checked_set(Q, "Q", p)))


def inside_pairs(summands: Summands, tests: ConvexSet) -> Bools:
    """Whether set k lies in test j, of shape (K, m).

    A list of arrays stands for their Minkowski sum, element by element, which is never built:
    support functions add. In the list, points of shape (K, n, p) stand for their hulls.

    Examples
    --------
    >>> import randset as rs
    >>> rs.inside_pairs(rs.box_family([0, 0], [1, 3]), rs.box_family([0, 0], [2, 4]))
    array([[ True,  True],
           [False,  True]])
    """
    sets = _sum_of(summands)
    return all_pairs.inside_pairs(sets, checked_set(tests, "tests", sets.p)._settled)


def meeting_pairs(sets: ConvexSet, tests: ConvexSet) -> Bools:
    """Whether set k meets test j, of shape (K, m).

    Examples
    --------
    >>> import randset as rs
    >>> rs.meeting_pairs(rs.box_family([0, 0], [1, 3]), rs.box([[1, 1], [2, 2]], [5, 5]))
    array([[ True, False],
           [ True,  True]])
    """
    own = checked_set(sets, "sets")._settled
    return all_pairs.meeting_pairs(own, checked_set(tests, "tests", own.p)._settled)


def gauge(summands: Summands, test: ConvexSet, center: ArrayLike) -> Floats:
    """The least s ≥ 0 with set k inside ``center + s * (test - center)``, of shape (K,).

    It is inf where no copy holds the set. `summands` is as for `inside_pairs`.

    Examples
    --------
    >>> import randset as rs
    >>> rs.gauge(rs.box([0, 0], [[1, 2], [3, 1]]), rs.box([-1, -1], [1, 1]), [0, 0]).round(6)
    array([2., 3.])
    """
    sets = _sum_of(summands)
    body = checked_set(test, "test", sets.p)._settled
    centres, _ = as_points(center, body.p, "center")
    if len(body) != 1 or len(centres) != 1 or not test.contains(centres[0]):
        raise ValueError("test must be one set, and center one point of it")
    return gauges.gauges(sets, pieces(body)[0][1], centres[0])


def _term(summand: ConvexSet | Floats) -> Stored:
    if not isinstance(summand, np.ndarray):
        return checked_set(summand, "sets")._given
    points = as_floats(summand, "points")
    if points.ndim != 3:
        raise ValueError(f"points has shape {points.shape}: expected (K, n, p)")
    return given.stacked_clouds(points)


def _sum_of(summands: Summands) -> Stored:
    terms = [_term(x) for x in (summands if isinstance(summands, Sequence) else [summands])]
    if not terms:
        raise ValueError("summands is empty")
    if len({term.p for term in terms}) > 1:
        raise ValueError("mismatched dimensions among the summands")
    return reduce(
        lambda a, b: algebra.unbuilt_sum(a, b, paired_count(len(a), len(b), "a summand")), terms
    )
