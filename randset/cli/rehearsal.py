"""Small jobs that between them call every kernel, and so show which versions a dimension needs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import randset as rs
from randset.forms.limits import MAX_EAGER_DIMENSION

UNBUILT = MAX_EAGER_DIMENSION + 1
"""The dimensions from this one on share their code."""


def rehearse(p: int) -> Iterator[Any]:
    """The answers of seeded jobs in p dimensions."""
    rng = np.random.default_rng(p)
    if p < UNBUILT:
        yield from everyday(p, rng)
        yield from _occasional(p, rng)
        yield from _in_high_precision(p, rng)
    else:
        yield from _unbuilt(UNBUILT, rng)


def _hulls(p: int, rng: np.random.Generator) -> Any:
    return rs.hull(rng.normal(size=(2, p + 2, p)))


def everyday(p: int, rng: np.random.Generator) -> Iterator[Any]:
    sets, others = _hulls(p, rng), _hulls(p, rng)
    boxes = rs.box_family(np.zeros(p), [0.5, 3.0])
    for result in sets, boxes, sets + others, sets & others, sets & boxes:
        yield result.to_ragged(), result.to_ragged_halfspaces()
    yield sets.volume, sets.centroid, sets.chebyshev_center, sets.sample(3, rng=rng)
    yield rs.containment(sets, boxes).estimate, rs.capacity(sets, others).estimate
    yield sets.nearest(np.ones(p)), rs.hausdorff(sets, others)
    integrals = rs.surface_integrals(sets, degree=3, domain=(0, 50))
    yield vars(integrals)


def _occasional(p: int, rng: np.random.Generator) -> Iterator[Any]:
    sets, others, directions = _hulls(p, rng), _hulls(p, rng), rng.normal(size=(3, p))
    yield sets.bounds, sets.diameter, sets.surface_measure, sets.covariance
    yield sets.support(directions), sets.support_point(directions), sets[:1].steiner_point
    yield sets.contains(others), sets.intersects(others), sets.distance(others)
    yield sets.contains(np.zeros(p)), sets[0].contains(directions), sets[0].distance(directions)
    yield rs.integrate(lambda points: points[:, 0], sets[0]).value
    walls = np.vstack([np.eye(p), -np.eye(p), directions])
    for result in (
        2.0 * sets[::-1] + np.ones(p),
        rng.normal(size=(p, p)) @ sets,
        rs.hull(rng.normal(size=(2, 2, p))) & others,
        sets + rs.hull(rng.normal(size=(2, p))),
        rs.hull(np.eye(2, p)) + rs.hull(directions[:2]),
        sets.convex_union(others),
        sets.minkowski_difference(0.1 * others),
        rs.from_halfspaces(walls, np.ones(len(walls))),
    ):
        yield result.to_ragged(), result.to_ragged_halfspaces()
    yield sets.intersects(rs.box(np.zeros(p), np.full(p, 1e9)))
    if p <= 4:  # A large cloud is thinned first.
        yield rs.hull(np.vstack([np.zeros((8192, p)), walls])).to_ragged()


def _in_high_precision(p: int, rng: np.random.Generator) -> Iterator[Any]:
    units = np.append(np.ones(p - 1), 1e9)
    long, other = (rs.hull(units * rng.normal(size=(p + 2, p))) for _ in range(2))
    yield long.nearest(np.full(p, 9.0)), long.distance(other), rs.hausdorff(long, long + np.ones(p))
    turn = np.linalg.qr(rng.normal(size=(p, p)))[0]
    thin = rs.hull(rng.normal(size=(p + 1, p)) / units @ turn)
    yield vars(rs.radial_moments(thin, degree=3, domain=(0, 50)))
    if p >= 3:  # Some of these points are neither on a facet nor clearly off it, at any tolerance.
        grid = np.stack(np.meshgrid(*[range(4)] * 3), axis=-1).reshape(-1, 3)
        noise = rng.normal(size=grid.shape) * np.logspace(-13, -7, len(grid))[:, None]
        yield rs.hull((grid + noise) @ turn[:3]).to_ragged()


def _unbuilt(p: int, rng: np.random.Generator) -> Iterator[Any]:
    zonotope, far = rs.zonotope(np.zeros(p), rng.normal(size=(p + 1, p))), np.full(p, 9.0)
    walls = np.vstack([np.eye(p), -np.eye(p), rng.normal(size=(16, p))])
    region = rs.halfspaces(walls, np.ones(len(walls)))
    clouds, cube = _hulls(p, rng), rs.box(np.zeros(p), np.ones(p))
    yield zonotope.nearest(far), (zonotope + cube).distance(far), clouds[0].nearest(far)
    yield region.support(rng.normal(size=(2, p))), rs.inside_pairs(clouds, region)
    yield rs.hull(rng.normal(size=(512, p))).nearest(far)
    corners = np.pad(rng.normal(size=(3, 2)), [(0, 0), (0, p - 2)])
    for flat in rs.hull(corners), rs.hull(corners[:, :2]):
        yield flat.sample(1, rng=rng, method="walk")
