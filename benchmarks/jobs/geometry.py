"""The main table: each operation in 2, 3, 4 and 6 dimensions, on hulls of Gaussian points."""

from collections.abc import Iterator

from benchmarks import asking, building
from benchmarks.clouds import Clouds
from benchmarks.harness import Race

DIMENSIONS = (2, 3, 4, 6)
ROWS = (
    (building.hull, 8, (5, 5, 5, 5)),
    (building.hull, 32, (3, 6, 3, 3)),
    (building.hull, 200, (2, 2, 2, 2)),
    (building.minkowski_sum, 12, (10, 8, 15, 15)),
    (building.surface_integrals, 12, (10, 15, 50, 300)),
    (asking.containment, 12, (4, 4, 4, 4)),
    (asking.capacity, 12, (4, 25, 100, 100)),
    (asking.nearest, 12, (4, 25, 25, 25)),
    (building.volume_and_centroid, 12, (4, 4, 4, 4)),
    (asking.hausdorff, 12, (2, 20, 20, 20)),
    (building.uniform_points, 12, (4, 4, 4, 4)),
)


def jobs() -> Iterator[Race]:
    for race, count, goals in ROWS:
        for ambient_dim, goal in zip(DIMENSIONS, goals, strict=True):
            yield race(Clouds(ambient_dim, count), goal)
    for ambient_dim in DIMENSIONS:
        yield building.clip_to_box(Clouds(ambient_dim), 5)
        yield building.from_halfspaces(Clouds(ambient_dim), 5)
    for ambient_dim in (2, 3):
        yield building.hull_of_one(Clouds(ambient_dim, 1_000_000))
    yield building.on_two_threads(building.hull(Clouds(3, 32), 0))
    yield building.on_two_threads(building.surface_integrals(Clouds(3), 0))
    yield building.on_two_threads(asking.containment(Clouds(3), 0))
