"""Definition 8: the mapping τ_f(T) = argmin of f over T, for a given strongly convex f."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.mappings.checks import SetsLike, checked_sets
from curator.models.members import as_sets
from curator.models.shapes import listed_vertices
from randset.types import Bools, Floats

_CHUNK_SIZE = 1024
_MOST_DIMENSIONS = 16
_STEP = 1e-7
"""The least step of a finite difference, as a share of the set's size."""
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

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> curator.QuadraticMapping(center=[2, 0.5])(rs.box([0, 0], [1, 1]))
    array([1. , 0.5])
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

    The error in each coordinate is about 1e-6 of the set's extent in that coordinate, or 1e-3 if f
    has kinks and no `gradient`. Far from the origin, floats may be too coarse for that. If their
    spacing is a share r of the set's least width, the error can reach 100 r. It can reach 20 √r if
    f has kinks, or rounds z before it subtracts the origin, as ``z / 60 - 2.8e7`` does. Without
    `gradient`, f's values must also resolve the set: leave out any huge constant.

    `gradient` is evaluated about 70p² times. Without it, f is evaluated 2p + 1 times as often, and
    twice that far from the origin. Both are evaluated only inside the sets, up to rounding.

    Parameters
    ----------
    f
        Takes (n, p) points to n values.
    gradient
        Takes (n, p) points to (n, p) gradients or subgradients. By default, finite differences.

    Examples
    --------
    >>> import numpy as np
    >>> import curator
    >>> import randset as rs
    >>> entropy = curator.ConvexMapping(lambda z: (z * np.log(z)).sum(axis=1))
    >>> entropy(rs.box([0, 0], [1, 1])).round(3)
    array([0.368, 0.368])
    """

    f: Callable[[Floats], ArrayLike]
    gradient: Callable[[Floats], ArrayLike] | None = None

    def __call__(self, sets: SetsLike) -> Floats:
        """τ_f(T): (K, p), or (p,) for one Polytope."""
        batch = as_sets(checked_sets(sets))
        if batch.ambient_dim > _MOST_DIMENSIONS:
            raise rs.LimitError(
                f"ConvexMapping takes about 70p² steps, so p is limited to {_MOST_DIMENSIONS}, and "
                f"the sets have {batch.ambient_dim}; QuadraticMapping has no such limit"
            )
        points = np.empty((len(batch), batch.ambient_dim))
        for start in range(0, len(batch), _CHUNK_SIZE):
            chunk = slice(start, start + _CHUNK_SIZE)
            points[chunk] = self._minimise(_Whitened(batch[chunk]))
        return points[0] if isinstance(sets, rs.Polytope) else points

    def _minimise(self, sets: _Whitened) -> Floats:
        short, long = np.maximum(_STEP, 2 * sets.spacing), np.sqrt(sets.spacing)
        found = self._ellipsoid_method(sets, short)
        if self.gradient is not None:
            return sets.points(found[0], short)
        # Short steps see kinks sharply, but far from the origin an f that rounds needs long ones.
        far = long > 10 * short
        if far.any():
            found = np.r_[found, np.where(far[:, None], self._ellipsoid_method(sets, long), found)]
        points = np.array([sets.points(here, short) for here in found])
        values = self._values(points)
        # Take the first that is as low as any, up to what a move of two floats does to f.
        ahead, behind = self._values(points[0, :, None] + sets.moves(2 * sets.spacing))
        rounding = abs(ahead - behind).sum(axis=1)
        chosen = (values <= values.min(axis=0) + rounding).argmax(axis=0)
        return np.asarray(points[chosen, np.arange(len(chosen))])

    def _ellipsoid_method(self, sets: _Whitened, steps: Floats) -> Floats:
        """(2, K, p): the iterates u with the least bound on f's gap, and with the least f.

        The bound needs only slopes, so it still tells points apart where f's values are lost in
        rounding. The values are the better guide where differences straddle a kink.
        """
        count, p = sets.center.shape
        here, best = np.zeros((count, p)), np.zeros((2, count, p))
        scores, least = np.full((2, 2, count), np.inf)
        axes = sets.radius[:, None, None] * sets.spanned[:, None, :] * np.eye(p)
        moves, across, along = sets.moves(steps), p / np.sqrt(max(p * p - 1, 1)), p / (p + 1)
        for _ in range(2 * p * p * _DIGITS):
            cut, excess = sets.worst_facet(here)
            inside = excess <= 0
            if inside.any():
                points = sets.points(here, steps)[inside]
                cut[inside] = self._slopes(sets, inside, points, moves)
                if self.gradient is None:
                    scores[1, inside] = self._values(points)
            direction = _times(axes.mT, cut)
            scores[0] = length = np.linalg.norm(direction, axis=1)
            better = inside & (scores < least)
            best, least = np.where(better[..., None], here, best), np.where(better, scores, least)
            direction /= np.where(length > 0, length, 1.0)[:, None]
            reach = _times(axes, direction)
            here -= reach / (p + 1)
            axes = across * axes + (along - across) * reach[:, :, None] * direction[:, None, :]
        return best

    def _slopes(self, sets: _Whitened, rows: Bools, points: Floats, moves: Floats) -> Floats:
        """f's gradient with respect to u, at one point of each of the sets in `rows`."""
        if self.gradient is not None:
            gradient = _evaluated("gradient", self.gradient, points, points.shape)
            return _times(sets.axes[rows].mT, gradient)
        around = points[:, None] + moves[:, rows]
        ahead, behind = self._values(around)
        # Rounding bends the steps, so solve with those really taken. Some may have vanished.
        taken = (around[0] - around[1]) @ sets.inverse[rows].mT + 1e-18 * np.eye(points.shape[1])
        return np.asarray(np.linalg.solve(taken, (ahead - behind)[..., None])[..., 0], np.float64)

    def _values(self, points: Floats) -> Floats:
        rows = points.reshape(-1, points.shape[-1])
        return _evaluated("f", self.f, rows, rows.shape[:1]).reshape(points.shape[:-1])


