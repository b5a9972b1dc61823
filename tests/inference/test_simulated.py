"""Models that can only be simulated, against closed forms."""

import numpy as np
import pytest
from scipy import stats

import curator
import randset as rs
from curator.models import RegimeLimit
from tests.inference.models import (
    Simulated,
    cube,
    example_density,
    hidden,
    laplace,
    laplace_likelihood,
    points,
    total_variation,
)
from tests.inference.studies import mean_study

QUICK = {"rng": 0, "simulations": 100_000}


@pytest.mark.parametrize(
    ("output", "scale", "cells", "bound"),
    [
        ([0.4], 0.1, 2000, 0.03),
        ([0.0], 0.1, 2000, 0.03),
        ([0.02], 0.1, 2000, 0.04),
        ([0.4], 1e-6, 2000, 0.03),
        ([1.0], 1e-6, 2000, 0.03),
        ([0.4, 0.6], 1e-5, 150, 0.06),
        ([0.0, 0.6], 0.1, 150, 0.06),
        ([1.0, 0.0], 1e-4, 150, 0.06),
        ([0.4, 0.6, 1.0], 1e-4, 40, 0.12),
    ],
)
def test_one_laplace_candidate(output, scale, cells, bound):
    t = np.array(output)
    posterior = curator.posterior(laplace(cube(len(t)), scale), t, "centroid", rng=0)
    window = np.maximum(t - 10 * scale, 0), np.minimum(t + 10 * scale, 1)
    assert posterior.method == "simulated"
    assert total_variation(posterior, laplace_likelihood(t, scale), *window, cells) < bound
    assert ((posterior.bandwidth > 0) == ((t > 0) & (t < 1))).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_narrow_posterior_in_a_corner(seed):
    model = laplace(cube(3), 1e-7)
    posterior = curator.posterior(model, [1, 0, 0], "centroid", rng=seed, simulations=200_000)
    assert posterior.sd == pytest.approx([1e-7] * 3, rel=0.3)


def test_the_region_shrinks_with_n_down_to_the_sampling_error():
    sizes = np.array([1e3, 1e4, 1e6, 1e9])
    regions = [
        curator.posterior(hidden(mean_study(1, int(n), 0.05).model), 0.4, "centroid", **QUICK)
        .credible_region(0.95)
        .volume
        for n in sizes
    ]
    assert (np.diff(np.log(regions)) < -1).all()
    assert regions[-1] == pytest.approx(2 * 1.96 * np.sqrt(0.4 * 0.6 / 3 / 1e9), rel=0.06)


def test_uniform_selection_from_solid_sets_needs_no_bandwidth():
    t = np.array([0.3])
    posterior = curator.posterior(hidden(RegimeLimit(cube(1))), t, "uniform", **QUICK)
    assert total_variation(posterior, lambda x: example_density(x, t), 0, 1, 2000) < 0.04
    assert posterior.bandwidth == 0


def test_the_finite_posterior_approaches_the_limits():
    model, t = mean_study(1, 10**7, 1.0, 1e-11).model, np.array([0.3])
    posterior = curator.posterior(model, t, "uniform", **QUICK)
    assert total_variation(posterior, lambda x: example_density(x, t), 0, 1, 2000) < 0.05


def test_random_segments_in_the_plane():
    model = RegimeLimit(cube(2), shared=True)
    exact = curator.posterior(model, [0.3, 0.6], "uniform", rng=0)
    smoothed = curator.posterior(hidden(model), [0.3, 0.6], "uniform", **QUICK)
    region = smoothed.credible_region(0.95)
    assert smoothed.mean == pytest.approx(exact.mean, abs=0.02)
    assert region.contains(exact.sample(2000, rng=0)).mean() > 0.93
    assert region.volume < 0.3


@pytest.mark.parametrize("p", [1, 2, 3])
def test_a_selection_that_pins_theta(p):
    theta = np.array([0.6, 0.2, 0.4])[:p]
    output = (theta + np.array([0, 1, 1])[:p]) / 2
    posterior = curator.posterior(hidden(RegimeLimit(cube(p))), output, "centroid", **QUICK)
    assert posterior.atoms[0] == pytest.approx(theta[None], abs=1e-7)
    assert posterior.atoms[1] == pytest.approx([1], abs=0.01)
    assert posterior.credible_region(0.95).contains(theta)


