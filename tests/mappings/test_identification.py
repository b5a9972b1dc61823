"""What the families recover, and what they admit that they cannot."""

import numpy as np
import pytest
from scipy.spatial import KDTree

import curator
import randset as rs
from tests.mappings.cases import clouds, laplace_members, planted, running_example, unit_box


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("p", [1, 2, 3, 5])
def test_auto_recovers_the_running_example(p, shared):
    fit = curator.calibrate(*running_example(p, size=300, shared=shared))
    assert fit.rmse < 1e-8
    assert fit.within_tolerance
    assert (fit.mapping.family, fit.mapping.degree) == ("vertex", 1)


@pytest.mark.parametrize("degree", [2, 3, 4, 16])
def test_higher_degrees_are_exact_from_the_edge_to_the_centre(degree):
    mapping = curator.calibrate(*running_example(2), "vertex", degree).mapping
    thetas = np.array([[0.5, 0.5], [1e-7, 0.3], [0.9, 1 - 1e-7]])
    np.testing.assert_allclose(mapping(rs.box(np.zeros((3, 2)), thetas)), thetas, atol=1e-12)


@pytest.mark.parametrize(("lower", "width"), [(1000.0, 1.0), (0.0, 1e-7), (-3e6, 5e6)])
def test_the_place_and_size_of_the_space_do_not_matter(lower, width):
    model = curator.models.RegimeLimit(rs.box([lower] * 2, [lower + width] * 2))
    fit = curator.calibrate(*curator.models.simulate_pairs(model, 300, rng=0), model.space)
    assert fit.rmse < 1e-10 * width


def test_a_flat_space_has_its_boundary_within_its_own_plane():
    rng = np.random.default_rng(0)
    thetas = rng.dirichlet(np.ones(3), 300)
    sets = rs.hull(np.stack([thetas, np.eye(3)[rng.integers(3, size=300)]], axis=1))
    assert curator.calibrate(thetas, sets, rs.hull(np.eye(3))).rmse < 1e-10


def test_baselines_match_their_closed_forms():
    fit = curator.calibrate(*running_example(size=20_000), "vertex", 1)
    expected = {"centroid": 12**-0.5, "steiner": 12**-0.5, "uniform": 1 / 3}
    assert fit.baselines == pytest.approx(expected, abs=0.01)
    assert fit.tolerance == pytest.approx(0.05 * 12**-0.5, rel=1e-3)


def test_the_centroid_family_recovers_a_weight_on_sets_of_any_mass():
    def weight(t):
        return 100 * (1 + t + 2 * t**2)

    first, second = (
        planted(weight, [0, 0], [1, 1], 100),
        planted(lambda t: 3 * weight(t), [0, 0], [1, 1], 100, seed=1),
    )
    sets = rs.concatenate([first[1], second[1]])
    fit = curator.calibrate(np.vstack([first[0], second[0]]), sets, unit_box(2))
    assert (fit.mapping.family, fit.mapping.degree) == ("centroid", 2)
    assert fit.rmse < 1e-10
    t = np.linspace(0, 2, 5)
    np.testing.assert_allclose(fit.mapping.weight(t), weight(t) / weight(2), atol=1e-8)


def test_the_plain_centroid_wins_where_it_is_exact():
    _, sets, space = clouds(2)
    fit = curator.calibrate(sets.centroid, sets, space)
    assert (fit.mapping.family, fit.mapping.degree, fit.rmse < 1e-14) == ("centroid", 0, True)


@pytest.mark.parametrize(
    ("scales", "p"), [((0.01, 0.5), 1), ((0.05, 0.1, 1.0), 2), ((1.0, 2.0), 1), ((1e-6, 0.1), 3)]
)
def test_auto_does_as_well_as_the_best_member(scales, p):
    fit = curator.calibrate(*laplace_members(scales, p, size=2000))
    members = [fit.baselines[f"member {j + 1}"] for j in range(len(scales))]
    assert fit.rmse < 1.05 * min(members)


def test_members_are_weighted_by_inverse_variance():
    fit = curator.calibrate(*laplace_members((0.001, 0.002), size=20_000), "members")
    np.testing.assert_allclose(fit.mapping.coefficients, [0.8, 0.2], atol=0.02)


def fit_and_conditional_means(scales):
    thetas, members, space = laplace_members(scales, size=8000)
    fit = curator.calibrate(thetas, members.sets, space)
    known, others, _ = laplace_members(scales, size=50_000, seed=1)
    tree = KDTree(np.hstack([others.points.min(axis=1), others.points.max(axis=1)]))
    neighbours = tree.query(np.hstack(fit.held_out.sets.bounds), k=50)[1]
    return fit, known[neighbours].mean(axis=1)


@pytest.mark.parametrize("scales", [(0.01, 0.5), (0.05, 0.2), (0.02, 0.1, 0.5), (0.02, 5.0)])
def test_sets_alone_come_near_the_conditional_mean(scales):
    fit, means = fit_and_conditional_means(scales)
    assert fit.rmse < 1.25 * np.sqrt(np.mean((means - fit.held_out.thetas) ** 2))


@pytest.mark.parametrize("scales", [(1.0, 2.0), (3.0, 3.0)])
def test_very_noisy_sets_come_near_the_best_point_inside_them(scales):
    fit, means = fit_and_conditional_means(scales)
    inside = np.clip(means, *fit.held_out.sets.bounds)
    assert fit.rmse < 1.03 * np.sqrt(np.mean((inside - fit.held_out.thetas) ** 2))


@pytest.mark.slow
@pytest.mark.parametrize("p", [4, 5, 6])
def test_larger_products_of_the_running_example(p):
    fit = curator.calibrate(*running_example(p, size=2000))
    assert fit.rmse < 1e-8
    assert min(trial.rmse for trial in fit.trials if trial.family == "divergence") > 0.1


def test_sets_without_information_are_not_within_tolerance():
    thetas, sets, space = clouds(2)
    fit = curator.calibrate(np.random.default_rng(1).permutation(thetas), sets, space)
    assert not fit.within_tolerance
    assert fit.verdict.startswith("The mapping does not recover θ")
