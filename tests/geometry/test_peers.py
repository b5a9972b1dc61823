"""Agreement with shapely, trimesh, Qhull and linear programming, on input that they can handle."""

import numpy as np
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection
from shapely.ops import polylabel

import randset as rs


def rows(points):
    return sorted(map(tuple, points))


@pytest.fixture(params=["gaussian", "lattice"])
def planar_pair(request):
    """Two batches as ours and as shapely's. Lattice sets often touch, nest or are flat."""
    rng = np.random.default_rng(0)
    if request.param == "gaussian":
        points = rng.normal(size=(2, 500, 7, 2)) * [[[[1]]], [[[0.4]]]]
        points += rng.normal(size=(2, 500, 1, 2))
    else:
        points = rng.integers(0, 4, size=(2, 500, 3, 2)).astype(float)
    return *map(rs.hull, points), *shapely.convex_hull(shapely.multipoints(points))


def test_shapely_measures(planar_pair):
    sets, _, shapes, _ = planar_pair
    assert_array_equal(sets.dim, shapely.get_dimensions(shapes))
    assert_allclose(sets.volume, shapely.area(shapes), atol=1e-12)
    assert_allclose(sets.centroid, shapely.get_coordinates(shapely.centroid(shapes)), atol=1e-12)
    assert_array_equal(np.hstack(sets.bounds), shapely.bounds(shapes))
    solid = sets.dim == 2
    assert_allclose(sets.surface_measure[solid], shapely.length(shapes[solid]))
    radii = [polylabel(each, 1e-4).distance(each.boundary) for each in shapes[solid][:40]]
    assert_allclose(sets.chebyshev_radius[solid][:40], radii, atol=2e-4)


def test_shapely_relations(planar_pair):
    left, right, first, second = planar_pair
    assert_array_equal(left.intersects(right), shapely.intersects(first, second))
    assert_array_equal(left.contains(right), shapely.covers(first, second))
    assert_array_equal(left.equals(right), shapely.equals(first, second))
    assert_allclose(left.distance(right), shapely.distance(first, second), atol=1e-12)
    solid = (left.dim == 2) & (right.dim == 2)
    hausdorff = shapely.hausdorff_distance(first, second)
    assert_allclose(rs.hausdorff(left, right)[solid], hausdorff[solid], atol=1e-12)


def test_shapely_intersections(planar_pair):
    left, right, first, second = planar_pair
    ours, theirs = left & right, shapely.intersection(first, second)
    assert_array_equal(
        ours.dim, np.where(shapely.is_empty(theirs), -1, shapely.get_dimensions(theirs))
    )
    assert_allclose(ours.volume, shapely.area(theirs), atol=1e-12)
    centroids = shapely.get_coordinates(shapely.centroid(theirs))
    assert_allclose(ours.centroid[~ours.is_empty], centroids, atol=1e-10)


def test_trimesh_mass_properties():
    for points in np.random.default_rng(0).normal(size=(20, 30, 3)):
        ours, mesh = rs.hull(points), trimesh.convex.convex_hull(points)
        assert (ours.volume, ours.surface_measure) == pytest.approx((mesh.volume, mesh.area))
        assert_allclose(ours.centroid, mesh.center_mass, atol=1e-12)
        second = ours.volume * ours.covariance
        assert_allclose(np.trace(second) * np.eye(3) - second, mesh.moment_inertia, atol=1e-10)


@pytest.mark.parametrize(
    ("p", "count"), [(2, 3000), (3, 2000), (4, 200), (5, 60), (6, 30), (7, 20), (8, 16)]
)
def test_qhull_hulls(p, count):
    clouds = np.random.default_rng(p).normal(size=(4, count, p))
    clouds[0] /= np.linalg.norm(clouds[0], axis=1, keepdims=True)
    for ours, points in zip(rs.hull(clouds), clouds, strict=True):
        theirs = ConvexHull(points)
        assert rows(ours.vertices) == rows(points[theirs.vertices])
        assert ours.n_facets == len(theirs.simplices)
        assert (ours.volume, ours.surface_measure) == pytest.approx(
            (theirs.volume, theirs.area), rel=1e-10
        )


