"""The solvers for unbuilt sets, against SciPy's and against their optimality conditions."""

import numpy as np
import pytest
from scipy.optimize import linprog, lsq_linear

import randset as rs

close = np.testing.assert_allclose


def is_nearest(sets, points, found):
    """No point of the set lies beyond the plane through the nearest one."""
    steps = points - found
    reach = np.array(
        [rs.as_array(sets)[k % len(rs.as_array(sets))].support(u) for k, u in enumerate(steps)]
    )
    return sets.contains(found).all() and np.allclose(reach, np.vecdot(steps, found), atol=1e-9)


@pytest.mark.parametrize("p", [9, 16, 50])
@pytest.mark.parametrize("lattice", [False, True])
def test_nearest_points(p, lattice):
    rng = np.random.default_rng(p)

    def draw(*shape):
        return rng.integers(-1, 2, shape) * 1.0 if lattice else rng.normal(size=shape)

    points = draw(12, p) * np.geomspace(0.03, 30, 12)[:, None]
    hulls, generators = rs.hull(draw(12, 4 * p, p)), draw(4 * p, p)
    zonotope = rs.zonotope(np.zeros(p), generators)
    rows = np.vstack([draw(3 * p, p), np.eye(p), -np.eye(p)])
    cell = rs.from_halfspaces(rows, np.ones(5 * p))
    box = rs.box(-np.ones(p), np.ones(p))
    for sets in hulls, zonotope, cell, hulls + box, hulls + hulls[0] + 0.1 * zonotope, cell + box:
        assert is_nearest(sets, points, sets.nearest(points))
    fits = [lsq_linear(generators.T, x, (-1, 1), "bvls", 1e-14, max_iter=9999) for x in points]
    assert (zonotope.contains(points) == [fit.cost < 1e-16 for fit in fits]).all()


@pytest.mark.parametrize("p", [10, 30])
@pytest.mark.parametrize("kind", ["round", "degenerate", "flat", "units", "huge box", "turned"])
def test_support_of_halfspaces(p, kind):
    rng = np.random.default_rng(p)
    A, b, units, origin = rng.normal(size=(5 * p, p)), np.ones(5 * p), np.ones(p), np.zeros(p)
    if kind in ("degenerate", "turned"):
        A = np.vstack([rng.integers(0, 2, (4 * p, p)), np.eye(p), -np.eye(p), -np.eye(p)])
        b = np.repeat([1.0, 0.0], [5 * p, 2 * p])
    if kind == "turned":
        A = A @ np.linalg.qr(rng.normal(size=(p, p)))[0]
    if kind == "flat":
        level = A[:3].sum(axis=0)
        A, b = np.vstack([A, A[:3], -level]), np.r_[b, 0, 0, 0, 0]
    if kind == "units":
        units = np.geomspace(1e-7, 1e7, p)
        origin = 1e3 * rng.normal(size=p)
    directions = np.vstack([rng.normal(size=(6, p)), np.eye(p)[:2], A[:2]])
    expected = [-linprog(-u, A, b, bounds=(None, None)).fun for u in directions]
    if kind == "huge box":
        A, b = np.vstack([A, np.eye(p), -np.eye(p)]), np.r_[b, np.full(2 * p, 1e20)]
    cell = rs.from_halfspaces(A / units, b + A @ origin)
    close(cell.support(directions / units) - directions @ origin, expected, atol=1e-8)
    assert cell.contains(cell.support_point(directions / units)).all()
    assert cell.dim == p - 3 * (kind == "flat")
    cut = -directions[0] / units, -expected[0] - directions[0] @ origin
    for gap in -1e-6, 1e-6:
        assert (cell & rs.halfspaces(cut[0], cut[1] - gap)).is_empty == (gap > 0)
        assert cell.intersects(rs.halfspaces(cut[0], cut[1] - gap)) == (gap < 0)


@pytest.mark.parametrize("p", [9, 33])
def test_containment_of_clouds_is_exact_on_the_boundary(p):
    rng = np.random.default_rng(p)
    clouds, A = rng.normal(size=(50, 2 * p, p)) + 100, rng.normal(size=(50, 4 * p + 1, p))
    clouds[7] *= 1e60
    reach = np.einsum("knp,jmp->kjnm", clouds, A).max(axis=2)
    own = reach[np.arange(50), np.arange(50)]
    for margin in 0, -1e-9, 0.5:
        b = own + margin * np.maximum(np.abs(own), 1) * (
            rng.random(own.shape) < 0.05 + (margin > 0)
        )
        inside = rs.inside_pairs(rs.hull(clouds), rs.halfspaces(A, b))
        assert (inside == (reach <= b[None] + 1e-13 * np.abs(b)).all(axis=2)).all()


