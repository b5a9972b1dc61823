"""The posterior of a release. No other module here knows of private studies or release files."""

from dataclasses import replace
from functools import partial
from operator import itemgetter
from os import PathLike
from typing import Any

import numpy as np

from curator.inference.closed_form.bayes import closed_form_posterior
from curator.inference.closed_form.evidence import log_likelihood, marks_around
from curator.inference.closed_form.product import product_posterior
from curator.inference.compute import SIMULATIONS, posterior
from curator.inference.priors import as_prior, factors_of
from curator.inference.results.posterior import Posterior
from curator.inference.space import MAX_JOINT_DIMENSION, ScaledSpace
from curator.releases.record import Release, load_release
from curator.studies.private import PrivateStudy
from randset.types import FilePath, Progress, Seed

_FINEST = 1e-9  # of Θ's width
_NOISE_OF_VERSION_1 = 1.5
"""The sums behind an answer of version 1 had up to this many times the noise of today's."""


def infer(
    release: Release | FilePath,
    prior: Any = None,
    *,
    rng: Seed = None,
    simulations: int = SIMULATIONS,
    progress: Progress | None = None,
) -> Posterior:
    """The posterior of θ from a release or its file, as in ``infer("release.json", norm(40, 5))``.

    A release with noisy sums gives its own likelihood, for the quantities that it names. Any other
    is simulated over a range of populations. The other arguments are those of `curator.posterior`.
    No data are read and no budget is spent.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> table = study.model.table([37.0], rng=0)  # synthetic rows whose mean is 37
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> post = curator.infer(curator.release(study, table, ledger=ledger), "norm(40, 5)")
    >>> post.method, abs(post.mean - 37) < 1
    ('measured', array([ True]))
    """
    if isinstance(release, str | PathLike):
        release = load_release(release)
    study, generator = release.study, np.random.default_rng(rng)
    if release.is_self_contained:
        space, evidence = ScaledSpace(study.space), release.evidence
        # A quantile on a heap of ties is known exactly, which no density can say.
        least = (_FINEST * (space.upper - space.lower)) ** 2
        evidence = evidence._replace(
            sampling=np.where(evidence.variance > 0, evidence.sampling, least)
        )
        output = study.frame.project(release.estimate)
        marks = marks_around(evidence)
        if space.p > MAX_JOINT_DIMENSION or (space.p > 2 and factors_of(prior, space.p)):
            each = [partial(log_likelihood, evidence.map(itemgetter([j]))) for j in range(space.p)]
            result = product_posterior(output, each, prior, space, generator, marks)
        else:
            law, likelihood = as_prior(prior, space, generator), partial(log_likelihood, evidence)
            result = closed_form_posterior(output, likelihood, law, generator, marks)
        return replace(result, method="measured").named(release.names)
    if not release.record.findings:
        study = _as_of_version_1(study)
    # A region that only held on average over the populations would miss on the worst of them.
    study = study.model_copy(update={"simulation": study.simulation.least_favourable()})
    model = study.model_for(release.record.neighbours == "add-remove")
    model = replace(model, labels=release.study.labels)
    settings: dict[str, Any] = {"rng": generator, "simulations": simulations, "progress": progress}
    result = posterior(model, release.estimate, release.selection, prior, **settings)
    return result.named(release.names)


def _as_of_version_1(study: PrivateStudy) -> PrivateStudy:
    """Its file cannot tell a stated [simulation] key from a default, so all of them are opened."""
    noisier = [
        candidate.model_copy(update={"epsilon": candidate.epsilon / _NOISE_OF_VERSION_1})
        if mechanism.publishes_sums
        else candidate
        for candidate, mechanism in zip(study.candidates, study.model.mechanisms, strict=True)
    ]
    return study.model_copy(update={"candidates": noisier, "simulation": type(study.simulation)()})
