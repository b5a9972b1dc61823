"""Sums and intersections of two different hulls, at sizes that the main table leaves out."""

from collections.abc import Iterator

from benchmarks import building
from benchmarks.clouds import Clouds
from benchmarks.harness import Race

ON_REQUEST = True


def jobs() -> Iterator[Race]:
    for count in 6, 11, 27, 600:
        yield building.minkowski_sum(Clouds(3, count), 8)
    yield building.minkowski_sum(Clouds(4, 40), 15)
    for clouds in Clouds(3), Clouds(3, 80), Clouds(4):
        yield building.intersection(clouds, 5)
