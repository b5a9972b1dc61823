"""Discrete models and known likelihoods, against closed forms."""

import numpy as np
import pytest
from scipy import optimize, stats

import curator
import randset as rs
from curator.models import RegimeLimit
from tests.inference.models import (
    cube,
    discrete,
    example_density,
    grid,
    laplace,
    laplace_likelihood,
    total_variation,
)


def example(output, top=1.0, **options):
    model = RegimeLimit(cube(np.size(output), upper=top))
    return curator.posterior(model, output, "uniform", rng=0, **options)


def example_cdf(theta, t, top=1.0):
    below = np.log(top / (top - np.minimum(theta, t)))
    return (below + np.log(np.maximum(theta, t) / t)) / -np.log(t * (top - t) / top**2)


def at(function):
    return lambda thetas: function(thetas)[:, None]


@pytest.mark.parametrize(
    ("output", "top", "cells"),
    [
        ([0.3], 1.0, 20_000),
        ([0.5], 1.0, 20_000),
        ([0.01], 1.0, 20_000),
        ([4.9], 5.0, 20_000),
        ([0.3, 0.8], 1.0, 150),
        ([0.3, 0.8, 0.5], 1.0, 30),
    ],
)
def test_the_example_matches_its_closed_form(output, top, cells):
    posterior, t = example(output, top), np.array(output)
    thetas, cell = grid(0 * t, 0 * t + top, cells)
    distance = abs(posterior.pdf(thetas) - example_density(thetas, t, top)).sum() * cell / 2
    assert posterior.method == "exact"
    assert distance < 1e-3
    thetas = top * np.random.default_rng(0).random((50, len(t)))
    assert posterior.pdf(thetas) == pytest.approx(example_density(thetas, t, top), rel=1e-3)


@pytest.mark.parametrize("t", [1e-6, 0.3, 1 - 1e-5])
def test_intervals_and_draws_follow_the_closed_form(t):
    posterior = example(t)
    low, high = posterior.credible_interval(0.9)
    assert example_cdf(np.r_[low, high], t) == pytest.approx([0.05, 0.95], abs=5e-4)
    draws = posterior.sample(5000, rng=1)[:, 0]
    assert stats.kstest(draws, lambda x: example_cdf(x, t)).pvalue > 0.001
    assert len(np.unique(draws)) > 4950


def test_the_papers_region_is_backwards_and_not_of_highest_density():
    alpha, t = 0.05, 0.3
    z = (t * (1 - t)) ** (alpha / 2)
    assert z > 1 - z  # so the printed [z, M - z] is empty
    posterior = example(t)
    ends = posterior.quantile(example_cdf(np.array([1 - z, z]), t))[:, 0]
    assert ends == pytest.approx([1 - z, z], abs=1e-3)
    assert example_cdf(z, t) - example_cdf(1 - z, t) == pytest.approx(1 - alpha)
    # While it holds t, [M - z, z] is the level set of the density, so it is the shortest.
    assert posterior.credible_region(1 - alpha).pieces.ravel() == pytest.approx(
        [1 - z, z], abs=1e-3
    )

    t = 0.01
    z = (t * (1 - t)) ** (alpha / 2)
    posterior = example(t)
    draws = posterior.sample(20_000, rng=0)
    assert ((draws > 1 - z) & (draws < z)).mean() == pytest.approx(0.46, abs=0.015)
    upper = optimize.brentq(lambda x: example_cdf(x, t) - example_cdf(t, t) - 0.95, t, 1)
    assert posterior.credible_region(0.95).pieces.ravel() == pytest.approx([t, upper], abs=1e-3)


def test_a_region_with_two_pieces():
    def around(centre):
        return lambda thetas: np.stack([centre(thetas), centre(thetas) + 0.05], axis=1)

    model = discrete(cube(1), around(lambda x: 0.9 * x), around(lambda x: 0.9 - 0.9 * x))
    region = curator.posterior(model, 0.2, "uniform", rng=0).credible_region(0.999)
    expected = np.array([[0.15, 0.2], [0.7, 0.75]]) / 0.9
    assert region.pieces[:, :, 0] == pytest.approx(expected, abs=2e-4)
    assert region.volume == pytest.approx(0.999 * 0.1 / 0.9, rel=1e-3)
    assert region.contains([[0.2], [0.5], [0.8]]).tolist() == [True, False, True]


