"""The one quadratic program behind every family: least squares with mean mass 1."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import randset as rs
from randset.types import Floats

_RANK = 1e-14
"""Singular values below this share of the largest are rounding."""
_LARGEST_COEFFICIENT = 1e8
"""On unit columns, a larger coefficient would turn rounding in the integrals into error."""
_UNVISITED = 1e-9
"""A basis weight with less than this share of the largest mass is absent from the sets."""
_CONSTRAINT_ACCURACY = 1e-6


class QuadraticProgram(NamedTuple):
    """Minimise ‖A c − b‖² subject to g·c = 1, where ``rows`` is [A | b] and g = mass / count."""

    rows: Floats
    mass: Floats
    sets: int

    @classmethod
    def reduce(cls, parts: Iterable[QuadraticProgram]) -> QuadraticProgram:
        """One problem with the solutions of all the parts together, and at most n + 1 rows."""
        triangles, masses, counts = zip(
            *((_triangle(part.rows), part.mass, part.sets) for part in parts), strict=True
        )
        return cls(_triangle(np.vstack(triangles)), np.sum(masses, axis=0), sum(counts))


def solve(problem: QuadraticProgram, *, nonnegative: bool) -> Floats:
    """The minimiser, checked against the constraint. Raises `randset.PrecisionError` otherwise."""
    if not (np.isfinite(problem.rows).all() and problem.sets and problem.mass.any()):
        raise rs.PrecisionError("the sets' masses vanish or overflow, so no weight can be fitted")
    design, response = problem.rows[:, :-1], problem.rows[:, -1]
    mean_mass = problem.mass / problem.sets
    coefficients = (_solve_nonnegative if nonnegative else _solve_free)(design, response, mean_mass)
    total = mean_mass @ coefficients
    if not abs(total - 1) <= _CONSTRAINT_ACCURACY:
        raise rs.PrecisionError(f"the fitted weight has mean mass {total:.9g} instead of 1")
    return coefficients


def _triangle(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _solve_free(design: Floats, response: Floats, mean_mass: Floats) -> Floats:
    # The constraint joins the design as a row whose residual is zero wherever it holds, so that
    # whitening keeps the directions that matter to the constraint alone.
    size = np.linalg.norm(response) or 1.0
    stacked = np.vstack([design / size, mean_mass])
    norms = np.linalg.norm(stacked, axis=0)
    norms[norms == 0] = 1.0
    left, singular, right = np.linalg.svd(stacked / norms, full_matrices=False)
    wanted = left.T @ np.append(response / size, 1.0)
    kept = (singular > _RANK * singular[0]) & (abs(wanted) < _LARGEST_COEFFICIENT * singular)
    whitened = _minimise(np.eye(kept.sum()), wanted[kept], left[-1, kept], nonnegative=False)
    return np.asarray(right[kept].T @ (whitened / singular[kept]) / norms)


def _solve_nonnegative(design: Floats, response: Floats, mean_mass: Floats) -> Floats:
    # In shares of the mass, this is the point of least norm in the hull of some columns.
    used = mean_mass > _UNVISITED * mean_mass.max()
    columns = design[:, used] / mean_mass[used] - response[:, None]
    norms = np.linalg.norm(columns, axis=0)
    norms = np.maximum(norms, 1e-6 * norms.max() or 1.0)
    columns, shares = columns / norms, norms.min() / norms
    rough = _minimise(columns, np.zeros(len(columns)), shares, nonnegative=True)
    coefficients = np.zeros(len(mean_mass))
    coefficients[used] = _polish(columns, shares, rough) * shares / mean_mass[used]
    return coefficients


def _polish(columns: Floats, shares: Floats, rough: Floats) -> Floats:
    """Make exact the zeros that an interior-point solver leaves slightly positive.

    Each trial drops one more of the smallest entries and solves for the rest by the least change,
    which keeps positive the weights that the sets leave undetermined.
    """
    stacked = np.vstack([columns, shares])
    goal = np.append(np.zeros(len(columns)), 1.0)
    order = np.argsort(rough)
    trials = []
    for dropped in range(len(rough)):
        support = order[dropped:]
        part = stacked[:, support]
        trial = np.zeros(len(rough))
        trial[support] = (
            rough[support] + np.linalg.lstsq(part, goal - part @ rough[support], 1e-8)[0]
        )
        trials.append(np.where(trial > 1e-12 * trial.max(), trial, 0.0))
    trials.append(np.maximum(rough, 0.0))
    feasible = [trial / (shares @ trial) for trial in trials if trial.any()]
    losses = np.array([np.linalg.norm(columns @ trial) for trial in feasible])
    return np.asarray(feasible[np.argmax(losses <= losses.min() + 1e-9)])


def _minimise(design: Floats, response: Floats, mass: Floats, *, nonnegative: bool) -> Floats:
    import cvxpy as cp
    from cvxpy.atoms.sum_squares import sum_squares

    unknown = cp.Variable(len(mass), nonneg=nonnegative)
    problem = cp.Problem(
        cp.Minimize(sum_squares(design @ unknown - response)), [mass @ unknown == 1]
    )
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            problem.solve(solver=cp.CLARABEL)
    except cp.SolverError as error:
        raise rs.PrecisionError(f"the quadratic program was not solved: {error}") from None
    if problem.status != cp.OPTIMAL:
        raise rs.PrecisionError(f"the quadratic program ended with status {problem.status}")
    return np.asarray(unknown.value)
