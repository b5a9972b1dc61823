"""Sets in three dimensions to and from trimesh."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np
import trimesh

import randset as rs
from randset.files.outlines import outlines
from randset.polytope import Polytope, PolytopeArray
from randset.types import Floats

# Mesh files keep about seven digits, which is enough to put a crease in a flat face.
_MESH_PRECISION = float(np.finfo(np.float32).eps)


def to_trimesh(sets: Polytope | PolytopeArray) -> Any:
    """A mesh for a set, or a list of them for an array.

    A solid gives a watertight mesh with outward normals, a polygon gives one sheet, and a segment
    or a point gives vertices without faces.
    """
    if sets.ambient_dim != 3:
        raise ValueError(f"trimesh needs sets in 3 dimensions, not {sets.ambient_dim}")
    if not isinstance(sets, Polytope):
        return [to_trimesh(one) for one in sets]
    fans = [
        (loop[0], loop[corner - 1], loop[corner])
        for loop in outlines(sets)
        for corner in range(2, len(loop))
    ]
    faces = np.array(fans, dtype=np.int64).reshape(-1, 3)
    return trimesh.Trimesh(sets.vertices.copy(), faces, process=False)


@overload
def from_trimesh(mesh: trimesh.Trimesh | trimesh.PointCloud, *, hull: bool = ...) -> Polytope: ...
@overload
def from_trimesh(mesh: Sequence[trimesh.Trimesh], *, hull: bool = ...) -> PolytopeArray: ...
def from_trimesh(mesh: Any, *, hull: bool = False) -> Polytope | PolytopeArray:
    """Convert a mesh to a Polytope, or a list of meshes to a PolytopeArray.

    Parameters
    ----------
    mesh : trimesh.Trimesh or trimesh.PointCloud, or a sequence of them
    hull : bool
        Take the convex hull of a mesh that is not the whole boundary of a convex set, to the
        seven digits that mesh files keep, instead of refusing it.
    """
    if isinstance(mesh, Sequence | np.ndarray) and not isinstance(mesh, str):
        sets = [_convert(one, f"mesh {index}", hull) for index, one in enumerate(mesh)]
        return rs.as_array(sets or rs.as_array(rs.empty(3))[:0])
    return _convert(mesh, "the mesh", hull)


def _convert(mesh: object, name: str, take_hull: bool) -> Polytope:
    if not isinstance(mesh, trimesh.Trimesh | trimesh.PointCloud):
        raise ValueError(
            f"{name} must be a Trimesh, as from trimesh.load_mesh, not a {type(mesh).__name__}"
        )
    vertices = np.asarray(mesh.vertices, dtype=float).reshape(-1, 3)
    faces = np.asarray(getattr(mesh, "faces", []), dtype=np.int64).reshape(-1, 3)
    points = vertices[np.unique(faces)] if len(faces) else vertices
    hull = rs.from_ragged(points, [0, len(points)])[0]
    if take_hull or hull.dim < 2 or _covers(vertices[faces], hull):
        return hull
    raise ValueError(f"{name} is not convex, or has a hole; pass hull=True for its hull")


def _covers(triangles: Floats, hull: Polytope) -> bool:
    """Whether the triangles have the area of the hull's boundary, and enclose its volume."""
    slack = hull.tolerance + _MESH_PRECISION * hull.diameter
    if np.array_equal(triangles, triangles.astype(np.float32)):
        slack += _MESH_PRECISION * np.abs(hull.vertices).max()
    triangles = triangles - hull.centroid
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
