import numpy as np
import pytest

import randset as rs


def unit_directions(p, count=2000):
    directions = np.random.default_rng(p).normal(size=(count, p))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def assert_encloses(approximation, support, slack=1e-12):
    """Hausdorff distance is the largest gap between support functions."""
    inner, outer = approximation.inner, approximation.outer
    directions = np.vstack([unit_directions(inner.ambient_dim), inner.halfspaces[0][:2000]])
    low, exact, high = inner.support(directions), support(directions), outer.support(directions)
    assert np.all(low <= exact + slack)
    assert np.all(exact <= high + slack)
    assert np.max(high - low) <= approximation.error + slack


def test_a_disc_lies_between_regular_polygons():
    disc = rs.approximate_ball([3, -1], 2, n_directions=16)
    angle = np.pi / 16
    assert disc.inner.volume == pytest.approx(64 * np.sin(angle) * np.cos(angle))
    assert disc.outer.volume == pytest.approx(64 * np.tan(angle))
    assert disc.error == pytest.approx(2 / np.cos(angle) - 2)


@pytest.mark.parametrize("p", range(1, 9))
def test_ellipsoids(p):
    rng = np.random.default_rng(p)
    center, matrix = rng.normal(size=p), rng.normal(size=(p, p))
    ellipsoid = rs.approximate_ellipsoid(center, matrix)
    assert_encloses(ellipsoid, lambda u: u @ center + np.linalg.norm(u @ matrix, axis=1))


@pytest.mark.parametrize("rank", [0, 1, 2])
def test_flat_ellipsoids(rank):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(5, rank)) @ rng.normal(size=(rank, 5))
    ellipsoid = rs.approximate_ellipsoid(np.zeros(5), matrix, tolerance=1e-2)
    assert (ellipsoid.inner.dim, ellipsoid.outer.dim) == (rank, rank)
    assert ellipsoid.error <= 1e-2
    assert_encloses(ellipsoid, lambda u: np.linalg.norm(u @ matrix, axis=1))


@pytest.mark.parametrize(("p", "tolerance"), [(1, 1e-5), (2, 1e-3), (3, 3e-2), (4, 0.3)])
@pytest.mark.parametrize(
    "support",
    [
        lambda u: np.linalg.norm(u, ord=3, axis=1),
        lambda u: np.abs(u).sum(axis=1) + 0.5 + 7 * u[:, 0],
        lambda u: np.abs(u).max(axis=1),
    ],
    ids=["l-1.5 ball", "rounded box", "cross-polytope"],
)
def test_from_support_values_alone(support, p, tolerance):
    approximation = rs.approximate(support, p, tolerance=tolerance)
    assert approximation.error <= tolerance
    assert_encloses(approximation, support)


@pytest.mark.slow
@pytest.mark.parametrize("p", range(5, 9))
@pytest.mark.parametrize("skew", [0, 0.5])
def test_the_default_budget_works_in_many_dimensions(p, skew):
    matrix = np.eye(p) + skew * np.random.default_rng(p).normal(size=(p, p))

    def support(u):
        return np.linalg.norm(u @ matrix, axis=1)

    assert_encloses(rs.approximate(support, p), support)


def test_a_flat_set_from_support_values_alone():
    matrix = np.random.default_rng(0).normal(size=(3, 2))

    def support(u):
        return np.linalg.norm(u @ matrix, axis=1)

    assert_encloses(rs.approximate(support, 3, tolerance=0.05), support, slack=1e-6)


def test_a_polytope_is_recovered():
    polytope = rs.hull(np.random.default_rng(0).normal(size=(10, 3)))
    found = rs.approximate(polytope.support, 3, support_point=polytope.support_point)
    assert found.error < 1e-9
    assert found.inner.equals(polytope)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.approximate(lambda u: -np.ones(len(u)), 2), "not the support function"),
        (lambda: rs.approximate(lambda u: u[:, 0] + 1, 2, support_point=lambda u: 3 * u), "reach"),
        (lambda: rs.approximate(lambda u: 1.0, 2), r"must return shape \(4,\)"),
        (lambda: rs.approximate(lambda u: np.full(len(u), np.inf), 2), "must be bounded"),
        (lambda: rs.approximate_ball([0, 0], -1), "radius"),
        (lambda: rs.approximate_ball([0, 0], n_directions=3), "at least 4"),
        (lambda: rs.approximate_ball([0, 0], tolerance=1e-3, n_directions=8), "larger"),
        (lambda: rs.approximate_ball(np.zeros(8), n_directions=10_000), "limited to"),
        (lambda: rs.approximate_ball(np.zeros(9)), "dimension"),
        (lambda: rs.approximate_ellipsoid([0, 0], np.eye(3)), "shapes"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
