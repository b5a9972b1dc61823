"""The levels family: it picks one member of a ladder, by what the measurement shows.

Each step from a level to the next, less biased and noisier, gets a gain that is linear in a few
features. The level with the greatest total gain is picked, on each axis by itself. A ladder
of penalties has features of its own, and one level for each run of coordinates.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from curator.mappings.penalties import penalty_features
from curator.models.members import MeasuredMembers
from curator.privacy.evidence import Evidence
from randset.types import Bools, Floats, Ints

FEATURES = (
    "a step",
    "rows that the step adds",
    "rows that the step before added",
    "rows that the step after would add",
    "rows beyond the level",
    "change in the estimate",
    "change at the step before",
    "change at the step after",
    "growth of the variance",
    "growth of the variance, where noise rules",
    "few rows that the step adds",
)
_MOST_LADDERS = 12_000  # a dozen coefficients are settled long before
_RIDGE = 3e-4
_PAST_THE_NOISE, _PAST_THE_ERROR = 10.0, 3.5
"""A level is surely biased if a later one differs from it by both this many deviations of the later
one's noise, and this many of its standard errors."""


@np.errstate(all="ignore")
def step_features(evidence: Evidence) -> tuple[Floats, Bools]:
    """From evidence (n, J): the total features (n, J, F) up to each level, and which are usable."""
    estimate, variance = evidence.estimate, evidence.variance
    usable = ~evidence.swamped & np.isfinite(estimate + variance)
    both = usable[:, 1:] & usable[:, :-1]
    # Hausman's variance of the difference between nested estimators, with a floor.
    doubt = abs(np.diff(variance)) + 0.05 * np.minimum(variance[:, 1:], variance[:, :-1])
    change = np.where(both, np.log1p(np.diff(estimate) ** 2 / doubt), 0)
    growth = np.where(both, np.diff(np.log(variance)), 0).clip(-3, 3)
    change, growth = np.nan_to_num(change, posinf=0).clip(max=10), np.nan_to_num(growth)
    added = np.arcsinh(evidence.added_z.clip(0, 1e3) ** 2 / 4)
    noisy = np.nan_to_num(evidence.noise / variance)[:, 1:]
    steps = [
        np.ones_like(change),
        added[:, 1:],
        added[:, :-1],
        _shifted(added[:, 1:], -1),
        np.arcsinh(evidence.beyond_z[:, :-1].clip(0, 1e3) ** 2 / 4),
        change,
        _shifted(change, 1),
        _shifted(change, -1),
        growth,
        growth * noisy,
        evidence.added_z[:, 1:].clip(-2, 2),
    ]
    # Lepski's test, as a guard against tables unlike any that the mapping was calibrated on.
    noise = evidence.noise - evidence.allowance
    margin = np.maximum(_PAST_THE_NOISE**2 * noise, _PAST_THE_ERROR**2 * variance) ** 0.5
    margin, centre = np.where(usable, margin, np.inf)[:, ::-1], np.nan_to_num(estimate)[:, ::-1]
    usable &= estimate >= np.maximum.accumulate(centre - margin, axis=1)[:, ::-1]
    usable &= estimate <= np.minimum.accumulate(centre + margin, axis=1)[:, ::-1]
    totals = np.pad(np.stack(steps, axis=-1), [(0, 0), (1, 0), (0, 0)]).cumsum(axis=1)
    # Where the noise swamps every level, take the one that the most rows seem to stand behind.
    fallback = np.arange(usable.shape[1]) == evidence.added_z.argmax(axis=1, keepdims=True)
    return totals, np.where(usable.any(axis=1, keepdims=True), usable, fallback)


def _shifted(values: Floats, by: int) -> Floats:
    return np.pad(values, [(0, 0), (1, 1)])[:, 1 - by :][:, : values.shape[1]]


def _by_axis(evidence: Evidence) -> Evidence:
    """From (K, J, p) to (K·p, J)."""
    return evidence.map(lambda field: field.swapaxes(1, 2).reshape(-1, field.shape[1]))


