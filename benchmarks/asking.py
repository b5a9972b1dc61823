"""Races that ask questions of sets, which every contender has ready in its own form."""

from functools import cache, partial

import numpy as np
import shapely

import randset as rs
from benchmarks.building import each, vertex_lists
from benchmarks.clouds import Clouds
from benchmarks.harness import Contender, Race
from benchmarks.peers import collisions, hulls, queries, solvers
from randset.types import Floats

N_TESTS = 100
SOLVERS = {"nnls": queries.nnls_nearest, "daqp": solvers.daqp_nearest}


def nearest(clouds: Clouds, goal: float) -> Race:
    def inputs(size: int) -> tuple[Floats, Floats]:
        steps = np.random.default_rng(1).normal(size=(size, clouds.ambient_dim))
        return clouds(size), clouds.center + 2 * clouds.spread * steps

    def contender(run, build) -> Contender:
        return Contender(
            lambda pair: run(*pair),
            lambda pair: (build(pair[0]), pair[1]),
            lambda points: np.subtract(points, clouds.center),
        )

    peers = {name: contender(partial(each, one), vertex_lists) for name, one in SOLVERS.items()}
    if clouds.ambient_dim == 2:
        peers["shapely"] = contender(queries.shapely_nearest, hulls.polygons)
    ours = contender(rs.PolytopeArray.nearest, rs.hull)
    return Race(f"nearest point, {clouds}", inputs, ours, peers, goal, tolerance=1e-6)


def _between(run, build) -> Contender:
    """A contender that builds two batches of sets, untimed, and then compares them."""
    return Contender(lambda pair: run(*pair), lambda pair: list(map(build, pair)))


def hausdorff(clouds: Clouds, goal: float) -> Race:
    peers = {
        name: _between(partial(each, partial(queries.hausdorff, one)), vertex_lists)
        for name, one in SOLVERS.items()
    }
    if clouds.ambient_dim == 2:
        peers["shapely"] = _between(shapely.hausdorff_distance, hulls.polygons)
    return Race(
        f"Hausdorff distance, {clouds}",
        lambda size: (clouds(size), clouds(size, seed=1)),
        _between(rs.hausdorff, rs.hull),
        peers,
        goal,
        tolerance=1e-6,
    )


def capacity(clouds: Clouds, goal: float) -> Race:
    """The test sets are scattered, so that some pairs meet and some do not."""
    p = clouds.ambient_dim
    shifts = np.random.default_rng(2).normal(size=(N_TESTS, 1, p)) * clouds.spread * 5 / p**1.1
    tests = Clouds(p, center=clouds.center, spread=clouds.spread)(N_TESTS, seed=1) + shifts
    peers = {"nnls": _between(queries.nnls_capacity, vertex_lists)}
    if p == 2:
        peers["shapely"] = _between(queries.shapely_capacity, hulls.polygons)
        peers["shapely STRtree"] = _between(queries.shapely_tree_capacity, hulls.polygons)
    if p == 3:
        peers["coal"] = _between(collisions.capacity, collisions.solids)
    return Race(
        f"capacity on {N_TESTS} test sets, {clouds}",
        lambda size: (clouds(size), tests),
        _between(lambda sets, tests: rs.capacity(sets, tests).estimate, rs.hull),
        peers,
        goal,
    )


@cache
def roomy_tests(clouds: Clouds) -> Floats:
    """Gaussian clouds, each scaled until its hull holds 80% of the sets."""
    tests = Clouds(clouds.ambient_dim)(N_TESTS, seed=1)
    tests -= tests.mean(axis=1, keepdims=True)
    pilot = clouds(200, seed=2) - clouds.center
    for test in tests:
        A, b = rs.hull(test).halfspaces
        # The margin keeps lattice sets off the boundary, where the peer would round at random.
        test *= 1.0001 * np.quantile((pilot @ (A.T / b)).max(axis=(1, 2)), 0.8)
    return clouds.center + tests


def containment(clouds: Clouds, goal: float) -> Race:
    peer = Contender(
        lambda parts: queries.matmul_containment(*parts),
        lambda pair: (
            queries.by_vertex_count(vertex_lists(pair[0])),
            *rs.hull(pair[1]).to_ragged_halfspaces(),
        ),
    )
    return Race(
        f"containment in {N_TESTS} test sets, {clouds}",
        lambda size: (clouds(size), roomy_tests(clouds)),
        _between(lambda sets, tests: rs.containment(sets, tests).estimate, rs.hull),
        {"NumPy matmul": peer},
        goal,
    )
