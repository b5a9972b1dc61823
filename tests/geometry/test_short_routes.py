"""Sums from faces, cuts and hulls of triangles, against the general routes, Qhull and integers."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import shapely
from scipy.spatial import ConvexHull, HalfspaceIntersection

import randset as rs
from randset.geometry import halfspaces
from randset.geometry.batch import Batch, concatenate
from randset.geometry.cutting import cut_solids
from randset.geometry.fans import sums_from_faces
from randset.geometry.hulls import hulls, hulls_in_floats
from randset.geometry.lattices import FIRST_ROOM
from randset.geometry.measures import measures_and_centroids
from randset.geometry.output import build_sets
from randset.geometry.rings import add_polygons, rings
from randset.geometry.sums import minkowski_sums, zonotopes
from randset.geometry.workspaces import kept
from randset.kernels.faces.cones import allocate_cones
from randset.kernels.hulls import triangles

COUNTS = {3: 60, 4: 20, 5: 4}


def built(clouds):
    count, n, p = clouds.shape
    return hulls(clouds.reshape(-1, p).astype(float), n * np.arange(count + 1))


def each(batch):
    return [batch.run(k, k + 1) for k in range(len(batch))]


def facets_of(one):
    return np.split(one.facets.members, np.cumsum(one.facets.sizes)[:-1])


def assert_same_faces(found, expected, error=0.0):
    """Up to the order of vertices and facets. Every vertex is also within the slack of its own."""
    assert (len(found.vertices), *found.facet_counts) == (*expected.counts, *expected.facet_counts)
    apart = np.abs(found.vertices[:, None] - expected.vertices) / np.ptp(found.vertices, axis=0)
    assert apart.max(axis=2).min(axis=1).max() <= error
    match = apart.max(axis=2).argmin(axis=1)
    own = {frozenset(match[members]) for members in facets_of(found)}
    assert own == set(map(frozenset, facets_of(expected)))
    planes = found.facets.planes
    gaps = (planes[:, :-2] @ found.vertices.T - planes[:, -2:-1]) / planes[:, -1:]
    assert gaps.max() <= 1
    assert all(
        row[members].min() >= -1 for row, members in zip(gaps, facets_of(found), strict=True)
    )


def all_pairs(one, other):
    return (one.vertices[:, None] + other.vertices).reshape(-1, one.p)


def solids(rng, kind, p):
    count = COUNTS[p]
    if kind == "zonotopes":
        return zonotopes(rng.normal(size=(count, p + (p < 5), p)))
    if kind == "sums":
        return minkowski_sums(*map(built, rng.normal(size=(2, count, p + (p < 5), p))), count)
    if kind == "lattice":
        simplex = np.broadcast_to(np.eye(p + 1, p), (count, p + 1, p))
        return built(np.hstack([simplex, rng.integers(-1, 2, (count, 6, p))]))
    units = 10.0 ** np.linspace(-7, 7, p) if kind == "units" else 1.0
    return built((rng.normal(size=(count, 90 // p**2 + p, p)) + 20) * units)


@pytest.mark.parametrize("p", COUNTS)
@pytest.mark.parametrize("kind", ["gaussian", "units", "lattice", "zonotopes", "sums"])
def test_a_sum_from_faces_is_the_hull_of_all_pairs(kind, p):
    rng = np.random.default_rng(p)
    left, other = solids(rng, kind, p), solids(rng, kind, p)
    for right in other, left:
        sums = sums_from_faces(left, right, len(left), None)
        assert (sums.dims == p).mean() >= 0.75
        for found, *pair in zip(each(sums), each(left), each(right), strict=True):
            if found.dims[0]:
                assert_same_faces(found, built(all_pairs(*pair)[None]), 1e-14)


def exact_normal(points):
    """Of the hyperplane through whole points, or None if they span another dimension."""
    rows, pivots = np.array(points - points[0], object) + Fraction(), {}
    for row in range(len(rows)):
        if len(columns := np.flatnonzero(rows[row])):
            pivots[columns[0]], own = row, rows[row] / rows[row, columns[0]]
            rows -= np.outer(rows[:, columns[0]], own)
            rows[row] = own
    if len(free := set(range(rows.shape[1])) - set(pivots)) != 1:
        return None
    (column,) = free
    return np.array([-rows[pivots[c], column] if c in pivots else 1 for c in range(rows.shape[1])])


@pytest.mark.parametrize("p", [3, 4])
def test_sums_of_whole_points_have_the_exact_facets(p):
    rng = np.random.default_rng(p)
    left, right = (solids(rng, "lattice", p).run(0, 200 // p**3) for _ in range(2))
    sums = sums_from_faces(left, right, len(left), None)
    for found, *pair in zip(each(sums), each(left), each(right), strict=True):
        points, vertices = np.unique(all_pairs(*pair), axis=0), found.vertices.astype(int)
        for members in facets_of(found):
            normal = exact_normal(vertices[members])
            heights = (points.astype(int) - vertices[members[0]]) @ normal
            assert 0 in (heights.min(), heights.max())
            assert set(np.flatnonzero((vertices - vertices[members[0]]) @ normal == 0)) == {
                *members
            }
        assert len(np.unique(ConvexHull(points).equations.round(9) + 0.0, axis=0)) == len(
            facets_of(found)
        )


@pytest.mark.parametrize("p", COUNTS)
def test_nearly_parallel_faces_give_the_right_sum_by_either_route(p):
    rng = np.random.default_rng(p)
    count = 2 * COUNTS[p]
    clouds = rng.normal(size=(count, p + 2, p))
    noise = np.logspace(-17, -4, count)[:, None, None] * rng.normal(size=clouds.shape)
    left, right = built(clouds), built(clouds + noise)
    assert {0, p} == set(sums_from_faces(left, right, count, None).dims)
    A, B, directions = rs.hull(clouds), rs.hull(clouds + noise), rng.normal(size=(50, p))
    expected = A.support(directions) + B.support(directions)
    np.testing.assert_allclose((A + B).support(directions), expected, rtol=0, atol=1e-8)
    np.testing.assert_allclose((A + B).volume, 2**p * A.volume, rtol=3e-3)


def test_large_sums_outgrow_the_first_workspace():
    points = np.random.default_rng(0).normal(size=(2, 1, 450, 3))
    left, right = map(built, points / np.linalg.norm(points, axis=3, keepdims=True))
    found, pairs = sums_from_faces(left, right, 1, None), all_pairs(left, right)
    assert found.facet_counts[0] > 2048
    np.testing.assert_array_equal(found.vertices, pairs[np.sort(ConvexHull(pairs).vertices)])


@pytest.mark.parametrize("p", COUNTS)
@pytest.mark.parametrize("operation", [minkowski_sums, halfspaces.intersections])
def test_no_result_depends_on_the_rest_of_its_batch(operation, p):
    rng = np.random.default_rng(p)
    clouds = rng.normal(size=(6, p + 3, p))
    clouds[1, :, 0], clouds[2], clouds[3] = 0.0, clouds[2].round(), clouds[3] + 1e9
    clouds[4] *= 1e-12
    left = concatenate([built(clouds), built(np.empty((1, 0, p)))])
    right = built(rng.normal(size=(1, p + 3, p)))
    for among, one in zip(each(operation(left, right, 7)), each(left), strict=True):
        alone = operation(one, right, 1)
        np.testing.assert_array_equal(among.vertices, alone.vertices)
        for part, expected in zip(among.facets, alone.facets, strict=True):
            np.testing.assert_array_equal(part, expected)


@pytest.mark.parametrize("p", COUNTS)
@pytest.mark.parametrize("kind", ["gaussian", "units", "lattice", "sums"])
def test_cuts_agree_with_the_route_through_poles(kind, p, monkeypatch):
    rng = np.random.default_rng(p)
    left, right = solids(rng, kind, p), solids(rng, kind, p)
    cut = cut_solids(left, right, len(left))
    monkeypatch.setattr(halfspaces, "_MOST_CUT_AXES", 0)
    general = halfspaces.intersections(left, right, len(left))
    assert (cut.dims != 0).mean() >= 0.5
    for found, expected in zip(each(cut), each(general), strict=True):
        assert found.dims[0] in (0, expected.dims[0])
        if found.dims[0] > 0:
            assert_same_faces(found, expected, 1e-9)
            np.testing.assert_allclose(found.rounding, expected.rounding, rtol=1e-12)


@pytest.mark.parametrize("p", [3, 4])
def test_a_clipped_set_has_the_vertices_that_qhull_finds_and_the_exact_sides(p):
    clouds = np.random.default_rng(p).normal(size=(30, 12, p))
    clouds -= clouds.mean(axis=1, keepdims=True)
    sides = np.column_stack([np.vstack([np.eye(p), -np.eye(p)]), np.full(2 * p, -0.7)])
    for P, cloud in zip(rs.hull(clouds) & rs.box([-0.7] * p, [0.7] * p), clouds, strict=True):
        rows = np.vstack([ConvexHull(cloud).equations, sides])
        expected = HalfspaceIntersection(rows, np.zeros(p)).intersections
        apart = np.abs(P.vertices[:, None] - expected).max(axis=2)
        assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 1e-9
        assert set(np.abs(P.vertices)[np.abs(P.vertices) > 0.7 - 1e-9]) == {0.7}


def triangulated(clouds):
    count, n, _ = clouds.shape
    inputs = clouds.reshape(-1, 3), n * np.arange(count + 1), 0.0
    return build_sets(triangles.hull_triangles, triangles.allocate, inputs, (count, 3), None, 1.0)


@pytest.mark.parametrize("n", [4, 9, 40, 250, 2000])
def test_hulls_of_triangles_are_those_of_quickhull_and_qhull(n):
    rng = np.random.default_rng(n)
    normal = rng.normal(size=(6, n, 3))
    shapes = [normal, rng.random(normal.shape), normal * [1, 1, 0.02] @ rng.normal(size=(3, 3))]
    shapes += [normal / np.linalg.norm(normal, axis=2, keepdims=True)] if n < 256 else []
    plain = np.vstack(shapes)
    for clouds in plain, (plain + 1000) * [1e-7, 1, 1e7]:
        batch = triangulated(clouds)
        assert (batch.dims == 3).mean() > 0.8
        for found, cloud, same in zip(each(batch), clouds, plain, strict=True):
            if found.dims[0]:
                assert_same_faces(found, hulls_in_floats(cloud, np.array([0, n]), None))
                vertices = cloud[np.sort(ConvexHull(same).vertices)]
                np.testing.assert_array_equal(found.vertices, vertices)


def test_hulls_of_triangles_leave_every_other_kind_of_cloud():
    rng = np.random.default_rng(0)
    cube = np.array(list(itertools.product([0.0, 1.0], repeat=3))) @ rng.normal(size=(3, 3))
    clouds = np.array([cube, cube + 1e-12 * rng.normal(size=(8, 3)), *rng.normal(size=(5, 8, 3))])
    clouds[2, :, 0], clouds[3, 4:], clouds[4, 5, 1] = 1.0, clouds[3, :4], np.nan
    clouds[5, 2, 2] = np.inf
    np.testing.assert_array_equal(triangulated(clouds).dims, [0] * 6 + [3])
    with pytest.raises(ValueError, match=r"set 1 .*infinite"):
        rs.hull(clouds[[6, 5, 0]])


def test_a_ring_that_is_in_order_gives_the_hull_of_its_points():
    rng = np.random.default_rng(0)
    angles = np.sort(rng.uniform(0, 2 * np.pi, (300, 7)), axis=1)
    points = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    points[:100, 3] = (points[:100, 2] + points[:100, 4]) / 2
    points[100:200, :, 1] *= np.logspace(-16, -8, 100)[:, None]
    points, offsets = points.reshape(-1, 2) @ rng.normal(size=(2, 2)), 7 * np.arange(301)
    unchecked, origin = Batch(points, offsets, np.full(300, 2), None), built(np.zeros((1, 1, 2)))
    found, expected = add_polygons(unchecked, origin, 300, None), rings(points, offsets, None)
    assert {2, 6, 7} <= set(found.counts)
    np.testing.assert_array_equal(found.offsets, expected.offsets)
    np.testing.assert_array_equal(found.vertices, expected.vertices)


@pytest.mark.parametrize("operation", [minkowski_sums, halfspaces.intersections])
def test_operands_may_differ_in_their_layout(operation):
    left, right = map(built, np.random.default_rng(0).normal(size=(2, 4, 9, 3)))
    expected = operation(left, right, 4)
    left.rounding = np.zeros((3, 4)).T
    left.facets.planes.flags.writeable = False
    np.testing.assert_array_equal(operation(left, right, 4).vertices, expected.vertices)


def polygon(sides, rng):
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False) + rng.uniform()
    return np.column_stack([np.cos(angles), np.sin(angles)]) + 0.1 * rng.normal(size=2)


def test_rings_that_outgrow_their_workspace_match_shapely():
    rng = np.random.default_rng(3)
    sides = np.r_[np.full(3000, 3), 5000, np.full(3000, 4), 200, 200]
    clouds = [polygon(count, rng) for count in sides]
    sets, knife = rs.hull(clouds), rs.hull(polygon(5, rng))
    np.testing.assert_array_equal(sets.n_vertices, sides)
    shapes = np.array([shapely.Polygon(cloud) for cloud in clouds])
    np.testing.assert_allclose(sets.volume, shapely.area(shapes), rtol=1e-12)
    common = shapely.area(shapely.intersection(shapes, knife.to_shapely()))
    np.testing.assert_allclose((sets & knife).volume, common, rtol=1e-10)
    directions = rng.normal(size=(7, 2))
    reach = sets.support(directions) + knife.support(directions)
    np.testing.assert_allclose((sets + knife).support(directions), reach, atol=1e-12)


@pytest.mark.parametrize("p", [1, 2])
def test_a_moved_ring_is_the_hull_of_its_moved_vertices(p):
    rng = np.random.default_rng(p)
    sets = rs.hull([rng.normal(size=(count, p)) for count in rng.integers(1, 9, 200)])
    scales, shifts = rng.choice([-2.0, 0.0, 0.5, 3.0], 200), 9 * rng.normal(size=(200, p))
    clouds = [s * own + x for s, own, x in zip(scales, sets.vertices, shifts, strict=True)]
    singly = [own * s + x for s, own, x in zip(scales, sets, shifts, strict=True)]
    for moved in sets * scales + shifts, rs.concatenate(singly):
        np.testing.assert_array_equal(moved.dim, rs.hull(clouds).dim)
        np.testing.assert_array_equal(moved.to_ragged()[0], rs.hull(clouds).to_ragged()[0])


def test_a_kept_lattice_outlives_the_numbers_of_its_table():
    cube = built(np.array([list(itertools.product([0, 2], repeat=4))]))
    state = kept(allocate_cones, FIRST_ROOM, 4)[1][0]
    state["epoch"] = 2**31 - 2
    assert measures_and_centroids(cube)[0] == pytest.approx(16)
    assert state["epoch"] == 4
