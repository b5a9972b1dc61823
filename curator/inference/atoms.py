"""Where each atom of a discrete model gives the published output."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

import randset as rs
from curator.inference.frame import Frame
from curator.inference.problem import Problem
from curator.models.members import as_sets
from curator.models.protocol import atoms_of
from randset.types import Bools, Floats, Ints

_STEP = 1e-7
"""Of finite differences, as a share of Θ's width."""
_MOST_STEPS = 40
_SETS_AT_ONCE = 1 << 16

Residual: TypeAlias = Callable[[Floats, Ints], Floats]
"""Takes (n, p) values of θ and (n,) atoms to (n, p) vectors, in units of Θ's width."""


class Probe(NamedTuple):
    """How n atoms stand to the output. Under a mapping, an atom is the point selected from it."""

    gaps: Floats
    """(n, p) from the output to the nearest point of the atom, in units of Θ's width."""
    heights: Floats
    """(n, p) the same, to the atom's affine hull."""
    dims: Ints
    densities: Floats
    """(n,) the atom's probability over its measure, where it holds the output."""


class AtomLaw:
    """A discrete model's atoms as functions of θ."""

    def __init__(self, problem: Problem, count: int, rng: np.random.Generator) -> None:
        self.problem, self.frame, self.count, self._rng = problem, problem.frame, count, rng

    def gaps(self, thetas: Floats, atoms: Ints) -> Floats:
        return self.probe(thetas, atoms).gaps

    def heights(self, thetas: Floats, atoms: Ints) -> Floats:
        return self.probe(thetas, atoms).heights

    def touches(self, gaps: Floats) -> Bools:
        return np.asarray(abs(gaps).max(axis=1) <= self.frame.tolerance)

    def probe(self, thetas: Floats, atoms: Ints | None = None) -> Probe:
        """One of `atoms` at each θ, or else all A of them at each θ in turn."""
        step = max(_SETS_AT_ONCE // self.count, 1)
        chunks = [slice(start, start + step) for start in range(0, len(thetas), step)]
        probes = [self._probe(thetas[c], None if atoms is None else atoms[c]) for c in chunks]
        if not probes:
            return Probe(thetas, thetas, np.empty(0, dtype=np.int64), np.empty(0))
        return Probe(*map(np.concatenate, zip(*probes, strict=True)))

    def _probe(self, thetas: Floats, atoms: Ints | None) -> Probe:
        problem, width = self.problem, self.frame.width
        found = atoms_of(problem.model, thetas)
        if found is None or len(found.sets) != len(thetas) * self.count:
            raise ValueError(f"the model must have the same {self.count} atoms at every θ")
        batch, probabilities = found.sets, np.asarray(found.probabilities, dtype=np.float64).ravel()
        if atoms is not None:
            rows = self.count * np.arange(len(thetas)) + atoms
            batch, probabilities = batch[rows], probabilities[rows]
        if not problem.is_uniform:
            gaps = (problem.select(batch, self._rng) - problem.output) / width
            return Probe(gaps, gaps, np.zeros(len(gaps), dtype=np.int64), probabilities)
        sets = as_sets(batch)
        gaps, dims = sets.nearest(problem.output) - problem.output, np.asarray(sets.dim)
        heights = np.where((dims == self.frame.p)[:, None], 0.0, gaps)
        flat = (dims > 0) & (dims < self.frame.p)
        if flat.any():
            heights[flat] = _across(sets[flat], dims[flat], gaps[flat])
        densities, on = np.zeros(len(sets)), self.touches(gaps / width)
        densities[on] = probabilities[on] / sets[on].measure
        return Probe(gaps / width, heights / width, dims, densities)


def _across(sets: rs.PolytopeArray, dims: Ints, vectors: Floats) -> Floats:
    """The part of each vector that is perpendicular to its set."""
    vertices, offsets = sets.to_ragged()
    counts = np.diff(offsets)[:, None]
    edges = vertices[offsets[:-1, None] + np.arange(counts.max()) % counts]
    edges = edges - edges[:, :1]
    for done in range(dims.max()):
        lengths = np.linalg.norm(edges, axis=2)
        longest = (np.arange(len(edges)), lengths.argmax(axis=1))
        direction = edges[longest] / np.where(dims > done, lengths[longest], np.inf)[:, None]
        edges = edges - (edges @ direction[:, :, None]) * direction[:, None]
        vectors = vectors - (vectors * direction).sum(axis=1, keepdims=True) * direction
    return vectors


def jacobians(
    frame: Frame, residual: Residual, thetas: Floats, atoms: Ints, values: Floats
) -> Floats:
    """(n, p, p) derivatives of `residual`, whose `values` at `thetas` are known, in unit terms."""
    size = max(_STEP, 4 * frame.tolerance)
    units = frame.to_unit(thetas)[:, None]
    steps = size * np.eye(frame.p)
    forward = frame.slack(units + steps).min(axis=2) >= np.minimum(
        frame.slack(units - steps).min(axis=2), size
    )
    moved = frame.from_unit(units + np.where(forward[..., None], steps, -steps))
    moved = frame.pull_in(moved.reshape(-1, frame.p)).reshape(moved.shape)
    changes = residual(moved.reshape(-1, frame.p), np.repeat(atoms, frame.p))
    changes = changes.reshape(moved.shape) - values[:, None]
    taken = (moved - thetas[:, None]) / frame.width
    # At a sharp corner of Θ the steps that stay inside may not span every direction.
    solver = np.linalg.inv if (abs(np.linalg.det(taken / size)) > 1e-3).all() else np.linalg.pinv
    return np.asarray((solver(taken) @ changes).mT)


def ranks(derivatives: Floats) -> Ints:
    """The rank of each of (n, p, p) Jacobians, allowing for the error of finite differences."""
    values = np.linalg.svd(derivatives, compute_uv=False)
    return np.asarray((values > 1e-5 + 1e-4 * values[:, :1]).sum(axis=1))


def solve(
    frame: Frame, residual: Residual, starts: Floats, atoms: Ints, moving: Bools | None = None
) -> tuple[Floats, Floats]:
    """Damped Gauss–Newton within Θ from each start: where it ends, and the residual's size there.

    Only the coordinates in the (p,) mask `moving` change, if it is given.
    """
    thetas = frame.pull_in(starts).copy()
    values = residual(thetas, atoms)
    sizes, damping = np.linalg.norm(values, axis=1), np.ones(len(thetas))
    for _ in range(_MOST_STEPS):
        live = np.flatnonzero((sizes > frame.tolerance / 16) & (damping > 0.01))
        if not len(live):
            break
        slopes = jacobians(frame, residual, thetas[live], atoms[live], values[live])
        slopes = slopes if moving is None else slopes * moving
        steps = (np.linalg.pinv(slopes, rtol=1e-5) @ values[live, :, None])[:, :, 0]
        steps /= np.maximum(abs(steps).max(axis=1, keepdims=True), 1.0)
        tried = frame.pull_in(thetas[live] - damping[live, None] * steps * frame.width)
        results = residual(tried, atoms[live])
        norms = np.linalg.norm(results, axis=1)
        stuck = abs(norms - sizes[live]) <= 1e-4 * sizes[live]
        better = norms < sizes[live]
        damping[live] = (
            np.where(better, np.minimum(2 * damping[live], 1), damping[live] / 4) * ~stuck
        )
        moved = live[better]
        thetas[moved], values[moved], sizes[moved] = tried[better], results[better], norms[better]
    return thetas, sizes
