"""Laws that hold for every convex set, in each dimension and on each kind of input."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import randset as rs

KINDS = ("gaussian", "lattice", "sum", "lattice sum", "flat")
DEGREE = 4


def clouds(kind, p, rng):
    """A batch of clouds, smaller where faces are many."""
    size = 12 if p <= 4 else 3
    if kind == "gaussian":
        return rng.normal(size=(size, p + 4, p))
    if kind == "lattice":
        return rng.integers(-1, 2, size=(size, p + 7, p)).astype(float)
    if kind == "flat":
        span = max(p - 2, 1) if p > 1 else 0
        frames = rng.normal(size=(size, span, p))
        return rng.normal(size=(size, span + 3, span)) @ frames + rng.normal(size=(size, 1, p))
    left, right = (clouds("lattice" if "lattice" in kind else "gaussian", p, rng) for _ in "lr")
    return (left[:, : p + 1, None] + right[:, None, : 3 if p <= 4 else 2]).reshape(size, -1, p)


@pytest.fixture(params=range(1, 9), ids="p={}".format)
def p(request):
    return request.param


@pytest.fixture
def rng(p):
    return np.random.default_rng(p)


@pytest.fixture(params=KINDS)
def points(request, p, rng):
    return clouds(request.param, p, rng)


@pytest.fixture
def sets(points):
    return rs.hull(points)


@pytest.fixture
def directions(p, rng):
    return np.vstack([rng.normal(size=(40, p)), np.eye(p), -np.eye(p)])


def assert_close(actual, expected, tolerance=1e-9):
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * np.abs(expected).max())


def assert_same_faces(actual, expected):
    for count in ("dim", "n_vertices", "n_facets"):
        assert_array_equal(getattr(actual, count), getattr(expected, count), err_msg=count)


def moments(sets, p):
    return rs.radial_moments(sets, degree=DEGREE, domain=(0, 20 * p))


def test_the_hull_has_the_support_function_of_its_points(points, sets, directions):
    assert_close(sets.support(directions), (points @ directions.T).max(axis=1))
    assert all(one.contains(cloud).all() for one, cloud in zip(sets, points, strict=True))


def test_order_repeats_and_inner_points_change_nothing(points, sets, rng):
    midpoints = (points + np.roll(points, 1, axis=1)) / 2
    again = rs.hull(rng.permutation(np.concatenate([points, midpoints, points], axis=1), axis=1))
    assert_same_faces(again, sets)
    assert_close(again.measure, sets.measure)


def test_support_functions_add(sets, p, rng, directions):
    others = rs.hull(rng.integers(-1, 2, size=(len(sets), 4 if p <= 5 else 2, p)))
    total = sets + others
    assert_close(total.support(directions), sets.support(directions) + others.support(directions))
    assert_close(total.minkowski_difference(others).support(directions), sets.support(directions))


def test_a_set_plus_itself_is_its_double(sets):
    total = sets + sets
    assert_same_faces(total, sets)
    assert_close(total.measure, 2.0**sets.dim * sets.measure)


def test_vertices_to_halfspaces_and_back(sets, directions):
    again = rs.as_array([rs.from_halfspaces(*one.halfspaces) for one in sets])
    assert_same_faces(again, sets)
    assert_close(again.support(directions), sets.support(directions))
    assert again.equals(sets).all()


def test_volume_scales_with_the_determinant(sets, p, rng):
    matrix = rng.normal(size=(p, p)) + 2 * np.eye(p)
    image = matrix @ sets
    assert_same_faces(image, sets)
    assert_close(image.volume, abs(np.linalg.det(matrix)) * sets.volume)
    assert_close(image.centroid, sets.centroid @ matrix.T)
    assert_close(image.covariance, matrix @ sets.covariance @ matrix.T)


def test_cutting_in_two_conserves_measure_and_integrals(sets, p, rng):
    for whole in sets[sets.dim > 0][:3]:
        A, b = whole.halfspaces
        normal = rng.normal(size=p)
        level = normal @ whole.centroid
        halves = rs.as_array(
            [rs.from_halfspaces(np.vstack([A, s * normal]), np.r_[b, s * level]) for s in (1, -1)]
        )
        assert_close(halves.measure.sum(), whole.measure)
        assert_allclose(halves.measure @ halves.centroid / whole.measure, whole.centroid, atol=1e-9)
        assert_close(moments(halves, p).mass.sum(axis=0), moments(whole, p).mass)
        assert (halves[0] & halves[1]).dim == whole.dim - 1
        assert halves[0].convex_union(halves[1]).equals(whole)


def test_cutting_along_a_lattice_plane_conserves_surface_integrals(sets, p):
    far = np.full(p, 100.0)
    edge = np.r_[0, far[1:]]
    halves = [sets & rs.box(-far, edge), sets & rs.box(-edge, far)]
    *parts, whole = (
        rs.surface_integrals(each, degree=DEGREE, domain=(0, 20 * p)) for each in (*halves, sets)
    )
    assert_close(halves[0].volume + halves[1].volume, sets.volume)
    assert_close(parts[0].flux + parts[1].flux, whole.flux)
    assert_close(parts[0].normalization + parts[1].normalization, whole.normalization)


@pytest.mark.parametrize(("distance", "tolerance"), [(1, 1e-9), (1e5, 1e-7)])
def test_rigid_motions_change_nothing(points, sets, p, rng, distance, tolerance):
    turn, shift = np.linalg.qr(rng.normal(size=(p, p)))[0], distance * rng.normal(size=p)
    for moved in (rs.hull(points @ turn.T + shift), turn @ sets + shift):
        assert_same_faces(moved, sets)
        for quantity in ("measure", "surface_measure", "diameter", "chebyshev_radius"):
            assert_close(getattr(moved, quantity), getattr(sets, quantity), tolerance)
        assert_allclose((moved.centroid - shift) @ turn, sets.centroid, atol=10 * tolerance)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_units_change_nothing(points, sets, scale):
    scaled = rs.hull(scale * points)
    assert_same_faces(scaled, sets)
    assert_close(scaled.measure / scale**sets.dim, sets.measure)
    assert_close(rs.hausdorff(scaled, scaled[0]) / scale, rs.hausdorff(sets, sets[0]))


def test_the_boundary_closes(sets, p):
    for one in sets[sets.dim == p][:2]:
        A, b = one.halfspaces
        areas = rs.hull([one.vertices[facet] for facet in one.facets]).measure
        assert np.abs(areas @ A).max() <= 1e-10 * areas.sum()
        assert_close(areas.sum(), one.surface_measure)
        assert_close(areas @ b / p, one.volume)
    flux = rs.surface_integrals(sets, degree=1, domain=(0, 1)).flux
    assert_allclose(flux[:, 0], 0, atol=1e-10 * sets.surface_measure.max())
    assert_allclose(flux[:, 1], 4 * sets.volume[:, None] * sets.centroid, rtol=1e-9, atol=1e-9)


def test_the_nearest_point_sees_every_vertex_at_an_obtuse_angle(points, sets, p, rng):
    targets = 3 * rng.normal(size=(len(sets), p))
    nearest = sets.nearest(targets)
    assert sets.contains(nearest).all()
    assert np.einsum("knp,kp->kn", points - nearest[:, None], targets - nearest).max() <= 1e-9
    assert_allclose(sets.distance(targets), np.linalg.norm(targets - nearest, axis=1), atol=1e-9)


def test_a_shift_moves_a_set_by_its_length(sets, p, rng):
    shifts = rng.normal(size=(len(sets), p))
    assert_close(rs.hausdorff(sets, sets + shifts), np.linalg.norm(shifts, axis=1))
    assert_close((sets + shifts).steiner_point, sets.steiner_point + shifts)


def test_touching_counts_and_a_small_gap_does_not(sets, p, rng):
    outward = rng.normal(size=p)
    tips = sets.support_point(outward[None])[:, 0]
    mirrored = -sets + 2 * tips
    assert sets.intersects(mirrored).all()
    assert_array_equal((sets & mirrored).dim, 0)
    assert not sets.intersects(mirrored + 1e-6 * outward).any()
    assert (sets & (mirrored + 1e-6 * outward)).is_empty.all()
    assert not sets.contains(sets.witness(sets + 1e-6 * outward)).any()


def test_centres_and_samples_lie_inside(sets):
    for centre in (sets.centroid, sets.steiner_point, sets.chebyshev_center):
        assert sets.contains(centre).all()
    samples = sets.sample(2000, rng=0)
    assert all(one.contains(sample).all() for one, sample in zip(sets, samples, strict=True))
    errors = np.sqrt(np.diagonal(sets.covariance, axis1=1, axis2=2) / 2000)
    assert np.all(np.abs(samples.mean(axis=1) - sets.centroid) <= 5 * errors + 1e-12)


def test_the_empty_set_absorbs_and_is_contained(sets, p):
    nothing = rs.empty(p)
    assert (sets + nothing).is_empty.all() and (sets & nothing).is_empty.all()
    assert sets.contains(nothing).all() and not nothing.contains(sets).any()
    assert not sets.intersects(nothing).any()
    assert sets.convex_union(nothing).equals(sets).all()


def test_the_volume_of_a_zonotope_is_a_sum_of_determinants(p, rng):
    for generators in (rng.normal(size=(p + 1, p)), rng.integers(-1, 2, size=(p + 2, p))):
        minors = np.linalg.det(np.array(list(combinations(generators, p))))
        assert_close(rs.zonotope(np.zeros(p), generators).volume, 2**p * np.abs(minors).sum())


@st.composite
def lattice_pairs(draw):
    p = draw(st.integers(1, 8))
    shape = st.tuples(st.integers(1, min(p + 4, 8)), st.just(p))
    cloud = arrays(np.int64, shape, elements=st.integers(-2, 2), fill=st.nothing())
    return rs.hull(draw(cloud)), rs.hull(draw(cloud))


searching = settings(max_examples=150)


@searching
@given(lattice_pairs())
def test_intersection_and_union_bound_both_sets(pair):
    left, right = pair
    common, both = left & right, left.convex_union(right)
    assert common.equals(right & left)
    assert left.contains(common) and right.contains(common)
    assert both.contains(left) and both.contains(right)
    assert (left & both).equals(left)
    assert left.intersects(right) != common.is_empty
    assert left.contains(right) == both.equals(left)


@searching
@given(lattice_pairs())
def test_distances_agree_with_the_difference_body(pair):
    left, right = pair
    body, origin = left + (-right), np.zeros(left.ambient_dim)
    assert left.intersects(right) == body.contains(origin)
    assert left.distance(right) == pytest.approx(body.distance(origin), abs=1e-9)
    assert left.distance(right) <= rs.hausdorff(left, right) + 1e-9


@searching
@given(lattice_pairs())
def test_measures_multiply_in_a_product(pair):
    left, right = (one.project(range(min(one.ambient_dim, 4))) for one in pair)
    product = left.product(right)
    assert product.n_vertices == left.n_vertices * right.n_vertices
    assert product.measure == pytest.approx(left.measure * right.measure, rel=1e-9)
    assert product.project(range(left.ambient_dim)).equals(left)


def turned(kind, p, seed):
    """Clouds in a random frame. The thin ones are flat, and a millionth wide one way."""
    rng = np.random.default_rng(seed)
    if kind == "thin":
        points = rng.integers(-1, 2, size=(6, p + 4, p)) * np.r_[1e-6, np.ones(p - 2), 0]
    else:
        points = clouds(kind, p, rng)
    return points @ np.linalg.qr(rng.normal(size=(p, p)))[0] + rng.normal(size=p)


@pytest.mark.parametrize("p", range(3, 7))
def test_a_far_flat_set_stays_flat_when_brought_to_the_origin(p):
    far = rs.hull(1e4 + 1e-3 * turned("flat", p, 0))
    near = far - far.centroid
    assert_array_equal((near + near).dim, far.dim)
    assert_array_equal(rs.from_ragged(*near.to_ragged()).dim, far.dim)


@pytest.mark.parametrize("p", range(3, 7))
def test_the_chebyshev_centre_of_a_thin_flat_set_is_in_it(p):
    thin = rs.hull(turned("thin", p, 0))
    assert thin.contains(thin.chebyshev_center).all()


@pytest.mark.parametrize("p", range(1, 5))
@pytest.mark.parametrize("reach", [1e6, 1e9, 1e15])
def test_a_huge_box_stands_in_for_a_halfspace(p, reach):
    cube = rs.box(np.zeros(p), np.ones(p))
    below = rs.box(np.full(p, -reach), np.r_[np.full(p - 1, reach), 0.9999])
    assert not below.contains(cube)
    assert (cube & below).volume == pytest.approx(0.9999, rel=1e-9)
    assert not below.intersects(cube + np.eye(p)[-1])
