"""Bayes' rule one axis at a time, where the likelihood and the prior are both products."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import randset as rs
from curator.inference.closed_form.bayes import closed_form_measure
from curator.inference.priors import as_prior, factors_of
from curator.inference.results.measure import LogDensity, ProductMeasure, product_nodes
from curator.inference.results.posterior import Posterior
from curator.inference.space import MAX_JOINT_DIMENSION, ScaledSpace
from randset.types import Floats


def product_posterior(
    output: Floats,
    log_likelihoods: Sequence[LogDensity],
    prior: Any,
    box: ScaledSpace,
    rng: np.random.Generator,
    marks: Floats,
) -> Posterior:
    """The posterior on a box, from each coordinate's own likelihood."""
    dists = factors_of(prior, box.p)
    if dists is None:
        raise rs.LimitError(
            f"θ has {box.p} coordinates, and above {MAX_JOINT_DIMENSION} the prior must make them "
            "independent: give one distribution for all coordinates, or one for each"
        )
    factors, size = [], product_nodes(box.p)
    for j, (dist, likelihood) in enumerate(zip(dists, log_likelihoods, strict=True)):
        side = ScaledSpace(rs.box(box.lower[[j]], box.upper[[j]]))
        own = as_prior(dist and [dist], side, rng)
        factors.append(closed_form_measure(output[[j]], likelihood, own, rng, marks[:, [j]], size))
    return Posterior(output, "exact", np.zeros(box.p), ProductMeasure(box, factors, rng))
