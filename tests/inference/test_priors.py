"""Every form of prior, and bad arguments."""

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
    laplace,
    laplace_likelihood,
    points,
    total_variation,
)

BETA = stats.beta(2, 5)
JOINT = stats.multivariate_normal([0.4, 0.5], [[0.04, 0.02], [0.02, 0.03]])
KERNELS = stats.gaussian_kde([[0.2, 0.3, 0.7, 0.5], [0.4, 0.1, 0.6, 0.9]])


def product(thetas):
    return BETA.pdf(thetas).prod(axis=1)


@pytest.mark.parametrize(
    ("p", "prior", "density", "bound"),
    [
        (1, BETA, product, 1e-3),
        (1, "beta(2, 5)", product, 1e-3),
        (1, BETA.pdf, product, 1e-3),
        (1, stats.Normal(mu=0.6, sigma=0.01), lambda x: stats.norm.pdf(x[:, 0], 0.6, 0.01), 1e-3),
        (1, BETA.rvs(20_000, random_state=0), product, 0.03),
        (1, BETA.rvs(20_000, random_state=0).round(2), product, 0.04),
        (2, BETA, product, 1e-3),
        (2, [BETA, None], lambda x: BETA.pdf(x[:, 0]), 1e-3),
        (2, lambda x: 7 * product(x), product, 1e-3),
        (2, JOINT, JOINT.pdf, 1e-3),
        (2, KERNELS, lambda x: KERNELS(x.T), 1e-3),
        (2, JOINT.rvs(10_000, random_state=0), JOINT.pdf, 0.04),
    ],
)
def test_priors_of_every_form(p, prior, density, bound):
    t = np.array([0.3, 0.8])[:p]
    posterior = curator.posterior(RegimeLimit(cube(p)), t, "uniform", prior, rng=0)
    cells = 2000 if p == 1 else 120
    distance = total_variation(
        posterior, lambda x: density(x) * example_density(x, t), 0 * t, 0 * t + 1, cells
    )
    assert distance < bound


@pytest.mark.parametrize(
    ("prior", "window"),
    [(BETA, (0, 1)), (stats.uniform(0.45, 0.2), (0, 1)), (stats.norm(0.3, 1e-5), (0.2999, 0.3001))],
)
def test_a_prior_with_a_simulated_likelihood(prior, window):
    posterior = curator.posterior(laplace(cube(1), 0.1), 0.4, "centroid", prior, rng=0)
    likelihood = laplace_likelihood(0.4, 0.1)
    distance = total_variation(
        posterior, lambda x: prior.pdf(x[:, 0]) * likelihood(x), *window, 2000
    )
    assert distance < 0.03


@pytest.mark.parametrize(
    "text", ["beta(2,5)", " Beta( 2 , 5 ) ", "beta:2,5", "stats.beta(a=2, b=5, loc=0, scale=1)"]
)
def test_a_distribution_as_text(text):
    assert curator.read_prior([text], 1).pdf(0.3) == BETA.pdf(0.3)


def test_plain_uniform_means_the_whole_space():
    model = RegimeLimit(cube(1, upper=4.0), (1,))
    posterior = curator.posterior(model, 0, "uniform", "uniform", rng=0)
    assert posterior.pdf(3.0) == pytest.approx(0.25, rel=1e-4)


@pytest.mark.parametrize(
    "text",
    ["beta(1+1, 5)", "beta(2)", "beta(c=2)", "binom(3, 0.5)", "describe(1)", "missing.csv", ""],
)
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="the prior"):
        curator.read_prior([text], 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"output": [0.1, 0.2]}, r"shape \(1,\)"),
        ({"output": np.nan}, "finite point"),
        ({"selection": "steiner"}, "selection must be"),
        ({"selection": None}, "selection must be"),
        ({"selection": lambda sets: sets.volume}, "selection must give"),
        ({"model": cube(1)}, "needs .space and .simulate"),
        ({"model": Simulated(rs.hull([[0.3]]), None)}, "positive volume"),
        ({"model": Simulated(cube(1), lambda x, rng: points(x[:5]))}, "simulated 5 sets"),
        ({"simulations": 10**9}, "simulations must be"),
        ({"prior": stats.binom(3, 0.5)}, "continuous"),
        ({"prior": stats.beta(-1, 2)}, "invalid parameters"),
        ({"prior": stats.beta}, "each parameter"),
        ({"prior": [BETA, BETA]}, "2 distributions for 1"),
        ({"prior": JOINT}, "2 coordinates"),
        ({"prior": lambda x: x - 0.5}, "negative, infinite or NaN"),
        ({"prior": lambda x: x[:3]}, "one density for each row"),
        ({"prior": stats.uniform(2, 1)}, "no mass"),
        ({"prior": np.arange(2.0, 20)}, "0 are inside"),
        ({"prior": [0.1, np.nan]}, "draw 2"),
    ],
)
def test_bad_arguments(changes, message):
    arguments = {"model": RegimeLimit(cube(1)), "output": 0.3, "selection": "uniform", "rng": 0}
    with pytest.raises(ValueError, match=message):
        curator.posterior(**arguments | changes)


def test_a_mapping_for_another_space_is_refused():
    model = RegimeLimit(cube(1, upper=2.0))
    thetas, sets = curator.models.simulate_pairs(model, 200, rng=0)
    mapping = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1, rng=0).mapping
    with pytest.raises(ValueError, match="another space"):
        curator.posterior(RegimeLimit(cube(1)), 0.3, mapping)


def test_shapes_and_levels():
    posterior = curator.posterior(RegimeLimit(cube(1)), 0.3, "uniform", rng=0)
    region = posterior.credible_region(0.9)
    for thetas, shape in [(0.5, ()), ([0.5], ()), ([[0.5]], (1,)), ([0.5, 7, np.inf], (3,))]:
        assert np.shape(posterior.pdf(thetas)) == np.shape(region.contains(thetas)) == shape
    assert region.contains([0.5, 7, np.inf]).tolist() == [True, False, False]
    assert posterior.sample(0).shape == (0, 1)
    for level in (0, 1, 95, np.nan):
        with pytest.raises(ValueError, match="strictly between 0 and 1"):
            posterior.credible_region(level)
