"""Picking the few points of a large hull that face another set, and checking the rest.

That reads the hull twice, where the active-set method copies it and reads it at every step.
"""

import math
from typing import NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, step
from randset.kernels.forms.dense import add_scaled, aligned_zeros, fill
from randset.kernels.forms.lanes import (
    LANES,
    copies,
    fused,
    highest,
    if_greater,
    larger,
    load,
    load_first,
    minus,
    plus,
    store,
    times,
    total,
    totals,
)
from randset.kernels.intrinsics import prefetch
from randset.types import Bools, Floats, Ints

_HALVINGS = 10


class Sieve(NamedTuple):
    clouds: Floats  # one for each pair, or one for all, or none where nothing is sifted
    settled: Bools  # for each pair, whether the chosen points were enough
    chosen: Ints
    heights: Floats
    origin: Floats
    direction: Floats


def allocate_sieve(clouds: Floats, count: int, few: int) -> Sieve:
    _, n, p = clouds.shape
    origin, direction = aligned_zeros(2, p)
    chosen = np.empty(few + 1, np.int64)
    return Sieve(clouds, np.ones(count, np.bool_), chosen, aligned_zeros(n), origin, direction)


@inlined
def find_middle(sieve: Sieve, cloud: Floats) -> None:
    """Make the origin the mean of the first points."""
    few, p = len(sieve.chosen) - 1, cloud.shape[1]
    fill(sieve.origin, 0.0)
    for i in range(few):
        for c in range(0, p, LANES):
            store(sieve.direction, c, load_first(cloud, i * p + c, p - c))
        add_scaled(sieve.origin, 1.0 / few, sieve.direction)


@step
def measure_heights(sieve: Sieve, cloud: Floats, coming: Floats) -> None:
    """``(cloud - origin) @ direction``. The first point stands in for those past the end.

    Memory would be idle while a cloud is read from the cache, so it fetches the `coming` one.
    """
    n, p = cloud.shape
    whole = p - p % LANES
    for i in range(0, n, 4):
        first, second = i * p, (i + 1) * (i + 1 < n) * p
        third, fourth = (i + 2) * (i + 2 < n) * p, (i + 3) * (i + 3 < n) * p
        a = b = c = d = copies(0.0)
        for at in range(0, whole, LANES):
            prefetch(coming, first + 4 * at)
            prefetch(coming, first + 4 * at + 2 * LANES)
            origin, direction = load(sieve.origin, at), load(sieve.direction, at)
            a = fused(minus(load(cloud, first + at), origin), direction, a)
            b = fused(minus(load(cloud, second + at), origin), direction, b)
            c = fused(minus(load(cloud, third + at), origin), direction, c)
            d = fused(minus(load(cloud, fourth + at), origin), direction, d)
        if whole < p:
            origin, direction = load(sieve.origin, whole), load(sieve.direction, whole)
            a = fused(minus(load_first(cloud, first + whole, p - whole), origin), direction, a)
            b = fused(minus(load_first(cloud, second + whole, p - whole), origin), direction, b)
            c = fused(minus(load_first(cloud, third + whole, p - whole), origin), direction, c)
            d = fused(minus(load_first(cloud, fourth + whole, p - whole), origin), direction, d)
        store(sieve.heights, i, totals(a, b, c, d))


@inlined
def _count_under(heights: Floats, level: float) -> float:
    counts = copies(0.0)
    for i in range(0, len(heights), LANES):
        counts = plus(counts, if_greater(level, load(heights, i), 1.0, 0.0))
    return float(total(counts))


@step
def choose_lowest(sieve: Sieve, cloud: Floats, facing: Floats) -> None:
    """Fill `facing` with about the lowest points, and then with copies of the first of them."""
    heights, chosen, few = sieve.heights, sieve.chosen, len(facing)
    tops = bottoms = copies(-math.inf)
    for i in range(0, len(heights), LANES):
        lanes = load(heights, i)
        tops, bottoms = larger(lanes, tops), larger(times(-1.0, lanes), bottoms)
    low, high = -highest(bottoms), highest(tops)
    for _ in range(_HALVINGS):
        middle = low + (high - low) / 2.0
        low, high = (middle, high) if _count_under(heights, middle) <= few else (low, middle)
    count = 0
    for i in range(len(cloud)):
        chosen[count] = i
        count += (heights[i] <= low) & (count < few)
    for i in range(few):
        chosen[i] = chosen[i if i < count else 0]
        source, target = cloud[chosen[i]], facing[i]
        for c in range(len(target)):
            target[c] = source[c]


@inlined
def count_missed(sieve: Sieve) -> float:
    """About how many points are lower than all the chosen ones."""
    least = math.inf
    for i in range(len(sieve.chosen) - 1):
        least = min(least, sieve.heights[sieve.chosen[i]])
    return _count_under(sieve.heights, least) if abs(least) < math.inf else math.inf
