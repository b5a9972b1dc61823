"""Every public operation that takes a batch or a table, on one size and on ten times that size.

The cost of an item should not grow by more than a half. Sizes are chosen by the time they take.
"""

import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import curator
import curator.cli
import randset as rs
import randset.cli
from benchmarks.clouds import Clouds
from benchmarks.harness import REPEATS, Contender, Outcome, timed

ON_REQUEST = True
_LONG_ENOUGH, _FIRST_SIZE = 0.02, 50
_MOST_NUMBERS = 400_000  # in the smaller input, so that a quick operation does not fill the memory


class Sets:
    """The inputs of the operations on sets. Each is made when it is first asked for."""

    def __init__(self, p: int, size: int) -> None:
        self.p, self.size, self.rng = p, size, np.random.default_rng(0)
        self.points, self.x = Clouds(p, p + 6)(size), self.rng.normal(size=(size, p))
        self.directions, self.origin = self.rng.normal(size=(20, p)), np.zeros(p)
        self.tests = rs.box_family(self.origin, np.linspace(1, 4, 20))
        self.space = rs.box(self.origin - 9, self.origin + 9)

    @cached_property
    def P(self) -> rs.PolytopeArray:
        return rs.hull(self.points)

    @cached_property
    def Q(self) -> rs.PolytopeArray:
        return rs.hull(Clouds(self.p, self.p + 3, spread=0.3)(self.size, seed=1))

    @cached_property
    def system(self) -> tuple[np.ndarray, np.ndarray]:
        A = self.points - self.points.mean(axis=1, keepdims=True)
        return A, np.ones(A.shape[:2])

    @cached_property
    def table(self) -> str:
        rs.write_table("sets.csv", self.P, thetas=self.points.mean(axis=1))
        return "sets.csv"

    @cached_property
    def archive(self) -> str:
        rs.save("sets.npz", self.P)
        return "sets.npz"

    @cached_property
    def mapping(self) -> curator.DecisionMapping:
        few = Sets(self.p, 200)
        return curator.calibrate(few.points.mean(axis=1), few.P, few.space, "centroid", 4).mapping

    @cached_property
    def box(self) -> str:
        return ",".join(["-9:9"] * self.p)


ANY_DIMENSION = """
rs.hull(points).bounds
rs.box(x, x + 1).volume
rs.zonotope(x, points[:, :4]).support(directions)
rs.ball(x, 1).distance(origin)
rs.ellipsoid(x, np.eye(p)).nearest(origin)
rs.from_halfspaces(*system).support(directions)
(P + Q).support(directions)
(2 * P + x).bounds
(directions[:2] @ P).volume
P.project([0, 1]).volume
P.product(Q).bounds
P.convex_union(Q).bounds
P.support_point(directions)
P.contains(x)
P.intersects(Q)
P.distance(Q)
P.nearest(x)
rs.hausdorff(P, Q)
P[::2].bounds
list(P)
rs.concatenate([P, Q]).bounds
rs.minkowski_sum(P).support(directions)
rs.aumann_expectation(P).support(directions)
rs.containment(P, tests)
rs.capacity(P, tests)
rs.coverage(P, directions)
rs.containment_curve(P, tests[0])
rs.identify(P, origin)
rs.convergence({1: P, 2: Q}, tests)
rs.mean_set(P).bounds
rs.save("copy.npz", P)
rs.load(archive)
"""
FEW_DIMENSIONS = """
(P + Q).n_facets
(P & Q).n_facets
P.minkowski_difference(0.3 * Q).n_facets
P.contains(Q)
P.equals(Q)
P.witness(Q)
P.vertices
P.halfspaces
P.centroid
P.covariance
P.surface_measure
P.diameter
P.steiner_point
P.chebyshev_center
P.sample(10, rng=0)
rs.radial_moments(P, degree=9, domain=(0, 90))
rs.surface_integrals(P, degree=9, domain=(0, 90))
rs.integrate(lambda z: z[:, 0] ** 2, P)
rs.describe(P)
rs.vorobev_expectation(P, probes=200, rng=0)
rs.two_sample_test(P, Q, draws=200, rng=0)
rs.selection_test(x, P, draws=200, rng=0)
rs.interval_regression(x[:, 0], x[:, 0] + 1, points[:, 0]).to_frame()
rs.write_table("copy.csv", P)
rs.read_table(table)
curator.calibrate(points.mean(axis=1), P, space)
mapping(P)
curator.apply_table(mapping, table)
command(randset, "describe", table)
command(randset, "containment", table, f"--box={box}")
command(randset, "capacity", table, f"--box={box}")
command(curator, "calibrate", "--sets", table, f"--space={box}", "--out", "fit")
"""
TABLES = """
curator.release(study, rows, mapping, ledger())
curator.validate(study, rows, ledger=ledger())
curator.evaluate(study, rows, repeats=20, mapping=mapping)
curator.infer(release)
curator.identify(study)
"""
STUDIES = "earnings groups quantile difference regression mean-of-ratios ips ips-cells rdd"