@pytest.mark.parametrize("p", range(2, 6))
def test_qhull_sums(p):
    left, right = np.random.default_rng(p).normal(size=(2, 5, p + 4, p))
    sums = (left[:, :, None] + right[:, None]).reshape(5, -1, p)
    for ours, points in zip(rs.hull(left) + rs.hull(right), sums, strict=True):
        theirs = ConvexHull(points)
        assert rows(ours.vertices) == rows(points[theirs.vertices])
        assert ours.volume == pytest.approx(theirs.volume, rel=1e-9)


def bounded_system(p):
    rng = np.random.default_rng(p)
    A = np.vstack([np.eye(p), -np.ones(p), rng.normal(size=(p + 3, p))])
    return A, rng.uniform(0.5, 2, len(A))


@pytest.mark.parametrize("p", range(2, 9))
def test_qhull_halfspaces(p):
    A, b = bounded_system(p)
    corners = HalfspaceIntersection(np.column_stack([A, -b]), np.zeros(p)).intersections
    ours = rs.from_halfspaces(A, b)
    assert ours.n_vertices == len(corners)
    assert np.linalg.norm(ours.vertices[:, None] - corners, axis=2).min(axis=0).max() < 1e-9


@pytest.mark.parametrize("p", range(1, 9))
def test_linear_programming_optima(p):
    A, b = bounded_system(p)
    ours = rs.from_halfspaces(A, b)
    directions = np.random.default_rng(0).normal(size=(5, p))
    optima = [-linprog(-u, A, b, bounds=(None, None)).fun for u in directions]
    assert_allclose(ours.support(directions), optima, rtol=1e-8)
    with_radius = np.column_stack([A, np.linalg.norm(A, axis=1)])
    ball = linprog(-np.eye(p + 1)[p], with_radius, b, bounds=(None, None))
    assert ours.chebyshev_radius == pytest.approx(-ball.fun, rel=1e-8)


@pytest.mark.parametrize("p", range(1, 9))
def test_linear_programming_tells_empty_from_unbounded(p):
    rng = np.random.default_rng(p)
    free = {"bounds": (None, None), "options": {"presolve": False}}
    for _ in range(20):
        A, b = rng.integers(-1, 2, size=(2 * p + 1, p)), rng.integers(-1, 3, size=2 * p + 1)
        if linprog(np.zeros(p), A, b, **free).status == 2:
            assert rs.from_halfspaces(A, b).is_empty
        elif all(linprog(u, A, b, **free).success for u in [*np.eye(p), -np.ones(p)]):
            assert not rs.from_halfspaces(A, b).is_empty
        else:
            with pytest.raises(rs.UnboundedError):
                rs.from_halfspaces(A, b)


def hulls_meet(left, right):
    system = np.block(
        [
            [left.T, -right.T],
            [np.ones(len(left)), np.zeros(len(right))],
            [np.zeros(len(left)), np.ones(len(right))],
        ]
    )
    target = np.r_[np.zeros(left.shape[1]), 1, 1]
    return linprog(np.zeros(system.shape[1]), A_eq=system, b_eq=target).success


@pytest.mark.parametrize("p", range(1, 9))
def test_linear_programming_feasibility_on_lattice_sets(p):
    rng = np.random.default_rng(p)
    left = rng.integers(0, 3, size=(30, p + 2, p))
    right = rng.integers(0, 4 if p < 3 else 3, size=(30, p + 1, p))
    meeting = list(map(hulls_meet, left, right))
    assert 0 < sum(meeting) < 30
    assert_array_equal(rs.hull(left).intersects(rs.hull(right)), meeting)
    assert_array_equal(~(rs.hull(left) & rs.hull(right)).is_empty, meeting)
    targets = (left[:, 0] + left[:, 1] + np.where(rng.random((30, 1)) < 0.5, left[:, 2], 1)) / 3
    inside = list(map(hulls_meet, left, targets[:, None]))
    assert_array_equal(rs.hull(left).contains(targets), inside)
