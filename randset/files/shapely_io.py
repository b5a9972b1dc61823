"""Planar sets to and from shapely, whole arrays at once."""

import itertools
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

import randset as rs
from randset.files.rounding import saved_tolerances
from randset.geometry.arguments import as_tolerance
from randset.polytope import Polytope, PolytopeArray
from randset.types import Bools, Floats

Geometries = NDArray[np.object_]


def to_shapely(sets: Polytope | PolytopeArray) -> shapely.Geometry | Geometries:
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
def from_shapely(
    geometry: shapely.Geometry, *, hull: bool = ..., tolerance: ArrayLike | None = ...
) -> Polytope: ...
@overload
def from_shapely(
    geometry: Sequence[shapely.Geometry] | Geometries,
    *,
    hull: bool = ...,
    tolerance: ArrayLike | None = ...,
) -> PolytopeArray: ...
def from_shapely(
    geometry: Any, *, hull: bool = False, tolerance: ArrayLike | None = None
) -> Polytope | PolytopeArray:
    """Convert a planar geometry to a Polytope, or an array of them to a PolytopeArray.

    Parameters
    ----------
    geometry : shapely geometry, or a sequence of them
    hull : bool
        Take the convex hull of a geometry that is not convex, instead of refusing it.
    tolerance : number, or one for each axis
        How far the coordinates were rounded, as for `hull`. Without it, an outline still counts
        as convex if rounding to six decimals or to single precision explains its dents.

    Examples
    --------
    >>> import randset as rs
    >>> import shapely
    >>> rs.from_shapely(shapely.box(0, 0, 2, 1))
    <Polytope in 2-D: 4 vertices, 4 facets, volume 2>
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
    points = shapely.get_coordinates(geometries)
    sets = rs.from_ragged(points, offsets, tolerance=tolerance)
    if not hull:
        extents = saved_tolerances(points, offsets, as_tolerance(tolerance, 2))
        refuse(
            ~_fill_their_hulls(geometries, sets, *extents),
            "is not convex; pass hull=True for its hull",
        )
    return sets[0] if single else sets


def _fill_their_hulls(
    geometries: Geometries, hulls: PolytopeArray, widths: Floats, tolerances: Floats
) -> Bools:
    # Parts that overlap, and rings that cross themselves, would be measured twice.
    polygon = shapely.get_type_id(geometries) == shapely.GeometryType.POLYGON
    tangled = ~(polygon & shapely.is_valid(geometries))
    merged = geometries.copy()
    merged[tangled] = shapely.union_all(shapely.make_valid(geometries[tangled])[:, None], axis=1)
    long_enough = shapely.length(merged) >= hulls.diameter - 4 * tolerances.sum(axis=1)
    area, rim = shapely.area(merged), 2 * (tolerances * widths[:, ::-1]).sum(axis=1)
    filled = (area >= hulls.volume - rim) & ((area > 0) | long_enough)
    # A dent can be deep and yet take little area.
    suspect = filled & ~tangled & (shapely.get_num_coordinates(geometries) > hulls.n_vertices + 1)
    filled[suspect] = ~_are_dented(geometries[suspect], tolerances[suspect])
    return np.asarray((hulls.dim < 1) | filled)


def _are_dented(polygons: Geometries, tolerances: Floats) -> Bools:
    """Whether a corner stays inside the hull however it is moved by the tolerances."""
    corners, owner = shapely.get_coordinates(polygons, return_index=True)
    hulls = shapely.convex_hull(polygons)
    shapely.prepare(hulls)
    for signs in itertools.product([-1, 1], repeat=2):
        inside = shapely.contains_xy(hulls[owner], corners + signs * tolerances[owner])
        corners, owner = corners[inside], owner[inside]
    return np.bincount(owner, minlength=len(polygons)) > 0