class _Whitened:
    """Sets in coordinates u, with z = center + axes u, in which their vertices are uncorrelated.

    There each holds the unit ball of its affine hull and lies in a ball of `radius`, which is at
    most its number of vertices, whatever its shape, its place and the units of its columns.
    """

    def __init__(self, sets: rs.PolytopeArray) -> None:
        vertices, offsets = listed_vertices(sets)
        p, counts = sets.ambient_dim, np.diff(offsets)[:, None]
        slots = np.arange(max(counts.max(), p))
        padded, real = vertices[offsets[:-1, None] + slots % counts], slots < counts
        shifted = (padded - padded[:, :1]) * real[..., None]
        mean = shifted.sum(axis=1) / counts
        self.center, centered = padded[:, 0] + mean, (shifted - mean[:, None]) * real[..., None]
        self.spanned = np.arange(p) < sets.dim[:, None]

        # A flat set's column may vary by rounding alone, which must not be scaled up.
        noise = np.where(self.spanned[:, -1], 0.0, 1e3 * sets.tolerance)[:, None, None]
        widths = np.ptp(padded, axis=1, keepdims=True)
        scale = np.where(widths > 0, np.maximum(widths, noise), np.inf)
        whitened, sizes, directions = np.linalg.svd(centered / scale, full_matrices=False)
        whitened *= self.spanned[:, None]

        normals, room, starts = rs.from_ragged(whitened[real], offsets).to_ragged_halfspaces()
        self._starts = starts[:-1]
        self._owner = np.repeat(np.arange(len(sets)), np.diff(starts))
        # Facets are at least 1 / vertices away. The other rows are a flat set's equalities.
        room = np.where(room > 0.5 / counts[self._owner, 0], room, np.inf)
        self.radius = 1 / np.minimum(np.minimum.reduceat(room, self._starts), 1.0)
        self._normals = normals / (self.radius[self._owner] * room)[:, None]
        self.axes = centered.mT @ whitened / self.radius[:, None, None]
        lengths = np.where(self.spanned, sizes / self.radius[:, None], 1.0)
        self.inverse = directions / scale / lengths[..., None]
        """(K, p, p) takes a change in z to the change in u."""

        floats = np.spacing(abs(padded).max(axis=1, keepdims=True))
        spacings = (abs(self.inverse) * floats).sum(axis=2)
        self.spacing = np.minimum(np.linalg.norm(spacings * self.spanned, axis=1), 1 / 8)
        """(K,) the distance in u between neighbouring floats, capped so that steps fit inside."""
        lifts = (2 * spacings * ~self.spanned)[..., None]
        self._off_flat = lifts * directions * np.where(widths > 0, scale, 0.0)
        """(K, p, p) steps of two floats off a flat set, to undo the rounding of steps along it."""

    def points(self, here: Floats, steps: Floats) -> Floats:
        """z at u = `here`, drawn in so that differences with these steps stay within the set."""
        return np.asarray(self.center + _times(self.axes, (1 - 2 * steps[:, None]) * here))

    def moves(self, steps: Floats) -> Floats:
        """(2, K, p, p) the changes in z of a step ahead, and of one behind, along each axis."""
        ahead = steps[:, None, None] * self.axes.mT + self._off_flat
        return np.stack([ahead, -ahead])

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
