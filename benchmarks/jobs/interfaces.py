"""The same work through a `RandomSet` and the command line, and at ten times the size."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import randset as rs
from benchmarks.asking import roomy_tests
from benchmarks.clouds import Clouds
from benchmarks.harness import Limit, Race, best_seconds, command_seconds, peak_megabytes
from benchmarks.peers.queries import matmul_containment

PIPELINE = """
import numpy as np, randset as rs
T = rs.hull(np.random.default_rng(0).normal(size=({size}, 12, 3)))
rs.surface_integrals(T, degree=16, domain=(0, 50)), T.centroid, T.nearest(np.ones(3))
"""


def jobs() -> Iterator[Race | Limit]:
    for p in 2, 3, 6:
        yield _random_set(p)
    yield Limit("randset containment, a CSV of 1e5 sets, p = 3", _command, 5)
    yield Limit("time for 1e6 sets over 1e5: hull to integrals", partial(_growth, _time), 12, "×")
    yield Limit("memory for 1e6 sets over 1e5: the same", partial(_growth, peak_megabytes), 10, "×")


def _random_set(p: int) -> Race:
    """Both sides draw the same points, and neither needs their hulls."""
    tests = rs.hull(roomy_tests(Clouds(p)))

    def draw(size, rng):
        return rng.normal(size=(size, 12, p))

    def peer(size):
        def tally(start, stop, rng):
            groups = [draw(stop - start, rng)]
            return (stop - start) * matmul_containment(groups, *tests.to_ragged_halfspaces())

        return sum(rs.map_chunks(tally, size, rng=0)) / size

    def ours(size):
        return rs.containment(rs.RandomSet.from_points(draw), tests, size=size, rng=0).estimate

    name = f"containment of a RandomSet in 100 test sets, p = {p}"
    return Race(name, int, ours, {"NumPy matmul": peer}, 2)


def _command(quick: bool) -> float:
    with TemporaryDirectory() as folder:
        path = Path(folder, "sets.csv")
        rs.save(path, rs.hull(Clouds(3)(100 if quick else 100_000)))
        return command_seconds(["randset", "containment", str(path), "--box=-2:2,-2:2,-2:2"], quick)


def _time(code: str) -> float:
    return best_seconds(lambda: exec(code, {}), quick=True)


def _growth(measure, quick: bool) -> float:
    size = 100 if quick else 100_000
    return measure(PIPELINE.format(size=10 * size)) / measure(PIPELINE.format(size=size))
