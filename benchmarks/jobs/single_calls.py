"""One call on one small set, which should cost no more than the peer's, or 20 µs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import add, and_
from typing import Any

import numpy as np
import shapely
from manifold3d import Manifold
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

import randset as rs
from benchmarks.building import same_sets
from benchmarks.clouds import Clouds
from benchmarks.harness import Contender, Race, unchanged
from benchmarks.peers import collisions, hulls, queries, solvers
from randset.types import Floats

ALLOWANCE = 20.0
Made = Callable[[Floats], Any]


def _calls(run: Callable[..., Any], *forms: Made) -> Contender:
    """Each call's arguments are made, untimed, from a cloud each."""
    return Contender(
        lambda arguments: list(map(run, *arguments)),
        lambda clouds: [list(map(form, own)) for form, own in zip(forms, clouds, strict=False)],
    )


def _polygon(points: Floats) -> shapely.Geometry:
    return shapely.convex_hull(shapely.linestrings(points))


def _equations(points: Floats) -> Floats:
    return ConvexHull(points).equations


def _point(points: Floats) -> Floats:
    return 1.5 * points[0]


def _aside(form: Made) -> Made:
    """The same for a set that has moved, so that about half of the pairs meet."""
    return lambda points: form(points + 2 * points[0] / np.sqrt(points.shape[1]) + 1)


def _system(points: Floats) -> tuple[Floats, Floats]:
    return points, np.linspace(1, 2, len(points))  # bounded, since the points' mean is 0


def _chebyshev_radius(rows: Floats) -> float:
    A, aim = np.column_stack([rows[:, :-1], np.ones(len(rows))]), -np.eye(rows.shape[1])[-1]
    return -linprog(aim, A, -rows[:, -1], bounds=(None, None)).fun


def _building(p: int) -> dict[str, tuple[Contender, dict[str, Contender]]]:
    libraries, ring = hulls.one_at_a_time(p), shapely.get_coordinates
    hull = {name: _calls(each, unchanged) for name, each in libraries.items()}
    sums = {
        name: _calls(lambda a, b, each=each: each(hulls.pairwise_sums(a, b)), *[hulls.qhull] * 2)
        for name, each in libraries.items()
    }
    common = {"Qhull": _calls(hulls.qhull_intersection, _equations, _equations)}
    if p == 2:
        hull["shapely"] = _calls(lambda points: ring(_polygon(points)), unchanged)
        common["shapely"] = _calls(lambda a, b: ring(a & b), _polygon, _polygon)
    if p == 3:
        solids = [Manifold.hull_points] * 2
        common["manifold3d"] = _calls(lambda a, b: (a ^ b).to_mesh64().vert_properties, *solids)
    return {
        "hull": (_calls(lambda points: rs.hull(points).vertices, unchanged), hull),
        "Minkowski sum": (_calls(lambda *pair: add(*pair).vertices, rs.hull, rs.hull), sums),
        "intersection": (_calls(lambda *pair: and_(*pair).vertices, rs.hull, rs.hull), common),
        "from_halfspaces": (
            _calls(lambda system: rs.from_halfspaces(*system).vertices, _system),
            {"Qhull": _calls(lambda system: hulls.qhull_vertices(*system), _system)},
        ),
        "translate": (
            _calls(lambda own, shift: (own + shift).vertices, rs.hull, _point),
            {"NumPy": _calls(add, hulls.qhull, _point)},
        ),
    }


def _asking(p: int) -> dict[str, tuple[Contender, dict[str, Contender]]]:
    def within(rows: Floats, points: Floats) -> bool:
        return (points @ rows[:, :-1].T + rows[:, -1]).max() <= 0

    def small(form: Made) -> Made:
        return lambda points: form(0.3 * points)

    def nnls_meet(left: Floats, right: Floats) -> bool:
        return bool(queries.nnls_capacity([left], [right])[0])

    def daqp_distance(left: Floats, right: Floats) -> float:
        return np.linalg.norm(solvers.daqp_nearest(hulls.pairwise_sums(left, -right), np.zeros(p)))

    def apart(run: Callable[..., Any], form: Made) -> Contender:
        return _calls(run, form, _aside(form))

    volume = {"Qhull": _calls(lambda points: ConvexHull(points).volume, hulls.qhull)}
    meet = {"nnls": apart(nnls_meet, hulls.qhull)}
    distance = {"daqp": apart(daqp_distance, hulls.qhull)}
    furthest = {"daqp": apart(partial(queries.hausdorff, solvers.daqp_nearest), hulls.qhull)}
    if p == 2:
        volume["shapely"] = _calls(shapely.area, _polygon)
        meet["shapely"] = apart(shapely.intersects, _polygon)
        distance["shapely"] = apart(shapely.distance, _polygon)
    if p == 3:
        volume["manifold3d"] = _calls(Manifold.volume, Manifold.hull_points)
        meet["coal"] = apart(collisions.meet, collisions.solid)
        distance["coal"] = apart(collisions.distance, collisions.solid)
    return {
        "volume": (_calls(lambda own: own.volume, rs.hull), volume),
        "support": (
            _calls(rs.Polytope.support, rs.hull, _point),
            {"NumPy": _calls(lambda own, u: (own @ u).max(), hulls.qhull, _point)},
        ),
        "contains a point": (
            _calls(rs.Polytope.contains, rs.hull, small(_point)),
            {"NumPy": _calls(within, _equations, small(_point))},
        ),
        "contains a set": (
            _calls(rs.Polytope.contains, rs.hull, small(rs.hull)),
            {"NumPy": _calls(within, _equations, small(hulls.qhull))},
        ),
        "intersects": (apart(rs.Polytope.intersects, rs.hull), meet),
        "distance": (apart(rs.Polytope.distance, rs.hull), distance),
        "Hausdorff distance": (apart(rs.hausdorff, rs.hull), furthest),
        "nearest point": (
            _calls(rs.Polytope.nearest, rs.hull, _point),
            {"daqp": _calls(solvers.daqp_nearest, hulls.qhull, _point)},
        ),
        "Chebyshev radius": (
            _calls(lambda own: own.chebyshev_radius, rs.hull),
            {"HiGHS": _calls(_chebyshev_radius, _equations)},
        ),
    }


def jobs() -> Iterator[Race]:
    for p in 2, 3, 4, 6:

        def inputs(size: int, p: int = p) -> list[Floats]:
            clouds = [Clouds(p)(size, seed) for seed in (0, 1)]
            return [each - each.mean(axis=1, keepdims=True) for each in clouds]

        race = Race("", inputs, unchanged, {}, 1, 1e-5, max_size=2000, per="call", free=ALLOWANCE)
        for contenders, agree in (_building(p), same_sets), (_asking(p), None):
            for name, (ours, peers) in contenders.items():
                yield replace(race, name=f"{name}, p = {p}", ours=ours, peers=peers, agree=agree)
