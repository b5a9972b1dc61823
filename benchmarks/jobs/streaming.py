"""The peak memory of functionals that stream ten million realizations."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Limit, peak_megabytes

SCRIPT = """
import numpy as np
import randset as rs

X = rs.RandomSet.from_points(lambda size, rng: rng.normal(size=(size, 12, 2)))
tests = rs.box_family([0, 0], np.linspace(1, 4, 100))
assert {call}.size == {size}
"""
CALLS = {
    "containment": "rs.containment(X, tests, size={size}, rng=0)",
    "containment curve": "rs.containment_curve(X, tests[0], size={size}, rng=0)",
}


def _peak(call: str, quick: bool) -> float:
    size = 10**4 if quick else 10**7
    return peak_megabytes(SCRIPT.format(call=call.format(size=size), size=size))


def jobs() -> Iterator[Limit]:
    for name, call in CALLS.items():
        yield Limit(f"{name}, 1e7 realizations", partial(_peak, call), 500, "MB")