@pytest.mark.parametrize("seed", range(12))
def test_flat_systems_in_any_units(seed):
    rng, p, d = np.random.default_rng(seed), 12, [0, 1, 3, 11][seed % 4]
    across = np.eye(p)[d:]
    A = np.vstack([np.ones(p), -np.eye(p), across, -across.sum(axis=0)])
    turn, units = np.linalg.qr(rng.normal(size=(p, p)))[0], 10 ** rng.uniform(-7, 7, p)
    origin, b = rng.normal(size=p), np.eye(len(A))[0]
    simplex = rs.from_halfspaces(A @ turn / units, b + A @ turn @ origin)
    corners = rs.hull((np.vstack([np.zeros(p), turn[:d]]) + origin) * units)
    assert simplex.dim == d and simplex.contains(corners)
    points = (origin + rng.normal(size=(3, p))) * units
    close(simplex.distance(points), corners.distance(points), rtol=1e-9)


@pytest.mark.parametrize("share", [0.02, 0.2, 1])
def test_rows_with_rounding_in_place_of_zeros(share):
    rng, p = np.random.default_rng(0), 20
    A, b = np.vstack([np.ones(p), -np.eye(p)]), np.eye(p + 1)[0]
    for noisy in rng.random((p + 1, 1)) < share, np.eye(p + 1, 1, -3), rng.random(p) < share:
        units = 10 ** rng.uniform(-0.5, 0.5, p)
        rows = (A + 5e-17 * noisy * rng.normal(size=A.shape)) / units
        simplex = rs.from_halfspaces(rows, b + 1e-17 * rng.normal(size=p + 1))
        close(simplex.bounds / units, [np.zeros(p), np.ones(p)], atol=1e-12)
        assert simplex.dim == p


def disguised(seed, disguise):
    """A simplex or a cube, and the matrix, origin and units in which it is given."""
    rng, p = np.random.default_rng(seed), 12
    axes, turn = np.eye(p), np.linalg.qr(rng.normal(size=(p, p)))[0]
    A, b = [
        (np.vstack([-axes, np.ones(p)]), np.eye(p + 1)[p]),
        (np.vstack([-axes[0], axes[:-1] - axes[1:], axes[-1]]), np.eye(p + 1)[p]),
        (np.vstack([-axes, axes]), np.repeat([0.0, 1.0], p)),
    ][seed % 3]
    matrix = {
        "huge box": turn,
        "rounded zeros": turn @ turn.T,
        "thin": turn / 10 ** np.linspace(-5, 0, p)[:, None],
    }[disguise]
    origin = 1e3 * rng.normal(size=p) * (rng.random(p) < 0.3)
    return A, b, matrix, origin, 10 ** rng.uniform(-7, 7, p)


@pytest.mark.parametrize("disguise", ["huge box", "rounded zeros", "thin"])
@pytest.mark.parametrize("seed", range(9))
def test_no_disguise_makes_a_system_empty_flat_or_unbounded(seed, disguise):
    A, b, matrix, origin, units = disguised(seed, disguise)
    p, box = len(units), np.tile(np.vstack([np.eye(len(units)), -np.eye(len(units))]), (3, 1))

    def given(A, b):
        if disguise == "huge box":
            A, b = np.vstack([A, box]), np.r_[b, np.full(len(box), 1e18)]
        return rs.from_halfspaces(A @ matrix / units, b + A @ matrix @ origin)

    aims = np.random.default_rng(seed).normal(size=(4, p))
    expected = [-linprog(-u, A, b, bounds=(None, None)).fun for u in aims]
    cell = given(A, b)
    assert cell.dim == p
    close(cell.support(aims @ matrix / units) - aims @ matrix @ origin, expected, atol=1e-5)
    assert given(np.vstack([A, -aims[0]]), np.r_[b, -expected[0] - 0.01]).is_empty
    if disguise == "thin":
        with pytest.raises(rs.UnboundedError):
            given(A[:-1], b[:-1])


@pytest.mark.parametrize("seed", range(6))
def test_a_simplex_whose_slanted_row_barely_closes_an_axis(seed):
    slopes = 10 ** np.random.default_rng(seed).uniform(-11, 0, 10)
    A = np.vstack([-np.eye(10), slopes])
    upper = rs.from_halfspaces(A, np.ones(11)).support(np.eye(10))
    close(upper, (1 + slopes.sum()) / slopes - 1, rtol=1e-9)


def test_many_rows_in_few_dimensions_are_not_built():
    A = np.random.default_rng(0).normal(size=(600, 8))
    cell = rs.from_halfspaces(A, np.ones(600))
    close(cell.support(A[0]), -linprog(-A[0], A, np.ones(600), bounds=(None, None)).fun)


