"""Definition 8: the mapping τ_f(T) = argmin of f over T, for a given strongly convex f."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.mappings.checks import SetsLike, checked_sets
from curator.models.members import as_sets
from randset.types import Floats

_CHUNK_SIZE = 1024
_STEP = 1e-7
"""The step of a finite difference, as a share of the set's size."""
_DIGITS = 35
"""Each set's gap in f shrinks by at least exp(-_DIGITS)."""


class QuadraticMapping:
    """τ_f for f(z) = (z − center)ᵀ matrix (z − center), as one batch of nearest points.

    Parameters
    ----------
    center : (p,) or (K, p) array_like
        The minimiser of f, for all sets or for each.
    matrix : (p, p) array_like, optional
        Positive definite; by default the identity.
    """

    def __init__(self, center: ArrayLike, matrix: ArrayLike | None = None) -> None:
        self.center = np.array(center, dtype=np.float64)
        if self.center.ndim not in (1, 2) or not np.isfinite(self.center).all():
            raise ValueError("center must be finite, with shape (p,) or (K, p)")
        p = self.center.shape[-1]
        self._root: Floats | None = None
        if matrix is not None:
            form = np.asarray(matrix, dtype=np.float64)
            if form.shape != (p, p) or not np.isfinite(form).all():
                raise ValueError(f"matrix must be finite, with shape ({p}, {p})")
            try:
                self._root = np.asarray(np.linalg.cholesky((form + form.T) / 2).T, np.float64)
            except np.linalg.LinAlgError:
                raise ValueError("matrix must be positive definite: f is strongly convex") from None

    def __call__(self, sets: SetsLike) -> Floats:
        """τ_f(T): (K, p), or (p,) for one Polytope."""
        batch = as_sets(checked_sets(sets))
        if batch.ambient_dim != self.center.shape[-1]:
            raise ValueError(
                f"the sets have dimension {batch.ambient_dim}, "
                f"but center has {self.center.shape[-1]}"
            )
        target = self.center
        if self._root is not None:
            stretched = (self._root @ batch).nearest(self.center @ self._root.T)
            target = np.asarray(np.linalg.solve(self._root, stretched.T).T, np.float64)
        points: Floats = batch.nearest(target)
        return points[0] if isinstance(sets, rs.Polytope) else points


@dataclass(frozen=True)
class ConvexMapping:
    """τ_f for any strongly convex f, smooth or not, by the ellipsoid method on all sets at once.

    f is evaluated only inside the sets, about 70p² times, and 2p + 1 times as often without a
    gradient. The result is good to about 1e-6 of each set's size. Differences taken across a
    kink blur it, so a function with kinks and no `gradient` is only sure to reach 1e-3.

    Parameters
    ----------
    f
        Takes (n, p) points to n values.
    gradient
        Takes (n, p) points to (n, p) gradients or subgradients. By default, finite differences.
    """

    f: Callable[[Floats], ArrayLike]
    gradient: Callable[[Floats], ArrayLike] | None = None

    def __call__(self, sets: SetsLike) -> Floats:
        """τ_f(T): (K, p), or (p,) for one Polytope."""
        batch = as_sets(checked_sets(sets))
        points = np.empty((len(batch), batch.ambient_dim))
        for start in range(0, len(batch), _CHUNK_SIZE):
            chunk = slice(start, start + _CHUNK_SIZE)
            points[chunk] = batch[chunk].nearest(self._minimise(_Rounded(batch[chunk])))
        return points[0] if isinstance(sets, rs.Polytope) else points

    def _minimise(self, sets: _Rounded) -> Floats:
        count, p = sets.center.shape
        here = np.zeros((count, p))
        axes = (p + 1) * sets.spanned[:, None, :] * np.eye(p)
        best, least = sets.center.copy(), np.full(count, np.inf)
        across, along = p / np.sqrt(max(p * p - 1, 1)), p / (p + 1)
        for _ in range(2 * p * p * _DIGITS):
            cut, excess = sets.worst_facet(here)
            inside = np.flatnonzero(excess <= 0)
            if len(inside):
                # Drawn in a little, so that finite differences stay within the set.
                frame = sets.frame[inside]
                points = sets.center[inside] + _times(frame, (1 - 2 * _STEP) * here[inside])
                values = _evaluated("f", self.f, points, points.shape[:1])
                better = values < least[inside]
                best[inside[better]], least[inside[better]] = points[better], values[better]
                cut[inside] = self._slope(points, frame)
            direction = _times(axes.swapaxes(1, 2), cut)
            length = np.linalg.norm(direction, axis=1, keepdims=True)
            direction /= np.where(length > 0, length, 1.0)
            reach = _times(axes, direction)
            here -= reach / (p + 1)
            axes = across * axes + (along - across) * reach[:, :, None] * direction[:, None, :]
        return best

    def _slope(self, points: Floats, frame: Floats) -> Floats:
        """A multiple of f's gradient along each axis of `frame`."""
        if self.gradient is not None:
            gradient = _evaluated("gradient", self.gradient, points, points.shape)
            return _times(frame.swapaxes(1, 2), gradient)
        count, p = points.shape
        steps = _STEP * frame.swapaxes(1, 2)
        around = np.stack([points[:, None] + steps, points[:, None] - steps]).reshape(-1, p)
        values = _evaluated("f", self.f, around, around.shape[:1]).reshape(2, count, p)
        return np.asarray(values[0] - values[1])


class _Rounded:
    """Sets in the coordinates u, with z = center + frame u, where their covariance is the identity.

    There each holds the unit ball of its affine hull and lies in the ball of radius p + 1
    (Kannan, Lovász and Simonovits, 1995), however thin or flat it was.
    """

    def __init__(self, sets: rs.PolytopeArray) -> None:
        p = sets.ambient_dim
        self.center = sets.centroid
        variances, directions = np.linalg.eigh(sets.covariance)
        self.spanned = np.arange(p) >= p - sets.dim[:, None]
        self.frame = directions * (np.sqrt(abs(variances)) * self.spanned)[:, None, :]
        normals, offsets, starts = sets.to_ragged_halfspaces()
        self._starts = starts[:-1]
        self._owner = np.repeat(np.arange(len(sets)), np.diff(starts))
        room = offsets - (normals * self.center[self._owner]).sum(axis=1)
        # A flat set's equalities hold for every u.
        room[room <= sets.tolerance[self._owner]] = np.inf
        self._normals = _times(self.frame[self._owner].swapaxes(1, 2), normals) / room[:, None]

    def worst_facet(self, here: Floats) -> tuple[Floats, Floats]:
        """The normal of the facet that each point is farthest past, and by how much."""
        excess = np.einsum("ij,ij->i", self._normals, here[self._owner]) - 1
        worst = np.maximum.reduceat(excess, self._starts)
        rows = np.flatnonzero(excess == worst[self._owner])
        normals = np.empty_like(here)
        normals[self._owner[rows]] = self._normals[rows]
        return normals, worst


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("kij,kj->ki", matrices, vectors))


def _evaluated(
    name: str, function: Callable[[Floats], ArrayLike], points: Floats, shape: tuple[int, ...]
) -> Floats:
    values = np.asarray(function(points), dtype=np.float64)
    if values.shape != shape:
        raise ValueError(
            f"{name} must take points of shape {points.shape} to shape {shape}, not {values.shape}"
        )
    if not np.isfinite(values).all():
        point = points[np.argwhere(~np.isfinite(values))[0, 0]]
        raise ValueError(f"{name} is not finite at {point.tolist()}, a point of one of the sets")
    return values
