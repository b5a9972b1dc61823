"""Bayes' rule for a likelihood that can be evaluated at any θ."""

import numpy as np

from curator.inference.closed_form.vegas import integrate
from curator.inference.observation import impossible
from curator.inference.priors import Prior
from curator.inference.results.measure import LogDensity, StratifiedMeasure
from curator.inference.results.posterior import Posterior
from randset.types import Floats


def closed_form_posterior(
    output: Floats,
    log_likelihood: LogDensity,
    prior: Prior,
    rng: np.random.Generator,
    marks: Floats | None = None,
) -> Posterior:
    """The posterior on the prior's space. The peak is first sought at `output` and any `marks`."""
    measure = closed_form_measure(output, log_likelihood, prior, rng, marks)
    return Posterior(output, "exact", np.zeros(prior.space.p), measure)


def closed_form_measure(
    output: Floats,
    log_likelihood: LogDensity,
    prior: Prior,
    rng: np.random.Generator,
    marks: Floats | None = None,
    size: int | None = None,
) -> StratifiedMeasure:
    space, breakpoints = (
        prior.space,
        np.vstack([output, prior.breakpoints, *(() if marks is None else marks)]),
    )
    stratum = integrate(
        space, lambda t: log_likelihood(t) + prior.log_density(t), breakpoints, rng, size
    )
    if not len(stratum.nodes):
        raise impossible(output, prior, "the posterior has no mass")
    return StratifiedMeasure(space, [stratum])
