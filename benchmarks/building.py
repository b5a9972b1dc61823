"""Races that build sets: hulls, sums, zonotopes, intersections, and what follows a hull."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import shapely
from manifold3d import CrossSection, Manifold
from scipy.spatial import ConvexHull

import randset as rs
from benchmarks.clouds import Clouds
from benchmarks.harness import Contender, Race, unchanged
from benchmarks.peers import cubature, hulls
from randset.types import Floats, Ints

DEGREE = 16
SAMPLE_SIZE = 100


def vertex_lists(points: Floats) -> list[Floats]:
    """The vertices that a peer starts from. Finding them is not timed."""
    return rs.hull(points).vertices


def _as_lists(ragged: tuple[Floats, Ints]) -> list[Floats]:
    return np.split(ragged[0], ragged[1][1:-1])


def same_sets(ours: Sequence[Floats], theirs: Sequence[Floats]) -> bool:
    """Whether the support functions agree, to a millionth of each set's size."""
    directions = np.random.default_rng(0).normal(size=(ours[0].shape[1], 32))
    for own, other in zip(ours, theirs, strict=True):
        supports = [((vertices - own[0]) @ directions).max(axis=0) for vertices in (own, other)]
        if np.abs(supports[0] - supports[1]).max() > 1e-6 * np.ptp(own, axis=0).max():
            return False
    return True


def _ours(build: Callable, prepare: Callable = unchanged) -> Contender:
    return Contender(lambda batch: build(batch).to_ragged(), prepare, _as_lists)


def _shapely(build: Callable, prepare: Callable = unchanged) -> Contender:
    return Contender(lambda batch: hulls.coordinates(build(batch)), prepare, _as_lists)


def each(function: Callable, *batches: Sequence) -> list:
    return list(map(function, *batches))


def hull(clouds: Clouds, goal: float) -> Race:
    libraries = (
        {"Qhull": hulls.flat_qhull}
        if clouds.span
        else hulls.one_at_a_time(clouds.ambient_dim, clouds.center != 0)
    )
    peers = {name: partial(each, one_hull) for name, one_hull in libraries.items()}
    if clouds.ambient_dim == 1:
        peers = {"NumPy": lambda batch: np.stack([batch.min(axis=1), batch.max(axis=1)], axis=1)}
    if clouds.ambient_dim == 2:
        peers["shapely"] = _shapely(hulls.polygons)
    ours = _ours(rs.hull)
    return Race(
        f"hull, {clouds}", clouds, ours, peers, goal, agree=same_sets, max_size=clouds.max_size
    )


def hull_of_one(clouds: Clouds) -> Race:
    """One large cloud, against ``scipy.spatial.ConvexHull``."""
    ours = partial(each, lambda points: rs.hull(points).vertices)
    peers = {"Qhull": partial(each, hulls.qhull)}
    return Race(f"one hull, {clouds}", clouds, ours, peers, 2, agree=same_sets, size=1)


def minkowski_sum(clouds: Clouds, goal: float, *, of_sums: bool = False) -> Race:
    def summand(size: int, seed: int) -> tuple[Floats, Ints]:
        sets = rs.hull(clouds(size, seed))
        return (sets + rs.hull(clouds(size, seed + 2)) if of_sums else sets).to_ragged()

    def peer(one_hull: hulls.Hull, pair: list[list[Floats]]) -> list[Floats]:
        return each(one_hull, map(hulls.pairwise_sums, *pair))

    as_lists = partial(each, _as_lists)
    libraries = hulls.one_at_a_time(clouds.ambient_dim, clouds.center != 0)
    peers = {
        name: Contender(partial(peer, library), as_lists) for name, library in libraries.items()
    }
    if clouds.ambient_dim == 2:
        peers["shapely"] = _shapely(lambda pair: hulls.shapely_sums(*pair), as_lists)
    return Race(
        f"Minkowski sum{' of sums' if of_sums else ''}, {clouds}",
        lambda size: [summand(size, 0), summand(size, 1)],
        _ours(lambda pair: pair[0] + pair[1], partial(each, lambda one: rs.from_ragged(*one))),
        peers,
        goal,
        agree=same_sets,
    )


def zonotope(ambient_dim: int, count: int, goal: float) -> Race:
    return Race(
        f"zonotope, {count} generators, p = {ambient_dim}",
        Clouds(ambient_dim, count),
        _ours(lambda generators: rs.zonotope(np.zeros(ambient_dim), generators)),
        {
            name: partial(each, partial(hulls.zonotope, one_hull))
            for name, one_hull in hulls.one_at_a_time(ambient_dim).items()
        },
        goal,
        agree=same_sets,
    )


def clip_to_box(clouds: Clouds, goal: float) -> Race:
    p = clouds.ambient_dim
    box = rs.box(-np.ones(p), np.ones(p))
    box_rows = np.column_stack([np.vstack([np.eye(p), -np.eye(p)]), -np.ones(2 * p)])

    def centred(size: int) -> Floats:
        points = clouds(size)
        return points - points.mean(axis=1, keepdims=True)

    peers = {
        "Qhull": Contender(
            partial(each, partial(hulls.qhull_intersection, box_rows)),
            partial(each, lambda points: ConvexHull(points).equations),
        )
    }
    if p == 2:
        square = CrossSection.square((2, 2), center=True)
        peers["shapely"] = _shapely(lambda g: shapely.clip_by_rect(g, -1, -1, 1, 1), hulls.polygons)
        peers["manifold3d"] = Contender(
            partial(each, lambda polygon: (polygon ^ square).to_polygons()[0]),
            partial(each, CrossSection.hull_points),
        )
    if p == 3:
        cube = Manifold.cube((2, 2, 2), center=True)
        peers["manifold3d"] = Contender(
            partial(each, lambda solid: (solid ^ cube).to_mesh64().vert_properties),
            partial(each, Manifold.hull_points),
        )
    ours = _ours(lambda sets: sets & box, rs.hull)
    return Race(f"clip to a box, {clouds}", centred, ours, peers, goal, agree=same_sets)