def _by_run(field: Any, level_dim: int) -> Any:
    """From (K, J, p) to (K·p/d, J, d), for runs of d coordinates."""
    count, levels, _ = field.shape
    return field.reshape(count, levels, -1, level_dim).swapaxes(1, 2).reshape(-1, levels, level_dim)


def _features(members: MeasuredMembers) -> tuple[Floats, Bools]:
    if members.level_dim == 1:
        return step_features(_by_axis(members.evidence))
    return penalty_features(members.evidence.map(partial(_by_run, level_dim=members.level_dim)))


def choose_levels(members: MeasuredMembers, coefficients: Floats) -> Ints:
    """The index (K, p) of the level that is picked for each coordinate."""
    features, usable = _features(members)
    if features.shape[-1] != len(coefficients):
        raise ValueError("the mapping was calibrated for another kind of ladder")
    gains = np.where(usable, np.vecdot(features, coefficients), -np.inf)
    return np.asarray(gains.argmax(axis=1)).reshape(len(members), -1).repeat(members.level_dim, 1)


def _errors(members: MeasuredMembers, thetas: Floats) -> tuple[Floats, Floats]:
    """Each ladder's squared errors (n, J), and the variances that go with them."""
    squares, evidence = (members.points - thetas[:, None]) ** 2, members.evidence
    units, variances = np.ones(1), evidence.variance
    if members.level_dim > 1:  # coordinates that are added up must first be alike in size
        units = np.median(abs(thetas - np.median(thetas, axis=0)), axis=0).clip(1e-140) ** 2
        # Not the shrunk noise, or slopes that happen to be near 0 would decide the fit.
        variances = np.fmin(variances, 10 * units)
    errors = (_by_run(each / units, members.level_dim).sum(axis=2) for each in (squares, variances))
    return next(errors), next(errors)


def fit_levels(members: MeasuredMembers, thetas: Floats) -> Floats:
    """The coefficients that give the least mean squared error, relative to each set's best level.

    The choice is relaxed to a softmax, whose expected loss is smooth. It still sees a ruinous level
    that no simulation happened to pick, and so keeps a margin from it.
    """
    from scipy.optimize import minimize

    sets = slice(max(_MOST_LADDERS * members.level_dim // thetas.shape[1], 1))
    members = members[sets]
    (features, usable), (squares, variances) = _features(members), _errors(members, thetas[sets])
    attainable = np.where(usable, squares + variances, np.inf).min(axis=1, keepdims=True)
    kept = (usable.sum(axis=1) > 1) & (attainable[:, 0] > 0)
    # Levels come first, since NumPy is slow to reduce along a short last axis.
    usable, losses = usable[kept].T.copy(), (squares[kept] / attainable[kept]).T.copy()
    flat = features[kept].T.reshape(features.shape[-1], -1)
    barrier = np.where(usable, 0.0, -np.inf)

    def risk(coefficients: Floats, loss: Floats) -> tuple[float, Floats]:
        gains = (coefficients @ flat).reshape(usable.shape) + barrier
        chances = np.exp(gains - gains.max(axis=0))
        chances /= chances.sum(axis=0)
        expected = np.einsum("jn,jn->n", chances, loss)
        total, penalty = expected.sum() + 1e-9, _RIDGE * coefficients
        slope = flat @ (chances * (loss - expected)).ravel() / total
        return np.log(total) + penalty @ coefficients, slope + 2 * penalty

    coefficients = np.zeros(len(flat))
    # Raw losses span many orders of magnitude, so start from a gentler version of them.
    for loss in np.log1p(losses), losses.clip(max=100), losses.clip(max=1e8):
        fitted = minimize(
            risk, coefficients, (loss,), "L-BFGS-B", jac=True, options={"maxiter": 40}
        )
        coefficients = fitted.x
    return coefficients
