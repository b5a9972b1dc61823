"""Bad input and input past the limits gets an error that names the cause."""

import numpy as np
import pytest

import randset as rs

SQUARE, CUBE = rs.box([0, 0], [1, 1]), rs.box([0, 0, 0], [1, 1, 1])
THREE = rs.concatenate([SQUARE] * 3)


def spoiled(p, value):
    clouds = np.random.default_rng(0).normal(size=(4, 6, p))
    clouds[2, 3, -1] = value
    return clouds


@pytest.mark.parametrize("p", [1, 2, 3, 8])
@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinite"), (1e200, "limit")]
)
def test_bad_coordinates_name_the_set(p, value, cause):
    with pytest.raises(ValueError, match=f"set 2 .*{cause}"):
        rs.hull(spoiled(p, value))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.hull([1.0, 2.0]), r"expected \(n, p\)"),
        (lambda: rs.hull(np.zeros((3, 1001))), "1 to 1,000 dimensions"),
        (lambda: rs.hull([np.zeros((3, 2)), np.zeros((3, 3))]), "mismatched dimensions: set 1"),
        (lambda: rs.hull([[0, "a"]]), "must be numbers"),
        (lambda: rs.hull([[1j, 0]]), "complex"),
        (lambda: rs.hull([[0, 0], [np.nan, 1]], groups=["a", "b"]), "group b"),
        (lambda: rs.hull([[0, 0]], groups=[1, 2]), "groups has shape"),
        (lambda: rs.from_ragged([[0, 0]], [0, 2]), "offsets"),
        (lambda: rs.box([[0, 0], [0, 2]], [1, 1]), "axis 1 of set 1"),
        (lambda: rs.from_halfspaces([[1, 0]], [1, 2]), "one entry for each row"),
        (lambda: rs.from_halfspaces([[1, 0]], [np.nan]), "NaN"),
        (lambda: rs.from_halfspaces([[1], [-1]], [[1, 1], [1, np.inf]]), "set 1 .* unbounded"),
        (
            lambda: rs.zonotope(np.zeros(8), np.sin(np.arange(480) ** 2).reshape(60, 8)).facets,
            "limit",
        ),
        (lambda: SQUARE + CUBE, "mismatched dimensions"),
        (lambda: THREE & THREE[:2], "cannot pair 3 sets with the 2"),
        (lambda: SQUARE - SQUARE, r"minkowski_difference.*P \+ \(-Q\)"),
        (lambda: SQUARE.nearest([0, np.nan]), "NaN"),
        (lambda: SQUARE.contains([0, 0, 0]), "dimension 2"),
        (lambda: SQUARE.project([2]), "below 2"),
        (lambda: CUBE.product(rs.box([0] * 998, [1] * 998)), "1 to 1,000 dimensions"),
        (lambda: SQUARE.minkowski_difference(rs.empty(2)), "empty"),
        (lambda: rs.concatenate([SQUARE, rs.empty(2)]).sample(1), "set 1: it is empty"),
        (lambda: rs.surface_integrals(SQUARE, degree=41, domain=(0, 2)), "limit of 40"),
        (lambda: rs.radial_moments(SQUARE, degree=2, domain=(2, 2)), "t_min < t_max"),
        (lambda: rs.integrate(lambda x: 1.0, SQUARE), "one row each"),
    ],
)
def test_the_cause_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_sets_cannot_be_changed():
    points = np.eye(3)
    P = rs.hull(points)
    points[:] = 0
    assert P.measure == pytest.approx(3**0.5 / 2)
    for array in P.vertices, P.centroid, P.halfspaces[0]:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 7
    with pytest.raises(AttributeError, match="immutable"):
        P.volume = 1


def test_numpy_leaves_the_operators_to_the_set():
    assert (np.ones(2) + SQUARE).equals(rs.box([1, 1], [2, 2]))
    assert (np.float64(2) * SQUARE).volume == 4
    assert sum([SQUARE, SQUARE]).volume == 4


def test_a_bad_thread_count(monkeypatch):
    monkeypatch.setenv("RANDSET_THREADS", "many")
    with pytest.raises(ValueError, match="RANDSET_THREADS"):
        rs.hull(np.zeros((100_000, 3, 2)))


@pytest.mark.slow
def test_the_facets_of_a_sphere_in_eight_dimensions_are_refused():
    points = np.random.default_rng(0).normal(size=(10_000, 8))
    with pytest.raises(rs.LimitError, match="500,000 facets"):
        _ = rs.hull(points / np.linalg.norm(points, axis=1, keepdims=True)).n_facets
