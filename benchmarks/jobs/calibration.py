"""Calibration from many sets, and the demo."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

import curator
import randset as rs
from benchmarks.harness import Limit, best_seconds, command_seconds


def jobs() -> Iterator[Limit]:
    for family, degree in [("divergence", 16), ("auto", 16), ("auto", "auto")]:
        name = f"calibrate 1e5 sets, p = 3, family {family}, degree {degree}"
        yield Limit(name, partial(_calibration_seconds, family, degree), 5)
    yield Limit("demo, warm", _demo_seconds, 10)


def _calibration_seconds(family, degree, quick):
    """From points to a checked mapping, hulls included."""
    size = 500 if quick else 100_000
    rng = np.random.default_rng(0)
    thetas = rng.uniform(0.3, 0.7, (size, 3))
    points = thetas[:, None] + rng.normal(0, 0.04, (size, 12, 3))
    space = rs.box(np.zeros(3), np.ones(3))
    return best_seconds(
        lambda: curator.calibrate(thetas, rs.hull(points), space, family, degree), quick
    )


def _demo_seconds(quick):
    with TemporaryDirectory() as folder:
        return command_seconds(["curator", "calibrate", "running-example", "--out", folder], quick)