def test_two_points_with_unequal_slopes():
    def simulate(thetas, rng):
        return points(np.where(thetas < 0.75, thetas / 0.75, (1 - thetas) / 0.25))

    posterior = curator.posterior(Simulated(cube(1), simulate), 0.4, "centroid", **QUICK)
    assert posterior.atoms[0][:, 0] == pytest.approx([0.3, 0.9], abs=1e-6)
    assert posterior.atoms[1] == pytest.approx([0.75, 0.25], abs=0.03)


@pytest.mark.parametrize("p", [1, 2])
def test_a_faint_base_under_a_sharp_peak_keeps_its_mass(p):
    def simulate(thetas, rng):
        sharp = rng.random((len(thetas), 1)) < 0.8
        return points(
            np.where(sharp, rng.normal(thetas, 1e-5).clip(0, 1), rng.random(thetas.shape))
        )

    posterior = curator.posterior(Simulated(cube(p), simulate), [0.4] * p, "centroid", rng=0)
    misses = abs(posterior.sample(10_000, rng=0) - 0.4).max(axis=1)
    assert (misses > 1e-4).mean() == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(("output", "mean"), [(0.5, 2 / 3), (0.501, 1 / 3)])
def test_a_repeated_output_inside_the_space_is_kept_apart(output, mean):
    def simulate(thetas, rng):
        return points(np.where(rng.random(thetas.shape) < thetas, 0.5, rng.random(thetas.shape)))

    posterior = curator.posterior(Simulated(cube(1), simulate), output, "centroid", **QUICK)
    assert posterior.mean == pytest.approx([mean], abs=0.02)


def test_outputs_on_a_grid():
    model = Simulated(cube(1), lambda thetas, rng: points(rng.binomial(20, thetas) / 20))
    posterior = curator.posterior(model, 0.3, "centroid", **QUICK)
    assert total_variation(posterior, lambda x: stats.beta.pdf(x[:, 0], 7, 15), 0, 1, 500) < 0.03
    with pytest.raises(curator.ImpossibleOutputError):
        curator.posterior(model, 0.31, "centroid", **QUICK)


def test_coordinates_on_very_different_scales():
    scales = np.array([1e-3, 20.0])
    space = rs.box([1000, -500], [1001, 500])
    posterior = curator.posterior(laplace(space, scales), [1000.5, 0], "centroid", **QUICK)
    assert posterior.sd == pytest.approx(np.sqrt(2) * scales, rel=0.1)


def test_an_output_on_a_slanted_face():
    triangle = rs.hull([[0, 0], [1, 0], [0, 1]])
    model = Simulated(triangle, lambda x, rng: points(triangle.nearest(rng.normal(x, 0.02))))
    posterior = curator.posterior(model, [0.4, 0.6], "centroid", **QUICK)
    draws = posterior.sample(5000, rng=0)
    depths = (1 - draws.sum(axis=1)) / np.sqrt(2)  # their density is the normal tail probability
    assert depths.min() >= 0
    assert depths.mean() == pytest.approx(0.02 * np.sqrt(2 * np.pi) / 4, rel=0.08)
    assert (draws @ [1, -1]).std() / np.sqrt(2) == pytest.approx(0.02, rel=0.08)


@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_an_output_out_of_reach_is_refused(noise):
    model = Simulated(cube(1), lambda x, rng: points(x / 2 + noise * rng.random(x.shape)))
    with pytest.raises(curator.ImpossibleOutputError, match="came near it"):
        curator.posterior(model, 0.62, "centroid", **QUICK)


def test_a_prior_at_odds_with_the_output_gives_the_right_answer_or_none():
    model = Simulated(cube(1), lambda x, rng: points(rng.normal(x, 0.01).clip(0, 1)))
    prior = stats.norm(0.5, 0.01)
    posterior = curator.posterior(model, 0.54, "centroid", prior, **QUICK)
    assert posterior.mean == pytest.approx([0.52], abs=1e-3)
    for output in (0.58, 0.7):
        with pytest.raises(curator.ImpossibleOutputError, match="too rare"):
            curator.posterior(model, output, "centroid", prior, **QUICK)


def test_the_seed_decides_the_result():
    model = laplace(cube(1), 0.1, 0.5)
    means = [
        curator.posterior(model, 0.3, "uniform", rng=seed, simulations=10_000).mean
        for seed in (1, 1, 2)
    ]
    assert means[0] == means[1] != means[2]