def test_two_pieces_in_the_plane():
    square = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * 0.1
    model = discrete(
        cube(2), lambda x: 0.9 * x[:, None] + square, lambda x: 0.9 - 0.9 * x[:, None] + square
    )
    region = curator.posterior(model, [0.2, 0.3], "uniform", rng=0).credible_region(0.9999)
    expected = np.array([[[0.1, 0.2], [0.2, 0.3]], [[0.7, 0.6], [0.8, 0.7]]]) / 0.9
    assert region.pieces == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_a_tiny_atom_is_found(p):
    corners = 1e-6 * cube(p, -1.0).vertices
    model = discrete(cube(p), lambda thetas: thetas[:, None] + corners)
    posterior = curator.posterior(model, [0.37] * p, "uniform", rng=0)
    assert posterior.credible_region(0.9).volume == pytest.approx(0.9 * 2e-6**p, rel=0.01)


def test_an_uninformative_output_returns_the_prior():
    prior = stats.beta(2, 5)
    posterior = curator.posterior(RegimeLimit(cube(1), (1,)), 1.0, "uniform", prior, rng=0)
    assert posterior.pdf([0.1, 0.6]) == pytest.approx(prior.pdf([0.1, 0.6]), rel=1e-3)


def test_a_flat_posterior_gets_a_region_of_the_right_size():
    region = curator.posterior(RegimeLimit(cube(1), (1,)), 0.0, "centroid").credible_region(0.9)
    assert region.pieces.ravel() == pytest.approx([0.05, 0.95], abs=1e-3)


@pytest.mark.parametrize("t", [0.0, 1.0])
def test_the_example_on_the_boundary(t):
    posterior = example(t, prior=stats.beta(2, 2))  # 6θ(1 - θ)/θ at t = 0
    assert posterior.pdf([0.2, 0.7]) == pytest.approx(2 * abs(1 - t - np.array([0.2, 0.7])), 1e-3)
    assert example(t).credible_region(0.5).contains(t)
    assert abs(example(t).median - t) < 1e-4


@pytest.mark.parametrize("p", [1, 2, 3])
def test_a_calibrated_mapping_pins_theta(p):
    model = RegimeLimit(cube(p))
    thetas, sets = curator.models.simulate_pairs(model, 600, rng=0)
    mapping = curator.calibrate(thetas, sets, model.space, family="vertex", degree=2, rng=0).mapping
    theta = np.array([0.3, 0.85, 0.5])[:p]
    posterior = curator.posterior(model, mapping(model.simulate([theta], 0))[0], mapping, rng=0)
    region = posterior.credible_region(0.95)
    assert posterior.atoms[0] == pytest.approx(theta[None], abs=1e-8)
    assert (region.volume, region.probability) == (0, pytest.approx(1))
    assert region.contains([theta, theta + 1e-4]).tolist() == [True, False]
    assert posterior.pdf([theta, theta + 1e-4]).tolist() == [np.inf, 0]
    assert posterior.sample(3, rng=0) == pytest.approx(np.tile(theta, (3, 1)), abs=1e-8)


def test_the_centroid_of_the_example_can_be_undone():
    posterior = curator.posterior(RegimeLimit(cube(2)), [0.2, 0.9], "centroid", rng=0)
    assert posterior.atoms[0] == pytest.approx(np.array([[0.4, 0.8]]), abs=1e-8)


def test_several_points_are_weighed_by_prior_probability_and_slope():
    model = discrete(
        cube(1), at(lambda x: 4 * x * (1 - x)), at(np.square), probabilities=[0.25, 0.75]
    )
    posterior = curator.posterior(model, 0.64, "centroid", lambda x: x[:, 0], rng=0)
    masses = np.array([0.8 * (0.25 / 2.4 + 0.75 / 1.6), 0.2 * 0.25 / 2.4])
    assert posterior.atoms[0][:, 0] == pytest.approx([0.8, 0.2])
    assert posterior.atoms[1] == pytest.approx(masses / masses.sum(), rel=1e-5)
    assert [len(posterior.credible_region(level).pieces) for level in (0.9, 0.99)] == [1, 2]


def test_a_point_mass_beside_a_density():
    model = discrete(cube(1), at(lambda x: x), lambda x: np.stack([0 * x, x], axis=1))
    posterior = curator.posterior(model, 0.2, "uniform", rng=0)
    total = 1 + np.log(5)
    assert posterior.mass_by_dim == pytest.approx({0: 1 / total, 1: 1 - 1 / total}, abs=1e-4)
    assert posterior.pdf(0.5) == pytest.approx(2 / total, rel=1e-3)
    assert posterior.credible_region(0.3).volume == 0


def test_probability_outweighs_any_density():
    model = discrete(cube(1), at(lambda x: np.maximum(x - 0.3, 0)), at(lambda x: 1 - x))
    posterior = curator.posterior(model, 0.0, "centroid", rng=0)
    assert posterior.mass_by_dim == pytest.approx({1: 1})
    assert posterior.pdf([0.1, 0.5]) == pytest.approx([1 / 0.3, 0], rel=1e-3)


