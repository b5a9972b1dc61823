"""The closed-form likelihood of a study with one candidate."""

import numpy as np
import pytest
from scipy import stats

import curator
from curator.studies.load import parse_study
from tests.inference.models import laplace_likelihood, total_variation
from tests.inference.studies import mean_study
from tests.privacy.studies import ratio_study


def alone(name):
    tables = curator.load_study(name).model_dump(mode="json", exclude_none=True)
    return parse_study(tables | {"candidate": tables["candidate"][:1]})


STUDIES = {
    "laplace": mean_study(1, 1000, 0.05),
    "incomplete rows": mean_study(1, 1000, 0.5).with_simulation(missing=0.3),
    "gaussian": mean_study(1, 1000, 0.5, mechanism="gaussian", delta=1e-6),
    "no noise": mean_study(1, 100, 1e15),
    "ips": alone("ips"),
    "ratios": ratio_study(rows=5000),
}


@pytest.mark.parametrize("output", [0.5, 0.45])
def test_theta_plus_laplace_noise(output):
    # With bounds far wider than Θ and next to no sampling error, the output is θ plus its noise.
    study = mean_study(1, 100_000, 0.1, bounds=(-50.0, 50.0), dispersion=1e-8)
    mechanism = study.model.mechanisms[0]
    scale = mechanism.noise.scale * mechanism.terms.step * 100 / study.rows
    posterior = curator.posterior(study.model, output, "centroid", rng=0)
    assert posterior.method == "exact"
    assert total_variation(posterior, laplace_likelihood(output, scale), 0, 1, 5000) < 1e-3
    assert posterior.credible_region(0.95).volume == pytest.approx(2 * np.log(20) * scale, rel=3e-3)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.94])
@pytest.mark.parametrize("name", STUDIES)
def test_the_likelihood_is_the_law_of_simulated_outputs(name, share):
    model = STUDIES[name].model
    (lower,), (upper,) = model.space.bounds
    theta = [[lower + share * (upper - lower)]]
    outputs = model.simulate(np.repeat(theta, 40_000, axis=0), rng=0).points.ravel()

    def likelihood(output):
        return np.exp(model.log_likelihood([output], theta)[0])

    edges = np.linspace(outputs.min(), outputs.max(), 81)
    masses = [likelihood(t) for t in (edges[1:] + edges[:-1]) / 2] * np.diff(edges)
    below = likelihood(lower) + np.cumsum(masses)
    assert below[-1] + likelihood(upper) == pytest.approx(1, abs=3e-3)
    assert below == pytest.approx((outputs[:, None] < edges[1:]).mean(axis=0), abs=0.008)


def test_equal_noise_from_the_sum_and_the_count():
    model = STUDIES["laplace"].model
    even = 0.5 + model.mechanisms[0].terms.count_weight
    low, middle, high = (model.log_likelihood([even + d], [[0.8]])[0] for d in (-1e-3, 0, 1e-3))
    assert middle == pytest.approx((low + high) / 2, abs=1e-3)


def test_a_prior_far_from_the_output():
    # Beyond the output, Laplace noise tilts a normal prior by its variance over the scale.
    study = mean_study(1, 100_000, 0.1, bounds=(-50.0, 50.0), dispersion=1e-8)
    posterior = curator.posterior(study.model, 0.5, "centroid", stats.norm(0.2, 0.01), rng=0)
    scale = (1 + study.model.mechanisms[0].terms.count_weight) * 100 / (0.1 * study.rows)
    assert posterior.mean == pytest.approx([0.2 + 0.01**2 / scale], abs=1e-5)


@pytest.mark.parametrize("rows", [10**3, 10**6, 10**9])
def test_the_spread_is_that_of_sampling_and_noise(rows):
    model = mean_study(1, rows, 1.0).model
    scale = (1 + model.mechanisms[0].terms.count_weight) / rows
    inner, end = (curator.posterior(model, t, "centroid", rng=0) for t in (0.5, 1.0))
    assert inner.sd == pytest.approx([np.sqrt(1 / 12 / rows + 2 * scale**2)], rel=3e-3)
    assert 1 - 3 * scale < end.mean < 1 - scale


@pytest.mark.parametrize(
    "study",
    [
        mean_study(1, 1000, 1.0, 1.0),
        mean_study(2, 1000, 1.0),
        mean_study(1, 1000, 0.01),
        mean_study(1, 1000, 0.1).with_simulation(missing=0.9),
        mean_study(1, 1000, 1.0).with_simulation(method="rows"),
        mean_study(1, 1000, 1.0, mechanism="exponential"),
        curator.load_study("rdd"),
    ],
)
def test_other_studies_decline(study):
    point = study.frame.middle
    assert study.model.log_likelihood(point, [point]) is None
