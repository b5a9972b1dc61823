"""Hulls, and what is built from them, by shapely, manifold3d and Qhull.

Clouds have shape (K, n, p). A batch of sets is a list of vertex arrays.
"""

from collections.abc import Callable, Sequence
from math import factorial

import numpy as np
import shapely
from manifold3d import CrossSection, Manifold
from scipy.spatial import ConvexHull, HalfspaceIntersection

from randset.types import Floats

Hull = Callable[[Floats], Floats]


def qhull(points: Floats) -> Floats:
    return points[ConvexHull(points).vertices]


def flat_qhull(points: Floats) -> Floats:
    """Qhull refuses a flat set, so give it coordinates in the set's affine hull."""
    coordinates, spread, _ = np.linalg.svd(points - points[0], full_matrices=False)
    coordinates = coordinates[:, spread > 1e-10 * spread[0]]
    if coordinates.shape[1] == 1:
        return points[[coordinates.argmin(), coordinates.argmax()]]
    return points[ConvexHull(coordinates).vertices]


def manifold_polygon(points: Floats) -> Floats:
    return CrossSection.hull_points(points).to_polygons()[0]


def manifold_solid(points: Floats) -> Floats:
    return Manifold.hull_points(points).to_mesh64().vert_properties


def centred(hull: Hull) -> Hull:
    """manifold3d drops vertices of a small solid that is far from the origin, so move it there."""
    return lambda points: hull(points - points[0]) + points[0]


def one_at_a_time(ambient_dim: int, far: bool = False) -> dict[str, Hull]:
    """The libraries that take the hull of one cloud in each call."""
    solid = centred(manifold_solid) if far else manifold_solid
    manifold = {2: {"manifold3d": manifold_polygon}, 3: {"manifold3d": solid}}
    return {"Qhull": qhull, **manifold.get(ambient_dim, {})}


def polygons(clouds: Floats) -> np.ndarray:
    return shapely.convex_hull(shapely.linestrings(clouds))


def coordinates(geometries: np.ndarray) -> tuple[Floats, np.ndarray]:
    """All vertices, and offsets."""
    counts = shapely.get_num_coordinates(geometries)
    return shapely.get_coordinates(geometries), np.r_[0, np.cumsum(counts)]


def pairwise_sums(left: Floats, right: Floats) -> Floats:
    return (left[:, None] + right).reshape(-1, left.shape[1])


def shapely_sums(left: Sequence[Floats], right: Sequence[Floats]) -> np.ndarray:
    sums = list(map(pairwise_sums, left, right))
    owner = np.repeat(np.arange(len(sums)), list(map(len, sums)))
    return shapely.convex_hull(shapely.linestrings(np.concatenate(sums), indices=owner))


def zonotope(hull: Hull, generators: Floats) -> Floats:
    """Add one segment at a time, with a hull whenever the points have grown many."""
    points = np.zeros((1, generators.shape[1]))
    for count, generator in enumerate(generators, start=1):
        points = np.concatenate([points - generator, points + generator])
        if count == len(generators) or (len(points) > 128 and count > len(generator)):
            points = hull(points)
    return points


def _qhull_corners(rows: Floats, options: str | None = None) -> Floats:
    """Qhull needs an interior point, and is told that 0 is one."""
    origin = np.zeros(rows.shape[1] - 1)
    return HalfspaceIntersection(rows, origin, qhull_options=options).intersections


def qhull_vertices(A: Floats, b: Floats) -> Floats:
    return _qhull_corners(np.concatenate([A, -b[:, None]], axis=1))


def qhull_intersection(left: Floats, right: Floats) -> Floats:
    """From two sets' equations. Above 4 dimensions Qhull gives up unless it may joggle them."""
    return _qhull_corners(np.concatenate([left, right]), "QJ" if left.shape[1] > 5 else None)


def shapely_centroids(clouds: Floats) -> Floats:
    hulls = polygons(clouds)
    return np.column_stack([shapely.area(hulls), shapely.get_coordinates(shapely.centroid(hulls))])


def qhull_facets(points: Floats) -> Floats:
    return points[ConvexHull(points).simplices]


def manifold_facets(points: Floats) -> Floats:
    mesh = Manifold.hull_points(points).to_mesh64()
    return mesh.vert_properties[mesh.tri_verts]


def _cones(facets_of: Hull, clouds: Floats) -> tuple[Floats, Floats, Floats, np.ndarray]:
    """Cut each hull into cones on its facets: apexes, edges, volumes, and each hull's first."""
    facets = list(map(facets_of, clouds))
    counts = np.array(list(map(len, facets)))
    apexes = np.repeat(clouds.mean(axis=1), counts, axis=0)
    edges = np.concatenate(facets) - apexes[:, None]
    volumes = np.abs(np.linalg.det(edges)) / factorial(clouds.shape[2])
    return apexes, edges, volumes, np.cumsum(counts) - counts


def centroids(facets_of: Hull, clouds: Floats) -> Floats:
    """Each hull's volume, then its centroid."""
    apexes, edges, volumes, starts = _cones(facets_of, clouds)
    centres = apexes + edges.sum(axis=1) / (clouds.shape[2] + 1)
    totals = np.add.reduceat(volumes, starts)
    moments = np.add.reduceat(volumes[:, None] * centres, starts)
    return np.column_stack([totals, moments / totals[:, None]])


def uniform_points(facets_of: Hull, count: int, clouds: Floats) -> Floats:
    rng = np.random.default_rng(1)
    apexes, edges, volumes, starts = _cones(facets_of, clouds)
    cumulative = np.r_[0, np.cumsum(volumes)]
    limits = cumulative[np.r_[starts, len(volumes)], None]
    positions = limits[:-1] + np.diff(limits, axis=0) * rng.random((len(clouds), count))
    chosen = np.searchsorted(cumulative, positions, side="right") - 1
    weights = rng.standard_exponential((*chosen.shape, clouds.shape[2] + 1))
    weights /= np.einsum("knj->kn", weights)[..., None]
    return apexes[chosen] + np.einsum("knj,knjp->knp", weights[..., 1:], edges[chosen])
