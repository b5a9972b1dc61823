"""With θ drawn from the prior, regions cover it at their nominal rate."""

import numpy as np
import pytest
from scipy import stats

import curator
from curator.models import RegimeLimit
from tests.inference.models import cube
from tests.inference.studies import mean_study

pytestmark = pytest.mark.slow
LEVELS = (0.5, 0.9, 0.95)


def hits(model, selection, prior, trials, seed=0, **options):
    """How many of the highest-density regions at each level hold θ."""
    rng, p = np.random.default_rng(seed), model.space.ambient_dim
    thetas = (
        prior.rvs((trials, p), random_state=rng) if prior else model.space.sample(trials, rng=rng)
    )
    batch = model.simulate(thetas, rng)
    sets = getattr(batch, "sets", batch)
    outputs = sets.sample(1, rng=rng)[:, 0] if selection == "uniform" else selection(batch)
    counts = np.zeros(len(LEVELS), dtype=int)
    for theta, output in zip(thetas, outputs, strict=True):
        posterior = curator.posterior(model, output, selection, prior, rng=rng, **options)
        counts += [posterior.credible_region(level).contains(theta) for level in LEVELS]
    return counts


def assert_nominal(counts, trials):
    for count, level in zip(counts, LEVELS, strict=True):
        assert stats.binomtest(count, trials, level).pvalue > 0.002, (count / trials, level)


@pytest.mark.parametrize(
    ("p", "shared", "prior", "trials"),
    [
        (1, False, None, 600),
        (1, False, stats.beta(2, 5), 400),
        (2, False, None, 250),
        (2, True, None, 100),
    ],
)
def test_the_limit_model(p, shared, prior, trials):
    assert_nominal(hits(RegimeLimit(cube(p), shared=shared), "uniform", prior, trials), trials)


@pytest.mark.parametrize(("p", "mapped"), [(1, False), (1, True), (2, False), (2, True)])
def test_a_finite_model_with_two_candidates(p, mapped):
    study = mean_study(p, 1000, 0.05, 0.005)
    selection = "uniform"
    if mapped:
        selection = (
            study.with_calibration(draws=2000, family="vertex", degree=2).calibrate().mapping
        )
    simulations = 20_000 if p == 1 else 100_000
    assert_nominal(hits(study.model, selection, None, 100, simulations=simulations), 100)
