"""Weigh simulated outputs by how well they match the published one."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from curator.inference.frame import Frame
from randset.types import Bools, Floats, Ints

_FEWEST = 16
"""Fewer matches than this say nothing about the posterior's spread."""
_LEAST_MATCHES = 200
_TIE_SHARE = 0.05
"""A value that this share of the nearest outputs repeat has positive probability."""
_SAME_PEAK = 0.05
"""Outputs belong to one peak if they differ by less than this share of their miss."""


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
    """(n, p) by how much one of the outputs behind that estimate missed."""
    bandwidth: Floats
    """(p,) the window's half-width, 0 where nothing was smoothed."""
    reached: bool
    """Whether outputs came as near as they would if the model could give the published one."""


def match(
    frame: Frame, target: Floats, outcomes: Outcomes, share: float, again: Callable[[Ints], Floats]
) -> Match:
    """Estimate the likelihood of `target` from a window that takes in `share` of the outputs.

    Faces and repeated values carry probability rather than density, so an output counts only if
    it lies on exactly those that `target` lies on. `again` simulates more (m, r, p) outputs at m
    of the θ's.
    """
    count, repeats = shape = outcomes.volumes.shape
    outputs = outcomes.outputs.reshape(-1, frame.p)
    misses = outputs - target
    misses[abs(misses) <= frame.tolerance] = 0.0
    eligible, fixed = _on_same_face(frame, target, outputs)
    scale = np.maximum(np.quantile(abs(misses[eligible]), 0.3, axis=0), frame.tolerance)
    distances = (abs(misses) / scale).max(axis=1)
    near = eligible & (distances <= _radius(distances, eligible, share))
    alike, tied = _with_same_ties(misses, near)
    eligible &= alike
    nearly = Match(near.reshape(shape).mean(axis=1), misses[::repeats], scale, False)
    if eligible.sum() < _FEWEST:
        return nearly

    free = _free_axes(np.r_[fixed, np.eye(frame.p)[tied]])
    distances = (abs(misses) / scale)[:, free].max(axis=1, initial=0.0)
    radius = max(_radius(distances, eligible, share), frame.tolerance / scale.max())
    exact, smoothed = np.zeros(len(outputs)), eligible.copy()
    if len(free) == frame.p:
        # A set that is not far smaller than the window gives its own density, with no smoothing.
        volumes = outcomes.volumes.ravel()
        large = volumes >= _window_volumes(target, radius * scale[None] / 8)
        exact[large] = outcomes.covering.ravel()[large] / volumes[large]
        smoothed &= ~large
    radii = np.full(len(outputs), radius)
    if repeats > 1:
        radii = np.maximum(radius, _widened(distances.reshape(shape), len(free)))
        far = np.flatnonzero(smoothed & (distances > radius) & (distances <= radii))
        if len(far):
            # An output that keeps coming back is a peak beside the target, not a base under it.
            apart = (abs(again(far // repeats) - outputs[far, None]) / scale)[:, :, free].max(
                axis=2
            )
            smoothed[far] = (apart < _SAME_PEAK * distances[far, None]).sum(axis=1) < 2
    smoothed &= distances <= radii
    weights = exact.copy()
    weights[smoothed] = 1 / _window_volumes(target[free], radii[smoothed, None] * scale[free])
    if np.count_nonzero(weights) < _FEWEST:
        return nearly

    # Misses that were averaged, or let in by a window that widens with θ, would bias a regression.
    first = repeats * np.arange(count) + (weights > 0).reshape(shape).argmax(axis=1)
    offsets = misses[first] * (smoothed & (distances <= radius))[first, None]
    bandwidth = np.zeros(frame.p)
    bandwidth[free] = radius * scale[free] * smoothed.any()
    # This far into the window, a density that is positive at the target would leave hundreds.
    depth = np.clip(
        (300 / (distances[eligible] <= radius).sum()) ** (1 / max(len(free), 1)), 0.1, 0.6
    )
    reached = exact.any() or distances[eligible].min() <= depth * radius
    return Match(weights.reshape(shape).sum(axis=1), offsets, bandwidth, bool(reached))


def _on_same_face(frame: Frame, target: Floats, outputs: Floats) -> tuple[Bools, Floats]:
    """The outputs on the target's face and its normals, or all of them if too few are there."""
    active = abs(frame.slack(target)) <= frame.tolerance
    same = ((abs(frame.slack(outputs)) <= frame.tolerance) == active).all(axis=1)
    if same.sum() < _FEWEST:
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
        repeated = values[counts >= max(_TIE_SHARE * near.sum(), 2 * _FEWEST)]
        tied[j] = 0.0 in repeated
        gridded[j] = np.count_nonzero(repeated) >= 2 and 0.0 in values
        alike[:, j] = column == 0.0 if tied[j] else ~np.isin(column, repeated)
    if alike[near].all(axis=1).mean() < 0.25 or not tied[gridded].all():
        alike[:, gridded], tied[gridded] = True, False
    return np.asarray(alike.all(axis=1)), tied


def _radius(distances: Floats, eligible: Bools, share: float) -> float:
    """The distance within which `share` of all outputs lie, counting only the eligible."""
    count = eligible.sum()
    rank = min(max(int(share * min(len(distances), 4 * count)), _LEAST_MATCHES), count) - 1
    few = min(max(rank // 8, _LEAST_MATCHES // 2), rank)
    inner, outer = np.partition(distances[eligible], [few, rank])[[few, rank]]
    # A peak far sharper than the window gets a window of its own size.
    return float(inner if inner < outer / 64 else outer)


def _free_axes(normals: Floats) -> Ints:
    """As many coordinates as vary along the face with these normals."""
    along = 1 - (np.linalg.pinv(normals) @ normals).diagonal()
    return np.argsort(-along)[: round(along.sum())]


def _widened(distances: Floats, dim: int) -> Floats:
    """For each of (n, r) outputs, a share of the least distance among the others at its θ.

    One narrow window would see a sharp peak of the likelihood and miss a faint, wide base that
    holds as much mass. A width that does not depend on the output itself adds no bias of its own.
    """
    first, second = np.partition(distances, 1, axis=1)[:, :2].T
    others = np.where(distances == first[:, None], second[:, None], first[:, None])
    return np.asarray((0.1 if dim == 1 else 0.3) * others.ravel())


def _window_volumes(target: Floats, reach: Floats) -> Floats:
    return np.asarray((np.minimum(reach, target) + np.minimum(reach, 1 - target)).prod(axis=1))