@pytest.mark.parametrize("output", [[0.3, 0.6], [0.02, 0.05], [0.3, 0.6, 0.8]])
def test_segments_put_the_posterior_on_rays(output):
    """With t = c + s(θ - c) and s uniform, s has density s^-p on the ray from each corner c."""
    t, p = np.array(output), len(output)
    posterior = curator.posterior(RegimeLimit(cube(p), shared=True), t, "uniform", rng=0)
    corners = cube(p).vertices
    least = abs(t - corners).max(axis=1)
    masses = (least ** (1 - p) - 1) / (p - 1)
    s = ((1 + least) / 2)[:, None]
    on_rays = corners + (t - corners) / s
    expected = s[:, 0] ** (2 - p) / np.linalg.norm(t - corners, axis=1) / masses.sum()
    assert posterior.mass_by_dim == pytest.approx({1: 1})
    assert posterior.pdf(on_rays, dim=1) == pytest.approx(expected, rel=1e-3)
    assert posterior.pdf(on_rays[0] + np.eye(p)[0] * 1e-4) == 0
    assert posterior.credible_region(0.95).volume == 0


def test_a_posterior_on_a_circle():
    def radius(thetas):
        return np.stack([np.linalg.norm(thetas, axis=1) / 2, 0 * thetas[:, 0]], axis=1)

    model = discrete(cube(2, -1.0), at(radius))
    posterior = curator.posterior(model, [0.25, 0], "centroid", lambda x: 1 + x[:, 0], rng=0)
    on_circle = np.array([[0.5, 0], [0, -0.5], [-0.3, 0.4]])
    assert posterior.pdf(on_circle, dim=1) == pytest.approx((1 + on_circle[:, 0]) / np.pi, rel=2e-3)
    assert posterior.mean == pytest.approx([0.125, 0], abs=1e-3)


def test_a_posterior_on_a_plane():
    model = discrete(cube(3), at(lambda x: np.repeat(x.mean(axis=1, keepdims=True), 3, axis=1)))
    posterior = curator.posterior(model, [0.2] * 3, "centroid", rng=0)
    area = np.sqrt(3) / 2 * 0.6**2
    assert posterior.pdf([0.1, 0.2, 0.3], dim=2) == pytest.approx(1 / area, rel=5e-3)


def test_a_space_that_is_far_uneven_or_not_a_box():
    lower, width, t = np.array([1000, -1e-3]), np.array([50, 2e-3]), np.array([0.3, 0.8])
    model = RegimeLimit(rs.box(lower, lower + width))
    posterior = curator.posterior(model, lower + t * width, "uniform", rng=0)
    unit = np.array([[0.5, 0.5], [0.1, 0.9]])
    found = posterior.pdf(lower + unit * width) * width.prod()
    assert found == pytest.approx(example_density(unit, t), rel=1e-3)

    triangle = rs.hull([[0, 0], [1, 0], [0, 1]])
    model = discrete(triangle, lambda x: np.tile(triangle.vertices, (len(x), 1, 1)))
    posterior = curator.posterior(model, [0.2, 0.2], "uniform", rng=0)
    assert posterior.pdf([[0.1, 0.8], [0.6, 0.6]]) == pytest.approx([2, 0], rel=2e-3)


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("scale", [0.1, 1e-7])
def test_a_models_own_likelihood_is_used_at_any_scale(p, scale):
    model, t = laplace(cube(p), scale), np.array([0.0, 0.6, 0.25])[:p]
    model.log_likelihood = lambda output, thetas: -abs(thetas - output).sum(axis=1) / scale
    posterior = curator.posterior(model, t, "centroid", rng=0)
    mass = (scale * (2 - np.exp(-t / scale) - np.exp((t - 1) / scale))).prod()
    thetas = t + scale * np.random.default_rng(0).random((20, p))
    assert posterior.method == "exact"
    assert posterior.pdf(thetas) == pytest.approx(laplace_likelihood(t, scale)(thetas) / mass, 2e-3)


@pytest.mark.parametrize("output", [0.0, 0.4])
def test_the_limit_of_one_laplace_candidate(output):
    model = RegimeLimit(cube(1), (3,), scale=0.1)
    posterior = curator.posterior(model, output, "uniform", rng=0)
    assert total_variation(posterior, laplace_likelihood(output, 0.1), 0, 1, 5000) < 1e-3


@pytest.mark.parametrize(
    ("regimes", "output", "prior"),
    [((1,), 0.3, None), ((1, 2), 1.2, None), ((2,), 0.8, stats.uniform(0, 0.5))],
)
def test_an_impossible_output_is_refused(regimes, output, prior):
    with pytest.raises(curator.ImpossibleOutputError, match="cannot produce the output"):
        curator.posterior(RegimeLimit(cube(1), regimes), output, "uniform", prior)
