"""The exact posterior of a discrete model.

An atom of dimension d gives the output on a set of θ's of some codimension c. The chance of an
output within h of the published one is then of order h^(d + c), so only the atoms with the least
d + c count. By the coarea formula, each spreads prior × probability / measure over its set of θ's,
divided by the rate at which the atom moves off the output as θ leaves that set.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from curator.inference.atoms import AtomLaw, jacobians, ranks, solve
from curator.inference.frame import sobol
from curator.inference.parts import Part, point_part, safe_log
from curator.inference.problem import Problem
from curator.inference.quadrature import integrate_solid, place_nodes
from randset.types import Bools, Floats, Ints

_SCAN = 1024
_BRANCH_STARTS = 6
_SAME_POINT = 100
"""Solutions within this many tolerances of each other are one."""


def discrete_parts(problem: Problem, count: int, rng: np.random.Generator) -> list[Part]:
    """The parts of the posterior of a model with `count` atoms; none if they hold no mass."""
    law, frame = AtomLaw(problem, count, rng), problem.frame
    roots, atoms = _find_roots(law, rng)
    probe = law.probe(roots, atoms)
    slopes = jacobians(frame, law.heights, roots, atoms, probe.heights)
    codims = ranks(slopes)
    orders = probe.dims + codims
    for order in np.unique(orders):
        parts = []
        for codim in np.unique(codims[orders == order]):
            chosen = (orders == order) & (codims == codim)
            stratum = _Stratum(law, int(order - codim), int(codim), rng)
            parts += stratum.parts(roots[chosen], atoms[chosen], slopes[chosen])
        if parts := [part for part in parts if len(part.nodes)]:
            return parts
    return []


def _find_roots(law: AtomLaw, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Values of θ at which some atom holds the output, with that atom."""
    frame = law.frame
    scan = frame.pull_in(frame.from_unit(sobol(_SCAN, frame.p, rng)))
    misses = np.linalg.norm(law.probe(scan).gaps, axis=1).reshape(_SCAN, law.count)
    half = int(np.clip(4096 // law.count**2, 4, 64))
    spread = np.repeat(np.arange(half)[:, None], law.count, axis=1)
    starts = scan[np.r_[np.argsort(misses, axis=0)[:half], spread].ravel()]
    atoms = np.tile(np.arange(law.count), 2 * half)
    thetas, sizes = solve(frame, law.gaps, starts, atoms)
    # The gap has a kink at an atom's edge, so the last digits come from its affine hull.
    close = sizes <= 1000 * frame.tolerance
    thetas, sizes = solve(frame, law.heights, thetas[close], atoms[close])
    found = sizes <= frame.tolerance
    if not found.any():
        raise law.problem.impossible("no atom of the model gives it")
    return thetas[found], atoms[close][found]


@dataclass(frozen=True)
class _Stratum:
    """The atoms of one dimension that give the output on sets of θ of one codimension."""

    law: AtomLaw
    atom_dim: int
    codim: int
    rng: np.random.Generator

    def parts(self, roots: Floats, atoms: Ints, slopes: Floats) -> list[Part]:
        frame = self.law.frame
        if self.codim == frame.p:
            return self._points(roots, atoms)
        if self.codim == 0:
            marks = [self._landmarks(roots[atoms == atom]) for atom in np.unique(atoms)]
            return [integrate_solid(frame, self.log_density, np.concatenate(marks), self.rng)]
        sheets = [
            sheet
            for atom in np.unique(atoms)
            for sheet in self._sheets(roots[atoms == atom], atom, slopes[atoms == atom])
        ]
        nodes, log_masses = map(np.concatenate, zip(*sheets, strict=True))
        values = self.log_density(nodes)
        return [Part(frame.p - self.codim, nodes, log_masses, values, self.log_density)]

    def log_density(self, thetas: Floats) -> Floats:
        """The posterior's density, summed over the atoms."""
        thetas = self.law.frame.pull_in(thetas)
        densities = self._likelihoods(thetas, None)[0].reshape(len(thetas), self.law.count)
        return safe_log(densities.sum(axis=1)) + self.law.problem.prior.log_density(thetas)

    def _likelihoods(self, thetas: Floats, atoms: Ints | None) -> tuple[Floats, Floats]:
        """The density of each atom, and the (n, p, p) directions along its set, then across it."""
        law, frame = self.law, self.law.frame
        probe = law.probe(thetas, atoms)
        on = law.touches(probe.gaps) & (probe.dims == self.atom_dim)
        values = np.where(on, probe.densities, 0.0)
        if self.codim == 0:
            return values, np.empty(0)
        rows = np.flatnonzero(on)
        where, which = divmod(rows, law.count) if atoms is None else (rows, atoms[rows])
        slopes = jacobians(frame, law.heights, thetas[where], which, probe.heights[rows])
        _, rates, bases = np.linalg.svd(slopes * frame.width[:, None] / frame.width)
        rate = rates[:, : self.codim].prod(axis=1)
        values[rows] /= np.where(ranks(slopes) == self.codim, rate, np.inf)
        directions = np.zeros((len(values), frame.p, frame.p))
        directions[rows] = bases[:, ::-1]
        return values, directions

    def _landmarks(self, roots: Floats) -> Floats:
        return np.vstack([roots.min(axis=0), roots.max(axis=0), self.law.problem.prior.landmarks])

    def _points(self, roots: Floats, atoms: Ints) -> list[Part]:
        frame = self.law.frame
        radius = _SAME_POINT * frame.tolerance
        same = (abs(roots[:, None] - roots) <= radius * frame.width).all(axis=2)
        first = ~np.tril(same & (atoms[:, None] == atoms), -1).any(axis=1)
        roots = roots[first]
        log_masses = safe_log(self._likelihoods(roots, atoms[first])[0])
        log_masses += self.law.problem.prior.log_density(roots)
        kept = log_masses > -np.inf
        return [point_part(frame, roots[kept], log_masses[kept], radius)] if kept.any() else []

    def _sheets(self, roots: Floats, atom: int, slopes: Floats) -> list[tuple[Floats, Floats]]:
        """Nodes and log masses on one atom's curves or surfaces.

        A straight one is a graph over some of the coordinates. Otherwise each choice of coordinates
        takes the share cos² of the mass, by its angle with the sheet, and these shares add up to 1.
        """
        frame = self.law.frame
        dim = frame.p - self.codim
        tangents = np.linalg.svd(slopes)[2][:, self.codim :]
        charts = [list(free) for free in combinations(range(frame.p), dim)]
        cosines = np.array([abs(np.linalg.det(tangents[:, :, free])) for free in charts])
        spanned = np.r_[tangents.reshape(-1, frame.p), (roots - roots[0]) / frame.width]
        if abs(spanned - spanned @ tangents[0].T @ tangents[0]).max() < 1e-4:
            free = charts[cosines[:, 0].argmax()]
            return [self._graph(roots, tangents[0], atom, free)]
        seen = [free for free, cosine in zip(charts, cosines, strict=True) if cosine.max() > 1e-3]
        return [self._graph(roots, None, atom, free) for free in seen]

    def _graph(
        self, roots: Floats, tangent: Floats | None, atom: int, free: list[int]
    ) -> tuple[Floats, Floats]:
        frame = self.law.frame
        moving = ~np.isin(np.arange(frame.p), free)

        def lift(positions: Floats) -> tuple[Floats, Floats]:
            """The (n, s, p) points of the sheet above `positions`, and the log density of each."""
            if tangent is None:
                starts = np.tile(_scattered(frame.to_unit(roots), moving), (len(positions), 1, 1))
                starts = frame.from_unit(starts)
            else:
                along = (positions - roots[0, free]) / frame.width[free]
                shifts = along @ np.linalg.solve(tangent[:, free], tangent)
                starts = (roots[0] + shifts * frame.width)[:, None]
            starts[:, :, free] = positions[:, None]
            atoms = np.full(starts.shape[0] * starts.shape[1], atom)
            thetas, _ = solve(frame, self.law.heights, starts.reshape(-1, frame.p), atoms, moving)
            points = thetas.reshape(starts.shape)
            radius = _SAME_POINT * frame.tolerance * frame.width
            same = (abs(points[:, :, None] - points[:, None]) <= radius).all(axis=3)
            above = (abs(points - starts) <= radius)[:, :, free].all(axis=2)
            rows = np.flatnonzero(above & ~np.tril(same, -1).any(axis=2))
            values, directions = self._likelihoods(thetas[rows], atoms[rows])
            cosine = abs(np.linalg.det(directions[:, : len(free)][:, :, free]))
            values *= cosine if tangent is None else 1 / np.where(values > 0, cosine, 1.0)
            logs = np.full(len(thetas), -np.inf)
            logs[rows] = safe_log(values) + self.law.problem.prior.log_density(thetas[rows])
            return points, logs.reshape(points.shape[:2])

        def total(positions: Floats) -> Floats:
            return np.asarray(np.logaddexp.reduce(lift(positions)[1], axis=1))

        marks, size = self._landmarks(roots), 2048 if len(free) == 1 else 16_384
        positions, log_cells = place_nodes(frame, free, total, marks, self.rng, size)
        points, logs = lift(positions)
        return points[logs > -np.inf], (logs + log_cells[:, None])[logs > -np.inf]


def _scattered(units: Floats, moving: Bools) -> Floats:
    """A few of the points, far apart in the `moving` coordinates, to start on every branch."""
    chosen, distances = [0], np.full(len(units), np.inf)
    for _ in range(_BRANCH_STARTS - 1):
        away = np.linalg.norm((units - units[chosen[-1]])[:, moving], axis=1)
        distances = np.minimum(distances, away)
        chosen.append(int(distances.argmax()))
    return units[chosen]
