"""Sets in three dimensions to and from trimesh."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np
import trimesh
from numpy.typing import ArrayLike

import randset as rs
from randset.files.outlines import outlines
from randset.files.rounding import saved_tolerances
from randset.geometry.arguments import as_tolerance
from randset.polytope import Polytope, PolytopeArray
from randset.types import Floats

# Mesh files keep about seven digits, which is enough to put a crease in a flat face.
_MESH_PRECISION = float(np.finfo(np.float32).eps)


def to_trimesh(sets: Polytope | PolytopeArray) -> trimesh.Trimesh | list[trimesh.Trimesh]:
    """A mesh for a set, or a list of them for an array.

    A solid gives a watertight mesh with outward normals, a polygon gives one sheet, and a segment
    or a point gives vertices without faces.
    """
    if sets.ambient_dim != 3:
        raise ValueError(f"trimesh needs sets in 3 dimensions, not {sets.ambient_dim}")
    if not isinstance(sets, Polytope):
        return [one.to_trimesh() for one in sets]
    fans = [
        (loop[0], loop[corner - 1], loop[corner])
        for loop in outlines(sets)
        for corner in range(2, len(loop))
    ]
    faces = np.array(fans, dtype=np.int64).reshape(-1, 3)
    return trimesh.Trimesh(sets.vertices.copy(), faces, process=False)


@overload
def from_trimesh(
    mesh: trimesh.Trimesh | trimesh.PointCloud,
    *,
    hull: bool = ...,
    tolerance: ArrayLike | None = ...,
) -> Polytope: ...
@overload
def from_trimesh(
    mesh: Sequence[trimesh.Trimesh], *, hull: bool = ..., tolerance: ArrayLike | None = ...
) -> PolytopeArray: ...
def from_trimesh(
    mesh: Any, *, hull: bool = False, tolerance: ArrayLike | None = None
) -> Polytope | PolytopeArray:
    """Convert a mesh to a Polytope, or a list of meshes to a PolytopeArray.

    Parameters
    ----------
    mesh : trimesh.Trimesh or trimesh.PointCloud, or a sequence of them
    hull : bool
        Take the convex hull of a mesh that is not the whole boundary of a convex set, instead of
        refusing it.
    tolerance : number, or one for each axis
        How far the coordinates were rounded, as for `hull`. Without it, a mesh still counts as
        convex if rounding to six decimals or to seven digits explains its dents.

    Examples
    --------
    >>> import randset as rs
    >>> import trimesh
    >>> rs.from_trimesh(trimesh.creation.box([1, 2, 3]))
    <Polytope in 3-D: 8 vertices, 6 facets, volume 6>
    """
    if isinstance(mesh, Sequence | np.ndarray) and not isinstance(mesh, str):
        sets = [_convert(one, f"mesh {index}", hull, tolerance) for index, one in enumerate(mesh)]
        return rs.as_array(sets or rs.as_array(rs.empty(3))[:0])
    return _convert(mesh, "the mesh", hull, tolerance)


def _convert(mesh: object, name: str, take_hull: bool, tolerance: ArrayLike | None) -> Polytope:
    if not isinstance(mesh, trimesh.Trimesh | trimesh.PointCloud):
        raise ValueError(
            f"{name} must be a Trimesh, as from trimesh.load_mesh, not a {type(mesh).__name__}"
        )
    vertices = np.asarray(mesh.vertices, dtype=float).reshape(-1, 3)
    faces = np.asarray(getattr(mesh, "faces", []), dtype=np.int64).reshape(-1, 3)
    points = vertices[np.unique(faces)] if len(faces) else vertices
    hull = rs.from_ragged(points, [0, len(points)], tolerance=tolerance)[0]
    if take_hull or hull.dim < 2 or _covers(vertices[faces], points, as_tolerance(tolerance, 3)):
        return hull
    raise ValueError(f"{name} is not convex, or has a hole; pass hull=True for its hull")


def _covers(triangles: Floats, points: Floats, tolerance: Floats | None) -> bool:
    """Whether the triangles have the area of the hull's boundary, and enclose its volume."""
    (widths,), (tolerances,) = saved_tolerances(points, np.array([0, len(points)]), tolerance)
    # Lengths are compared in units of each axis's width, unless that would magnify its rounding.
    units = np.maximum(widths, np.minimum(1e6 * tolerances, widths.max()))
    hull = rs.hull((points - points[0]) / units, tolerance=1e-3 * tolerances / units)
    slack = np.linalg.norm(tolerances / units) + _MESH_PRECISION * hull.diameter
    triangles = (triangles - points[0]) / units - hull.centroid
    area = trimesh.triangles.area(triangles).sum()
    both_sides = hull.surface_measure if hull.dim == 3 else 2 * hull.measure
    # Unsigned cones from the centroid make the faces' winding irrelevant.
    volume = np.abs(np.linalg.det(triangles)).sum() / 6
    flat = hull.volume <= slack * both_sides
    areas = np.array([both_sides, both_sides / 2] if flat else [both_sides])
    return bool(
        len(triangles)
        and np.abs(area - areas).min() <= 2 * np.pi * hull.diameter * slack
        and abs(volume - hull.volume) <= slack * both_sides
    )
