"""The polygons that bound a set in three dimensions, as meshes and plots need them."""

import numpy as np

from randset.polytope import Polytope
from randset.types import Floats, Ints


def outlines(polytope: Polytope) -> list[Ints]:
    """Vertex indices around each facet, counter-clockwise from outside.

    A flat set has one outline, which is itself, and an empty set has none.
    """
    vertices = polytope.vertices
    if polytope.dim == 3:
        normals, _ = polytope.halfspaces
        return [
            facet[_around(vertices[facet], normal)]
            for facet, normal in zip(polytope.facets, normals, strict=True)
        ]
    if polytope.dim == 2:
        return [_around(vertices, np.linalg.svd(vertices - vertices[0], full_matrices=False)[2][2])]
    return [np.arange(len(vertices))] if len(vertices) else []


def _around(corners: Floats, normal: Floats) -> Ints:
    spokes = corners - corners.mean(axis=0)
    across = np.cross(normal, spokes[0])
    return np.argsort(np.arctan2(spokes @ across, spokes @ spokes[0]))
