"""`posterior`: check the question, and answer it with the best likelihood the model allows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from curator.inference.discrete import discrete_parts
from curator.inference.frame import Frame
from curator.inference.law import Law
from curator.inference.parts import ImpossibleOutputError, Part
from curator.inference.priors import as_prior
from curator.inference.problem import Problem, Selection
from curator.inference.quadrature import integrate_solid
from curator.inference.result import Posterior
from curator.inference.simulated import simulated_parts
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
    """
    if not hasattr(model, "space") or not hasattr(model, "simulate"):
        raise ValueError("the model needs .space and .simulate; for a study, pass study.model")
    if not _FEWEST_SIMULATIONS <= simulations <= _MOST_SIMULATIONS:
        raise ValueError(
            f"simulations must be from {_FEWEST_SIMULATIONS:,} to {_MOST_SIMULATIONS:,}, "
            f"not {simulations}"
        )
    frame, generator = Frame(model.space), np.random.default_rng(rng)
    value = _checked_output(output, frame)
    _check_selection(selection, frame)
    problem = Problem(model, frame, value, selection, as_prior(prior, frame, generator))
    parts = _exact_parts(problem, generator)
    if parts is not None:
        return Posterior(value, "exact", np.zeros(frame.p), Law(frame, parts))
    parts, bandwidth = simulated_parts(problem, int(simulations), generator, progress)
    return Posterior(value, "simulated", bandwidth, Law(frame, _with_mass(problem, parts)))


def _exact_parts(problem: Problem, rng: np.random.Generator) -> list[Part] | None:
    frame, model, prior = problem.frame, problem.model, problem.prior
    centre = frame.from_unit(frame.centre)[None]
    atoms = atoms_of(model, centre)
    if atoms is not None and len(atoms.sets) <= _MOST_ATOMS:
        # Atoms too rough to differentiate give no parts; simulation then decides.
        return discrete_parts(problem, len(atoms.sets), rng) or None
    log_likelihood = getattr(model, "log_likelihood", None)
    if log_likelihood is None or log_likelihood(problem.output, centre) is None:
        return None

    def log_density(thetas: Floats) -> Floats:
        return np.asarray(log_likelihood(problem.output, thetas) + prior.log_density(thetas))

    landmarks = np.vstack([problem.output, prior.landmarks])
    return _with_mass(problem, [integrate_solid(frame, log_density, landmarks, rng)])


def _with_mass(problem: Problem, parts: list[Part]) -> list[Part]:
    parts = [part for part in parts if len(part.nodes)]
    if not parts:
        raise problem.impossible("the posterior has no mass")
    return parts


def _checked_output(output: ArrayLike, frame: Frame) -> Floats:
    value = np.array(output, dtype=np.float64, ndmin=1)
    if value.shape not in ((frame.p,), (1, frame.p)) or not np.isfinite(value).all():
        raise ValueError(f"the output must be one finite point of shape ({frame.p},), not {value}")
    value = value.reshape(frame.p)
    if not frame.contains(value):
        raise ImpossibleOutputError(
            f"the model cannot produce the output {value.tolist()}: it lies outside the space"
        )
    value.flags.writeable = False
    return value


def _check_selection(selection: Selection, frame: Frame) -> None:
    if not callable(selection) and str(selection) not in ("uniform", "centroid"):
        raise ValueError(f'selection must be "uniform", "centroid" or a mapping, not {selection!r}')
    space = getattr(selection, "space", frame.space)
    if space.ambient_dim != frame.p or not space.equals(frame.space):
        raise ValueError("the mapping was calibrated on another space than the model's")
