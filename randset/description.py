"""A first look at a batch of sets."""

from dataclasses import dataclass

import numpy as np

import randset as rs
from randset.polytope import Polytope, PolytopeArray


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
        ``measure`` and ``diameter``, leaving out empty sets.
    """

    n_sets: int
    ambient_dim: int
    dims: dict[int, int]
    lower: list[float] | None
    upper: list[float] | None
    statistics: dict[str, dict[str, float]]


QUANTITIES = ("n_vertices", "n_facets", "volume", "measure", "diameter")
_STATISTICS = ("min", "median", "mean", "max")


def describe(sets: Polytope | PolytopeArray) -> Description:
    """Summarise the dimensions, extent and sizes of a batch of sets."""
    batch = rs.as_array(sets)
    values, counts = np.unique(batch.dim, return_counts=True)
    dims = dict(zip(values.tolist(), counts.tolist(), strict=True))
    filled = ~batch.is_empty
    if not filled.any():
        return Description(len(batch), batch.ambient_dim, dims, None, None, {})
    vertices, _ = batch.to_ragged()
    statistics = {}
    for quantity in QUANTITIES:
        column = getattr(batch, quantity)[filled]
        statistics[quantity] = {name: getattr(np, name)(column).item() for name in _STATISTICS}
    lower, upper = vertices.min(axis=0).tolist(), vertices.max(axis=0).tolist()
    return Description(len(batch), batch.ambient_dim, dims, lower, upper, statistics)
