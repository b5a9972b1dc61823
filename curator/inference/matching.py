"""Weigh simulated outputs by how well they match the published one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from curator.inference.frame import Frame
from randset.types import Bools, Floats, Ints

_LEAST_ON_FACE = 16
_LEAST_MATCHES = 200
_TIE_SHARE = 0.05
"""A value that this share of the nearest outputs repeat has positive probability."""
_WIDENING = 0.3
"""Where outputs seldom come near, the window is this share of the way to the next nearest."""


class Outcomes(NamedTuple):
    """What r simulations at each of n values of θ gave, in the unit cube."""

    outputs: Floats
    """(n, r, p) the selected points."""
    volumes: Floats
    """(n, r) the volume of the set that each was drawn from uniformly, or 0."""
    covering: Bools
    """(n, r) whether that set holds the published output."""


class Match(NamedTuple):
    likelihoods: Floats
    """(n,) an estimate at each θ, up to a constant."""
    offsets: Floats
    """(n, p) by how much the outputs behind that estimate missed, on average."""
    bandwidth: Floats
    """(p,) the window's half-width, 0 where nothing was smoothed."""
    reached: bool
    """Whether outputs came as near as they would if the model could give the published one."""


def match(frame: Frame, target: Floats, outcomes: Outcomes, share: float) -> Match:
    """Estimate the likelihood of `target` from a window that takes in `share` of the outputs.

    Faces and repeated values carry probability rather than density, so an output counts only if
    it lies on exactly those that `target` lies on.
    """
    shape = outcomes.volumes.shape
    outputs = outcomes.outputs.reshape(-1, frame.p)
    misses = outputs - target
    misses[abs(misses) <= frame.tolerance] = 0.0
    eligible, fixed = _on_same_face(frame, target, outputs)
    scale = np.maximum(np.quantile(abs(misses[eligible]), 0.3, axis=0), frame.tolerance)
    distances = (abs(misses) / scale).max(axis=1)
    near = eligible & (distances <= _radius(distances[eligible], share))
    alike, tied = _with_same_ties(misses, near)
    eligible &= alike
    free = _free_axes(np.r_[fixed, np.eye(frame.p)[tied]])
    if not eligible.any():
        return Match(near.reshape(shape).mean(axis=1), np.zeros((shape[0], frame.p)), scale, False)

    radius = max(_radius(distances[eligible], share), frame.tolerance / scale.max())
    radii = np.maximum(radius, _WIDENING * _nearest_other(distances.reshape(shape))).ravel()
    smoothed = eligible & (distances <= radii)
    exact = np.zeros(len(outputs))
    if len(free) == frame.p:
        # A set larger than the window gives its own density, 1/volume, with no smoothing.
        volumes = outcomes.volumes.ravel()
        large = volumes >= _window_volumes(target, radius * scale[None] / 8)
        exact[large] = outcomes.covering.ravel()[large] / volumes[large]
        smoothed &= ~large
    weights = np.zeros(len(outputs))
    weights[smoothed] = 1 / _window_volumes(target[free], radii[smoothed, None] * scale[free])

    likelihoods = (weights + exact).reshape(shape).sum(axis=1)
    offsets = (weights[:, None] * misses).reshape(*shape, -1).sum(axis=1)
    offsets /= np.where(likelihoods > 0, likelihoods, 1.0)[:, None]
    bandwidth = np.zeros(frame.p)
    bandwidth[free] = radius * scale[free] * smoothed.any()
    expected = np.clip((300 / (share * eligible.sum())) ** (1 / max(len(free), 1)), 0.1, 0.6)
    reached = exact.any() or distances[eligible].min() <= expected * radius
    if not likelihoods.any():
        likelihoods = near.reshape(shape).mean(axis=1)
    return Match(likelihoods, offsets, bandwidth, bool(reached))


def _on_same_face(frame: Frame, target: Floats, outputs: Floats) -> tuple[Bools, Floats]:
    """The outputs on the target's face and its normals, or all of them if too few are there."""
    active = abs(frame.slack(target)) <= frame.tolerance
    same = ((abs(frame.slack(outputs)) <= frame.tolerance) == active).all(axis=1)
    if same.sum() < _LEAST_ON_FACE:
        return np.ones_like(same), frame.normals[:0]
    return same, frame.normals[active]


def _with_same_ties(misses: Floats, near: Bools) -> tuple[Bools, Bools]:
    """The outputs that share the target's repeated coordinates and no others; and which those are.

    Outputs on a grid repeat all their values. It is smoothed over if too few hit the target.
    """
    alike = np.ones(misses.shape, dtype=bool)
    tied, gridded = np.zeros((2, misses.shape[1]), dtype=bool)
    for j, column in enumerate(misses.T):
        values, counts = np.unique(column[near], return_counts=True)
        repeated = values[counts >= max(_TIE_SHARE * near.sum(), 2 * _LEAST_ON_FACE)]
        tied[j] = 0.0 in repeated
        gridded[j] = np.count_nonzero(repeated) >= 2 and 0.0 in values
        alike[:, j] = column == 0.0 if tied[j] else ~np.isin(column, repeated)
    if alike[near].all(axis=1).mean() < 0.25 or not tied[gridded].all():
        alike[:, gridded], tied[gridded] = True, False
    return np.asarray(alike.all(axis=1)), tied


def _radius(distances: Floats, share: float) -> float:
    rank = min(max(int(share * len(distances)), _LEAST_MATCHES), len(distances)) - 1
    return float(np.partition(distances, rank)[rank])


def _free_axes(normals: Floats) -> Ints:
    """As many coordinates as vary along the face with these normals."""
    along = 1 - (np.linalg.pinv(normals) @ normals).diagonal()
    return np.argsort(-along)[: round(along.sum())]


def _nearest_other(distances: Floats) -> Floats:
    """For each of (n, r) outputs, the least distance among the others simulated at its θ.

    One narrow window would see a sharp peak of the likelihood and miss a faint, wide base that
    holds as much mass. A width that does not depend on the output itself adds no bias of its own.
    """
    first, second = np.partition(distances, 1, axis=1)[:, :2].T
    return np.where(distances == first[:, None], second[:, None], first[:, None])


def _window_volumes(target: Floats, reach: Floats) -> Floats:
    return np.asarray((np.minimum(reach, target) + np.minimum(reach, 1 - target)).prod(axis=1))
