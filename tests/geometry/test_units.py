"""Answers do not depend on the units or origin of an axis, or on the other sets in a batch."""

import itertools
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import randset as rs
from benchmarks.robustness import systems, units
from randset.geometry import extents, halfspaces, hulls, measures, meeting

every_dimension = pytest.mark.parametrize("p", range(1, 9))
NANOSECONDS, DAY = 1.7e18, 864e11


def failures(trial, p, rounds):
    rng = np.random.default_rng(p)
    tally = sum((trial(rng, max(2, 60 // p**2), p) for _ in range(rounds)), Counter())
    assert tally.total() > rounds
    return {key: count for key, count in tally.items() if key[1] != "right"}


@every_dimension
def test_operations_commute_with_a_change_of_units_and_origin(p):
    assert not failures(units.trial, p, 12 if p <= 4 else 3)


@every_dimension
def test_halfspaces_in_any_units_give_their_exact_vertices(p):
    assert not failures(systems.trial, p, 8 if p <= 4 else 2)


@pytest.mark.parametrize("p", [2, 3, 5])
def test_moments_and_samples_follow_the_units(p):
    rng = np.random.default_rng(p)
    X, scale = rng.random((10, 3 * p, p)), np.geomspace(1e-7, 1e7, p)
    plain, other = rs.hull(X), rs.hull(X * scale)
    assert_allclose(other.covariance / np.outer(scale, scale), plain.covariance, atol=1e-12)
    assert all(
        P.contains(S / scale).all() for P, S in zip(plain, other.sample(50, rng=0), strict=True)
    )
    image = np.diag(scale) @ plain
    assert image.equals(other).all()
    assert_array_equal(image.n_facets, plain.n_facets)
    found, expected = (
        rs.integrate(lambda x: x / scale, other),
        plain.volume[:, None] * plain.centroid,
    )
    assert_allclose(found.value / scale.prod(), expected, rtol=1e-9)


def test_measures_of_faces_are_euclidean():
    a, b, c = 1e14, 1e7, 1.0
    assert rs.box([0, 0, 0], [a, b, c]).surface_measure == pytest.approx(
        2 * (a * b + b * c + a * c)
    )
    # The edge from the first corner is no longer along the long axis than along the short ones.
    triangle = rs.hull([[0, 0, 0], [1, 1, 0], [1e14, 0, 1]])
    assert triangle.measure == pytest.approx(np.sqrt(2 + 1e28) / 2, rel=1e-12)


@pytest.mark.parametrize("p", [2, 3, 4])
def test_a_share_beside_timestamps_keeps_its_distances(p):
    scale, shift = np.r_[DAY, np.ones(p - 1)], np.r_[NANOSECONDS, np.zeros(p - 1)]
    corner = rs.hull(np.vstack([np.zeros(p), np.eye(p)]) * scale + shift)
    point = np.r_[0.5, 0.75, np.zeros(p - 2)] * scale + shift
    assert not corner.contains(point) and not corner.intersects(point)
    assert corner.distance(point) == pytest.approx(0.25, rel=1e-9)
    assert_allclose(corner.nearest(point)[1:], np.eye(p - 1)[0] / 2, atol=1e-9)
    assert rs.hausdorff(corner, corner + np.eye(p)[1] / 8) == pytest.approx(0.125, rel=1e-9)
    assert corner.chebyshev_radius == pytest.approx(1 / (p - 1 + np.sqrt(p - 1)), rel=1e-8)


@pytest.mark.parametrize("p", [2, 3, 5])
def test_an_axis_of_rounding_noise_is_flat(p):
    points = np.random.default_rng(p).random((20, p))
    points[:, -1] = points[:, 0] ** 2 * np.cos(np.pi / 2)
    P = rs.hull(points)
    assert P.dim == (P + P).dim == p - 1
    assert P.contains(points).all() and P.contains(points * np.r_[np.ones(p - 1), 0]).all()
    assert P.measure == pytest.approx(rs.hull(points[:, :-1]).volume)


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("width", [1.0, 1e-9])
def test_scaling_and_shifting_keep_the_dimension(p, width):
    boxes = [
        np.r_[1e18, np.full(p - 1, width)],
        np.full(p, width),
        np.eye(p)[0] * width,
        np.zeros(p),
    ]
    T = rs.box(np.zeros(p), boxes)
    for moved in (1.0 * T, -1e-30 * T, T + np.full(p, 1e9), T + np.full(p, 1e15)):
        assert_array_equal(moved.dim, T.dim)
    assert (T[0] + T[1]).dim == p


@pytest.mark.parametrize("p", [2, 3])
def test_a_flat_box_comes_back_from_far_away(p):
    P, far = rs.box(np.full(p, 0.1), np.r_[np.ones(p - 1), 0.1]), np.full(p, 1000.0)
    assert (P + far - far).equals(P)


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("reach", [1e9, 1e18, 1e100])
def test_a_huge_box_gives_right_answers_whatever_else_is_in_the_batch(p, reach):
    centres = np.random.default_rng(p).normal(size=(200, p))
    T, half = (
        rs.box(centres - 0.1, centres + 0.1),
        rs.box(np.full(p, -reach), reach * (1 - np.eye(p)[0])),
    )
    both = rs.concatenate([rs.box(np.full(p, 1e17), np.full(p, 2e17)), T])
    assert_array_equal(rs.meeting_pairs(both, half)[1:, 0], centres[:, 0] <= 0.1)
    assert_array_equal(rs.inside_pairs(both, half)[1:, 0], centres[:, 0] <= -0.1)
    assert_allclose((both & half).volume[1:], np.clip(0.1 - centres[:, 0], 0, 0.2) * 0.2 ** (p - 1))
    assert_allclose(T[:20].distance(half), np.maximum(centres[:20, 0] - 0.1, 0), atol=1e-9)
    assert_array_equal(rs.enlarge(half, 0.5).contains(centres), centres[:, 0] <= 0.5)
    expected = np.column_stack([np.minimum(centres[:20, 0], 0), centres[:20, 1:]])
    assert_allclose(half.nearest(centres[:20]), expected, atol=1e-9)


def test_a_share_against_a_pressure():
    P = rs.from_halfspaces([[1, 0], [-1, 0], [0, 1], [0, -1], [2, -1e-7]], [1, 0, 1e7, 0, 1])
    assert (P.n_vertices, P.volume) == (4, pytest.approx(7.5e6, rel=1e-12))


@pytest.mark.parametrize("p", [9, 12, 16])
def test_sets_with_few_faces_are_built_in_up_to_sixteen_dimensions(p):
    corners = np.vstack([np.zeros(p), np.eye(p), np.full(p, 0.5 / p), np.full(p, 2 / p)])
    doubled = hulls.hulls(corners, np.array([0, p + 3]))
    assert (doubled.counts[0], doubled.facet_counts[0]) == (p + 2, 2 * p)
    volume = measures.measures_and_centroids(doubled)[0][0]
    assert volume == pytest.approx(2 / np.prod(np.arange(1.0, p + 1)), rel=1e-10)
    again = halfspaces.from_halfspaces(doubled.rows[0][:, :-1], doubled.rows[1])
    assert (again.counts[0], again.facet_counts[0]) == (p + 2, 2 * p)


def test_the_packed_simplex_method_stays_within_its_dimensions():
    corners = np.vstack([np.zeros(9), np.eye(9)])
    shifts = np.linspace(0, 0.2, 40)
    T = hulls.hulls((corners + shifts[:, None, None]).reshape(-1, 9), 10 * np.arange(41))
    assert_array_equal(meeting.meeting_pairs(T, T.run(0, 1))[:, 0], shifts <= 1 / 9)


def test_large_sets_are_measured_in_pieces():
    angles = np.linspace(0, 2 * np.pi, 30_000, endpoint=False)
    P = rs.hull(np.column_stack([2 * np.cos(angles), np.sin(angles)]))
    assert (P.diameter, rs.hausdorff(P, P / 2)) == pytest.approx((4, 1))
    assert (
        P.contains(P) and not P.contains(1.000001 * P) and not P.contains(P.vertices * 1.0001).any()
    )
    sphere = np.random.default_rng(0).normal(size=(3000, 3))
    S = rs.hull(sphere / np.linalg.norm(sphere, axis=1, keepdims=True))
    assert S.contains(S) and not S.contains(S + 1e-6 * np.eye(3)[0])
    assert rs.hausdorff(S, S / 2) == pytest.approx(0.5)
    farthest = max(np.linalg.norm(S.vertices - vertex, axis=1).max() for vertex in S.vertices)
    assert S.diameter == pytest.approx(farthest, rel=1e-14)


def test_hausdorff_distances_of_rings_are_those_of_their_vertices():
    rng = np.random.default_rng(0)
    for n, m in itertools.product([1, 2, 3, 7], repeat=2):
        A, B = (rs.hull(rng.integers(-2, 3, (40, k, 2))) for k in (n, m))
        expected = [
            max(P.distance(Q.vertices).max(), Q.distance(P.vertices).max())
            for P, Q in zip(A, B, strict=True)
        ]
        assert_allclose(rs.hausdorff(A, B), expected, atol=1e-12)


def test_a_flat_set_whose_short_axis_is_under_the_rounding_of_its_long_ones():
    scale = np.array([1e-7, 11126.43, 1e7])
    shift = scale * [0, 3621.745851, -6346.051118]
    P = rs.hull([[0.25, 0.25, 0.5], [0.5, 0.375, 0.375], [0.25, 0.5, 0.25]] * scale + shift)
    points = [[0.3, 0.375, 0.375], [0.4375, 0.5, 0.25]] * scale + shift
    assert P.contains(points).tolist() == [True, False]


@pytest.mark.parametrize("p", [4, 5])
def test_flat_sets_in_unlike_units_lie_within_their_own_halfspaces(p):
    rng = np.random.default_rng(p)
    for _ in range(200):
        scale, shift = units.change_of_units(rng, p)
        scale = np.maximum(scale, 1e-14 * scale.max())
        points = rng.integers(0, 3, (50 * p, p)) / 2 * scale + shift
        flats = hulls.derived_hulls(points, p * np.arange(51))
        rows, offsets = flats.rows
        assert (extents.paired_supports(flats, rows, offsets) <= rows[:, p] + rows[:, -1]).all()


def test_a_flat_set_in_unlike_units_touches_a_solid_with_a_corner():
    scale = np.r_[0.26633620452131296, 0.4787436538437197, 1.6519832834087497e-5]
    scale = np.r_[scale, 1.9149109950525501e-14]
    shift = [0, 54.54088913964423, 0, 6.681564324293383e-14]
    flat = [[1, 1, 1, 1], [1, 1, 1, 0], [2, 2, 1, 1], [0, 0, 2, 1]]
    solid = [[1, 2, 0, 2], [2, 0, 0, 1], [2, 2, 0, 2], [1, 0, 0, 2], [0, 0, 0, 1], [2, 0, 2, 0]]
    A, B = (rs.hull(X * scale / 2 + shift) for X in (flat, [*solid, [0, 2, 0, 0]]))
    assert_allclose(((A & B).vertices - shift) / scale, [[0.5, 0.5, 0.5, 0]], atol=1e-9)


@pytest.mark.parametrize("p", [3, 4, 5, 6])
@pytest.mark.parametrize("far", [1e5, 1e7, 1e9])
def test_a_far_intersection_keeps_the_vertices_where_many_planes_meet(p, far):
    clouds = far + np.random.default_rng(0).normal(size=(8, 12, p))
    near = rs.hull(clouds - far) & rs.box(np.full(p, -1), np.full(p, 1))
    there = rs.hull(clouds) & rs.box(np.full(p, far - 1), np.full(p, far + 1))
    assert_array_equal(there.n_vertices, near.n_vertices)
    assert_array_equal(there.n_facets, near.n_facets)
    assert_allclose(there.volume, near.volume, rtol=1e-14 * far)