def intersection(clouds: Clouds, goal: float) -> Race:
    def centred(size: int) -> list[Floats]:
        pair = clouds(size, 0), clouds(size, 1)
        return [points - points.mean(axis=1, keepdims=True) for points in pair]

    qhull = Contender(
        lambda pair: each(hulls.qhull_intersection, *pair),
        partial(each, partial(each, lambda points: ConvexHull(points).equations)),
    )
    ours = _ours(lambda pair: pair[0] & pair[1], partial(each, rs.hull))
    return Race(f"intersection, {clouds}", centred, ours, {"Qhull": qhull}, goal, agree=same_sets)


def from_halfspaces(clouds: Clouds, goal: float) -> Race:
    """Rows along a cloud's points and the axes, of which some are redundant."""
    p = clouds.ambient_dim

    def inputs(size: int) -> tuple[Floats, Floats]:
        sides = np.broadcast_to(np.vstack([np.eye(p), -np.eye(p)]) / 2, (size, 2 * p, p))
        A = np.concatenate([clouds(size), sides], axis=1)
        return A, np.random.default_rng(1).uniform(1, 2, A.shape[:2])

    return Race(
        f"{clouds.count + 2 * p} halfspaces to vertices, p = {p}",
        inputs,
        _ours(lambda system: rs.from_halfspaces(*system)),
        {"Qhull": lambda system: each(hulls.qhull_vertices, *system)},
        goal,
        agree=same_sets,
    )


def _triangulators(clouds: Clouds) -> dict[str, hulls.Hull]:
    facets = hulls.centred(hulls.manifold_facets) if clouds.center else hulls.manifold_facets
    manifold = {"manifold3d": facets} if clouds.ambient_dim == 3 else {}
    return {"Qhull": hulls.qhull_facets, **manifold}


def volume_and_centroid(clouds: Clouds, goal: float) -> Race:
    def ours(batch: Floats) -> Floats:
        sets = rs.hull(batch)
        return np.column_stack([sets.volume, sets.centroid])

    def agree(own: Floats, other: Floats) -> bool:
        return np.allclose(own[:, 0], other[:, 0], rtol=1e-5, atol=0) and np.allclose(
            own[:, 1:], other[:, 1:], rtol=0, atol=1e-5 * clouds.spread
        )

    libraries = _triangulators(clouds)
    peers = {name: partial(hulls.centroids, facets) for name, facets in libraries.items()}
    if clouds.ambient_dim == 2:
        peers["shapely"] = hulls.shapely_centroids
    name = f"hull, volume and centroid, {clouds}"
    return Race(name, clouds, ours, peers, goal, agree=agree, max_size=clouds.max_size)


def uniform_points(clouds: Clouds, goal: float) -> Race:
    def agree(own: Floats, other: Floats) -> bool:
        """Whether the samples' means differ by what their variances predict."""
        variance = (own.var(axis=1) + other.var(axis=1)) / SAMPLE_SIZE
        squares = (own.mean(axis=1) - other.mean(axis=1)) ** 2 / variance
        return own.shape == other.shape and squares.mean() < 1.1 + 8 / np.sqrt(squares.size)

    return Race(
        f"hull and {SAMPLE_SIZE} uniform points, {clouds}",
        clouds,
        lambda batch: rs.hull(batch).sample(SAMPLE_SIZE, rng=0),
        {
            name: partial(hulls.uniform_points, facets, SAMPLE_SIZE)
            for name, facets in _triangulators(clouds).items()
        },
        goal,
        agree=agree,
        max_size=10_000,
    )


def surface_integrals(clouds: Clouds, goal: float) -> Race:
    t_max = 30.0 + 4 * clouds.ambient_dim  # beyond nearly every Gaussian point

    def ours(batch: Floats) -> tuple[Floats, Floats]:
        integrals = rs.surface_integrals(rs.hull(batch), degree=DEGREE, domain=(0, t_max))
        return integrals.flux, integrals.normalization

    peer = Contender(
        partial(cubature.surface_integrals, degree=DEGREE, t_max=t_max), answer=np.dstack
    )
    return Race(
        f"points to surface integrals, R = {DEGREE}, {clouds}",
        clouds,
        Contender(ours, answer=np.dstack),
        {"Qhull, cubature": peer},
        goal,
        tolerance=1e-6,  # Grundmann–Möller weights alternate, and cancel six digits.
    )


def on_two_threads(race: Race) -> Race:
    """Our side of a race on a large batch, against itself on one thread."""
    alone = race.ours if isinstance(race.ours, Contender) else Contender(race.ours)
    return replace(
        race,
        name=f"two threads, {race.name}",
        ours=replace(alone, threads=2),
        peers={"one thread": alone},
        goal=1.7,
        size=race.max_size,
    )
