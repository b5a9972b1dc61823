"""Mappings that are stated rather than fitted."""

import cvxpy as cp
import numpy as np
import pytest

import curator
import randset as rs
from tests.mappings.cases import running_example, unit_box


def awkward_sets(p):
    rng = np.random.default_rng(p)
    return rs.hull([rng.normal(size=(n, p)) for n in (1, 2, 3, p + 1, 12, 12)])


def by_cvxpy(objective, sets):
    points = []
    for vertices in sets.vertices:
        weights = cp.Variable(len(vertices), nonneg=True)
        problem = cp.Problem(cp.Minimize(objective(weights @ vertices)), [cp.sum(weights) == 1])
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
        points.append(weights.value @ vertices)
    return np.array(points)


@pytest.mark.parametrize("p", [1, 2, 4])
def test_a_quadratic_by_all_three_routes(p):
    rng = np.random.default_rng(0)
    root, center, sets = rng.normal(size=(p, p)), rng.normal(size=p) / 2, awkward_sets(p)
    fast = curator.QuadraticMapping(center, root.T @ root)(sets)
    expected = by_cvxpy(lambda z: cp.sum_squares(root @ (z - center)), sets)
    np.testing.assert_allclose(fast, expected, atol=1e-5)
    general = curator.ConvexMapping(lambda z: np.square((z - center) @ root.T).sum(axis=1))
    np.testing.assert_allclose(general(sets), fast, atol=1e-5)


@pytest.mark.parametrize(
    ("gradient", "accuracy"), [(lambda z: 2 * (z - 0.3) + np.sign(z), 1e-5), (None, 1e-3)]
)
def test_a_function_with_kinks(gradient, accuracy):
    sets = awkward_sets(3)
    mapping = curator.ConvexMapping(lambda z: ((z - 0.3) ** 2 + abs(z)).sum(axis=1), gradient)
    expected = by_cvxpy(lambda z: cp.sum_squares(z - 0.3) + cp.norm1(z), sets)
    np.testing.assert_allclose(mapping(sets), expected, atol=accuracy)


def test_a_function_defined_only_inside_the_space():
    entropy = curator.ConvexMapping(lambda z: (z * np.log(z)).sum(axis=1))
    np.testing.assert_allclose(entropy(rs.box([0, 0], [1, 0.2])), [1 / np.e, 0.2], atol=1e-6)
    np.testing.assert_allclose(entropy(rs.hull(np.eye(3))), np.full(3, 1 / 3), atol=1e-6)


def test_bad_functions_are_named():
    with pytest.raises(ValueError, match="positive definite"):
        curator.QuadraticMapping([0, 0], [[1, 0], [0, 0]])
    with pytest.raises(ValueError, match="f must take points of shape"):
        curator.ConvexMapping(lambda z: z**2)(unit_box(2))
    with pytest.raises(ValueError, match="f is not finite"):
        curator.ConvexMapping(lambda z: np.full(len(z), np.nan))(unit_box(2))


@pytest.mark.parametrize("p", [1, 3])
def test_the_closed_form_is_exact_in_the_limit_even_near_the_boundary(p):
    thetas, sets, space = running_example(p)
    np.testing.assert_allclose(curator.EndpointMapping(space, 0.1)(sets), thetas, atol=1e-15)


def test_the_cases_that_the_closed_form_leaves_open():
    sets = rs.box([[0.0], [0.25], [0.01], [0.05]], [[1.0], [0.5], [0.95], [0.5]])
    points = curator.EndpointMapping(unit_box(1), 0.1)(sets)
    np.testing.assert_allclose(points.ravel(), [0.5, 0.375, 0.95, 0.5])
