"""Fitting one family's coefficients to pairs of θ and features."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial

import numpy as np

import randset as rs
from curator.mappings.bases import elevation
from curator.mappings.checks import SetsOrMembers
from curator.mappings.families import Family, Features, chunk_size
from curator.mappings.fit import rmse
from curator.mappings.qp import QuadraticProgram, solve
from randset.types import Floats, Progress

_MOST_REFITS = 4
_WORTHWHILE = 0.998
"""Refitting stops once it leaves more than this share of the error."""


def stream_features(
    family: Family,
    sets: SetsOrMembers,
    degree: int,
    executor: Executor | None,
    progress: Progress | None,
    stage: str,
) -> Iterator[Features]:
    """Yield the features of each chunk of `sets`.

    Workers do no linear algebra, whose rounding may depend on their number of threads.
    """
    size = chunk_size(sets.ambient_dim)
    jobs = (
        partial(family.features, sets[start : start + size], degree)
        for start in range(0, len(sets), size)
    )
    return rs.run_chunks(jobs, len(sets), size, executor, progress, stage)


def fit_coefficients(
    family: Family,
    features: Features,
    thetas: Floats,
    weights: Floats,
    lower_fit: Floats | None,
    exact: float,
) -> Floats:
    """The coefficients that bring the targets nearest `thetas`.

    A weighted mean is not linear in its weights. The first solve minimises the loss with the
    denominator cleared, which finds an exact rule if there is one. Each refit divides every set by
    its previous mass and expands about its previous target, so that it descends on the real loss.

    Parameters
    ----------
    weights
        The factor on the error in each coordinate.
    lower_fit
        The coefficients of a lower degree, as another place to start.
    exact
        An error that is only rounding.
    """
    count = len(features.mass)
    if not family.is_mean:
        return refit(family, [features], thetas, weights, np.zeros(count))
    if count == 1:
        return np.ones(1)

    def error(coefficients: Floats) -> float:
        return rmse(family.target(features, coefficients).reshape(thetas.shape), thetas, weights)

    even = np.ones(count) / count
    cleared = _mean_problem(family, features, thetas, weights, even, about=thetas)
    starts = [solve(QuadraticProgram.reduce([cleared]), nonnegative=True), even]
    if family.name == "members":
        return starts[0]
    if lower_fit is not None:
        starts.append(elevation(len(lower_fit) - 1, count - 1) @ lower_fit)
    best = min(starts, key=error)
    least = error(best)
    for _ in range(_MOST_REFITS):
        if least <= exact:
            break
        step = refit(family, [features], thetas, weights, best) - best
        best = min((best + length * step for length in (1, 0.5, 0.125, 0)), key=error)
        previous, least = least, error(best)
        if least > _WORTHWHILE * previous:
            break
    return best


def refit(
    family: Family, chunks: Iterable[Features], thetas: Floats, weights: Floats, previous: Floats
) -> Floats:
    """Solve one program over chunks of features that follow the order of `thetas`."""

    def parts() -> Iterator[QuadraticProgram]:
        start = 0
        for features in chunks:
            wanted = thetas[start : start + features.anchor.size // len(weights)]
            start += len(wanted)
            if family.is_mean:
                about = family.target(features, previous)
                yield _mean_problem(family, features, wanted, weights, previous, about)
            else:
                yield _divergence_problem(features, wanted, weights)

    coefficients = solve(QuadraticProgram.reduce(parts()), nonnegative=family.is_mean)
    return coefficients if family.is_mean else np.append(0.0, coefficients)


def _mean_problem(
    family: Family,
    features: Features,
    thetas: Floats,
    weights: Floats,
    previous: Floats,
    about: Floats,
) -> QuadraticProgram:
    thetas, about = (each.reshape(features.anchor.shape) for each in (thetas, about))
    scale = 1 / family.masses(features, previous)
    mass = features.mass * scale
    columns = np.empty((len(mass) + 1, *thetas.shape))
    np.multiply(features.moment, scale[:, None], out=columns[:-1])
    columns[:-1] -= mass[..., None] * (about - features.anchor)
    columns[-1] = (thetas - about) * (scale > 0)[:, None]
    return QuadraticProgram(_rows(columns, weights), mass.sum(axis=1), int((scale > 0).sum()))


def _divergence_problem(features: Features, thetas: Floats, weights: Floats) -> QuadraticProgram:
    solid = features.mass[0]
    columns = np.concatenate([features.moment[1:], [thetas * solid[:, None]]])
    return QuadraticProgram(
        _rows(columns, weights), features.mass[1:].sum(axis=1), int(solid.sum())
    )


def _rows(columns: Floats, weights: Floats) -> Floats:
    """One row for each coordinate of each set, times that coordinate's weight."""
    if (weights != 1).any():
        columns = columns.reshape(len(columns), -1, len(weights)) * weights
    return columns.reshape(len(columns), -1).T
