"""`posterior`: check the arguments, and use the best likelihood the model allows."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.inference.closed_form.bayes import closed_form_posterior
from curator.inference.discrete.coarea import discrete_strata
from curator.inference.observation import ImpossibleOutputError, Observation, Selection
from curator.inference.priors import as_prior
from curator.inference.results.measure import StratifiedMeasure
from curator.inference.results.posterior import Posterior
from curator.inference.simulated.sequential import simulated_posterior
from curator.inference.space import MAX_JOINT_DIMENSION, ScaledSpace
from curator.models.protocol import Model, atoms_of
from randset.types import Floats, Progress, Seed

SIMULATIONS = 500_000
_FEWEST_SIMULATIONS, _MOST_SIMULATIONS = 10_000, 20_000_000
_MOST_ATOMS = 64
"""Following each atom costs the square of their number, so a model with more is simulated."""


def posterior(
    model: Model,
    output: ArrayLike,
    selection: Selection,
    prior: Any = None,
    *,
    rng: Seed = None,
    simulations: int = SIMULATIONS,
    progress: Progress | None = None,
) -> Posterior:
    """The posterior of θ from one published output: equations (4.6) and (4.7) of the paper.

    The likelihood is exact for a model with ``atoms`` or ``log_likelihood``, and otherwise comes
    from simulations that close in on the posterior, however narrow it is.

    Parameters
    ----------
    model
        Any object with ``space`` and ``simulate(thetas, rng)``: a limit, or a study's finite model.
    output : (p,) array_like
        The published value.
    selection : "uniform", "centroid" or a mapping
        How the curator picked the output from her set. A mapping is a `DecisionMapping`, or any
        function that takes K sets to (K, p) points.
    prior : optional
        Uniform on Θ by default, and always cut off at Θ. A ``scipy.stats`` distribution (a
        univariate one applies to each coordinate), a list of p of them, a function that takes
        (n, p) points to (n,) densities, or (n, p) draws.
    simulations
        How many sets the last round simulates, where the likelihood is not exact.

    Raises
    ------
    ImpossibleOutputError
        If no θ that the prior allows gives the output. It is a ``ValueError``.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> curator.posterior(model, [0.3], "centroid").mean.round(6)
    array([0.6])
    """
    if not hasattr(model, "space") or not hasattr(model, "simulate"):
        raise ValueError("the model needs .space and .simulate; for a study, pass study.model")
    if not _FEWEST_SIMULATIONS <= simulations <= _MOST_SIMULATIONS:
        raise ValueError(
            f"simulations must be from {_FEWEST_SIMULATIONS:,} to {_MOST_SIMULATIONS:,}, "
            f"not {simulations}"
        )
    if isinstance(model.space, rs.Polytope) and model.space.ambient_dim > MAX_JOINT_DIMENSION:
        raise rs.LimitError(
            f"θ has {model.space.ambient_dim} coordinates, and a posterior from a model's "
            f"likelihood is limited to {MAX_JOINT_DIMENSION}; above that, only a release that "
            "publishes its noisy sums can be inferred from"
        )
    space, generator = ScaledSpace(model.space), np.random.default_rng(rng)
    value = _checked_output(output, space)
    _check_selection(selection, space)
    observation = Observation(model, space, value, selection, as_prior(prior, space, generator))

    centre = space.from_unit(space.centre)[None]
    atoms, log_likelihood = atoms_of(model, centre), getattr(model, "log_likelihood", None)
    if atoms is not None and len(atoms.sets) <= _MOST_ATOMS:
        # Atoms too rough to differentiate give no strata; simulation then decides.
        if strata := discrete_strata(observation, len(atoms.sets), generator):
            return Posterior(value, "exact", np.zeros(space.p), StratifiedMeasure(space, strata))
    elif log_likelihood is not None and log_likelihood(value, centre) is not None:
        likelihood = partial(log_likelihood, value)
        return closed_form_posterior(value, likelihood, observation.prior, generator)
    return simulated_posterior(observation, int(simulations), generator, progress)


def _checked_output(output: ArrayLike, space: ScaledSpace) -> Floats:
    value = np.array(output, dtype=np.float64, ndmin=1)
    if value.shape not in ((space.p,), (1, space.p)) or not np.isfinite(value).all():
        raise ValueError(f"the output must be one finite point of shape ({space.p},), not {value}")
    value = value.reshape(space.p)
    if not space.contains(value):
        raise ImpossibleOutputError(
            f"the model cannot produce the output {value.tolist()}: it lies outside the space"
        )
    value.flags.writeable = False
    return value


def _check_selection(selection: Selection, space: ScaledSpace) -> None:
    if not callable(selection) and str(selection) not in ("uniform", "centroid"):
        raise ValueError(f'selection must be "uniform", "centroid" or a mapping, not {selection!r}')
    calibrated = getattr(selection, "space", space.polytope)
    if calibrated.ambient_dim != space.p or not calibrated.equals(space.polytope):
        raise ValueError("the mapping was calibrated on another space than the model's")
