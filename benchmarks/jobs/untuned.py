"""Inputs that the main table leaves out. None may fall under twice the fastest peer's speed."""

from collections.abc import Iterator

from benchmarks import asking, building
from benchmarks.clouds import Clouds
from benchmarks.harness import Race

ON_REQUEST = True
FLOOR = 2

OTHER_DIMENSIONS = [Clouds(p) for p in (5, 7, 8)]
OTHER_COUNTS = [Clouds(p, n) for p in (2, 3, 4) for n in (5, 80, 600, 3000, 30_000)]
FLAT = [Clouds(2, span=1), Clouds(3, span=2), Clouds(6, span=3), Clouds(8, 5, span=4)]
LATTICE = [Clouds(p, 60, lattice=True) for p in (2, 3, 4, 6)]
FAR = [Clouds(p, center=1e4, spread=1e-3) for p in (2, 3, 6)]


def jobs() -> Iterator[Race]:
    larger = [Clouds(5, 100), Clouds(7, 40), Clouds(8, 30)]
    for clouds in [Clouds(1), *OTHER_DIMENSIONS, *larger, *OTHER_COUNTS, *FLAT, *LATTICE, *FAR]:
        yield building.hull(clouds, FLOOR)
    sizes = Clouds(2, 80), Clouds(3, 7), Clouds(3, 80), Clouds(3, 2000), Clouds(4, 30)
    for clouds in [*sizes, Clouds(5), Clouds(7, 9), *LATTICE[:3], *FAR[:2]]:
        yield building.minkowski_sum(clouds, FLOOR)
    for ambient_dim in (2, 3, 4):
        yield building.minkowski_sum(Clouds(ambient_dim), FLOOR, of_sums=True)
    for ambient_dim, count in ((2, 10), (3, 8), (3, 20), (4, 8), (6, 8)):
        yield building.zonotope(ambient_dim, count, FLOOR)
    for clouds in (Clouds(2, 80), Clouds(3, 7), Clouds(3, 80), Clouds(5)):
        yield building.clip_to_box(clouds, FLOOR)
        yield building.from_halfspaces(clouds, FLOOR)
    for clouds in [*OTHER_DIMENSIONS, Clouds(3, 80), *LATTICE[:3], *FAR]:
        yield building.volume_and_centroid(clouds, FLOOR)
    for clouds in (Clouds(5), Clouds(8), LATTICE[1]):
        yield building.uniform_points(clouds, FLOOR)
    for clouds in (Clouds(3, 80), Clouds(5), LATTICE[1]):
        yield building.surface_integrals(clouds, FLOOR)
    for race in (asking.containment, asking.capacity, asking.nearest, asking.hausdorff):
        for clouds in (Clouds(1), Clouds(5), Clouds(8), Clouds(3, 80), FLAT[1], LATTICE[1], FAR[0]):
            yield race(clouds, FLOOR)
