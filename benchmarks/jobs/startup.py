"""The wait before the first answer: fresh processes, each with an empty cache of compiled code."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Limit

ROOT = Path(__file__).parents[2]

SETUP = """
import numpy as np, randset as rs
a, b = np.random.default_rng(0).normal(size=(2, {count}, {p} + 4, {p}))
"""
OPERATIONS = {
    "hull": "rs.hull(a).to_ragged_halfspaces()",
    "box": "rs.box(a.min(axis=1), a.max(axis=1)).to_ragged()",
    "volume": "rs.hull(a).volume",
    "sum": "(rs.hull(a) + rs.hull(b)).to_ragged()",
    "intersection": "(rs.hull(a) & rs.hull(b)).to_ragged()",
    "containment": "rs.containment(rs.hull(a), rs.box_family(0 * a[0, 0], [2, 3])).estimate",
    "capacity": "rs.capacity(rs.hull(a), rs.hull(b[:5] + 1)).estimate",
    "nearest point": "rs.hull(a).nearest(b[0, 0] + 1)",
    "Hausdorff distance": "rs.hausdorff(rs.hull(a), rs.hull(b))",
    "integrals": "rs.surface_integrals(rs.hull(a), degree=6, domain=(0, 50))",
    "sample": "rs.hull(a).sample(10, rng=0)",
    "Chebyshev centre": "rs.hull(a).chebyshev_center",
}
CONTAINMENT = """
import randset as rs
T = rs.RandomSet.from_points(lambda size, rng: rng.laplace(size=(size, 5, 2)))
squares = rs.box_family([0, 0], [3, 5])
print(rs.containment(T, squares, size=100_000, rng=0).estimate)
some = T.sample(6, rng=3)
squares.plot(ax=some.plot(), facecolor="none", edgecolor="black")
print(some.volume, some.nearest([0, 0]))
"""


def jobs() -> Iterator[Limit]:
    for name, operation in OPERATIONS.items():
        yield Limit(f"{name} of 5 sets, the worst of p = 2 to 5", partial(_one, operation), 2)
    yield Limit("all twelve on 50 sets, p = 2, 3 and 5", _all_twelve, 40)
    yield Limit("the demo's two commands", _demo, 5)
    yield Limit("the README's first example", _readme, 5)
    yield Limit("containment of 100,000 polygons, and a plot", lambda _: _script(CONTAINMENT), 5)


def _cold_seconds(*commands: Sequence[str | Path]) -> float:
    with TemporaryDirectory() as folder:
        settings = {"NUMBA_CACHE_DIR": folder, "RANDSET_COMPILE": "auto", "MPLBACKEND": "Agg"}
        environment, start = os.environ | settings, time.perf_counter()
        for command in commands:
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def _script(code: str) -> float:
    return _cold_seconds([sys.executable, "-c", code])


def _one(operation: str, quick: bool) -> float:
    dims = [3] if quick else range(2, 6)
    return max(_script(SETUP.format(count=5, p=p) + operation) for p in dims)


def _all_twelve(quick: bool) -> float:
    operations, count = "\n".join(OPERATIONS.values()), 1 if quick else 50
    return _script("".join(SETUP.format(count=count, p=p) + operations for p in (2, 3, 5)))


def _demo(quick: bool) -> float:
    return _cold_seconds(
        [Path(sys.executable).with_name("curator"), "calibrate", "running-example", "--out", "fit"],
        [sys.executable, ROOT / "examples/private_release.py", "release"],
    )


def _readme(quick: bool) -> float:
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    return _script(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
