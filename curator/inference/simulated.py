"""The posterior of a model that can only be simulated."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from curator.inference.frame import Frame
from curator.inference.matching import Match, Outcomes, match
from curator.inference.mixture import Estimate, Mixture, fit_mixture
from curator.inference.parts import Part, point_part, safe_log, shares, solid_part
from curator.inference.problem import Problem
from curator.inference.quadrature import node_count
from curator.models.members import as_sets
from curator.models.simulation import simulate_sets
from randset.types import Floats, Progress

_MOST_ROUNDS = 25
_BATCH = 1 << 16
_LEAST_GAIN = 0.3
"""The search ends when a round raises the mean log density by less."""


class _Round(NamedTuple):
    units: Floats
    weights: Floats
    offsets: Floats
    match: Match


def simulated_parts(
    problem: Problem, simulations: int, rng: np.random.Generator, progress: Progress | None
) -> tuple[list[Part], Floats]:
    """The posterior's parts, and the (p,) bandwidth by which outputs were matched.

    Short rounds move the simulations to where the posterior is. Then `simulations` more are
    matched with the output, and a mixture is fitted to the θ's behind the matches.
    """
    frame = problem.frame
    proposal = broad = problem.prior.outline(rng)
    sharpness = -np.inf
    for done in range(_MOST_ROUNDS):
        if progress is not None:
            progress("Searching", done, _MOST_ROUNDS)
        found = _simulate(problem, proposal, max(simulations // 64, 1024), 4, 0.08, rng, None)
        fit = fit_mixture(
            frame, found.units, found.weights, rng, offsets=found.offsets, most=8, steps=10
        )
        proposal = (
            fit.adjusted.scaled(0.4, spread=1.2)
            + fit.raw.scaled(0.35, spread=1.4)
            + fit.raw.scaled(0.15, spread=4.0)
            + broad.scaled(0.1)
        )
        last, sharpness = sharpness, found.weights @ fit.raw.log_density(found.units)
        if sharpness < last + _LEAST_GAIN:
            break
    found = _simulate(problem, proposal, simulations // 16, 16, 0.04, rng, progress)
    if not found.match.reached:
        raise problem.impossible(f"none of {simulations:,} simulated outputs came near it")
    fit = fit_mixture(frame, found.units, found.weights, rng, offsets=found.offsets)
    return _parts(problem, fit, rng), found.match.bandwidth * frame.width


def _simulate(
    problem: Problem,
    proposal: Mixture,
    size: int,
    repeats: int,
    share: float,
    rng: np.random.Generator,
    progress: Progress | None,
) -> _Round:
    frame = problem.frame
    units, log_cells = proposal.cover(frame, size, rng)
    thetas = frame.pull_in(frame.from_unit(units))
    log_masses = log_cells + problem.prior.log_density(thetas)
    allowed = log_masses > -np.inf
    if not allowed.any():
        raise ValueError("the prior's support is too small to find; give the prior as draws")
    thetas, units, log_masses = thetas[allowed], units[allowed], log_masses[allowed]
    batches, step = [], _BATCH // repeats
    for start in range(0, len(thetas), step):
        batches.append(_outcomes(problem, thetas[start : start + step], repeats, rng))
        if progress is not None:
            progress("Simulating", min(start + step, len(thetas)), len(thetas))
    outcomes = Outcomes(*map(np.concatenate, zip(*batches, strict=True)))
    matched = match(frame, frame.to_unit(problem.output).clip(0, 1), outcomes, share)
    weights = shares(log_masses + safe_log(matched.likelihoods))
    kept = weights > 0
    return _Round(units[kept], weights[kept], matched.offsets[kept], matched)


def _outcomes(problem: Problem, thetas: Floats, repeats: int, rng: np.random.Generator) -> Outcomes:
    frame, shape = problem.frame, (len(thetas), repeats)
    batch = simulate_sets(problem.model, np.repeat(thetas, repeats, axis=0), rng=rng)
    outputs = frame.to_unit(problem.select(batch, rng)).reshape(*shape, frame.p)
    if not problem.is_uniform:
        return Outcomes(outputs, np.zeros(shape), np.zeros(shape, dtype=bool))
    sets = as_sets(batch)
    volumes = sets.volume / frame.width.prod()
    return Outcomes(outputs, volumes.reshape(shape), sets.contains(problem.output).reshape(shape))


def _parts(problem: Problem, fit: Estimate, rng: np.random.Generator) -> list[Part]:
    frame, mixture = problem.frame, fit.adjusted
    collapsed = (mixture.covariances.diagonal(0, 1, 2) <= (2 * fit.floor) ** 2).all(axis=1)
    parts = []
    if collapsed.any():
        pinned = mixture[collapsed]
        points = frame.pull_in(frame.from_unit(pinned.means))
        masses = pinned.weights * _share_inside(frame, pinned, rng)
        parts.append(point_part(frame, points, np.log(masses), 10 * fit.floor.max()))
    if not collapsed.all():
        parts.append(_spread_part(problem, mixture[~collapsed], rng))
    return parts


def _share_inside(frame: Frame, mixture: Mixture, rng: np.random.Generator) -> Floats:
    """The share of each tiny component that Θ keeps, which is under 1 for a point on a face."""
    spreads = np.sqrt(mixture.covariances.diagonal(0, 1, 2))
    draws = mixture.means + spreads * rng.standard_normal((4096, 1, frame.p))
    return np.asarray(np.maximum(frame.holds(draws).mean(axis=0), 0.02))


def _spread_part(problem: Problem, mixture: Mixture, rng: np.random.Generator) -> Part:
    frame = problem.frame
    log_box = np.log(frame.width).sum()

    def log_density(thetas: Floats) -> Floats:
        allowed = problem.prior.log_density(frame.pull_in(thetas)) > -np.inf
        return np.where(allowed, mixture.log_density(frame.to_unit(thetas)) - log_box, -np.inf)

    units, log_cells = mixture.cover(frame, min(node_count(frame.p), 1 << 16), rng)
    nodes = frame.from_unit(units)
    return solid_part(nodes, log_cells + log_box, log_density(nodes), log_density)