def test_a_set_does_not_depend_on_its_batch():
    rng, p = np.random.default_rng(0), 12
    clouds = [
        rng.normal(size=(n, p)) * 10.0 ** rng.integers(-9, 9) for n in rng.integers(1, 40, 25)
    ]
    sets, points = rs.hull(clouds), np.array([cloud.mean(axis=0) for cloud in clouds])
    points[::2] *= 1 + 1e-6
    for k, cloud in enumerate(clouds):
        alone = rs.hull(cloud)
        assert (alone.dim, alone.contains(points[k])) == (sets.dim[k], sets.contains(points)[k])
        close(alone.nearest(3 * points[k]), sets.nearest(3 * points)[k], rtol=1e-9)


def test_sums_of_very_many_terms():
    rng = np.random.default_rng(0)
    generators = rng.normal(size=(5000, 30)) / 5000
    ends = np.stack([-generators, generators], axis=1)
    directions = rng.normal(size=(3, 30))
    for mean in rs.zonotope(np.zeros(30), generators), rs.minkowski_sum(rs.hull(ends)):
        close(mean.support(directions), np.abs(generators @ directions.T).sum(axis=0))
        corners = mean.support_point(directions)
        assert mean.contains(0.999 * corners).all() and not mean.contains(1.001 * corners).any()
        close(mean.nearest(corners + directions), corners, atol=1e-9)
        plane = mean.project([0, 1])
        close(plane.volume, rs.zonotope([0, 0], generators[:, :2]).volume)
        assert plane.n_vertices > 9900


def test_lists_still_stand_for_sums():
    rng = np.random.default_rng(0)
    for p in 3, 12:
        points, box = rng.normal(size=(30, 4, p)), rs.box_family(np.zeros(p), [0.5])
        cubes = rs.box_family(np.zeros(p), [2.5, 3.0])
        reach = np.abs(points).max(axis=(1, 2)) + 0.5
        assert (rs.inside_pairs([points, box], cubes) == (reach[:, None] <= [2.5, 3.0])).all()
        close(rs.gauge([points, box], cubes[1], np.zeros(p)), reach / 3)


@pytest.mark.parametrize("n, p", [(300, 21), (70, 90)])
@pytest.mark.parametrize("kind", ["plain", "sorted", "lattice", "far", "units"])
def test_large_hulls_from_near_and_far(n, p, kind):
    """Near ones need more points than are tried first. Sorted ones mislead the first choice."""
    rng = np.random.default_rng(n)
    cloud, units, origin = rng.normal(size=(n, p)), np.ones(p), np.zeros(p)
    points = rng.normal(size=(16, p)) * np.geomspace(0.02, 20, 16)[:, None]
    points[0] = cloud.mean(axis=0)
    if kind == "sorted":
        cloud = cloud[np.argsort(cloud[:, 0])] * np.r_[30, np.ones(p - 1)]
    if kind == "lattice":
        cloud, points = np.round(cloud), np.round(points)
    if kind == "far":
        origin += 1e6
    if kind == "units":
        units = np.geomspace(1e-6, 1e6, p)
    systems = [np.vstack([(cloud - x).T, np.ones(n)]) for x in points]
    # Not nnls, which in SciPy 1.15 stops short of the optimum here.
    last = np.eye(p + 1)[p]
    weights = np.array([lsq_linear(A, last, (0, np.inf), "bvls", 1e-14).x for A in systems])
    expected = weights @ cloud / weights.sum(axis=1, keepdims=True)
    hull = rs.hull(cloud * units + origin)
    if kind != "units":
        close(hull.nearest(points + origin) - origin, expected, atol=1e-7)
    away = points - expected
    outside = np.linalg.norm(away, axis=1) > 1e-6
    assert outside.sum() >= 6
    assert not hull.contains((expected + 1e-4 * away)[outside] * units + origin).any()
    assert hull.contains((0.99 * expected + 0.01 * cloud.mean(axis=0)) * units + origin).all()


@pytest.mark.parametrize("p", [9, 30, 70])
def test_rows_that_single_precision_cannot_tell_apart(p):
    """Each side of a turned cube comes six times, and the copies are 1e-9 apart."""
    rng = np.random.default_rng(p)
    turn, directions = np.linalg.qr(rng.normal(size=(p, p))).Q, rng.normal(size=(20, p))
    limits = 1 + 1e-9 * rng.permuted(np.tile(np.arange(6.0)[:, None], 2 * p), axis=0)
    cube = rs.from_halfspaces(np.tile(np.vstack([turn, -turn]), (6, 1)), limits.ravel())
    close(cube.support(directions), abs(directions @ turn.T).sum(axis=1), rtol=1e-12)
