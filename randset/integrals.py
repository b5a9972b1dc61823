"""Integrals over polytopes: exact ones of radial polynomials, and cubature for any function."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from randset.attributes import unwrap
from randset.errors import LimitError
from randset.forms.explicit import Explicit
from randset.forms.faces.base import Faces, Radial
from randset.forms.farthest import Undecided, farthest
from randset.forms.mixed import pieces
from randset.geometry.arguments import as_count, as_floats
from randset.geometry.cubature import integrate_over
from randset.polytope import Polytope, PolytopeArray, Sets
from randset.tolerances import MAX_DEGREE
from randset.types import Floats

_BLOCK_SETS = 64


@dataclass(frozen=True)
class SurfaceIntegrals:
    """`flux` is H_r = ∮ h_r n dS, (K, R + 1, p). `normalization` is Q_r = ∫ 2 h_r′, (K, R + 1).

    Examples
    --------
    >>> import randset as rs
    >>> found = rs.surface_integrals(rs.box_family([0, 0], [1, 2, 3]), degree=4, domain=(0, 18))
    >>> found.flux.shape, found.normalization.shape
    ((3, 5, 2), (3, 5))
    """

    flux: Floats
    normalization: Floats


@dataclass(frozen=True)
class RadialMoments:
    """`mass` is ∫ h_r, of shape (K, R + 1). `first` is ∫ ζ h_r, of shape (K, R + 1, p).

    Examples
    --------
    >>> import randset as rs
    >>> moments = rs.radial_moments(rs.box([0, 0], [2, 1]), degree=3, domain=(0, 5))
    >>> moments.first[0] / moments.mass[0]  # h_0 is 1, so this is the centroid
    array([1. , 0.5])
    """

    mass: Floats
    first: Floats


@dataclass(frozen=True)
class Integral:
    """An integral's `value`, and an estimate of its absolute `error`.

    Examples
    --------
    >>> import randset as rs
    >>> found = rs.integrate(lambda x: x[:, 0] ** 2, rs.box([0, 0], [3, 1]))
    >>> round(found.value, 9), found.error < 1e-6
    (9.0, True)
    """

    value: Any
    error: Any


def surface_integrals(sets: Sets, *, degree: int, domain: ArrayLike) -> SurfaceIntegrals:
    """The surface integrals H_r and Q_r of section 3.5 of the paper, which vanish on flat sets.

    Here h_r(t) is Legendre's polynomial of degree r on `domain`, and t = ‖ζ‖². The recursion over
    faces is exact but for rounding, and a set whose error would be too large is done again in
    higher precision. One `Polytope` gives results without the axis K.

    Parameters
    ----------
    degree
        The highest degree R, at most 40.
    domain
        The interval (t_min, t_max) that is mapped to [-1, 1]. See `squared_norm_range`.

    Examples
    --------
    >>> import randset as rs
    >>> found = rs.surface_integrals(rs.box([0, 0], [1, 1]), degree=1, domain=(0, 2))
    >>> found.flux[1] / found.normalization[1]  # a constant weight gives the centroid
    array([0.5, 0.5])
    """
    normalization, flux = _radial(sets, degree, domain, derivative=True)
    return SurfaceIntegrals(flux, normalization)


def radial_moments(sets: Sets, *, degree: int, domain: ArrayLike) -> RadialMoments:
    """∫ h_r and ∫ ζ h_r over each set in its own dimension, with h_r as in `surface_integrals`.

    Examples
    --------
    >>> import randset as rs
    >>> rs.radial_moments(rs.box([0, 0], [1, 1]), degree=1, domain=(0, 2)).mass.round(4)
    array([ 1.    , -0.3333])
    """
    return RadialMoments(*_radial(sets, degree, domain, derivative=False))


def squared_norm_range(space: Polytope) -> tuple[float, float]:
    """The least and greatest ‖ζ‖² on a set: the `domain` that suits the sets inside it.

    Examples
    --------
    >>> import randset as rs
    >>> rs.squared_norm_range(rs.box([1, 1], [2, 3]))
    (2.0, 13.0)
    """
    if space.is_empty:
        raise ValueError("space is empty")
    nearest = space.nearest(np.zeros(space.ambient_dim))
    if not isinstance(space._settled, Explicit):
        with suppress(Undecided):
            return float(nearest @ nearest), float(farthest(pieces(space._settled)[0][1])[0] ** 2)
    return float(nearest @ nearest), float(np.square(space.vertices).sum(axis=1).max())


def integrate(
    f: Callable[[Floats], ArrayLike],
    sets: Sets,
    *,
    rtol: float = 1e-8,
    atol: float = 0.0,
    max_evaluations: int = 1_000_000,
) -> Integral:
    """The integral of any function over each set, in the set's own dimension.

    Simplices are bisected until the error estimate is within `atol`, or `rtol` times ∫ |f|, or
    until `max_evaluations` have been spent on the set: read `error` to see what was reached. Like
    any rule that only samples `f`, it can miss a narrow spike or a small island.

    Parameters
    ----------
    f
        Maps points of shape (n, p) to values of shape (n,) or (n, ...).

    Examples
    --------
    >>> import randset as rs
    >>> round(rs.integrate(lambda x: x[:, 0] * x[:, 1], rs.box([0, 0], [1, 2])).value, 12)
    1.0
    """
    faces, shapes = _faces_of(sets), []

    def columns(points: Floats) -> Floats:
        values = as_floats(f(points), "the values of f")
        if values.shape[:1] != (len(points),):
            raise ValueError(
                f"f gave shape {values.shape} for {len(points)} points, not one row each"
            )
        if not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0, 0]
            raise ValueError(f"f is not finite at {points[row].tolist()}")
        shapes.append(values.shape[1:])
        return values.reshape(len(points), -1)

    parts = []
    for places, batch, origins, bases in faces.patches():
        for d in np.unique(batch.dims[batch.dims >= 0]).tolist():
            same = np.flatnonzero(batch.dims == d)
            length = _BLOCK_SETS if bases is None else 1
            for chosen in np.array_split(same, math.ceil(len(same) / length)):
                own: Callable[[Floats], Floats] = columns
                if origins is not None and bases is not None:
                    own = partial(_on_patch, columns, origins[chosen[0]], bases[chosen[0]])
                found = integrate_over(own, batch.take(chosen), d, rtol, atol, max_evaluations)
                parts.append((places[chosen], found))
    results = np.zeros((2, len(sets._given), *(shapes[0] if shapes else ())))
    for chosen, found in parts:
        results[:, chosen] = np.reshape(found, results[:, chosen].shape)
    return Integral(*(unwrap(part, isinstance(sets, Polytope)) for part in results))


def _on_patch(f: Callable[[Floats], Floats], origin: Floats, basis: Floats, y: Floats) -> Floats:
    return f(origin + y @ basis)


def _faces_of(sets: Sets) -> Faces:
    if not isinstance(sets, Polytope | PolytopeArray):
        raise ValueError(f"sets must be a Polytope or a PolytopeArray, not {type(sets).__name__}")
    return sets._faces


def _radial(sets: Sets, degree: int, domain: ArrayLike, derivative: bool) -> tuple[Floats, Floats]:
    faces, degree, ends = _faces_of(sets), as_count(degree, "degree"), as_floats(domain, "domain")
    if degree > MAX_DEGREE:
        raise LimitError(f"degree {degree} is past the limit of {MAX_DEGREE}")
    if ends.shape != (2,) or not -math.inf < ends[0] < ends[1] < math.inf:
        raise ValueError(f"domain must be two finite numbers t_min < t_max, not {ends.tolist()}")
    scalars, vectors = faces.radial(Radial(degree, float(ends[0]), float(ends[1]), derivative))
    return (scalars[0], vectors[0]) if isinstance(sets, Polytope) else (scalars, vectors)
