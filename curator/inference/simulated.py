"""The posterior of a model that can only be simulated."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from curator.inference.fitting import fit_mixture, without_offsets
from curator.inference.frame import Frame
from curator.inference.matching import Match, Outcomes, match
from curator.inference.mixture import Mixture
from curator.inference.parts import (
    ImpossibleOutputError,
    Part,
    effective_size,
    point_part,
    safe_log,
    shares,
    solid_part,
)
from curator.inference.problem import Problem
from curator.inference.quadrature import node_count
from curator.models.members import as_sets
from curator.models.simulation import simulate_sets
from randset.types import Floats, Ints, Progress

_MOST_ROUNDS = 40
_MOST_LEAN = 0.72
_REPEATS = 16
_BATCH = 1 << 16
_LEAST_GAIN = 0.3
"""The search ends when a round with plenty of matches raises the mean log density by less."""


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
    proposal = _search(problem, int(np.clip(simulations // 16, 4096, 1 << 14)), rng, progress)
    share = float(np.clip(4000 / simulations, 0.08 if frame.p == 1 else 0.04, 0.15))
    # Few outputs land on an edge or a corner. If they are scarce, try again with more.
    for size in (simulations, max(simulations, min(4 * simulations, 1 << 22))):
        found = _simulate(problem, proposal, size // _REPEATS, _REPEATS, share, rng, progress)
        if effective_size(found.weights) >= min(simulations / 200, 2500):
            break
    if not found.match.reached:
        raise problem.impossible(f"none of {size:,} simulated outputs came near it")
    # If the weight is on a few matches, or at the window's edge, the posterior lies beyond them.
    scarce = effective_size(found.weights) < np.clip(simulations / 5000, 15, 100)
    lean = abs(found.weights @ found.offsets) - frame.tolerance
    lopsided = lean > _MOST_LEAN * found.match.bandwidth
    if scarce or (lopsided.any() and not problem.prior.is_flat):
        raise ImpossibleOutputError(
            f"the output {problem.output.tolist()} is too rare under this model and prior for "
            f"{size:,} simulations to find the posterior; use a wider prior or more simulations"
        )
    units = without_offsets(frame, found.units, found.weights, found.offsets)
    mixture, floor = fit_mixture(frame, units, found.weights, rng)
    return _parts(problem, mixture, floor, rng), found.match.bandwidth * frame.width


def _search(
    problem: Problem, size: int, rng: np.random.Generator, progress: Progress | None
) -> Mixture:
    """A law for θ that covers the posterior closely, and every wider stage on the way to it."""
    frame = problem.frame
    proposal = earlier = broad = problem.prior.outline(rng)
    sharpness, patience = np.full(2, -np.inf), 3
    for done in range(_MOST_ROUNDS):
        if progress is not None:
            progress("Searching", done, _MOST_ROUNDS)
        found = _simulate(problem, proposal, size, 1, 0.08, rng, None)
        # One stray match with a huge weight would drown the rest.
        weights = shares(np.log(np.minimum(found.weights, np.quantile(found.weights, 0.98))))
        clouds = found.units, without_offsets(frame, found.units, weights, found.offsets, steps=12)
        raw, adjusted = (fit_mixture(frame, c, weights, rng, most=8, steps=10)[0] for c in clouds)
        proposal = (
            adjusted.scaled(0.3, spread=1.6)
            + raw.scaled(0.3, spread=2.0)
            + raw.scaled(0.15, spread=3.5)
            + earlier.scaled(0.15)
            + broad.scaled(0.1)
        )
        earlier = earlier.scaled(done + 0.5) + raw.scaled(1.0, spread=1.3)
        last = sharpness
        sharpness = (
            np.array([raw.log_density(clouds[0]), adjusted.log_density(clouds[1])]) @ weights
        )
        if (sharpness < last + _LEAST_GAIN).all():
            patience -= 1
            if not patience or effective_size(found.weights) >= 150:
                break
    return proposal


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

    def again(rows: Ints) -> Floats:
        return _outcomes(problem, thetas[rows], 3 * repeats, rng).outputs

    matched = match(frame, frame.to_unit(problem.output).clip(0, 1), outcomes, share, again)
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


def _parts(
    problem: Problem, mixture: Mixture, floor: Floats, rng: np.random.Generator
) -> list[Part]:
    frame = problem.frame
    collapsed = (mixture.covariances.diagonal(0, 1, 2) / floor**2).max(axis=1) <= 4
    parts = []
    if collapsed.any():
        pinned = mixture[collapsed]
        points = frame.pull_in(frame.from_unit(pinned.means))
        masses = pinned.weights * _share_inside(frame, pinned, rng)
        parts.append(point_part(frame, points, np.log(masses), 10 * floor.max()))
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
