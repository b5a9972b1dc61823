"""A first look at a batch of sets."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import randset as rs
from randset.convex import ConvexSet, ConvexSetArray
from randset.errors import LimitError
from randset.forms.faces.routes import faces_of
from randset.forms.mixed import pieces
from randset.forms.points import Points


@dataclass(frozen=True)
class Description:
    """A summary of K sets, in plain Python values.

    Attributes
    ----------
    n_sets, ambient_dim : int
    dims : dict of int to int
        How many sets have each affine dimension; -1 counts the empty ones.
    lower, upper : list of float or None
        The corners of the box that holds every set, unless all are empty.
    statistics : dict
        The min, median, mean and max of the sets' ``n_vertices``, ``n_facets``, ``volume``,
        ``measure`` and ``diameter``, leaving out empty sets. A quantity is absent if it would take
        a long search for faces.

    Examples
    --------
    >>> import randset as rs
    >>> summary = rs.describe(rs.box_family([0, 0], [1, 2]))
    >>> summary.lower, summary.upper
    ([-2.0, -2.0], [2.0, 2.0])
    """

    n_sets: int
    ambient_dim: int
    dims: dict[int, int]
    lower: list[float] | None
    upper: list[float] | None
    statistics: dict[str, dict[str, float]]


QUANTITIES = ("n_vertices", "n_facets", "volume", "measure", "diameter")
_STATISTICS = ("min", "median", "mean", "max")


def quantities(sets: ConvexSetArray) -> dict[str, NDArray[Any]]:
    """Those of `QUANTITIES` that the sets have, and that take no long search for faces."""
    wanted: Iterable[str] = QUANTITIES
    if not (sets._faces.are_quick or _is_one_with_facets(sets)):
        are_hulls = all(
            isinstance(form, Points) or faces_of(form).are_quick
            for _, form in pieces(sets._settled)
        )
        wanted = ("n_vertices", "diameter") if are_hulls else ()
    found = {}
    for name in wanted:
        with suppress(AttributeError, LimitError):
            found[name] = getattr(sets, name)
    return found


def _is_one_with_facets(sets: ConvexSetArray) -> bool:
    """A single set, such as one of cdd's files holds, is worth one search."""
    if len(sets) == 1 and sets._settled.is_polytope:
        with suppress(LimitError):
            return bool(sets._faces.facet_counts()[0] >= 0)
    return False


def describe(sets: ConvexSet) -> Description:
    """Summarise the dimensions, extent and sizes of a batch of sets.

    Examples
    --------
    >>> import randset as rs
    >>> summary = rs.describe(rs.hull([[[0, 0], [1, 1]], [[0, 0], [0, 0]]]))
    >>> summary.n_sets, summary.ambient_dim, summary.dims
    (2, 2, {0: 1, 1: 1})
    """
    batch = rs.as_array(sets)
    values, counts = np.unique(batch.dim, return_counts=True)
    dims = dict(zip(values.tolist(), counts.tolist(), strict=True))
    filled = ~batch.is_empty
    if not filled.any():
        return Description(len(batch), batch.ambient_dim, dims, None, None, {})
    statistics = {}
    for quantity, values in quantities(batch).items():
        column = values[filled].astype(float) if values.dtype == object else values[filled]
        statistics[quantity] = {name: getattr(np, name)(column).item() for name in _STATISTICS}
    lower, upper = (corners[filled] for corners in batch.bounds)
    corners = lower.min(axis=0).tolist(), upper.max(axis=0).tolist()
    return Description(len(batch), batch.ambient_dim, dims, *corners, statistics)
