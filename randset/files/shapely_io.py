"""Planar sets to and from shapely, whole arrays at once."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np
import shapely
from numpy.typing import NDArray

import randset as rs
from randset.polytope import Polytope, PolytopeArray
from randset.types import Bools

Geometries = NDArray[np.object_]


def to_shapely(sets: Polytope | PolytopeArray) -> Any:
    """A Polygon, LineString or Point for each set, or an empty Polygon; an array for an array."""
    batch = rs.as_array(sets)
    if batch.ambient_dim != 2:
        raise ValueError(f"shapely needs sets in 2 dimensions, not {batch.ambient_dim}")
    vertices, offsets = batch.to_ragged()
    counts = np.diff(offsets)
    owner = np.repeat(np.arange(len(batch)), counts)
    geometries = np.full(len(batch), shapely.Polygon(), dtype=object)
    corners = np.minimum(counts, 3)
    builders: list[Any] = [shapely.points, shapely.linestrings, shapely.linearrings]
    for kind, build in enumerate(builders, start=1):
        rows = corners[owner] == kind
        if rows.any():
            build(vertices[rows], indices=owner[rows], out=geometries)
    geometries[corners == 3] = shapely.polygons(geometries[corners == 3])
    return geometries[0] if isinstance(sets, Polytope) else geometries


@overload
def from_shapely(geometry: shapely.Geometry, *, hull: bool = ...) -> Polytope: ...
@overload
def from_shapely(
    geometry: Sequence[shapely.Geometry] | Geometries, *, hull: bool = ...
) -> PolytopeArray: ...
def from_shapely(geometry: Any, *, hull: bool = False) -> Polytope | PolytopeArray:
    """Convert a planar geometry to a Polytope, or an array of them to a PolytopeArray.

    Parameters
    ----------
    geometry : shapely geometry, or a sequence of them
    hull : bool
        Take the convex hull of a geometry that is not convex, instead of refusing it.
    """
    single = isinstance(geometry, shapely.Geometry)
    geometries = np.atleast_1d(np.asarray(geometry, dtype=object))
    if geometries.ndim != 1:
        raise ValueError("geometry must be a shapely geometry or a flat sequence of them")

    def refuse(faulty: Bools, cause: str) -> None:
        if faulty.any():
            raise ValueError(
                f"{'the geometry' if single else f'geometry {faulty.argmax()}'} {cause}"
            )

    refuse(~shapely.is_geometry(geometries), "is not a shapely geometry")
    refuse(shapely.has_z(geometries), "has z coordinates; drop them with shapely.force_2d")
    offsets = np.r_[0, np.cumsum(shapely.get_num_coordinates(geometries))]
    sets = rs.from_ragged(shapely.get_coordinates(geometries), offsets)
    if not hull:
        refuse(~_fill_their_hulls(geometries, sets), "is not convex; pass hull=True for its hull")
    return sets[0] if single else sets


def _fill_their_hulls(geometries: Geometries, hulls: PolytopeArray) -> Bools:
    # Parts that overlap, and rings that cross themselves, would be measured twice.
    polygon = shapely.get_type_id(geometries) == shapely.GeometryType.POLYGON
    tangled = ~(polygon & shapely.is_valid(geometries))
    merged = geometries.copy()
    merged[tangled] = shapely.union_all(shapely.make_valid(geometries[tangled])[:, None], axis=1)
    long_enough = shapely.length(merged) >= hulls.measure - 2 * hulls.tolerance
    area = shapely.area(merged)
    large_enough = (area > 0) & (area >= hulls.volume - hulls.tolerance * hulls.surface_measure)
    return np.select([hulls.dim == 2, hulls.dim == 1], [large_enough, long_enough], default=True)