class Rows:
    """The inputs of the operations on a built-in study's table."""

    _ledgers = count()

    def __init__(self, name: str, size: int) -> None:
        content = curator.load_study(name).model_dump() | {"rows": 20 * size}
        self.study = curator.PrivateStudy.model_validate(content).with_calibration(draws=200)

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        return self.study.model.table(np.mean(self.study.model.space.bounds, axis=0), rng=0)

    @cached_property
    def mapping(self) -> curator.DecisionMapping:
        return self.study.calibrate().mapping

    @cached_property
    def release(self) -> curator.Release:
        return curator.release(self.study, self.rows, self.mapping, self.ledger())

    def ledger(self) -> curator.Ledger:
        """A new one, so that no release is a repeat."""
        ledger = curator.Ledger(f"{next(self._ledgers)}.sqlite")
        ledger.add(self.study.dataset, epsilon=100, delta=0.01)
        return ledger


def command(package: Any, *arguments: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert package.cli.main(arguments) == 0


@dataclass(frozen=True)
class Growth:
    """An expression in the attributes of ``inputs(size)``, which has `each` items to a unit.

    A unit takes about so many `numbers`.
    """

    name: str
    expression: str
    inputs: Callable[[int], Any]
    numbers: int
    per: str = "set"
    each: int = 1

    def measure(self, quick: bool) -> Outcome:
        size, largest = _FIRST_SIZE, _MOST_NUMBERS // self.numbers
        with TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
            self._seconds(size)
            while self._seconds(size) < _LONG_ENOUGH and size < largest and not quick:
                size = min(4 * size, largest)
            runs = range(1 if quick else REPEATS)
            small, large = (min(self._seconds(n) for _ in runs) for n in (size, 10 * size))
        scale = 1e6 / (size * self.each)
        peers = {f"at {size * self.each:,}": scale * small}
        return Outcome(scale * large / 10, f"µs/{self.per}", 0.67, peers)

    def _seconds(self, size: int) -> float:
        code = compile(self.expression, "operation", "eval")

        def prepare(_: None) -> dict[str, Any]:
            inputs = self.inputs(size)
            used = {name: getattr(inputs, name) for name in code.co_names if name in dir(inputs)}
            return globals() | used

        return timed(Contender(partial(eval, code), prepare), None)[1]


def jobs() -> Iterator[Growth]:
    for lines, dimensions in (ANY_DIMENSION, (2, 5, 23)), (FEW_DIMENSIONS, (2, 4)):
        for line in lines.strip().splitlines():
            for p in dimensions:
                yield Growth(f"{line}, p = {p}", line, partial(Sets, p), p * (p + 6))
    for line in TABLES.strip().splitlines():
        for name in STUDIES.split():
            title = f"{line.partition('(')[0]}, {name}"
            yield Growth(title, line, partial(Rows, name), 60, "row", 20)
